//! The memory of objects: chunks that each hold one class, and the serial numbers that guard them.

use super::{Piece, reserve_in_huge_pages};
use crate::base::{Bitmap, FirstPanic, NameCacheRef, Obj, Object, Slot, slots_in};
use crate::reflect::{CachedField, ClassInfo, Native, OwnedValue, Plan, Type, UClass};
use crate::store::{Leases, Slabs, WriteRecord};
use std::ptr::NonNull;
use std::sync::Arc;

/// The slots that a chunk spans, whatever its capacity. Each has a row in the table, so a longer
/// span would waste more on the classes that have nothing but a default object.
pub const CHUNK_SLOTS: usize = 128;
pub(crate) const CHUNK_WORDS: usize = CHUNK_SLOTS / 64;

/// What the objects of one class consist of.
#[derive(Clone)]
pub(crate) struct ObjectLayout {
    pub(crate) class: u32,
    pub(crate) native: &'static Native,
    /// It must be that of `native`, or come from its `plan_with`.
    plan: Arc<Plan>,
}

impl ObjectLayout {
    /// `added` is a struct of the properties that were added at run time.
    pub(crate) fn new(class: u32, native: &'static Native, added: Option<Type>) -> Self {
        Self {
            class,
            native,
            plan: added.map_or_else(|| native.plan.clone(), |added| native.plan_with(added)),
        }
    }

    #[inline]
    pub(crate) fn plan(&self) -> &Arc<Plan> {
        &self.plan
    }
}

pub(super) struct Chunk {
    pub(super) block: Piece,
    pub(super) info: &'static ClassInfo,
    pub(super) native: &'static Native,
    pub(super) plan: Arc<Plan>,
    /// These are those of `native`, a step nearer.
    pub(super) chain: &'static [(&'static ClassInfo, usize)],
    pub(super) name_cache: NameCacheRef<'static, CachedField>,
    pub(super) stride: usize,
    class: u32,
    capacity: u32,
    /// Whether the plan has properties that were added at run time.
    pub(super) has_added: bool,
    /// Empty unless the class has properties that were added at run time.
    added: Vec<Option<OwnedValue>>,
}

impl Chunk {
    fn new(layout: &ObjectLayout, capacity: usize, slabs: Option<&mut Slabs>) -> Self {
        let ObjectLayout { class, native, plan } = layout.clone();
        let (info, stride) = (native.info, native.size());
        let size = stride.checked_mul(capacity).expect("a chunk fits in memory");
        let layout = std::alloc::Layout::from_size_align(size, info.layout.align())
            .expect("a chunk fits in memory");
        Self {
            block: Piece::new(layout, slabs),
            has_added: plan.added().is_some(),
            info,
            native,
            plan,
            chain: &native.chain,
            name_cache: native.name_cache.borrowed(),
            stride,
            class,
            capacity: capacity as u32,
            added: Vec::new(),
        }
    }

    fn vacant() -> Self {
        Self::new(&ObjectLayout::new(0, Object::info().native(), None), 0, None)
    }

    /// # Safety
    /// `slot` must lie within the capacity, as every occupied one does.
    #[inline(always)]
    pub(super) unsafe fn address(&self, slot: Slot) -> NonNull<u8> {
        // SAFETY: the block spans the capacity.
        unsafe { self.block.address.add(slot.index() % CHUNK_SLOTS * self.stride) }
    }

    #[inline(never)]
    fn replace_added(&mut self, slot: Slot, added: Option<OwnedValue>) -> Option<OwnedValue> {
        self.added.resize_with(self.capacity as usize, || None);
        std::mem::replace(&mut self.added[slot.index() % CHUNK_SLOTS], added)
    }

    /// Where an object has a value of the plan's added struct.
    #[inline]
    pub(super) fn added_address(&self, slot: Slot) -> NonNull<u8> {
        let added = self.added.get(slot.index() % CHUNK_SLOTS).and_then(Option::as_ref);
        let added = added.filter(|it| self.plan.added().is_some_and(|ty| it.ty().is_same(ty)));
        added.expect("an object has the properties of its class").address()
    }
}

