//! The hooks of an object's life, and what they are given.

use crate::raw::{Method, MethodImpl};
use crate::{
    Archive, Name, Obj, ObjectInitializer, OldValues, Result, Runtime, SubobjectChoices, UClass,
    bail,
};
use std::ops::{Deref, DerefMut};

/// The hooks of an object's life. Put `#[umethods]` on the impl.
///
/// Each hook runs for every class in the chain that implements it, base first; the destruction
/// hooks run derived first. No hook calls its parent's.
#[allow(unused_variables)]
pub trait Lifecycle: UClass {
    /// Replaces the class of a parent's default subobject, or suppresses an optional one.
    fn configure_subobjects(choices: &mut SubobjectChoices) {}

    /// Sets defaults and creates default subobjects. It runs for the default object and for every
    /// instance, whose properties are then overwritten with its archetype's.
    fn construct(init: &mut ObjectInitializer<Self>) -> Result<()> {
        Ok(())
    }

    /// Runs once the object has its first values. Values that differ for each instance belong here.
    fn post_init_properties(this: This<Self>) -> Result<()> {
        Ok(())
    }

    /// Runs on a duplicate once it has its data, before `post_load`.
    fn post_duplicate(this: This<Self>) -> Result<()> {
        Ok(())
    }

    /// Runs before the object is saved.
    fn pre_save(this: This<Self>) -> Result<()> {
        Ok(())
    }

    /// Runs on an object that was saved with an older `version` of this class, once the values
    /// that still fit have been placed.
    fn migrate(this: This<Self>, old: &mut OldValues) -> Result<()> {
        Ok(())
    }

    /// Saves or loads data that is not in properties. One function serves both ways and every encoding.
    fn serialize(&mut self, archive: &mut Archive) -> Result<()> {
        Ok(())
    }

    /// Runs once the object, and all that it refers to, has been loaded or duplicated.
    fn post_load(this: This<Self>) -> Result<()> {
        Ok(())
    }

    /// Runs before an edit of this object. An error refuses the edit.
    fn pre_edit(this: This<Self>, change: &PropertyChange) -> Result<()> {
        Ok(())
    }

    /// Runs after an edit has changed this object, directly or through its archetype.
    fn post_edit(this: This<Self>, change: &PropertyChange) -> Result<()> {
        Ok(())
    }

    /// Runs on each object whose values a reload of config has changed.
    fn post_reload_config(this: This<Self>) -> Result<()> {
        Ok(())
    }

    /// Runs on each object of a run-time class once that, or a parent, has been redefined. It cannot
    /// undo that: an error is logged.
    fn post_redefine(this: This<Self>) -> Result<()> {
        Ok(())
    }

    /// Names the objects that `untraced` fields keep alive.
    fn report_references(&self, report: &mut dyn FnMut(Obj)) {}

    /// Starts to release what the object holds. Every dead object gets this before any is freed.
    fn begin_destroy(this: Dying<Self>) {}

    /// Asked, once in each step of the collector, until it is true.
    fn is_ready_for_finish_destroy(this: Dying<Self>) -> bool {
        true
    }

    /// Runs just before the object is dropped.
    fn finish_destroy(this: Dying<Self>) {}

