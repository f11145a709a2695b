//! Edits: writes that clamp, notify, and carry a changed default to the instances.

use crate::bail;
use crate::base::{Obj, PropertyFlags, Result, Slot};
use crate::reflect::{LeafSet, ObjectType, OwnedValue, Property, Value, ValueMut, ValueRef};
use crate::runtime::{POST_EDIT, PRE_EDIT, PropertyChange, Runtime};
use crate::store::State;

/// An object that inherits the edited property, and the changed leaves that reach it.
struct Instance {
    slot: Slot,
    follows: LeafSet,
    overrides: LeafSet,
}

/// Edits.
impl Runtime {
    /// Writes the value at `path` as an editor does.
    ///
    /// The value is clamped, `pre_edit` and `post_edit` run, and the change reaches every object
    /// that inherits it from this one and has not overridden it. After an error, nothing has changed.
    pub fn edit<V: Property>(
        &mut self,
        object: Obj<impl ObjectType + ?Sized>,
        path: &str,
        value: V,
    ) -> Result<()> {
        self.edit_at(object.erase(), path, |_, target| target.set(value))
    }

    /// As [`edit`](Self::edit), with a dynamic value.
    pub fn edit_value<T: ?Sized>(
        &mut self,
        object: Obj<T>,
        path: &str,
        value: &Value,
    ) -> Result<()> {
        self.edit_at(object.erase(), path, |rt, target| rt.assign_value(target, value))
    }

    /// As [`edit`](Self::edit), with a literal such as `(item="Gold",count=3)`.
    pub fn edit_text<T: ?Sized>(
        &mut self,
        object: Obj<T>,
        path: &str,
        literal: &str,
    ) -> Result<()> {
        self.edit_at(object.erase(), path, |rt, target| rt.import_literal(target, literal))
    }

