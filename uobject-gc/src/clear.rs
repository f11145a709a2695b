//! Empties the references to garbage and to destroyed objects that scanning has found.

use crate::budget::Meter;
use crate::scan::{SLICE, Scanner};
use uobject_core::extension::Slot;
use uobject_core::reflect::{Edge, ValueMut, ValueRef, View};
use uobject_core::views::{Bitmap, Heap, HeapMut};
use uobject_core::{Obj, PropertyFlags, Runtime};

/// Where the clearing of an object has come to: a leaf, and an element of that.
pub(crate) type Position = (usize, usize);

pub(crate) struct Clearer<'a> {
    pub(crate) garbage: &'a Bitmap,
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
        let object = Heap(rt).object(slot).handle();
        for leaf in rt
            .view(object)
            .class()
            .plan()
            .with_handles()
            .clone()
            .iter()
            .filter(|&leaf| leaf >= first)
        {
            let value = rt.view(object).properties().leaf(leaf);
            match value.view() {
                View::List(list) if list.len() > SLICE => {
                    for start in (std::mem::take(&mut element)..list.len()).step_by(SLICE) {
                        if meter.is_spent() {
                            return Some((leaf, start));
                        }
                        self.clear_slice(rt, (object, leaf), start, meter);
                    }
                    // Emptied elements have kept their places until now, so that the others did not move.
                    rt.view_mut(object)
                        .properties()
                        .leaf_mut(leaf)
                        .into_list()
                        .into_iter()
                        .for_each(|mut list| list.remove_emptied());
                }
                _ => {
                    let dead = self.dead_in(rt, [value], meter);
                    if !dead.is_empty() {
                        self.empty(rt.view_mut(object).properties().leaf_mut(leaf), &dead);
                    }
                }
            }
        }
        self.clear_side_data(rt, slot);
        None
    }

    fn clear_slice(
        &mut self,
        rt: &mut Runtime,
        (object, leaf): (Obj, usize),
        start: usize,
        meter: &mut Meter<'_>,
    ) {
        let elements = rt.view(object).properties().leaf(leaf).elements_from(start).take(SLICE);
        let dead = self.dead_in(rt, elements.map(|(element, _)| element), meter);
        if !dead.is_empty()
            && let Ok(mut list) = rt.view_mut(object).properties().leaf_mut(leaf).into_list()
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
        let (scanner, mut dead) = (Scanner { rt, garbage: self.garbage }, Dead::default());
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

    fn clear_side_data(&mut self, rt: &mut Runtime, slot: Slot) {
        let (scanner, mut dead) = (Scanner { rt, garbage: self.garbage }, Dead::default());
        Heap(rt).scan_side_data(slot, |_, target| {
            dead.extend(scanner.is_dead(target).then_some(target))
        });
        if !dead.is_empty() {
            HeapMut(rt).retain_side_handles(slot, &mut |target| self.keep(target, &dead).is_some());
        }
    }
}
