//! Lets play go on from a save game, or in a level that was streamed out.
//!
//! Properties are saved by themselves. The rest of a level's play goes into a [`SavedPlay`]: its
//! timers, the order of its ticks, and what its start-up hooks have made. Restored actors then start
//! up again, and those hooks are given back what they made the first time.

mod handover;
mod made;
mod saved_play;
mod start_up;
mod tick_order;

pub use handover::outlast_loads;
pub(crate) use handover::{Installed, Replaced, bring_to, is_outlasting, resume_world};
pub(crate) use made::{
    Claim, claim, is_removal_repeated, is_stand_in, note_made, note_streamed_in,
};
pub(crate) use saved_play::{SavedPlay, begin, finish, loads};
pub(crate) use start_up::{note_timer, start_up, unrecorded};

use crate::{Actor, Component, Transform, World};
use saved_play::Resuming;
use start_up::{StartUp, Step};
use uobject_core::{Obj, Runtime, WeakObj};

/// What a world notes as it plays, for its next save.
#[derive(Default)]
pub(crate) struct History {
    /// For the hooks that have set timers or made something.
    start_ups: foldhash::HashMap<(Obj, Step), StartUp>,
    /// The components that the game has registered or unregistered by itself.
    registrations: foldhash::HashSet<Obj<Component>>,
    /// The actors that wait for `finish_spawning`.
    pub(crate) deferred: foldhash::HashSet<Obj<Actor>>,
    /// Where the actors are that hang on another level, while theirs is being remembered.
    pub(crate) hanging: Vec<(WeakObj<Actor>, Transform)>,
    /// The timers of objects whose class is missing, each with the time that it had left.
    dormant: Vec<saved_play::SavedTimer>,
    /// The count at which those of dead objects are next dropped.
    next_tidy: usize,
    /// One for each load whose levels have yet to catch up.
    resuming: Vec<Resuming>,
}

fn tidy(rt: &mut Runtime, world: Obj<World>) {
    let count = |history: &History| history.start_ups.len() + history.registrations.len();
    if count(&rt[world].history) >= rt[world].history.next_tidy {
        let mut history = std::mem::take(&mut rt[world].history);
        history.start_ups.retain(|key, _| rt.is_valid(key.0));
        history.registrations.retain(|&it| rt.is_valid(it));
        rt[world].history = History { next_tidy: count(&history) * 2 + 16, ..history };
    }
}

pub(crate) fn note_registration(rt: &mut Runtime, component: Obj<Component>) {
    if let Some(world) =
        rt.get(component).and_then(|it| rt.get(it.actor?)?.world).filter(|&it| rt.is_valid(it))
    {
        tidy(rt, world);
        rt[world].history.registrations.insert(component);
    }
}
