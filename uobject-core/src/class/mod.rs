//! Classes as a runtime knows them: their descriptions, functions and method tables.
//!
//! A class that is made at run time has the same description as a native one, so nothing may ask a
//! class for a Rust `TypeId`. This layer does not know the runtime either. It stores the entry
//! points of hooks and functions with their types erased, and the runtime gives those back.

mod builder;
mod description;
mod function;
mod functions;
mod linked_in;
// The derive's output counts as our own code here, and as a dependency's in every other crate.
#[allow(unsafe_code)]
mod package;
#[allow(unsafe_code)]
mod raw;
mod registry;
mod rules;
mod signature;
mod subobjects;

pub use {builder::*, description::*, function::*, linked_in::*, package::*, raw::*};
pub(crate) use {functions::*, registry::*};
pub use {rules::*, signature::*, subobjects::*};
