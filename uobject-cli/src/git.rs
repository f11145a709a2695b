//! Merging packages, and having git do so.

use crate::Outcome;
use crate::progress::Progress;
use std::path::Path;
use std::process::Command;
use uobject_config::support::{decode, read_limited, write_atomically};
use uobject_core::support::Printable;
use uobject_core::{Error, Result, bail, error};
use uobject_serialize::{Document, Side};
use uobject_unreal::UnrealFile;

const SETTINGS: [(&str, &str); 4] = [
    ("merge.uobject.name", "uobject packages"),
    ("merge.uobject.driver", "uobject merge %O %A %B --name %P"),
    // Where a history has two bases, git merges those first. A conflict there would pass for a base.
    ("merge.uobject.recursive", "binary"),
    ("diff.uobject.textconv", "uobject dump"),
];
const ATTRIBUTES: &str = "*.uobj -text merge=uobject diff=uobject";

fn git(arguments: &[&str]) -> Result<String> {
    let output = Command::new("git").args(arguments).output();
    let output = output.map_err(|cause| Error::from(cause).while_doing("cannot run git"))?;
    if !output.status.success() {
        bail!(Io, "git says: {}", String::from_utf8_lossy(&output.stderr).trim());
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches(['\r', '\n']).into())
}

pub fn set_up() -> Result<Outcome> {
    let file = Path::new(&git(&["rev-parse", "--show-toplevel"])?).join(".gitattributes");
    SETTINGS
        .iter()
        .try_for_each(|(key, value)| git(&["config", "--local", key, value]).map(drop))?;
    let old = decode(&read_limited(&file, 100 << 20)?.unwrap_or_default())
        .map_err(|it| it.in_file(&file))?;
    let mut output = String::from(
        "git now merges and compares `.uobj` files with `uobject`. Run this in each clone.\n",
    );
    if !old.text.lines().any(|line| line.trim() == ATTRIBUTES) {
        let end = if old.text.contains("\r\n") { "\r\n" } else { "\n" };
        let gap = if old.text.is_empty() || old.text.ends_with('\n') { "" } else { end };
        write_atomically(&file, &old.encode(&format!("{}{gap}{ATTRIBUTES}{end}", old.text)))?;
        output += "Commit `.gitattributes`.\n";
    }
    Ok(output.into())
}

fn read(progress: &mut Progress, file: &Path) -> Result<Document> {
    progress.step("reading", file);
    if UnrealFile::is_unreal(file) {
        return Err(error!(Unsupported, "Unreal's own files cannot be merged: convert them first")
            .in_file(file));
    }
    Document::read(file)
}

/// `name` is what the messages call the file, since git passes temporary ones.
pub fn merge(
    [base, ours, theirs]: [&Path; 3],
    output: &Path,
    name: Option<&Path>,
) -> Result<Outcome> {
    let mut progress = Progress::new(4);
    let mut side = |file: &Path, side: &str| {
        let named = |error: Error| {
            name.iter().fold(error, |it, name| {
                it.while_doing(format!("{side} version of {}", name.display()))
            })
        };
        read(&mut progress, file).map_err(named)
    };
    // Git gives an empty base for a file that both sides added.
    let is_empty = base.metadata().is_ok_and(|base| base.len() == 0);
    let base = if is_empty { Document::default() } else { side(base, "the base")? };
    let (ours, theirs) = (side(ours, "our")?, side(theirs, "their")?);
    progress.step("writing", output);
    let (merged, conflicts) = Document::merge(&base, &ours, &theirs)?;
    merged.write(output, ours.encoding(), ours.is_compressed())?;
    let name = name.unwrap_or(output);
    let advice = (!conflicts.is_empty())
        .then(|| format!("`uobject resolve {}` lists these and takes a side", name.display()));
    let conflicts =
        conflicts.into_iter().map(|it| Error::other(format!("conflict at {it}")).in_file(name));
    Ok(Outcome {
        problems: conflicts.chain(advice.map(Error::other)).collect(),
        ..Outcome::default()
    })
}

/// Takes `side` at the paths, or at every conflict if there are none, and lists what is left.
pub fn resolve(file: &Path, side: Option<Side>, paths: &[String]) -> Result<Outcome> {
    let mut document = Document::read(file)?;
    if let Some(side) = side {
        paths
            .iter()
            .try_for_each(|path| document.resolve(path, side).map_err(|it| it.in_file(file)))?;
        // Resolving one can rename or drop others.
        while let Some(path) =
            { document.conflicts().next().filter(|_| paths.is_empty()).map(|it| it.0.to_owned()) }
        {
            document.resolve(&path, side).map_err(|error| error.in_file(file))?;
        }
        document.write(file, document.encoding(), document.is_compressed())?;
    }
    let left: String = document
        .conflicts()
        .map(|(path, what)| format!("{}: {}\n", Printable(path), Printable(what)))
        .collect();
    let (fails_quietly, none) = (!left.is_empty(), "no conflict is left\n".into());
    Ok(Outcome {
        fails_quietly,
        output: if fails_quietly { left } else { none },
        ..Outcome::default()
    })
}
