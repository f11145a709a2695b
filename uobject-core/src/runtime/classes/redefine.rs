//! Changing a run-time class under its live objects.

use crate::base::{ClassFlags, ClassId, Name, Obj, ObjectFlags, Result, Slot};
use crate::class::{Class, ClassBuilder};
use crate::reflect::{Assignment, Field, LeafSet, OwnedValue, Plan, Value};
use crate::runtime::{POST_REDEFINE, Runtime, is_running_user_code};
use crate::store::NewName;
use crate::{bail, error};
use std::sync::Arc;

/// The overridden leaves of one object with their values, and the plan that they are leaves of.
struct Overrides(Arc<Plan>, Vec<(usize, OwnedValue)>);

impl Runtime {
    /// Replaces the definition of the run-time class at the same path, and migrates its objects
    /// and those of its subclasses.
    ///
    /// Handles stay valid. Overrides stay, converted if their type changed; one that has no place
    /// any more is dropped with a warning. The class's own default object is reset to the new
    /// definition. The nearest native class cannot change. After an error, nothing has changed.
    pub fn redefine_class(&mut self, definition: ClassBuilder) -> Result<ClassId> {
        let path = &definition.path;
        let class = self
            .classes
            .at_path(path)
            .ok_or_else(|| error!(UnknownClass, "there is no class `{path}` to redefine"))?;
        let relinked = self.relink(class, &definition)?;
        if is_running_user_code(self) {
            bail!(
                InvalidOperation,
                "a class cannot be redefined inside a constructor, hook, function or listener"
            );
        }

        self.classes.redefinitions += 1;
        let objects = self.objects_by_archetype_depth(class);
        let default_object = self[class].default_object();
        // A stand-in's defaults come from a file, not from its definition.
        let reset = (!self[class].is_stand_in()).then_some(default_object);
        let mut overrides = foldhash::HashMap::default();
        for &object in objects.iter().filter(|&&object| Some(object) != reset) {
            overrides.extend(
                self.tree_following_archetype(object.slot())
                    .into_iter()
                    .map(|slot| (slot, self.overrides_of(slot))),
            );
        }
        let old_subobjects: foldhash::HashMap<_, _> =
            self[class].family.iter().map(|&id| (id, self[id].added_subobjects.clone())).collect();

        let old_properties: Vec<_> =
            self[class].properties().iter().map(|field| field.name().clone()).collect();

        self.atomically(|rt| {
            // Asked for first, so that it runs last, when the subobjects that were set aside are garbage.
            let notified = objects.clone();
            rt.on_commit(|rt| rt.notify_of_redefinition(notified));
            rt.install(relinked);
            let new_properties: Vec<_> =
                rt[class].properties().iter().map(|field| field.name().clone()).collect();
            rt.repoint_archetype(
                default_object.slot(),
                rt[definition.parent].default_object().slot(),
            );
            for &object in &objects {
                rt.reconcile_subobjects(
                    object,
                    &old_subobjects[&rt.class_at(object.slot()).id],
                    &mut overrides,
                )?;
                let is_definition = Some(object) == reset;
                for slot in rt.tree_following_archetype(object.slot()) {
                    if is_definition {
                        rt.change_pins(slot, |pins| *pins = LeafSet::default());
                        rt.migrate(slot, &Overrides(Arc::default(), Vec::new()))?;
                    } else if let Some(overrides) = overrides.get(&slot) {
                        rt.migrate(slot, overrides)?;
                    }
                }
                if is_definition {
                    rt.apply_class_defaults(object, &definition.defaults)?;
                    rt.load_config(object)?;
                } else if let Some(config) = rt.extensions.config.clone() {
                    config.apply(rt, object, &|property| {
                        !old_properties.contains(property) && new_properties.contains(property)
                    })?;
                }
            }
            Ok(class)
        })
    }

    /// Grows with each redefinition. What is known by the positions of properties holds until it does.
    pub fn redefinition_count(&self) -> u64 {
        self.classes.redefinitions
    }

    fn notify_of_redefinition(&mut self, objects: Vec<Obj>) {
        for object in objects {
            if self.is_valid(object)
                && let Err(error) = POST_REDEFINE.run(self, object)
            {
                crate::warn!("{error}");
            }
        }
    }

