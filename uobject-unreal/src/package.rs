//! An editor's package: its tables, and each export's tags.

use crate::file::{Export, Parsed};
use crate::input::{Fuel, Input, Tables, Version};
use crate::summary::Summary;
use crate::types::{Content, Head, Node, Tag, Ty, leaf};
use crate::{tags, values};
use uobject_core::support::check_object_name;
use uobject_core::{Guid, Name, ObjectFlags, Result, Value, bail, error};

const LONGEST_PATH: usize = 4096;
const FLAGS: [(u32, ObjectFlags); 5] = [
    (0x1, ObjectFlags::PUBLIC),
    (0x2, ObjectFlags::STANDALONE),
    (0x10, ObjectFlags::CLASS_DEFAULT),
    (0x20, ObjectFlags::ARCHETYPE),
    (0x4_0000, ObjectFlags::DEFAULT_SUBOBJECT),
];

struct ImportEntry {
    outer: i32,
    name: Name,
}

struct ExportEntry {
    class: i32,
    parent: i32,
    template: i32,
    outer: i32,
    name: Name,
    flags: u32,
    size: i64,
    offset: i64,
    /// Within its data, where the file says.
    tags: Option<(i64, i64)>,
}

fn import_entry(input: &mut Input<'_>) -> Result<ImportEntry> {
    let (_class_package, _class, outer, name) =
        (input.name()?, input.name()?, input.i32()?, input.name()?);
    input.take(
        if input.version.ue4 >= 520 { 8 } else { 0 }
            + if input.version.ue5 >= 1003 { 4 } else { 0 },
    )?;
    Ok(ImportEntry { outer, name })
}

fn export_entry(input: &mut Input<'_>) -> Result<ExportEntry> {
    let Version { ue4, ue5 } = input.version;
    let (class, parent) = (input.i32()?, input.i32()?);
    let template = if ue4 >= 508 { input.i32()? } else { 0 };
    let (outer, name, flags) = (input.i32()?, input.name()?, input.u32()?);
    let mut position = || if ue4 >= 511 { input.i64() } else { input.i32().map(i64::from) };
    let (size, offset) = (position()?, position()?);
    // Flags, a GUID, and five numbers for preloading, each in some versions.
    let flag_count = [ue4 >= 365, ue4 >= 485, ue5 >= 1003, ue5 >= 1006].map(usize::from);
    let unused = 16 * usize::from(ue5 < 1005) + 20 * usize::from(ue4 >= 507);
    input.take(unused + 4 * (4 + flag_count.iter().sum::<usize>()))?;
    let tags = if ue5 >= 1010 { Some((input.i64()?, input.i64()?)) } else { None };
    Ok(ExportEntry { class, parent, template, outer, name, flags, size, offset, tags })
}

/// Unreal allows spaces and brackets in some names, which a path here cannot have.
pub(crate) fn object_name(name: &str) -> String {
    let is_allowed =
        |character: char| check_object_name(character.encode_utf8(&mut [0; 4])).is_ok();
    let name: String = name[..name.floor_char_boundary(1000)]
        .chars()
        .map(|character| if is_allowed(character) { character } else { '_' })
        .collect();
    if name.is_empty() { "_".into() } else { name }
}

/// Gives each import its path name, and each export its names from the package down.
fn paths(
    imports: &[ImportEntry],
    exports: &[ExportEntry],
    fuel: &Fuel,
) -> Result<(Vec<Name>, Vec<Name>)> {
    let (mut taken, mut own_names) = (foldhash::HashSet::default(), Vec::new());
    for (position, export) in exports.iter().enumerate() {
        let name = object_name(&export.name);
        let mut names = std::iter::once(name.clone())
            .chain((position..).map(|number| format!("{name}_{number}")));
        own_names.extend(names.find(|name| taken.insert((export.outer, Name::new(name)))));
    }
    let path = |mut index: i32| {
        let (mut parts, mut len, is_import) = (Vec::new(), 0, index < 0);
        while let Some(position) = (index.unsigned_abs() as usize).checked_sub(1) {
            let entry = match index < 0 {
                true => imports.get(position).map(|import| {
                    (
                        import.outer,
                        if import.outer == 0 {
                            import.name.to_string()
                        } else {
                            object_name(&import.name)
                        },
                    )
                }),
                false => {
                    exports.get(position).map(|export| (export.outer, own_names[position].clone()))
                }
            };
            let (outer, name) =
                entry.ok_or_else(|| error!(Corrupt, "the outer {index} is in neither table"))?;
            len += name.len() + 1;
            fuel.spend(name.len() / 4 + 1)?;
            if len > LONGEST_PATH {
                bail!(
                    Corrupt,
                    "the outers of `{name}` form a circle, or a path of more than {LONGEST_PATH} bytes"
                );
            }
            parts.push((name, index < 0));
            index = outer;
        }
        let is_rooted = parts.last().is_some_and(|outermost| outermost.1);
        let separator = |depth| {
            if depth == 0 {
                ""
            } else if depth == 2 && is_rooted && (is_import || parts[parts.len() - 3].1) {
                ":"
            } else {
                "."
            }
        };
        Ok(Name::from(
            parts
                .iter()
                .rev()
                .enumerate()
                .flat_map(|(depth, part)| [separator(depth), &part.0])
                .collect::<String>(),
        ))
    };
    let all = |count: usize, sign: i32| {
        (1..=count as i32).map(|index| path(index * sign)).collect::<Result<Vec<_>>>()
    };
    Ok((all(imports.len(), -1)?, all(exports.len(), 1)?))
}

