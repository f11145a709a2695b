//! Writes the exports, one after another.

use super::Scope;
use super::select::{Fate, Selection, is_provided};
use super::values::{References, ValueWriter};
use crate::SaveReport;
use crate::codec::{Codec, Codecs, NOT_SAVED, UNDECLARED, schema_hash, versions_of};
use crate::format::{
    Encoder, Ref, Row, STORED_FLAGS, Summary, Tags, Writer, class_leaf, unsuffixed,
};
use crate::kept;
use crate::numbers::Numbers;
use std::rc::Rc;
use uobject_core::internal::{Edge, Slot};
use uobject_core::reflect::{OwnedValue, ValueRef};
use uobject_core::{ClassId, Name, ObjectFlags, PropertyFlags, Result, Runtime, Value, error};

/// How the objects of one class are written.
struct ClassPlan {
    key: Name,
    key_position: u32,
    leaf: String,
    /// In the file's order.
    properties: Vec<PropertyPlan>,
    is_masked: bool,
}

struct PropertyPlan {
    /// Its position in the class.
    property: usize,
    /// Its bit in a mask of properties. Those past the 64th have none.
    bit: u64,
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

struct Saver<'a> {
    rt: &'a Runtime,
    selection: &'a Selection,
    writer: Writer,
    references: References<'a>,
    tagged: Codecs,
    masked: Codecs,
    hashes: Vec<(Name, u64)>,
    is_unversioned: bool,
    plans: foldhash::HashMap<PlanKey, Rc<ClassPlan>>,
    usual_plans: Vec<Option<Rc<ClassPlan>>>,
    /// Neighbours nearly always have the same.
    last_outer: (Slot, Ref),
    report: &'a mut SaveReport,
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
    for &slot in &selection.exports {
        saver.export(slot).map_err(|error| error.in_object(rt.path_at(slot)))?;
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
                let properties = codecs.members[members]
                    .iter()
                    .map(|&(property, codec)| PropertyPlan {
                        property,
                        bit: 1_u64.checked_shl(property as u32).unwrap_or(0),
                        codec,
                        holds_handles: class.properties_with_handles().contains(&property),
                        numbers: Numbers::of(codecs, codec)
                            .filter(|_| class.properties()[property].ty().is_numbers()),
                    })
                    .collect();
                Rc::new(ClassPlan {
                    key_position: self.writer.name(&key),
                    leaf: class_leaf(&key).into(),
                    key,
                    properties,
                    is_masked,
                })
            });
        plan.clone()
    }

    #[inline]
    fn export(&mut self, slot: Slot) -> Result<()> {
        let (rt, plan) = (self.rt, self.plan(slot));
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
        let tags = Tags::begin(&mut self.writer.data, plan.is_masked, plan.properties.len());
        let extras = if rt.table.annex(slot).is_some() { self.extras(slot) } else { Vec::new() };
        let written = self.properties(slot, &plan, &tags, &extras)?;
        if !extras.is_empty() || self.selection.archived.contains_key(&slot) {
            self.write_extras(slot, &plan, &tags, extras, written)?;
        }
        tags.end(&mut self.writer.data);

        let mut flags = (rt.table.flags(slot) & STORED_FLAGS) - ObjectFlags::CLASS_DEFAULT;
        flags
            .set(ObjectFlags::LOADED, self.selection.scope == Scope::Game && is_provided(rt, slot));
        self.writer.end_export(Row {
            class: (plan.key_position, &plan.leaf),
            outer,
            template,
            flags,
            name: rt.table.name(slot),
            guid: rt.table.guid(slot),
        });
        Ok(())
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
    fn without_unsavable(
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

    fn report_unsavable(&mut self, slot: Slot, name: &str, value: ValueRef<'_>) {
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

    /// Gives the positions that it wrote, if there are extras to follow.
    #[inline]
    fn properties(
        &mut self,
        slot: Slot,
        plan: &ClassPlan,
        tags: &Tags,
        extras: &[Extra<'_>],
    ) -> Result<Vec<usize>> {
        let (rt, class, archetype) =
            (self.rt, self.rt.class_at(slot), self.rt.table.archetype(slot));
        let shared = if self.selection.scope == Scope::Game {
            0
        } else {
            rt.shared_property_count(class, rt.class_at(archetype))
        };
        let has_pins = rt.table.annex(slot).is_some_and(|annex| !annex.pins.is_empty());
        let equal = if has_pins || shared == 0 {
            0
        } else {
            rt.table.store.evidently_equal(slot, archetype)
        };
        let mut written = Vec::new();
        let (values, defaults) = (
            rt.table.store.native_values(slot),
            rt.table.store.native_values(if shared == 0 { slot } else { archetype }),
        );
        let with_numbers = if has_pins || !extras.is_empty() { 0 } else { shared };
        for (position, own) in plan.properties.iter().enumerate() {
            let refers = || {
                rt.table
                    .store
                    .value(slot, own.property)
                    .any_handle(PropertyFlags::empty(), |_| true)
            };
            if equal & own.bit != 0 && !(own.holds_handles && refers()) {
                continue;
            }
            if let Some(numbers) = own.numbers.as_ref().filter(|_| own.property < with_numbers)
                && let Some(value) = values(own.property).and_then(ValueRef::plain_bytes)
                && let Some(default) = defaults(own.property).and_then(ValueRef::plain_bytes)
            {
                numbers.write_delta((value, default), (tags, position), &mut self.writer.data);
            } else if self.property(
                slot,
                (plan, tags, position),
                (own.property < shared, has_pins),
                extras,
            )? && !extras.is_empty()
            {
                written.push(position);
            }
        }
        Ok(written)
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

    /// The values that the object was loaded with and the code has no place for, as far as they still hold.
    #[inline]
    fn extras(&self, slot: Slot) -> Vec<Extra<'a>> {
        let rt = self.rt;
        let is_archived_anew = |name: &Name| {
            self.selection
                .archived
                .get(&slot)
                .is_some_and(|fields| fields.iter().any(|field| field.0 == unsuffixed(name)))
        };
        let standing = kept::values(rt, slot, self.selection.scope == Scope::Game)
            .filter(|(unknown, _)| !is_archived_anew(&unknown.name))
            .filter_map(|(unknown, origin)| {
                let property = rt.class_at(slot).find_property(unsuffixed(&unknown.name));
                let Some((placed, property)) = unknown.placed.as_ref().zip(property) else {
                    return Some(Extra {
                        name: &unknown.name,
                        value: unknown.value.clone(),
                        origin,
                        replaces: None,
                    });
                };
                let value = kept::still_standing(
                    &unknown.value,
                    placed,
                    &rt.table.store.value(slot, property).to_value(),
                )?;
                let replaces = Some(property)
                    .filter(|_| value == unknown.value && !matches!(value, Value::Struct(_)));
                Some(Extra { name: &unknown.name, value, origin, replaces })
            });
        standing.collect()
    }

    /// Writes what is not among the class's properties, declaring each as it comes.
    fn write_extras(
        &mut self,
        slot: Slot,
        plan: &ClassPlan,
        tags: &Tags,
        extras: Vec<Extra<'_>>,
        mut written: Vec<usize>,
    ) -> Result<()> {
        for (name, value) in self.selection.archived.get(&slot).into_iter().flatten() {
            let savable = self.without_unsavable(value.as_ref(), |_| false);
            self.report_unsavable(slot, name, value.as_ref());
            let codec = self.tagged.of(value.ty());
            let (ty, schema) = (self.tagged[codec].stored_as.clone(), &mut self.tagged.schema);
            let position = schema
                .declare_property(&plan.key, name, ty, |position| !written.contains(&position));
            let mut values = ValueWriter {
                writer: &mut self.writer,
                references: &mut self.references,
                codecs: &mut self.tagged,
                hashes: None,
            };
            tags.member(&mut values, position, |values| {
                values.whole(savable.as_ref().unwrap_or(value).as_ref(), codec, 0).map(|()| true)
            })
            .map_err(|error| error.in_member(name))?;
            written.push(position);
        }
        for Extra { name, mut value, origin, .. } in extras {
            let position = self.tagged.schema.adopt_property(
                &plan.key,
                name,
                (&origin.ty, &origin.schema),
                &mut value,
                |position| !written.contains(&position),
            );
            let (schema, start) = (&self.tagged.schema, self.writer.data.len());
            let ty = &schema.classes[&plan.key].properties[position].1;
            let mut encoder =
                Encoder { writer: &mut self.writer, schema, targets: &mut self.references };
            match tags.member(&mut encoder, position, |encoder| {
                encoder.value(ty, &value, 0).map(|()| true)
            }) {
                Ok(_) => written.push(position),
                Err(error) if error.kind() == uobject_core::ErrorKind::Unsavable => {
                    return Err(error.in_member(name));
                }
                Err(error) => {
                    self.writer.data.truncate(start);
                    let dropped = error.while_doing("the parts that this build does not know are dropped, as the changed value no longer fits their type");
                    self.report
                        .dropped
                        .push(dropped.in_member(name).in_object(self.rt.path_at(slot)));
                }
            }
        }
        Ok(())
    }
}

struct Extra<'a> {
    name: &'a Name,
    value: Value,
    origin: &'a kept::Origin,
    /// The property that need not be written, since this is all of it.
    replaces: Option<usize>,
}
