//! Who may connect.

use super::{PROTOCOL, failed, since_1970};
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Duration;
use uobject_core::{Result, error};

/// Turns netcode's own timeout off, since `NetSettings` has one.
const NO_TIMEOUT: i32 = -1;
/// netcode lets each of its tokens connect once, since a second connection would use the same keys and nonces.
pub(super) const CONNECTIONS: usize = 8;

/// The secret that a server shares with whatever hands out its tokens. No client may have it.
#[derive(Clone)]
pub struct PrivateKey([u8; 32]);

/// Lets one player connect to one server up to eight times, and holds the keys of those connections. Give it to the
/// client over a channel that is secure already.
#[derive(Clone)]
pub struct ConnectToken {
    pub(super) all: Arc<[renetcode2::ConnectToken]>,
    /// How many a server is known to have seen. Clones share it.
    pub(super) used: Arc<AtomicUsize>,
}

impl PrivateKey {
    /// A new key, from the system's source of randomness.
    pub fn generate() -> Self {
        Self(renetcode2::generate_random_bytes())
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
        let generate = |_| {
            renetcode2::ConnectToken::generate(
                since_1970(),
                PROTOCOL,
                seconds,
                player,
                NO_TIMEOUT,
                0,
                vec![server],
                None,
                &self.0,
            )
        };
        let all = (0..CONNECTIONS).map(generate).collect::<Result<_, _>>().map_err(failed)?;
        Ok(ConnectToken { all, used: Arc::default() })
    }
}

impl ConnectToken {
    /// Reads what [`to_bytes`](Self::to_bytes) gave.
    pub fn from_bytes(mut bytes: &[u8]) -> Result<Self> {
        let read = |_| {
            let token = renetcode2::ConnectToken::read(&mut bytes)
                .map_err(|error| error!(Corrupt, "this is no connect token: {error}"))?;
            let is_whole = token.server_addresses[0].is_some()
                && token.create_timestamp <= token.expire_timestamp;
            is_whole
                .then_some(token)
                .ok_or_else(|| error!(Corrupt, "the connect token names no server, or no lifetime"))
        };
        Ok(Self { all: (0..CONNECTIONS).map(read).collect::<Result<_>>()?, used: Arc::default() })
    }

    /// The token, to send it to its player.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.all.iter().for_each(|token| token.write(&mut bytes).expect("a list grows"));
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
        f.debug_struct("ConnectToken")
            .field("player", &self.all[0].client_id)
            .finish_non_exhaustive()
    }
}