    /// The names of the hooks in this impl. `#[umethods]` writes it.
    #[doc(hidden)]
    const ADD_THE_UMETHODS_ATTRIBUTE_TO_THIS_IMPL: &'static [&'static str];

    #[doc(hidden)]
    const __METHODS: &'static [Option<MethodImpl>] = crate::implemented!(
        configure_subobjects: CONFIGURE_SUBOBJECTS = Self::configure_subobjects,
        construct: CONSTRUCT = |rt, object| Self::construct(&mut ObjectInitializer::new(rt, object)),
        post_init_properties: POST_INIT_PROPERTIES = |rt, object| Self::post_init_properties(This::new(rt, object)),
        post_duplicate: POST_DUPLICATE = |rt, object| Self::post_duplicate(This::new(rt, object)),
        pre_save: PRE_SAVE = |rt, object| Self::pre_save(This::new(rt, object)),
        migrate: MIGRATE = |rt, object, old| match old.is_older_than(Self::info()) {
            true => Self::migrate(This::new(rt, object), old),
            false => Ok(()),
        },
        serialize: SERIALIZE = |rt, object, archive| rt.try_get_mut(object.retype::<Self>())?.serialize(archive.for_class(Self::info())),
        post_load: POST_LOAD = |rt, object| Self::post_load(This::new(rt, object)),
        pre_edit: PRE_EDIT = |rt, object, change| Self::pre_edit(This::new(rt, object), change),
        post_edit: POST_EDIT = |rt, object, change| Self::post_edit(This::new(rt, object), change),
        post_reload_config: POST_RELOAD_CONFIG = |rt, object| Self::post_reload_config(This::new(rt, object)),
        post_redefine: POST_REDEFINE = |rt, object| Self::post_redefine(This::new(rt, object)),
        report_references: REPORT_REFERENCES = |rt, object, report| rt[object.retype::<Self>()].report_references(report),
        begin_destroy: BEGIN_DESTROY = |rt, object| Self::begin_destroy(Dying(rt, object.retype())),
        is_ready_for_finish_destroy: IS_READY = |rt, object| Self::is_ready_for_finish_destroy(Dying(rt, object.retype())),
        finish_destroy: FINISH_DESTROY = |rt, object| Self::finish_destroy(Dying(rt, object.retype())),
    );
}

/// The value of a hook trait's `__METHODS`: the shims of only those hooks that the impl defines.
#[doc(hidden)]
#[macro_export]
macro_rules! implemented {
    ($($hook:ident: $method:ident = $shim:expr,)*) => {
        &[$(if $crate::internal::is_listed(stringify!($hook), Self::ADD_THE_UMETHODS_ATTRIBUTE_TO_THIS_IMPL) {
            Some($method.implement($shim))
        } else {
            None
        }),*]
    };
}

#[doc(hidden)]
pub const fn is_listed(name: &str, mut list: &[&str]) -> bool {
    while let [first, rest @ ..] = list {
        if name.as_bytes().eq_ignore_ascii_case(first.as_bytes()) {
            return true;
        }
        list = rest;
    }
    false
}

#[doc(hidden)]
pub type Hook = Method<fn(&mut Runtime, Obj) -> Result<()>>;
type HookWith<T> = Method<fn(&mut Runtime, Obj, &mut T) -> Result<()>>;
type EditHook = Method<fn(&mut Runtime, Obj, &PropertyChange) -> Result<()>>;
type ReportHook = Method<fn(&Runtime, Obj, &mut dyn FnMut(Obj))>;

pub(crate) static CONFIGURE_SUBOBJECTS: Method<fn(&mut SubobjectChoices)> = Method::new();
pub(crate) static CONSTRUCT: Hook = Method::new();
#[doc(hidden)]
pub static POST_INIT_PROPERTIES: Hook = Method::new();
pub(crate) static POST_REDEFINE: Hook = Method::new();
pub(crate) static POST_DUPLICATE: Hook = Method::new();
#[doc(hidden)]
pub static PRE_SAVE: Hook = Method::new();
#[doc(hidden)]
pub static POST_LOAD: Hook = Method::new();
#[doc(hidden)]
pub static MIGRATE: HookWith<OldValues> = Method::new();
#[doc(hidden)]
pub static SERIALIZE: HookWith<Archive> = Method::new();
pub(crate) static PRE_EDIT: EditHook = Method::new();
pub(crate) static POST_EDIT: EditHook = Method::new();
#[doc(hidden)]
pub static POST_RELOAD_CONFIG: Hook = Method::new();
#[doc(hidden)]
pub static REPORT_REFERENCES: ReportHook = Method::new();
#[doc(hidden)]
pub static BEGIN_DESTROY: Method<fn(&mut Runtime, Obj)> = Method::new();
#[doc(hidden)]
pub static IS_READY: Method<fn(&mut Runtime, Obj) -> bool> = Method::new();
#[doc(hidden)]
pub static FINISH_DESTROY: Method<fn(&mut Runtime, Obj)> = Method::new();