/// An older file has its own name only among its other names.
fn own_name(summary: &Summary, tables: &Tables) -> Name {
    let assets: foldhash::HashSet<_> =
        tables.exports.iter().filter(|path| !path.contains('.')).map(Name::as_str).collect();
    let imported: foldhash::HashSet<_> = tables.imports.iter().collect();
    let is_own = |name: &&Name| {
        name.starts_with('/')
            && !imported.contains(name)
            && name.rsplit('/').next().is_some_and(|last| assets.contains(last))
    };
    let stated = Some(&summary.package_name).filter(|name| name.starts_with('/'));
    stated.or_else(|| tables.names.iter().find(is_own)).cloned().unwrap_or("/Game/Unnamed".into())
}

/// A property that the reader adds, for what it has understood of an export's native data.
fn added_tag(name: &'static str, ty: Ty, node: Node) -> Tag {
    Tag {
        name: Name::from_static(name),
        index: 0,
        ty,
        head: Head { span: 0..0, size_at: 0, bool_at: None },
        node,
    }
}

fn rows(input: &mut Input<'_>, row_struct: &Name) -> Result<Tag> {
    let (start, ty) = (input.at, Ty::Struct(row_struct.clone()));
    let added = input.list(|input| {
        let (name, row) = (values::node(input, &Ty::Name)?, values::node(input, &ty)?);
        let span = row.span.clone();
        Ok((
            name,
            Some(Node {
                content: Content::Instanced(Some((row_struct.clone(), ty.clone(), row).into())),
                span,
            }),
        ))
    })?;
    let node = Node {
        content: Content::Entries { removed: Some(Vec::new()), added },
        span: start..input.at,
    };
    Ok(added_tag("Rows", Ty::Map(Ty::Name.into(), Ty::Instanced.into()), node))
}

/// A count, and then each key with its value.
fn map(input: &mut Input<'_>, ty: &Ty) -> Result<Node> {
    let (start, Ty::Map(key, value)) = (input.at, ty) else { return values::node(input, ty) };
    let added = input.list(|input| Ok((values::node(input, key)?, Some(map(input, value)?))))?;
    Ok(Node {
        content: Content::Entries { removed: Some(Vec::new()), added },
        span: start..input.at,
    })
}

fn string_table(input: &mut Input<'_>) -> Result<Vec<Tag>> {
    let by_key = |value: Ty| Ty::Map(Ty::String.into(), value.into());
    let parts = [
        ("Namespace", Ty::String),
        ("Entries", by_key(Ty::String)),
        ("MetaData", by_key(Ty::Map(Ty::Name.into(), Ty::String.into()))),
    ];
    let read = |(name, ty): (&'static str, Ty)| {
        map(input, &ty).map(|node| added_tag(name, ty, node)).map_err(|error| error.in_member(name))
    };
    parts.into_iter().map(read).collect()
}

/// Whether a list of tags starts here.
fn has_tags(mut input: Input<'_>) -> bool {
    tags::skip_control(&mut input).and_then(|()| tags::header(&mut input)).is_ok()
}

