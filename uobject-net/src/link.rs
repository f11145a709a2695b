//! A reliable and an unreliable channel over packets that may be lost, doubled or late.

use crate::slices::Slices;
use renet::{ChannelConfig, ConnectionConfig, RenetClient, SendType};
use std::time::Duration;
use uobject_core::{Result, bail, error};

pub(crate) const UNRELIABLE: u8 = 0;
pub(crate) const RELIABLE: u8 = 1;
/// The most bytes that may wait to be acknowledged, on a server and on a client.
pub(crate) const DOWN_BACKLOG: usize = 4 << 20;
pub(crate) const UP_BACKLOG: usize = 256 << 10;
/// What a server sends of one actor, and of one call. Actors keep to half of the backlog, and then one more.
pub(crate) const LARGEST_ACTOR: usize = DOWN_BACKLOG / 2 - (64 << 10);
pub(crate) const LARGEST_CALL: usize = LARGEST_ACTOR;
pub(crate) const LARGEST_PACKET: usize = renetcode2::NETCODE_MAX_PAYLOAD_BYTES;
/// What a packet costs besides its bytes.
pub(crate) const PER_PACKET: usize = 32;
/// The seconds between two signs of life.
pub(crate) const HEARTBEAT: f64 = 0.25;
const RESEND: Duration = Duration::from_millis(200);
/// The seconds of its rate that a link can save up.
const BURST: f64 = 0.25;

pub(crate) struct Link {
    pub(crate) channels: RenetClient,
    /// The seconds since the last packet.
    silence: f64,
    is_broken: bool,
    slices: Slices,
    /// The bytes in a second, resent ones included, and how many may be sent now.
    rate: f64,
    credit: f64,
}

pub(crate) fn checked_delta(delta: f32) -> Result<Duration> {
    Duration::try_from_secs_f32(delta)
        .map_err(|_| error!(InvalidOperation, "a tick cannot last {delta} seconds"))
}

impl Link {
    pub(crate) fn new(outgoing: usize, incoming: usize, bytes_per_tick: u64, rate: f64) -> Self {
        let channels = |max_memory_usage_bytes| {
            let kinds = [
                (UNRELIABLE, SendType::Unreliable),
                (RELIABLE, SendType::ReliableOrdered { resend_time: RESEND }),
            ];
            kinds
                .map(|(channel_id, send_type)| ChannelConfig {
                    channel_id,
                    max_memory_usage_bytes,
                    send_type,
                })
                .into()
        };
        // A receiver rounds a long message up to whole packets.
        let mut channels = RenetClient::new(ConnectionConfig {
            available_bytes_per_tick: bytes_per_tick,
            client_channels_config: channels(outgoing),
            server_channels_config: channels(incoming * 2),
        });
        channels.set_connected();
        Self {
            channels,
            silence: 0.0,
            is_broken: false,
            slices: Slices::default(),
            rate,
            credit: rate * BURST,
        }
    }

    pub(crate) fn receive(&mut self, packet: &[u8]) {
        self.silence = 0.0;
        match self.slices.check(packet).filter(|_| !self.is_broken) {
            Some(packet) => self.channels.process_packet(&packet),
            None => self.is_broken = true,
        }
        // Nothing more is noted of a connection that renet has ended.
        if self.channels.is_disconnected() {
            self.slices = Slices::default();
        }
    }

    pub(crate) fn next_message(&mut self, channel: u8) -> Option<renet::Bytes> {
        self.channels
            .receive_message(channel)
            .inspect(|_| _ = (channel == RELIABLE).then(|| self.slices.note_delivery()))
    }

    pub(crate) fn advance(&mut self, delta: Duration, timeout: Duration) -> Result<()> {
        if self.is_broken {
            bail!(Corrupt, "a malformed packet");
        }
        if let Some(reason) = self.channels.disconnect_reason() {
            bail!(Corrupt, "a malformed or oversized packet: {reason}");
        }
        if self.silence > timeout.as_secs_f64() {
            bail!(Io, "the other side has been silent for {timeout:?}");
        }
        self.silence += delta.as_secs_f64();
        self.credit = (self.rate * BURST).min(self.credit + self.rate * delta.as_secs_f64());
        self.channels.update(delta);
        Ok(())
    }

    /// Nothing, until what was last sent has been paid for.
    pub(crate) fn packets(&mut self) -> Vec<Vec<u8>> {
        let packets =
            if self.credit > 0.0 { self.channels.get_packets_to_send() } else { Vec::new() };
        self.credit -= packets.iter().map(|packet| packet.len() + PER_PACKET).sum::<usize>() as f64;
        packets
    }

    pub(crate) fn send_reliably(&mut self, message: Vec<u8>) -> Result<()> {
        if !self.channels.can_send_message(RELIABLE, message.len()) {
            let (size, room) = (message.len(), self.channels.channel_available_memory(RELIABLE));
            bail!(
                LimitExceeded,
                "the connection has stalled, or too much is sent at once: {size} bytes must go reliably, and there is room for {room}"
            );
        }
        self.channels.send_message(RELIABLE, message);
        Ok(())
    }
}

/// Tells an unreliable message that is new from one that was doubled or is very late.
#[derive(Default)]
pub(crate) struct Window {
    highest: u64,
    seen: u128,
}

impl Window {
    pub(crate) fn is_new(&mut self, sequence: u64) -> bool {
        let shift = |bits: u128, by: u64| if by < 128 { bits << by } else { 0 };
        self.seen = shift(self.seen, sequence.saturating_sub(self.highest));
        self.highest = self.highest.max(sequence);
        let bit = shift(1, self.highest - sequence) & !self.seen;
        self.seen |= bit;
        bit != 0
    }
}
