//! The runtime, which owns every object, and all that runs the user's code.

mod access;
mod builder;
mod classes;
mod construct;
mod defaults;
mod delegate;
mod extension;
mod function;
mod hooks;
mod inspect;
mod iterate;
mod journal;
mod lifetime;
mod naming;
mod property;
mod references;
mod soft_references;

pub(crate) use {access::*, journal::*};
pub use {builder::*, construct::*, delegate::*, extension::*, function::*, hooks::*};
pub use {inspect::*, property::*, soft_references::*};

use crate::base::{Obj, Printable, Result};
use crate::class::{Classes, Package};
use crate::store::Table;
use std::fmt;
use std::sync::Arc;

/// Owns objects, their classes and their default objects. Several can share a process.
pub struct Runtime {
    table: Table,
    id: u32,
    classes: Classes,
    construction: Construction,
    journal: Journal,
    running_hooks: Vec<RunningHook>,
    calls: CallDepth,
    extensions: Extensions,
    /// Each is alive while a [`Root`](crate::Root) shares it.
    root_guards: Vec<Arc<Obj>>,
    transient_package: Obj<Package>,
    warned: foldhash::HashSet<String>,
    collected: Collected,
    soft_references: SoftReferences,
}

crate::reflect::debug_by_name!(
    This<'_, T>,
    Dying<'_, T>,
    ObjectInitializer<'_, T>,
    ObjectViewMut<'_>
);

impl Runtime {
    /// A runtime with every class in the program but the `manual` ones. It reads no file.
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// Chooses classes, config and mount points for a new runtime.
    pub fn builder() -> RuntimeBuilder {
        RuntimeBuilder::default()
    }

    /// The package of objects that are given no outer. It is never saved.
    #[inline]
    pub fn transient_package(&self) -> Obj<Package> {
        self.transient_package
    }

    /// The number of allocated objects, default objects and packages included.
    pub fn object_count(&self) -> usize {
        self.table.len()
    }

    /// Logs a warning unless one with this key has been logged before.
    pub fn warn_once(&mut self, key: String, message: impl FnOnce(&Self) -> String) {
        if self.warned.insert(key) {
            crate::warn!("{}", Printable(&message(self)));
        }
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runtime")
            .field("classes", &self.classes.all.len())
            .field("objects", &self.object_count())
            .finish_non_exhaustive()
    }
}
