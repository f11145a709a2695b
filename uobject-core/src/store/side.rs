//! What only a few objects have, kept in a table beside them.

use super::Table;
use crate::base::{Bitmap, Guid, Obj, Slot};
use crate::reflect::{LeafSet, Plan, Value};
use std::any::Any;
use std::collections::BTreeSet;
use std::sync::Arc;

/// Data of an extension's own that it attaches to objects.
///
/// It is traced by the collector, copied into duplicates, rolled back after a failed
/// [`atomically`](crate::Runtime::atomically), undone by the editor, and dropped with its object.
/// It is not saved.
#[allow(unused_variables)]
pub trait SideData: Any + Clone + Default + PartialEq + Send + Sync {
    /// Names each object that it keeps alive, with a label for reference chains.
    fn visit_handles(&self, visit: &mut dyn FnMut(&str, Obj)) {}

    /// Replaces each of those handles by what `map` gives, which is `None` for a destroyed object.
    fn map_handles(&mut self, map: &mut dyn FnMut(Obj) -> Option<Obj>) {}

    /// Gives the named values that [`dump`](crate::Runtime::dump) is to show.
    fn describe(&self, show: &mut dyn FnMut(&str, &Value)) {}
}

trait AnySideData: Any + Send + Sync {
    fn boxed_clone(&self) -> Box<dyn AnySideData>;
    fn equals(&self, other: &dyn AnySideData) -> bool;
    fn visit(&self, visit: &mut dyn FnMut(&str, Obj));
    fn map(&mut self, map: &mut dyn FnMut(Obj) -> Option<Obj>);
    fn show(&self, show: &mut dyn FnMut(&str, &Value));
}

impl<T: SideData> AnySideData for T {
    fn boxed_clone(&self) -> Box<dyn AnySideData> {
        Box::new(self.clone())
    }
    fn equals(&self, other: &dyn AnySideData) -> bool {
        (other as &dyn Any).downcast_ref() == Some(self)
    }
    fn visit(&self, visit: &mut dyn FnMut(&str, Obj)) {
        self.visit_handles(visit);
    }
    fn map(&mut self, map: &mut dyn FnMut(Obj) -> Option<Obj>) {
        self.map_handles(map);
    }
    fn show(&self, show: &mut dyn FnMut(&str, &Value)) {
        self.describe(show);
    }
}

/// An object's pinned leaves. They keep their plan, since the class may be redefined.
#[derive(Clone)]
pub(crate) struct Pins(pub(crate) Arc<Plan>, pub(crate) LeafSet);

/// All the side data of one object.
#[derive(Default)]
pub struct SideEntry {
    pub(crate) pins: Option<Pins>,
    /// The package that saves the object, if that is not its outermost one.
    pub(crate) external_package: Option<Obj>,
    guid: Option<Guid>,
    data: Vec<Box<dyn AnySideData>>,
}

impl Clone for SideEntry {
    fn clone(&self) -> Self {
        Self {
            pins: self.pins.clone(),
            data: self.data.iter().map(|data| data.boxed_clone()).collect(),
            ..*self
        }
    }
}

impl PartialEq for SideEntry {
    fn eq(&self, other: &Self) -> bool {
        let [own, theirs] = [self, other].map(|entry| {
            (
                entry.pins.as_ref().map(|pins| &pins.1),
                entry.external_package,
                entry.guid,
                entry.data.len(),
            )
        });
        own == theirs && self.data.iter().zip(&other.data).all(|(a, b)| a.equals(&**b))
    }
}

impl SideEntry {
    pub(crate) fn get<T: SideData>(&self) -> Option<&T> {
        self.data.iter().find_map(|data| (&**data as &dyn Any).downcast_ref())
    }

    pub(crate) fn get_mut<T: SideData>(&mut self) -> &mut T {
        if self.get::<T>().is_none() {
            self.data.push(Box::new(T::default()));
        }
        self.data
            .iter_mut()
            .find_map(|data| (&mut **data as &mut dyn Any).downcast_mut())
            .expect("just added")
    }

    /// Visits the objects that extensions' data keeps alive, each with its label.
    pub fn visit_handles(&self, visit: &mut dyn FnMut(&str, Obj)) {
        self.data.iter().for_each(|data| data.visit(visit));
    }

