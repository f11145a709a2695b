//! Worlds, levels, actors and components.

mod actors;
mod levels;
mod model;
mod patches;
mod prefabs;
mod restoring;
mod resuming;
mod sequences;
mod streaming;
mod subsystems;
pub mod support;
mod travel;
