//! Making objects.

mod builder;
mod duplicate;
mod first_values;
mod initializer;
mod instancing;
mod journal;
mod replace;
mod steps;

pub use builder::ObjectBuilder;
pub use initializer::{ObjectInitializer, SubobjectChoices};
pub(crate) use instancing::Counterpart;
pub use instancing::InstancingGraph;

use crate::Obj;

/// The constructions that are under way.
#[derive(Default)]
pub(crate) struct Construction {
    journal: Vec<journal::Entry>,
    /// No `atomically` that is open has begun after this entry, so from here on they can grow.
    joinable_from: usize,
    /// How many calls of `atomically` have not returned.
    open: u32,
    /// Objects whose constructors have started, owners first, until they are finished.
    pending: Vec<Pending>,
    /// The subobject choices that constructors have consulted since a default object was started.
    consulted_choices: Vec<String>,
    pub(crate) first_values: first_values::FirstValues,
}

impl Construction {
    pub(crate) fn is_open(&self) -> bool {
        self.open > 0
    }
}

#[derive(Clone, Copy)]
struct Pending {
    object: Obj,
    stage: Stage,
    /// False for a finished object that is only being given its archetype's values.
    is_new: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Constructed,
    Copied,
    Instanced,
}
