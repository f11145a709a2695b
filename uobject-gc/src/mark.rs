//! Tri-colour marking. White objects are a bitmap, grey ones a set of words, and all others black.

use crate::CollectionReport;
use crate::budget::Meter;
use crate::clear::{Clearer, Position};
use crate::clusters::{ClusterId, Clusters, PERMANENT};
use crate::scan::{Findings, Scanner};
#[cfg(feature = "parallel")]
use rayon::iter::{IntoParallelRefMutIterator, ParallelIterator};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use uobject_core::Runtime;
use uobject_core::extension::Slot;
use uobject_core::support::Instant;
use uobject_core::views::{Bitmap, Heap, HeapMut, SlotSet, slots_in};

/// A round of this many words is worth sorting, which makes its memory accesses ascend.
const WORDS_WORTH_SORTING: usize = 32;
/// A batch is merged by reading a whole bitmap, which fewer words than this do not pay for.
const WORDS_WORTH_A_BATCH: usize = 128;
/// Merging often lets later words of a round gather what earlier ones reach.
const BATCHES_PER_TABLE: usize = 16;
const WORDS_WARMED: usize = 32;
const WORDS_PER_CLAIM: usize = 8;

/// The collector's state that outlasts a cycle.
pub(crate) struct Shared<'a> {
    pub(crate) clusters: &'a mut Clusters,
    pub(crate) unverified: &'a mut Bitmap,
    pub(crate) report: &'a mut CollectionReport,
}

#[derive(Default)]
struct Colours {
    /// Objects created during the cycle are not in it. So it only shrinks, and marking ends.
    white: Bitmap,
    grey: SlotSet,
}

impl Colours {
    #[inline(always)]
    fn reach(&mut self, slot: Slot) {
        let (word, bit) = slot.word_and_bit();
        if self.white.word(word) & bit != 0 {
            self.reach_word(word, bit);
        }
    }

    #[inline(always)]
    fn reach_word(&mut self, word: usize, mask: u64) {
        let new = mask & self.white.word(word);
        if new != 0 {
            self.white.remove_word(word, new);
            self.grey.insert_word(word, new);
        }
    }
}

/// What is left to scan of each object's large containers.
type Slices = BTreeMap<Slot, Range<usize>>;

#[derive(Default)]
struct Worker {
    /// Plain words, which are written without a branch that could be mispredicted.
    reached: Vec<u64>,
    findings: Findings,
    work: usize,
}

#[derive(Default)]
pub(crate) struct Marking {
    colours: Colours,
    garbage: Bitmap,
    /// The grey words that are being worked through, the next one last.
    round: Vec<u32>,
    slices: Slices,
    /// Black objects that were written. They are kept apart from the grey ones, so that a program
    /// which writes everything cannot hold up their progress.
    rescans: SlotSet,
    rescan_slices: Slices,
    /// How many black objects were written since the last step.
    recent_writes: usize,
    findings: Findings,
    clearing: foldhash::HashMap<Slot, Position>,
    cleared_once: Bitmap,
    reached_clusters: foldhash::HashSet<ClusterId>,
    next_root_word: usize,
    next_guard: usize,
    /// How many are left to read of the guards that the cycle began with.
    first_guards: usize,
    has_caught_up: bool,
    workers: Vec<Worker>,
}

impl Marking {
    pub(crate) fn new(rt: &Runtime, clusters: &mut Clusters) -> Self {
        let table = Heap(rt);
        let mut marking = Self { first_guards: Heap(rt).root_guards().len(), ..Self::default() };
        marking.colours.white = table.occupied().clone();
        if table.garbage().words().iter().any(|&word| word != 0) {
            marking.garbage = table.garbage().clone();
        }
        for (word, &waiting) in table.unreachable().words().iter().enumerate() {
            marking.colours.white.remove_word(word, waiting);
            marking.garbage.remove_word(word, waiting);
        }
        marking.colours.grey.grow(marking.colours.white.words().len());
        clusters.expel(&marking.garbage);
        marking.reach_cluster(clusters, PERMANENT);
        marking
    }

    pub(crate) fn note_writes(&mut self, rt: &Runtime, word: usize, written: u64) {
        let black = written & !self.colours.white.word(word) & !self.colours.grey.word(word);
        self.rescans.insert_word(word, black);
        // A write may have moved elements to before where their clearing has come to.
        for slot in slots_in(word, if self.clearing.is_empty() { 0 } else { written }) {
            if self.clearing.remove(&slot).is_some() {
                self.cleared_once.insert(slot);
            }
        }
        self.recent_writes += black.count_ones() as usize;
        self.colours.reach_word(word, written & Heap(rt).rooted().word(word));
    }

