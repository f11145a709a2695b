//! Paints the grid, the actors and their labels, and finds what is under the pointer.

use super::Camera;
use super::shapes::{Body, Item, Outline};
use crate::widgets::{CHANGED, object_name};
use egui::{Align2, Color32, FontId, Mesh, Painter, Pos2, Rect, Shape, Stroke, Vec2, vec2};
use glam::Vec3;
use uobject_core::{Obj, Runtime};

pub(super) const BACKGROUND: Color32 = Color32::from_rgb(22, 25, 31);
/// Beyond these, the farthest bodies are squares, and their outlines and labels are left out.
const MOST_BODIES: usize = 1500;
const MOST_SEGMENTS: usize = 6000;
const MOST_LABELS: usize = 120;
/// Nothing is drawn smaller, or has to be clicked more exactly, than this many points across.
const SMALLEST: f32 = 5.0;

/// An item that is in front of the camera.
pub(super) struct Seen<'a> {
    pub(super) item: &'a Item,
    pub(super) at: Pos2,
    depth: f32,
    /// On the screen.
    radius: f32,
    is_selected: bool,
}

/// The nearest first.
pub(super) fn look<'a>(
    camera: &Camera,
    items: &'a [Item],
    is_selected: impl Fn(Obj) -> bool,
) -> Vec<Seen<'a>> {
    let see = |item: &'a Item| {
        let (at, depth) = (
            camera.project(item.transform.translation)?,
            camera.depth_of(item.transform.translation),
        );
        let (radius, is_selected) = (
            item.radius() * camera.scale_at(depth),
            is_selected(item.object) || is_selected(item.actor.erase()),
        );
        (camera.rect.expand(radius).contains(at) || !item.outlines.is_empty()).then_some(Seen {
            item,
            at,
            depth,
            radius,
            is_selected,
        })
    };
    let mut seen = Vec::with_capacity(items.len());
    seen.extend(items.iter().filter_map(see));
    seen.sort_unstable_by(|a, b| a.depth.total_cmp(&b.depth));
    seen
}

/// The actor under a point of the screen.
pub(super) fn pick(camera: &Camera, seen: &[Seen<'_>], pointer: Pos2) -> Option<Obj> {
    let (start, direction) = camera.ray(pointer);
    let reach = |own: &Seen<'_>| match own.item.body? {
        Body::Cuboid(half) if own.radius > SMALLEST => {
            let (place, half) = (own.item.transform, (half * own.item.transform.scale).abs());
            let (start, direction) = (
                place.rotation.inverse() * (start - place.translation),
                place.rotation.inverse() * direction,
            );
            let (a, b) = ((-half - start) / direction, (half - start) / direction);
            Some(a.min(b).max_element()).filter(|&it| it <= a.max(b).min_element() && it > 0.0)
        }
        _ => (own.at.distance(pointer) <= own.radius.max(SMALLEST))
            .then(|| (own.item.transform.translation - start).dot(direction) - own.item.radius()),
    };
    seen.iter()
        .filter_map(|it| Some((reach(it)?, it.item.actor.erase())))
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .map(|it| it.1)
}

pub(super) fn grid(painter: &Painter, camera: &Camera) {
    const LINES: i32 = 50;
    const PIECES: i32 = 10;
    let ([east, north, _], step) =
        (camera.ground(), 10_f32.powf((camera.distance / 4.0).log10().floor()));
    let color_of = |axis: Vec3| {
        [
            Color32::from_rgb(196, 84, 84),
            Color32::from_rgb(104, 170, 80),
            Color32::from_rgb(84, 132, 214),
        ][axis.abs().max_position()]
    };
    let mut shapes = Vec::new();
    for (step, strength) in [(step, 0.09), (step * 10.0, 0.2)] {
        for (along, across) in [(east, north), (north, east)] {
            let [ahead, aside] = [along, across].map(|it| (camera.target.dot(it) / step).round());
            for (line, piece) in
                (-LINES..=LINES).flat_map(|line| (-PIECES..PIECES).map(move |piece| (line, piece)))
            {
                let (offset, length) = (aside + line as f32, LINES as f32 / PIECES as f32);
                let fade =
                    1.0 - vec2(line as f32, (piece as f32 + 0.5) * length).length() / LINES as f32;
                if fade <= 0.0 {
                    continue;
                }
                let ends = [piece, piece + 1]
                    .map(|it| (along * (ahead + it as f32 * length) + across * offset) * step);
                let is_in_view =
                    |ends: &[Pos2; 2]| Rect::from_two_pos(ends[0], ends[1]).intersects(camera.rect);
                let color = if offset == 0.0 {
                    color_of(along).gamma_multiply(fade.clamp(0.0, 0.6))
                } else {
                    Color32::from_rgb(170, 186, 214).gamma_multiply(strength * fade)
                };
                shapes.extend(
                    camera
                        .project_line(ends)
                        .filter(is_in_view)
                        .map(|it| Shape::line_segment(it, Stroke::new(1.0, color))),
                );
            }
        }
    }
    painter.extend(shapes);
}

