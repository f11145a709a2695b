//! Classes that have one instance for each player.

use crate::Controller;
use uobject_core::{
    ClassId, Lifecycle, Name, Obj, ObjectInitializer, Result, Runtime, UClass, bail, umethods,
};
use uobject_world::support::{automatic_classes, class_to_create, spawn_subsystem};
use uobject_world::{Actor, Relevancy, RuntimeWorlds, Subsystem};

/// The base of a class that has one instance for each player. It belongs to their controller, and
/// only their client gets it. It waits for a player who has left, as a pawn does.
#[doc(alias("ULocalPlayerSubsystem"))]
#[derive(UClass, Debug)]
#[uclass(module = "Engine", abstract, blueprintable)]
pub struct PlayerSubsystem {
    #[uclass(base)]
    base: Subsystem,
    #[uproperty(visible_instance_only, save_game)]
    player: Name,
}

#[umethods]
impl Lifecycle for PlayerSubsystem {
    fn construct(init: &mut ObjectInitializer<Self>) -> Result<()> {
        (init.replication.enabled, init.replication.relevancy) = (Some(true), Relevancy::Owner);
        Ok(())
    }
}

impl PlayerSubsystem {
    /// Whose it is. See [`Controller::player`].
    pub fn player(&self) -> &Name {
        &self.player
    }
}

fn owned_by(rt: &Runtime, controller: Obj<Controller>) -> Vec<Obj<PlayerSubsystem>> {
    rt.iter::<PlayerSubsystem>()
        .filter(|it| it.1.owner == Some(controller.upcast()))
        .map(|it| it.0)
        .collect()
}

pub(crate) fn of(
    rt: &mut Runtime,
    controller: Obj<Controller>,
    class: ClassId,
) -> Result<Obj<PlayerSubsystem>> {
    if let Some(own) = owned_by(rt, controller).into_iter().find(|&it| rt.is_a(it, class)) {
        return Ok(own);
    }
    if !rt.try_get(controller)?.has_authority() {
        bail!(NotFound, "the server has not yet sent this player's `{}`", rt[class].name());
    }
    let (world, class) = (rt.world_of(controller)?, class_to_create(rt, class)?);
    let set_up = |rt: &mut Runtime, actor: Obj<Actor>| {
        let player = rt[controller].player().clone();
        let own = &mut rt[actor.retype::<PlayerSubsystem>()];
        (own.player, own.owner) = (player, Some(controller.upcast()));
    };
    spawn_subsystem(rt, world, class, set_up).map(Obj::retype)
}

/// Gives the controller those that wait for its player, and any that it still lacks.
pub(crate) fn provide(rt: &mut Runtime, controller: Obj<Controller>) -> Result<()> {
    let (player, world) = (rt[controller].player().clone(), rt[controller].world());
    let is_waiting = |own: &PlayerSubsystem| {
        !player.is_empty()
            && own.player.as_str() == player.as_str()
            && own.world() == world
            && own.owner.is_none_or(|it| !rt.is_valid(it))
    };
    let (waiting, own): (Vec<_>, _) = (
        rt.iter().filter(|it| is_waiting(it.1)).map(|it| it.0).collect(),
        owned_by(rt, controller),
    );
    for &subsystem in &own {
        match waiting.iter().any(|&it| rt.view(it).class().id() == rt.view(subsystem).class().id())
        {
            true => rt.destroy_actor(subsystem)?,
            false => rt[subsystem].player = player.clone(),
        }
    }
    waiting.into_iter().for_each(|it| rt[it].owner = Some(controller.upcast()));
    if rt[controller].has_begun_play() {
        automatic_classes(rt, rt.class::<PlayerSubsystem>())?
            .into_iter()
            .try_for_each(|class| of(rt, controller, class).map(drop))?;
    }
    Ok(())
}

/// Parts the controller from its subsystems. Those of a player who cannot come back are destroyed.
pub(crate) fn release(
    rt: &mut Runtime,
    controller: Obj<Controller>,
    can_return: bool,
) -> Result<()> {
    for subsystem in owned_by(rt, controller) {
        match can_return {
            true => rt[subsystem].owner = None,
            false => rt.destroy_actor(subsystem)?,
        }
    }
    Ok(())
}
