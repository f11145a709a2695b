//! What an object inherits, and where it departs from that.

use crate::base::{Obj, Result, Slot};
use crate::reflect::{Edge, LeafSet, OwnedValue, Properties};
use crate::runtime::{Counterpart, ObjectView, Runtime, Scope};
use crate::store::Pins;

/// Stands for a subobject that the object no longer has. It equals no real handle.
const MISSING: Obj = Obj::from_parts(Slot::NONE, 3);

/// Archetypes and overrides.
impl Runtime {
    /// The object whose values this one started with. That of a default object is its parent's.
    pub fn archetype<T: ?Sized>(&self, object: Obj<T>) -> Result<Option<Obj>> {
        Ok(self.try_view(object)?.archetype().map(ObjectView::handle))
    }

    /// Whether the value at `path` differs from the archetype's, or is pinned.
    ///
    /// Structs are overridden member by member, and containers as a whole.
    pub fn is_overridden<T: ?Sized>(&self, object: Obj<T>, path: &str) -> Result<bool> {
        let place = self.locate(self.slot(object)?, path)?;
        Ok(!self.overridden_leaves(place.slot, &place.leaves(self)).is_empty())
    }

    /// The paths of all the object's overridden values.
    pub fn overrides<T: ?Sized>(&self, object: Obj<T>) -> Result<Vec<String>> {
        let plan = self.class_of(object)?.plan();
        Ok(self
            .overridden_leaves(object.slot(), plan.all())
            .iter()
            .map(|leaf| plan.path_of(leaf))
            .collect())
    }

    /// Makes the value at `path` an override even while it equals the archetype's, so that it
    /// stays when that changes. [`reset`](Self::reset) undoes this.
    pub fn pin<T: ?Sized>(&mut self, object: Obj<T>, path: &str) -> Result<()> {
        let place = self.locate(self.slot(object)?, path)?;
        let leaves = place.whole_leaves(self)?;
        self.change_pins(place.slot, |pins| pins.extend(leaves.iter()));
        Ok(())
    }

    /// The object's archetype, that one's, and so on.
    pub(crate) fn archetypes(&self, slot: Slot) -> impl Iterator<Item = Slot> {
        std::iter::successors(self.table.archetype(slot).some(), |&slot| {
            self.table.archetype(slot).some()
        })
    }

    /// The object that a property is inherited from: the archetype if that has it, else the
    /// class's default object.
    #[inline]
    pub(crate) fn source_of(&self, slot: Slot, property: usize) -> Option<Slot> {
        let class = self.class_at(slot);
        let has_it =
            |&archetype: &Slot| property < class.shared_property_count(self.class_at(archetype));
        let archetype = self.table.archetype(slot).some().filter(has_it);
        archetype.or(class.default_object.map(Obj::slot).filter(|&default| default != slot))
    }

    /// What a reference of the source stands for in the object, without creating anything.
    #[inline]
    fn inherited_handle(&self, scope: Scope, edge: Edge) -> Obj {
        match self.counterpart(scope, edge, |_, _| true) {
            Counterpart::Outside | Counterpart::StaysOnArchetype => edge.target,
            Counterpart::Found(found) => self.table.handle(found),
            Counterpart::Missing { .. } => MISSING,
        }
    }

    /// A copy of the value that construction would give a property.
    pub(crate) fn inherited_value(&self, slot: Slot, property: usize) -> Option<OwnedValue> {
        let source = self.source_of(slot, property)?;
        let field = &self.class_at(slot).properties()[property];
        let mut value = self.table.store.value(source, property).to_owned();
        let scope = self.scope(slot, source);
        value
            .as_mut()
            .map_handles(field.flags(), &mut |edge| Some(self.inherited_handle(scope, edge)));
        Some(value)
    }

    /// The leaves in `among` that differ from what the object inherits.
    #[inline(never)]
    fn differing_leaves(&self, slot: Slot, among: &LeafSet) -> LeafSet {
        let archetype = self.table.archetype(slot);
        let own = self.table.store.properties(slot);
        match archetype.some().map(|it| self.table.store.properties(it)) {
            Some(theirs) if std::ptr::eq(own.plan(), theirs.plan()) => {
                self.differences_from((slot, own), (archetype, theirs), among)
            }
            _ => self.differences_from_other_class(slot, archetype, among),
        }
    }

