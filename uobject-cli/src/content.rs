//! The commands on a whole content folder.

use crate::Outcome;
use crate::progress::Progress;
use std::path::{Path, PathBuf};
use uobject_config::BuilderConfig;
use uobject_config::support::{join_ignoring_case, read_limited, write_atomically};
use uobject_core::support::{Printable, check_package_name};
use uobject_core::{Error, Result, Runtime, error};
use uobject_serialize::BuilderPackages;
use uobject_serialize::support::{
    fix_redirects, ignore_sources, import_classes, move_content, with_present_paths,
};

// Blueprints come with this crate's classes, which the linker drops unless it is named.
use uobject_script as _;

const LARGEST_CONFIG: u64 = 64 << 20;

/// Gives the runtime the classes that the program has exported, and says whether there are any. Without them no Blueprint can be loaded.
pub fn use_classes(rt: &mut Runtime, content: Option<&Path>, given: Option<&Path>) -> Result<bool> {
    let beside = content
        .and_then(Path::parent)
        .map(|it| join_ignoring_case(it, uobject_editor::CLASSES_FILE))
        .filter(|it| it.exists());
    let Some(file) = given.or(beside.as_deref()) else {
        ignore_sources(rt);
        return Ok(false);
    };
    let bytes = read_limited(file, LARGEST_CONFIG)?
        .ok_or_else(|| error!(NotFound, "there is no such file").in_file(file))?;
    import_classes(rt, file, &bytes).map(|()| true)
}

/// Where a project keeps its packages.
#[derive(clap::Args)]
pub struct Project {
    /// The content folder [default: `Content`, in or above the present folder]
    #[arg(long, value_name = "FOLDER")]
    content: Option<PathBuf>,
    /// Where the program mounts it
    #[arg(long, value_name = "POINT", default_value = "/Game")]
    pub mount: String,
    /// The classes that the program has exported [default: `Classes.ini` beside the content]
    #[arg(long, value_name = "FILE")]
    pub classes: Option<PathBuf>,
}

/// The nearest folder at or above `path` that is named `Content`, in any case.
pub fn content_above(path: &Path) -> Option<PathBuf> {
    let is_content =
        |it: &&Path| it.file_name().is_some_and(|name| name.eq_ignore_ascii_case("Content"));
    path.ancestors().find(is_content).map(Into::into)
}

/// The name that a file or folder has where `content` is mounted at `point`.
pub fn name_below(point: &str, content: &Path, file: &Path) -> Option<String> {
    let inside = file.strip_prefix(content).ok()?.with_extension("");
    let name =
        inside.iter().fold(point.into(), |name, part| format!("{name}/{}", part.to_string_lossy()));
    check_package_name(&name).is_ok().then_some(name)
}

impl Project {
    fn folder(&self) -> Result<PathBuf> {
        let here = std::env::current_dir()?;
        let beside =
            || here.ancestors().map(|it| join_ignoring_case(it, "Content")).find(|it| it.is_dir());
        let missing = || {
            error!(NotFound, "there is no folder `Content` here or above: pass `--content FOLDER`")
        };
        let folder = self
            .content
            .clone()
            .or_else(|| content_above(&here))
            .or_else(beside)
            .ok_or_else(missing)?;
        folder.canonicalize().map_err(|error| Error::from(error).in_file(folder))
    }

    /// A shell completes the names of files, so those stand for their packages.
    pub fn path_of(&self, folder: &Path, given: &str) -> String {
        let file = std::path::absolute(given).ok().filter(|_| given.contains(['/', '\\']));
        let name = file.and_then(|file| name_below(&self.mount, folder, &file));
        name.map_or(given.into(), |name| name + if given.ends_with(['/', '\\']) { "/" } else { "" })
    }

    /// With the folder `Config` that lies beside the content, if there is one.
    pub fn open(&self) -> Result<(Runtime, PathBuf, Option<PathBuf>)> {
        let folder = self.folder()?;
        let config =
            folder.parent().map(|it| join_ignoring_case(it, "Config")).filter(|it| it.is_dir());
        let builder = Runtime::builder().mount(&self.mount, &folder);
        Ok((config.iter().fold(builder, BuilderConfig::config_dir).build()?, folder, config))
    }
}

pub fn move_path(project: &Project, old: &str, new: &str) -> Result<Outcome> {
    let ((mut rt, folder, config), mut progress) = (project.open()?, Progress::new(1));
    let [old, new] = [old, new].map(|given| project.path_of(&folder, given));
    progress.step("moving", old.as_ref());
    let moves = move_content(&mut rt, &old, &new)?;
    fix_config(&rt, config)?;
    Ok(moves
        .iter()
        .map(|(old, new)| format!("{} -> {}\n", Printable(old), Printable(new)))
        .collect::<String>()
        .into())
}

/// Brings the paths in the ini files up to date, and gives those that have changed.
fn fix_config(rt: &Runtime, folder: Option<PathBuf>) -> Result<Vec<String>> {
    let mut changed = Vec::new();
    let files =
        folder.iter().flat_map(std::fs::read_dir).flatten().flatten().map(|entry| entry.path());
    for file in
        files.filter(|file| file.extension().is_some_and(|it| it.eq_ignore_ascii_case("ini")))
    {
        let bytes = read_limited(&file, LARGEST_CONFIG)?.unwrap_or_default();
        if let Some(fixed) = with_present_paths(rt, &bytes).map_err(|error| error.in_file(&file))? {
            write_atomically(&file, &fixed)?;
            changed.push(file.display().to_string());
        }
    }
    Ok(changed)
}

pub fn fix(project: &Project) -> Result<Outcome> {
    let ((mut rt, folder, config), mut progress) = (project.open()?, Progress::new(1));
    progress.step("reading", &folder);
    let (packages, problems) = fix_redirects(&mut rt)?;
    let mut changed: Vec<_> = packages.iter().map(|name| name.to_string()).collect();
    changed.extend(fix_config(&rt, config)?);
    let lines = changed.iter().map(|name| format!("updated {}\n", Printable(name)));
    let output = if changed.is_empty() {
        "nothing refers to a former path\n".into()
    } else {
        lines.collect()
    };
    Ok(Outcome { output, problems, ..Outcome::default() })
}
