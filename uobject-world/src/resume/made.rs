//! What a start-up hook makes and removes, and what it gets when it asks for that again after a load.
//!
//! It gets the objects that it made the first time. For one that the game does not have, it gets a
//! stand-in, which runs no hooks and is gone when the hook returns.

use super::start_up::{Running, running};
use crate::actor::Stage;
use crate::{Actor, Component, Level, attachment, levels, teardown};
use uobject_core::hooks::Creation;
use uobject_core::views::{LinkerView, StoredHooks};
use uobject_core::{
    ClassId, Obj, Object, ObjectFlags, Result, Runtime, SubclassOf, UStruct, WeakObj,
};

/// An object that a hook has made.
#[derive(UStruct, Clone, Default)]
#[ustruct(module = "Engine", name = "StartUpObject")]
pub(super) struct Made {
    #[uproperty]
    object: WeakObj,
    #[uproperty]
    class: SubclassOf<Object>,
}

/// What a hook is to get for an object that it asks for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Claim {
    New,
    Restored(Obj),
    StandIn,
}

/// Whether the running hook has run before the save, and the save has the results at `place`.
fn is_repeated_at(rt: &mut Runtime, place: Obj) -> bool {
    let Some(&mut Running { starter, rerun: Some(rerun), .. }) = running(rt) else { return false };
    let package = |it: Obj| rt.try_view(it).ok().map(|it| it.package().handle());
    let is_saved = rt.valid_view(place).is_ok_and(|it| {
        it.and_outers()
            .all(|it| it.outer().is_none() || !it.flags().contains(ObjectFlags::TRANSIENT))
    });
    rerun.has_run && is_saved && (rerun.is_whole_game || package(starter) == package(place))
}

/// Objects of one class are matched in the order in which the hook asks for them.
#[inline]
pub(crate) fn claim(rt: &mut Runtime, class: Option<ClassId>, outer: Obj) -> Claim {
    let Some(mut unclaimed) = running(rt).map(|it| std::mem::take(&mut it.effects().unclaimed))
    else {
        return Claim::New;
    };
    let class_of = |it: &Made| {
        it.object.get(rt).map(|it| rt.view(it).class().id()).or_else(|| it.class.resolve(rt).ok())
    };
    let made =
        unclaimed.iter().rposition(|it| class_of(it) == class).map(|it| unclaimed.remove(it));
    let claim = match made.as_ref().map(|it| it.object.get(rt)) {
        Some(Some(object)) => Claim::Restored(object),
        None if !is_repeated_at(rt, outer) => Claim::New,
        _ => Claim::StandIn,
    };
    let running = running(rt).expect("it has not returned");
    running.effects().unclaimed = unclaimed;
    running.effects().made.extend(made.filter(|_| claim != Claim::StandIn));
    claim
}

#[inline]
pub(crate) fn note_made(rt: &mut Runtime, object: Obj, claim: Claim) {
    if running(rt).is_none() {
        return;
    }
    let class = SubclassOf::new(rt, rt.view(object).class().id()).unwrap_or_default();
    let running = running(rt).expect("it has not returned");
    running.effects().made.push(Made { object: object.into(), class });
    if claim == Claim::StandIn {
        running.effects().stand_ins.push(object);
        if let Some(actor) = rt.cast::<Actor>(object) {
            rt[actor].rare_mut().is_stand_in = true;
        } else if let Some(component) = rt.cast::<Component>(object) {
            rt[component].steps.is_leaving = true;
        }
    }
}

pub(crate) fn is_stand_in(actor: &Actor) -> bool {
    actor.rare.as_ref().is_some_and(|it| it.is_stand_in)
}

/// Stands between a start-up hook and the objects that it makes without a world's help.
pub(super) fn intercept(rt: &mut Runtime, mut creation: Creation<'_>) -> Result<Obj> {
    let class = &rt[creation.class];
    let has_state = class.plan().has_game_state() || StoredHooks::of(class).serialize;
    let spawned = [rt.registered_class::<Actor>(), rt.registered_class::<Component>()];
    let is_ours =
        ["/Script/Engine.", "/Script/CoreUObject."].iter().any(|it| class.path().starts_with(it));
    if !has_state && creation.name.is_none()
        || is_ours
        || creation.flags.contains(ObjectFlags::TRANSIENT)
        || spawned.into_iter().flatten().any(|it| class.derives_from(&rt[it]))
        || rt
            .view(creation.outer)
            .and_outers()
            .any(|it| it.cast::<uobject_serialize::Profile>().is_some())
        || rt
            .registered_class::<uobject_serialize::Profile>()
            .is_some_and(|it| class.derives_from(&rt[it]))
    {
        return creation.create(rt);
    }
    let was_made = running(rt).map_or(0, |it| it.effects().unclaimed.len());
    let claim = match claim(rt, Some(creation.class), creation.outer) {
        Claim::Restored(object) => return Ok(object),
        // Only an object with state is sure to be in the save, and an extra one does no harm.
        Claim::StandIn
            if has_state
                && running(rt).is_some_and(|it| it.effects().unclaimed.len() < was_made) =>
        {
            Claim::StandIn
        }
        _ => Claim::New,
    };
    creation.name.take_if(|_| claim == Claim::StandIn);
    creation.create(rt).inspect(|&object| note_made(rt, object, claim))
}

/// Says whether a level that was just linked is a stand-in, since the game has streamed it out.
pub(crate) fn note_streamed_in(rt: &mut Runtime, level: Obj<Level>) -> bool {
    let is_repeated = |it: &&mut Running| it.rerun.is_some_and(|it| it.has_run && it.is_whole_game);
    running(rt).filter(is_repeated).map(|it| it.effects().stand_ins.push(level.erase())).is_some()
}

/// Whether a hook that is running again asks to remove what the save has, or what will go anyway.
#[inline]
pub(crate) fn is_removal_repeated(rt: &mut Runtime, object: Obj) -> bool {
    running(rt).is_some_and(|it| it.effects().stand_ins.contains(&object))
        || is_repeated_at(rt, object)
            && rt.cast::<Component>(object).is_none_or(|it| !rt[it].is_script_made)
}

pub(super) fn discard(rt: &mut Runtime, stand_in: Obj) -> Result<()> {
    if !rt.is_valid(stand_in) {
        return Ok(());
    }
    if let Some(level) = rt.cast(stand_in) {
        return levels::unlink(rt, level);
    }
    if let Some(component) = rt.cast::<Component>(stand_in) {
        rt[component].steps = Default::default();
        return teardown::destroy_component(rt, component);
    }
    if let Some(actor) = rt.cast::<Actor>(stand_in) {
        rt[actor].stage = Stage::Ending;
        attachment::release_children(rt, actor, stand_in);
    }
    LinkerView(rt).mark_garbage(stand_in);
    Ok(())
}
