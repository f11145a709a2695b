//! Where packages are kept: `/Game/Lair` is `Lair.uobj` in whatever is mounted at `/Game`.

use crate::foreign::ForeignKind;
use crate::format::{History, LARGEST_FILE, PackageFile, read_file, read_summary};
use crate::identity::Index;
use crate::sources::{Source, SourceKind};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use uobject_config::support::{join_ignoring_case, read_checked, write_atomically};
use uobject_core::support::{check_package_name, nearest};
use uobject_core::{Error, Name, Result, bail, error};

const EXTENSION: &str = "uobj";
const LARGEST_SOURCE: u64 = 4 << 20;

/// Packages in memory, to mount in place of a folder. Its clones share their contents.
#[derive(Clone, Debug, Default)]
pub struct MemoryFolder(Arc<Mutex<BTreeMap<Name, Arc<[u8]>>>>);

impl MemoryFolder {
    /// An empty one.
    pub fn new() -> Self {
        Self::default()
    }

    fn files(&self) -> MutexGuard<'_, BTreeMap<Name, Arc<[u8]>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The bytes of the package with this name below the mount point, such as `Maps/Lair`.
    pub fn get(&self, name: &str) -> Option<Arc<[u8]>> {
        self.files().get(&Name::new(name)).cloned()
    }

    /// Adds or replaces a package's bytes. The name of a Blueprint ends in `.ubp`, and that of a
    /// package of Unreal's in `.uasset` or `.umap`.
    pub fn insert(&self, name: &str, bytes: impl Into<Arc<[u8]>>) {
        self.files().insert(name.into(), bytes.into());
    }

    /// Takes a package out.
    pub fn remove(&self, name: &str) -> Option<Arc<[u8]>> {
        self.files().remove(&Name::new(name))
    }
}

/// What a mount point stands for. Any path converts to it, and so does a [`MemoryFolder`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Mount {
    /// A folder, which is created by the first save.
    Folder(PathBuf),
    /// Memory.
    Memory(MemoryFolder),
}

impl<P: AsRef<Path>> From<P> for Mount {
    fn from(folder: P) -> Self {
        Self::Folder(folder.as_ref().into())
    }
}

impl From<MemoryFolder> for Mount {
    fn from(memory: MemoryFolder) -> Self {
        Self::Memory(memory)
    }
}

impl From<&MemoryFolder> for Mount {
    fn from(memory: &MemoryFolder) -> Self {
        Self::Memory(memory.clone())
    }
}

pub(crate) fn refuse_unreal_file(file: &Path) -> Result<()> {
    if file.extension().is_some_and(|extension| {
        ["uasset", "umap", "sav"].iter().any(|theirs| extension.eq_ignore_ascii_case(theirs))
    }) {
        return Err(error!(
            InvalidOperation,
            "that extension is Unreal's own: name the file `.{EXTENSION}`"
        )
        .in_file(file));
    }
    Ok(())
}

#[derive(Clone, Default)]
pub(crate) struct Mounts {
    /// The innermost first.
    points: Vec<(String, Mount)>,
    /// The packages that were loaded from a file of their own.
    files: BTreeMap<Name, PathBuf>,
    /// The packages that are read from another's file, and cannot be written.
    pub(crate) instances: BTreeMap<Name, Name>,
    pub(crate) foreign: Option<ForeignKind>,
    pub(crate) source: Option<SourceKind>,
    pub(crate) index: Arc<Mutex<Index>>,
}

/// A file's size, and when it was last changed.
pub(crate) type Stamp = (u64, std::time::SystemTime);

/// Where one package is kept.
enum Location<'a> {
    Memory(&'a MemoryFolder, &'a str),
    File(PathBuf),
}

/// Package names ignore case, even where file names do not.
fn folder_below<'a>(folder: &Path, parts: impl Iterator<Item = &'a str>) -> PathBuf {
    parts
        .filter(|part| !part.is_empty())
        .fold(folder.into(), |folder, part| join_ignoring_case(&folder, part))
}

fn file_in(folder: &Path, name: &str) -> PathBuf {
    folder_below(folder, format!("{name}.{EXTENSION}").split('/'))
}

fn below<'a>(point: &str, name: &'a str) -> Option<&'a str> {
    name.split_at_checked(point.len())
        .filter(|(start, _)| start.eq_ignore_ascii_case(point))?
        .1
        .strip_prefix('/')
}