    pub(crate) fn note_new_members(&mut self, clusters: &Clusters, cluster: ClusterId) {
        self.reached_clusters.remove(&cluster);
        if cluster == PERMANENT
            || clusters
                .words(cluster)
                .any(|(word, mask)| mask & !self.colours.white.word(word) != 0)
        {
            self.reach_cluster(clusters, cluster);
        }
    }

    fn reach_cluster(&mut self, clusters: &Clusters, cluster: ClusterId) {
        if self.reached_clusters.insert(cluster) {
            for (word, members) in clusters.words(cluster) {
                self.colours.reach_word(word, members & clusters.exits(word));
                self.colours.white.remove_word(word, members);
            }
        }
    }

    /// The rescans that this step must do, whatever its budget, so that no more are outstanding
    /// than one frame writes. A program that writes the same objects in each frame owes none.
    pub(crate) fn take_overdue_rescans(&mut self) -> usize {
        self.rescans.count().saturating_sub(std::mem::take(&mut self.recent_writes))
    }

    /// Whether the last step left nothing to do but rescans.
    pub(crate) fn has_caught_up(&self) -> bool {
        self.has_caught_up
    }

    fn has_grey(&self) -> bool {
        !(self.colours.grey.is_empty() && self.round.is_empty() && self.slices.is_empty())
    }

    pub(crate) fn is_done(&self, rt: &Runtime) -> bool {
        let has_roots =
            self.next_root_word != usize::MAX || self.next_guard < Heap(rt).root_guards().len();
        !has_roots
            && !self.has_grey()
            && self.rescans.is_empty()
            && self.rescan_slices.is_empty()
            && self.findings.stale.is_empty()
    }

    pub(crate) fn scan_roots(
        &mut self,
        rt: &mut Runtime,
        shared: &mut Shared<'_>,
        meter: &mut Meter<'_>,
    ) {
        let started = Instant::now();
        // Objects that are rooted later count as written, and are found that way.
        while self.next_root_word != usize::MAX && !meter.is_spent() {
            let word = self.next_root_word;
            let rooted = Heap(rt).rooted().words().get(word);
            self.next_root_word = rooted.map_or(usize::MAX, |_| word + 1);
            self.colours.reach_word(word, rooted.copied().unwrap_or(0));
            meter.spend(usize::from(word % 64 == 63));
        }
        while self.first_guards > 0 && !meter.is_spent() {
            self.first_guards = if self.scan_guard(rt, meter) { self.first_guards - 1 } else { 0 };
        }
        shared.report.root_time += started.elapsed();
    }

    /// Guards that were added during the cycle are paid for as rescans are, so that a program
    /// which keeps adding them cannot hold up the rest.
    pub(crate) fn scan_new_guards(&mut self, rt: &mut Runtime, meter: &mut Meter<'_>) {
        while self.first_guards == 0 && !meter.is_spent() && self.scan_guard(rt, meter) {}
    }

    /// False if there is none left.
    fn scan_guard(&mut self, rt: &mut Runtime, meter: &mut Meter<'_>) -> bool {
        let Some(guard) = Heap(rt).root_guards().get(self.next_guard) else { return false };
        if Arc::strong_count(guard) > 1 && Heap(rt).can_be_guarded(**guard) {
            self.colours.reach(guard.slot());
            self.next_guard += 1;
        } else {
            HeapMut(rt).remove_root_guard(self.next_guard);
        }
        meter.spend(1);
        true
    }

    /// Scans one word. Members of clusters are scanned only if they have a way out.
    #[inline(always)]
    fn scan(
        &mut self,
        rt: &Runtime,
        shared: &mut Shared<'_>,
        (word, mask): (usize, u64),
        verifies: bool,
    ) -> usize {
        let mask = self.enter_clusters(rt, shared.clusters, word, mask);
        if mask == 0 {
            return 1;
        }
        let unverified = if verifies { shared.unverified.word(word) & mask } else { 0 };
        shared.unverified.remove_word(word, unverified);
        let (scanner, colours) = (Scanner { rt, garbage: &self.garbage }, &mut self.colours);
        scanner.scan_word(word, mask, unverified, &mut self.findings, |slot| colours.reach(slot))
    }

    #[inline(always)]
    fn enter_clusters(
        &mut self,
        rt: &Runtime,
        clusters: &mut Clusters,
        word: usize,
        mask: u64,
    ) -> u64 {
        let mask = mask & Heap(rt).occupied().word(word) & !Heap(rt).unreachable().word(word);
        match mask & clusters.clustered(word) {
            0 => mask,
            members => mask & !members | self.enter_clusters_of(rt, clusters, word, members),
        }
    }

