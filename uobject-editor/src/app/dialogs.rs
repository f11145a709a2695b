//! The editor's questions.

use super::play::Tuned;
use super::{Editor, can_be_created};
use crate::RuntimeEditor;
use crate::widgets::Named;
use crate::widgets::{error_label, object_name, one_line, pick};
use egui::{Key, Ui};
use uobject_core::extension::ObjectView;
use uobject_core::{
    ClassId, Error, Name, Obj, Object, ObjectFlags, Package, Result, Runtime, error,
};
use uobject_serialize::support::{discard_recovery, has_source, mounted_folders, write_document};
use uobject_serialize::{Document, RuntimePackages, SaveOptions};
use uobject_world::{Actor, RuntimeWorlds};

/// What a package's name is asked for.
pub(super) enum Purpose {
    NewLevel,
    SaveAs(Obj<Package>),
    MakePrefab(Vec<Obj>),
    MoveContent(Name),
}

pub(super) enum Dialog {
    /// `outer` is the path of an object, or the name of a package that need not exist.
    New {
        class: Option<ClassId>,
        outer: String,
        name: String,
    },
    Rename(Obj, Option<String>),
    Move(Vec<Obj>),
    Path(Purpose, String),
    Open,
    /// The values that were tuned during play.
    Keep(Vec<Tuned>),
    /// The packages with unsaved work from an editor that did not close.
    Recover(Vec<Name>),
    /// A package with unsaved work, whose file has changed.
    Changed(Name),
    Conflicts(Name, Box<Document>),
    Close,
}

/// Why the dialog's last attempt failed.
#[derive(Clone)]
struct Failure(Error);

pub(super) fn is_content(rt: &Runtime, package: Obj) -> bool {
    package != rt.transient_package().erase()
        && !rt.view(package).path().starts_with("/Script/")
        && !has_source(rt, package)
}

fn create(rt: &mut Runtime, class: ClassId, outer: &str, name: &str) -> Result<Obj> {
    // An actor belongs in its package's level, which has to be open for that.
    let package = outer.split('.').next().unwrap_or(outer);
    let package =
        rt.find_package(package).or_else(|| rt.load_package(package).ok().map(|it| it.package));
    let world = package.map(|it| crate::keep_open(rt, it)).transpose()?.flatten();
    let level = rt
        .inners(package.unwrap_or(rt.transient_package()))
        .flat_map(|it| rt.inners(it))
        .find_map(|it| rt.cast::<uobject_world::Level>(it));
    rt.transaction(&format!("Create {}", rt[class].name()), |rt| {
        let outer = match rt.load_package(outer) {
            _ if outer.contains('.') => rt.find_or_load(outer)?,
            Ok(loaded) => loaded.package.erase(),
            // A new package, if it can be saved.
            Err(error)
                if error.kind() == uobject_core::ErrorKind::NotFound && is_mounted(rt, outer) =>
            {
                rt.create_package(outer)?.erase()
            }
            Err(error) => return Err(error),
        };
        if let Some(level) =
            level.filter(|_| world.is_some() && rt[class].derives_from(&rt[rt.class::<Actor>()]))
        {
            let actor = rt.spawn_actor::<Actor>(level).class(class);
            return if name.is_empty() { actor } else { actor.name(name) }.spawn().map(Obj::erase);
        }
        let object = rt
            .object::<Object>()
            .class(class)
            .outer(outer)
            .flags(ObjectFlags::PUBLIC | ObjectFlags::STANDALONE);
        if name.is_empty() { object } else { object.name(name) }.build()
    })
}

fn is_mounted(rt: &Runtime, package: &str) -> bool {
    mounted_folders(rt)
        .any(|folder| package.to_lowercase().starts_with(&format!("{folder}/").to_lowercase()))
}

fn text_field(ui: &mut Ui, name: &str, text: &mut String, hint: &'static str) -> egui::Response {
    ui.add(egui::TextEdit::singleline(text).hint_text(hint).desired_width(280.0))
        .accessible_name(name)
}

