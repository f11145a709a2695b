//! Descriptors of the standard library's types and of our own.

use super::{Access, HANDLES, PLAIN};
use crate::base::{Guid, Name, Obj, Text};
use crate::reflect::{
    ClassLink, Declaration, Depth, Field, Holds, Inner, InstancedStruct, Is, Kind, LazyObj, Meta,
    ObjectType, Probe, Property, Proxy, ReferenceKind, ReferenceType, Reflect, Scalar, SoftObj,
    Standard, SubclassOf, Type, TypeInfo, UClass, ValueMut, ValueRef, Via, WeakObj,
};
use std::any::TypeId;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::{BuildHasher, Hash};
use std::mem::offset_of;
use std::num::NonZero;
use std::ops::Range;

/// Describes a type that has a `Default`, and makes it a property.
macro_rules! describe {
    ([$($generics:tt)*] $type:ty => $kind:expr, $access:expr, $traits:expr $(, empty if $is_empty:expr)?) => {
        // SAFETY: `access.rs` reads each kind as the type that is paired with it here, or as one
        // that it transparently wraps. Every `Access` casts to `Self`.
        unsafe impl<$($generics)*> Reflect for $type {
            const INFO: &'static TypeInfo = &{
                #[allow(unused_mut)]
                let mut info = TypeInfo::native::<Self>($kind, $access, $traits);
                // SAFETY: the caller gives the address of a `Self`.
                $(info.is_empty = Some(|address| $is_empty(unsafe { &*address.cast::<Self>() }));)?
                info
            };

            #[inline]
            fn initial() -> Self {
                Self::default()
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Property for $type {}
    };
}

macro_rules! scalars {
    ($traits:expr; $($scalar:ident: $type:ty),*) => {
        $(describe!([] $type => Kind::Scalar(Scalar::$scalar), Access::ByKind, $traits);)*
    };
}

scalars!(PLAIN; Bool: bool, Char: char, Guid: Guid);
scalars!(PLAIN; F32: f32, F64: f64);
scalars!(PLAIN; I8: i8, I16: i16, I32: i32, I64: i64, I128: i128, Isize: isize);
scalars!(PLAIN; U8: u8, U16: u16, U32: u32, U64: u64, U128: u128, Usize: usize);
scalars!(0; String: String, Name: Name, Text: Text, Duration: std::time::Duration, Path: std::path::PathBuf);

// `Uuid` promises the layout of `[u8; 16]`, as `Guid` has.
#[cfg(feature = "uuid")]
scalars!(PLAIN; Guid: uuid::Uuid);

#[cfg(feature = "uuid")]
impl Holds for uuid::Uuid {
    type Handle<D: Depth> = Is<false>;
}

const fn reference<T: ObjectType + ?Sized>(kind: ReferenceKind) -> Kind {
    Kind::Reference(ReferenceType { kind, class: ClassLink::Native(T::class_info) })
}

describe!([T: ObjectType + ?Sized] WeakObj<T> => reference::<T>(ReferenceKind::Weak), Access::ByKind, PLAIN | HANDLES, empty if Self::is_unset);
describe!([T: ObjectType + ?Sized] SoftObj<T> => reference::<T>(ReferenceKind::Soft), Access::ByKind, 0);
describe!([T: ObjectType + ?Sized] LazyObj<T> => reference::<T>(ReferenceKind::Lazy), Access::ByKind, PLAIN);
describe!([T: UClass] SubclassOf<T> => reference::<T>(ReferenceKind::Class), Access::ByKind, 0);
describe!([] InstancedStruct => Kind::Instanced, Access::ByKind, HANDLES);

// SAFETY: an element reference is read as an `Obj`, whose layout does not depend on its class.
unsafe impl<T: ObjectType + ?Sized> Reflect for Obj<T> {
    const INFO: &'static TypeInfo = &TypeInfo::native::<Self>(
        reference::<T>(ReferenceKind::Element),
        Access::ByKind,
        PLAIN | HANDLES,
    );

    fn initial() -> Self {
        Self::PLACEHOLDER
    }
}

/// `Option<Obj<T>>` is a kind of its own, so that the collector reads it without a call.
const fn option_kind(inner: &'static TypeInfo) -> Kind {
    match &inner.kind {
        Kind::Reference(ReferenceType {
            kind: ReferenceKind::Element,
            class: ClassLink::Native(class),
        }) => {
            let strong =
                ReferenceType { kind: ReferenceKind::Strong, class: ClassLink::Native(*class) };
            Kind::Reference(strong)
        }
        _ => Kind::Option(Inner::direct(Type::native(inner))),
    }
}

