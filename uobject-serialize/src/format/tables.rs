//! A package's tables, read and checked.

use super::container::{self, SECTIONS};
use super::writer::{
    HAS_CLASS, HAS_FLAGS, HAS_GUID, HAS_NAME, HAS_NUMBER, HAS_OUTER, HAS_PLACE, HAS_TEMPLATE,
};
use super::{
    ClassSchema, Definition, FileType, Members, Reader, Schema, Summary, is_binary, unsuffixed,
};
use crate::{Document, Encoding};

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use uobject_core::extension::ObjectName;
use uobject_core::reflect::STENCIL_SLACK;
use uobject_core::support::check_object_name;
use uobject_core::{Error, Guid, Name, ObjectFlags, Result, bail, error};

/// `LOADED` stands only in a save game, on an object that its package provides.
pub(crate) const STORED_FLAGS: ObjectFlags = ObjectFlags::all().difference(ObjectFlags::TRANSIENT);

/// A reference as a file stores it. The tag is what its number adds to twice the position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(u32)]
pub(crate) enum Ref {
    #[default]
    None,
    /// The file's own package.
    Package,
    Export(u32),
    Import(u32),
}

impl Ref {
    #[inline(always)]
    pub(crate) fn number(self) -> usize {
        let (tag, index) = match self {
            Self::None => (0, 0),
            Self::Package => (1, 0),
            Self::Export(index) => (2, index),
            Self::Import(index) => (3, index),
        };
        tag + 2 * index as usize
    }

    #[inline(always)]
    pub(crate) fn from_number(number: u32) -> Self {
        match number {
            0 => Self::None,
            1 => Self::Package,
            _ if number.is_multiple_of(2) => Self::Export(number / 2 - 1),
            _ => Self::Import(number / 2 - 1),
        }
    }

