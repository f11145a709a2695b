//! The view of a world, in which actors are selected, moved and placed.

mod camera;
mod gizmo;
mod paint;
mod shapes;

pub use camera::Camera;
pub use shapes::Shapes;

use super::requests::{Placeable, Request};
use super::{EditorSettings, can_be_created};
use crate::widgets::{CHANGED, pick};
use egui::{
    Align2, Color32, FontId, Key, Painter, PointerButton, Pos2, Rect, Response, Sense, Stroke, Ui,
    vec2,
};
use gizmo::{Handles, Mode, spatial};
use glam::Vec3;
use paint::Seen;
use uobject_core::{Obj, Runtime};
use uobject_world::{Actor, RuntimeWorlds, Subsystem, World};

const HELP: &str = "Right drag: orbit    Middle drag: pan    Wheel: zoom    F: frame    W, E, R: move, rotate, scale";

type Scene = Box<dyn FnMut(&Painter, &Camera, &Runtime, Obj<World>) + Send + Sync>;

#[derive(Default)]
pub(super) struct Viewport {
    pub(super) camera: Camera,
    pub(super) looks: shapes::Looks,
    pub(super) scene: Option<Scene>,
    handles: Handles,
    /// Whether the present press of the primary button began on the handles.
    is_on_handles: bool,
    /// Where a box selection began.
    corner: Option<Pos2>,
    /// The name of the world that was last framed. A played copy has its source's.
    framed: Option<uobject_core::Name>,
    is_to_be_framed: bool,
}

impl Viewport {
    fn bar(&mut self, ui: &mut Ui, rt: &Runtime, requests: &mut Vec<Request>) {
        ui.horizontal(|ui| {
            let actor = &rt[rt.class::<Actor>()];
            let is_offered = |it: &&uobject_core::Class| {
                it.derives_from(actor)
                    && can_be_created(rt, it)
                    && !it.derives_from(&rt[rt.class::<Subsystem>()])
            };
            let classes = |_: &Ui| rt.classes().filter(is_offered).map(|it| it.id()).collect();
            let chosen = ui.allocate_ui(vec2(104.0, 20.0), |ui| {
                pick(ui, "Add actor", "Add actor", classes, |&it| rt[it].name().to_string())
            });
            let middle = self.snapped(rt, self.camera.ground_at(self.camera.rect.center()));
            requests.extend(chosen.inner.map(|it| Request::Place(Placeable::Class(it), middle)));
            ui.separator();
            for (mode, name) in
                [(Mode::Move, "Move"), (Mode::Rotate, "Rotate"), (Mode::Scale, "Scale")]
            {
                ui.selectable_value(&mut self.handles.mode, mode, name);
            }
            ui.separator();
            ui.toggle_value(&mut self.handles.snaps, "Snap").on_hover_text(
                "Ctrl turns this around during a drag. The steps are in the class EditorSettings.",
            );
            ui.toggle_value(&mut self.handles.is_local, "Local")
                .on_hover_text("Along the selection's own axes");
            ui.separator();
            ui.selectable_value(&mut self.camera.is_top, false, "Perspective");
            ui.selectable_value(&mut self.camera.is_top, true, "Top");
            self.is_to_be_framed |=
                ui.button("Frame").on_hover_text("Brings the selection into view (F)").clicked();
        });
    }

    fn snapped(&self, rt: &Runtime, point: Vec3) -> Vec3 {
        let step = if self.handles.snaps { EditorSettings::of(rt).snap_distance } else { 0.01 };
        ((point.as_dvec3() / f64::from(step)).round()
            * step.to_string().parse::<f64>().unwrap_or(1.0))
        .as_vec3()
            + 0.0
    }

    fn steer(&mut self, ui: &Ui, response: &Response) {
        let (modifiers, by) = (ui.input(|it| it.modifiers), response.drag_delta());
        let is_turned = response.dragged_by(PointerButton::Secondary)
            || modifiers.alt && response.dragged_by(PointerButton::Primary);
        if response.dragged_by(PointerButton::Middle)
            || is_turned && (modifiers.shift || self.camera.is_top)
        {
            self.camera.pan(by);
        } else if is_turned {
            self.camera.orbit(by);
        }
        if let Some(pointer) = response.hover_pos() {
            let factor = ui.input(|it| it.zoom_delta() * (it.smooth_scroll_delta.y / 300.0).exp());
            (factor != 1.0).then(|| self.camera.zoom(factor, pointer));
        }
        if ui.is_enabled()
            && !ui.ctx().text_edit_focused()
            && modifiers.is_none()
            && !self.handles.is_dragging()
        {
            let is_pressed = |key| ui.input(|it| it.key_pressed(key));
            let modes = [(Key::W, Mode::Move), (Key::E, Mode::Rotate), (Key::R, Mode::Scale)];
            self.handles.mode =
                modes.into_iter().find(|it| is_pressed(it.0)).map_or(self.handles.mode, |it| it.1);
            self.is_to_be_framed |= is_pressed(Key::F);
        }
    }

