//! Closures and functions that run after a while of play.

use crate::actor::Stage;
use crate::failures::Failures;
use crate::world::{open_world_of, world_of};
use crate::{Actor, World, startup};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use uobject_core::hooks::as_hook;
use uobject_core::{Name, Obj, Result, Runtime, bail};

/// A repeating timer that is further behind than this skips the rest.
const MOST_FIRINGS_IN_A_FRAME: f64 = 1000.0;
/// The seconds after which a timer looks again for a function that is missing.
const RETRY: f64 = 0.25;
/// A sum of frames can fall short of a time that they add up to, by this share.
const ROUNDING: f64 = 1e-6;

/// When a timer fires.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timer {
    pub(crate) delay: f32,
    pub(crate) period: Option<f32>,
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
#[doc(alias("FTimerHandle"))]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TimerId {
    world: uobject_core::WeakObj<World>,
    number: u64,
}

type Callback = Box<dyn FnMut(&mut Runtime) -> Result<()> + Send>;

pub(crate) enum Action {
    /// Absent while it runs. The mutex is never locked: it only spares users a `Sync` bound.
    Closure(Option<Mutex<Callback>>),
    /// A sequence has a cursor.
    Function(Name, Option<crate::sequence::Cursor>),
}

impl Action {
    pub(crate) fn closure(
        callback: impl FnMut(&mut Runtime) -> Result<()> + Send + 'static,
    ) -> Self {
        Self::Closure(Some(Mutex::new(Box::new(callback))))
    }

    pub(crate) fn function(&self) -> Option<&Name> {
        if let Self::Function(name, _) = self { Some(name) } else { None }
    }
}

pub(crate) struct Pending {
    pub(crate) object: Obj,
    pub(crate) due: f64,
    pub(crate) period: Option<f32>,
    /// Among those that are due at the same time.
    pub(crate) order: u64,
    pub(crate) action: Action,
}

#[derive(Default)]
pub(crate) struct Timers {
    /// Apart from the world's, which a package may set.
    pub(crate) time: f64,
    pub(crate) by_number: foldhash::HashMap<u64, Pending>,
    /// The numbers, by time and order. The bits of a time that is not negative are ordered as the time is.
    queue: BTreeMap<(u64, u64), u64>,
    with_function: BTreeSet<(Obj, u64)>,
    /// The count at which the timers of dead objects are next dropped.
    next_tidy: usize,
}

impl Timers {
    pub(crate) fn insert(&mut self, number: u64, timer: Pending) {
        self.queue.insert((timer.due.to_bits(), timer.order), number);
        self.with_function.extend(timer.action.function().map(|_| (timer.object, number)));
        self.by_number.insert(number, timer);
    }

    pub(crate) fn remove(&mut self, number: u64) -> Option<Pending> {
        let timer = self.by_number.remove(&number)?;
        self.queue.remove(&(timer.due.to_bits(), timer.order));
        timer.action.function().map(|_| self.with_function.remove(&(timer.object, number)));
        Some(timer)
    }

    /// The time at which so many seconds will have passed.
    pub(crate) fn after(&self, seconds: f32) -> f64 {
        self.time + f64::from(seconds) * (1.0 - ROUNDING)
    }

    /// Sets the clock, and leaves each timer the time that it has left.
    pub(crate) fn set_time(&mut self, time: f64) {
        let shift = time - std::mem::replace(&mut self.time, time);
        self.queue.clear();
        for (number, timer) in std::mem::take(&mut self.by_number) {
            self.insert(number, Pending { due: (timer.due + shift).max(0.0), ..timer });
        }
    }
}

static NEXT_NUMBER: AtomicU64 = AtomicU64::new(0);

pub(crate) fn next_number() -> u64 {
    NEXT_NUMBER.fetch_add(1, Ordering::Relaxed)
}

pub(crate) fn is_alive(rt: &Runtime, object: Obj) -> bool {
    rt.is_valid(object)
        && rt.cast::<Actor>(object).is_none_or(|actor| startup::stage(rt, actor) != Stage::Ending)
}

