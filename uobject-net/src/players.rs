//! Controllers, pawns and the chain of owners.

use crate::{PlayerSubsystem, player_subsystems};
use std::time::Duration;
use uobject_core::{
    Archive, IsA, Lifecycle, Name, Obj, ObjectInitializer, Result, Runtime, SubclassOf, This,
    UClass, umethods,
};
use uobject_world::{Actor, ActorHooks, EndPlayReason, Relevancy, RuntimeWorlds};

/// Owners can form a circle.
const LONGEST_CHAIN: usize = 64;

/// Stands for a connection. A client owns the actors whose chain of owners leads to its controller.
#[doc(alias("APlayerController"))]
#[derive(UClass, Debug)]
#[uclass(module = "Engine", blueprintable)]
pub struct Controller {
    #[uclass(base)]
    actor: Actor,
    #[uproperty(visible_instance_only, blueprint_read_only, save_game, replicated)]
    pawn: Option<Obj<Pawn>>,
    player: Name,
    /// The game has said who its player is, so they can come back.
    pub(crate) is_identified: bool,
    pub(crate) round_trip: Duration,
}

/// An actor that a [`Controller`] can possess.
#[doc(alias("APawn"))]
#[derive(UClass, Debug)]
#[uclass(module = "Engine", blueprintable)]
pub struct Pawn {
    #[uclass(base)]
    actor: Actor,
    #[uproperty(visible_instance_only, blueprint_read_only, save_game, replicated)]
    controller: Option<Obj<Controller>>,
    /// The number of the last of its client's predicted calls that the server has run.
    #[uproperty(transient, owner_only)]
    pub(crate) last_move: u32,
    pub(crate) is_replaying: bool,
    player: Name,
}

#[umethods]
impl Controller {
    /// The time that a message takes to the other side and back. Zero without a connection.
    #[ufunction(blueprint_callable)]
    pub fn round_trip(&self) -> Duration {
        self.round_trip
    }

    /// This player's one instance of a class.
    #[ufunction(blueprint_callable)]
    fn player_subsystem(mut this: This<Self>, class: Name) -> Result<Option<Obj<PlayerSubsystem>>> {
        let (controller, class) = (this.handle(), this.rt_mut().load_class(&class)?);
        SubclassOf::<PlayerSubsystem>::new(this.rt(), class)?;
        player_subsystems::of(this.rt_mut(), controller, class).map(Some)
    }
}

#[umethods]
impl Pawn {
    /// Whether a `predicted` function is running a second time, after a message from the server. It should then play no sound.
    #[ufunction(blueprint_callable)]
    pub fn is_replaying(&self) -> bool {
        self.is_replaying
    }
}

#[umethods]
impl ActorHooks for Controller {
    fn begin_play(mut this: This<Self>) -> Result<()> {
        let controller = this.handle();
        if this.has_authority() {
            player_subsystems::provide(this.rt_mut(), controller)
        } else {
            Ok(())
        }
    }

    fn end_play(mut this: This<Self>, reason: EndPlayReason) -> Result<()> {
        let (controller, can_return) = (this.handle(), this.is_identified);
        match reason == EndPlayReason::Destroyed && this.has_authority() {
            true => player_subsystems::release(this.rt_mut(), controller, can_return),
            false => Ok(()),
        }
    }
}

impl Controller {
    /// What it possesses. Its client sees the world from there.
    pub fn pawn(&self) -> Option<Obj<Pawn>> {
        self.pawn
    }
}

impl Controller {
    /// Who is playing: what [`identify_player`](RuntimePlayers::identify_player) was told. Until
    /// then, a connection's controller has a name that no other ever has.
    pub fn player(&self) -> &Name {
        &self.player
    }
}

/// Only a save game has the player, and only if there is one.
fn serialize_player(player: &mut Name, archive: &mut Archive) -> Result<()> {
    if archive.is_loading() || !player.is_empty() {
        archive.field("player", player)
    } else {
        Ok(())
    }
}

#[umethods]
impl Lifecycle for Pawn {
    fn serialize(&mut self, archive: &mut Archive) -> Result<()> {
        serialize_player(&mut self.player, archive)
    }
}

impl Pawn {
    /// The player that last possessed it, even if they have left. Empty if there is none.
    pub fn player(&self) -> &Name {
        &self.player
    }

    /// What possesses it. A client sees only its own.
    pub fn controller(&self) -> Option<Obj<Controller>> {
        self.controller
    }
}

#[umethods]
impl Lifecycle for Controller {
    fn construct(init: &mut ObjectInitializer<Self>) -> Result<()> {
        init.replication.relevancy = Relevancy::Owner;
        Ok(())
    }

    fn serialize(&mut self, archive: &mut Archive) -> Result<()> {
        serialize_player(&mut self.player, archive)
    }
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for uobject_core::Runtime {}
}

