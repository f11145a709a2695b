//! Where content comes from: a folder, or anything else that has files.

use crate::file::{join_ignoring_case, write_atomically};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use uobject_core::{Error, Result, bail};

/// An empty file whose name is another's with this ending hides that file in the mounts below.
pub const REMOVED: &str = ".removed";

/// The coarsest clock of a file system. A younger file may change again and keep its time.
const CLOCK_STEP: Duration = Duration::from_secs(2);

/// One file of a [`FileSource`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileEntry {
    /// Its whole name in the source, such as `Maps/Lair.uobj`.
    pub name: String,
    /// Its length in bytes.
    pub size: u64,
    /// A number that changes when its bytes do, such as a checksum. Without one, nothing about the file is cached.
    pub version: Option<u64>,
}

/// Files that can be mounted: a folder, an archive, or an engine's own file system.
///
/// A file's name has its ending, and `/` between its parts. Background loads call these methods from another thread.
pub trait FileSource: Send + Sync + 'static {
    /// What messages call it, such as the name of a mod.
    fn name(&self) -> String;

    /// The file with this name in any letter case.
    fn find(&self, file: &str) -> Result<Option<FileEntry>>;

    /// The files inside a folder, at any depth. The empty name stands for the whole source.
    fn list(&self, folder: &str) -> Result<Vec<FileEntry>>;

    /// A file's bytes from its start, and no more than `most`.
    fn read(&self, file: &FileEntry, most: u64) -> Result<Vec<u8>>;

    /// What errors call one of its files, if not its name below the mount point.
    fn path_of(&self, file: &str) -> Option<PathBuf> {
        let _ = file;
        None
    }

    /// Whether it is a patch of the game itself, which a mod can replace without a clash.
    fn is_patch(&self) -> bool {
        false
    }

    /// Whether packages can be saved into it.
    fn is_writable(&self) -> bool {
        false
    }

    /// Replaces a file as a whole, or with `None` removes it.
    fn write(&self, file: &str, bytes: Option<Vec<u8>>) -> Result<()> {
        let _ = bytes;
        bail!(InvalidOperation, "cannot write `{file}`: `{}` is read-only", self.name())
    }
}

impl std::fmt::Debug for dyn FileSource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("FileSource").field(&self.name()).finish()
    }
}

/// A whole file, or an error at once if it is larger than `limit`.
pub fn read_entry(source: &dyn FileSource, file: &FileEntry, limit: u64) -> Result<Vec<u8>> {
    let bytes = (file.size <= limit).then(|| source.read(file, limit + 1)).transpose()?;
    match bytes.filter(|it| it.len() as u64 <= limit) {
        Some(bytes) => Ok(bytes),
        None => bail!(LimitExceeded, "the file is larger than {} MiB", limit >> 20),
    }
}

/// What follows `folder` and its `/` in a name, whatever the letter case.
pub fn below<'a>(folder: &str, name: &'a str) -> Option<&'a str> {
    let (start, rest) = name.split_at_checked(folder.len())?;
    let rest = if folder.is_empty() { Some(rest) } else { rest.strip_prefix('/') };
    rest.filter(|_| start.eq_ignore_ascii_case(folder))
}

/// What comes before `ending` in a name, whatever the letter case.
pub fn without_ending<'a>(name: &'a str, ending: &str) -> Option<&'a str> {
    let (stem, end) = name.split_at_checked(name.len().checked_sub(ending.len())?)?;
    end.eq_ignore_ascii_case(ending).then_some(stem)
}

/// A folder on disk, which the first write creates.
pub struct Folder(pub PathBuf);

fn entry(name: String, metadata: &std::fs::Metadata, now: SystemTime) -> FileEntry {
    let time =
        metadata.modified().ok().filter(|&it| it + CLOCK_STEP < now || it > now + CLOCK_STEP);
    let version =
        time.and_then(|it| it.duration_since(UNIX_EPOCH).ok()).map(|it| it.as_nanos() as u64);
    FileEntry { name, size: metadata.len(), version }
}

impl Folder {
    /// Names ignore case, even where the file system's do not.
    fn resolve(&self, name: &str) -> PathBuf {
        let parts = name.split('/').filter(|part| !part.is_empty());
        parts.fold(self.0.clone(), |folder, part| join_ignoring_case(&folder, part))
    }

    fn name_of(&self, path: &Path) -> String {
        let parts = path.strip_prefix(&self.0).unwrap_or(path).iter();
        parts.map(|it| it.to_string_lossy()).collect::<Vec<_>>().join("/")
    }
}

impl FileSource for Folder {
    fn name(&self) -> String {
        self.0.display().to_string()
    }

    fn find(&self, file: &str) -> Result<Option<FileEntry>> {
        let found = self.0.join(file).metadata().map(|it| (file.into(), it)).or_else(|_| {
            let path = self.resolve(file);
            path.metadata().map(|it| (self.name_of(&path), it))
        });
        match found {
            Ok((name, metadata)) => Ok(Some(entry(name, &metadata, uobject_core::support::now()))),
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                Ok(None)
            }
            Err(error) => Err(Error::from(error).in_file(self.resolve(file))),
        }
    }

    fn list(&self, folder: &str) -> Result<Vec<FileEntry>> {
        let (mut folders, mut files, now) =
            (vec![self.resolve(folder)], Vec::new(), uobject_core::support::now());
        let mut seen = std::collections::HashSet::new();
        while let Some(folder) = folders.pop() {
            // Links may lead in a circle.
            if !folder.canonicalize().is_ok_and(|real| real.is_dir() && seen.insert(real)) {
                continue;
            }
            let start = self.name_of(&folder);
            let slash = if start.is_empty() { "" } else { "/" };
            for found in
                std::fs::read_dir(&folder).map_err(|error| Error::from(error).in_file(&folder))?
            {
                let found = found?;
                let name = found.file_name();
                let name = name.to_string_lossy();
                let metadata = found
                    .metadata()
                    .and_then(|it| if it.is_symlink() { found.path().metadata() } else { Ok(it) });
                match metadata {
                    _ if name.starts_with('.') => {}
                    Ok(metadata) if metadata.is_dir() => folders.push(found.path()),
                    Ok(metadata) => {
                        files.push(entry([&start, slash, &name].concat(), &metadata, now))
                    }
                    // It has just been removed, or is a link to nothing.
                    Err(_) => {}
                }
            }
        }
        Ok(files)
    }

    fn read(&self, file: &FileEntry, most: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(file.size.min(most) as usize + 1);
        std::fs::File::open(self.0.join(&file.name))?.take(most).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn path_of(&self, file: &str) -> Option<PathBuf> {
        Some(file.split('/').fold(self.0.clone(), |folder, part| folder.join(part)))
    }

    fn is_writable(&self) -> bool {
        true
    }

    fn write(&self, file: &str, bytes: Option<Vec<u8>>) -> Result<()> {
        let path = self.resolve(file);
        let Some(bytes) = bytes else {
            std::fs::remove_file(&path)
                .map_err(|it| Error::from(it).while_doing("cannot remove").in_file(&path))?;
            // Only an empty folder can be removed.
            _ = path
                .ancestors()
                .skip(1)
                .take_while(|it| *it != self.0)
                .try_for_each(std::fs::remove_dir);
            return Ok(());
        };
        write_atomically(&path, &bytes)
    }
}
