//! Undo, the console and the details panel.

mod console;
#[cfg(feature = "editor-widgets")]
mod inspector;
mod model;
pub mod support;
mod transactions;
