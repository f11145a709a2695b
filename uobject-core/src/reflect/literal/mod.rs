//! Values as text, in Unreal's literal syntax.

mod export;
mod import;
mod syntax;

pub(crate) use import::*;
pub use {export::*, syntax::*};
