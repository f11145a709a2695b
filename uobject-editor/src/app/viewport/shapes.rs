//! What each actor looks like.

use egui::Color32;
use egui::ecolor::Hsva;
use glam::Vec3;
use std::hash::BuildHasher;
use uobject_core::reflect::{ValueRef, View};
use uobject_core::{Class, ClassId, Obj, Runtime, UClass};
use uobject_world::{Actor, RuntimeWorlds, SceneComponent, Transform};

/// A solid shape, which can be clicked.
#[derive(Clone, Copy)]
pub(super) enum Body {
    /// With half its size.
    Cuboid(Vec3),
    Sphere(f32),
}

/// A shape of lines, in the world.
#[derive(Clone, Copy)]
pub(super) enum Outline {
    Line([Vec3; 2]),
    /// Its middle, and two radii at a right angle.
    Circle([Vec3; 3]),
}

/// An actor, or a scene component that has shapes of its own.
pub(super) struct Item {
    /// What a click selects.
    pub(super) actor: Obj<Actor>,
    pub(super) object: Obj,
    pub(super) transform: Transform,
    pub(super) color: Color32,
    pub(super) body: Option<Body>,
    pub(super) outlines: std::ops::Range<usize>,
}

impl Item {
    pub(super) fn radius(&self) -> f32 {
        match self.body {
            Some(Body::Cuboid(half)) => (half * self.transform.scale).length(),
            Some(Body::Sphere(radius)) => radius * self.transform.scale.abs().max_element(),
            None => 0.0,
        }
    }
}

/// Takes the shapes of one actor or scene component. Points and sizes are relative to its transform.
pub struct Shapes<'a> {
    rt: &'a Runtime,
    item: &'a mut Item,
    outlines: &'a mut Vec<Outline>,
    ground: [Vec3; 3],
}

impl Shapes<'_> {
    /// The runtime, to follow references.
    pub fn rt(&self) -> &Runtime {
        self.rt
    }

    /// Sets the colour of all its shapes.
    pub fn color(&mut self, color: Color32) {
        self.item.color = color;
    }

    /// Makes its body a box of this size.
    pub fn cuboid(&mut self, size: Vec3) {
        self.item.body = Some(Body::Cuboid(size / 2.0));
    }

    /// Makes its body a ball.
    pub fn sphere(&mut self, radius: f32) {
        self.item.body = Some(Body::Sphere(radius));
    }

    /// Adds a level circle around it, such as a range of sight. The radius is not scaled.
    pub fn circle(&mut self, radius: f32) {
        self.outlines.push(Outline::Circle([
            self.item.transform.translation,
            self.ground[0] * radius,
            self.ground[1] * radius,
        ]));
    }

    /// Adds a line through these points, such as a patrol's.
    pub fn path(&mut self, points: impl IntoIterator<Item = Vec3>) {
        let mut points = points.into_iter().map(|it| self.item.transform.transform_point(it));
        let Some(mut last) = points.next() else { return };
        self.outlines
            .extend(points.map(|it| Outline::Line([std::mem::replace(&mut last, it), it])));
    }

    /// Adds a line to another actor.
    pub fn link(&mut self, other: Obj<impl uobject_core::IsA<Actor>>) {
        if let Ok(other) = self.rt.world_transform(other.upcast::<Actor>()) {
            self.outlines.push(Outline::Line([self.item.transform.translation, other.translation]));
        }
    }

    fn of_property(&mut self, shape: &str, value: ValueRef<'_>) {
        match (shape, value.view()) {
            ("radius", View::F32(radius)) => self.circle(radius),
            ("radius", View::F64(radius)) => self.circle(radius as f32),
            ("sphere", View::F32(radius)) => self.sphere(radius),
            ("path", View::List(points)) => self.path(
                [Vec3::ZERO].into_iter().chain(points.iter().filter_map(|it| it.get().copied())),
            ),
            ("link", View::Object(Some(other))) => {
                self.rt.cast::<Actor>(other).into_iter().for_each(|it| self.link(it))
            }
            ("box", _) => value.get().into_iter().for_each(|&it| self.cuboid(it)),
            _ => {}
        }
    }
}

