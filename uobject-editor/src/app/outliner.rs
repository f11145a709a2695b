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
const LONGEST_SORTED: usize = 2000;

#[derive(Default)]
pub(super) struct Outliner {
    pub(super) to_reveal: Option<Obj>,
    /// An object whose inners are to be shown.
    pub(super) to_open: Option<Obj>,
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
                    // Many are quicker to list in the order in which they were made.
                    let mut inners: Vec<_> = rt.inners(object).collect();
                    (inners.len() <= LONGEST_SORTED)
                        .then(|| ObjectView::sort_by_name(&mut inners, |it| rt.view(it)));
                    levels.push(Box::new(inners.into_iter()));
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
        takes_keys: bool,
        requests: &mut Vec<Request>,
    ) {
        if search_box(ui, &mut self.search, "Search objects").changed() {
            self.made = None;
        }
        let mut to_reveal = self.to_reveal.take().filter(|&object| rt.is_valid(object));
        let opened = self
            .to_open
            .take()
            .and_then(|it| rt.valid_view(it).ok())
            .into_iter()
            .flat_map(ObjectView::and_outers);
        for outer in
            to_reveal.into_iter().flat_map(|it| rt.view(it).and_outers().skip(1)).chain(opened)
        {
            (!self.is_open(rt, outer.handle())).then(|| self.toggle(outer.handle()));
        }
        if to_reveal.is_some() {
            (self.made, self.anchor) = (None, to_reveal);
        }
        self.renew(ui, rt);
        if takes_keys {
            to_reveal = self.follow_arrows(ui, rt, selection).or(to_reveal);
            self.renew(ui, rt);
        }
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

    /// Gives the object that an arrow key has moved to. The keys are the outliner's while no other widget has the focus.
    fn follow_arrows(&mut self, ui: &Ui, rt: &Runtime, selection: &mut Vec<Obj>) -> Option<Obj> {
        use egui::Key::{ArrowDown, ArrowLeft, ArrowRight, ArrowUp};
        let is_free = ui.memory(|it| it.focused().is_none()) && !egui::Popup::is_any_open(ui.ctx());
        let key = [ArrowUp, ArrowDown, ArrowLeft, ArrowRight]
            .into_iter()
            .find(|&key| is_free && ui.input(|it| it.key_pressed(key)))?;
        ui.memory_mut(|it| it.move_focus(egui::FocusDirection::None));
        // With Shift, the end that moves is the one away from the anchor.
        let end = if selection.first() == self.anchor.as_ref() {
            selection.last()
        } else {
            selection.first()
        };
        let here = self
            .rows
            .iter()
            .position(|it| Some(&it.0) == end)
            .filter(|&it| rt.is_valid(self.rows[it].0));
        let next = match (key, here.map(|it| (it, self.rows[it].0))) {
            (_, None) => 0,
            (ArrowUp, Some((here, _))) => here.saturating_sub(1),
            (ArrowDown, Some((here, _))) => here + 1,
            (_, Some((_, object)))
                if rt.inners(object).next().is_some()
                    && self.is_open(rt, object) == (key == ArrowLeft) =>
            {
                self.toggle(object);
                return None;
            }
            (ArrowLeft, Some((here, _))) => {
                self.rows[..here].iter().rposition(|it| it.1 < self.rows[here].1)?
            }
            (_, Some((here, _))) => Some(here + 1)
                .filter(|&it| self.rows.get(it).is_some_and(|it| it.1 > self.rows[here].1))?,
        };
        let object = self.rows.get(next)?.0;
        self.click(
            egui::Modifiers { shift: ui.input(|it| it.modifiers.shift), ..Default::default() },
            next,
            selection,
        );
        Some(object)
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
