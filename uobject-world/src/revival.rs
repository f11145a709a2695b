//! What an undo needs of worlds: taking actors and components out of play, and bringing them back.

use crate::actor::{Stage, gather_components};
use crate::component::Steps;
use crate::failures::Failures;
use crate::world::{Phase, enclosing, inners_of};
use crate::{Actor, Component, Level, World, attachment, levels, startup, teardown};
use uobject_core::{Name, Obj, Result, Runtime};

/// Whether the property is a world's own record of who is in it, which an undo must leave alone.
pub fn is_bookkeeping(rt: &Runtime, object: Obj, property: &Name) -> bool {
    property == "actors" && rt.get(object.retype::<Level>()).is_some()
}

/// Whether the object is a level that has left its world, and cannot come back.
pub fn has_left_for_good(rt: &Runtime, object: Obj) -> bool {
    rt.get(object.retype::<Level>()).is_some_and(|level| level.is_leaving)
}

/// Whether the package has a level in a world that has begun to play.
pub fn is_in_play(rt: &Runtime, package: Obj) -> bool {
    let mut levels = inners_of::<World>(rt, package).flat_map(|it| inners_of::<Level>(rt, it));
    levels.any(|level| rt[level].world.and_then(|it| rt.get(it)).is_some_and(World::has_begun_play))
}

/// Whether [`leave_play`] can take the object out of its world.
pub fn can_leave_play(rt: &Runtime, object: Obj) -> bool {
    rt.cast::<Actor>(object).is_some() || rt.cast::<Component>(object).is_some()
}

/// Whether the object is an actor, and `outer` a level of its own world.
pub fn can_change_level(rt: &Runtime, object: Obj, outer: Obj) -> bool {
    let pair = rt.cast::<Actor>(object).zip(rt.cast::<Level>(outer));
    pair.is_some_and(|(actor, level)| {
        rt[actor].world.is_some() && rt[actor].world == rt[level].world
    })
}

/// Has an actor that an undo has moved out of `old` be kept by the level that it is in now.
pub fn note_level_change(rt: &mut Runtime, object: Obj, old: Obj) {
    if let Some((actor, old)) = rt.cast::<Actor>(object).zip(rt.cast::<Level>(old)) {
        rt[old].actors.retain(|&it| it != actor);
        rt[actor].is_in_level = false;
        crate::actor::enter_level(rt, actor);
    }
}

/// Destroys an actor or component through its hooks, if it is in an open world.
pub fn leave_play(rt: &mut Runtime, object: Obj) -> Result<()> {
    match (rt.cast::<Actor>(object), rt.cast::<Component>(object)) {
        _ if !rt.is_valid(object) || rt.view(object).check_removal().is_ok() => Ok(()),
        (Some(actor), _) => teardown::destroy_actor(rt, actor),
        (_, Some(component)) => teardown::destroy_component(rt, component),
        _ => Ok(()),
    }
}

/// Takes revived actors and components as far as their world has come. They have all their parts, so no
/// construction script runs. `written` are the other objects that the undo has changed.
pub fn rejoin_play(rt: &mut Runtime, revived: &[Obj], written: &[Obj]) -> Result<()> {
    let (mut actors, mut failures) = (Vec::new(), Failures::default());
    for &object in revived {
        if let Some(component) =
            rt.cast::<Component>(object).filter(|&it| rt.is_valid(it) && rt[it].steps.is_leaving)
        {
            rt[component].steps = Steps { is_created: true, ..Steps::default() };
        }
        actors.extend(enclosing::<Actor>(rt, object).filter(|&it| rt.is_valid(it)));
    }
    let mut seen = foldhash::HashSet::default();
    actors.retain(|&it| seen.insert(it));
    for &actor in &actors {
        let world = enclosing::<Level>(rt, actor.erase()).and_then(|it| rt[it].world);
        let world = world.filter(|&it| {
            rt.get(it).is_some_and(|it| matches!(it.phase, Phase::Open | Phase::Playing))
        });
        if !rt.is_valid(actor) || !matches!(rt[actor].stage, Stage::Data | Stage::Ending) {
            failures.note(
                rt.is_valid(actor).then(|| startup::reconcile(rt, actor)).transpose().map(drop),
            );
            continue;
        }
        let own = &mut rt[actor];
        (own.stage, own.world, own.is_in_level) = (Stage::Data, None, false);
        gather_components(rt, actor);
        levels::enter(rt, actor);
        failures.note(world.map_or(Ok(()), |world| startup::enter_world(rt, actor, world)));
        startup::advance(rt, actor, Stage::Registering, Stage::Loaded);
    }
    actors.iter().for_each(|&actor| failures.note(levels::initialize(rt, actor)));
    actors.iter().for_each(|&actor| failures.note(startup::begin_play(rt, actor)));
    // A prefab is in no world, and so has not lost its components through their hooks.
    for prefab in written.iter().filter_map(|&it| rt.cast::<Actor>(it)).collect::<Vec<_>>() {
        if startup::stage(rt, prefab) == Stage::Data {
            gather_components(rt, prefab);
        }
    }
    written.iter().for_each(|&object| attachment::note_child(rt, object));
    failures.finish()
}

/// Has an open world take in the actors that a duplication or a reload has given it, without waiting for its next frame.
pub fn catch_up(rt: &mut Runtime, world: Obj<World>) -> Result<()> {
    let mut failures = Failures::default();
    levels::register_new_actors(rt, crate::world::open_world_of(rt, world.erase())?, &mut failures);
    failures.finish()
}