    fn select(
        &mut self,
        ui: &Ui,
        (painter, response): (&Painter, &Response),
        seen: &[Seen<'_>],
        selection: &mut Vec<Obj>,
    ) {
        let (modifiers, origin, pointer) =
            ui.input(|it| (it.modifiers, it.pointer.press_origin(), it.pointer.latest_pos()));
        let (Some(pointer), adds) = (pointer, modifiers.command || modifiers.shift) else { return };
        if response.drag_started_by(PointerButton::Primary) && !self.is_on_handles && !modifiers.alt
        {
            self.corner = origin;
        }
        if let Some(area) = self.corner.map(|it| Rect::from_two_pos(it, pointer)) {
            painter.rect(
                area,
                0.0,
                CHANGED.gamma_multiply(0.08),
                Stroke::new(1.0, CHANGED),
                egui::StrokeKind::Inside,
            );
            if self.corner.take_if(|_| !response.dragged()).is_some() {
                selection.retain(|_| adds);
                let mut known: foldhash::HashSet<_> = selection.iter().copied().collect();
                selection.extend(
                    seen.iter()
                        .filter(|it| area.contains(it.at))
                        .map(|it| it.item.actor.erase())
                        .filter(|&it| known.insert(it)),
                );
            }
        } else if response.clicked() {
            match (paint::pick(&self.camera, seen, pointer), adds) {
                (None, _) if self.is_on_handles => {}
                (picked, false) => *selection = picked.into_iter().collect(),
                (Some(picked), true) if selection.contains(&picked) => {
                    selection.retain(|&it| it != picked)
                }
                (picked, true) => selection.extend(picked),
            }
        }
    }

    fn take_drop(
        &self,
        (painter, response): (&Painter, &Response),
        rt: &Runtime,
        requests: &mut Vec<Request>,
    ) {
        let Some(pointer) =
            response.dnd_hover_payload::<Placeable>().and(painter.ctx().pointer_latest_pos())
        else {
            return;
        };
        let at = self.snapped(rt, self.camera.ground_at(pointer));
        self.camera.project(at).into_iter().for_each(|it| {
            _ = painter.circle(it, 8.0, CHANGED.gamma_multiply(0.4), Stroke::new(1.5, CHANGED))
        });
        requests.extend(
            response
                .dnd_release_payload::<Placeable>()
                .map(|it| Request::Place(Placeable::clone(&it), at)),
        );
    }

    pub(super) fn ui(
        &mut self,
        ui: &mut Ui,
        rt: &mut Runtime,
        world: Obj<World>,
        selection: &mut Vec<Obj>,
        requests: &mut Vec<Request>,
    ) {
        if !rt.is_valid(world) {
            return;
        }
        egui::Panel::top("viewport bar").show(ui, |ui| self.bar(ui, rt, requests));
        let (response, painter) = ui.allocate_painter(
            ui.available_size().max(egui::Vec2::ONE),
            Sense::click_and_drag() - Sense::FOCUSABLE,
        );
        response
            .widget_info(|| egui::WidgetInfo::labeled(egui::WidgetType::Other, true, "Viewport"));
        let (settings, surface) = (EditorSettings::of(rt).clone(), (&painter, &response));
        (self.camera.rect, self.camera.up_axis) = (response.rect, settings.up_axis);
        self.camera.renew();
        self.steer(ui, &response);

        let mut actors = rt.actors::<Actor>(world);
        actors.retain(|&it| rt.cast::<Subsystem>(it).is_none());
        let (items, outlines) =
            self.looks.gather(rt, actors, settings.actor_size, self.camera.ground());
        let selected: foldhash::HashSet<_> = selection.iter().copied().collect();
        let is_new = self.framed.replace(rt.view(world).name().to_name()) != self.framed;
        if std::mem::take(&mut self.is_to_be_framed) || is_new {
            let owners: foldhash::HashSet<_> = selection
                .iter()
                .filter_map(|&it| rt.valid_view(it).ok()?.enclosing::<Actor>())
                .collect();
            let shown =
                items.iter().filter(|it| is_new || owners.is_empty() || owners.contains(&it.actor));
            self.camera.frame(shown.map(|it| {
                (
                    it.transform.translation,
                    it.radius().max(settings.actor_size * if is_new { 1.0 } else { 2.0 }),
                )
            }));
        }

        painter.rect_filled(response.rect, 0.0, paint::BACKGROUND);
        self.scene.iter_mut().for_each(|draw| draw(&painter, &self.camera, rt, world));
        paint::grid(&painter, &self.camera);
        let seen = paint::look(&self.camera, &items, |it| selected.contains(&it));
        paint::actors(&painter, &self.camera, rt, &seen, &outlines);
        painter.text(
            response.rect.left_bottom() + vec2(8.0, -6.0),
            Align2::LEFT_BOTTOM,
            HELP,
            FontId::proportional(11.5),
            Color32::from_gray(150),
        );
        if rt[world].has_begun_play() {
            painter.rect_stroke(
                response.rect,
                0.0,
                Stroke::new(2.0, Color32::from_rgb(70, 170, 110)),
                egui::StrokeKind::Inside,
            );
        }

        // What is attached to another of them moves with that.
        let parents = |it: Obj| {
            std::iter::successors(Some(it), |&it| rt.attach_parent(spatial(rt, it)?))
                .skip(1)
                .take(1000)
        };
        let is_here = |it: Obj| {
            spatial(rt, it).is_some_and(|own| rt.world_of(own).is_ok_and(|own| own == world))
        };
        let movable = selection
            .iter()
            .copied()
            .filter(|&it| is_here(it) && !parents(it).any(|it| selected.contains(&it)))
            .collect();
        requests.extend(
            self.handles.ui(ui, surface, &self.camera, rt, movable).err().map(Request::Fail),
        );
        if ui.input(|it| it.pointer.primary_pressed()) {
            self.is_on_handles = self.handles.is_dragging();
        }
        self.select(ui, surface, &seen, selection);
        self.take_drop(surface, rt, requests);
    }
}
