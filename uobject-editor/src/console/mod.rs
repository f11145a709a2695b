//! A command line for a running program.

mod commands;
mod complete;
mod lookup;
#[cfg(feature = "terminal")]
mod terminal;
mod words;

use uobject_core::support::Printable;
use uobject_core::{Result, Runtime};

const LONGEST_HISTORY: usize = 1000;

/// Runs commands such as `obj list` and `set Wolf health 40`, and functions marked `exec`.
///
/// It needs neither a window nor a terminal. `help` lists the commands.
#[derive(Clone, Debug, Default)]
pub struct Console {
    history: Vec<String>,
}

impl Console {
    /// One with no history.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs a line, and gives its output, in which control characters are escaped.
    pub fn run(&mut self, rt: &mut Runtime, line: &str) -> Result<String> {
        let line = line.trim_start_matches('\u{feff}').trim();
        if !line.is_empty() && self.history.last().is_none_or(|last| last != line) {
            self.history.drain(..self.history.len().saturating_sub(LONGEST_HISTORY - 1));
            self.history.push(line.into());
        }
        let output = commands::run(rt, line)?;
        Ok(output
            .split('\n')
            .map(|line| Printable(line).to_string())
            .collect::<Vec<_>>()
            .join("\n"))
    }

    /// The lines that have been run, the oldest first.
    pub fn history(&self) -> &[String] {
        &self.history
    }

    /// What the last word of `line` could become, in order, and the byte at which that word starts.
    pub fn complete(&self, rt: &Runtime, line: &str) -> (usize, Vec<String>) {
        complete::complete(rt, line)
    }
}
