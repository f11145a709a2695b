//! The steps by which actors and components come into play.
//!
//! Any hook may destroy anything, so each step first asks whether it is still wanted.

use crate::actor::{
    BEGIN_PLAY, POST_INITIALIZE, PRE_INITIALIZE, Stage, gather_components, structure_count,
};
use crate::component::{INITIALIZE, ON_CREATED, ON_REGISTER, Steps};
use crate::failures::Failures;
use crate::world::Phase;
use crate::{Actor, Component, EndPlayReason, World, resume, teardown, tick};
use uobject_core::hooks::Hook;
use uobject_core::views::{Heap, HeapMut};
use uobject_core::{Class, Obj, Result, Runtime, UClass};

/// `Ending` for an actor that is gone.
#[inline]
pub(crate) fn stage(rt: &Runtime, actor: Obj<Actor>) -> Stage {
    rt.get(actor)
        .filter(|_| !Heap(rt).garbage().contains(actor.slot()))
        .map_or(Stage::Ending, |actor| actor.stage)
}

/// Borrows a valid object to change what is no property, so that it still counts as untouched.
#[inline(always)]
pub(crate) fn bookkeeping<T: UClass>(rt: &mut Runtime, object: Obj<T>) -> Option<(&mut T, &Class)> {
    let is_garbage = Heap(rt).garbage().contains(object.slot());
    if is_garbage { None } else { HeapMut(rt).bookkeeping(object) }
}

/// Says whether the actor was at `from`.
#[inline(always)]
pub(crate) fn advance(rt: &mut Runtime, actor: Obj<Actor>, from: Stage, to: Stage) -> bool {
    bookkeeping(rt, actor).filter(|own| own.0.stage == from).map(|own| own.0.stage = to).is_some()
}

/// Runs the hook of each class for as long as the actor stays.
#[inline(always)]
pub(crate) fn run(rt: &mut Runtime, hook: &Hook, actor: Obj<Actor>) -> Result<()> {
    let has_hook = rt.is_valid(actor)
        && !Heap(rt).object(actor.slot()).class().implementations(hook).is_empty();
    if has_hook { run_each(rt, hook, actor) } else { Ok(()) }
}

