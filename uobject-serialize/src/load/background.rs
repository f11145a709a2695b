//! Loading without holding up a frame: a worker reads the files, and linking is done in slices.

use super::gather::{Prefetched, Request, prefetch};
use super::{Linker, Mode, file_to_link, present_name};
use crate::state::{packages, state};
use crate::worker::Worker;
use crate::{LoadOptions, LoadedPackage};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;
use uobject_config::support::Redirects;
use uobject_core::extension::Plugin;
use uobject_core::hooks::require_no_hook_running;
use uobject_core::support::Instant;
use uobject_core::{Name, Obj, Package, Result, Runtime, bail};

/// How far a [`PendingLoad`] has come.
#[derive(Clone, Debug)]
pub enum LoadProgress {
    /// The share that is done, from 0 to 1. It never goes down.
    Loading(f32),
    /// The package, with all that it needs.
    Done(LoadedPackage),
}

type Outcome = Mutex<Option<Result<LoadedPackage>>>;

/// A load in the background. Its objects are neither found nor iterated until it is done.
///
/// Dropping it cancels the load when the runtime next loads or saves; [`cancel`](Self::cancel) does so at once.
#[must_use = "the load goes on only while this is polled"]
pub struct PendingLoad {
    name: Name,
    options: LoadOptions,
    worker: Option<Worker<Result<Prefetched>>>,
    /// Another load or a save may have to finish this one first, and leaves the result here.
    outcome: Arc<Outcome>,
    /// Tells the runtime that it was begun in from any other.
    runtime: Obj<Package>,
    progress: f32,
}

/// The one load that is being linked. Others wait for their turn.
#[derive(Default)]
struct Linking(Option<(Box<Linker>, Weak<Outcome>)>);

impl Plugin for Linking {}

/// The share of a load that reading the files counts for.
const READING: f32 = 0.1;

fn set(outcome: &Outcome, result: Result<LoadedPackage>) {
    *outcome.lock().unwrap_or_else(PoisonError::into_inner) = Some(result);
}

fn advance(rt: &mut Runtime, deadline: Option<Instant>) {
    let Some((mut linker, outcome)) = rt.plugin_mut::<Linking>().0.take() else { return };
    let Some(shared) = outcome.upgrade() else { return linker.abandon(rt) };
    match rt.atomically(|rt| linker.advance(rt, deadline)) {
        Ok(true) => set(&shared, Ok(linker.into_loaded())),
        Ok(false) => rt.plugin_mut::<Linking>().0 = Some((linker, outcome)),
        Err(error) => {
            linker.abandon(rt);
            set(&shared, Err(error));
        }
    }
}

/// Ends any load that is half linked, so that what follows sees whole packages.
pub(crate) fn finish_background(rt: &mut Runtime) {
    advance(rt, None);
}

impl PendingLoad {
    pub(crate) fn begin(rt: &mut Runtime, name: &str, options: LoadOptions) -> Result<Self> {
        let (name, redirects, mounts) =
            (present_name(rt, name)?, Redirects::of(rt)?, packages(rt).mounts.clone());
        let loaded = rt.packages().filter(|package| state(rt, package.handle()).is_some());
        let known = loaded.map(|package| package.name().to_name()).collect();
        let outcome = Arc::default();
        let (first, wanted): (_, Weak<Outcome>) = (name.clone(), Arc::downgrade(&outcome));
        let read =
            move || prefetch(&mounts, first, known, &redirects, || wanted.strong_count() > 0);
        let worker = Some(Worker::start("uobject loader", read)?);
        Ok(Self { name, options, worker, outcome, runtime: rt.transient_package(), progress: 0.0 })
    }

    /// Links for about `budget`, once the worker has read the files. Call it every frame until it is done.
    ///
    /// After an error, the objects that the load had made are garbage.
    pub fn poll(&mut self, rt: &mut Runtime, budget: Duration) -> Result<LoadProgress> {
        let deadline = Instant::now().checked_add(budget);
        if rt.transient_package() != self.runtime {
            bail!(ForeignHandle, "the load of `{}` was begun in another runtime", self.name);
        }
        require_no_hook_running(rt, "a load cannot be polled")?;
        let is_free = rt.plugin_mut::<Linking>().0.is_none();
        if let Some(worker) = self.worker.take_if(|worker| is_free && worker.is_finished()) {
            let prefetched = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            if let Err(error) = prefetched.and_then(|prefetched| self.start_linking(rt, prefetched))
            {
                set(&self.outcome, Err(error));
            }
        }
        advance(rt, deadline);
        if let Some(result) = &*self.outcome.lock().unwrap_or_else(PoisonError::into_inner) {
            return result.clone().map(LoadProgress::Done);
        }
        if let Some((linker, _)) =
            rt.plugin_mut::<Linking>().0.as_ref().filter(|_| self.worker.is_none())
        {
            self.progress = self.progress.max(READING + (1.0 - READING) * linker.progress());
        }
        Ok(LoadProgress::Loading(self.progress))
    }

    fn start_linking(&self, rt: &mut Runtime, mut prefetched: Prefetched) -> Result<()> {
        let is_untouched =
            rt.find_package(&self.name).is_none_or(|package| state(rt, package.erase()).is_none());
        let file = prefetched
            .remove(&self.name)
            .filter(|_| is_untouched)
            .map_or_else(|| file_to_link(rt, &self.name), |file| Ok(Some(file)))?;
        let Some(file) = file else {
            set(&self.outcome, super::package(rt, &self.name, self.options));
            return Ok(());
        };
        let request = Request::new(self.name.clone(), file, Mode::Load);
        let mut linker = rt.atomically(|rt| Linker::new(rt, request, prefetched, self.options))?;
        linker.go_in_slices(rt);
        rt.plugin_mut::<Linking>().0 = Some((Box::new(linker), Arc::downgrade(&self.outcome)));
        Ok(())
    }

    /// Stops the load. The objects that it had made become garbage.
    pub fn cancel(self, rt: &mut Runtime) {
        let own = Arc::downgrade(&self.outcome);
        if let Some((linker, _)) =
            rt.plugin_mut::<Linking>().0.take_if(|linking| linking.1.ptr_eq(&own))
        {
            linker.abandon(rt);
        }
    }
}

impl std::fmt::Debug for PendingLoad {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PendingLoad")
            .field("name", &self.name)
            .field("progress", &self.progress)
            .finish_non_exhaustive()
    }
}