    #[cold]
    fn enter_clusters_of(
        &mut self,
        rt: &Runtime,
        clusters: &mut Clusters,
        word: usize,
        members: u64,
    ) -> u64 {
        clusters.touching(word, members).for_each(|cluster| self.reach_cluster(clusters, cluster));
        let exits = members & clusters.exits(word);
        // Reviewing a large container cannot be sliced, so such a member stays an exit.
        slots_in(word, exits)
            .filter(|&slot| !crate::graph::has_large_container(rt, slot))
            .for_each(|slot| clusters.review_exit(rt, slot));
        exits & clusters.exits(word)
    }

    pub(crate) fn rescan(&mut self, rt: &Runtime, shared: &mut Shared<'_>, meter: &mut Meter<'_>) {
        for done in 0.. {
            if meter.is_spent() {
                break;
            }
            if done % WORDS_WARMED == 0 {
                Scanner { rt, garbage: &self.garbage }.warm(self.rescans.upcoming(WORDS_WARMED));
            }
            if let Some((word, mask)) = self.rescans.pop() {
                let taken = meter.affordable(mask);
                self.rescans.insert_word(word, mask ^ taken);
                // Each serial is a cache miss. A stale handle that was written just now waits for the next cycle.
                meter.spend(self.scan(rt, shared, (word, taken), false));
                self.rescan_slices
                    .extend(self.findings.large.drain(..).map(|(slot, len)| (slot, 0..len)));
            } else if let Some(slice) = self.rescan_slices.pop_first() {
                let rest = self.scan_slices(rt, slice, meter);
                self.rescan_slices.extend(rest);
            } else {
                break;
            }
        }
        shared.report.scanned += std::mem::take(&mut self.findings.objects);
    }

    /// Gives what the budget did not cover.
    fn scan_slices(
        &mut self,
        rt: &Runtime,
        (slot, range): (Slot, Range<usize>),
        meter: &mut Meter<'_>,
    ) -> Option<(Slot, Range<usize>)> {
        if !Heap(rt).occupied().contains(slot) {
            return None;
        }
        let (scanner, colours, end) =
            (Scanner { rt, garbage: &self.garbage }, &mut self.colours, range.end);
        let proceed = |work| {
            meter.spend(work);
            !meter.is_spent()
        };
        let next = scanner.scan_large(
            slot,
            range,
            &mut self.findings,
            &mut |slot| colours.reach(slot),
            proceed,
        );
        (next < end).then_some((slot, next..end))
    }

    pub(crate) fn trace(&mut self, rt: &Runtime, shared: &mut Shared<'_>, meter: &mut Meter<'_>) {
        #[cfg(feature = "parallel")]
        let threads = match crate::GcSettings::of(rt).threads {
            0 => rayon::current_num_threads(),
            threads => (threads as usize).min(256),
        };
        #[cfg(not(feature = "parallel"))]
        let threads = 1;
        let least_batch = WORDS_WORTH_A_BATCH.max(self.colours.white.words().len() / 128);
        while !meter.is_spent() {
            if self.round.len() >= least_batch && meter.work_left() >= 64 * least_batch {
                self.trace_batch(rt, shared, meter, threads);
            } else if let Some(word) = self.round.pop() {
                let mask = self.colours.grey.take(word as usize);
                let taken = meter.affordable(mask);
                self.colours.grey.insert_word(word as usize, mask ^ taken);
                meter.spend(self.scan(rt, shared, (word as usize, taken), true));
            } else if !self.colours.grey.is_empty() {
                self.start_round();
            } else {
                self.slices.extend(self.findings.large.drain(..).map(|(slot, len)| (slot, 0..len)));
                let Some(slice) = self.slices.pop_first() else { break };
                let rest = self.scan_slices(rt, slice, meter);
                self.slices.extend(rest);
            }
        }
        self.slices.extend(self.findings.large.drain(..).map(|(slot, len)| (slot, 0..len)));
        self.has_caught_up =
            !self.has_grey() && self.next_root_word == usize::MAX && self.first_guards == 0;
        shared.report.scanned += std::mem::take(&mut self.findings.objects);
    }

    fn start_round(&mut self) {
        let (grey, words) = (&mut self.colours.grey, self.colours.white.words().len());
        grey.start_round(&mut self.round);
        if self.round.len() > words / 16 {
            // Reading the bitmap is quicker than sorting so much of it, which could outlast a step.
            self.round.clear();
            self.round
                .extend((0..words as u32).rev().filter(|&word| grey.word(word as usize) != 0));
        } else if self.round.len() >= WORDS_WORTH_SORTING {
            self.round.sort_unstable_by(|a, b| b.cmp(a));
        }
    }

