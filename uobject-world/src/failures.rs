//! For work that goes on after an error, such as a frame or a teardown.

use uobject_core::{Error, Result};

/// Keeps the first error, and logs the others.
#[derive(Default)]
pub(crate) struct Failures(Option<Error>);

impl Failures {
    #[inline]
    pub(crate) fn note(&mut self, result: Result<()>) {
        if let Err(error) = result {
            self.add(error);
        }
    }

    #[cold]
    pub(crate) fn add(&mut self, error: Error) {
        match self.0 {
            Some(_) => uobject_core::warn!("{error}"),
            None => self.0 = Some(error),
        }
    }

    pub(crate) fn finish(self) -> Result<()> {
        self.0.map_or(Ok(()), Err)
    }
}

/// The cause of a failure, once any error in cleaning up after it is logged.
#[cold]
pub(crate) fn abandon(cause: Error, cleanup: Result<()>) -> Error {
    if let Err(error) = cleanup {
        uobject_core::warn!("{error}");
    }
    cause
}
