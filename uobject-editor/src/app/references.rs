//! What keeps the selected object alive, what refers to it, and what it refers to.

use super::Request;
use crate::history;
use crate::widgets::*;
use egui::{RichText, Ui};
use uobject_core::{Obj, Result, Runtime};
use uobject_gc::{Link, Reference, RootKind, RuntimeGc};

/// Finding references reads every object. Past this many, an edit does not start that again.
const MOST_READ_UNASKED: usize = 20_000;

enum Row {
    Heading(&'static str, usize),
    Object(Obj, String),
}

#[derive(Default)]
pub(super) struct References {
    /// The object that `rows` is about, and the edits that it has seen.
    shown: Option<(Obj, u64)>,
    rows: Vec<Row>,
}

fn rows(rt: &Runtime, object: Obj, reads_all: bool) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    let mut section = |heading, objects: Vec<Row>| {
        rows.extend(std::iter::once(Row::Heading(heading, objects.len())).chain(objects))
    };
    let listed = |all: Vec<Reference>, end: fn(&Reference) -> Obj| {
        all.iter()
            .filter(|reference| reference.link != Link::Outer)
            .map(|reference| Row::Object(end(reference), reference.link.to_string()))
            .collect()
    };
    section("Refers to", listed(rt.references(object)?, |reference| reference.to));
    if reads_all {
        section("Referred to by", listed(rt.referencers(object)?, |reference| reference.from));
        let chain = rt.reference_chain(object)?.into_iter().flat_map(|chain| {
            let why = match chain.root_kind {
                RootKind::DefaultObject => "a default object",
                RootKind::Standalone => "standalone",
                RootKind::Guard => "held by the program or by undo",
                _ => "a root",
            };
            let links = chain
                .references
                .into_iter()
                .map(|reference| Row::Object(reference.to, reference.link.to_string()));
            std::iter::once(Row::Object(chain.root, why.into())).chain(links)
        });
        section("Kept alive by", chain.collect());
    }
    Ok(rows)
}

impl References {
    pub(super) fn ui(
        &mut self,
        ui: &mut Ui,
        rt: &Runtime,
        selected: Option<Obj>,
        requests: &mut Vec<Request>,
    ) {
        let is_small = rt.object_count() <= MOST_READ_UNASKED;
        ui.add_space(4.0);
        let is_asked = ui.horizontal(|ui| {
            ui.strong("References");
            let button = egui::Button::new(if is_small { "Refresh" } else { "Search all objects" });
            ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
                ui.add_enabled(selected.is_some(), button).clicked()
            })
            .inner
        });
        let wanted =
            selected.map(|object| (object, if is_small { history::revision(rt) } else { 0 }));
        if is_asked.inner || std::mem::replace(&mut self.shown, wanted) != wanted {
            self.rows = selected
                .and_then(|object| rows(rt, object, is_small || is_asked.inner).ok())
                .unwrap_or_default();
        }
        list(ui, "references", self.rows.len(), None, |ui, index, row| match &self.rows[index] {
            Row::Heading(heading, count) => {
                ui.label(RichText::new(*heading).color(ui.visuals().hyperlink_color));
                ui.weak(if *count == 0 { "nothing" } else { "" });
            }
            Row::Object(object, link) => {
                let path = rt.path_name(*object).unwrap_or_default();
                highlight(ui, &row, false, &format!("Show {path}"));
                ui.add_space(INDENT);
                ui.label(object_name(rt, *object));
                ui.add_space(4.0);
                ui.weak(one_line(link));
                requests
                    .extend(row.on_hover_text(path).clicked().then_some(Request::Reveal(*object)));
            }
        });
    }
}
