//! Archetypes, overrides, and edits that reach the instances.
//!
//! Nothing records that a value was overridden. An override is a leaf that differs from what the
//! object inherits, so a plain write makes one. Only a leaf that has to stay although it equals its
//! default needs a mark, which is a pin.

mod edit;
mod overrides;
mod parts;
