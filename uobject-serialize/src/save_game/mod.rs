//! Save games: what a player has made, changed and destroyed, laid over the packages.

mod abandon;
mod apply;
mod carry;
mod changes;
mod game_state;
mod header;
mod links;
mod load;
mod notes;
mod profile;
mod remembered;
mod replay;
mod set_aside;
mod slots;
mod spawn_values;
mod worlds;

pub(crate) use abandon::{move_back, reset_state};

pub use apply::{LoadId, load_of};
pub(crate) use apply::{
    keep_tombstones_for_rollback, link_at, link_path, note_saved, remove, was_saved,
};
pub use carry::{keep_referrers, move_object, release_from_package};
pub(crate) use changes::take_baselines;
pub(crate) use changes::{Baselines, has_state, note_change, note_changes};
pub use changes::{has_changed, mark_changed, take_baseline};
pub use header::SaveHeader;
pub use links::keep_links_into;
pub use load::load_waiting_game;
pub(crate) use load::{from_bytes, from_file, take_load_report};
pub(crate) use notes::{Notes, lacks_parts};
pub use profile::Profile;
pub(crate) use profile::{is_profile, load_profile, save_profile};
pub use remembered::{
    adopt_remembered, complete_recall, forget, forget_all, is_remembered, recall, remember,
};
pub use replay::{Replay, keep_archives, replay};
pub use set_aside::SetAside;
pub use slots::{SaveSlot, SaveSlots};
pub use spawn_values::note_spawn_values;
pub(crate) use spawn_values::{has_spawn_values, restore_spawn_values, spawn_values};
pub use worlds::{Handover, WorldUse, Worlds, set_worlds};
pub(crate) use worlds::{Spared, is_level, is_playing, spared_in_save};

use crate::format::{LARGEST_FILE, check_start};
use crate::save::{self, Saved, Scope, is_left_out_of_games};
use crate::{Encoding, SaveOptions, SaveReport};
use std::io::Read;
use std::path::Path;
use uobject_config::support::SaveStore;
use uobject_core::extension::ObjectView;
use uobject_core::views::{LinkerView, StoredHooks};
use uobject_core::{Obj, Result, Runtime, bail, error};

/// Whether a slot passes over the object, and a load leaves it alone.
pub(crate) fn is_spared(object: ObjectView<'_>, spared: &Spared) -> bool {
    let is_outside = |it: ObjectView<'_>| {
        it.outer().map_or_else(|| spared.contains(&it.handle()), |_| is_profile(it))
    };
    is_left_out_of_games(object) || object.and_outers().any(is_outside)
}

/// The objects with state in the scope that have the hook `pre_save`.
pub(crate) fn with_pre_save(rt: &Runtime, scope: Scope, spared: &Spared) -> Vec<Obj> {
    let classes = rt.classes().filter(|it| StoredHooks::of(it).pre_save);
    let firsts = classes
        .filter(|it| it.parent().is_none_or(|parent| !StoredHooks::of(&rt[parent]).pre_save));
    let is_in_scope = |it: ObjectView<'_>| match scope {
        Scope::PartOfGame(part) => {
            !is_left_out_of_games(it) && it.and_outers().any(|it| it.handle() == part)
        }
        _ => !is_spared(it, spared),
    };
    let objects = firsts.flat_map(|class| rt.objects_of(class.id()));
    objects.filter(|&it| has_state(rt.view(it)) && is_in_scope(rt.view(it))).collect()
}

/// Runs `save` while what the runtime and its worlds keep outside properties is in objects too.
pub(crate) fn with_hidden_state<R>(
    rt: &mut Runtime,
    scope: Scope,
    save: impl FnOnce(&mut Runtime, SaveReport) -> Result<R>,
) -> Result<R> {
    crate::load::finish_background(rt);
    let (mut report, mut made) = (SaveReport::default(), Vec::new());
    let result = worlds::describe(rt, scope, &mut made, &mut report)
        .and_then(|()| game_state::describe(rt, scope, &mut made))
        .and_then(|()| save(rt, report));
    made.retain(|&object| rt.is_valid(object));
    made.into_iter().for_each(|object| LinkerView(rt).mark_garbage(object));
    result
}

fn encode(
    rt: &mut Runtime,
    scope: Scope,
    header: &SaveHeader,
    options: SaveOptions,
) -> Result<Saved> {
    if options.encoding == Some(Encoding::Unversioned) {
        bail!(
            InvalidOperation,
            "a save game has to outlive the code that wrote it, so it cannot be unversioned"
        );
    }
    with_hidden_state(rt, scope, |rt, report| {
        let (selection, mut summary) = (save::prepare(rt, scope)?, header.to_summary());
        Notes::of(rt, scope, selection.spawned.iter().copied()).write(&mut summary.save_game);
        let form = (options.encoding.unwrap_or_default(), options.compress.unwrap_or(false));
        let saved = save::encode(rt, selection, &summary, form, report)?;
        save::check_report(&saved.report, options.strict)?;
        note_saved(rt, &saved.exports);
        Ok(saved)
    })
}

pub(crate) fn to_bytes(
    rt: &mut Runtime,
    header: &SaveHeader,
    options: SaveOptions,
) -> Result<(Vec<u8>, SaveReport)> {
    encode(rt, Scope::Game, header, options).map(|saved| (saved.bytes, saved.report))
}

pub(crate) fn to_file(
    rt: &mut Runtime,
    file: &Path,
    header: &SaveHeader,
    options: SaveOptions,
) -> Result<SaveReport> {
    let (bytes, report) = to_bytes(rt, header, options)?;
    // An earlier autosave must not replace this one.
    save::autosave::wait(rt);
    write_file(&SaveStore::of(rt), file, &bytes).map(|()| report)
}

/// `None` if there is no such file.
fn read_file(store: &SaveStore, file: &Path) -> Result<Option<Vec<u8>>> {
    store.read(file, LARGEST_FILE, |start| check_start(start, file))
}

pub(crate) fn write_file(store: &SaveStore, file: &Path, bytes: &[u8]) -> Result<()> {
    // A `.sav` is a fine name for a save game, unless it is one of Unreal's.
    let mut start = [0; 4];
    if store
        .open(file, LARGEST_FILE)
        .ok()
        .flatten()
        .is_some_and(|mut old| old.read_exact(&mut start).is_ok())
        && [*b"GVAS", *b"\xC1\x83\x2A\x9E"].contains(&start)
    {
        let refusal = error!(
            InvalidOperation,
            "Unreal wrote this file, and it is not replaced: choose another name"
        );
        return Err(refusal.in_file(file));
    }
    store.write(file, bytes)
}
