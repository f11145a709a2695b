//! Where a client draws the actors that its server moves.
//!
//! Each is drawn a little in the past, between two transforms that have already come.

use super::clock::ServerClock;
use std::collections::VecDeque;
use uobject_core::{Obj, Runtime};
use uobject_world::support::{Drawn, set_drawn};
use uobject_world::{Actor, Transform};

/// A longer gap between updates, in seconds, is a rest rather than a loss.
const LONGEST_LOSS: f64 = 0.25;
/// How fast an actor makes up for the time that it has waited for an update.
const CATCHING_UP: f64 = 1.25;
/// The seconds over which uneven steps are evened out.
const SMOOTHING: f64 = 0.04;
/// No server sends so many within the delay, unless its clock is wrong.
const MOST_UPDATES: usize = 1024;

/// An actor's transform before and after an update, and the server's clock at that.
pub(super) struct Update {
    pub(super) actor: Obj<Actor>,
    pub(super) time: f64,
    /// `None` if it is new, or has another parent.
    pub(super) before: Option<Transform>,
}

struct Track {
    updates: VecDeque<(f64, Transform)>,
    time: f64,
    drawn: Transform,
}

#[derive(Default)]
pub(super) struct Interpolation(foldhash::HashMap<Obj<Actor>, Track>);

fn between(from: Transform, to: Transform, share: f64) -> Transform {
    let share = share.clamp(0.0, 1.0) as f32;
    Transform {
        translation: from.translation.lerp(to.translation, share),
        rotation: if from.rotation == to.rotation {
            to.rotation
        } else {
            from.rotation.slerp(to.rotation, share)
        },
        scale: from.scale.lerp(to.scale, share),
    }
}

fn interval_of(actor: &Actor) -> f64 {
    actor.replication.interval.max(0.0).into()
}

impl Interpolation {
    /// Has the actor drawn where it is.
    pub(super) fn stop(&mut self, rt: &mut Runtime, actor: Obj<Actor>) {
        if self.0.remove(&actor).is_some() {
            rt.get_mut(actor).into_iter().for_each(|it| set_drawn(it, None));
        }
    }

    pub(super) fn note(
        &mut self,
        rt: &mut Runtime,
        Update { actor, time, before }: Update,
        clock: &ServerClock,
        snap_distance: f32,
    ) {
        let Some(own) = rt.get(actor) else { return };
        let (now, interval) = (own.transform, interval_of(own));
        let Some(before) =
            before.filter(|it| it.translation.distance(now.translation) <= snap_distance)
        else {
            return self.stop(rt, actor);
        };
        let track = self.0.entry(actor).or_insert_with(|| Track {
            updates: VecDeque::new(),
            time: clock.drawn - interval,
            drawn: before,
        });
        if track
            .updates
            .back()
            .is_none_or(|last| time - last.0 > LONGEST_LOSS + interval + clock.tick)
        {
            track.updates.push_back((time - clock.tick.max(interval), before));
            track.time = track.time.max(clock.drawn - interval);
        }
        track.updates.push_back((time, now));
        track.updates.drain(..track.updates.len().saturating_sub(MOST_UPDATES));
    }

    pub(super) fn advance(&mut self, rt: &mut Runtime, clock: &ServerClock, delta: f64) {
        self.0.retain(|&actor, Track { updates, time, drawn }| {
            let (Some(own), Some(&(last, _))) = (rt.get_mut(actor), updates.back()) else {
                return false;
            };
            let wanted = clock.drawn - interval_of(own);
            *time =
                wanted.min(*time + delta * CATCHING_UP).max(wanted - LONGEST_LOSS * 2.0).min(last);
            while updates.get(1).is_some_and(|it| it.0 <= *time) {
                updates.pop_front();
            }
            let (start, from) = updates[0];
            let place = updates.get(1).map_or(from, |&(end, to)| {
                between(from, to, (*time - start) / (end - start).max(1e-6))
            });
            *drawn = between(*drawn, place, 1.0 - (-delta / SMOOTHING).exp());
            let goes_on = wanted < last + LONGEST_LOSS * 2.0;
            set_drawn(own, goes_on.then_some(Drawn::At(*drawn)));
            goes_on
        });
    }
}
