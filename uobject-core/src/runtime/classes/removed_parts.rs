//! Gives back the references to a subobject that one redefinition removes and a later one adds again.
//!
//! The subobject is destroyed, so references to it empty as any others do. What each property held
//! is noted here, and is written again with the new subobject unless the property has changed since.

use crate::base::{ClassId, Name, Obj, PropertyFlags, Slot};
use crate::reflect::{Edge, OwnedValue, Value, ValueRef};
use crate::runtime::{Plugin, Runtime};

type Map<V> = foldhash::HashMap<Obj, V>;

#[derive(Clone)]
struct Part {
    class: ClassId,
    owner: Obj,
    /// From the owner down.
    names: Vec<Name>,
}

#[derive(Clone, Default)]
struct RemovedParts {
    parts: Map<Part>,
    /// The paths of those that the present redefinition has removed.
    recent: Map<Name>,
    /// By the object and the name of its property.
    values: std::collections::BTreeMap<(Obj, Name), OwnedValue>,
}

impl Plugin for RemovedParts {}

fn mapped(value: ValueRef<'_>, map: impl Fn(Obj) -> Option<Obj>) -> OwnedValue {
    let mut value = value.to_owned();
    value.as_mut().map_handles(PropertyFlags::empty(), &mut |it| map(it.target));
    value
}

impl Runtime {
    pub(super) fn keep_removed_parts_for_rollback(&mut self) {
        let old = self.plugin_mut::<RemovedParts>().clone();
        self.on_rollback(|rt| *rt.plugin_mut() = old);
    }

    pub(super) fn note_removed_part(&mut self, owner: Obj, part: Slot) {
        for slot in Vec::from_iter(self.table.descendants(part).chain([part])) {
            let way = std::iter::once(slot)
                .chain(self.table.outers(slot))
                .take_while(|&it| it != owner.slot());
            let mut names: Vec<_> = way.map(|it| self.table.name(it).to_name()).collect();
            names.reverse();
            let (object, path, class) =
                (self.table.handle(slot), self.path_at(slot), self.class_at(slot).id());
            let all = self.plugin_mut::<RemovedParts>();
            all.parts.insert(object, Part { class, owner, names });
            all.recent.insert(object, path.into());
        }
    }

    fn successor(&self, Part { class, owner, names }: &Part) -> Option<Obj> {
        let first = self.class_at(owner.slot()).renamed_subobject(&names[0]).unwrap_or(&names[0]);
        let mut way = std::iter::once(first).chain(&names[1..]);
        let slot = way.try_fold(owner.slot(), |outer, name| self.table.find_inner(outer, name))?;
        (self.class_at(slot).id() == *class).then(|| self.table.handle(slot))
    }

    /// Ends a redefinition. Gives the objects that have got references back.
    pub(super) fn follow_removed_parts(&mut self) -> Vec<Obj> {
        let mut all = std::mem::take(self.plugin_mut::<RemovedParts>());
        let recent = std::mem::take(&mut all.recent);
        let living = |rt: &Self, it: Obj| {
            Some(it).filter(|&it| rt.is_valid(it) && !recent.contains_key(&it))
        };
        all.parts.retain(|_, it| self.is_valid(it.owner));
        all.values.retain(|(holder, name), old| {
            let property = self.class_of(*holder).ok().and_then(|it| it.find_property(name));
            let now = property
                .filter(|_| self.is_valid(*holder))
                .map(|it| self.table.store.value(holder.slot(), it));
            let [then, now] =
                [Some(old.as_ref()), now].map(|it| it.map(|it| mapped(it, |it| living(self, it))));
            then.zip(now).is_some_and(|(then, now)| then.ty().has_shape_of(now.ty()) && then == now)
        });
        for (holder, property) in self.referrers_of(&recent) {
            let name = self.class_at(holder.slot()).properties()[property].name().clone();
            let value = self.table.store.value(holder.slot(), property).to_owned();
            all.values.entry((holder, name)).or_insert(value);
            self.keep_by_path(holder.slot(), property, &recent);
        }
        let returned: Map<_> =
            all.parts.iter().filter_map(|it| Some((*it.0, self.successor(it.1)?))).collect();
        all.parts.retain(|it, _| !returned.contains_key(it));
        let mut holders = Vec::new();
        for ((holder, name), old) in &mut all.values {
            if old
                .as_ref()
                .any_handle(PropertyFlags::empty(), |it| returned.contains_key(&it.target))
            {
                *old = mapped(old.as_ref(), |it| Some(*returned.get(&it).unwrap_or(&it)));
                let new = mapped(old.as_ref(), |it| living(self, it));
                let property =
                    self.class_at(holder.slot()).find_property(name).expect("checked above");
                self.write_revertibly(holder.slot(), property, new.as_ref());
                self.notify(|observer, rt| observer.place_kept_values(rt, *holder));
                holders.push(*holder);
            }
        }
        all.values.retain(|_, it| {
            it.as_ref().any_handle(PropertyFlags::empty(), |it| all.parts.contains_key(&it.target))
        });
        *self.plugin_mut() = all;
        holders.dedup();
        holders
    }

    /// The properties that refer to the parts, outside those.
    fn referrers_of(&self, parts: &Map<Name>) -> Vec<(Obj, usize)> {
        let all = self.objects_of(self.class::<crate::Object>()).take_while(|_| !parts.is_empty());
        let mut found = Vec::new();
        for holder in all.filter(|it| !parts.contains_key(it)) {
            let values = self.view(holder).properties();
            let leaves = values.leaves_referring_to(|it| parts.contains_key(&it));
            found.extend(leaves.iter().map(|it| (holder, values.plan().leaves()[it].property())));
        }
        found.dedup();
        found
    }

    /// Has a file that is saved meanwhile keep the strong references, as it keeps one whose target is missing.
    fn keep_by_path(&mut self, slot: Slot, property: usize, paths: &Map<Name>) {
        let (old, plan) =
            (self.table.store.value(slot, property), self.class_at(slot).layout.plan().clone());
        let field = &plan.properties()[property];
        let is_lost = |it: Edge| it.is_strong && paths.contains_key(&it.target);
        if field.flags().contains(PropertyFlags::TRANSIENT)
            || !old.any_handle(PropertyFlags::empty(), is_lost)
        {
            return;
        }
        let (mut kept, new) =
            (old.to_value(), mapped(old, |it| Some(it).filter(|it| !paths.contains_key(it))));
        kept.walk_mut(&mut |part| {
            if let Some(path) = part.as_object().and_then(|it| paths.get(&it)) {
                *part = Value::SoftPath(path.clone());
            }
        });
        self.write_revertibly(slot, property, new.as_ref());
        self.displace(slot, field, &kept, crate::error!(NotFound, "what it refers to is gone"));
    }
}
