//! Blueprints.

mod blueprints;
mod gameplay;
mod hot_reload;
mod limits;
#[cfg(feature = "editor")]
mod specifiers;
pub mod support;
