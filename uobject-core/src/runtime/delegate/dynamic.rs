//! Delegates that hold an object and the name of a function, and so can be properties.

use crate::base::{IsA, Name, Obj, Object, Result};
use crate::class::ReflectedSignature;
use crate::reflect::WeakObj;
use crate::runtime::{BindingId, Broadcast, DelegatePlace, Execute, FunctionRef, Runtime};
use std::fmt;
use std::marker::PhantomData;
use uobject_derive::UStruct;

#[allow(unsafe_code, reason = "the derive's output counts as our own code in this crate")]
mod described {
    use super::*;

    /// One listener of a dynamic delegate.
    #[derive(UStruct, Clone, Debug, Default, Eq)]
    #[ustruct(module = "CoreUObject")]
    pub struct Binding {
        /// The object to call. It is not kept alive.
        #[uproperty(edit_anywhere, instanced)]
        pub object: WeakObj,
        /// The function to call on it.
        #[uproperty(edit_anywhere)]
        pub function: Name,
        /// Tells a broadcast that a listener was unbound and bound anew.
        pub(super) id: Option<BindingId>,
    }
}
pub use described::Binding;

impl PartialEq for Binding {
    fn eq(&self, other: &Self) -> bool {
        (self.object, &self.function) == (other.object, &other.function)
    }
}

impl Binding {
    pub(super) fn new<T: ?Sized>(object: Obj<T>, function: &Name) -> Self {
        Self {
            object: object.erase().into(),
            function: function.clone(),
            id: Some(BindingId::next()),
        }
    }

    /// The object and the present name of its function. If that is missing, warns once: the binding
    /// came from a file, and must neither silence the other listeners nor be lost.
    pub(crate) fn resolve(&self, rt: &mut Runtime) -> Option<(Obj, Name)> {
        let object = self.object.get(rt)?;
        let class = rt.class_at(object.slot());
        match rt.require_function(class, &self.function) {
            Ok(function) => Some((object, function.name().clone())),
            Err(missing) => {
                let key = format!("binding {} {}", class.path(), self.function);
                rt.warn_once(key, |rt| {
                    rt.blame(object, missing.while_doing("a listener is skipped")).to_string()
                });
                None
            }
        }
    }

    /// Calls each of the bindings that `place` has now, unless it has gone from there by its turn.
    pub(crate) fn call_each(
        rt: &mut Runtime,
        place: impl DelegatePlace<Vec<Self>>,
        mut call: impl FnMut(&mut Runtime, Obj, Name) -> Result<()>,
    ) -> Result<()> {
        let mut bindings = std::mem::take(place(rt)?);
        bindings.retain(|binding| binding.object.get(rt).is_some());
        place(rt)?.clone_from(&bindings);
        // Bindings keep their order and only move forward, so the next is at this position or before.
        let mut latest = 0;
        for binding in &bindings {
            let Some(position) = place(rt)?
                .iter()
                .take(latest + 1)
                .rposition(|bound| bound == binding && bound.id == binding.id)
            else {
                continue;
            };
            latest = position + 1;
            binding.resolve(rt).map_or(Ok(()), |(object, function)| call(rt, object, function))?;
        }
        Ok(())
    }
}

/// A property that holds any number of functions to call, with a signature such as `fn(f32)`.
/// See [`Runtime::broadcast`].
#[doc(alias("DECLARE_DYNAMIC_MULTICAST_DELEGATE"))]
pub struct DynamicMulticast<S> {
    pub(crate) bindings: Vec<Binding>,
    signature: PhantomData<S>,
}

/// A property that holds at most one function to call, with a signature such as `fn(f32) -> bool`.
/// See [`Runtime::execute`].
pub struct DynamicDelegate<S> {
    pub(crate) binding: Option<Binding>,
    signature: PhantomData<S>,
}

impl<S> DynamicMulticast<S> {
    /// Adds a function of `object`, such as `Hud::SHOW_HIT_FN`, unless it is bound already.
    pub fn bind<C: ?Sized>(
        &mut self,
        object: Obj<impl IsA<C> + ?Sized>,
        function: FunctionRef<C, S>,
    ) {
        let binding = Binding::new(object, function.name());
        if !self.bindings.contains(&binding) {
            self.bindings.push(binding);
        }
    }

