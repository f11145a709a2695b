//! The object graph, one object at a time: the plain form of what `scan` does in bulk.

use crate::scan::SLICE;
use uobject_core::extension::{ObjectView, Slot};
use uobject_core::views::{Bitmap, Heap};
use uobject_core::{Obj, PropertyFlags, Runtime};

/// The object's outer and archetype, which it keeps alive even if they are garbage.
pub(crate) fn parents(rt: &Runtime, slot: Slot) -> impl Iterator<Item = Slot> {
    let object = Heap(rt).object(slot);
    object.outer().into_iter().chain(object.archetype()).map(ObjectView::slot)
}

/// Visits every handle by which the object keeps another alive. Some may be stale.
pub(crate) fn visit_strong(rt: &Runtime, slot: Slot, visit: &mut dyn FnMut(Obj)) {
    parents(rt, slot).for_each(|parent| visit(Heap(rt).object(parent).handle()));
    let (word, bit) = slot.word_and_bit();
    Heap(rt).scan_direct(word, bit, |_, target| visit(target));
    Heap(rt).scan_indirect(slot, |value| {
        value.visit_handles(PropertyFlags::empty(), &mut |edge| {
            if edge.is_strong {
                visit(edge.target)
            }
        })
    });
    Heap(rt).scan_side_data(slot, |_, target| visit(target));
    Heap(rt).scan_reported(slot, visit);
}

pub(crate) fn has_large_container(rt: &Runtime, slot: Slot) -> bool {
    let mut found = false;
    Heap(rt).scan_indirect(slot, |value| {
        value.visit_handles_or_defer(PropertyFlags::empty(), SLICE, &mut |_| {}, &mut |_| {
            found = true
        })
    });
    found
}

/// The valid objects that `start` reaches, itself included, short of the default objects.
pub(crate) fn reachable_from(rt: &Runtime, start: Vec<Slot>) -> Vec<Slot> {
    let (mut seen, mut reached, mut next) = (Bitmap::default(), Vec::new(), start);
    while let Some(slot) = next.pop() {
        if !seen.contains(slot)
            && !Heap(rt).object(slot).is_template()
            && slot != rt.transient_package().slot()
        {
            seen.insert(slot);
            reached.push(slot);
            visit_strong(rt, slot, &mut |target| {
                next.extend(rt.is_valid(target).then(|| target.slot()))
            });
        }
    }
    reached
}
