//! Setting up a runtime.

use super::Runtime;
use crate::base::{Obj, Result};
use crate::class::LINKED_IN;
use crate::reflect::{ClassInfo, ObjectType};
use crate::store::Table;
use std::sync::atomic::{AtomicU32, Ordering};

type SetUp = Box<dyn FnOnce(&mut Runtime) -> Result<()> + Send>;

/// Chooses what a new [`Runtime`] starts with. The prelude's traits add config and mount points.
#[derive(Default)]
#[must_use]
pub struct RuntimeBuilder {
    only_listed: bool,
    classes: Vec<&'static ClassInfo>,
    modules: Vec<String>,
    set_up: Vec<SetUp>,
}

impl RuntimeBuilder {
    /// Includes the class or interface `T` and its bases, even if it is `manual`.
    pub fn class<T: ObjectType + ?Sized>(mut self) -> Self {
        self.classes.push(T::class_info());
        self
    }

    /// Leaves out every class that is not named by [`class`](Self::class) or [`module`](Self::module).
    pub fn only_listed_classes(mut self) -> Self {
        self.only_listed = true;
        self
    }

    /// With [`only_listed_classes`](Self::only_listed_classes), includes the classes of a module
    /// that are not `manual`.
    pub fn module(mut self, module: &str) -> Self {
        self.modules.push(format!("/Script/{module}."));
        self
    }

    /// Runs `set_up` before the runtime has any class, so that a plugin can be there from the start.
    pub fn set_up(
        mut self,
        set_up: impl FnOnce(&mut Runtime) -> Result<()> + Send + 'static,
    ) -> Self {
        self.set_up.push(Box::new(set_up));
        self
    }

    /// Registers the classes and builds their default objects.
    pub fn build(self) -> Result<Runtime> {
        static NEXT_ID: AtomicU32 = AtomicU32::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let mut rt = Runtime {
            table: Table::new(),
            id,
            classes: Default::default(),
            construction: Default::default(),
            journal: Default::default(),
            running_hooks: Vec::new(),
            calls: Default::default(),
            extensions: Default::default(),
            root_guards: Vec::new(),
            transient_package: Obj::PLACEHOLDER,
            warned: Default::default(),
            collected: Default::default(),
            soft_references: Default::default(),
        };
        rt.classes.runtime = id;
        LINKED_IN
            .classes
            .iter()
            .chain(&self.classes)
            .try_for_each(|it| LINKED_IN.require_whole(it))?;
        self.set_up.into_iter().try_for_each(|set_up| set_up(&mut rt))?;
        // The library's own classes are always there.
        let is_listed = |path: &str| {
            self.modules
                .iter()
                .map(String::as_str)
                .chain(["/Script/CoreUObject.", "/Script/Engine."])
                .any(|module| path.starts_with(module))
        };
        let linked = LINKED_IN
            .classes
            .iter()
            .copied()
            .filter(|info| !self.only_listed || is_listed(info.path));
        rt.register_natives(linked.chain(self.classes.iter().copied()).collect())?;
        Ok(rt)
    }
}

impl std::fmt::Debug for RuntimeBuilder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("RuntimeBuilder").finish_non_exhaustive()
    }
}
