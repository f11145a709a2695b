//! Descriptors of glam's vectors, quaternions and matrices.

use crate::reflect::{
    Declaration, Depth, Field, Holds, Is, Property, Reflect, Type, TypeEntry, TypeInfo, UStruct,
};

macro_rules! describe {
    ($members:tt $($type:ident of $member:ty),*) => { $(describe!(@one $type $member, $members);)* };
    (@one $type:ident $member:ty, [$($name:ident $index:literal)*]) => {
        // SAFETY: glam lays these types out as arrays of their members, with any padding at the
        // end. Its SIMD types hide their fields, which rules out `offset_of!`; a test checks each.
        unsafe impl Reflect for glam::$type {
            const INFO: &'static TypeInfo = &{
                let fields: &'static [Field] =
                    const { &[$(Field::native::<$member>(stringify!($name), $index * size_of::<$member>(), 0, &[])),*] };
                assert!(fields.len() * size_of::<$member>() <= size_of::<Self>());
                assert!(align_of::<$member>() <= align_of::<Self>());
                let declaration = Declaration::new(concat!("/Script/glam.", stringify!($type)), &[]);
                // SAFETY: as above.
                unsafe { TypeInfo::structure::<Self>(declaration, fields, false) }
            };

            fn initial() -> Self {
                Self::default()
            }
        }

        impl Holds for glam::$type {
            type Handle<D: Depth> = Is<false>;
        }

        impl Property for glam::$type {}
        impl UStruct for glam::$type {}
        find_by_path!($type);
    };
}

macro_rules! describe_all {
    () => {
        describe!([x 0 y 1] Vec2 of f32, DVec2 of f64, IVec2 of i32, UVec2 of u32);
        describe!([x 0 y 1 z 2] Vec3 of f32, Vec3A of f32, DVec3 of f64, IVec3 of i32, UVec3 of u32);
        describe!([x 0 y 1 z 2 w 3] Vec4 of f32, DVec4 of f64, IVec4 of i32, UVec4 of u32, Quat of f32, DQuat of f64);
        describe!([x_axis 0 y_axis 1] Mat2 of glam::Vec2, DMat2 of glam::DVec2);
        describe!([x_axis 0 y_axis 1 z_axis 2] Mat3 of glam::Vec3, Mat3A of glam::Vec3A, DMat3 of glam::DVec3);
        describe!([x_axis 0 y_axis 1 z_axis 2 w_axis 3] Mat4 of glam::Vec4, DMat4 of glam::DVec4, Affine3A of glam::Vec3A);
    };
}

macro_rules! find_by_path {
    ($type:ident) => {
        crate::__submit!(stringify!($type), TypeEntry(Type::described::<glam::$type>));
    };
}
describe_all!();

/// The version that Bevy has. Its types are saved as ours are, and a path names ours.
#[cfg(feature = "glam032")]
mod older {
    use super::*;
    use glam032 as glam;

    macro_rules! find_by_path {
        ($type:ident) => {};
    }
    describe_all!();
}
