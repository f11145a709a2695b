//! What becomes of the objects that refer to one that is deleted or moved.

use uobject_core::internal::Slot;
use uobject_core::{Obj, PropertyFlags, Runtime};

type Targets = foldhash::HashSet<Obj>;

fn holders(rt: &Runtime, targets: &Targets) -> Vec<(Slot, usize)> {
    let mut holders = Vec::new();
    for slot in
        rt.table.store.occupied().iter().filter(|&slot| !rt.table.condemned().contains(slot))
    {
        let refers = |&&property: &&usize| {
            rt.table
                .store
                .value(slot, property)
                .any_handle(PropertyFlags::empty(), |edge| targets.contains(&edge.target))
        };
        holders.extend(
            rt.class_at(slot)
                .properties_with_handles()
                .iter()
                .filter(refers)
                .map(|&property| (slot, property)),
        );
    }
    holders
}

/// Empties the references to `dying` now, since the collector would do so unrecorded.
pub(crate) fn clear_references_to(rt: &mut Runtime, dying: &[Slot]) {
    let dying: Targets = dying.iter().map(|&slot| rt.table.handle(slot)).collect();
    let keep = |target: Obj| Some(target).filter(|target| !dying.contains(target));
    for (slot, property) in holders(rt, &dying) {
        rt.table
            .store
            .value_mut(slot, property)
            .map_handles(PropertyFlags::empty(), &mut |edge| keep(edge.target));
    }
    for slot in rt.table.annexed().iter().collect::<Vec<_>>() {
        let mut refers = false;
        rt.table.annex(slot).into_iter().for_each(|annex| {
            annex.visit_unknown_handles(&mut |_, target| refers |= dying.contains(&target))
        });
        if refers {
            rt.table.annex_mut(slot).map_unknown_handles(&mut { keep });
        }
    }
}

/// Files name what they import by its path, so a move leaves the packages of its referrers and instances unsaved.
pub(crate) fn unsave_referrers(rt: &mut Runtime, moved: &[Slot]) {
    let trees =
        moved.iter().flat_map(|&slot| std::iter::once(slot).chain(rt.table.descendants(slot)));
    let moved: Targets = trees.map(|slot| rt.table.handle(slot)).collect();
    let is_instance = |&slot: &Slot| {
        rt.table
            .archetype(slot)
            .some()
            .is_some_and(|archetype| moved.contains(&rt.table.handle(archetype)))
    };
    let instances = rt
        .table
        .store
        .occupied()
        .iter()
        .filter(|&slot| rt.table.is_living(slot))
        .filter(is_instance);
    let referrers = holders(rt, &moved).into_iter().map(|holder| holder.0).chain(instances);
    let packages: Targets = referrers.map(|slot| rt.table.handle(rt.package_at(slot))).collect();
    packages.into_iter().for_each(|package| _ = rt.get_mut(package));
}
