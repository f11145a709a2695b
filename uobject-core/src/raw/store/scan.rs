//! Finds the handles in objects.

use super::{CHUNK_SLOTS, CHUNK_WORDS, Store};
use crate::raw::{OwnedValue, ValueRef, prefetch};
use crate::table::slots_in;
use crate::{Obj, Slot};

impl Store {
    /// Has the processor fetch the start and the end of whatever the slot holds.
    #[inline(always)]
    pub fn prefetch(&self, slot: Slot) {
        if let Some(chunk) = self.chunks.get(slot.index() / CHUNK_SLOTS) {
            let start = chunk
                .block
                .address
                .as_ptr()
                .wrapping_add(slot.index() % CHUNK_SLOTS * chunk.stride);
            prefetch(start);
            prefetch(start.wrapping_add(chunk.stride).wrapping_sub(1));
        }
    }

    /// As `prefetch`, for the starts of a word of slots.
    #[inline(always)]
    pub(crate) fn prefetch_word(&self, word: usize, mask: u64) {
        let chunk = &self.chunks[word / CHUNK_WORDS];
        for slot in slots_in(word % CHUNK_WORDS, mask) {
            prefetch(chunk.block.address.as_ptr().wrapping_add(slot.index() * chunk.stride));
        }
    }

    /// Has the processor fetch what says whether the handle is stale.
    #[inline(always)]
    pub fn prefetch_serial(&self, handle: Obj) {
        prefetch(self.serials.as_ptr().wrapping_add(handle.slot().index()).cast());
    }

    /// Visits the handles that lie directly in the objects of `mask`, a word of slots.
    #[inline(always)]
    pub fn scan_direct(&self, word: usize, mask: u64, mut visit: impl FnMut(Slot, Obj)) {
        let chunk = &self.chunks[word / CHUNK_WORDS];
        for slot in slots_in(word, mask & self.occupied.word(word)) {
            // SAFETY: the slot is occupied by an object of this class.
            unsafe {
                chunk.native.plan.scan_direct(chunk.address(slot), |target| visit(slot, target))
            };
        }
    }

    /// Whether an object has a handle anywhere. It errs towards yes.
    #[inline(always)]
    pub(crate) fn may_refer(&self, slot: Slot) -> bool {
        let (chunk, address) = (self.chunk(slot), self.occupied_address(slot));
        let mut found;
        // SAFETY: the slot is occupied by an object of this class, and the store is borrowed.
        unsafe {
            found = chunk.native.plan.refers_directly(address);
            chunk.native.plan.scan_indirect(address, |_| found = true);
        }
        found
            || chunk
                .added(slot)
                .is_some_and(|added| added.as_ref().any_handle(Default::default(), |_| true))
    }

    /// Replaces each handle that lies directly in an object.
    #[inline]
    pub(crate) fn map_direct(&mut self, slot: Slot, map: impl FnMut(Obj) -> Obj) {
        self.record_write(slot);
        // SAFETY: the slot is occupied by an object of this class, and the store is borrowed exclusively.
        unsafe { self.chunk(slot).native.plan.map_direct(self.occupied_address(slot), map) };
    }

    /// Whether the objects of this word have values that `scan_indirect` would visit.
    #[inline]
    pub fn has_indirect(&self, word: usize) -> bool {
        let chunk = &self.chunks[word / CHUNK_WORDS];
        chunk.native.plan.has_indirect() || !chunk.added.is_empty()
    }

    /// Visits the values of an object that may hold handles which `scan_direct` leaves out.
    #[inline]
    pub fn scan_indirect<'a>(&'a self, slot: Slot, mut visit: impl FnMut(ValueRef<'a>)) {
        let chunk = self.chunk(slot);
        // SAFETY: the slot is occupied by an object of this class, and the store is borrowed.
        unsafe { chunk.native.plan.scan_indirect(self.occupied_address(slot), &mut visit) };
        chunk.added(slot).map(OwnedValue::as_ref).into_iter().for_each(visit);
    }
}
