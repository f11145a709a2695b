//! The handles that move, rotate and scale the selection.

use super::Camera;
use crate::{EditorSettings, RuntimeEditor, access};
use egui::{Painter, Response, Ui};
use glam::{DQuat, DVec3};
use transform_gizmo::{
    Gizmo, GizmoConfig, GizmoInteraction, GizmoMode, GizmoOrientation, GizmoVisuals, enum_set, math,
};
use uobject_core::{Obj, Result, Runtime};
use uobject_world::{Actor, RuntimeWorlds, SceneComponent, Transform};

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Mode {
    #[default]
    Move,
    Rotate,
    Scale,
}

#[derive(Default)]
pub(super) struct Handles {
    pub(super) mode: Mode,
    pub(super) is_local: bool,
    pub(super) snaps: bool,
    gizmo: Gizmo,
    /// During a drag: the objects, and where the gizmo has them. It works in `f64`, which is kept from frame to frame.
    dragged: Option<(Vec<Obj>, Vec<math::Transform>)>,
}

/// Actors and scene components both have a place.
pub(super) fn spatial(rt: &Runtime, object: Obj) -> Option<Obj<Actor>> {
    let has_place =
        rt.cast::<Actor>(object).is_some() || rt.cast::<SceneComponent>(object).is_some();
    has_place.then(|| object.retype())
}

fn to_gizmo(own: Transform) -> math::Transform {
    let [translation, scale] = [own.translation, own.scale].map(|it| it.as_dvec3().to_array());
    math::Transform {
        translation: translation.into(),
        scale: scale.into(),
        rotation: own.rotation.as_dquat().to_array().into(),
    }
}

fn write(rt: &mut Runtime, object: Obj, mode: Mode, new: math::Transform) -> Result<()> {
    let (Some(own), [translation, scale]) = (
        spatial(rt, object),
        [new.translation, new.scale].map(|it| DVec3::from_array(it.into()).as_vec3()),
    ) else {
        return Ok(());
    };
    let new = Transform {
        translation,
        scale,
        rotation: DQuat::from_array(new.rotation.into()).normalize().as_quat(),
    };
    let parent =
        rt.attach_parent(own).map(|it| rt.world_transform(it.retype::<Actor>())).transpose()?;
    let (new, old) = (
        parent.map_or(new, |it| new.relative_to(it)),
        rt.get_property::<Transform>(object, "transform")?,
    );
    // Only what has changed becomes an override, and a rounding error is no change.
    let differs =
        |new: f32, old: f32| new.is_finite() && (new - old).abs() > 1e-5 * old.abs().max(1.0);
    let tidy = |it: f32| if it.abs() < 1e3 { (it * 1e4).round() / 1e4 + 0.0 } else { it };
    for (member, new, old) in
        [("translation", new.translation, old.translation), ("scale", new.scale, old.scale)]
            .into_iter()
            .take(if mode == Mode::Scale { 2 } else { 1 })
    {
        for (axis, name) in
            ["x", "y", "z"].into_iter().enumerate().filter(|it| differs(new[it.0], old[it.0]))
        {
            access::apply(rt, object, &format!("transform.{member}.{name}"), |_, target| {
                target.set(tidy(new[axis]))
            })?;
        }
    }
    let has_turned = mode == Mode::Rotate
        && new.rotation.is_finite()
        && !new.rotation.abs_diff_eq(old.rotation, 1e-6);
    if has_turned { rt.apply_edit(object, "transform.rotation", new.rotation) } else { Ok(()) }
}

impl Handles {
    pub(super) fn is_dragging(&self) -> bool {
        self.dragged.is_some()
    }

