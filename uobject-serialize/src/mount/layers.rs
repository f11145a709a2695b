//! Finds a file among mounts that lie over each other.

use super::{EXTENSION, Mounts};
use std::path::PathBuf;
use std::sync::Arc;
use uobject_config::support::{Folder, REMOVED, below, read_entry, without_ending};
use uobject_config::{FileEntry, FileSource};
use uobject_core::support::check_package_name;
use uobject_core::{Error, Name, Result, bail, error};

#[derive(Clone)]
pub(super) struct Layer {
    pub(super) point: Name,
    pub(super) source: Arc<dyn FileSource>,
}

/// What a package's file is. Within one mount, the first of these wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileKind {
    /// In our own format.
    Package,
    /// In another program's.
    Foreign,
    /// A text, such as a Blueprint.
    Source,
}

/// A file, with the mount that has it.
#[derive(Clone)]
pub struct MountedFile {
    layer: Layer,
    pub(crate) entry: FileEntry,
}

impl MountedFile {
    /// Its name below the mount point.
    pub fn name(&self) -> &str {
        &self.entry.name
    }

    /// Its mount point.
    pub fn point(&self) -> &Name {
        &self.layer.point
    }

    /// What errors call it.
    pub fn origin(&self) -> PathBuf {
        self.layer
            .source
            .path_of(self.name())
            .unwrap_or_else(|| format!("{}/{}", self.point(), self.name()).into())
    }

    /// Its size and version, if its mount can tell when it changes.
    pub fn stamp(&self) -> Option<(u64, u64)> {
        Some((self.entry.size, self.entry.version?))
    }

    /// All of it, unless it is larger than `limit`.
    pub fn read(&self, limit: u64) -> Result<Vec<u8>> {
        read_entry(&*self.layer.source, &self.entry, limit).map_err(|it| it.in_file(self.origin()))
    }

    pub(crate) fn read_start(&self, most: u64) -> Result<Vec<u8>> {
        self.layer.source.read(&self.entry, most).map_err(|it| it.in_file(self.origin()))
    }

    pub(super) fn source(&self) -> &Arc<dyn FileSource> {
        &self.layer.source
    }
}

impl Layer {
    pub(super) fn find(&self, file: &str) -> Result<Option<MountedFile>> {
        Ok(self.source.find(file)?.map(|entry| MountedFile { layer: self.clone(), entry }))
    }

    pub(super) fn hides(&self, file: &str) -> Result<bool> {
        Ok(self.source.find(&format!("{file}{REMOVED}"))?.is_some())
    }
}

impl Mounts {
    pub(super) fn endings(&self) -> impl Iterator<Item = (&'static str, FileKind)> + Clone {
        let foreign = self
            .foreign
            .into_iter()
            .flat_map(|it| it.extensions)
            .map(|&it| (it, FileKind::Foreign));
        [(EXTENSION, FileKind::Package)]
            .into_iter()
            .chain(foreign)
            .chain(self.source.map(|it| (it.extension, FileKind::Source)))
    }

