//! Serial numbers that no other runtime in the process uses.
//!
//! Every runtime numbers its slots from zero, which keeps its bitmaps dense. For each chunk
//! position it leases ranges of serials from one process-wide counter, so two runtimes never
//! issue the same handle.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

/// Ranges start and end on multiples of this, so most serials are known to be inside one.
const GRAIN: u32 = 64;
const LARGEST_LEASE: u32 = 1 << 20;
const END: u32 = u32::MAX - (GRAIN - 1);

/// For each chunk position, the first serial that was never leased.
static UNLEASED: Mutex<Vec<u32>> = Mutex::new(Vec::new());

#[derive(Default)]
pub(crate) struct Leases(Vec<Vec<Range<u32>>>);

impl Leases {
    /// The serial with which the slots of a new chunk position start.
    pub(crate) fn first(&mut self, position: usize) -> u32 {
        self.0.resize_with(position + 1, Vec::new);
        self.next_range(position, 0).map_or(END, |start| start + 2)
    }

    /// The least leased serial from `serial` on. `None` if they are used up.
    #[inline]
    pub(crate) fn next(&mut self, position: usize, serial: u32) -> Option<u32> {
        if serial.is_multiple_of(GRAIN) { self.next_range(position, serial) } else { Some(serial) }
    }

    #[cold]
    fn next_range(&mut self, position: usize, serial: u32) -> Option<u32> {
        let ranges = &mut self.0[position];
        if let Some(range) = ranges.get(ranges.partition_point(|range| range.end <= serial)) {
            return Some(range.start.max(serial));
        }
        let mut unleased = UNLEASED.lock().unwrap_or_else(PoisonError::into_inner);
        if unleased.len() <= position {
            unleased.resize(position + 1, 0);
        }
        let start = unleased[position];
        let size = ranges.last().map_or(GRAIN, |last| (last.len() as u32 * 2).min(LARGEST_LEASE));
        unleased[position] = start.saturating_add(size).min(END);
        (start < END).then(|| {
            ranges.push(start..unleased[position]);
            start
        })
    }

    pub(crate) fn contains(&self, position: usize, serial: u32) -> bool {
        self.0
            .get(position)
            .is_some_and(|ranges| ranges.iter().any(|range| range.contains(&serial)))
    }
}

#[cfg(test)]
pub(crate) fn use_up_serials(position: usize) {
    UNLEASED.lock().unwrap()[position] = END - GRAIN;
}
