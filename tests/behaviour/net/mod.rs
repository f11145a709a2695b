//! Replication and remote calls.

mod model;
mod remote_calls;
mod replication;
pub mod support;