/// Tells the edit hooks what is changing.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PropertyChange {
    /// The class's property that holds the change.
    pub property: Name,
    /// Whether the change came from the object's archetype.
    pub inherited: bool,
}

/// The object that a hook or function runs on. It dereferences to the object, and lends the runtime.
pub struct This<'a, T> {
    rt: &'a mut Runtime,
    handle: Obj<T>,
}

impl<'a, T: UClass> This<'a, T> {
    #[doc(hidden)]
    #[inline]
    pub fn new(rt: &'a mut Runtime, object: Obj) -> Self {
        Self { rt, handle: object.retype() }
    }

    /// The object's handle.
    #[inline]
    pub fn handle(&self) -> Obj<T> {
        self.handle
    }

    /// The runtime.
    pub fn rt(&self) -> &Runtime {
        self.rt
    }

    /// The runtime, to change other objects and create new ones.
    pub fn rt_mut(&mut self) -> &mut Runtime {
        self.rt
    }

    /// Lends the object to a helper, and keeps it for later.
    pub fn reborrow(&mut self) -> This<'_, T> {
        This { rt: self.rt, handle: self.handle }
    }

    /// Whether the object is a class's default object, or part of one.
    pub fn is_template(&self) -> bool {
        self.rt.slot(self.handle).is_ok_and(|slot| self.rt.table.is_in_defaults(slot))
    }
}

impl<T: UClass> Deref for This<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.rt[self.handle]
    }
}

impl<T: UClass> DerefMut for This<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.rt[self.handle]
    }
}

/// An object that is being destroyed. It dereferences to the object and can read others, but
/// offers no way to create an object or keep one alive.
pub struct Dying<'a, T>(&'a mut Runtime, Obj<T>);

impl<T: UClass> Dying<'_, T> {
    /// The object's handle.
    pub fn handle(&self) -> Obj<T> {
        self.1
    }

    /// Another object, living or dying. `None` once it has been freed.
    pub fn get<U: UClass>(&self, other: Obj<U>) -> Option<&U> {
        self.0.table.store.get_even_if_condemned(other)
    }

    /// The object's path name.
    pub fn path_name(&self) -> String {
        self.0.path_at(self.1.slot())
    }

    /// Whether the object is a class's default object, or part of one.
    pub fn is_template(&self) -> bool {
        self.0.table.is_in_defaults(self.1.slot())
    }
}

impl<T: UClass> Deref for Dying<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.get(self.1).expect("an object outlives its hooks")
    }
}

impl<T: UClass> DerefMut for Dying<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0.table.store.get_mut_even_if_condemned(self.1).expect("an object outlives its hooks")
    }
}

/// A hook that has started and not yet returned.
#[derive(Clone, Copy)]
pub(crate) struct RunningHook {
    pub(crate) object: Obj,
    pub(crate) is_constructor: bool,
}

/// Deep enough for any honest nesting, and shallow enough for a thread's stack in a debug build.
const DEEPEST_HOOK: usize = 100;

#[doc(hidden)]
impl Runtime {
    /// Runs a hook for every class in the object's chain, base first.
    #[inline]
    pub fn run_hook(&mut self, hook: &Hook, object: Obj) -> Result<()> {
        self.run_chain_while(hook, object, |_| true, |rt, function| function(rt, object))
    }

