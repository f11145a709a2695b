//! Replication and remote calls. Depend on the `uobject` crate with its feature `net`, not on this one.
#![forbid(unsafe_code)]

mod calls;
mod client;
mod codec;
mod layout;
mod link;
mod player_subsystems;
mod players;
mod protocol;
mod server;
mod settings;
mod slices;
mod tree;
mod udp;
mod wire;

pub use client::Client;
pub use player_subsystems::PlayerSubsystem;
pub use players::{Controller, Pawn, RuntimePlayers};
pub use server::{ConnectionId, Server, ServerEvent};
pub use settings::NetSettings;
pub use udp::{ConnectToken, PrivateKey, UdpClient, UdpServer};
