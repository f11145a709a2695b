//! Carries an object over a redefinition of its class.
//!
//! The object inherits everything anew, and gets its overrides back on top. One that an undo history
//! holds as garbage waits for that until it is revived.

use crate::base::{Bitmap, ClassId, Name, Obj, ObjectFlags, PropertyFlags, Result, Slot};
use crate::reflect::{Assignment, Field, LeafSet, OwnedValue, Plan, Root, Value};
use crate::runtime::{POST_REDEFINE, Plugin, Runtime};
use crate::store::{NewName, SideData};
use std::sync::Arc;

/// The overridden leaves of one object with their values, and the plan that they are leaves of.
#[derive(Clone, Default)]
struct Overrides(Arc<Plan>, Vec<(usize, OwnedValue)>);

impl PartialEq for Overrides {
    fn eq(&self, other: &Self) -> bool {
        self.1 == other.1
    }
}

/// The overrides of the subobjects that the class has stopped adding, by their names from the top down.
#[derive(Clone, Default, PartialEq)]
struct FormerParts(Vec<(Vec<Name>, Overrides)>);

impl SideData for FormerParts {
    fn visit_handles(&self, visit: &mut dyn FnMut(&str, Obj)) {
        for (_, value) in self.0.iter().flat_map(|it| &it.1.1) {
            value.as_ref().visit_handles(PropertyFlags::empty(), &mut |edge| {
                _ = edge.is_strong.then(|| visit("#former", edge.target))
            });
        }
    }

    fn map_handles(&mut self, map: &mut dyn FnMut(Obj) -> Option<Obj>) {
        for (_, value) in self.0.iter_mut().flat_map(|it| &mut it.1.1) {
            value.as_mut().map_handles(PropertyFlags::empty(), &mut |edge| map(edge.target));
        }
    }
}

/// An object and its subobjects as they were before a redefinition.
pub(super) struct Before {
    overrides: foldhash::HashMap<Slot, Overrides>,
    /// The parts of their templates that they lack, since those have been destroyed.
    lacking: Vec<Obj>,
    subobjects: Vec<(Name, ClassId)>,
    plan: Arc<Plan>,
}

/// The garbage that may be revived, with guards for what its overrides refer to.
#[derive(Default)]
struct Waiting(foldhash::HashMap<Obj, (Before, Vec<Root>)>);

impl Plugin for Waiting {}

impl Runtime {
    fn is_alive_with(&self, slot: Slot, root: Slot) -> bool {
        self.table.is_living(slot)
            || !self.table.is_living(root) && self.table.revivable.contains(slot)
    }

    /// An object, and the subobjects that it has from its class or archetype.
    fn tree_following_archetype(&self, root: Slot) -> Vec<Slot> {
        let follows = |&slot: &Slot| {
            let is_default = self.table.flags(slot).contains(ObjectFlags::DEFAULT_SUBOBJECT);
            self.is_alive_with(slot, root) && (is_default || self.is_instanced_subobject(slot))
        };
        std::iter::once(root).chain(self.table.descendants(root).filter(follows)).collect()
    }

    pub(super) fn before_redefinition(&self, object: Obj) -> Before {
        let (root, class) = (object.slot(), self.class_at(object.slot()));
        let (tree, mut lacking) = (self.tree_following_archetype(root), Vec::new());
        for &slot in &tree {
            let own = self.table.inners(slot).filter(|&it| self.is_alive_with(it, root));
            let templates: foldhash::HashSet<_> = own.map(|it| self.table.archetype(it)).collect();
            let theirs =
                self.table.archetype(slot).some().into_iter().flat_map(|it| self.table.inners(it));
            lacking.extend(
                theirs.filter(|it| !templates.contains(it)).map(|it| self.table.handle(it)),
            );
        }
        let overrides =
            tree.into_iter().map(|slot| (slot, self.overrides_of(slot, root))).collect();
        Before {
            overrides,
            lacking,
            subobjects: class.added_subobjects.clone(),
            plan: class.layout.plan().clone(),
        }
    }

