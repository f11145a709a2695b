//! What the panels ask of the editor, and how it is done.

use super::dialogs::Dialog;
use super::{Editor, play};
use crate::RuntimeEditor;
use crate::building::clipboard;
use glam::Vec3;
use uobject_core::{ClassId, Name, Obj, Result, Runtime, error};
use uobject_serialize::RuntimePackages;
use uobject_world::{Actor, Component, RuntimeWorlds};

/// What can be dragged into a level.
#[derive(Clone)]
pub(super) enum Placeable {
    Class(ClassId),
    /// A Blueprint or a prefab.
    Package(Name),
}

pub(super) enum Request {
    /// Selects an object, and shows it in the outliner.
    Reveal(Obj),
    Open(Dialog),
    Load(Name),
    Move(Vec<Obj>, Obj),
    Place(Placeable, Vec3),
    AddComponent(ClassId),
    ApplyToPrefab,
    Duplicate,
    Delete,
    Copy,
    Cut,
    Paste(String),
    /// Undoes or redoes this many steps.
    Undo(usize),
    Redo(usize),
    Save,
    Play(play::Command),
    Collect,
    Quit,
    Fail(uobject_core::Error),
}

fn count(number: usize, what: &str) -> String {
    format!("{number} {what}{}", if number == 1 { "" } else { "s" })
}

impl Editor {
    fn selected_actors(&self, rt: &Runtime) -> Vec<Obj<Actor>> {
        self.selection.iter().filter_map(|&it| rt.cast(it)).collect()
    }

    fn place(&mut self, rt: &mut Runtime, what: Placeable, at: Vec3) -> Result<String> {
        let level = self.level(rt).ok_or_else(|| error!(NotFound, "no level is open"))?;
        let actors = match what {
            Placeable::Class(class) => vec![rt.place_actor(level, class, at)?],
            Placeable::Package(name) => {
                let package = rt.load_package(&name)?.package;
                let (classes, prefabs): (Vec<_>, Vec<_>) =
                    rt.inners(package).partition(|&it| rt.view(it).is_template());
                let prefabs: Vec<_> =
                    prefabs.into_iter().filter_map(|it| rt.cast::<Actor>(it)).collect();
                match classes.first() {
                    Some(&class) if prefabs.is_empty() => {
                        vec![rt.place_actor(level, rt.class_of(class)?.id(), at)?]
                    }
                    _ => rt.place_prefab(level, &prefabs, at).map_err(|it| it.in_object(name))?,
                }
            }
        };
        self.select(actors);
        Ok(format!("Placed {}", rt.name(self.selection[0])?))
    }

    fn paste(&mut self, rt: &mut Runtime, text: &str) -> Result<String> {
        let selected = self.selection.first().copied();
        let in_level =
            selected.filter(|&it| rt.view(it).enclosing::<uobject_world::Level>().is_some());
        // Actors go into the level in view, even while an asset is selected.
        let level = self.level(rt).map(Obj::erase).filter(|_| text.contains(":PersistentLevel."));
        let beside = in_level
            .or(level)
            .or(selected)
            .ok_or_else(|| error!(NotFound, "select the package to paste into"))?;
        let pasted = rt.paste_text(beside, text)?;
        let done = format!("Pasted {}", count(pasted.objects.len(), "object"));
        self.select(pasted.objects);
        Ok(pasted.skipped.first().map_or(done.clone(), |first| {
            format!("{done}, without {}: {first}", count(pasted.skipped.len(), "value"))
        }))
    }

