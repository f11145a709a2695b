//! Worlds, levels, actors and components.

mod actors;
mod levels;
mod model;
mod restoring;
pub mod support;
