//! The hooks of an object's life, and how any hook is run.
//!
//! A hook runs once for each class in the object's chain that implements it, so nobody can forget
//! to call the parent's. It is given a handle and the runtime, never a pointer, and so may create,
//! destroy and call whatever it likes.

mod lifecycle;
mod run;
mod this;

pub use {lifecycle::*, run::*, this::*};
