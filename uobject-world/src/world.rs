//! Worlds and levels.

use crate::resume::{History, SavedPlay};
use crate::streaming::Arrival;
use crate::tick::Schedule;
use crate::timers::Timers;
use crate::travel::TravelRequest;
use crate::{Actor, Component, LevelSource, RandomStream};
use std::collections::BTreeMap;
use uobject_core::views::Heap;
use uobject_core::{IsA, Multicast, Name, Obj, Result, Root, Runtime, UClass, bail, error};
use uobject_gc::ClusterId;

/// Stands for what leads to a world: a [`World`], [`Level`], [`Actor`] or [`Component`].
#[derive(Debug)]
pub enum InWorld {}

#[diagnostic::do_not_recommend]
impl IsA<InWorld> for World {}
#[diagnostic::do_not_recommend]
impl IsA<InWorld> for Level {}
#[diagnostic::do_not_recommend]
impl IsA<InWorld> for Actor {}
#[diagnostic::do_not_recommend]
impl IsA<InWorld> for Component {}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Phase {
    /// Only data: loaded, but not yet through `load_world`.
    #[default]
    Closed,
    Open,
    Playing,
    Ending,
}

/// A map in which actors live. It is the one asset of its package.
#[doc(alias("UWorld"))]
#[derive(UClass)]
#[uclass(module = "Engine")]
pub struct World {
    /// The level that is saved with the world.
    #[uproperty(visible_anywhere, save_game)]
    pub(crate) persistent_level: Option<Obj<Level>>,
    /// The seconds that have been played.
    #[uproperty(visible_anywhere, save_game)]
    pub(crate) time: f64,
    /// The packages of the levels that are streamed in.
    #[uproperty(visible_anywhere, save_game)]
    pub(crate) streamed: Vec<Name>,
    /// The instances among them.
    #[uproperty(visible_anywhere, save_game)]
    pub(crate) instances: BTreeMap<Name, LevelSource>,
    /// The levels that are streaming in in the background, in order.
    #[uproperty(visible_anywhere, save_game)]
    pub(crate) arriving: Vec<LevelSource>,
    /// The random numbers that scripts draw. Give it a new seed for a game that differs from the last.
    #[uproperty(edit_anywhere, save_game)]
    pub random: RandomStream,
    /// For a copy that has travelled, the map that it was first a copy of.
    #[uproperty(save_game)]
    pub(crate) first_map: Name,
    /// The levels that are in play, the persistent one first.
    #[uproperty(transient)]
    pub(crate) levels: Vec<Obj<Level>>,
    /// Broadcast as the last step of each spawn.
    pub on_actor_spawned: Multicast<fn(Obj<Actor>)>,
    /// Broadcast when a streamed level has come into play.
    pub on_level_streamed_in: Multicast<fn(Obj<Level>)>,
    pub(crate) arrival: Option<Arrival>,
    /// On a client, the arriving levels that are only loaded until the server has them.
    pub(crate) prepared: Vec<LevelSource>,
    pub(crate) next_travel: Option<TravelRequest>,
    pub(crate) travels: u32,
    pub(crate) phase: Phase,
    /// A restore or a duplication has changed the open world, which has yet to catch up.
    pub(crate) has_new_actors: bool,
    pub(crate) schedule: Schedule,
    pub(crate) timers: Timers,
    pub(crate) history: History,
    /// While it lives, a server decides on the world's travels and knows what has happened in its levels.
    pub(crate) client: std::sync::Weak<crate::replication::IsServers>,
    pub(crate) server_time_offset: f64,
}

impl World {
    /// The level that is saved with the world, and that actors are spawned in unless told otherwise.
    ///
    /// # Panics
    /// If the world did not come from `create_world`, `load_world` or `duplicate_world`.
    pub fn persistent_level(&self) -> Obj<Level> {
        self.persistent_level.expect("an open world has its level")
    }

    /// The persistent level, then those that are streamed in.
    pub fn levels(&self) -> &[Obj<Level>] {
        &self.levels
    }

    /// The seconds that have been played.
    pub fn time(&self) -> f64 {
        self.time
    }

    /// On a client, the [`time`](Self::time) of the server's world at this moment. Anywhere else, its own.
    pub fn server_time(&self) -> f64 {
        self.time + if self.follows_server() { self.server_time_offset } else { 0.0 }
    }

    pub(crate) fn follows_server(&self) -> bool {
        self.client.strong_count() > 0
    }

    /// Whether play has begun, and not ended.
    pub fn has_begun_play(&self) -> bool {
        self.phase == Phase::Playing
    }
}

/// The outer of actors.
#[doc(alias("ULevel"))]
#[derive(UClass)]
#[uclass(module = "Engine", within = World)]
pub struct Level {
    /// Only keeps them alive. The collector takes out those that are destroyed.
    #[uproperty(transient)]
    pub(crate) actors: Vec<Obj<Actor>>,
    #[uclass(untraced)]
    pub(crate) world: Option<Obj<World>>,
    /// The stored name of a streamed level's package, or of the one that it is a copy of.
    pub(crate) streamed_as: Option<Name>,
    /// For an instance.
    pub(crate) source: Option<Box<LevelSource>>,
    pub(crate) cluster: Option<ClusterId>,
    pub(crate) is_leaving: bool,
    /// What a load has restored of its play, until that is resumed.
    pub(crate) saved_play: Option<Root<SavedPlay>>,
}

impl Level {
    /// The world that it is in play in. For a streamed level, that is not its outer.
    pub fn world(&self) -> Option<Obj<World>> {
        self.world
    }
}

/// The object or its nearest outer that is a `T`.
#[inline]
pub(crate) fn enclosing<T: UClass>(rt: &Runtime, object: Obj) -> Option<Obj<T>> {
    Heap(rt).is_accessible(object).then(|| Heap(rt).object(object.slot()).enclosing())?
}

#[inline]
pub(crate) fn world_of(rt: &Runtime, object: Obj) -> Result<Obj<World>> {
    let world = rt.cast(object).or_else(|| rt[enclosing::<Level>(rt, object)?].world);
    rt.try_view(object)?;
    world.ok_or_else(|| {
        rt.blame(
            object,
            error!(InvalidOperation, "it is in no open world: spawn it, or call `load_world`"),
        )
    })
}

/// The object's world, if that can still gain actors, levels and timers.
#[inline]
pub(crate) fn open_world_of(rt: &Runtime, object: Obj) -> Result<Obj<World>> {
    let world = world_of(rt, object)?;
    match rt.try_get(world)?.phase {
        Phase::Closed => {
            bail!(InvalidOperation, "`{}` is not open: call `load_world`", rt.view(world).path())
        }
        Phase::Ending => bail!(InvalidOperation, "`{}` has ended", rt.view(world).path()),
        Phase::Open | Phase::Playing => rt.valid_view(world).map(|_| world),
    }
}

pub(crate) fn inners_of<T: UClass>(
    rt: &Runtime,
    outer: Obj<impl Sized>,
) -> impl Iterator<Item = Obj<T>> {
    rt.inners(outer).filter_map(|inner| rt.cast(inner))
}

impl std::fmt::Debug for World {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("World")
            .field("time", &self.time)
            .field("levels", &self.levels)
            .finish_non_exhaustive()
    }
}

impl std::fmt::Debug for Level {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Level").field("world", &self.world).finish_non_exhaustive()
    }
}
