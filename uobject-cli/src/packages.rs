//! The commands on packages and save games.

use crate::progress::Progress;
use crate::{Form, Outcome};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use uobject_core::internal::{Printable, write_literal};
use uobject_core::{Error, Result};
use uobject_serialize::{Document, DocumentExport, Encoding};

fn read(progress: &mut Progress, file: &Path) -> Result<Document> {
    progress.step("reading", file);
    Document::read(file)
}

fn describe(export: &DocumentExport) -> String {
    let flags: Vec<_> = export.flags.iter_names().map(|flag| flag.0).collect();
    let mut lines = vec![format!("{} {}", export.class(), export.path)];
    if !flags.is_empty() {
        lines[0] += &format!(" [{}]", flags.join(" | "));
    }
    lines.extend(export.template.iter().map(|template| format!("  (template {template})")));
    lines.extend(
        export
            .properties
            .iter()
            .map(|(name, value)| format!("  {name} = {}", write_literal(value, &|_| None))),
    );
    lines.iter().map(|line| format!("{}\n", Printable(line))).collect()
}

pub fn dump(file: &Path, json: bool) -> Result<Outcome> {
    let mut progress = Progress::new(1);
    let document = read(&mut progress, file)?;
    if json {
        return Ok(document.to_report_json().map_err(|error| error.in_file(file))?.into());
    }
    let metadata = document
        .metadata()
        .iter()
        .map(|(key, value)| format!("# {}: {}\n", Printable(key), Printable(value)));
    Ok(metadata.chain(document.exports().iter().map(describe)).collect::<String>().into())
}

pub fn verify(files: &[PathBuf]) -> Outcome {
    let (mut progress, mut outcome) = (Progress::new(files.len()), Outcome::default());
    for file in files {
        progress.step("checking", file);
        match Document::verify(file) {
            Ok(encoding) => {
                let note = if encoding == Encoding::Unversioned {
                    " (unversioned: its checksums and tables, not its values)"
                } else {
                    ""
                };
                outcome.output += &format!("{}: ok{note}\n", Printable(&file.to_string_lossy()));
            }
            Err(error) => outcome.problems.push(error),
        }
    }
    outcome
}

pub fn convert(input: &Path, output: &Path, to: Option<Form>, compress: bool) -> Result<Outcome> {
    let mut progress = Progress::new(2);
    let document = read(&mut progress, input)?;
    let encoding = match to {
        Some(Form::Text) => Encoding::Text,
        None if !compress
            && (output
                .extension()
                .is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
                || document.encoding() != Encoding::Text) =>
        {
            Encoding::Text
        }
        _ => Encoding::Tagged,
    };
    progress.step("writing", output);
    document.write(output, encoding, compress).map_err(|error| error.in_file(input))?;
    Ok(Outcome::default())
}

pub fn deps(files: &[PathBuf]) -> Result<Outcome> {
    let (mut progress, mut hard, mut soft) =
        (Progress::new(files.len()), BTreeSet::new(), BTreeSet::new());
    for file in files {
        progress.step("reading", file);
        let (needed, named) = Document::dependencies_of(file)?;
        hard.extend(needed);
        soft.extend(named);
    }
    let soft = soft.difference(&hard).map(|package| format!("{} (soft)\n", Printable(package)));
    Ok(hard
        .iter()
        .map(|package| format!("{}\n", Printable(package)))
        .chain(soft)
        .collect::<String>()
        .into())
}

pub fn diff(a: &Path, b: &Path, exit_code: bool) -> Result<Outcome> {
    let mut progress = Progress::new(2);
    let changes = read(&mut progress, a)?.diff(&read(&mut progress, b)?);
    Ok(Outcome {
        fails_quietly: exit_code && !changes.is_empty(),
        ..changes.iter().map(|change| format!("{change}\n")).collect::<String>().into()
    })
}

pub fn merge([base, ours, theirs]: [&Path; 3], output: &Path) -> Result<Outcome> {
    let mut progress = Progress::new(4);
    // Git gives an empty base for a file that both sides added.
    let base = if base.metadata().is_ok_and(|base| base.len() == 0) {
        Document::default()
    } else {
        read(&mut progress, base)?
    };
    let (ours, theirs) = (read(&mut progress, ours)?, read(&mut progress, theirs)?);
    progress.step("writing", output);
    let (merged, conflicts) = Document::merge(&base, &ours, &theirs)?;
    merged.write(output, ours.encoding(), ours.is_compressed())?;
    Ok(Outcome {
        problems: conflicts
            .into_iter()
            .map(|conflict| Error::other(format!("conflict at {conflict}")))
            .collect(),
        ..Outcome::default()
    })
}
