//! Takes a package out of memory, without damage to the files of those that stay.

use super::{finish_background, tops_of};
use crate::codec::{Codecs, NOT_SAVED};
use crate::kept::{self, Origin, keep_detail};
use crate::save::import_path;
use crate::state::{mark_partial, packages};
use std::sync::Arc;
use uobject_core::internal::{Bitmap, Slot, Unknown};
use uobject_core::{Obj, ObjectFlags, Package, Result, Runtime, Value, bail};
use uobject_gc::RuntimeGc;

pub(crate) fn unload(rt: &mut Runtime, package: Obj<Package>) -> Result<()> {
    finish_background(rt);
    let slot = rt.valid_slot(package)?;
    if package == rt.transient_package() {
        bail!(InvalidOperation, "the transient package cannot be unloaded");
    }
    rt.require_removable(slot)?;
    if let Some(cluster) =
        packages(rt).known.get_mut(&package.erase()).and_then(|state| state.cluster.take())
    {
        rt.dissolve_cluster(cluster);
    }
    // Classes stay for as long as the runtime, and their default objects keep their package.
    let tops: Vec<_> =
        tops_of(rt, slot).into_iter().chain([slot]).filter(|&top| !rt.is_fixture(top)).collect();
    let (mut on_disk, mut shaken) = (Bitmap::default(), foldhash::HashSet::from_iter([slot]));
    for member in tops.iter().flat_map(|&top| std::iter::once(top).chain(rt.table.descendants(top)))
    {
        on_disk.set(
            member,
            rt.table.flags(member).contains(ObjectFlags::LOADED) && rt.table.is_living(member),
        );
        shaken.extend(rt.external_package_at(member));
    }
    let transient = rt.transient_package().slot();
    let mut holders = super::referrers::of(rt, &tops);
    holders.retain(|&holder| {
        !on_disk.contains(holder)
            && rt.table.outers(holder).last().is_some_and(|own| own != slot && own != transient)
    });
    keep_references_by_path(rt, holders, &on_disk);
    tops.into_iter().for_each(|top| rt.table.mark_garbage(top));
    shaken.into_iter().for_each(|package| mark_partial(rt, rt.table.handle(package)));
    rt.departures.remove(&rt.table.name(slot).to_name());
    Ok(())
}

/// Leaves the other packages as if they had been loaded while this one was missing.
fn keep_references_by_path(rt: &mut Runtime, holders: Vec<Slot>, leaving: &Bitmap) {
    let is_leaving =
        |rt: &Runtime, target: Obj| rt.is_valid(target) && leaving.contains(target.slot());
    for holder in holders {
        let archetype = rt.table.archetype(holder);
        if leaving.contains(archetype) {
            keep_detail(rt, holder, kept::TEMPLATE, Value::SoftPath(import_path(rt, archetype)));
        }
        for position in 0..rt.class_at(holder).properties_with_handles().len() {
            let property = rt.class_at(holder).properties_with_handles()[position];
            let (field, value) = (
                &rt.class_at(holder).properties()[property],
                rt.table.store.value(holder, property),
            );
            if !value.any_handle(field.flags(), |edge| {
                !edge.flags.intersects(NOT_SAVED) && is_leaving(rt, edge.target)
            }) {
                continue;
            }
            let (mut stored, mut emptied, mut codecs) =
                (value.to_value(), value.to_owned(), Codecs::default());
            stored.walk_mut(&mut |part| match *part {
                Value::Object(Some(target)) if is_leaving(rt, target) => {
                    *part = Value::SoftPath(import_path(rt, target.slot()))
                }
                _ => {}
            });
            emptied.as_mut().map_handles(field.flags(), &mut |edge| {
                Some(edge.target).filter(|&target| !is_leaving(rt, target))
            });
            let codec = codecs.of(field.ty());
            let origin = Origin {
                ty: codecs[codec].stored_as.clone(),
                schema: Arc::new(codecs.schema),
                is_from_save_game: false,
            };
            let unknown = Unknown {
                name: field.name().clone(),
                value: stored,
                placed: Some(emptied.as_ref().to_value()),
                origin: Arc::new(origin),
            };
            rt.table.store.value_mut(holder, property).copy_from(emptied.as_ref());
            rt.table.annex_mut(holder).unknown.push(unknown);
        }
    }
}
