//! Changing a run-time class under its live objects.

use super::{Class, ClassBuilder, ClassId};
use crate::table::slots_in;
use crate::value::Assignment;
use crate::{Name, Obj, ObjectFlags, OwnedValue, Result, Runtime, Slot, Value, bail, error};

/// The overrides of one object, by name, since positions are about to change.
#[derive(Default)]
struct Overrides(Vec<(Box<[Name]>, OwnedValue)>);

impl Runtime {
    /// Replaces the definition of the run-time class at the same path, and migrates its objects
    /// and those of its subclasses.
    ///
    /// Handles stay valid. Overrides stay, converted if their type changed; one that has no place
    /// any more is dropped with a warning. The class's own default object is reset to the new
    /// definition. The nearest native class cannot change. After an error, nothing has changed.
    pub fn redefine_class(&mut self, definition: ClassBuilder) -> Result<ClassId> {
        self.services.redefinitions += 1;
        let path = &definition.path;
        let class = self
            .classes
            .at_path(path)
            .ok_or_else(|| error!(UnknownClass, "there is no class `{path}` to redefine"))?;
        let relinked = self.relink(class, &definition)?;
        if self.is_running_user_code() {
            bail!(
                InvalidOperation,
                "a class cannot be redefined inside a constructor, hook, function or listener"
            );
        }

        let objects = self.objects_by_archetype_depth(class);
        let default_object = self[class].default_object();
        // A stand-in's defaults come from a file, not from its definition.
        let reset = (!self.is_stand_in(&self[class])).then_some(default_object);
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
            self[class].properties.iter().map(|field| field.name().clone()).collect();

        self.atomically(|rt| {
            // Asked for first, so that it runs last, when the subobjects that were set aside are garbage.
            let notified = objects.clone();
            rt.on_commit(|rt| rt.notify_of_redefinition(notified));
            rt.install(relinked)?;
            let new_properties: Vec<_> =
                rt[class].properties.iter().map(|field| field.name().clone()).collect();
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
                        rt.clear_pins_revertibly(slot);
                        rt.migrate(slot, &Overrides::default())?;
                    } else if let Some(overrides) = overrides.get(&slot) {
                        rt.migrate(slot, overrides)?;
                    }
                }
                if is_definition {
                    rt.apply_class_defaults(object, &definition.defaults)?;
                    rt.load_config(object)?;
                } else if let Some(load) = rt.services.load_config {
                    load(rt, object, &|property| {
                        !old_properties.contains(property) && new_properties.contains(property)
                    })?;
                }
            }
            Ok(class)
        })
    }

    /// Lets a parent's functions change in ways that this class's would not fit. The caller then
    /// redefines both, or rolls back.
    #[doc(hidden)]
    pub fn forget_own_functions(&mut self, class: ClassId) {
        let declared = &mut self.classes.all[class.index()].declared;
        let old =
            (std::mem::take(&mut declared.functions), std::mem::take(&mut declared.interfaces));
        self.on_rollback(move |rt| {
            let declared = &mut rt.classes.all[class.index()].declared;
            (declared.functions, declared.interfaces) = old;
        });
    }

    fn notify_of_redefinition(&mut self, objects: Vec<Obj>) {
        for object in objects {
            if self.is_valid(object)
                && let Err(error) = self.run_hook(&crate::hooks::POST_REDEFINE, object)
            {
                tracing::warn!("{error}");
            }
        }
    }

    /// The class and its subclasses as they would be, parents first.
    fn relink(&self, class: ClassId, definition: &ClassBuilder) -> Result<Vec<Class>> {
        let (declared, old, parent) =
            (definition.declared(self)?, &self[class], &self[definition.parent]);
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
        if !std::ptr::eq(parent.native, old.native) {
            bail!(
                InvalidOperation,
                "`{}` must keep its native base `{}`",
                old.path,
                old.native.info.path
            );
        }
        let mut family = old.family.clone();
        family.sort_by_key(|&id| self[id].chain.len());
        let mut relinked = vec![Class::derive(class, old.path.clone(), Some(parent), declared)?];
        for &id in &family[1..] {
            let parent = relinked.iter().find(|parent| Some(parent.id) == self[id].parent());
            let mut declared = self[id].declared.clone();
            // A later file can show that a stand-in's property is its parent's.
            if let Some(parent) =
                parent.filter(|_| declared.flags.contains(crate::ClassFlags::STAND_IN))
            {
                declared.properties.retain(|own| {
                    parent.properties.iter().all(|theirs| theirs.name() != own.name())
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

    fn slots_of(&self, class: ClassId) -> impl Iterator<Item = Slot> {
        self.table.words_of(class.index).flat_map(|(word, mask)| slots_in(word, mask))
    }

    /// The living objects of a class and its subclasses, each after its archetype.
    fn objects_by_archetype_depth(&self, class: ClassId) -> Vec<Obj> {
        let slots = self[class]
            .family
            .iter()
            .flat_map(|&id| self.slots_of(id))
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
        let mut overrides = Overrides::default();
        for property in 0..self.class_at(slot).properties.len() {
            let inherits = self.source_of(slot, property).is_some();
            for members in
                if inherits { self.overridden_members(slot, property) } else { vec![Vec::new()] }
            {
                let value =
                    crate::defaults::member(self.table.store.value(slot, property), &members)
                        .to_owned();
                overrides.0.push((self.member_names(slot, property, &members), value));
            }
        }
        overrides
    }

    /// Puts the new classes in place, and gives their objects blank run-time properties.
    fn install(&mut self, relinked: Vec<Class>) -> Result<()> {
        self.on_rollback(|rt| rt.classes.reindex());
        for class in relinked {
            let (id, added) = (class.id, class.added_properties()?);
            let old_added = self[id].added_properties()?;
            // A `Default` or `Clone` of the user's may panic, so both run before anything changes.
            let mut values: Vec<_> = self
                .slots_of(id)
                .map(|slot| (slot, added.as_ref().map(OwnedValue::default_of)))
                .collect();
            values.iter().for_each(|&(slot, _)| self.table.record_write(slot));
            let old_class = std::mem::replace(&mut self.classes.all[id.index()], class);
            self.table.set_added_properties(id.index, added);
            self.exchange_added(&mut values);
            self.on_rollback(move |rt| {
                rt.classes.all[id.index()] = old_class;
                rt.table.set_added_properties(id.index, old_added);
                rt.exchange_added(&mut values);
            });
        }
        self.classes.reindex();
        Ok(())
    }

    /// Exchanges the run-time properties of objects for `values`, and drops none.
    fn exchange_added(&mut self, values: &mut [(Slot, Option<OwnedValue>)]) {
        for (slot, added) in values {
            *added = self.table.store.replace_added(*slot, added.take());
        }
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
                    let template = self.table.find_namesake(archetype, inner);
                    self.repoint_archetype(
                        inner,
                        template.unwrap_or_else(|| self.class_at(inner).default_object().slot()),
                    );
                }
            }
        }
    }

    /// Sets aside the subobjects that the class no longer adds, and creates the new ones.
    fn reconcile_subobjects(
        &mut self,
        object: Obj,
        old: &[(Name, ClassId)],
        overrides: &mut foldhash::HashMap<Slot, Overrides>,
    ) -> Result<()> {
        let (owner, new) = (object.slot(), self.class_at(object.slot()).added_subobjects.clone());
        let mut retired = Vec::new();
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
                    .filter_map(|inner| Some((inner, self.table.find_namesake(new, inner)?))),
            );
        }
        Ok(())
    }

    /// Gives every property of an object its inherited value, with `overrides` on top.
    fn migrate(&mut self, slot: Slot, overrides: &Overrides) -> Result<()> {
        let mut placed = 0;
        for property in 0..self.class_at(slot).properties.len() {
            let mut staged = self.inherit(slot, property)?;
            let class = self.class_at(slot);
            let field = &class.properties[property];
            if self.source_of(slot, property).is_none()
                && class.added_subobjects.iter().any(|added| added.0 == *field.name())
            {
                let subobject =
                    self.table.find_inner(slot, field.name()).map(|inner| self.table.handle(inner));
                staged.as_mut().set(subobject)?;
            }
            let mut applied = Vec::new();
            for (names, value) in overrides
                .0
                .iter()
                .filter(|(names, _)| class.find_property(&names[0]) == Some(property))
            {
                let nested =
                    names[1..].iter().rev().fold(value.as_ref().to_value(), |value, name| {
                        Value::Struct(vec![(name.clone(), value)])
                    });
                let (mut attempt, mut skipped) = (staged.clone(), Vec::new());
                let result =
                    Assignment::lenient(self, &mut skipped).assign(attempt.as_mut(), &nested);
                if result.is_ok() {
                    staged = attempt;
                    applied.push(names);
                }
                for error in skipped.into_iter().chain(result.err()) {
                    tracing::warn!(
                        "{}",
                        error
                            .in_member(&names[0])
                            .in_object(self.path_at(slot))
                            .while_doing("an override was dropped")
                    );
                }
                placed += 1;
            }
            self.write_revertibly(slot, property, staged.as_ref());
            for members in applied
                .into_iter()
                .filter_map(|names| self.member_positions(slot, names))
                .map(|found| found.1)
                .collect::<Vec<_>>()
            {
                self.pin_where_equal(slot, property, &members);
            }
        }
        if placed < overrides.0.len() {
            let class = self.class_at(slot);
            for (names, _) in
                overrides.0.iter().filter(|(names, _)| class.find_property(&names[0]).is_none())
            {
                tracing::warn!(
                    "{}: an override was dropped: the property `{}` is gone",
                    self.path_at(slot),
                    names[0]
                );
            }
        }
        Ok(())
    }
}
