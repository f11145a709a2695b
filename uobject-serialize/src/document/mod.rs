//! A package as values and names, with no runtime and no classes.

mod content;
mod diff;
mod edit;
#[allow(missing_docs)]
mod interchange;
mod json;
mod merge;
mod subset;
mod text_read;
mod text_write;

pub use content::{
    bytes_to_ship, fix_redirects, mount_file, move_content, read_document, with_present_paths,
    write_document,
};
pub use diff::Change;
pub use interchange::*;
pub use merge::Side;
pub(crate) use merge::require_no_conflict;

use crate::Encoding;
use crate::format::*;
use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::Path;
use uobject_config::support::write_atomically;
use uobject_core::extension::ObjectName;
use uobject_core::support::{Caseless, NameMap, check_object_name, compare_caseless};
use uobject_core::{Guid, Name, ObjectFlags, Result, Value, bail, error};

/// How a reference names the file's own package.
const OWN_PACKAGE: &str = ".";
/// Each key repeats its outer's, so deep nesting could otherwise outgrow any memory.
const KEY_BYTES_PER_EXPORT: usize = 4096;

/// A package or save game, read without its classes: what the `uobject` command works on.
#[derive(Clone, Debug, Default)]
pub struct Document {
    pub(crate) summary: Summary,
    schema: Schema,
    exports: Vec<DocumentExport>,
    encoding: Encoding,
    is_compressed: bool,
}

/// One object of a [`Document`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DocumentExport {
    /// Its names from the package down, such as `Smolder.Weapon`.
    pub path: Name,
    /// Its flags.
    pub flags: ObjectFlags,
    /// The path of its archetype, unless that is the usual one.
    pub template: Option<Name>,
    /// Its GUID, if a lazy reference gave it one.
    pub guid: Option<Guid>,
    /// What differs from its archetype. A reference is a [`Value::SoftPath`]: the path of an
    /// export, or one that starts with `/`.
    pub properties: Vec<(Name, Value)>,
    class_key: Name,
    /// In a save game, the stored path of a placed object, unless its own path gives that.
    placed: Option<Name>,
}

impl DocumentExport {
    /// The path of its class.
    pub fn class(&self) -> &str {
        unsuffixed(&self.class_key)
    }

    /// Its own name.
    pub fn name(&self) -> &str {
        self.outer().map_or(&self.path, |outer| &self.path[outer.len() + 1..])
    }

    fn parts_of_name(&self) -> (&str, Option<u32>) {
        let name = self.name();
        ObjectName::split(name).map_or((name, None), |(stem, number)| (stem, Some(number)))
    }

    /// The path of its outer, unless that is the package.
    pub fn outer(&self) -> Option<&str> {
        self.path.bytes().rposition(|byte| byte == b'.').map(|dot| &self.path[..dot])
    }

    /// Every path that it refers to: its outer, its template, and its strong and weak references.
    fn targets(&self, schema: &Schema) -> Vec<Name> {
        struct Collect(Vec<Name>);
        impl Targets for Collect {
            fn reference(&mut self, target: &Value, _: &mut Writer) -> Result<Ref> {
                self.0.extend(if let Value::SoftPath(path) = target {
                    Some(path.clone())
                } else {
                    None
                });
                Ok(Ref::None)
            }
        }
        // Only the types tell these from soft references, and the encoder knows the types.
        let mut found =
            Collect(self.outer().map(Name::new).into_iter().chain(self.template.clone()).collect());
        if let Ok(class) = schema.class(&self.class_key) {
            _ = TreeWriter { writer: &mut Writer::new(0), schema, targets: &mut found }.members(
                &class.properties,
                &self.properties,
                0,
            );
        }
        found.0
    }
}

fn read_existing(file: &Path) -> Result<Vec<u8>> {
    crate::format::read_file(file)?
        .ok_or_else(|| error!(NotFound, "there is no such file").in_file(file))
}

struct Paths<'a>(&'a [Name], &'a [Name]);

impl Paths<'_> {
    fn of(&self, target: Ref) -> Option<Name> {
        match target {
            Ref::None => None,
            Ref::Package => Some(Name::from_static(OWN_PACKAGE)),
            Ref::Export(index) => Some(self.0[index as usize].clone()),
            Ref::Import(index) => Some(self.1[index as usize].clone()),
        }
    }
}

impl Resolve for &Paths<'_> {
    fn object(&mut self, target: Ref) -> Result<Value> {
        Ok(self.of(target).map_or(Value::Object(None), Value::SoftPath))
    }
}

/// Finds exports by their paths. Many packages never ask.
struct Positions<'a>(&'a [DocumentExport], OnceCell<NameMap<u32>>);

