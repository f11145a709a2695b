//! The steps by which actors and components come into play.
//!
//! Any hook may destroy anything, so each step first asks whether it is still wanted.

use crate::actor::{BEGIN_PLAY, POST_INITIALIZE, PRE_INITIALIZE, Stage, gather_components};
use crate::component::{INITIALIZE, ON_CREATED, ON_REGISTER, Steps};
use crate::failures::Failures;
use crate::world::Phase;
use crate::{Actor, Component, EndPlayReason, World, teardown, tick};
use uobject_core::hooks::Hook;
use uobject_core::views::Heap;
use uobject_core::{Obj, Result, Runtime, UClass};

/// `Ending` for an actor that is gone.
#[inline]
pub(crate) fn stage(rt: &Runtime, actor: Obj<Actor>) -> Stage {
    rt.get(actor)
        .filter(|_| !Heap(rt).garbage().contains(actor.slot()))
        .map_or(Stage::Ending, |actor| actor.stage)
}

/// Borrows what is not garbage.
#[inline(always)]
fn living<T: UClass>(rt: &mut Runtime, object: Obj<T>) -> Option<&mut T> {
    if Heap(rt).garbage().contains(object.slot()) { None } else { rt.get_mut(object) }
}

/// Says whether the actor was at `from`.
#[inline]
pub(crate) fn advance(rt: &mut Runtime, actor: Obj<Actor>, from: Stage, to: Stage) -> bool {
    living(rt, actor).filter(|own| own.stage == from).map(|own| own.stage = to).is_some()
}

/// Runs the hook of each class for as long as the actor stays.
#[inline]
pub(crate) fn run(rt: &mut Runtime, hook: &Hook, actor: Obj<Actor>) -> Result<()> {
    let is_staying = |rt: &Runtime| stage(rt, actor) != Stage::Ending;
    if rt.class_of(actor).is_ok_and(|class| !class.implementations(hook).is_empty())
        && is_staying(rt)
    {
        return hook
            .run_while(rt, actor.erase(), is_staying, |rt, function| function(rt, actor.erase()));
    }
    Ok(())
}