    /// Removes a function of `object`, and says whether it was bound.
    pub fn unbind<C: ?Sized>(
        &mut self,
        object: Obj<impl IsA<C> + ?Sized>,
        function: FunctionRef<C, S>,
    ) -> bool {
        let binding = Binding::new(object, function.name());
        self.bindings.extract_if(.., |bound| *bound == binding).count() > 0
    }

    /// Removes every function of `object`, and says whether there were any.
    pub fn unbind_object<T: ?Sized>(&mut self, object: Obj<T>) -> bool {
        self.bindings.extract_if(.., |bound| bound.object == object.erase().into()).count() > 0
    }

    /// Removes every listener.
    pub fn clear(&mut self) {
        self.bindings.clear();
    }

    /// The listeners, in order. Those of dead objects stay until the next broadcast.
    pub fn bindings(&self) -> &[Binding] {
        &self.bindings
    }
}

impl<S: ReflectedSignature<Arguments: Clone, Output = ()>> Broadcast for DynamicMulticast<S> {
    type Arguments = S::Arguments;

    fn broadcast(
        rt: &mut Runtime,
        place: impl DelegatePlace<Self>,
        arguments: S::Arguments,
    ) -> Result<()> {
        fn bindings<S: 'static>(
            place: impl DelegatePlace<DynamicMulticast<S>>,
        ) -> impl Fn(&mut Runtime) -> Result<&mut Vec<Binding>> {
            move |rt| Ok(&mut place(rt)?.bindings)
        }
        Binding::call_each(rt, bindings(place), |rt, object, function| {
            rt.call(object, &FunctionRef::<Object, S>::named(function, None), arguments.clone())
        })
    }
}

impl<S> DynamicDelegate<S> {
    /// Sets the listener to a function of `object`, such as `Lock::ACCEPTS_FN`.
    pub fn bind<C: ?Sized>(
        &mut self,
        object: Obj<impl IsA<C> + ?Sized>,
        function: FunctionRef<C, S>,
    ) {
        self.binding = Some(Binding::new(object, function.name()));
    }

    /// Removes the listener.
    pub fn unbind(&mut self) {
        self.binding = None;
    }

    /// Whether it has a listener whose object is alive.
    pub fn is_bound(&self, rt: &Runtime) -> bool {
        self.binding.as_ref().is_some_and(|binding| binding.object.get(rt).is_some())
    }
}

impl<S: ReflectedSignature> Execute for DynamicDelegate<S> {
    type Arguments = S::Arguments;
    type Output = S::Output;

    fn execute(
        rt: &mut Runtime,
        place: impl DelegatePlace<Self>,
        arguments: S::Arguments,
    ) -> Result<Option<S::Output>> {
        let Some(binding) =
            place(rt)?.binding.clone().filter(|binding| binding.object.get(rt).is_some())
        else {
            return place(rt).map(Self::unbind).map(|()| None);
        };
        let Some((object, function)) = binding.resolve(rt) else { return Ok(None) };
        rt.call(object, &FunctionRef::<Object, S>::named(function, None), arguments).map(Some)
    }
}

/// Implements the usual traits without the bound on `S` that a derive would add.
macro_rules! like_its_field {
    ($($delegate:ident.$field:ident),*) => {$(
        impl<S> Default for $delegate<S> {
            fn default() -> Self {
                Self { $field: Default::default(), signature: PhantomData }
            }
        }

        impl<S> Clone for $delegate<S> {
            fn clone(&self) -> Self {
                Self { $field: self.$field.clone(), signature: PhantomData }
            }
        }

        impl<S> PartialEq for $delegate<S> {
            fn eq(&self, other: &Self) -> bool {
                self.$field == other.$field
            }
        }

        impl<S> fmt::Debug for $delegate<S> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(stringify!($delegate)).field(&self.$field).finish()
            }
        }
    )*};
}
like_its_field!(DynamicMulticast.bindings, DynamicDelegate.binding);
