//! Which objects refer into which other packages. The write record keeps this up to date, so that
//! unloading many packages does not read every object for each.

use uobject_core::extension::{ObjectView, Plugin, Slot};
use uobject_core::views::{Heap, HeapMut, SlotMap, WriteCursor, slots_in};
use uobject_core::{Obj, Runtime};

use crate::per_class::PerClass;
use crate::save::Scope;

#[derive(Default)]
struct Referrers {
    /// With the table's count of moves, since one changes the package of all that is inside it.
    read: Option<(WriteCursor, u64)>,
    /// By the outermost package of the target. Some may refer to it no longer.
    by_package: foldhash::HashMap<Slot, foldhash::HashSet<Obj>>,
}

impl Plugin for Referrers {}

/// The package that saves an object, and its outermost one. Those of outers are remembered in
/// `known`, since a chain of them can be long.
fn packages_of(object: ObjectView<'_>, known: &mut SlotMap<Option<(Slot, Slot)>>) -> (Slot, Slot) {
    let unknown: smallvec::SmallVec<[_; 4]> =
        object.and_outers().take_while(|it| known.get(it.slot()).is_none()).collect();
    for part in unknown.into_iter().rev() {
        let above = part.outer().and_then(|outer| known.get(outer.slot()));
        let (package, outermost) = above.unwrap_or((part.slot(), part.slot()));
        known.set(
            part.slot(),
            Some((part.external_package().map_or(package, ObjectView::slot), outermost)),
        );
    }
    known.get(object.slot()).expect("just noted")
}

/// At least the valid objects that refer to one of `targets`, or inside one, from outside.
pub(super) fn of(rt: &mut Runtime, targets: &[Obj]) -> Vec<Obj> {
    let Referrers { read, mut by_package } = std::mem::take(rt.plugin_mut());
    let (cursor, moves) = read.unwrap_or_else(|| (HeapMut(rt).new_write_cursor(false), u64::MAX));
    let mut changed: Vec<_> =
        std::iter::from_fn(|| HeapMut(rt).unread_writes(&cursor).pop()).collect();
    let (heap, mut known, mut saved) = (Heap(rt), SlotMap::default(), PerClass::default());
    if moves != heap.moves() {
        by_package.clear();
        changed = heap.occupied().words().iter().copied().enumerate().collect();
    }
    let slots = changed
        .into_iter()
        .flat_map(|(word, mask)| slots_in(word, mask & heap.occupied().word(word)));
    for holder in slots.map(|slot| heap.object(slot)).filter(|holder| holder.is_valid()) {
        let mut refers_to = |target: ObjectView<'_>| {
            let (package, outermost) = packages_of(target, &mut known);
            if !target.is_template() && package != packages_of(holder, &mut known).0 {
                by_package.entry(outermost).or_default().insert(holder.handle());
            }
        };
        holder.archetype().into_iter().for_each(&mut refers_to);
        let leaves =
            saved.get(holder, |class| Scope::Package(holder.handle()).saved_handles(class.plan()));
        holder.properties().visit_handles(leaves, |_, edge| {
            rt.is_valid(edge.target).then(|| refers_to(rt.view(edge.target)));
        });
    }
    let packages: foldhash::HashSet<_> =
        targets.iter().map(|&it| packages_of(rt.view(it), &mut known).1).collect();
    let mut holders = Vec::new();
    for package in packages {
        if let Some(own) = by_package.get_mut(&package) {
            own.retain(|&holder| rt.is_valid(holder));
            holders.extend(own.iter().copied());
        }
    }
    *rt.plugin_mut() = Referrers { read: Some((cursor, heap.moves())), by_package };
    holders.sort_unstable();
    holders.dedup();
    holders
}
