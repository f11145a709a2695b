//! Runs a client's predicted calls at the pace at which it made them.
//!
//! They come in bursts, which others would see as jerks. The pace also keeps a client from moving
//! faster than time passes.

use super::incoming::Meter;
use crate::NetSettings;
use crate::wire::{Reader, malformed};
use std::collections::VecDeque;
use uobject_core::Result;

/// With more seconds of moves waiting than this, they run a little faster.
const ENOUGH_WAITING: f64 = 0.15;
const CATCHING_UP: f64 = 1.1;
/// Beyond this many seconds, the oldest are dropped.
const MOST_WAITING: f64 = 2.0;
const MOST_MOVES: usize = 4000;
/// A sum of frames can fall short of another by this many seconds.
const ROUNDING: f64 = 1e-4;

pub(super) struct Move {
    pub(super) number: u32,
    pub(super) call: Vec<u8>,
    seconds: f64,
}

#[derive(Default)]
pub(super) struct Moves {
    waiting: VecDeque<Move>,
    seconds: f64,
    received: u32,
    /// The seconds of moves that may run now.
    credit: f64,
}

impl Moves {
    pub(super) fn receive(
        &mut self,
        mut input: Reader<'_>,
        meter: &mut Meter,
        settings: &NetSettings,
    ) -> Result<()> {
        let mut number: u32 = input.number()?;
        while !input.is_empty() {
            let call = input.blob()?;
            number = number.checked_add(1).ok_or_else(|| malformed("a move has no number"))?;
            if number > self.received {
                meter.call(settings, call.len())?;
                // The last argument.
                let seconds = f32::from_le_bytes(
                    *call.last_chunk().ok_or_else(|| malformed("a move has no length"))?,
                );
                if !(seconds >= 0.0 && seconds.is_finite()) {
                    return Err(malformed("a move does not last zero seconds or more"));
                }
                self.waiting.push_back(Move { number, call: call.into(), seconds: seconds.into() });
                (self.received, self.seconds) = (number, self.seconds + f64::from(seconds));
            }
        }
        while self.waiting.len() > MOST_MOVES
            || self.seconds > MOST_WAITING && self.waiting.len() > 1
        {
            self.pop();
        }
        Ok(())
    }

    fn pop(&mut self) -> Option<Move> {
        let first = self.waiting.pop_front()?;
        self.seconds = if self.waiting.is_empty() { 0.0 } else { self.seconds - first.seconds };
        Some(first)
    }

    pub(super) fn advance(&mut self, delta: f64) {
        self.credit = self.credit.min(0.0)
            + delta * if self.seconds > ENOUGH_WAITING + delta { CATCHING_UP } else { 1.0 };
    }

    /// The next move of this tick. One that is longer than [`MOST_WAITING`] is passed over.
    pub(super) fn next(&mut self) -> Option<Move> {
        while self.credit > ROUNDING {
            let first = self.pop()?;
            if first.seconds <= MOST_WAITING {
                self.credit -= first.seconds;
                return Some(first);
            }
        }
        None
    }
}
