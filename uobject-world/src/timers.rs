//! Closures that run after a while of play.

use crate::actor::Stage;
use crate::failures::Failures;
use crate::world::open_world_of;
use crate::{Actor, World, startup};
use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use uobject_core::hooks::as_hook;
use uobject_core::{Obj, Result, Runtime, bail};

/// A repeating timer that is further behind than this skips the rest.
const MOST_FIRINGS_IN_A_FRAME: f64 = 1000.0;
/// A sum of frames can fall short of a time that they add up to, by this share.
const ROUNDING: f64 = 1e-6;

/// When a timer fires.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timer {
    delay: f32,
    period: Option<f32>,
}

impl Timer {
    /// Once, after this many seconds of play. 0 means as soon as timers next fire.
    pub fn after(seconds: f32) -> Self {
        Self { delay: seconds, period: None }
    }

    /// Again and again, even several times in a long frame.
    pub fn every(seconds: f32) -> Self {
        Self { delay: seconds, period: Some(seconds) }
    }

    /// Fires first after this many seconds.
    #[must_use]
    pub fn first_after(self, seconds: f32) -> Self {
        Self { delay: seconds, ..self }
    }
}

/// Identifies a timer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TimerId {
    world: uobject_core::WeakObj<World>,
    number: u64,
}

type Callback = Box<dyn FnMut(&mut Runtime) -> Result<()> + Send>;

struct Pending {
    object: Obj,
    due: f64,
    period: Option<f32>,
    /// Absent while it runs. The mutex is never locked: it only spares users a `Sync` bound.
    callback: Option<Mutex<Callback>>,
}

#[derive(Default)]
pub(crate) struct Timers {
    /// Apart from the world's, which a save game may set.
    pub(crate) time: f64,
    by_number: foldhash::HashMap<u64, Pending>,
    /// The bits of a time that is not negative are ordered as the time is.
    queue: BTreeSet<(u64, u64)>,
    /// The count at which the timers of dead objects are next dropped.
    next_tidy: usize,
}

impl Timers {
    fn insert(&mut self, number: u64, timer: Pending) {
        self.queue.insert((timer.due.to_bits(), number));
        self.by_number.insert(number, timer);
    }

    fn remove(&mut self, number: u64) -> Option<Pending> {
        let timer = self.by_number.remove(&number)?;
        self.queue.remove(&(timer.due.to_bits(), number));
        Some(timer)
    }
}

static NEXT_NUMBER: AtomicU64 = AtomicU64::new(0);

fn is_alive(rt: &Runtime, object: Obj) -> bool {
    rt.is_valid(object)
        && rt.cast::<Actor>(object).is_none_or(|actor| startup::stage(rt, actor) != Stage::Ending)
}

pub(crate) fn set(
    rt: &mut Runtime,
    object: Obj,
    timer: Timer,
    callback: Callback,
) -> Result<TimerId> {
    let (world, Timer { delay, period }) = (open_world_of(rt, object)?, timer);
    if !(delay >= 0.0
        && delay.is_finite()
        && period.is_none_or(|period| period > 0.0 && period.is_finite()))
    {
        bail!(
            InvalidOperation,
            "a timer needs a delay of zero seconds or more, and any period above zero, not {timer:?}"
        );
    }
    let timers = &rt[world].timers;
    if timers.by_number.len() >= timers.next_tidy {
        let dead: Vec<_> = timers
            .by_number
            .iter()
            .filter(|(_, timer)| !is_alive(rt, timer.object))
            .map(|(&number, _)| number)
            .collect();
        let timers = &mut rt[world].timers;
        dead.into_iter().for_each(|number| _ = timers.remove(number));
        timers.next_tidy = timers.by_number.len() * 2 + 16;
    }
    let (number, own) = (NEXT_NUMBER.fetch_add(1, Ordering::Relaxed), &mut rt[world]);
    let due = own.timers.time + f64::from(delay) * (1.0 - ROUNDING);
    own.timers
        .insert(number, Pending { object, due, period, callback: Some(Mutex::new(callback)) });
    Ok(TimerId { world: world.into(), number })
}

pub(crate) fn time_left(rt: &Runtime, id: TimerId) -> Option<f32> {
    let world = &rt[id.world.get(rt)?];
    let timer =
        world.timers.by_number.get(&id.number).filter(|timer| is_alive(rt, timer.object))?;
    Some((timer.due - world.timers.time).max(0.0) as f32)
}

pub(crate) fn clear(rt: &mut Runtime, id: TimerId) -> bool {
    let timer = id.world.get(rt).and_then(|world| rt[world].timers.remove(id.number));
    timer.is_some_and(|timer| is_alive(rt, timer.object))
}

/// Fires the timers whose time has come, the earliest first. Those that they set wait for the next frame.
pub(crate) fn fire_due(rt: &mut Runtime, world: Obj<World>, failures: &mut Failures) {
    let first_new = NEXT_NUMBER.load(Ordering::Relaxed);
    let mut position = (0, 0);
    while let Some(World { timers, .. }) = rt.get_mut(world) {
        let time = timers.time;
        let is_due = |&&(due, _): &&(u64, u64)| f64::from_bits(due) <= time;
        let Some(&next) =
            timers.queue.range(position..).take_while(is_due).find(|entry| entry.1 < first_new)
        else {
            return;
        };
        let number = next.1;
        let mut timer = timers.remove(next.1).expect("every queued timer has its entry");
        let (object, callback) = (timer.object, timer.callback.take());
        position = (next.0, number + 1);
        if let Some(period) = timer.period.map(f64::from).filter(|_| callback.is_some()) {
            let due = (timer.due + period * (1.0 - ROUNDING))
                .max(time - period * MOST_FIRINGS_IN_A_FRAME)
                .max(timer.due.next_up());
            timers.insert(number, Pending { due, ..timer });
        }
        let Some(mut callback) = callback.filter(|_| is_alive(rt, object)) else {
            rt[world].timers.remove(number);
            continue;
        };
        let run = callback.get_mut().unwrap_or_else(std::sync::PoisonError::into_inner);
        failures.note(as_hook(rt, object, run));
        if let Some(timer) =
            rt.get_mut(world).and_then(|world| world.timers.by_number.get_mut(&number))
        {
            timer.callback = Some(callback);
        }
    }
}
