//! Where a player's saves and settings are kept: on disk, or in a store that the game supplies.

use crate::FileSource;
use crate::file::{NO_FILES, read_checked, write_atomically};
use crate::source::{below, read_entry};
use std::io::{Cursor, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use uobject_core::{Error, Result, Runtime, bail};

/// Reads and writes files by their paths. In a game's own store, a path is a file's name.
#[derive(Clone, Debug, Default)]
pub struct SaveStore(pub(crate) Option<Arc<dyn FileSource>>);

fn name_of(path: &Path) -> String {
    let parts =
        path.iter().map(|it| it.to_string_lossy()).filter(|it| !matches!(&**it, "." | "/" | "\\"));
    parts.collect::<Vec<_>>().join("/")
}

fn if_found<T>(result: std::io::Result<T>, path: &Path) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some).map_err(|error| Error::from(error).in_file(path)),
    }
}

impl SaveStore {
    /// The runtime's.
    pub fn of(rt: &Runtime) -> Self {
        rt.plugin::<crate::layers::Sources>().map(|it| it.store.clone()).unwrap_or_default()
    }

    fn source(&self) -> Result<Option<&dyn FileSource>> {
        if NO_FILES && self.0.is_none() {
            bail!(
                Unsupported,
                "this platform has no files: give the builder a `save_store`, such as `LocalStorage`"
            );
        }
        Ok(self.0.as_deref())
    }

    /// A whole file, which `check` can refuse by its first bytes. `None` if there is no such file.
    pub fn read(
        &self,
        path: &Path,
        limit: u64,
        check: impl FnOnce(&[u8]) -> Result<()>,
    ) -> Result<Option<Vec<u8>>> {
        let Some(source) = self.source()? else { return read_checked(path, limit, check) };
        let read =
            || source.find(&name_of(path))?.map(|it| read_entry(source, &it, limit)).transpose();
        read().map_err(|error| error.in_file(path))
    }

    /// For reading the start of a file. `None` if there is no such file.
    pub fn open(&self, path: &Path, limit: u64) -> Result<Option<Box<dyn Read>>> {
        Ok(match self.source()? {
            Some(_) => self.read(path, limit, |_| Ok(()))?.map(|it| Box::new(Cursor::new(it)) as _),
            None => if_found(std::fs::File::open(path), path)?.map(|it| Box::new(it) as _),
        })
    }

    /// Replaces a file as a whole.
    pub fn write(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        let Some(source) = self.source()? else { return write_atomically(path, bytes) };
        source.write(&name_of(path), Some(bytes.into())).map_err(|error| error.in_file(path))
    }

    /// Says whether there was such a file.
    pub fn remove(&self, path: &Path) -> Result<bool> {
        let Some(source) = self.source()? else {
            return Ok(if_found(std::fs::remove_file(path), path)?.is_some());
        };
        Ok(source
            .find(&name_of(path))?
            .map(|it| source.write(&it.name, None))
            .transpose()?
            .is_some())
    }

    /// The files directly inside a folder.
    pub fn list(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let Some(source) = self.source()? else {
            let all =
                std::fs::read_dir(folder).and_then(|all| all.map(|it| Ok(it?.path())).collect());
            return Ok(if_found(all, folder)?.unwrap_or_default());
        };
        let name = name_of(folder);
        let all = source.list(&name)?;
        let inside =
            all.iter().filter_map(|it| below(&name, &it.name)).filter(|it| !it.contains('/'));
        Ok(inside.map(|it| folder.join(it)).collect())
    }
}
