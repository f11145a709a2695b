//! Lends the properties of objects.

use crate::base::{Obj, Slot};
use crate::reflect::{Properties, PropertiesMut, ValueMut, ValueRef};
use crate::store::{CHUNK_SLOTS, Store};
use std::hash::{BuildHasher, Hash, Hasher};
use std::ptr::NonNull;

impl Store {
    /// Every property of the object in `slot`.
    #[inline(always)]
    pub(crate) fn properties(&self, slot: Slot) -> Properties<'_> {
        let (native, chunk) = self.place_of(slot);
        let added = if chunk.has_added { chunk.added_address(slot) } else { NonNull::dangling() };
        // SAFETY: the chunk holds objects of its plan's native class, the type of the added struct
        // has been checked, and the store is borrowed.
        unsafe { Properties::at(native, added, &chunk.plan) }
    }

    #[inline(always)]
    pub(crate) fn properties_mut(&mut self, slot: Slot) -> PropertiesMut<'_> {
        self.record_write(slot);
        // SAFETY: the store is borrowed exclusively, and the addresses come from raw allocations.
        unsafe { PropertiesMut::new(self.properties(slot)) }
    }

    /// Covers the handle too, so that it tells the object from the next one in its slot. It is odd.
    pub(crate) fn game_state_hash(&self, slot: Slot) -> u64 {
        let mut hasher = foldhash::quality::FixedState::default().build_hasher();
        self.handle(slot).hash(&mut hasher);
        self.properties(slot).hash_game_state(&mut hasher);
        hasher.finish() | 1
    }

    /// One object's properties to change, and another's to read.
    #[inline(always)]
    pub(crate) fn properties_pair(
        &mut self,
        target: Slot,
        source: Slot,
    ) -> (PropertiesMut<'_>, Properties<'_>) {
        assert!(target != source, "an object is not copied to itself");
        self.record_write(target);
        // SAFETY: as above, and the objects are distinct.
        (unsafe { PropertiesMut::new(self.properties(target)) }, self.properties(source))
    }

    /// An object's properties to change, those of `other` if that is another, and a function that gives
    /// any object's class.
    #[inline(always)]
    pub(crate) fn properties_and_classes(
        &mut self,
        slot: Slot,
        other: Option<Slot>,
    ) -> (PropertiesMut<'_>, Option<Properties<'_>>, impl Fn(Obj) -> Option<u32>) {
        self.record_write(slot);
        let class_of = |object: Obj| self.holds(object).then(|| self.class_index(object.slot()));
        let other = match other {
            Some(other) if other != slot => Some(self.properties(other)),
            _ => None,
        };
        // SAFETY: as above, and the function reads no object.
        (unsafe { PropertiesMut::new(self.properties(slot)) }, other, class_of)
    }

    #[inline(always)]
    pub(crate) fn value(&self, slot: Slot, property: usize) -> ValueRef<'_> {
        self.properties(slot).get(property)
    }

    #[inline(always)]
    pub(crate) fn value_mut(&mut self, slot: Slot, property: usize) -> ValueMut<'_> {
        self.properties_mut(slot).into_property(property)
    }

    /// Finds most native properties, if they are spelt exactly.
    #[inline(always)]
    pub(crate) fn value_named(&self, handle: Obj, name: &str) -> Option<ValueRef<'_>> {
        if !self.holds(handle) || self.unreachable.contains(handle.slot()) {
            return None;
        }
        // SAFETY: a serial exists only for the slots of a chunk, and an odd one is occupied. The class
        // vouches for the offsets and types in its cache.
        unsafe {
            let chunk = self.chunks.get_unchecked(handle.slot().index() / CHUNK_SLOTS);
            let field = chunk.name_cache.get(name)?;
            Some(ValueRef::at(chunk.address(handle.slot()).add(field.offset as usize), &field.ty))
        }
    }

    /// Exchanges the contents of two objects of one class.
    pub(crate) fn swap(&mut self, a: Slot, b: Slot) {
        [a, b].into_iter().for_each(|slot| self.record_write(slot));
        let (first, second, chunk) =
            (self.occupied_address(a), self.occupied_address(b), self.chunk(a));
        assert!(a != b && std::ptr::eq(chunk.info, self.chunk(b).info));
        // SAFETY: two distinct objects of one class, and the store is borrowed exclusively.
        unsafe { std::ptr::swap_nonoverlapping(first.as_ptr(), second.as_ptr(), chunk.stride) };
        if chunk.plan.added().is_some() {
            let added = self.replace_added(a, None);
            let added = self.replace_added(b, added);
            self.replace_added(a, added);
        }
    }
}
