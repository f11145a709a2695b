//! Blueprints.

mod blueprints;
mod gameplay;
mod hot_reload;
mod limits;
mod moves;
#[cfg(feature = "editor")]
mod specifiers;
pub mod support;