impl std::fmt::Debug for Shapes<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Shapes").field("object", &self.item.object).finish_non_exhaustive()
    }
}

type FindClass = fn(&Runtime) -> Option<ClassId>;
type Draw = Box<dyn Fn(Obj, &mut Shapes<'_>) + Send + Sync>;

/// What is the same for all objects of a class.
struct Look<'a> {
    color: Option<Color32>,
    hashed_color: Color32,
    /// The properties that have an `editor_shape`.
    properties: Vec<(usize, &'a str)>,
    draws: Vec<&'a Draw>,
}

/// The functions that give classes their shapes.
#[derive(Default)]
pub(in crate::app) struct Looks(Vec<(FindClass, Draw)>);

impl Looks {
    pub(in crate::app) fn add<T: UClass>(
        &mut self,
        draw: impl Fn(&T, &mut Shapes<'_>) + Send + Sync + 'static,
    ) {
        let draw = move |object: Obj, shapes: &mut Shapes<'_>| {
            shapes.rt.get(object.retype::<T>()).into_iter().for_each(|it| draw(it, shapes))
        };
        self.0.push((Runtime::registered_class::<T>, Box::new(draw)));
    }

    fn of<'a>(&'a self, rt: &'a Runtime, class: &'a Class) -> Look<'a> {
        let hue = foldhash::quality::FixedState::default().hash_one(class.name().as_str()) % 360;
        let shapes = class
            .properties()
            .iter()
            .enumerate()
            .filter_map(|(position, it)| Some((position, it.metadata().get("editor_shape")?)));
        Look {
            color: class
                .chain()
                .iter()
                .rev()
                .find_map(|&it| Color32::from_hex(rt[it].metadata().get("editor_color")?).ok()),
            hashed_color: Hsva::new(hue as f32 / 360.0, 0.7, 0.72, 1.0).into(),
            properties: shapes.collect(),
            draws: self
                .0
                .iter()
                .filter(|it| it.0(rt).is_some_and(|base| class.derives_from(&rt[base])))
                .map(|it| &it.1)
                .collect(),
        }
    }

    /// The items of these actors, and all their outlines.
    pub(super) fn gather(
        &self,
        rt: &Runtime,
        actors: Vec<Obj<Actor>>,
        size: f32,
        ground: [Vec3; 3],
    ) -> (Vec<Item>, Vec<Outline>) {
        let (mut items, mut outlines, mut looks) = (
            Vec::with_capacity(actors.len()),
            Vec::with_capacity(actors.len()),
            foldhash::HashMap::default(),
        );
        for actor in actors {
            let parts = rt[actor]
                .components()
                .iter()
                .filter_map(|&it| rt.cast::<SceneComponent>(it))
                .filter(|&it| rt.is_valid(it));
            let mut color = Color32::WHITE;
            for (object, part) in
                [(actor.erase(), None)].into_iter().chain(parts.map(|it| (it.erase(), Some(it))))
            {
                let own = rt.view(object);
                let look =
                    looks.entry(own.class().id()).or_insert_with(|| self.of(rt, own.class()));
                if part.is_some() && look.draws.is_empty() && look.properties.is_empty() {
                    continue;
                }
                let Ok(transform) =
                    part.map_or_else(|| rt.drawn_transform(actor), |it| rt.drawn_transform(it))
                else {
                    continue;
                };
                let (body, inherited) = if part.is_none() {
                    (Some(Body::Cuboid(Vec3::splat(size / 2.0))), look.hashed_color)
                } else {
                    (None, color)
                };
                let mut item = Item {
                    actor,
                    object,
                    transform,
                    color: look.color.unwrap_or(inherited),
                    body,
                    outlines: outlines.len()..0,
                };
                let mut shapes = Shapes { rt, item: &mut item, outlines: &mut outlines, ground };
                look.properties
                    .iter()
                    .for_each(|&(property, shape)| shapes.of_property(shape, own.value(property)));
                look.draws.iter().for_each(|draw| draw(object, &mut shapes));
                (item.outlines.end, color) =
                    (outlines.len(), if part.is_none() { item.color } else { color });
                items.push(item);
            }
        }
        (items, outlines)
    }
}
