//! Undo, the console and the details panel.

mod building;
mod classes;
mod console;
#[cfg(feature = "editor-widgets")]
mod designer;
#[cfg(feature = "editor-widgets")]
mod inspector;
mod model;
#[cfg(feature = "editor-widgets")]
mod session;
pub mod support;
mod transactions;
