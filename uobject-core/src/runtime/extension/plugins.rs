//! The state and the services that other crates add to a runtime.

use crate::base::{ClassId, Name, Obj, ObjectFlags, Result, Slot};
use crate::class::{Class, Function};
use crate::reflect::OwnedValue;
use crate::runtime::{ObjectView, Runtime};
use std::any::{Any, TypeId};
use std::sync::Arc;

/// State that a crate keeps in a runtime, which holds at most one value of each type.
pub trait Plugin: Any + Default + Send + Sync {
    /// Runs once, when [`Runtime::plugin_mut`] has added the state. Observers are added here.
    fn install(rt: &mut Runtime) {
        let _ = rt;
    }
}

/// Is told of events as they happen. To follow objects once a frame, a [`Watcher`](super::Watcher) is cheaper.
#[allow(unused_variables)]
pub trait Observer: Send + Sync + 'static {
    /// A world is about to play a frame.
    fn before_frame(&self, rt: &mut Runtime) {}

    /// May refuse to let an object be marked as garbage, moved to another outer or replaced.
    fn check_removal(&self, object: ObjectView<'_>) -> Result<()> {
        Ok(())
    }

    /// The object is about to be marked as garbage, with all inside it.
    fn before_removal(&self, rt: &mut Runtime, object: Obj) {}

    /// This part of an instance is about to be removed, since its template's part is gone.
    fn before_part_removal(&self, rt: &mut Runtime, part: Obj) {}

    /// The object has gained the parts that its template has.
    fn after_parts_added(&self, rt: &mut Runtime, object: Obj) {}

    /// A redefinition has left no place for an override of the object, which is all or part of a value of
    /// `field`. Says whether this keeps it.
    fn keep_value(
        &self,
        rt: &mut Runtime,
        object: Obj,
        field: &crate::reflect::Field,
        value: &crate::Value,
    ) -> bool {
        false
    }

    /// The object's class has been redefined, and may have a place for values that were kept.
    fn place_kept_values(&self, rt: &mut Runtime, object: Obj) {}

    /// The object is about to get this outer and name. A package has no outer.
    fn before_move(&self, rt: &mut Runtime, object: Obj, outer: Option<Obj>, name: &Name) {}

    /// The object is about to lose these flags.
    fn before_clearing_flags(&self, rt: &mut Runtime, object: Obj, flags: ObjectFlags) {}

    /// The runtime is being dropped, and has not yet run the destruction hooks of its objects.
    fn before_shutdown(&self, rt: &mut Runtime) {}
}

/// Brings objects and classes into memory when something names them by path.
pub trait Loader: Send + Sync + 'static {
    /// Loads the object at `path`.
    fn load_object(&self, rt: &mut Runtime, path: &str) -> Result<Obj>;
    /// Loads the class at `path`, which starts with the name of its package.
    fn load_class(&self, rt: &mut Runtime, path: &str) -> Result<ClassId>;

    /// The object in memory that was at `path` before it was renamed or moved.
    fn find_moved(&self, rt: &Runtime, path: &str) -> Option<Obj> {
        let _ = (rt, path);
        None
    }

    /// May refuse the name of a new package.
    fn check_new_package(&self, rt: &Runtime, name: &str) -> Result<()> {
        let _ = (rt, name);
        Ok(())
    }
}

/// Gives objects their config values.
pub trait ConfigSource: Send + Sync + 'static {
    /// Writes the values of the properties that are `wanted` into an object that is being constructed.
    fn apply(&self, rt: &mut Runtime, object: Obj, wanted: &dyn Fn(&Name) -> bool) -> Result<()>;

    /// The present name of a function that the class does not have under `name`.
    fn renamed_function(&self, rt: &Runtime, class: &Class, name: &str) -> Result<Name> {
        let _ = (rt, class);
        Ok(name.into())
    }
}

/// Sends the calls of `server`, `client` and `multicast` functions to other machines.
pub trait CallRouter: Send + Sync + 'static {
    /// Sends a call on its way, and says whether it runs here too. An error goes to the caller.
    fn route(
        &self,
        rt: &Runtime,
        object: Obj,
        function: &Function,
        arguments: Vec<OwnedValue>,
    ) -> Result<bool>;
}

