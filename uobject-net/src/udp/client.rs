//! A client on a socket.

use super::token::CONNECTIONS;
use super::{ConnectToken, PrivateKey, bind, failed, receive_all, send, since_1970};
use crate::{Client, Controller};
use renetcode2::{ClientAuthentication, NetcodeClient};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use uobject_core::{Obj, Result, Runtime, bail, error};
use uobject_world::World;

/// A [`Client`] that talks to a [`UdpServer`](crate::UdpServer). Dropping it tells the server.
pub struct UdpClient {
    client: Client,
    netcode: NetcodeClient,
    socket: UdpSocket,
    token: ConnectToken,
    /// Which of the token's connections it is trying, and since when. `None` once the server has answered.
    attempt: Option<(usize, Duration)>,
}

/// A server says nothing to a token that it has seen before, so after this long the next is tried.
const PATIENCE: Duration = Duration::from_secs(1);

fn connect(token: &ConnectToken, position: usize) -> Result<NetcodeClient> {
    let connect_token = token.all.get(position).cloned();
    let connect_token = connect_token.ok_or_else(|| {
        error!(InvalidOperation, "the token has connected {CONNECTIONS} times: get a new one")
    })?;
    NetcodeClient::new(since_1970(), ClientAuthentication::Secure { connect_token }).map_err(failed)
}

impl UdpClient {
    /// Starts to connect to a server that is [`open`](crate::UdpServer::open).
    pub fn open(rt: &mut Runtime, world: Obj<World>, server: SocketAddr) -> Result<Self> {
        let client_id = u64::from_le_bytes(renetcode2::generate_random_bytes());
        // An open server's key is all zeros.
        let token =
            PrivateKey::from_bytes([0; 32]).token(client_id, server, Duration::from_secs(300))?;
        Self::secure(rt, world, token)
    }

    /// Starts to connect to the [`secure`](crate::UdpServer::secure) server that the token names.
    pub fn secure(rt: &mut Runtime, world: Obj<World>, token: ConnectToken) -> Result<Self> {
        let first = token.used.load(Relaxed);
        let netcode = connect(&token, first)?;
        let own: IpAddr = match netcode.server_addr().ip() {
            server if server.is_loopback() => server,
            IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
            IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
        };
        let attempt = Some((first, since_1970()));
        Ok(Self {
            socket: bind((own, 0).into())?,
            netcode,
            token,
            attempt,
            client: Client::new(rt, world)?,
        })
    }

    /// As [`Client::controller`].
    pub fn controller(&self) -> Option<Obj<Controller>> {
        self.client.controller()
    }

    /// Receives, does [`Client::tick`], and sends.
    pub fn tick(&mut self, rt: &mut Runtime, delta: f32) -> Result<()> {
        let Self { client, netcode, socket, token, attempt } = self;
        receive_all(socket, |packet, address| {
            if address == netcode.server_addr() {
                attempt.take().map(|it| token.used.fetch_max(it.0 + 1, Relaxed));
                netcode.process_packet(packet).inspect(|packet| client.receive(packet));
            }
        })?;
        if let Some((position, _)) =
            attempt.filter(|it| it.0 + 1 < CONNECTIONS && since_1970() > it.1 + PATIENCE)
        {
            (*netcode, *attempt) =
                (connect(token, position + 1)?, Some((position + 1, since_1970())));
        }
        netcode.update(since_1970().saturating_sub(netcode.current_time()));
        netcode.generate_ping().inspect(|(packet, address)| send(socket, packet, *address));
        client.tick(rt, delta).map_err(|error| match attempt {
            Some(_) => error.while_doing(format_args!(
                "{} has not answered: it is not running, the player is connected already, or the token has expired, is used up or is for another key",
                netcode.server_addr()
            )),
            None => error,
        })?;
        if let Some(reason) = netcode.disconnect_reason() {
            bail!(Io, "there is no connection to {}: {reason}", netcode.server_addr());
        }
        for packet in if netcode.is_connected() { client.packets() } else { Vec::new() } {
            _ = netcode
                .generate_payload_packet(&packet)
                .map(|(address, packet)| send(socket, packet, address));
        }
        Ok(())
    }
}

impl Drop for UdpClient {
    fn drop(&mut self) {
        _ = self.netcode.disconnect().map(|(address, packet)| send(&self.socket, packet, address));
    }
}

/// Leaves out the keys.
impl std::fmt::Debug for UdpClient {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("UdpClient")
            .field("client", &self.client)
            .field("socket", &self.socket)
            .finish_non_exhaustive()
    }
}
