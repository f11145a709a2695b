//! Delegates that hold closures. They are plain fields, neither saved nor copied.

use crate::base::{Obj, Result};
use crate::class::Signature;
use crate::reflect::UClass;
use crate::runtime::{Broadcast, DelegatePlace, Execute, Outcome, Runtime, This};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// Identifies a closure in a [`Multicast`], to unbind it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BindingId(u64);

impl BindingId {
    pub(super) fn next() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Relaxed))
    }
}

type Closure<S> = dyn Fn(&mut Runtime, <S as Signature>::Arguments) -> Result<<S as Signature>::Output>
    + Send
    + Sync;

struct Listener<F: ?Sized> {
    id: BindingId,
    object: Option<Obj>,
    /// A broadcast works on a copy of the list, and learns of an unbinding here.
    is_bound: AtomicBool,
    closure: F,
}

type Shared<S> = Arc<Listener<Closure<S>>>;

impl<F> Listener<F> {
    fn new(object: Option<Obj>, closure: F) -> Arc<Self> {
        Arc::new(Self { id: BindingId::next(), object, is_bound: true.into(), closure })
    }
}

impl<F: ?Sized> Listener<F> {
    #[inline]
    fn is_alive(&self, rt: &Runtime) -> bool {
        self.object.is_none_or(|object| rt.is_valid(object))
    }
}

/// Any number of closures, with a signature such as `fn(f32)`. See [`Runtime::broadcast`].
#[doc(alias("DECLARE_MULTICAST_DELEGATE"))]
pub struct Multicast<S: Signature>(Option<Arc<Vec<Shared<S>>>>);

/// At most one closure, with a signature such as `fn(f32) -> bool`. See [`Runtime::execute`].
#[doc(alias("DECLARE_DELEGATE"))]
pub struct Delegate<S: Signature>(Option<Shared<S>>);

