//! Writes the exports, one after another.

use super::Scope;
use super::extras::Extra;
use super::select::{Fate, Selection, is_provided};
use super::values::{References, ValueWriter};
use crate::SaveReport;
use crate::codec::{Codec, Codecs, NOT_SAVED, UNDECLARED, schema_hash, versions_of};
use crate::format::{Ref, Row, STORED_FLAGS, Summary, Tags, Writer, class_leaf};
use crate::kept;
use crate::numbers::Numbers;
use std::rc::Rc;
use uobject_core::internal::{Edge, ObjectName, Slot, slots_in};
use uobject_core::reflect::{OwnedValue, ValueRef};
use uobject_core::{ClassId, Name, ObjectFlags, PropertyFlags, Result, Runtime, Value, error};

/// How the objects of one class are written.
pub(super) struct ClassPlan {
    pub(super) key: Name,
    key_position: u32,
    leaf: String,
    /// In the file's order.
    properties: Vec<PropertyPlan>,
    /// For each of the class's first 64 properties, the bit of its place among the file's first 64.
    places: [u64; 64],
    /// The places that need a look even if their bytes are the archetype's.
    unsettled: u64,
    property_count: u32,
    is_masked: bool,
}

struct PropertyPlan {
    /// Its position in the class.
    property: usize,
    codec: Codec,
    holds_handles: bool,
    numbers: Option<Numbers>,
}

/// The path and versions differ from the class's own for an object that a newer build wrote.
#[derive(PartialEq, Eq, Hash)]
struct PlanKey {
    class: ClassId,
    path: Name,
    versions: Vec<(Name, u32)>,
    is_masked: bool,
}

pub(super) struct Saver<'a> {
    pub(super) rt: &'a Runtime,
    pub(super) selection: &'a Selection,
    pub(super) writer: Writer,
    pub(super) references: References<'a>,
    pub(super) tagged: Codecs,
    masked: Codecs,
    hashes: Vec<(Name, u64)>,
    is_unversioned: bool,
    plans: foldhash::HashMap<PlanKey, Rc<ClassPlan>>,
    usual_plans: Vec<Option<Rc<ClassPlan>>>,
    /// Neighbours nearly always have the same.
    last_outer: (Slot, Ref),
    pub(super) report: &'a mut SaveReport,
}

/// The positions of the bits that are set.
#[inline(always)]
fn bits(mask: u64) -> impl Iterator<Item = usize> {
    slots_in(0, mask).map(Slot::index)
}

pub(super) fn write(
    rt: &Runtime,
    selection: &Selection,
    summary: &Summary,
    is_unversioned: bool,
    compress: bool,
    report: &mut SaveReport,
) -> Result<Vec<u8>> {
    let mut saver = Saver {
        rt,
        selection,
        writer: Writer::new(selection.exports.len()),
        references: References { rt, selection, holder: Slot::NONE, imports: Default::default() },
        tagged: Codecs::default(),
        masked: Codecs::default(),
        hashes: Vec::new(),
        is_unversioned,
        plans: Default::default(),
        usual_plans: Vec::new(),
        last_outer: (Slot::NONE, Ref::None),
        report,
    };
    let mut rest = &selection.exports[..];
    while !rest.is_empty() {
        let count = saver
            .export_alike(rest)
            .map_err(|error| error.in_object(rt.path_at(saver.references.holder)))?;
        rest = &rest[count..];
    }
    saver.writer.finish(summary, &saver.tagged.schema, &saver.hashes, compress)
}

impl<'a> Saver<'a> {
    #[inline]
    fn plan(&mut self, slot: Slot) -> Rc<ClassPlan> {
        let class = self.rt.class_at(slot);
        let is_usual = self.rt.table.annex(slot).is_none_or(|annex| annex.unknown.is_empty())
            && !self.selection.archived.contains_key(&slot);
        if let Some(Some(plan)) = self.usual_plans.get(class.id().index()).filter(|_| is_usual) {
            return plan.clone();
        }
        let plan = self.find_plan(slot, is_usual);
        if is_usual {
            self.usual_plans.resize(self.usual_plans.len().max(class.id().index() + 1), None);
            self.usual_plans[class.id().index()] = Some(plan.clone());
        }
        plan
    }

