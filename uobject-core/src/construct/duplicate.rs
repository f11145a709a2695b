//! Copying a whole tree of objects.

use crate::hooks::{POST_DUPLICATE, POST_LOAD};
use crate::table::NewName;
use crate::value::view::{View, ViewMut};
use crate::{
    Field, Obj, ObjectFlags, OwnedValue, PropertyFlags, Result, Runtime, Slot, ValueMut, ValueRef,
};

const NOT_COPIED: PropertyFlags =
    PropertyFlags::TRANSIENT.union(PropertyFlags::DUPLICATE_TRANSIENT);

/// Gives each transient member of `value` its value in `fresh`, or else its type's default.
fn reset_transient_members(value: ValueMut<'_>, fresh: Option<ValueRef<'_>>) {
    let ty = value.as_ref().unboxed().ty().clone();
    let reset = |field: &Field, member: Option<ValueMut<'_>>, fresh: Option<ValueRef<'_>>| match (
        member, fresh,
    ) {
        (Some(member), Some(fresh)) if field.flags().intersects(NOT_COPIED) => {
            member.copy_from(fresh)
        }
        (Some(member), None) if field.flags().intersects(NOT_COPIED) => {
            member.copy_from(OwnedValue::default_of(field.ty()).as_ref())
        }
        (member, fresh) => {
            member.into_iter().for_each(|member| reset_transient_members(member, fresh))
        }
    };
    let element = |element: ValueMut<'_>| {
        reset_transient_members(element, None);
        true
    };
    match value.view() {
        ViewMut::Struct(mut structure) => {
            let default = fresh.is_none().then(|| OwnedValue::default_of(&ty));
            let Some(View::Struct(fresh)) =
                fresh.or(default.as_ref().map(OwnedValue::as_ref)).map(ValueRef::view)
            else {
                return;
            };
            (fresh.iter().enumerate()).for_each(|(index, (field, fresh))| {
                reset(field, structure.get_mut(index), Some(fresh))
            });
        }
        ViewMut::Enum(mut value) => {
            let fields = value.ty().variants()[value.index()].fields();
            fields
                .iter()
                .enumerate()
                .for_each(|(index, field)| reset(field, value.get_mut(index), None));
        }
        ViewMut::Option(option) => _ = option.into_inner().map(element),
        ViewMut::Instanced(instanced) => _ = instanced.value_mut().map(element),
        ViewMut::List(list) => list.0.retain(&mut |value| element(value)),
        ViewMut::Set(entries) | ViewMut::Map(entries) => {
            entries.0.rebuild(&mut |key, value| element(key) && element(value))
        }
        _ => {}
    }
}

/// Duplication.
impl Runtime {
    /// Copies an object and all inside it, into the same outer under a generated name.
    ///
    /// References to the source and into its tree become references to the copies; all others are
    /// shared. `transient` and `duplicate_transient` properties keep what construction gave them.
    pub fn duplicate_object<T: ?Sized>(&mut self, source: Obj<T>) -> Result<Obj<T>> {
        let slot = self.valid_slot(source)?;
        let outer = self.table.outer(slot).some().filter(|_| !self.table.is_in_defaults(slot));
        self.duplicate_object_into(
            source,
            outer.map_or(self.transient_package().erase(), |outer| self.table.handle(outer)),
            None,
        )
    }

    /// As [`duplicate_object`](Self::duplicate_object), into `outer`, and with a name if one is given.
    pub fn duplicate_object_into<T: ?Sized, U: ?Sized>(
        &mut self,
        source: Obj<T>,
        outer: Obj<U>,
        name: Option<&str>,
    ) -> Result<Obj<T>> {
        Ok(self.duplicate_together(&[(source.erase(), outer.erase(), name)])?[0].retype())
    }

