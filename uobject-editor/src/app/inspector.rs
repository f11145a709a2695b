//! The details panel, with the selection's name and its commands above it.

use super::dialogs::{Dialog, Purpose};
use super::{Editor, Request, can_be_created};
use crate::building::prefabs::prefab_of;
use crate::widgets::{CHANGED, object_name, pick};
use egui::{RichText, Ui};
use uobject_core::Runtime;
use uobject_world::{Actor, Component};

impl Editor {
    pub(super) fn inspector(&mut self, ui: &mut Ui, rt: &mut Runtime, requests: &mut Vec<Request>) {
        self.selection.retain(|&object| rt.is_valid(object));

        self.title(ui, rt);
        self.actor_commands(ui, rt, requests);
        requests.extend(self.details.ui(ui, rt, &self.selection).map(Request::Reveal));
    }

    fn title(&self, ui: &mut Ui, rt: &Runtime) {
        let Some(&first) = self.selection.first() else { return };
        let (own, is_alone) = (rt.view(first), self.selection.len() == 1);
        ui.horizontal(|ui| {
            let name = if is_alone {
                object_name(rt, first)
            } else {
                format!("{} objects", self.selection.len())
            };
            ui.add(egui::Label::new(RichText::new(name).heading().strong()).truncate());
            if is_alone {
                let class = ui.add(
                    egui::Label::new(RichText::new(own.class().name().as_str()).weak()).truncate(),
                );
                class.on_hover_text(
                    [own.path().as_str(), own.class().metadata().tooltip().unwrap_or_default()]
                        .join("\n")
                        .trim(),
                );
            }
        });
        let package = own.package().handle();
        let note = match rt.view(package).path().starts_with("/Script/") {
            true => {
                "Changes reach every instance that has not overridden them. Only config properties are saved."
            }
            false if uobject_serialize::support::has_source(rt, package) => {
                "Changes last until the program ends. To keep them, edit the class's file."
            }
            false if package == rt.transient_package().erase() => {
                "It is in no package, so it is not saved."
            }
            false if self.play.is_some() && uobject_world::support::is_in_play(rt, package) => {
                "Playing. When you stop, you can keep what you change here."
            }
            false if uobject_world::support::is_in_play(rt, package) => {
                "Its world is playing, so changes are not saved."
            }
            false => return,
        };
        ui.label(RichText::new(note).color(CHANGED));
    }

    fn actor_commands(&self, ui: &mut Ui, rt: &Runtime, requests: &mut Vec<Request>) {
        let actors: Option<Vec<_>> = self
            .selection
            .iter()
            .map(|&it| rt.cast::<Actor>(it).filter(|_| !rt.view(it).is_template()))
            .collect();
        let Some(actors) = actors.filter(|it| !it.is_empty()) else { return };
        ui.horizontal(|ui| {
            let component = &rt[rt.class::<Component>()];
            let classes = |_: &Ui| {
                rt.classes()
                    .filter(|it| it.derives_from(component) && can_be_created(rt, it))
                    .map(|it| it.id())
                    .collect()
            };
            let chosen = ui.allocate_ui(egui::vec2(140.0, 20.0), |ui| {
                pick(ui, "Add component", "Add component", classes, |&it| rt[it].name().to_string())
            });
            requests.extend(chosen.inner.map(Request::AddComponent));
            if actors.iter().all(|&it| rt[it].world().is_some())
                && self.play.is_none()
                && ui.button("Make prefab…").clicked()
            {
                requests.push(Request::Open(Dialog::path(
                    rt,
                    Purpose::MakePrefab(self.selection.clone()),
                )));
            }
            if let Some(prefab) =
                actors.iter().map(|it| prefab_of(rt, it.erase())).reduce(Option::and).flatten()
            {
                let apply = ui
                    .button("Apply to prefab")
                    .on_hover_text(format!("Gives its overrides to {}", rt.view(prefab)));
                requests.extend(apply.clicked().then_some(Request::ApplyToPrefab));
            }
        });
        if let [actor] = actors[..]
            && !rt[actor].components().is_empty()
        {
            ui.horizontal_wrapped(|ui| {
                ui.weak("Components");
                for &component in
                    rt[actor].components().iter().filter(|&&it| rt.is_valid(it)).take(32)
                {
                    let link = ui.link(object_name(rt, component.erase()));
                    requests.extend(link.clicked().then_some(Request::Reveal(component.erase())));
                }
            });
        }
        ui.add_space(2.0);
    }
}