fn read_data(mut input: Input<'_>, entry: &ExportEntry, export: &mut Export) -> Result<()> {
    let (start, size) = (input.at, input.rest().len());
    let mut after_text = input;
    let mut tagged = match entry.tags {
        Some((from, to)) if from == to => None,
        Some((from, to)) => {
            Some(input.split(from).and_then(|_| input.split(to.saturating_sub(from)))?)
        }
        // Import data starts with a JSON text.
        None if after_text.string().is_ok_and(|text| text.starts_with('['))
            && has_tags(after_text) =>
        {
            Some(after_text)
        }
        None => has_tags(input).then_some(input),
    };
    let Some(tagged) = &mut tagged else {
        export.skipped = size;
        return Ok(());
    };
    let before = tagged.at - start;
    export.tags = tags::skip_control(tagged).and_then(|()| tags::list(tagged))?;
    if entry.tags.is_some() {
        tagged.finish()?
    } else {
        input = *tagged
    }
    let mut attempt = input;
    if let Ok(guid) =
        attempt.bool_of(4).and_then(|is_there| is_there.then(|| attempt.guid()).transpose())
    {
        (input, export.guid) = (attempt, guid.filter(|guid| *guid != Guid::default()));
    }
    let row_struct = export.tags.iter().find(|tag| tag.name == "RowStruct").and_then(|tag| {
        match &tag.node.content {
            Content::Plain(Value::SoftPath(path)) => Some(path.clone()),
            _ => None,
        }
    });
    match (leaf(&export.class), row_struct) {
        ("ObjectRedirector", _) => export.tags.push(added_tag(
            "DestinationObject",
            Ty::Object,
            values::node(&mut input, &Ty::Object)?,
        )),
        ("StringTable", _) if !input.rest().is_empty() => {
            export.tags.extend(string_table(&mut input)?)
        }
        (class, Some(row_struct)) if class.ends_with("DataTable") && !input.rest().is_empty() => {
            export
                .tags
                .push(rows(&mut input, &row_struct).map_err(|error| error.in_member("Rows"))?)
        }
        _ => {}
    }
    export.skipped = before + input.rest().len();
    Ok(())
}

pub(crate) fn read(bytes: &[u8], name: Option<&str>) -> Result<Parsed> {
    let fuel = Fuel::for_file(bytes);
    let mut file = Input::new(bytes, &fuel);
    let summary = Summary::read(&mut { file }).map_err(|error| match error.kind() {
        uobject_core::ErrorKind::Corrupt => {
            uobject_core::Error::new(error.kind(), error.message()).while_doing("in the summary")
        }
        _ => error,
    })?;
    file.version = summary.version;
    let names = summary.names.entries(file, "name table", |input| {
        let hashes = if input.version.ue4 >= 504 { 4 } else { 0 };
        input.short_string().and_then(|name| input.take(hashes).map(|_| name))
    })?;
    let mut tables = Tables { names, ..Tables::default() };
    let named = file.with(&tables);
    let imports = summary.imports.entries(named, "import table", import_entry)?;
    let entries = summary.exports.entries(named, "export table", export_entry)?;
    let soft_packages =
        summary.soft_packages.entries(named, "soft references", |input| {
            match input.version.has_named_soft_paths() {
                true => input.name(),
                false => Ok(input.string()?.split('.').next().unwrap_or_default().into()),
            }
        })?;
    tables.soft_paths = summary.soft_paths.entries(named, "soft paths", Input::spelt_soft_path)?;
    (tables.imports, tables.exports) = paths(&imports, &entries, &fuel)?;
    let package = name.map_or_else(|| own_name(&summary, &tables), Name::new);
    // An import can be inside an export, where that is in another file.
    tables
        .imports
        .iter_mut()
        .filter(|path| !path.starts_with('/'))
        .for_each(|path| *path = format!("{package}.{path}").into());
    let whole_path = |index: i32| -> Result<Option<Name>> {
        Ok(tables.object(index)?.map(|path| {
            if path.starts_with('/') { path.clone() } else { format!("{package}.{path}").into() }
        }))
    };
    let read_export = |(entry, path): (&ExportEntry, &Name)| {
        let mut export = Export {
            name: entry.name.clone(),
            path: path.clone(),
            class: whole_path(entry.class)?.unwrap_or("/Script/CoreUObject.Class".into()),
            parent: whole_path(entry.parent)?,
            template: tables.object(entry.template)?.cloned(),
            flags: FLAGS
                .iter()
                .filter(|flag| entry.flags & flag.0 != 0)
                .map(|flag| flag.1)
                .collect(),
            ..Export::default()
        };
        let data =
            file.with(&tables).from(entry.offset).and_then(|mut rest| rest.split(entry.size));
        data.and_then(|data| read_data(data, entry, &mut export))
            .map(|()| export)
            .map_err(|error| error.in_object(path))
    };
    let exports = entries.iter().zip(&tables.exports).map(read_export).collect::<Result<_>>()?;
    Ok(Parsed {
        package: Some(package),
        engine: summary.engine,
        version: summary.version,
        names: tables.names,
        imports: tables.imports,
        soft_packages,
        exports,
    })
}
