//! Takes an object to another package during play.

use crate::identity::tombstones::{self, Tombstones};
use crate::load::relocate;
use crate::per_class::PerClass;
use crate::save::Scope;
use uobject_core::extension::ObjectName;
use uobject_core::views::{LinkerView, NewName};
use uobject_core::{Obj, Object, ObjectFlags, Result, Runtime};

/// Moves an object whatever its world says. It keeps its name if that is free, but is numbered anew.
/// The numbers of two packages would otherwise interleave differently after a load, and with them the order of hooks.
pub fn move_object(rt: &mut Runtime, object: Obj, outer: Obj) {
    let name = rt.view(object).name();
    let is_numbered = matches!(name, ObjectName::Numbered(..))
        && !rt.view(object).flags().contains(ObjectFlags::LOADED);
    let is_free =
        !is_numbered && rt.view(outer).find_inner(name).is_none_or(|it| it.handle() == object);
    relocate(
        rt,
        object,
        outer,
        if is_free { NewName::Given(name.to_name()) } else { NewName::Generated },
    );
}

/// Has a placed object count as destroyed in its package, and go on as one that was made during
/// play. A save that has it elsewhere then needs that package no more.
pub fn release_from_package(rt: &mut Runtime, object: Obj) -> Result<()> {
    if !rt.view(object).flags().contains(ObjectFlags::LOADED) {
        return Ok(());
    }
    tombstones::note_removal(rt, object);
    let dead = rt.object::<Object>().flags(ObjectFlags::TRANSIENT).build()?.erase();
    LinkerView(rt).mark_garbage(dead);
    for part in Vec::from_iter(rt.descendants(object).chain([object])) {
        if let Some((file, key)) = rt.plugin_mut::<Tombstones>().by_object.remove(&part) {
            tombstones::note_key(rt, dead, file, key);
        }
        let flags = rt.view(part).flags() - ObjectFlags::LOADED;
        LinkerView(rt).set_flags(part, flags);
    }
    Ok(())
}

/// Has saves hold the placed objects that refer to these, or into them. They are about to be
/// released, and their packages would then lead such a reference nowhere.
pub fn keep_referrers(rt: &mut Runtime, leaving: impl Iterator<Item = Obj>) {
    let placed = leaving.filter(|&it| rt.view(it).flags().contains(ObjectFlags::LOADED));
    let targets: foldhash::HashSet<_> =
        placed.flat_map(|it| rt.descendants(it).chain([it])).collect();
    if targets.is_empty() {
        return;
    }
    let (mut holders, mut saved_handles) = (super::changes::with_state(rt), PerClass::default());
    holders.retain(|&holder| {
        let (own, mut refers) = (rt.view(holder), false);
        let leaves = saved_handles.get(own, |it| Scope::Game.saved_handles(it.plan()));
        own.properties().visit_handles(leaves, |_, edge| refers |= targets.contains(&edge.target));
        refers
    });
    super::mark_changed(rt, holders);
    crate::save::autosave::start_over(rt);
}
