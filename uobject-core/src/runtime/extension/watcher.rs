//! Following the objects that are created, changed and destroyed.

use crate::bail;
use crate::base::{Obj, Result, SlotMap, slots_in};
use crate::runtime::Runtime;
use crate::store::WriteCursor;

/// What has happened to an object since a [`Watcher`] last looked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ObjectEvent {
    /// It was created, loaded, or brought back by an undo.
    Created(Obj),
    /// It was borrowed mutably, or its name, outer, archetype or flags were set.
    Changed(Obj),
    /// It was marked as garbage, or collected.
    Destroyed(Obj),
}

/// Follows the objects that iteration yields, so not default objects. Made by [`Runtime::watch`].
///
/// It reads the record of writes, so a poll costs only as much as what has changed, and a write
/// costs no more for being watched. Dropping the watcher ends this.
pub struct Watcher {
    cursor: WriteCursor,
    /// The object that was last reported in each slot.
    seen: SlotMap<Option<Obj>>,
}

crate::reflect::debug_by_name!(Watcher);

impl Runtime {
    /// Starts to follow objects. The first poll reports those that exist already as created.
    pub fn watch(&mut self) -> Watcher {
        let cursor = self.table.store.writes.new_cursor(true);
        let unread = self.table.store.writes.unread(&cursor).expect("just made");
        self.table
            .listed
            .words()
            .iter()
            .enumerate()
            .for_each(|(word, &mask)| unread.insert_word(word, mask));
        Watcher { cursor, seen: SlotMap::default() }
    }
}

impl Watcher {
    /// What has happened since the last poll: at most one event for each object, the destroyed
    /// ones first. An object that came and went between two polls has none.
    ///
    /// It fails if `rt` is not the runtime that made the watcher.
    pub fn poll(&mut self, rt: &mut Runtime) -> Result<Vec<ObjectEvent>> {
        let Some(unread) = rt.table.store.writes.unread(&self.cursor) else {
            bail!(ForeignHandle, "the watcher belongs to another runtime");
        };
        let mut words: Vec<_> = std::iter::from_fn(|| unread.pop()).collect();
        words.sort_unstable();
        let (mut destroyed, mut others) = (Vec::new(), Vec::new());
        for slot in words.into_iter().flat_map(|(word, mask)| slots_in(word, mask)) {
            let is_there = rt.table.listed.contains(slot) && rt.table.is_living(slot);
            let (old, new) = (self.seen.get(slot), is_there.then(|| rt.table.handle(slot)));
            self.seen.set(slot, new);
            destroyed.extend(old.filter(|_| old != new).map(ObjectEvent::Destroyed));
            others.extend(new.map(if old == new {
                ObjectEvent::Changed
            } else {
                ObjectEvent::Created
            }));
        }
        destroyed.append(&mut others);
        Ok(destroyed)
    }
}
