//! What an actor says about its own replication.

use crate::{Actor, Component, Level, World};
use std::sync::Arc;
use uobject_core::{Name, Obj, Runtime, UEnum, UStruct};

/// What an actor is on this machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// The actor itself.
    #[default]
    Authority,
    /// A copy on the client that owns it, which may call its `server` functions.
    AutonomousProxy,
    /// A copy on any other client.
    SimulatedProxy,
}

/// Which clients get an actor, besides its owner.
#[derive(UEnum, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[uenum(module = "Engine")]
#[non_exhaustive]
pub enum Relevancy {
    /// All.
    #[default]
    Always,
    /// Those whose pawn, or else controller, is within [`Replication::distance`].
    Distance,
    /// None.
    Owner,
    /// Those that the server's own rule picks.
    Custom,
}

/// How a server sends an actor. Each member can be written at any time.
#[derive(UStruct, Clone, Copy, Debug, PartialEq)]
#[ustruct(module = "Engine")]
#[non_exhaustive]
pub struct Replication {
    /// `None` replicates an actor whose class adds a replicated property or a remote function to `Actor`'s.
    #[uproperty(edit_anywhere)]
    pub enabled: Option<bool>,
    /// Which clients get it.
    #[uproperty(edit_anywhere)]
    pub relevancy: Relevancy,
    /// Whether it stays on a client to which it is no longer relevant.
    #[uproperty(edit_anywhere)]
    pub dormant: bool,
    /// The range of [`Relevancy::Distance`].
    #[uproperty(edit_anywhere)]
    pub distance: f32,
    /// The least number of seconds between two updates.
    #[uproperty(edit_anywhere)]
    pub interval: f32,
    /// Its share of a connection that cannot carry everything.
    #[uproperty(edit_anywhere)]
    pub priority: f32,
}

impl Default for Replication {
    fn default() -> Self {
        Self {
            enabled: None,
            relevancy: Relevancy::Always,
            dormant: false,
            distance: 150.0,
            interval: 0.0,
            priority: 1.0,
        }
    }
}

/// Only a client may.
pub fn set_role(actor: &mut Actor, role: Role) {
    actor.role = role;
}

/// A client's construction script makes components of its own.
pub fn is_replicated(component: &Component) -> bool {
    component.replicates && !component.is_script_made
}

/// Says whether an actor that a client has made for itself stands for one of the server's.
pub type IsServers = fn(&mut Runtime, Obj<Actor>) -> bool;

/// Has a client's world leave it to the server to travel, and to remember its levels, while the result lives.
pub fn follow_server(world: &mut World, is_servers: IsServers) -> Arc<IsServers> {
    let client = Arc::new(is_servers);
    world.client = Arc::downgrade(&client);
    client
}

/// On a client, makes the server's actor a proxy before any of its hooks can ask.
#[inline]
pub(crate) fn yield_authority(rt: &mut Runtime, actor: Obj<Actor>, world: Obj<World>) {
    if let Some(is_servers) = rt.get(world).and_then(|it| it.client.upgrade())
        && rt.get(actor).is_some_and(Actor::has_authority)
        && is_servers(rt, actor)
    {
        rt[actor].role = Role::SimulatedProxy;
    }
}

/// Tells a client's world what time it is on its server.
pub fn set_server_time(world: &mut World, time: f64) {
    world.server_time_offset = time - world.time;
}

/// What an instance of a level was made from.
pub fn instance_source(level: &Level) -> Option<&crate::LevelSource> {
    level.source.as_deref()
}

/// The package that was streamed in. Empty for a persistent level.
pub fn streamed_as(level: &Level) -> Name {
    level.streamed_as.clone().unwrap_or_default()
}
