//! `uobject config`.

use crate::Outcome;
use serde_json::{Map, Value};
use std::path::PathBuf;
use uobject_config::{Config, Section};
use uobject_core::Result;
use uobject_core::support::Printable;

pub fn run(files: &[PathBuf], json: bool) -> Result<Outcome> {
    let config = Config::from_files(files)?;
    let output = if json {
        as_json(&config)
    } else {
        config.sections().map(as_ini).collect::<Vec<_>>().join("\n")
    };
    Ok(Outcome { problems: config.problems().to_vec(), ..output.into() })
}

fn as_json(config: &Config) -> String {
    let keys = |section: &Section| {
        section
            .keys()
            .map(|key| (key.to_owned(), section.values(key).collect()))
            .collect::<Map<_, _>>()
    };
    let sections: Value =
        config.sections().map(|section| (section.name(), keys(section))).collect();
    // JSON lets these control characters stand, and some terminals act on them.
    let escape = |c: char| {
        if ('\u{7f}'..='\u{9f}').contains(&c) { format!("\\u{:04x}", c as u32) } else { c.into() }
    };
    format!("{sections:#}\n").chars().map(escape).collect()
}

fn as_ini(section: &Section) -> String {
    let mut text = format!("[{}]\n", Printable(section.name()));
    for key in section.keys() {
        let lines: String = section
            .values(key)
            .map(|value| format!("{}={}\n", Printable(key), Printable(value)))
            .collect();
        text += &if lines.is_empty() { format!("!{}=ClearArray\n", Printable(key)) } else { lines };
    }
    text
}
