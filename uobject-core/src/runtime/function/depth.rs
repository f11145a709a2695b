//! Turns endless recursion among functions and listeners into an error.

use crate::base::{Error, Obj, Result};
use crate::error;
use crate::runtime::Runtime;

/// Deep enough for any honest nesting, and shallow enough for a thread's stack in a debug build.
const DEEPEST: u32 = 100;
/// Stays until the outermost call has returned. Otherwise two listeners that each ignore the
/// error of a broadcast would go on for 2^100 calls.
const OVERFLOWED: u32 = 1 << 31;

/// The number of calls and broadcasts that have not returned.
#[derive(Default)]
pub(crate) struct CallDepth(u32);

impl CallDepth {
    pub(crate) fn is_running(&self) -> bool {
        self.0 & !OVERFLOWED > 0
    }

    #[cold]
    fn refuse_or_recover(&mut self) -> Result<()> {
        if self.is_running() {
            self.0 |= OVERFLOWED;
            return Err(error!(
                LimitExceeded,
                "calls and broadcasts are nested {DEEPEST} deep: does one lead back to itself?"
            ));
        }
        self.0 = 0;
        Ok(())
    }
}

/// Holds the runtime's id, since user code may swap the lent runtime for another.
struct Leave<'a>(&'a mut Runtime, u32);

impl Drop for Leave<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.0.id == self.1 {
            self.0.calls.0 -= 1;
        }
    }
}

impl Runtime {
    /// Runs user code on behalf of `object`, whose path any error gets.
    #[inline(always)]
    pub(crate) fn nested<R>(
        &mut self,
        object: Obj,
        work: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        if self.calls.0 >= DEEPEST {
            self.calls.refuse_or_recover().map_err(|error| self.blame(object, error))?;
        }
        self.calls.0 += 1;
        let id = self.id;
        let result = work(Leave(self, id).0);
        result.map_err(|error| self.blame(object, error))
    }

    /// Gives an error the path of `object`, if that still has one.
    #[cold]
    pub fn blame(&self, object: Obj, error: Error) -> Error {
        if self.table.store.holds(object) {
            error.in_object(self.path_at(object.slot()))
        } else {
            error
        }
    }
}
