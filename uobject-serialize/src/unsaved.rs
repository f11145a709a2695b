//! Which packages have changed since they were loaded or saved.

use crate::identity::tombstones::Tombstones;
use crate::save::is_transient;
use crate::state::state;
use uobject_core::extension::{ObjectView, Plugin};
use uobject_core::views::{Heap, HeapMut, WriteCursor, slots_in};
use uobject_core::{Obj, ObjectFlags, Package, Runtime};

/// A program that never asks has no cursor, and pays nothing.
#[derive(Default)]
struct Changed {
    writes: Option<WriteCursor>,
    packages: foldhash::HashSet<Obj>,
}

impl Plugin for Changed {}

/// The packages with unsaved changes. Some may be gone.
pub(crate) fn changed(rt: &mut Runtime) -> &mut foldhash::HashSet<Obj> {
    let Changed { writes, mut packages } = std::mem::take(rt.plugin_mut());
    while let Some((word, mask)) =
        writes.as_ref().and_then(|it| HeapMut(rt).unread_writes(it).pop())
    {
        let mask = mask & Heap(rt).occupied().word(word) & !Heap(rt).unreachable().word(word);
        let written = slots_in(word, mask).map(|slot| Heap(rt).object(slot));
        packages.extend(written.filter(|&it| !is_transient(it)).map(|it| it.package().handle()));
    }
    if packages.len() == packages.capacity() {
        packages.retain(|&package| rt.is_valid(package));
    }
    *rt.plugin_mut() = Changed { writes, packages };
    &mut rt.plugin_mut::<Changed>().packages
}

/// Has the writes so far count as saved.
pub fn mark_saved(rt: &mut Runtime, package: Obj) {
    changed(rt).remove(&package);
}

/// Whether an object of the package has been written since it was loaded or saved, as far as that is watched.
pub fn has_unsaved_writes(rt: &mut Runtime, package: Obj) -> bool {
    changed(rt).contains(&package)
}

/// Starts to note which packages change.
pub fn watch_for_changes(rt: &mut Runtime) {
    if rt.plugin_mut::<Changed>().writes.is_none() {
        rt.plugin_mut::<Changed>().writes = Some(HeapMut(rt).new_write_cursor(false));
    }
}

pub(crate) fn list(rt: &mut Runtime) -> Vec<Obj<Package>> {
    watch_for_changes(rt);
    let changed = changed(rt).clone();
    let with_tombstones = Tombstones::all(rt).filter(|it| it.2.has_changed(rt));
    let with_tombstones: foldhash::HashSet<_> = with_tombstones.map(|it| &it.2.saved_in).collect();
    let is_asset = |inner: ObjectView<'_>| {
        inner.flags().intersects(ObjectFlags::PUBLIC | ObjectFlags::STANDALONE)
            && !inner.flags().intersects(ObjectFlags::TRANSIENT | ObjectFlags::CLASS_DEFAULT)
    };
    let is_unsaved = |&package: &ObjectView<'_>| {
        let (is_changed, name) = (changed.contains(&package.handle()), package.name().to_name());
        match state(rt, package.handle()) {
            _ if package.cast() == Some(rt.transient_package()) => false,
            Some(own) if own.is_from_source || own.is_foreign || own.copy_of.is_some() => false,
            Some(own) => {
                is_changed || with_tombstones.contains(&own.file_name) || own.file_name != name
            }
            None => {
                !name.starts_with("/Script/")
                    && package.inners().any(|it| is_changed || is_asset(it))
            }
        }
    };
    rt.packages().filter(is_unsaved).filter_map(ObjectView::cast).collect()
}
