//! The references other than [`Obj`].

use crate::base::{Guid, IsA, Name, Obj, Object};
use crate::reflect::{ObjectType, UClass};
use std::marker::PhantomData;
use std::sync::Arc;
use std::{cmp::Ordering, fmt, hash};

/// Implements the usual traits without the bound on `T` that a derive would add.
macro_rules! compares_by_target {
    ($($reference:ident),*) => {$(
        impl<T: ?Sized> PartialEq for $reference<T> {
            fn eq(&self, other: &Self) -> bool {
                self.0 == other.0
            }
        }

        impl<T: ?Sized> Eq for $reference<T> {}

        impl<T: ?Sized> Ord for $reference<T> {
            fn cmp(&self, other: &Self) -> Ordering {
                self.0.cmp(&other.0)
            }
        }

        impl<T: ?Sized> PartialOrd for $reference<T> {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                Some(self.cmp(other))
            }
        }

        impl<T: ?Sized> hash::Hash for $reference<T> {
            fn hash<H: hash::Hasher>(&self, state: &mut H) {
                self.0.hash(state);
            }
        }

        impl<T: ?Sized> fmt::Debug for $reference<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(stringify!($reference)).field(&self.0).finish()
            }
        }
    )*};
}

compares_by_target!(WeakObj, SoftObj, LazyObj, SubclassOf, Root);

/// A reference that keeps nothing alive. The default refers to nothing.
#[doc(alias("TWeakObjectPtr"))]
#[repr(transparent)]
pub struct WeakObj<T: ?Sized = Object>(pub(crate) Option<Obj<T>>);

impl<T: ObjectType + ?Sized> WeakObj<T> {
    /// A weak reference to `object`.
    pub fn new(object: Obj<T>) -> Self {
        Self(Some(object))
    }

    #[inline]
    pub(crate) fn is_unset(&self) -> bool {
        self.0.is_none()
    }
}

impl<T: ObjectType + ?Sized> From<Obj<T>> for WeakObj<T> {
    fn from(object: Obj<T>) -> Self {
        Self::new(object)
    }
}

impl<T: ?Sized> Default for WeakObj<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: ?Sized> Clone for WeakObj<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for WeakObj<T> {}

/// A reference by path name, which loads its object on request. The default refers to nothing.
#[doc(alias("TSoftObjectPtr", "FSoftObjectPath"))]
#[repr(transparent)]
pub struct SoftObj<T: ?Sized = Object>(pub(crate) Name, pub(crate) PhantomData<fn() -> T>);

impl<T: ObjectType + ?Sized> SoftObj<T> {
    /// A reference to the object at `path`, such as `/Game/Lair.Smolder`.
    pub fn new(path: impl Into<Name>) -> Self {
        Self(path.into(), PhantomData)
    }

    /// The path name; empty if this refers to nothing.
    pub fn path(&self) -> &str {
        &self.0
    }
}

impl<T: ?Sized> From<&SoftObj<T>> for Name {
    fn from(soft: &SoftObj<T>) -> Self {
        soft.0.clone()
    }
}

impl<T: ?Sized> Default for SoftObj<T> {
    fn default() -> Self {
        Self(Name::default(), PhantomData)
    }
}

impl<T: ?Sized> Clone for SoftObj<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

/// A reference by GUID, which survives a rename. It neither loads its object nor keeps it alive.
#[doc(alias("TLazyObjectPtr"))]
#[repr(transparent)]
pub struct LazyObj<T: ?Sized = Object>(pub(crate) Guid, pub(crate) PhantomData<fn() -> T>);

impl<T: ObjectType + ?Sized> LazyObj<T> {
    /// The GUID; nil if this refers to nothing.
    pub fn guid(self) -> Guid {
        self.0
    }
}

impl<T: ?Sized> Default for LazyObj<T> {
    fn default() -> Self {
        Self(Guid::default(), PhantomData)
    }
}

impl<T: ?Sized> Clone for LazyObj<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for LazyObj<T> {}

/// Names the class `T` or one that derives from it. The default names `T`.
#[doc(alias("TSubclassOf"))]
#[repr(transparent)]
pub struct SubclassOf<T: ?Sized = Object>(pub(crate) Name, pub(crate) PhantomData<fn() -> T>);

impl<T: UClass> SubclassOf<T> {
    /// Names the native class `Sub`.
    pub fn of<Sub: UClass + IsA<T>>() -> Self {
        Self(Name::from_static(Sub::info().path), PhantomData)
    }

    /// The class's path.
    pub fn path(&self) -> &str {
        &self.0
    }
}

impl<T: UClass> Default for SubclassOf<T> {
    fn default() -> Self {
        Self(Name::from_static(T::info().path), PhantomData)
    }
}

impl<T> Clone for SubclassOf<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

/// Keeps an object alive from outside the object graph, until its last clone is dropped.
///
/// Made by [`Runtime::root`](crate::Runtime::root).
#[doc(alias("TStrongObjectPtr"))]
#[must_use = "the object is rooted only while the guard lives"]
pub struct Root<T: ?Sized = Object>(pub(crate) Arc<Obj>, pub(crate) PhantomData<fn() -> T>);

impl<T: ?Sized> Root<T> {
    /// The rooted object.
    pub fn handle(&self) -> Obj<T> {
        self.0.retype()
    }
}

impl<T: ?Sized> Clone for Root<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}
