//! Finds the content that a game uses, and the references that lead nowhere.

use crate::table::row_problems;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use uobject_config::FileSource;
use uobject_config::support::{CONFIG_FOLDER, Folder, below, decode, read_entry, without_ending};
use uobject_core::{Error, Name, Result, Runtime};
use uobject_serialize::RuntimePackages;
use uobject_serialize::support::mounted_files;

const LARGEST_CONFIG: u64 = 64 << 20;
const WORLD: &str = "/Script/Engine.World";

/// Follows the references in the mounted content, without loading any of it.
///
/// It starts from the roots, and from all that the config names. Without roots it starts from every map.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ContentCheck {
    roots: Vec<Name>,
    pub(crate) config: Option<PathBuf>,
}

/// What a [`ContentCheck`] has found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ContentReport {
    /// The broken references and unreadable files among the packages that are used.
    pub problems: Vec<Error>,
    /// The same among the others.
    pub unused_problems: Vec<Error>,
    /// The packages that the roots lead to.
    pub used: BTreeSet<Name>,
    /// All other packages.
    pub unused: BTreeSet<Name>,
}

/// The ini files of a config folder that a game ships, with their names in it: all but a developer's own and the saved ones.
pub fn config_files(folder: &Path) -> Result<Vec<(String, Vec<u8>)>> {
    let source = Folder(folder.into());
    let is_shipped = |name: &str| {
        without_ending(name, ".ini").is_some()
            && below("Saved", name).is_none()
            && !name.to_ascii_lowercase().starts_with("user")
    };
    let mut files = source.list("")?;
    files.sort_by(|a, b| a.name.cmp(&b.name));
    let read = |file: uobject_config::FileEntry| {
        read_entry(&source, &file, LARGEST_CONFIG)
            .map_err(|it| it.in_file(folder.join(&file.name)))
            .map(|bytes| (file.name, bytes))
    };
    files.into_iter().filter(|it| is_shipped(&it.name)).map(read).collect()
}

impl ContentCheck {
    /// One that has no roots yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a map, or any package or folder that the program loads by name.
    pub fn root(mut self, path: &str) -> Self {
        self.roots.push(path.into());
        self
    }

    /// Names the folder of the ini files.
    pub fn config_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { config: Some(folder.into()), ..self }
    }

    fn config_texts(&self, rt: &Runtime) -> Result<Vec<(PathBuf, String)>> {
        let mut files = Vec::new();
        if let Some(folder) = &self.config {
            files.extend(
                config_files(folder)?.into_iter().map(|(name, bytes)| (folder.join(name), bytes)),
            );
        }
        for file in mounted_files(rt, CONFIG_FOLDER)?
            .iter()
            .filter(|it| without_ending(it.name(), ".ini").is_some())
        {
            files.push((file.origin(), file.read(LARGEST_CONFIG)?));
        }
        files
            .into_iter()
            .map(|(file, bytes)| {
                decode(&bytes).map_err(|it| it.in_file(&file)).map(|it| (file, it.text))
            })
            .collect()
    }

    /// Fails only if a root does not exist, or a folder cannot be read.
    pub fn run(&self, rt: &Runtime) -> Result<ContentReport> {
        let registry = rt.assets()?;
        let maps = || {
            Ok::<_, Error>(
                registry
                    .find()
                    .list()?
                    .into_iter()
                    .filter(|it| it.class == WORLD)
                    .map(|it| it.path)
                    .collect(),
            )
        };
        let roots = if self.roots.is_empty() { maps()? } else { self.roots.clone() };
        let (used, mut problems) = registry.reachable(&roots, &self.config_texts(rt)?)?;
        let unused: BTreeSet<_> =
            registry.packages().filter(|it| !used.contains(*it)).cloned().collect();
        let (_, mut unused_problems) = registry.reachable(&Vec::from_iter(unused.clone()), &[])?;
        let known: BTreeSet<_> = problems.iter().map(Error::to_string).collect();
        unused_problems.retain(|it| !known.contains(&it.to_string()));
        for (package, error) in row_problems(rt, &registry)? {
            if used.contains(&package) { &mut problems } else { &mut unused_problems }.push(error);
        }
        #[cfg(feature = "translations")]
        problems.extend(crate::translation::problems_in_all_languages(rt)?);
        Ok(ContentReport { problems, unused_problems, used, unused })
    }
}
