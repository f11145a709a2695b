//! Runs of exports that differ only in name and data. The first takes the usual way, and what that
//! has found out holds for the rest.

use super::linked::{Linked, Mode, Status};
use super::linker::{Linker, Node};
use super::plan::Plan;
use crate::format::{Export, PackageFile, Reader, Ref, Tags};
use std::ops::Range;
use uobject_core::internal::{MIGRATE, NewName, ObjectName, SERIALIZE, Slot};
use uobject_core::{ClassId, Obj, ObjectFlags, Result, Runtime};

#[inline(always)]
fn name_of(file: &PackageFile, export: &Export) -> NewName {
    match file.name_of(export) {
        ObjectName::Numbered(_, number) => NewName::Numbered(number),
        ObjectName::Given(name) => NewName::Given(name.clone()),
    }
}

/// Loads data that is nothing but changed numbers. After `None` the usual way can read it again.
#[inline(always)]
fn load_numbers(rt: &mut Runtime, slot: Slot, plan: &Plan, mut reader: Reader<'_>) -> Option<()> {
    let mut own = rt.table.store.numbers_mut(slot);
    let mut present = Tags::present(&mut reader, plan.is_masked, plan.steps.len()).ok()?;
    while let Some(step) = present.next(&mut reader).ok()? {
        let (property, numbers) = plan.steps[step].numbers.as_ref()?;
        reader = numbers.read(own.get_mut(*property)?, plan.is_masked, reader)?;
    }
    reader.0.is_empty().then_some(())
}

/// Whether no hook runs before every export of the batch has its data.
pub(super) fn has_no_early_hooks(rt: &Runtime, batch: &[Linked]) -> bool {
    let is_quiet = |class: ClassId| {
        rt.would_only_copy(class)
            && rt[class].implementations(&MIGRATE).is_empty()
            && rt[class].implementations(&SERIALIZE).is_empty()
    };
    // A template can bring subobjects of other classes, and the objects that a reload replaces have hooks too.
    batch.iter().all(|linked| {
        linked.mode == Mode::Load
            && linked.file.summary.definitions.is_empty()
            && linked.classes.iter().all(|class| class.id.is_some_and(is_quiet))
            && linked.file.exports.iter().all(|export| export.template == Ref::None)
    })
}

impl Linker {
    /// Constructs the pending exports in `positions` for as long as they are like the one before, if
    /// that was made from nothing among siblings that are all ours. Gives the position after them.
    pub(super) fn construct_alike(
        &mut self,
        rt: &mut Runtime,
        positions: Range<usize>,
    ) -> Result<usize> {
        let before = self.pending[positions.start - 1];
        let linked = &self.batch[before.0 as usize];
        let model = linked.file.exports[before.1 as usize].clone();
        let own = &linked.classes[model.class as usize];
        let is_plain = model.outer == Ref::Package
            && model.template == Ref::None
            && own.keeps_name
            && self.to_define.is_empty();
        let made = linked.objects[before.1 as usize]
            .filter(|made| is_plain && self.among_our_own.contains(made.slot()));
        let (Some(mut last), Some(class), outer) = (made, own.id, linked.package) else {
            return Ok(positions.start);
        };
        // A constructor may have made a sibling, or killed the package.
        let is_newest = |rt: &Runtime, last: Slot| {
            rt.is_valid(outer) && rt.table.last_inner(outer.slot()) == last
        };
        let file = linked.file.clone();
        let alike = |node: Node| {
            let export = file.exports.get(node.1 as usize).filter(|_| node.0 == before.0)?;
            let is_alike = (export.class, export.flags, export.outer, export.template)
                == (model.class, model.flags, Ref::Package, Ref::None);
            is_alike.then_some(export)
        };
        let (mut position, flags) = (positions.start, model.flags | ObjectFlags::LOADED);
        if positions.is_empty()
            || alike(self.pending[position]).is_none()
            || !is_newest(rt, last.slot())
        {
            return Ok(position);
        }

        if rt.would_only_copy(class) {
            let start = self.pending[position];
            let run = self.pending[positions.clone()]
                .iter()
                .zip(start.1..)
                .take_while(|&(&node, export)| node == (start.0, export) && alike(node).is_some());
            let exports = &file.exports[start.1 as usize..][..run.count()];
            let plan = self.plan_for_numbers(rt, before, class);
            last = self
                .create_copies(rt, (class, flags, plan), start, exports)
                .map_err(|error| self.place(rt, start, error))?;
            position += exports.len();
        }

        while let Some(&node) = self.pending[..positions.end].get(position)
            && let Some(export) = alike(node).filter(|_| is_newest(rt, last.slot()))
        {
            last = rt
                .create_loaded(class, (outer.slot(), name_of(&file, export)), None, flags, None)
                .map_err(|error| self.place(rt, node, error))?;
            self.among_our_own.insert(last.slot());
            self.adopt(rt, last.slot());
            self.enter(rt, node, last);
            position += 1;
        }
        Ok(position)
    }

