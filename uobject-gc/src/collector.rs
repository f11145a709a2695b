//! A cycle's phases, and the state that lasts from one step to the next.

use crate::budget::Allowance;
use crate::clusters::{ClusterId, Clusters, PERMANENT};
use crate::mark::{Marking, Shared};
use crate::pacing::{GcSettings, Pacing};
use crate::sweep::Sweep;
use crate::{CollectionReport, GcPhase, graph};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use uobject_core::extension::{Observer, Plugin, Slot};
use uobject_core::hooks::require_no_hook_running;
use uobject_core::support::Instant;
use uobject_core::views::{Bitmap, Heap, HeapMut, WriteCursor};
use uobject_core::{Result, Runtime};

pub(crate) struct Collector {
    writes: WriteCursor,
    /// Written since they were last scanned. Only these can hold a stale handle.
    unverified: Bitmap,
    marking: Option<Marking>,
    sweep: Sweep,
    pacing: Pacing,
    report: CollectionReport,
}

/// What `&Runtime` can ask, even while the collector is at work.
#[derive(Default)]
pub(crate) struct Summary {
    pub(crate) phase: GcPhase,
    pub(crate) last: Option<CollectionReport>,
}

#[derive(Default)]
struct Parked(Option<Box<Collector>>);

impl Plugin for Summary {}

impl Plugin for Parked {
    fn install(rt: &mut Runtime) {
        rt.add_observer(BeforeShutdown);
    }
}

/// Dropping a runtime runs `begin_destroy` on all but the unreachable objects, so a sweep that was
/// interrupted has to finish that stage.
struct BeforeShutdown;

impl Observer for BeforeShutdown {
    fn before_shutdown(&self, rt: &mut Runtime) {
        with_collector(rt, |collector, rt| {
            collector.sweep.begin_destroying(rt, &mut Allowance::UNLIMITED.start())
        });
    }
}

pub(crate) fn summary(rt: &Runtime) -> Option<&Summary> {
    rt.plugin()
}

/// Takes the collector out of the runtime, so that it can borrow both.
pub(crate) fn with_collector<R>(
    rt: &mut Runtime,
    work: impl FnOnce(&mut Collector, &mut Runtime) -> R,
) -> R {
    let mut collector =
        rt.plugin_mut::<Parked>().0.take().unwrap_or_else(|| Box::new(Collector::new(rt)));
    let result = catch_unwind(AssertUnwindSafe(|| work(&mut collector, rt)));
    if result.is_err() {
        // Some reached objects may have gone unscanned, so the marks prove nothing.
        collector.marking = None;
        collector.unverified = Heap(rt).occupied().clone();
        rt.plugin_mut::<Clusters>().mark_all_dirty();
    }
    rt.plugin_mut::<Summary>().phase = collector.phase();
    let hook_panic = std::mem::take(&mut collector.sweep.panic);
    rt.plugin_mut::<Parked>().0 = Some(collector);
    let result = result.unwrap_or_else(|panic| resume_unwind(panic));
    hook_panic.resume();
    result
}

pub(crate) fn collecting<R>(
    rt: &mut Runtime,
    work: impl FnOnce(&mut Collector, &mut Runtime) -> R,
) -> Result<R> {
    require_no_hook_running(rt, "the collector cannot run")?;
    Ok(with_collector(rt, work))
}

impl Collector {
    fn new(rt: &mut Runtime) -> Self {
        rt.plugin_mut::<Clusters>();
        Self {
            writes: HeapMut(rt).new_write_cursor(false),
            unverified: Heap(rt).occupied().clone(),
            marking: None,
            sweep: Sweep::default(),
            pacing: Pacing::default(),
            report: CollectionReport::default(),
        }
    }

    fn phase(&self) -> GcPhase {
        match &self.marking {
            Some(_) => GcPhase::Marking,
            None if self.sweep.is_active() => GcPhase::Sweeping,
            None => GcPhase::Idle,
        }
    }

    pub(crate) fn collect(&mut self, rt: &mut Runtime) -> CollectionReport {
        // Marks that were made earlier may be out of date, but what was found dead stays dead.
        self.marking = None;
        let earlier =
            if self.sweep.is_active() { self.advance(rt, Allowance::UNLIMITED) } else { None };
        self.report.destroyed = earlier.map_or(0, |earlier| earlier.destroyed);
        self.advance(rt, Allowance::UNLIMITED).expect("an unlimited step ends its cycle")
    }

