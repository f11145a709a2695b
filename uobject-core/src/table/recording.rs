//! What objects were like before they changed, for an editor to go back to.

use super::{Annex, Bitmap, Table};
use crate::{Name, ObjectFlags, OwnedValue, Slot};
use std::collections::BTreeMap;

/// All that the table knows of an object.
#[derive(Clone)]
pub struct Placement {
    pub outer: Slot,
    pub name: Name,
    pub archetype: Slot,
    pub flags: ObjectFlags,
    pub annex: Annex,
}

/// The state at the start of a recording, of each object that has been written since.
#[derive(Default)]
pub struct Recording {
    pub occupied: Bitmap,
    pub garbage: Bitmap,
    pub values: BTreeMap<Slot, Vec<OwnedValue>>,
    pub placements: BTreeMap<Slot, Placement>,
}

impl Table {
    /// No object that exists now may be freed until the recording ends.
    pub fn start_recording(&mut self) {
        let (occupied, garbage) = (self.store.occupied().clone(), self.garbage.clone());
        self.store.writes.start_recording(Recording { occupied, garbage, ..Recording::default() });
    }

    pub fn is_recording(&self) -> bool {
        self.store.writes.recording.is_some()
    }

    pub fn end_recording(&mut self) -> Option<Box<Recording>> {
        self.store.writes.recording.take()
    }

    pub fn placement(&self, slot: Slot) -> Placement {
        Placement {
            outer: self.outer(slot),
            name: self.name(slot).to_name(),
            archetype: self.archetype(slot),
            flags: self.flags(slot),
            annex: self.annex(slot).cloned().unwrap_or_default(),
        }
    }

    /// Called before anything in an object's [`Placement`] changes.
    #[inline(always)]
    pub(super) fn note_placement(&mut self, slot: Slot) {
        if self.is_recording() {
            self.keep_placement(slot);
        }
    }

    #[cold]
    fn keep_placement(&mut self, slot: Slot) {
        let is_wanted =
            |all: &Recording| all.occupied.contains(slot) && !all.placements.contains_key(&slot);
        let placement = self
            .store
            .writes
            .recording
            .as_deref()
            .is_some_and(is_wanted)
            .then(|| self.placement(slot));
        if let Some((all, placement)) = self.store.writes.recording.as_mut().zip(placement) {
            all.placements.insert(slot, placement);
        }
    }

    /// Lets a `Root` keep this garbage from being freed, so that it can be revived.
    pub fn make_revivable(&mut self, slot: Slot) {
        self.revivable.insert(slot);
    }

    /// Whether a `Root` to the object keeps it allocated.
    pub fn can_be_guarded<T: ?Sized>(&self, object: crate::Obj<T>) -> bool {
        self.is_valid(object)
            || self.is_accessible(object) && self.revivable.contains(object.slot())
    }

    /// Undoes `mark_garbage` for one object. Its name must be free, and no cycle may be marking.
    pub fn revive(&mut self, slot: Slot) {
        self.garbage.remove(slot);
        self.revivable.remove(slot);
        self.refresh_sets(slot);
    }
}
