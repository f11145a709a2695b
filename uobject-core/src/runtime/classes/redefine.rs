//! Changing a run-time class under its live objects.

use crate::base::{ClassFlags, ClassId, Obj, ObjectFlags, Result, Slot};
use crate::class::{Class, ClassBuilder};
use crate::reflect::OwnedValue;
use crate::runtime::{Runtime, is_running_user_code};
use crate::{bail, error};

impl Runtime {
    /// Replaces the definition of the run-time class at the same path, and migrates its objects
    /// and those of its subclasses.
    ///
    /// Handles stay valid. Overrides stay, converted if their type changed; one that has no place
    /// any more is kept as a load would keep it, and returns with its place. The class's own default object is reset to the new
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
        let before: Vec<_> = objects.iter().map(|&it| (it, self.before_redefinition(it))).collect();
        self.postpone_migrations(&self[class].family.clone());
        self.atomically(|rt| {
            // Asked for first, so that it runs last, when the subobjects that were set aside are garbage.
            rt.on_commit(|rt| rt.notify_of_redefinition(objects));
            rt.install(relinked);
            rt.keep_removed_parts_for_rollback();

            rt.repoint_archetype(
                default_object.slot(),
                rt[definition.parent].default_object().slot(),
            );
            for (object, before) in before {
                rt.migrate_object(object, before, Some(object) == reset)?;
                if Some(object) == reset {
                    rt.apply_class_defaults(object, &definition.defaults)?;
                    rt.load_config(object)?;
                }
            }
            let mut holders = rt.follow_removed_parts();
            holders.retain(|&it| !rt.is_a(it, class));
            rt.on_commit(|rt| rt.notify_of_redefinition(holders));
            Ok(class)
        })
    }

    /// Grows with each redefinition. What is known by the positions of properties holds until it does.
    #[inline]
    pub fn redefinition_count(&self) -> u64 {
        self.classes.redefinitions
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
}
