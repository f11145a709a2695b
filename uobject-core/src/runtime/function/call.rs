//! Calls with dynamic values.

use super::{ByValues, Closure, Shim};
use crate::base::{ClassId, Error, Obj, Result};
use crate::class::{AnyFn, Arguments, Body, Class, Function, ReflectedSignature};
use crate::reflect::{OwnedValue, Type, Value, ValueMut, ValueRef};
use crate::runtime::Runtime;
use crate::{bail, error};

/// What the body of a function that is made at run time is given.
pub struct Call<'a> {
    rt: &'a mut Runtime,
    object: Obj,
    arguments: &'a [Value],
    function: &'a Function,
}

impl<'a> Call<'a> {
    /// The object that the function was called on.
    pub fn object(&self) -> Obj {
        self.object
    }

    /// One value for each parameter, converted to its type.
    pub fn arguments(&self) -> &'a [Value] {
        self.arguments
    }

    /// The runtime.
    pub fn rt(&self) -> &Runtime {
        self.rt
    }

    /// The runtime, to change objects and make more calls.
    pub fn rt_mut(&mut self) -> &mut Runtime {
        self.rt
    }

    /// Calls the body that this one overrides.
    pub fn call_parent(&mut self, arguments: &[Value]) -> Result<Value> {
        let class = self.function.class.expect("a function is called through its class");
        self.rt.call_inherited(class, self.object, &self.function.name, arguments)
    }
}

impl std::fmt::Debug for Call<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Call")
            .field("function", self.function)
            .field("arguments", &self.arguments)
            .finish_non_exhaustive()
    }
}

pub(super) fn by_values<S: ReflectedSignature>(
    shim: AnyFn,
    rt: &mut Runtime,
    object: Obj,
    values: &[Value],
) -> Result<Result<Value>, (usize, Error)> {
    let shim = shim.get::<Shim<S>>().expect("stored with its own signature");
    let arguments = S::Arguments::build(|position, target| {
        rt.pass(target, &values[position]).map_err(|error| (position, error))
    })?;
    Ok(rt
        .nested(object, |rt| shim(rt, object, arguments))
        .map(|output| ValueRef::new(&output).to_value()))
}

fn bad_argument(function: &Function, position: usize, error: Error) -> Error {
    let name = function.parameters[position].name();
    error.while_doing(format_args!("the argument `{name}` of `{function}`"))
}

/// Functions.
impl Runtime {
    /// Calls a function of the object's class. The arguments are converted wherever nothing is lost.
    pub fn call_by_name<T: ?Sized>(
        &mut self,
        object: Obj<T>,
        name: &str,
        arguments: &[Value],
    ) -> Result<Value> {
        let class = self.class_of(object)?.id();
        self.call_as(class, object.erase(), name, arguments, true)
    }

    /// A function by its name, an alias or a name that a redirect leads from.
    #[inline]
    pub fn require_function<'a>(&self, class: &'a Class, name: &str) -> Result<&'a Function> {
        if let Some(function) = class.find_function(name) {
            return Ok(function);
        }
        let renamed = self
            .extensions
            .config
            .as_ref()
            .map(|config| config.renamed_function(self, class, name))
            .transpose()?;
        renamed.and_then(|renamed| class.find_function(&renamed)).ok_or_else(|| {
            error!(UnknownFunction, "`{}` has no function `{name}`", class.name())
                .suggest(name, class.functions.names())
        })
    }

    /// The class whose body of `name` is the one that `class` overrides: its parent, or else the interface.
    pub(super) fn overridden_class(&self, class: ClassId, name: &str) -> Result<ClassId> {
        let class = &self[class];
        let mut above = class.parent().into_iter().chain(class.interfaces().iter().copied());
        above.find(|&above| self[above].find_function(name).is_some()).ok_or_else(|| {
            error!(UnknownFunction, "`{}` inherits no function `{name}`", class.name())
        })
    }

    /// Calls the body of `name` that `class` inherits.
    pub(crate) fn call_inherited(
        &mut self,
        class: ClassId,
        object: Obj,
        name: &str,
        arguments: &[Value],
    ) -> Result<Value> {
        self.slot(object)?;
        self.call_as(self.overridden_class(class, name)?, object, name, arguments, false)
    }

    /// Calls the function as `class` has it, on an object of that class or a subclass. A call of the
    /// parent's body is part of one that has been routed, and is not routed again.
    pub(crate) fn call_as(
        &mut self,
        class: ClassId,
        object: Obj,
        name: &str,
        arguments: &[Value],
        routes: bool,
    ) -> Result<Value> {
        self.try_call_as(class, object, name, arguments, routes)
            .map_err(|error| self.blame(object, error))
    }

    fn try_call_as(
        &mut self,
        class: ClassId,
        object: Obj,
        name: &str,
        arguments: &[Value],
        routes: bool,
    ) -> Result<Value> {
        let function = self.require_function(&self[class], name)?;
        let (wanted, given) = (function.parameters.len(), arguments.len());
        if given != wanted {
            bail!(
                TypeMismatch,
                "`{function}` takes {wanted} argument{}, not {given}",
                if wanted == 1 { "" } else { "s" }
            );
        }
        if let Some(router) =
            self.extensions.router.as_ref().filter(|_| routes && function.flags.is_remote())
        {
            let typed = |(position, value): (usize, _)| {
                let mut typed = OwnedValue::default_of(function.parameters[position].ty());
                self.pass(typed.as_mut(), value)
                    .map_err(|error| bad_argument(function, position, error))?;
                Ok(typed)
            };
            if !router.route(
                self,
                object,
                function,
                arguments.iter().enumerate().map(typed).collect::<Result<_>>()?,
            )? {
                return Ok(().into());
            }
        }
        match &function.body {
            Body::Missing => {
                bail!(InvalidOperation, "`{}` gives `{function}` no body", self[class].name())
            }
            &Body::Native(shim, by_values) => {
                let by_values = by_values.get::<ByValues>().expect("stored as that");
                by_values(shim, self, object, arguments).or_else(|(position, error)| {
                    Err(bad_argument(self.require_function(&self[class], name)?, position, error))
                })?
            }
            Body::Dynamic(body) => {
                let (body, function) = (body.clone(), &function.clone());
                let body = body.downcast_ref::<Closure>().expect("stored as that");
                let convert = |(position, value): (usize, _)| {
                    self.converted(function.parameters[position].ty(), value)
                        .map_err(|error| bad_argument(function, position, error))
                };
                let arguments =
                    &arguments.iter().enumerate().map(convert).collect::<Result<Vec<_>>>()?;
                let output =
                    self.nested(object, |rt| body(Call { rt, object, arguments, function }))?;
                self.converted(&function.output, &output)
                    .map_err(|error| error.while_doing(format_args!("the result of `{function}`")))
            }
        }
    }

    /// Writes an argument or result.
    #[inline]
    pub(super) fn pass(&self, mut target: ValueMut<'_>, value: &Value) -> Result<()> {
        self.assign_value(target.reborrow(), value)?;
        if target.as_ref().is_emptied_element() {
            bail!(TypeMismatch, "`None` does not fit `{}`", target.ty());
        }
        Ok(())
    }

    /// `value` as it is after conversion to the type `ty`.
    pub fn converted(&self, ty: &Type, value: &Value) -> Result<Value> {
        let mut typed = OwnedValue::default_of(ty);
        self.pass(typed.as_mut(), value)?;
        Ok(typed.as_ref().to_value())
    }
}
