//! Writes the exports, one after another.
//!
//! Each class is compiled once into a tree of parts over its leaves. What an object writes is then
//! a set of leaves: its overrides in a package, and all its `save_game` values in a save game.

use super::Scope;
use super::select::{Selection, Target, is_provided};
use super::values::{References, Selected, ValueWriter};
use crate::SaveReport;
use crate::codec::{NOT_SAVED, Part, UNDECLARED, schema_hash, versions_of};
use crate::format::{Ref, Row, STORED_FLAGS, Summary, Writer, class_leaf};
use crate::kept::Kept;
use crate::per_class::PerClass;
use std::rc::Rc;
use uobject_core::extension::{ObjectView, Slot};
use uobject_core::reflect::{Edge, LeafSet, OwnedValue, ValueRef};
use uobject_core::views::SlotMap;
use uobject_core::{ClassId, Name, ObjectFlags, PropertyFlags, Result, Runtime, bail, error};

/// How the objects of one class are written.
pub(super) struct ClassLayout {
    pub(super) key: Name,
    key_position: u32,
    short_name: String,
    /// In the file's order.
    pub(super) properties: Vec<Part>,
    saved: LeafSet,
    is_unversioned: bool,
}

/// A class, its path and versions, and whether it is unversioned. The path and versions differ from
/// the class's own for an object that a newer build wrote.
type LayoutKey = (ClassId, Name, Vec<(Name, u32)>, bool);

pub(super) struct Saver<'a> {
    pub(super) selection: &'a Selection,
    pub(super) out: ValueWriter<'a>,
    is_unversioned: bool,
    layouts: foldhash::HashMap<LayoutKey, Rc<ClassLayout>>,
    pub(super) report: &'a mut SaveReport,
}

pub(super) fn write(
    rt: &Runtime,
    selection: &Selection,
    summary: &Summary,
    (is_unversioned, compress): (bool, bool),
    report: &mut SaveReport,
) -> Result<Vec<u8>> {
    let holder = rt.view(rt.transient_package());
    let references = References { selection, holder, imports: SlotMap::default() };
    let (writer, codecs) = (Writer::new(selection.exports.len()), Default::default());
    let out = ValueWriter { writer, references, codecs, hashes: Vec::new(), is_unversioned };
    let mut saver = Saver { selection, out, is_unversioned, layouts: Default::default(), report };
    let mut usual_layouts = PerClass::new();
    for object in selection.exports.iter().map(|&object| rt.view(object)) {
        let has_extras = Kept::of(object).is_some_and(|kept| *kept != Kept::default())
            || selection.archived.contains_key(&object.handle());
        let layout = match has_extras {
            true => &saver.layout(object, true),
            false => usual_layouts.get(object.class(), |_| saver.layout(object, false)),
        };
        saver.export(object, layout, has_extras).map_err(|error| error.in_object(object))?;
    }
    let ValueWriter { writer, codecs: [tagged, _], hashes, .. } = saver.out;
    writer.finish(summary, &tagged.schema, &hashes, compress)
}

impl<'a> Saver<'a> {
    fn layout(&mut self, object: ObjectView<'_>, has_extras: bool) -> Rc<ClassLayout> {
        let (class, scope, out) = (object.class(), self.selection.scope, &mut self.out);
        let path = Kept::of(object).and_then(|kept| kept.class.as_ref()).unwrap_or(class.path());
        let newer = Kept::of(object).map_or(&[][..], |kept| &kept.versions);
        let mut versions = versions_of(object.rt(), class);
        versions.retain(|own| newer.iter().all(|newer| newer.0 != own.0));
        versions.extend_from_slice(newer);
        // Whatever the code alone cannot describe keeps its tags, even in an unversioned file.
        let is_unversioned = self.is_unversioned && !has_extras && class.is_native();
        let entry =
            self.layouts.entry((class.id(), path.clone(), versions.clone(), is_unversioned));
        Rc::clone(entry.or_insert_with(|| {
            out.is_unversioned = is_unversioned;
            let key = match is_unversioned {
                true => format!("{path}{UNDECLARED}").into(),
                false => out.codecs().schema.free_class_key(path),
            };
            let declare = |codecs: &mut crate::codec::Codecs| {
                codecs.declare_class(key.clone(), class, versions.clone(), scope.required_flags())
            };
            if is_unversioned {
                out.hashes.push((key.clone(), schema_hash(|codecs| _ = declare(codecs))));
            }
            let (members, codecs) = (declare(out.codecs()), &*out.codecs());
            let part = |&(property, codec): &_| codecs.part(class.plan(), property, codec);
            Rc::new(ClassLayout {
                properties: codecs.members[members].iter().map(part).collect(),
                saved: scope.saved_leaves(class.plan()),
                key_position: out.writer.name(&key),
                short_name: class_leaf(&key).into(),
                key,
                is_unversioned,
            })
        }))
    }

