//! Edits: writes that clamp, notify, and carry a changed default to the instances.

use super::{clamp, member, member_mut};
use crate::hooks::{POST_EDIT, PRE_EDIT};
use crate::table::{State, slots_in};
use crate::{
    Obj, ObjectType, OwnedValue, Property, PropertyChange, Result, Runtime, Slot, Value, ValueMut,
    ValueRef, bail,
};

/// An object that inherits the edited property, and the changed parts that reach it.
struct Heir {
    slot: Slot,
    follows: Vec<Vec<usize>>,
    overrides: Vec<Vec<usize>>,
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

    #[doc(hidden)]
    pub fn edit_at(
        &mut self,
        object: Obj,
        path: &str,
        change: impl FnOnce(&mut Self, ValueMut<'_>) -> Result<()>,
    ) -> Result<()> {
        let place = self.locate(self.slot(object)?, path)?;
        self.atomically(|rt| {
            let staged = rt.stage(&place, |rt, mut target| {
                change(rt, target.reborrow())?;
                clamp(target, place.bounds);
                Ok(())
            })?;
            rt.edit_property(place.slot, place.property, staged.as_ref()).map(drop)
        })
    }

    /// Ends the override at `path`: edits the value back to the archetype's, and unpins it.
    pub fn reset<T: ?Sized>(&mut self, object: Obj<T>, path: &str) -> Result<()> {
        let place = self.locate(self.slot(object)?, path)?;
        let (slot, property, members) =
            (place.slot, place.property, place.overridable_members(self)?);
        if self.source_of(slot, property).is_none() {
            bail!(
                InvalidOperation,
                "`{}` is where `{path}` gets its default: there is none to go back to",
                self.path_at(slot)
            );
        }
        self.atomically(|rt| {
            let (inherited, mut staged) =
                (rt.inherit(slot, property)?, rt.table.store.value(slot, property).to_owned());
            member_mut(staged.as_mut(), &members).copy_from(member(inherited.as_ref(), &members));
            rt.unpin(slot, property, &members);
            rt.edit_property(slot, property, staged.as_ref()).map(drop)
        })
    }

    /// Clamps a whole property's staged value.
    #[doc(hidden)]
    pub fn clamp_staged(&self, slot: Slot, property: usize, staged: ValueMut<'_>) {
        clamp(staged, self.class_at(slot).properties()[property].metadata().clamp());
    }

    /// Edits a whole property, and gives the objects that changed. The caller rolls back.
    #[doc(hidden)]
    pub fn edit_property(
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
        self.run_chain(&PRE_EDIT, object, |rt, hook| hook(rt, object, &change))?;

        let objects = self.write_with_heirs(slot, property, value, &|_| false)?;
        for &notified in &objects {
            change.inherited = notified != object;
            self.run_chain(&POST_EDIT, notified, |rt, hook| hook(rt, notified, &change))?;
        }
        Ok(objects)
    }

    /// Tells an object that an undo has written one of its properties.
    #[doc(hidden)]
    pub fn run_post_edit(&mut self, object: Obj, property: crate::Name) -> Result<()> {
        let change = PropertyChange { property, inherited: false };
        self.run_chain(&POST_EDIT, object, |rt, hook| hook(rt, object, &change))
    }

    /// Writes a property and carries the change to its heirs, but for those that are `up_to_date`.
    fn write_with_heirs(
        &mut self,
        slot: Slot,
        property: usize,
        value: ValueRef<'_>,
        up_to_date: &dyn Fn(Slot) -> bool,
    ) -> Result<Vec<Obj>> {
        let mut changed = Vec::new();
        self.table
            .store
            .value(slot, property)
            .differences(value, &mut Vec::new(), &mut |leaf| changed.push(leaf.to_vec()));
        let heirs = self.heirs(slot, property, changed, up_to_date);
        self.write_revertibly(slot, property, value);
        for heir in &heirs {
            if !heir.follows.is_empty() {
                let (inherited, mut staged) = (
                    self.inherit(heir.slot, property)?,
                    self.table.store.value(heir.slot, property).to_owned(),
                );
                heir.follows.iter().for_each(|leaf| {
                    member_mut(staged.as_mut(), leaf).copy_from(member(inherited.as_ref(), leaf))
                });
                self.write_revertibly(heir.slot, property, staged.as_ref());
            }
            heir.overrides.iter().for_each(|leaf| self.pin_where_equal(heir.slot, property, leaf));
        }

        let followers = heirs
            .iter()
            .filter(|heir| !heir.follows.is_empty())
            .map(|heir| self.table.handle(heir.slot));
        Ok(std::iter::once(self.table.handle(slot)).chain(followers).collect())
    }

    /// The values of each template in a tree that is about to be constructed anew.
    #[doc(hidden)]
    pub fn template_values(&self, root: Slot) -> Vec<(Obj, Vec<OwnedValue>)> {
        let templates = std::iter::once(root)
            .chain(self.table.descendants(root))
            .filter(|&slot| self.table.is_living(slot) && self.table.has_instances(slot));
        templates
            .map(|slot| {
                (
                    self.table.handle(slot),
                    self.table.store.values(slot).map(ValueRef::to_owned).collect(),
                )
            })
            .collect()
    }

    /// Lets the instances follow a template from its old values to those that it has now.
    #[doc(hidden)]
    pub fn carry_to_heirs(
        &mut self,
        slot: Slot,
        old_values: &[OwnedValue],
        up_to_date: &dyn Fn(Slot) -> bool,
    ) -> Result<()> {
        for (property, old) in old_values.iter().enumerate() {
            let new = self.table.store.value(slot, property).to_owned();
            if new != *old && new.ty().is_same(old.ty()) {
                self.write_revertibly(slot, property, old.as_ref());
                self.write_with_heirs(slot, property, new.as_ref(), up_to_date)?;
            }
        }
        Ok(())
    }

    /// Every object that could inherit the property from this one, sorted.
    #[doc(hidden)]
    pub fn possible_heirs(&self, slot: Slot, property: usize) -> Vec<Obj> {
        let mut all: Vec<_> =
            self.with_property_of(slot, property).map(|slot| self.table.handle(slot)).collect();
        all.sort_unstable();
        all
    }

    /// Writes a property, and carries the change to the heirs that are not among the sorted `older` ones.
    #[doc(hidden)]
    pub fn write_with_newer_heirs(
        &mut self,
        slot: Slot,
        property: usize,
        value: ValueRef<'_>,
        older: &[Obj],
    ) -> Result<()> {
        let is_older = |slot: &Slot| older.binary_search(&self.table.handle(*slot)).is_ok();
        let older: foldhash::HashSet<_> =
            self.with_property_of(slot, property).filter(is_older).collect();
        self.atomically(|rt| {
            rt.write_with_heirs(slot, property, value, &|slot| older.contains(&slot)).map(drop)
        })
    }

    /// Nothing, unless `root` is a template.
    fn with_property_of(&self, root: Slot, property: usize) -> impl Iterator<Item = Slot> {
        let is_template =
            self.table.state(root).intersects(State::HAS_INSTANCES | State::IN_DEFAULTS);
        let declaring = is_template.then(|| self.declaring_class(self.class_at(root), property));
        let classes = declaring.into_iter().flat_map(|declaring| declaring.family());
        classes
            .flat_map(|class| self.table.words_of(class.index))
            .flat_map(|(word, mask)| slots_in(word, mask))
    }

    /// The objects that a change to these parts of a property concerns, each after its source.
    fn heirs(
        &self,
        root: Slot,
        property: usize,
        changed: Vec<Vec<usize>>,
        up_to_date: &dyn Fn(Slot) -> bool,
    ) -> Vec<Heir> {
        let mut by_source = foldhash::HashMap::<Slot, Vec<Slot>>::default();
        for slot in self
            .with_property_of(root, property)
            .filter(|&slot| self.table.is_living(slot) && !up_to_date(slot))
        {
            self.source_of(slot, property)
                .into_iter()
                .for_each(|source| by_source.entry(source).or_default().push(slot));
        }

        if by_source.is_empty() {
            return Vec::new();
        }
        let mut heirs = vec![Heir { slot: root, follows: changed, overrides: Vec::new() }];
        let mut next = 0;
        while let Some(source) = heirs.get(next) {
            let reaching = source.follows.clone();
            for slot in
                by_source.remove(&source.slot).filter(|_| !reaching.is_empty()).unwrap_or_default()
            {
                let overridden = self.overridden_members(slot, property);
                let (overrides, follows) =
                    reaching.iter().cloned().partition(|leaf| overridden.contains(leaf));
                heirs.push(Heir { slot, follows, overrides });
            }
            next += 1;
        }
        heirs.split_off(1)
    }
}
