//! The runtime, which owns every object.

mod access;
mod builder;
mod departures;
mod inspect;
mod iterate;
mod lifetime;
mod naming;

pub use builder::RuntimeBuilder;
pub use inspect::{ClassMemory, MemoryUse};
pub use naming::{check_object_name, check_package_name};

use crate::class::Classes;
use crate::construct::Construction;
use crate::function::CallDepth;
use crate::hooks::RunningHook;
use crate::table::Table;
use crate::{Obj, Package, Result};
use std::any::{Any, TypeId};
use std::fmt;
use std::sync::Arc;

/// Owns objects, their classes and their default objects. Several can share a process.
pub struct Runtime {
    #[doc(hidden)]
    pub table: Table,
    #[doc(hidden)]
    pub extensions: Extensions,
    #[doc(hidden)]
    pub services: Services,
    /// Each is alive while a [`Root`](crate::Root) shares it.
    #[doc(hidden)]
    pub root_guards: Vec<Arc<Obj>>,
    #[doc(hidden)]
    pub departures: departures::Departures,
    pub(crate) id: u32,
    pub(crate) classes: Classes,
    pub(crate) construction: Construction,
    pub(crate) running_hooks: Vec<RunningHook>,
    pub(crate) calls: CallDepth,
    transient_package: Obj<Package>,
    warned: foldhash::HashSet<String>,
    #[cfg(debug_assertions)]
    graves: foldhash::HashMap<crate::Slot, access::Grave>,
}

/// The state that other crates keep in a runtime, one value of each type.
#[derive(Default)]
pub struct Extensions(Vec<(TypeId, Box<dyn Any + Send + Sync>)>);

impl Extensions {
    #[inline]
    pub fn get<T: Any>(&self) -> Option<&T> {
        self.0.iter().find(|entry| entry.0 == TypeId::of::<T>())?.1.downcast_ref()
    }

    #[inline]
    pub fn get_mut<T: Any + Default + Send + Sync>(&mut self) -> &mut T {
        let position =
            self.0.iter().position(|entry| entry.0 == TypeId::of::<T>()).unwrap_or_else(|| {
                self.0.push((TypeId::of::<T>(), Box::new(T::default())));
                self.0.len() - 1
            });
        self.0[position].1.downcast_mut().expect("stored under its own id")
    }
}

/// Takes the object, and a test for the properties to load.
type LoadConfig = fn(&mut Runtime, Obj, &dyn Fn(&crate::Name) -> bool) -> Result<()>;
type RedirectFunction = fn(&Runtime, &crate::Class, &str) -> Result<crate::Name>;
type LoadPackage = fn(&mut Runtime, &str) -> Result<()>;
type LoadObject = fn(&mut Runtime, &str) -> Result<Obj>;

/// What other crates do on the runtime's behalf.
#[derive(Clone, Copy, Default)]
pub struct Services {
    /// Writes config values into an object that is being constructed.
    pub load_config: Option<LoadConfig>,
    /// Loads the object at a path.
    pub load_object: Option<LoadObject>,
    pub load_package: Option<LoadPackage>,
    /// Refuses to let an object be killed, moved or replaced behind the back of its world.
    pub require_removable: Option<fn(&Runtime, crate::Slot) -> Result<()>>,
    /// Whether a world has run the hooks that end the object's play, which nothing can undo.
    pub has_left_play: Option<fn(&Runtime, crate::Slot) -> bool>,
    /// Runs before each frame of a world.
    pub before_frame: Option<fn(&mut Runtime)>,
    /// The present name of a function that has been renamed.
    pub redirect_function: Option<RedirectFunction>,
    pub route_call: Option<crate::function::RouteCall>,
    /// How often a class has been redefined, for those who keep the positions of properties.
    pub redefinitions: u64,
}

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

    pub(crate) fn load_config(&mut self, object: Obj) -> Result<()> {
        self.services.load_config.map_or(Ok(()), |load| load(self, object, &|_| true))
    }

    #[doc(hidden)]
    pub fn find_or_load(&mut self, path: &str) -> Result<Obj> {
        match (self.find_object(path), self.services.load_object) {
            (Some(found), _) => Ok(found),
            (None, Some(load)) => load(self, path),
            (None, None) => self.find_path(path),
        }
    }

    /// The class with this name or path. One in a package, such as `/Game/Goblin.Goblin_C`, is loaded if need be.
    pub fn load_class(&mut self, name: &str) -> Result<crate::ClassId> {
        if name.starts_with('/') && !name.starts_with("/Script/") && self.find_class(name).is_err()
        {
            let package = name.split('.').next().unwrap_or(name);
            self.services.load_package.map_or(Ok(()), |load| load(self, package))?;
        }
        self.find_class(name)
    }

    /// Logs a warning unless one with this key has been logged before.
    #[doc(hidden)]
    pub fn warn_once(&mut self, key: String, message: impl FnOnce(&Self) -> String) {
        if self.warned.insert(key) {
            tracing::warn!("{}", crate::error::Printable(&message(self)));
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
