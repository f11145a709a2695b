//! The buttons at the top, their shortcuts, and an object's context menu.

use super::dialogs::{Dialog, Purpose};
use super::{Editor, Request};
use crate::RuntimeEditor;
use crate::widgets::CHANGED;
use egui::{Button, Key, Modifiers, RichText, Ui};
use uobject_core::{Obj, Runtime};

pub(super) fn shortcuts(ui: &Ui, selection: &[Obj], requests: &mut Vec<Request>) {
    let mut on = |modifiers, key, request: Option<Request>| {
        if request.is_some() && ui.input_mut(|input| input.consume_key(modifiers, key)) {
            requests.extend(request);
        }
    };
    on(Modifiers::COMMAND, Key::S, Some(Request::Save));
    // A text field has its own undo, and its own use for the other keys.
    if !ui.ctx().text_edit_focused() {
        on(Modifiers::COMMAND | Modifiers::SHIFT, Key::Z, Some(Request::Redo(1)));
        on(Modifiers::COMMAND, Key::Y, Some(Request::Redo(1)));
        on(Modifiers::COMMAND, Key::Z, Some(Request::Undo(1)));
        on(Modifiers::COMMAND, Key::O, Some(Request::Open(Dialog::Open)));
        on(Modifiers::COMMAND, Key::D, selection.first().map(|_| Request::Duplicate));
        on(Modifiers::NONE, Key::Delete, selection.first().map(|_| Request::Delete));
        on(
            Modifiers::NONE,
            Key::F2,
            selection.first().map(|&object| Request::Open(Dialog::rename(object))),
        );
        for event in ui.input(|input| input.events.clone()) {
            match event {
                egui::Event::Copy if !selection.is_empty() => requests.push(Request::Copy),
                egui::Event::Cut if !selection.is_empty() => requests.push(Request::Cut),
                egui::Event::Paste(text) => requests.push(Request::Paste(text)),
                _ => {}
            }
        }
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

impl Editor {
    fn file_menu(&self, ui: &mut Ui, rt: &Runtime, requests: &mut Vec<Request>) {
        let shown = self.selection.first().copied().or(self.world.map(Obj::erase));
        let package = shown
            .and_then(|it| rt.package(it).ok())
            .filter(|it| super::dialogs::is_content(rt, it.erase()));
        let dialogs: [(_, &dyn Fn() -> Option<Dialog>); 3] = [
            ("New level…", &|| Some(Dialog::path(rt, Purpose::NewLevel))),
            ("Open…", &|| Some(Dialog::Open)),
            ("Save as…", &|| Some(Dialog::path(rt, Purpose::SaveAs(package?)))),
        ];
        for (name, dialog) in dialogs {
            if ui
                .add_enabled(self.play.is_none() && dialog().is_some(), Button::new(name))
                .clicked()
            {
                requests.extend(dialog().map(Request::Open));
            }
        }
    }

    pub(super) fn toolbar(
        &self,
        ui: &mut Ui,
        rt: &Runtime,
        unsaved: &[String],
        requests: &mut Vec<Request>,
    ) {
        let selection = &self.selection[..];
        ui.add_space(4.0);
        ui.horizontal(|ui| {
            ui.menu_button("File", |ui| self.file_menu(ui, rt, requests));
            let steps = [
                ("Save", unsaved.first().map(|_| unsaved.join(", ")), Request::Save),
                ("Undo", rt.undo_labels().next().map(Into::into), Request::Undo(1)),
                ("Redo", rt.redo_labels().next().map(Into::into), Request::Redo(1)),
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
                requests.push(Request::Open(Dialog::new_object(
                    rt,
                    selection.first().copied(),
                    None,
                )));
            }
            object_commands(ui, rt, selection, requests);
            if self.world.is_some() {
                ui.separator();
                self.play_buttons(ui, rt, requests);
            }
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
}
