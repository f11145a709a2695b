//! A package or save game of Unreal's, read without any classes.

use crate::describe::{Describer, ROW_IMPORTS, type_path};
use crate::input::{LARGEST_FILE, Version};
use crate::refusals::{self, PACKAGE_MAGIC, SAVE_MAGIC};
use crate::types::{Tag, leaf};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use uobject_config::support::read_checked;
use uobject_core::{Error, Guid, Name, ObjectFlags, Result, Value, error};
use uobject_serialize::support::{
    Foreign, Report, ReportedExport, assemble_document, dependencies, unsuffixed,
};
use uobject_serialize::{Document, DocumentExport};

#[derive(Default)]
pub(crate) struct Export {
    /// As the file has it.
    pub(crate) name: Name,
    /// From the package down, as it is spelt here.
    pub(crate) path: Name,
    pub(crate) class: Name,
    /// Of a class or struct.
    pub(crate) parent: Option<Name>,
    pub(crate) template: Option<Name>,
    pub(crate) flags: ObjectFlags,
    pub(crate) guid: Option<Guid>,
    pub(crate) tags: Vec<Tag>,
    /// The bytes of its data that are neither tags nor understood.
    pub(crate) skipped: usize,
}

#[derive(Default)]
pub(crate) struct Parsed {
    /// `None` for a save game.
    pub(crate) package: Option<Name>,
    pub(crate) engine: String,
    pub(crate) version: Version,
    pub(crate) names: Vec<Name>,
    pub(crate) imports: Vec<Name>,
    pub(crate) soft_packages: Vec<Name>,
    pub(crate) exports: Vec<Export>,
}

/// A `.uasset`, `.umap` or GVAS `.sav` file as names and values. It needs no runtime and no classes.
pub struct UnrealFile {
    pub(crate) parsed: Parsed,
    pub(crate) document: Document,
    pub(crate) foreign: Foreign,
}

pub(crate) fn read_bytes(file: &Path) -> Result<Vec<u8>> {
    read_checked(file, LARGEST_FILE, refusals::check_start)?
        .ok_or_else(|| error!(NotFound, "there is no such file").in_file(file))
}

impl Parsed {
    pub(crate) fn read(bytes: &[u8], package: Option<&str>) -> Result<Self> {
        match bytes {
            _ if bytes.starts_with(SAVE_MAGIC) => crate::save::read(bytes),
            _ if bytes.starts_with(&PACKAGE_MAGIC) && refusals::compression(bytes).is_none() => {
                crate::package::read(bytes, package)
            }
            _ => Err(refusals::unmarked(bytes)),
        }
    }

    /// A Blueprint's defaults are in an object of its package, which editors do not name as the template.
    fn template_of(
        &self,
        export: &Export,
        parents: &BTreeMap<Name, Name>,
        own: &foldhash::HashSet<&Name>,
    ) -> Option<Name> {
        let class = if export.flags.contains(ObjectFlags::CLASS_DEFAULT) {
            parents.get(&type_path(&export.class))?
        } else {
            &export.class
        };
        let stated = export.template.clone().filter(|template| !template.starts_with("/Script/"));
        stated.or_else(|| {
            let (package, name) = class
                .split_once('.')
                .filter(|_| !class.starts_with("/Script/") && class.starts_with('/'))?;
            let name = Name::from(format!("Default__{name}"));
            if *self.package.as_ref()? == package {
                Some(name).filter(|name| own.contains(name))
            } else {
                Some(format!("{package}.{name}").into())
            }
        })
    }

    fn describe(
        &self,
        describer: &mut Describer<'_>,
        parents: &BTreeMap<Name, Name>,
    ) -> Vec<DocumentExport> {
        let own = self.exports.iter().map(|export| &export.path).collect();
        let describe = |export: &Export| {
            let (class, before) = (type_path(&export.class), describer.notes.len());
            let properties = describer.members(true, &class, &export.tags);
            describer.notes.extend((export.skipped > 0).then(|| {
                error!(Unsupported, "{} bytes of native data are skipped", export.skipped)
            }));
            describer.notes[before..]
                .iter_mut()
                .for_each(|note| *note = note.clone().in_object(&export.path));
            let mut described = DocumentExport::new(export.path.clone(), class, properties);
            (described.flags, described.guid, described.template) =
                (export.flags, export.guid, self.template_of(export, parents, &own));
            described
        };
        self.exports.iter().map(describe).collect()
    }

