//! Lantern Vale: a party leaves its village, clears two dungeons, and returns for a reward.
//!
//! This crate has the rules, and knows no engine. The levels, monsters and items are in `assets/Content`.

pub mod bots;
mod hero;
mod monster;
mod places;
mod quest;
mod session;

pub use hero::{Hero, HeroFunctions, Input, Item};
pub use monster::Monster;
pub use places::{Chest, Portal, Wall};
pub use quest::{Elder, Journal};
pub use session::Session;

use uobject::prelude::*;

/// The map on which a new game starts.
pub const VILLAGE: &str = "/Game/Maps/Village";

/// How near a hero has to be to strike, open or enter something.
const REACH: f32 = 1.5;

/// The actor of the class `T` that is nearest to `from` and passes the test, with the way to it.
fn nearest<T: UClass + uobject::IsA<Actor>>(
    rt: &Runtime,
    from: &Actor,
    is_wanted: impl Fn(&T) -> bool,
) -> Option<(Obj<T>, Vec3)> {
    let all = rt.actors::<T>(from.world()?).into_iter().filter(|&it| is_wanted(&rt[it]));
    let ways = all.map(|it| {
        (it, rt[it.upcast::<Actor>()].transform.translation - from.transform.translation)
    });
    ways.min_by(|a, b| a.1.length().total_cmp(&b.1.length()))
}

fn in_reach<T: UClass + uobject::IsA<Actor>>(
    rt: &Runtime,
    from: &Actor,
    is_wanted: impl Fn(&T) -> bool,
) -> Option<Obj<T>> {
    nearest(rt, from, is_wanted).filter(|it| it.1.length() <= REACH).map(|it| it.0)
}
