//! Takes a package out of memory, without damage to the files of those that stay.

use super::{finish_background, top_level_objects};
use crate::codec::{Codecs, NOT_SAVED};
use crate::identity::{saved_path, tombstones};
use crate::kept::{Kept, Origin, Unknown};
use crate::state::{mark_partial, packages};
use std::sync::Arc;
use uobject_core::extension::ObjectView;
use uobject_core::views::{Bitmap, LinkerView};
use uobject_core::{Obj, ObjectFlags, Package, Result, Runtime, Value, bail};
use uobject_gc::RuntimeGc;

pub(crate) fn unload(rt: &mut Runtime, package: Obj<Package>) -> Result<()> {
    let (package, transient) = (rt.valid_view(package)?.handle(), rt.transient_package().erase());
    finish_background(rt);
    // It has gone with a load that was given up.
    if !rt.is_valid(package) {
        return Ok(());
    }
    if package == transient {
        bail!(InvalidOperation, "the transient package cannot be unloaded");
    }
    rt.view(package).check_removal()?;
    let cluster = packages(rt).known.get_mut(&package).and_then(|state| state.cluster.take());
    cluster.map(|cluster| rt.dissolve_cluster(cluster));
    // Classes stay for as long as the runtime, and their default objects keep their package.
    let own = rt.view(package);
    let roots: Vec<_> =
        top_level_objects(own).chain([own]).filter(|root| !root.is_built_in()).collect();
    let (mut on_disk, mut affected) = (Bitmap::default(), foldhash::HashSet::from_iter([package]));
    for member in roots.iter().flat_map(|&root| root.descendants().chain([root])) {
        on_disk.set(member.slot(), member.flags().contains(ObjectFlags::LOADED));
        affected.extend(member.external_package().map(ObjectView::handle));
    }
    let roots = Vec::from_iter(roots.into_iter().map(ObjectView::handle));

    for holder in super::referrers::of(rt, &roots) {
        let outermost = rt.view(holder).and_outers().skip(1).last().map(ObjectView::handle);
        if !on_disk.contains(holder.slot())
            && outermost.is_some_and(|it| it != package && it != transient)
        {
            keep_references_by_path(rt, holder, &on_disk);
        }
    }
    affected.extend(tombstones::forget_arrivals(rt, package));
    tombstones::forget(rt, package, false);
    roots.into_iter().for_each(|root| LinkerView(rt).mark_garbage(root));
    affected.into_iter().for_each(|package| mark_partial(rt, package));
    Ok(())
}

/// The path that the object's file has for it, and after a `|` any external package.
fn import_path(object: ObjectView<'_>) -> uobject_core::Name {
    match object.package() {
        package if object.and_outers().last() == Some(package) => saved_path(object).into(),
        package => format!("{}|{package}", saved_path(object)).into(),
    }
}

/// Leaves an object as if it had been loaded while the package was missing.
fn keep_references_by_path(rt: &mut Runtime, holder: Obj, leaving: &Bitmap) {
    if let Some(archetype) = rt.view(holder).archetype().filter(|it| leaving.contains(it.slot())) {
        Kept::of_mut(rt, holder).template = Some(import_path(archetype));
    }
    for property in 0..rt.view(holder).class().properties().len() {
        let is_leaving = |target: Obj| rt.is_valid(target) && leaving.contains(target.slot());
        let field = &rt.view(holder).class().properties()[property];
        let value = rt.view(holder).value(property);
        if !value.any_handle(field.flags(), |it| {
            !it.flags.intersects(NOT_SAVED) && is_leaving(it.target)
        }) {
            continue;
        }
        let (mut stored, mut emptied, mut codecs) =
            (value.to_value(), value.to_owned(), Codecs::default());
        stored.walk_mut(&mut |part| {
            if let Some(target) = part.as_object().filter(|&target| is_leaving(target)) {
                *part = Value::SoftPath(import_path(rt.view(target)));
            }
        });
        emptied
            .as_mut()
            .map_handles(field.flags(), &mut |it| Some(it.target).filter(|&it| !is_leaving(it)));
        let (codec, name, placed) =
            (codecs.of(field.ty()), field.name().clone(), emptied.as_ref().to_value());
        let (ty, schema) = (codecs[codec].stored_as.clone(), Arc::new(codecs.schema));
        let origin = Arc::new(Origin { ty, schema, is_from_save_game: false });
        rt.view_mut(holder).value(property).copy_from(emptied.as_ref());
        Kept::of_mut(rt, holder).values.push(Unknown {
            name,
            value: stored,
            placed: Some(placed),
            origin,
        });
    }
}