macro_rules! binding {
    ($($type:ident $index:tt)*) => {
        #[allow(unused_variables)]
        impl<$($type: 'static),*> Multicast<fn($($type),*)> {
            /// Adds a listener.
            pub fn bind<R: Outcome>(&mut self, listener: impl Fn(&mut Runtime, $($type),*) -> R + Send + Sync + 'static) -> BindingId {
                self.add(Listener::new(None, move |rt: &mut Runtime, all: ($($type,)*)| listener(rt, $(all.$index),*).into_result()))
            }

            /// Adds a listener that lasts while `object` does, and does not keep it alive.
            pub fn bind_to<T: UClass, R: Outcome>(
                &mut self,
                object: Obj<T>,
                listener: impl Fn(This<'_, T>, $($type),*) -> R + Send + Sync + 'static,
            ) -> BindingId {
                let object = object.erase();
                self.add(Listener::new(Some(object), move |rt: &mut Runtime, all: ($($type,)*)| {
                    listener(This::new(rt, object), $(all.$index),*).into_result()
                }))
            }
        }

        #[allow(unused_variables)]
        impl<$($type: 'static,)* R: 'static> Delegate<fn($($type),*) -> R> {
            /// Sets the listener.
            pub fn bind(&mut self, listener: impl Fn(&mut Runtime, $($type),*) -> Result<R> + Send + Sync + 'static) {
                self.0 = Some(Listener::new(None, move |rt: &mut Runtime, all: ($($type,)*)| listener(rt, $(all.$index),*)));
            }

            /// Sets a listener that lasts while `object` does, and does not keep it alive.
            pub fn bind_to<T: UClass>(
                &mut self,
                object: Obj<T>,
                listener: impl Fn(This<'_, T>, $($type),*) -> Result<R> + Send + Sync + 'static,
            ) {
                let object = object.erase();
                self.0 = Some(Listener::new(Some(object), move |rt: &mut Runtime, all: ($($type,)*)| {
                    listener(This::new(rt, object), $(all.$index),*)
                }));
            }
        }
    };
}
crate::class::for_each_arity!(binding);

impl<S: Signature> Multicast<S> {
    fn add(&mut self, listener: Shared<S>) -> BindingId {
        let id = listener.id;
        Arc::make_mut(self.0.get_or_insert_default()).push(listener);
        id
    }

    /// As `bind`, for generic code: the listener gets the arguments as a tuple.
    pub fn bind_tuple<R: Outcome>(
        &mut self,
        listener: impl Fn(&mut Runtime, S::Arguments) -> R + Send + Sync + 'static,
    ) -> BindingId
    where
        S: Signature<Output = ()>,
    {
        self.add(Listener::new(None, move |rt: &mut Runtime, all| listener(rt, all).into_result()))
    }

    /// Says whether there were any.
    fn remove(&mut self, is_removed: impl Fn(&Shared<S>) -> bool) -> bool {
        let before = self.len();
        if let Some(listeners) = &mut self.0 {
            for removed in Arc::make_mut(listeners).extract_if(.., |listener| is_removed(listener))
            {
                removed.is_bound.store(false, Relaxed);
            }
        }
        self.len() < before
    }

    /// Removes a listener, and says whether it was there.
    pub fn unbind(&mut self, binding: BindingId) -> bool {
        self.remove(|listener| listener.id == binding)
    }

    /// Removes the listeners that are tied to `object`, and says whether there were any.
    pub fn unbind_object<T: ?Sized>(&mut self, object: Obj<T>) -> bool {
        self.remove(|listener| listener.object == Some(object.erase()))
    }

    /// Removes every listener.
    pub fn clear(&mut self) {
        self.remove(|_| true);
    }

    /// The number of listeners. Those of dead objects count until the next broadcast.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |listeners| listeners.len())
    }

    /// Whether it has no listeners.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl<S: Signature<Arguments: Clone, Output = ()>> Broadcast for Multicast<S> {
    type Arguments = S::Arguments;

    #[inline]
    fn broadcast(
        rt: &mut Runtime,
        place: impl DelegatePlace<Self>,
        arguments: S::Arguments,
    ) -> Result<()> {
        let Some(listeners) = place(rt)?.0.clone() else { return Ok(()) };
        let mut has_dead = false;
        let result = listeners
            .iter()
            .filter(|listener| listener.is_bound.load(Relaxed))
            .try_for_each(|listener| {
                if listener.is_alive(rt) {
                    return (listener.closure)(rt, arguments.clone());
                }
                listener.is_bound.store(false, Relaxed);
                has_dead = true;
                Ok(())
            });
        drop(listeners);
        if has_dead && let Ok(delegate) = place(rt) {
            delegate.remove(|listener| !listener.is_bound.load(Relaxed));
        }
        result
    }
}

impl<S: Signature> Delegate<S> {
    /// Removes the listener.
    pub fn unbind(&mut self) {
        self.0 = None;
    }

    /// Whether it has a listener whose object, if it has one, is alive.
    pub fn is_bound(&self, rt: &Runtime) -> bool {
        self.0.as_ref().is_some_and(|listener| listener.is_alive(rt))
    }
}

impl<S: Signature> Execute for Delegate<S> {
    type Arguments = S::Arguments;
    type Output = S::Output;

    fn execute(
        rt: &mut Runtime,
        place: impl DelegatePlace<Self>,
        arguments: S::Arguments,
    ) -> Result<Option<S::Output>> {
        match place(rt)?.0.clone() {
            Some(listener) if listener.is_alive(rt) => (listener.closure)(rt, arguments).map(Some),
            _ => place(rt).map(Self::unbind).map(|()| None),
        }
    }
}

impl<S: Signature> Default for Multicast<S> {
    fn default() -> Self {
        Self(None)
    }
}

impl<S: Signature> Default for Delegate<S> {
    fn default() -> Self {
        Self(None)
    }
}

impl<S: Signature> fmt::Debug for Multicast<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Multicast").field("len", &self.len()).finish()
    }
}

impl<S: Signature> fmt::Debug for Delegate<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Delegate").field("has_listener", &self.0.is_some()).finish()
    }
}
