//! Keeps the references to a subobject that a redefinition removes, until another brings it back.
//!
//! They are kept by path, as a load keeps a reference whose target is missing.

use crate::base::{Name, Obj, PropertyFlags, Slot};
use crate::reflect::{Edge, Value};
use crate::runtime::{Plugin, Runtime};

#[derive(Default)]
struct RemovedParts {
    /// Those of the present redefinition, with the paths that they had.
    paths: foldhash::HashMap<Obj, Name>,
    /// The objects that have lost a reference to one.
    holders: std::collections::BTreeSet<Obj>,
}

impl Plugin for RemovedParts {}

impl Runtime {
    pub(super) fn forget_removed_parts(&mut self) {
        self.plugin_mut::<RemovedParts>().paths.clear();
    }

    pub(super) fn note_removed_part(&mut self, part: Slot) {
        let tree = self.table.descendants(part).chain([part]);
        let paths: Vec<_> =
            tree.map(|it| (self.table.handle(it), self.path_at(it).into())).collect();
        self.plugin_mut::<RemovedParts>().paths.extend(paths);
    }

    /// Also gives back the references that earlier redefinitions have taken, where their targets have returned.
    pub(super) fn keep_references_to_removed_parts(&mut self) {
        let RemovedParts { paths, mut holders } = std::mem::take(self.plugin_mut());
        holders.retain(|&it| self.is_valid(it));
        for &holder in &holders {
            self.notify(|observer, rt| observer.place_kept_values(rt, holder));
        }
        let all = self.objects_of(self.class::<crate::Object>()).take_while(|_| !paths.is_empty());
        let refers = |&it: &Obj| {
            let leaves =
                self.view(it).properties().leaves_referring_to(|it| paths.contains_key(&it));
            !leaves.is_empty() && !paths.contains_key(&it)
        };
        for holder in all.filter(refers).collect::<Vec<_>>() {
            for property in 0..self.class_at(holder.slot()).properties().len() {
                if self.keep_references(holder.slot(), property, &paths) {
                    holders.insert(holder);
                }
            }
        }
        self.plugin_mut::<RemovedParts>().holders = holders;
    }

    /// Says whether the property had any.
    fn keep_references(
        &mut self,
        slot: Slot,
        property: usize,
        paths: &foldhash::HashMap<Obj, Name>,
    ) -> bool {
        let (old, plan) =
            (self.table.store.value(slot, property), self.class_at(slot).layout.plan().clone());
        let (field, is_lost) = (&plan.properties()[property], |it: Edge| {
            it.is_strong && paths.contains_key(&it.target)
        });
        if field.flags().contains(PropertyFlags::TRANSIENT)
            || !old.any_handle(PropertyFlags::empty(), is_lost)
        {
            return false;
        }
        let (mut kept, mut new) = (old.to_value(), old.to_owned());
        kept.walk_mut(&mut |part| {
            if let Value::Object(Some(target)) = part
                && let Some(path) = paths.get(target)
            {
                *part = Value::SoftPath(path.clone());
            }
        });
        new.as_mut()
            .map_handles(PropertyFlags::empty(), &mut |it| (!is_lost(it)).then_some(it.target));
        self.write_revertibly(slot, property, new.as_ref());
        self.displace(slot, field, &kept, crate::error!(NotFound, "what it refers to is gone"));
        true
    }
}
