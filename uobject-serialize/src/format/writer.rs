//! Builds a package's tables beside its data.

use super::{Definition, Members, Put, Ref, Schema, Summary, container};
use hashbrown::HashTable;
use std::hash::BuildHasher;
use uobject_core::extension::ObjectName;
use uobject_core::reflect::Primitive;
use uobject_core::support::bytes_equal;
use uobject_core::{Guid, Name, ObjectFlags, Result};

// A row stores only what differs from the one before it.
pub(super) const HAS_CLASS: u8 = 1;
pub(super) const HAS_OUTER: u8 = 1 << 1;
pub(super) const HAS_TEMPLATE: u8 = 1 << 2;
pub(super) const HAS_FLAGS: u8 = 1 << 3;
pub(super) const HAS_NAME: u8 = 1 << 4;
pub(super) const HAS_NUMBER: u8 = 1 << 5;
pub(super) const HAS_GUID: u8 = 1 << 6;

pub(crate) struct Row<'a> {
    /// The key's position in the name table, and the class's short name.
    pub(crate) class: (u32, &'a str),
    pub(crate) outer: Ref,
    pub(crate) template: Ref,
    pub(crate) flags: ObjectFlags,
    pub(crate) name: ObjectName<'a>,
    pub(crate) guid: Option<Guid>,
}

pub(crate) struct Writer {
    pub(crate) data: Vec<u8>,
    /// Each name's position and hash. The table keeps every spelling.
    positions: HashTable<(u32, u32)>,
    /// Where each name is in `names`.
    spans: Vec<std::ops::Range<u32>>,
    hasher: foldhash::fast::RandomState,
    names: Vec<u8>,
    import_positions: foldhash::HashMap<Name, u32>,
    imports: Vec<u8>,
    rows: Vec<u8>,
    previous: (u32, Ref, Ref, ObjectFlags),
    next_number: u32,
    data_start: usize,
}

impl Writer {
    pub(crate) fn new(exports: usize) -> Self {
        let mut rows = Vec::with_capacity(exports * 2);
        rows.put_len(exports);
        Self {
            data: Vec::with_capacity(exports * 32),
            positions: HashTable::new(),
            spans: Vec::new(),
            hasher: Default::default(),
            names: Vec::new(),
            import_positions: Default::default(),
            imports: Vec::new(),
            rows,
            previous: (u32::MAX, Ref::Package, Ref::None, ObjectFlags::empty()),
            next_number: 0,
            data_start: 0,
        }
    }

    /// The name's position in the table.
    pub(crate) fn name(&mut self, name: &str) -> u32 {
        let (hash, widen) = (self.hasher.hash_one(name) as u32, |hash: u32| {
            u64::from(hash) << 32 | u64::from(hash)
        });
        let is_it = |&(position, own): &(u32, u32)| {
            let span = || self.spans[position as usize].clone();
            own == hash
                && self.names[span().start as usize..span().end as usize] == *name.as_bytes()
        };
        let entry =
            self.positions.entry(widen(hash), is_it, |entry| widen(entry.1)).or_insert_with(|| {
                self.names.put_str(name);
                self.spans.push((self.names.len() - name.len()) as u32..self.names.len() as u32);
                (self.spans.len() as u32 - 1, hash)
            });
        entry.get().0
    }

    pub(crate) fn put_name(&mut self, name: &Name) {
        let position = self.name(name);
        self.data.put_len(position as usize);
    }

    pub(crate) fn import(&mut self, path: &Name) -> Ref {
        if !self.import_positions.contains_key(path) {
            let name = self.name(path);
            self.imports.put_len(name as usize);
            self.import_positions.insert(path.clone(), self.import_positions.len() as u32);
        }
        Ref::Import(self.import_positions[path])
    }

