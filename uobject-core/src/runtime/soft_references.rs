//! Keeps soft and lazy references on their targets when those are moved or duplicated.
//!
//! A soft reference is a path, and a path that an object has left may be given to another. So a
//! move rewrites the references at once. It finds them through an index that the write record keeps
//! up to date, since reading every holder for every move would be quadratic.

use super::{HeapMut, Runtime};
use crate::base::{Guid, Name, Obj, Slot, SlotMap, slots_in};
use crate::reflect::{Kind, ValueMut, ValueRef, View, ViewMut};
use crate::store::WriteCursor;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub(crate) struct SoftReferences {
    cursor: Option<WriteCursor>,
    /// By the folded path that they hold, or have held.
    holders: BTreeMap<String, BTreeSet<Obj>>,
    /// How many more may be added before the index is built anew, without those that are outdated.
    room: usize,
}

/// Paths ignore case, and take `:` for `.`. With a final dot, each starts with those of its outers.
fn folded(path: &str) -> String {
    path.to_ascii_lowercase().replace(':', ".") + "."
}

/// The path `outer`, with `names` below it.
pub fn join_path<'a>(outer: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let depths = outer.matches(['.', ':']).count()..;
    names
        .into_iter()
        .zip(depths)
        .fold(outer.into(), |path, (name, depth)| path + if depth == 1 { ":" } else { "." } + name)
}

fn visit_paths(value: ValueRef<'_>, visit: &mut dyn FnMut(&Name)) {
    match value.view() {
        View::SoftPath(path) => visit(path),
        _ => value.for_each_part(|_, part| visit_paths(part, visit)),
    }
}

/// A reference that names its target without a handle.
#[derive(Debug)]
pub enum NamedTarget<'a> {
    /// A soft one.
    Path(&'a mut Name),
    /// A lazy one.
    Guid(&'a mut Guid),
}

fn change_targets(mut value: ValueMut<'_>, change: &mut dyn FnMut(NamedTarget<'_>)) {
    let is_reference = matches!(value.as_ref().ty().unboxed().kind(), Kind::Reference(_));
    match value.reborrow().view() {
        ViewMut::SoftPath(path) => change(NamedTarget::Path(path)),
        ViewMut::Guid(guid) if is_reference => change(NamedTarget::Guid(guid)),
        _ => value.for_each_part_mut(|_, part| change_targets(part, change)),
    }
}

impl Runtime {
    /// Lets `change` aim each of the object's soft and lazy references elsewhere.
    pub(crate) fn retarget(&mut self, slot: Slot, change: &dyn Fn(&Self, NamedTarget<'_>)) {
        for leaf in self.class_at(slot).plan().with_named_targets().clone().iter() {
            let mut value = self.table.store.properties(slot).leaf(leaf).to_owned();
            change_targets(value.as_mut(), &mut |target| change(self, target));
            if value.as_ref() != self.table.store.properties(slot).leaf(leaf) {
                self.keep_property(slot, self.class_at(slot).plan().leaves()[leaf].property());
                self.table.store.properties_mut(slot).leaf_mut(leaf).copy_from(value.as_ref());
            }
        }
    }

    pub(crate) fn has_named_targets(&self) -> bool {
        self.classes.all.iter().any(|it| !it.plan().with_named_targets().is_empty())
    }

    fn index_soft_references(&mut self) {
        let mut index = std::mem::take(&mut self.soft_references);
        let cursor = index.cursor.get_or_insert_with(|| HeapMut(self).new_write_cursor(false));
        let mut words: Vec<_> =
            std::iter::from_fn(|| HeapMut(self).unread_writes(cursor).pop()).collect();
        let (occupied, is_fresh) = (self.table.store.occupied(), index.room == 0);
        if is_fresh {
            (words, index.holders) = (
                occupied.words().iter().copied().zip(0..).map(|it| (it.1, it.0)).collect(),
                BTreeMap::new(),
            );
        }
        let mut added = 0;
        for slot in words.into_iter().flat_map(|it| slots_in(it.0, it.1 & occupied.word(it.0))) {
            for leaf in self.class_at(slot).plan().with_named_targets().iter() {
                visit_paths(self.table.store.properties(slot).leaf(leaf), &mut |path| {
                    let holders = index.holders.entry(folded(path)).or_default();
                    added += usize::from(holders.insert(self.table.handle(slot)));
                });
            }
        }
        index.room =
            if is_fresh { added + self.table.len() } else { index.room.saturating_sub(added) };
        self.soft_references = index;
    }

    /// Turns the soft references to each first path, and to all inside it, to the second path.
    pub(crate) fn redirect_soft_references(&mut self, moves: &[(String, String)]) {
        if moves.is_empty() || !self.has_named_targets() {
            return;
        }
        self.index_soft_references();
        let moves: BTreeMap<_, _> = moves.iter().map(|(old, new)| (folded(old), new)).collect();
        let mut holders = BTreeSet::<Obj>::new();
        for old in moves.keys() {
            let from_there = self.soft_references.holders.range(old.clone()..);
            holders.extend(from_there.take_while(|it| it.0.starts_with(old)).flat_map(|it| it.1));
        }
        holders.retain(|&holder| self.table.is_accessible(holder));
        let follow = |_: &Self, target: NamedTarget<'_>| {
            let NamedTarget::Path(path) = target else { return };
            let own = folded(path);
            let mut ends = own.rmatch_indices('.').map(|dot| dot.0);
            if let Some((end, new)) = ends.find_map(|end| Some((end, moves.get(&own[..=end])?))) {
                *path = join_path(new, path[end..].split(['.', ':']).skip(1)).into();
            }
        };
        holders.into_iter().for_each(|holder| self.retarget(holder.slot(), &follow));
    }

    /// Gives a copy a GUID of its own if its source has one. Copying a level again gives the same
    /// ones, which a save game relies on.
    pub(crate) fn derive_guid(&mut self, source: Slot, copy: Slot) {
        if let Some(guid) = self.table.guid(source) {
            let path = self.path_at(copy);
            let derived = std::iter::successors(Some(guid), |guid| Some(guid.derived(&path)));
            let free = derived.skip(1).find(|&guid| self.table.find_guid(guid).is_none());
            self.table.set_guid(copy, free.expect("they never end"));
        }
    }

    /// Turns a copy's soft and lazy references into the copied trees to the copies.
    pub(crate) fn retarget_to_copies(&mut self, copy: Slot, copy_of: &SlotMap<Option<Obj>>) {
        self.retarget(copy, &|rt, target| {
            let copied = |source: Option<Obj>| copy_of.get(source?.slot()).map(Obj::slot);
            match target {
                NamedTarget::Path(path) if let Some(it) = copied(rt.find_soft_target(path)) => {
                    *path = rt.path_at(it).into()
                }
                NamedTarget::Guid(guid) if let Some(it) = copied(rt.find_by_guid(*guid)) => {
                    *guid = rt.table.guid(it).unwrap_or_default()
                }
                _ => {}
            }
        });
    }
}
