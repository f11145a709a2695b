//! Runs subjects side by side, prints their figures, and compares ours with its target.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

const RUNS: usize = 7;

/// What our figure must be, against the figure of the named subject.
#[derive(Clone, Copy)]
pub enum Target {
    Faster(f64, &'static str),
    Within(f64, &'static str),
    /// Against a fixed figure.
    Limit(f64, f64),
}

impl Target {
    /// The greatest share of the reference that meets it.
    fn share(self) -> f64 {
        match self {
            Self::Faster(times, _) => 1.0 / times,
            Self::Within(times, _) | Self::Limit(times, _) => times,
        }
    }
}

/// How to show a time.
#[derive(Clone, Copy)]
pub enum Unit {
    Milliseconds,
    /// Nanoseconds for each of this many operations.
    Each(usize),
    Plain(&'static str),
}

pub type Subject<'a> = (&'static str, &'a mut dyn FnMut() -> f64);

pub struct Bench {
    /// Multiplies the size of each workload.
    pub scale: usize,
    pub only: Option<String>,
    /// Leaves out the peers, for a profiler.
    pub is_alone: bool,
    pub misses: AtomicUsize,
}

/// The seconds that `work` takes. Dropping its result is not counted.
pub fn time<R>(work: impl FnOnce() -> R) -> (f64, R) {
    let started = Instant::now();
    let result = work();
    (started.elapsed().as_secs_f64(), result)
}

impl Bench {
    pub fn wants(&self, workloads: &[&str]) -> bool {
        self.only.as_deref().is_none_or(|only| workloads.contains(&only))
    }

    /// The figure that a new process prints for `--apart ARGUMENT`.
    pub fn in_own_process(&self, group: &str, workload: &str, argument: &str) -> f64 {
        let output = std::process::Command::new(std::env::current_exe().unwrap())
            .args([group, "--only", workload, "--apart", argument])
            .args(["--scale", &self.scale.to_string()])
            .output();
        String::from_utf8(output.unwrap().stdout).unwrap().trim().parse().unwrap()
    }

    /// Runs the subjects in turn, once to warm up, and reports the median of each. Ours comes first.
    pub fn compare(
        &self,
        workload: &str,
        unit: Unit,
        target: Target,
        subjects: &mut [Subject<'_>],
    ) {
        self.compare_over(RUNS, workload, unit, target, subjects);
    }

    pub fn compare_over(
        &self,
        runs: usize,
        workload: &str,
        unit: Unit,
        target: Target,
        subjects: &mut [Subject<'_>],
    ) {
        if !self.wants(&[workload]) {
            return;
        }
        let (count, runs) = if self.is_alone { (1, runs * 5) } else { (subjects.len(), runs) };
        let mut samples = vec![Vec::new(); count];
        for _ in 0..=runs {
            subjects
                .iter_mut()
                .zip(&mut samples)
                .for_each(|((_, run), samples)| samples.push(run()));
        }
        let medians = subjects.iter().zip(&mut samples).map(|((subject, _), samples)| {
            samples[1..].sort_by(f64::total_cmp);
            (*subject, samples[1 + runs / 2])
        });
        self.report(workload, unit, target, &medians.collect::<Vec<_>>());
    }

    pub fn report(&self, workload: &str, unit: Unit, target: Target, figures: &[(&str, f64)]) {
        if !self.wants(&[workload]) {
            return;
        }
        let (factor, unit) = match unit {
            Unit::Milliseconds => (1e3, "ms"),
            Unit::Each(count) => (1e9 / count as f64, "ns"),
            Unit::Plain(unit) => (1.0, unit),
        };
        let reference = match target {
            Target::Faster(_, name) | Target::Within(_, name) => {
                figures.iter().find(|figure| figure.0 == name).map(|figure| figure.1 * factor)
            }
            Target::Limit(_, limit) => Some(limit),
        };
        for (subject, value) in figures {
            println!("{workload}\t{subject}\t{:.3}\t{unit}", value * factor);
        }
        let Some(reference) = reference else { return };
        println!("{workload}\treference\t{reference:.3}\t{unit}");
        let share = figures[0].1 * factor / reference;
        let is_met = share <= target.share();
        self.misses.fetch_add(usize::from(!is_met), Ordering::Relaxed);
        let verdict = if is_met { "met" } else { "MISSED" };
        match target {
            Target::Faster(times, _) => eprintln!(
                "{workload}: {:.2}x better; {times}x is the target: {verdict}",
                1.0 / share
            ),
            _ => eprintln!(
                "{workload}: {share:.2}x the reference; {}x is the target: {verdict}",
                target.share()
            ),
        }
    }
}
