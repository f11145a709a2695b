//! What a hook is given.

use crate::base::{Name, Obj};
use crate::reflect::UClass;
use crate::runtime::Runtime;
use std::ops::{Deref, DerefMut};

/// Tells the edit hooks what is changing.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PropertyChange {
    /// The class's property that holds the change.
    pub property: Name,
    /// Whether the change came from the object's archetype.
    pub inherited: bool,
}

/// The object that a hook or function runs on. It dereferences to the object, and lends the runtime.
pub struct This<'a, T> {
    rt: &'a mut Runtime,
    handle: Obj<T>,
}

impl<'a, T: UClass> This<'a, T> {
    /// Lends the runtime on behalf of `object`. Its class is checked whenever it is borrowed.
    #[inline]
    pub fn new(rt: &'a mut Runtime, object: Obj) -> Self {
        Self { rt, handle: object.retype() }
    }

    /// The object's handle.
    #[inline]
    pub fn handle(&self) -> Obj<T> {
        self.handle
    }

    /// The runtime.
    pub fn rt(&self) -> &Runtime {
        self.rt
    }

    /// The runtime, to change other objects and create new ones.
    pub fn rt_mut(&mut self) -> &mut Runtime {
        self.rt
    }

    /// Lends the object to a helper, and keeps it for later.
    pub fn reborrow(&mut self) -> This<'_, T> {
        This { rt: self.rt, handle: self.handle }
    }

    /// Whether the object is a class's default object, or part of one.
    pub fn is_template(&self) -> bool {
        self.rt.slot(self.handle).is_ok_and(|slot| self.rt.table.is_in_defaults(slot))
    }
}

impl<T: UClass> Deref for This<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.rt[self.handle]
    }
}

impl<T: UClass> DerefMut for This<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.rt[self.handle]
    }
}

/// An object that is being destroyed. It dereferences to the object and can read others, but
/// offers no way to create an object or keep one alive.
pub struct Dying<'a, T>(pub(crate) &'a mut Runtime, pub(crate) Obj<T>);

impl<T: UClass> Dying<'_, T> {
    /// The object's handle.
    pub fn handle(&self) -> Obj<T> {
        self.1
    }

    /// Another object, living or dying. `None` once it has been freed.
    pub fn get<U: UClass>(&self, other: Obj<U>) -> Option<&U> {
        self.0.table.store.get_even_if_unreachable(other)
    }

    /// The object's path name.
    pub fn path_name(&self) -> String {
        self.0.path_at(self.1.slot())
    }

    /// Whether the object is a class's default object, or part of one.
    pub fn is_template(&self) -> bool {
        self.0.table.is_in_defaults(self.1.slot())
    }
}

impl<T: UClass> Deref for Dying<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.get(self.1).expect("an object outlives its hooks")
    }
}

impl<T: UClass> DerefMut for Dying<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0
            .table
            .store
            .get_mut_even_if_unreachable(self.1)
            .expect("an object outlives its hooks")
    }
}