    /// The class and its subclasses as they would be, parents first.
    fn relink(&self, class: ClassId, definition: &ClassBuilder) -> Result<Vec<Class>> {
        let (declared, old, parent) =
            (definition.declared(&self.classes)?, &self[class], &self[definition.parent]);
        if old.is_native() {
            bail!(InvalidOperation, "`{}` is a native class, and cannot be redefined", old.path);
        }
        if parent.derives_from(old) {
            bail!(
                InvalidOperation,
                "`{}` cannot derive from `{}`, which derives from it",
                old.path,
                parent.path
            );
        }
        if !std::ptr::eq(parent.layout.native, old.layout.native) {
            bail!(
                InvalidOperation,
                "`{}` must keep its native base `{}`",
                old.path,
                old.layout.native.info.path
            );
        }
        let mut family = old.family.clone();
        family.sort_by_key(|&id| self[id].chain.len());
        let mut relinked = vec![Class::derive(class, old.path.clone(), Some(parent), declared)?];
        for &id in &family[1..] {
            let parent = relinked.iter().find(|parent| Some(parent.id) == self[id].parent());
            let mut declared = self[id].declared.clone();
            // A later file can show that a stand-in's property is its parent's.
            if let Some(parent) = parent.filter(|_| declared.flags.contains(ClassFlags::STAND_IN)) {
                declared.properties.retain(|own| {
                    parent.properties().iter().all(|theirs| theirs.name() != own.name())
                });
            }
            relinked.push(Class::derive(id, self[id].path.clone(), parent, declared)?);
        }
        relinked.iter_mut().for_each(|class| class.default_object = self[class.id].default_object);
        self.require_finite(&relinked)?;
        Ok(relinked)
    }

    /// Refuses subobjects that would contain the class again.
    fn require_finite(&self, relinked: &[Class]) -> Result<()> {
        let current =
            |id: ClassId| relinked.iter().find(|class| class.id == id).unwrap_or(&self[id]);
        let (mut seen, mut next) = (Vec::new(), vec![relinked[0].id]);
        while let Some(id) = next.pop() {
            let built = self
                .table
                .descendants(self[id].default_object().slot())
                .filter(|_| relinked.iter().all(|class| class.id != id));
            for part in current(id)
                .added_subobjects
                .iter()
                .map(|added| added.1)
                .chain(built.map(|slot| self.class_at(slot).id))
            {
                if relinked.iter().any(|class| class.id == part) {
                    bail!(
                        InvalidOperation,
                        "`{}` would contain itself, through its subobject of class `{}`",
                        relinked[0].path,
                        self[part].path
                    );
                }
                if !seen.contains(&part) {
                    seen.push(part);
                    next.push(part);
                }
            }
        }
        Ok(())
    }

    /// The living objects of a class and its subclasses, each after its archetype.
    fn objects_by_archetype_depth(&self, class: ClassId) -> Vec<Obj> {
        let slots = self[class]
            .family
            .iter()
            .flat_map(|&id| self.table.slots_of(id.index))
            .filter(|&slot| self.table.is_living(slot));
        let mut objects: Vec<_> = slots.map(|slot| self.table.handle(slot)).collect();
        objects.sort_by_cached_key(|object| {
            let is_default = self.table.flags(object.slot()).contains(ObjectFlags::CLASS_DEFAULT);
            (!is_default, self.archetypes(object.slot()).count())
        });
        objects
    }

    /// An object, and the subobjects that it has from its class or archetype.
    fn tree_following_archetype(&self, root: Slot) -> Vec<Slot> {
        let follows = |&slot: &Slot| {
            let is_default = self.table.flags(slot).contains(ObjectFlags::DEFAULT_SUBOBJECT);
            self.table.is_living(slot) && (is_default || self.is_instanced_subobject(slot))
        };
        std::iter::once(root).chain(self.table.descendants(root).filter(follows)).collect()
    }

    fn overrides_of(&self, slot: Slot) -> Overrides {
        let (plan, values) = (self.class_at(slot).layout.plan(), self.table.store.properties(slot));
        let mut kept = self.overridden_leaves(slot, plan.all());
        kept.extend(
            plan.all()
                .iter()
                .filter(|&leaf| self.source_of(slot, plan.leaves()[leaf].property()).is_none()),
        );
        Overrides(
            plan.clone(),
            kept.iter().map(|leaf| (leaf, values.leaf(leaf).to_owned())).collect(),
        )
    }

