//! The garbage collector.

pub mod collection;
mod model;