    #[inline]
    fn export(
        &mut self,
        object: ObjectView<'a>,
        layout: &ClassLayout,
        has_extras: bool,
    ) -> Result<()> {
        (self.out.references.holder, self.out.is_unversioned) = (object, layout.is_unversioned);
        let container = object.outer().expect("a package is no export");
        let outer = self.out.references.to(container.handle(), &mut self.out.writer)?;
        if outer == Ref::None {
            bail!(Unsavable, "its outer `{container}` is transient");
        }
        let (template, mut selected) = (self.template(object)?, self.select(object, layout));
        let extras =
            if has_extras { self.extras(object, &mut selected.leaves) } else { Vec::new() };
        let tags = self.out.begin(layout.properties.len());
        self.out.parts(&layout.properties, &tags, &selected, 0)?;
        if has_extras {
            self.write_extras(object, layout, &tags, extras, &selected.leaves)?;
        }
        tags.end(&mut self.out.writer.data);
        let mut flags = (object.flags() & STORED_FLAGS) - ObjectFlags::CLASS_DEFAULT;
        flags.set(ObjectFlags::LOADED, self.selection.scope == Scope::Game && is_provided(object));
        let (class, name, guid) =
            ((layout.key_position, &*layout.short_name), object.name(), object.guid());
        self.out.writer.end_export(Row { class, outer, template, flags, name, guid });
        Ok(())
    }

    /// None if construction alone gives the object its archetype.
    #[inline]
    fn template(&mut self, object: ObjectView<'_>) -> Result<Ref> {
        let ValueWriter { writer, references, .. } = &mut self.out;
        let is_implied =
            object.flags().intersects(ObjectFlags::DEFAULT_SUBOBJECT | ObjectFlags::CLASS_DEFAULT);
        let Some(archetype) = object.archetype().filter(|_| !is_implied) else {
            return Ok(Ref::None);
        };
        if let Some(missing) = Kept::of(object).and_then(|kept| kept.template.as_ref()) {
            return Ok(writer.import(missing));
        }
        let (handle, is_public) = (archetype.handle(), |owner: ObjectView<'_>| {
            owner.outer().is_some() && owner.flags().contains(ObjectFlags::PUBLIC)
        });
        if handle == object.class().default_object() {
            return Ok(Ref::None);
        }
        // A template's instanced subobject is reached through the template, however private it is.
        if self.selection.target(object.rt(), handle) == Target::Private
            && archetype.and_outers().any(is_public)
        {
            return Ok(references.import(handle, writer));
        }
        references.to(handle, writer).map_err(|error| error.while_doing("its template"))
    }

    #[inline]
    fn select(&mut self, object: ObjectView<'a>, layout: &ClassLayout) -> Selected<'a> {
        let (values, is_game) = (object.properties(), self.selection.scope == Scope::Game);
        let (plan, saved) = (values.plan(), &layout.saved);
        let mut leaves = if is_game { saved.clone() } else { object.overrides(saved) };
        if object.flags().contains(ObjectFlags::CLASS_DEFAULT) {
            // What a class adds to its parent is inherited from nothing.
            leaves.extend(
                saved
                    .iter()
                    .filter(|&leaf| object.source_of(plan.leaves()[leaf].property()).is_none()),
            );
        }
        let mut selected = Selected { values, leaves, cleaned: Vec::new() };
        if self.selection.to_clean.contains(object.slot()) {
            saved.iter().for_each(|leaf| self.clean(object, leaf, &mut selected));
        }
        selected
    }

    /// Empties the leaf's references that cannot be saved. It may then be no override any more.
    fn clean(&mut self, object: ObjectView<'_>, leaf: usize, selected: &mut Selected<'_>) {
        let (plan, value) = (selected.values.plan(), selected.values.leaf(leaf));
        let (own, property) = (&plan.leaves()[leaf], plan.leaves()[leaf].property());
        let Some(cleaned) = self.cleaned(object, plan.properties()[property].name(), value) else {
            return;
        };
        let mut inherited =
            object.inherited(property).filter(|_| self.selection.scope != Scope::Game);
        // A subobject that the object no longer has would come back, and so is a difference.
        let keep = &mut |edge: Edge| {
            (edge.target.slot() == Slot::NONE || !self.is_left_out(edge)).then_some(edge.target)
        };
        inherited.iter_mut().for_each(|it| it.as_mut().map_handles(PropertyFlags::empty(), keep));
        let is_inherited =
            inherited.is_some_and(|whole| own.within(whole.as_ref()) == cleaned.as_ref());
        match is_inherited && !object.pins().contains(leaf) {
            true => selected.leaves.remove(leaf),
            false => selected.leaves.insert(leaf),
        }
        selected.cleaned.push((leaf, cleaned));
    }

    fn is_left_out(&self, edge: Edge) -> bool {
        match self.selection.target(self.out.references.holder.rt(), edge.target) {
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
            let why = match self.selection.target(object.rt(), edge.target) {
                _ if !self.is_left_out(edge) => return Some(edge.target),
                _ if edge.flags.intersects(NOT_SAVED) => return None,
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
