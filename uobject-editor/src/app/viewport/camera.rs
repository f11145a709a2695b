//! Where the viewport looks from.

use crate::UpAxis;
use egui::{Pos2, Rect, Vec2, vec2};
use glam::{DMat4, Mat4, Vec3, Vec4};
use std::f32::consts::FRAC_PI_2;

/// The tangent of half the vertical field of view, which is 50°.
const HALF_HEIGHT: f32 = 0.466;
/// The depth that is in view, as a share and a multiple of the distance to the target.
const NEAR: f32 = 0.01;
const FAR: f32 = 1000.0;

/// The viewport's camera: right-handed, in perspective or straight from above.
#[derive(Clone, Debug, PartialEq)]
pub struct Camera {
    pub(super) rect: Rect,
    pub(super) up_axis: UpAxis,
    pub(super) is_top: bool,
    pub(super) target: Vec3,
    pub(super) distance: f32,
    yaw: f32,
    pitch: f32,
    /// Right, up and forward, as they follow from the rest.
    axes: [Vec3; 3],
}

impl Default for Camera {
    fn default() -> Self {
        let rect = Rect::from_min_size(Pos2::ZERO, Vec2::ONE);
        let mut own = Self {
            rect,
            up_axis: UpAxis::Z,
            is_top: false,
            target: Vec3::ZERO,
            distance: 20.0,
            yaw: -0.5,
            pitch: 0.65,
            axes: [Vec3::ZERO; 3],
        };
        own.renew();
        own
    }
}

impl Camera {
    /// East, north and up.
    pub(super) fn ground(&self) -> [Vec3; 3] {
        match self.up_axis {
            UpAxis::Y => [Vec3::X, Vec3::NEG_Z, Vec3::Y],
            UpAxis::Z => [Vec3::X, Vec3::Y, Vec3::Z],
        }
    }

    pub(super) fn renew(&mut self) {
        let [east, north, up] = self.ground();
        let (ahead, right) = (
            north * self.yaw.cos() + east * self.yaw.sin(),
            east * self.yaw.cos() - north * self.yaw.sin(),
        );
        let forward = ahead * self.pitch.cos() - up * self.pitch.sin();
        self.axes =
            if self.is_top { [east, north, -up] } else { [right, right.cross(forward), forward] };
    }

    /// The part of the screen that shows the scene.
    pub fn rect(&self) -> Rect {
        self.rect
    }

    /// Where it is.
    pub fn position(&self) -> Vec3 {
        self.target - self.axes[2] * self.distance
    }

    /// From the world to the camera's space, in which it looks along -Z.
    pub fn view(&self) -> Mat4 {
        let row = |axis: Vec3| axis.extend(-axis.dot(self.position()));
        Mat4::from_cols(row(self.axes[0]), row(self.axes[1]), row(-self.axes[2]), Vec4::W)
            .transpose()
    }

    /// From the camera's space to clip space, with depths from -1 to 1 as in OpenGL.
    pub fn projection(&self) -> Mat4 {
        let (y, far) = (1.0 / HALF_HEIGHT, self.distance * FAR);
        let (x, near) = (y / self.rect.aspect_ratio(), self.distance * NEAR);
        if self.is_top {
            return Mat4::from_diagonal(Vec4::new(
                x / self.distance,
                y / self.distance,
                -1.0 / far,
                1.0,
            ));
        }
        let depth = Vec4::new(0.0, 0.0, (far + near) / (near - far), -1.0);
        Mat4::from_cols(
            Vec4::X * x,
            Vec4::Y * y,
            depth,
            Vec4::Z * (2.0 * far * near / (near - far)),
        )
    }

    pub(super) fn matrices(&self) -> [DMat4; 2] {
        [self.view().as_dmat4(), self.projection().as_dmat4()]
    }

    #[inline]
    pub(super) fn depth_of(&self, point: Vec3) -> f32 {
        (point - self.position()).dot(self.axes[2])
    }