#[inline(never)]
fn run_each(rt: &mut Runtime, hook: &Hook, actor: Obj<Actor>) -> Result<()> {
    let is_staying = |rt: &Runtime| stage(rt, actor) != Stage::Ending;
    if !is_staying(rt) {
        return Ok(());
    }
    resume::start_up(rt, actor, actor.erase(), hook, |rt| {
        hook.run_while(rt, actor.erase(), is_staying, |rt, function| function(rt, actor.erase()))
    })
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

/// Takes each step that is due and that `is_wanted` asks for, which is given its position. The
/// components of an actor that is ending are leaving, and take none.
#[inline(always)]
fn take_steps<const N: usize>(
    rt: &mut Runtime,
    component: Obj<Component>,
    steps: [Step; N],
    is_wanted: impl Fn(&Component, usize) -> bool,
) -> Result<()> {
    let mut borrowed = bookkeeping(rt, component);
    for (position, (hook, due)) in steps.into_iter().enumerate() {
        let Some((own, class)) = &mut borrowed else { break };
        if !own.steps.is_leaving
            && is_wanted(own, position)
            && due(&mut own.steps).is_some_and(|is_taken| !std::mem::replace(is_taken, true))
            && !class.implementations(hook).is_empty()
        {
            run_on_component(rt, hook, component)?;
            borrowed = bookkeeping(rt, component);
        }
    }
    Ok(())
}

#[inline(never)]
fn run_on_component(rt: &mut Runtime, hook: &Hook, component: Obj<Component>) -> Result<()> {
    let is_staying = |rt: &Runtime| rt.is_valid(component) && !rt[component].steps.is_leaving;
    let run = |rt: &mut Runtime| {
        hook.run_while(rt, component.erase(), is_staying, |rt, run| run(rt, component.erase()))
    };
    match rt[component].actor {
        Some(actor) => resume::start_up(rt, actor, component.erase(), hook, run),
        None => run(rt),
    }
}

#[derive(Default)]
struct EntryListener(Option<fn(&mut Runtime, Obj)>);

impl uobject_core::extension::Plugin for EntryListener {}

/// Has `listener` told of each actor and component that comes into a world, before it starts up. It may be told again.
pub fn on_entering_world(rt: &mut Runtime, listener: fn(&mut Runtime, Obj)) {
    rt.plugin_mut::<EntryListener>().0 = Some(listener);
}

#[inline]
fn announce(rt: &mut Runtime, actor: Obj<Actor>, components: &[Obj<Component>]) {
    if let Some(listener) = rt.plugin::<EntryListener>().and_then(|it| it.0) {
        listener(rt, actor.erase());
        components.iter().for_each(|it| listener(rt, it.erase()));
    }
}

/// Registers a component, and takes it as far as its actor has come.
pub(crate) fn register(
    rt: &mut Runtime,
    actor: Obj<Actor>,
    component: Obj<Component>,
) -> Result<()> {
    announce(rt, actor, &[component]);
    take_steps(rt, component, [CREATE, REGISTER], |_, _| true)?;
    catch_up(rt, actor, component)
}

fn catch_up(rt: &mut Runtime, actor: Obj<Actor>, component: Obj<Component>) -> Result<()> {
    if stage(rt, actor) >= Stage::InitializingComponents {
        take_steps(rt, component, [INITIALIZE_STEP], |_, _| true)?;
        if stage(rt, actor) >= Stage::Beginning {
            begin_component(rt, actor, component)?;
        }
    }
    Ok(())
}

fn begin_component(rt: &mut Runtime, actor: Obj<Actor>, component: Obj<Component>) -> Result<()> {
    take_steps(rt, component, [PLAY], |_, _| true)?;
    tick::schedule(rt, actor, component);
    Ok(())
}

/// A copy of the list, since a hook may change it.
type Components = smallvec::SmallVec<[Obj<Component>; 8]>;

/// Registers a component that does so by itself, and has not yet.
#[inline(always)]
fn register_if_automatic(rt: &mut Runtime, component: Obj<Component>) -> Result<()> {
    let is_wanted = |own: &Component, step| step == 0 || own.auto_register && !own.steps.is_held;
    take_steps(rt, component, [CREATE, REGISTER], is_wanted)
}

pub(crate) fn register_components(rt: &mut Runtime, actor: Obj<Actor>) -> Result<()> {
    let components = Components::from_slice(&rt.try_get(actor)?.components);
    announce(rt, actor, &components);
    for component in components {
        register_if_automatic(rt, component)?;
        if rt.get(component).is_some_and(|own| own.auto_register && !own.steps.is_held) {
            catch_up(rt, actor, component)?;
        }
    }
    Ok(())
}

pub(crate) fn enter_world(rt: &mut Runtime, actor: Obj<Actor>, world: Obj<World>) -> Result<()> {
    crate::replication::yield_authority(rt, actor, world);
    let Some((own, _)) = bookkeeping(rt, actor).filter(|own| own.0.stage == Stage::Data) else {
        return Ok(());
    };
    (own.stage, own.world) = (Stage::Registering, Some(world));
    let components = Components::from_slice(&own.components);
    announce(rt, actor, &components);
    components.iter().try_for_each(|&it| register_if_automatic(rt, it))
}

/// Catches up with a restore or redefinition that has given the actor components, taken some away, or changed its hooks.
pub(crate) fn reconcile(rt: &mut Runtime, actor: Obj<Actor>) -> Result<()> {
    let (own, mut failures) = (rt.try_get(actor)?, Failures::default());
    let is_as_listed = own.stage == Stage::Data && own.gathered_at == structure_count(rt);
    if is_as_listed && own.components.iter().all(|&it| rt.is_valid(it)) {
        return Ok(());
    }
    let gone: Vec<_> = own.components.iter().copied().filter(|&it| !rt.is_valid(it)).collect();
    teardown::retire_components(rt, &gone, EndPlayReason::Destroyed, &mut failures);
    gather_components(rt, actor);
    if !matches!(stage(rt, actor), Stage::Data | Stage::Ending) {
        failures.note(register_components(rt, actor));
        tick::schedule(rt, actor, actor);
    }
    failures.finish()
}

pub(crate) fn initialize(rt: &mut Runtime, actor: Obj<Actor>) -> Result<()> {
    let mut borrowed = bookkeeping(rt, actor);
    if let Some((own, class)) = borrowed.as_mut().filter(|it| it.0.stage == Stage::Registered) {
        own.stage = Stage::Constructed;
        if !class.implementations(&PRE_INITIALIZE).is_empty() {
            run_each(rt, &PRE_INITIALIZE, actor)?;
            borrowed = bookkeeping(rt, actor);
        }
    }
    if let Some((own, _)) = borrowed.filter(|own| own.0.stage == Stage::Constructed) {
        own.stage = Stage::InitializingComponents;
        for &component in &Components::from_slice(&own.components) {
            take_steps(rt, component, [INITIALIZE_STEP], |_, _| true)?;
        }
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
        for &component in &Components::from_slice(&rt[actor].components) {
            begin_component(rt, actor, component)?;
        }
        if advance(rt, actor, Stage::Beginning, Stage::Playing) {
            run(rt, &BEGIN_PLAY, actor)?;
            tick::schedule(rt, actor, actor);
        }
    }
    Ok(())
}
