//! Writes the content that a game uses into one zip file.

use crate::archive::{LARGEST_FILE, MOST_FILES, zip_error};
use crate::check::config_files;
use crate::{ContentArchive, ContentCheck, LOCALIZATION_FOLDER};
use std::collections::BTreeMap;
use std::io::{BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use uobject_config::support::{CONFIG_FOLDER, REMOVED, below, read_entry, without_ending};
use uobject_config::{FileEntry, FileSource};
use uobject_core::{Error, Name, Result, Runtime, bail, error};
use uobject_serialize::support::{bytes_to_ship, mounted_files};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, System, ZipWriter};

type Progress<'a> = Box<dyn FnMut(usize, usize, &str) + 'a>;

/// Makes an archive of the content that some roots lead to, with its config and its translations.
/// The same content gives the same bytes.
#[must_use]
pub struct Pack<'a> {
    check: ContentCheck,
    point: String,
    folders: Vec<String>,
    released: Vec<ContentArchive>,
    is_compressed: bool,
    progress: Progress<'a>,
}

/// What a [`Pack`] has written.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PackReport {
    /// The files in the archive.
    pub written: Vec<String>,
    /// The files of the released archives that a patch takes away.
    pub removed: Vec<String>,
}

struct Writer<'a, W: Write + Seek> {
    zip: ZipWriter<W>,
    options: SimpleFileOptions,
    /// The released files that have not come up yet.
    released: BTreeMap<Name, (&'a ContentArchive, FileEntry)>,
    report: PackReport,
}

impl<W: Write + Seek> Writer<'_, W> {
    fn put(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        self.zip.start_file(name, self.options).map_err(zip_error)?;
        Ok(self.zip.write_all(bytes)?)
    }

    fn add(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        if let Some((archive, old)) = self.released.remove(&Name::new(name)) {
            if old.size == bytes.len() as u64
                && read_entry(archive, &old, LARGEST_FILE)
                    .map_err(|it| it.in_file(archive.name()))?
                    == bytes
            {
                return Ok(());
            }
            // Config and translations would otherwise be merged with the old file.
            self.put(&format!("{name}{REMOVED}"), &[])?;
        }
        self.report.written.push(name.into());
        self.put(name, bytes)
    }
}

impl<'a> Pack<'a> {
    /// One for the content at `/Game`. Without a [`root`](Self::root), it starts from every map.
    pub fn new() -> Self {
        let folders = vec![CONFIG_FOLDER.into(), LOCALIZATION_FOLDER.into()];
        Self {
            check: ContentCheck::new(),
            point: "/Game".into(),
            folders,
            released: Vec::new(),
            is_compressed: false,
            progress: Box::new(|_, _, _| {}),
        }
    }

    /// Adds a map, or any package or folder that the program loads by name.
    pub fn root(self, path: &str) -> Self {
        Self { check: self.check.root(path), ..self }
    }