    /// Copies each source into its outer, so that references among the trees reach the copies.
    #[doc(hidden)]
    pub fn duplicate_together(&mut self, trees: &[(Obj, Obj, Option<&str>)]) -> Result<Vec<Obj>> {
        let mut sources = Vec::new();
        for &(source, outer, name) in trees {
            let root = self.valid_slot(source)?;
            sources.push((root, Some((self.valid_slot(outer)?, name))));
            let inside = self.table.descendants(root).filter(|&slot| self.table.is_living(slot));
            sources.extend(inside.map(|slot| (slot, None)));
        }
        self.atomically(|rt| {
            let mut copies = foldhash::HashMap::<Slot, Obj>::default();
            for &(source, place) in &sources {
                let copy = match place {
                    Some((outer, name)) => {
                        rt.construct_duplicate(source, outer, name.map(Into::into))?
                    }
                    None => rt.construct_inner_duplicate(
                        source,
                        copies[&rt.table.outer(source)].slot(),
                    )?,
                };
                copies.insert(source, copy);
            }
            for (source, _) in &sources {
                rt.copy_data(*source, &copies);
            }
            for hook in [&POST_DUPLICATE, &POST_LOAD] {
                sources
                    .iter()
                    .rev()
                    .try_for_each(|(source, _)| rt.run_hook(hook, copies[source]))?;
            }
            Ok(trees.iter().map(|tree| copies[&tree.0.slot()]).collect())
        })
    }

    fn construct_duplicate(
        &mut self,
        source: Slot,
        outer: Slot,
        name: Option<crate::Name>,
    ) -> Result<Obj> {
        let (template, flags) = match self.table.is_in_defaults(source) {
            true => (source, ObjectFlags::empty()),
            false => {
                (self.table.archetype(source), self.table.flags(source) & ObjectFlags::SETTABLE)
            }
        };
        let class = self.class_at(source);
        let related = template.some().filter(|&template| {
            class.derives_from(self.class_at(template))
                || self.class_at(template).derives_from(class)
        });
        self.create_checked(class.id(), outer, (name, false), related, flags, Default::default())
    }

    fn construct_inner_duplicate(&mut self, source: Slot, outer: Slot) -> Result<Obj> {
        match self.table.find_namesake(outer, source) {
            Some(made) if self.class_at(made).id() == self.class_at(source).id() => {
                return Ok(self.table.handle(made));
            }
            Some(made) => self.table.relocate(made, outer, NewName::Generated),
            None => {}
        }
        self.construct_duplicate(source, outer, Some(self.table.name(source).to_name()))
    }

    fn copy_data(&mut self, source: Slot, copies: &foldhash::HashMap<Slot, Obj>) {
        let copy = copies[&source].slot();
        let remap = |rt: &Self, target: Obj| {
            copies
                .get(&target.slot())
                .filter(|_| rt.table.store.holds(target))
                .copied()
                .unwrap_or(target)
        };
        if !self.table.is_in_defaults(source) {
            let archetype = remap(self, self.table.handle(self.table.archetype(source)));
            self.table.set_archetype(copy, archetype.slot());
            self.table.set_flags(
                copy,
                (self.table.flags(copy) - ObjectFlags::SETTABLE)
                    | (self.table.flags(source) & ObjectFlags::SETTABLE),
            );
        }
        for property in 0..self.class_at(source).properties().len() {
            let field = &self.class_at(source).properties()[property];
            let (value, fresh) =
                (self.table.store.value(source, property), self.table.store.value(copy, property));
            if field.flags().intersects(NOT_COPIED)
                || !field.ty().may_hold_handles() && value == fresh
            {
                continue;
            }
            let mut staged = value.to_owned();
            staged.as_mut().map_handles(field.flags(), &mut |edge| Some(remap(self, edge.target)));
            if field.ty().holds_flagged_members(NOT_COPIED) {
                reset_transient_members(staged.as_mut(), Some(fresh));
            }
            self.table.store.value_mut(copy, property).copy_from(staged.as_ref());
        }
        if let Some(mut annex) = self.table.annex(source).cloned() {
            annex.external_package = None;
            annex.map_unknown_handles(&mut |target| Some(remap(self, target)));
            self.table.annex_mut(copy).put_contents(annex);
        }
    }

    pub(super) fn take_transients_from_defaults(&mut self, slot: Slot) -> Result<()> {
        for property in 0..self.class_at(slot).properties().len() {
            let class = self.class_at(slot);
            let field = &class.properties()[property];
            let is_transient = field.flags().intersects(NOT_COPIED);
            if !is_transient && !field.ty().holds_flagged_members(NOT_COPIED) {
                continue;
            }
            let has_it = |&source: &Slot| {
                self.table.is_in_defaults(source) && self.class_at(source).id() == class.id()
            };
            let source =
                self.archetypes(slot).find(has_it).unwrap_or(class.default_object().slot());
            let default = self.inherit_from(slot, property, source)?;
            let value = self.table.store.value_mut(slot, property);
            if is_transient {
                value.copy_from(default.as_ref())
            } else {
                reset_transient_members(value, Some(default.as_ref()))
            }
        }
        Ok(())
    }
}
