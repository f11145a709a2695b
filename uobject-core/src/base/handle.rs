//! The handles to objects and classes.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::num::NonZeroU64;

/// A position in one runtime's object table. Positions are dense and are used again, so they
/// suit as indices into a vector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(pub u32);

impl Slot {
    /// Holds no object. It is the outer of packages, and the end of lists.
    pub const NONE: Self = Self(0);

    /// The position as an index.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// The slot, unless it is [`NONE`](Self::NONE).
    #[inline]
    pub fn some(self) -> Option<Self> {
        (self != Self::NONE).then_some(self)
    }
}

/// A handle to an object of class `T` or of a subclass, or to one that implements the interface `T`.
///
/// It is `Copy` and 8 bytes, as is `Option<Obj<T>>`. `rt[handle]` borrows the object. In a
/// property it keeps the object alive; in a local variable it does not, so hold a
/// [`Root`](crate::Root) across a collection. Once the object is destroyed, the handle never
/// reaches another one.
#[doc(alias("TObjectPtr"))]
#[repr(transparent)]
pub struct Obj<T: ?Sized = Object> {
    /// The slot above the serial number, which is always odd.
    bits: NonZeroU64,
    class: PhantomData<fn() -> T>,
}

impl<T: ?Sized> Obj<T> {
    /// The same object as one of a base class, or of an interface that it implements. Checked at compile time.
    #[inline]
    pub fn upcast<Base: ?Sized>(self) -> Obj<Base>
    where
        T: IsA<Base>,
    {
        self.retype()
    }

    /// The same object as a plain [`Object`].
    #[inline]
    pub fn erase(self) -> Obj {
        self.retype()
    }

    /// A handle that never reaches an object. A new list element holds it until it is written.
    pub const PLACEHOLDER: Self = Self::from_parts(Slot::NONE, 1);

    #[inline]
    pub(crate) const fn from_parts(slot: Slot, serial: u32) -> Self {
        let bits = NonZeroU64::new((slot.0 as u64) << 32 | serial as u64 | 1).unwrap();
        Self { bits, class: PhantomData }
    }

    /// Changes the class without a check. Safe, because every access checks it.
    #[inline]
    pub fn retype<U: ?Sized>(self) -> Obj<U> {
        Obj { bits: self.bits, class: PhantomData }
    }

    /// Its position in the object table.
    #[inline]
    pub fn slot(self) -> Slot {
        Slot((self.bits.get() >> 32) as u32)
    }

    #[inline]
    pub(crate) fn serial(self) -> u32 {
        self.bits.get() as u32
    }
}

impl<T: ?Sized> Clone for Obj<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Obj<T> {}

impl<T: ?Sized> PartialEq for Obj<T> {
    fn eq(&self, other: &Self) -> bool {
        self.bits == other.bits
    }
}

impl<T: ?Sized> Eq for Obj<T> {}

impl<T: ?Sized> Ord for Obj<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.bits.cmp(&other.bits)
    }
}

impl<T: ?Sized> PartialOrd for Obj<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T: ?Sized> Hash for Obj<T> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.bits.hash(state);
    }
}

impl<T: ?Sized> fmt::Debug for Obj<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Obj({}v{})", self.slot().0, self.serial() / 2)
    }
}

/// Identifies a class in one runtime. `rt[class]` borrows the [`Class`](crate::Class).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClassId {
    pub(crate) index: u32,
    pub(crate) runtime: u32,
}

impl ClassId {
    /// Its position among the runtime's classes, for use as an index.
    #[inline]
    pub fn index(self) -> usize {
        self.index as usize
    }
}

/// The class from which every other derives.
#[doc(alias("UObject"))]
#[derive(Debug)]
#[non_exhaustive]
pub struct Object;

/// Holds if `Self` is the class `Base`, derives from it, or implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` neither derives from nor implements `{Base}`",
    label = "not an upcast",
    note = "to go down the class tree, or across it, write `rt.cast::<{Base}>(handle)`"
)]
pub trait IsA<Base: ?Sized> {}

#[diagnostic::do_not_recommend]
impl IsA<Object> for Object {}
