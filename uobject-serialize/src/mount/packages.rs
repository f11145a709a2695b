//! Reads and writes the packages of the mounts.

use super::{EXTENSION, FileKind, MountedFile, Mounts, refuse_unreal_file};
use crate::format::{
    History, LARGEST_FILE, PackageFile, check_start, checksum_of, length_of_start, read_summary,
};
use crate::sources::Source;
use uobject_config::support::{REMOVED, write_atomically};
use uobject_core::support::nearest;
use uobject_core::{Error, Name, Result, bail, error};

const LARGEST_SOURCE: u64 = 4 << 20;
/// A larger file is judged by this much of its start before the rest is read.
const START: u64 = 64 << 10;

impl MountedFile {
    fn read_checked(&self, check: impl FnOnce(&[u8]) -> Result<()>) -> Result<Vec<u8>> {
        if (START + 1..=LARGEST_FILE).contains(&self.entry.size) {
            check(&self.read_start(START)?).map_err(|it| it.in_file(self.origin()))?;
        }
        self.read(LARGEST_FILE)
    }

    /// The bytes of a file in our own format.
    pub(crate) fn read_package(&self) -> Result<Vec<u8>> {
        self.read_checked(|start| check_start(start, &self.origin()))
    }

    /// At least its first `count` sections.
    fn read_sections(&self, count: usize) -> Result<Vec<u8>> {
        const FIRST: u64 = 4096;
        let start = self.read_start(FIRST)?;
        let wanted = length_of_start(&start, count).map_err(|it| it.in_file(self.origin()))?;
        if (start.len() as u64) < FIRST || wanted <= FIRST {
            Ok(start)
        } else {
            self.read_start(wanted)
        }
    }

    pub(crate) fn read_source(&self) -> Result<Source> {
        Ok(Source { file: self.origin(), bytes: self.read(LARGEST_SOURCE)? })
    }

    /// A file that cannot be read has none, and loading it says why.
    pub(crate) fn history(&self, kind: FileKind) -> History {
        let read = match kind {
            FileKind::Package => {
                self.read_sections(1).and_then(|it| read_summary(&it[..])).map(|it| it.history)
            }
            FileKind::Foreign => Ok(History::default()),
            FileKind::Source => self.read_source().map(|it| it.history()),
        };
        read.unwrap_or_default()
    }
}

impl Mounts {
    fn locate_kind(&self, package: &str, kind: FileKind) -> Result<Option<MountedFile>> {
        Ok(self.locate(package)?.filter(|it| it.1 == kind).map(|it| it.0))
    }

    /// `None` for a source.
    pub(crate) fn parse(
        &self,
        package: &str,
        file: &MountedFile,
        kind: FileKind,
    ) -> Result<Option<PackageFile>> {
        match (kind, self.foreign) {
            (FileKind::Package, _) => {
                PackageFile::parse(file.read_package()?, &file.origin()).map(Some)
            }
            (FileKind::Foreign, Some(foreign)) => foreign
                .parse(&file.read_checked(foreign.check_start)?, package, &file.origin())
                .map(Some),
            _ => Ok(None),
        }
    }

    /// `None` if there is no such package, or it has only a source.
    pub(crate) fn read(&self, package: &str) -> Result<Option<PackageFile>> {
        if let Some(source) = self.instances.get(&Name::new(package)) {
            return self.read(source)?.ok_or_else(|| self.not_found(source)).map(Some);
        }
        self.locate(package)?.map_or(Ok(None), |(file, kind)| self.parse(package, &file, kind))
    }

    pub(crate) fn read_source(&self, package: &str) -> Result<Option<Source>> {
        if self.source.is_none() || self.stack_for(package).is_err() {
            return Ok(None);
        }
        self.locate_kind(package, FileKind::Source)?.map(|it| it.read_source()).transpose()
    }

    /// The package's file in our own format.
    pub(crate) fn read_bytes(&self, package: &str) -> Result<Option<Vec<u8>>> {
        self.locate_kind(package, FileKind::Package)?.map(|it| it.read_package()).transpose()
    }

    /// The size and checksum of that file.
    pub(crate) fn checksum(&self, package: &str) -> Result<Option<(u64, u32)>> {
        let Some(file) = self.locate_kind(package, FileKind::Package)? else { return Ok(None) };
        // A damaged header tells nothing of the rest.
        let start = file.read_sections(0).or_else(|_| file.read_package())?;
        Ok(Some((file.entry.size, checksum_of(&start))))
    }

    /// `None` if the package has no file of any kind.
    pub(crate) fn history(&self, package: &str) -> Option<History> {
        let (file, kind) = self.locate(package).ok()??;
        let recorded = self.recorded_history(package, (&file, kind));
        match kind == FileKind::Source && recorded.name.is_empty() {
            true => Some(self.history_of_unnamed_source(&package.into(), &file, &recorded)),
            false => Some(recorded),
        }
    }

    /// What the package's file says. A mod's source that says nothing stands for the one that it replaces.
    pub(crate) fn recorded_history(
        &self,
        package: &str,
        (file, kind): (&MountedFile, FileKind),
    ) -> History {
        match file.history(kind) {
            own if kind == FileKind::Source && own == History::default() => {
                let mut below = self.files_of(package, kind).skip(1).map(|it| it.history(kind));
                below.find(|it| *it != own).unwrap_or(own)
            }
            own => own,
        }
    }

    /// The package's files of one kind, that of the topmost mount first.
    pub(super) fn files_of(
        &self,
        package: &str,
        kind: FileKind,
    ) -> impl Iterator<Item = MountedFile> {
        let ending = self.endings().find(|it| it.1 == kind).map_or("", |it| it.0);
        let stack = self.stack_for(package).unwrap_or_default().into_iter();
        stack.filter_map(move |(layer, name)| layer.find(&format!("{name}.{ending}")).ok()?)
    }

