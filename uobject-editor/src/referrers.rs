//! What becomes of the objects that refer to one that is deleted.

use uobject_core::extension::ObjectView;
use uobject_core::reflect::Edge;
use uobject_core::views::{Heap, HeapMut};
use uobject_core::{Obj, Runtime};

type Targets = foldhash::HashSet<Obj>;

/// Every object that can be borrowed, garbage too.
pub(crate) fn all(rt: &Runtime) -> impl Iterator<Item = ObjectView<'_>> {
    let slots = Heap(rt).occupied().iter().filter(|&slot| !Heap(rt).unreachable().contains(slot));
    slots.map(|slot| Heap(rt).object(slot))
}

/// Empties the references to `dying` now, since the collector would do so unrecorded.
pub(crate) fn clear_references_to(rt: &mut Runtime, dying: &[Obj]) {
    let dying: Targets = dying.iter().copied().collect();
    let holders = all(rt).map(|holder| {
        (holder.handle(), holder.properties().leaves_referring_to(|it| dying.contains(&it)))
    });
    for (holder, leaves) in holders.filter(|found| !found.1.is_empty()).collect::<Vec<_>>() {
        let keep = |_, edge: Edge| Some(edge.target).filter(|target| !dying.contains(target));
        rt.view_mut(holder).properties().map_handles(&leaves, keep);
    }
    for slot in Heap(rt).with_side_data().iter().collect::<Vec<_>>() {
        let mut refers = false;
        Heap(rt).scan_side_data(slot, |_, target| refers |= dying.contains(&target));
        if refers {
            HeapMut(rt).retain_side_handles(slot, &mut |target| !dying.contains(&target));
        }
    }
}
