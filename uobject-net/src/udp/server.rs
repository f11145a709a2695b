//! A server on a socket.

use super::{PROTOCOL, PrivateKey, bind, failed, receive_all, send, since_1970};
use crate::link::checked_delta;
use crate::{ConnectionId, NetSettings, Server, ServerEvent};
use foldhash::{HashMap, HashSet};
use renetcode2::{
    NetcodeServer, ServerAuthentication, ServerConfig, ServerResult, ServerSocketConfig,
};
use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use uobject_core::{Obj, Result, Runtime};
use uobject_world::World;

/// A [`Server`] that listens on a UDP port.
pub struct UdpServer {
    netcode: NetcodeServer,
    peers: Peers,
}

struct Peers {
    server: Server,
    socket: Arc<UdpSocket>,
    by_player: HashMap<u64, ConnectionId>,
}

impl Peers {
    fn act_on(&mut self, result: ServerResult<'_, '_>) {
        match result {
            ServerResult::None
            | ServerResult::Error { .. }
            | ServerResult::ConnectionDenied { payload: None, .. } => {}
            ServerResult::PacketToSend { addr, payload, .. }
            | ServerResult::ConnectionAccepted { addr, payload, .. }
            | ServerResult::ConnectionDenied { addr, payload: Some(payload), .. } => {
                send(&self.socket, payload, addr)
            }
            ServerResult::Payload { client_id, payload } => {
                _ = self.by_player.get(&client_id).map(|&id| self.server.receive(id, payload))
            }
            ServerResult::ClientConnected { client_id, addr, payload, .. } => {
                self.by_player.insert(client_id, self.server.connect());
                send(&self.socket, payload, addr);
            }
            ServerResult::ClientDisconnected { client_id, addr, payload, .. } => {
                self.by_player
                    .remove(&client_id)
                    .inspect(|&id| self.server.disconnect(id, "the client has left"));
                payload.inspect(|payload| send(&self.socket, payload, addr));
            }
        }
    }
}

impl UdpServer {
    /// Lets anyone in who can reach the address, with keys that anyone can read. For a machine or a
    /// network that you trust.
    pub fn open(rt: &mut Runtime, world: Obj<World>, address: SocketAddr) -> Result<Self> {
        Self::new(rt, world, address, None, ServerAuthentication::Unsecure)
    }

    /// Lets in only clients with a token from this key, and encrypts all packets. The tokens must
    /// name the `public` address, or without one, [`address`](Self::address).
    pub fn secure(
        rt: &mut Runtime,
        world: Obj<World>,
        address: SocketAddr,
        public: Option<SocketAddr>,
        key: &PrivateKey,
    ) -> Result<Self> {
        Self::new(
            rt,
            world,
            address,
            public,
            ServerAuthentication::Secure { private_key: key.to_bytes() },
        )
    }

    fn new(
        rt: &mut Runtime,
        world: Obj<World>,
        address: SocketAddr,
        public: Option<SocketAddr>,
        authentication: ServerAuthentication,
    ) -> Result<Self> {
        let socket = bind(address)?;
        let max_clients = NetSettings::of(rt).max_connections.min(1024) as usize;
        let public_addresses =
            vec![public.map_or_else(|| socket.local_addr(), Ok).map_err(failed)?];
        let config = ServerConfig {
            current_time: since_1970(),
            max_clients,
            protocol_id: PROTOCOL,
            // Tokens from before the server started are good too.
            max_token_lifetime: 0,
            sockets: vec![ServerSocketConfig::new(public_addresses)],
            authentication,
        };
        Ok(Self {
            netcode: NetcodeServer::new(config),
            peers: Peers {
                server: Server::new(rt, world)?,
                socket: socket.into(),
                by_player: HashMap::default(),
            },
        })
    }

    /// Where it listens, which tells the port if that was 0.
    pub fn address(&self) -> Result<SocketAddr> {
        self.peers.socket.local_addr().map_err(failed)
    }

    /// The player that a connection's token was made for.
    pub fn player(&self, connection: ConnectionId) -> Option<u64> {
        self.peers.by_player.iter().find(|known| *known.1 == connection).map(|known| *known.0)
    }

    /// Receives, does [`Server::tick`], and sends.
    pub fn tick(&mut self, rt: &mut Runtime, delta: f32) -> Result<Vec<ServerEvent>> {
        let Self { netcode, peers } = self;
        checked_delta(delta)?;
        // Tokens expire by the clock, whatever the game's ticks add up to.
        netcode.update(since_1970().saturating_sub(netcode.current_time()));
        let socket = peers.socket.clone();
        receive_all(&socket, |packet, address| {
            peers.act_on(netcode.process_packet(0, address, packet))
        })?;
        for (slot, player) in netcode.clients_id_with_slots() {
            peers.act_on(netcode.update_client(slot, player));
            peers.act_on(netcode.generate_client_ping(slot, player));
        }
        let events = peers.server.tick(rt, delta);
        let open: HashSet<_> = peers.server.connections().collect();
        for (slot, player) in netcode.clients_id_with_slots() {
            let Some(&connection) = peers.by_player.get(&player) else { continue };
            for packet in peers.server.packets(connection) {
                _ = netcode
                    .generate_payload_packet(slot, player, &packet)
                    .map(|(_, address, packet)| send(&socket, packet, address));
            }
            if !open.contains(&connection) {
                peers.act_on(netcode.disconnect(player));
            }
        }
        events
    }
}

impl std::ops::Deref for UdpServer {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.peers.server
    }
}

impl std::ops::DerefMut for UdpServer {
    fn deref_mut(&mut self) -> &mut Server {
        &mut self.peers.server
    }
}

impl Drop for UdpServer {
    fn drop(&mut self) {
        self.netcode
            .clients_id()
            .into_iter()
            .for_each(|player| self.peers.act_on(self.netcode.disconnect(player)));
    }
}

/// Leaves out the keys.
impl std::fmt::Debug for UdpServer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("UdpServer").field("socket", &self.peers.socket).finish_non_exhaustive()
    }
}
