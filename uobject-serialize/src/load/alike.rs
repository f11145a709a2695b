//! Runs of exports that differ only in name and data. The first takes the usual way, and what that
//! has found out holds for the rest.

use super::linker::{Linker, Node};
use crate::format::{Export, Ref, Tags};
use std::ops::Range;
use uobject_core::internal::{NewName, ObjectName};
use uobject_core::{ObjectFlags, Result, Runtime};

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
        let model = &linked.file.exports[before.1 as usize];
        let (own, stored_class) = (&linked.classes[model.class as usize], model.class);
        let is_plain = model.outer == Ref::Package
            && model.template == Ref::None
            && own.keeps_name
            && self.to_define.is_empty();
        let made = linked.objects[before.1 as usize]
            .filter(|made| is_plain && self.among_our_own.contains(made.slot()));
        let (Some(mut last), Some(class), outer) = (made, own.id, linked.package) else {
            return Ok(positions.start);
        };
        let file = linked.file.clone();
        for position in positions.clone() {
            let node = self.pending[position];
            let is_alike = |export: &&Export| {
                (export.class, export.outer, export.template)
                    == (stored_class, Ref::Package, Ref::None)
            };
            let Some(export) =
                file.exports.get(node.1 as usize).filter(|_| node.0 == before.0).filter(is_alike)
            else {
                return Ok(position);
            };
            // A constructor may have made a sibling, or killed the package.
            if !rt.is_valid(outer) || rt.table.last_inner(outer.slot()) != last.slot() {
                return Ok(position);
            }
            let name = match file.name_of(export) {
                ObjectName::Numbered(_, number) => NewName::Numbered(number),
                ObjectName::Given(name) => NewName::Given(name.clone()),
            };
            last = rt
                .create_loaded(
                    class,
                    (outer.slot(), name),
                    None,
                    export.flags | ObjectFlags::LOADED,
                    None,
                )
                .map_err(|error| self.place(rt, node, error))?;
            self.among_our_own.insert(last.slot());
            self.adopt(rt, last.slot());
            self.enter(rt, node, last);
        }
        Ok(positions.end)
    }

    /// Loads the exports in `positions` for as long as they have the plan of the one before, and
    /// nothing but changed numbers. Gives the position after them. Reading one again does no harm.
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
            let mut reader = linked.file.data_of(&linked.file.exports[export as usize]);
            let mut present = Tags::present(&mut reader, plan.is_masked, plan.steps.len()).ok()?;
            while let Some(step) = present.next(&mut reader).ok()? {
                let (property, numbers) = plan.steps[step].numbers.as_ref()?;
                let bytes = rt.table.store.value_mut(slot, *property).number_bytes()?;
                numbers
                    .read(bytes, plan.is_masked, &mut reader)
                    .ok()
                    .filter(|may_need_pin| !may_need_pin)?;
            }
            reader.finish().ok()
        };
        let end = positions.end.min(self.first_round_end).max(positions.start);
        (positions.start..end).find(|&position| load(self.fresh[position]).is_none()).unwrap_or(end)
    }
}
