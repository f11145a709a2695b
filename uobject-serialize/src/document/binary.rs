//! Reads a document from the tagged binary form, and writes it in that form.

use super::{Document, DocumentExport, OWN_PACKAGE, text_write};
use crate::Encoding;
use crate::format::*;
use std::cell::OnceCell;
use uobject_core::extension::ObjectName;
use uobject_core::reflect::Primitive;
use uobject_core::support::{Caseless, NameMap};
use uobject_core::{Name, Result, Value, bail, error};

/// Each key repeats its outer's, so deep nesting could otherwise outgrow any memory.
const KEY_BYTES_PER_EXPORT: usize = 4096;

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
    fn reference(&mut self, target: Primitive<'_>, writer: &mut Writer) -> Result<Ref> {
        if let Primitive::SoftPath(path) = target { self.find(path, writer) } else { Ok(Ref::None) }
    }
}

impl Document {
    pub(crate) fn from_file(file: &PackageFile) -> Result<Self> {
        let mut document = Self::without_exports(file);
        Self::decode_each(file, |export| document.exports.push(export))?;
        Ok(document)
    }

    /// The text form of a tagged file, which is never in memory as values all at once.
    pub(crate) fn text_of(tagged: &[u8]) -> Result<String> {
        let (file, mut result) = (PackageFile::parse_binary(tagged.into(), usize::MAX)?, Ok(()));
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
                    .members(properties, &export.properties[..], 0)?;
                let name = if export.outer().is_some() {
                    export.name().into()
                } else {
                    export.path.clone()
                };
                writer.end_export(Row {
                    last_name: &Default::default(),
                    class,
                    outer: outer.number() as u32,
                    template,
                    flags: export.flags,
                    name: ObjectName::Given(&name),
                    guid: export.guid,
                    placed: export.placed.as_deref(),
                });
                Ok(())
            };
            write().map_err(|error| error.in_object(&export.path))?;
        }
        writer.finish(&self.summary, &self.schema, &[], compress)
    }
}
