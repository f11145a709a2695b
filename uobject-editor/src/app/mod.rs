//! The whole editor: its panels, menus and name_cache.

mod classes;
mod console;
mod content;
mod dialogs;
mod memory;
mod outliner;
mod references;
mod toolbar;

use crate::widgets::{error_label, object_name};
use crate::{Details, RuntimeEditor};
use dialogs::Dialog;
use egui::{Panel, RichText, Ui};
use uobject_core::{Class, ClassFlags, Obj, Package, Result, Runtime};

#[derive(Clone, Copy, Default, PartialEq)]
enum Browser {
    #[default]
    Outliner,
    Content,
    Classes,
}

/// What a panel asks of the editor.
enum Request {
    /// Selects an object, and shows it in the outliner.
    Reveal(Obj),
    Open(Dialog),
    Load(uobject_core::Name),
    Move(Vec<Obj>, Obj),
    Duplicate,
    Delete,
    Undo,
    Redo,
    Save,
    Collect,
    Quit,
}

/// An outliner, a content browser, a class tree, the [`Details`], references, memory and a console, as one widget.
#[derive(Default)]
pub struct Editor {
    selection: Vec<Obj>,
    browser: Browser,
    details: Details,
    outliner: outliner::Outliner,
    content: content::Content,
    classes: classes::Classes,
    references: references::References,
    memory: memory::Memory,
    console: console::ConsolePanel,
    dialog: Option<Dialog>,
    /// What came of the last request.
    status: Option<Result<String>>,
    is_closed: bool,
}

pub(crate) fn can_be_created(rt: &Runtime, class: &Class) -> bool {
    !class.flags().intersects(ClassFlags::ABSTRACT | ClassFlags::INTERFACE)
        && !class.path().starts_with("/Script/CoreUObject.")
        && class.id() != rt.class::<Package>()
}

impl Editor {
    /// One with nothing selected.
    pub fn new() -> Self {
        Self::default()
    }

    /// Uses this details panel, with its custom widgets.
    #[must_use]
    pub fn with_details(self, details: Details) -> Self {
        Self { details, ..self }
    }

    /// The objects that the details panel shows.
    pub fn selection(&self) -> &[Obj] {
        &self.selection
    }

    /// Selects these objects, and shows the first in the outliner.
    pub fn select<T: ?Sized>(&mut self, objects: impl IntoIterator<Item = Obj<T>>) {
        self.selection = objects.into_iter().map(Obj::erase).collect();
        self.outliner.to_reveal = self.selection.first().copied();
    }

    /// Closes the editor, after asking the user about any unsaved work.
    pub fn request_close(&mut self) {
        self.dialog = Some(Dialog::Close);
    }

    /// Whether the editor has been closed. Drawing it again opens it.
    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// Draws a frame in all the room that is left, and does what the user asks.
    pub fn ui(&mut self, ui: &mut Ui, rt: &mut Runtime) {
        self.is_closed = false;
        self.selection.retain(|&object| rt.is_valid(object));
        let (unsaved, mut requests) = (rt.unsaved_work(), Vec::new());
        if self.dialog.is_none() {
            toolbar::name_cache(ui, &self.selection, &mut requests);
        }
        Panel::top("toolbar")
            .show(ui, |ui| toolbar::ui(ui, rt, &self.selection, &unsaved, &mut requests));
        Panel::bottom("status").show(ui, |ui| match &self.status {
            Some(Err(error)) => error_label(ui, error),
            Some(Ok(text)) => _ = ui.add(egui::Label::new(text).truncate()),
            None => _ = ui.weak("Ready"),
        });
        Panel::left("browser")
            .default_size(300.0)
            .min_size(200.0)
            .show(ui, |ui| self.browser(ui, rt, &unsaved, &mut requests));
        Panel::right("diagnostics").default_size(320.0).min_size(200.0).show(ui, |ui| {
            Panel::bottom("memory")
                .frame(egui::Frame::NONE)
                .show(ui, |ui| self.memory.ui(ui, rt, &mut requests));
            self.references.ui(ui, rt, self.selection.first().copied(), &mut requests);
        });
        Panel::bottom("console")
            .resizable(true)
            .default_size(170.0)
            .min_size(80.0)
            .show(ui, |ui| self.console.ui(ui, rt));
        egui::CentralPanel::default_margins().show(ui, |ui| {
            self.selection.retain(|&object| rt.is_valid(object));
            self.title(ui, rt);
            requests.extend(self.details.ui(ui, rt, &self.selection).map(Request::Reveal));
        });
        self.dialog(ui, rt);
        for request in requests {
            self.status = self.serve(rt, request).transpose().or(self.status.take());
            ui.ctx().request_repaint();
        }
    }

