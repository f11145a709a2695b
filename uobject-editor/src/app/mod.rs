//! The whole editor, and its frame.

mod classes;
mod conflicts;
mod console;
mod content;
mod dialogs;
mod files;
mod inspector;
mod layout;
mod memory;
mod outliner;
mod play;
mod references;
mod requests;
mod settings;
mod toolbar;
mod undo_list;
mod viewport;

pub use settings::{EditorSettings, UpAxis};
pub use viewport::{Camera, Shapes};

use crate::building::names::with_random_numbers;
use crate::widgets::error_label;
use crate::{Details, RuntimeEditor};
use dialogs::Dialog;
use egui::{Panel, Ui};
use requests::Request;
use uobject_content::DataTable;
use uobject_core::{Class, ClassFlags, Obj, Package, Result, Runtime, UClass};
use uobject_world::{Level, RuntimeWorlds, World};

/// A viewport, an outliner, a content browser, the [`Details`] and a console, as one widget.
#[derive(Default)]
pub struct Editor {
    selection: Vec<Obj>,
    /// The world in the viewport.
    world: Option<Obj<World>>,
    /// The table in the grid.
    table: Option<Obj<DataTable>>,
    layout: layout::Layout,
    details: Details,
    viewport: viewport::Viewport,
    outliner: outliner::Outliner,
    content: content::Content,
    classes: classes::Classes,
    references: references::References,
    memory: memory::Memory,
    console: console::ConsolePanel,
    files: files::Files,
    play: Option<play::Play>,
    dialog: Option<Dialog>,
    /// What came of the last request.
    status: Option<Result<String>>,
    is_closed: bool,
}

pub(crate) fn can_be_created(rt: &Runtime, class: &Class) -> bool {
    !class.flags().intersects(ClassFlags::ABSTRACT | ClassFlags::INTERFACE)
        && !class.path().starts_with("/Script/CoreUObject.")
        && ![rt.class::<Package>(), rt.class::<World>(), rt.class::<Level>()].contains(&class.id())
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

    /// Has `draw` give the shapes of each actor or scene component of the class `T` or a subclass.
    #[must_use]
    pub fn with_shapes<T: UClass>(
        mut self,
        draw: impl Fn(&T, &mut Shapes<'_>) + Send + Sync + 'static,
    ) -> Self {
        self.viewport.looks.add(draw);
        self
    }

    /// Has the game draw the scene itself, behind the grid and the shapes. The painter takes a texture or a paint callback.
    #[must_use]
    pub fn with_scene(
        mut self,
        draw: impl FnMut(&egui::Painter, &Camera, &Runtime, Obj<World>) + Send + Sync + 'static,
    ) -> Self {
        self.viewport.scene = Some(Box::new(draw));
        self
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

    /// The world in the viewport. During play, that is the copy which is being played.
    pub fn world(&self) -> Option<Obj<World>> {
        self.world
    }

    /// The copy that *Play* has made, until *Stop*. The editor ticks it, so a game that shows the editor must not.
    pub fn played_world(&self) -> Option<Obj<World>> {
        self.play.as_ref().map(|it| it.world)
    }

    /// The viewport's camera, as of the last frame.
    pub fn camera(&self) -> &Camera {
        &self.viewport.camera
    }

    /// Closes the editor, after asking the user about any unsaved work.
    pub fn request_close(&mut self) {
        self.dialog = Some(Dialog::Close);
    }

    /// Whether the editor has been closed. Drawing it again opens it.
    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// The level that new actors go into: that of the selection, or else the world's own.
    fn level(&self, rt: &Runtime) -> Option<Obj<Level>> {
        let selected =
            self.selection.first().and_then(|&it| rt.valid_view(it).ok()?.enclosing::<Level>());
        selected
            .filter(|&it| rt[it].world() == self.world && self.world.is_some())
            .or(Some(rt.get(self.world?)?.persistent_level()))
    }

    /// The viewport follows the selection from world to world.
    fn follow_selection(&mut self, rt: &Runtime) {
        self.selection.retain(|&object| rt.is_valid(object));
        let (open, first) = (rt.worlds(), self.selection.first().map(|&it| rt.view(it)));
        let of_selection = first
            .and_then(|it| it.enclosing::<Level>().and_then(|it| rt[it].world()).or(it.cast()));
        let candidates = [
            self.play.as_ref().map(|it| it.world),
            of_selection,
            self.world,
            open.first().copied(),
        ];
        self.world = candidates.into_iter().flatten().find(|it| open.contains(it));
    }

    /// Draws a frame in all the room that is left, and does what the user asks.
    pub fn ui(&mut self, ui: &mut Ui, rt: &mut Runtime) {
        self.is_closed = false;
        self.advance_play(ui, rt);
        self.watch_files(ui, rt);
        self.follow_selection(rt);
        let (unsaved, mut requests) = (rt.unsaved_work(), Vec::new());
        if self.dialog.is_none() {
            toolbar::shortcuts(ui, &self.selection, &mut requests);
        }
        Panel::top("toolbar").show(ui, |ui| self.toolbar(ui, rt, &unsaved, &mut requests));
        Panel::bottom("status").show(ui, |ui| match &self.status {
            Some(Err(error)) => error_label(ui, error),
            Some(Ok(text)) => {
                _ = ui.add(egui::Label::new(crate::widgets::one_line(text)).truncate())
            }
            None => _ = ui.weak("Ready"),
        });
        egui::CentralPanel::no_frame().show(ui, |ui| self.panels(ui, rt, &unsaved, &mut requests));
        self.dialog(ui, rt);
        for request in requests {
            let served = with_random_numbers(rt, |rt| self.serve(ui.ctx(), rt, request));
            self.status = served.transpose().or(self.status.take());
            ui.ctx().request_repaint();
        }
        self.play.iter_mut().for_each(|play| play.note_edits(rt));
    }
}
impl std::fmt::Debug for Editor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Editor").field("selection", &self.selection).finish_non_exhaustive()
    }
}