/// A component's hook, and the flag that says it has run, if it is due.
type Step = (&'static Hook, fn(&mut Steps) -> Option<&mut bool>);

const CREATE: Step = (&ON_CREATED, |steps| Some(&mut steps.is_created));
const REGISTER: Step = (&ON_REGISTER, |steps| Some(&mut steps.is_registered));
const INITIALIZE_STEP: Step =
    (&INITIALIZE, |steps| steps.is_registered.then_some(&mut steps.is_initialized));
const PLAY: Step = (&BEGIN_PLAY, |steps| {
    (steps.is_registered && steps.is_initialized).then_some(&mut steps.is_playing)
});

/// Takes each step that is due. The components of an actor that is ending are leaving, and take none.
#[inline(always)]
fn take_steps<const N: usize>(
    rt: &mut Runtime,
    component: Obj<Component>,
    steps: [Step; N],
) -> Result<()> {
    let Ok(class) = rt.class_of(component) else { return Ok(()) };
    let has_hooks = steps.map(|(hook, _)| !class.implementations(hook).is_empty());
    let is_staying = |rt: &Runtime| rt.is_valid(component) && !rt[component].steps.is_leaving;
    let mut own = living(rt, component);
    for ((hook, due), has_hook) in steps.into_iter().zip(has_hooks) {
        let flag =
            own.as_mut().filter(|own| !own.steps.is_leaving).and_then(|own| due(&mut own.steps));
        if flag.is_some_and(|is_taken| !std::mem::replace(is_taken, true)) && has_hook {
            hook.run_while(rt, component.erase(), is_staying, |rt, run| {
                run(rt, component.erase())
            })?;
            own = living(rt, component);
        }
    }
    Ok(())
}

/// Registers a component, and takes it as far as its actor has come.
#[inline]
pub(crate) fn register(
    rt: &mut Runtime,
    actor: Obj<Actor>,
    component: Obj<Component>,
) -> Result<()> {
    take_steps(rt, component, [CREATE, REGISTER])?;
    if stage(rt, actor) >= Stage::InitializingComponents {
        take_steps(rt, component, [INITIALIZE_STEP])?;
        if stage(rt, actor) >= Stage::Beginning {
            begin_component(rt, actor, component)?;
        }
    }
    Ok(())
}

fn begin_component(rt: &mut Runtime, actor: Obj<Actor>, component: Obj<Component>) -> Result<()> {
    take_steps(rt, component, [PLAY])?;
    tick::schedule(rt, actor, component);
    Ok(())
}

#[inline]
fn each_component(
    rt: &mut Runtime,
    actor: Obj<Actor>,
    step: impl Fn(&mut Runtime, Obj<Actor>, Obj<Component>) -> Result<()>,
) -> Result<()> {
    let components = smallvec::SmallVec::<[_; 8]>::from_slice(&rt.try_get(actor)?.components);
    components.iter().try_for_each(|&component| step(rt, actor, component))
}

/// Registers the components that do so by themselves, and have not yet.
pub(crate) fn register_components(rt: &mut Runtime, actor: Obj<Actor>) -> Result<()> {
    each_component(rt, actor, |rt, actor, component| match rt.get(component) {
        Some(own) if own.auto_register && !own.steps.is_held => register(rt, actor, component),
        _ => take_steps(rt, component, [CREATE]),
    })
}

pub(crate) fn enter_world(rt: &mut Runtime, actor: Obj<Actor>, world: Obj<World>) -> Result<()> {
    if advance(rt, actor, Stage::Data, Stage::Registering) {
        rt[actor].world = Some(world);
        register_components(rt, actor)?;
    }
    Ok(())
}

/// Catches up with a restore or redefinition that has given the actor components, taken some away, or changed its hooks.
pub(crate) fn reconcile(rt: &mut Runtime, actor: Obj<Actor>) -> Result<()> {
    let mut failures = Failures::default();
    let gone: Vec<_> = rt
        .try_get(actor)?
        .components
        .iter()
        .copied()
        .filter(|&component| !rt.is_valid(component))
        .collect();
    teardown::retire_components(rt, &gone, EndPlayReason::Destroyed, &mut failures);
    gather_components(rt, actor);
    if !matches!(stage(rt, actor), Stage::Data | Stage::Ending) {
        failures.note(register_components(rt, actor));
        tick::schedule(rt, actor, actor);
    }
    failures.finish()
}

pub(crate) fn initialize(rt: &mut Runtime, actor: Obj<Actor>) -> Result<()> {
    if advance(rt, actor, Stage::Registered, Stage::Constructed) {
        run(rt, &PRE_INITIALIZE, actor)?;
    }
    if advance(rt, actor, Stage::Constructed, Stage::InitializingComponents) {
        each_component(rt, actor, |rt, _, component| take_steps(rt, component, [INITIALIZE_STEP]))?;
        run(rt, &POST_INITIALIZE, actor)?;
        advance(rt, actor, Stage::InitializingComponents, Stage::Initialized);
    }
    Ok(())
}

/// Does nothing until the world plays.
pub(crate) fn begin_play(rt: &mut Runtime, actor: Obj<Actor>) -> Result<()> {
    let world = rt.get(actor).and_then(|actor| rt.get(actor.world?));
    if world.is_some_and(|world| world.phase == Phase::Playing)
        && advance(rt, actor, Stage::Initialized, Stage::Beginning)
    {
        each_component(rt, actor, begin_component)?;
        if advance(rt, actor, Stage::Beginning, Stage::Playing) {
            run(rt, &BEGIN_PLAY, actor)?;
            tick::schedule(rt, actor, actor);
        }
    }
    Ok(())
}
