//! Writes the exports, one after another.
//!
//! Each class's properties are laid out once over its leaves. What an object writes is then a set
//! of leaves: its overrides in a package, and all its `save_game` values in a save game.

use super::Scope;
use super::references::References;
use super::select::{Selection, Target};
use super::step_cache::StepCache;
use super::values::ValueWriter;
use crate::SaveReport;
use crate::codec::{Member, NOT_SAVED, UNDECLARED, schema_hash, versions_of};
use crate::format::{Ref, Row, STORED_FLAGS, Summary, Writer, class_leaf};
use crate::identity::Identities;
use crate::kept::Kept;
use crate::per_class::PerClass;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use uobject_core::extension::{ObjectView, Slot};
use uobject_core::reflect::{Edge, LeafSet, OwnedValue, ValueRef};
use uobject_core::views::Heap;
use uobject_core::{ClassId, Name, ObjectFlags, PropertyFlags, Result, Runtime, error};

/// One export in this many is written before the size of the rest is guessed.
const SAMPLE: usize = 16;
const LARGEST_EXPECTED_EXPORT: usize = 256;

/// How the objects of one class are written.
pub(super) struct ClassLayout<'a> {
    pub(super) key: Name,
    pub(super) key_position: u32,
    short_name: String,
    last_name: Cell<Option<(&'a Name, u32)>>,
    /// In the file's order.
    pub(super) properties: Vec<Member>,
    saved: LeafSet,
    is_unversioned: bool,
    steps: RefCell<StepCache>,
}

/// A class, its path and versions, and whether it is unversioned. The path and versions differ from
/// the class's own for an object that a newer build wrote.
type LayoutKey = (ClassId, Name, Vec<(Name, u32)>, bool);

/// The key and the members of each class that a file has declared.
pub(super) type Declared = foldhash::HashMap<LayoutKey, (Name, Vec<Member>)>;

/// The layouts that are at hand without a look at the saver's table.
#[derive(Default)]
pub(super) struct Layouts<'a> {
    usual: PerClass<Rc<ClassLayout<'a>>>,
    unusual: Option<Rc<ClassLayout<'a>>>,
}

pub(super) struct Saver<'a> {
    pub(super) declared: Declared,
    scope: Scope,
    pub(super) out: ValueWriter<'a>,
    /// In a save game, whether any placed object can have another path than its stored one.
    pub(super) has_history: bool,
    is_unversioned: bool,
    layouts: foldhash::HashMap<LayoutKey, Rc<ClassLayout<'a>>>,
    pub(super) report: &'a mut SaveReport,
}

pub(super) fn write(
    rt: &Runtime,
    selection: &mut Selection,
    summary: &Summary,
    (is_unversioned, compress): (bool, bool),
    report: &mut SaveReport,
) -> Result<Vec<u8>> {
    let count = selection.exports.len();
    let mut saver = Saver::new(rt, selection, Writer::new(count), is_unversioned, report)?;
    let mut layouts = Layouts::default();
    for position in 0..count {
        let object = Heap(rt).object(saver.selection().exports[position].slot());
        Heap(rt).prefetch_ahead(&saver.selection().exports[position..], |it| it.slot());
        if position == count / SAMPLE {
            // Growing by steps would copy a large file several times.
            let data = &mut saver.out.writer.data;
            data.reserve(data.len().min(position * LARGEST_EXPECTED_EXPORT) * SAMPLE);
        }
        let has_extras = saver.has_extras(object);
        let layout = saver.layout_of(object, has_extras, &mut layouts);
        saver.export(object, layout, has_extras).map_err(|error| error.in_object(object))?;
    }
    let ValueWriter { writer, codecs: [tagged, _], hashes, references, .. } = saver.out;
    saver.report.dropped.extend(references.dropped);
    writer.finish(summary, &tagged.schema, &hashes, compress)
}

