//! A folder of one of Bevy's asset sources, as a source of files.

use bevy_asset::io::{AssetReaderError, AssetSource, ErasedAssetReader};
use bevy_asset::{AssetPath, AssetServer};
use bevy_tasks::futures_lite::future::block_on;
use bevy_tasks::futures_lite::{AsyncReadExt, AsyncSeekExt, StreamExt};
use std::io::{ErrorKind, SeekFrom};
use std::path::{Path, PathBuf};
use uobject::package::{FileEntry, FileSource};
use uobject::{Error, Result};
use uobject_core::bail;

pub(super) struct AssetFolder {
    server: AssetServer,
    folder: AssetPath<'static>,
}

fn if_found<T>(result: Result<T, AssetReaderError>) -> Result<Option<T>> {
    match result {
        Err(AssetReaderError::NotFound(_)) => Ok(None),
        Err(AssetReaderError::Io(error)) if error.kind() == ErrorKind::NotADirectory => Ok(None),
        result => result.map(Some).map_err(Error::other),
    }
}

impl AssetFolder {
    pub(super) fn new(server: &AssetServer, folder: &AssetPath<'static>) -> Result<Self> {
        if uobject_config::support::NO_FILES {
            bail!(
                Unsupported,
                "a browser cannot wait for the files of the folder `{folder}`: pack it, and mount the archive"
            );
        }
        server.get_source(folder.source()).map_err(Error::other)?;
        Ok(Self { server: server.clone(), folder: folder.clone() })
    }

    fn source(&self) -> &AssetSource {
        self.server.get_source(self.folder.source()).expect("the sources never change")
    }

    fn reader(&self) -> &dyn ErasedAssetReader {
        self.source().reader()
    }

    async fn inside(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        match if_found(self.reader().read_directory(folder).await)? {
            Some(paths) => Ok(paths.collect().await),
            None => Ok(Vec::new()),
        }
    }

    /// Names ignore case, even where the source's do not.
    async fn resolve(&self, name: &str) -> Result<PathBuf> {
        let mut path = self.folder.path().to_owned();
        for part in name.split('/').filter(|it| !it.is_empty()) {
            let found = self
                .inside(&path)
                .await?
                .into_iter()
                .filter(|it| it.file_name().is_some_and(|it| it.eq_ignore_ascii_case(part)));
            path = found.min_by_key(|it| !it.ends_with(part)).unwrap_or_else(|| path.join(part));
        }
        Ok(path)
    }

    async fn entry(&self, path: &Path) -> Result<Option<FileEntry>> {
        let Some(mut file) = if_found(self.reader().read(path).await)? else { return Ok(None) };
        let size = match file.seekable() {
            Ok(file) => file.seek(SeekFrom::End(0)).await?,
            Err(_) => {
                bevy_tasks::futures_lite::io::copy(file, bevy_tasks::futures_lite::io::sink())
                    .await?
            }
        };
        let parts = path.strip_prefix(self.folder.path()).unwrap_or(path).iter();
        let name = Vec::from_iter(parts.map(|it| it.to_string_lossy())).join("/");
        Ok(Some(FileEntry { name, size, version: None }))
    }
}

impl FileSource for AssetFolder {
    fn name(&self) -> String {
        format!("the assets `{}`", self.folder)
    }

    fn find(&self, file: &str) -> Result<Option<FileEntry>> {
        block_on(async {
            match self.entry(&self.folder.path().join(file)).await? {
                None => self.entry(&self.resolve(file).await?).await,
                found => Ok(found),
            }
        })
    }

    fn list(&self, folder: &str) -> Result<Vec<FileEntry>> {
        block_on(async {
            let (mut paths, mut files) =
                (self.inside(&self.resolve(folder).await?).await?, Vec::new());
            while let Some(path) = paths.pop() {
                if path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b".")) {
                    continue;
                }
                match if_found(self.reader().is_directory(&path).await)? {
                    Some(true) => paths.extend(self.inside(&path).await?),
                    _ => files.extend(self.entry(&path).await?),
                }
            }
            Ok(files)
        })
    }

    fn read(&self, file: &FileEntry, most: u64) -> Result<Vec<u8>> {
        block_on(async {
            let (path, mut bytes) = (self.folder.path().join(&file.name), Vec::new());
            self.reader()
                .read(&path)
                .await
                .map_err(Error::other)?
                .take(most)
                .read_to_end(&mut bytes)
                .await?;
            Ok(bytes)
        })
    }

    fn is_writable(&self) -> bool {
        self.source().writer().is_ok()
    }

    fn write(&self, file: &str, bytes: Option<Vec<u8>>) -> Result<()> {
        let writer = self.source().writer().map_err(Error::other)?;
        block_on(async {
            let path = self.resolve(file).await?;
            let Some(bytes) = bytes else {
                return writer.remove(&path).await.map_err(Error::other);
            };
            // The old file stays whole until the new one is.
            let unfinished = path.with_file_name(format!(
                ".{}.unfinished",
                path.file_name().unwrap_or_default().display()
            ));
            writer.write_bytes(&unfinished, &bytes).await.map_err(Error::other)?;
            writer.rename(&unfinished, &path).await.map_err(Error::other)
        })
    }
}