    fn find_plan(&mut self, slot: Slot, is_usual: bool) -> Rc<ClassPlan> {
        let (rt, class, required) =
            (self.rt, self.rt.class_at(slot), self.selection.required_flags());
        let path = if let Some(Value::Class(path)) = kept::detail(rt, slot, kept::CLASS) {
            path
        } else {
            class.path()
        };
        let mut versions = versions_of(rt, class);
        if let Some(Value::Struct(newer)) = kept::detail(rt, slot, kept::VERSIONS) {
            versions.retain(|own| newer.iter().all(|newer| newer.0 != own.0));
            versions.extend(newer.iter().filter_map(|(path, version)| {
                if let Value::Int(version) = version {
                    Some((path.clone(), *version as u32))
                } else {
                    None
                }
            }));
        }
        // Whatever the code alone cannot describe keeps its tags, even in an unversioned file.
        let is_masked = self.is_unversioned && is_usual && class.is_native();
        let plan = self
            .plans
            .entry(PlanKey {
                class: class.id(),
                path: path.clone(),
                versions: versions.clone(),
                is_masked,
            })
            .or_insert_with(|| {
                let (key, codecs) = if is_masked {
                    (format!("{path}{UNDECLARED}").into(), &mut self.masked)
                } else {
                    (self.tagged.schema.free_class_key(path), &mut self.tagged)
                };
                if is_masked {
                    self.hashes.push((
                        key.clone(),
                        schema_hash(|codecs| {
                            _ = codecs.declare_class(key.clone(), class, versions.clone(), required)
                        }),
                    ));
                }
                let members = codecs.declare_class(key.clone(), class, versions, required);
                let properties: Vec<_> = codecs.members[members]
                    .iter()
                    .map(|&(property, codec)| PropertyPlan {
                        property,

                        codec,
                        holds_handles: class.properties_with_handles().contains(&property),
                        numbers: Numbers::of(codecs, codec)
                            .filter(|_| class.properties()[property].ty().is_numbers()),
                    })
                    .collect();
                let (mut places, mut unsettled) = ([0; 64], 0);
                for (own, place) in properties.iter().zip((0..64).map(|position| 1 << position)) {
                    match places.get_mut(own.property).filter(|_| !own.holds_handles) {
                        Some(settled) => *settled = place,
                        None => unsettled |= place,
                    }
                }
                Rc::new(ClassPlan {
                    places,
                    unsettled,
                    property_count: class.properties().len() as u32,
                    key_position: self.writer.name(&key),
                    leaf: class_leaf(&key).into(),
                    key,
                    properties,
                    is_masked,
                })
            });
        plan.clone()
    }

    /// Writes the first of `slots`, and those after it that differ only in name and values. Gives their number.
    fn export_alike(&mut self, slots: &[Slot]) -> Result<usize> {
        let (rt, slot, plan) = (self.rt, slots[0], self.plan(slots[0]));
        self.references.holder = slot;
        if self.last_outer.0 != rt.table.outer(slot) {
            self.last_outer = (
                rt.table.outer(slot),
                self.references.to(rt.table.handle(rt.table.outer(slot)), &mut self.writer)?,
            );
        }
        let outer = match self.last_outer.1 {
            Ref::None => {
                return Err(error!(
                    Unsavable,
                    "its outer `{}` is transient",
                    rt.path_at(rt.table.outer(slot))
                ));
            }
            outer => outer,
        };
        let template = self.template(slot)?;
        let is_game = self.selection.scope == Scope::Game;
        let mut flags = (rt.table.flags(slot) & STORED_FLAGS) - ObjectFlags::CLASS_DEFAULT;
        flags.set(ObjectFlags::LOADED, is_game && is_provided(rt, slot));
        let archetype = rt.table.archetype(slot);
        let shared = if is_game {
            0
        } else {
            rt.shared_property_count(rt.class_at(slot), rt.class_at(archetype))
        };
        let row = |slot| Row {
            class: (plan.key_position, &plan.leaf),
            outer,
            template,
            flags,
            name: rt.table.name(slot),
            guid: rt.table.guid(slot),
        };

        let archived = &self.selection.archived;
        let has_only_properties = |slot| {
            rt.table
                .annex(slot)
                .is_none_or(|annex| annex.pins.is_empty() && annex.unknown.is_empty())
                && !archived.contains_key(&slot)
        };
        if shared == 0 || !has_only_properties(slot) {
            self.all_values(slot, &plan, shared)?;
            self.writer.end_export(row(slot));
            return Ok(1);
        }
        let model = rt.table.likeness(slot);
        let keeps_name = rt.class_at(slot).name().as_str() == plan.leaf;
        for (count, &slot) in slots.iter().enumerate() {
            let is_annexed = rt.table.annexed().contains(slot);
            if rt.table.likeness(slot) != model
                || (is_annexed || !archived.is_empty()) && !has_only_properties(slot)
            {
                return Ok(count);
            }
            self.references.holder = slot;
            self.differences((slot, archetype), &plan, shared)?;
            let is_in_series = count > 0
                && keeps_name
                && !is_annexed
                && matches!(rt.table.name(slot), ObjectName::Numbered(_, number) if self.writer.end_next_in_series(number));
            if !is_in_series {
                self.writer.end_export(row(slot));
            }
        }
        Ok(slots.len())
    }

