//! What a save or load can be asked for, and what it reports.

use uobject_core::{Error, Obj, Package};

/// The forms of a package. Loading tells them apart by their contents.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Encoding {
    /// Binary, with the names and types of all values. It survives changes to the code.
    #[default]
    Tagged,
    /// Binary without them: smaller and quicker, but only for the very classes that wrote it.
    Unversioned,
    /// JSON, for version control and for editing by hand.
    Text,
}

/// How to save a package.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct SaveOptions {
    pub(crate) encoding: Option<Encoding>,
    pub(crate) compress: Option<bool>,
    pub(crate) strict: bool,
    pub(crate) overwrite: bool,
}

impl SaveOptions {
    /// The encoding and compression that the package was last loaded or saved with, or else tagged and none.
    pub fn new() -> Self {
        Self::default()
    }

    /// Writes this encoding.
    pub fn encoding(self, encoding: Encoding) -> Self {
        Self { encoding: Some(encoding), ..self }
    }

    /// Whether a binary encoding is compressed with LZ4.
    pub fn compress(self, compress: bool) -> Self {
        Self { compress: Some(compress), ..self }
    }

    /// Replaces the package's file even if that loses objects which the package never had, or
    /// changes that someone else has made since it was read.
    pub fn overwrite(self) -> Self {
        Self { overwrite: true, ..self }
    }

    /// Fails, and writes nothing, rather than leave anything out.
    pub fn strict(self) -> Self {
        Self { strict: true, ..self }
    }
}

/// How to load a package.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct LoadOptions {
    pub(crate) strict: bool,
    pub(crate) cluster: bool,
    pub(crate) stand_ins: bool,
}

impl LoadOptions {
    /// Loads what can be loaded, and reports the rest.
    pub fn new() -> Self {
        Self::default()
    }

    /// Fails, and adds nothing, rather than convert a value or leave one unplaced.
    pub fn strict(self) -> Self {
        Self { strict: true, ..self }
    }

    /// Makes each class that the program lacks from the file's description of it, so that its objects
    /// have properties. Without this they are [`UnknownObject`](crate::UnknownObject)s.
    pub fn stand_ins(self) -> Self {
        Self { stand_ins: true, ..self }
    }

    /// Makes the package and its objects one cluster for the collector.
    pub fn cluster(self) -> Self {
        Self { cluster: true, ..self }
    }
}

/// What a save did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SaveReport {
    /// The objects that it wrote.
    pub exports: usize,
    /// The size of the file.
    pub bytes: usize,
    /// Each reference or value that had to be left out, with the fix.
    pub dropped: Vec<Error>,
    /// The packages that were saved with it, since objects had moved between them.
    pub also_saved: Vec<Obj<Package>>,
}

/// What a load did, in the package and in those that it brought in.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LoadReport {
    /// The objects that it read.
    pub exports: usize,
    /// What was renamed, migrated or changed in type: once for each property, not for each object.
    pub converted: Vec<Error>,
    /// What the code has no place for. It is kept, and written back by the next save.
    pub unplaced: Vec<Error>,
    /// In a file of Unreal's: the native data that was passed over, and what could not be read.
    pub skipped: Vec<Error>,
}

impl LoadReport {
    pub(crate) fn absorb(&mut self, Self { converted, unplaced, skipped, .. }: Self) {
        self.converted.extend(converted);
        self.unplaced.extend(unplaced);
        self.skipped.extend(skipped);
    }

    /// Whether everything was loaded just as it was saved.
    pub fn is_clean(&self) -> bool {
        self.converted.is_empty() && self.unplaced.is_empty()
    }
}

/// A line for each thing that was converted, unplaced or skipped.
impl std::fmt::Display for LoadReport {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut notes = self.converted.iter().chain(&self.unplaced).chain(&self.skipped);
        notes.try_for_each(|note| writeln!(f, "{note}"))
    }
}

/// The result of a load.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LoadedPackage {
    /// The package.
    pub package: Obj<Package>,
    /// What the load did. It is empty if the package was in memory.
    pub report: LoadReport,
}

/// The first of `problems` as the error of a strict save or load.
pub(crate) fn refuse<'a>(
    mut problems: impl Iterator<Item = &'a Error>,
) -> uobject_core::Result<()> {
    let Some(first) = problems.next() else { return Ok(()) };
    Err(match problems.count() {
        0 => first.clone().while_doing("strict mode"),
        more => first.clone().while_doing(format_args!("strict mode (and {more} more)")),
    })
}