impl<'a> Saver<'a> {
    pub(super) fn new(
        rt: &'a Runtime,
        selection: &'a mut Selection,
        writer: Writer,
        is_unversioned: bool,
        report: &'a mut SaveReport,
    ) -> Result<Self> {
        let (scope, holder, ids) =
            (selection.scope, rt.view(rt.transient_package()), Identities::new(rt)?);
        let (needs_cleaning, imported, soft_paths, blanks, dropped) = Default::default();
        let references = References {
            selection,
            holder,
            needs_cleaning,
            imported,
            ids,
            soft_paths,
            blanks,
            dropped,
        };
        let has_history = scope.is_game() && crate::state::has_history(rt);
        let (codecs, hashes, layouts, declared) = Default::default();
        let out = ValueWriter { writer, references, codecs, hashes, is_unversioned };
        Ok(Self { scope, out, is_unversioned, has_history, layouts, declared, report })
    }

    #[inline(always)]
    pub(super) fn has_extras(&self, object: ObjectView<'_>) -> bool {
        let archived = &self.selection().archived;
        Kept::of(object).is_some_and(|kept| !kept.is_empty())
            || !archived.is_empty() && archived.contains_key(&object.handle())
    }

    pub(super) fn selection(&self) -> &Selection {
        self.out.references.selection
    }

