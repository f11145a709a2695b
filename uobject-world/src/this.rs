//! The calls that worlds add to the object that a hook runs on.

use crate::{
    Actor, Component, ComponentBuilder, InWorld, RuntimeWorlds, Sequence, SpawnBuilder, Subsystem,
    Timer, TimerId, subsystems,
};
use uobject_core::{FunctionRef, IsA, Obj, Outcome, Result, This, UClass};

mod sealed {
    pub trait Sealed {}
    impl<T> Sealed for uobject_core::This<'_, T> {}
}

/// The commonest of [`RuntimeWorlds`]' calls, for the object that a hook or function runs on.
pub trait ThisInWorld<T>: sealed::Sealed {
    /// Starts to describe a new actor in this object's world.
    fn spawn_actor<U: UClass + IsA<Actor>>(&mut self) -> SpawnBuilder<'_, U>;

    /// Starts to describe another component for this actor.
    fn add_component<U: UClass + IsA<Component>>(&mut self) -> ComponentBuilder<'_, U>
    where
        T: IsA<Actor>;

    /// As [`RuntimeWorlds::set_timer`].
    fn set_timer<R: Outcome>(
        &mut self,
        timer: Timer,
        callback: impl FnMut(This<'_, T>) -> R + Send + 'static,
    ) -> Result<TimerId>;

    /// As [`RuntimeWorlds::call_later`].
    fn call_later<C: ?Sized, R>(
        &mut self,
        timer: Timer,
        function: FunctionRef<C, fn() -> R>,
    ) -> Result<TimerId>
    where
        T: IsA<C>;

    /// The game's or this world's one instance of `S`.
    fn subsystem<S: UClass + IsA<Subsystem>>(&mut self) -> Result<Obj<S>>;

    /// Makes the function that this is called in a sequence, which can wait. Give that function's own constant.
    /// Calling the function starts the sequence anew, and its first step runs when timers next fire.
    fn sequence<C: ?Sized, R>(&mut self, function: FunctionRef<C, fn() -> R>) -> Sequence<'_, T>
    where
        T: IsA<C>;

    /// Destroys this actor. It can still be read and written until the hook returns.
    fn destroy(&mut self) -> Result<()>
    where
        T: IsA<Actor>;
}

impl<T: UClass + IsA<InWorld>> ThisInWorld<T> for This<'_, T> {
    fn spawn_actor<U: UClass + IsA<Actor>>(&mut self) -> SpawnBuilder<'_, U> {
        let context = self.handle();
        self.rt_mut().spawn_actor(context)
    }

    fn add_component<U: UClass + IsA<Component>>(&mut self) -> ComponentBuilder<'_, U>
    where
        T: IsA<Actor>,
    {
        let actor = self.handle();
        self.rt_mut().add_component(actor)
    }

    fn set_timer<R: Outcome>(
        &mut self,
        timer: Timer,
        callback: impl FnMut(This<'_, T>) -> R + Send + 'static,
    ) -> Result<TimerId> {
        let object = self.handle();
        self.rt_mut().set_timer(object, timer, callback)
    }

    fn call_later<C: ?Sized, R>(
        &mut self,
        timer: Timer,
        function: FunctionRef<C, fn() -> R>,
    ) -> Result<TimerId>
    where
        T: IsA<C>,
    {
        let object = self.handle();
        self.rt_mut().call_later(object, timer, function)
    }

    fn subsystem<S: UClass + IsA<Subsystem>>(&mut self) -> Result<Obj<S>> {
        let context = self.handle().erase();
        subsystems::typed(self.rt_mut(), Some(context))
    }

    fn sequence<C: ?Sized, R>(&mut self, function: FunctionRef<C, fn() -> R>) -> Sequence<'_, T>
    where
        T: IsA<C>,
    {
        let object = self.handle();
        Sequence::new(self.rt_mut(), object, function)
    }

    fn destroy(&mut self) -> Result<()>
    where
        T: IsA<Actor>,
    {
        let actor = self.handle();
        self.rt_mut().destroy_actor(actor)
    }
}
