//! The worker's part of an autosave: making a whole file of the objects that it has been sent.

use crate::SaveReport;
use crate::format::{Put, Ref, Row, Schema, Summary, Writer, class_leaf};
use crate::save::references::Blank;
use std::cell::Cell;
use uobject_core::extension::ObjectName;
use uobject_core::views::{Bitmap, ObjectMap};
use uobject_core::{Guid, Name, Obj, ObjectFlags, Result};

/// An object that the file may hold.
pub(super) struct Export {
    /// The position of its class's key among the names.
    pub(super) class: u32,
    pub(super) outer: Obj,
    /// Its archetype, and those that take its place once it is destroyed.
    pub(super) templates: Box<[Obj]>,
    pub(super) missing_template: Option<Name>,
    pub(super) kept_inners: Box<[Obj]>,
    pub(super) flags: ObjectFlags,
    pub(super) name: Name,
    pub(super) guid: Option<Guid>,
    pub(super) placed: Option<Name>,
    pub(super) is_root: bool,
    pub(super) data: Box<[u8]>,
    pub(super) blanks: Box<[Blank]>,
}

impl Export {
    /// What it brings into the file, besides what its values refer to.
    pub(super) fn needs(&self) -> impl Iterator<Item = Obj> {
        self.templates.iter().chain(&self.kept_inners).copied().chain([self.outer])
    }
}

pub(super) enum Entry {
    Export(Export),
    Import(Name),
}

/// What one autosave sends to the worker.
#[derive(Default)]
pub(super) struct Changes {
    /// It builds on no earlier one.
    pub(super) is_first: bool,
    /// `None` for an object that is gone.
    pub(super) entries: Vec<(Obj, Option<Entry>)>,
    /// Those that are new.
    pub(super) names: Vec<Box<str>>,
    /// Those that the data names by their positions.
    pub(super) imports: Vec<Name>,
    pub(super) schema: Schema,
    pub(super) summary: Summary,
    pub(super) report: SaveReport,
}

#[derive(Default)]
pub(super) struct Assembler {
    entries: foldhash::HashMap<Obj, Entry>,
    names: Vec<Box<str>>,
}

impl Assembler {
    fn export(&self, object: Obj) -> Option<&Export> {
        if let Entry::Export(export) = self.entries.get(&object)? { Some(export) } else { None }
    }

    /// The roots, and all that they need.
    fn choose(&self) -> Vec<(Obj, &Export)> {
        let (mut next, mut parts) = (Vec::new(), foldhash::HashMap::<Obj, Vec<Obj>>::default());
        for (&object, entry) in &self.entries {
            match entry {
                Entry::Export(export) if export.is_root => next.push(object),
                Entry::Export(export) if export.flags.contains(ObjectFlags::DEFAULT_SUBOBJECT) => {
                    parts.entry(export.outer).or_default().push(object);
                }
                // A placed object is sent only if it has moved, and is not known by its path any more.
                Entry::Export(export) if export.flags.contains(ObjectFlags::LOADED) => {
                    next.push(object)
                }
                _ => {}
            }
        }
        let (mut chosen, mut is_chosen) = (Vec::new(), Bitmap::default());
        while let Some(object) = next.pop() {
            if let Some(export) = self.export(object).filter(|_| !is_chosen.contains(object.slot()))
            {
                is_chosen.insert(object.slot());
                chosen.push((object, export));
                let targets = export.blanks.iter().filter(|it| it.is_strong).map(|it| it.target);
                let parts = parts.remove(&object).into_iter().flatten();
                next.extend(
                    targets
                        .chain(export.needs())
                        .chain(parts)
                        .filter(|it| !is_chosen.contains(it.slot())),
                );
            }
        }
        chosen
    }

    /// In a file's order: each after its outer, and siblings by name.
    fn order<'a>(&self, chosen: Vec<(Obj, &'a Export)>) -> Vec<(Obj, &'a Export)> {
        let mut inners = foldhash::HashMap::<Obj, Vec<_>>::default();
        let mut ordered = Vec::with_capacity(chosen.len());
        for (object, export) in chosen {
            let parts = ObjectName::split(&export.name)
                .map_or((export.name.as_str(), None), |it| (it.0, Some(it.1)));
            inners.entry(export.outer).or_default().push((parts, object, export));
        }
        let import = |outer: &Obj| {
            if let Entry::Import(path) = self.entries.get(outer)? {
                Some((path, *outer))
            } else {
                None
            }
        };
        let mut outers: Vec<_> = inners.keys().filter_map(import).collect();
        outers.sort_unstable();
        let mut last_first = |outer: Obj| {
            let mut own = inners.remove(&outer).unwrap_or_default();
            own.sort_unstable_by(|a, b| ObjectName::order_parts(b.0, a.0));
            own
        };
        for (_, outer) in outers {
            let mut stack = last_first(outer);
            while let Some((_, object, export)) = stack.pop() {
                ordered.push((object, export));
                stack.append(&mut last_first(object));
            }
        }
        ordered
    }

    pub(super) fn assemble(&mut self, changes: Changes) -> Result<(Vec<u8>, SaveReport)> {
        let Changes { entries, names, imports, schema, summary, mut report, .. } = changes;
        self.names.extend(names);
        for (object, entry) in entries {
            match entry {
                Some(entry) => self.entries.insert(object, entry),
                None => self.entries.remove(&object),
            };
        }
        let exports = self.order(self.choose());
        let (mut writer, mut known) = (Writer::new(exports.len()), ObjectMap::default());
        self.names.iter().for_each(|name| _ = writer.name(name));
        imports.iter().for_each(|path| _ = writer.import(path));
        exports.iter().zip(0..).for_each(|(it, index)| known.set(it.0, Ref::Export(index)));
        let mut reference = |target: Obj, writer: &mut Writer| match known.get(target) {
            Some(stored) => stored,
            _ if let Some(Entry::Import(path)) = self.entries.get(&target) => {
                let import = writer.import(path);
                known.set(target, import);
                import
            }
            _ => Ref::None,
        };
        for (_, export) in &exports {
            let mut copied = 0;
            for &Blank { offset, target, .. } in &export.blanks {
                writer.data.extend_from_slice(
                    &export.data[std::mem::replace(&mut copied, offset + 1)..offset],
                );
                let stored = reference(target, &mut writer);
                writer.data.put_len(stored.number());
            }
            writer.data.extend_from_slice(&export.data[copied..]);
            let missing = export.missing_template.as_ref().map(|path| writer.import(path));
            let mut templates = export.templates.iter().map(|&it| reference(it, &mut writer));
            let template =
                missing.or_else(|| templates.find(|&it| it != Ref::None)).unwrap_or_default();
            let outer = reference(export.outer, &mut writer);
            writer.end_export(Row {
                class: (export.class, class_leaf(&self.names[export.class as usize])),
                outer: outer.number() as u32,
                template,
                flags: export.flags,
                name: ObjectName::Given(&export.name),
                last_name: &Cell::new(None),
                guid: export.guid,
                placed: export.placed.as_deref(),
            });
        }
        let bytes = writer.finish(&summary, &schema, &[], true)?;
        (report.exports, report.bytes) = (exports.len(), bytes.len());
        Ok((bytes, report))
    }
}
