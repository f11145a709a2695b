//! Worlds, levels, actors and components. Depend on the `uobject` crate, not on this one.
#![forbid(unsafe_code)]

#[allow(missing_docs)]
mod actor;
mod attachment;
mod calls;
#[allow(missing_docs)]
mod component;
mod component_list;
mod duplicate;
mod failures;
mod level_packages;
mod levels;
mod outline;
mod random;
mod replication;
mod resume;
mod revival;
mod script;
mod sequence;
mod spawn;
mod startup;
mod streaming;
mod subsystems;
mod teardown;
mod this;
mod tick;
mod timers;
mod transform;
mod travel;
mod world;

/// What Blueprints, replication and the editor need of actors: their hooks' tables, and a few
/// facts that are not public. The facade does not export it.
pub mod support {
    pub use crate::actor::{
        BEGIN_PLAY, CONSTRUCTION_SCRIPT, END_PLAY, ON_CONSTRUCTION, POST_ACTOR_CREATED,
        POST_INITIALIZE, PRE_INITIALIZE, TICK,
    };
    pub use crate::attachment::{Drawn, drawn_link, set_drawn};
    pub use crate::component::{INITIALIZE, ON_CREATED, ON_REGISTER, ON_UNREGISTER, UNINITIALIZE};
    pub use crate::replication::{
        IsServers, find_shared, follow_server, instance_source, is_replicated, loading_levels,
        prepare_levels, set_role, set_server_time, shared_name, shared_path, streamed_as,
    };
    pub use crate::resume::outlast_loads;
    pub use crate::revival::{
        can_change_level, can_leave_play, catch_up, has_left_for_good, is_bookkeeping, is_in_play,
        leave_play, note_level_change, rejoin_play,
    };
    pub use crate::sequence::steps;
    pub use crate::spawn::take_in_copy;
    pub use crate::startup::on_entering_world;
    pub use crate::subsystems::{
        automatic_classes, class_to_create, spawn_subsystem, subsystem_of,
    };
    pub use crate::timers::{function_timers, set_function_timer};
    pub use crate::travel::{follow_to_level, follow_to_map, travel_count};
}

pub use actor::{Actor, ActorHooks, EndPlayReason};
pub use attachment::{Keep, Spatial};
pub use calls::RuntimeWorlds;
pub use component::{Component, ComponentHooks, SceneComponent};
pub use random::RandomStream;
pub use replication::{Relevancy, Replication, Role};
pub use sequence::Sequence;
pub use spawn::{ComponentBuilder, SpawnBuilder};
pub use streaming::{LevelSource, StreamingState};
pub use subsystems::{GameSubsystem, PlaySettings, Subsystem, WorldSubsystem};
pub use this::ThisInWorld;
pub use tick::{Tick, TickGroup};
pub use timers::{Timer, TimerId};
pub use transform::Transform;
pub use travel::Travel;
pub use world::{InWorld, Level, World};
