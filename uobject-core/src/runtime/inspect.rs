//! Looking at objects: their values as text, and their memory.

use super::Runtime;
use crate::base::{ClassId, Obj, ObjectFlags, Printable, Result, Slot};
use crate::reflect::Value;
use crate::store::{ObjectName, Table};
use std::ops::AddAssign;

/// The memory of one object or many, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUse {
    /// The struct itself, and the properties that were added at run time.
    pub fields: usize,
    /// An estimate of what the properties hold on the heap.
    pub heap: usize,
    /// The object's share of the table, and its name.
    pub table: usize,
}

impl MemoryUse {
    /// The sum of the parts.
    pub fn total(&self) -> usize {
        self.fields + self.heap + self.table
    }
}

impl AddAssign for MemoryUse {
    fn add_assign(&mut self, other: Self) {
        self.fields += other.fields;
        self.heap += other.heap;
        self.table += other.table;
    }
}

/// The objects of exactly one class, its default object included.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ClassMemory {
    /// The class.
    pub class: ClassId,
    /// How many objects it has.
    pub count: usize,
    /// What they take together.
    pub bytes: MemoryUse,
}

/// Inspection.
impl Runtime {
    /// An object and its default subobjects as text: one property a line, with `*` before each
    /// that is overridden.
    pub fn dump<T: ?Sized>(&self, object: Obj<T>) -> Result<String> {
        let root = self.slot(object)?;
        let subobjects = self.table.descendants(root).filter(|&slot| {
            let above = std::iter::once(slot).chain(self.table.outers(slot));
            self.table.is_living(slot)
                && above
                    .take_while(|&slot| slot != root)
                    .all(|slot| self.table.flags(slot).contains(ObjectFlags::DEFAULT_SUBOBJECT))
        });
        let blocks: Vec<_> =
            std::iter::once(root).chain(subobjects).map(|slot| self.dump_one(slot)).collect();
        Ok(blocks.join("\n"))
    }

    fn dump_one(&self, slot: Slot) -> String {
        let class = self.class_at(slot);
        let mut text = format!("{} {}", class.name(), self.path_at(slot));
        let flags: Vec<_> = self.table.flags(slot).iter_names().map(|flag| flag.0).collect();
        if !flags.is_empty() {
            text += &format!(" [{}]", flags.join(" | "));
        }
        let (values, plan) = (self.table.store.properties(slot), class.plan());
        let overrides = self.overridden_leaves(slot, plan.all());
        let mut line = |mark: char, name: &str, value: &Value| {
            text += &format!("\n  {mark} {} = {}", Printable(name), self.to_literal(value))
        };
        for (property, field) in class.properties().iter().enumerate() {
            let mark =
                if overrides.contains_any(plan.leaves_of(property, &[])) { '*' } else { ' ' };
            line(mark, field.name(), &values.get(property).to_value());
        }
        if let Some(side) = self.table.side(slot) {
            side.describe(&mut |name, value| line('?', name, value));
        }
        text
    }

    /// The memory that one object takes, without its subobjects.
    pub fn memory_use<T: ?Sized>(&self, object: Obj<T>) -> Result<MemoryUse> {
        Ok(self.memory_at(self.slot(object)?))
    }

    fn memory_at(&self, slot: Slot) -> MemoryUse {
        let class = self.class_at(slot);
        let added = &class.properties()[class.layout.native.fields().len()..];
        let name = if let ObjectName::Given(name) = self.table.name(slot) {
            size_of_val(name) + name.heap_bytes()
        } else {
            0
        };
        MemoryUse {
            fields: class.layout.native.size()
                + added.iter().map(|field| field.ty().size()).sum::<usize>(),
            heap: self.table.store.properties(slot).iter().map(|value| value.heap_bytes()).sum(),
            table: Table::BYTES_PER_OBJECT + name,
        }
    }

    /// The count and memory of each class's objects, the largest first.
    pub fn memory_by_class(&self) -> Vec<ClassMemory> {
        let measure = |class: ClassId| {
            let mut all = ClassMemory { class, count: 0, bytes: MemoryUse::default() };
            for slot in self.table.slots_of(class.index) {
                all.count += 1;
                all.bytes += self.memory_at(slot);
            }
            all
        };
        let mut classes: Vec<_> =
            self.classes.all.iter().map(|class| measure(class.id())).collect();
        classes.sort_by_key(|class| std::cmp::Reverse(class.bytes.total()));
        classes
    }

    /// The bytes that the object table has taken from the allocator, its free slots included.
    pub fn reserved_bytes(&self) -> usize {
        self.table.reserved_bytes()
    }
}
