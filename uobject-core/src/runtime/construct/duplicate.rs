//! Copying whole trees of objects.
//!
//! Each copy is constructed as its source was, so that it has the same subobjects. Only when all
//! exist do they take their sources' values, since any of them may refer to any other.

use crate::base::{Bitmap, ClassId, Name, Obj, ObjectFlags, PropertyFlags, Result, Slot, SlotMap};
use crate::reflect::Edge;
use crate::runtime::{Heap, Options, POST_DUPLICATE, POST_LOAD, Runtime};
use crate::store::{NewName, SpawnParams, State};

/// What a reference that leads out of the copied trees is to become.
pub(crate) type Outside<'a> = &'a mut dyn FnMut(&Runtime, Obj) -> Option<Obj>;

/// What each reference becomes in the copies.
struct Targets<'a> {
    copy_of: &'a SlotMap<Option<Obj>>,
    outside: Outside<'a>,
    /// What `outside` has said so far.
    answers: foldhash::HashMap<Obj, Option<Obj>>,
}

impl Targets<'_> {
    /// `None` if `outside` has yet to be asked.
    #[inline(always)]
    fn known(&self, target: Obj, is_allocated: impl Fn(Obj) -> bool) -> Option<Option<Obj>> {
        let copy = self.copy_of.get(target.slot()).filter(|_| is_allocated(target));
        copy.map(Some).or_else(|| self.answers.get(&target).copied())
    }

    fn find(&mut self, rt: &Runtime, target: Obj) -> Option<Obj> {
        let known = self.known(target, |it| rt.table.store.holds(it));
        known.unwrap_or_else(|| *self.answers.entry(target).or_insert((self.outside)(rt, target)))
    }
}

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
            self.view_at(root).descendants().for_each(|it| sources.push(it.slot()));
        }
        self.atomically(|rt| {
            let before = rt.table.allocations();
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
            let mut targets = Targets { copy_of: &copy_of, outside, answers: Default::default() };
            for (position, (&source, copy)) in sources.iter().zip(&copies).enumerate() {
                Heap(rt).prefetch_ahead(&sources[position..], |&it| it);
                Heap(rt).prefetch_ahead(&copies[position..], |it| it.slot());
                rt.copy_data(source, rt.slot(*copy)?, &mut targets);
            }
            if rt.table.allocations() - before > copies.len() as u64 {
                rt.retire_parts_without_source(&copies);
            }
            let mut with_hook = Vec::new();
            for &copy in &copies {
                let class = rt.class_at(copy.slot());
                if !class.implementations(&POST_DUPLICATE).is_empty() {
                    with_hook.push(copy);
                }
                if !class.plan().with_named_targets().is_empty() {
                    rt.retarget_to_copies(copy.slot(), &copy_of);
                }
            }
            for &copy in with_hook.iter().rev() {
                POST_DUPLICATE.run(rt, copy)?;
            }
            for &copy in copies.iter().rev() {
                POST_LOAD.run(rt, copy)?;
            }
            Ok(copies)
        })
    }

    /// Construction has made them, and their sources have been destroyed.
    fn retire_parts_without_source(&mut self, copies: &[Obj]) {
        let mut is_copy = Bitmap::default();
        copies.iter().for_each(|it| is_copy.insert(it.slot()));
        let inners = copies.iter().flat_map(|it| self.table.inners(it.slot()));
        let unwanted: Vec<_> =
            inners.filter(|&it| !is_copy.contains(it) && self.is_copied_part(it)).collect();
        unwanted.into_iter().for_each(|part| self.retire(part));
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

    fn copy_data(&mut self, source: Slot, copy: Slot, targets: &mut Targets<'_>) {
        if !self.table.is_in_defaults(source) {
            let archetype = self.table.archetype(source);
            let archetype = targets.copy_of.get(archetype).map_or(archetype, Obj::slot);
            let flags = (self.table.flags(copy) - ObjectFlags::SETTABLE)
                | (self.table.flags(source) & ObjectFlags::SETTABLE);
            if (archetype, flags) != (self.table.archetype(copy), self.table.flags(copy)) {
                self.table.set_archetype(copy, archetype);
                self.table.set_flags(copy, flags);
            }
        }
        let unknown = self.copy_values(source, copy, targets);
        // Not `any`: the second pass needs the answer for every target.
        if unknown.into_iter().filter(|&it| targets.find(self, it) != Some(it)).count() > 0 {
            self.copy_values(source, copy, targets);
        }
        if let Some(mut side) = self.table.side(source).cloned() {
            side.external_package = None;
            side.map_handles(&mut |target| targets.find(self, target));
            self.table.replace_side_contents(copy, side);
            self.derive_guid(source, copy);
        }
    }

    /// Gives the targets that it has had to leave as they are, since asking takes the runtime.
    #[inline(always)]
    fn copy_values(&mut self, source: Slot, copy: Slot, targets: &Targets<'_>) -> Vec<Obj> {
        let (mut own, values, class_of) =
            self.table.store.properties_and_classes(copy, Some(source));
        let (values, mut unknown) = (values.expect("a copy is not its source"), Vec::new());
        own.duplicate_from(values);
        for leaf in values.plan().with_transient_parts().iter() {
            if !values.plan().leaves()[leaf].flags().intersects(PropertyFlags::NOT_DUPLICATED) {
                own.leaf_mut(leaf).reset_transient_members();
            }
        }
        own.map_all_handles(
            #[inline(always)]
            |Edge { target, flags, .. }| {
                if flags.intersects(PropertyFlags::NOT_DUPLICATED) {
                    return Some(target);
                }
                let known = targets.known(target, |it| class_of(it).is_some());
                known.unwrap_or_else(|| Some(*unknown.push_mut(target)))
            },
        );
        unknown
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
