//! Copying whole trees of objects.
//!
//! Each copy is constructed as its source was, so that it has the same subobjects. Only when all
//! exist do they take their sources' values, since any of them may refer to any other.

use crate::base::{Bitmap, ClassId, Name, Obj, ObjectFlags, PropertyFlags, Result, Slot, SlotMap};
use crate::runtime::{HandleChanges, Options, POST_DUPLICATE, POST_LOAD, Runtime};
use crate::store::{NewName, SpawnParams, State};

/// What a reference that leads out of the copied trees is to become.
pub(crate) type Outside<'a> = &'a mut dyn FnMut(&Runtime, Obj) -> Option<Obj>;

/// Duplication.
impl Runtime {
    /// Copies an object and all inside it, into the same outer under a generated name.
    ///
    /// References of any kind into the source's tree become references to the copies; all others are
    /// shared. `transient` and `duplicate_transient` properties keep what construction gave them.
    #[doc(alias("DuplicateObject"))]
    pub fn duplicate_object<T: ?Sized>(&mut self, source: Obj<T>) -> Result<Obj<T>> {
        let slot = self.valid_slot(source)?;
        let outer = self.table.outer(slot).some().filter(|_| !self.table.is_in_defaults(slot));
        self.duplicate_object_into(
            source,
            outer.map_or(self.transient_package().erase(), |outer| self.table.handle(outer)),
            None,
        )
    }

    /// As [`duplicate_object`](Self::duplicate_object), into `outer`, and with a name if one is given.
    pub fn duplicate_object_into<T: ?Sized, U: ?Sized>(
        &mut self,
        source: Obj<T>,
        outer: Obj<U>,
        name: Option<&str>,
    ) -> Result<Obj<T>> {
        let tree = (source.erase(), outer.erase(), name.map(Name::new));
        Ok(self.duplicate_trees(&[tree], &mut |_, target| Some(target))?[0].retype())
    }

    /// Copies each source into its outer, and gives every copy, each before its inners.
    pub(crate) fn duplicate_trees(
        &mut self,
        trees: &[(Obj, Obj, Option<Name>)],
        outside: Outside<'_>,
    ) -> Result<Vec<Obj>> {
        let (mut sources, mut roots) = (Vec::new(), Vec::new());
        for (source, outer, name) in trees {
            let root = self.valid_slot(*source)?;
            roots.push((sources.len(), self.valid_slot(*outer)?, name));
            sources.push(root);
            sources.extend(self.table.descendants(root).filter(|&slot| self.table.is_living(slot)));
        }
        self.atomically(|rt| {
            let mut copy_of = SlotMap::<Option<Obj>>::default();
            let mut copies = Vec::with_capacity(sources.len());
            let (mut roots, mut only_copies) = (roots.into_iter().peekable(), Bitmap::default());
            for (position, &source) in sources.iter().enumerate() {
                let copy = match roots.next_if(|top| top.0 == position) {
                    Some((_, outer, name)) => {
                        let (class, template, flags) = rt.duplicate_params(source);
                        rt.create_checked(
                            class,
                            outer,
                            (name.clone(), false),
                            template,
                            flags,
                            Options::default(),
                        )?
                    }
                    None => {
                        let outer =
                            copy_of.get(rt.table.outer(source)).expect("an outer comes first");
                        rt.construct_inner_duplicate(
                            source,
                            rt.valid_slot(outer)?,
                            &mut only_copies,
                        )?
                    }
                };
                copy_of.set(source, Some(copy));
                copies.push(copy);
            }
            for (&source, copy) in sources.iter().zip(&copies) {
                rt.copy_data(source, rt.slot(*copy)?, &copy_of, outside);
            }
            let mut is_copy = Bitmap::default();
            copies.iter().for_each(|it| is_copy.insert(it.slot()));
            let inners = copies.iter().flat_map(|it| rt.table.inners(it.slot()));
            // Construction has made them, and their sources have been destroyed.
            let unwanted: Vec<_> =
                inners.filter(|&it| !is_copy.contains(it) && rt.is_copied_part(it)).collect();
            unwanted.into_iter().for_each(|part| rt.retire(part));
            for copy in &copies {
                if !rt.class_at(copy.slot()).plan().with_named_targets().is_empty() {
                    rt.retarget_to_copies(copy.slot(), &copy_of);
                }
            }
            for hook in [&POST_DUPLICATE, &POST_LOAD] {
                copies.iter().rev().try_for_each(|&copy| hook.run(rt, copy))?;
            }
            Ok(copies)
        })
    }

    fn is_copied_part(&self, slot: Slot) -> bool {
        let flags = self.table.flags(slot);
        !flags.contains(ObjectFlags::TRANSIENT)
            && (flags.contains(ObjectFlags::DEFAULT_SUBOBJECT) || self.is_instanced_subobject(slot))
    }

