//! Copying a world with its streamed levels.

use crate::World;
use crate::level_packages::copy_in;
use crate::levels::{load, streamed_level};
use crate::world::open_world_of;
use uobject_core::extension::ObjectView;
use uobject_core::reflect::Edge;
use uobject_core::{Name, Obj, ObjectFlags, Result, Runtime};
use uobject_serialize::support::{CopyOrigin, copy_packages, present_package_name};

pub(crate) fn duplicate(rt: &mut Runtime, world: Obj<World>, name: &str) -> Result<Obj<World>> {
    let (world, family) = (open_world_of(rt, world.erase())?, Name::new(name));
    let mut copies = Vec::new();
    // The copy makes its own instances.
    for &level in rt[world].levels.iter().filter(|&&it| rt[it].source.is_none()) {
        let streamed =
            rt[level].streamed_as.as_ref().map(|it| present_package_name(rt, it)).transpose()?;
        let own = streamed.map_or(family.clone(), |streamed| copy_in(&family, &streamed).0);
        copies.push((
            own,
            CopyOrigin { source: rt.name(rt.package(level)?)?, family: family.clone() },
        ));
    }
    copy_packages(rt, &copies)?;
    let copy = load(rt, name)?;
    lead_to_own_instances(rt, world, copy);
    Ok(copy)
}

/// Turns a copy's references into the original's instances to its own.
fn lead_to_own_instances(rt: &mut Runtime, original: Obj<World>, copy: Obj<World>) {
    let mut counterparts = foldhash::HashMap::default();
    for &level in rt[original].levels.iter().filter(|&&it| rt[it].source.is_some()) {
        let own = rt[level].streamed_as.as_ref().and_then(|key| streamed_level(rt, copy, key));
        let mut next = vec![(rt.view(level), own.map(|it| rt.view(it)))];
        while let Some((theirs, own)) = next.pop() {
            let own = own.filter(|_| theirs.flags().contains(ObjectFlags::LOADED));
            counterparts.insert(theirs.handle(), own.map(ObjectView::handle));
            next.extend(
                theirs.inners().map(|it| (it, own.and_then(|own| own.find_inner(it.name())))),
            );
        }
    }
    let levels = rt[copy].levels.iter().take_while(|_| !counterparts.is_empty());
    for holder in levels.flat_map(|&it| rt.descendants(it)).collect::<Vec<_>>() {
        let leaves =
            rt.view(holder).properties().leaves_referring_to(|it| counterparts.contains_key(&it));
        if !leaves.is_empty() {
            let follow =
                |_, edge: Edge| *counterparts.get(&edge.target).unwrap_or(&Some(edge.target));
            rt.view_mut(holder).properties().map_handles(&leaves, follow);
        }
    }
}