    /// As [`edit`](Self::edit), with a function that changes the value, such as a container.
    pub fn edit_with<T: ?Sized>(
        &mut self,
        object: Obj<T>,
        path: &str,
        change: impl FnOnce(ValueMut<'_>) -> Result<()>,
    ) -> Result<()> {
        self.edit_at(object.erase(), path, |_, target| change(target))
    }

    pub(crate) fn edit_at(
        &mut self,
        object: Obj,
        path: &str,
        change: impl FnOnce(&mut Self, ValueMut<'_>) -> Result<()>,
    ) -> Result<()> {
        let place = self.locate(self.slot(object)?, path)?;
        self.atomically(|rt| {
            let staged = rt.stage(&place, |rt, mut target| {
                change(rt, target.reborrow())?;
                target.clamp(place.bounds);
                Ok(())
            })?;
            rt.edit_property(place.slot, place.property, staged.as_ref()).map(drop)
        })
    }

    /// Ends the override at `path`: edits the value back to the archetype's, and unpins it.
    pub fn reset<T: ?Sized>(&mut self, object: Obj<T>, path: &str) -> Result<()> {
        let place = self.locate(self.slot(object)?, path)?;
        let (slot, property, leaves) = (place.slot, place.property, place.whole_leaves(self)?);
        if self.source_of(slot, property).is_none() {
            bail!(
                InvalidOperation,
                "`{}` is where `{path}` gets its default: there is none to go back to",
                self.path_at(slot)
            );
        }
        self.atomically(|rt| {
            let staged = rt.with_inherited(slot, property, &leaves)?;
            rt.change_pins(slot, |pins| pins.subtract(&leaves));
            rt.edit_property(slot, property, staged.as_ref()).map(drop)
        })
    }

    /// A copy of a property in which these leaves have the values that they inherit.
    fn with_inherited(
        &mut self,
        slot: Slot,
        property: usize,
        leaves: &LeafSet,
    ) -> Result<OwnedValue> {
        let inherited = self.inherit(slot, property)?;
        let mut staged = self.table.store.value(slot, property).to_owned();
        for leaf in leaves.iter().map(|leaf| &self.class_at(slot).plan().leaves()[leaf]) {
            leaf.within_mut(staged.as_mut()).copy_from(leaf.within(inherited.as_ref()));
        }
        Ok(staged)
    }

    /// Edits a whole property, and gives the objects that changed. The caller rolls back.
    pub(crate) fn edit_property(
        &mut self,
        slot: Slot,
        property: usize,
        value: ValueRef<'_>,
    ) -> Result<Vec<Obj>> {
        let object = self.table.handle(slot);
        if self.table.store.value(slot, property) == value {
            return Ok(Vec::new());
        }
        let mut change = PropertyChange {
            property: self.class_at(slot).properties()[property].name().clone(),
            inherited: false,
        };
        PRE_EDIT.run_with(self, object, |rt, hook| hook(rt, object, &change))?;

        let objects = self.write_with_instances(slot, property, value, &|_| false)?;
        for &notified in &objects {
            change.inherited = notified != object;
            POST_EDIT.run_with(self, notified, |rt, hook| hook(rt, notified, &change))?;
        }
        Ok(objects)
    }

    /// Writes a property and carries the change to the instances, but for those that are `up_to_date`.
    pub(crate) fn write_with_instances(
        &mut self,
        slot: Slot,
        property: usize,
        value: ValueRef<'_>,
        up_to_date: &dyn Fn(Slot) -> bool,
    ) -> Result<Vec<Obj>> {
        let (own, plan) = (self.table.store.properties(slot), self.class_at(slot).plan());
        let changed = plan
            .leaves_of(property, &[])
            .filter(|&leaf| own.leaf(leaf) != plan.leaves()[leaf].within(value));
        let instances = self.instances(slot, property, changed.collect(), up_to_date);
        let mut new_targets = foldhash::HashSet::default();
        if !instances.is_empty() {
            let flags = PropertyFlags::empty();
            value.visit_handles(flags, &mut |it| _ = new_targets.insert(it.target.slot()));
            own.get(property)
                .visit_handles(flags, &mut |it| _ = new_targets.remove(&it.target.slot()));
        }
        self.write_revertibly(slot, property, value);
        let mut written = vec![self.table.handle(slot)];
        for Instance { slot, follows, overrides } in instances {
            let allocations = self.table.allocations();
            if !follows.is_empty() {
                let staged = self.with_inherited(slot, property, &follows)?;
                self.write_revertibly(slot, property, staged.as_ref());
                written.push(self.table.handle(slot));
            }
            let is_new = |rt: &Self, part: Obj| {
                let mut chain = std::iter::once(part.slot()).chain(rt.archetypes(part.slot()));
                chain.any(|it| new_targets.contains(&it))
            };
            if !overrides.is_empty() && self.list_new_parts((slot, property), &is_new)? {
                written.push(self.table.handle(slot));
            }
            if self.table.allocations() != allocations {
                let object = self.table.handle(slot);
                self.on_commit(move |rt| rt.notify(|it, rt| it.after_parts_added(rt, object)));
            }
            self.pin_where_equal(slot, &overrides);
        }
        Ok(written)
    }

    /// The values of each template in a tree that is about to be constructed anew.
    pub(crate) fn template_values(&self, root: Slot) -> Vec<(Obj, Vec<OwnedValue>)> {
        let templates = std::iter::once(root)
            .chain(self.table.descendants(root))
            .filter(|&slot| self.table.is_living(slot) && self.table.has_instances(slot));
        templates
            .map(|slot| {
                (
                    self.table.handle(slot),
                    self.table.store.properties(slot).iter().map(ValueRef::to_owned).collect(),
                )
            })
            .collect()
    }

    /// Lets the instances follow a template from its old values to those that it has now.
    pub(crate) fn carry_to_instances(
        &mut self,
        slot: Slot,
        old_values: &[OwnedValue],
        up_to_date: &dyn Fn(Slot) -> bool,
    ) -> Result<()> {
        for (property, old) in old_values.iter().enumerate() {
            let new = self.table.store.value(slot, property).to_owned();
            if new != *old && new.ty().is_same(old.ty()) {
                self.write_revertibly(slot, property, old.as_ref());
                self.write_with_instances(slot, property, new.as_ref(), up_to_date)?;
            }
        }
        Ok(())
    }

    /// The objects that have this property of `root`. None, unless that is a template.
    pub(crate) fn with_property_of(
        &self,
        root: Slot,
        property: usize,
    ) -> impl Iterator<Item = Slot> {
        let is_template =
            self.table.state(root).intersects(State::HAS_INSTANCES | State::IN_DEFAULTS);
        let declaring = is_template.then(|| &self[self.class_at(root).declaring_class(property)]);
        declaring
            .into_iter()
            .flat_map(|class| &class.family)
            .flat_map(|class| self.table.slots_of(class.index))
    }

    /// The objects that a change to these leaves of a property concerns, each after its source.
    fn instances(
        &self,
        root: Slot,
        property: usize,
        changed: LeafSet,
        up_to_date: &dyn Fn(Slot) -> bool,
    ) -> Vec<Instance> {
        let mut by_source = foldhash::HashMap::<Slot, Vec<Slot>>::default();
        for slot in self
            .with_property_of(root, property)
            .filter(|&slot| self.table.is_living(slot) && !up_to_date(slot))
        {
            self.source_of(slot, property)
                .into_iter()
                .for_each(|source| by_source.entry(source).or_default().push(slot));
        }
        let mut all =
            vec![Instance { slot: root, follows: changed, overrides: LeafSet::default() }];
        let mut next = 0;
        while let Some(source) = all.get(next) {
            let reaching = source.follows.clone();
            for slot in
                by_source.remove(&source.slot).filter(|_| !reaching.is_empty()).unwrap_or_default()
            {
                let overrides = self.overridden_leaves(slot, &reaching);
                let mut follows = reaching.clone();
                follows.subtract(&overrides);
                all.push(Instance { slot, follows, overrides });
            }
            next += 1;
        }
        all.split_off(1)
    }
}