    /// Scans a part of a large round, on one thread or several. Each gathers what it reaches in a set of its
    /// own, so they share nothing that is written, and the sets are merged afterwards.
    fn trace_batch(
        &mut self,
        rt: &Runtime,
        shared: &mut Shared<'_>,
        meter: &mut Meter<'_>,
        threads: usize,
    ) {
        let mut batch = Vec::new();
        for _ in
            0..self.round.len().min(meter.words_per_batch(self.colours.white.words().len())).min(
                WORDS_WORTH_A_BATCH.max(self.colours.white.words().len() / BATCHES_PER_TABLE)
                    * threads,
            )
        {
            let word = self.round.pop().expect("counted") as usize;
            let mask = self.colours.grey.take(word);
            batch.push((word, self.enter_clusters(rt, shared.clusters, word, mask)));
        }
        meter.spend(1);
        self.workers.resize_with(threads, Worker::default);
        let scanner = Scanner { rt, garbage: &self.garbage };
        let white = &self.colours.white;
        let unverified = &*shared.unverified;
        let next = AtomicUsize::new(0);
        let scan = |Worker { reached, findings, work }: &mut Worker| {
            let mut meter = meter.clone();
            reached.resize(white.words().len(), 0);
            let reached = reached.as_mut_slice();
            let mut reach = |slot: Slot| {
                let (word, bit) = slot.word_and_bit();
                if let Some(word) = reached.get_mut(word) {
                    *word |= bit;
                }
            };
            while let start = next.fetch_add(1, Ordering::Relaxed) * WORDS_PER_CLAIM
                && start < batch.len()
            {
                let claim = batch.iter().enumerate().skip(start).take(WORDS_PER_CLAIM);
                for (position, &(word, mask)) in claim.filter(|(_, (_, mask))| *mask != 0) {
                    if let Some(&(word, mask)) = batch.get(position + 2) {
                        scanner.prefetch(word, mask);
                    }
                    let done =
                        scanner.scan_word(word, mask, unverified.word(word), findings, &mut reach);
                    *work += done;
                    meter.spend(done);
                }
                if meter.is_spent() {
                    break;
                }
            }
        };
        match &mut self.workers[..] {
            #[cfg(feature = "parallel")]
            several @ [_, _, ..] => several.par_iter_mut().for_each(scan),
            only => only.iter_mut().for_each(scan),
        }
        let (scanned, unclaimed) =
            batch.split_at(batch.len().min(next.into_inner() * WORDS_PER_CLAIM));
        scanned.iter().for_each(|&(word, mask)| shared.unverified.remove_word(word, mask));
        unclaimed.iter().for_each(|&(word, mask)| self.colours.grey.insert_word(word, mask));
        for worker in &mut self.workers {
            for (word, mask) in
                worker.reached.iter_mut().enumerate().filter(|(_, mask)| **mask != 0)
            {
                self.colours.reach_word(word, std::mem::take(mask));
            }
            self.findings.stale.append(&mut worker.findings.stale);
            self.findings.large.append(&mut worker.findings.large);
            self.findings.objects += std::mem::take(&mut worker.findings.objects);
            meter.spend(std::mem::take(&mut worker.work));
        }
    }

    /// Empties the references to garbage and to destroyed objects that scanning has found.
    pub(crate) fn clear_stale_references(
        &mut self,
        rt: &mut Runtime,
        meter: &mut Meter<'_>,
        report: &mut CollectionReport,
    ) {
        // A large container is cleared once its scan has ended, since removing elements moves the others.
        let is_sliced =
            |slot: &Slot| self.slices.contains_key(slot) || self.rescan_slices.contains_key(slot);
        let mut postponed = Vec::new();
        while let Some(slot) = self.findings.stale.pop_if(|_| !meter.is_spent()) {
            meter.spend(1);
            if !Heap(rt).occupied().contains(slot) {
                continue;
            }
            if is_sliced(&slot) {
                postponed.push(slot);
                continue;
            }
            let start = self.clearing.remove(&slot).unwrap_or_default();
            let mut clearer =
                Clearer { garbage: &self.garbage, cleared: &mut report.references_cleared };
            if let Some(next) = clearer.clear(rt, slot, start, meter) {
                self.clearing.insert(slot, next);
                postponed.push(slot);
                // The closing step would do all the rest at once. Waiting only once keeps the cycle finite.
                self.has_caught_up &= self.cleared_once.contains(slot);
            } else if start != Position::default() {
                self.cleared_once.insert(slot);
            }
        }
        postponed.sort_unstable();
        postponed.dedup();
        self.findings.stale.append(&mut postponed);
    }

    /// The objects that were not reached. Their clusters go with them.
    pub(crate) fn into_dead(self, rt: &Runtime, clusters: &mut Clusters) -> Bitmap {
        for cluster in clusters
            .ids()
            .filter(|cluster| !self.reached_clusters.contains(cluster))
            .collect::<Vec<_>>()
        {
            clusters.dissolve(cluster);
        }
        let mut dead = self.colours.white;
        (0..dead.words().len())
            .for_each(|word| dead.remove_word(word, !Heap(rt).occupied().word(word)));
        dead
    }
}
