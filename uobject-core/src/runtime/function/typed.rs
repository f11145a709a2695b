//! Calls whose types are checked beforehand.

use super::Shim;
use crate::base::{ClassId, IsA, Name, Obj, Object, Result};
use crate::class::{Arguments, Class, FunctionKey, ReflectedSignature};
use crate::reflect::{Reflect, Type, UClass, ValueMut};
use crate::runtime::{Runtime, This, is_listed};
use crate::{bail, error};
use std::marker::PhantomData;

/// Names a function with the signature `S`, of the class or interface `C`.
///
/// `#[ufunction] fn heal` defines one as the constant `HEAL_FN`, and [`Runtime::function`] makes one
/// from a name. A call through it reaches the override of the object's class.
pub struct FunctionRef<C: ?Sized, S> {
    name: Name,
    key: FunctionKey,
    /// Where `class` had it when it was resolved.
    position: Option<usize>,
    /// The class that it was resolved for, if that is more than `C` says.
    class: Option<ClassId>,
    types: PhantomData<(fn() -> C, S)>,
}

impl<C: ?Sized, S> FunctionRef<C, S> {
    #[doc(hidden)]
    pub const fn native(name: &'static str) -> Self {
        Self {
            name: Name::from_static(name),
            key: FunctionKey::of(name),
            position: None,
            class: None,
            types: PhantomData,
        }
    }

    pub(crate) fn named(name: Name, class: Option<ClassId>) -> Self {
        Self { key: FunctionKey::of(&name), name, position: None, class, types: PhantomData }
    }

    /// The function's name.
    pub fn name(&self) -> &Name {
        &self.name
    }
}

impl<C: ?Sized, S> Clone for FunctionRef<C, S> {
    fn clone(&self) -> Self {
        Self { name: self.name.clone(), ..*self }
    }
}

impl<C: ?Sized, S> std::fmt::Debug for FunctionRef<C, S> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("FunctionRef").field(&self.name).finish()
    }
}

/// What a function is called on: a handle, or [`This::parent`].
#[diagnostic::on_unimplemented(
    message = "this function is called on a handle, and `{Self}` is none",
    note = "a call on the object itself would skip any override: write `handle.function(arguments, &mut rt)`",
    note = "inside a function, take `this: This<Self>` and write `this.handle().function(arguments, this.rt_mut())`"
)]
pub trait Receiver: Copy {
    /// The class or interface that the object is known to be.
    type Class: ?Sized;

    #[doc(hidden)]
    fn object(self) -> Obj;

    /// The class whose table has the body to run.
    #[doc(hidden)]
    fn dispatching_class<'a>(self, rt: &'a Runtime, function: &str) -> Result<&'a Class>;
}

impl<T: ?Sized> Receiver for Obj<T> {
    type Class = T;

    #[inline]
    fn object(self) -> Obj {
        self.erase()
    }

    #[inline]
    fn dispatching_class<'a>(self, rt: &'a Runtime, _: &str) -> Result<&'a Class> {
        rt.class_of(self)
    }
}

/// An object, with its functions as they are before the class `T` overrides them.
pub struct Parent<T>(Obj<T>);

impl<T> Clone for Parent<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Parent<T> {}

impl<T> std::fmt::Debug for Parent<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Parent").field(&self.0).finish()
    }
}

impl<T: UClass> Receiver for Parent<T> {
    type Class = T;

    fn object(self) -> Obj {
        self.0.erase()
    }

    fn dispatching_class<'a>(self, rt: &'a Runtime, function: &str) -> Result<&'a Class> {
        rt.slot(self.0)?;
        Ok(&rt[rt.overridden_class(rt.native_class(T::info())?, function)?])
    }
}

impl<T: UClass> This<'_, T> {
    /// Lets an override call the body that it replaces: `this.parent().roar(volume, this.rt_mut())`.
    pub fn parent(&self) -> Parent<T> {
        Parent(self.handle())
    }
}

impl Runtime {
    /// Resolves a function of `class`, and checks that its signature is `S`, such as `fn(f32) -> bool`.
    pub fn function<S: ReflectedSignature>(
        &self,
        class: ClassId,
        name: &str,
    ) -> Result<FunctionRef<Object, S>> {
        let function = self.require_function(self.classes.get(class)?, name)?;
        let (parameters, output) = (S::Arguments::types(), Type::described::<S::Output>());
        if !function.has_signature(parameters.iter(), output) {
            let parameters: Vec<_> = parameters.iter().map(Type::to_string).collect();
            bail!(
                TypeMismatch,
                "`{}.{function}` is not a `fn({}) -> {output}`",
                self[class].name(),
                parameters.join(", ")
            );
        }
        let named = FunctionRef::named(function.name.clone(), Some(class));
        Ok(FunctionRef { position: self[class].functions.position(named.key), ..named })
    }

    /// Calls a function with a tuple of arguments.
    #[inline(always)]
    pub fn call<C: ?Sized, S: ReflectedSignature>(
        &mut self,
        receiver: impl Receiver<Class: IsA<C>>,
        function: &FunctionRef<C, S>,
        arguments: S::Arguments,
    ) -> Result<S::Output> {
        let object = receiver.object();
        let class = receiver.dispatching_class(self, &function.name)?;
        if let Some(required) = function.class.filter(|&required| required != class.id()) {
            self.require_receiver(object, required)?;
        }
        match class.functions.shim::<Shim<S>>(function.key, function.position) {
            Some(shim) => self.nested(object, |rt| shim(rt, object, arguments)),
            None => self.call_converting::<S>(class.id(), object, &function.name, arguments),
        }
    }

    #[inline]
    fn require_receiver(&self, object: Obj, required: ClassId) -> Result<()> {
        let (class, required) = (self.class_at(object.slot()), self.classes.get(required)?);
        if !class.is_a(required) {
            return Err(self.blame(
                object,
                error!(
                    WrongClass,
                    "the function is of `{}`, not of `{}`",
                    required.path(),
                    class.path()
                ),
            ));
        }
        Ok(())
    }

    /// The body was made at run time, or takes its references as other classes.
    #[inline(never)]
    fn call_converting<S: ReflectedSignature>(
        &mut self,
        class: ClassId,
        object: Obj,
        name: &str,
        arguments: S::Arguments,
    ) -> Result<S::Output> {
        let routes = self.class_at(object.slot()).id() == class;
        let value = self.call_as(class, object, name, &arguments.to_values(), routes)?;
        let mut output = S::Output::initial();
        self.pass(ValueMut::new(&mut output), &value).map_err(|error| {
            self.blame(object, error.while_doing(format_args!("the result of `{name}`")))
        })?;
        Ok(output)
    }
}

/// What an overridable function gives its overrides, so that they compile only with its signature.
#[doc(hidden)]
pub struct Overridable<S>(pub PhantomData<S>);

/// The message of the first required function that is not given.
#[doc(hidden)]
pub const fn missing_function<'a>(
    mut required: &[(&str, &'a str)],
    given: &[&str],
) -> Option<&'a str> {
    while let [(name, message), rest @ ..] = required {
        if !is_listed(name, given) {
            return Some(message);
        }
        required = rest;
    }
    None
}
