//! Gives functions their bodies, whose types the class layer has erased.

use super::by_values;
use crate::base::{Error, FunctionFlags, Name, Obj, Result};
use crate::class::{AnyFn, Body, Function, ReflectedSignature, Signature};
use crate::reflect::{Field, Meta, Reflect, Type, Value};
use crate::runtime::{Call, Runtime};
use std::borrow::Cow;
use std::sync::Arc;

/// How native code is entered.
pub(super) type Shim<S> =
    fn(&mut Runtime, Obj, <S as Signature>::Arguments) -> Result<<S as Signature>::Output>;
/// Converts the arguments for a shim. It is apart from the call, so that its errors can be told.
pub(super) type ByValues =
    fn(AnyFn, &mut Runtime, Obj, &[Value]) -> Result<Result<Value>, (usize, Error)>;
pub(super) type Closure = Box<dyn Fn(Call<'_>) -> Result<Value> + Send + Sync>;

impl Function {
    /// A function for [`ClassBuilder::function`](crate::ClassBuilder::function). It takes and
    /// returns nothing until it is told otherwise.
    pub fn new(
        name: impl Into<Name>,
        body: impl Fn(Call<'_>) -> Result<Value> + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            flags: FunctionFlags::empty(),
            parameters: Cow::Borrowed(&[]),
            output: Type::of::<()>(),
            meta: Cow::Borrowed(&[]),
            body: Body::Dynamic(Arc::new(Box::new(body) as Closure)),
            is_override: false,
            class: None,
        }
    }

    /// Another body for an inherited function, whose signature and specifiers stay.
    pub fn overriding(
        name: impl Into<Name>,
        body: impl Fn(Call<'_>) -> Result<Value> + Send + Sync + 'static,
    ) -> Self {
        Self { is_override: true, ..Self::new(name, body) }
    }

    #[doc(hidden)]
    pub const fn native<S: ReflectedSignature>(
        name: &'static str,
        (flags, is_override): (u32, bool),
        parameters: &'static [Field],
        meta: &'static [Meta],
        shim: Option<Shim<S>>,
    ) -> Self {
        Self {
            name: Name::from_static(name),
            flags: FunctionFlags::from_bits_retain(flags),
            parameters: Cow::Borrowed(parameters),
            output: Type::native(<S::Output as Reflect>::INFO),
            meta: Cow::Borrowed(meta),
            body: match shim {
                Some(shim) => {
                    Body::Native(AnyFn::new(shim), AnyFn::new::<ByValues>(by_values::<S>))
                }
                None => Body::Missing,
            },
            is_override,
            class: None,
        }
    }
}
