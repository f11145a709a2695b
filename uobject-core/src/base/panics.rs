//! Finishes a series of steps although the user's code panics in one of them.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Mutex, PoisonError};

/// Keeps the first panic of a series until that has ended.
#[derive(Default)]
pub struct FirstPanic(Option<Mutex<Box<dyn Any + Send>>>);

impl FirstPanic {
    /// Runs `step`, and keeps its panic if that is the first.
    #[inline]
    pub fn catch(&mut self, step: impl FnOnce()) {
        if let Err(panic) = catch_unwind(AssertUnwindSafe(step)) {
            // The mutex only makes the payload `Sync`, so that a runtime can hold it.
            self.0.get_or_insert(Mutex::new(panic));
        }
    }

    /// Lets the panic go on, unless an earlier one is unwinding: a second would abort.
    #[inline]
    pub fn resume(self) {
        if let Some(panic) = self.0.filter(|_| !std::thread::panicking()) {
            resume_unwind(panic.into_inner().unwrap_or_else(PoisonError::into_inner));
        }
    }
}
