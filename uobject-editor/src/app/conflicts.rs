//! A merge's conflicts side by side, with a click to choose.

use crate::widgets::Named;
use crate::widgets::one_line;
use egui::{Button, Ui};
use uobject_core::Result;
use uobject_serialize::{Document, Side};

const COLUMN: f32 = 240.0;

pub(super) fn ui(ui: &mut Ui, document: &mut Document) -> Result<()> {
    let mut chosen = Vec::new();
    egui::ScrollArea::vertical().max_height(420.0).show(ui, |ui| {
        egui::Grid::new("conflicts").striped(true).num_columns(3).show(ui, |ui| {
            ui.label("");
            for (side, name) in
                [(Side::Ours, "Take all of ours"), (Side::Theirs, "Take all of theirs")]
            {
                if ui
                    .add_sized([COLUMN, 20.0], Button::new(egui::RichText::new(name).strong()))
                    .clicked()
                {
                    chosen.extend(document.conflicts().map(|it| (it.0.to_owned(), side)));
                }
            }
            ui.end_row();
            for (path, sentence) in document.conflicts() {
                ui.label(one_line(path.split_once("PersistentLevel.").map_or(path, |it| it.1)))
                    .on_hover_text(format!("{path}\n{sentence}"));
                let sides = [(Side::Ours, "ours"), (Side::Theirs, "theirs")]
                    .into_iter()
                    .zip(document.sides(path).unwrap_or_default());
                for ((side, whose), text) in sides {
                    let button =
                        ui.add_sized([COLUMN, 20.0], Button::new(one_line(&text)).truncate());
                    let button = button
                        .accessible_name(format!("Take {whose} of {path}: {}", one_line(&text)))
                        .on_hover_text(text);
                    chosen.extend(button.clicked().then(|| (path.to_owned(), side)));
                }
                ui.end_row();
            }
        });
    });
    // Resolving one may settle those inside it.
    chosen.into_iter().try_for_each(|(path, side)| {
        if document.sides(&path).is_some() { document.resolve(&path, side) } else { Ok(()) }
    })
}
