//! Reads, writes, copies and compares the properties of objects, by their positions in the class.

use super::{CHUNK_SLOTS, Store};
use crate::raw::{OwnedValue, ValueMut, ValueRef};
use crate::{Obj, Slot};
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;

/// The native properties of one object that are numbers, or structs of them, as bytes. `B` is how it
/// is borrowed.
pub struct NumberBytes<B> {
    object: NonNull<u8>,
    spans: &'static [Range<u32>],
    borrow: PhantomData<B>,
}

impl<B> NumberBytes<B> {
    #[inline(always)]
    fn span(&self, property: usize) -> Option<NonNull<[u8]>> {
        let span = self.spans.get(property).filter(|span| span.start < span.end)?;
        // SAFETY: the span is that of a field of the object's class.
        let start = unsafe { self.object.add(span.start as usize) };
        Some(NonNull::slice_from_raw_parts(start, (span.end - span.start) as usize))
    }
}

impl NumberBytes<&Store> {
    #[inline(always)]
    pub fn get(&self, property: usize) -> Option<&[u8]> {
        // SAFETY: such a value has no padding, and the store is borrowed.
        self.span(property).map(|bytes| unsafe { bytes.as_ref() })
    }
}

impl NumberBytes<&mut Store> {
    #[inline(always)]
    pub fn get_mut(&mut self, property: usize) -> Option<&mut [u8]> {
        // SAFETY: such a value has no padding and is valid whatever its bytes are, and the store is
        // borrowed exclusively.
        self.span(property).map(|mut bytes| unsafe { bytes.as_mut() })
    }
}

impl Store {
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
        // SAFETY: a serial exists only for the slots of a chunk, and an odd one is occupied. The class
        // vouches for the offsets and types in its shortcuts.
        unsafe {
            let chunk = self.chunks.get_unchecked(handle.slot().index() / CHUNK_SLOTS);
            let field = chunk.shortcuts.get(name)?;
            Some(ValueRef::at(chunk.address(handle.slot()).add(field.offset as usize), &field.ty))
        }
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

    #[inline(always)]
    fn number_bytes<B>(&self, slot: Slot) -> NumberBytes<B> {
        let (object, spans) =
            (self.occupied_address(slot), &self.chunk(slot).native.plan.numbers[..]);
        NumberBytes { object, spans, borrow: PhantomData }
    }

    #[inline(always)]
    pub fn numbers(&self, slot: Slot) -> NumberBytes<&Self> {
        self.number_bytes(slot)
    }

    #[inline(always)]
    pub fn numbers_mut(&mut self, slot: Slot) -> NumberBytes<&mut Self> {
        self.record_write(slot);
        self.number_bytes(slot)
    }
}
