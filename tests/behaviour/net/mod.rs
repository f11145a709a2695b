//! Replication and remote calls.

mod attachment;
mod datagrams;
mod model;
mod remote_calls;
mod replication;
mod saves;
pub mod support;
