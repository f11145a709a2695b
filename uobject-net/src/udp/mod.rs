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
    uobject_core::support::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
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

/// renetcode2 trusts the length and the value of the sequence number before it has checked the packet's signature.
fn has_valid_header(packet: &[u8]) -> bool {
    const SIGNATURE_BYTES: usize = 16;
    let Some((prefix, rest)) = packet.split_first() else { return false };
    let length = usize::from(prefix >> 4);
    // Its guard against replays adds 256 to the number.
    length <= 8 && rest.len() >= length + SIGNATURE_BYTES && !(length == 8 && rest[7] == u8::MAX)
}

fn receive_all(socket: &UdpSocket, mut take: impl FnMut(&mut [u8], SocketAddr)) -> Result<()> {
    // Room for any datagram, since Windows fails on one that does not fit.
    let mut buffer = [0; 1 << 16];
    for _ in 0..MOST_PACKETS_PER_TICK {
        match socket.recv_from(&mut buffer) {
            Ok((length, address)) if has_valid_header(&buffer[..length]) => {
                take(&mut buffer[..length], address)
            }
            Ok(_) => {}
            Err(error) if error.kind() == WouldBlock => break,
            Err(error)
                if matches!(error.kind(), ConnectionRefused | ConnectionReset | Interrupted) => {}
            Err(error) => return Err(failed(error)),
        }
    }
    Ok(())
}
