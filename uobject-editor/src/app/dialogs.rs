//! Creating, renaming and moving objects, and the question before closing.

use super::{Editor, can_be_created};
use crate::RuntimeEditor;
use crate::widgets::{error_label, object_name, one_line, pick};
use egui::{Key, Ui};
use uobject_core::extension::{ObjectName, ObjectView};
use uobject_core::{ClassId, Error, Obj, Object, ObjectFlags, Result, Runtime, error};
use uobject_serialize::RuntimePackages;
use uobject_serialize::support::{has_source, mounted_folders};
use uobject_world::{Actor, RuntimeWorlds, World};

pub(super) enum Dialog {
    /// `outer` is the path of an object, or the name of a package that need not exist.
    New {
        class: Option<ClassId>,
        outer: String,
        name: String,
    },
    Rename(Obj, Option<String>),
    Move(Vec<Obj>),
    Close,
}

/// Why the dialog's last attempt failed.
#[derive(Clone)]
struct Failure(Error);

fn is_content(rt: &Runtime, package: Obj) -> bool {
    package != rt.transient_package().erase()
        && !rt.view(package).path().starts_with("/Script/")
        && !has_source(rt, package)
}

/// A copy named like its source: `Wolf_1` after `Wolf`.
pub(super) fn duplicate(rt: &mut Runtime, source: Obj) -> Result<Obj> {
    let name = rt.name(source)?;
    let outer = rt.outer(source)?.filter(|_| !rt.view(source).is_template());
    let outer = outer.ok_or_else(|| {
        error!(
            InvalidOperation,
            "`{name}` is a package or a default object, of which there is only one"
        )
    })?;
    if rt.flags(source)?.contains(ObjectFlags::DEFAULT_SUBOBJECT) {
        return Err(error!(
            InvalidOperation,
            "`{name}` is made by its owner's constructor: duplicate the owner"
        ));
    }
    let (stem, number) = ObjectName::split(&name).unwrap_or((&name, 0));
    let free = (u64::from(number) + 1..)
        .map(|number| format!("{stem}_{number}"))
        .find(|name| rt.find_inner::<Object>(outer, name).is_none());
    rt.duplicate_object_into(source, outer, free.as_deref())
}

fn create(rt: &mut Runtime, class: ClassId, outer: &str, name: &str) -> Result<Obj> {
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
        let world = rt.inners(rt.package(outer)?).find_map(|inner| rt.cast::<World>(inner));
        let open_world = world.filter(|&world| rt.view(world).check_removal().is_err());
        if let Some(world) = open_world.filter(|_| rt[class].derives_from(&rt[rt.class::<Actor>()]))
        {
            let actor = rt.spawn_actor::<Actor>(world).class(class);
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
            self.is_closed = true;
            return;
        }
        let (id, mut is_over) = (ui.scope_id().with("dialog"), false);
        let modal = egui::Modal::new(id).show(ui.ctx(), |ui| {
            ui.set_width(360.0);
            ui.spacing_mut().item_spacing = egui::vec2(8.0, 8.0);
            match self.contents(ui, rt, &mut dialog) {
                Ok(is_done) => is_over = is_done,
                Err(error) => ui.data_mut(|data| _ = data.insert_temp(id, Failure(error))),
            }
            ui.data(|data| data.get_temp(id))
                .into_iter()
                .for_each(|Failure(error)| error_label(ui, &error));
        });
        if is_over || modal.should_close() {
            ui.data_mut(|data| data.remove::<Failure>(id));
            ui.ctx().request_repaint();
        } else {
            self.dialog = Some(dialog);
        }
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
                        self.browser = super::Browser::Outliner;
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
                self.status = self.serve(rt, super::Request::Move(objects.clone(), outer))?.map(Ok);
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
                self.is_closed = matches!(choice, Some(0 | 1));
                Ok(choice.is_some())
            }
        }
    }
}

/// The position of the one that was clicked. After them all comes `Cancel`.
fn buttons(ui: &mut Ui, names: &[&str]) -> Option<usize> {
    let clicked = |ui: &mut Ui| {
        names
            .iter()
            .chain(&["Cancel"])
            .enumerate()
            .filter(|(_, name)| ui.button(**name).clicked())
            .last()
    };
    ui.horizontal(clicked).inner.map(|clicked| clicked.0)
}
