//! Work that runs on a thread of its own where the platform has threads, and otherwise at once.

use std::thread::JoinHandle;
use uobject_core::Result;

pub(crate) enum Worker<T> {
    Thread(JoinHandle<T>),
    Done(T),
}

impl<T: Send + 'static> Worker<T> {
    pub(crate) fn start(name: &str, work: impl FnOnce() -> T + Send + 'static) -> Result<Self> {
        if cfg!(target_family = "wasm") {
            return Ok(Self::Done(work()));
        }
        Ok(Self::Thread(std::thread::Builder::new().name(name.into()).spawn(work)?))
    }

    pub(crate) fn is_finished(&self) -> bool {
        !matches!(self, Self::Thread(thread) if !thread.is_finished())
    }

    pub(crate) fn join(self) -> std::thread::Result<T> {
        match self {
            Self::Thread(thread) => thread.join(),
            Self::Done(result) => Ok(result),
        }
    }
}