    fn browser(
        &mut self,
        ui: &mut Ui,
        rt: &Runtime,
        unsaved: &[String],
        requests: &mut Vec<Request>,
    ) {
        ui.add_space(4.0);
        ui.horizontal(|ui| {
            for (browser, name) in [
                (Browser::Outliner, "Outliner"),
                (Browser::Content, "Content"),
                (Browser::Classes, "Classes"),
            ] {
                if ui.selectable_value(&mut self.browser, browser, name).clicked() {
                    self.content.forget();
                }
            }
        });
        match self.browser {
            Browser::Outliner => self.outliner.ui(ui, rt, &mut self.selection, unsaved, requests),
            Browser::Content => self.content.ui(ui, rt, unsaved, requests),
            Browser::Classes => self.classes.ui(ui, rt, &mut self.selection, requests),
        }
    }

    fn title(&self, ui: &mut Ui, rt: &Runtime) {
        let Some(&first) = self.selection.first() else { return };
        let (object, class) = (first, rt.view(first).class());
        let name = if self.selection.len() == 1 {
            object_name(rt, first)
        } else {
            format!("{} objects", self.selection.len())
        };
        ui.horizontal(|ui| {
            ui.label(RichText::new(name).heading().strong());
            if self.selection.len() == 1 {
                let path = ui.add(
                    egui::Label::new(
                        RichText::new(format!("{}  ·  {}", class.name(), rt.view(object).path()))
                            .weak(),
                    )
                    .truncate(),
                );
                class.metadata().tooltip().map(|tooltip| path.on_hover_text(tooltip));
            }
        });
        let package = rt.view(object).package().handle();
        let note = match rt.view(package).path().starts_with("/Script/") {
            true => {
                "Changes reach every instance that has not overridden them. Only config properties are saved."
            }
            false if uobject_serialize::support::has_source(rt, package) => {
                "Changes last until the program ends. To keep them, edit the class's file."
            }
            false if package == rt.transient_package().erase() => {
                "It is in no package, so it is not saved."
            }
            false => return,
        };
        ui.weak(note);
    }

    /// Gives what the status line should say.
    fn serve(&mut self, rt: &mut Runtime, request: Request) -> Result<Option<String>> {
        let done =
            |verb: &str, label: Option<String>| label.map(|label| format!("{verb}: {label}"));
        match request {
            Request::Reveal(object) => self.select([object]),
            Request::Open(dialog) => self.dialog = Some(dialog),
            Request::Quit => self.request_close(),
            Request::Load(name) => return self.load(rt, &name).map(Some),
            Request::Undo => return Ok(done("Undone", rt.undo()?)),
            Request::Redo => return Ok(done("Redone", rt.redo()?)),
            Request::Save => {
                self.content.forget();
                return Ok(done(
                    "Saved",
                    Some(rt.save_all()?.join(", ")).filter(|saved| !saved.is_empty()),
                ));
            }
            Request::Collect => {
                return Ok(Some(format!(
                    "Collected {} objects",
                    uobject_gc::RuntimeGc::collect_garbage(rt)?.destroyed
                )));
            }
            Request::Delete => {
                crate::access::delete(rt, &self.selection)?;
                return Ok(Some("Deleted".into()));
            }
            Request::Move(objects, outer) => {
                rt.transaction("Move", |rt| {
                    objects.iter().try_for_each(|&object| rt.set_outer(object, outer))
                })?;
                self.select(objects);
                return Ok(Some(format!("Moved into {}", rt.path_name(outer)?)));
            }
            Request::Duplicate => {
                let copies = rt.transaction("Duplicate", |rt| {
                    self.selection
                        .iter()
                        .map(|&object| dialogs::duplicate(rt, object))
                        .collect::<Result<Vec<_>>>()
                })?;
                self.select(copies);
                return Ok(Some("Duplicated".into()));
            }
        }
        Ok(None)
    }

    fn load(&mut self, rt: &mut Runtime, name: &str) -> Result<String> {
        let loaded = uobject_serialize::RuntimePackages::load_package(rt, name)?;
        let first = rt.inners(loaded.package).next();
        self.select([first.unwrap_or(loaded.package.erase())]);
        self.browser = Browser::Outliner;
        Ok(match loaded.report.unplaced.first() {
            Some(first) => format!(
                "Opened {name}. {} values have no place in this build, and are kept: {first}",
                loaded.report.unplaced.len()
            ),
            None => format!("Opened {name}"),
        })
    }
}

impl std::fmt::Debug for Editor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Editor").field("selection", &self.selection).finish_non_exhaustive()
    }
}