#[derive(Default)]
pub(crate) struct Store {
    /// `CHUNK_SLOTS` for each chunk. They outlive their chunks, so no handle ever comes back to life.
    pub(super) serials: Vec<u32>,
    pub(super) chunks: Vec<Chunk>,
    /// A bit for each odd serial.
    pub(super) occupied: Bitmap,
    leases: Leases,
    /// Objects that the collector has found dead but not yet freed. Empty outside a sweep.
    pub(crate) unreachable: Bitmap,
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
    pub(super) fn record_writes(&mut self, word: usize, mask: u64) {
        for slot in slots_in(word, mask & self.writes.watched.word(word)) {
            self.writes.note_first_write(slot, self.game_state_hash(slot));
        }
        if let Some(mut recorder) = self.writes.recorder.take() {
            // Copying a value runs the user's code, and a panic there must not end the recording.
            let mut panic = FirstPanic::default();
            for slot in slots_in(word, mask & self.occupied.word(word)) {
                panic.catch(|| recorder.before_write(self.handle(slot), self.properties(slot)));
            }
            self.writes.recorder = Some(recorder);
            panic.resume();
        }
        self.writes.record_word(word, mask);
    }

    /// Gives the chunk at `position`, which must be empty or the next new one, room for objects.
    pub(crate) fn open_chunk(
        &mut self,
        position: usize,
        layout: &ObjectLayout,
        capacity: usize,
        slabs: Option<&mut Slabs>,
    ) {
        assert!(
            capacity <= CHUNK_SLOTS
                && position <= self.chunks.len()
                && position <= u32::MAX as usize / CHUNK_SLOTS
        );
        let chunk = Chunk::new(layout, capacity, slabs);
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

    /// Gives a chunk the plan of its redefined class. The caller replaces the added properties.
    pub(crate) fn set_layout(&mut self, position: usize, layout: &ObjectLayout) {
        assert!(std::ptr::eq(self.chunks[position].native, layout.native));
        self.chunks[position].plan = layout.plan.clone();
        self.chunks[position].has_added = layout.plan.added().is_some();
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
    pub(crate) fn fill(&mut self, slot: Slot) -> Option<Obj> {
        let (position, within) = (slot.index() / CHUNK_SLOTS, slot.index() % CHUNK_SLOTS);
        let (chunk, serial) = (&mut self.chunks[position], &mut self.serials[slot.index()]);
        assert!(within < chunk.capacity as usize && *serial % 2 == 0);
        let next = self.leases.next(position, *serial)? | 1;
        if chunk.has_added {
            chunk.replace_added(slot, chunk.plan.added().map(OwnedValue::default_of));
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
        self.unreachable.remove(slot);
        self.writes.watched.remove(slot);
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
        self.unreachable.remove_word(word, mask);
        self.writes.watched.remove_word(word, mask);
    }

    #[inline(always)]
    pub(super) fn chunk(&self, slot: Slot) -> &Chunk {
        &self.chunks[slot.index() / CHUNK_SLOTS]
    }

    #[inline(always)]
    pub(super) fn occupied_address(&self, slot: Slot) -> NonNull<u8> {
        self.place_of(slot).0
    }

    /// The address and chunk of an object.
    #[inline(always)]
    pub(super) fn place_of(&self, slot: Slot) -> (NonNull<u8>, &Chunk) {
        assert!(
            self.serials[slot.index()] % 2 == 1,
            "the object was destroyed while it was in use"
        );
        // SAFETY: a serial exists only for the slots of a chunk, and the slot is occupied.
        unsafe {
            let chunk = self.chunks.get_unchecked(slot.index() / CHUNK_SLOTS);
            (chunk.address(slot), chunk)
        }
    }

    /// Whether the handle's object is allocated, unreachable or not.
    #[inline(always)]
    pub(crate) fn holds<T: ?Sized>(&self, handle: Obj<T>) -> bool {
        self.serials.get(handle.slot().index()) == Some(&handle.serial())
    }

    /// Whether the handle was ever issued by this store.
    pub(crate) fn issued<T: ?Sized>(&self, handle: Obj<T>) -> bool {
        self.leases.contains(handle.slot().index() / CHUNK_SLOTS, handle.serial())
    }

    /// The handle of the object in `slot`, which must be occupied.
    #[inline]
    pub(crate) fn handle(&self, slot: Slot) -> Obj {
        let serial = self.serials[slot.index()];
        if serial % 2 == 1 { Obj::from_parts(slot, serial) } else { Obj::PLACEHOLDER }
    }

    pub(crate) fn occupied(&self) -> &Bitmap {
        &self.occupied
    }

    #[inline]
    pub(crate) fn class_index(&self, slot: Slot) -> u32 {
        self.chunk(slot).class
    }

    /// Exchanges the run-time properties of an object for others. The caller records the write.
    pub(crate) fn replace_added(
        &mut self,
        slot: Slot,
        added: Option<OwnedValue>,
    ) -> Option<OwnedValue> {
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
