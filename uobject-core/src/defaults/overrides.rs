//! What an object inherits, and where it departs from that.

use super::{leaves, member};
use crate::construct::Counterpart;
use crate::types::find_field;
use crate::value::view::View;
use crate::{Name, Obj, OwnedValue, Result, Runtime, Slot, ValueRef};

/// The value that construction would give a property.
#[doc(hidden)]
pub enum Inherited<'a> {
    AsItIs(ValueRef<'a>),
    /// With its references into the archetype turned into the object's own.
    Remapped(OwnedValue),
}

#[doc(hidden)]
impl Inherited<'_> {
    #[inline]
    pub fn value(&self) -> ValueRef<'_> {
        match self {
            Self::AsItIs(value) => *value,
            Self::Remapped(value) => value.as_ref(),
        }
    }
}

/// Stands for a subobject that the object no longer has. It equals no real handle.
const MISSING: Obj = Obj::from_parts(Slot::NONE, 3);

/// Archetypes and overrides.
impl Runtime {
    /// The object whose values this one started with. That of a default object is its parent's.
    pub fn archetype<T: ?Sized>(&self, object: Obj<T>) -> Result<Option<Obj>> {
        Ok(self.table.archetype(self.slot(object)?).some().map(|slot| self.table.handle(slot)))
    }

    /// Whether the value at `path` differs from the archetype's, or is pinned.
    ///
    /// Structs are overridden member by member, and containers as a whole.
    pub fn is_overridden<T: ?Sized>(&self, object: Obj<T>, path: &str) -> Result<bool> {
        let place = self.locate(self.slot(object)?, path)?;
        let members = place.members();
        Ok(self
            .overridden_members(place.slot, place.property)
            .iter()
            .any(|leaf| leaf.starts_with(&members)))
    }

    /// The paths of all the object's overridden values.
    pub fn overrides<T: ?Sized>(&self, object: Obj<T>) -> Result<Vec<String>> {
        let slot = self.slot(object)?;
        let of_property = |property| {
            self.overridden_members(slot, property)
                .into_iter()
                .map(move |leaf| self.member_path(slot, property, &leaf))
        };
        Ok((0..self.class_at(slot).properties().len()).flat_map(of_property).collect())
    }

    /// Makes the value at `path` an override even while it equals the archetype's, so that it
    /// stays when that changes. [`reset`](Self::reset) undoes this.
    pub fn pin<T: ?Sized>(&mut self, object: Obj<T>, path: &str) -> Result<()> {
        let place = self.locate(self.slot(object)?, path)?;
        let members = place.overridable_members(self)?;
        for leaf in
            leaves(member(self.table.store.value(place.slot, place.property), &members), &members)
        {
            self.pin_member(place.slot, place.property, &leaf);
        }
        Ok(())
    }
}

#[doc(hidden)]
impl Runtime {
    /// The object's archetype, that one's, and so on.
    pub fn archetypes(&self, slot: Slot) -> impl Iterator<Item = Slot> {
        std::iter::successors(self.table.archetype(slot).some(), |&slot| {
            self.table.archetype(slot).some()
        })
    }

    /// The object that a property is inherited from: the archetype if that has it, else the
    /// class's default object.
    #[inline]
    pub fn source_of(&self, slot: Slot, property: usize) -> Option<Slot> {
        let class = self.class_at(slot);
        let archetype = self.table.archetype(slot).some().filter(|&archetype| {
            property < self.shared_property_count(class, self.class_at(archetype))
        });
        archetype.or(class.default_object.map(Obj::slot).filter(|&default| default != slot))
    }

