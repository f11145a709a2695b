//! Runs hooks whose effect on the game's state must not count, or must not be forgotten.
//!
//! A restored actor starts up again, to rebuild what no file holds. What its hooks did to
//! `save_game` values the first time is in the save already, so those values are put back.

use super::changes::{has_state, note_change};
use super::{LoadId, Spared, is_spared, load_of};
use crate::codec::versions_of;
use crate::save::is_provided;
use uobject_core::reflect::{OwnedValue, Properties};
use uobject_core::views::{Heap, LinkerView, Placement, Recorder, StoredHooks, UndoView};
use uobject_core::{Obj, PropertyFlags, Runtime};

/// Which objects keep their `save_game` values.
#[derive(Clone, Copy, Debug)]
pub enum Replay<'a> {
    /// None. The placed ones that the hooks change are in every later save, even if they change back.
    KeepNone,
    /// Those that this load has restored, since `starter` is starting up again.
    KeepRestored {
        /// The load.
        load: LoadId,
        /// The object whose hooks run.
        starter: Obj,
        /// Whether the load was of a whole game, rather than of a level.
        is_whole_game: bool,
    },
    /// All, apart from those in these packages.
    KeepAll(&'a Spared),
}

type Values = Vec<(usize, OwnedValue)>;

#[derive(Default)]
struct Writes {
    keeps_values: bool,
    seen: foldhash::HashSet<Obj>,
    all: Vec<(Obj, Values)>,
}

impl Recorder for Writes {
    fn before_write(&mut self, object: Obj, values: Properties<'_>) {
        if self.seen.insert(object) {
            let fields =
                values.plan().properties().iter().enumerate().take_while(|_| self.keeps_values);
            let state = fields.filter(|it| it.1.flags().contains(PropertyFlags::SAVE_GAME));
            self.all.push((object, state.map(|it| (it.0, values.get(it.0).to_owned())).collect()));
        }
    }

    fn before_placing(&mut self, _: Obj, _: &dyn Fn() -> Placement) {}
}

/// Ends the recording even if a hook panics.
struct Recording<'a>(&'a mut Runtime);

impl Drop for Recording<'_> {
    fn drop(&mut self) {
        UndoView(self.0).end_recording::<Writes>();
    }
}

/// Runs `hooks`, and gives their result and the objects with state that they made under [`Replay::KeepAll`].
pub fn replay<R>(
    rt: &mut Runtime,
    policy: Replay<'_>,
    hooks: impl FnOnce(&mut Runtime) -> R,
) -> (R, Vec<Obj>) {
    if UndoView::is_recording(rt) {
        return (hooks(rt), Vec::new());
    }
    let archive = match policy {
        Replay::KeepRestored { load, starter, .. }
            if load_of(rt, starter) == Some(load)
                && StoredHooks::of(rt.view(starter).class()).serialize =>
        {
            LinkerView(rt).write_archive(starter).ok().map(|fields| (starter, fields))
        }
        _ => None,
    };
    let existed = matches!(policy, Replay::KeepAll(_))
        .then(|| (Heap(rt).occupied().clone(), Heap(rt).allocations()));
    UndoView(rt).start_recording(Writes {
        keeps_values: !matches!(policy, Replay::KeepNone),
        ..Writes::default()
    });
    let recording = Recording(rt);
    let result = hooks(recording.0);
    let writes = UndoView(recording.0).end_recording::<Writes>().unwrap_or_default();
    drop(recording);
    for (object, values) in writes.all {
        if rt.valid_view(object).is_ok_and(|it| has_state(it) && keeps(policy, it)) {
            for (property, value) in values {
                rt.view_mut(object).write(property, value.as_ref());
            }
        } else {
            note_change(rt, object, &mut Vec::new());
        }
    }
    if let Some((starter, fields)) = archive.filter(|it| rt.is_valid(it.0)) {
        let fields =
            fields.into_iter().map(|(name, value)| (name, value.as_ref().to_value())).collect();
        let versions = versions_of(rt, rt.view(starter).class());
        LinkerView(rt)
            .read_archive(starter, versions, fields)
            .inspect_err(|error| uobject_core::warn!("{error}"))
            .ok();
    }
    let mut made = Vec::new();
    if let (Replay::KeepAll(spared), Some((existed, _))) =
        (policy, existed.filter(|it| it.1 != Heap(rt).allocations()))
    {
        made = super::abandon::spawned(rt, spared);
        made.retain(|it| !existed.contains(it.slot()));
    }
    (result, made)
}

fn keeps(policy: Replay<'_>, object: uobject_core::extension::ObjectView<'_>) -> bool {
    let rt = object.rt();
    match policy {
        Replay::KeepNone => false,
        Replay::KeepAll(spared) => !is_spared(object, spared),
        Replay::KeepRestored { load, starter, is_whole_game } => {
            // A starter that the save does not have may be new in a patch, and so start for the first time.
            let is_covered = || {
                is_whole_game
                    || rt.try_view(starter).is_ok_and(|it| it.package() == object.package())
            };
            load_of(rt, object.handle()) == Some(load)
                || load_of(rt, starter) == Some(load)
                    && is_provided(object)
                    && !object.is_template()
                    && is_covered()
        }
    }
}
