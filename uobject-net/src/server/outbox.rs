//! Packs one connection's messages, within its budget, and remembers which are on their way.

use super::Clock;
use super::replica::Changes;
use super::replicas::Index;
use crate::link::{DOWN_BACKLOG, HEARTBEAT, Link, RELIABLE, UNRELIABLE};
use crate::protocol::{NetId, Stamp, loose};
use crate::wire::Put;
use std::collections::VecDeque;
use uobject_core::Result;

/// With its headers, a message of this size is one packet.
const LARGEST_MESSAGE: usize = 1160;
/// The seconds of bandwidth that can be saved up.
const BURST: f64 = 0.1;

pub(super) struct Flight {
    sequence: u64,
    time: f64,
    pub(super) stamp: Stamp,
    pub(super) actors: Vec<Index>,
}

#[derive(Default)]
pub(super) struct Outbox {
    /// The bytes that may still be sent. A large message overdraws it.
    allowance: f64,
    /// The same for unreliable calls, which get half at most, so that they starve no actor.
    call_allowance: f64,
    reliable: Vec<u8>,
    reliable_count: u64,
    /// The last reliable message that unreliable ones build on.
    required: u64,
    /// This tick's unreliable messages, each with its kind and its actors.
    loose: Vec<(u8, Vec<u8>, Vec<Index>)>,
    last_id: NetId,
    sequence: u64,
    last_sent: f64,
    flights: VecDeque<Flight>,
}

impl Outbox {
    pub(super) fn earn(&mut self, link: &Link, bandwidth: u32, delta: f64) {
        let burst = f64::from(bandwidth) * BURST.max(delta);
        let earned = f64::from(bandwidth) * delta;
        self.allowance = burst.min(self.allowance + earned);
        self.call_allowance = (burst / 2.0).min(self.call_allowance + earned / 2.0);
        // Actors can wait for a slow client, and leave the rest of the backlog to calls, which cannot.
        let free =
            link.channels.channel_available_memory(RELIABLE) as f64 - (DOWN_BACKLOG / 2) as f64;
        self.allowance = self.allowance.min(free);
    }

    pub(super) fn has_room(&self) -> bool {
        self.allowance > 0.0
    }

    pub(super) fn surely_fits(&self, updates: usize) -> bool {
        (updates * LARGEST_MESSAGE) as f64 <= self.allowance
    }

    pub(super) fn reliably(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        let before = self.reliable.len();
        write(&mut self.reliable);
        self.allowance -= (self.reliable.len() - before) as f64;
    }

    pub(super) fn structure(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        self.reliably(write);
        if !self.reliable.is_empty() {
            self.required = self.reliable_count + 1;
        }
    }

    /// As [`structure`](Self::structure), unless that is more than one actor may take. Gives the size then.
    pub(super) fn actor(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Result<(), usize> {
        let before = (self.reliable.len(), self.allowance, self.required);
        self.structure(write);
        let size = self.reliable.len() - before.0;
        if size > crate::link::LARGEST_ACTOR {
            self.reliable.truncate(before.0);
            (_, self.allowance, self.required) = before;
            return Err(size);
        }
        Ok(())
    }

    /// False if they are too large for a packet.
    #[inline]
    pub(super) fn changes(&mut self, index: Index, changes: &Changes) -> bool {
        let size = changes.bytes.len();
        if size > LARGEST_MESSAGE {
            return false;
        }
        if !self.loose.last().is_some_and(|(kind, bytes, _)| {
            *kind == loose::CHANGES && bytes.len() + size <= LARGEST_MESSAGE
        }) {
            self.loose.push((
                loose::CHANGES,
                Vec::with_capacity(LARGEST_MESSAGE + 16),
                Vec::with_capacity(80),
            ));
            self.last_id = 0;
        }
        let (_, bytes, actors) = self.loose.last_mut().expect("just checked");
        bytes.signed(
            i128::from(changes.first)
                - i128::from(std::mem::replace(&mut self.last_id, changes.last)),
        );
        bytes.extend_from_slice(&changes.bytes);
        actors.push(index);
        self.allowance -= (size + 1) as f64;
        true
    }

    pub(super) fn unreliable_call(&mut self, call: &[u8]) {
        if self.call_allowance > 0.0 {
            self.call_allowance -= call.len() as f64;
            self.allowance -= call.len() as f64;
            self.loose.push((loose::CALL, call.into(), Vec::new()));
        }
    }

    pub(super) fn flush(&mut self, link: &mut Link, clock: Clock) -> Result<()> {
        if !self.reliable.is_empty() {
            let mut message = Vec::new();
            message.number(clock.now);
            message.number(clock.units());
            message.extend(std::mem::take(&mut self.reliable));
            self.reliable_count += 1;
            link.send_reliably(message)?;
        }
        if self.loose.is_empty() && clock.time >= self.last_sent + HEARTBEAT {
            self.loose.push((loose::CHANGES, Vec::new(), Vec::new()));
        }
        for (kind, body, actors) in self.loose.drain(..) {
            (self.sequence, self.last_sent) = (self.sequence + 1, clock.time);
            let mut message = Vec::with_capacity(body.len() + 16);
            message.push(kind);
            [self.sequence, clock.now.into(), clock.units(), self.required]
                .into_iter()
                .for_each(|number| message.number(number));
            message.extend_from_slice(&body);
            link.channels.send_message(UNRELIABLE, message);
            self.flights.push_back(Flight {
                sequence: self.sequence,
                time: clock.time,
                stamp: clock.now,
                actors,
            });
        }
        Ok(())
    }

    /// The tick and the actors of a message that has arrived.
    pub(super) fn land(&mut self, sequence: u64) -> Option<(Stamp, Vec<Index>)> {
        let position = sequence.checked_sub(self.flights.front()?.sequence)?;
        self.flights
            .get_mut(position.try_into().ok()?)
            .map(|flight| (flight.stamp, std::mem::take(&mut flight.actors)))
    }

    pub(super) fn overdue(&mut self, sent_before: f64) -> Option<Flight> {
        self.flights.pop_front_if(|flight| flight.time < sent_before)
    }
}
