//! Lets generated code report each of a user's mistakes once, and clearly.

use super::SoftObj;
use crate::base::{Name, Text};
use crate::reflect::{ClassInfo, Reflect, UClass, ValueMut, ValueRef};
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::marker::PhantomData;

/// Its inherent functions apply to property types and classes. For any other type [`Rejected`]'s
/// apply, so that only the descriptor reports it.
pub struct Checked<T>(PhantomData<T>);

impl<T: Reflect> Checked<T> {
    #[inline]
    pub fn initial() -> T {
        T::initial()
    }

    pub fn lend(value: &T) -> ValueRef<'_> {
        ValueRef::new(value)
    }

    pub fn lend_mut(value: &mut T) -> ValueMut<'_> {
        ValueMut::new(value)
    }
}

impl<T: UClass> Checked<T> {
    pub const DEPTH: usize = T::DEPTH;

    #[inline]
    pub fn field_defaults() -> T {
        T::field_defaults()
    }
}

pub trait Rejected<T> {
    const DEPTH: usize = 0;

    fn initial() -> T {
        unreachable!("the descriptor does not compile")
    }

    fn field_defaults() -> T {
        Self::initial()
    }

    fn lend(_: &T) -> ValueRef<'_> {
        unreachable!("the descriptor does not compile")
    }

    fn lend_mut(_: &mut T) -> ValueMut<'_> {
        unreachable!("the descriptor does not compile")
    }
}

impl<T> Rejected<T> for Checked<T> {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` has no `Default`",
    note = "implement `Default` for it, or give the field a value with `#[uclass(default = …)]`"
)]
pub trait FieldDefault {
    fn field_default() -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Default> FieldDefault for T {
    #[inline]
    fn field_default() -> Self {
        Self::default()
    }
}

/// Lets `default = "text"` stand for any text type.
#[diagnostic::on_unimplemented(
    message = "a string cannot be the default of a `{Self}`",
    label = "write a value of type `{Self}`"
)]
pub trait FromText {
    fn from_text(text: &'static str) -> Self;
}

macro_rules! from_text {
    ($($type:ty: $convert:expr),*) => {$(
        #[diagnostic::do_not_recommend]
        impl FromText for $type {
            #[inline]
            fn from_text(text: &'static str) -> Self {
                $convert(text)
            }
        }
    )*};
}

from_text!(String: String::from, Name: Name::from_static, Text: Text::invariant, std::path::PathBuf: std::path::PathBuf::from);
from_text!(&'static str: std::convert::identity);

#[diagnostic::do_not_recommend]
impl<T: UClass> FromText for SoftObj<T> {
    fn from_text(path: &'static str) -> Self {
        Self::new(Name::from_static(path))
    }
}

#[diagnostic::on_unimplemented(
    message = "`clamp` needs a number, and `{Self}` is none",
    label = "remove `clamp`, or put it on a member"
)]
pub trait Numeric {}

macro_rules! numeric {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Numeric for $type {}
    )*};
}

numeric!([] i8, [] i16, [] i32, [] i64, [] i128, [] isize, [] u8, [] u16, [] u32, [] u64, [] u128, [] usize, [] f32, [] f64);
numeric!([T: Numeric] Option<T>, [T: Numeric] Box<T>, [T: Numeric] Vec<T>, [T: Numeric] VecDeque<T>, [T: Numeric, const N: usize] [T; N]);
numeric!([K, T: Numeric, S] HashMap<K, T, S>, [K, T: Numeric] BTreeMap<K, T>);

pub const fn require_numeric<T: Numeric>() {}

pub const fn class_link<T: UClass>() -> fn() -> &'static ClassInfo {
    T::info
}
