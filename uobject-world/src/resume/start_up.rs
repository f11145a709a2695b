//! Runs a start-up hook, and records what it does so that a load can run it again without doubling that.

use super::made::{self, Made};
use super::saved_play;
use crate::actor::{
    BEGIN_PLAY, CONSTRUCTION_SCRIPT, ON_CONSTRUCTION, POST_INITIALIZE, PRE_INITIALIZE,
};
use crate::component::{INITIALIZE, ON_REGISTER};
use crate::failures::Failures;
use crate::{Actor, Timer, World};
use uobject_core::extension::Plugin;
use uobject_core::hooks::{Hook, Interception};
use uobject_core::{Name, Obj, ObjectFlags, Result, Runtime, UEnum, UStruct, WeakObj};
use uobject_serialize::support::{LoadId, Replay, replay};

/// The hooks that run on a restored object too.
#[derive(UEnum, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[uenum(module = "Engine", name = "StartUpStep")]
pub(crate) enum Step {
    Register,
    ConstructionScript,
    Construction,
    PreInitialize,
    Initialize,
    PostInitialize,
    #[default]
    BeginPlay,
}

impl Step {
    fn of(hook: &Hook) -> Option<Self> {
        let all = [
            (&BEGIN_PLAY, Self::BeginPlay),
            (&ON_REGISTER, Self::Register),
            (&CONSTRUCTION_SCRIPT, Self::ConstructionScript),
            (&ON_CONSTRUCTION, Self::Construction),
            (&PRE_INITIALIZE, Self::PreInitialize),
            (&INITIALIZE, Self::Initialize),
            (&POST_INITIALIZE, Self::PostInitialize),
        ];
        all.into_iter().find(|it| std::ptr::eq(it.0, hook)).map(|it| it.1)
    }
}

/// A timer that a hook has set.
#[derive(UStruct, Clone, Default)]
#[ustruct(module = "Engine", name = "StartUpTimer")]
pub(super) struct Set {
    #[uproperty]
    delay: f32,
    #[uproperty]
    period: Option<f32>,
    /// Empty for a closure.
    #[uproperty]
    function: Name,
    /// Its number in the world, or in a file its rank. `None` once it has ended.
    #[uproperty]
    pub(super) timer: Option<u64>,
}

/// What one hook of one object has done, in order.
#[derive(UStruct, Clone, Default)]
#[ustruct(module = "Engine")]
pub(super) struct StartUp {
    #[uproperty]
    pub(super) object: WeakObj,
    #[uproperty]
    pub(super) step: Step,
    #[uproperty]
    pub(super) made: Vec<Made>,
    #[uproperty]
    pub(super) timers: Vec<Set>,
}

/// The load after which a hook runs again.
#[derive(Clone, Copy)]
pub(super) struct Rerun {
    pub(super) load: LoadId,
    /// Otherwise it has restored one level, and the hook is news to the others.
    pub(super) is_whole_game: bool,
    /// False if the level has been patched, so that the hook may be running for the first time.
    pub(super) has_run: bool,
}

pub(super) struct Running {
    world: Obj<World>,
    pub(super) starter: Obj,
    pub(super) rerun: Option<Rerun>,
    /// Most hooks have none, and then cost no more than these few words.
    effects: Option<Box<Effects>>,
}

#[derive(Default)]
pub(super) struct Effects {
    pub(super) made: Vec<Made>,
    timers: Vec<Set>,
    /// What it made the first time and has not asked for again, the last one first.
    pub(super) unclaimed: Vec<Made>,
    /// The timers that it set the first time.
    saved_timers: Vec<Set>,
    /// What it has been given only until it returns.
    pub(super) stand_ins: Vec<Obj>,
}

impl Running {
    pub(super) fn effects(&mut self) -> &mut Effects {
        self.effects.get_or_insert_default()
    }
}

/// The start-up hooks that are running, the innermost last. `None` for one that never runs again.
#[derive(Default)]
struct Stack(Vec<Option<Running>>);

impl Plugin for Stack {}

#[inline]
pub(super) fn running(rt: &mut Runtime) -> Option<&mut Running> {
    rt.plugin::<Stack>()?.0.last()?.as_ref()?;
    rt.plugin_mut::<Stack>().0.last_mut()?.as_mut()
}

/// Takes a hook off the stack even if it panics.
struct Entered<'a>(&'a mut Runtime, Interception);

impl Entered<'_> {
    #[inline]
    fn leave(&mut self) -> Option<Box<Effects>> {
        self.1.install(self.0);
        self.0.plugin_mut::<Stack>().0.pop()??.effects
    }
}

impl Drop for Entered<'_> {
    fn drop(&mut self) {
        self.leave();
    }
}

