//! The commands on packages and save games.

use crate::progress::Progress;
use crate::{Form, Outcome};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use uobject_core::reflect::write_literal;
use uobject_core::support::Printable;
use uobject_core::{Error, Result};
use uobject_serialize::{Document, DocumentExport, Encoding};
use uobject_unreal::{UnrealFile, generate_classes};

/// A file in either format.
enum Input {
    Ours(Box<Document>),
    Theirs(Box<UnrealFile>),
}

impl Input {
    fn read(progress: &mut Progress, file: &Path) -> Result<Self> {
        progress.step("reading", file);
        if UnrealFile::is_unreal(file) {
            UnrealFile::read(file).map(|file| Self::Theirs(file.into()))
        } else {
            Document::read(file).map(|it| Self::Ours(it.into()))
        }
    }

    fn document(&self) -> &Document {
        match self {
            Self::Ours(document) => document,
            Self::Theirs(file) => file.document(),
        }
    }

    fn skipped(&self) -> &[Error] {
        if let Self::Theirs(file) = self { file.skipped() } else { &[] }
    }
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
    let input = Input::read(&mut progress, file)?;
    let document = match &input {
        Input::Ours(document) if json => {
            return Ok(document.to_report_json().map_err(|error| error.in_file(file))?.into());
        }
        Input::Theirs(file) if json => return Ok(file.to_report_json().into()),
        _ => input.document(),
    };
    let skipped = input.skipped().iter().map(|note| format!("# {note}\n"));
    let metadata = document
        .metadata()
        .iter()
        .filter(|entry| !entry.0.starts_with('#'))
        .map(|(key, value)| format!("# {}: {}\n", Printable(key), Printable(value)));
    Ok(metadata
        .chain(document.exports().iter().map(describe))
        .chain(skipped)
        .collect::<String>()
        .into())
}

/// Gives what the check did not cover.
fn verify_one(file: &Path) -> Result<String> {
    if UnrealFile::is_unreal(file) {
        return Ok(UnrealFile::read(file)?
            .skipped()
            .iter()
            .map(|note| format!("\n  not checked: {note}"))
            .collect());
    }
    let is_unversioned = Document::verify(file)? == Encoding::Unversioned;
    Ok(if is_unversioned { " (unversioned: its checksums and tables, not its values)" } else { "" }
        .into())
}

pub fn verify(files: &[PathBuf]) -> Outcome {
    let (mut progress, mut outcome) = (Progress::new(files.len()), Outcome::default());
    for file in files {
        progress.step("checking", file);
        match verify_one(file) {
            Ok(note) => {
                outcome.output += &format!("{}: ok{note}\n", Printable(&file.to_string_lossy()))
            }
            Err(error) => outcome.problems.push(error),
        }
    }
    outcome
}

pub fn convert(input: &Path, output: &Path, to: Option<Form>, compress: bool) -> Result<Outcome> {
    let mut progress = Progress::new(2);
    let read = Input::read(&mut progress, input)?;
    let (document, is_ours) = (read.document(), matches!(read, Input::Ours(_)));
    let encoding = match to {
        Some(Form::Text) => Encoding::Text,
        None if !compress
            && (output
                .extension()
                .is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
                || is_ours && document.encoding() != Encoding::Text) =>
        {
            Encoding::Text
        }
        _ => Encoding::Tagged,
    };
    progress.step("writing", output);
    document.write(output, encoding, compress).map_err(|error| error.in_file(input))?;
    Ok(Outcome { warnings: read.skipped().into(), ..Outcome::default() })
}

pub fn deps(files: &[PathBuf]) -> Result<Outcome> {
    let (mut progress, mut hard, mut soft) =
        (Progress::new(files.len()), BTreeSet::new(), BTreeSet::new());
    let mut problems = Vec::new();
    for file in files {
        progress.step("reading", file);
        let read = match UnrealFile::is_unreal(file) {
            true => UnrealFile::read(file).map(|it| it.dependencies()),
            false => Document::dependencies_of(file),
        };
        let (needed, named) = read.map_err(|error| problems.push(error)).unwrap_or_default();
        hard.extend(needed);
        soft.extend(named);
    }
    let soft = soft.difference(&hard).map(|package| format!("{} (soft)\n", Printable(package)));
    let output =
        hard.iter().map(|package| format!("{}\n", Printable(package))).chain(soft).collect();
    Ok(Outcome { output, problems, ..Outcome::default() })
}

pub fn diff(a: &Path, b: &Path, exit_code: bool) -> Result<Outcome> {
    let mut progress = Progress::new(2);
    let changes =
        Input::read(&mut progress, a)?.document().diff(Input::read(&mut progress, b)?.document());
    Ok(Outcome {
        fails_quietly: exit_code && !changes.is_empty(),
        ..changes.iter().map(|change| format!("{change}\n")).collect::<String>().into()
    })
}

pub fn codegen(files: &[PathBuf]) -> Result<Outcome> {
    let (mut progress, mut theirs, mut ours) = (Progress::new(files.len()), Vec::new(), Vec::new());
    let mut problems = Vec::new();
    for file in files {
        match Input::read(&mut progress, file) {
            Ok(Input::Ours(document)) => ours.push(*document),
            Ok(Input::Theirs(file)) => theirs.push(*file),
            Err(error) => problems.push(error),
        }
    }
    let output =
        if problems.len() < files.len() { generate_classes(&theirs, &ours) } else { String::new() };
    Ok(Outcome { output, problems, ..Outcome::default() })
}
