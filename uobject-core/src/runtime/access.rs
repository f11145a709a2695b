//! Borrowing objects through handles, and saying why a handle is bad.

use super::Runtime;
use crate::base::{ClassId, Error, Obj, Result, Slot};
use crate::reflect::UClass;
use crate::reflect::{ClassInfo, ObjectType, Root};
use crate::store::Store;
use crate::{bail, error};
use std::ops::{Index, IndexMut};

/// The last object that was collected from each slot, and what it was. Only debug builds fill it.
pub(crate) type Collected = foldhash::HashMap<Slot, (Obj, String)>;

/// Takes the parts of the runtime, since `index_mut` has lent out the rest.
#[cold]
fn explain(store: &Store, collected: &Collected, handle: Obj, class: Option<&ClassInfo>) -> Error {
    let of_class = class.map_or(String::new(), |class| format!(" to a `{}`", class.path));
    if store.holds(handle) && !store.unreachable.contains(handle.slot()) {
        return error!(WrongClass, "the handle{of_class} refers to an object of another class");
    }
    if handle.slot() != Slot::NONE && !store.issued(handle) {
        return error!(ForeignHandle, "the handle{of_class} belongs to another runtime");
    }
    let advice = "hold a `Root`, or keep it in a property of a living object, across a collection";
    if let Some((_, description)) = collected.get(&handle.slot()).filter(|last| last.0 == handle) {
        return error!(StaleHandle, "the handle is stale: {description} was collected; {advice}");
    }
    error!(StaleHandle, "the handle{of_class} is stale: its object was destroyed; {advice}")
}

/// Access to objects.
impl Runtime {
    /// Borrows an object. `None` if the handle is stale, or from another runtime.
    #[inline]
    pub fn get<T: UClass>(&self, object: Obj<T>) -> Option<&T> {
        self.table.store.get(object)
    }

    /// Borrows an object to change it. `None` if the handle is stale, or from another runtime.
    #[inline]
    pub fn get_mut<T: UClass>(&mut self, object: Obj<T>) -> Option<&mut T> {
        self.table.store.get_mut(object)
    }

    /// As [`get`](Self::get), with an error that says why the handle is bad.
    #[inline(always)]
    pub fn try_get<T: UClass>(&self, object: Obj<T>) -> Result<&T> {
        self.get(object).ok_or_else(|| {
            explain(&self.table.store, &self.collected, object.erase(), Some(T::info()))
        })
    }

    /// As [`get_mut`](Self::get_mut), with an error that says why the handle is bad.
    #[inline(always)]
    pub fn try_get_mut<T: UClass>(&mut self, object: Obj<T>) -> Result<&mut T> {
        let collected = &self.collected;
        self.table
            .store
            .get_mut_or(object, |store| explain(store, collected, object.erase(), Some(T::info())))
    }

    /// Borrows two different objects to change both.
    pub fn get_disjoint_mut<A: UClass, B: UClass>(
        &mut self,
        a: Obj<A>,
        b: Obj<B>,
    ) -> Result<(&mut A, &mut B)> {
        self.try_get(a)?;
        self.try_get(b)?;
        if a.slot() == b.slot() {
            bail!(InvalidOperation, "both handles refer to `{}`", self.path_at(a.slot()));
        }
        Ok(self.table.store.get_pair_mut(a, b).expect("checked above"))
    }

    /// Whether the object is alive, and not marked as garbage.
    #[doc(alias("IsValid"))]
    #[inline]
    pub fn is_valid<T: ?Sized>(&self, object: Obj<T>) -> bool {
        self.table.is_valid(object)
    }

    /// The handle as one of the class or interface `T`, if its object is alive and is one.
    #[inline]
    #[doc(alias("Cast"))]
    pub fn cast<T: ObjectType + ?Sized>(
        &self,
        object: Obj<impl ObjectType + ?Sized>,
    ) -> Option<Obj<T>> {
        let is_one = match T::CLASS_DEPTH {
            Some(depth) => {
                self.table.is_accessible(object)
                    && self.table.store.derives_from(object.slot(), T::class_info(), depth)
            }
            None => {
                self.registered_class::<T>().is_some_and(|interface| self.is_a(object, interface))
            }
        };
        is_one.then(|| object.retype())
    }

