//! Packages in another program's format, which another crate turns into a [`Document`].

mod adapt;

pub(crate) use adapt::adapt;
pub use adapt::{CHANGES, assign_foreign, changed_container, swap_guid_bytes};

use crate::format::PackageFile;
use crate::state::{Packages, packages};
use crate::{Document, LoadOptions, LoadedPackage};
use std::collections::BTreeMap;
use std::path::Path;
use uobject_core::{ClassId, Error, Name, Result, Runtime};

/// The module of the types whose own is not in their file, and of those whose paths are taken here.
pub const FOREIGN_MODULE: &str = "/Script/UnrealEngine";

/// What such a file says beyond its document.
#[derive(Clone, Default)]
pub struct Foreign {
    /// The parent of each class for which the file names one.
    pub parents: BTreeMap<Name, Name>,
    /// The exports that only stand for another object, each with the path of that.
    pub forwards: Vec<(Name, Name)>,
    /// The folders whose packages hold more of this one's objects.
    pub external_folders: Vec<Name>,
    pub skipped: Vec<Error>,
    /// It is in our format now, and may be saved over.
    pub is_converted: bool,
}

// A converted file keeps its names and shapes, and says so in its metadata until it is next saved.
const CONVERTED: &str = "#converted";
const PARENT: &str = "#parent ";

impl Foreign {
    pub fn mark(&self, document: &mut Document) {
        let parents = self
            .parents
            .iter()
            .map(|(class, parent)| (format!("{PARENT}{class}"), parent.to_string()));
        document.metadata_mut().extend(parents.chain([(CONVERTED.into(), "Unreal".into())]));
    }

    pub(crate) fn take_from(metadata: &mut BTreeMap<String, String>) -> Option<Self> {
        metadata.remove(CONVERTED)?;
        let parents = metadata.extract_if(.., |key, _| key.starts_with(PARENT));
        let parents =
            parents.map(|(key, parent)| (key[PARENT.len()..].into(), parent.into())).collect();
        Some(Self { parents, is_converted: true, ..Self::default() })
    }
}

/// Takes the bytes and the package's name.
type Read = fn(&[u8], &str) -> Result<(Document, Foreign)>;

#[derive(Clone, Copy)]
pub struct ForeignKind {
    /// Without the dot.
    pub extensions: &'static [&'static str],
    pub read: Read,
    /// May refuse a large file by its first bytes.
    pub check_start: fn(&[u8]) -> Result<()>,
}

/// Has packages be looked for in this format too.
pub fn set_foreign_kind(rt: &mut Runtime, kind: ForeignKind) {
    packages(rt).mounts.foreign = Some(kind);
}

impl PackageFile {
    fn of_foreign(document: &Document, mut foreign: Foreign, origin: &Path) -> Result<Self> {
        let tagged = match foreign.forwards.is_empty() {
            true => document.to_tagged(false),
            false => document.without(&foreign.forwards).to_tagged(false),
        };
        let mut file = Self::parse(&tagged.map_err(|error| error.in_file(origin))?, origin)?;
        foreign.skipped.iter_mut().for_each(|note| *note = note.clone().in_file(origin));
        file.foreign = Some(foreign);
        Ok(file)
    }
}

impl ForeignKind {
    pub(crate) fn parse(self, bytes: &[u8], package: &str, origin: &Path) -> Result<PackageFile> {
        let (document, foreign) =
            (self.read)(bytes, package).map_err(|error| error.in_file(origin))?;
        PackageFile::of_foreign(&document, foreign, origin)
    }
}

/// Loads a document as the package `name`.
pub fn load_foreign(
    rt: &mut Runtime,
    name: &str,
    document: &Document,
    foreign: Foreign,
    origin: &Path,
) -> Result<LoadedPackage> {
    crate::load::from_parsed(
        rt,
        name,
        PackageFile::of_foreign(document, foreign, origin)?,
        LoadOptions::new(),
    )
}

/// The class at that path, or else the program's only one of that name, with or without a Blueprint's `_C`.
pub fn class_for_foreign(rt: &Runtime, path: &str) -> Option<ClassId> {
    rt.find_class(path).ok().or_else(|| {
        let name = path.rsplit('.').next()?;
        let is_programs = |class: &&uobject_core::Class| {
            class.is_native()
                && !["/Script/Engine.", "/Script/CoreUObject."]
                    .iter()
                    .any(|own| class.path().starts_with(own))
        };
        let mut named = rt.classes().filter(is_programs).filter(|class| {
            [Some(name), name.strip_suffix("_C")]
                .into_iter()
                .flatten()
                .any(|name| class.name() == name)
        });
        named.next().filter(|_| named.next().is_none()).map(|class| class.id())
    })
}

/// Where the redirectors that have been read send a path.
pub(crate) fn forwarded(rt: &Runtime, path: &Name) -> Name {
    const LONGEST_CHAIN: usize = 64;
    let Some(Packages { forwards, .. }) =
        rt.plugin().filter(|packages: &&Packages| !packages.forwards.is_empty())
    else {
        return path.clone();
    };
    let next = |path: &Name| {
        let (asset, inside) = path.split_at(path.find(':').unwrap_or(path.len()));
        forwards.get(&Name::new(asset)).map(|target| format!("{target}{inside}").into())
    };
    std::iter::successors(Some(path.clone()), next)
        .take(LONGEST_CHAIN)
        .last()
        .expect("it starts with the path")
}
