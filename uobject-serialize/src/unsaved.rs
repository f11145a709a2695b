//! Which packages have changed since they were loaded or saved.

use crate::state::state;
use uobject_core::internal::{Slot, WriteCursor, slots_in};
use uobject_core::{Obj, ObjectFlags, Package, Runtime};

/// A program that never asks has no cursor, and pays nothing.
#[derive(Default)]
struct Changed {
    writes: Option<WriteCursor>,
    packages: foldhash::HashSet<Obj>,
}

fn read_writes(rt: &mut Runtime) -> &mut Changed {
    let mut changed = std::mem::take(rt.extensions.get_mut::<Changed>());
    while let Some((word, mask)) =
        changed.writes.and_then(|cursor| rt.table.unread_writes(cursor).pop())
    {
        let is_saved = |&slot: &Slot| {
            let mut parts = std::iter::once(slot).chain(rt.table.outers(slot));
            !parts.any(|part| rt.table.flags(part).contains(ObjectFlags::TRANSIENT))
        };
        let written = slots_in(
            word,
            mask & rt.table.store.occupied().word(word) & !rt.table.condemned().word(word),
        );
        changed
            .packages
            .extend(written.filter(is_saved).map(|slot| rt.table.handle(rt.package_at(slot))));
    }
    changed.packages.retain(|&package| rt.is_valid(package));
    let own = rt.extensions.get_mut();
    *own = changed;
    own
}

pub(crate) fn changed(rt: &mut Runtime) -> foldhash::HashSet<Obj> {
    read_writes(rt).packages.clone()
}

pub(crate) fn mark_saved(rt: &mut Runtime, package: Obj) {
    read_writes(rt).packages.remove(&package);
}

/// Starts to note which packages change.
pub fn watch_for_changes(rt: &mut Runtime) {
    if rt.extensions.get_mut::<Changed>().writes.is_none() {
        rt.extensions.get_mut::<Changed>().writes = Some(rt.table.new_write_cursor());
    }
}

pub(crate) fn list(rt: &mut Runtime) -> Vec<Obj<Package>> {
    watch_for_changes(rt);
    let changed = changed(rt);
    let is_unsaved = |&slot: &Slot| {
        let (package, name) = (rt.table.handle(slot), rt.table.name(slot).to_name());
        let is_asset = |inner: Obj| {
            let flags = rt.table.flags(inner.slot());
            flags.intersects(ObjectFlags::PUBLIC | ObjectFlags::STANDALONE)
                && !flags.intersects(ObjectFlags::TRANSIENT | ObjectFlags::CLASS_DEFAULT)
        };
        match state(rt, package) {
            _ if !rt.is_valid(package) || package == rt.transient_package().erase() => false,
            Some(state) if state.is_from_source || state.is_foreign || state.copy_of.is_some() => {
                false
            }
            Some(state) => {
                changed.contains(&package)
                    || rt.departures.contains_key(&name)
                    || state.file_name != name
            }
            None => {
                !name.starts_with("/Script/")
                    && (rt.inners(package).any(is_asset)
                        || changed.contains(&package) && rt.inners(package).next().is_some())
            }
        }
    };
    rt.table
        .inners(Slot::NONE)
        .filter(is_unsaved)
        .map(|slot| rt.table.handle(slot).retype())
        .collect()
}