    #[inline]
    pub fn run_chain<F: Copy + Send + Sync + 'static>(
        &mut self,
        method: &Method<F>,
        object: Obj,
        mut call: impl FnMut(&mut Runtime, F) -> Result<()>,
    ) -> Result<()> {
        self.run_chain_while(method, object, |_| true, &mut call)
    }

    /// Asks `is_wanted` between one class's hook and the next.
    #[inline(always)]
    pub fn run_chain_while<F: Copy + Send + Sync + 'static>(
        &mut self,
        method: &Method<F>,
        object: Obj,
        is_wanted: impl Fn(&Runtime) -> bool,
        mut call: impl FnMut(&mut Runtime, F) -> Result<()>,
    ) -> Result<()> {
        let class = self.class_of(object)?;
        let hook = RunningHook { object, is_constructor: std::ptr::addr_eq(method, &CONSTRUCT) };
        match class.implementations(method) {
            [] => Ok(()),
            [only] if let Some(function) = method.function(only) => {
                self.enter_hook(hook, |rt| call(rt, function))
            }
            all => {
                self.run_longer_chain(method, (class.id(), all.len()), hook, &is_wanted, &mut call)
            }
        }
    }

    #[inline(never)]
    fn run_longer_chain<F: Copy + Send + Sync + 'static>(
        &mut self,
        method: &Method<F>,
        (class, count): (crate::ClassId, usize),
        hook: RunningHook,
        is_wanted: &impl Fn(&Runtime) -> bool,
        call: &mut impl FnMut(&mut Runtime, F) -> Result<()>,
    ) -> Result<()> {
        for position in 0..count {
            let own = (position == 0 || is_wanted(self))
                .then(|| self[class].implementations(method).get(position));
            let Some(function) = own.flatten().and_then(|own| method.function(own)) else { break };
            self.enter_hook(hook, |rt| call(rt, function))?;
        }
        Ok(())
    }

    #[inline(always)]
    fn enter_hook(
        &mut self,
        hook: RunningHook,
        call: impl FnOnce(&mut Runtime) -> Result<()>,
    ) -> Result<()> {
        struct Leave<'a>(&'a mut Runtime, u32, usize);

        impl Drop for Leave<'_> {
            #[inline(always)]
            fn drop(&mut self) {
                if self.0.id == self.1 {
                    self.0.running_hooks.truncate(self.2);
                }
            }
        }

        let (id, depth) = (self.id, self.running_hooks.len());
        if depth == DEEPEST_HOOK {
            return Err(self.nested_too_deep(hook.object));
        }
        self.running_hooks.push(hook);
        let result = call(Leave(self, id, depth).0);
        if self.id != id {
            return Err(crate::Error::new(
                crate::ErrorKind::InvalidOperation,
                "a hook replaced the runtime that it was lent",
            ));
        }
        result.map_err(|error| self.blame(hook.object, error))
    }

    #[cold]
    fn nested_too_deep(&self, object: Obj) -> crate::Error {
        let class = self.class_at(object.slot()).path();
        crate::error!(
            LimitExceeded,
            "hooks are nested {DEEPEST_HOOK} deep: does `{class}` create or contain itself?"
        )
    }

    pub fn is_running_user_code(&self) -> bool {
        !self.running_hooks.is_empty() || self.calls.is_running()
    }

    /// The object whose constructor is the innermost hook.
    #[inline]
    pub fn constructing(&self) -> Option<Obj> {
        self.running_hooks.last().filter(|hook| hook.is_constructor).map(|hook| hook.object)
    }

    /// Runs `work` as a hook of `object`.
    pub fn as_hook(
        &mut self,
        object: Obj,
        work: &mut dyn FnMut(&mut Runtime) -> Result<()>,
    ) -> Result<()> {
        self.enter_hook(RunningHook { object, is_constructor: false }, work)
    }

    /// Fails inside a hook, a call, a construction or a load, whose objects nothing roots.
    pub fn require_no_hook_running(&self, what: &str) -> Result<()> {
        if self.is_running_user_code() || self.construction.is_open() {
            bail!(InvalidOperation, "{what} inside a constructor, hook, function or listener");
        }
        if self.table.is_recording() {
            bail!(InvalidOperation, "{what} inside a transaction");
        }
        Ok(())
    }

    /// Runs a destruction hook for every class in the object's chain, derived first.
    pub fn run_dying_hook<R: 'static>(
        &mut self,
        hook: &Method<fn(&mut Runtime, Obj) -> R>,
        object: Obj,
        mut result: impl FnMut(R),
    ) {
        let class = self.class_at(object.slot()).id();
        for position in (0..self[class].implementations(hook).len()).rev() {
            if let Some(function) = hook.function(&self[class].implementations(hook)[position]) {
                result(function(self, object));
            }
        }
    }
}