pub(crate) fn set(rt: &mut Runtime, object: Obj, timer: Timer, action: Action) -> Result<TimerId> {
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
    let (number, own) = (next_number(), &mut rt[world]);
    let due = own.timers.after(delay);
    let function = action.function().cloned().unwrap_or_default();
    own.timers.insert(number, Pending { object, due, period, order: number, action });
    crate::resume::note_timer(rt, world, (timer, function), number);
    Ok(TimerId { world: world.into(), number })
}

/// Has the function with this name called without arguments.
pub fn set_function_timer(
    rt: &mut Runtime,
    object: Obj,
    timer: Timer,
    function: Name,
) -> Result<TimerId> {
    let function = rt.require_function(rt.class_of(object)?, &function)?.name().clone();
    set(rt, object, timer, Action::Function(function, None))
}

/// The object's timers that will call this function, the earliest first.
pub fn function_timers(rt: &Runtime, object: Obj, function: &Name) -> Vec<TimerId> {
    let Some(world) = world_of(rt, object).ok().filter(|_| is_alive(rt, object)) else {
        return Vec::new();
    };
    let timers = &rt[world].timers;
    let mut own: Vec<_> =
        timers.with_function.range((object, 0)..=(object, u64::MAX)).map(|it| it.1).collect();
    own.retain(|number| timers.by_number[number].action.function() == Some(function));
    own.sort_by_key(|number| timers.by_number[number].due.to_bits());
    own.into_iter().map(|number| TimerId { world: world.into(), number }).collect()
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
        let mut due =
            timers.queue.range(position..).take_while(|it| f64::from_bits(it.0.0) <= time);
        let Some((&(due, order), &number)) = due.find(|it| it.0.1 < first_new) else { return };
        position = (due, order + 1);
        let mut timer = timers.remove(number).expect("every queued timer has its entry");
        // A reload may have taken the function away, and the next may bring it back.
        if let Some(name) = timer.action.function().filter(|_| is_alive(rt, timer.object))
            && let Err(error) = rt.require_function(rt.view(timer.object).class(), name)
        {
            rt.warn_once(error.to_string(), |_| {
                format!("a timer or a sequence waits for its function: {error}")
            });
            rt[world]
                .timers
                .insert(number, Pending { due: time + RETRY, order: next_number(), ..timer });
            continue;
        }
        let timers = &mut rt[world].timers;
        let (object, mut action) = match &mut timer.action {
            Action::Closure(callback) => (timer.object, Action::Closure(callback.take())),
            Action::Function(name, cursor) => {
                (timer.object, Action::Function(name.clone(), cursor.clone()))
            }
        };
        if let Some(period) = timer.period.map(f64::from) {
            let due = (timer.due + period * (1.0 - ROUNDING))
                .max(time - period * MOST_FIRINGS_IN_A_FRAME)
                .max(timer.due.next_up());
            timers.insert(number, Pending { due, ..timer });
        } else if let Action::Function(_, Some(_)) = action {
            timers.insert(number, Pending { due: time, order: next_number(), ..timer });
        }
        match &mut action {
            Action::Closure(Some(callback)) if is_alive(rt, object) => {
                let run = callback.get_mut().unwrap_or_else(std::sync::PoisonError::into_inner);
                failures.note(as_hook(rt, object, run));
                if let Some(timer) =
                    rt.get_mut(world).and_then(|it| it.timers.by_number.get_mut(&number))
                {
                    timer.action = action;
                }
            }
            Action::Function(name, cursor) if is_alive(rt, object) => {
                failures.note(as_hook(rt, object, |rt| match cursor {
                    Some(_) => crate::sequence::resume(rt, (world, number), object, name),
                    None => rt.call_by_name(object, name, &[]).map(drop),
                }));
            }
            _ => _ = rt[world].timers.remove(number),
        }
    }
}
