//! Worlds, levels, actors and components.

mod actors;
mod levels;
mod model;
mod patches;
mod prefabs;
mod restoring;
mod resuming;
pub mod support;