impl Mounts {
    pub(crate) fn add(&mut self, point: &str, mount: Mount) -> Result<()> {
        let point = point.strip_suffix('/').unwrap_or(point);
        if check_package_name(&format!("{point}/Package")).is_err()
            || below("/Script", &format!("{point}/")).is_some()
        {
            bail!(InvalidName, "`{point}` cannot be a mount point: give one such as `/Game`");
        }
        if let Mount::Folder(folder) = &mount
            && folder.exists()
            && !folder.is_dir()
        {
            return Err(error!(InvalidOperation, "a file cannot be mounted: give its folder")
                .in_file(folder));
        }
        self.points.retain(|known| !known.0.eq_ignore_ascii_case(point));
        self.points.push((point.into(), mount));
        self.index = Arc::default();
        self.points.sort_by_key(|known| std::cmp::Reverse(known.0.len()));
        Ok(())
    }

    /// The innermost mount that the package is in, and its name there.
    fn locate<'a>(&self, package: &'a str) -> Result<(&Mount, &'a str)> {
        check_package_name(package)?;
        self.points
            .iter()
            .find_map(|(point, mount)| Some((mount, below(point, package)?)))
            .ok_or_else(|| self.not_mounted(package))
    }

    pub(crate) fn points(&self) -> impl Iterator<Item = &str> {
        self.points.iter().map(|known| known.0.as_str())
    }

    pub(crate) fn add_file(&mut self, package: &str, file: &Path) {
        self.files.insert(package.into(), file.into());
    }

    fn location<'a>(&'a self, package: &'a str) -> Result<Location<'a>> {
        if let Some(file) = self.files.get(&Name::new(package)) {
            return Ok(Location::File(file.clone()));
        }
        Ok(match self.locate(package)? {
            (Mount::Memory(memory), name) => Location::Memory(memory, name),
            (Mount::Folder(folder), name) => Location::File(file_in(folder, name)),
        })
    }

    fn not_mounted(&self, package: &str) -> Error {
        let point = format!("/{}", package.split('/').nth(1).unwrap_or_default());
        error!(NotFound, "nothing is mounted for `{package}`: call `mount(\"{point}\", folder)`")
            .suggest(&point, self.points.iter().map(|known| &known.0))
    }

    pub(crate) fn is_mounted(&self, package: &str) -> bool {
        let name = Name::new(package);
        self.locate(package).is_ok()
            || self.files.contains_key(&name)
            || self.instances.contains_key(&name)
    }

    /// `None` if there is no such package.
    pub(crate) fn read(&self, package: &str) -> Result<Option<PackageFile>> {
        if let Some(source) = self.instances.get(&Name::new(package)) {
            return self.read(source)?.ok_or_else(|| self.not_found(source)).map(Some);
        }
        let own = match self.location(package)? {
            Location::Memory(memory, name) => {
                memory.get(name).map(|bytes| PackageFile::parse(&bytes, package.as_ref()))
            }
            Location::File(file) => match self.foreign.filter(|_| self.is_foreign(&file)) {
                Some(kind) => read_checked(&file, LARGEST_FILE, kind.check_start)?
                    .map(|it| kind.parse(&it, package, &file)),
                None => read_file(&file)?.map(|bytes| PackageFile::parse(&bytes, &file)),
            },
        };
        own.map_or_else(|| self.read_foreign(package), |own| own.map(Some))
    }

    fn is_foreign(&self, file: &Path) -> bool {
        self.foreign.iter().flat_map(|kind| kind.extensions).any(|known| has_extension(file, known))
    }

    fn read_foreign(&self, package: &str) -> Result<Option<PackageFile>> {
        let Some(kind) = self.foreign else { return Ok(None) };
        let found = kind.extensions.iter().find_map(|extension| {
            self.read_other(package, extension, LARGEST_FILE, kind.check_start).transpose()
        });
        found
            .map(|source| {
                source.and_then(|Source { file, bytes }| kind.parse(&bytes, package, &file))
            })
            .transpose()
    }

    pub(crate) fn read_source(&self, package: &str) -> Result<Option<Source>> {
        self.source.map_or(Ok(None), |kind| {
            self.read_other(package, kind.extension, LARGEST_SOURCE, |_| Ok(()))
        })
    }

    /// The package's file in our own format.
    pub(crate) fn read_bytes(&self, package: &str) -> Result<Option<Vec<u8>>> {
        match self.location(package)? {
            Location::Memory(memory, name) => Ok(memory.get(name).map(|bytes| bytes.to_vec())),
            Location::File(file) => read_file(&file),
        }
    }

    pub(crate) fn stamp(&self, package: &str) -> Option<Stamp> {
        let Ok(Location::File(file)) = self.location(package) else { return None };
        file.metadata().and_then(|it| Ok((it.len(), it.modified()?))).ok()
    }

    /// `None` if the package has no file of any kind. One that cannot be read has no history, and
    /// loading it says why.
    pub(crate) fn history(&self, package: &str) -> Option<History> {
        let summary = match self.location(package).ok()? {
            Location::Memory(memory, name) => memory.get(name).map(|bytes| read_summary(&*bytes)),
            Location::File(file) if self.is_foreign(&file) => return Some(History::default()),
            Location::File(file) => std::fs::File::open(file).ok().map(read_summary),
        };
        let of_source = || {
            let former_names =
                self.read_source(package).transpose()?.map_or(Vec::new(), |it| it.former_names());
            Some(History { former_names: former_names.into_iter().collect(), ..History::default() })
        };
        let foreign = || self.has_foreign(package).then(History::default);
        summary.map(|it| it.unwrap_or_default().history).or_else(of_source).or_else(foreign)
    }

    pub(crate) fn has_foreign(&self, package: &str) -> bool {
        self.foreign.iter().flat_map(|kind| kind.extensions).any(|it| self.has_other(package, it))
    }

    fn other_location(&self, package: &str, extension: &str) -> Option<(&Mount, String)> {
        self.locate(package).ok().map(|(mount, name)| (mount, format!("{name}.{extension}")))
    }

    fn has_other(&self, package: &str, extension: &str) -> bool {
        self.other_location(package, extension).is_some_and(|(mount, name)| match mount {
            Mount::Memory(memory) => memory.get(&name).is_some(),
            Mount::Folder(folder) => folder_below(folder, name.split('/')).exists(),
        })
    }

    /// Replaces a package's source, or with `None` removes it.
    pub(crate) fn write_source(&self, package: &str, bytes: Option<Vec<u8>>) -> Result<()> {
        let found = self.source.and_then(|kind| self.other_location(package, kind.extension));
        let (mount, name) = found.ok_or_else(|| self.not_mounted(package))?;
        match mount {
            Mount::Memory(memory) => Location::Memory(memory, &name),
            Mount::Folder(folder) => Location::File(folder_below(folder, name.split('/'))),
        }
        .replace(bytes)
    }

    fn read_other(
        &self,
        package: &str,
        extension: &str,
        limit: u64,
        check_start: fn(&[u8]) -> Result<()>,
    ) -> Result<Option<Source>> {
        let Some((mount, name)) = self.other_location(package, extension) else { return Ok(None) };
        Ok(match mount {
            Mount::Memory(memory) => memory.get(&name).map(|bytes| Source {
                file: format!("{package}.{extension}").into(),
                bytes: bytes.to_vec(),
            }),
            Mount::Folder(folder) => {
                let file = folder_below(folder, name.split('/'));
                read_checked(&file, limit, check_start)?.map(|bytes| Source { file, bytes })
            }
        })
    }

    pub(crate) fn read_tables(&self, package: &str) -> Result<PackageFile> {
        match self.location(package)? {
            Location::Memory(memory, name) if let Some(bytes) = memory.get(name) => {
                PackageFile::read_tables(&*bytes, package.as_ref())
            }
            Location::File(file) if file.exists() && !self.is_foreign(&file) => {
                PackageFile::read_tables(
                    std::fs::File::open(&file)
                        .map_err(|error| Error::from(error).in_file(&file))?,
                    &file,
                )
            }
            _ => self.read(package)?.ok_or_else(|| self.not_found(package)),
        }
    }

    pub(crate) fn not_found(&self, package: &str) -> Error {
        let error = error!(NotFound, "there is no package `{package}`");
        let siblings = self
            .list(package.rsplit_once('/').map_or("", |(folder, _)| folder))
            .unwrap_or_default();
        let leaf = |name: &str| name.rsplit('/').next().unwrap_or_default().to_owned();
        let nearest = nearest(&leaf(package), siblings.iter().map(|sibling| leaf(sibling)));
        let error = siblings
            .iter()
            .find(|sibling| Some(leaf(sibling)) == nearest)
            .into_iter()
            .fold(error, |error, nearest| error.with_suggestion(nearest));
        match self.location(package) {
            Ok(Location::File(file)) => error.in_file(file),
            Ok(_) => error,
            Err(unmounted) => unmounted,
        }
    }

    pub(crate) fn write(&self, package: &str, bytes: Vec<u8>) -> Result<()> {
        self.location(package)?.replace(Some(bytes))
    }

    /// Removes the folders of a package that has moved, as far as they are empty.
    pub(crate) fn remove_empty_folders(&self, package: &str) {
        if let Ok((Mount::Folder(root), name)) = self.locate(package) {
            let file = file_in(root, name);
            let mut folders = file.ancestors().skip(1).take_while(|folder| folder != root);
            _ = folders.try_for_each(std::fs::remove_dir);
        }
    }

    pub(crate) fn remove(&mut self, package: &str) -> Result<()> {
        self.location(package)?.replace(None)?;
        self.files.remove(&Name::new(package));
        Ok(())
    }

    /// The names of the packages under a folder such as `/Game/Maps`, at any depth, in order.
    pub(crate) fn list(&self, folder: &str) -> Result<Vec<Name>> {
        self.list_where(folder, &|file| self.is_foreign(file))
    }

    /// The same, with those that have only a source.
    pub(crate) fn list_with_sources(&self, folder: &str) -> Result<Vec<Name>> {
        let is_source =
            |file: &Path| self.source.is_some_and(|it| has_extension(file, it.extension));
        self.list_where(folder, &|file| self.is_foreign(file) || is_source(file))
    }

    /// Our own files, and those that are `is_wanted`.
    fn list_where(&self, folder: &str, is_wanted: &dyn Fn(&Path) -> bool) -> Result<Vec<Name>> {
        let folder = folder.strip_suffix('/').unwrap_or(folder);
        let probe = format!("{folder}/Package");
        check_package_name(&probe)?;
        let mut names = Vec::<Name>::new();
        let concerned: Vec<_> = self
            .points
            .iter()
            .filter(|(point, _)| below(point, &probe).is_some() || below(folder, point).is_some())
            .collect();
        if concerned.is_empty() {
            return Err(self.not_mounted(folder));
        }
        for (point, mount) in concerned {
            match mount {
                Mount::Memory(memory) => {
                    let stem = |name: &Name| {
                        name.rsplit_once('.')
                            .filter(|_| is_wanted(name.as_str().as_ref()))
                            .map_or(name.to_string(), |split| split.0.into())
                    };
                    names.extend(
                        memory.files().keys().map(|name| format!("{point}/{}", stem(name)).into()),
                    )
                }
                Mount::Folder(root) => {
                    let start = below(point, folder).unwrap_or_default();
                    list_folder(
                        is_wanted,
                        folder_below(root, start.split('/')),
                        format!("{point}/{start}").trim_end_matches('/').into(),
                        &mut names,
                    )?;
                }
            }
        }
        names.retain(|name| below(folder, name).is_some() && check_package_name(name).is_ok());
        names.sort();
        names.dedup();
        Ok(names)
    }
}

