//! Replaces the running game by a saved one.
//!
//! All that can fail comes first, and can be rolled back: the running game is only set aside. Its
//! hooks hear of the load once that has succeeded.

use super::notes::Notes;
use super::replay::{Replay, replay};
use super::worlds::{self, Spared, WorldUse};
use super::{abandon, apply, game_state, load_of, remembered};
use crate::format::PackageFile;
use crate::identity::Identities;
use crate::{LoadOptions, LoadReport, copies, save};
use std::borrow::Cow;
use std::path::Path;
use uobject_core::extension::Plugin;
use uobject_core::hooks::require_no_hook_running;
use uobject_core::{Obj, Result, Runtime, bail, error};

#[derive(Default)]
struct Waiting {
    load: Option<(PackageFile, LoadOptions)>,
    report: Option<LoadReport>,
}

impl Plugin for Waiting {}

pub(crate) fn from_file(rt: &mut Runtime, file: &Path, options: LoadOptions) -> Result<LoadReport> {
    save::autosave::wait(rt);
    let bytes = super::read_file(&super::SaveStore::of(rt), file)?
        .ok_or_else(|| error!(NotFound, "there is no such save game").in_file(file))?;
    from_bytes(rt, bytes.into(), file, options)
}

pub(crate) fn from_bytes(
    rt: &mut Runtime,
    bytes: Cow<'_, [u8]>,
    origin: &Path,
    options: LoadOptions,
) -> Result<LoadReport> {
    let file = PackageFile::parse(bytes, origin)?;
    if file.summary.save_game.is_empty() {
        bail!(Unsupported, "{}: the file is a package, not a save game", origin.display());
    }
    let is_playing = worlds::packages(rt).iter().any(|it| it.1 == WorldUse::Playing);
    if is_playing && require_no_hook_running(rt, "a game cannot be loaded").is_err() {
        rt.plugin_mut::<Waiting>().load = Some((file, options));
        return Ok(LoadReport::default());
    }
    load(rt, file, options)
}

/// Loads the game that a hook has asked for, if any.
pub fn load_waiting_game(rt: &mut Runtime) -> Result<()> {
    if rt.plugin::<Waiting>().is_some()
        && let Some((file, options)) = rt.plugin_mut::<Waiting>().load.take()
    {
        rt.plugin_mut::<Waiting>().report = Some(load(rt, file, options)?);
    }
    Ok(())
}

pub(crate) fn take_load_report(rt: &mut Runtime) -> Option<LoadReport> {
    rt.plugin_mut::<Waiting>().report.take()
}

/// Besides what no save holds, a world that is only open for editing and that the save never mentions.
fn spared(rt: &Runtime, file: &PackageFile) -> Result<Spared> {
    let (saved_copies, ids) = (Notes::read(&file.summary.save_game).copies, Identities::new(rt)?);
    let originals = saved_copies.iter().map(|it| &it.1).chain(copies::all(rt).map(|it| it.1));
    let mut spared = worlds::spared(rt, originals.map(|it| &it.source));
    let mut open: Spared = worlds::packages(rt)
        .into_iter()
        .filter(|it| it.1 == WorldUse::Open)
        .map(|it| it.0)
        .collect();
    let mentioned: foldhash::HashSet<_> =
        file.imports.iter().map(|it| PackageFile::package_of(it)).collect();
    for name in mentioned.into_iter().take_while(|_| !open.is_empty()).collect::<Vec<_>>() {
        ids.resolve(name)?
            .and_then(|name| rt.find_package(&name))
            .map(|it| open.remove(&it.erase()));
    }
    spared.extend(open);
    Ok(spared)
}

fn load(rt: &mut Runtime, file: PackageFile, options: LoadOptions) -> Result<LoadReport> {
    crate::load::finish_background(rt);
    save::autosave::start_over(rt);
    let spared = spared(rt, &file)?;
    let (mut handover, mut applied, mut left_over) = rt.atomically(|rt| {
        apply::keep_tombstones_for_rollback(rt);
        abandon::move_back(rt, &|it| !spared.contains(&it));
        let handover = worlds::installed(rt).map(|worlds| worlds.begin_load(rt, &spared));
        abandon::read_again(rt, &spared)?;
        let before = abandon::spawned(rt, &spared);
        let mut applied = apply::apply(rt, file.into(), &[], options)?;
        remembered::recall_returned(rt, &mut applied, options)?;
        Ok((handover, applied, before))
    })?;
    if let Some(handover) = &mut handover {
        // Nothing that the abandoned game does as it ends may reach the restored one.
        let policy = Replay::KeepAll(&spared);
        left_over.extend(replay(rt, policy, |rt| handover.end_play(rt, applied.id)).1);
    }
    left_over.retain(|&it: &Obj| load_of(rt, it) != Some(applied.id));
    abandon::remove_spawned(rt, left_over, applied.id);
    game_state::apply(rt, &applied.objects);
    handover.into_iter().for_each(|it| it.resume(rt, applied.id, &mut applied.report));
    Ok(applied.report)
}
