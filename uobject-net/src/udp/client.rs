//! A client on a socket.

use super::{ConnectToken, PROTOCOL, bind, failed, receive_all, send, since_1970};
use crate::{Client, Controller};
use renetcode::{ClientAuthentication, NetcodeClient};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use uobject_core::{Obj, Result, Runtime, bail};
use uobject_world::World;

/// A [`Client`] that talks to a [`UdpServer`](crate::UdpServer). Dropping it tells the server.
pub struct UdpClient {
    client: Client,
    netcode: NetcodeClient,
    socket: UdpSocket,
}

impl UdpClient {
    /// Starts to connect to a server that is [`open`](crate::UdpServer::open).
    pub fn open(rt: &mut Runtime, world: Obj<World>, server: SocketAddr) -> Result<Self> {
        let client_id = u64::from_le_bytes(renetcode::generate_random_bytes());
        Self::new(
            rt,
            world,
            ClientAuthentication::Unsecure {
                protocol_id: PROTOCOL,
                client_id,
                server_addr: server,
                user_data: None,
            },
        )
    }

    /// Starts to connect to the [`secure`](crate::UdpServer::secure) server that the token names.
    pub fn secure(rt: &mut Runtime, world: Obj<World>, token: ConnectToken) -> Result<Self> {
        Self::new(rt, world, ClientAuthentication::Secure { connect_token: token.0 })
    }

    fn new(
        rt: &mut Runtime,
        world: Obj<World>,
        authentication: ClientAuthentication,
    ) -> Result<Self> {
        let netcode = NetcodeClient::new(since_1970(), authentication).map_err(failed)?;
        let own: IpAddr = match netcode.server_addr().ip() {
            server if server.is_loopback() => server,
            IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
            IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
        };
        Ok(Self { socket: bind((own, 0).into())?, netcode, client: Client::new(rt, world)? })
    }

    /// As [`Client::controller`].
    pub fn controller(&self) -> Option<Obj<Controller>> {
        self.client.controller()
    }

    /// Receives, does [`Client::tick`], and sends.
    pub fn tick(&mut self, rt: &mut Runtime, delta: f32) -> Result<()> {
        let Self { client, netcode, socket } = self;
        receive_all(socket, |packet, address| {
            if address == netcode.server_addr() {
                netcode.process_packet(packet).inspect(|packet| client.receive(packet));
            }
        })?;
        netcode
            .update(since_1970().saturating_sub(netcode.current_time()))
            .inspect(|(packet, address)| send(socket, packet, *address));
        client.tick(rt, delta)?;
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
