//! One client, from connecting to disconnecting.

use super::Clock;
use super::incoming::{self, Meter};
use super::moves::Moves;
use super::outbox::Outbox;
use super::replicas::Replicas;
use super::view::View;
use crate::NetSettings;
use crate::link::{DOWN_BACKLOG, Link, RELIABLE, UNRELIABLE, UP_BACKLOG};
use crate::protocol::{down, loose, up};
use crate::wire::{Put, Reader, malformed};
use uobject_core::{Error, Result, Runtime, bail};

/// How often the reason is sent, since any packet may be lost.
const FAREWELLS: u8 = 12;
const LONGEST_REASON: usize = 250;
/// The seconds by which the world's time may drift from the clock before a client is told.
const LARGEST_DRIFT: f64 = 0.02;

pub(super) struct Connection {
    pub(super) link: Link,
    pub(super) meter: Meter,
    pub(super) out: Outbox,
    /// Once its greeting is accepted, and until it is closed.
    pub(super) view: Option<View>,
    /// Why it ends. The next tick reports that.
    pub(super) failure: Option<Error>,
    pub(super) farewells: u8,
    opened: f64,
    moves: Moves,
    /// The time of the world less the clock, as the client was last told.
    world_offset: f64,
}

fn link(settings: &NetSettings) -> Link {
    // As much again for headers, calls and what is resent.
    let rate = (u64::from(settings.bandwidth) * 2).max(128 << 10);
    Link::new(DOWN_BACKLOG, UP_BACKLOG, rate / 4, rate as f64)
}

impl Connection {
    pub(super) fn new(settings: &NetSettings, time: f64) -> Self {
        let (meter, out) = Default::default();
        Self {
            link: link(settings),
            meter,
            out,
            view: None,
            failure: None,
            farewells: 0,
            opened: time,
            moves: Moves::default(),
            world_offset: 0.0,
        }
    }

    pub(super) fn is_open(&self) -> bool {
        self.failure.is_none()
    }

    pub(super) fn advance(
        &mut self,
        settings: &NetSettings,
        delta: std::time::Duration,
    ) -> Result<()> {
        self.meter.drain(settings, delta.as_secs_f64())?;
        self.link.advance(delta, settings.timeout)?;
        self.moves.advance(delta.as_secs_f64());
        self.out.earn(&self.link, settings.bandwidth, delta.as_secs_f64());
        Ok(())
    }

    pub(super) fn note(&mut self, result: Result<()>) {
        self.failure = self.failure.take().or(result.err());
    }

    /// Says whether a new client has been accepted.
    pub(super) fn greet(
        &mut self,
        rt: &Runtime,
        replicas: &mut Replicas,
        settings: &NetSettings,
        clock: Clock,
    ) -> Result<bool> {
        let Some(message) = self.link.next_message(RELIABLE) else {
            if clock.time > self.opened + settings.timeout.as_secs_f64() {
                bail!(Io, "the client has sent no greeting for {:?}", settings.timeout);
            }
            return Ok(false);
        };
        match message.split_first() {
            Some((&up::HELLO, rest)) => {
                incoming::hello(rt, &mut replicas.layouts, Reader(rest)).map(|()| true)
            }
            _ => Err(malformed("it is no greeting")),
        }
    }

    /// Runs the client's calls, and takes its acknowledgements.
    pub(super) fn listen(
        &mut self,
        rt: &mut Runtime,
        replicas: &Replicas,
        settings: &NetSettings,
        clock: Clock,
    ) -> Result<()> {
        let Some(view) = &mut self.view else { return Ok(()) };
        for channel in [RELIABLE, UNRELIABLE] {
            while let Some(message) = self.link.next_message(channel) {
                let mut input = Reader(&message);
                let is_new = channel == RELIABLE || self.meter.window.is_new(input.number()?);
                match input.byte()? {
                    up::CALL if is_new => {
                        self.meter.call(settings, message.len())?;
                        incoming::call(rt, replicas, view, input, None)?;
                    }
                    up::CALL => {}
                    up::MOVES => self.moves.receive(input, &mut self.meter, settings)?,
                    up::ACKNOWLEDGE => {
                        while !input.is_empty() {
                            self.out
                                .land(input.number()?)
                                .inspect(|(stamp, actors)| view.acknowledge(actors, *stamp));
                        }
                    }
                    _ => return Err(malformed("it is of no known kind")),
                }
            }
        }
        while let Some(next) = self.moves.next() {
            incoming::call(rt, replicas, view, Reader(&next.call), Some(next.number))?;
        }
        let round_trip =
            std::time::Duration::try_from_secs_f64(self.link.channels.rtt()).unwrap_or_default();
        if clock.is_sweep
            && rt
                .get(view.controller)
                .is_some_and(|it| it.round_trip.abs_diff(round_trip).as_millis() > 0)
        {
            rt[view.controller].round_trip = round_trip;
        }
        let patience = (self.link.channels.rtt() * 1.5 + 0.1).min(settings.timeout.as_secs_f64());
        while let Some(flight) = self.out.overdue(clock.time - patience) {
            view.retry(&flight.actors, flight.stamp);
        }
        Ok(())
    }

    pub(super) fn announce_time(&mut self, world_offset: f64) {
        if self.view.is_some() && (world_offset - self.world_offset).abs() > LARGEST_DRIFT {
            self.world_offset = world_offset;
            self.out.reliably(|out| {
                out.extend([down::WORLD_TIME].into_iter().chain(world_offset.to_le_bytes()))
            });
        }
    }

    /// Lets go of all that waits, and sends the reason. False once that has been done often enough.
    pub(super) fn send_disconnect(&mut self, settings: &NetSettings) -> bool {
        let Some(reason) = &self.failure else { return true };
        let mut message = vec![loose::BYE];
        message.blob(reason.to_string().chars().take(LONGEST_REASON).collect::<String>());
        (self.link, self.out) = (link(settings), Outbox::default());
        self.link.channels.send_message(UNRELIABLE, message);
        self.farewells += 1;
        self.farewells <= FAREWELLS
    }
}
