//! Controllers, pawns and the chain of owners.

use uobject_core::{IsA, Lifecycle, Obj, ObjectInitializer, Result, Runtime, UClass, umethods};
use uobject_world::{Actor, Relevancy};

/// Owners can form a circle.
const LONGEST_CHAIN: usize = 64;

/// Stands for a connection. A client owns the actors whose chain of owners leads to its controller.
#[derive(UClass, Debug)]
#[uclass(module = "Engine", blueprintable)]
pub struct Controller {
    #[uclass(base)]
    actor: Actor,
    #[uproperty(visible_instance_only, blueprint_read_only, replicated)]
    pawn: Option<Obj<Pawn>>,
}

/// An actor that a [`Controller`] can possess.
#[derive(UClass, Debug)]
#[uclass(module = "Engine", blueprintable)]
pub struct Pawn {
    #[uclass(base)]
    actor: Actor,
    #[uproperty(visible_instance_only, blueprint_read_only, replicated)]
    controller: Option<Obj<Controller>>,
}

impl Controller {
    /// What it possesses. Its client sees the world from there.
    pub fn pawn(&self) -> Option<Obj<Pawn>> {
        self.pawn
    }
}

impl Pawn {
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
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for uobject_core::Runtime {}
}

/// Possession and ownership.
pub trait RuntimePlayers: sealed::Sealed {
    /// Makes the controller the pawn's owner, and parts each from the one that it had.
    fn possess(
        &mut self,
        controller: Obj<impl IsA<Controller>>,
        pawn: Obj<impl IsA<Pawn>>,
    ) -> Result<()>;

    /// Leaves the controller's pawn without an owner.
    fn unpossess(&mut self, controller: Obj<impl IsA<Controller>>) -> Result<()>;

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
        self[pawn].controller = Some(controller);
        self[pawn].owner = Some(controller.upcast());
        Ok(())
    }

    fn unpossess(&mut self, controller: Obj<impl IsA<Controller>>) -> Result<()> {
        let pawn = self.try_get_mut(controller.upcast::<Controller>())?.pawn.take();
        if let Some(pawn) = pawn.and_then(|pawn| self.get_mut(pawn)) {
            (pawn.controller, pawn.actor.owner) = (None, None);
        }
        Ok(())
    }

    fn owning_controller(&self, actor: Obj<impl IsA<Actor>>) -> Option<Obj<Controller>> {
        owners(self, actor.upcast()).find_map(|actor| self.cast(actor))
    }
}

/// The actor, its owner and so on, as far as they live.
pub(crate) fn owners(rt: &Runtime, actor: Obj<Actor>) -> impl Iterator<Item = Obj<Actor>> {
    std::iter::successors(Some(actor), |&actor| rt.get(actor)?.owner)
        .take_while(|&actor| rt.is_valid(actor))
        .take(LONGEST_CHAIN)
}