    /// Adds the row of the export whose data was just written.
    #[inline]
    pub(crate) fn end_export(&mut self, row: Row<'_>) {
        let (class, outer, template, flags) = std::mem::replace(
            &mut self.previous,
            (row.class.0, row.outer, row.template, row.flags),
        );
        let (start, rows) = (self.rows.len(), &mut self.rows);
        rows.push(0);
        let put = |rows: &mut Vec<u8>, bit, number| {
            rows[start] |= bit;
            rows.put_len(number);
        };
        if class != row.class.0 {
            put(rows, HAS_CLASS, row.class.0 as usize);
        }
        if outer != row.outer {
            put(rows, HAS_OUTER, row.outer.number());
        }
        if template != row.template {
            put(rows, HAS_TEMPLATE, row.template.number());
        }
        if flags != row.flags {
            put(rows, HAS_FLAGS, row.flags.bits().into());
        }
        match (row.name.parts(), row.name) {
            ((stem, Some(number)), _) if bytes_equal(stem.as_bytes(), row.class.1.as_bytes()) => {
                if number != std::mem::replace(&mut self.next_number, number + 1) {
                    put(rows, HAS_NUMBER, number as usize);
                }
            }
            (_, name) => {
                let position = if let ObjectName::Given(name) = name {
                    self.name(name)
                } else {
                    self.name(&name.to_string())
                };
                put(&mut self.rows, HAS_NAME, position as usize);
            }
        }
        if let Some(guid) = row.guid {
            self.rows[start] |= HAS_GUID;
            self.rows.extend(guid.to_u128().to_be_bytes());
        }
        let len = self.data.len() - std::mem::replace(&mut self.data_start, self.data.len());
        self.rows.put_len(len);
    }

    /// Writes a value without parts, unless it is a reference that has a target.
    #[inline(always)]
    pub(crate) fn put_primitive(&mut self, value: Primitive<'_>) -> Result<()> {
        match value {
            Primitive::Name(name) | Primitive::SoftPath(name) => self.put_name(name),
            Primitive::Class(path) => self.put_class(path),
            Primitive::Flags(names, unnamed) => self.put_flags(names, unnamed),
            Primitive::Object(_) => self.data.put_len(Ref::None.number()),
            _ => return self.data.put_scalar(value),
        }
        Ok(())
    }

    /// The package of a class that was made at run time is imported, so that a load brings it in.
    fn put_class(&mut self, path: &Name) {
        if path.starts_with('/') && !path.starts_with("/Script/") {
            self.import(&super::PackageFile::package_of(path).into());
        }
        self.put_name(path);
    }

    fn put_flags(&mut self, names: &[Name], unnamed: u128) {
        let mut names: Vec<_> = names.iter().collect();
        names.sort_unstable_by_key(|name| name.as_str());
        self.data.put_len(names.len());
        names.into_iter().for_each(|name| self.put_name(name));
        self.data.put_unsigned(unnamed);
    }

    fn put_members(&mut self, members: &Members) {
        self.data.put_len(members.len());
        for (name, ty) in members {
            self.put_name(name);
            self.data.put_str(&ty.to_string());
        }
    }

    fn put_schema(&mut self, schema: &Schema, hashes: &[(Name, u64)]) {
        self.data.put_len(schema.types.len());
        for (key, definition) in &schema.types {
            self.put_name(key);
            match definition {
                Definition::Struct { version, members } => {
                    self.data.push(0);
                    self.data.put_len(*version as usize);
                    self.put_members(members);
                }
                Definition::Enum(variants) => {
                    self.data.push(1);
                    self.data.put_len(variants.len());
                    for (name, members) in variants {
                        self.put_name(name);
                        self.put_members(members);
                    }
                }
                Definition::Flags => self.data.push(2),
            }
        }
        self.data.put_len(schema.classes.len());
        for (key, class) in &schema.classes {
            self.put_name(key);
            self.data.put_len(class.versions.len());
            for (path, version) in &class.versions {
                self.put_name(path);
                self.data.put_len(*version as usize);
            }
            self.put_members(&class.properties);
        }
        self.data.put_len(hashes.len());
        for (key, hash) in hashes {
            self.put_name(key);
            self.data.extend(hash.to_le_bytes());
        }
    }

    pub(crate) fn finish(
        mut self,
        summary: &Summary,
        schema: &Schema,
        hashes: &[(Name, u64)],
        compress: bool,
    ) -> Result<Vec<u8>> {
        let export_data = std::mem::take(&mut self.data);
        self.put_schema(schema, hashes);
        let counted = |count: usize, items: &[u8]| {
            let mut table = Vec::with_capacity(items.len() + 5);
            table.put_len(count);
            table.extend_from_slice(items);
            table
        };
        let (names, imports) = (
            counted(self.positions.len(), &self.names),
            counted(self.import_positions.len(), &self.imports),
        );
        container::pack(
            [summary.write(), names, self.data, imports, self.rows, export_data],
            compress,
        )
    }
}