    #[inline(always)]
    pub(crate) fn read(reader: &mut Reader<'_>, exports: usize, imports: usize) -> Result<Self> {
        let number = reader.u32()?;
        if number as usize / 2 > if number.is_multiple_of(2) { exports } else { imports } {
            bail!(Corrupt, "the reference {number} is in neither table");
        }
        Ok(Self::from_number(number))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Export {
    /// A position in [`PackageFile::classes`].
    pub(crate) class: u32,
    pub(crate) outer: Ref,
    pub(crate) template: Ref,
    pub(crate) flags: ObjectFlags,
    is_numbered: bool,
    /// The number, or else a position in the name table.
    name: u32,
    /// Where its data starts and ends.
    data: (u32, u32),
}

impl Export {
    #[inline]
    pub(crate) fn data_len(&self) -> usize {
        (self.data.1 - self.data.0) as usize
    }
}

pub(crate) struct FileClass {
    /// Its key in the schema, or in the hashes.
    pub(crate) key: Name,
    pub(crate) leaf: Name,
    /// Among the names of its exports.
    pub(crate) largest_number: Option<u32>,
}

/// Siblings are stored in order, which proves without an index that no name is used twice.
struct SiblingOrder {
    /// The last export inside each outer, by the number of the reference to that.
    last: Vec<u32>,
    /// For each name, one that is known to come before it. Components repeat their pairs.
    follows: Vec<u32>,
}

impl SiblingOrder {
    fn new(file: &PackageFile, exports: usize) -> Self {
        let last = vec![u32::MAX; 2 * exports.max(file.imports.len()) + 2];
        Self { last, follows: vec![u32::MAX - 1; file.names.len()] }
    }

    /// Checks the export that comes next.
    #[inline(always)]
    fn check(&mut self, file: &PackageFile, own: &Export) -> Result<()> {
        let last = std::mem::replace(&mut self.last[own.outer.number()], file.exports.len() as u32);
        let last = file.exports.get(last as usize);
        let pair = last.map_or(Some(u32::MAX), |last| (!last.is_numbered).then_some(last.name));
        let is_known = match last {
            _ if !own.is_numbered => pair == Some(self.follows[own.name as usize]),
            Some(last) => last.is_numbered && last.class == own.class && last.name < own.name,
            None => true,
        };
        if is_known { Ok(()) } else { self.check_by_names(file, *own, last, pair) }
    }

    #[inline(never)]
    fn check_by_names(
        &mut self,
        file: &PackageFile,
        own: Export,
        last: Option<&Export>,
        pair: Option<u32>,
    ) -> Result<()> {
        let name = file.name_of(&own);
        if let ObjectName::Given(name) = name {
            check_object_name(name)?;
            self.follows[own.name as usize] = pair.unwrap_or(u32::MAX);
        }
        if last.is_some_and(|it| {
            ObjectName::order_parts(file.name_of(it).parts(), name.parts()).is_ge()
        }) {
            bail!(Corrupt, "the name `{name}` is used twice, or out of order");
        }
        Ok(())
    }
}

pub(crate) fn class_leaf(key: &str) -> &str {
    unsuffixed(key).rsplit('.').next().unwrap_or_default()
}

#[derive(Default)]
pub(crate) struct PackageFile {
    pub(crate) origin: PathBuf,
    pub(crate) encoding: Encoding,
    pub(crate) is_compressed: bool,
    pub(crate) summary: Summary,
    pub(crate) names: Vec<Name>,
    pub(crate) schema: Schema,
    /// The classes and structs that an unversioned file leaves out of its schema, in order of use.
    pub(crate) hashes: Vec<(Name, u64)>,
    pub(crate) imports: Vec<Name>,
    pub(crate) classes: Vec<FileClass>,
    pub(crate) exports: Vec<Export>,
    pub(crate) guids: foldhash::HashMap<u32, Guid>,
    /// In a save game, the stored paths that the exports' outers and names do not give.
    pub(crate) placed: foldhash::HashMap<u32, Name>,
    pub(crate) checksum: u32,
    /// Present if it was made from a file in another format.
    pub(crate) foreign: Option<crate::foreign::Foreign>,
    /// It ends with the export data, and the slack that a stencil needs.
    data: Vec<u8>,
    /// Where the export data starts in that.
    data_start: u32,
}

impl PackageFile {
    /// Reads any encoding. Bytes that it is given to own need no copy.
    pub(crate) fn parse<'a>(bytes: impl Into<Cow<'a, [u8]>>, origin: &Path) -> Result<Self> {
        Self::parse_sections(bytes.into(), origin, SECTIONS.len())
    }

    /// Reads all but the export data.
    pub(crate) fn read_tables(source: impl std::io::Read, origin: &Path) -> Result<Self> {
        let count = SECTIONS.len() - 1;
        Self::parse_sections(
            container::read_start(source, count).map_err(|error| error.in_file(origin))?.into(),
            origin,
            count,
        )
    }

    fn parse_sections(bytes: Cow<'_, [u8]>, origin: &Path, count: usize) -> Result<Self> {
        let checksum = container::checksum_of(&bytes);
        let parsed = match is_binary(&bytes) {
            true => Self::parse_binary(bytes, count),
            false => Document::from_bytes(&bytes).and_then(|document| {
                Ok(Self {
                    encoding: Encoding::Text,
                    ..Self::parse_binary(document.to_tagged(false)?.into(), count)?
                })
            }),
        };
        parsed
            .map(|mut file| Self {
                origin: origin.into(),
                checksum,
                foreign: crate::foreign::Foreign::take_from(&mut file.summary.metadata),
                ..file
            })
            .map_err(|error| error.in_file(origin))
    }

    pub(crate) fn parse_binary(bytes: Cow<'_, [u8]>, count: usize) -> Result<Self> {
        type Step = fn(&mut PackageFile, &mut Reader<'_>) -> Result<()>;
        let (mut sections, is_compressed) = container::unpack(&bytes, count.min(SECTIONS.len()))?;
        let data = (sections.len() == SECTIONS.len()).then(|| sections.pop()).flatten();
        let data_start = match (&bytes, &data) {
            (Cow::Owned(whole), Some(Cow::Borrowed(data))) => (whole.len() - data.len()) as u32,
            _ => 0,
        };
        let mut file = Self { is_compressed, data_start, ..Self::default() };
        file.summary.version = container::version_of(&bytes)?;
        let steps: [Step; 5] = [
            Self::read_summary,
            Self::read_names,
            Self::read_schema,
            Self::read_imports,
            Self::read_exports,
        ];
        for ((step, bytes), name) in steps.into_iter().zip(&sections).zip(SECTIONS) {
            let mut reader = Reader(bytes);
            step(&mut file, &mut reader).and_then(|()| reader.finish()).map_err(|error| {
                Error::new(uobject_core::ErrorKind::Corrupt, error)
                    .while_doing(format_args!("in the {name}"))
            })?;
        }
        if let Some(data) = data {
            if file.exports.last().map_or(0, |it| it.data.1 - data_start) as usize != data.len() {
                bail!(Corrupt, "the export data is not as long as the export table says");
            }
            let with_slack = |mut bytes: Vec<u8>| {
                bytes.reserve_exact(STENCIL_SLACK);
                bytes.extend([0; STENCIL_SLACK]);
                bytes
            };
            file.data = match data {
                Cow::Owned(unpacked) => with_slack(unpacked),
                Cow::Borrowed(_) if data_start > 0 => with_slack(bytes.into_owned()),
                Cow::Borrowed(data) => [data, &[0; STENCIL_SLACK]].concat(),
            };
        }
        file.encoding =
            if file.hashes.is_empty() { Encoding::Tagged } else { Encoding::Unversioned };
        Ok(file)
    }

    fn read_summary(&mut self, reader: &mut Reader<'_>) -> Result<()> {
        Summary::read(reader, self.summary.version).map(|summary| self.summary = summary)
    }

    fn read_names(&mut self, reader: &mut Reader<'_>) -> Result<()> {
        reader.list(|reader| reader.str().map(Name::new)).map(|names| self.names = names)
    }

    fn read_schema(&mut self, reader: &mut Reader<'_>) -> Result<()> {
        let name = |reader: &mut Reader<'_>| reader.pick(&self.names, "name").cloned();
        // Types are spelt out rather than shared, so that what is parsed is bounded by what is there.
        let members = |reader: &mut Reader<'_>| -> Result<Members> {
            reader.list(|reader| Ok((name(reader)?, FileType::parse(reader.str()?)?)))
        };
        let types = reader.list(|reader| {
            let key = name(reader)?;
            Ok(match reader.byte()? {
                0 => {
                    (key, Definition::Struct { version: reader.u32()?, members: members(reader)? })
                }
                1 => (
                    key,
                    Definition::Enum(reader.list(|reader| Ok((name(reader)?, members(reader)?)))?),
                ),
                2 => (key, Definition::Flags),
                kind => bail!(Corrupt, "`{key}` is of the unknown kind {kind}"),
            })
        })?;
        let class = |reader: &mut Reader<'_>| -> Result<_> {
            Ok(ClassSchema {
                versions: reader.list(|reader| Ok((name(reader)?, reader.u32()?)))?,
                properties: members(reader)?,
            })
        };
        let classes = reader.list(|reader| Ok((name(reader)?, class(reader)?)))?;
        self.hashes =
            reader.list(|reader| Ok((name(reader)?, u64::from_le_bytes(reader.array()?))))?;
        self.schema =
            Schema { types: types.into_iter().collect(), classes: classes.into_iter().collect() };
        self.schema.validate()
    }

