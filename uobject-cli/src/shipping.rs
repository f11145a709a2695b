//! The commands that check and pack a game's content.

use crate::Outcome;
use crate::content::Project;
use crate::progress::Progress;
use std::path::{Path, PathBuf};
use uobject_content::{ContentArchive, ContentCheck, Pack};
use uobject_core::support::Printable;
use uobject_core::{Result, error};
use uobject_serialize::support::{is_left_out_of_import, mod_problems, read_source};
use uobject_serialize::{LoadOptions, RuntimePackages};

/// What `uobject pack` takes.
#[derive(clap::Args)]
pub struct PackOptions {
    /// The maps, and any packages or folders that the program loads by name [default: every map]
    #[arg(value_name = "ROOT")]
    roots: Vec<String>,
    /// The archive to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Write only what differs from this archive. Repeat it for each patch that players have too
    #[arg(long, value_name = "FILE")]
    patch_of: Vec<PathBuf>,
    /// Also pack every file in this folder of the content, such as Textures
    #[arg(long, value_name = "FOLDER")]
    include: Vec<String>,
    /// Deflate the entries
    #[arg(long)]
    compress: bool,
    #[command(flatten)]
    project: Project,
}

/// What `uobject check` takes.
#[derive(clap::Args)]
pub struct CheckOptions {
    /// The maps, and any packages or folders that the program loads by name [default: every map]
    #[arg(value_name = "ROOT")]
    roots: Vec<String>,
    /// Mount this folder or archive over the content, and list clashes. Repeat it for each mod
    #[arg(long = "mod", value_name = "PATH")]
    mods: Vec<PathBuf>,
    /// Fail if a package is unused
    #[arg(long)]
    deny_unused: bool,
    #[command(flatten)]
    project: Project,
}

fn count(number: usize, what: &str) -> String {
    format!("{number} {what}{}", if number == 1 { "" } else { "s" })
}

fn check_of(roots: &[String], config: Option<&Path>) -> ContentCheck {
    config.into_iter().fold(
        roots.iter().fold(ContentCheck::new(), |check, root| check.root(root)),
        ContentCheck::config_dir,
    )
}

pub fn check(CheckOptions { roots, mods, deny_unused, project }: CheckOptions) -> Result<Outcome> {
    let ((mut rt, folder, config), mut progress) = (project.open()?, Progress::new(1));
    for path in mods {
        match path.is_dir() {
            true => rt.mount(&project.mount, path)?,
            false => rt.mount(&project.mount, ContentArchive::open(path)?)?,
        }
    }
    progress.step("checking", &folder);
    let roots: Vec<_> = roots.iter().map(|it| project.path_of(&folder, it)).collect();
    let report = check_of(&roots, config.as_deref()).run(&rt)?;
    let mut problems = [report.problems, report.unused_problems].concat();
    problems.extend(rt.mod_clashes().iter().map(|it| error!(NameTaken, "{it}")));
    if crate::content::use_classes(&mut rt, Some(&folder), project.classes.as_deref())? {
        progress.set_steps(report.used.len() + report.unused.len() + 1);
        let mut known: std::collections::BTreeSet<_> =
            problems.iter().map(ToString::to_string).collect();
        for package in report.used.iter().chain(&report.unused) {
            progress.step("loading", package.as_str().as_ref());
            // One that a Blueprint has loaded has told no one of its problems.
            let loaded = match rt.find_package(package) {
                Some(own) if read_source(&rt, package)?.is_none() => {
                    rt.reload_package(own, LoadOptions::new())
                }
                _ => rt.load_package(package),
            };
            let found = loaded.map_or_else(
                |error| vec![error],
                |it| {
                    let unplaced = it.report.unplaced.into_iter();
                    unplaced
                        .filter(|it| !is_left_out_of_import(&rt, it))
                        .chain(it.report.skipped)
                        .collect()
                },
            );
            problems.extend(found.into_iter().filter(|it| known.insert(it.to_string())));
        }
        problems.extend(mod_problems(&rt).into_iter().filter(|it| known.insert(it.to_string())));
    }
    let unused = report.unused.iter().map(|it| format!("unused: {}\n", Printable(it)));
    let total = format!(
        "{} used, {} unused, {}\n",
        count(report.used.len(), "package"),
        report.unused.len(),
        count(problems.len(), "problem")
    );
    Ok(Outcome {
        output: unused.chain([total]).collect(),
        problems,
        fails_quietly: deny_unused && !report.unused.is_empty(),
        ..Outcome::default()
    })
}

pub fn pack(
    PackOptions { roots, output, patch_of, include, compress, project }: PackOptions,
) -> Result<Outcome> {
    let ((rt, folder, config), mut progress) = (project.open()?, Progress::new(1));
    let roots: Vec<_> = roots.iter().map(|it| project.path_of(&folder, it)).collect();
    progress.step("checking", &folder);
    let mut pack = config
        .iter()
        .fold(Pack::new().mount_point(&project.mount).compress(compress), Pack::config_dir);
    pack = include
        .iter()
        .fold(roots.iter().fold(pack, |pack, it| pack.root(it)), |pack, it| pack.include(it));
    for released in patch_of {
        if released.canonicalize().is_ok_and(|it| output.canonicalize().is_ok_and(|own| own == it))
        {
            return Err(error!(
                InvalidOperation,
                "the patch would replace the archive that it is for"
            )
            .in_file(released));
        }
        pack = pack.patch_of(ContentArchive::open(released)?);
    }
    let pack = pack.progress(|_, total, name| {
        progress.set_steps(total + 1);
        progress.step("packing", name.as_ref());
    });
    match pack.write(&rt, &output) {
        Ok(report) => {
            let removed = (!report.removed.is_empty())
                .then(|| format!(", and takes away {}", report.removed.len()));
            Ok(format!(
                "{} holds {}{}\n",
                Printable(&output.to_string_lossy()),
                count(report.written.len(), "file"),
                removed.unwrap_or_default()
            )
            .into())
        }
        // Each broken reference gets a line of its own.
        Err(error) => match check_of(&roots, config.as_deref()).run(&rt)?.problems {
            problems if problems.is_empty() => Err(error),
            problems => Ok(Outcome { problems, ..Outcome::default() }),
        },
    }
}