    /// Puts the new classes in place, and gives their objects blank run-time properties.
    fn install(&mut self, relinked: Vec<Class>) {
        self.on_rollback(|rt| rt.classes.reindex());
        for class in relinked {
            // A `Default` or `Clone` of the user's may panic, so both run before anything changes.
            let blank = |slot| (slot, class.plan().added().map(OwnedValue::default_of));
            let mut values: Vec<_> = self.table.slots_of(class.id.index).map(blank).collect();
            values.iter().for_each(|&(slot, _)| self.table.store.record_write(slot));
            let old_class = self.exchange_class(class, &mut values);
            self.on_rollback(move |rt| _ = rt.exchange_class(old_class, &mut values));
        }
        self.classes.reindex();
    }

    /// Exchanges a class and the run-time properties of its objects for others, and drops none.
    fn exchange_class(&mut self, class: Class, values: &mut [(Slot, Option<OwnedValue>)]) -> Class {
        self.table.set_layout(class.layout.clone());
        for (slot, added) in values {
            *added = self.table.store.replace_added(*slot, added.take());
        }
        std::mem::replace(&mut self.classes.all[class.id.index()], class)
    }

    fn repoint_archetype(&mut self, slot: Slot, archetype: Slot) {
        let old = self.table.archetype(slot);
        if old != archetype {
            self.table.set_archetype(slot, archetype);
            self.on_rollback(move |rt| rt.table.set_archetype(slot, old));
            for inner in self.table.inners(slot).collect::<Vec<_>>() {
                if self.table.flags(inner).contains(ObjectFlags::DEFAULT_SUBOBJECT)
                    && self.table.is_living(inner)
                {
                    let template = self.table.find_same_name(archetype, inner);
                    self.repoint_archetype(
                        inner,
                        template.unwrap_or_else(|| self.class_at(inner).default_object().slot()),
                    );
                }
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
                self.retire(slot);
                retired.push((name, slot));
            }
        }
        for (name, class) in new.iter().filter(|new| !old.contains(new)) {
            self.add_subobject_later(object, name, *class)?;
        }
        // One that has only changed its class hands its overrides on.
        let mut successions: Vec<_> = retired
            .into_iter()
            .filter_map(|(name, old)| Some((old, self.table.find_inner(owner, name)?)))
            .collect();
        while let Some((old, new)) = successions.pop() {
            overrides.remove(&old).map(|own| overrides.insert(new, own));
            successions.extend(
                self.table
                    .inners(old)
                    .filter_map(|inner| Some((inner, self.table.find_same_name(new, inner)?))),
            );
        }
        Ok(())
    }

    /// Gives every property of an object its inherited value, with `overrides` on top.
    fn migrate(&mut self, slot: Slot, Overrides(old, overrides): &Overrides) -> Result<()> {
        let mut by_property = vec![Vec::new(); self.class_at(slot).properties().len()];
        for (leaf, value) in overrides {
            let name = old.properties()[old.leaves()[*leaf].property()].name();
            match self.class_at(slot).find_property(name) {
                Some(property) => by_property[property].push((*leaf, value)),
                None => crate::warn!(
                    "{}: an override was dropped: the property `{name}` is gone",
                    self.path_at(slot)
                ),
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
                let fields: Vec<_> = old.fields_to(leaf).collect();
                let nest =
                    |value, field: &&Field| Value::Struct(vec![(field.name().clone(), value)]);
                let nested = fields[1..].iter().rev().fold(value.as_ref().to_value(), nest);
                let (mut attempt, mut skipped) = (staged.clone(), Vec::new());
                let result =
                    Assignment::lenient(self, &mut skipped).assign(attempt.as_mut(), &nested);
                if result.is_ok() {
                    staged = attempt;
                    applied.extend(class.plan().counterparts(old, leaf));
                }
                for error in skipped.into_iter().chain(result.err()) {
                    let error = error.in_member(fields[0].name()).in_object(self.path_at(slot));
                    crate::warn!("{}", error.while_doing("an override was dropped"));
                }
            }
            self.write_revertibly(slot, property, staged.as_ref());
            self.pin_where_equal(slot, &applied);
        }
        Ok(())
    }
}
