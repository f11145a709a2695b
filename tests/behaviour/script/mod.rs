//! Blueprints.

mod blueprints;
mod hot_reload;
mod limits;
#[cfg(feature = "editor")]
mod specifiers;
pub mod support;
