//! The memory of objects: chunks that each hold one class, and the serial numbers that guard them.
//!
//! One invariant makes this safe: a slot's serial is odd exactly while its chunk holds an
//! initialized object there. A handle's serial is always odd.

mod batch;
mod borrow;
mod scan;
mod values;

pub(crate) use borrow::DirectField;

use super::class::Shortcut;
use super::memory::{Piece, Slabs, reserve_in_huge_pages};
use super::{ClassInfo, Native, OwnedValue, UClass, ValueRef};
use crate::bytes::ShortcutsRef;
use crate::panics::FirstPanic;
use crate::table::{Bitmap, Leases, WriteRecord, slots_in};
use crate::{Obj, Slot, Type};
use std::ptr::NonNull;

/// The slots that a chunk spans, whatever its capacity.
pub const CHUNK_SLOTS: usize = 512;
const CHUNK_WORDS: usize = CHUNK_SLOTS / 64;

/// What the objects of one class consist of.
#[derive(Clone)]
pub(crate) struct Layout {
    pub(crate) class: u32,
    pub(crate) native: &'static Native,
    /// A struct of the properties that were added at run time.
    pub(crate) added: Option<Type>,
}

struct Chunk {
    block: Piece,
    info: &'static ClassInfo,
    native: &'static Native,
    /// Those of `native`, a step nearer.
    chain: &'static [(&'static ClassInfo, usize)],
    shortcuts: ShortcutsRef<'static, Shortcut>,
    stride: usize,
    class: u32,
    capacity: u32,
    /// Empty unless the class has properties that were added at run time.
    added: Vec<Option<OwnedValue>>,
}

impl Chunk {
    fn new(
        class: u32,
        native: &'static Native,
        capacity: usize,
        slabs: Option<&mut Slabs>,
    ) -> Self {
        let (info, stride) = (native.info, native.size());
        let size = stride.checked_mul(capacity).expect("a chunk fits in memory");
        let layout = std::alloc::Layout::from_size_align(size, info.layout.align())
            .expect("a chunk fits in memory");
        Self {
            block: Piece::new(layout, slabs),
            info,
            native,
            chain: &native.chain,
            shortcuts: native.shortcuts.borrowed(),
            stride,
            class,
            capacity: capacity as u32,
            added: Vec::new(),
        }
    }

    fn vacant() -> Self {
        Self::new(0, crate::Object::info().native(), 0, None)
    }

    /// # Safety
    /// `slot` must lie within the capacity, as every occupied one does.
    #[inline(always)]
    unsafe fn address(&self, slot: Slot) -> NonNull<u8> {
        // SAFETY: the block spans the capacity.
        unsafe { self.block.address.add(slot.index() % CHUNK_SLOTS * self.stride) }
    }

    #[inline(never)]
    fn replace_added(&mut self, slot: Slot, added: Option<OwnedValue>) -> Option<OwnedValue> {
        self.added.resize_with(self.capacity as usize, || None);
        std::mem::replace(&mut self.added[slot.index() % CHUNK_SLOTS], added)
    }

    #[inline]
    fn added(&self, slot: Slot) -> Option<&OwnedValue> {
        self.added.get(slot.index() % CHUNK_SLOTS)?.as_ref()
    }
}

#[derive(Default)]
pub struct Store {
    /// `CHUNK_SLOTS` for each chunk. They outlive their chunks, so no handle ever comes back to life.
    serials: Vec<u32>,
    chunks: Vec<Chunk>,
    /// A bit for each odd serial.
    occupied: Bitmap,
    leases: Leases,
    /// Objects that the collector has found dead but not yet freed. Empty outside a sweep.
    pub(crate) condemned: Bitmap,
    pub(crate) writes: WriteRecord,
}

impl Store {
    /// The write barrier. It comes before the write, so that a recording can keep the old values.
    #[inline(always)]
    pub(crate) fn record_write(&mut self, slot: Slot) {
        if !self.writes.record_quickly(slot) {
            let (word, bit) = slot.word_and_bit();
            self.record_writes(word, bit);
        }
    }

    #[inline(never)]
    fn record_writes(&mut self, word: usize, mask: u64) {
        let old = self.writes.recording.as_ref().map_or(0, |all| all.occupied.word(word));
        for slot in slots_in(word, mask & old & self.occupied.word(word)) {
            if self.writes.recording.as_ref().is_some_and(|all| !all.values.contains_key(&slot)) {
                let values = self.values(slot).map(ValueRef::to_owned).collect();
                self.writes.recording.as_mut().map(|all| all.values.insert(slot, values));
            }
        }
        self.writes.record_word(word, mask);
    }

    /// Gives the chunk at `position`, which must be empty or the next new one, room for objects.
    pub(crate) fn open_chunk(
        &mut self,
        position: usize,
        layout: &Layout,
        capacity: usize,
        slabs: Option<&mut Slabs>,
    ) {
        assert!(
            capacity <= CHUNK_SLOTS
                && position <= self.chunks.len()
                && position < (1 << 32) / CHUNK_SLOTS
        );
        let chunk = Chunk::new(layout.class, layout.native, capacity, slabs);
        if position == self.chunks.len() {
            let first = self.leases.first(position);
            self.chunks.push(chunk);
            reserve_in_huge_pages(&mut self.serials, self.chunks.len() * CHUNK_SLOTS);
            self.serials.resize(self.chunks.len() * CHUNK_SLOTS, first & !1);
            self.occupied.grow(self.chunks.len() * CHUNK_WORDS);
            self.writes.grow(self.chunks.len() * CHUNK_WORDS);
        } else {
            self.replace_chunk(position, chunk);
        }
    }

