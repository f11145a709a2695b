//! Delegates: lists of listeners that an object keeps in its fields.

mod by_name;
#[allow(unsafe_code, reason = "a descriptor vouches for its offsets")]
mod descriptors;
mod dynamic;
mod native;

pub use dynamic::{Binding, DynamicDelegate, DynamicMulticast};
pub use native::{BindingId, Delegate, Multicast};

use crate::base::{Obj, Result};
use crate::reflect::UClass;
use crate::runtime::{Runtime, This};

/// What a closure without a result returns: nothing, or `Result<()>`.
#[diagnostic::on_unimplemented(
    message = "the closure must return nothing or `uobject::Result<()>`, not `{Self}`"
)]
pub trait Outcome {
    #[doc(hidden)]
    fn into_result(self) -> Result<()>;
}

impl Outcome for () {
    #[inline]
    fn into_result(self) -> Result<()> {
        Ok(())
    }
}

impl Outcome for Result<()> {
    #[inline]
    fn into_result(self) -> Result<()> {
        self
    }
}

/// Finds a delegate in the runtime again, after listeners have had their way with it.
#[doc(hidden)]
pub trait DelegatePlace<D>: Fn(&mut Runtime) -> Result<&mut D> {}

impl<D, F: Fn(&mut Runtime) -> Result<&mut D>> DelegatePlace<D> for F {}

fn place<T: UClass, D: 'static>(
    sender: Obj<T>,
    field: impl Fn(&mut T) -> &mut D,
) -> impl Fn(&mut Runtime) -> Result<&mut D> {
    move |rt| rt.try_get_mut(sender).map(&field)
}

/// A [`Multicast`] or [`DynamicMulticast`].
pub trait Broadcast: Sized + 'static {
    /// The tuple that each listener is given.
    type Arguments;

    #[doc(hidden)]
    fn broadcast(
        rt: &mut Runtime,
        place: impl DelegatePlace<Self>,
        arguments: Self::Arguments,
    ) -> Result<()>;
}

/// A [`Delegate`] or [`DynamicDelegate`].
pub trait Execute: Sized + 'static {
    /// The tuple that the listener is given.
    type Arguments;
    /// What it gives back.
    type Output;

    #[doc(hidden)]
    fn execute(
        rt: &mut Runtime,
        place: impl DelegatePlace<Self>,
        arguments: Self::Arguments,
    ) -> Result<Option<Self::Output>>;
}

/// Delegates.
impl Runtime {
    /// Calls the listeners of one of the sender's delegates, in the order in which they were bound:
    /// `rt.broadcast(wolf, |wolf| &mut wolf.on_death, (killer,))`.
    ///
    /// One that is bound meanwhile waits for the next broadcast. One that is unbound, or whose object
    /// dies, before its turn is skipped. The first error ends the broadcast.
    #[inline]
    pub fn broadcast<T: UClass, D: Broadcast>(
        &mut self,
        sender: Obj<T>,
        delegate: impl Fn(&mut T) -> &mut D,
        arguments: D::Arguments,
    ) -> Result<()> {
        self.nested(sender.erase(), |rt| D::broadcast(rt, place(sender, delegate), arguments))
    }

    /// Calls the listener of a single delegate. `None` if it has none, or that one's object is dead.
    pub fn execute<T: UClass, D: Execute>(
        &mut self,
        sender: Obj<T>,
        delegate: impl Fn(&mut T) -> &mut D,
        arguments: D::Arguments,
    ) -> Result<Option<D::Output>> {
        self.nested(sender.erase(), |rt| D::execute(rt, place(sender, delegate), arguments))
    }
}

impl<T: UClass> This<'_, T> {
    /// As [`Runtime::broadcast`], from this object.
    pub fn broadcast<D: Broadcast>(
        &mut self,
        delegate: impl Fn(&mut T) -> &mut D,
        arguments: D::Arguments,
    ) -> Result<()> {
        let sender = self.handle();
        self.rt_mut().broadcast(sender, delegate, arguments)
    }

    /// As [`Runtime::execute`], from this object.
    pub fn execute<D: Execute>(
        &mut self,
        delegate: impl Fn(&mut T) -> &mut D,
        arguments: D::Arguments,
    ) -> Result<Option<D::Output>> {
        let sender = self.handle();
        self.rt_mut().execute(sender, delegate, arguments)
    }
}