    #[inline(always)]
    pub(super) fn layout_of<'l>(
        &mut self,
        object: ObjectView<'_>,
        has_extras: bool,
        layouts: &'l mut Layouts<'a>,
    ) -> &'l ClassLayout<'a> {
        match has_extras && (self.is_unversioned || Kept::of(object).is_some()) {
            true => layouts.unusual.insert(self.layout(object, true)),
            false => layouts.usual.get(object, |_| self.layout(object, false)),
        }
    }

    fn layout(&mut self, object: ObjectView<'_>, has_extras: bool) -> Rc<ClassLayout<'a>> {
        let (class, scope, out) = (object.class(), self.scope, &mut self.out);
        let path = Kept::of(object).and_then(|kept| kept.class.as_ref()).unwrap_or(class.path());
        let newer = Kept::of(object).map_or(&[][..], |kept| &kept.versions);
        let mut versions = versions_of(object.rt(), class);
        versions.retain(|own| newer.iter().all(|newer| newer.0 != own.0));
        versions.extend_from_slice(newer);
        // Whatever the code alone cannot describe keeps its tags, even in an unversioned file.
        let is_unversioned = self.is_unversioned && !has_extras && class.is_native();
        let layout_key = (class.id(), path.clone(), versions.clone(), is_unversioned);
        Rc::clone(self.layouts.entry(layout_key.clone()).or_insert_with(|| {
            let declared = self.declared.entry(layout_key).or_insert_with(|| {
                out.is_unversioned = is_unversioned;
                let path = &out.references.stored_class(path);
                let key: Name = match is_unversioned {
                    true => format!("{path}{UNDECLARED}").into(),
                    false => out.codecs().schema.free_class_key(path),
                };
                let declare = |codecs: &mut crate::codec::Codecs| {
                    codecs.declare_class(
                        key.clone(),
                        class,
                        versions.clone(),
                        scope.required_flags(),
                    )
                };
                if is_unversioned {
                    out.hashes.push((key.clone(), schema_hash(|codecs| _ = declare(codecs))));
                }
                (key.clone(), declare(out.codecs_mut()))
            });
            let (key, properties) = declared.clone();
            Rc::new(ClassLayout {
                steps: StepCache::new(properties.clone(), is_unversioned).into(),
                properties,
                last_name: Cell::new(None),
                saved: scope.saved_leaves(class.plan()),
                key_position: out.writer.name(&key),
                short_name: class_leaf(&key).into(),
                key,
                is_unversioned,
            })
        }))
    }

    #[inline(always)]
    fn export(
        &mut self,
        object: ObjectView<'a>,
        layout: &ClassLayout<'a>,
        has_extras: bool,
    ) -> Result<()> {
        let (container, ValueWriter { writer, references, .. }) =
            (object.outer().expect("a package is no export"), &mut self.out);
        references.holder = object;
        let outer = match references.selection.stored_at(container.slot()) {
            Some(number) => number,
            None => references.imported_outer(container, writer)?,
        };
        let flags = object.flags();
        let is_implied =
            flags.intersects(ObjectFlags::DEFAULT_SUBOBJECT | ObjectFlags::CLASS_DEFAULT);
        let template = if is_implied { Ref::None } else { self.template(object)? };

        self.data(object, layout, has_extras)?;
        let mut flags = (flags & STORED_FLAGS) - ObjectFlags::CLASS_DEFAULT;
        if !self.scope.is_game() {
            flags -= ObjectFlags::LOADED;
        }
        let (class, last_name) = ((layout.key_position, &*layout.short_name), &layout.last_name);
        let placed = self.has_history.then(|| self.out.references.place_of(object)).flatten();
        self.out.writer.end_export(Row {
            class,
            outer,
            template,
            flags,
            name: object.name(),
            last_name,
            guid: object.guid(),
            placed: placed.as_deref(),
        });
        Ok(())
    }

    /// Writes an export's values.
    #[inline(always)]
    pub(super) fn data(
        &mut self,
        object: ObjectView<'a>,
        layout: &ClassLayout<'a>,
        has_extras: bool,
    ) -> Result<()> {
        let (lengths, imported) = (self.out.writer.lengths(), self.out.references.imported.len());
        self.out.is_unversioned = layout.is_unversioned;
        let (values, mut steps) = (object.properties(), layout.steps.borrow_mut());
        let overrides;
        let leaves = match self.scope.is_game() {
            true => &layout.saved,
            false => {
                overrides = object.overrides(&layout.saved);
                &overrides
            }
        };
        self.out.references.needs_cleaning =
            has_extras || object.flags().contains(ObjectFlags::CLASS_DEFAULT);
        if !self.out.references.needs_cleaning {
            let is_written = self.out.run(&mut steps, values, leaves);
            self.out.references.needs_cleaning |= !is_written;
        }
        if let References { needs_cleaning: true, selection, imported: all, .. } =
            &mut self.out.references
        {
            all.drain(imported..).for_each(|import| selection.set_target(import, Target::Import));
            self.out.writer.start_export_again(lengths);
            self.out.references.truncate(self.out.writer.data.len());
            self.unusual_data(object, (layout, &mut steps), leaves.clone(), has_extras)?;
        }
        Ok(())
    }

    /// Writes a default object, one with extras, or one with a value that cannot be saved.
    #[inline(never)]
    fn unusual_data(
        &mut self,
        object: ObjectView<'a>,
        (layout, steps): (&ClassLayout<'a>, &mut StepCache),
        mut leaves: LeafSet,
        has_extras: bool,
    ) -> Result<()> {
        if object.flags().contains(ObjectFlags::CLASS_DEFAULT) {
            // What a class adds to its parent is inherited from nothing.
            let is_added = |it: &&Member| object.source_of(it.index).is_none();
            leaves
                .extend(layout.properties.iter().filter(is_added).flat_map(|it| it.leaves.clone()));
        }
        let (values, plan) = (object.properties(), object.class().plan());
        let cleaned = layout.properties.iter().filter_map(|it| self.clean(object, it, &mut leaves));
        let cleaned: foldhash::HashMap<_, _> = cleaned.collect();
        let extras = has_extras.then(|| self.extras(object, &mut leaves));
        let start = self.out.writer.data.len();
        if !(cleaned.is_empty() && self.out.run(steps, values, &leaves)) {
            self.out.writer.data.truncate(start);
            self.out.references.truncate(start);
            // The encoder's errors say where they are.
            let codecs = self.out.codecs();
            self.out.leaves(&layout.properties, &leaves, &mut |out, member, depth| {
                let (leaf, own) = (member.leaves.start, &plan.leaves()[member.leaves.start]);
                let value = cleaned
                    .get(&own.property())
                    .map_or(values.leaf(leaf), |it| own.within(it.as_ref()));
                let written = out.value(&codecs, value, member.codec, depth);
                written.map_err(|error| error.in_member(plan.path_of(leaf)))
            })?;
        }
        extras.map_or(Ok(()), |extras| self.write_extras(object, layout, extras, &leaves))
    }

    /// None if construction alone gives the object its archetype.
    #[inline]
    fn template(&mut self, object: ObjectView<'_>) -> Result<Ref> {
        let ValueWriter { writer, references, .. } = &mut self.out;
        let Some(archetype) = object.archetype() else { return Ok(Ref::None) };
        if let Some(missing) = Kept::of(object).and_then(|kept| kept.template.as_ref()) {
            return Ok(writer.import(&references.ids.to_stored(missing)));
        }
        let handle = archetype.handle();
        let is_public = |owner: ObjectView<'_>| {
            owner.outer().is_some() && owner.flags().contains(ObjectFlags::PUBLIC)
        };
        if handle == object.class().default_object() {
            return Ok(Ref::None);
        }
        // A template's instanced subobject is reached through the template, however private it is.
        if references.selection.target(object.rt(), handle) == Target::Private
            && archetype.and_outers().any(is_public)
        {
            return Ok(writer.import(&references.ids.import_of(archetype)));
        }
        references.to(handle, writer).map_err(|error| error.while_doing("its template"))
    }

    /// Empties the property's references that cannot be saved. A leaf may then be no override any more.
    fn clean(
        &mut self,
        object: ObjectView<'_>,
        property: &Member,
        leaves: &mut LeafSet,
    ) -> Option<(usize, OwnedValue)> {
        let (plan, value) = (object.class().plan(), object.value(property.index));
        let cleaned = self.cleaned(object, plan.properties()[property.index].name(), value)?;
        let mut inherited = object.inherited(property.index).filter(|_| !self.scope.is_game());
        // A subobject that the object no longer has would come back, and so is a difference.
        let keep = &mut |edge: Edge| {
            (edge.target.slot() == Slot::NONE || !self.is_left_out(edge)).then_some(edge.target)
        };
        inherited.iter_mut().for_each(|it| it.as_mut().map_handles(PropertyFlags::empty(), keep));
        for leaf in property.leaves.clone() {
            let (own, new) = (&plan.leaves()[leaf], plan.leaves()[leaf].within(cleaned.as_ref()));
            if own.within(value) != new {
                let is_inherited =
                    inherited.as_ref().is_some_and(|it| own.within(it.as_ref()) == new);
                if is_inherited && !object.pins().contains(leaf) {
                    leaves.remove(leaf)
                } else {
                    leaves.insert(leaf)
                }
            }
        }
        Some((property.index, cleaned))
    }

    fn is_left_out(&self, edge: Edge) -> bool {
        match self.selection().target(self.out.references.holder.rt(), edge.target) {
            Target::Gone | Target::Transient => true,
            Target::Private => !edge.is_strong,
            _ => false,
        }
    }

    /// The value as a load would give it back, if some reference in it cannot be saved.
    pub(super) fn cleaned(
        &mut self,
        object: ObjectView<'_>,
        name: &str,
        value: ValueRef<'_>,
    ) -> Option<OwnedValue> {
        let is_needed = value.any_handle(PropertyFlags::empty(), |edge| self.is_left_out(edge));
        let mut cleaned = is_needed.then(|| value.to_owned())?;
        cleaned.as_mut().map_handles(PropertyFlags::empty(), &mut |edge| {
            let why = match self.selection().target(object.rt(), edge.target) {
                _ if !self.is_left_out(edge) => return Some(edge.target),
                _ if edge.flags.intersects(NOT_SAVED) => return None,
                // Such as a player's controller, which comes back with its connection.
                Target::Transient if self.scope.is_game() => return None,
                Target::Transient => "is transient: create it inside the package with `.outer(…)`, or mark the property `transient`",
                Target::Private => "is private to its package: give it `ObjectFlags::PUBLIC`",
                _ => return None,
            };
            let target = object.rt().view(edge.target);
            let dropped = error!(Unsavable, "the reference is saved as none, since `{target}` {why}");
            self.report.dropped.push(dropped.in_member(name).in_object(object));
            None
        });
        Some(cleaned)
    }
}