    fn overrides_of(&self, slot: Slot, root: Slot) -> Overrides {
        let (plan, values) = (self.class_at(slot).layout.plan(), self.table.store.properties(slot));
        let mut kept = self.overridden_leaves(slot, plan.all());
        kept.extend(
            plan.all()
                .iter()
                .filter(|&leaf| self.source_of(slot, plan.leaves()[leaf].property()).is_none()),
        );
        let is_destroyed =
            |it: Obj| self.table.store.holds(it) && !self.is_alive_with(it.slot(), root);
        let value = |leaf| {
            let mut value = values.leaf(leaf).to_owned();
            value.as_mut().map_handles(PropertyFlags::empty(), &mut |edge| {
                Some(edge.target).filter(|&it| !is_destroyed(it))
            });
            (leaf, value)
        };
        Overrides(plan.clone(), kept.iter().map(value).collect())
    }

    /// Has the garbage of these classes that may be revived migrate once it is.
    pub(super) fn postpone_migrations(&mut self, family: &[ClassId]) {
        let mut waiting = std::mem::take(&mut self.plugin_mut::<Waiting>().0);
        waiting.retain(|&object, _| self.table.store.holds(object));
        let slots = family.iter().flat_map(|&id| self.table.slots_of(id.index));
        let slots =
            slots.filter(|&it| !self.table.is_living(it) && self.table.revivable.contains(it));
        for object in Vec::from_iter(slots.map(|it| self.table.handle(it))) {
            waiting.entry(object).or_insert_with(|| {
                let (before, mut targets) = (self.before_redefinition(object), Vec::new());
                for (_, value) in before.overrides.values().flat_map(|it| &it.1) {
                    value.as_ref().visit_handles(PropertyFlags::empty(), &mut |edge| {
                        targets.extend(edge.is_strong.then_some(edge.target))
                    });
                }
                (before, targets.into_iter().filter_map(|it| self.root(it).ok()).collect())
            });
        }
        self.plugin_mut::<Waiting>().0 = waiting;
    }

    /// Migrates those of the objects whose classes have been redefined while they were garbage.
    pub(crate) fn migrate_revived(&mut self, objects: &[Obj]) -> Result<()> {
        let is_waiting =
            |it: &Obj| self.plugin::<Waiting>().is_some_and(|all| all.0.contains_key(it));
        let mut objects: Vec<_> = objects.iter().copied().filter(is_waiting).collect();
        objects.sort_by_cached_key(|it| self.archetypes(it.slot()).count());
        self.atomically(|rt| {
            for &object in &objects {
                let (before, _guards) =
                    rt.plugin_mut::<Waiting>().0.remove(&object).expect("it is waiting");
                rt.migrate_object(object, before, false)?;
            }
            rt.on_commit(|rt| rt.notify_of_redefinition(objects));
            Ok(())
        })
    }

    /// The default object that `is_definition` drops its overrides instead.
    pub(super) fn migrate_object(
        &mut self,
        object: Obj,
        mut before: Before,
        is_definition: bool,
    ) -> Result<()> {
        if is_definition {
            before.overrides.clear();
        }
        self.reconcile_subobjects(object, &before.subobjects, &mut before.overrides)?;
        for slot in self.tree_following_archetype(object.slot()) {
            if is_definition {
                self.change_pins(slot, |pins| *pins = LeafSet::default());
                self.migrate(slot, &Overrides::default())?;
            } else if let Some(overrides) = before.overrides.get(&slot) {
                self.migrate(slot, overrides)?;
            }
        }
        if is_definition {
            return Ok(());
        }
        self.remove_lacking_parts(object.slot(), &before.lacking);
        let is_new = |name: &Name| before.plan.properties().iter().all(|it| it.name() != name);
        self.extensions.config.clone().map_or(Ok(()), |config| config.apply(self, object, &is_new))
    }

