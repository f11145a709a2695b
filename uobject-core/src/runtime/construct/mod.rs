//! Making objects.
//!
//! Every object takes one path. It gets a slot and its field defaults, its constructors run, and
//! then its [`ObjectInitializer`] drops and initializes its properties. A default subobject cannot
//! be initialized when its own guard drops, because its owner's constructor may still change it and
//! the archetype must have the last word. So it joins a queue, which the owner's guard works off.

mod builder;
mod default_objects;
mod duplicate;
mod fresh_values;
#[allow(unsafe_code, reason = "one cast, which changes the class that the guard is lent as")]
mod initializer;
mod instancing;
mod intercept;
mod replace;
mod subobjects;

pub use {builder::*, initializer::*, instancing::*, intercept::*};

use crate::base::{Obj, Slot};

/// The constructions that are under way.
#[derive(Default)]
pub(crate) struct Construction {
    /// The subobjects that wait for their owner's guard, each before its own owner.
    pub(crate) queue: Vec<Queued>,
    /// The subobject choices that constructors have consulted since a default object was started.
    consulted_choices: Vec<String>,
    pub(crate) fresh_values: fresh_values::FreshValues,
    interception: Interception,
}

#[derive(Clone, Copy)]
pub(crate) struct Queued {
    object: Obj,
    /// It has its archetype's values, and waits only for `post_init_properties`.
    has_values: bool,
    /// False for a finished object that is only being given its archetype's values.
    is_new: bool,
    /// Its owner and its template, if the owner's archetype has the very same subobjects so far.
    counterpart: Option<(Slot, Obj)>,
}
