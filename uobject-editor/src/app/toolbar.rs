//! The buttons at the top, their name_cache, and an object's context menu.

use super::Request;
use super::dialogs::Dialog;
use crate::RuntimeEditor;
use crate::widgets::CHANGED;
use egui::{Button, Key, Modifiers, RichText, Ui};
use uobject_core::{Obj, Runtime};

pub(super) fn name_cache(ui: &Ui, selection: &[Obj], requests: &mut Vec<Request>) {
    let mut on = |modifiers, key, request: Option<Request>| {
        if request.is_some() && ui.input_mut(|input| input.consume_key(modifiers, key)) {
            requests.extend(request);
        }
    };
    on(Modifiers::COMMAND, Key::S, Some(Request::Save));
    // A text field has its own undo, and its own use for the other keys.
    if !ui.ctx().text_edit_focused() {
        on(Modifiers::COMMAND | Modifiers::SHIFT, Key::Z, Some(Request::Redo));
        on(Modifiers::COMMAND, Key::Y, Some(Request::Redo));
        on(Modifiers::COMMAND, Key::Z, Some(Request::Undo));
        on(Modifiers::COMMAND, Key::D, selection.first().map(|_| Request::Duplicate));
        on(Modifiers::NONE, Key::Delete, selection.first().map(|_| Request::Delete));
        on(
            Modifiers::NONE,
            Key::F2,
            selection.first().map(|&object| Request::Open(Dialog::rename(object))),
        );
    }
}

pub(super) fn object_commands(
    ui: &mut Ui,
    rt: &Runtime,
    selection: &[Obj],
    requests: &mut Vec<Request>,
) {
    let first = selection.first().copied();
    let are_objects =
        first.is_some() && selection.iter().all(|&object| matches!(rt.outer(object), Ok(Some(_))));
    let commands = [
        (
            "Rename…",
            "F2",
            first
                .filter(|_| selection.len() == 1)
                .map(|object| Request::Open(Dialog::rename(object))),
        ),
        (
            "Move…",
            "Or drag it onto its new outer",
            are_objects.then(|| Request::Open(Dialog::Move(selection.into()))),
        ),
        ("Duplicate", "Ctrl+D", are_objects.then_some(Request::Duplicate)),
        ("Delete", "Del", are_objects.then_some(Request::Delete)),
    ];
    for (name, hint, request) in commands {
        if ui.add_enabled(request.is_some(), Button::new(name)).on_hover_text(hint).clicked() {
            requests.extend(request);
        }
    }
}

pub(super) fn ui(
    ui: &mut Ui,
    rt: &Runtime,
    selection: &[Obj],
    unsaved: &[String],
    requests: &mut Vec<Request>,
) {
    ui.add_space(4.0);
    ui.horizontal(|ui| {
        let steps = [
            ("Save", unsaved.first().map(|_| unsaved.join(", ")), Request::Save),
            ("Undo", rt.undo_labels().next().map(Into::into), Request::Undo),
            ("Redo", rt.redo_labels().next().map(Into::into), Request::Redo),
        ];
        for (name, what, request) in steps {
            if ui
                .add_enabled(what.is_some(), Button::new(name))
                .on_hover_text(what.unwrap_or_default())
                .clicked()
            {
                requests.push(request);
            }
        }
        ui.separator();
        if ui.button("New…").clicked() {
            requests.push(Request::Open(Dialog::new_object(rt, selection.first().copied(), None)));
        }
        object_commands(ui, rt, selection, requests);
        ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
            requests.extend(ui.button("Quit").clicked().then_some(Request::Quit));
            if !unsaved.is_empty() {
                ui.label(RichText::new(format!("{} unsaved", unsaved.len())).color(CHANGED))
                    .on_hover_text(unsaved.join("\n"));
            }
        });
    });
    ui.add_space(2.0);
}
