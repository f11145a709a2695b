//! Reflected functions: their descriptions, and the calls that reach a class's override.

mod call;
mod depth;
mod signature;
mod table;
mod typed;

pub use call::Call;
pub(crate) use call::RouteCall;
pub(crate) use depth::CallDepth;
pub(crate) use signature::{Arguments, for_each_arity};
pub use signature::{ReflectedSignature, Signature};
pub(crate) use table::Functions;
pub use typed::{FunctionRef, Overridable, Parent, Receiver, require_functions};

use crate::raw::AnyFn;
use crate::{
    ClassId, Field, FunctionFlags, Meta, Metadata, Name, Obj, Result, Runtime, Type, Value,
};
use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

/// How native code is entered.
type Shim<S> =
    fn(&mut Runtime, Obj, <S as Signature>::Arguments) -> Result<<S as Signature>::Output>;
/// Converts the arguments for a shim. It is apart from the call, so that its errors can be told.
type ByValues =
    fn(AnyFn, &mut Runtime, Obj, &[Value]) -> Result<Result<Value>, (usize, crate::Error)>;
type Closure = dyn Fn(Call<'_>) -> Result<Value> + Send + Sync;

#[derive(Clone)]
enum Body {
    /// An interface's function that has no default.
    Missing,
    Native(AnyFn, ByValues),
    Dynamic(Arc<Closure>),
}

/// Describes a function of a class or interface.
#[derive(Clone)]
pub struct Function {
    name: Name,
    flags: FunctionFlags,
    parameters: Cow<'static, [Field]>,
    output: Type,
    meta: Cow<'static, [Meta]>,
    body: Body,
    pub(crate) is_override: bool,
    /// The class whose body this is. Known once the function is in a class.
    class: Option<ClassId>,
}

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
            body: Body::Dynamic(Arc::new(body)),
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

    /// Adds a parameter.
    #[must_use]
    pub fn with_parameter(mut self, parameter: Field) -> Self {
        self.parameters.to_mut().push(parameter);
        self
    }

    /// Sets the type of the result.
    #[must_use]
    pub fn with_output(self, output: Type) -> Self {
        Self { output, ..self }
    }

    /// Adds specifiers.
    #[must_use]
    pub fn with_flags(mut self, flags: FunctionFlags) -> Self {
        self.flags |= flags;
        self
    }

    /// Adds a piece of metadata.
    #[must_use]
    pub fn with_meta(mut self, meta: Meta) -> Self {
        self.meta.to_mut().push(meta);
        self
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
            output: Type::native(<S::Output as crate::raw::Reflect>::INFO),
            meta: Cow::Borrowed(meta),
            body: match shim {
                Some(shim) => Body::Native(AnyFn::new(shim), call::by_values::<S>),
                None => Body::Missing,
            },
            is_override,
            class: None,
        }
    }

    /// The name under which it is found, and stored in dynamic delegates.
    pub fn name(&self) -> &Name {
        &self.name
    }

    /// Its specifiers.
    pub fn flags(&self) -> FunctionFlags {
        self.flags
    }

    /// Its parameters, without the receiver.
    pub fn parameters(&self) -> &[Field] {
        &self.parameters
    }

    /// The type of its result, without any `Result` around it.
    pub fn output(&self) -> &Type {
        &self.output
    }

    /// Its docs, category, aliases and other metadata.
    pub fn metadata(&self) -> Metadata<'_> {
        Metadata(&self.meta)
    }

    /// The class or interface whose body a call runs. `None` until the function is part of a class.
    pub fn implemented_by(&self) -> Option<ClassId> {
        self.class
    }

    /// Whether values of these types pass in and out unchanged.
    #[doc(hidden)]
    pub fn has_signature<'a>(
        &self,
        parameters: impl ExactSizeIterator<Item = &'a Type>,
        output: &Type,
    ) -> bool {
        parameters.len() == self.parameters.len()
            && parameters.zip(self.parameters()).all(|(given, own)| given.has_shape_of(own.ty()))
            && output.has_shape_of(&self.output)
    }
}

/// Writes the signature, such as `heal(amount: f32) -> bool`.
impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters: Vec<_> = self.parameters.iter().map(|field| format!("{field:?}")).collect();
        write!(f, "{}({})", self.name, parameters.join(", "))?;
        if self.output.is::<()>() { Ok(()) } else { write!(f, " -> {}", self.output) }
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
