//! Notes what each start-up hook makes, and gives that back when the hook runs again after a load.

use crate::actor::{
    BEGIN_PLAY, CONSTRUCTION_SCRIPT, ON_CONSTRUCTION, POST_INITIALIZE, PRE_INITIALIZE,
};
use crate::component::{INITIALIZE, ON_REGISTER};
use crate::failures::Failures;
use crate::{Actor, Timer, World, teardown};
use uobject_core::extension::Plugin;
use uobject_core::hooks::Hook;
use uobject_core::{
    ClassId, Name, Obj, Object, ObjectFlags, Result, Runtime, SubclassOf, UEnum, UStruct, WeakObj,
};
use uobject_serialize::support::{Replay, replay};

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

/// An actor or component that a hook has made.
#[derive(UStruct, Clone, Default)]
#[ustruct(module = "Engine", name = "StartUpObject")]
pub(super) struct Made {
    #[uproperty]
    object: WeakObj,
    #[uproperty]
    class: SubclassOf<Object>,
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

struct Running {
    world: Obj<World>,
    record: StartUp,
    /// What it made the first time and has not asked for again, the last one first.
    unclaimed: Vec<Made>,
    /// The next object that it makes stands for one that has been destroyed since.
    is_next_destroyed: bool,
    to_destroy: Vec<Obj>,
}

/// The start-up hooks that are running, the innermost last. `None` for one that never runs again.
#[derive(Default)]
struct Stack(Vec<Option<Running>>);

impl Plugin for Stack {}

fn running(rt: &mut Runtime) -> Option<&mut Running> {
    rt.plugin::<Stack>()?.0.last()?.as_ref()?;
    rt.plugin_mut::<Stack>().0.last_mut()?.as_mut()
}

/// Takes a hook off the stack even if it panics.
struct Entered<'a>(&'a mut Runtime, usize);

impl Drop for Entered<'_> {
    fn drop(&mut self) {
        self.0.plugin_mut::<Stack>().0.truncate(self.1);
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
    let world =
        rt[actor].world.filter(|&it| rt.is_valid(it) && !flags.contains(ObjectFlags::TRANSIENT));
    let Some((world, step)) = world.zip(Step::of(hook)) else {
        return enter(rt, None, run).0;
    };
    let (resuming, saved) =
        super::saved_play::take_start_up(rt, world, (actor, object), step).unzip();
    let StartUp { made: mut unclaimed, timers: saved_timers, .. } = saved.unwrap_or_default();
    unclaimed.reverse();
    let record = StartUp { object: object.into(), step, ..StartUp::default() };
    let running =
        Running { world, record, unclaimed, is_next_destroyed: false, to_destroy: Vec::new() };
    let work = |rt: &mut Runtime| {
        let (result, running) = enter(rt, Some(running), run);
        let mut failures = Failures::default();
        failures.note(result);
        for &made in running.iter().flat_map(|it| &it.to_destroy) {
            failures.note(match rt.cast(made) {
                Some(actor) => teardown::destroy_actor(rt, actor),
                None => teardown::destroy_component(rt, made.retype()),
            });
        }
        (failures.finish(), running)
    };
    let (result, running) = match resuming {
        Some((load, is_whole_game)) => {
            replay(rt, Replay::KeepRestored { load, starter: object, is_whole_game }, work).0
        }
        None if flags.contains(ObjectFlags::LOADED) => replay(rt, Replay::KeepNone, work).0,
        None => work(rt),
    };
    if let Some(Running { mut record, unclaimed, .. }) = running.filter(|_| rt.is_valid(world)) {
        if let Some((load, _)) = resuming {
            for (new, saved) in pair(&record.timers, saved_timers) {
                super::saved_play::resume_timer(rt, (world, load), new, saved);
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

fn enter(
    rt: &mut Runtime,
    running: Option<Running>,
    run: impl FnOnce(&mut Runtime) -> Result<()>,
) -> (Result<()>, Option<Running>) {
    let stack = &mut rt.plugin_mut::<Stack>().0;
    stack.push(running);
    let depth = stack.len() - 1;
    let entered = Entered(rt, depth);
    let result = run(entered.0);
    (result, entered.0.plugin_mut::<Stack>().0.get_mut(depth).and_then(Option::take))
}

/// The number of each timer that stands for one which the hook set the first time, with that one's rank.
fn pair(new: &[Set], mut saved: Vec<Set>) -> Vec<(u64, Option<u64>)> {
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
        Some((new.timer?, saved.remove(saved.iter().rposition(is_same)?).timer))
    };
    new.iter().filter_map(pair).collect()
}

/// The restored object that the running hook made when it first asked for one of this class.
#[inline]
pub(crate) fn claim(rt: &mut Runtime, class: Option<ClassId>) -> Option<Obj> {
    let mut unclaimed = std::mem::take(&mut running(rt)?.unclaimed);
    let class_of = |it: &Made| {
        it.object.get(rt).map(|it| rt.view(it).class().id()).or_else(|| it.class.resolve(rt).ok())
    };
    let made = unclaimed
        .iter()
        .rposition(|it| class_of(it) == class)
        .map(|position| unclaimed.remove(position));
    let object = made.as_ref().and_then(|it| it.object.get(rt));
    let running = running(rt)?;
    (running.unclaimed, running.is_next_destroyed) =
        (unclaimed, made.is_some() && object.is_none());
    running.record.made.extend(made.filter(|_| object.is_some()));
    object
}

#[inline]
pub(crate) fn note_made(rt: &mut Runtime, object: Obj) {
    if running(rt).is_some()
        && let class = SubclassOf::new(rt, rt.view(object).class().id()).unwrap_or_default()
        && let Some(running) = running(rt)
    {
        running.record.made.push(Made { object: object.into(), class });
        running.to_destroy.extend(std::mem::take(&mut running.is_next_destroyed).then_some(object));
    }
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