    /// Returns the memory of an empty chunk to the allocator.
    pub(crate) fn close_chunk(&mut self, position: usize) {
        self.replace_chunk(position, Chunk::vacant());
    }

    fn replace_chunk(&mut self, position: usize, chunk: Chunk) {
        assert!(
            (0..CHUNK_WORDS).all(|word| self.occupied.word(position * CHUNK_WORDS + word) == 0)
        );
        self.chunks[position] = chunk;
    }

    pub(crate) fn chunk_count(&self) -> usize {
        self.chunks.len()
    }

    pub(crate) fn reserved_bytes(&self) -> usize {
        self.serials.len() * size_of::<u32>()
            + self.chunks.iter().map(|chunk| size_of::<Chunk>() + chunk.block.size).sum::<usize>()
    }

    /// Puts an object with its field defaults into a free slot. `None` if its serials are used up.
    #[inline(always)]
    pub(crate) fn fill(&mut self, slot: Slot, added: Option<&Type>) -> Option<Obj> {
        let (position, within) = (slot.index() / CHUNK_SLOTS, slot.index() % CHUNK_SLOTS);
        let (chunk, serial) = (&mut self.chunks[position], &mut self.serials[slot.index()]);
        assert!(within < chunk.capacity as usize && *serial % 2 == 0);
        let next = self.leases.next(position, *serial)? | 1;
        if let Some(ty) = added {
            chunk.replace_added(slot, Some(OwnedValue::default_of(ty)));
        }
        // SAFETY: the slot is within the capacity, and holds no object. A panic leaves it so.
        unsafe { (chunk.info.init)(chunk.address(slot).as_ptr()) };
        *serial = next;
        self.occupied.insert(slot);
        self.record_write(slot);
        Some(Obj::from_parts(slot, next))
    }

    /// Drops the object. Its slot is empty afterwards, even if its `Drop` panics.
    #[inline]
    pub(crate) fn empty(&mut self, slot: Slot) {
        let address = self.occupied_address(slot);
        let chunk = &mut self.chunks[slot.index() / CHUNK_SLOTS];
        self.serials[slot.index()] += 1;
        self.occupied.remove(slot);
        self.condemned.remove(slot);
        let _added = chunk.added.get_mut(slot.index() % CHUNK_SLOTS).and_then(Option::take);
        if let Some(drop) = chunk.info.drop {
            // SAFETY: the slot held an object, and is now marked as empty.
            unsafe { drop(address.as_ptr()) };
        }
    }

    /// Whether the objects of this word have anything to drop.
    #[inline]
    pub(crate) fn needs_drop(&self, word: usize) -> bool {
        let chunk = &self.chunks[word / CHUNK_WORDS];
        chunk.info.drop.is_some() || !chunk.added.is_empty()
    }

    #[inline]
    pub(crate) fn empty_without_drop(&mut self, word: usize, mask: u64) {
        let mask = mask & self.occupied.word(word);
        slots_in(word, mask).for_each(|slot| self.serials[slot.index()] += 1);
        self.occupied.remove_word(word, mask);
        self.condemned.remove_word(word, mask);
    }

    #[inline(always)]
    fn chunk(&self, slot: Slot) -> &Chunk {
        &self.chunks[slot.index() / CHUNK_SLOTS]
    }

    #[inline(always)]
    fn occupied_address(&self, slot: Slot) -> NonNull<u8> {
        assert!(
            self.serials[slot.index()] % 2 == 1,
            "the object was destroyed while it was in use"
        );
        // SAFETY: the slot is occupied.
        unsafe { self.chunk(slot).address(slot) }
    }

    /// Whether the handle's object is allocated, condemned or not.
    #[inline(always)]
    pub fn holds<T: ?Sized>(&self, handle: Obj<T>) -> bool {
        self.serials.get(handle.slot().index()) == Some(&handle.serial())
    }

    /// Whether the handle was ever issued by this store.
    pub(crate) fn issued<T: ?Sized>(&self, handle: Obj<T>) -> bool {
        self.leases.contains(handle.slot().index() / CHUNK_SLOTS, handle.serial())
    }

    /// The handle of the object in `slot`, which must be occupied.
    #[inline]
    pub fn handle(&self, slot: Slot) -> Obj {
        let serial = self.serials[slot.index()];
        if serial % 2 == 1 { Obj::from_parts(slot, serial) } else { Obj::PLACEHOLDER }
    }

    pub fn occupied(&self) -> &Bitmap {
        &self.occupied
    }

    #[inline]
    pub(crate) fn class_index(&self, slot: Slot) -> u32 {
        self.chunk(slot).class
    }

    /// Exchanges the run-time properties of an object for others.
    pub(crate) fn replace_added(
        &mut self,
        slot: Slot,
        added: Option<OwnedValue>,
    ) -> Option<OwnedValue> {
        self.record_write(slot);
        self.chunks[slot.index() / CHUNK_SLOTS].replace_added(slot, added)
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        let mut panic = FirstPanic::default();
        for word in 0..self.chunks.len() * CHUNK_WORDS {
            slots_in(word, self.occupied.word(word))
                .for_each(|slot| panic.catch(|| self.empty(slot)));
        }
        panic.resume();
    }
}
