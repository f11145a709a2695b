//! Runs a start-up hook, and records what it does so that a load can run it again without doubling that.

use super::made::{self, Made};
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
    pub(super) record: StartUp,
    /// What it made the first time and has not asked for again, the last one first.
    pub(super) unclaimed: Vec<Made>,
    /// What it has been given only until it returns.
    pub(super) stand_ins: Vec<Obj>,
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
struct Entered<'a>(&'a mut Runtime, usize, Interception);

impl Drop for Entered<'_> {
    fn drop(&mut self) {
        self.0.plugin_mut::<Stack>().0.truncate(self.1);
        self.2.install(self.0);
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
    let flags = rt.flags(actor)?;
    if made::is_stand_in(&rt[actor]) {
        return Ok(());
    }
    let world =
        rt[actor].world.filter(|&it| rt.is_valid(it) && !flags.contains(ObjectFlags::TRANSIENT));
    let Some((world, step)) = world.zip(Step::of(hook)) else {
        return enter(rt, None, run).0;
    };
    let (rerun, saved) = super::saved_play::take_start_up(rt, world, (actor, object), step).unzip();
    let StartUp { made: mut unclaimed, timers: saved_timers, .. } = saved.unwrap_or_default();
    unclaimed.reverse();
    let record = StartUp { object: object.into(), step, ..StartUp::default() };
    let running =
        Running { world, starter: object, rerun, record, unclaimed, stand_ins: Vec::new() };
    let work = |rt: &mut Runtime| {
        let (result, running) = enter(rt, Some(running), run);
        let mut failures = Failures::default();
        failures.note(result);
        for &stand_in in running.iter().flat_map(|it| it.stand_ins.iter().rev()) {
            failures.note(made::discard(rt, stand_in));
        }
        (failures.finish(), running)
    };
    let (result, running) = match rerun {
        Some(Rerun { load, is_whole_game, has_run }) => {
            replay(rt, Replay::KeepRestored { load, starter: object, is_whole_game, has_run }, work)
                .0
        }
        None if flags.contains(ObjectFlags::LOADED) => replay(rt, Replay::KeepNone, work).0,
        None => work(rt),
    };
    if let Some(Running { mut record, unclaimed, .. }) = running.filter(|_| rt.is_valid(world)) {
        if let Some(rerun) = rerun {
            for (new, saved) in pair(&record.timers, saved_timers) {
                match saved {
                    Some(saved) => {
                        super::saved_play::resume_timer(rt, (world, rerun.load), new, saved.timer)
                    }
                    None => super::saved_play::drop_extra_timer(rt, world, rerun, new),
                }
            }
        }
        record.made.extend(unclaimed.into_iter().rev());
        if !(record.made.is_empty() && record.timers.is_empty()) {
            super::tidy(rt, world);
            rt[world].history.start_ups.insert((object, step), record);
        }
    }
    result
}

/// Runs work that is not the running hook's own.
pub(crate) fn unrecorded<R>(rt: &mut Runtime, run: impl FnOnce(&mut Runtime) -> R) -> R {
    enter(rt, None, run).0
}

fn enter<R>(
    rt: &mut Runtime,
    running: Option<Running>,
    run: impl FnOnce(&mut Runtime) -> R,
) -> (R, Option<Running>) {
    let own = running.as_ref().map(|_| Interception::of_next_hook(rt, made::intercept));
    let outer = own.unwrap_or_default().install(rt);
    let stack = &mut rt.plugin_mut::<Stack>().0;
    stack.push(running);
    let depth = stack.len() - 1;
    let entered = Entered(rt, depth, outer);
    let result = run(entered.0);
    (result, entered.0.plugin_mut::<Stack>().0.get_mut(depth).and_then(Option::take))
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
        running.record.timers.push(Set {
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