    /// None if construction alone gives the object its archetype.
    #[inline]
    fn template(&mut self, slot: Slot) -> Result<Ref> {
        let (rt, archetype) = (self.rt, self.rt.table.archetype(slot));
        if rt
            .table
            .flags(slot)
            .intersects(ObjectFlags::DEFAULT_SUBOBJECT | ObjectFlags::CLASS_DEFAULT)
        {
            return Ok(Ref::None);
        }
        if let Some(Value::SoftPath(missing)) = kept::detail(rt, slot, kept::TEMPLATE) {
            return Ok(self.writer.import(missing));
        }
        if archetype == rt.class_at(slot).default_object().slot() {
            return Ok(Ref::None);
        }
        // A template's instanced subobject is reached through the template, however private it is.
        if self.selection.fate(rt, rt.table.handle(archetype)) == Fate::Private
            && rt.table.outers(archetype).any(|owner| {
                rt.table.outer(owner) != Slot::NONE
                    && rt.table.flags(owner).contains(ObjectFlags::PUBLIC)
            })
        {
            return Ok(self.references.import(archetype, &mut self.writer));
        }
        self.references
            .to(rt.table.handle(archetype), &mut self.writer)
            .map_err(|error| error.while_doing("its template"))
    }

    fn is_left_out(&self, edge: Edge) -> bool {
        match self.selection.fate(self.rt, edge.target) {
            Fate::Gone | Fate::Transient => true,
            Fate::Private => !edge.is_strong,
            _ => false,
        }
    }

    /// The value as a load would give it back, if some reference in it cannot be saved.
    pub(super) fn without_unsavable(
        &self,
        value: ValueRef<'_>,
        keep: impl Fn(Edge) -> bool,
    ) -> Option<OwnedValue> {
        value.any_handle(PropertyFlags::empty(), |edge| !keep(edge) && self.is_left_out(edge)).then(
            || {
                let mut savable = value.to_owned();
                savable.as_mut().map_handles(PropertyFlags::empty(), &mut |edge| {
                    Some(edge.target).filter(|_| keep(edge) || !self.is_left_out(edge))
                });
                savable
            },
        )
    }

    pub(super) fn report_unsavable(&mut self, slot: Slot, name: &str, value: ValueRef<'_>) {
        value.visit_handles(PropertyFlags::empty(), &mut |edge| {
            let why = match self.selection.fate(self.rt, edge.target) {
                _ if edge.flags.intersects(NOT_SAVED) => return,
                Fate::Transient => "is transient: create it inside the package with `.outer(…)`, or mark the property `transient`",
                Fate::Private if !edge.is_strong => "is private to its package: give it `ObjectFlags::PUBLIC`",
                _ => return,
            };
            let dropped = error!(Unsavable, "the reference is saved as none, since `{}` {why}", self.rt.path_at(edge.target.slot()));
            self.report.dropped.push(dropped.in_member(name).in_object(self.rt.path_at(slot)));
        });
    }

