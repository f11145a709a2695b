//! Where objects live: their memory, names, outers and flags, and the record of writes.
//!
//! A handle is a slot and a serial number, so the borrow checker does the work of cells and locks.
//! Each chunk of slots holds one class, which lets the collector and iteration work on a word of
//! 64 objects at a time. Nothing here runs a hook or knows a class by more than its number.

mod leases;
mod names;
mod pools;
mod raw;
mod side;
mod table;
mod tree;
mod writes;

use pools::Pools;
pub(crate) use {leases::*, table::*};
pub use {names::*, raw::*, side::*, writes::*};