    fn configure(&mut self, ui: &Ui, camera: &Camera, settings: &EditorSettings) {
        use GizmoMode::*;
        let [view_matrix, projection_matrix] =
            camera.matrices().map(|it| it.transpose().to_cols_array_2d().into());
        let corner = |it: egui::Pos2| math::Pos2::new(it.x, it.y);
        let [x_color, y_color, z_color] = [(236, 96, 96), (132, 204, 92), (96, 156, 244)]
            .map(|(r, g, b)| transform_gizmo::Color32::from_rgb(r, g, b));
        let flat = match settings.up_axis {
            crate::UpAxis::Y => (
                enum_set!(TranslateX | TranslateZ | TranslateView),
                enum_set!(RotateY),
                enum_set!(ScaleX | ScaleZ | ScaleUniform),
            ),
            crate::UpAxis::Z => (
                enum_set!(TranslateX | TranslateY | TranslateView),
                enum_set!(RotateZ),
                enum_set!(ScaleX | ScaleY | ScaleUniform),
            ),
        };
        self.gizmo.update_config(GizmoConfig {
            view_matrix,
            projection_matrix,
            viewport: math::Rect::from_min_max(corner(camera.rect.min), corner(camera.rect.max)),
            modes: match (self.mode, camera.is_top) {
                (Mode::Move, true) => flat.0,
                (Mode::Rotate, true) => flat.1,
                (Mode::Scale, true) => flat.2,
                (Mode::Move, false) => GizmoMode::all_translate() - TranslateView,
                (Mode::Rotate, false) => enum_set!(RotateX | RotateY | RotateZ),
                (Mode::Scale, false) => enum_set!(ScaleX | ScaleY | ScaleZ | ScaleUniform),
            },
            orientation: if self.is_local {
                GizmoOrientation::Local
            } else {
                GizmoOrientation::Global
            },
            snapping: self.snaps != ui.input(|it| it.modifiers.command),
            snap_angle: settings.snap_degrees.to_radians(),
            snap_distance: settings.snap_distance,
            snap_scale: settings.snap_scale,
            visuals: GizmoVisuals {
                x_color,
                y_color,
                z_color,
                inactive_alpha: 0.9,
                stroke_width: 3.5,
                gizmo_size: 80.0,
                ..Default::default()
            },
            pixels_per_point: ui.pixels_per_point(),
            ..Default::default()
        });
    }

    /// Shows the handles of these objects, and makes one step of the history of each drag.
    pub(super) fn ui(
        &mut self,
        ui: &Ui,
        (painter, response): (&Painter, &Response),
        camera: &Camera,
        rt: &mut Runtime,
        objects: Vec<Obj>,
    ) -> Result<()> {
        let (pointer, is_pressed, is_down) = ui.input(|it| {
            (
                it.pointer.latest_pos(),
                it.pointer.primary_pressed() && !it.modifiers.alt,
                it.pointer.primary_down(),
            )
        });
        let was_dragging = self.is_dragging();
        let (objects, targets) = self.dragged.take().unwrap_or_else(|| {
            objects
                .into_iter()
                .filter_map(|it| Some((it, to_gizmo(rt.world_transform(spatial(rt, it)?).ok()?))))
                .unzip()
        });
        if objects.is_empty() {
            return Ok(());
        }
        self.configure(ui, camera, EditorSettings::of(rt));
        let cursor_pos = pointer.map_or((f32::MIN, f32::MIN), |it| (it.x, it.y));
        let moved = self.gizmo.update(
            GizmoInteraction {
                cursor_pos,
                hovered: response.hovered(),
                drag_started: is_pressed,
                dragging: is_down,
            },
            &targets,
        );
        let drawn = self.gizmo.draw();
        let vertex = |(at, [r, g, b, a]): ([f32; 2], [f32; 4])| {
            egui::epaint::Vertex::untextured(
                at.into(),
                egui::Rgba::from_rgba_premultiplied(r, g, b, a).into(),
            )
        };
        painter.add(egui::Mesh {
            indices: drawn.indices,
            vertices: drawn.vertices.into_iter().zip(drawn.colors).map(vertex).collect(),
            ..Default::default()
        });

        let is_held = is_down
            && (was_dragging || is_pressed && response.hovered() && self.gizmo.is_focused());
        let (targets, has_moved) = moved.map_or((targets, false), |it| (it.1, true));
        let (mode, label) = (self.mode, ["Move", "Rotate", "Scale"][self.mode as usize]);
        let edit = |rt: &mut Runtime| {
            objects
                .iter()
                .zip(&targets)
                .try_for_each(|(&object, &new)| write(rt, object, mode, new))
        };
        let result = if has_moved { rt.gesture(label, edit) } else { Ok(()) };
        if was_dragging && !is_held {
            rt.end_gesture();
        }
        self.dragged = is_held.then_some((objects, targets));
        result
    }
}
