//! The steps by which actors and components leave play. All of them run, whichever fail.

use crate::actor::{END_PLAY, Stage, components_in};
use crate::component::{ON_UNREGISTER, UNINITIALIZE};
use crate::failures::Failures;
use crate::world::inners_of;
use crate::{Actor, Component, EndPlayReason, Level, World, attachment};
use uobject_core::extension::{ObjectView, Observer, Plugin};
use uobject_core::hooks::{Method, as_hook};
use uobject_core::{Obj, Result, Runtime, bail};

const LONGEST_SEARCHED: usize = 64;

/// Runs a hook for every class in the object's chain, derived first.
fn run_backwards<F: Copy + Send + Sync + 'static>(
    rt: &mut Runtime,
    (method, object): (&Method<F>, Obj),
    failures: &mut Failures,
    call: impl Fn(&mut Runtime, F) -> Result<()>,
) {
    let Ok(class) = rt.class_of(object).map(|class| class.id()) else { return };
    for position in (0..rt[class].implementations(method).len()).rev() {
        if let Some(function) = method.function(&rt[class].implementations(method)[position]) {
            failures.note(as_hook(rt, object, |rt| call(rt, function)));
        }
    }
}

fn end_play(rt: &mut Runtime, object: Obj, reason: EndPlayReason, failures: &mut Failures) {
    run_backwards(rt, (&END_PLAY, object), failures, |rt, hook| hook(rt, object, reason));
}

fn undo(
    rt: &mut Runtime,
    component: Obj<Component>,
    step: impl Fn(&mut Component) -> &mut bool,
) -> bool {
    rt.get_mut(component).is_some_and(|component| std::mem::take(step(component)))
}

pub(crate) fn unregister(rt: &mut Runtime, component: Obj<Component>, failures: &mut Failures) {
    if undo(rt, component, |own| &mut own.steps.is_registered) {
        rt[component].steps.is_held = true;
        run_backwards(rt, (&ON_UNREGISTER, component.erase()), failures, |rt, hook| {
            hook(rt, component.erase())
        });
    }
}

pub(crate) fn retire_components(
    rt: &mut Runtime,
    components: &[Obj<Component>],
    reason: EndPlayReason,
    failures: &mut Failures,
) {
    for &component in components {
        rt.get_mut(component).into_iter().for_each(|own| own.steps.is_leaving = true);
    }
    for &component in components {
        if undo(rt, component, |own| &mut own.steps.is_playing) {
            end_play(rt, component.erase(), reason, failures);
        }
    }
    for &component in components {
        if undo(rt, component, |own| &mut own.steps.is_initialized) {
            run_backwards(rt, (&UNINITIALIZE, component.erase()), failures, |rt, hook| {
                hook(rt, component.erase())
            });
        }
    }
    components.iter().for_each(|&component| unregister(rt, component, failures));
}

/// Ends play for an actor and its components. False if that has been started before.
pub(crate) fn leave_world(
    rt: &mut Runtime,
    actor: Obj<Actor>,
    reason: EndPlayReason,
    failures: &mut Failures,
) -> bool {
    match rt.get_mut(actor).map(|actor| std::mem::replace(&mut actor.stage, Stage::Ending)) {
        None | Some(Stage::Ending) => return false,
        Some(Stage::Playing) => end_play(rt, actor.erase(), reason, failures),
        Some(_) => {}
    }
    let components = rt.get(actor).map(|actor| actor.components.clone()).unwrap_or_default();
    retire_components(rt, &components, reason, failures);
    attachment::release_children(rt, actor, actor.erase());
    true
}

fn require_instance(rt: &Runtime, object: Obj) -> Result<()> {
    if rt.view(object).is_built_in() {
        bail!(
            InvalidOperation,
            "`{}` belongs to its class, and cannot be destroyed",
            rt.view(object).path()
        );
    }
    Ok(())
}

