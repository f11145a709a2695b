//! The undo history as a list. A click goes back or forth to a step.

use super::Request;
use crate::RuntimeEditor;
use crate::widgets::{highlight, list, one_line};
use egui::Ui;
use uobject_core::Runtime;

pub(super) fn ui(ui: &mut Ui, rt: &Runtime, requests: &mut Vec<Request>) {
    let mut labels: Vec<_> = rt.redo_labels().collect();
    labels.reverse();
    let present = labels.len();
    labels.extend(rt.undo_labels().chain(["the start"]));
    list(ui, "history", labels.len(), None, |ui, index, row| {
        let label = one_line(labels[index]);
        highlight(ui, &row, index == present, &format!("Go to {label}"));
        ui.add_space(6.0);
        match index {
            _ if index + 1 == labels.len() => ui.weak("Start"),
            _ if index < present => ui.weak(label),
            _ => ui.label(label),
        };
        if row.clicked() {
            requests.push(if index < present {
                Request::Redo(present - index)
            } else {
                Request::Undo(index - present)
            });
        }
    });
}
