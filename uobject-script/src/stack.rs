//! Gives a script the stack that its limits allow it to use.
//!
//! Most threads have less. Mapping a stack takes several times as long as a short call, so each
//! thread keeps one where the platform lets it switch to that.

#[cfg(any(
    all(unix, any(target_arch = "x86_64", target_arch = "aarch64")),
    all(windows, target_arch = "x86_64")
))]
#[inline]
pub(crate) fn with_stack<R>(size: usize, work: impl FnOnce() -> R) -> R {
    use corosensei::stack::{DefaultStack, Stack};
    use std::cell::Cell;

    thread_local! {
        static SPARE: Cell<Option<DefaultStack>> = const { Cell::new(None) };
        /// The lowest address of the stack in use, if that is one of ours.
        static LIMIT: Cell<Option<usize>> = const { Cell::new(None) };
    }

    struct Switched(Option<usize>);

    impl Drop for Switched {
        fn drop(&mut self) {
            LIMIT.set(self.0);
        }
    }

    let here = (&raw const size).addr();
    let left =
        LIMIT.get().map(|limit| here.saturating_sub(limit)).or_else(stacker::remaining_stack);
    if left.is_some_and(|left| left >= size) {
        return work();
    }
    // Twice as much, so that the scripts which this one calls need none of their own.
    let spare = SPARE.take().filter(|it| it.base().get() - it.limit().get() >= size * 2);
    let mut stack = spare.unwrap_or_else(|| {
        DefaultStack::new(size * 2).expect("there is no memory for a script's stack")
    });
    let _switched = Switched(LIMIT.replace(Some(stack.limit().get())));
    let result = corosensei::on_stack(&mut stack, work);
    SPARE.set(Some(stack));
    result
}

#[cfg(not(any(
    all(unix, any(target_arch = "x86_64", target_arch = "aarch64")),
    all(windows, target_arch = "x86_64")
)))]
#[inline]
pub(crate) fn with_stack<R>(size: usize, work: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(size, size * 2, work)
}