/// Whether the object is there to be destroyed. A handle of another runtime is an error.
fn is_left(rt: &Runtime, object: Obj) -> Result<bool> {
    match rt.valid_view(object) {
        Ok(_) => require_instance(rt, object).map(|()| true),
        Err(error) if error.kind() == uobject_core::ErrorKind::StaleHandle => Ok(false),
        Err(error) => Err(error),
    }
}

pub(crate) fn destroy_actor(rt: &mut Runtime, actor: Obj<Actor>) -> Result<()> {
    let mut failures = Failures::default();
    if is_left(rt, actor.erase())?
        && leave_world(rt, actor, EndPlayReason::Destroyed, &mut failures)
    {
        if !rt.try_get(actor)?.on_destroyed.is_empty() {
            failures.note(rt.broadcast(actor, |actor| &mut actor.on_destroyed, (actor,)));
        }
        failures.note(rt.mark_as_garbage(actor));
    }
    failures.finish()
}

pub(crate) fn destroy_component(rt: &mut Runtime, component: Obj<Component>) -> Result<()> {
    let mut failures = Failures::default();
    if is_left(rt, component.erase())? && !rt[component].steps.is_leaving {
        let leaving: Vec<_> =
            std::iter::once(component).chain(components_in(rt, component.erase())).collect();
        retire_components(rt, &leaving, EndPlayReason::Destroyed, &mut failures);
        if let Some(actor) = rt.try_get(component)?.actor {
            attachment::release_children(rt, actor, component.erase());
            let own = &mut rt[actor];
            leaving.iter().for_each(|&component| own.components.remove(component));
            // A long list is left to the collector, which takes the garbage out in one pass.
            if own.added_components.len() <= LONGEST_SEARCHED {
                own.added_components.retain(|&own| own != component);
            }
        }
        failures.note(rt.mark_as_garbage(component));
    }
    failures.finish()
}

/// Refuses the object model's own ways to remove what is in a world, since they run none of its hooks.
#[derive(Default)]
pub(crate) struct RemovalGuard;

impl Plugin for RemovalGuard {
    fn install(rt: &mut Runtime) {
        rt.add_observer(Self);
    }
}

impl Observer for RemovalGuard {
    fn check_removal(&self, object: ObjectView<'_>) -> Result<()> {
        require_removable(object)
    }

    fn before_part_removal(&self, rt: &mut Runtime, part: Obj) {
        warn_of(rt.cast(part).map_or(Ok(()), |component| destroy_component(rt, component)));
    }

    fn after_parts_added(&self, rt: &mut Runtime, object: Obj) {
        let actor = crate::world::enclosing::<Actor>(rt, object).filter(|&it| rt.is_valid(it));
        warn_of(actor.map_or(Ok(()), |actor| crate::startup::reconcile(rt, actor)));
    }
}

/// For a hook that fails in an instance, where the caller has changed only its template.
fn warn_of(result: Result<()>) {
    result.unwrap_or_else(|error| uobject_core::warn!("{error}"));
}

fn require_removable(own: ObjectView<'_>) -> Result<()> {
    let (rt, object) = (own.rt(), own.handle());
    let is_in_world =
        |actor| !matches!(crate::startup::stage(rt, actor), Stage::Data | Stage::Ending);
    let is_open = |level: Obj<Level>| rt[level].world.is_some() && !rt[level].is_leaving;
    let has_open_level = |world: Obj<World>| inners_of(rt, world).any(is_open);
    let call = if rt.cast(object).is_some_and(is_in_world) {
        "`destroy_actor`"
    } else if rt
        .get(object.retype::<Component>())
        .is_some_and(|own| !own.steps.is_leaving && own.actor.is_some_and(is_in_world))
    {
        "`destroy_component`"
    } else if rt.cast(object).is_some_and(is_open)
        || rt.cast(object).is_some_and(has_open_level)
        || own.outer().is_none() && inners_of(rt, object).any(has_open_level)
    {
        "`stream_out` or `end_world`"
    } else {
        return Ok(());
    };
    bail!(InvalidOperation, "`{own}` is part of an open world: call {call}")
}