    /// As [`cast`](Self::cast), with an error that names both classes.
    pub fn try_cast<T: ObjectType + ?Sized>(
        &self,
        object: Obj<impl ObjectType + ?Sized>,
    ) -> Result<Obj<T>> {
        let class = self.class_of(object)?;
        self.cast(object).ok_or_else(|| {
            error!(
                WrongClass,
                "`{}` is a `{}`, not a `{}`",
                self.path_at(object.slot()),
                class.path(),
                T::class_info().path
            )
        })
    }

    /// Whether the object is alive, and its class is `class`, derives from it or implements it.
    pub fn is_a<T: ?Sized>(&self, object: Obj<T>, class: ClassId) -> bool {
        self.table.is_accessible(object) && self.class_at(object.slot()).is_a(&self[class])
    }

    /// The slot of an object that can still be borrowed.
    #[inline(always)]
    pub(crate) fn slot<T: ?Sized>(&self, object: Obj<T>) -> Result<Slot> {
        match self.table.is_accessible(object) {
            true => Ok(object.slot()),
            false => Err(explain(&self.table.store, &self.collected, object.erase(), None)),
        }
    }

    /// The slot of an object that is not marked as garbage either.
    #[inline(always)]
    pub(crate) fn valid_slot<T: ?Sized>(&self, object: Obj<T>) -> Result<Slot> {
        let slot = self.slot(object)?;
        if self.table.garbage().contains(slot) {
            Err(self.marked_as_garbage(slot))
        } else {
            Ok(slot)
        }
    }

    #[cold]
    fn marked_as_garbage(&self, slot: Slot) -> Error {
        error!(StaleHandle, "`{}` is marked as garbage", self.path_at(slot))
    }

    /// Debug builds remember what a collected object was.
    #[inline]
    pub(crate) fn note_collected(&mut self, slot: Slot) {
        if cfg!(debug_assertions) {
            let description =
                format!("the `{}` named `{}`", self.class_at(slot).path(), self.table.name(slot));
            self.collected.insert(slot, (self.table.handle(slot), description));
        }
    }
}

#[cold]
#[track_caller]
pub(crate) fn bad_handle(error: Error) -> ! {
    panic!("{error}")
}

impl<T: UClass> Index<Obj<T>> for Runtime {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, object: Obj<T>) -> &T {
        match self.try_get(object) {
            Ok(object) => object,
            Err(error) => bad_handle(error),
        }
    }
}

impl<T: UClass> IndexMut<Obj<T>> for Runtime {
    #[inline(always)]
    #[track_caller]
    fn index_mut(&mut self, object: Obj<T>) -> &mut T {
        match self.try_get_mut(object) {
            Ok(object) => object,
            Err(error) => bad_handle(error),
        }
    }
}

impl<T: UClass> Index<&Root<T>> for Runtime {
    type Output = T;

    #[track_caller]
    fn index(&self, root: &Root<T>) -> &T {
        &self[root.handle()]
    }
}

impl<T: UClass> IndexMut<&Root<T>> for Runtime {
    #[track_caller]
    fn index_mut(&mut self, root: &Root<T>) -> &mut T {
        &mut self[root.handle()]
    }
}

#[cfg(test)]
#[allow(unsafe_code, reason = "the derive's output counts as our own code in this crate")]
mod tests {
    use super::*;

    /// Four billion real allocations would take minutes, so this moves the counters instead.
    #[test]
    fn a_slot_whose_serials_are_used_up_is_retired() {
        #[derive(uobject_derive::UClass)]
        struct Pebble;
        let mut rt = Runtime::new().unwrap();
        let first = rt.new_object::<Pebble>().unwrap();
        crate::store::use_up_serials(first.slot().index() / crate::store::CHUNK_SLOTS);
        let mut issued: Vec<Obj<Pebble>> = vec![first];
        for _ in 0..200 {
            rt.table.free(issued.last().unwrap().slot());
            let next = rt.new_object().unwrap();
            assert!(issued.iter().all(|&old| old != next && rt.get(old).is_none()));
            issued.push(next);
        }
        assert_ne!(issued.last().unwrap().slot(), first.slot());
    }
}
