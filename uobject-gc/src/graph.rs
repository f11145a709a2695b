//! The object graph, one object at a time: the plain form of what `scan` does in bulk.

use crate::scan::SLICE;
use uobject_core::internal::{Bitmap, REPORT_REFERENCES, Slot};
use uobject_core::{Obj, PropertyFlags, Runtime};

pub(crate) fn visit_reported(rt: &Runtime, slot: Slot, visit: &mut dyn FnMut(Obj)) {
    for report in rt
        .class_at(slot)
        .implementations(&REPORT_REFERENCES)
        .iter()
        .filter_map(|found| REPORT_REFERENCES.function(found))
    {
        report(rt, rt.table.handle(slot), visit);
    }
}

/// The object's outer and archetype, which it keeps alive even if they are garbage.
pub(crate) fn parents(rt: &Runtime, slot: Slot) -> impl Iterator<Item = Slot> {
    [rt.table.outer(slot), rt.table.archetype(slot)].into_iter().filter_map(Slot::some)
}

/// Visits every handle by which the object keeps another alive. Some may be stale.
pub(crate) fn visit_strong(rt: &Runtime, slot: Slot, visit: &mut dyn FnMut(Obj)) {
    parents(rt, slot).for_each(|parent| visit(rt.table.handle(parent)));
    let (word, bit) = slot.word_and_bit();
    rt.table.store.scan_direct(word, bit, |_, target| visit(target));
    rt.table.store.scan_indirect(slot, |value| {
        value.visit_handles(PropertyFlags::empty(), &mut |edge| {
            if edge.is_strong {
                visit(edge.target)
            }
        })
    });
    if let Some(annex) = rt.table.annex(slot) {
        annex.visit_unknown_handles(&mut |_, target| visit(target));
        annex.external_package.into_iter().for_each(|package| visit(package.erase()));
    }
    visit_reported(rt, slot, visit);
}

pub(crate) fn has_large_container(rt: &Runtime, slot: Slot) -> bool {
    let mut found = false;
    rt.table.store.scan_indirect(slot, |value| {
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
            && !rt.table.is_in_defaults(slot)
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