fn shaded(color: Color32, light: f32) -> Color32 {
    let [r, g, b, a] = color.to_array();
    let [r, g, b] = [r, g, b].map(|it| (f32::from(it) * light).min(255.0) as u8);
    Color32::from_rgba_premultiplied(r, g, b, a)
}

fn add_fan(mesh: &mut Mesh, points: impl IntoIterator<Item = (Pos2, Color32)>) {
    let first = mesh.vertices.len() as u32;
    points.into_iter().for_each(|(at, color)| mesh.colored_vertex(at, color));
    (first + 2..mesh.vertices.len() as u32)
        .for_each(|last| mesh.add_triangle(first, last - 1, last));
}

/// Adds the faces that look at the camera, and gives their corners.
fn add_cuboid(
    mesh: &mut Mesh,
    camera: &Camera,
    item: &Item,
    half: Vec3,
    mut face: impl FnMut([Pos2; 4]),
) {
    let ([east, north, up], place) = (camera.ground(), item.transform);
    let (sun, sight) = (
        (up * 1.0 + east * 0.45 - north * 0.25).normalize(),
        if camera.is_top { -up } else { place.translation - camera.position() },
    );
    for axis in 0..3 {
        let [normal, u, v] =
            [0, 1, 2].map(|it| place.rotation * (Vec3::AXES[(axis + it) % 3] * half * place.scale));
        let normal = if normal.dot(sight) > 0.0 { -normal } else { normal };
        let corners =
            [u + v, v - u, -u - v, u - v].map(|it| camera.project(place.translation + normal + it));
        if let [Some(a), Some(b), Some(c), Some(d)] = corners
            && (camera.is_top || normal.dot(sight + normal) < 0.0)
        {
            let color = shaded(item.color, 0.68 + 0.36 * normal.normalize_or_zero().dot(sun));
            add_fan(mesh, [a, b, c, d].map(|it| (it, color)));
            face([a, b, c, d]);
        }
    }
}

