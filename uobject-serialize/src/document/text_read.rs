//! Reads the text form, as a person may have left it.

use super::json_read::JsonReader;
use super::{Document, DocumentExport};
use crate::Encoding;
use crate::format::{
    ClassSchema, Definition, FileType, History, Members, STORED_FLAGS, Schema, Version,
};
use jsonc_parser::ast::Value as Json;
use std::collections::BTreeMap;
use uobject_core::{Name, ObjectFlags, Result, bail, error};

/// The marks that other files which may end up here begin with.
const FOREIGN: [(&[u8], &str); 4] = [
    (b"\xC1\x83\x2A\x9E", "an Unreal package: the feature `unreal` loads a `.uasset` or `.umap`"),
    (b"GVAS", "an Unreal save game: the feature `unreal` has `UnrealSave` for it"),
    (b"version https://git-lfs", "a Git LFS pointer: run `git lfs pull`"),
    (b"\xEF\xBF\xBDUOBJ", "a binary package that was saved as text, which has damaged it"),
];

pub(super) fn read(bytes: &[u8]) -> Result<Document> {
    if let Some((_, what)) = FOREIGN.iter().find(|(mark, _)| bytes.starts_with(mark)) {
        bail!(Unsupported, "the file is {what}");
    }
    let decoded = uobject_config::support::decode(bytes).map_err(|_| not_ours())?.text;
    // Only line feeds are counted, so old Mac line endings become them.
    let text = if decoded.contains('\n') { decoded } else { decoded.replace('\r', "\n") };
    if text.trim().is_empty() {
        bail!(Corrupt, "the file is empty: it is cut short before its header");
    }
    if !text.trim_start().starts_with(['{', '/']) {
        return Err(not_ours());
    }
    if let Some(line) = text
        .contains('<')
        .then(|| text.find("\n<<<<<<<"))
        .flatten()
        .map(|at| text[..=at].matches('\n').count() + 1)
    {
        return Err(error!(Syntax, "the file has an unresolved merge conflict").at_line(line));
    }
    let mut document = read_in_pieces(&text).map_or_else(|| read_whole(&text), Ok)?;
    document.sort()?;
    Ok(document)
}

/// A file that is laid out as we write it is parsed a few exports at a time, since its whole syntax
/// tree would take many times its size. A piece parses only if it was cut between two exports.
/// `None` leaves any doubt to `read_whole`.
fn read_in_pieces(text: &str) -> Option<Document> {
    const PIECE: usize = 1 << 14;
    const BETWEEN: &str = "\n    },\n";
    let (head, exports) = text.split_once("\n  \"exports\": {\n")?;
    let mut document = read_whole(&format!("{head}\n\"exports\": {{}}}}")).ok()?;
    let mut rest = exports.strip_suffix("\n  }\n}\n")?;
    while !rest.is_empty() {
        let least = rest.ceil_char_boundary(PIECE);
        let end = rest[least..].find(BETWEEN).map_or(rest.len(), |at| least + at + BETWEEN.len());
        let piece = format!("{{{}\n}}", &rest[..end]);
        let reader = JsonReader { text: &piece, schema: &document.schema };
        reader.exports(&parse(&piece).ok()?, &mut document.exports).ok()?;
        rest = &rest[end..];
    }
    Some(document)
}

fn not_ours() -> uobject_core::Error {
    error!(
        Corrupt,
        "the file is not a uobject package: it starts with neither the binary header nor `{{`"
    )
}

fn parse(text: &str) -> Result<Json<'_>> {
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default());
    parsed
        .map_err(|error| {
            error!(Syntax, "not JSON: {}", error.kind()).at_line(error.line_display())
        })?
        .value
        .ok_or_else(not_ours)
}

fn read_whole(text: &str) -> Result<Document> {
    let root = parse(text)?;
    let mut document = Document { encoding: Encoding::Text, ..Document::default() };
    let reader = JsonReader { text, schema: &Schema::default() };
    let version = reader
        .object(&root)?
        .iter()
        .find(|entry| entry.name.as_str().eq_ignore_ascii_case("uobject"));
    let unmarked = || {
        error!(Corrupt, "the file is JSON, but not a uobject package: it lacks `\"uobject\": 2`")
    };
    document.summary.version =
        Version::from_number(reader.number(&version.ok_or_else(unmarked)?.value)?)?;
    let keys = [
        "uobject",
        "package",
        "former_names",
        "moves",
        "metadata",
        "definitions",
        "save_game",
        "types",
        "classes",
        "exports",
    ];
    let [
        _,
        package,
        former_names,
        moves,
        metadata,
        definitions,
        save_game,
        types,
        classes,
        exports,
    ] = reader.fields(&root, keys)?;
    if package.or(former_names).or(moves).is_some() {
        let name = |json: &Json<'_>| reader.string(json).map(Name::new);
        let former_names = former_names.map_or(Ok(&[][..]), |json| reader.array(json))?;
        *document.history_mut() = History {
            recorded_as: None,
            name: package.map(name).transpose()?.unwrap_or_default(),
            former_names: former_names.iter().map(name).collect::<Result<_>>()?,
            moves: reader.table(moves, |json| {
                json.as_null_keyword().is_none().then(|| name(json)).transpose()
            })?,
        };
    }
    for ((_, map), json) in
        document.summary.maps_mut().into_iter().zip([metadata, definitions, save_game])
    {
        *map = reader.table(json, |value| reader.string(value).map(Into::into))?;
    }
    let schema = Schema {
        types: reader.table(types, |json| reader.definition(json))?,
        classes: reader.table(classes, |json| reader.class(json))?,
    };
    schema.validate()?;

    let reader = JsonReader { text, schema: &schema };
    exports.map_or(Ok(()), |exports| reader.exports(exports, &mut document.exports))?;
    document.schema = schema;
    Ok(document)
}

