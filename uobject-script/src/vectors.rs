//! `Vec3` in scripts.

use glam::Vec3;
use rhai::{Dynamic, EvalAltResult, FLOAT, ImmutableString, Module};
use uobject_core::Result;

/// A designer writes `2` as readily as `2.0`.
fn number(value: &Dynamic) -> Result<f32, Box<EvalAltResult>> {
    let number = value.as_float().or(value.as_int().map(|whole| whole as FLOAT));
    number
        .map(|number| number as f32)
        .map_err(|found| format!("a vector needs a number, not `{found}`").into())
}

pub(crate) fn register(module: &mut Module) {
    module.set_native_fn("vec3", |x: Dynamic, y: Dynamic, z: Dynamic| {
        Ok(Vec3::new(number(&x)?, number(&y)?, number(&z)?))
    });
    for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
        module.set_getter_fn(name, move |vector: &mut Vec3| Ok(FLOAT::from(vector[axis])));
        module.set_setter_fn(name, move |vector: &mut Vec3, new: Dynamic| {
            number(&new).map(|new| vector[axis] = new)
        });
    }
    module.set_native_fn("+", |a: Vec3, b: Vec3| Ok(a + b));
    module.set_native_fn("-", |a: Vec3, b: Vec3| Ok(a - b));
    module.set_native_fn("-", |a: Vec3| Ok(-a));
    module.set_native_fn("*", |a: Vec3, times: Dynamic| Ok(a * number(&times)?));
    module.set_native_fn("*", |times: Dynamic, a: Vec3| Ok(a * number(&times)?));
    module.set_native_fn("/", |a: Vec3, divisor: Dynamic| Ok(a / number(&divisor)?));
    module.set_native_fn("==", |a: Vec3, b: Vec3| Ok(a == b));
    module.set_native_fn("!=", |a: Vec3, b: Vec3| Ok(a != b));
    module.set_native_fn("length", |a: Vec3| Ok(FLOAT::from(a.length())));
    module.set_native_fn("normalize", |a: Vec3| Ok(a.normalize_or_zero()));
    module.set_native_fn("distance", |a: Vec3, b: Vec3| Ok(FLOAT::from(a.distance(b))));
    module.set_native_fn("dot", |a: Vec3, b: Vec3| Ok(FLOAT::from(a.dot(b))));
    module.set_native_fn("cross", |a: Vec3, b: Vec3| Ok(a.cross(b)));
    for name in ["to_string", "to_debug", "print", "debug"] {
        module.set_native_fn(name, |a: Vec3| Ok(ImmutableString::from(a.to_string())));
    }
}
