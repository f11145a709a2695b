//! One row: a name, a control, and the buttons beside it.

use super::controls::{self, Control};
use super::target::{Action, Change, Step, Target};
use super::walk::Walk;
use crate::access::Access;
use crate::widgets::*;
use egui::{Align, Id, Layout, Rect, RichText, Sense, Ui, pos2};
use std::rc::Rc;
use uobject_core::reflect::{Field, Kind, ValueRef, View};
use uobject_core::{Error, Function, Name, Obj, PropertyFlags, Runtime, Value};

/// A container with more elements starts closed.
const LONGEST_OPEN: usize = 8;

#[derive(Clone)]
pub(super) enum Role {
    Member,
    Element { container: (Id, Target), index: usize, len: usize, is_fixed: bool },
}

/// A value, in each of the objects that are shown.
#[derive(Clone)]
pub(super) struct Node<'v> {
    pub(super) id: Id,
    pub(super) depth: usize,
    pub(super) label: String,
    pub(super) tooltip: Option<&'v str>,
    pub(super) target: Target,
    pub(super) values: Vec<ValueRef<'v>>,
    /// Why it cannot be edited.
    pub(super) lock: Option<Error>,
    pub(super) bounds: (Option<f64>, Option<f64>),
    pub(super) role: Role,
    pub(super) is_instanced: bool,
    /// It is shown only for the sake of something inside it that the search finds.
    pub(super) is_filtered: bool,
}

/// Whether two values have the same parts, so that one set of rows can show both.
fn are_alike(a: ValueRef<'_>, b: ValueRef<'_>) -> bool {
    match (a.view(), b.view()) {
        (View::Enum(a), View::Enum(b)) => a.index() == b.index(),
        (View::List(a), View::List(b)) => a.len() == b.len(),
        (View::Set(a), View::Set(b)) | (View::Map(a), View::Map(b)) => {
            a.len() == b.len() && a.iter().all(|(key, _)| b.get(key).is_some())
        }
        _ => true,
    }
}

impl<'v> Node<'v> {
    pub(super) fn new(
        parent: Id,
        depth: usize,
        field: &'v Field,
        target: Target,
        values: Vec<ValueRef<'v>>,
        access: Access,
    ) -> Self {
        let metadata = field.metadata();
        Self {
            id: parent.with(field.name()),
            depth,
            label: metadata.get("display_name").map_or_else(|| title(field.name()), Into::into),
            tooltip: metadata.tooltip(),
            target,
            values,
            lock: if let Access::ReadOnly(why) | Access::Hidden(why) = access {
                Some(why)
            } else {
                None
            },
            bounds: metadata.clamp(),
            role: Role::Member,
            is_instanced: field.flags().contains(PropertyFlags::INSTANCED),
            is_filtered: false,
        }
    }

    /// What is in an option or an instanced struct, if each object has something of one type there.
    pub(super) fn inner(&self) -> Option<Self> {
        let values: Vec<_> =
            self.values.iter().map(|&value| Step::Inner.follow(value)).collect::<Option<_>>()?;
        let is_one_type = values.iter().all(|value| value.ty().is_same(values[0].ty()));
        is_one_type.then(|| Self {
            values,
            target: self.target.then(Step::Inner, ""),
            ..self.clone()
        })
    }

    /// The value whose parts are the rows below this one.
    pub(super) fn contents(&self) -> Self {
        self.inner().map_or_else(|| self.clone(), |inner| inner.contents())
    }

    pub(super) fn is_alike(&self) -> bool {
        self.values[1..].iter().all(|&other| are_alike(self.values[0], other))
    }

    pub(super) fn is_array(&self) -> bool {
        matches!(self.values[0].unboxed().ty().kind(), Kind::Array(..))
    }

    pub(super) fn has_parts(&self) -> bool {
        let first = self.values[0];
        let can_grow =
            self.lock.is_none() && super::containers::has_draft_row(first.unboxed().ty());
        (can_grow || first.element_count() > 0 || !first.member_fields().is_empty())
            && self.is_alike()
    }

    /// A few numbers, such as a vector, which fit in one row.
    fn is_compact(&self) -> bool {
        let is_number = |member: (&Field, ValueRef<'_>)| {
            member.0.name().len() == 1 && controls::is_number(member.1)
        };
        matches!(self.values[0].view(), View::Struct(members) if (1..=4).contains(&members.fields().len()) && members.iter().all(is_number))
    }