/// Possession and ownership.
pub trait RuntimePlayers: sealed::Sealed {
    /// Makes the controller the pawn's owner, and parts each from the one that it had.
    #[doc(alias("Possess"))]
    fn possess(
        &mut self,
        controller: Obj<impl IsA<Controller>>,
        pawn: Obj<impl IsA<Pawn>>,
    ) -> Result<()>;

    /// Leaves the controller's pawn without an owner.
    fn unpossess(&mut self, controller: Obj<impl IsA<Controller>>) -> Result<()>;

    /// Says who the controller stands for, such as an account's id. If a pawn is waiting for that
    /// player, from a save game or an earlier connection, the controller possesses it again.
    fn identify_player(
        &mut self,
        controller: Obj<impl IsA<Controller>>,
        player: impl Into<Name>,
    ) -> Result<Option<Obj<Pawn>>>;

    /// The player's one instance of `T`. A client has only its own player's, once the server has sent that.
    fn player_subsystem<T: UClass + IsA<PlayerSubsystem>>(
        &mut self,
        controller: Obj<impl IsA<Controller>>,
    ) -> Result<Obj<T>>;

    /// The first controller in the chain of the actor and its owners.
    fn owning_controller(&self, actor: Obj<impl IsA<Actor>>) -> Option<Obj<Controller>>;
}

impl RuntimePlayers for Runtime {
    fn possess(
        &mut self,
        controller: Obj<impl IsA<Controller>>,
        pawn: Obj<impl IsA<Pawn>>,
    ) -> Result<()> {
        let (controller, pawn) = (controller.upcast::<Controller>(), pawn.upcast::<Pawn>());
        self.valid_view(controller)?;
        self.valid_view(pawn)?;
        if let Some(former) = self[pawn].controller.and_then(|former| self.get_mut(former)) {
            former.pawn = None;
        }
        self.unpossess(controller)?;
        self[controller].pawn = Some(pawn);
        (self[pawn].controller, self[pawn].player) =
            (Some(controller), self[controller].player.clone());
        (self[pawn].owner, self[pawn].last_move) = (Some(controller.upcast()), 0);
        Ok(())
    }

    fn unpossess(&mut self, controller: Obj<impl IsA<Controller>>) -> Result<()> {
        release(self, controller.upcast())?
            .into_iter()
            .for_each(|pawn| self[pawn].player = Name::default());
        Ok(())
    }

    fn identify_player(
        &mut self,
        controller: Obj<impl IsA<Controller>>,
        player: impl Into<Name>,
    ) -> Result<Option<Obj<Pawn>>> {
        let (controller, player) = (controller.upcast::<Controller>(), player.into());
        let world = self.world_of(controller)?;
        if self[controller].is_identified && self[controller].player.as_str() != player.as_str() {
            player_subsystems::release(self, controller, true)?;
        }
        (self[controller].player, self[controller].is_identified) =
            (player.clone(), !player.is_empty());
        player_subsystems::provide(self, controller)?;
        // Ids may differ in letter case alone.
        let is_waiting = |&pawn: &Obj<Pawn>| {
            let is_free =
                self[pawn].controller.is_none_or(|it| it == controller || !self.is_valid(it));
            is_free && !player.is_empty() && self[pawn].player.as_str() == player.as_str()
        };
        let waiting = self.actors::<Pawn>(world).into_iter().find(is_waiting);
        let own = self[controller].pawn.filter(|&it| self.is_valid(it));
        waiting.or(own).map_or(Ok(()), |pawn| self.possess(controller, pawn)).map(|()| waiting)
    }

    fn player_subsystem<T: UClass + IsA<PlayerSubsystem>>(
        &mut self,
        controller: Obj<impl IsA<Controller>>,
    ) -> Result<Obj<T>> {
        let class = self.try_class::<T>()?;
        player_subsystems::of(self, controller.upcast(), class).map(Obj::retype)
    }

    fn owning_controller(&self, actor: Obj<impl IsA<Actor>>) -> Option<Obj<Controller>> {
        owners(self, actor.upcast()).find_map(|actor| self.cast(actor))
    }
}

/// Parts the controller from its pawn, which goes on waiting for its player.
pub(crate) fn release(rt: &mut Runtime, controller: Obj<Controller>) -> Result<Option<Obj<Pawn>>> {
    let pawn = rt.try_get_mut(controller)?.pawn.take();
    let pawn = pawn.filter(|&it| rt.get(it).is_some_and(|own| own.controller == Some(controller)));
    pawn.into_iter().for_each(|pawn| (rt[pawn].controller, rt[pawn].actor.owner) = (None, None));
    Ok(pawn)
}

/// The actor, its owner and so on, as far as they live.
pub(crate) fn owners(rt: &Runtime, actor: Obj<Actor>) -> impl Iterator<Item = Obj<Actor>> {
    std::iter::successors(Some(actor), |&actor| rt.get(actor)?.owner)
        .take_while(|&actor| rt.is_valid(actor))
        .take(LONGEST_CHAIN)
}