    fn read_imports(&mut self, reader: &mut Reader<'_>) -> Result<()> {
        self.imports = reader.list(|reader| reader.pick(&self.names, "name").cloned())?;
        match self.imports.iter().find(|import| !import.starts_with('/')) {
            Some(import) => bail!(Corrupt, "`{import}` is not a path"),
            None => Ok(()),
        }
    }

    fn read_exports(&mut self, section: &mut Reader<'_>) -> Result<()> {
        // A copy stays in registers.
        let reader = &mut { *section };
        let count = reader.count()?;
        let mut export = Export {
            class: u32::MAX,
            outer: Ref::Package,
            template: Ref::None,
            flags: ObjectFlags::empty(),
            is_numbered: false,
            name: 0,
            data: (self.data_start, self.data_start),
        };
        let (mut classes, mut next_number) = (vec![u32::MAX; self.names.len()], 0_u32);
        let mut order = SiblingOrder::new(self, count);
        self.exports.reserve(count);
        for index in 0..count {
            let present = reader.byte()?;
            if present & HAS_CLASS != 0 {
                let position = reader.position(self.names.len(), "name")?;
                if classes[position] == u32::MAX {
                    let key = self.names[position].clone();
                    classes[position] = self.classes.len() as u32;
                    self.classes.push(FileClass {
                        leaf: class_leaf(&key).into(),
                        key,
                        largest_number: None,
                    });
                }
                export.class = classes[position];
            }
            if present & HAS_OUTER != 0 {
                export.outer = Ref::read(reader, index, self.imports.len())?;
            }
            if present & HAS_TEMPLATE != 0 {
                export.template = Ref::read(reader, count, self.imports.len())?;
            }
            if present & HAS_FLAGS != 0 {
                let flags = u16::try_from(reader.u32()?)
                    .ok()
                    .and_then(ObjectFlags::from_bits)
                    .filter(|&flags| STORED_FLAGS.contains(flags));
                export.flags =
                    flags.ok_or_else(|| error!(Corrupt, "export {index} has unknown flags"))?;
            }
            export.is_numbered = present & HAS_NAME == 0;
            export.name =
                if present & (HAS_NAME | HAS_NUMBER) == 0 { next_number } else { reader.u32()? };
            if export.is_numbered {
                next_number = export.name.wrapping_add(1);
            }
            if present & HAS_GUID != 0 {
                self.guids
                    .insert(index as u32, Guid::from_u128(u128::from_be_bytes(reader.array()?)));
            }
            if present & HAS_PLACE != 0 {
                self.placed.insert(index as u32, reader.pick(&self.names, "name")?.clone());
            }
            let end = export.data.1.checked_add(reader.u32()?);
            export.data =
                (export.data.1, end.ok_or_else(|| error!(Corrupt, "export {index} is too large"))?);
            let name_limit = if export.is_numbered {
                ObjectName::LARGEST_NUMBER as usize + 1
            } else {
                self.names.len()
            };
            if export.class == u32::MAX
                || export.outer == Ref::None
                || export.template == Ref::Package
                || export.name as usize >= name_limit
            {
                bail!(Corrupt, "export {index} lacks a valid class, outer, template or name");
            }
            if export.is_numbered {
                let largest = &mut self.classes[export.class as usize].largest_number;
                *largest = Some(export.name).max(*largest);
            }
            order.check(self, &export)?;
            self.exports.push(export);
        }
        *section = *reader;
        for class in &self.classes {
            check_object_name(&class.leaf)?;
            if !self.hashes.iter().any(|hashed| hashed.0 == class.key) {
                self.schema.class(&class.key)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn name_of(&self, export: &Export) -> ObjectName<'_> {
        match export.is_numbered {
            true => ObjectName::Numbered(&self.classes[export.class as usize].leaf, export.name),
            false => ObjectName::Given(&self.names[export.name as usize]),
        }
    }

    #[inline]
    pub(crate) fn data_of(&self, export: &Export) -> Reader<'_> {
        Reader(&self.data[export.data.0 as usize..export.data.1 as usize])
    }

    /// The last `left` bytes of the export and all that follows them, as a stencil needs.
    #[inline(always)]
    pub(crate) fn with_slack(&self, export: &Export, left: usize) -> &[u8] {
        &self.data[export.data.1 as usize - left..]
    }

    /// What a stencil has left of the export, if `rest` is what it has left of those bytes.
    #[inline(always)]
    pub(crate) fn left_of(&self, export: &Export, rest: &[u8]) -> Option<Reader<'_>> {
        self.data.get(self.data.len() - rest.len()..export.data.1 as usize).map(Reader)
    }