    /// Inheriting a reference makes the part that it leads to, even one that had been destroyed.
    fn remove_lacking_parts(&mut self, root: Slot, lacking: &[Obj]) {
        let (tree, mut unwanted) = (self.tree_following_archetype(root), Bitmap::default());
        let is_lacking = |&it: &Slot| {
            self.table
                .archetype(it)
                .some()
                .is_some_and(|it| lacking.contains(&self.table.handle(it)))
        };
        let parts: Vec<_> = tree[1..].iter().copied().filter(is_lacking).collect();
        parts
            .iter()
            .flat_map(|&it| self.table.descendants(it).chain([it]))
            .for_each(|it| unwanted.insert(it));
        for slot in tree.into_iter().filter(|&it| !parts.is_empty() && !unwanted.contains(it)) {
            for property in 0..self.class_at(slot).properties().len() {
                let mut value = self.table.store.value(slot, property).to_owned();
                value.as_mut().map_handles(PropertyFlags::empty(), &mut |edge| {
                    Some(edge.target).filter(|it| !unwanted.contains(it.slot()))
                });
                self.write_revertibly(slot, property, value.as_ref());
            }
        }
        parts.into_iter().for_each(|part| self.retire(part));
    }

    /// Keeps the overrides of the parts that are going, and gives the new ones those of their namesakes.
    fn hand_over(
        &mut self,
        owner: Obj,
        going: Vec<(Name, Slot)>,
        new: &[Name],
        overrides: &mut foldhash::HashMap<Slot, Overrides>,
    ) {
        let old = self.view(owner).side_data::<FormerParts>().cloned().unwrap_or_default();
        let (mut former, mut going) =
            (old.clone(), Vec::from_iter(going.into_iter().map(|it| (vec![it.0], it.1))));
        while let Some((path, slot)) = going.pop() {
            going.extend(
                self.table
                    .inners(slot)
                    .map(|it| ([&path[..], &[self.table.name(it).to_name()]].concat(), it)),
            );
            former
                .0
                .extend(overrides.remove(&slot).filter(|it| !it.1.is_empty()).map(|it| (path, it)));
        }
        for (path, own) in former.0.extract_if(.., |it| new.contains(&it.0[0])) {
            let slot = path
                .iter()
                .try_fold(owner.slot(), |outer, name| self.table.find_inner(outer, name));
            overrides.extend(slot.map(|slot| (slot, own)));
        }
        if former != old {
            *self.view_mut(owner).side_data() = former;
            self.on_rollback(move |rt| *rt.view_mut(owner).side_data() = old);
        }
    }

    pub(super) fn notify_of_redefinition(&mut self, objects: Vec<Obj>) {
        for object in objects {
            if self.is_valid(object)
                && let Err(error) = POST_REDEFINE.run(self, object)
            {
                crate::warn!("{error}");
            }
        }
    }

    fn rename_subobject(&mut self, slot: Slot, name: &Name) {
        let (object, outer) = (self.table.handle(slot), self.table.outer(slot));
        let (old_name, old_path) = (self.table.name(slot).to_name(), self.path_at(slot));
        let owner = Some(self.table.handle(outer));
        self.notify(|observer, rt| observer.before_move(rt, object, owner, name));
        self.table.relocate(slot, outer, NewName::Given(name.clone()));
        self.on_rollback(move |rt| rt.table.relocate(slot, outer, NewName::Given(old_name)));
        self.redirect_soft_references(&[(old_path, self.path_at(slot))]);
    }

