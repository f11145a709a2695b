//! Empties the references to garbage and to destroyed objects that scanning has found.

use crate::budget::Meter;
use crate::scan::{SLICE, Scanner};
use uobject_core::internal::{Bitmap, Edge, Slot};
use uobject_core::reflect::{ValueMut, ValueRef, View};
use uobject_core::{Obj, PropertyFlags, Runtime};

/// Where the clearing of an object has come to: a property that can hold handles, and an element.
pub(crate) type Position = (usize, usize);

pub(crate) struct Clearer<'a> {
    pub(crate) doomed: &'a Bitmap,
    pub(crate) cleared: &'a mut usize,
}

type Dead = foldhash::HashSet<Obj>;

impl Clearer<'_> {
    /// Gives where to go on, if the budget ran out in a long list.
    pub(crate) fn clear(
        &mut self,
        rt: &mut Runtime,
        slot: Slot,
        (first, mut element): Position,
        meter: &mut Meter<'_>,
    ) -> Option<Position> {
        for position in first..rt.class_at(slot).properties_with_handles().len() {
            let property = rt.class_at(slot).properties_with_handles()[position];
            let value = rt.table.store.value(slot, property);
            match value.view() {
                View::List(list) if list.len() > SLICE => {
                    for start in (std::mem::take(&mut element)..list.len()).step_by(SLICE) {
                        if meter.is_spent() {
                            return Some((position, start));
                        }
                        self.clear_slice(rt, (slot, property), start, meter);
                    }
                    // Emptied elements have kept their places until now, so that the others did not move.
                    rt.table
                        .store
                        .value_mut(slot, property)
                        .into_list()
                        .into_iter()
                        .for_each(|mut list| list.remove_emptied());
                }
                _ => {
                    let dead = self.dead_in(rt, [value], meter);
                    if !dead.is_empty() {
                        self.empty(rt.table.store.value_mut(slot, property), &dead);
                    }
                }
            }
        }
        self.clear_annex(rt, slot);
        None
    }

    fn clear_slice(
        &mut self,
        rt: &mut Runtime,
        (slot, property): (Slot, usize),
        start: usize,
        meter: &mut Meter<'_>,
    ) {
        let elements = rt.table.store.value(slot, property).elements_from(start).take(SLICE);
        let dead = self.dead_in(rt, elements.map(|(element, _)| element), meter);
        if let Some(Ok(mut list)) =
            (!dead.is_empty()).then(|| rt.table.store.value_mut(slot, property).into_list())
        {
            (start..start + SLICE).for_each(|index| {
                list.get_mut(index).into_iter().for_each(|element| self.empty(element, &dead))
            });
        }
    }

    fn dead_in<'v>(
        &self,
        rt: &Runtime,
        values: impl IntoIterator<Item = ValueRef<'v>>,
        meter: &mut Meter<'_>,
    ) -> Dead {
        let (scanner, mut dead) = (Scanner { rt, doomed: self.doomed }, Dead::default());
        for value in values {
            meter.spend(1);
            value.visit_handles(PropertyFlags::empty(), &mut |edge| {
                dead.extend((edge.is_strong && scanner.is_dead(edge.target)).then_some(edge.target))
            });
        }
        dead
    }

    fn empty(&mut self, value: ValueMut<'_>, dead: &Dead) {
        value.map_handles(PropertyFlags::empty(), &mut |Edge { target, is_strong, .. }| {
            if is_strong { self.keep(target, dead) } else { Some(target) }
        });
    }

    fn keep(&mut self, target: Obj, dead: &Dead) -> Option<Obj> {
        let is_dead = dead.contains(&target);
        *self.cleared += usize::from(is_dead);
        (!is_dead).then_some(target)
    }

    fn clear_annex(&mut self, rt: &mut Runtime, slot: Slot) {
        let Some(annex) = rt.table.annex(slot) else { return };
        let mut dead: Dead = annex.external_package.iter().map(|package| package.erase()).collect();
        annex.visit_unknown_handles(&mut |_, target| _ = dead.insert(target));
        dead.retain(|&target| Scanner { rt, doomed: self.doomed }.is_dead(target));
        if !dead.is_empty() {
            let annex = rt.table.annex_mut(slot);
            annex.map_unknown_handles(&mut |target| self.keep(target, &dead));
            annex.external_package = annex
                .external_package
                .filter(|package| self.keep(package.erase(), &dead).is_some());
        }
    }
}