impl Dialog {
    pub(super) fn rename(object: Obj) -> Self {
        Self::Rename(object, None)
    }

    /// With a name to start from.
    pub(super) fn path(rt: &Runtime, purpose: Purpose) -> Self {
        let root = mounted_folders(rt).next().unwrap_or("/Game");
        let text = match &purpose {
            Purpose::NewLevel => format!("{root}/Maps/NewLevel"),
            Purpose::SaveAs(package) => format!("{}_Copy", rt.view(*package)),
            Purpose::MakePrefab(actors) => format!(
                "{root}/Prefabs/{}",
                actors.first().map(|&it| object_name(rt, it)).unwrap_or_default()
            ),
            Purpose::MoveContent(old) => old.to_string(),
        };
        Self::Path(purpose, text)
    }

    /// Beside what is selected.
    pub(super) fn new_object(rt: &Runtime, selected: Option<Obj>, class: Option<ClassId>) -> Self {
        let package = selected.and_then(|object| rt.package(object).ok()).map(Obj::erase);
        let packages = rt.packages().map(ObjectView::handle);
        let package = package
            .into_iter()
            .chain(packages)
            .find(|&package| rt.is_valid(package) && is_content(rt, package));
        let fallback = || {
            mounted_folders(rt).next().map_or(rt.view(rt.transient_package()).path(), |folder| {
                format!("{folder}/NewPackage")
            })
        };
        let class = class.or_else(|| {
            rt.class_of(selected?)
                .ok()
                .filter(|class| can_be_created(rt, class))
                .map(|class| class.id())
        });
        Self::New {
            class,
            outer: package.map_or_else(fallback, |package| rt.view(package).path()),
            name: String::new(),
        }
    }
}

impl Editor {
    pub(super) fn dialog(&mut self, ui: &Ui, rt: &mut Runtime) {
        let Some(mut dialog) = self.dialog.take() else { return };
        if matches!(dialog, Dialog::Close) && rt.unsaved_work().is_empty() {
            return self.close(rt);
        }
        let (id, mut is_over) = (ui.id().with("dialog"), false);
        let modal = egui::Modal::new(id).show(ui.ctx(), |ui| {
            ui.set_width(if matches!(dialog, Dialog::Conflicts(..)) { 720.0 } else { 380.0 });
            ui.spacing_mut().item_spacing = egui::vec2(8.0, 8.0);
            match self.contents(ui, rt, &mut dialog) {
                Ok(is_done) => is_over = is_done,
                Err(error) => ui.data_mut(|data| _ = data.insert_temp(id, Failure(error))),
            }
            ui.data(|data| data.get_temp(id))
                .into_iter()
                .for_each(|Failure(error)| error_label(ui, &error));
        });
        // Going on would write over the copies.
        if is_over || modal.should_close() && !matches!(dialog, Dialog::Recover(_)) {
            ui.data_mut(|data| data.remove::<Failure>(id));
            ui.ctx().request_repaint();
        } else {
            self.dialog = Some(dialog);
        }
    }

    fn close(&mut self, rt: &mut Runtime) {
        let closed = self.stop_play(rt).and(self.discard_copies(rt, true));
        closed.unwrap_or_else(|error| uobject_core::warn!("{error}"));
        // Values that were tuned during play are asked about first.
        self.is_closed = self.dialog.is_none();
    }

