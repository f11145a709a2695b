//! Who may connect.

use super::{PROTOCOL, failed, since_1970};
use std::net::SocketAddr;
use std::time::Duration;
use uobject_core::{Result, error};

/// How long netcode waits on a silent connection.
const TIMEOUT_SECONDS: i32 = 15;

/// The secret that a server shares with whatever hands out its tokens. No client may have it.
#[derive(Clone)]
pub struct PrivateKey([u8; 32]);

/// Lets one player connect to one server, and holds the keys of that connection. Give it to the
/// client over a channel that is secure already.
#[derive(Clone)]
pub struct ConnectToken(pub(super) renetcode::ConnectToken);

impl PrivateKey {
    /// A new key, from the system's source of randomness.
    pub fn generate() -> Self {
        Self(renetcode::generate_random_bytes())
    }

    /// A key that was stored.
    pub fn from_bytes(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }

    /// The key, to store it.
    pub fn to_bytes(&self) -> [u8; 32] {
        self.0
    }

    /// A token for a player, who must use it within `lifetime`. A server has one connection for each player.
    pub fn token(
        &self,
        player: u64,
        server: SocketAddr,
        lifetime: Duration,
    ) -> Result<ConnectToken> {
        let seconds = lifetime.as_secs().min(u32::MAX.into());
        renetcode::ConnectToken::generate(
            since_1970(),
            PROTOCOL,
            seconds,
            player,
            TIMEOUT_SECONDS,
            vec![server],
            None,
            &self.0,
        )
        .map(ConnectToken)
        .map_err(failed)
    }
}

impl ConnectToken {
    /// Reads what [`to_bytes`](Self::to_bytes) gave.
    pub fn from_bytes(mut bytes: &[u8]) -> Result<Self> {
        let token = renetcode::ConnectToken::read(&mut bytes)
            .map_err(|error| error!(Corrupt, "this is no connect token: {error}"))?;
        token.server_addresses[0]
            .ok_or_else(|| error!(Corrupt, "the connect token names no server"))?;
        Ok(Self(token))
    }

    /// The token, to send it to its player.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.0.write(&mut bytes).expect("a list grows");
        bytes
    }
}

impl std::fmt::Debug for PrivateKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("PrivateKey").finish_non_exhaustive()
    }
}

impl std::fmt::Debug for ConnectToken {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ConnectToken").field("player", &self.0.client_id).finish_non_exhaustive()
    }
}
