//! The steps of construction, in their order.

use super::{InstancingGraph, Pending, Stage};
use crate::class::{DefaultValue, split_class_path};
use crate::hooks::{CONSTRUCT, POST_INIT_PROPERTIES};
use crate::table::{Birth, NewName, State};
use crate::{ClassFlags, ClassId, Obj, ObjectFlags, Package, Result, Runtime, Slot, bail};

#[derive(Default)]
pub(super) struct Options<'a> {
    pub(super) graph: Option<&'a mut InstancingGraph>,
    pub(super) transients_from_defaults: bool,
    pub(super) external_package: Option<Obj<Package>>,
}

impl Runtime {
    /// Takes an object and its subobjects through every step. The caller rolls back.
    #[inline]
    pub(super) fn create(
        &mut self,
        class: ClassId,
        birth: Birth,
        replaced: Option<Slot>,
        options: Options<'_>,
    ) -> Result<Obj> {
        let first = self.construction.pending.len();
        let object = self.start(class, birth, replaced);
        if options.external_package.is_some() {
            self.table.annex_mut(object.slot()).external_package = options.external_package;
        }
        self.run_constructors(object)?;
        self.settle(first, options.graph.as_deref())?;
        if options.transients_from_defaults {
            for position in first..self.construction.pending.len() {
                self.take_transients_from_defaults(
                    self.construction.pending[position].object.slot(),
                )?;
            }
        }
        let copies = options.graph.is_some().then(|| self.copies_since(first));
        self.finish(first)?;
        if let (Some(graph), Some(copies)) = (options.graph, copies) {
            graph.0.extend(copies);
        }
        Ok(object)
    }

    /// Whether every step but the copy of the archetype's properties would find nothing to do.
    #[inline(always)]
    pub(super) fn is_only_copied(&self, class: ClassId, archetype: Slot) -> bool {
        let class = &self.classes.all[class.index()];
        class.is_only_copied
            && self.table.class_index(archetype) == class.id().index
            && (class.with_handles.is_empty() || !self.table.store.may_refer(archetype))
    }

    #[inline(always)]
    pub(super) fn create_by_copying(&mut self, class: ClassId, birth: Birth) -> Obj {
        /// A `Clone` or `Hash` of the user's may panic in the copy.
        struct Unfinished<'a>(&'a mut Runtime, Slot);

