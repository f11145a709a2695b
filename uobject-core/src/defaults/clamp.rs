//! Keeps edited numbers within their `clamp`.

use crate::value::view::{View, ViewMut};
use crate::{Field, ValueMut};

pub(crate) type Bounds = (Option<f64>, Option<f64>);

/// The bound that `number` has passed. NaN passes any.
fn passed(number: f64, (min, max): Bounds) -> Option<f64> {
    min.filter(|&min| number < min || number.is_nan())
        .or(max.filter(|&max| number > max || number.is_nan()))
}

/// Clamps every number in `value` to the bounds of the nearest field above it.
pub fn clamp(value: ValueMut<'_>, bounds: Bounds) {
    let integer = match value.as_ref().view() {
        View::Int(number) => number as f64,
        View::UInt(number) => number as f64,
        _ => 0.0,
    };
    let member = |field: &Field, member: Option<ValueMut<'_>>| {
        member.into_iter().for_each(|member| clamp(member, field.metadata().clamp()))
    };
    match value.view() {
        ViewMut::Int(number) => {
            passed(integer, (bounds.0.map(f64::ceil), bounds.1.map(f64::floor)))
                .into_iter()
                .zip([number])
                .for_each(|(bound, number)| number.set_saturating(bound))
        }
        ViewMut::F32(number) => {
            let rounded = |bound: Option<f64>| bound.map(|bound| f64::from(bound as f32));
            *number = passed((*number).into(), (rounded(bounds.0), rounded(bounds.1)))
                .map_or(*number, |bound| bound as f32);
        }
        ViewMut::F64(number) => *number = passed(*number, bounds).unwrap_or(*number),
        ViewMut::Struct(mut value) => value
            .fields()
            .iter()
            .enumerate()
            .for_each(|(index, field)| member(field, value.get_mut(index))),
        ViewMut::Enum(mut value) => {
            let fields = value.ty().variants()[value.index()].fields();
            fields
                .iter()
                .enumerate()
                .for_each(|(index, field)| member(field, value.get_mut(index)));
        }
        ViewMut::Option(option) => {
            option.into_inner().into_iter().for_each(|inner| clamp(inner, bounds))
        }
        ViewMut::Instanced(instanced) => {
            instanced.value_mut().into_iter().for_each(|inner| clamp(inner, bounds))
        }
        ViewMut::List(list) => list.0.retain(&mut |element| {
            clamp(element, bounds);
            true
        }),
        ViewMut::Map(map) => map.0.rebuild(&mut |_, value| {
            clamp(value, bounds);
            true
        }),
        _ => {}
    }
}
