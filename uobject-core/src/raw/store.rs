//! The memory of objects: chunks that each hold one class, and the serial numbers that guard them.
//!
//! One invariant makes this safe: a slot's serial is odd exactly while its chunk holds an
//! initialized object there. A handle's serial is always odd.

use super::memory::{Piece, Slabs};
use super::{ClassInfo, Native, OwnedValue, UClass, ValueMut, ValueRef};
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
    /// That of `native`, a step nearer.
    chain: &'static [(&'static ClassInfo, usize)],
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

/// A property that lies at a fixed offset in a native class, with the Rust type `T`.
pub(crate) struct DirectField<T> {
    owner: &'static ClassInfo,
    depth: usize,
    offset: usize,
    ty: std::marker::PhantomData<fn(T) -> T>,
}

impl<T: 'static> DirectField<T> {
    /// Follows `members` from the property at `index` of `owner` through plain structs.
    pub(crate) fn new(owner: &'static Native, index: usize, members: &[usize]) -> Option<Self> {
        let mut field = owner.fields.get(index)?;
        let mut offset = field.offset();
        for &member in members {
            let (crate::Kind::Struct(structure) | crate::Kind::Tuple(structure)) =
                field.ty().kind()
            else {
                return None;
            };
            field = structure.fields().get(member)?;
            offset += field.offset();
        }
        let depth = owner.chain.len() - 1;
        field.ty().is::<T>().then_some(Self {
            owner: owner.info,
            depth,
            offset,
            ty: std::marker::PhantomData,
        })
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

    /// The address of the part of class `info` in the handle's object.
    #[inline(always)]
    fn locate<T: ?Sized>(
        &self,
        handle: Obj<T>,
        info: &ClassInfo,
        depth: usize,
    ) -> Option<NonNull<u8>> {
        if !self.holds(handle) {
            return None;
        }
        // SAFETY: a serial exists only for the slots of a chunk, and an odd one is occupied.
        unsafe {
            let chunk = self.chunks.get_unchecked(handle.slot().index() / CHUNK_SLOTS);
            let offset = if std::ptr::eq(chunk.info, info) {
                0
            } else {
                chunk.chain.get(depth).filter(|link| std::ptr::eq(link.0, info))?.1
            };
            Some(chunk.address(handle.slot()).add(offset))
        }
    }

    #[inline(always)]
    fn locate_living<T: ?Sized>(
        &self,
        handle: Obj<T>,
        info: &ClassInfo,
        depth: usize,
    ) -> Option<NonNull<u8>> {
        self.locate(handle, info, depth).filter(|_| !self.condemned.contains(handle.slot()))
    }

    #[inline(always)]
    pub(crate) fn get<T: UClass>(&self, handle: Obj<T>) -> Option<&T> {
        // SAFETY: the address holds a `T`, and the store is borrowed.
        self.locate_living(handle, T::info(), T::DEPTH)
            .map(|address| unsafe { address.cast().as_ref() })
    }

    #[inline(always)]
    pub(crate) fn get_mut<T: UClass>(&mut self, handle: Obj<T>) -> Option<&mut T> {
        self.get_mut_or(handle, |_| ()).ok()
    }

    /// As `get_mut`, but lends the store to explain a failure.
    #[inline(always)]
    pub(crate) fn get_mut_or<T: UClass, E>(
        &mut self,
        handle: Obj<T>,
        explain: impl FnOnce(&Self) -> E,
    ) -> Result<&mut T, E> {
        let Some(address) = self.locate_living(handle, T::info(), T::DEPTH) else {
            return Err(explain(self));
        };
        self.record_write(handle.slot());
        // SAFETY: the address holds a `T`, and the store is borrowed exclusively.
        Ok(unsafe { address.cast().as_mut() })
    }

    pub(crate) fn get_even_if_condemned<T: UClass>(&self, handle: Obj<T>) -> Option<&T> {
        // SAFETY: as in `get`.
        self.locate(handle, T::info(), T::DEPTH).map(|address| unsafe { address.cast().as_ref() })
    }

    pub(crate) fn get_mut_even_if_condemned<T: UClass>(
        &mut self,
        handle: Obj<T>,
    ) -> Option<&mut T> {
        let address = self.locate(handle, T::info(), T::DEPTH)?;
        self.record_write(handle.slot());
        // SAFETY: as in `get_mut`.
        Some(unsafe { address.cast().as_mut() })
    }

    pub(crate) fn get_pair_mut<A: UClass, B: UClass>(
        &mut self,
        a: Obj<A>,
        b: Obj<B>,
    ) -> Option<(&mut A, &mut B)> {
        let first = self.locate_living(a, A::info(), A::DEPTH)?;
        let second = self.locate_living(b, B::info(), B::DEPTH).filter(|_| a.slot() != b.slot())?;
        self.record_write(a.slot());
        self.record_write(b.slot());
        // SAFETY: as in `get_mut`, and the objects are distinct.
        Some(unsafe { (first.cast().as_mut(), second.cast().as_mut()) })
    }

    #[inline(always)]
    pub(crate) fn direct<T>(&self, handle: Obj, field: &DirectField<T>) -> Option<&T> {
        // SAFETY: `DirectField::new` found a `T` at this offset of the owner's part.
        self.locate_living(handle, field.owner, field.depth)
            .map(|address| unsafe { address.add(field.offset).cast().as_ref() })
    }

    #[inline(always)]
    pub(crate) fn direct_mut<T>(&mut self, handle: Obj, field: &DirectField<T>) -> Option<&mut T> {
        let address = self.locate_living(handle, field.owner, field.depth)?;
        self.record_write(handle.slot());
        // SAFETY: as in `direct`, and the store is borrowed exclusively.
        Some(unsafe { address.add(field.offset).cast().as_mut() })
    }

    /// The property at `index` of the class's table.
    #[inline(always)]
    pub fn value(&self, slot: Slot, index: usize) -> ValueRef<'_> {
        let (chunk, address) = (self.chunk(slot), self.occupied_address(slot));
        match chunk.native.fields.get(index) {
            // SAFETY: the class vouches for the offset and type.
            Some(field) => unsafe { ValueRef::at(address.add(field.offset()), field.ty()) },
            None => (chunk
                .added(slot)
                .and_then(|added| added.as_ref().struct_member(index - chunk.native.fields.len())))
            .expect("a property of the class"),
        }
    }

    /// Finds most native properties, if they are spelt exactly.
    #[inline(always)]
    pub(crate) fn value_named(&self, handle: Obj, name: &str) -> Option<ValueRef<'_>> {
        if !self.holds(handle) || self.condemned.contains(handle.slot()) {
            return None;
        }
        // SAFETY: as in `locate`. The shortcuts have positions of the class's fields, and it vouches for those.
        unsafe {
            let chunk = self.chunks.get_unchecked(handle.slot().index() / CHUNK_SLOTS);
            let field =
                chunk.native.fields.get_unchecked(chunk.native.shortcuts.get(name)? as usize);
            Some(ValueRef::at(chunk.address(handle.slot()).add(field.offset()), field.ty()))
        }
    }

    /// The native properties of an object, by their positions: `value` with less work for each.
    #[inline(always)]
    pub fn native_values<'a>(&'a self, slot: Slot) -> impl Fn(usize) -> Option<ValueRef<'a>> {
        let (fields, address) = (&self.chunk(slot).native.fields[..], self.occupied_address(slot));
        move |index| {
            let field = fields.get(index)?;
            // SAFETY: the class vouches for the offsets and types.
            Some(unsafe { ValueRef::at(address.add(field.offset()), field.ty()) })
        }
    }

    /// Has the processor fetch the start and the end of whatever the slot holds.
    #[inline(always)]
    pub fn prefetch(&self, slot: Slot) {
        #[cfg(target_arch = "x86_64")]
        if let Some(chunk) = self.chunks.get(slot.index() / CHUNK_SLOTS) {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            let start = chunk
                .block
                .address
                .as_ptr()
                .wrapping_add(slot.index() % CHUNK_SLOTS * chunk.stride);
            for address in [start, start.wrapping_add(chunk.stride).wrapping_sub(1)] {
                // SAFETY: a prefetch reads nothing, and every x86-64 processor has it.
                unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) };
            }
        }
        let _ = slot;
    }

    /// Every property, in the order of the class's table.
    #[inline]
    pub fn values(&self, slot: Slot) -> impl Iterator<Item = ValueRef<'_>> {
        let (chunk, address) = (self.chunk(slot), self.occupied_address(slot));
        // SAFETY: the class vouches for the offsets and types.
        let native = chunk
            .native
            .fields
            .iter()
            .map(move |field| unsafe { ValueRef::at(address.add(field.offset()), field.ty()) });
        let added = chunk.added(slot).map(OwnedValue::as_ref);
        native.chain((0..).map_while(move |index| added?.struct_member(index)))
    }

    #[inline(always)]
    pub fn value_mut(&mut self, slot: Slot, index: usize) -> ValueMut<'_> {
        let address = self.occupied_address(slot);
        self.record_write(slot);
        let chunk = &mut self.chunks[slot.index() / CHUNK_SLOTS];
        match chunk.native.fields.get(index) {
            // SAFETY: as in `value`, and the store is borrowed exclusively.
            Some(field) => unsafe { ValueMut::at(address.add(field.offset()), field.ty()) },
            None => {
                let added =
                    chunk.added.get_mut(slot.index() % CHUNK_SLOTS).and_then(Option::as_mut);
                added
                    .and_then(|added| {
                        added.as_mut().struct_member(index - chunk.native.fields.len())
                    })
                    .expect("a property of the class")
            }
        }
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

    /// Copies the first `count` properties, which the two classes must have in common.
    #[inline(always)]
    pub(crate) fn copy_properties(&mut self, target: Slot, source: Slot, count: usize) {
        let native = self.chunk(target).native;
        if !std::ptr::eq(native, self.chunk(source).native)
            || count != native.fields.len()
            || target == source
        {
            return self.copy_some_or_more(target, source, count);
        }
        let (to, from) = (self.occupied_address(target), self.occupied_address(source));
        self.record_write(target);
        // SAFETY: two distinct objects of one class, and the store is borrowed exclusively.
        unsafe { native.plan.copy(to, from) };
    }

    #[inline(never)]
    fn copy_some_or_more(&mut self, target: Slot, source: Slot, count: usize) {
        let (to, from) = (self.occupied_address(target), self.occupied_address(source));
        let (native, other) = (self.chunk(target).native, self.chunk(source).native);
        if target == source {
            return;
        }
        self.record_write(target);
        let whole = std::ptr::eq(native, other) && count >= native.fields.len();
        if whole {
            // SAFETY: two distinct objects of one class, and the store is borrowed exclusively.
            unsafe { native.plan.copy(to, from) };
        } else {
            for (mine, theirs) in native.fields.iter().zip(&other.fields).take(count) {
                // SAFETY: each class vouches for its own field; otherwise as above.
                unsafe {
                    ValueMut::at(to.add(mine.offset()), mine.ty())
                        .copy_from(ValueRef::at(from.add(theirs.offset()), theirs.ty()))
                };
            }
        }
        if whole && count > native.fields.len() {
            // A `Drop` or `Hash` that panics in the copy must not leave the object without them.
            let mut added =
                self.chunk(target).added(target).expect("properties added at run time").clone();
            for index in native.fields.len()..count {
                let member = added
                    .as_mut()
                    .struct_member(index - native.fields.len())
                    .expect("a property of the class");
                member.copy_from(self.value(source, index));
            }
            self.replace_added(target, Some(added));
        }
    }

    /// Whether the first `count` properties, which the two classes must have in common, are equal.
    #[inline]
    pub(crate) fn properties_equal(&self, a: Slot, b: Slot, count: usize) -> bool {
        let native = self.chunk(a).native;
        let whole = std::ptr::eq(native, self.chunk(b).native) && count >= native.fields.len();
        // SAFETY: two objects of one class.
        (!whole || unsafe { native.plan.equal(self.occupied_address(a), self.occupied_address(b)) })
            && (if whole { native.fields.len() } else { 0 }..count)
                .all(|index| self.value(a, index) == self.value(b, index))
    }

    /// A bit for some of the properties that are equal in two objects: those that are quickest to compare.
    #[inline]
    pub fn evidently_equal(&self, a: Slot, b: Slot) -> u64 {
        let native = self.chunk(a).native;
        if !std::ptr::eq(native, self.chunk(b).native) {
            return 0;
        }
        // SAFETY: two objects of one class.
        unsafe { native.plan.evidently_equal(self.occupied_address(a), self.occupied_address(b)) }
    }

    /// Exchanges the contents of two objects of one class.
    pub(crate) fn swap(&mut self, a: Slot, b: Slot) {
        [a, b].into_iter().for_each(|slot| self.record_write(slot));
        let (first, second, chunk) =
            (self.occupied_address(a), self.occupied_address(b), self.chunk(a));
        assert!(a != b && std::ptr::eq(chunk.info, self.chunk(b).info));
        // SAFETY: two distinct objects of one class, and the store is borrowed exclusively.
        unsafe { std::ptr::swap_nonoverlapping(first.as_ptr(), second.as_ptr(), chunk.stride) };
        let added = self.replace_added(a, None);
        let added = self.replace_added(b, added);
        self.replace_added(a, added);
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
        let (chunk, address, mut found) = (self.chunk(slot), self.occupied_address(slot), false);
        // SAFETY: the slot is occupied by an object of this class, and the store is borrowed.
        unsafe {
            chunk.native.plan.scan_direct(address, |_| found = true);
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

    /// Lends out the objects of `words`, which must ascend, as one batch for each word.
    pub(crate) fn batches_mut<T: UClass>(
        &mut self,
        words: Vec<(usize, u64)>,
    ) -> Vec<impl Iterator<Item = (Obj<T>, &mut T)> + Send> {
        struct Base<T>(NonNull<T>);
        // SAFETY: it stands for exclusive borrows of objects, which are `Send`.
        unsafe impl<T: Send> Send for Base<T> {}

        words.iter().for_each(|&(word, mask)| self.record_writes(word, mask));
        let (mut batches, mut next_word) = (Vec::new(), 0);
        for (word, mask) in words {
            assert!(word >= next_word, "no object is lent twice");
            next_word = word + 1;
            let (chunk, mask) = (&self.chunks[word / CHUNK_WORDS], mask & self.occupied.word(word));
            let Some(offset) = chunk.native.offset_of(T::info(), T::DEPTH).filter(|_| mask != 0)
            else {
                continue;
            };
            // SAFETY: the chunk holds an object, so the offset lies within its block.
            let (base, stride) =
                (Base(unsafe { chunk.block.address.add(offset).cast::<T>() }), chunk.stride);
            let serials: &[u32; 64] =
                self.serials[word * 64..].first_chunk().expect("a word of serials");
            batches.push(slots_in(word, mask).map(move |slot| {
                let base = &base;
                // SAFETY: the slot is occupied and has a `T` there. Each is visited once, while the
                // store is borrowed exclusively.
                let object =
                    unsafe { base.0.byte_add(slot.index() % CHUNK_SLOTS * stride).as_mut() };
                (Obj::from_parts(slot, serials[slot.index() % 64]), object)
            }));
        }
        batches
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