    pub(crate) fn step(
        &mut self,
        rt: &mut Runtime,
        allowance: Allowance,
    ) -> Option<CollectionReport> {
        if GcSettings::of(rt).stress { Some(self.collect(rt)) } else { self.advance(rt, allowance) }
    }

    pub(crate) fn tick(&mut self, rt: &mut Runtime) -> Option<CollectionReport> {
        let allowance = self.pacing.tick(rt);
        if self.phase() != GcPhase::Idle || self.pacing.is_due(rt) || GcSettings::of(rt).stress {
            return self.step(rt, allowance);
        }
        self.sweep.poll_waiting(rt, &mut allowance.start(), &mut self.report);
        None
    }

    fn advance(&mut self, rt: &mut Runtime, allowance: Allowance) -> Option<CollectionReport> {
        let started = Instant::now();
        let mut meter = allowance.start();
        self.sweep.poll_waiting(rt, &mut allowance.quarters(1).start(), &mut self.report);
        if self.phase() == GcPhase::Idle {
            self.begin(rt);
        }
        if self.marking.is_some() {
            meter.spend(self.mark(rt, meter.left().at_least(allowance.quarters(1))));
        }
        let has_ended =
            self.marking.is_none() && self.sweep.advance(rt, &mut meter, &mut self.report);
        self.report.steps += 1;
        self.report.longest_step = self.report.longest_step.max(started.elapsed());
        has_ended.then(|| self.end(rt))
    }

    fn begin(&mut self, rt: &mut Runtime) {
        let started = Instant::now();
        self.read_writes(rt);
        self.pacing.cycle_started(rt);
        self.marking = Some(with_clusters(rt, |clusters, rt| Marking::new(rt, clusters)));
        self.report.root_time += started.elapsed();
    }

    fn end(&mut self, rt: &mut Runtime) -> CollectionReport {
        let mut report = std::mem::take(&mut self.report);
        report.waiting = Heap(rt).unreachable().count();
        report.survived = rt.object_count() - report.waiting;
        self.pacing.cycle_ended(rt, report.survived);
        rt.plugin_mut::<Summary>().last = Some(report.clone());
        report
    }

    /// The collector's side of the write barrier.
    fn read_writes(&mut self, rt: &mut Runtime) {
        with_clusters(rt, |clusters, rt| {
            while let Some((word, written)) = HeapMut(rt).unread_writes(&self.writes).pop() {
                *self.unverified.word_mut(word) |= written;
                clusters.mark_dirty(word, written);
                if let Some(marking) = &mut self.marking {
                    marking.note_writes(rt, word, written);
                }
            }
        });
    }

    /// Gives the work that it did.
    fn mark(&mut self, rt: &mut Runtime, allowance: Allowance) -> usize {
        let (started, root_time) = (Instant::now(), self.report.root_time);
        let mut meter = allowance.start();
        self.read_writes(rt);
        // Once all else is done, only rescanning every write in one step can end the marking.
        let is_closing = self.marking.as_ref().is_some_and(Marking::has_caught_up);
        let mut rescans = if is_closing { Allowance::UNLIMITED } else { allowance.quarters(3) };
        rescans.least_work =
            rescans.least_work.max(self.marking.as_mut().map_or(0, Marking::take_overdue_rescans));
        rescans.work = rescans.work.max(rescans.least_work);
        let mut floor = allowance.quarters(1);
        loop {
            let marking = self.marking.as_mut().expect("a cycle is under way");
            with_clusters(rt, |clusters, rt| {
                let mut shared =
                    Shared { clusters, unverified: &mut self.unverified, report: &mut self.report };
                let mut rescan_meter = rescans.start();
                marking.scan_new_guards(rt, &mut rescan_meter);
                marking.rescan(rt, &mut shared, &mut rescan_meter);
                meter.spend(rescan_meter.done());
                let mut trace_meter = meter.left().at_least(floor).start();
                marking.scan_roots(rt, &mut shared, &mut trace_meter);
                marking.trace(rt, &mut shared, &mut trace_meter);
                meter.spend(trace_meter.done());
            });
            let mut clear_meter =
                if is_closing { Allowance::UNLIMITED } else { meter.left().at_least(floor) }
                    .start();
            marking.clear_stale_references(rt, &mut clear_meter, &mut self.report);
            meter.spend(clear_meter.done());
            // Emptying a reference adds none, so these writes need no rescan.
            let marking = self.marking.take().expect("a cycle is under way");
            self.read_writes(rt);
            if marking.is_done(rt) {
                let dead = with_clusters(rt, |clusters, rt| marking.into_dead(rt, clusters));
                self.sweep.start(rt, dead);
                break;
            }
            self.marking = Some(marking);
            if meter.is_spent() {
                break;
            }
            (rescans, floor) = (meter.left(), allowance.quarters(0));
        }
        self.report.mark_time +=
            started.elapsed().saturating_sub(self.report.root_time - root_time);
        meter.done()
    }

