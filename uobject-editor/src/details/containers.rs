//! Adding, removing and reordering the elements of lists, sets and maps.

use super::controls::Control;
use super::row::{Node, Role, columns};
use super::target::{Action, Change, Step};
use super::walk::Walk;
use crate::widgets::{Icon, cell, icon_button, left_to_right, twisty};
use egui::Ui;
use uobject_core::reflect::{Kind, OwnedValue, ReferenceKind, Type, ValueMut, View};
use uobject_core::{Result, bail};

/// It has no empty value, so its object is chosen before it is added.
fn is_bare_handle(ty: &Type) -> bool {
    matches!(ty.kind(), Kind::Reference(reference) if reference.kind() == ReferenceKind::Element)
}

fn add_entry(container: ValueMut<'_>, [key, value]: &[OwnedValue; 2]) -> Result<()> {
    match container.as_ref().view() {
        _ if key.as_ref().is_emptied_element() || value.as_ref().is_emptied_element() => {
            bail!(InvalidOperation, "choose an object first")
        }
        View::Set(map) | View::Map(map) if map.get(key.as_ref()).is_some() => {
            bail!(NameTaken, "it has that key already")
        }
        View::List(list) => {
            let len = list.len();
            container
                .into_list()?
                .insert_default(len)
                .map(|element| element.copy_from(key.as_ref()))
        }
        _ => container.into_map()?.insert_with(|new_key, new_value| {
            new_key.copy_from(key.as_ref());
            new_value.copy_from(value.as_ref());
            Ok(())
        }),
    }
}

impl Walk<'_> {
    /// From right to left.
    pub(super) fn container_buttons(
        &mut self,
        ui: &mut Ui,
        node: &Node<'_>,
        is_open: Option<bool>,
    ) {
        let path = &node.target.path;
        if node.lock.is_some() {
            return;
        }
        if let Role::Element { container: (_, container), index, len, is_fixed } = node.role.clone()
        {
            let mut offer = |icon, name: String, is_possible, change: Change| {
                if ui.add_enabled_ui(is_possible, |ui| icon_button(ui, icon, &name)).inner.clicked()
                {
                    self.actions.push(Action::Edit(container.clone(), change));
                }
            };
            let swap = |other| {
                Change::new("Reorder", move |_, _, list| list.into_list()?.swap(index, other))
            };
            if let Step::Key(key) = node.target.steps[container.steps.len()].clone() {
                let remove = move |map: ValueMut<'_>| {
                    map.into_map().map(|mut map| _ = map.remove_key(OwnedValue::as_ref(&key)))
                };
                offer(
                    Icon::Remove,
                    format!("Remove {path}"),
                    true,
                    Change::new("Remove from", move |_, _, map| remove(map)),
                );
            } else {
                if !is_fixed {
                    offer(
                        Icon::Remove,
                        format!("Remove {path}"),
                        true,
                        Change::new("Remove from", move |_, _, list| {
                            list.into_list()?.remove(index)
                        }),
                    );
                }
                offer(Icon::Down, format!("Move {path} down"), index + 1 < len, swap(index + 1));
                offer(
                    Icon::Up,
                    format!("Move {path} up"),
                    index > 0,
                    swap(index.saturating_sub(1)),
                );
            }
        }
        let inside = node.contents();
        let Kind::List(element) = inside.values[0].unboxed().ty().kind() else { return };
        if !is_bare_handle(element.ty())
            && icon_button(ui, Icon::Add, &format!("Add to {path}")).clicked()
        {
            let add = Change::new("Add to", |_, _, list| {
                list.into_list().and_then(|mut list| list.resize(list.len() + 1))
            });
            self.actions.push(Action::Edit(inside.target.clone(), add));
            self.panel
                .open_elements
                .entry(node.id)
                .or_default()
                .insert(inside.values[0].element_count());
            if is_open == Some(false) {
                self.flip(node);
            }
        }
    }

    /// The last row of a container whose new elements cannot start from a default.
    pub(super) fn draft_row(&mut self, node: &Node<'_>) {
        let unit = Type::of::<()>();
        let types = match node.values[0].unboxed().ty().kind() {
            _ if node.lock.is_some() => return,
            Kind::List(element) if is_bare_handle(element.ty()) => [element.ty(), &unit],
            Kind::Set(key) => [key.ty(), &unit],
            Kind::Map(key, value) => [key.ty(), value.ty()],
            _ => return,
        };
        let Some(row) = self.next_row() else { return };
        let (id, path, (name, value)) = (
            node.id.with(("draft", self.selection)),
            &node.target.path,
            columns(row, node.depth + 1),
        );
        let mut ui = cell(self.ui, id.with("name"), name, left_to_right());
        twisty(&mut ui, None, "");
        ui.weak("New");
        let kept = self
            .panel
            .drafts
            .remove(&id)
            .filter(|draft| draft.iter().zip(types).all(|(part, ty)| part.ty().is_same(ty)));
        let mut is_changed = kept.is_some();
        let mut draft = kept.unwrap_or_else(|| types.map(OwnedValue::default_of));
        let mut buttons = cell(
            self.ui,
            id.with("buttons"),
            value,
            egui::Layout::right_to_left(egui::Align::Center),
        );
        twisty(&mut buttons, None, "");
        let is_added = icon_button(&mut buttons, Icon::Add, &format!("Add to {path}")).clicked();
        let count = if is_bare_handle(types[1]) { 2 } else { 1 };
        let width = (buttons.min_rect().left() - value.left()) / count as f32;
        let mut changes = Vec::new();
        for (position, (part, name)) in draft.iter().zip(["key", "value"]).enumerate().take(count) {
            let left = value.left() + position as f32 * width;
            let mut ui = cell(
                self.ui,
                id.with(name),
                value.with_min_x(left).with_max_x(left + width - 3.0),
                left_to_right(),
            );
            let control = Control {
                is_unknown: false,
                rt: self.rt,
                name: &format!("New {name} of {path}"),
                is_mixed: false,
                bounds: (None, None),
                is_instanced: node.is_instanced && count == 1,
            };
            changes.extend(control.ui(&mut ui, part.as_ref()).map(|change| (position, change)));
        }
        for (position, change) in changes {
            // With nothing else to fill in, choosing the object adds it.
            if count == 1 && is_bare_handle(types[0]) {
                let blank = draft.clone();
                let add = Change::new("Add to", move |rt, holder, container| {
                    let mut entry = blank.clone();
                    (change.write)(rt, holder, entry[0].as_mut())
                        .and_then(|()| add_entry(container, &entry))
                });
                self.actions.push(Action::Edit(node.target.clone(), add));
            } else {
                self.actions.push(Action::Draft(id, position, change));
                is_changed = true;
            }
        }
        if is_added {
            let entry = std::mem::replace(&mut draft, types.map(OwnedValue::default_of));
            self.actions.push(Action::Edit(
                node.target.clone(),
                Change::new("Add to", move |_, _, container| add_entry(container, &entry)),
            ));
        }
        if is_changed {
            self.panel.drafts.insert(id, draft);
        }
    }
}

pub(super) fn has_draft_row(ty: &Type) -> bool {
    match ty.kind() {
        Kind::List(element) => is_bare_handle(element.ty()),
        kind => matches!(kind, Kind::Set(_) | Kind::Map(..)),
    }
}