impl Positions<'_> {
    fn find(&self, path: &str, writer: &mut Writer) -> Result<Ref> {
        let index = self
            .1
            .get_or_init(|| self.0.iter().map(|export| export.path.clone()).zip(0..).collect());
        match index.get(&Caseless(path)) {
            Some(&position) => Ok(Ref::Export(position)),
            None if path == OWN_PACKAGE => Ok(Ref::Package),
            None if path.starts_with('/') => Ok(writer.import(&path.into())),
            None => Err(error!(NotFound, "there is no export `{path}`")
                .suggest(path, index.keys().take(10_000))),
        }
    }
}

impl Targets for Positions<'_> {
    fn reference(&mut self, target: &Value, writer: &mut Writer) -> Result<Ref> {
        if let Value::SoftPath(path) = target { self.find(path, writer) } else { Ok(Ref::None) }
    }
}

impl Document {
    /// Reads a tagged or text file, and checks all of it.
    pub fn read(file: impl AsRef<Path>) -> Result<Self> {
        let file = file.as_ref();
        Self::from_bytes(&read_existing(file)?).map_err(|error| error.in_file(file))
    }

    /// As [`read`](Self::read), from memory.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        if is_binary(bytes) {
            Self::from_file(&PackageFile::parse_binary(bytes, usize::MAX)?)
        } else {
            text_read::read(bytes)
        }
    }

    /// Checks a file of any encoding as far as that needs no classes, and gives its encoding.
    pub fn verify(file: impl AsRef<Path>) -> Result<Encoding> {
        let path = file.as_ref();
        let file = PackageFile::parse(&read_existing(path)?, path)?;
        if file.encoding != Encoding::Unversioned {
            Self::from_file(&file).map_err(|error| error.in_file(path))?;
        }
        require_no_conflict(&file.summary).map(|()| file.encoding).map_err(|it| it.in_file(path))
    }

    /// Parses no more of a text file than it must.
    pub(crate) fn summary_of_text(bytes: &[u8]) -> Result<Summary> {
        let head =
            std::str::from_utf8(bytes).ok().and_then(|text| text.split_once("\n  \"types\": {"));
        // A person may have moved an entry further down.
        let is_all = |rest: &str| {
            rest.split("\n  \"")
                .skip(1)
                .all(|it| it.starts_with("classes") || it.starts_with("exports"))
        };
        let head = head
            .filter(|it| is_all(it.1))
            .and_then(|it| Self::from_bytes(format!("{}}}", it.0).as_bytes()).ok());
        head.map_or_else(|| Self::from_bytes(bytes), Ok).map(|document| document.summary)
    }

    pub(crate) fn from_file(file: &PackageFile) -> Result<Self> {
        let mut document = Self::without_exports(file);
        Self::decode_each(file, |export| document.exports.push(export))?;
        Ok(document)
    }

    /// The text form of a tagged file, which is never in memory as values all at once.
    pub(crate) fn text_of(tagged: &[u8]) -> Result<String> {
        let (file, mut result) = (PackageFile::parse_binary(tagged, usize::MAX)?, Ok(()));
        let text = text_write::write(&Self::without_exports(&file), file.exports.len(), |put| {
            result = Self::decode_each(&file, |export| put(&export));
        });
        result.map(|()| text)
    }

    fn without_exports(file: &PackageFile) -> Self {
        Self {
            summary: file.summary.clone(),
            schema: file.schema.clone(),
            exports: Vec::new(),
            encoding: file.encoding,
            is_compressed: file.is_compressed,
        }
    }

    fn decode_each(file: &PackageFile, mut take: impl FnMut(DocumentExport)) -> Result<()> {
        if file.encoding == Encoding::Unversioned {
            bail!(
                Unsupported,
                "an unversioned package holds no types, and can be read only with the classes that wrote it"
            );
        }
        let mut paths = Vec::<Name>::with_capacity(file.exports.len());
        let mut room = (1 << 24) + file.exports.len() * KEY_BYTES_PER_EXPORT;
        for export in &file.exports {
            let name = file.name_of(export);
            let path = match Paths(&paths, &file.imports)
                .of(export.outer)
                .filter(|_| export.outer != Ref::Package)
            {
                Some(outer) => format!("{outer}.{name}").into(),
                None => name.to_name(),
            };
            room = room.checked_sub(path.len()).ok_or_else(|| {
                error!(
                    LimitExceeded,
                    "the objects are nested too deeply to be named by their paths"
                )
            })?;
            paths.push(path);
        }
        let resolver = Paths(&paths, &file.imports);
        let mut decoder =
            TreeReader { file, schema: &file.schema, is_unversioned: false, resolver: &resolver };
        let mut decode = |(index, export): (usize, &Export)| {
            let class_key = file.classes[export.class as usize].key.clone();
            let mut reader = file.data_of(export);
            let properties =
                decoder.members(&file.schema.class(&class_key)?.properties, &mut reader, 0)?;
            reader.finish()?;
            let template = resolver.of(export.template);
            let guid = file.guids.get(&(index as u32)).copied();
            Ok(DocumentExport {
                path: paths[index].clone(),
                flags: export.flags,
                template,
                guid,
                properties,
                class_key,
                placed: file.placed.get(&(index as u32)).cloned(),
            })
        };
        let place = |error: uobject_core::Error, index: usize| {
            error.while_doing("in the export data").in_object(&paths[index])
        };
        file.exports.iter().enumerate().try_for_each(|export| {
            decode(export).map(&mut take).map_err(|error| place(error, export.0))
        })
    }

    /// Its objects, each after its outer.
    pub fn exports(&self) -> &[DocumentExport] {
        &self.exports
    }

    /// The package's metadata, or a save game's user data.
    pub fn metadata(&self) -> &std::collections::BTreeMap<String, String> {
        &self.summary.metadata
    }

    /// The encoding that it was read from.
    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// Whether it was compressed.
    pub fn is_compressed(&self) -> bool {
        self.is_compressed
    }

    /// The packages that a file needs, those of its classes included, and those that it refers to
    /// only softly. An unversioned file shows only the former.
    pub fn dependencies_of(file: impl AsRef<Path>) -> Result<(BTreeSet<Name>, BTreeSet<Name>)> {
        let parsed = PackageFile::parse(&read_existing(file.as_ref())?, file.as_ref())?;
        if parsed.encoding != Encoding::Unversioned {
            return Ok(Self::from_file(&parsed)
                .map_err(|error| error.in_file(file.as_ref()))?
                .dependencies());
        }
        let paths = parsed
            .imports
            .iter()
            .map(Name::as_str)
            .chain(parsed.classes.iter().map(|class| unsuffixed(&class.key)));
        Ok((
            paths
                .filter(|path| !parsed.summary.definitions.contains_key(*path))
                .map(|path| Name::new(&plain(PackageFile::package_of(path))))
                .collect(),
            BTreeSet::new(),
        ))
    }

    fn dependencies(&self) -> (BTreeSet<Name>, BTreeSet<Name>) {
        let own: foldhash::HashSet<_> = self.exports.iter().map(|export| &export.path).collect();
        let package = |path: &str| {
            path.starts_with('/').then(|| Name::new(&plain(PackageFile::package_of(path))))
        };
        let (mut hard, mut soft) = (BTreeSet::new(), BTreeSet::new());
        for export in &self.exports {
            let class =
                Some(export.class()).filter(|class| !self.summary.definitions.contains_key(*class));
            hard.extend(
                export
                    .targets(&self.schema)
                    .iter()
                    .filter(|path| !own.contains(path))
                    .map(Name::as_str)
                    .chain(class)
                    .filter_map(package),
            );
            for (_, value) in &export.properties {
                value.walk(&mut |value| {
                    soft.extend(if let Value::SoftPath(path) | Value::Class(path) = value {
                        package(path).filter(|_| !own.contains(path))
                    } else {
                        None
                    })
                });
            }
        }
        hard.extend(
            self.summary
                .definitions
                .values()
                .flat_map(|text| crate::definitions::classes_named_in(text))
                .filter(|class| !self.summary.definitions.contains_key(class))
                .filter_map(|class| package(&class)),
        );
        soft.retain(|package| !hard.contains(package));
        (hard, soft)
    }

    /// Whether the exports are valid, all inside the package, and in the order of a file.
    fn is_sorted(&self) -> bool {
        // From the package down: each outer of the last export, with the name of its last inner.
        let mut levels = vec![(None, None)];
        self.exports.iter().all(|export| {
            let (outer, name) = (export.outer(), export.parts_of_name());
            while levels.pop_if(|level| level.0 != outer).is_some() {}
            let is_next = levels.last_mut().is_some_and(|level| {
                level.1.replace(name).is_none_or(|last| ObjectName::order_parts(last, name).is_lt())
            });
            levels.push((Some(export.path.as_str()), None));
            is_next && check_object_name(export.name()).is_ok()
        })
    }

    /// Puts the exports in the order of a file: each outer before its inners, and siblings by name.
    fn sort(&mut self) -> Result<()> {
        if self.is_sorted() {
            return Ok(());
        }
        let mut positions =
            NameMap::<usize>::with_capacity_and_hasher(self.exports.len(), Default::default());
        for (position, export) in self.exports.iter().enumerate() {
            check_object_name(export.name())?;
            if positions.insert(export.path.clone(), position).is_some() {
                bail!(NameTaken, "the export `{}` is given twice", export.path);
            }
        }
        let mut roots = Vec::new();
        let mut inners = foldhash::HashMap::<usize, Vec<usize>>::default();
        for (position, export) in self.exports.iter().enumerate() {
            match export.outer().map(|outer| (outer, positions.get(&Caseless(outer)))) {
                Some((_, Some(&outer))) => inners.entry(outer).or_default().push(position),
                Some((outer, None)) if !outer.starts_with('/') => {
                    bail!(NotFound, "`{}` is inside `{outer}`, which is not an export", export.path)
                }
                _ => roots.push(position),
            }
        }
        let keys: Vec<_> =
            self.exports.iter().map(|export| (export.outer(), export.parts_of_name())).collect();
        let outers = |a: Option<&str>, b: Option<&str>| {
            compare_caseless(a.unwrap_or_default(), b.unwrap_or_default())
        };
        let last_first = |siblings: &mut Vec<usize>| {
            siblings.sort_by(|&a, &b| {
                outers(keys[b].0, keys[a].0).then(ObjectName::order_parts(keys[b].1, keys[a].1))
            })
        };
        last_first(&mut roots);
        let mut order = Vec::with_capacity(keys.len());
        while let Some(position) = roots.pop() {
            order.push(position);
            if let Some(mut inners) = inners.remove(&position) {
                last_first(&mut inners);
                roots.append(&mut inners);
            }
        }
        if !order.is_sorted() {
            let mut exports: Vec<_> =
                std::mem::take(&mut self.exports).into_iter().map(Some).collect();
            self.exports =
                order.into_iter().filter_map(|position| exports[position].take()).collect();
        }
        Ok(())
    }

    /// The tagged binary form.
    pub fn to_tagged(&self, compress: bool) -> Result<Vec<u8>> {
        let mut writer = Writer::new(self.exports.len());
        let mut positions = Positions(&self.exports, OnceCell::new());
        let mut last_class = None;
        for export in &self.exports {
            let mut write = || -> Result<()> {
                let key = export.class_key.as_str();
                let (_, class, declared) = match last_class.filter(|&(last, _, _)| last == key) {
                    Some(last) => last,
                    None => *last_class.insert((
                        key,
                        (writer.name(key), class_leaf(key)),
                        self.schema.class(&export.class_key)?,
                    )),
                };
                let outer = export
                    .outer()
                    .map_or(Ok(Ref::Package), |outer| positions.find(outer, &mut writer))?;
                let template = export
                    .template
                    .as_ref()
                    .map_or(Ok(Ref::None), |template| positions.find(template, &mut writer))?;
                let properties = &declared.properties;
                TreeWriter { writer: &mut writer, schema: &self.schema, targets: &mut positions }
                    .members(properties, &export.properties, 0)?;
                let name = if export.outer().is_some() {
                    export.name().into()
                } else {
                    export.path.clone()
                };
                writer.end_export(Row {
                    last_name: &Default::default(),
                    class,
                    outer,
                    template,
                    flags: export.flags,
                    name: ObjectName::Given(&name),
                    guid: export.guid,
                    placed: export.placed.clone(),
                });
                Ok(())
            };
            write().map_err(|error| error.in_object(&export.path))?;
        }
        writer.finish(&self.summary, &self.schema, &[], compress)
    }

    /// The text form.
    pub fn to_text(&self) -> String {
        text_write::write(self, self.exports.len(), |put| self.exports.iter().for_each(put))
    }

    /// A JSON report of the file's tables and values. Unlike the text form, it cannot be read back.
    pub fn to_report_json(&self) -> Result<String> {
        let file = PackageFile::parse_binary(&self.to_tagged(false)?, usize::MAX)?;
        let reported = |export: &DocumentExport| ReportedExport {
            name: export.name().into(),
            class: export.class().into(),
            export: export.clone(),
        };
        Ok(Report { names: &file.names, imports: &file.imports, skipped: &[] }
            .to_json(self, self.exports.iter().map(reported)))
    }

    /// Replaces `file` atomically. The encoding must be tagged or text.
    pub fn write(&self, file: impl AsRef<Path>, encoding: Encoding, compress: bool) -> Result<()> {
        crate::mount::refuse_unreal_file(file.as_ref())?;
        let bytes = match encoding {
            Encoding::Tagged => self.to_tagged(compress)?,
            // Encoding it proves that every reference leads somewhere.
            Encoding::Text => self.to_tagged(false).map(|_| self.to_text().into_bytes())?,
            Encoding::Unversioned => bail!(
                Unsupported,
                "an unversioned package can be written only by a program that has its classes"
            ),
        };
        write_atomically(file.as_ref(), &bytes)
    }
}