    #[inline]
    pub fn inherited(&self, slot: Slot, property: usize) -> Option<Inherited<'_>> {
        let source = self.source_of(slot, property)?;
        let (value, flags) = (
            self.table.store.value(source, property),
            self.class_at(slot).properties()[property].flags(),
        );
        if !value.any_handle(flags, |_| true) {
            return Some(Inherited::AsItIs(value));
        }
        let scope = self.scope(slot, source);
        let mut remapped = value.to_owned();
        remapped.as_mut().map_handles(flags, &mut |edge| match self.counterpart(
            scope,
            edge,
            |_, _| true,
        ) {
            Counterpart::Outside | Counterpart::StaysOnArchetype => Some(edge.target),
            Counterpart::Found(found) => Some(self.table.handle(found)),
            Counterpart::Missing { .. } => Some(MISSING),
        });
        Some(Inherited::Remapped(remapped))
    }

    /// The member paths within a property that differ from what it inherits, or are pinned.
    pub fn overridden_members(&self, slot: Slot, property: usize) -> Vec<Vec<usize>> {
        let Some(inherited) = self.inherited(slot, property) else { return Vec::new() };
        let mut members = self.pinned_members(slot, property);
        self.table.store.value(slot, property).differences(
            inherited.value(),
            &mut Vec::new(),
            &mut |leaf| members.push(leaf.to_vec()),
        );
        members.sort();
        members.dedup();
        members
    }

    pub fn pinned_members(&self, slot: Slot, property: usize) -> Vec<Vec<usize>> {
        let pins = self.table.annex(slot).into_iter().flat_map(|annex| &annex.pins);
        let found = pins
            .filter_map(|names| self.member_positions(slot, names))
            .filter(|found| found.0 == property);
        found
            .flat_map(|(_, members)| {
                leaves(member(self.table.store.value(slot, property), &members), &members)
            })
            .collect()
    }

    /// Pins are kept by name, so that they outlive a redefinition of the class.
    pub(crate) fn member_names(
        &self,
        slot: Slot,
        property: usize,
        members: &[usize],
    ) -> Box<[Name]> {
        let mut value = self.table.store.value(slot, property);
        let nested = members.iter().map(|&index| {
            let name = value.member_fields()[index].name().clone();
            value = member(value, &[index]);
            name
        });
        std::iter::once(self.class_at(slot).properties()[property].name().clone())
            .chain(nested)
            .collect()
    }

    pub fn member_path(&self, slot: Slot, property: usize, members: &[usize]) -> String {
        self.member_names(slot, property, members)
            .iter()
            .map(Name::as_str)
            .collect::<Vec<_>>()
            .join(".")
    }

    pub(crate) fn member_positions(
        &self,
        slot: Slot,
        names: &[Name],
    ) -> Option<(usize, Vec<usize>)> {
        let property = self.class_at(slot).find_property(names.first()?)?;
        let mut value = self.table.store.value(slot, property);
        let members = names[1..].iter().map(|name| {
            let View::Struct(structure) = value.view() else { return None };
            let index = find_field(structure.fields(), name)?;
            value = structure.get(index)?;
            Some(index)
        });
        Some((property, members.collect::<Option<_>>()?))
    }

    fn change_pins(&mut self, slot: Slot, change: impl FnOnce(&mut Vec<Box<[Name]>>)) {
        let old = self.table.annex_mut(slot).pins.clone();
        self.on_rollback(move |rt| rt.table.annex_mut(slot).pins = old);
        change(&mut self.table.annex_mut(slot).pins);
    }

    pub fn pin_member(&mut self, slot: Slot, property: usize, leaf: &[usize]) {
        let names = self.member_names(slot, property, leaf);
        if self.table.annex(slot).is_none_or(|annex| !annex.pins.contains(&names)) {
            self.change_pins(slot, |pins| pins.push(names));
        }
    }

    /// Pins each part under `members` that equals what it inherits, and so would not count as overridden.
    pub fn pin_where_equal(&mut self, slot: Slot, property: usize, members: &[usize]) {
        let Some(inherited) = self.inherited(slot, property) else { return };
        let value = self.table.store.value(slot, property);
        let mut equal = leaves(member(value, members), members);
        equal.retain(|leaf| member(value, leaf) == member(inherited.value(), leaf));
        equal.iter().for_each(|leaf| self.pin_member(slot, property, leaf));
    }

    pub fn unpin(&mut self, slot: Slot, property: usize, members: &[usize]) {
        let is_under = |names: &[Name]| {
            self.member_positions(slot, names)
                .is_some_and(|found| found.0 == property && found.1.starts_with(members))
        };
        if let Some(annex) = self.table.annex(slot) {
            let kept = annex.pins.iter().filter(|names| !is_under(names)).cloned().collect();
            self.change_pins(slot, |pins| *pins = kept);
        }
    }

    pub fn clear_pins_revertibly(&mut self, slot: Slot) {
        if self.table.annex(slot).is_some() {
            self.change_pins(slot, Vec::clear);
        }
    }
}
