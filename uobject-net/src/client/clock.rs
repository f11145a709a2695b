//! What a client knows of its server's time.

use crate::protocol::Stamp;

/// The weight of a new sample.
const WEIGHT: f64 = 0.05;
/// A difference of more seconds than this is a jump, and is not smoothed.
const JUMP: f64 = 0.5;
/// How much faster or slower than real time the drawn time may run.
const SLEW: f64 = 0.1;

#[derive(Default)]
pub(super) struct ServerClock {
    own: f64,
    /// The server's clock in a message that arrives now, less our own.
    offset: Option<f64>,
    jitter: f64,
    newest: (Stamp, f64),
    /// The seconds between two of the server's ticks.
    pub(super) tick: f64,
    /// The time of the server's world, less its clock.
    pub(super) world_offset: f64,
    /// The server's clock as other actors are drawn.
    pub(super) drawn: f64,
}

impl ServerClock {
    /// Takes the time of a message that has just come.
    pub(super) fn note(&mut self, stamp: Stamp, time: f64) {
        let sample = time - self.own;
        let offset = self.offset.get_or_insert(sample);
        match sample - *offset {
            error if error.abs() <= JUMP => {
                *offset += error * WEIGHT;
                self.jitter += (error.abs() - self.jitter) * WEIGHT;
            }
            // An old message may be very late.
            _ if stamp > self.newest.0 => *offset = sample,
            _ => {}
        }
        if stamp > self.newest.0 {
            let tick = ((time - self.newest.1) / f64::from(stamp - self.newest.0)).clamp(0.0, JUMP);
            self.tick += (tick - self.tick) * if self.newest.0 == 0 { 1.0 } else { WEIGHT * 4.0 };
            self.newest = (stamp, time);
        }
    }

    /// Actors are drawn at least `delay` behind the newest message, and enough more to bridge a lost one.
    pub(super) fn advance(&mut self, delta: f64, delay: f64) {
        self.own += delta;
        let wanted = self.own + self.offset.unwrap_or_default()
            - delay.max(self.tick * 3.0)
            - self.jitter * 2.0;
        self.drawn += delta;
        self.drawn += match wanted - self.drawn {
            error if error.abs() > JUMP => error,
            error => error.clamp(-SLEW * delta, SLEW * delta),
        };
    }

    /// The time of the server's world now.
    pub(super) fn world_time(&self, round_trip: f64) -> Option<f64> {
        Some(self.own + self.offset? + round_trip / 2.0 + self.world_offset)
    }
}
