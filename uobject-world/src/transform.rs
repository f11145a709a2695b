//! A position, rotation and scale.

use glam::{Quat, Vec3};
use uobject_core::UStruct;

/// Scales, then rotates, then moves.
#[doc(alias("FTransform"))]
#[derive(UStruct, Clone, Copy, Debug, PartialEq)]
#[ustruct(module = "CoreUObject")]
pub struct Transform {
    /// The position.
    #[uproperty(edit_anywhere)]
    pub translation: Vec3,
    /// The rotation.
    #[uproperty(edit_anywhere)]
    pub rotation: Quat,
    /// The scale along each axis.
    #[uproperty(edit_anywhere, alias = "scale3d")]
    pub scale: Vec3,
}

impl Transform {
    /// Changes nothing.
    pub const IDENTITY: Self = Self::at(0.0, 0.0, 0.0);

    /// At this position, neither rotated nor scaled.
    pub const fn at(x: f32, y: f32, z: f32) -> Self {
        Self { translation: Vec3::new(x, y, z), rotation: Quat::IDENTITY, scale: Vec3::ONE }
    }

    /// Where a point that is given relative to this transform lies.
    pub fn transform_point(self, point: Vec3) -> Vec3 {
        self.translation + self.rotation * (self.scale * point)
    }

    /// The transform that gives this one when it is attached to `parent`. Along an axis that the
    /// parent scales to nothing, it is zero.
    pub fn relative_to(self, parent: Self) -> Self {
        let unrotate = parent.rotation.inverse();
        let unscale =
            Vec3::select(parent.scale.cmpeq(Vec3::ZERO), Vec3::ZERO, parent.scale.recip());
        Self {
            translation: unscale * (unrotate * (self.translation - parent.translation)),
            rotation: unrotate * self.rotation,
            scale: unscale * self.scale,
        }
    }

    pub(crate) fn is_valid(self) -> bool {
        self.translation.is_finite()
            && self.scale.is_finite()
            && (self.rotation.length_squared() - 1.0).abs() < 0.01
    }
}

impl Default for Transform {
    fn default() -> Self {
        Self::IDENTITY
    }
}

impl From<Vec3> for Transform {
    fn from(translation: Vec3) -> Self {
        Self { translation, ..Self::IDENTITY }
    }
}

/// `parent * child` is where a child lies. Scales multiply axis by axis, so nothing is sheared.
impl std::ops::Mul for Transform {
    type Output = Self;

    fn mul(self, child: Self) -> Self {
        Self {
            translation: self.transform_point(child.translation),
            rotation: self.rotation * child.rotation,
            scale: self.scale * child.scale,
        }
    }
}
