//! Undo, the console and the steps of building a level.

mod building;
mod classes;
mod console;
mod model;
pub mod support;
mod transactions;
