//! The description of a reflected function.

use super::AnyFn;
use crate::base::{ClassId, FunctionFlags, Name};
use crate::reflect::{Field, Meta, Metadata, Type};
use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

#[derive(Clone)]
pub(crate) enum Body {
    /// An interface's function that has no default.
    Missing,
    /// The function's shim, and what converts dynamic arguments for it.
    Native(AnyFn, AnyFn),
    /// The runtime's closure.
    Dynamic(Arc<dyn std::any::Any + Send + Sync>),
}

/// Describes a function of a class or interface.
#[doc(alias("UFunction"))]
#[derive(Clone)]
pub struct Function {
    pub(crate) name: Name,
    pub(crate) flags: FunctionFlags,
    pub(crate) parameters: Cow<'static, [Field]>,
    pub(crate) output: Type,
    pub(crate) meta: Cow<'static, [Meta]>,
    pub(crate) body: Body,
    pub(crate) is_override: bool,
    /// The class whose body this is. Known once the function is in a class.
    pub(crate) class: Option<ClassId>,
}

impl Function {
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
