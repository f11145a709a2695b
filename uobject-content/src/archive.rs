//! A zip file as a source of content.

use std::collections::BTreeMap;
use std::io::{BufReader, Cursor, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use uobject_config::support::below;
use uobject_config::{FileEntry, FileSource};
use uobject_core::{Error, Name, Result, bail, error};
use uobject_serialize::Mount;
use zip::ZipArchive;
use zip::result::ZipError;

pub(crate) const MOST_FILES: usize = 1 << 20;
pub(crate) const LARGEST_FILE: u64 = 1 << 31;
/// An entry's stated size is trusted only this far when room is made for it.
const LARGEST_RESERVATION: u64 = 16 << 20;

/// The zip comment of a patch.
pub(crate) const PATCH_COMMENT: &str = "uobject patch";

trait Bytes: Read + Seek + Send {}
impl<T: Read + Seek + Send> Bytes for T {}

/// A zip file to [mount](uobject_serialize::RuntimePackages::mount), such as one that `uobject pack` wrote.
/// Its clones share the open file.
#[derive(Clone)]
pub struct ContentArchive(Arc<Open>);

struct Open {
    path: PathBuf,
    is_patch: bool,
    /// Each with its position in the archive.
    files: BTreeMap<Name, (usize, FileEntry)>,
    zip: Mutex<ZipArchive<Box<dyn Bytes>>>,
}

pub(crate) fn zip_error(error: ZipError) -> Error {
    match error {
        ZipError::Io(error) => error.into(),
        ZipError::UnsupportedArchive(_) => error!(Unsupported, "{error}"),
        _ => error!(Corrupt, "{error}"),
    }
}

/// Some tools on Windows write backslashes.
fn checked_name(stored: &str) -> Result<String> {
    let name = stored.replace('\\', "/");
    let name = name.strip_prefix("./").unwrap_or(&name);
    if name.starts_with('/')
        || name.contains([':', '\0'])
        || name.split('/').any(|part| part == "..")
    {
        bail!(InvalidName, "the entry `{stored}` would lead outside the archive");
    }
    Ok(name.into())
}

impl ContentArchive {
    /// Opens a file and reads its directory. The entries are read when they are needed.
    pub fn open(file: impl AsRef<Path>) -> Result<Self> {
        let file = file.as_ref();
        let opened = std::fs::File::open(file).map_err(Error::from);
        opened
            .and_then(|it| Self::read(file, Box::new(BufReader::with_capacity(1024, it))))
            .map_err(|it| it.in_file(file))
    }

    /// An archive in memory, such as from `include_bytes!` or a download. `name` is what messages call it.
    pub fn from_bytes(name: &str, bytes: impl AsRef<[u8]> + Send + 'static) -> Result<Self> {
        Self::read(name.as_ref(), Box::new(Cursor::new(bytes))).map_err(|it| it.in_file(name))
    }

    fn read(path: &Path, bytes: Box<dyn Bytes>) -> Result<Self> {
        let (zip, mut files) = (ZipArchive::new(bytes).map_err(zip_error)?, BTreeMap::new());
        if zip.len() > MOST_FILES {
            bail!(LimitExceeded, "the archive has more than {MOST_FILES} entries");
        }
        for index in 0..zip.len() {
            let stored = zip.by_index_data(index).map_err(zip_error)?;
            let name = checked_name(&stored.name().map_err(zip_error)?)?;
            if stored.size() > LARGEST_FILE {
                bail!(
                    LimitExceeded,
                    "the entry `{name}` is larger than {} GiB",
                    LARGEST_FILE >> 30
                );
            }
            let is_file = !(name.is_empty() || name.ends_with('/'));
            let entry =
                FileEntry { name, size: stored.size(), version: Some(stored.crc32().into()) };
            if is_file && let Some((_, twin)) = files.insert(Name::new(&entry.name), (index, entry))
            {
                bail!(
                    NameTaken,
                    "the archive has two entries named `{}`, in some letter case",
                    twin.name
                );
            }
        }
        let is_patch = zip.comment() == PATCH_COMMENT.as_bytes();
        Ok(Self(Arc::new(Open { path: path.into(), is_patch, files, zip: Mutex::new(zip) })))
    }
}

impl FileSource for ContentArchive {
    fn name(&self) -> String {
        self.0.path.display().to_string()
    }

    fn is_patch(&self) -> bool {
        self.0.is_patch
    }

    fn find(&self, file: &str) -> Result<Option<FileEntry>> {
        Ok(self.0.files.get(&Name::new(file)).map(|it| it.1.clone()))
    }

    fn list(&self, folder: &str) -> Result<Vec<FileEntry>> {
        let start = if folder.is_empty() { Name::default() } else { format!("{folder}/").into() };
        Ok(self
            .0
            .files
            .range(start..)
            .take_while(|it| below(folder, it.0).is_some())
            .map(|it| it.1.1.clone())
            .collect())
    }

    fn read(&self, file: &FileEntry, most: u64) -> Result<Vec<u8>> {
        let (index, own) = self
            .0
            .files
            .get(&Name::new(&file.name))
            .ok_or_else(|| error!(NotFound, "there is no such file"))?;
        let mut zip = self.0.zip.lock().unwrap_or_else(PoisonError::into_inner);
        let mut bytes =
            Vec::with_capacity(own.size.min(most).min(LARGEST_RESERVATION) as usize + 1);
        // Only a read that reaches the end has the checksum checked.
        let read = zip
            .by_index(*index)
            .map_err(zip_error)?
            .take(most.min(own.size + 1))
            .read_to_end(&mut bytes);
        match read {
            Err(error)
                if matches!(
                    error.kind(),
                    std::io::ErrorKind::InvalidData | std::io::ErrorKind::InvalidInput
                ) =>
            {
                bail!(Corrupt, "the entry is damaged: {error}")
            }
            Ok(read) if read as u64 != most.min(own.size) => {
                bail!(Corrupt, "the entry is not as long as the archive says")
            }
            read => Ok(read.map(|_| bytes)?),
        }
    }

    fn path_of(&self, file: &str) -> Option<PathBuf> {
        Some(self.0.path.join(file))
    }
}

impl From<ContentArchive> for Mount {
    fn from(archive: ContentArchive) -> Self {
        Self::source(archive)
    }
}

impl From<&ContentArchive> for Mount {
    fn from(archive: &ContentArchive) -> Self {
        Self::source(archive.clone())
    }
}

impl std::fmt::Debug for ContentArchive {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("ContentArchive").field(&self.0.path).finish()
    }
}
