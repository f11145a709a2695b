//! What only a few objects have, kept beside the table.

use super::{Bitmap, Table};
use crate::{Guid, Name, Obj, Package, Slot, Value};
use std::any::Any;
use std::sync::Arc;

/// A stored value that the code has no place for. It is traced, copied and written back.
#[derive(Clone)]
pub struct Unknown {
    pub name: Name,
    pub value: Value,
    /// What the property of that name held after the parts that fitted were placed in it.
    pub placed: Option<Value>,
    /// Whatever its reader needs to write it again.
    pub origin: Arc<dyn Any + Send + Sync>,
}

#[derive(Clone, Default)]
pub struct Annex {
    /// The pinned values, each as the names of a property and of struct members within it.
    pub pins: Vec<Box<[Name]>>,
    pub unknown: Vec<Unknown>,
    /// The package that saves the object, if that is not its outermost one.
    pub external_package: Option<Obj<Package>>,
    guid: Option<Guid>,
}

/// Unknown values are compared without their origins.
impl PartialEq for Annex {
    fn eq(&self, other: &Self) -> bool {
        let same = |(a, b): (&Unknown, &Unknown)| {
            (&a.name, &a.value, &a.placed) == (&b.name, &b.value, &b.placed)
        };
        (&self.pins, self.external_package, self.guid)
            == (&other.pins, other.external_package, other.guid)
            && self.unknown.len() == other.unknown.len()
            && self.unknown.iter().zip(&other.unknown).all(same)
    }
}

impl Annex {
    /// All but the GUID, which stays with the slot when an object is replaced.
    pub(super) fn take_contents(&mut self) -> Self {
        let guid = self.guid.take();
        std::mem::replace(self, Self { guid, ..Self::default() })
    }

    pub(crate) fn put_contents(&mut self, contents: Self) {
        *self = Self { guid: self.guid, ..contents };
    }

    pub fn visit_unknown_handles(&self, visit: &mut impl FnMut(&Name, Obj)) {
        for unknown in &self.unknown {
            unknown.value.walk(&mut |value| {
                if let Value::Object(Some(target)) = value {
                    visit(&unknown.name, *target);
                }
            });
        }
    }

    pub fn map_unknown_handles(&mut self, map: &mut impl FnMut(Obj) -> Option<Obj>) {
        for value in self
            .unknown
            .iter_mut()
            .flat_map(|unknown| std::iter::once(&mut unknown.value).chain(&mut unknown.placed))
        {
            value.walk_mut(&mut |value| {
                if let Value::Object(target) = value {
                    *target = target.and_then(&mut *map);
                }
            });
        }
    }
}

impl Table {
    #[inline]
    pub fn annex(&self, slot: Slot) -> Option<&Annex> {
        self.annexed.contains(slot).then(|| &self.annexes[&slot])
    }

    pub fn annex_mut(&mut self, slot: Slot) -> &mut Annex {
        self.note_placement(slot);
        self.annexed.insert(slot);
        self.record_write(slot);
        self.annexes.entry(slot).or_default()
    }

    pub fn annexed(&self) -> &Bitmap {
        &self.annexed
    }

    #[inline]
    pub(super) fn take_annex(&mut self, slot: Slot) {
        if self.annexed.contains(slot) {
            self.annexed.remove(slot);
            let guid = self.annexes.remove(&slot).and_then(|annex| annex.guid);
            guid.filter(|guid| self.guids.get(guid) == Some(&slot))
                .map(|guid| self.guids.remove(&guid));
        }
    }

    /// Replaces the object's annex, its GUID included.
    pub fn restore_annex(&mut self, slot: Slot, annex: Annex) {
        self.note_placement(slot);
        self.record_write(slot);
        self.take_annex(slot);
        if annex != Annex::default() {
            annex.guid.into_iter().for_each(|guid| self.set_guid(slot, guid));
            self.annex_mut(slot).put_contents(annex);
        }
    }

    #[inline]
    pub fn guid(&self, slot: Slot) -> Option<Guid> {
        self.annex(slot)?.guid
    }

    /// A living object that has the GUID already goes on answering to it.
    pub fn set_guid(&mut self, slot: Slot, guid: Guid) {
        if let Some(old) =
            self.annex_mut(slot).guid.replace(guid).filter(|old| self.guids.get(old) == Some(&slot))
        {
            self.guids.remove(&old);
        }
        if self.find_guid(guid).is_none() {
            self.guids.insert(guid, slot);
        }
    }

    pub fn find_guid(&self, guid: Guid) -> Option<Slot> {
        self.guids.get(&guid).copied().filter(|&slot| self.is_living(slot))
    }
}
