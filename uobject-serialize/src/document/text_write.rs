//! The text form: JSON with one property a line, in a stable order.

use super::json_write::{put_entry, put_joined, put_key, put_string, put_value};
use super::{Document, DocumentExport, Report, ReportedExport};
use crate::format::{Definition, History, Members};
use uobject_core::Value;

/// A container longer than this on one line gets a line for each element, so that edits merge.
const WIDEST: usize = 100;

/// An object or array with one entry a line.
struct Block<'a> {
    out: &'a mut String,
    indent: usize,
    close: char,
    is_empty: bool,
}

impl<'a> Block<'a> {
    fn open(out: &'a mut String, indent: usize, [open, close]: [char; 2]) -> Self {
        out.push(open);
        Self { out, indent, close, is_empty: true }
    }

    fn new_line(&mut self, indent: usize) {
        self.out.push('\n');
        self.out.push_str(&"                "[..indent * 2]);
    }

    fn element(&mut self) -> &mut String {
        self.out.push_str(if std::mem::take(&mut self.is_empty) { "" } else { "," });
        self.new_line(self.indent + 1);
        self.out
    }

    fn entry(&mut self, key: &str) -> &mut String {
        put_key(self.element(), key);
        self.out
    }

    fn nested(&mut self, key: &str) -> Block<'_> {
        let indent = self.indent + 1;
        Block::open(self.entry(key), indent, ['{', '}'])
    }

    fn members(&mut self, key: &str, members: &Members) {
        let mut block = self.nested(key);
        members.iter().for_each(|(name, ty)| put_string(block.entry(name), &ty.to_string()));
    }

    fn properties(&mut self, export: &DocumentExport, is_report: bool) {
        let mut block = self.nested("properties");
        for (name, value) in &export.properties {
            let indent = block.indent + 1;
            put_wrapped(block.entry(name), value, indent, is_report);
        }
    }
}

impl Drop for Block<'_> {
    fn drop(&mut self) {
        if !self.is_empty {
            self.new_line(self.indent);
        }
        self.out.push(self.close);
    }
}

fn put_wrapped(out: &mut String, value: &Value, indent: usize, is_report: bool) {
    let start = out.len();
    put_value(out, value, is_report);
    let brackets = if out[start..].starts_with('{') { ['{', '}'] } else { ['[', ']'] };
    if out.len() - start <= WIDEST || !matches!(value, Value::List(_) | Value::Map(_)) {
        return;
    }
    out.truncate(start);
    let mut block = Block::open(out, indent, brackets);
    match value {
        Value::List(elements) => {
            elements.iter().for_each(|element| put_value(block.element(), element, is_report))
        }
        Value::Map(entries) => entries.iter().for_each(|(key, value)| {
            put_entry(block.element(), (key, value), brackets[0] == '{', is_report)
        }),
        _ => {}
    }
}

fn put_history(root: &mut Block<'_>, History { name, former_names, moves, .. }: &History) {
    if !name.is_empty() {
        put_string(root.entry("package"), name);
    }
    if !former_names.is_empty() {
        put_joined(root.entry("former_names"), ['[', ']'], former_names, |out, it| {
            put_string(out, it)
        });
    }
    if !moves.is_empty() {
        let mut block = root.nested("moves");
        for (key, target) in moves {
            put_value(
                block.entry(key),
                &target.as_deref().map_or(Value::Object(None), Value::from),
                false,
            );
        }
    }
}

fn put_summary(root: &mut Block<'_>, document: &Document) {
    for (name, map) in document.summary.maps().into_iter().filter(|(_, map)| !map.is_empty()) {
        let mut block = root.nested(name);
        map.iter().for_each(|(key, value)| put_string(block.entry(key), value));
    }
}

fn put_schema(root: &mut Block<'_>, document: &Document) {
    let mut types = root.nested("types");
    for (key, definition) in &document.schema.types {
        let mut block = types.nested(key);
        match definition {
            Definition::Struct { version, members } => {
                if *version > 0 {
                    put_value(block.entry("version"), &(*version).into(), false);
                }
                block.members("struct", members);
            }
            Definition::Enum(variants) => {
                let mut block = block.nested("enum");
                variants.iter().for_each(|(name, members)| block.members(name, members));
            }
            Definition::Flags => block.entry("flags").push_str("true"),
        }
    }
    drop(types);
    let mut classes = root.nested("classes");
    for (key, class) in &document.schema.classes {
        let mut block = classes.nested(key);
        if !class.versions.is_empty() {
            let mut versions = block.nested("versions");
            class.versions.iter().for_each(|(path, version)| {
                put_value(versions.entry(path), &(*version).into(), false)
            });
        }
        block.members("properties", &class.properties);
    }
}

fn put_details(block: &mut Block<'_>, export: &DocumentExport) {
    if !export.flags.is_empty() {
        put_joined(block.entry("flags"), ['[', ']'], export.flags.iter_names(), |out, flag| {
            put_string(out, flag.0)
        });
    }
    export.template.iter().for_each(|template| put_string(block.entry("template"), template));
    export.guid.iter().for_each(|guid| put_string(block.entry("guid"), &guid.to_string()));
    export.placed.iter().for_each(|placed| put_string(block.entry("placed"), placed));
}

/// `each_export` must give all `count` of them, in order.
pub(super) fn write(
    document: &Document,
    count: usize,
    each_export: impl FnOnce(&mut dyn FnMut(&DocumentExport)),
) -> String {
    let mut out = String::with_capacity(count * 256);
    let mut root = Block::open(&mut out, 0, ['{', '}']);
    put_value(root.entry("uobject"), &(document.summary.version as u16).into(), false);
    put_history(&mut root, &document.summary.history);
    put_summary(&mut root, document);
    put_schema(&mut root, document);
    let mut exports = root.nested("exports");
    each_export(&mut |export| {
        let mut block = exports.nested(&export.path);
        put_string(block.entry("class"), &export.class_key);
        put_details(&mut block, export);
        block.properties(export, false);
    });
    drop(exports);
    drop(root);
    out + "\n"
}

pub(super) fn report(
    document: &Document,
    tables: &Report<'_>,
    all: impl Iterator<Item = ReportedExport>,
) -> String {
    let mut out = String::new();
    let mut root = Block::open(&mut out, 0, ['{', '}']);
    put_summary(&mut root, document);
    let skipped = Some(("skipped", tables.skipped)).filter(|_| !tables.skipped.is_empty());
    for (key, names) in
        [("names", tables.names), ("imports", tables.imports)].into_iter().chain(skipped)
    {
        let mut block = Block::open(root.entry(key), 1, ['[', ']']);
        names.iter().for_each(|name| put_string(block.element(), name));
    }
    let mut exports = Block::open(root.entry("exports"), 1, ['[', ']']);
    for ReportedExport { name, class, ref export } in all {
        let mut block = Block::open(exports.element(), 2, ['{', '}']);
        put_string(block.entry("name"), &name);
        put_string(block.entry("class"), &class);
        put_value(
            block.entry("outer"),
            &export.outer().map_or(Value::Object(None), Value::from),
            true,
        );
        put_details(&mut block, export);
        block.properties(export, true);
    }
    drop(exports);
    drop(root);
    out + "\n"
}