    pub(crate) fn into_file(self, bytes: &[u8]) -> Result<UnrealFile> {
        let classes = self.exports.iter().filter(|export| leaf(&export.class).ends_with("Class"));
        let parent = |class: &Export| {
            Some((
                type_path(&format!("{}.{}", self.package.as_ref()?, class.path)),
                type_path(class.parent.as_ref()?),
            ))
        };
        let tables = self.exports.iter().filter(|export| {
            export.tags.last().is_some_and(|tag| tag.name == "Rows" && tag.head.span.is_empty())
        });
        let tables = tables
            .map(|table| (type_path(&table.class), Name::from_static(crate::data_table::PATH)))
            .filter(|table| table.0 != table.1);
        let parents = tables.chain(classes.filter_map(parent)).collect();
        let fresh = |refers_to_code| Describer::new(bytes, self.package.is_none(), refers_to_code);
        // What a member refers to in any export decides its type in all of them.
        let mut describer = fresh(Default::default());
        let mut exports = self.describe(&mut describer, &parents);
        if self.package.is_some() && describer.refers_to_code.values().any(|&refers| refers) {
            describer = fresh(describer.refers_to_code);
            exports = self.describe(&mut describer, &parents);
        }
        let forward = |(export, described): (&Export, &DocumentExport)| match (
            leaf(&export.class),
            described.properties.last()?,
        ) {
            ("ObjectRedirector", (_, Value::SoftPath(target))) => {
                Some((export.path.clone(), target.clone()))
            }
            _ => None,
        };
        // A map that has one file for each actor keeps those under its mount point.
        let map = self
            .package
            .as_ref()
            .filter(|_| self.exports.iter().any(|it| it.class == "/Script/Engine.World"));
        let folders = |(point, below)| {
            ["Actors", "Objects"].map(|it| format!("/{point}/__External{it}__/{below}").into())
        };
        let external_folders = map
            .and_then(|it| it.strip_prefix('/')?.split_once('/'))
            .into_iter()
            .flat_map(folders)
            .collect();
        let foreign = Foreign {
            parents,
            external_folders,
            forwards: self.exports.iter().zip(&exports).filter_map(forward).collect(),
            skipped: describer.notes,
            is_converted: false,
        };
        let mut document = assemble_document(describer.schema, exports)?;
        foreign.mark(&mut document);
        Ok(UnrealFile { document, foreign, parsed: self })
    }
}

impl UnrealFile {
    /// Reads a package or a save game, and checks each value against the size in its tag.
    pub fn read(file: impl AsRef<Path>) -> Result<Self> {
        let file = file.as_ref();
        Self::from_bytes(&read_bytes(file)?).map_err(|error| error.in_file(file))
    }

    /// As [`read`](Self::read), from memory.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let plain = crate::save::Wrapper::of(bytes).map(|it| it.unpack(bytes)).transpose()?;
        let bytes = plain.as_deref().unwrap_or(bytes);
        Parsed::read(bytes, None)?.into_file(bytes)
    }

    /// Whether a file is Unreal's rather than ours, by how it starts or else by its extension.
    pub fn is_unreal(file: impl AsRef<Path>) -> bool {
        use std::io::Read;
        let (file, mut start) = (file.as_ref(), Vec::new());
        _ = std::fs::File::open(file).and_then(|file| file.take(64).read_to_end(&mut start));
        let is_named_so = file.extension().is_some_and(|extension| {
            ["uasset", "umap", "uexp", "sav"].iter().any(|own| extension.eq_ignore_ascii_case(own))
        });
        let is_ours = start.starts_with(b"\x89UOBJ") || start.starts_with(b"{");
        start.starts_with(SAVE_MAGIC)
            || start.starts_with(&PACKAGE_MAGIC)
            || refusals::is_lfs_pointer(&start)
            || is_named_so && !is_ours
    }

    /// Its objects and their values, which can be compared, and written in our own formats. A save game is one object.
    pub fn document(&self) -> &Document {
        &self.document
    }

    /// The engine that wrote it, such as `5.3.2`. Some files say `0.0.0`.
    pub fn engine_version(&self) -> &str {
        &self.parsed.engine
    }

    /// The native data that was skipped, and each value that could not be read or was read by a guess.
    pub fn skipped(&self) -> &[Error] {
        &self.foreign.skipped
    }

    /// The packages that it needs, and those that it refers to only softly.
    pub fn dependencies(&self) -> (BTreeSet<Name>, BTreeSet<Name>) {
        let (_, mut soft) = dependencies(&self.document);
        let classes = self.parsed.exports.iter().map(|export| &export.class);
        let packages =
            self.parsed.imports.iter().chain(classes).filter(|path| path.starts_with('/'));
        let mut hard: BTreeSet<_> =
            packages.map(|path| Name::new(path.split('.').next().unwrap_or_default())).collect();
        soft.extend(self.parsed.soft_packages.iter().filter(|name| name.starts_with('/')).cloned());
        soft.retain(|package| {
            !hard.contains(package) && Some(package) != self.parsed.package.as_ref()
        });
        hard.retain(|package| Some(package) != self.parsed.package.as_ref());
        (hard, soft)
    }

    /// Its names, imports and exports as JSON, in the file's order and under the file's names.
    pub fn to_report_json(&self) -> String {
        let described: foldhash::HashMap<_, _> =
            self.document.exports().iter().map(|export| (&export.path, export)).collect();
        let export = |own: &'_ Export| {
            let mut described = described[&own.path].clone();
            described.template = own.template.clone();
            described.properties.retain(|property| property.0 != ROW_IMPORTS);
            for (name, value) in &mut described.properties {
                // Every row is of the struct that `RowStruct` names.
                if let (true, Value::Map(rows)) = (*name == "Rows", &mut *value) {
                    rows.iter_mut().for_each(|(_, row)| {
                        if let Value::Instanced(Some((_, inner))) = row {
                            *row = (**inner).clone()
                        }
                    });
                }
                *name = unsuffixed(name).into();
            }
            ReportedExport { name: own.name.clone(), class: own.class.clone(), export: described }
        };
        let skipped = self.skipped().iter().map(|note| note.to_string().into()).collect::<Vec<_>>();
        Report { names: &self.parsed.names, imports: &self.parsed.imports, skipped: &skipped }
            .to_json(&self.document, self.parsed.exports.iter().map(export))
    }
}

impl std::fmt::Debug for UnrealFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("UnrealFile")
            .field("engine", &self.parsed.engine)
            .field("exports", &self.parsed.exports.len())
            .finish_non_exhaustive()
    }
}
