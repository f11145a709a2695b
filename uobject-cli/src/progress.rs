//! Shows on a terminal what a long run is doing.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::path::Path;
use std::time::Duration;
use uobject_core::support::Printable;

/// Draws nothing unless standard error is a terminal, and leaves nothing behind.
pub struct Progress(ProgressBar, bool);

impl Progress {
    pub fn new(steps: usize) -> Self {
        let style = ProgressStyle::with_template("{spinner} {pos}/{len} {wide_msg} {elapsed}")
            .expect("a valid template");
        let bar =
            ProgressBar::new(steps as u64).with_style(style).with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(Duration::from_millis(100));
        Self(bar, false)
    }

    pub fn set_steps(&self, steps: usize) {
        self.0.set_length(steps as u64);
    }

    pub fn step(&mut self, doing: &str, file: &Path) {
        self.0.inc(std::mem::replace(&mut self.1, true).into());
        self.0.set_message(format!("{doing} {}", Printable(&file.to_string_lossy())));
    }
}
