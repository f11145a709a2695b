//! The class tree. Selecting a class selects its default object.

use super::dialogs::Dialog;
use super::{Request, can_be_created};
use crate::widgets::*;
use egui::{RichText, Ui};
use uobject_core::{Class, ClassFlags, ClassId, Obj, Object, Runtime};

#[derive(Default)]
pub(super) struct Classes {
    search: String,
    closed: foldhash::HashSet<ClassId>,
}

impl Classes {
    fn rows<'a>(&self, rt: &'a Runtime) -> Vec<&'a Class> {
        let mut children = foldhash::HashMap::<_, Vec<_>>::default();
        for class in rt.classes().filter(|class| !class.flags().contains(ClassFlags::INTERFACE)) {
            children.entry(class.parent()).or_default().push(class);
        }
        let (mut rows, mut next) = (Vec::new(), vec![&rt[rt.class::<Object>()]]);
        while let Some(class) = next.pop() {
            let is_found = |class: &Class| matches(&self.search, class.name());
            if !is_found(class) && !class.subclasses().iter().any(|&below| is_found(&rt[below])) {
                continue;
            }
            rows.push(class);
            if !self.closed.contains(&class.id()) || !self.search.is_empty() {
                let mut children = children.remove(&Some(class.id())).unwrap_or_default();
                // The program's classes come before the library's.
                children.sort_by_key(|class| {
                    std::cmp::Reverse((
                        class.path().starts_with("/Script/CoreUObject."),
                        class.name(),
                    ))
                });
                next.extend(children);
            }
        }
        rows
    }

    pub(super) fn ui(
        &mut self,
        ui: &mut Ui,
        rt: &Runtime,
        selection: &mut Vec<Obj>,
        requests: &mut Vec<Request>,
    ) {
        search_box(ui, &mut self.search, "Search classes");
        let rows = self.rows(rt);
        list(ui, "classes", rows.len(), None, |ui, index, row| {
            let class = rows[index];
            let Some(defaults) = class.built_default_object() else { return };
            highlight(
                ui,
                &row,
                selection.contains(&defaults),
                &format!("Defaults of {}", class.name()),
            );
            ui.add_space((class.chain().len() - 1) as f32 * INDENT);
            let is_open =
                (!class.subclasses().is_empty()).then(|| !self.closed.contains(&class.id()));
            if twisty(ui, is_open, class.name()) && !self.closed.remove(&class.id()) {
                self.closed.insert(class.id());
            }
            let name = RichText::new(class.name().as_str());
            ui.label(if class.flags().contains(ClassFlags::ABSTRACT) {
                name.italics()
            } else {
                name
            });
            ui.add_space(4.0);
            ui.weak(
                class.path().split('.').next().unwrap_or_default().trim_start_matches("/Script/"),
            );
            if row.clicked() {
                *selection = vec![defaults];
            }
            if class.derives_from(&rt[rt.class::<uobject_world::Actor>()])
                && can_be_created(rt, class)
            {
                row.dnd_set_drag_payload(super::requests::Placeable::Class(class.id()));
            }
            let row =
                class.metadata().tooltip().into_iter().fold(row, egui::Response::on_hover_text);
            row.context_menu(|ui| {
                if ui
                    .add_enabled(
                        can_be_created(rt, class),
                        egui::Button::new(format!("New {}…", class.name())),
                    )
                    .clicked()
                {
                    requests.push(Request::Open(Dialog::new_object(
                        rt,
                        selection.first().copied(),
                        Some(class.id()),
                    )));
                }
            });
        });
    }
}
