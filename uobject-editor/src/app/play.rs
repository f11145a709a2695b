//! Playing in a copy of the world, and keeping the values that were tuned there.

use super::dialogs::Dialog;
use super::{Editor, Request};
use crate::{RuntimeEditor, history};
use egui::{Button, Ui};
use std::collections::BTreeMap;
use uobject_core::{Obj, ObjectFlags, Result, Runtime, bail};
use uobject_serialize::support::{has_imported_classes, origin_of};
use uobject_world::{RuntimeWorlds, World};

/// The frame that *Step* plays, and the longest of any other, in seconds.
const STEP: f32 = 1.0 / 60.0;
const LONGEST_FRAME: f32 = 0.1;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Command {
    /// Also goes on after a pause.
    Play,
    Pause,
    Step,
    Stop,
}

pub(super) struct Play {
    pub(super) world: Obj<World>,
    source: Obj<World>,
    is_paused: bool,
    /// The history's revision and length when its edits were last noted.
    seen: (u64, usize),
    /// Literals, by the level's own object and a property's path.
    tuned: BTreeMap<(Obj, String), String>,
}

/// A value that was edited during play.
pub(super) struct Tuned {
    pub(super) object: Obj,
    pub(super) path: String,
    pub(super) literal: String,
    pub(super) is_kept: bool,
}

/// The object that one in a played copy was copied from.
fn original(rt: &Runtime, copy: Obj) -> Option<Obj> {
    let own = rt.valid_view(copy).ok().filter(|it| it.flags().contains(ObjectFlags::LOADED))?;
    let source = &origin_of(rt, own.package().cast()?)?.source;
    rt.find_object(&format!("{source}.{}", own.path().split_once('.')?.1))
}

impl Play {
    /// A value counts as it was set, whatever the game makes of it afterwards.
    pub(super) fn note_edits(&mut self, rt: &Runtime) {
        let now = (history::revision(rt), rt.undo_labels().count());
        let before = std::mem::replace(&mut self.seen, now);
        let Some(changes) = history::last(rt).filter(|_| now.0 != before.0 && now.1 >= before.1)
        else {
            return;
        };
        for (copy, leaf) in changes.changed_leaves(rt) {
            let (own, mut value) =
                (rt.view(copy), rt.view(copy).properties().leaf(leaf).to_value());
            value.walk_mut(&mut |part| {
                if let Some(target) = part.as_object().filter(|&it| {
                    uobject_world::support::is_in_play(rt, rt.view(it).package().handle())
                }) {
                    *part = uobject_core::Value::Object(original(rt, target));
                }
            });
            let path = own.class().plan().path_of(leaf);
            if let Some(object) =
                original(rt, copy).filter(|&it| rt.require_editable(it, &path).is_ok())
            {
                self.tuned.insert((object, path), rt.to_literal(&value));
            }
        }
    }
}

pub(super) fn keep(rt: &mut Runtime, all: &[Tuned]) -> Result<()> {
    rt.transaction("Keep tuned values", |rt| {
        all.iter()
            .filter(|it| it.is_kept)
            .try_for_each(|it| rt.apply_edit_text(it.object, &it.path, &it.literal))
    })
}

impl Editor {
    pub(super) fn play_buttons(&self, ui: &mut Ui, rt: &Runtime, requests: &mut Vec<Request>) {
        let can_start =
            self.world.is_some_and(|it| !rt[it].has_begun_play()) && !has_imported_classes(rt);
        let (is_playing, is_paused) =
            (self.play.is_some(), self.play.as_ref().is_some_and(|it| it.is_paused));
        for (name, command, is_enabled) in [
            ("Play", Command::Play, can_start || is_paused),
            ("Pause", Command::Pause, is_playing && !is_paused),
            ("Step", Command::Step, is_paused),
            ("Stop", Command::Stop, is_playing),
        ] {
            let fill = match command {
                Command::Play if is_enabled => Some(egui::Color32::from_rgb(38, 118, 72)),
                Command::Stop if is_enabled => Some(egui::Color32::from_rgb(160, 56, 56)),
                _ => None,
            };
            let button = fill.into_iter().fold(Button::new(name), Button::fill);
            requests.extend(
                ui.add_enabled(is_enabled, button).clicked().then_some(Request::Play(command)),
            );
        }
        if let Some(world) = self.play.as_ref().and_then(|it| rt.get(it.world)) {
            ui.monospace(format!("{:.2} s", world.time()));
        }
    }

    pub(super) fn advance_play(&mut self, ui: &Ui, rt: &mut Runtime) {
        let Some(play) = self.play.as_mut().filter(|it| !it.is_paused && self.dialog.is_none())
        else {
            return;
        };
        ui.ctx().request_repaint();
        if let Err(error) =
            rt.tick_world(play.world, ui.input(|it| it.stable_dt).min(LONGEST_FRAME))
        {
            (play.is_paused, self.status) = (true, Some(Err(error.while_doing("paused"))));
        }
    }

    fn start_play(&mut self, rt: &mut Runtime) -> Result<()> {
        let Some(source) = self.world.filter(|&it| !rt[it].has_begun_play()) else {
            bail!(InvalidOperation, "no level is open")
        };
        let name = format!("/Play{}", rt.view(source).package());
        let world = rt.duplicate_world(source, &name)?;
        // The game that shows the editor may autosave meanwhile, and the copy is no part of that game.
        if rt.worlds().into_iter().any(|it| rt[it].has_begun_play()) {
            rt.add_flags(world, ObjectFlags::TRANSIENT)?;
        }
        let copy_of = |&it: &Obj| {
            rt.find_object::<uobject_core::Object>(&format!("/Play{}", rt.path_name(it).ok()?))
        };
        self.select(Vec::from_iter(self.selection.iter().filter_map(copy_of)));
        let seen = (history::revision(rt), rt.undo_labels().count());
        let play =
            self.play.insert(Play { world, source, is_paused: true, seen, tuned: BTreeMap::new() });
        rt.begin_play(world).map(|()| play.is_paused = false)
    }

    pub(super) fn stop_play(&mut self, rt: &mut Runtime) -> Result<()> {
        let Some(Play { world, source, tuned, .. }) = self.play.take() else { return Ok(()) };
        let in_level = |&it: &Obj| original(rt, it).or(Some(it));
        self.select(Vec::from_iter(self.selection.iter().filter_map(in_level)));
        let ended = if rt.is_valid(world) { rt.end_world(world) } else { Ok(()) };
        history::forget_moot(rt);
        let differs = |((object, path), literal): &((Obj, String), String)| {
            rt.export_text(*object, path).is_ok_and(|it| it != *literal)
        };
        let tuned = tuned.into_iter().filter(differs).map(|((object, path), literal)| Tuned {
            object,
            path,
            literal,
            is_kept: true,
        });
        self.world = Some(source);
        self.dialog = self
            .dialog
            .take()
            .or(Some(tuned.collect::<Vec<_>>()).filter(|it| !it.is_empty()).map(Dialog::Keep));
        ended
    }

    pub(super) fn command_play(&mut self, rt: &mut Runtime, command: Command) -> Result<String> {
        match (command, &mut self.play) {
            (Command::Play, None) => self.start_play(rt)?,
            (Command::Play | Command::Pause, Some(play)) => {
                play.is_paused = command == Command::Pause
            }
            (Command::Step, Some(play)) => rt.tick_world(play.world, STEP)?,
            _ => self.stop_play(rt)?,
        }
        Ok(self
            .play
            .as_ref()
            .map_or("Stopped", |it| if it.is_paused { "Paused" } else { "Playing" })
            .into())
    }
}