    /// Packs the ini files of this folder, and all that they name.
    pub fn config_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { check: self.check.config_dir(folder), ..self }
    }

    /// Packs the content at another mount point.
    pub fn mount_point(self, point: &str) -> Self {
        Self { point: point.trim_end_matches('/').into(), ..self }
    }

    /// Packs every file of a folder below the mount point, such as `Textures`.
    pub fn include(mut self, folder: &str) -> Self {
        self.folders.push(folder.trim_matches('/').into());
        self
    }

    /// Writes only what differs from an archive that players have. Call it again for each patch that they have too.
    pub fn patch_of(mut self, released: ContentArchive) -> Self {
        self.released.push(released);
        self
    }

    /// Deflates the entries, which then take longer to load.
    pub fn compress(self, is_compressed: bool) -> Self {
        Self { is_compressed, ..self }
    }

    /// Is told before each file how many are done, how many there are, and its name.
    pub fn progress(self, progress: impl FnMut(usize, usize, &str) + 'a) -> Self {
        Self { progress: Box::new(progress), ..self }
    }

    /// Replaces `file` atomically. A broken reference is an error, and nothing is written then.
    pub fn write(self, rt: &Runtime, file: impl AsRef<Path>) -> Result<PackReport> {
        uobject_config::support::replace_file(file.as_ref(), |out| {
            let mut out = BufWriter::new(out);
            let report = self.write_to(rt, &mut out)?;
            out.flush().map(|()| report).map_err(|it| Error::from(it).in_file(file.as_ref()))
        })
    }

    /// The archive's bytes.
    pub fn to_bytes(self, rt: &Runtime) -> Result<(Vec<u8>, PackReport)> {
        let mut out = std::io::Cursor::new(Vec::new());
        self.write_to(rt, &mut out).map(|report| (out.into_inner(), report))
    }

    fn write_to(mut self, rt: &Runtime, out: impl Write + Seek) -> Result<PackReport> {
        let found = self.check.run(rt)?;
        if let Some(first) = found.problems.first() {
            let all: Vec<_> = found.problems.iter().map(Error::to_string).collect();
            return Err(Error::new(
                first.kind(),
                format_args!("the content cannot be packed: {}", all.join("; ")),
            ));
        }
        let packages: Vec<_> =
            found.used.iter().filter(|it| below(&self.point, it).is_some()).collect();
        if packages.is_empty() {
            bail!(
                NotFound,
                "there is no map in `{}`: name the packages or folders to pack",
                self.point
            );
        }
        let mut others = BTreeMap::new();
        for folder in &self.folders {
            let files = mounted_files(rt, folder)?
                .into_iter()
                .filter(|it| *it.point() == *self.point && !it.name().ends_with(".pot"));
            let count = others.len();
            others.extend(files.map(|it| (Name::new(it.name()), it)));
            if others.len() == count
                && ![CONFIG_FOLDER, LOCALIZATION_FOLDER].contains(&folder.as_str())
            {
                bail!(NotFound, "`{}/{folder}` has no files to include", self.point);
            }
        }
        let config = self.check.config.as_deref().map_or(Ok(Vec::new()), config_files)?;
        let total = packages.len() + others.len() + config.len();
        if total > MOST_FILES / 2 {
            bail!(LimitExceeded, "an archive takes at most {} files", MOST_FILES / 2);
        }

        let mut released = BTreeMap::new();
        for archive in &self.released {
            let (markers, files): (Vec<_>, _) = archive
                .list("")?
                .into_iter()
                .partition(|it| without_ending(&it.name, REMOVED).is_some());
            markers
                .iter()
                .flat_map(|it| without_ending(&it.name, REMOVED))
                .for_each(|it| _ = released.remove(&Name::new(it)));
            released.extend(files.into_iter().map(|it| (Name::new(&it.name), (archive, it))));
        }
        let method = if self.is_compressed {
            CompressionMethod::Deflated
        } else {
            CompressionMethod::Stored
        };
        let options = SimpleFileOptions::default()
            .compression_method(method)
            .last_modified_time(DateTime::DEFAULT)
            .system(System::Unix)
            .unix_permissions(0o644);
        let mut writer =
            Writer { zip: ZipWriter::new(out), options, released, report: PackReport::default() };
        let mut done = 0..;
        let mut step = |name: &str| (self.progress)(done.next().unwrap_or_default(), total, name);
        for package in packages {
            step(package);
            let (name, bytes) = bytes_to_ship(rt, package)?
                .ok_or_else(|| error!(NotFound, "`{package}` has just been removed"))?;
            let name = below(&self.point, &name).unwrap_or(&name);
            others.remove(&Name::new(name));
            writer.add(name, &bytes)?;
        }
        for (name, bytes) in config {
            let name = format!("{CONFIG_FOLDER}/{name}");
            step(&name);
            if let Some(twin) = others.remove(&Name::new(&name))
                && twin.read(LARGEST_FILE)? != bytes
            {
                return Err(error!(NameTaken, "the config folder has a file of this name too")
                    .in_file(twin.origin()));
            }
            writer.add(&name, &bytes)?;
        }
        for (name, file) in others {
            step(&name);
            writer.add(&name, &file.read(LARGEST_FILE)?)?;
        }
        for name in std::mem::take(&mut writer.released).into_keys() {
            writer.put(&format!("{name}{REMOVED}"), &[])?;
            writer.report.removed.push(name.to_string());
        }
        if !self.released.is_empty() {
            writer.zip.set_comment(crate::archive::PATCH_COMMENT).map_err(zip_error)?;
        }
        writer.zip.finish().map_err(zip_error)?;
        Ok(writer.report)
    }
}

impl Default for Pack<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl std::fmt::Debug for Pack<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Pack").field("check", &self.check).finish_non_exhaustive()
    }
}
