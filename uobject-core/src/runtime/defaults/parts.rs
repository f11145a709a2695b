//! The parts of a template that come, go or change their names, and those of its instances.

use crate::base::{Name, Obj, ObjectFlags, Result, Slot};
use crate::reflect::{ValueRef, View, ViewMut};
use crate::runtime::Runtime;

impl Runtime {
    /// The objects that stand for this part of a template in the template's instances. An actor
    /// in a level is no such template, although others may have been spawned from it.
    pub(crate) fn instanced_parts(&self, part: Slot) -> Vec<Obj> {
        let is_template = |owner: Slot| {
            let outer = self.table.outer(owner);
            let is_asset = outer != Slot::NONE && self.table.outer(outer) == Slot::NONE;
            is_asset && self.table.has_instances(owner)
                || self.table.flags(owner).contains(ObjectFlags::ARCHETYPE)
        };
        if !self.table.has_instances(part) || !self.table.outers(part).any(is_template) {
            return Vec::new();
        }
        let all = self.class_at(part).family.iter().flat_map(|it| self.table.slots_of(it.index));
        let follows = |&slot: &Slot| {
            self.table.is_living(slot)
                && self.table.archetype(slot) == part
                && self.is_instanced_subobject(slot)
        };
        all.filter(follows).map(|slot| self.table.handle(slot)).collect()
    }

    /// One whose owner has another inner of that name keeps its own.
    pub(crate) fn rename_parts(&mut self, parts: Vec<Obj>, name: &Name) {
        for part in parts {
            if let Err(error) = self.rename(part, name) {
                crate::warn!("{}", error.while_doing("a part does not follow its template's name"));
            }
        }
    }

    pub(crate) fn remove_parts(&mut self, parts: Vec<Obj>) {
        for part in parts {
            self.notify(|observer, rt| observer.before_part_removal(rt, part));
            if self.is_valid(part)
                && let Err(error) = self.mark_as_garbage(part)
            {
                crate::warn!(
                    "{}",
                    error.while_doing("a part stays, although its template's is gone")
                );
            }
        }
    }

    /// Appends to a list that the object overrides its own copies of the `new` parts which its
    /// source lists there. Otherwise adding one part to an instance would hide all later ones.
    pub(crate) fn list_new_parts(
        &mut self,
        (slot, property): (Slot, usize),
        is_new: &dyn Fn(&Self, Obj) -> bool,
    ) -> Result<bool> {
        let Some(source) = self.source_of(slot, property) else { return Ok(false) };
        let View::List(theirs) = self.table.store.value(source, property).view() else {
            return Ok(false);
        };
        let is_new_part = |element: &ValueRef<'_>| {
            let View::Object(Some(it)) = element.view() else { return false };
            self.is_inside(it, self.table.handle(source)) && is_new(self, it)
        };
        let new: Vec<_> = theirs.iter().filter(is_new_part).map(ValueRef::to_owned).collect();
        let has_new = !new.is_empty();
        for element in new {
            let own = self.instance_value((slot, property), source, element)?;
            let list = self.table.store.value(slot, property);
            let is_listed =
                matches!(list.view(), View::List(it) if it.iter().any(|it| it == own.as_ref()));
            if !is_listed && matches!(own.as_ref().view(), View::Object(Some(_))) {
                self.keep_property(slot, property);
                if let ViewMut::List(mut list) = self.table.store.value_mut(slot, property).view() {
                    list.insert_default(list.len())?.copy_from(own.as_ref());
                }
            }
        }
        Ok(has_new)
    }
}
