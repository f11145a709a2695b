//! A value for each slot of the object table, or for each object.

use super::{Obj, Slot};

const PAGE: usize = 512;

/// A vector indexed by slot. Its pages appear when they are first written, so a few entries cost
/// little even beside a table of millions.
#[derive(Clone)]
pub struct SlotMap<T>(Vec<Option<Box<[T; PAGE]>>>);

impl<T> Default for SlotMap<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Copy + Default> SlotMap<T> {
    /// The slot's value, or the default if it was never set.
    #[inline(always)]
    pub fn get(&self, slot: Slot) -> T {
        match self.0.get(slot.index() / PAGE) {
            Some(Some(page)) => page[slot.index() % PAGE],
            _ => T::default(),
        }
    }

    /// Sets the slot's value.
    #[inline(always)]
    pub fn set(&mut self, slot: Slot, value: T) {
        match self.0.get_mut(slot.index() / PAGE) {
            Some(Some(page)) => page[slot.index() % PAGE] = value,
            _ => self.add_page(slot.index() / PAGE)[slot.index() % PAGE] = value,
        }
    }

    /// Visits each slot of the pages that have been written, in ascending order.
    #[inline]
    pub fn for_each(&self, mut visit: impl FnMut(Slot, T)) {
        for (page, first) in self.0.iter().zip((0..).step_by(PAGE)) {
            let values = page.as_deref().map_or(&[][..], |it| it);
            values.iter().zip(first..).for_each(|(&value, slot)| visit(Slot(slot), value));
        }
    }

    #[cold]
    fn add_page(&mut self, position: usize) -> &mut [T; PAGE] {
        self.0.resize(self.0.len().max(position + 1), None);
        self.0[position].insert(Box::new([T::default(); PAGE]))
    }
}

/// A [`SlotMap`] whose values belong to objects, so that the next object in a slot inherits none.
#[derive(Clone, Default)]
pub struct ObjectMap<T>(SlotMap<(u32, T)>);

impl<T: Copy + Default> ObjectMap<T> {
    /// The object's value, if it has been given one.
    #[inline(always)]
    pub fn get(&self, object: Obj) -> Option<T> {
        let (serial, value) = self.0.get(object.slot());
        (serial == object.serial()).then_some(value)
    }

    /// The value that was last given to any object in this slot.
    #[inline(always)]
    pub fn at(&self, slot: Slot) -> Option<T> {
        // No handle has the serial 0.
        let (serial, value) = self.0.get(slot);
        (serial != 0).then_some(value)
    }

    /// Sets the object's value.
    #[inline(always)]
    pub fn set(&mut self, object: Obj, value: T) {
        self.0.set(object.slot(), (object.serial(), value));
    }
}