    /// The export's names from its package down, or from the import that it is inside.
    pub(crate) fn key_of(&self, mut index: usize) -> String {
        let mut parts = Vec::new();
        loop {
            parts.push(self.name_of(&self.exports[index]).to_string());
            match self.exports[index].outer {
                Ref::Export(outer) => index = outer as usize,
                Ref::Import(outer) => break parts.push(self.imports[outer as usize].to_string()),
                Ref::Package | Ref::None => break,
            }
        }
        parts.reverse();
        parts.join(".")
    }

    /// The stored path of a save game's export, joined by dots.
    pub(crate) fn stored_path_of(&self, index: usize) -> String {
        let placed = self.placed.get(&(index as u32));
        placed.map_or_else(|| self.path_by_outer(index), |path| path.replace(':', "."))
    }

    /// The stored path of the export's outer, and its own name.
    pub(crate) fn path_by_outer(&self, mut index: usize) -> String {
        let mut parts = Vec::new();
        let start = loop {
            parts.push(self.name_of(&self.exports[index]).to_string());
            match self.exports[index].outer {
                Ref::Export(outer) if let Some(placed) = self.placed.get(&outer) => {
                    break &**placed;
                }
                Ref::Export(outer) => index = outer as usize,
                Ref::Import(outer) => break unsuffixed(&self.imports[outer as usize]),
                Ref::Package | Ref::None => break "/Engine/Transient",
            }
        };
        parts.push(start.replace(':', "."));
        parts.reverse();
        parts.join(".")
    }

    /// The package that holds an import.
    pub(crate) fn package_of(import: &str) -> &str {
        import
            .split_once('|')
            .map_or_else(|| import.split('.').next().unwrap_or(import), |(_, external)| external)
    }
}