    pub(crate) fn map_handles(&mut self, map: &mut dyn FnMut(Obj) -> Option<Obj>) {
        self.data.iter_mut().for_each(|data| data.map(map));
    }

    pub(crate) fn describe(&self, show: &mut dyn FnMut(&str, &Value)) {
        self.data.iter().for_each(|data| data.show(show));
    }
}

#[derive(Default)]
pub(crate) struct SideTable {
    entries: foldhash::HashMap<Slot, SideEntry>,
    pub(crate) present: Bitmap,
    guids: foldhash::HashMap<Guid, Slot>,
    /// Each external package with the objects that have named it. Some may no longer do so.
    external: BTreeSet<(Slot, Slot)>,
}

impl Table {
    #[inline(always)]
    pub(crate) fn side(&self, slot: Slot) -> Option<&SideEntry> {
        self.side.present.contains(slot).then(|| self.present_side(slot))
    }

    #[inline(never)]
    fn present_side(&self, slot: Slot) -> &SideEntry {
        &self.side.entries[&slot]
    }

    pub(crate) fn side_mut(&mut self, slot: Slot) -> &mut SideEntry {
        self.note_placement(slot);
        self.side.present.insert(slot);
        self.store.record_write(slot);
        self.side.entries.entry(slot).or_default()
    }

    #[cold]
    pub(super) fn take_side(&mut self, slot: Slot) -> SideEntry {
        self.side.present.remove(slot);
        let entry = self.side.entries.remove(&slot).unwrap_or_default();
        if let Some(guid) = entry.guid.filter(|guid| self.side.guids.get(guid) == Some(&slot)) {
            self.side.guids.remove(&guid);
        }
        entry.external_package.map(|package| self.side.external.remove(&(package.slot(), slot)));
        entry
    }

    /// Gives the object this entry, and returns the one that it had.
    pub(crate) fn replace_side(&mut self, slot: Slot, entry: SideEntry) -> SideEntry {
        self.note_placement(slot);
        self.store.record_write(slot);
        let old = self.take_side(slot);
        if entry != SideEntry::default() {
            entry.guid.into_iter().for_each(|guid| self.set_guid(slot, guid));
            entry
                .external_package
                .into_iter()
                .for_each(|package| self.set_external_package(slot, package));
            *self.side_mut(slot) = entry;
        }
        old
    }

    /// As `replace_side`, but the object keeps its GUID, which belongs to its place.
    pub(crate) fn replace_side_contents(&mut self, slot: Slot, entry: SideEntry) -> SideEntry {
        self.replace_side(slot, SideEntry { guid: self.guid(slot), ..entry })
    }

    pub(crate) fn set_external_package(&mut self, slot: Slot, package: Obj) {
        self.side_mut(slot).external_package = Some(package);
        self.side.external.insert((package.slot(), slot));
    }

    #[inline(always)]
    pub(crate) fn external_package(&self, slot: Slot) -> Option<Slot> {
        self.side(slot)?.external_package.filter(|&package| self.is_valid(package)).map(Obj::slot)
    }

    /// The objects whose external package this is.
    pub(crate) fn external_members(&self, package: Slot) -> impl Iterator<Item = Slot> {
        let named = self.side.external.range((package, Slot(0))..=(package, Slot(u32::MAX)));
        named.map(|pair| pair.1).filter(move |&slot| self.external_package(slot) == Some(package))
    }

    #[inline]
    pub(crate) fn guid(&self, slot: Slot) -> Option<Guid> {
        self.side(slot)?.guid
    }

    /// A living object that has the GUID already goes on answering to it.
    pub(crate) fn set_guid(&mut self, slot: Slot, guid: Guid) {
        let old = self.side_mut(slot).guid.replace(guid);
        if let Some(old) = old.filter(|old| self.side.guids.get(old) == Some(&slot)) {
            self.side.guids.remove(&old);
        }
        if self.find_guid(guid).is_none() {
            self.side.guids.insert(guid, slot);
        }
    }

    pub(crate) fn find_guid(&self, guid: Guid) -> Option<Slot> {
        self.side.guids.get(&guid).copied().filter(|&slot| self.is_living(slot))
    }
}
