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
use uobject_core::{Class, Obj, PropertyFlags, Runtime};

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
        /// Whether the starter is known to have run before, rather than being new in a patch.
        has_run: bool,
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

    let mut made = Vec::new();
    if let (Replay::KeepAll(spared), Some((existed, _))) =
        (policy, existed.filter(|it| it.1 != Heap(rt).allocations()))
    {
        made = super::abandon::spawned(rt, spared);
        made.retain(|it| !existed.contains(it.slot()));
    }
    (result, made)
}

/// Runs `hooks`, and takes back what they do to the `serialize` state of the objects that these loads restored.
pub fn keep_archives<R>(
    rt: &mut Runtime,
    loads: &[LoadId],
    hooks: impl FnOnce(&mut Runtime) -> R,
) -> R {
    let has_hook = |class: &Class| StoredHooks::of(class).serialize;
    let classes = rt.classes().take_while(|_| !loads.is_empty()).filter(|it| has_hook(it));
    let firsts = classes.filter(|it| it.parent().is_none_or(|parent| !has_hook(&rt[parent])));
    let mut objects: Vec<_> = firsts.flat_map(|class| rt.objects_of(class.id())).collect();
    objects.retain(|&it| load_of(rt, it).is_some_and(|load| loads.contains(&load)));
    let archive = |it| Some((it, LinkerView(rt).write_archive(it).ok()?));
    let archives: Vec<_> = objects.into_iter().filter_map(archive).collect();
    let result = hooks(rt);
    for (object, fields) in archives {
        if rt.is_valid(object)
            && LinkerView(rt).write_archive(object).is_ok_and(|now| now != fields)
        {
            let fields =
                fields.into_iter().map(|(name, value)| (name, value.as_ref().to_value())).collect();
            let versions = versions_of(rt, rt.view(object).class());
            _ = LinkerView(rt)
                .read_archive(object, versions, fields)
                .inspect_err(|error| uobject_core::warn!("{error}"));
        }
    }
    result
}

fn keeps(policy: Replay<'_>, object: uobject_core::extension::ObjectView<'_>) -> bool {
    let rt = object.rt();
    match policy {
        Replay::KeepNone => false,
        Replay::KeepAll(spared) => !is_spared(object, spared),
        Replay::KeepRestored { load, starter, is_whole_game, has_run } => {
            let is_covered = || {
                is_whole_game
                    || rt.try_view(starter).is_ok_and(|it| it.package() == object.package())
            };
            load_of(rt, object.handle()) == Some(load)
                || (has_run || load_of(rt, starter) == Some(load))
                    && is_provided(object)
                    && !object.is_template()
                    && is_covered()
        }
    }
}
