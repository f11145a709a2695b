//! Builds a package's tables beside its data.

use super::{Definition, Members, Put, Ref, Schema, Summary, container};
use std::hash::{Hash, Hasher};
use uobject_core::internal::ObjectName;
use uobject_core::{Guid, Name, ObjectFlags, Result};

// A row stores only what differs from the one before it.
pub(super) const HAS_CLASS: u8 = 1;
pub(super) const HAS_OUTER: u8 = 1 << 1;
pub(super) const HAS_TEMPLATE: u8 = 1 << 2;
pub(super) const HAS_FLAGS: u8 = 1 << 3;
pub(super) const HAS_NAME: u8 = 1 << 4;
pub(super) const HAS_NUMBER: u8 = 1 << 5;
pub(super) const HAS_GUID: u8 = 1 << 6;

/// The table keeps every spelling.
struct Spelt(Name);

impl PartialEq for Spelt {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

impl Eq for Spelt {}

impl Hash for Spelt {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(self.0.as_bytes());
    }
}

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
    positions: foldhash::HashMap<Spelt, u32>,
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
            positions: Default::default(),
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
    pub(crate) fn name(&mut self, name: &Name) -> u32 {
        let next = self.positions.len() as u32;
        *self.positions.entry(Spelt(name.clone())).or_insert_with(|| {
            self.names.put_str(name);
            next
        })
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
        let name = match row.name.parts() {
            (stem, Some(number)) if stem == row.class.1 => {
                let is_next = number == std::mem::replace(&mut self.next_number, number + 1);
                (HAS_NUMBER, !is_next, number.into())
            }
            _ => (HAS_NAME, true, self.name(&row.name.to_name()).into()),
        };
        let start = self.rows.len();
        self.rows.push(0);
        for (bit, is_present, number) in [
            (HAS_CLASS, class != row.class.0, row.class.0.into()),
            (HAS_OUTER, outer != row.outer, row.outer.number()),
            (HAS_TEMPLATE, template != row.template, row.template.number()),
            (HAS_FLAGS, flags != row.flags, row.flags.bits().into()),
            name,
        ] {
            if is_present {
                self.rows[start] |= bit;
                self.rows.put_unsigned(number);
            }
        }
        if let Some(guid) = row.guid {
            self.rows[start] |= HAS_GUID;
            self.rows.extend(guid.to_u128().to_be_bytes());
        }
        self.rows
            .put_len(self.data.len() - std::mem::replace(&mut self.data_start, self.data.len()));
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
            [&summary.write(), &names, &self.data, &imports, &self.rows, &export_data],
            compress,
        )
    }
}