    /// Sets aside the subobjects that the class no longer adds, and creates the new ones.
    fn reconcile_subobjects(
        &mut self,
        object: Obj,
        old: &[(Name, ClassId)],
        overrides: &mut foldhash::HashMap<Slot, Overrides>,
    ) -> Result<()> {
        let (owner, new) = (object.slot(), self.class_at(object.slot()).added_subobjects.clone());
        let (mut retired, mut old) = (Vec::new(), old.to_vec());
        for (name, _) in &mut old {
            let present = self.class_at(owner).renamed_subobject(name).cloned();
            if let Some(present) = present.filter(|it| self.table.find_inner(owner, it).is_none()) {
                if let Some(part) = self.table.find_inner(owner, name) {
                    self.rename_subobject(part, &present);
                }
                *name = present;
            }
        }
        for (name, _) in old.iter().filter(|old| !new.contains(old)) {
            if let Some(slot) = self.table.find_inner(owner, name) {
                self.note_removed_part(object, slot);
                self.retire(slot);
                retired.push((name, slot));
            }
        }
        for (name, class) in new.iter().filter(|new| !old.contains(new)) {
            self.add_subobject_later(object, name, *class)?;
        }
        let added: Vec<_> =
            new.iter().filter(|new| !old.contains(new)).map(|it| it.0.clone()).collect();
        let retired = retired.into_iter().map(|(name, slot)| (name.clone(), slot)).collect();
        self.hand_over(object, retired, &added, overrides);
        Ok(())
    }

    /// Gives every property of an object its inherited value, with `overrides` on top.
    fn migrate(&mut self, slot: Slot, Overrides(old, overrides): &Overrides) -> Result<()> {
        let (mut by_property, mut displaced) =
            (vec![Vec::new(); self.class_at(slot).properties().len()], Vec::new());
        for (leaf, value) in overrides {
            let name = old.properties()[old.leaves()[*leaf].property()].name();
            match self.class_at(slot).find_property(name) {
                Some(property) => by_property[property].push((*leaf, value)),
                None => displaced.push((
                    partial_value(old, *leaf, value),
                    crate::error!(UnknownProperty, "the property is gone"),
                )),
            }
        }
        for (property, overrides) in by_property.into_iter().enumerate() {
            let (mut staged, mut applied) = (self.inherit(slot, property)?, LeafSet::default());
            let class = self.class_at(slot);
            let name = class.properties()[property].name();
            if self.source_of(slot, property).is_none()
                && class.added_subobjects.iter().any(|added| added.0 == *name)
            {
                staged
                    .as_mut()
                    .set(self.table.find_inner(slot, name).map(|inner| self.table.handle(inner)))?;
            }
            for (leaf, value) in overrides {
                let (field, nested) = partial_value(old, leaf, value);
                let (mut attempt, mut skipped) = (staged.clone(), Vec::new());
                let result =
                    Assignment::lenient(self, &mut skipped).assign(attempt.as_mut(), &nested);
                if result.is_ok() {
                    staged = attempt;
                    applied.extend(class.plan().counterparts(old, leaf));
                }
                displaced.extend(
                    skipped
                        .into_iter()
                        .chain(result.err())
                        .next()
                        .map(|why| ((field, nested), why)),
                );
            }
            self.write_revertibly(slot, property, staged.as_ref());
            self.pin_where_equal(slot, &applied);
        }
        let object = self.table.handle(slot);
        self.notify(|observer, rt| observer.place_kept_values(rt, object));
        displaced
            .into_iter()
            .for_each(|((field, value), why)| self.displace(slot, field, &value, why));
        Ok(())
    }

    /// Offers a value that has lost its place to the observers.
    pub(super) fn displace(&mut self, slot: Slot, field: &Field, value: &Value, why: crate::Error) {
        let (object, mut is_kept) = (self.table.handle(slot), false);
        self.notify(|observer, rt| is_kept |= observer.keep_value(rt, object, field, value));
        let what = if is_kept {
            "an override is kept until it has a place again"
        } else {
            "an override was dropped"
        };
        crate::warn!(
            "{}",
            why.in_member(field.name()).in_object(self.path_at(slot)).while_doing(what)
        );
    }
}

/// A leaf's property, and a value of that which has only the leaf.
fn partial_value<'a>(plan: &'a Plan, leaf: usize, value: &OwnedValue) -> (&'a Field, Value) {
    let fields: Vec<_> = plan.fields_to(leaf).collect();
    let nest = |value, field: &&Field| Value::Struct(vec![(field.name().clone(), value)]);
    (fields[0], fields[1..].iter().rev().fold(value.as_ref().to_value(), nest))
}
