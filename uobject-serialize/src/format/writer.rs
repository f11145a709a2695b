//! Builds a package's tables beside its data.

use super::{Definition, Members, Put, Ref, Schema, Summary, container};
use hashbrown::HashTable;
use std::cell::Cell;
use std::hash::BuildHasher;
use uobject_core::extension::ObjectName;
use uobject_core::reflect::Primitive;
use uobject_core::support::{bytes_equal, write_varint};
use uobject_core::{Guid, Name, ObjectFlags, Result};

// A row stores only what differs from the one before it.
pub(super) const HAS_CLASS: u8 = 1;
pub(super) const HAS_OUTER: u8 = 1 << 1;
pub(super) const HAS_TEMPLATE: u8 = 1 << 2;
pub(super) const HAS_FLAGS: u8 = 1 << 3;
pub(super) const HAS_NAME: u8 = 1 << 4;
pub(super) const HAS_NUMBER: u8 = 1 << 5;
pub(super) const HAS_GUID: u8 = 1 << 6;
pub(super) const HAS_PLACE: u8 = 1 << 7;

pub(crate) struct Row<'a, 'c> {
    /// The key's position in the name table, and the class's short name.
    pub(crate) class: (u32, &'c str),
    /// The number of the reference.
    pub(crate) outer: u32,
    pub(crate) template: Ref,
    pub(crate) flags: ObjectFlags,
    pub(crate) name: ObjectName<'a>,
    /// The last name that an export of this class had, and its position. Components share theirs.
    pub(crate) last_name: &'c Cell<Option<(&'a Name, u32)>>,
    pub(crate) guid: Option<Guid>,
    /// In a save game, the stored path of a placed object, unless its outer and name give that.
    pub(crate) placed: Option<&'c str>,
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
    /// The class, outer, template and flags of the last row, as they are stored.
    previous: [u32; 4],
    next_number: u32,
    data_start: usize,
}

/// The table keeps 32 bits of each hash, so that growing it reads no names.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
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
            previous: [u32::MAX, Ref::Package.number() as u32, Ref::None.number() as u32, 0],
            next_number: 0,
            data_start: 0,
        }
    }

    /// The names from this position on.
    pub(crate) fn names_from(&self, position: usize) -> impl Iterator<Item = &str> {
        let bytes =
            self.spans[position..].iter().map(|it| &self.names[it.start as usize..it.end as usize]);
        bytes.map(|name| std::str::from_utf8(name).expect("it was given as text"))
    }

    /// The imports, in order.
    pub(crate) fn imports(&self) -> Vec<Name> {
        let mut all: Vec<_> = self.import_positions.iter().collect();
        all.sort_unstable_by_key(|it| it.1);
        all.into_iter().map(|it| it.0.clone()).collect()
    }

    /// The name's position in the table.
    pub(crate) fn name(&mut self, name: &str) -> u32 {
        let hash = self.hasher.hash_one(name.as_bytes()) as u32;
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

    /// How long the tables are, for [`start_export_again`](Self::start_export_again).
    #[inline]
    pub(crate) fn lengths(&self) -> [usize; 4] {
        [self.spans.len(), self.names.len(), self.import_positions.len(), self.imports.len()]
    }

    /// Forgets the present export's data, and the names and imports that it has added.
    pub(crate) fn start_export_again(
        &mut self,
        [names, name_bytes, imports, import_bytes]: [usize; 4],
    ) {
        for (span, position) in self.spans.drain(names..).zip(names as u32..) {
            let hash = self.hasher.hash_one(&self.names[span.start as usize..span.end as usize]);
            self.positions
                .find_entry(widen(hash as u32), |it| it.0 == position)
                .map(|it| it.remove())
                .ok();
        }
        if self.import_positions.len() > imports {
            self.import_positions.retain(|_, position| (*position as usize) < imports);
        }
        self.names.truncate(name_bytes);
        self.imports.truncate(import_bytes);
        self.data.truncate(self.data_start);
    }

    /// Adds the row of the export whose data was just written.
    #[inline(always)]
    pub(crate) fn end_export(&mut self, row: Row<'_, '_>) {
        const LONGEST_ROW: usize = 64;
        let name = match (row.name, row.last_name.get()) {
            (ObjectName::Given(name), Some((last, at))) if std::ptr::eq(name, last) => {
                Some((HAS_NAME, at))
            }
            _ => self.stored_name(row.name, row.class.1, row.last_name),
        };
        let placed = row.placed.map(|placed| self.name(placed));
        let data_len = self.data.len() - std::mem::replace(&mut self.data_start, self.data.len());
        let start = self.rows.len();
        self.rows.extend_from_slice(&[0; LONGEST_ROW]);
        let bytes: &mut [u8; LONGEST_ROW] = self.rows.last_chunk_mut().expect("just added");
        let (mut present, mut len) = (0, 1);
        let mut push = |byte| (bytes[len % LONGEST_ROW], len) = (byte, len + 1);
        let own = [row.class.0, row.outer, row.template.number() as u32, row.flags.bits().into()];
        for (at, bit) in [HAS_CLASS, HAS_OUTER, HAS_TEMPLATE, HAS_FLAGS].into_iter().enumerate() {
            if std::mem::replace(&mut self.previous[at], own[at]) != own[at] {
                present |= bit;
                write_varint(own[at].into(), &mut push);
            }
        }
        if let Some((bit, number)) = name {
            present |= bit;
            write_varint(number.into(), &mut push);
        }
        if let Some(guid) = row.guid {
            present |= HAS_GUID;
            guid.to_u128().to_be_bytes().into_iter().for_each(&mut push);
        }
        if let Some(position) = placed {
            present |= HAS_PLACE;
            write_varint(position.into(), &mut push);
        }
        write_varint(data_len as u64, &mut push);
        bytes[0] = present;
        self.rows.truncate(start + len);
    }

    /// The bit and the number that a row has for its name. `None` for the next generated name.
    #[inline(never)]
    fn stored_name<'a>(
        &mut self,
        name: ObjectName<'a>,
        class: &str,
        last_name: &Cell<Option<(&'a Name, u32)>>,
    ) -> Option<(u8, u32)> {
        if let (stem, Some(number)) = name.parts()
            && bytes_equal(stem.as_bytes(), class.as_bytes())
        {
            let is_next = number == std::mem::replace(&mut self.next_number, number + 1);
            return (!is_next).then_some((HAS_NUMBER, number));
        }
        let position = self.name(&name.to_name());
        if let ObjectName::Given(name) = name {
            last_name.set(Some((name, position)));
        }
        Some((HAS_NAME, position))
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
        let names = counted(self.positions.len(), &self.names);
        let imports = counted(self.import_positions.len(), &self.imports);
        container::pack(
            [summary.write(), names, self.data, imports, self.rows, export_data],
            summary.version,
            compress,
        )
    }
}
