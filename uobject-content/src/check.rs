//! Finds the content that a game uses, and the references that lead nowhere.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use uobject_config::FileSource;
use uobject_config::support::{CONFIG_FOLDER, Folder, below, decode, read_entry, without_ending};
use uobject_core::{Error, Name, Result, Runtime, Value, error};
use uobject_serialize::support::{mounted_files, present_path, visit_stored_values};
use uobject_serialize::{AssetRegistry, RuntimePackages};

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
        for (package, error) in missing_rows(rt, &registry)? {
            if used.contains(&package) { &mut problems } else { &mut unused_problems }.push(error);
        }
        Ok(ContentReport { problems, unused_problems, used, unused })
    }
}

/// The row references to rows that their tables lack, each with its package.
fn missing_rows(rt: &Runtime, registry: &AssetRegistry<'_>) -> Result<Vec<(Name, Error)>> {
    let (mut rows, mut references) = (BTreeMap::<Name, BTreeSet<Name>>::new(), Vec::new());
    for package in registry.packages() {
        // The registry has reported a file that cannot be read.
        _ = visit_stored_values(rt, package, |key, values| {
            for (name, value) in values {
                if let (true, Value::List(all)) = (name == "rows", value) {
                    let names = all.iter().filter_map(|it| {
                        if let Value::Name(name) = it.member("0")? {
                            Some(name.clone())
                        } else {
                            None
                        }
                    });
                    rows.insert(format!("{package}.{key}").into(), names.collect());
                }
                value.walk(&mut |part| {
                    if let (Some(Value::SoftPath(table)), Some(Value::Name(row))) =
                        (part.member("data_table"), part.member("row_name"))
                        && !row.is_empty()
                    {
                        references.push((
                            package,
                            format!("{package}.{key}"),
                            name.clone(),
                            table.clone(),
                            row.clone(),
                        ));
                    }
                });
            }
        });
    }
    let mut problems = Vec::new();
    for (package, holder, property, table, row) in references {
        if let Some((table, known)) = present_path(rt, &table)?
            .and_then(|it| rows.get_key_value(&it))
            .filter(|it| !it.1.contains(&row))
        {
            let error = error!(NotFound, "refers to the row `{row}`, which `{table}` lacks")
                .suggest(&row, known.iter().take(10_000));
            problems.push((package.clone(), error.in_member(property).in_object(holder)));
        }
    }
    Ok(problems)
}
