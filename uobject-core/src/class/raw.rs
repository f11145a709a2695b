//! Function pointers of differing types in one table.

use std::any::TypeId;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicUsize, Ordering};

/// A place in every class's table. It lies past their ends until some class implements the method.
struct Key(AtomicUsize);

const UNASSIGNED: usize = usize::MAX;

/// A hook or overridable method, declared as a `static`. `F` is the type of its function pointers.
pub struct Method<F> {
    key: Key,
    /// Invariant, so that one key is never seen with two types.
    signature: PhantomData<fn(F) -> F>,
}

/// One class's function for one [`Method`].
#[derive(Clone, Copy)]
pub struct MethodImpl {
    key: &'static Key,
    erased: std::mem::MaybeUninit<fn()>,
}

union Erase<F> {
    typed: ManuallyDrop<F>,
    erased: std::mem::MaybeUninit<fn()>,
}

impl<F: Copy + Send + Sync + 'static> Method<F> {
    /// A method that no class implements yet.
    #[allow(clippy::new_without_default, reason = "it is only of use in a `static`")]
    pub const fn new() -> Self {
        assert!(size_of::<F>() == size_of::<fn()>(), "a method's type is a function pointer");
        Self { key: Key(AtomicUsize::new(UNASSIGNED)), signature: PhantomData }
    }

    /// The method's place in every class's table.
    #[inline(always)]
    pub(crate) fn index(&self) -> usize {
        // Whoever can see a class that implements it has also seen that class assign it.
        self.key.0.load(Ordering::Relaxed)
    }

    /// An implementation, for a class's table.
    pub const fn implement(&'static self, function: F) -> MethodImpl {
        // SAFETY: the sizes agree, and `MaybeUninit` holds any bytes.
        let erased = unsafe { Erase { typed: ManuallyDrop::new(function) }.erased };
        MethodImpl { key: &self.key, erased }
    }

    /// The function of `implementation`, if it implements this method.
    #[inline]
    pub fn function(&self, implementation: &MethodImpl) -> Option<F> {
        std::ptr::eq(implementation.key, &self.key).then(|| {
            // SAFETY: only `implement` on this very method uses its key, and that stored an `F`.
            *unsafe { Erase::<F> { erased: implementation.erased }.typed }
        })
    }
}

impl MethodImpl {
    pub(crate) fn method_index(&self) -> usize {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let assign = |index| (index == UNASSIGNED).then(|| COUNT.fetch_add(1, Ordering::Relaxed));
        _ = self.key.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, assign);
        self.key.0.load(Ordering::Relaxed)
    }
}

/// A function pointer that remembers its type. Unlike `dyn Any`, it is told without a call.
#[derive(Clone, Copy)]
pub(crate) struct AnyFn {
    id: TypeId,
    erased: std::mem::MaybeUninit<fn()>,
}

impl AnyFn {
    pub(crate) const fn new<F: Copy + Send + Sync + 'static>(function: F) -> Self {
        assert!(size_of::<F>() == size_of::<fn()>(), "it is a function pointer");
        // SAFETY: the sizes agree, and `MaybeUninit` holds any bytes.
        let erased = unsafe { Erase { typed: ManuallyDrop::new(function) }.erased };
        Self { id: TypeId::of::<F>(), erased }
    }

    #[inline]
    pub(crate) fn get<F: Copy + 'static>(&self) -> Option<F> {
        // SAFETY: the id is that of the type which `new` stored.
        (self.id == TypeId::of::<F>()).then(|| *unsafe { Erase::<F> { erased: self.erased }.typed })
    }
}