    /// The objects that it refers to, if each is inside the one that refers to it.
    pub(super) fn subobjects(&self, rt: &Runtime) -> Option<Rc<[Obj]>> {
        let inside = |(holder, value): (&Obj, &ValueRef<'_>)| match value.view() {
            View::Object(Some(inner)) if rt.is_valid(inner) && rt.is_inside(inner, *holder) => {
                Some(inner)
            }
            _ => None,
        };
        self.target.objects.iter().zip(&self.values).map(inside).collect()
    }
}

/// The name's part of a row, and the value's.
pub(super) fn columns(row: Rect, depth: usize) -> (Rect, Rect) {
    let split = row.left() + (row.width() * 0.36).clamp(120.0, 260.0);
    let name = Rect::from_min_max(
        pos2((row.left() + 4.0 + depth as f32 * INDENT).min(split - 50.0), row.top()),
        pos2(split - 4.0, row.bottom()),
    );
    (name, Rect::from_min_max(pos2(split, row.top()), pos2(row.right() - 12.0, row.bottom())))
}

impl Walk<'_> {
    fn toggle(&mut self, id: Id) {
        *self.panel.open.entry(id).or_insert(true) ^= true;
    }

    /// Says whether the category is open.
    pub(super) fn heading(&mut self, parent: Id, name: &str) -> bool {
        let id = parent.with(("category", name));
        let is_open = *self.panel.open.entry(id).or_insert(true) || !self.panel.search.is_empty();
        if let Some(row) = self.next_row() {
            self.ui.painter().rect_filled(
                row.shrink2(egui::vec2(0.0, 1.0)),
                3.0,
                self.ui.visuals().faint_bg_color,
            );
            let background = self.ui.interact(row, id.with("row"), Sense::CLICK);
            let mut ui = cell(self.ui, id, row, left_to_right());
            let was_clicked = twisty(&mut ui, Some(is_open), name);
            ui.add(egui::Label::new(RichText::new(one_line(name)).strong()).selectable(false));
            if was_clicked || background.clicked() {
                self.toggle(id);
            }
        }
        is_open
    }

    pub(super) fn buttons(&mut self, parent: Id, objects: &Rc<[Obj]>, functions: &[&Function]) {
        let Some(row) = self.next_row() else { return };
        let mut ui =
            cell(self.ui, parent.with(("functions", functions[0].name())), row, left_to_right());
        ui.add_space(ICON_SIZE + 7.0);
        for function in functions {
            let button = ui.button(title(function.name()));
            if function
                .metadata()
                .tooltip()
                .into_iter()
                .fold(button, egui::Response::on_hover_text)
                .clicked()
            {
                self.actions.push(Action::Call(objects.clone(), function.name().clone()));
            }
        }
    }

    pub(super) fn kept_value(&mut self, parent: Id, (key, kept): (&Name, &Value)) {
        let Some(row) = self.next_row() else { return };
        let (id, (name, value)) = (parent.with(("kept", key)), columns(row, 0));
        let mut ui = cell(self.ui, id.with("name"), name, left_to_right());
        twisty(&mut ui, None, "");
        ui.label(one_line(key))
            .on_hover_text("This build has no place for the value. A save writes it back.");
        let mut size = 0;
        kept.walk(&mut |_| size += 1);
        let text =
            if size > 200 { format!("{size} values") } else { one_line(&self.rt.to_literal(kept)) };
        cell(self.ui, id, value, left_to_right()).weak(text);
    }

    pub(super) fn has_custom_widget(&self, node: &Node<'_>) -> bool {
        self.panel.custom.iter().any(|custom| custom.0.is_same(node.values[0].unboxed().ty()))
    }

    /// A list that was open when it was first shown stays open as it grows.
    pub(super) fn is_open(&mut self, node: &Node<'_>, inside: &Node<'_>) -> bool {
        let starts_open = node.depth < 2
            && !inside.is_compact()
            && inside.values[0].element_count() <= LONGEST_OPEN
// Few actors have their own settings of ticks and replication.
&& inside.values[0].ty().path().is_none_or(|it| it != "/Script/Engine.Tick" && it != "/Script/Engine.Replication");
        match &node.role {
            Role::Element { container, index, .. } => {
                self.panel.open_elements.get(&container.0).is_some_and(|open| open.contains(index))
            }
            Role::Member => *self.panel.open.entry(node.id).or_insert(starts_open),
        }
    }

    pub(super) fn flip(&mut self, node: &Node<'_>) {
        let Role::Element { container, index, .. } = &node.role else {
            return self.toggle(node.id);
        };
        let open = self.panel.open_elements.entry(container.0).or_default();
        if !open.remove(index) {
            open.insert(*index);
        }
    }

    /// `None` for a part of a value that is overridden only as a whole.
    fn is_overridden(&self, target: &Target) -> Option<bool> {
        let members = target.members();
        let is_overridden = |&object: &Obj| {
            let own = self.rt.view(object);
            !own.overrides(&own.class().plan().leaves_of(target.property, &members).collect())
                .is_empty()
        };
        let is_whole = target.steps[members.len()..].iter().all(|step| matches!(step, Step::Inner));
        is_whole.then(|| target.objects.iter().any(is_overridden))
    }

    pub(super) fn row(&mut self, node: &Node<'_>, is_open: Option<bool>) {
        let Some(row) = self.next_row() else { return };
        let (id, path, (name, value)) =
            (node.id.with(self.selection), &node.target.path, columns(row, node.depth));
        let is_overridden = self.is_overridden(&node.target);
        if self.ui.rect_contains_pointer(row) {
            self.ui.painter().rect_filled(
                row,
                3.0,
                self.ui.visuals().faint_bg_color.gamma_multiply(0.5),
            );
        }
        if is_overridden == Some(true) {
            mark_changed(self.ui, row);
        }
        let mut ui = cell(self.ui, id.with("name"), name, left_to_right());
        if twisty(&mut ui, is_open, path) {
            self.flip(node);
        }
        let label = RichText::new(one_line(&node.label));
        ui.label(if node.lock.is_some() { label.weak() } else { label }).on_hover_ui(|ui| {
            ui.set_max_width(360.0);
            node.tooltip.into_iter().for_each(|tooltip| _ = ui.label(tooltip));
            ui.weak(format!("{}: {}", one_line(path), node.values[0].ty()));
            node.lock.iter().for_each(|why| _ = ui.weak(format!("Read-only: {why}")));
        });

        let mut buttons =
            cell(self.ui, id.with("buttons"), value, Layout::right_to_left(Align::Center));
        if is_overridden == Some(true) && node.lock.is_none() {
            if icon_button(&mut buttons, Icon::Reset, &format!("Reset {path}")).clicked() {
                self.actions.push(Action::Reset(node.target.clone()));
            }
        } else {
            twisty(&mut buttons, None, "");
        }
        self.container_buttons(&mut buttons, node, is_open);
        if let View::Object(Some(target)) = node.values[0].view()
            && icon_button(&mut buttons, Icon::GoTo, &format!("Go to {path}")).clicked()
        {
            self.actions.push(Action::GoTo(target));
        }
        let mut ui =
            cell(self.ui, id, value.with_max_x(buttons.min_rect().left() - 3.0), left_to_right());
        let holder = self.rt.view(node.target.objects[0]).class();
        let is_whole = node.values[0].member_fields().is_empty() || self.has_custom_widget(node);
        if is_overridden == Some(false)
            && holder.is_stand_in()
            && is_whole
            && self.panel.overriding != Some(id)
        {
            return self.unknown_default(&mut ui, node, id);
        }
        self.value(&mut ui, node);
    }

    /// Whether the value is a default that only the program knows.
    fn is_unknown(&self, node: &Node<'_>) -> bool {
        self.rt.view(node.target.objects[0]).class().is_stand_in()
            && self.is_overridden(&node.target) == Some(false)
    }

    /// The file has no value, and the default is in a program that is not here.
    fn unknown_default(&mut self, ui: &mut Ui, node: &Node<'_>, id: Id) {
        let button = ui.add(
            egui::Button::new(RichText::new("inherited").weak().italics())
                .frame_when_inactive(false),
        );
        let button = button.accessible_name(format!("Override {}", node.target.path));
        if button
            .on_hover_text(
                "The class's default, which the file does not hold. Click to give it a value.",
            )
            .clicked()
        {
            self.panel.overriding = Some(id);
        }
    }

    fn value(&mut self, ui: &mut Ui, node: &Node<'_>) {
        let (first, path) = (node.values[0], &node.target.path);
        if node.lock.is_some() {
            ui.disable();
        }
        let is_mixed = node.values[1..].iter().any(|&other| other != first);
        let custom = self.panel.custom.iter().find(|custom| custom.0.is_same(first.unboxed().ty()));
        let change = match (custom, first.view()) {
            (Some(_), _) if is_mixed => {
                let button = ui
                    .button(controls::MIXED)
                    .on_hover_text("Click to give them all the first one's value.");
                button.clicked().then(|| Change::copy(first.to_owned()))
            }
            (Some((_, widget)), _) => ui.push_id("custom", |ui| widget(ui, first.unboxed())).inner,
            _ if node.is_compact() => return self.compact(ui, node),
            _ if !is_mixed && let Some((table, row)) = self.row_reference(first) => {
                pick(ui, path, row, |_| table.names().collect(), |it| it.to_string()).map(|it| {
                    Change::set(Value::Struct(vec![("row_name".into(), it.clone().into())]))
                })
            }
            (_, View::Struct(_)) => {
                ui.weak(if is_mixed { controls::MIXED.into() } else { self.summary(first) });
                None
            }
            (_, View::List(_) | View::Set(_) | View::Map(_)) if self.is_unknown(node) => ui
                .button("Make it empty")
                .clicked()
                .then(|| Change::new("Override", |_, _, _| Ok(()))),
            (_, View::List(_) | View::Set(_) | View::Map(_)) => {
                ui.weak(if node.is_alike() { self.summary(first) } else { controls::MIXED.into() });
                None
            }
            (_, view) => {
                let is_mixed = match view {
                    View::Enum(_) => !node.is_alike(),
                    View::Option(_) | View::Instanced(_) => is_mixed && node.inner().is_none(),
                    View::Object(_) => is_mixed && node.subobjects(self.rt).is_none(),
                    _ => is_mixed,
                };
                Control {
                    rt: self.rt,
                    name: path,
                    is_mixed: is_mixed || self.is_unknown(node),
                    is_unknown: self.is_unknown(node),
                    bounds: node.bounds,
                    is_instanced: node.is_instanced,
                }
                .ui(ui, first)
            }
        };
        self.actions.extend(change.map(|change| Action::Edit(node.target.clone(), change)));
        if let (View::Option(_), Some(inner)) = (first.view(), node.inner()) {
            ui.push_id("inner", |ui| self.value(ui, &inner));
        }
    }

    /// The table and the row's name, if the value is a `RowRef` that has a table.
    fn row_reference<'v>(
        &'v self,
        value: ValueRef<'v>,
    ) -> Option<(&'v uobject_content::DataTable, &'v Name)> {
        value.ty().path().filter(|it| *it == "/Script/Engine.RowRef")?;
        let View::Object(table) = value.member("data_table")?.view() else { return None };
        Some((self.rt.get(table?.retype())?, value.member("row_name")?.get()?))
    }

    fn compact(&mut self, ui: &mut Ui, node: &Node<'_>) {
        let count = node.values[0].member_fields().len();
        ui.spacing_mut().interact_size.x = controls::share_of_row(ui, count);
        for member in (0..count).filter_map(|index| self.member(node, index)).collect::<Vec<_>>() {
            controls::axis_label(ui, &member.label);
            ui.push_id(&member.label, |ui| {
                self.value(ui, &Node { bounds: (None, None), ..member.clone() })
            });
        }
    }

    /// A value in a few words, at a cost that does not grow with it.
    pub(super) fn summary(&self, value: ValueRef<'_>) -> String {
        self.summary_within(value, 3)
    }

    fn summary_within(&self, value: ValueRef<'_>, depth: usize) -> String {
        let members = || {
            let members = (0..4).map_while(|index| value.member_at(index)).filter(|_| depth > 0);
            members
                .map(|member| self.summary_within(member, depth - 1))
                .collect::<Vec<_>>()
                .join(", ")
        };
        match value.view() {
            View::Struct(_) if depth == 3 => members(),
            View::Struct(_) => format!("({})", members()),
            View::Enum(variant) => variant.variant().name().to_string(),
            View::List(_) | View::Set(_) | View::Map(_) if value.element_count() == 1 => {
                "1 element".into()
            }
            View::List(_) | View::Set(_) | View::Map(_) => {
                format!("{} elements", value.element_count())
            }
            View::Option(Some(inner)) => self.summary_within(inner, depth),
            View::Instanced(inner) => {
                inner.value().map_or("None".into(), |inner| inner.ty().to_string())
            }
            View::Object(Some(object)) => object_name(self.rt, object),
            View::String(text) => one_line(text),
            View::Name(text) => one_line(text),
            View::Text(text) => one_line(&text.source),
            View::Proxy(proxy) => self.summary_within(proxy.to_repr().as_ref(), depth),
            _ => self.rt.to_literal(&value.to_value()),
        }
    }
}