fn bodies(painter: &Painter, camera: &Camera, seen: &[Seen<'_>]) {
    let (mut mesh, mut marks, stroke) = (Mesh::default(), Vec::new(), Stroke::new(1.6, CHANGED));
    // A box shows three faces. Growing the mesh would take longer than filling it.
    let faces =
        seen.len() + 2 * seen.iter().take(MOST_BODIES).filter(|it| it.radius > SMALLEST).count();
    mesh.reserve_vertices(faces * 4);
    mesh.reserve_triangles(faces * 2);
    for (position, own) in seen.iter().enumerate().rev() {
        let (is_near, color) = (position < MOST_BODIES && own.radius > SMALLEST, own.item.color);
        match own.item.body {
            Some(Body::Cuboid(half)) if is_near => {
                add_cuboid(&mut mesh, camera, own.item, half, |it| {
                    marks.extend(own.is_selected.then(|| Shape::closed_line(it.into(), stroke)))
                })
            }
            Some(Body::Sphere(_)) if is_near => {
                let sides = (own.radius as usize).clamp(12, 48);
                let rim = (0..=sides)
                    .map(|it| Vec2::angled(it as f32 / sides as f32 * std::f32::consts::TAU));
                let rim =
                    rim.map(|it| (own.at + it * own.radius, shaded(color, 0.62 - 0.16 * it.y)));
                add_fan(
                    &mut mesh,
                    [(own.at + vec2(0.15, -0.4) * own.radius, shaded(color, 1.15))]
                        .into_iter()
                        .chain(rim),
                );
                marks.extend(
                    own.is_selected.then(|| Shape::circle_stroke(own.at, own.radius, stroke)),
                );
            }
            Some(_) => {
                let square = Rect::from_center_size(
                    own.at,
                    Vec2::splat((own.radius * 1.2).max(SMALLEST * 0.6)),
                );
                mesh.add_colored_rect(
                    square,
                    if own.is_selected { CHANGED } else { shaded(color, 0.9) },
                );
            }
            None => {}
        }
    }
    painter.add(mesh);
    painter.extend(marks);
}

fn outlines(painter: &Painter, camera: &Camera, seen: &[&Seen<'_>], all: &[Outline]) {
    let mut shapes = Vec::new();
    for own in seen {
        let stroke = if own.is_selected {
            Stroke::new(1.8, shaded(own.item.color, 1.25))
        } else {
            Stroke::new(1.2, own.item.color.gamma_multiply(0.6))
        };
        for &outline in &all[own.item.outlines.clone()] {
            if shapes.len() > MOST_SEGMENTS {
                return painter.extend(shapes);
            }
            let mut add = |ends| {
                shapes.extend(camera.project_line(ends).map(|it| Shape::line_segment(it, stroke)))
            };
            match outline {
                Outline::Line(ends) => add(ends),
                Outline::Circle([middle, u, v]) => {
                    let sides =
                        ((u.length() * camera.scale_at(own.depth) / 2.0) as usize).clamp(6, 48) * 2;
                    let point = |it: usize| {
                        Some(Vec2::angled(it as f32 / sides as f32 * std::f32::consts::TAU))
                            .map_or(middle, |it| middle + u * it.x + v * it.y)
                    };
                    (0..sides).for_each(|it| add([point(it), point(it + 1)]));
                }
            }
        }
    }
    painter.extend(shapes);
}

/// A label that would cover another is left out.
fn labels(painter: &Painter, camera: &Camera, rt: &Runtime, seen: &[&Seen<'_>]) {
    let mut taken = Vec::<Rect>::new();
    for own in seen
        .iter()
        .filter(|it| it.item.object == it.item.actor.erase() && camera.rect.contains(it.at))
        .take(MOST_LABELS * 8)
    {
        let reach = match own.item.body {
            Some(Body::Cuboid(half)) => {
                own.radius * (half.abs().min_element() * 1.4 / half.length()).min(1.0)
            }
            _ => own.radius,
        };
        let top = own.at + vec2(0.0, reach.clamp(SMALLEST, 60.0) + 2.0);
        // Laying out a text is slow, so a label that would probably cover another is left out before that.
        let name = object_name(rt, own.item.object);
        let least = Align2::CENTER_TOP
            .anchor_size(top, vec2(name.chars().count() as f32 * 6.0 + 8.0, 15.0));
        if taken.len() < MOST_LABELS && taken.iter().all(|it| !it.intersects(least)) {
            let color = if own.is_selected { CHANGED } else { Color32::from_gray(236) };
            let text = painter.layout_no_wrap(name, FontId::proportional(12.0), color);
            let rect = Align2::CENTER_TOP.anchor_size(top, text.size()).expand2(vec2(4.0, 1.0));
            if taken.iter().all(|it| !it.intersects(rect)) {
                painter.rect_filled(rect, 3.0, BACKGROUND.gamma_multiply(0.75));
                painter.galley(rect.min + vec2(4.0, 1.0), text, color);
                taken.push(rect);
            }
        }
    }
}

pub(super) fn actors(
    painter: &Painter,
    camera: &Camera,
    rt: &Runtime,
    seen: &[Seen<'_>],
    all: &[Outline],
) {
    let (mut by_weight, rest): (Vec<_>, Vec<_>) = seen.iter().partition(|it| it.is_selected);
    by_weight.extend(rest);
    outlines(painter, camera, &by_weight, all);
    bodies(painter, camera, seen);
    labels(painter, camera, rt, &by_weight);
}