        impl Drop for Unfinished<'_> {
            fn drop(&mut self) {
                self.0.table.free(self.1);
            }
        }

        let (archetype, count) =
            (birth.archetype, self.classes.all[class.index()].properties().len());
        let object = self.table.allocate(class.index, birth);
        let guard = Unfinished(self, object.slot());
        if cfg!(debug_assertions) {
            guard.0.check_first_values(object.slot());
        }
        guard.0.table.store.copy_properties(object.slot(), archetype, count);
        std::mem::forget(guard);
        self.note_created(object);
        object
    }

    fn copies_since(&self, first: usize) -> Vec<(Obj, Obj)> {
        let pairs = self.construction.pending[first..]
            .iter()
            .map(|pending| (self.table.archetype(pending.object.slot()), pending.object));
        pairs
            .filter(|&(source, _)| !self.table.is_in_defaults(source))
            .map(|(source, copy)| (self.table.handle(source), copy))
            .collect()
    }

    /// Gives an object its slot and its field defaults.
    #[inline(always)]
    pub(super) fn start(
        &mut self,
        class: ClassId,
        mut birth: Birth,
        replaced: Option<Slot>,
    ) -> Obj {
        let stage = if birth.state.contains(State::DEFINED_BY_CONSTRUCTORS) {
            Stage::Instanced
        } else {
            Stage::Constructed
        };
        birth.state |= State::UNDER_CONSTRUCTION;
        let object = match replaced {
            Some(old) => self.replace(old, &birth),
            None => self.allocate(class, birth),
        };
        self.construction.pending.push(Pending { object, stage, is_new: true });
        object
    }

    /// Runs `construct` for each native class, then adds the subobjects of each run-time one.
    #[inline]
    pub(super) fn run_constructors(&mut self, object: Obj) -> Result<()> {
        self.run_hook(&CONSTRUCT, object)?;
        if cfg!(debug_assertions) {
            self.check_first_values(object.slot());
        }
        for position in 0..self.class_at(object.slot()).added_subobjects.len() {
            let (name, class) = self.class_at(object.slot()).added_subobjects[position].clone();
            let subobject = self.create_subobject(object, &name, class, false)?;
            let property = self.class_at(object.slot()).require_property(&name)?;
            self.table.store.value_mut(object.slot(), property).set(subobject)?;
        }
        Ok(())
    }

    /// Copies the archetypes' properties into the pending objects from `first` on, loads their
    /// config, and instances their subobjects.
    #[inline]
    pub(super) fn settle(&mut self, first: usize, graph: Option<&InstancingGraph>) -> Result<()> {
        // Instancing adds to the list, which keeps this a loop however deep subobjects nest.
        let mut start = first;
        while start < self.construction.pending.len() {
            let batch = start..self.construction.pending.len();
            start = batch.end;
            for position in batch.clone() {
                if let Some(object) = self.advance(position, Stage::Constructed, Stage::Copied) {
                    self.copy_from_archetype(object.slot());
                }
            }
            for position in batch.clone() {
                let Pending { object, stage, .. } = self.construction.pending[position];
                if stage == Stage::Copied && self.reads_own_config(object.slot()) {
                    self.load_config(object)?;
                }
            }
            for position in batch {
                if let Some(object) = self.advance(position, Stage::Copied, Stage::Instanced) {
                    self.instance_subobjects(object.slot(), graph)?;
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn advance(&mut self, position: usize, from: Stage, to: Stage) -> Option<Obj> {
        let pending = &mut self.construction.pending[position];
        (pending.stage == from).then(|| {
            pending.stage = to;
            pending.object
        })
    }

    #[inline]
    fn reads_own_config(&self, slot: Slot) -> bool {
        self.class_at(slot).flags().contains(ClassFlags::PER_OBJECT_CONFIG)
            && !self.table.flags(slot).contains(ObjectFlags::CLASS_DEFAULT)
    }

    #[inline]
    fn copy_from_archetype(&mut self, slot: Slot) {
        let (class, archetype) = (self.class_at(slot), self.table.archetype(slot));
        if class.id().index == self.table.class_index(archetype) {
            return self.table.store.copy_properties(slot, archetype, class.properties().len());
        }
        let (count, shared) =
            (class.properties().len(), self.shared_property_count(class, self.class_at(archetype)));
        if shared < count {
            self.table.store.copy_properties(slot, class.default_object().slot(), count);
        }
        self.table.store.copy_properties(slot, archetype, shared);
    }

    /// Runs `post_init_properties` on the pending objects from `first` on, subobjects before their owners.
    #[inline]
    pub(super) fn finish(&mut self, first: usize) -> Result<()> {
        let (table, pending) = (&self.table, &mut self.construction.pending[first..]);
        if let [owner, parts @ ..] = pending
            && parts.iter().all(|part| table.outer(part.object.slot()) == owner.object.slot())
        {
            pending.rotate_left(1);
        } else {
            self.construction.pending[first..].sort_by_cached_key(|pending| {
                std::cmp::Reverse(table.outers(pending.object.slot()).count())
            });
        }
        for position in first..self.construction.pending.len() {
            let Pending { object, is_new, .. } = self.construction.pending[position];
            if is_new {
                self.run_hook(&POST_INIT_PROPERTIES, object)?;
                self.table.set_state(object.slot(), State::UNDER_CONSTRUCTION, false);
            }
        }
        self.construction.pending.truncate(first);
        Ok(())
    }

    /// The class's default object, which is built now if no one has needed it yet.
    #[inline]
    pub(crate) fn ensure_default_object(&mut self, class: ClassId) -> Result<Obj> {
        match self.checked_class(class)?.default_object {
            Some(object)
                if self
                    .running_hooks
                    .iter()
                    .any(|hook| hook.is_constructor && hook.object == object) =>
            {
                bail!(
                    InvalidOperation,
                    "`{}` contains itself: its constructor needs an object of that very class",
                    self[class].path()
                )
            }
            Some(object) => Ok(object),
            None => self.atomically(|rt| rt.build_default_object(class, &[])),
        }
    }

    #[cold]
    pub(crate) fn build_default_object(
        &mut self,
        class: ClassId,
        defaults: &[(String, DefaultValue)],
    ) -> Result<Obj> {
        let path = self[class].path().clone();
        let parent =
            self[class].parent().map(|parent| self.ensure_default_object(parent)).transpose()?;
        if let Some(built_meanwhile) = self[class].default_object {
            return Ok(built_meanwhile);
        }
        let (package, name) = split_class_path(&path)?;
        let (outer, name) = (self.create_package(package)?.slot(), format!("Default__{name}"));
        if let Some(taken) = self.table.find_inner(outer, &name) {
            bail!(NameTaken, "`{}` exists already", self.path_at(taken));
        }
        let is_native = self[class].is_native();
        let birth = Birth {
            outer,
            name: NewName::Given(name.into()),
            archetype: parent.map_or(Slot::NONE, Obj::slot),
            flags: ObjectFlags::PUBLIC | ObjectFlags::ARCHETYPE | ObjectFlags::CLASS_DEFAULT,
            state: if is_native {
                State::IN_DEFAULTS | State::DEFINED_BY_CONSTRUCTORS
            } else {
                State::IN_DEFAULTS
            },
        };
        let first = self.construction.pending.len();
        let object = self.start(class, birth, None);
        self.classes.all[class.index()].default_object = Some(object);
        let steps = |rt: &mut Self| {
            let outer_choices = std::mem::take(&mut rt.construction.consulted_choices);
            let constructed = rt.run_constructors(object);
            let consulted =
                std::mem::replace(&mut rt.construction.consulted_choices, outer_choices);
            constructed?;
            rt[class].subobject_choices.require_all_consulted(&consulted)?;
            rt.settle(first, None)?;
            rt.apply_class_defaults(object, defaults)?;
            rt.load_config(object)?;
            rt.finish(first)
        };
        steps(self).map_err(|error| error.in_object(&path))?;
        Ok(object)
    }
}
