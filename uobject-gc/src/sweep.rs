//! Destroys the objects that marking did not reach.

use crate::CollectionReport;
use crate::budget::Meter;
use std::collections::VecDeque;
use uobject_core::Runtime;
use uobject_core::extension::{ObjectView, Slot};
use uobject_core::support::FirstPanic;
use uobject_core::support::Instant;
use uobject_core::views::{Bitmap, Heap, HeapMut, slots_in};

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    #[default]
    Idle,
    Beginning,
    Purging,
}

#[derive(Default)]
pub(crate) struct Sweep {
    stage: Stage,
    dead: Bitmap,
    /// The word that the stage has come to, and the slots in it that it has done.
    position: (usize, u64),
    /// Dead objects that still have inners. An outer outlives them, so that they keep their paths.
    outers: Bitmap,
    /// Outers whose last inner has gone.
    emptied: Vec<Slot>,
    /// Not ready for `finish_destroy`. Later cycles go on without them.
    waiting: VecDeque<Slot>,
    /// The first panic of the user's code, which is kept until the step ends.
    pub(crate) panic: FirstPanic,
}

impl Sweep {
    pub(crate) fn is_active(&self) -> bool {
        self.stage != Stage::Idle
    }

    pub(crate) fn start(&mut self, rt: &mut Runtime, dead: Bitmap) {
        HeapMut(rt).mark_unreachable(&dead);
        (self.stage, self.dead, self.position) = (Stage::Beginning, dead, (0, 0));
    }

    /// The next dead objects that the stage has not done, all of one word.
    #[inline]
    fn next_slots(&mut self) -> Option<(usize, u64)> {
        loop {
            let (word, done) = self.position;
            match self.dead.words().get(word)? & !done {
                0 => self.position = (word + 1, 0),
                left => return Some((word, left)),
            }
        }
    }

    /// Says whether the sweep has ended.
    pub(crate) fn advance(
        &mut self,
        rt: &mut Runtime,
        meter: &mut Meter<'_>,
        report: &mut CollectionReport,
    ) -> bool {
        if self.stage == Stage::Beginning {
            let started = Instant::now();
            self.begin_destroying(rt, meter);
            report.begin_destroy_time += started.elapsed();
        }
        if self.stage == Stage::Purging {
            let started = Instant::now();
            self.purge(rt, meter, report);
            report.purge_time += started.elapsed();
        }
        self.stage == Stage::Idle
    }

    pub(crate) fn begin_destroying(&mut self, rt: &mut Runtime, meter: &mut Meter<'_>) {
        if self.stage != Stage::Beginning {
            return;
        }
        while let Some((word, left)) = self.next_slots() {
            let first = slots_in(word, left).next().expect("not empty");
            if !Heap(rt).destruction_hooks(first).0 {
                self.position.1 |= left;
            } else if meter.is_spent() {
                return;
            } else {
                self.position.1 |= first.word_and_bit().1;
                self.panic.catch(|| HeapMut(rt).begin_destroy(first));
                meter.spend_unknown();
            }
        }
        (self.stage, self.position) = (Stage::Purging, (0, 0));
    }

    fn purge(&mut self, rt: &mut Runtime, meter: &mut Meter<'_>, report: &mut CollectionReport) {
        loop {
            self.free_emptied_outers(rt, meter, report);
            let Some((word, left)) = self.next_slots() else { break };
            if meter.is_spent() {
                return;
            }
            let has_hooks = has_destroy_hooks(rt, slots_in(word, left).next().expect("not empty"));
            let taken = if has_hooks { left & left.wrapping_neg() } else { meter.affordable(left) };
            self.position.1 |= taken;
            let is_alone =
                |slot| !Heap(rt).has_inners(slot) && !self.outers.contains(outer_of(rt, slot));
            if !has_hooks
                && slots_in(word, taken).all(is_alone)
                && HeapMut(rt).free_word(word, taken)
            {
                report.destroyed += taken.count_ones() as usize;
            } else {
                for slot in slots_in(word, taken) {
                    if Heap(rt).has_inners(slot) {
                        self.outers.insert(slot);
                    } else {
                        self.destroy(rt, slot, has_hooks, report);
                    }
                }
            }
            if has_hooks { meter.spend_unknown() } else { meter.spend(taken.count_ones() as usize) }
        }
        if self.emptied.is_empty() {
            (self.stage, self.dead) = (Stage::Idle, Bitmap::default());
            self.forget_unreachable_if_gone(rt);
        }
    }

    fn free_emptied_outers(
        &mut self,
        rt: &mut Runtime,
        meter: &mut Meter<'_>,
        report: &mut CollectionReport,
    ) {
        while let Some(outer) = self.emptied.pop_if(|_| !meter.is_spent()) {
            let has_hooks = has_destroy_hooks(rt, outer);
            self.destroy(rt, outer, has_hooks, report);
            if has_hooks { meter.spend_unknown() } else { meter.spend(1) }
        }
    }

    #[inline]
    fn destroy(
        &mut self,
        rt: &mut Runtime,
        slot: Slot,
        has_hooks: bool,
        report: &mut CollectionReport,
    ) {
        if has_hooks {
            let mut is_ready = true;
            self.panic.catch(|| is_ready = HeapMut(rt).is_ready(slot));
            if !is_ready {
                return self.waiting.push_back(slot);
            }
            self.panic.catch(|| HeapMut(rt).finish_destroy(slot));
        }
        let outer = outer_of(rt, slot);
        self.panic.catch(|| HeapMut(rt).free(slot));
        report.destroyed += 1;
        if self.outers.contains(outer) && !Heap(rt).has_inners(outer) {
            self.outers.remove(outer);
            self.emptied.push(outer);
        }
    }

    /// Asks each waiting object once more, as far as the budget goes.
    pub(crate) fn poll_waiting(
        &mut self,
        rt: &mut Runtime,
        meter: &mut Meter<'_>,
        report: &mut CollectionReport,
    ) {
        // None is freed while others of its cycle have yet to begin.
        if self.stage == Stage::Beginning || self.waiting.is_empty() && self.emptied.is_empty() {
            return;
        }
        let started = Instant::now();
        for _ in 0..self.waiting.len() {
            let Some(slot) = self.waiting.pop_front_if(|_| !meter.is_spent()) else { break };
            self.destroy(rt, slot, true, report);
            meter.spend_unknown();
        }
        self.free_emptied_outers(rt, meter, report);
        self.forget_unreachable_if_gone(rt);
        report.purge_time += started.elapsed();
    }

    /// An empty bitmap is the quickest for every access to check.
    fn forget_unreachable_if_gone(&self, rt: &mut Runtime) {
        if self.stage == Stage::Idle && self.waiting.is_empty() && self.emptied.is_empty() {
            HeapMut(rt).trim_unreachable();
        }
    }
}

fn has_destroy_hooks(rt: &Runtime, slot: Slot) -> bool {
    Heap(rt).destruction_hooks(slot).1
}

#[inline]
fn outer_of(rt: &Runtime, slot: Slot) -> Slot {
    Heap(rt).object(slot).outer().map_or(Slot::NONE, ObjectView::slot)
}
