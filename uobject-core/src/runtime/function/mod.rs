//! Calling reflected functions, so that each call reaches the override of the object's class.

mod bodies;
mod call;
mod depth;
mod typed;

use bodies::*;
pub(crate) use depth::*;
pub use {call::*, typed::*};
