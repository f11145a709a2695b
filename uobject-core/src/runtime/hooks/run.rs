//! Running a hook for every class in an object's chain.

use crate::bail;
use crate::base::{Obj, Result, Slot};
use crate::class::Method;
use crate::runtime::Runtime;

/// A hook that has started and not yet returned.
#[derive(Clone, Copy)]
pub(crate) struct RunningHook {
    pub(crate) object: Obj,
    pub(crate) is_constructor: bool,
}

/// Deep enough for any honest nesting, and shallow enough for a thread's stack in a debug build.
const DEEPEST_HOOK: usize = 100;

/// A hook that takes nothing but its object.
pub type Hook = Method<fn(&mut Runtime, Obj) -> Result<()>>;

impl Hook {
    /// Runs the hook for every class in the object's chain, base first.
    #[inline(always)]
    pub fn run(&self, rt: &mut Runtime, object: Obj) -> Result<()> {
        self.run_with(rt, object, |rt, function| function(rt, object))
    }
}

impl<F: Copy + Send + Sync + 'static> Method<F> {
    /// Lets `call` call the hook of every class in the object's chain, base first.
    #[inline(always)]
    pub fn run_with(
        &self,
        rt: &mut Runtime,
        object: Obj,
        call: impl FnMut(&mut Runtime, F) -> Result<()>,
    ) -> Result<()> {
        self.run_while(rt, object, |_| true, call)
    }

    /// As [`run_with`](Self::run_with), but asks `is_wanted` between one class's hook and the next.
    #[inline(always)]
    pub fn run_while(
        &self,
        rt: &mut Runtime,
        object: Obj,
        is_wanted: impl Fn(&Runtime) -> bool,
        mut call: impl FnMut(&mut Runtime, F) -> Result<()>,
    ) -> Result<()> {
        let class = rt.table.class_index(rt.slot(object)?) as usize;
        let (mut all, mut position) = (rt.classes.all[class].implementations(self), 0);
        while let Some(function) = all.get(position).and_then(|it| self.function(it)) {
            position += 1;
            let is_last = position == all.len();
            as_hook(rt, object, |rt| call(rt, function))?;
            if is_last || !is_wanted(rt) {
                break;
            }
            all = rt.classes.all[class].implementations(self);
        }
        Ok(())
    }

    /// Runs a destruction hook for every class in the object's chain, derived first.
    pub(crate) fn run_backwards(
        &self,
        rt: &mut Runtime,
        slot: Slot,
        mut call: impl FnMut(&mut Runtime, F),
    ) {
        let class = rt.class_at(slot).id();
        for position in (0..rt[class].implementations(self).len()).rev() {
            if let Some(function) = self.function(&rt[class].implementations(self)[position]) {
                call(rt, function);
            }
        }
    }
}

/// What a hook is run on: the runtime, or the guard that lends it to a constructor.
pub(crate) trait HasRuntime {
    fn runtime(&mut self) -> &mut Runtime;
}

impl HasRuntime for Runtime {
    #[inline(always)]
    fn runtime(&mut self) -> &mut Runtime {
        self
    }
}

#[inline(always)]
pub(crate) fn enter_hook<H: HasRuntime>(
    holder: &mut H,
    hook: RunningHook,
    call: impl FnOnce(&mut H) -> Result<()>,
) -> Result<()> {
    struct Leave<'a, H: HasRuntime>(&'a mut H, u32, usize);
    impl<H: HasRuntime> Drop for Leave<'_, H> {
        #[inline(always)]
        fn drop(&mut self) {
            if self.0.runtime().id == self.1 {
                self.0.runtime().running_hooks.truncate(self.2);
            }
        }
    }
    let rt = holder.runtime();
    let (id, depth) = (rt.id, rt.running_hooks.len());
    if depth == DEEPEST_HOOK {
        let class = rt.class_at(hook.object.slot()).path();
        bail!(
            LimitExceeded,
            "hooks are nested {DEEPEST_HOOK} deep: does `{class}` create or contain itself?"
        );
    }
    rt.running_hooks.push(hook);
    let result = call(Leave(holder, id, depth).0);
    if holder.runtime().id != id {
        bail!(InvalidOperation, "a hook replaced the runtime that it was lent");
    }
    result.map_err(|error| holder.runtime().blame(hook.object, error))
}

/// Runs `work` as a hook of `object`, whose path any error gets. No collection can start inside it.
#[inline(always)]
pub fn as_hook(
    rt: &mut Runtime,
    object: Obj,
    work: impl FnOnce(&mut Runtime) -> Result<()>,
) -> Result<()> {
    enter_hook(rt, RunningHook { object, is_constructor: false }, work)
}

/// Runs `work` as a function of `object`, which counts towards the limit on nested calls.
pub fn as_call<R>(
    rt: &mut Runtime,
    object: Obj,
    work: impl FnOnce(&mut Runtime) -> Result<R>,
) -> Result<R> {
    rt.nested(object, work)
}

/// Whether a constructor, hook, function or listener has started and not returned.
pub fn is_running_user_code(rt: &Runtime) -> bool {
    !rt.running_hooks.is_empty() || rt.calls.is_running()
}

/// The object whose constructor is the innermost hook.
#[inline]
pub fn constructing(rt: &Runtime) -> Option<Obj> {
    rt.running_hooks.last().filter(|hook| hook.is_constructor).map(|hook| hook.object)
}

/// Fails inside a hook, a call, a construction, a load or a transaction, whose objects nothing roots.
pub fn require_no_hook_running(rt: &Runtime, what: &str) -> Result<()> {
    if is_running_user_code(rt) || rt.journal.is_open() {
        bail!(InvalidOperation, "{what} inside a constructor, hook, function or listener");
    }
    if rt.table.store.writes.recorder.is_some() {
        bail!(InvalidOperation, "{what} inside a transaction");
    }
    Ok(())
}