    pub(crate) fn has_source(&self, package: &str) -> bool {
        self.source.is_some() && matches!(self.locate_kind(package, FileKind::Source), Ok(Some(_)))
    }

    pub(crate) fn has_foreign(&self, package: &str) -> bool {
        self.foreign.is_some()
            && matches!(self.locate_kind(package, FileKind::Foreign), Ok(Some(_)))
    }

    pub(crate) fn read_tables(&self, package: &str) -> Result<PackageFile> {
        match self.locate_kind(package, FileKind::Package)? {
            Some(file) => PackageFile::read_tables(&file.read_sections(5)?[..], &file.origin()),
            None => self.read(package)?.ok_or_else(|| self.not_found(package)),
        }
    }

    pub(crate) fn not_found(&self, package: &str) -> Error {
        let error = error!(NotFound, "there is no package `{package}`");
        let siblings = self
            .list_with_sources(package.rsplit_once('/').map_or("", |(folder, _)| folder))
            .unwrap_or_default();
        let leaf = |name: &str| name.rsplit('/').next().unwrap_or_default().to_owned();
        let nearest = nearest(&leaf(package), siblings.iter().map(|sibling| leaf(sibling)));
        let nearest = siblings.iter().find(|sibling| Some(leaf(sibling)) == nearest);
        let error =
            nearest.into_iter().fold(error, |error, nearest| error.with_suggestion(nearest));
        let file = match (self.files.get(&Name::new(package)), self.stack_for(package)) {
            (Some(file), _) => Some(file.clone()),
            (None, Ok(stack)) => {
                stack.last().and_then(|it| it.0.source.path_of(&format!("{}.{EXTENSION}", it.1)))
            }
            (None, Err(unmounted)) => return unmounted,
        };
        file.into_iter().fold(error, Error::in_file)
    }

    /// Writes into the topmost mount that can be written. A file below that is hidden, never removed.
    fn replace(&self, package: &str, ending: &str, bytes: Option<Vec<u8>>) -> Result<()> {
        let stack = self.stack_for(package)?;
        let file = |position: usize| format!("{}.{ending}", stack[position].1);
        let own = stack.iter().position(|it| it.0.source.is_writable()).unwrap_or_default();
        for (position, (above, _)) in stack[..own].iter().enumerate() {
            if above.find(&file(position))?.is_some() || above.hides(&file(position))? {
                let name = above.source.name();
                bail!(
                    InvalidOperation,
                    "`{package}` is in `{name}`, which is read-only: mount a folder over that"
                );
            }
        }
        let (layer, name) = (stack[own].0, file(own));
        if bytes.is_some() {
            return layer.source.write(&name, bytes);
        }
        for (position, (lower, _)) in stack.iter().enumerate().skip(own + 1) {
            if lower.find(&file(position))?.is_some() {
                layer.source.write(&format!("{name}{REMOVED}"), Some(Vec::new()))?;
            }
        }
        layer.find(&name)?.map_or(Ok(()), |_| layer.source.write(&name, None))
    }

    /// Replaces a package's source, or with `None` removes it.
    pub(crate) fn write_source(&self, package: &str, bytes: Option<Vec<u8>>) -> Result<()> {
        self.replace(
            package,
            self.source.ok_or_else(|| self.not_mounted(package))?.extension,
            bytes,
        )
    }

    pub(crate) fn write(&self, package: &str, bytes: Vec<u8>) -> Result<()> {
        match self.files.get(&Name::new(package)) {
            Some(file) => refuse_unreal_file(file).and_then(|()| write_atomically(file, &bytes)),
            None => self.replace(package, EXTENSION, Some(bytes)),
        }
    }

    pub(crate) fn remove(&mut self, package: &str) -> Result<()> {
        match self.files.remove(&Name::new(package)) {
            Some(file) => std::fs::remove_file(&file)
                .map_err(|it| Error::from(it).while_doing("cannot remove").in_file(file)),
            None => self.replace(package, EXTENSION, None),
        }
    }

    pub(crate) fn packages_with_own_files(&self) -> impl Iterator<Item = &Name> {
        self.files.keys()
    }

    /// Where a copy of the package's unsaved state goes.
    pub(crate) fn recovery_file(
        &self,
        package: &str,
    ) -> Result<(std::sync::Arc<dyn uobject_config::FileSource>, String)> {
        use crate::recovery::{ENDING, FOLDER};
        if let Some(file) = self.files.get(&Name::new(package)) {
            let (folder, name) = (
                file.parent().unwrap_or(file),
                file.file_name().unwrap_or_default().to_string_lossy(),
            );
            return Ok((
                std::sync::Arc::new(uobject_config::support::Folder(folder.into())),
                format!("{FOLDER}/{name}{ENDING}"),
            ));
        }
        let stack = self.stack_for(package)?;
        let (layer, name) = stack.iter().find(|it| it.0.source.is_writable()).unwrap_or(&stack[0]);
        Ok((layer.source.clone(), format!("{FOLDER}/{name}{ENDING}")))
    }

    /// The names of the packages under a folder such as `/Game/Maps`, at any depth, in order.
    pub(crate) fn list(&self, folder: &str) -> Result<Vec<Name>> {
        Ok(self
            .packages_under(folder)?
            .into_iter()
            .filter(|it| it.2 != FileKind::Source)
            .map(|it| it.0)
            .collect())
    }

    /// The same, with those that have only a source.
    pub(crate) fn list_with_sources(&self, folder: &str) -> Result<Vec<Name>> {
        Ok(self.packages_under(folder)?.into_iter().map(|it| it.0).collect())
    }
}