    pub(crate) fn mark_while<R>(
        &mut self,
        rt: &mut Runtime,
        read: impl FnOnce(&Runtime) -> R,
    ) -> R {
        if self.phase() == GcPhase::Idle && self.pacing.is_due(rt) {
            self.begin(rt);
        }
        self.read_writes(rt);
        rt.plugin_mut::<Summary>().phase = self.phase();
        // Without threads, the steps of the collector do all the marking.
        let Some(marking) = self.marking.as_mut().filter(|_| !cfg!(target_family = "wasm")) else {
            return read(rt);
        };
        let mut meter = Allowance::UNLIMITED.start();
        // The reader may ask about clusters, so the worker marks with a copy of their state.
        let mut clusters = rt.plugin_mut::<Clusters>().clone();
        let mut shared = Shared {
            clusters: &mut clusters,
            unverified: &mut self.unverified,
            report: &mut self.report,
        };
        marking.scan_roots(
            rt,
            &mut shared,
            &mut Allowance { time: Some(GcSettings::of(rt).step_time), ..Allowance::UNLIMITED }
                .start(),
        );

        struct StopOnDrop<'a>(&'a AtomicBool);
        impl Drop for StopOnDrop<'_> {
            fn drop(&mut self) {
                self.0.store(true, Ordering::Relaxed);
            }
        }
        let (stop, shared_rt) = (AtomicBool::new(false), &*rt);
        meter.stop = Some(&stop);
        let result = std::thread::scope(|scope| {
            let worker = scope.spawn(|| {
                let started = Instant::now();
                marking.rescan(shared_rt, &mut shared, &mut meter.clone());
                marking.trace(shared_rt, &mut shared, &mut meter);
                shared.report.mark_time += started.elapsed();
            });
            let stop = StopOnDrop(&stop);
            let result = read(shared_rt);
            drop(stop);
            worker.join().unwrap_or_else(|panic| resume_unwind(panic));
            result
        });
        *rt.plugin_mut() = clusters;
        result
    }

    pub(crate) fn create_cluster(&mut self, rt: &mut Runtime, members: Vec<Slot>) -> ClusterId {
        self.read_writes(rt);
        with_clusters(rt, |clusters, rt| {
            let cluster = clusters.create();
            clusters.add(rt, cluster, members);
            self.marking.iter_mut().for_each(|marking| marking.note_new_members(clusters, cluster));
            cluster
        })
    }

    pub(crate) fn add_to_cluster(
        &mut self,
        rt: &mut Runtime,
        cluster: ClusterId,
        members: Vec<Slot>,
    ) {
        self.read_writes(rt);
        with_clusters(rt, |clusters, rt| {
            clusters.add(rt, cluster, members);
            self.marking.iter_mut().for_each(|marking| marking.note_new_members(clusters, cluster));
        })
    }

    pub(crate) fn make_permanent(&mut self, rt: &mut Runtime, objects: Vec<Slot>) -> usize {
        self.read_writes(rt);
        let reached = graph::reachable_from(rt, objects);
        with_clusters(rt, |clusters, rt| {
            // A cluster lives and dies as one, so one permanent member brings in all of it.
            let mut members = Vec::new();
            for slot in reached {
                match clusters.of(slot) {
                    Some(PERMANENT) => {}
                    Some(cluster) => {
                        members.extend(
                            clusters
                                .members(cluster)
                                .filter(|&member| Heap(rt).object(member).is_valid()),
                        );
                        clusters.dissolve(cluster);
                    }
                    None => members.push(slot),
                }
            }
            let added = clusters.add(rt, PERMANENT, members);
            self.marking
                .iter_mut()
                .for_each(|marking| marking.note_new_members(clusters, PERMANENT));
            added
        })
    }
}

/// Takes the clusters out of the runtime, and puts them back even after a panic.
fn with_clusters<R>(rt: &mut Runtime, work: impl FnOnce(&mut Clusters, &mut Runtime) -> R) -> R {
    let mut clusters = std::mem::take(rt.plugin_mut::<Clusters>());
    let result = catch_unwind(AssertUnwindSafe(|| work(&mut clusters, rt)));
    *rt.plugin_mut() = clusters;
    result.unwrap_or_else(|panic| resume_unwind(panic))
}