    /// How many points of the screen a unit takes at this depth.
    #[inline]
    pub(super) fn scale_at(&self, depth: f32) -> f32 {
        self.rect.height() / (2.0 * HALF_HEIGHT * if self.is_top { self.distance } else { depth })
    }

    #[inline]
    fn on_screen(&self, point: Vec3, depth: f32) -> Pos2 {
        let offset = point - self.position();
        self.rect.center()
            + vec2(offset.dot(self.axes[0]), -offset.dot(self.axes[1])) * self.scale_at(depth)
    }

    /// Where a point of the world is on the screen. `None` if it is behind the camera.
    #[inline]
    pub fn project(&self, point: Vec3) -> Option<Pos2> {
        let depth = self.depth_of(point);
        Some(self.on_screen(point, depth))
            .filter(|it| (self.is_top || depth >= self.distance * NEAR) && it.is_finite())
    }

    /// The part of a line that is in front of the camera.
    pub(super) fn project_line(&self, ends: [Vec3; 2]) -> Option<[Pos2; 2]> {
        let (near, [a, b]) = (self.distance * NEAR * 1.01, ends.map(|it| self.depth_of(it)));
        let cut = || ends[0].lerp(ends[1], (near - a) / (b - a));
        let [first, second] = [(ends[0], a), (ends[1], b)]
            .map(|(end, depth)| if self.is_top || depth >= near { end } else { cut() });
        (self.is_top || a.max(b) >= near)
            .then(|| Some([self.project(first)?, self.project(second)?]))?
    }

    /// The start and the direction of the line of sight through a point of the screen.
    pub fn ray(&self, point: Pos2) -> (Vec3, Vec3) {
        let offset = (point - self.rect.center()) / self.scale_at(self.distance);
        let through = self.target + self.axes[0] * offset.x - self.axes[1] * offset.y;
        match self.is_top {
            true => (through - self.axes[2] * self.distance * FAR, self.axes[2]),
            false => (self.position(), (through - self.position()).normalize()),
        }
    }

    /// The point of the ground under a point of the screen. Towards the horizon, it is one at the target's distance.
    pub(super) fn ground_at(&self, point: Pos2) -> Vec3 {
        let ((start, direction), up) =
            (self.ray(if self.is_top { self.rect.center() } else { point }), self.ground()[2]);
        let (offset, reach) = (
            (point - self.rect.center()) / self.scale_at(self.distance),
            -start.dot(up) / direction.dot(up),
        );
        let near = match self.is_top {
            true => self.target + self.axes[0] * offset.x - self.axes[1] * offset.y,
            false => {
                start
                    + direction
                        * if (0.0..self.distance * 20.0).contains(&reach) {
                            reach
                        } else {
                            self.distance
                        }
            }
        };
        near - up * near.dot(up)
    }

    pub(super) fn pan(&mut self, by: Vec2) {
        self.target += (self.axes[1] * by.y - self.axes[0] * by.x) / self.scale_at(self.distance);
    }

    pub(super) fn orbit(&mut self, by: Vec2) {
        self.yaw += by.x * 0.008;
        self.pitch = (self.pitch + by.y * 0.008).clamp(0.01 - FRAC_PI_2, FRAC_PI_2 - 0.01);
        self.renew();
    }

    /// What is under the pointer stays there.
    pub(super) fn zoom(&mut self, factor: f32, pointer: Pos2) {
        self.pan(self.rect.center() - pointer);
        self.distance = (self.distance / factor).clamp(1e-2, 1e7);
        self.pan(pointer - self.rect.center());
    }

    /// Brings these spheres into view.
    pub(super) fn frame(&mut self, spheres: impl Iterator<Item = (Vec3, f32)>) {
        let bounds = spheres
            .filter(|it| it.0.is_finite() && it.1.is_finite())
            .map(|(at, radius)| (at - radius, at + radius));
        let Some((least, most)) = bounds.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))) else {
            return;
        };
        self.target = (least + most) / 2.0;
        self.distance =
            (least.distance(most) / 2.0 / HALF_HEIGHT / self.rect.aspect_ratio().min(1.0))
                .clamp(1e-2, 1e7);
    }
}
