//! Names for the objects that a designer adds.
//!
//! An object's first name is its identity. If two branches both added `Wolf_7` to a level, no other
//! file could say which of them it refers to. So the actors that a person places get random numbers,
//! while a program counts up, and writes the same bytes each time.

use uobject_core::extension::{ObjectName, Plugin};
use uobject_core::{Guid, Obj, Object, Runtime};
use uobject_world::Level;

const RANDOM_NUMBERS: std::ops::Range<u64> = 100_000..1_000_000;

#[derive(Default)]
struct Numbering {
    is_random: bool,
}

impl Plugin for Numbering {}

/// Runs what a person has asked for.
#[cfg(feature = "widgets")]
pub(crate) fn with_random_numbers<R>(rt: &mut Runtime, work: impl FnOnce(&mut Runtime) -> R) -> R {
    let was_random = std::mem::replace(&mut rt.plugin_mut::<Numbering>().is_random, true);
    let result = work(rt);
    rt.plugin_mut::<Numbering>().is_random = was_random;
    result
}

fn is_free(rt: &Runtime, outer: Obj, name: &str) -> bool {
    rt.find_inner::<Object>(outer, name).is_none()
}

/// `name` with a random number, if a person is adding an actor to `outer`.
pub(super) fn random_name(rt: &Runtime, outer: Obj, name: &str) -> Option<String> {
    rt.plugin::<Numbering>().filter(|it| it.is_random && rt.cast::<Level>(outer).is_some())?;
    let stem = ObjectName::split(name).map_or(name, |it| it.0);
    let (first, count) = (RANDOM_NUMBERS.start, RANDOM_NUMBERS.end - RANDOM_NUMBERS.start);
    let start = first + Guid::random().to_u128() as u64 % count;
    (start..).map(|it| format!("{stem}_{it}")).find(|it| is_free(rt, outer, it))
}

/// `Wolf` if the outer has none, and otherwise `Wolf` with a number that is free.
pub(crate) fn free_name(rt: &Runtime, outer: Obj, name: &str) -> String {
    let split = ObjectName::split(name);
    if split.is_none() && is_free(rt, outer, name) {
        return name.into();
    }
    let (stem, first) = split.map_or((name, 1), |(stem, number)| (stem, u64::from(number)));
    let counted = || (first..).map(|it| format!("{stem}_{it}")).find(|it| is_free(rt, outer, it));
    random_name(rt, outer, name).or_else(counted).expect("numbers never end")
}
