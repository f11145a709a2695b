//! Other crates' types as properties.

use super::Property;
use crate::base::Result;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::num::NonZero;
use std::ops::{Deref, DerefMut};

/// Lets another crate's type `T` be a property, by converting it to one that is.
///
/// Name the proxy on a field, as `#[uproperty(with = MyProxy)]`, or wrap the type as
/// [`Via<T, MyProxy>`](Via) inside a container.
pub trait Proxy<T>: 'static {
    /// What is shown, compared and saved. It may hold no strong handle.
    type Repr: Property;

    /// The value of a new field or element.
    fn initial() -> T;

    /// Converts the value.
    fn to_repr(value: &T) -> Self::Repr;

    /// Converts it back. The input may come from a file.
    fn from_repr(repr: Self::Repr) -> Result<T>;
}

/// A `T` that is a property through the [`Proxy`] `P`. It dereferences to the `T`.
#[repr(transparent)]
pub struct Via<T, P>(pub T, PhantomData<fn() -> P>);

impl<T, P> Via<T, P> {
    /// Wraps `value`.
    pub const fn new(value: T) -> Self {
        Self(value, PhantomData)
    }
}

impl<T, P> From<T> for Via<T, P> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T, P: Proxy<T>> Default for Via<T, P> {
    fn default() -> Self {
        Self::new(P::initial())
    }
}

impl<T, P> Deref for Via<T, P> {
    type Target = T;
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T, P> DerefMut for Via<T, P> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T: Clone, P> Clone for Via<T, P> {
    fn clone(&self) -> Self {
        Self::new(self.0.clone())
    }
}

impl<T: std::fmt::Debug, P> std::fmt::Debug for Via<T, P> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl<T: PartialEq, P> PartialEq for Via<T, P> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T: Eq, P> Eq for Via<T, P> {}

impl<T: PartialOrd, P> PartialOrd for Via<T, P> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.0.partial_cmp(&other.0)
    }
}

impl<T: Ord, P> Ord for Via<T, P> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}

impl<T: Hash, P> Hash for Via<T, P> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

/// Converts the standard library's types that are another one with a rule or another owner.
pub(crate) struct Standard;

macro_rules! texts {
    ($($type:ty),*) => {$(
        impl Proxy<$type> for Standard {
            type Repr = String;

            fn initial() -> $type {
                Default::default()
            }

            fn to_repr(value: &$type) -> String {
                value.to_string()
            }

            fn from_repr(repr: String) -> Result<$type> {
                Ok(repr.into())
            }
        }
    )*};
}

texts!(std::sync::Arc<str>, Box<str>, std::borrow::Cow<'static, str>);

macro_rules! non_zero {
    ($($type:ty),*) => {$(
        impl Proxy<NonZero<$type>> for Standard {
            type Repr = $type;

            fn initial() -> NonZero<$type> {
                const { NonZero::new(1).unwrap() }
            }

            fn to_repr(value: &NonZero<$type>) -> $type {
                value.get()
            }

            fn from_repr(repr: $type) -> Result<NonZero<$type>> {
                NonZero::new(repr).ok_or_else(|| crate::error!(TypeMismatch, "the number cannot be zero"))
            }
        }
    )*};
}

non_zero!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);

/// The [`Proxy`] for any type that has serde's traits and a default. It stores the value as RON.
///
/// A value whose `Serialize` fails is stored as a comment that gives the cause, and fails to load.
#[cfg(feature = "serde")]
#[derive(Debug)]
pub struct AsSerde;

#[cfg(feature = "serde")]
impl<T: serde::Serialize + serde::de::DeserializeOwned + Default> Proxy<T> for AsSerde {
    type Repr = String;

    fn initial() -> T {
        T::default()
    }

    fn to_repr(value: &T) -> String {
        ron::to_string(value).unwrap_or_else(|cause| {
            crate::warn!("a `{}` cannot be serialized: {cause}", std::any::type_name::<T>());
            format!("// {}", cause.to_string().escape_default())
        })
    }

    fn from_repr(repr: String) -> Result<T> {
        ron::from_str(&repr)
            .map_err(|cause| crate::error!(Syntax, "`{repr}` is not valid here: {cause}"))
    }
}