const fn option_traits(inner: &'static TypeInfo) -> u8 {
    match &inner.kind {
        Kind::Reference(ReferenceType { kind: ReferenceKind::Element, .. }) => PLAIN | HANDLES,
        _ => inner.traits & HANDLES,
    }
}

macro_rules! through {
    ($access:ident) => {
        Access::$access(|address| address.cast::<Self>())
    };
}

describe!([T: Reflect] Option<T> => option_kind(T::INFO), through!(Optional), option_traits(T::INFO), empty if Self::is_none);
describe!([T: Reflect] Vec<T> => Kind::List(Inner::lazy::<T>()), through!(List), HANDLES, empty if Self::is_empty);
describe!([T: Reflect] VecDeque<T> => Kind::List(Inner::lazy::<T>()), through!(List), HANDLES, empty if Self::is_empty);
describe!([T: Reflect + Ord] BTreeSet<T> => Kind::Set(Inner::lazy::<T>()), through!(Entries), HANDLES, empty if Self::is_empty);
describe!([T: Reflect + Eq + Hash, S: BuildHasher + Default + Send + Sync + 'static] HashSet<T, S>
    => Kind::Set(Inner::lazy::<T>()), through!(Entries), HANDLES, empty if Self::is_empty);
describe!([K: Reflect + Ord, V: Reflect] BTreeMap<K, V>
    => Kind::Map(Inner::lazy::<K>(), Inner::lazy::<V>()), through!(Entries), HANDLES, empty if Self::is_empty);
describe!([K: Reflect + Eq + Hash, V: Reflect, S: BuildHasher + Default + Send + Sync + 'static] HashMap<K, V, S>
    => Kind::Map(Inner::lazy::<K>(), Inner::lazy::<V>()), through!(Entries), HANDLES, empty if Self::is_empty);
describe!([T: Clone + Send + Sync + 'static, P: Proxy<T>] Via<T, P> => proxy_kind::<T, P>(), through!(Proxied), 0);

#[cfg(feature = "smallvec")]
describe!([A: smallvec::Array<Item: Reflect> + Send + Sync + 'static] smallvec::SmallVec<A> => Kind::List(Inner::lazy::<A::Item>()), through!(List), HANDLES, empty if Self::is_empty);
#[cfg(feature = "indexmap")]
describe!([T: Reflect + Eq + Hash, S: BuildHasher + Default + Send + Sync + 'static] indexmap::IndexSet<T, S> => Kind::Set(Inner::lazy::<T>()), through!(Entries), HANDLES | super::ORDERED, empty if Self::is_empty);
#[cfg(feature = "indexmap")]
describe!([K: Reflect + Eq + Hash, V: Reflect, S: BuildHasher + Default + Send + Sync + 'static] indexmap::IndexMap<K, V, S> => Kind::Map(Inner::lazy::<K>(), Inner::lazy::<V>()), through!(Entries), HANDLES | super::ORDERED, empty if Self::is_empty);

/// Makes a property of each type that [`Standard`] converts.
macro_rules! converted {
    ($($type:ty),*) => {$(
        // SAFETY: `Via` transparently wraps a `Self`.
        unsafe impl Reflect for $type {
            const INFO: &'static TypeInfo = &TypeInfo::native::<Self>(
                proxy_kind::<Self, Standard>(),
                Access::Proxied(|address| address.cast::<Via<Self, Standard>>()),
                0,
            );

            fn initial() -> Self {
                Standard::initial()
            }
        }

        impl Holds for $type {
            type Handle<D: Depth> = Is<false>;
        }

        #[diagnostic::do_not_recommend]
        impl Property for $type {}
    )*};
}

converted!(std::sync::Arc<str>, Box<str>, std::borrow::Cow<'static, str>);
converted!(crate::reflect::GameplayTag, crate::reflect::GameplayTags);
converted!(NonZero<u8>, NonZero<u16>, NonZero<u32>, NonZero<u64>, NonZero<u128>, NonZero<usize>);
converted!(NonZero<i8>, NonZero<i16>, NonZero<i32>, NonZero<i64>, NonZero<i128>, NonZero<isize>);

// SAFETY: the offsets and types are the range's own.
unsafe impl<T: Property> Reflect for Range<T> {
    const INFO: &'static TypeInfo = &{
        let fields: &'static [Field] = const {
            &[
                Field::native::<T>("start", offset_of!(Self, start), 0, &[]),
                Field::native::<T>("end", offset_of!(Self, end), 0, &[]),
            ]
        };
        // SAFETY: as above.
        unsafe {
            TypeInfo::structure::<Self>(Declaration::new("/Script/std.Range", &[]), fields, false)
        }
    };

    fn initial() -> Self {
        T::initial()..T::initial()
    }
}

#[diagnostic::do_not_recommend]
impl<T: Property> Property for Range<T> {}

const fn proxy_kind<T, P: Proxy<T>>() -> Kind {
    assert!(
        !Probe::<P::Repr>::HOLDS_HANDLE,
        "a proxy's `Repr` may not hold an `Obj`: the collector would not see it"
    );
    Kind::Proxy(Inner::lazy::<P::Repr>())
}

// SAFETY: the access casts to `Self`.
unsafe impl<T: Property> Reflect for Box<T> {
    const INFO: &'static TypeInfo =
        &TypeInfo::native::<Self>(Kind::Boxed(Inner::lazy::<T>()), through!(Optional), HANDLES);

    fn initial() -> Self {
        Box::new(T::initial())
    }
}

impl<T: Property> Property for Box<T> {}

// SAFETY: the access casts to `Self`, and an array has no padding of its own.
unsafe impl<T: Property, const N: usize> Reflect for [T; N] {
    const INFO: &'static TypeInfo = &TypeInfo::native::<Self>(
        Kind::Array(Inner::direct(Type::of::<T>()), N),
        through!(List),
        T::INFO.traits,
    );

    fn initial() -> Self {
        std::array::from_fn(|_| T::initial())
    }
}

impl<T: Property, const N: usize> Property for [T; N] {}

macro_rules! tuples {
    ($(($($member:ident $index:tt)*))*) => {$(
        // SAFETY: the offsets and types are the tuple's own.
        unsafe impl<$($member: Property),*> Reflect for ($($member,)*) {
            const INFO: &'static TypeInfo = &{
                let fields: &'static [Field] =
                    const { &[$(Field::native::<$member>(stringify!($index), offset_of!(Self, $index), 0, &[])),*] };
                // SAFETY: as above.
                unsafe { TypeInfo::structure::<Self>(Declaration::new("", &[]), fields, true) }
            };

            #[allow(clippy::unused_unit)]
            fn initial() -> Self {
                ($($member::initial(),)*)
            }
        }

        impl<$($member: Property),*> Property for ($($member,)*) {}
    )*};
}

tuples! {
    ()
    (A 0)
    (A 0 B 1)
    (A 0 B 1 C 2)
    (A 0 B 1 C 2 D 3)
    (A 0 B 1 C 2 D 3 E 4)
    (A 0 B 1 C 2 D 3 E 4 F 5)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11)
}

/// A field of type `T` that is described as the `Via<T, P>` which would transparently wrap it.
#[repr(transparent)]
struct Unwrapped<T, P>(Via<T, P>);

impl<T, P> Holds for Unwrapped<T, P> {
    type Handle<D: Depth> = Is<false>;
}

// SAFETY: `Self`, `Via<T, P>` and `T` have one layout and the same valid values. No value of
// `Self` is ever shown as one, so it can answer to the id of `T`.
unsafe impl<T: Clone + Send + Sync + 'static, P: Proxy<T>> Reflect for Unwrapped<T, P> {
    const INFO: &'static TypeInfo = &{
        let mut info = TypeInfo::native::<Self>(
            proxy_kind::<T, P>(),
            Access::Proxied(|address| address.cast::<Via<T, P>>()),
            0,
        );
        info.id = TypeId::of::<T>();
        info
    };

    fn initial() -> Self {
        Self(Via::default())
    }
}

impl Field {
    #[doc(hidden)]
    pub const fn proxied<T: Clone + Send + Sync + 'static, P: Proxy<T>>(
        name: &'static str,
        offset: usize,
        flags: u32,
        meta: &'static [Meta],
    ) -> Self {
        Self::described::<Unwrapped<T, P>>(name, offset, flags, meta)
    }
}

#[doc(hidden)]
impl<'a> ValueRef<'a> {
    pub fn proxied<T: Clone + Send + Sync + 'static, P: Proxy<T>>(value: &'a T) -> Self {
        // SAFETY: `Unwrapped` transparently wraps a `T`.
        Self::new(unsafe { &*std::ptr::from_ref(value).cast::<Unwrapped<T, P>>() })
    }
}

#[doc(hidden)]
impl<'a> ValueMut<'a> {
    pub fn proxied<T: Clone + Send + Sync + 'static, P: Proxy<T>>(value: &'a mut T) -> Self {
        // SAFETY: `Unwrapped` transparently wraps a `T`.
        Self::new(unsafe { &mut *std::ptr::from_mut(value).cast::<Unwrapped<T, P>>() })
    }
}
