//! Archetypes, overrides, and edits that reach the instances.

mod clamp;
mod edit;
mod overrides;

pub(crate) use clamp::Bounds;
pub use clamp::clamp;
pub use overrides::Inherited;

use crate::value::view::View;
use crate::{ValueMut, ValueRef};

/// Follows a member path: positions within nested structs.
pub(crate) fn member<'a>(value: ValueRef<'a>, members: &[usize]) -> ValueRef<'a> {
    members
        .iter()
        .fold(value, |value, &index| value.member_at(index).expect("a member of the struct"))
}

pub(crate) fn member_mut<'a>(value: ValueMut<'a>, members: &[usize]) -> ValueMut<'a> {
    members
        .iter()
        .fold(value, |value, &index| value.member_at(index).expect("a member of the struct"))
}

/// The member path of each part of `value` that is not itself a struct, each starting with `prefix`.
fn leaves(value: ValueRef<'_>, prefix: &[usize]) -> Vec<Vec<usize>> {
    match value.view() {
        View::Struct(structure) => structure
            .iter()
            .enumerate()
            .flat_map(|(index, (_, member))| leaves(member, &[prefix, &[index]].concat()))
            .collect(),
        _ => vec![prefix.to_vec()],
    }
}
