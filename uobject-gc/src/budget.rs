//! How much a step may do, and the meter that holds it to that.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use uobject_core::support::Instant;

/// How much one step of the collector may do. A step always makes some progress.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Budget {
    /// About this long.
    Time(Duration),
    /// About this many objects or container elements. The same on every machine.
    Work(usize),
}

/// Reading the clock costs as much as scanning a few objects.
const WORK_BETWEEN_CLOCKS: usize = 256;

#[derive(Clone, Copy)]
pub(crate) struct Allowance {
    pub(crate) time: Option<Duration>,
    pub(crate) work: usize,
    /// Done even if the time is up.
    pub(crate) least_work: usize,
}

impl From<Budget> for Allowance {
    fn from(budget: Budget) -> Self {
        match budget {
            Budget::Time(time) => Self { time: Some(time), ..Self::UNLIMITED },
            Budget::Work(work) => Self { work, ..Self::UNLIMITED },
        }
    }
}

impl Allowance {
    pub(crate) const UNLIMITED: Self = Self { time: None, work: usize::MAX, least_work: 0 };

    pub(crate) fn quarters(self, count: usize) -> Self {
        Self {
            time: self.time.map(|time| time / 4 * count as u32),
            work: self.work / 4 * count,
            least_work: self.least_work / 4 * count,
        }
    }

    pub(crate) fn at_least(self, other: Self) -> Self {
        Self {
            time: self.time.max(other.time),
            work: self.work.max(other.work),
            least_work: self.least_work.max(other.least_work),
        }
    }

    pub(crate) fn start<'a>(self) -> Meter<'a> {
        Meter {
            allowance: self,
            started: Instant::now(),
            done: 0,
            next_clock: 1,
            is_late: false,
            stop: None,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Meter<'a> {
    allowance: Allowance,
    started: Instant,
    done: usize,
    next_clock: usize,
    is_late: bool,
    pub(crate) stop: Option<&'a AtomicBool>,
}

impl Meter<'_> {
    #[inline]
    pub(crate) fn spend(&mut self, work: usize) {
        self.done += work;
    }

    /// Has the clock read at once, after work of unknown length such as a hook.
    pub(crate) fn spend_unknown(&mut self) {
        self.done += 1;
        self.next_clock = 0;
    }

    /// False until some work has been done.
    #[inline]
    pub(crate) fn is_spent(&mut self) -> bool {
        if self.done >= self.next_clock && self.done > 0 {
            self.next_clock = self.done + WORK_BETWEEN_CLOCKS;
            self.is_late = self.allowance.time.is_some_and(|time| self.started.elapsed() >= time)
                || self.stop.is_some_and(|stop| stop.load(Ordering::Relaxed));
        }
        self.done >= self.allowance.work.max(1)
            || self.is_late && self.done >= self.allowance.least_work
    }

    #[inline]
    pub(crate) fn work_left(&self) -> usize {
        self.allowance.work.saturating_sub(self.done).max(1)
    }

    /// The part of `mask` that the work that is left pays for.
    #[inline]
    pub(crate) fn affordable(&self, mask: u64) -> u64 {
        match self.work_left() {
            64.. => mask,
            left => mask ^ (0..left).fold(mask, |rest, _| rest & rest.wrapping_sub(1)),
        }
    }

    /// How many words threads may be handed at once. Handing out cannot be interrupted, but must be worth
    /// a merge, which reads all the `words` of the table.
    pub(crate) fn words_per_batch(&self, words: usize) -> usize {
        let is_timed = self.allowance.time.is_some() || self.stop.is_some();
        (self.work_left() / 64).min(if is_timed { (words / 16).max(512) } else { usize::MAX })
    }

    pub(crate) fn done(&self) -> usize {
        self.done
    }

    pub(crate) fn left(&self) -> Allowance {
        let Allowance { time, work, least_work } = self.allowance;
        Allowance {
            time: time.map(|time| time.saturating_sub(self.started.elapsed())),
            work: work.saturating_sub(self.done),
            least_work: least_work.saturating_sub(self.done),
        }
    }
}
