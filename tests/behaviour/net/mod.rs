//! Replication and remote calls.

mod attachment;
mod datagrams;
mod model;
mod remote_calls;
mod replication;
mod saves;
mod smoothness;
pub mod support;
mod travel;
