//! The console on standard input and output.

use super::Console;
use crate::RuntimeEditor;
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{CompletionType, Config, Context};
use std::io::{IsTerminal, Write};
use uobject_core::support::Printable;
use uobject_core::{Error, Result, Runtime, bail};

struct Completion<'a>(&'a mut Runtime);

impl rustyline::completion::Completer for Completion<'_> {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        Ok(super::complete::complete(self.0, &line[..cursor]))
    }
}

impl rustyline::hint::Hinter for Completion<'_> {
    type Hint = String;
}
impl rustyline::highlight::Highlighter for Completion<'_> {}
impl rustyline::validate::Validator for Completion<'_> {}
impl rustyline::Helper for Completion<'_> {}

impl Console {
    /// Reads commands from the terminal, with history and completion, until `quit` or the end of input.
    ///
    /// With unsaved work, it has to be told twice. Where the input is a file or a pipe, it stops at the
    /// first command that fails, and unsaved work at its end is an error.
    pub fn run_on_terminal(&mut self, rt: &mut Runtime) -> Result<()> {
        let config =
            Config::builder().completion_type(CompletionType::List).auto_add_history(true).build();
        let mut input = rustyline::Editor::<Completion<'_>, DefaultHistory>::with_config(config)
            .map_err(Error::other)?;
        self.history().iter().for_each(|line| _ = input.add_history_entry(line));
        uobject_serialize::support::watch_for_changes(rt);
        input.set_helper(Some(Completion(rt)));
        let (is_interactive, mut has_warned) = (std::io::stdin().is_terminal(), false);
        for number in 1.. {
            let line = match input.readline(if is_interactive { "> " } else { "" }) {
                Ok(line) => line,
                Err(ReadlineError::Interrupted) => continue,
                Err(ReadlineError::Eof) => "quit".into(),
                Err(error) => return Err(Error::other(error).at_line(number)),
            };
            let Some(Completion(rt)) = input.helper_mut() else { unreachable!("set above") };
            if ["quit", "exit"].iter().any(|word| line.trim().eq_ignore_ascii_case(word)) {
                let unsaved = rt.unsaved_work().join(", ");
                if unsaved.is_empty() || std::mem::replace(&mut has_warned, true) {
                    break;
                } else if !is_interactive {
                    bail!(
                        InvalidOperation,
                        "the changes to {unsaved} were not saved: end the commands with `save`"
                    );
                }
                writeln!(
                    std::io::stderr(),
                    "unsaved: {}. Type `save`, or `quit` again to discard that.",
                    Printable(&unsaved)
                )?;
                continue;
            }
            has_warned = false;
            match self.run(rt, &line) {
                Ok(output) if output.is_empty() => {}
                Ok(output) => writeln!(std::io::stdout(), "{output}")?,
                Err(error) if is_interactive => writeln!(std::io::stderr(), "error: {error}")?,
                Err(error) => return Err(error.at_line(number)),
            }
        }
        Ok(())
    }
}
