//! Values as text, in Unreal's literal syntax.

mod export;
mod import;
mod syntax;

pub use export::{quote, write_literal};
pub use syntax::{Item, Literal, Shape};
