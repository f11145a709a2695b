//! What the collector says about itself.

use std::fmt;
use std::time::Duration;

/// What the collector is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum GcPhase {
    /// No cycle is under way.
    #[default]
    Idle,
    /// Finding what can be reached.
    Marking,
    /// Destroying the rest, which can no longer be borrowed or found.
    Sweeping,
}

/// The figures of one cycle. `Display` prints them as a table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CollectionReport {
    /// Objects that were freed.
    pub destroyed: usize,
    /// Objects that are alive afterwards.
    pub survived: usize,
    /// Dead objects that wait for `is_ready_for_finish_destroy`. Later steps free them.
    pub waiting: usize,
    /// Objects whose references were read, counted once each time.
    pub scanned: usize,
    /// References to garbage or to destroyed objects that were emptied.
    pub references_cleared: usize,
    /// The steps that the cycle took.
    pub steps: usize,
    /// The time of the longest.
    pub longest_step: Duration,
    /// Time spent on finding the roots.
    pub root_time: Duration,
    /// Time spent on marking, on a worker too.
    pub mark_time: Duration,
    /// Time spent in `begin_destroy`.
    pub begin_destroy_time: Duration,
    /// Time spent on finishing and freeing.
    pub purge_time: Duration,
}

impl fmt::Display for CollectionReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "objects        {} destroyed, {} survived, {} waiting",
            self.destroyed, self.survived, self.waiting
        )?;
        writeln!(f, "roots          {:.2?}", self.root_time)?;
        writeln!(
            f,
            "mark           {:.2?} ({} scanned, {} references cleared)",
            self.mark_time, self.scanned, self.references_cleared
        )?;
        writeln!(f, "begin_destroy  {:.2?}", self.begin_destroy_time)?;
        writeln!(f, "purge          {:.2?}", self.purge_time)?;
        write!(f, "steps          {}, the longest {:.2?}", self.steps, self.longest_step)
    }
}