    /// The class, template and flags of a copy.
    #[inline]
    fn duplicate_params(&self, source: Slot) -> (ClassId, Option<Slot>, ObjectFlags) {
        let (template, flags) = match self.table.is_in_defaults(source) {
            true => (source, ObjectFlags::empty()),
            false => {
                (self.table.archetype(source), self.table.flags(source) & ObjectFlags::SETTABLE)
            }
        };
        let class = self.class_at(source);
        let is_related = |&template: &Slot| {
            class.derives_from(self.class_at(template))
                || self.class_at(template).derives_from(class)
        };
        (
            class.id(),
            template
                .some()
                .filter(|&template| Some(template) != class.default_object.map(Obj::slot))
                .filter(is_related),
            flags,
        )
    }

    /// `only_copies` has the copies whose older siblings are all copies too. No name can be in the
    /// way of the next one there, which spares a large level an index of its names.
    fn construct_inner_duplicate(
        &mut self,
        source: Slot,
        outer: Slot,
        only_copies: &mut Bitmap,
    ) -> Result<Obj> {
        let is_free =
            self.table.last_inner(outer).some().is_none_or(|last| only_copies.contains(last));
        match (!is_free).then(|| self.table.find_same_name(outer, source)).flatten() {
            Some(made) if self.table.class_index(made) == self.table.class_index(source) => {
                return Ok(self.table.handle(made));
            }
            Some(made) => self.table.relocate(made, outer, NewName::Generated),
            None => {}
        }
        let (class, template, flags) = self.duplicate_params(source);
        let archetype = self.check_creation(class, outer, template)?;
        let params = SpawnParams {
            outer,
            name: NewName::SameAs(source),
            archetype,
            flags,
            state: State::empty(),
        };
        let copy = self.construct_now(class, params, None, Options::default())?;
        only_copies.set(copy.slot(), is_free);
        Ok(copy)
    }

    fn copy_data(
        &mut self,
        source: Slot,
        copy: Slot,
        copy_of: &SlotMap<Option<Obj>>,
        outside: Outside<'_>,
    ) {
        if !self.table.is_in_defaults(source) {
            let archetype = self.table.archetype(source);
            let archetype = copy_of.get(archetype).map_or(archetype, Obj::slot);
            let flags = (self.table.flags(copy) - ObjectFlags::SETTABLE)
                | (self.table.flags(source) & ObjectFlags::SETTABLE);
            if (archetype, flags) != (self.table.archetype(copy), self.table.flags(copy)) {
                self.table.set_archetype(copy, archetype);
                self.table.set_flags(copy, flags);
            }
        }
        let mut remap = |rt: &Self, target: Obj| match copy_of.get(target.slot()) {
            Some(copy) if rt.table.store.holds(target) => Some(copy),
            _ => outside(rt, target),
        };
        let (values, mut changes) = (self.table.store.properties(source), HandleChanges::default());
        values.visit_handles(values.plan().with_handles(), |leaf, edge| {
            if !edge.flags.intersects(PropertyFlags::NOT_DUPLICATED) {
                changes.note(leaf, edge, remap(self, edge.target));
            }
        });
        let (mut own, values) = self.table.store.properties_pair(copy, source);
        own.duplicate_from(values);
        for leaf in values.plan().with_transient_parts().iter() {
            if !values.plan().leaves()[leaf].flags().intersects(PropertyFlags::NOT_DUPLICATED) {
                own.leaf_mut(leaf).reset_transient_members();
            }
        }
        changes.apply(&mut own);
        if let Some(mut side) = self.table.side(source).cloned() {
            side.external_package = None;
            side.map_handles(&mut |target| remap(self, target));
            self.table.replace_side_contents(copy, side);
            self.derive_guid(source, copy);
        }
    }

    pub(super) fn take_transients_from_defaults(&mut self, slot: Slot) -> Result<()> {
        let (class, plan) = (self.class_at(slot), self.class_at(slot).layout.plan().clone());
        let is_default = |&source: &Slot| {
            self.table.is_in_defaults(source) && self.class_at(source).id() == class.id()
        };
        let source =
            self.archetypes(slot).find(is_default).unwrap_or(class.default_object().slot());
        for index in plan.with_transient_parts().iter() {
            let leaf = &plan.leaves()[index];
            if leaf.flags().intersects(PropertyFlags::NOT_DUPLICATED) {
                let default = self.inherit_from(slot, leaf.property(), source)?;
                self.table
                    .store
                    .properties_mut(slot)
                    .leaf_mut(index)
                    .copy_from(leaf.within(default.as_ref()));
            } else {
                self.table.store.properties_mut(slot).leaf_mut(index).reset_transient_members();
            }
        }
        Ok(())
    }
}
