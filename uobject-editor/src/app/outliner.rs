//! The objects in memory, as a tree of outers.

use super::{Request, toolbar};
use crate::history;
use crate::widgets::*;
use egui::{RichText, Ui};
use std::fmt::Write;
use uobject_core::extension::ObjectView;
use uobject_core::views::Heap;
use uobject_core::{Obj, Runtime};

/// While a game makes objects in every frame, the rows are renewed this often, in seconds.
const ROWS_LAST: f64 = 0.25;

#[derive(Default)]
pub(super) struct Outliner {
    pub(super) to_reveal: Option<Obj>,
    search: String,
    /// Packages start open, and all else closed.
    toggled: foldhash::HashSet<Obj>,
    rows: Vec<(Obj, usize)>,
    /// When `rows` was made, and from which edits and objects.
    made: Option<(f64, u64, Census)>,
    /// Where a selection with Shift starts.
    anchor: Option<Obj>,
}

/// Changes whenever an object comes, goes or moves.
type Census = (u64, usize, usize, u64);

/// What is dragged onto a new outer.
struct Dragged(Vec<Obj>);

impl Outliner {
    fn is_open(&self, rt: &Runtime, object: Obj) -> bool {
        rt.view(object).outer().is_none() != self.toggled.contains(&object)
    }

    fn toggle(&mut self, object: Obj) {
        if !self.toggled.remove(&object) {
            self.toggled.insert(object);
        }
        self.made = None;
    }

    fn make_rows(&mut self, rt: &Runtime) {
        // The class tree has the native classes' packages.
        let is_listed = |&package: &Obj| match rt.view(package).path().starts_with("/Script/") {
            true => rt.inners(package).any(|inner| !rt.view(inner).is_template()),
            false => {
                package != rt.transient_package().erase() || rt.inners(package).next().is_some()
            }
        };
        let mut packages: Vec<_> =
            rt.packages().map(ObjectView::handle).filter(is_listed).collect();
        packages.sort_by_cached_key(|&package| {
            (package == rt.transient_package().erase(), rt.view(package).name().to_name())
        });
        self.rows.clear();
        if !self.search.trim().is_empty() {
            let mut text = String::new();
            let all = packages.into_iter().flat_map(|package| rt.descendants(package));
            let found = all.filter(|&object| {
                text.clear();
                _ = write!(text, "{} {}", rt.view(object).name(), rt.view(object).class().name());
                rt.is_valid(object) && matches(&self.search, &text)
            });
            return self.rows.extend(found.map(|object| (object, 0)));
        }
        for package in packages {
            let mut levels: Vec<Box<dyn Iterator<Item = Obj>>> =
                vec![Box::new(std::iter::once(package))];
            while let Some(level) = levels.last_mut() {
                let Some(object) = level.next() else {
                    levels.pop();
                    continue;
                };
                self.rows.push((object, levels.len() - 1));
                if rt.inners(object).next().is_some() && self.is_open(rt, object) {
                    levels.push(Box::new(rt.inners(object)));
                }
            }
        }
    }

    fn renew(&mut self, ui: &Ui, rt: &Runtime) {
        let (now, revision) = (ui.input(|input| input.time), history::revision(rt));
        let census = (
            Heap(rt).allocations(),
            rt.object_count(),
            Heap(rt).garbage().count(),
            Heap(rt).moves(),
        );
        match self.made {
            Some((_, edits, objects)) if (edits, objects) == (revision, census) => {}
            Some((since, edits, _)) if edits == revision && now - since < ROWS_LAST => {
                ui.ctx().request_repaint_after_secs(ROWS_LAST as f32)
            }
            _ => {
                self.make_rows(rt);
                self.made = Some((now, revision, census));
            }
        }
    }

    pub(super) fn ui(
        &mut self,
        ui: &mut Ui,
        rt: &Runtime,
        selection: &mut Vec<Obj>,
        unsaved: &[String],
        requests: &mut Vec<Request>,
    ) {
        if search_box(ui, &mut self.search, "Search objects").changed() {
            self.made = None;
        }
        let to_reveal = self.to_reveal.take().filter(|&object| rt.is_valid(object));
        if let Some(object) = to_reveal {
            let outers = rt.view(object).and_outers().skip(1).map(ObjectView::handle);
            outers
                .filter(|&outer| !self.is_open(rt, outer))
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|outer| self.toggle(outer));
            (self.made, self.anchor) = (None, Some(object));
        }
        self.renew(ui, rt);
        if self.rows.is_empty() {
            ui.weak(if self.search.is_empty() {
                "Nothing is loaded. Open a package under Content."
            } else {
                "No object matches."
            });
        }
        let selected: foldhash::HashSet<_> = selection.iter().copied().collect();
        let reveal = to_reveal.and_then(|object| self.rows.iter().position(|row| row.0 == object));
        list(ui, "objects", self.rows.len(), reveal, |ui, index, row| {
            let (object, depth) = self.rows[index];
            if !rt.is_valid(object) {
                return;
            }
            let name = object_name(rt, object);
            highlight(
                ui,
                &row,
                selected.contains(&object),
                &format!("Select {}", rt.view(object).path()),
            );
            ui.add_space(depth as f32 * INDENT);
            let can_open = self.search.trim().is_empty() && rt.inners(object).next().is_some();
            if twisty(ui, can_open.then(|| self.is_open(rt, object)), &name) {
                self.toggle(object);
            }
            if rt.view(object).outer().is_some() {
                ui.label(name);
                ui.add_space(4.0);
                ui.weak(rt.view(object).class().name().as_str());
            } else if unsaved.contains(&name) {
                ui.label(RichText::new(format!("{name} *")).color(CHANGED));
            } else {
                ui.label(RichText::new(name).strong());
            }
            if row.clicked() {
                self.click(ui.input(|input| input.modifiers), index, selection);
            } else if row.secondary_clicked() && !selected.contains(&object) {
                *selection = vec![object];
            }
            if row.drag_started() {
                row.dnd_set_drag_payload(Dragged(if selected.contains(&object) {
                    selection.clone()
                } else {
                    vec![object]
                }));
            }
            if row
                .dnd_hover_payload::<Dragged>()
                .is_some_and(|dragged| !dragged.0.contains(&object))
            {
                ui.painter().rect_stroke(
                    row.rect,
                    3.0,
                    ui.visuals().selection.stroke,
                    egui::StrokeKind::Inside,
                );
                requests.extend(
                    row.dnd_release_payload::<Dragged>()
                        .map(|dragged| Request::Move(dragged.0.clone(), object)),
                );
            }
            row.context_menu(|ui| toolbar::object_commands(ui, rt, selection, requests));
        });
    }

    fn click(&mut self, modifiers: egui::Modifiers, index: usize, selection: &mut Vec<Obj>) {
        let object = self.rows[index].0;
        if let Some(anchor) =
            self.rows.iter().position(|row| Some(row.0) == self.anchor).filter(|_| modifiers.shift)
        {
            *selection =
                self.rows[anchor.min(index)..=anchor.max(index)].iter().map(|row| row.0).collect();
            return;
        }
        self.anchor = Some(object);
        match selection.iter().position(|&selected| selected == object) {
            _ if !modifiers.command => *selection = vec![object],
            Some(position) => _ = selection.remove(position),
            None => selection.push(object),
        }
    }
}