    /// Makes the objects of `exports`, which start at this node, and gives the last. With a `plan`
    /// they get their numbers at once, while they are still in the cache.
    fn create_copies(
        &mut self,
        rt: &mut Runtime,
        (class, flags, plan): (ClassId, ObjectFlags, Option<usize>),
        (package, start): Node,
        exports: &[Export],
    ) -> Result<Obj> {
        let (linked, plan) =
            (&mut self.batch[package as usize], plan.map(|plan| &self.plans.all[plan]));
        let (file, first, fresh) = (&*linked.file, self.objects.len(), self.fresh.len());
        let (objects, filled) = (&mut self.objects, &mut self.filled);
        let names = exports.iter().map(|export| (name_of(file, export), export));
        rt.create_loaded_copies(
            (class, linked.package.slot()),
            flags,
            names,
            |rt, made, export| {
                if plan
                    .and_then(|plan| load_numbers(rt, made.slot(), plan, file.data_of(export)))
                    .is_some()
                {
                    let position = fresh + objects.len() - first;
                    match filled.back_mut() {
                        Some(run) if run.end == position => run.end += 1,
                        _ => filled.push_back(position..position + 1),
                    }
                }
                objects.push(made);
            },
        )?;
        let (made, places) =
            (&self.objects[first..], start as usize..start as usize + exports.len());
        linked.status[places.clone()].fill(Status::Fresh);
        linked.objects[places].iter_mut().zip(made).for_each(|(own, &object)| *own = Some(object));
        self.fresh.extend((start..start + exports.len() as u32).map(|export| (package, export)));
        for (object, export) in made.iter().zip(start..).filter(|_| !file.guids.is_empty()) {
            file.guids
                .get(&export)
                .into_iter()
                .for_each(|&guid| rt.table.set_guid(object.slot(), guid));
        }
        for neighbours in
            made.chunk_by(|a, b| a.slot().word_and_bit().0 == b.slot().word_and_bit().0)
        {
            let mask =
                neighbours.iter().fold(0, |mask, object| mask | object.slot().word_and_bit().1);
            for set in [&mut self.among_our_own, &mut self.in_this_round, &mut self.touched] {
                *set.word_mut(neighbours[0].slot().word_and_bit().0) |= mask;
            }
        }
        let last = made[made.len() - 1];
        self.hide_from(rt, first);
        Ok(last)
    }

    /// `None` if there is more to such exports than their values, or a hook could meet them before their
    /// turn. A plan's error is left for that.
    fn plan_for_numbers(
        &mut self,
        rt: &Runtime,
        (package, export): Node,
        class: ClassId,
    ) -> Option<usize> {
        let linked = &self.batch[package as usize];
        let export = &linked.file.exports[export as usize];
        let plan =
            self.plans.find(rt, (package, linked), export, &rt[class], &self.redirects).ok()?;
        (self.has_no_early_hooks && !self.plans.all[plan].needs_finishing()).then_some(plan)
    }

    /// The first of `positions` whose export did not get its data as it was made.
    pub(super) fn skip_filled(&mut self, positions: Range<usize>) -> usize {
        while self.filled.pop_front_if(|run| run.end <= positions.start).is_some() {}
        let run = self.filled.front().filter(|run| run.start <= positions.start);
        run.map_or(positions.start, |run| run.end.min(positions.end))
    }

    /// Loads the exports in `positions` for as long as they have the plan of the one before, and
    /// nothing but changed numbers. Gives the position after them.
    pub(super) fn load_numbers_alike(
        &self,
        rt: &mut Runtime,
        plan: usize,
        positions: Range<usize>,
    ) -> usize {
        let (plan, before) = (&self.plans.all[plan], self.fresh[positions.start - 1]);
        let linked = &self.batch[before.0 as usize];
        let classes = |rt: &Runtime, export: u32| {
            let slot = rt.slot(linked.objects[export as usize]?).ok()?;
            Some((slot, (linked.file.exports[export as usize].class, rt.table.class_index(slot))))
        };
        let Some((_, model)) = classes(rt, before.1).filter(|_| !plan.needs_finishing()) else {
            return positions.start;
        };
        let mut load = |(package, export): Node| {
            let (slot, _) = (package == before.0)
                .then(|| classes(rt, export))?
                .filter(|found| found.1 == model)?;
            load_numbers(rt, slot, plan, linked.file.data_of(&linked.file.exports[export as usize]))
        };
        let next_filled = self.filled.front().map_or(usize::MAX, |run| run.start);
        let end = positions.end.min(self.first_round_end).min(next_filled).max(positions.start);
        (positions.start..end).find(|&position| load(self.fresh[position]).is_none()).unwrap_or(end)
    }
}