    /// Looks at every property, and adds the extras. The first `shared` are also the archetype's.
    fn all_values(&mut self, slot: Slot, plan: &ClassPlan, shared: usize) -> Result<()> {
        let has_pins = self.rt.table.annex(slot).is_some_and(|annex| !annex.pins.is_empty());
        let tags = Tags::begin(&mut self.writer.data, plan.is_masked, plan.properties.len());
        let (extras, mut written) = (self.extras(slot), Vec::new());
        for (position, own) in plan.properties.iter().enumerate() {
            if self.property(
                slot,
                (plan, &tags, position),
                (own.property < shared, has_pins),
                &extras,
            )? && !extras.is_empty()
            {
                written.push(position);
            }
        }
        self.write_extras(slot, plan, &tags, extras, written)?;
        tags.end(&mut self.writer.data);
        Ok(())
    }

    /// As `all_values`, for an object that has neither pins nor extras.
    #[inline(always)]
    fn differences(
        &mut self,
        (slot, archetype): (Slot, Slot),
        plan: &ClassPlan,
        shared: usize,
    ) -> Result<()> {
        let store = &self.rt.table.store;
        let (equal, values, defaults) =
            (store.evidently_equal(slot, archetype), store.numbers(slot), store.numbers(archetype));
        let unequal = bits(!equal & !u64::MAX.unbounded_shl(plan.property_count));
        let places =
            unequal.fold(plan.unsettled, |places, property| places | plan.places[property % 64]);
        let tags = Tags::begin(&mut self.writer.data, plan.is_masked, plan.properties.len());
        for position in bits(places).chain(64..plan.properties.len()) {
            let own = &plan.properties[position];
            if let Some(numbers) = own.numbers.as_ref().filter(|_| own.property < shared)
                && let Some(both) = values.get(own.property).zip(defaults.get(own.property))
            {
                numbers.write_delta(both, (&tags, position), &mut self.writer.data);
            } else if equal.unbounded_shr(own.property as u32) & 1 == 0
                || store.value(slot, own.property).any_handle(PropertyFlags::empty(), |_| true)
            {
                self.property(slot, (plan, &tags, position), (own.property < shared, false), &[])?;
            }
        }
        tags.end(&mut self.writer.data);
        Ok(())
    }

    /// Writes what the object overrides of one property, and says whether that was anything.
    #[inline(never)]
    fn property(
        &mut self,
        slot: Slot,
        (plan, tags, position): (&ClassPlan, &Tags, usize),
        (is_in_archetype, has_pins): (bool, bool),
        extras: &[Extra<'_>],
    ) -> Result<bool> {
        let (rt, class, archetype) =
            (self.rt, self.rt.class_at(slot), self.rt.table.archetype(slot));
        let PropertyPlan { property, codec, holds_handles, .. } = plan.properties[position];
        let (mut value, name) =
            (rt.table.store.value(slot, property), class.properties()[property].name());
        let (inherited, savable, savable_default);
        let mut default = is_in_archetype.then(|| rt.table.store.value(archetype, property));
        if holds_handles || default.is_none() {
            inherited =
                rt.inherited(slot, property).filter(|_| self.selection.scope != Scope::Game);
            savable = self.without_unsavable(value, |_| false);
            if let Some(savable) = &savable {
                self.report_unsavable(slot, name, value);
                value = savable.as_ref();
            }
            // A subobject that the object no longer has would come back, and so is a difference.
            savable_default = inherited.as_ref().and_then(|inherited| {
                self.without_unsavable(inherited.value(), |edge| edge.target.slot() == Slot::NONE)
            });
            default = savable_default
                .as_ref()
                .map(OwnedValue::as_ref)
                .or(inherited.as_ref().map(|inherited| inherited.value()));
        }
        let pins = if has_pins { rt.pinned_members(slot, property) } else { Vec::new() };
        if default == Some(value) && pins.is_empty()
            || extras.iter().any(|extra| extra.replaces == Some(property))
        {
            return Ok(false);
        }
        let (codecs, hashes) = if plan.is_masked {
            (&mut self.masked, Some(&mut self.hashes))
        } else {
            (&mut self.tagged, None)
        };
        let mut values = ValueWriter {
            writer: &mut self.writer,
            references: &mut self.references,
            codecs,
            hashes,
        };
        let write = |values: &mut ValueWriter<'_, '_>| match default {
            Some(default) => values.delta(
                value,
                default,
                codec,
                &pins.iter().map(Vec::as_slice).collect::<Vec<_>>(),
                0,
            ),
            None => values.whole(value, codec, 0).map(|()| true),
        };
        tags.member(&mut values, position, write).map_err(|error| error.in_member(name))
    }
}