impl JsonReader<'_> {
    fn exports(&self, json: &Json<'_>, all: &mut Vec<DocumentExport>) -> Result<()> {
        let mut last_class = None;
        for entry in self.object(json)? {
            let path = entry.name.as_str();
            all.push(
                self.export(path, &entry.value, &mut last_class)
                    .map_err(|error| self.at(entry, error).in_object(path))?,
            );
        }
        Ok(())
    }

    /// The values of these keys. Any other is an error, since it would be lost.
    fn fields<'j, 't, const N: usize>(
        &self,
        json: &'j Json<'t>,
        keys: [&str; N],
    ) -> Result<[Option<&'j Json<'t>>; N]> {
        let mut found = [None; N];
        for entry in self.object(json)? {
            let key = entry.name.as_str();
            match keys.iter().position(|known| known.eq_ignore_ascii_case(key)) {
                Some(position) if found[position].is_none() => found[position] = Some(&entry.value),
                Some(_) => return Err(self.at(entry, error!(Syntax, "`{key}` is given twice"))),
                None => {
                    return Err(self.at(
                        entry,
                        error!(Syntax, "`{key}` means nothing here").suggest(key, keys),
                    ));
                }
            }
        }
        Ok(found)
    }

    fn entries<T>(
        &self,
        json: Option<&Json<'_>>,
        read: impl Fn(&Json<'_>) -> Result<T>,
    ) -> Result<Vec<(Name, T)>> {
        let entries = json.map_or(Ok(&[][..]), |json| self.object(json))?;
        entries
            .iter()
            .map(|entry| {
                Ok((
                    entry.name.as_str().into(),
                    read(&entry.value).map_err(|error| self.at(entry, error))?,
                ))
            })
            .collect()
    }

    fn table<K: Ord + for<'k> From<&'k str>, T>(
        &self,
        json: Option<&Json<'_>>,
        read: impl Fn(&Json<'_>) -> Result<T>,
    ) -> Result<BTreeMap<K, T>> {
        let mut table = BTreeMap::new();
        for (key, value) in self.entries(json, read)? {
            if let (Some(_), Some(json)) = (table.insert(key.as_str().into(), value), json) {
                return Err(self.at(json, error!(Syntax, "`{key}` is given twice")));
            }
        }
        Ok(table)
    }

    fn number(&self, json: &Json<'_>) -> Result<u32> {
        json.as_number_lit()
            .and_then(|number| number.value.parse().ok())
            .ok_or_else(|| self.expected(json, "a version number"))
    }

    fn declared_members(&self, json: Option<&Json<'_>>) -> Result<Members> {
        self.entries(json, |ty| FileType::parse(self.string(ty)?))
    }

    fn definition(&self, json: &Json<'_>) -> Result<Definition> {
        Ok(match self.fields(json, ["version", "struct", "enum", "flags"])? {
            [version, members @ Some(_), None, None] => Definition::Struct {
                version: version.map_or(Ok(0), |version| self.number(version))?,
                members: self.declared_members(members)?,
            },
            [None, None, variants @ Some(_), None] => Definition::Enum(
                self.entries(variants, |members| self.declared_members(Some(members)))?,
            ),
            [None, None, None, Some(_)] => Definition::Flags,
            _ => return Err(self.expected(json, "one of `struct`, `enum` and `flags`")),
        })
    }

    fn class(&self, json: &Json<'_>) -> Result<ClassSchema> {
        let [versions, properties] = self.fields(json, ["versions", "properties"])?;
        Ok(ClassSchema {
            versions: self.entries(versions, |version| self.number(version))?,
            properties: self.declared_members(properties)?,
        })
    }

    fn export<'s>(
        &'s self,
        path: &str,
        json: &Json<'_>,
        last_class: &mut Option<(&'s Name, &'s ClassSchema)>,
    ) -> Result<DocumentExport> {
        let [class, flags, template, guid, placed, properties] =
            self.fields(json, ["class", "flags", "template", "guid", "placed", "properties"])?;
        let class = class.ok_or_else(|| error!(Syntax, "the export has no `class`"))?;
        let wanted = self.string(class)?;
        let found = last_class
            .filter(|last| last.0 == wanted)
            .or_else(|| self.schema.classes.get_key_value(&wanted.into()));
        let (class_key, schema) = *last_class.insert(found.ok_or_else(|| {
            self.at(class, self.schema.class(&wanted.into()).expect_err("not found above"))
        })?);
        let flag = |json: &Json<'_>| {
            let name = self.string(json)?;
            let found = STORED_FLAGS
                .iter_names()
                .find(|flag| flag.0.eq_ignore_ascii_case(name))
                .map(|flag| flag.1);
            found.ok_or_else(|| {
                self.at(
                    json,
                    error!(Syntax, "there is no flag `{name}`")
                        .suggest(name, STORED_FLAGS.iter_names().map(|flag| flag.0)),
                )
            })
        };
        Ok(DocumentExport {
            path: path.into(),
            flags: flags
                .map_or(Ok(&[][..]), |flags| self.array(flags))?
                .iter()
                .map(flag)
                .collect::<Result<ObjectFlags>>()?,
            template: template.map(|template| self.string(template).map(Name::new)).transpose()?,
            guid: guid.map(|guid| self.string(guid)?.parse()).transpose()?,
            properties: properties.map_or(Ok(Vec::new()), |properties| {
                self.members(&schema.properties, properties, 0)
            })?,
            class_key: class_key.clone(),
            placed: placed.map(|placed| self.string(placed).map(Name::new)).transpose()?,
        })
    }
}