fn has_extension(file: &Path, wanted: &str) -> bool {
    file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

impl Location<'_> {
    /// With `None`, removes the file.
    fn replace(self, bytes: Option<Vec<u8>>) -> Result<()> {
        match (self, bytes) {
            (Self::Memory(memory, name), Some(bytes)) => memory.insert(name, bytes),
            (Self::Memory(memory, name), None) => _ = memory.remove(name),
            (Self::File(file), Some(bytes)) => {
                refuse_unreal_file(&file).and_then(|()| write_atomically(&file, &bytes))?
            }
            (Self::File(file), None) => {
                let failure =
                    |cause| Error::from(cause).while_doing("cannot remove").in_file(&file);
                std::fs::remove_file(&file).map_err(failure)?
            }
        }
        Ok(())
    }
}

fn list_folder(
    is_wanted: &dyn Fn(&Path) -> bool,
    root: PathBuf,
    name: String,
    names: &mut Vec<Name>,
) -> Result<()> {
    let (mut folders, mut seen) = (vec![(root, name)], foldhash::HashSet::default());
    while let Some((folder, name)) = folders.pop() {
        // Links may lead in a circle.
        if !folder.canonicalize().is_ok_and(|real| seen.insert(real)) {
            continue;
        }
        for entry in
            std::fs::read_dir(&folder).map_err(|error| Error::from(error).in_file(&folder))?
        {
            let path = entry?.path();
            let part = |part: Option<&std::ffi::OsStr>| {
                format!("{name}/{}", part.unwrap_or_default().to_string_lossy())
            };
            if path.is_dir() {
                folders.push((path.clone(), part(path.file_name())));
            } else if has_extension(&path, EXTENSION) || is_wanted(&path) {
                names.push(part(path.file_stem()).into());
            }
        }
    }
    Ok(())
}
