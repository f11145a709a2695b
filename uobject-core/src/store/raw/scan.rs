//! Finds the handles in objects.

use crate::base::{Obj, Slot, slots_in};
use crate::store::{CHUNK_SLOTS, CHUNK_WORDS, Store, prefetch};

impl Store {
    /// Has the processor fetch the start and the end of whatever the slot holds.
    #[inline(always)]
    pub(crate) fn prefetch(&self, slot: Slot) {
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
    pub(crate) fn prefetch_serial(&self, handle: Obj) {
        prefetch(self.serials.as_ptr().wrapping_add(handle.slot().index()).cast());
    }

    /// Visits the handles that lie directly in the objects of `mask`, a word of slots.
    #[inline(always)]
    pub(crate) fn scan_direct(&self, word: usize, mask: u64, mut visit: impl FnMut(Slot, Obj)) {
        let chunk = &self.chunks[word / CHUNK_WORDS];
        let direct = &chunk.plan.direct[..];
        for slot in slots_in(word, mask & self.occupied.word(word)) {
            // SAFETY: the slot is occupied by an object of this class.
            let object = unsafe { chunk.address(slot) };
            for &offset in direct {
                // SAFETY: the plan has an `Option<Obj>` at each of these offsets.
                let held = unsafe { object.add(offset as usize).cast::<Option<Obj>>().read() };
                if let Some(target) = held {
                    visit(slot, target);
                }
            }
        }
    }

    /// Whether the objects of this word have values whose handles `scan_direct` leaves out.
    #[inline]
    pub(crate) fn has_indirect(&self, word: usize) -> bool {
        self.chunks[word / CHUNK_WORDS].plan.has_indirect()
    }
}