#[derive(Default)]
pub(crate) struct Extensions {
    /// They are dropped in the order in which they were added.
    plugins: Vec<Box<dyn Any + Send + Sync>>,
    positions: hashbrown::HashMap<TypeId, usize, foldhash::fast::FixedState>,
    observers: Vec<Arc<dyn Observer>>,
    pub(crate) loader: Option<Arc<dyn Loader>>,
    pub(crate) config: Option<Arc<dyn ConfigSource>>,
    pub(crate) router: Option<Box<dyn CallRouter>>,
}

/// Extending the runtime. The [`extension`](crate::extension) module has the traits.
impl Runtime {
    /// The plugin's state, if it has been added.
    #[inline]
    pub fn plugin<P: Plugin>(&self) -> Option<&P> {
        self.extensions.plugins[*self.extensions.positions.get(&TypeId::of::<P>())?].downcast_ref()
    }

    /// The plugin's state, which is added and installed on first use.
    #[inline]
    pub fn plugin_mut<P: Plugin>(&mut self) -> &mut P {
        let known = self.extensions.positions.get(&TypeId::of::<P>()).copied();
        let position = known.unwrap_or_else(|| self.add_plugin::<P>());
        self.extensions.plugins[position].downcast_mut().expect("stored under its own id")
    }

    #[cold]
    fn add_plugin<P: Plugin>(&mut self) -> usize {
        let position = self.extensions.plugins.len();
        self.extensions.plugins.push(Box::new(P::default()));
        self.extensions.positions.insert(TypeId::of::<P>(), position);
        P::install(self);
        position
    }

    /// Adds an observer. Each event reaches the observers in the order in which they were added.
    pub fn add_observer(&mut self, observer: impl Observer) {
        self.extensions.observers.push(Arc::new(observer));
    }

    /// Replaces the loader. Mounting a folder sets the one that reads packages.
    pub fn set_loader(&mut self, loader: impl Loader) {
        self.extensions.loader = Some(Arc::new(loader));
    }

    /// Replaces the source of config. Giving a builder config sets the one that reads ini files.
    pub fn set_config_source(&mut self, source: impl ConfigSource) {
        self.extensions.config = Some(Arc::new(source));
    }

    /// Replaces the router of remote calls. A server or client sets its own.
    pub fn set_call_router(&mut self, router: impl CallRouter) {
        self.extensions.router = Some(Box::new(router));
    }

    /// Tells the observers that a frame is about to be played. `tick_world` does so by itself.
    pub fn announce_frame(&mut self) {
        self.notify(|observer, rt| observer.before_frame(rt));
    }

    /// The object at `path`, which is loaded if need be.
    pub fn find_or_load(&mut self, path: &str) -> Result<Obj> {
        match (self.find_object(path), self.extensions.loader.clone()) {
            (Some(found), _) => Ok(found),
            (None, Some(loader)) => loader.load_object(self, path),
            (None, None) => self.find_path(path),
        }
    }

    /// The class with this name or path. One in a package, such as `/Game/Goblin.Goblin_C`, is loaded if need be.
    pub fn load_class(&mut self, name: &str) -> Result<ClassId> {
        let is_missing = name.starts_with('/')
            && !name.starts_with("/Script/")
            && !self.find_class(name).is_ok_and(|it| self[it].is_at(name));
        match self.extensions.loader.clone().filter(|_| is_missing) {
            Some(loader) => loader.load_class(self, name),
            None => self.find_class(name),
        }
    }

    pub(crate) fn find_soft_target(&self, path: &str) -> Option<Obj> {
        let moved = || self.extensions.loader.as_ref()?.find_moved(self, path);
        (!path.is_empty()).then(|| self.find_object(path).or_else(moved))?
    }

    pub(crate) fn notify(&mut self, mut event: impl FnMut(&dyn Observer, &mut Self)) {
        for position in 0.. {
            let Some(observer) = self.extensions.observers.get(position).cloned() else { break };
            event(&*observer, self);
        }
    }

    pub(crate) fn require_removable(&self, slot: Slot) -> Result<()> {
        self.extensions
            .observers
            .iter()
            .try_for_each(|observer| observer.check_removal(self.view_at(slot)))
    }

    pub(crate) fn load_config(&mut self, object: Obj) -> Result<()> {
        self.extensions
            .config
            .clone()
            .map_or(Ok(()), |config| config.apply(self, object, &|_| true))
    }
}