/// Runs a hook of `object`, which is `actor` or one of its components.
pub(crate) fn start_up(
    rt: &mut Runtime,
    actor: Obj<Actor>,
    object: Obj,
    hook: &Hook,
    run: impl FnOnce(&mut Runtime) -> Result<()>,
) -> Result<()> {
    let (flags, own) = (rt.flags(actor)?, &rt[actor]);
    if made::is_stand_in(own) {
        return Ok(());
    }
    let world = own.world.filter(|&it| rt.is_valid(it) && !flags.contains(ObjectFlags::TRANSIENT));
    let Some((world, step)) = world.zip(Step::of(hook)) else {
        return enter(rt, None, run).0;
    };
    let mut running = Running { world, starter: object, rerun: None, effects: None };
    if !rt[world].history.resuming.is_empty()
        && let Some((rerun, saved)) = saved_play::take_start_up(rt, world, (actor, object), step)
    {
        running.rerun = Some(rerun);
        if !(saved.made.is_empty() && saved.timers.is_empty()) {
            let effects = running.effects();
            effects.unclaimed.extend(saved.made.into_iter().rev());
            effects.saved_timers = saved.timers;
        }
    }
    let rerun = running.rerun;
    let work = |rt: &mut Runtime| {
        let (result, effects) = enter(rt, Some(running), run);
        match &effects {
            Some(own) => (discard_all(rt, &own.stand_ins, result), effects),
            None => (result, None),
        }
    };
    let (result, effects) = match rerun {
        Some(Rerun { load, is_whole_game, has_run }) => {
            replay(rt, Replay::KeepRestored { load, starter: object, is_whole_game, has_run }, work)
                .0
        }
        None if flags.contains(ObjectFlags::LOADED) => replay(rt, Replay::KeepNone, work).0,
        None => work(rt),
    };
    if let Some(effects) = effects.filter(|_| rt.is_valid(world)) {
        record(rt, world, (object, step), rerun, *effects);
    }
    result
}

fn discard_all(rt: &mut Runtime, stand_ins: &[Obj], result: Result<()>) -> Result<()> {
    let mut failures = Failures::default();
    failures.note(result);
    stand_ins.iter().rev().for_each(|&it| failures.note(made::discard(rt, it)));
    failures.finish()
}

/// Keeps what a hook has done for the next save, and has its timers go on from the last one.
fn record(
    rt: &mut Runtime,
    world: Obj<World>,
    (object, step): (Obj, Step),
    rerun: Option<Rerun>,
    Effects { mut made, timers, unclaimed, saved_timers, .. }: Effects,
) {
    if let Some(rerun) = rerun {
        for (new, saved) in pair(&timers, saved_timers) {
            match saved {
                Some(saved) => saved_play::resume_timer(rt, (world, rerun.load), new, saved.timer),
                None => saved_play::drop_extra_timer(rt, world, rerun, new),
            }
        }
    }
    made.extend(unclaimed.into_iter().rev());
    if !(made.is_empty() && timers.is_empty()) {
        super::tidy(rt, world);
        let record = StartUp { object: object.into(), step, made, timers };
        rt[world].history.start_ups.insert((object, step), record);
    }
}

/// Runs work that is not the running hook's own.
pub(crate) fn unrecorded<R>(rt: &mut Runtime, run: impl FnOnce(&mut Runtime) -> R) -> R {
    enter(rt, None, run).0
}

#[inline]
fn enter<R>(
    rt: &mut Runtime,
    running: Option<Running>,
    run: impl FnOnce(&mut Runtime) -> R,
) -> (R, Option<Box<Effects>>) {
    let own = running.as_ref().map(|_| Interception::of_next_hook(rt, made::intercept));
    let outer = own.unwrap_or_default().install(rt);
    rt.plugin_mut::<Stack>().0.push(running);
    let mut entered = Entered(rt, outer);
    let (result, effects) = (run(entered.0), entered.leave());
    std::mem::forget(entered);
    (result, effects)
}

/// The number of each new timer, with the one that the hook set in its place the first time.
fn pair(new: &[Set], mut saved: Vec<Set>) -> Vec<(u64, Option<Set>)> {
    let is_like =
        |a: &Set, b: &Set| a.function == b.function && a.period.is_some() == b.period.is_some();
    // Delays may be random. But a hook that sets other timers now may have left any of them out.
    let is_same_series =
        new.len() == saved.len() && new.iter().zip(&saved).all(|(a, b)| is_like(a, b));
    saved.reverse();
    let pair = |new: &Set| {
        let is_same = |it: &Set| {
            is_same_series || is_like(it, new) && (it.delay, it.period) == (new.delay, new.period)
        };
        Some((new.timer?, saved.iter().rposition(is_same).map(|it| saved.remove(it))))
    };
    new.iter().filter_map(pair).collect()
}

pub(crate) fn note_timer(
    rt: &mut Runtime,
    world: Obj<World>,
    (timer, function): (Timer, Name),
    number: u64,
) {
    if let Some(running) = running(rt).filter(|it| it.world == world) {
        running.effects().timers.push(Set {
            delay: timer.delay,
            period: timer.period,
            function,
            timer: Some(number),
        });
    }
}

pub(super) fn is_running(rt: &Runtime) -> bool {
    rt.plugin::<Stack>().is_some_and(|it| !it.0.is_empty())
}
