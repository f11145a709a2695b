//! Files in memory.

use super::EXTENSION;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use uobject_config::support::below;
use uobject_config::{FileEntry, FileSource};
use uobject_core::{Name, Result, error};

/// A file may be large, so a written one is copied only if someone asks to share it.
#[derive(Clone, Debug)]
enum Bytes {
    Inserted(Arc<[u8]>),
    Written(Arc<Vec<u8>>),
}

impl std::ops::Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Inserted(bytes) => bytes,
            Self::Written(bytes) => bytes,
        }
    }
}

impl From<Bytes> for Arc<[u8]> {
    fn from(bytes: Bytes) -> Self {
        if let Bytes::Inserted(bytes) = bytes { bytes } else { bytes[..].into() }
    }
}

/// Each file with its checksum.
type Files = BTreeMap<Name, (Bytes, u32)>;

/// Files in memory, to mount in place of a folder. Its clones share their contents.
///
/// A file has the name that it would have on disk, such as `Maps/Lair.uobj` or `Goblin.ubp`. A name without an ending is that of a package.
#[derive(Clone, Debug, Default)]
pub struct MemoryFolder {
    name: Option<Name>,
    files: Arc<Mutex<Files>>,
}

fn file_name(name: &str) -> Name {
    if name.contains('.') { name.into() } else { format!("{name}.{EXTENSION}").into() }
}

fn entry((name, (bytes, checksum)): (&Name, &(Bytes, u32))) -> FileEntry {
    FileEntry {
        name: name.to_string(),
        size: bytes.len() as u64,
        version: Some((*checksum).into()),
    }
}

impl MemoryFolder {
    /// An empty one.
    pub fn new() -> Self {
        Self::default()
    }

    /// An empty one with a name for messages, such as that of a mod.
    pub fn named(name: &str) -> Self {
        Self { name: Some(name.into()), ..Self::default() }
    }

    fn files(&self) -> MutexGuard<'_, Files> {
        self.files.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A file's bytes.
    pub fn get(&self, name: &str) -> Option<Arc<[u8]>> {
        let mut files = self.files();
        let (own, _) = files.get_mut(&file_name(name))?;
        let shared = Arc::from(own.clone());
        *own = Bytes::Inserted(Arc::clone(&shared));
        Some(shared)
    }

    /// Adds or replaces a file.
    pub fn insert(&self, name: &str, bytes: impl Into<Arc<[u8]>>) {
        self.insert_as(file_name(name), Bytes::Inserted(bytes.into()));
    }

    fn insert_as(&self, name: Name, bytes: Bytes) {
        let checksum = crc32fast::hash(&bytes);
        self.files().insert(name, (bytes, checksum));
    }

    /// Takes a file out.
    pub fn remove(&self, name: &str) -> Option<Arc<[u8]>> {
        self.files().remove(&file_name(name)).map(|it| it.0.into())
    }
}

impl FileSource for MemoryFolder {
    fn name(&self) -> String {
        self.name.as_deref().unwrap_or("memory").into()
    }

    fn find(&self, file: &str) -> Result<Option<FileEntry>> {
        Ok(self.files().get_key_value(&Name::new(file)).map(entry))
    }

    fn list(&self, folder: &str) -> Result<Vec<FileEntry>> {
        Ok(self.files().iter().filter(|it| below(folder, it.0).is_some()).map(entry).collect())
    }

    fn read(&self, file: &FileEntry, most: u64) -> Result<Vec<u8>> {
        let bytes = self.files().get(&Name::new(&file.name)).map(|it| it.0.clone());
        let bytes = bytes.ok_or_else(|| error!(NotFound, "there is no such file"))?;
        Ok(bytes[..most.min(bytes.len() as u64) as usize].into())
    }

    fn path_of(&self, file: &str) -> Option<std::path::PathBuf> {
        self.name.as_ref().map(|name| format!("{name}/{file}").into())
    }

    fn is_writable(&self) -> bool {
        true
    }

    fn write(&self, file: &str, bytes: Option<Vec<u8>>) -> Result<()> {
        match bytes {
            Some(mut bytes) => {
                bytes.shrink_to_fit();
                self.insert_as(file.into(), Bytes::Written(bytes.into()));
            }
            None => _ = self.files().remove(&Name::new(file)),
        }
        Ok(())
    }
}