    /// Gives what the status line should say.
    pub(super) fn serve(
        &mut self,
        context: &egui::Context,
        rt: &mut Runtime,
        request: Request,
    ) -> Result<Option<String>> {
        self.selection.retain(|&object| rt.is_valid(object));
        let repeat = |rt: &mut Runtime,
                      times: usize,
                      verb: &str,
                      step: fn(&mut Runtime) -> Result<Option<String>>| {
            (0..times)
                .try_fold(None, |_, _| step(rt))
                .map(|label| label.map(|label| format!("{verb}: {label}")))
        };
        Ok(Some(match request {
            Request::Reveal(object) => {
                self.select([object]);
                return Ok(None);
            }
            Request::Open(dialog) => {
                self.dialog = Some(dialog);
                return Ok(None);
            }
            Request::Quit => {
                self.request_close();
                return Ok(None);
            }
            Request::Fail(error) => return Err(error),
            Request::Undo(times) => return repeat(rt, times, "Undone", Runtime::undo),
            Request::Redo(times) => return repeat(rt, times, "Redone", Runtime::redo),
            Request::Play(command) => self.command_play(rt, command)?,
            Request::Load(name) => self.load(rt, &name)?,
            Request::Place(what, at) => self.place(rt, what, at)?,
            Request::Paste(text) if clipboard::is_objects(&text) => self.paste(rt, &text)?,
            Request::Paste(_) => "The clipboard holds no objects".into(),
            Request::Save => {
                self.content.forget();
                let saved = rt.save_all()?;
                if saved.is_empty() {
                    "Nothing is unsaved".into()
                } else {
                    format!("Saved: {}", saved.join(", "))
                }
            }
            Request::Collect => format!(
                "Collected {}",
                count(uobject_gc::RuntimeGc::collect_garbage(rt)?.destroyed, "object")
            ),
            Request::Copy => {
                context.copy_text(rt.copy_as_text(&self.selection)?);
                format!("Copied {}", count(self.selection.len(), "object"))
            }
            // What could not be copied stays.
            Request::Cut => {
                return self
                    .serve(context, rt, Request::Copy)
                    .and_then(|_| self.serve(context, rt, Request::Delete));
            }
            Request::Delete => {
                crate::access::delete(rt, &self.selection).map(|()| "Deleted".into())?
            }
            Request::Duplicate => {
                self.select(rt.duplicate_objects(&self.selection.clone())?);
                "Duplicated".into()
            }
            Request::Move(objects, outer) => {
                move_into(rt, &objects, outer).inspect(|_| self.select(objects))?
            }
            Request::AddComponent(class) => {
                let (actors, name) = (self.selected_actors(rt), rt[class].name().clone());
                let added = rt.transaction(&format!("Add {name}"), |rt| {
                    let add = |actor: Obj<Actor>| {
                        let name = crate::building::names::free_name(
                            rt,
                            actor.erase(),
                            name.trim_end_matches("_C"),
                        );
                        rt.add_component::<Component>(actor).class(class).name(name).register()
                    };
                    actors.into_iter().map(add).collect::<Result<Vec<_>>>()
                });
                self.select(added?);
                format!("Added {name}")
            }
            Request::ApplyToPrefab => {
                let actors = self.selected_actors(rt);
                let applied = rt.transaction("Apply to prefab", |rt| {
                    actors.into_iter().map(|it| rt.apply_to_prefab(it)).sum::<Result<usize>>()
                });
                format!("Applied {}", count(applied?, "change"))
            }
        }))
    }
}

/// An actor that is dropped on another is attached to it. Anything else gets a new outer.
pub(super) fn move_into(rt: &mut Runtime, objects: &[Obj], outer: Obj) -> Result<String> {
    let (mut verb, parent) =
        ("Moved into", rt.cast::<Actor>(outer).filter(|&it| rt[it].world().is_some()));
    rt.transaction("Move", |rt| {
        objects.iter().try_for_each(|&object| {
            match (rt.cast::<Actor>(object).filter(|&it| rt[it].world().is_some()), parent) {
                (Some(child), Some(parent)) => {
                    verb = "Attached to";
                    rt.attach(child, parent, uobject_world::Keep::World)
                }
                (Some(child), None) if rt.outer(child)? == Some(outer) => {
                    verb = "Detached in";
                    rt.detach(child, uobject_world::Keep::World)
                }
                (Some(child), None) if let Some(level) = rt.cast(outer) => {
                    rt.move_to_level(child, level)
                }
                _ => rt.set_outer(object, outer),
            }
        })
    })?;
    Ok(format!("{verb} {}", rt.path_name(outer)?))
}
