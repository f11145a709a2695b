//! The details panel.

mod containers;
mod controls;
mod grid;
mod references;
mod row;
mod target;
mod walk;

use crate::RuntimeEditor;
use crate::widgets::{error_label, search_box};
use egui::{Id, Ui};
use std::collections::BTreeSet;
use target::{Action, Change};
use uobject_core::reflect::{OwnedValue, Type, ValueRef};
use uobject_core::{Error, Obj, Property, Result, Runtime};

/// Draws a value of one type, and gives any change.
type CustomWidget = Box<dyn Fn(&mut Ui, ValueRef<'_>) -> Option<Change> + Send + Sync>;

/// Shows the properties of one object or several, and edits them as steps that can be undone.
///
/// Keep one for as long as the panel is shown: it remembers the search, and which rows are open.
pub struct Details {
    search: String,
    row_search: String,
    shows_all: bool,
    /// The row whose unknown default is about to be overridden.
    overriding: Option<Id>,
    /// Whether each category and member that has been shown is open.
    open: foldhash::HashMap<Id, bool>,
    /// For each container, the elements that are open. The others take a row each, and need no visit.
    open_elements: foldhash::HashMap<Id, BTreeSet<usize>>,
    /// The entry that is about to be added to a set or map.
    drafts: foldhash::HashMap<Id, [OwnedValue; 2]>,
    custom: Vec<(Type, CustomWidget)>,
    /// During a gesture, the widget that had the keyboard when it began.
    gesture: Option<Option<Id>>,
    error: Option<(Obj, Error)>,
}

impl Default for Details {
    fn default() -> Self {
        Self::new()
    }
}

impl Details {
    /// One with a control for every type.
    pub fn new() -> Self {
        let details = Self {
            search: String::new(),
            row_search: String::new(),
            overriding: None,
            shows_all: false,
            open: Default::default(),
            open_elements: Default::default(),
            drafts: Default::default(),
            custom: Vec::new(),
            gesture: None,
            error: None,
        };
        details.with_widget(controls::rotation)
    }

    /// Has `widget` draw each value of type `T`, in the height of one row. Whatever it writes is an edit.
    #[must_use]
    pub fn with_widget<T: Property>(
        mut self,
        widget: impl Fn(&mut Ui, &mut T) + Send + Sync + 'static,
    ) -> Self {
        let draw = move |ui: &mut Ui, value: ValueRef<'_>| {
            let mut copy = value.to_owned();
            widget(ui, copy.as_mut().get_mut()?);
            (copy.as_ref() != value).then(|| Change::copy(copy).into_gesture())
        };
        self.custom.insert(0, (Type::of::<T>(), Box::new(draw)));
        self
    }

    /// Draws what the objects have in common, in all the room that is left, and makes the user's edits.
    ///
    /// Gives an object that the user asks to see, by the arrow beside a reference.
    pub fn ui(&mut self, ui: &mut Ui, rt: &mut Runtime, objects: &[Obj]) -> Option<Obj> {
        let objects: Vec<_> =
            objects.iter().copied().filter(|&object| rt.is_valid(object)).collect();
        let Some(&first) = objects.first() else {
            ui.weak("Nothing is selected.");
            return None;
        };
        ui.horizontal(|ui| {
            ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
                ui.checkbox(&mut self.shows_all, "Show all")
                    .on_hover_text("Also the properties without an edit or visible specifier");
                search_box(ui, &mut self.search, "Search properties");
            });
        });
        let mut actions = Vec::new();
        self.show_error(ui, first);
        egui::ScrollArea::vertical().id_salt("properties").auto_shrink(false).show_viewport(
            ui,
            |ui, viewport| {
                actions = walk::draw(ui, viewport, rt, self, objects.into());
            },
        );
        self.perform(ui, rt, first, actions)
    }

    /// At the bottom, so that the rows stay under the pointer.
    fn show_error(&self, ui: &mut Ui, first: Obj) {
        let panel = egui::Panel::bottom("error")
            .frame(egui::Frame::NONE)
            .show_separator_line(false)
            .min_size(0.0);
        panel.show(ui, |ui| {
            self.error
                .iter()
                .filter(|error| error.0 == first)
                .for_each(|error| error_label(ui, &error.1))
        });
    }

    fn perform(
        &mut self,
        ui: &Ui,
        rt: &mut Runtime,
        first: Obj,
        actions: Vec<Action>,
    ) -> Option<Obj> {
        let (focus, mut wanted) = (ui.memory(|memory| memory.focused()), None);
        for action in actions {
            match action {
                Action::GoTo(object) => wanted = Some(object),
                Action::Draft(id, part, change) => {
                    let written = self
                        .drafts
                        .get_mut(&id)
                        .map(|draft| (change.write)(rt, first, draft[part].as_mut()));
                    self.error = written.and_then(Result::err).map(|error| (first, error));
                }
                action => {
                    self.gesture = action.is_gesture().then_some(focus);
                    self.error = action.apply(rt).err().map(|error| (first, error));
                    ui.ctx().request_repaint();
                }
            }
        }
        let is_over = |began: &mut Option<Id>| {
            !ui.input(|input| input.pointer.any_down()) && began.is_none() || *began != focus
        };
        if self.gesture.take_if(is_over).is_some() {
            rt.end_gesture();
        }
        wanted
    }
}

impl std::fmt::Debug for Details {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Details").field("search", &self.search).finish_non_exhaustive()
    }
}