    #[inline(never)]
    fn differences_from_other_class(
        &self,
        slot: Slot,
        archetype: Slot,
        among: &LeafSet,
    ) -> LeafSet {
        let own = self.table.store.properties(slot);
        let source_of = |leaf: usize| self.source_of(slot, own.plan().leaves()[leaf].property());
        let sources = [
            archetype.some(),
            self.class_at(slot)
                .default_object
                .map(Obj::slot)
                .filter(|&default| default != archetype),
        ];
        let mut found = LeafSet::default();
        for source in sources.into_iter().flatten() {
            let inherited = among.iter().filter(|&leaf| source_of(leaf) == Some(source)).collect();
            let theirs = (source, self.table.store.properties(source));
            found.extend(self.differences_from((slot, own), theirs, &inherited).iter());
        }
        found
    }

    #[inline(always)]
    fn differences_from(
        &self,
        (slot, own): (Slot, Properties<'_>),
        (source, theirs): (Slot, Properties<'_>),
        among: &LeafSet,
    ) -> LeafSet {
        // A reference into the source is inherited as one to the object's own subobject.
        own.differences(
            theirs,
            among,
            #[inline(always)]
            move |leaf, own, edge| match own {
                Some(own) if self.table.is_counterpart((slot, own), (source, edge.target)) => false,
                _ => !self.is_inherited((slot, source), leaf, edge),
            },
        )
    }

    /// For a leaf in which the source has `edge`.
    #[inline(never)]
    fn is_inherited(&self, (slot, source): (Slot, Slot), leaf: usize, edge: Edge) -> bool {
        let own = self.table.store.properties(slot);
        match (own.handle(leaf), &own.plan().leaves()[leaf]) {
            (Some(target), _) => {
                target == Some(self.inherited_handle(self.scope(slot, source), edge))
            }
            (None, it) => (self.inherited_value(slot, it.property()))
                .is_some_and(|whole| it.within(whole.as_ref()) == own.leaf(leaf)),
        }
    }

    /// The leaves in `among` that differ from what the object inherits, or are pinned.
    #[inline(always)]
    pub(crate) fn overridden_leaves(&self, slot: Slot, among: &LeafSet) -> LeafSet {
        match self.table.side.present.contains(slot) {
            true => self.differing_or_pinned_leaves(slot, among),
            false => self.differing_leaves(slot, among),
        }
    }

    fn differing_or_pinned_leaves(&self, slot: Slot, among: &LeafSet) -> LeafSet {
        let mut found = self.differing_leaves(slot, among);
        found.extend(
            self.pins(slot).iter().filter(|&it| among.contains(it) && self.inherits(slot, it)),
        );
        found
    }

    fn inherits(&self, slot: Slot, leaf: usize) -> bool {
        self.source_of(slot, self.class_at(slot).plan().leaves()[leaf].property()).is_some()
    }

    /// Pins that are older than a redefinition of the class are found again by name.
    pub(crate) fn pins(&self, slot: Slot) -> LeafSet {
        let plan = self.class_at(slot).plan();
        match self.table.side(slot).and_then(|side| side.pins.as_ref()) {
            Some(Pins(own, leaves)) if std::ptr::eq(&**own, plan) => leaves.clone(),
            Some(Pins(old, leaves)) => {
                leaves.iter().flat_map(|leaf| plan.counterparts(old, leaf)).collect()
            }
            None => LeafSet::default(),
        }
    }

    pub(crate) fn change_pins(&mut self, slot: Slot, change: impl FnOnce(&mut LeafSet)) {
        let mut pins = self.pins(slot);
        change(&mut pins);
        if pins != self.pins(slot) {
            let plan = self.class_at(slot).layout.plan().clone();
            self.keep_side(slot);
            self.table.side_mut(slot).pins = (!pins.is_empty()).then_some(Pins(plan, pins));
        }
    }

    /// Pins those of `leaves` that equal what they inherit, and so would not count as overridden.
    #[inline]
    pub(crate) fn pin_where_equal(&mut self, slot: Slot, leaves: &LeafSet) {
        let differing = self.differing_leaves(slot, leaves);
        if differing != *leaves {
            let equal =
                leaves.iter().filter(|&it| !differing.contains(it) && self.inherits(slot, it));
            let equal: LeafSet = equal.collect();
            self.change_pins(slot, |pins| pins.extend(equal.iter()));
        }
    }
}