    /// Says whether the dialog is done.
    fn contents(&mut self, ui: &mut Ui, rt: &mut Runtime, dialog: &mut Dialog) -> Result<bool> {
        let is_entered = ui.input(|input| input.key_pressed(Key::Enter));
        match dialog {
            Dialog::New { class, outer, name } => {
                ui.heading("New object");
                egui::Grid::new("fields").show(ui, |ui| {
                    ui.label("Class");
                    ui.allocate_ui(egui::vec2(280.0, 20.0), |ui| {
                        let classes = |_: &Ui| {
                            rt.classes()
                                .filter(|class| can_be_created(rt, class))
                                .map(|class| class.id())
                                .collect()
                        };
                        *class = pick(
                            ui,
                            "Class of the new object",
                            class.map_or("Choose…", |class| rt[class].name()),
                            classes,
                            |&class| rt[class].name().to_string(),
                        )
                        .or(*class);
                    });
                    ui.end_row();
                    for (label, text, hint) in [
                        ("Inside", &mut *outer, "/Game/Package"),
                        ("Name", &mut *name, "Generated"),
                    ] {
                        ui.label(label);
                        text_field(ui, &format!("{label} of the new object"), text, hint);
                        ui.end_row();
                    }
                });
                match buttons(ui, &["Create"]).or(is_entered.then_some(0)) {
                    Some(0) => {
                        let class =
                            class.ok_or_else(|| error!(InvalidOperation, "choose a class"))?;
                        self.select([create(rt, class, outer.trim(), name.trim())?]);
                        self.layout.show(super::layout::Pane::Outliner);
                        Ok(true)
                    }
                    choice => Ok(choice.is_some()),
                }
            }
            Dialog::Rename(object, name) => {
                ui.heading(format!("Rename {}", object_name(rt, *object)));
                let is_new = name.is_none();
                let name =
                    name.get_or_insert_with(|| rt.name(*object).unwrap_or_default().to_string());
                let field = text_field(ui, "New name", name, "");
                if is_new || ui.memory(|memory| memory.focused().is_none()) {
                    field.request_focus();
                }
                match buttons(ui, &["Rename"]).or(is_entered.then_some(0)) {
                    Some(0) => rt
                        .transaction(&format!("Rename {}", object_name(rt, *object)), |rt| {
                            rt.rename(*object, name.trim())
                        })
                        .map(|()| true),
                    choice => Ok(choice.is_some()),
                }
            }
            Dialog::Move(objects) => {
                ui.heading("Move into");
                let is_offered = |&outer: &Obj| {
                    !objects.contains(&outer)
                        && rt.package(outer).is_ok_and(|package| is_content(rt, package.erase()))
                };
                let outers =
                    |_: &Ui| rt.objects_of(rt.class::<Object>()).filter(is_offered).collect();
                let outer =
                    pick(ui, "New outer", "Choose…", outers, |&outer| rt.view(outer).path());
                let is_cancelled = buttons(ui, &[]).is_some();
                let Some(outer) = outer else { return Ok(is_cancelled) };
                self.status = Some(Ok(super::requests::move_into(rt, objects, outer)?));
                Ok(true)
            }
            Dialog::Path(purpose, text) => {
                let (heading, verb) = match purpose {
                    Purpose::NewLevel => ("New level", "Create"),
                    Purpose::SaveAs(_) => ("Save as", "Save under this name"),
                    Purpose::MakePrefab(_) => ("Make a prefab", "Create"),
                    Purpose::MoveContent(_) => ("Rename or move", "Move it"),
                };
                ui.heading(heading);
                let field = text_field(ui, "Package", text, "/Game/Folder/Name");
                ui.memory(|it| it.focused().is_none()).then(|| field.request_focus());
                let (choice, name) = (
                    buttons(ui, &[verb]).or(is_entered.then_some(0)),
                    text.trim().trim_end_matches('/'),
                );
                if choice == Some(0) {
                    self.status = Some(Ok(match purpose {
                        Purpose::NewLevel => self.new_level(rt, name)?,
                        Purpose::SaveAs(package) => self.save_as(rt, *package, name)?,
                        Purpose::MakePrefab(actors) => self.make_prefab(rt, actors, name)?,
                        Purpose::MoveContent(old) => self.move_content(rt, old, name)?,
                    }));
                }
                Ok(choice.is_some())
            }
            Dialog::Open => {
                ui.heading("Open");
                let chosen = pick(
                    ui,
                    "Package to open",
                    "Choose…",
                    |_| self.content.packages().cloned().collect(),
                    Name::to_string,
                );
                let is_cancelled = buttons(ui, &[]).is_some();
                chosen.map_or(Ok(is_cancelled), |it| self.open_package(rt, &it).map(|()| true))
            }
            Dialog::Keep(all) => {
                ui.heading("Keep what you changed during play?");
                egui::ScrollArea::vertical().max_height(300.0).show(ui, |ui| {
                    for Tuned { object, path, literal, is_kept } in all.iter_mut() {
                        ui.checkbox(
                            is_kept,
                            one_line(&format!("{}: {path} = {literal}", object_name(rt, *object))),
                        );
                    }
                });
                let choice = choose(ui, &["Keep", "Discard"]);
                (choice == Some(0))
                    .then(|| super::play::keep(rt, all))
                    .transpose()
                    .map(|_| choice.is_some())
            }
            Dialog::Recover(names) => {
                ui.heading("Restore unsaved work?");
                ui.label("The editor did not close last time. It has kept your changes of:");
                names.iter().take(20).for_each(|it| _ = ui.strong(one_line(it)));
                let choice = choose(ui, &["Restore", "Discard"]);
                match choice {
                    Some(0) => self.status = Some(Ok(self.recover(rt, names)?)),
                    Some(_) => names.iter().try_for_each(|it| discard_recovery(rt, it))?,
                    None => {}
                }
                Ok(choice.is_some())
            }
            Dialog::Changed(name) => {
                ui.heading("The file has changed");
                ui.label(format!(
                    "{} has changed on disk, and you have unsaved work in it.",
                    one_line(name)
                ));
                let choice = buttons(ui, &["Load the file", "Save mine over it"]);
                match (choice, rt.find_package(name)) {
                    (Some(0), _) => self.status = Some(Ok(self.reload(rt, name)?)),
                    (Some(1), Some(package)) => {
                        _ = rt.save_package_with(package, SaveOptions::new().overwrite())?
                    }
                    _ => {}
                }
                Ok(choice.is_some())
            }
            Dialog::Conflicts(name, document) => {
                ui.heading(format!("Merge conflicts in {}", one_line(name)));
                ui.label("Click the side to keep. The file is written once none is left.");
                super::conflicts::ui(ui, document)?;
                if document.conflicts().next().is_some() {
                    return Ok(buttons(ui, &[]).is_some());
                }
                write_document(rt, name, Document::clone(document))?;
                self.content.forget();
                let opened = if rt.find_package(name).is_some() {
                    self.reload(rt, name)
                } else {
                    self.load(rt, name)
                };
                self.status = Some(opened);
                Ok(true)
            }
            Dialog::Close => {
                ui.heading("Save your changes?");
                egui::ScrollArea::vertical().max_height(200.0).show(ui, |ui| {
                    rt.unsaved_work().iter().for_each(|name| _ = ui.label(one_line(name)))
                });
                let choice = buttons(ui, &["Save and quit", "Discard"]);
                if choice == Some(0) {
                    rt.save_all()?;
                }
                matches!(choice, Some(0 | 1)).then(|| self.close(rt));
                Ok(choice.is_some())
            }
        }
    }
}

/// The position of the one that was clicked.
fn choose(ui: &mut Ui, names: &[&str]) -> Option<usize> {
    let clicked = |ui: &mut Ui| {
        names.iter().enumerate().filter(|(_, name)| ui.button(**name).clicked()).last()
    };
    ui.horizontal(clicked).inner.map(|clicked| clicked.0)
}

/// The same, with `Cancel` after them all.
fn buttons(ui: &mut Ui, names: &[&str]) -> Option<usize> {
    choose(ui, &[names, &["Cancel"]].concat())
}