    /// A file's name without its ending, if it can be a package's.
    pub(super) fn split<'a>(&self, file: &'a str) -> Option<(&'a str, FileKind)> {
        let (stem, ending) = file.rsplit_once('.')?;
        self.endings().find(|it| it.0.eq_ignore_ascii_case(ending)).map(|it| (stem, it.1))
    }

    /// The topmost first: an inner mount point lies over an outer one, and a later mount over an earlier one.
    fn stack(&self) -> Vec<&Layer> {
        let mut all: Vec<_> = self.layers.iter().rev().collect();
        all.sort_by_key(|it| std::cmp::Reverse(it.point.len()));
        all
    }

    /// The mounts that the package can be in, each with its name there. There is at least one.
    pub(super) fn stack_for<'a>(&self, package: &'a str) -> Result<Vec<(&Layer, &'a str)>> {
        check_package_name(package)?;
        let all: Vec<_> = self
            .stack()
            .into_iter()
            .filter_map(|it| Some((it, below(&it.point, package)?)))
            .collect();
        if all.is_empty() { Err(self.not_mounted(package)) } else { Ok(all) }
    }

    pub(super) fn not_mounted(&self, package: &str) -> Error {
        let point = format!("/{}", package.split('/').nth(1).unwrap_or_default());
        error!(NotFound, "nothing is mounted for `{package}`: call `mount(\"{point}\", folder)`")
            .suggest(&point, self.points())
    }

    pub(crate) fn is_mounted(&self, package: &str) -> bool {
        let name = Name::new(package);
        self.layers.iter().any(|it| below(&it.point, package).is_some())
            && check_package_name(package).is_ok()
            || self.files.contains_key(&name)
            || self.instances.contains_key(&name)
    }

    /// The package's file, of whatever kind.
    pub(crate) fn locate(&self, package: &str) -> Result<Option<(MountedFile, FileKind)>> {
        if let Some(file) = self.files.get(&Name::new(package)) {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let kind = self.split(&name).map(|it| it.1).filter(|&it| it == FileKind::Foreign);
            let source = Arc::new(Folder(file.parent().unwrap_or(file).into()));
            let found = Layer { point: Name::default(), source }.find(&name)?;
            return Ok(found.map(|it| (it, kind.unwrap_or(FileKind::Package))));
        }
        let stack = self.stack_for(package)?;
        for (position, (layer, name)) in stack.iter().enumerate() {
            'endings: for (ending, kind) in self.endings() {
                let Some(found) = layer.find(&format!("{name}.{ending}"))? else { continue };
                for (above, name) in &stack[..position] {
                    if above.hides(&format!("{name}.{ending}"))? {
                        continue 'endings;
                    }
                }
                return Ok(Some((found, kind)));
            }
        }
        Ok(None)
    }

    /// The files under a folder such as `/Game/Maps` that no other hides, by their whole names. Those of the topmost mount come first.
    pub(super) fn files_under(&self, folder: &str) -> Result<Vec<(usize, String, MountedFile)>> {
        let probe = format!("{folder}/Package");
        let (mut files, mut hidden) = (Vec::new(), foldhash::HashSet::<Name>::default());
        for (depth, layer) in self.stack().into_iter().enumerate() {
            let start = match below(&layer.point, &probe) {
                Some(_) => below(&layer.point, folder).unwrap_or_default(),
                None if below(folder, &layer.point).is_some() => "",
                None => continue,
            };
            let mut markers = Vec::new();
            for entry in layer.source.list(start)? {
                let name = [&layer.point, "/", &entry.name].concat();
                match without_ending(&name, REMOVED) {
                    Some(file) => markers.push(Name::new(file)),
                    None if !hidden.is_empty() && hidden.contains(&Name::new(&name)) => {}
                    None => files.push((depth, name, MountedFile { layer: layer.clone(), entry })),
                }
            }
            hidden.extend(markers);
        }
        Ok(files)
    }

    /// Checks that something is mounted in or above a folder.
    pub(crate) fn require_folder(&self, folder: &str) -> Result<()> {
        let folder = folder.trim_end_matches('/');
        let probe = format!("{folder}/Package");
        if check_package_name(&probe).is_err() && !folder.is_empty() {
            bail!(
                InvalidName,
                "`{folder}` is not the name of a content folder, such as `/Game/Maps`"
            );
        }
        let is_mounted = folder.is_empty()
            || self.points().any(|it| below(it, &probe).is_some() || below(folder, it).is_some());
        if is_mounted { Ok(()) } else { Err(self.not_mounted(folder)) }
    }

    /// The packages under a folder, in order, with their files. The empty name stands for all mounts.
    pub(crate) fn packages_under(
        &self,
        folder: &str,
    ) -> Result<Vec<(Name, MountedFile, FileKind)>> {
        let folder = folder.strip_suffix('/').unwrap_or(folder);
        if !folder.is_empty() {
            self.require_folder(folder)?;
        }
        let mut all = Vec::new();
        for (depth, name, file) in self.files_under(folder)? {
            if let Some((package, kind)) =
                self.split(&name).filter(|it| check_package_name(it.0).is_ok())
            {
                all.push(((Name::new(package), depth, kind), file));
            }
        }
        all.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        all.dedup_by(|a, b| a.0.0 == b.0.0);
        Ok(all.into_iter().map(|((name, _, kind), file)| (name, file, kind)).collect())
    }

    /// The files in a folder such as `Localization` of every mount, in the order of mounting.
    pub(crate) fn files_in_each(&self, folder: &str) -> Result<Vec<MountedFile>> {
        let mut files = Vec::<MountedFile>::new();
        for layer in &self.layers {
            let (markers, own): (Vec<_>, _) = layer
                .source
                .list(folder)?
                .into_iter()
                .partition(|it| without_ending(&it.name, REMOVED).is_some());
            let is_marked = |name: &str| {
                markers.iter().any(|it| it.name.eq_ignore_ascii_case(&format!("{name}{REMOVED}")))
            };
            files.retain(|it| it.layer.point != layer.point || !is_marked(it.name()));
            let first = files.len();
            files.extend(own.into_iter().map(|entry| MountedFile { layer: layer.clone(), entry }));
            files[first..].sort_by(|a, b| a.name().cmp(b.name()));
        }
        Ok(files)
    }
}
