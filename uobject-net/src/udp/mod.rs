//! Carries packets over UDP, with the netcode protocol's connect tokens and encryption.

mod client;
mod server;
mod token;

pub use client::UdpClient;
pub use server::UdpServer;
pub use token::{ConnectToken, PrivateKey};

use std::io::ErrorKind::{ConnectionRefused, ConnectionReset, Interrupted, WouldBlock};
use std::net::{SocketAddr, UdpSocket};
use std::time::{Duration, SystemTime};
use uobject_core::{Error, Result, error};

/// Tells our packets from those of other programs that use netcode.
const PROTOCOL: u64 = u64::from_le_bytes(*b"uobject\0");
/// So that no flood holds up a tick for ever.
const MOST_PACKETS_PER_TICK: usize = 10_000;

fn since_1970() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

fn failed(error: impl std::fmt::Display) -> Error {
    error!(Io, "{error}")
}

fn bind(address: SocketAddr) -> Result<UdpSocket> {
    let socket =
        UdpSocket::bind(address).and_then(|socket| socket.set_nonblocking(true).map(|()| socket));
    socket.map_err(|error| error!(Io, "cannot listen on {address}: {error}"))
}

/// A packet that cannot be sent is one more that is lost.
fn send(socket: &UdpSocket, packet: &[u8], address: SocketAddr) {
    _ = socket
        .send_to(packet, address)
        .inspect_err(|error| tracing::debug!("cannot send to {address}: {error}"));
}

fn receive_all(socket: &UdpSocket, mut take: impl FnMut(&mut [u8], SocketAddr)) -> Result<()> {
    // Room for any datagram, since Windows fails on one that does not fit.
    let mut buffer = [0; 1 << 16];
    for _ in 0..MOST_PACKETS_PER_TICK {
        match socket.recv_from(&mut buffer) {
            Ok((length, address)) => take(&mut buffer[..length], address),
            Err(error) if error.kind() == WouldBlock => break,
            Err(error)
                if matches!(error.kind(), ConnectionRefused | ConnectionReset | Interrupted) => {}
            Err(error) => return Err(failed(error)),
        }
    }
    Ok(())
}
