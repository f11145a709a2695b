//! The `unsafe` code of the store: the memory of objects, and borrows of it.
//!
//! One invariant makes this safe: a slot's serial is odd exactly while its chunk holds an
//! initialized object there. A handle's serial is always odd.

#![allow(unsafe_code)]

mod batch;
mod borrow;
mod chunks;
mod memory;
mod scan;
mod values;

pub(crate) use memory::*;
pub use {borrow::*, chunks::*};
