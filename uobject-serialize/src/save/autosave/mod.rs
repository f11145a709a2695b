//! Saves a game in the time that its changes take.
//!
//! A worker keeps the encoded values of every saved object. The game's thread reads the record of
//! writes, and encodes only the objects in it. It leaves their references blank, since the worker
//! chooses and numbers the exports, and then writes an ordinary save game.

mod assemble;
mod snapshot;

use super::Scope;
use crate::save_game::with_hidden_state;
use crate::worker::Worker;
use crate::{SaveHeader, SaveReport};
use assemble::Assembler;
use snapshot::Snapshots;
use std::sync::{Arc, OnceLock};
use uobject_core::extension::Plugin;
use uobject_core::{Result, Runtime, error};

/// An autosave that a worker may still be writing. Dropping it does not stop that, and an error is logged.
#[derive(Clone, Debug)]
pub struct PendingSave(Arc<OnceLock<Result<SaveReport>>>);

impl PendingSave {
    /// The result, once there is one.
    pub fn poll(&self) -> Option<Result<SaveReport>> {
        self.0.get().cloned()
    }

    /// Waits until the file is written.
    pub fn wait(self) -> Result<SaveReport> {
        self.0.wait().clone()
    }
}

/// Gives the waiting side a result even if the worker panics.
struct Promise(PendingSave);

impl Drop for Promise {
    fn drop(&mut self) {
        _ = self.0.0.set(Err(error!(Other, "the autosave's worker has stopped")));
    }
}

#[derive(Default)]
struct Autosaves {
    /// `None` if the next one has to look at every object.
    snapshots: Option<Snapshots>,
    /// Each worker takes over from the one before it, so the files are written in order.
    worker: Option<(Worker<Option<Assembler>>, PendingSave)>,
}

impl Plugin for Autosaves {}

impl Drop for Autosaves {
    fn drop(&mut self) {
        self.worker.take().map(|worker| worker.0.join());
    }
}

/// Says that objects have changed in ways that the record of writes does not show.
pub(crate) fn start_over(rt: &mut Runtime) {
    if rt.plugin::<Autosaves>().is_some() {
        rt.plugin_mut::<Autosaves>().snapshots = None;
    }
}

pub(crate) fn wait(rt: &Runtime) {
    rt.plugin::<Autosaves>().and_then(|it| it.worker.as_ref()).map(|worker| worker.1.0.wait());
}

pub(crate) fn begin(
    rt: &mut Runtime,
    header: &SaveHeader,
    write: impl FnOnce(&[u8]) -> Result<()> + Send + 'static,
) -> Result<PendingSave> {
    let earlier = rt.plugin_mut::<Autosaves>().snapshots.take();
    let (snapshots, changes) = with_hidden_state(rt, Scope::Game, |rt, report| {
        Snapshots::take(rt, earlier, header, report)
    })?;
    let (own, pending) = (rt.plugin_mut::<Autosaves>(), PendingSave(Arc::default()));
    let (before, promise) = (own.worker.take(), Promise(pending.clone()));
    let work = move || {
        let assembler = before.and_then(|worker| worker.0.join().ok().flatten());
        let mut assembler = if changes.is_first { Assembler::default() } else { assembler? };
        let result =
            assembler.assemble(changes).and_then(|(bytes, report)| write(&bytes).map(|()| report));
        _ = promise.0.0.set(
            result.inspect_err(|error| uobject_core::warn!("an autosave has failed: {error}")),
        );
        Some(assembler)
    };
    own.worker = Some((Worker::start("uobject autosave", work)?, pending.clone()));
    own.snapshots = Some(snapshots);
    Ok(pending)
}
