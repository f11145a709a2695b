//! The references other than [`Obj`].

use crate::{ClassId, Guid, IsA, Name, Obj, Object, ObjectType, Result, Runtime, UClass, bail};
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
#[repr(transparent)]
pub struct WeakObj<T: ?Sized = Object>(Option<Obj<T>>);

impl<T: ObjectType + ?Sized> WeakObj<T> {
    /// A weak reference to `object`.
    pub fn new(object: Obj<T>) -> Self {
        Self(Some(object))
    }

    #[inline]
    pub(crate) fn is_unset(&self) -> bool {
        self.0.is_none()
    }

    /// The object, unless it is destroyed or marked as garbage.
    pub fn get(self, rt: &Runtime) -> Option<Obj<T>> {
        self.0.filter(|&object| rt.is_valid(object))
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
#[repr(transparent)]
pub struct SoftObj<T: ?Sized = Object>(Name, PhantomData<fn() -> T>);

impl<T: ObjectType + ?Sized> SoftObj<T> {
    /// A reference to the object at `path`, such as `/Game/Lair.Smolder`.
    pub fn new(path: impl Into<Name>) -> Self {
        Self(path.into(), PhantomData)
    }

    /// A reference to the path that `object` has now.
    pub fn to(rt: &Runtime, object: Obj<T>) -> Result<Self> {
        rt.path_name(object).map(Self::new)
    }

    /// The path name; empty if this refers to nothing.
    pub fn path(&self) -> &str {
        &self.0
    }

    /// The object, if it is in memory.
    pub fn get(&self, rt: &Runtime) -> Option<Obj<T>> {
        rt.find_object(&self.0)
    }

    /// The object, loaded if need be.
    pub fn load(&self, rt: &mut Runtime) -> Result<Obj<T>> {
        if self.0.is_empty() {
            bail!(NotFound, "the soft reference is empty");
        }
        let object = rt.find_or_load(&self.0)?;
        rt.try_cast(object)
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
#[repr(transparent)]
pub struct LazyObj<T: ?Sized = Object>(Guid, PhantomData<fn() -> T>);

impl<T: ObjectType + ?Sized> LazyObj<T> {
    /// A reference to `object`, which gets a GUID if it has none. Save its package to keep that.
    pub fn to(rt: &mut Runtime, object: Obj<T>) -> Result<Self> {
        let slot = rt.slot(object)?;
        let guid = rt.table.guid(slot).unwrap_or_else(Guid::random);
        rt.table.set_guid(slot, guid);
        Ok(Self(guid, PhantomData))
    }

    /// The GUID; nil if this refers to nothing.
    pub fn guid(self) -> Guid {
        self.0
    }

    /// The object, if it is in memory.
    pub fn get(self, rt: &Runtime) -> Option<Obj<T>> {
        rt.cast(rt.table.handle(rt.table.find_guid(self.0)?))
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
#[repr(transparent)]
pub struct SubclassOf<T: ?Sized = Object>(Name, PhantomData<fn() -> T>);

impl<T: UClass> SubclassOf<T> {
    /// Names the native class `Sub`.
    pub fn of<Sub: UClass + IsA<T>>() -> Self {
        Self(Name::from_static(Sub::info().path), PhantomData)
    }

    /// Names `class`, which must derive from `T`.
    pub fn new(rt: &Runtime, class: ClassId) -> Result<Self> {
        rt.require_subclass::<T>(class)?;
        Ok(Self(rt[class].path().clone(), PhantomData))
    }

    /// The class's path.
    pub fn path(&self) -> &str {
        &self.0
    }

    /// The class, loaded if need be.
    pub fn load(&self, rt: &mut Runtime) -> Result<ClassId> {
        rt.load_class(&self.0).and_then(|_| self.resolve(rt))
    }

    /// The class, if it is in memory.
    pub fn resolve(&self, rt: &Runtime) -> Result<ClassId> {
        let class = rt.find_class(&self.0)?;
        rt.require_subclass::<T>(class)?;
        Ok(class)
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
/// Made by [`Runtime::root`].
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
