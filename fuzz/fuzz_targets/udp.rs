//! Plays an honest session over loopback sockets, through a relay that lets the input damage,
//! repeat and invent datagrams in both directions.

#![no_main]

use std::net::{SocketAddr, UdpSocket};
use uobject::net::{UdpClient, UdpServer};
use uobject::prelude::*;

/// Each edit is the datagram's number, an offset and a byte. It changes that byte, cuts the
/// datagram there, or replaces the datagram by the rest of the input.
fn edited(mut datagram: Vec<u8>, number: u8, edits: &[u8]) -> Vec<u8> {
    for (position, edit) in edits.chunks_exact(3).enumerate().filter(|it| it.1[0] % 16 == number) {
        let offset = usize::from(edit[1]) % datagram.len().max(1);
        match edit[0] / 64 {
            0 | 1 => datagram.iter_mut().skip(offset).take(1).for_each(|it| *it = edit[2]),
            2 => datagram.truncate(offset),
            _ => datagram = edits[position * 3 + 1..].to_vec(),
        }
    }
    datagram
}

fn play(edits: &[u8]) -> uobject::Result<()> {
    let (mut host, mut guest, mut number) = (Runtime::new()?, Runtime::new()?, 0);
    let (world, copy) = (host.create_world("/Game/Den")?, guest.create_world("/Game/Den")?);
    let loopback = SocketAddr::from(([127, 0, 0, 1], 0));
    let (relay, key) = (UdpSocket::bind(loopback)?, uobject::net::PrivateKey::from_bytes([7; 32]));
    relay.set_nonblocking(true)?;
    let mut server =
        UdpServer::secure(&mut host, world, loopback, Some(relay.local_addr()?), &key)?;
    let token = key.token(1, relay.local_addr()?, std::time::Duration::from_secs(60))?;
    let (mut client, mut client_address) = (UdpClient::secure(&mut guest, copy, token)?, loopback);
    let mut buffer = [0; 2000];
    for _ in 0..8 {
        _ = client.tick(&mut guest, 0.05);
        server.tick(&mut host, 0.05)?;
        while let Ok((length, from)) = relay.recv_from(&mut buffer) {
            let is_up = from != server.address()?;
            client_address = if is_up { from } else { client_address };
            let to = if is_up { server.address()? } else { client_address };
            // The whole one follows, so that the session gets past its handshake.
            relay.send_to(&edited(buffer[..length].to_vec(), number, edits), to)?;
            relay.send_to(&buffer[..length], to)?;
            number = (number + 1) % 16;
        }
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|edits: &[u8]| play(edits).unwrap());
