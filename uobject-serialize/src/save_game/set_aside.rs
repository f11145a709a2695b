//! Takes the contents of packages out of the way, so that they can be loaded anew beside them.

use super::apply::{load_of, note_restored, was_saved};
use crate::identity::tombstones;
use crate::load::top_level_objects;
use crate::state::mark_partial;
use uobject_core::extension::ObjectView;
use uobject_core::reflect::LeafSet;
use uobject_core::views::{Bitmap, LinkerView, NewName};
use uobject_core::{Name, Obj, ObjectFlags, Runtime};

/// An outermost object, and where it was.
#[derive(Debug)]
struct Top {
    object: Obj,
    outer: Obj,
    name: Name,
}

/// The old contents of some packages. They go on working until [`finish`](Self::finish).
#[derive(Debug)]
pub struct SetAside {
    packages: Vec<Obj>,
    tops: Vec<Top>,
    /// The packages that save some of the objects in place of their outers'.
    external: Vec<(Obj, Obj)>,
}

impl SetAside {
    /// The enclosing `atomically` can roll this back.
    pub fn new(rt: &mut Runtime, packages: Vec<Obj>) -> Self {
        let (mut tops, mut external) = (Vec::new(), Vec::new());
        for &package in &packages {
            let own: Vec<_> =
                top_level_objects(rt.view(package)).filter(|it| !it.is_built_in()).collect();
            let members =
                own.iter().flat_map(|it| it.descendants()).filter_map(ObjectView::external_package);
            external.extend(members.map(|it| (package, it.handle())));
            let top = |it: ObjectView<'_>| {
                Some(Top {
                    object: it.handle(),
                    outer: it.outer()?.handle(),
                    name: it.name().to_name(),
                })
            };
            tops.extend(own.into_iter().filter_map(top));
        }
        external.sort_unstable();
        external.dedup();
        for package in packages.iter().copied().chain(external.iter().map(|it| it.1)) {
            tombstones::forget(rt, package, true);
            mark_partial(rt, package);
        }
        let shelter = rt.transient_package().erase();
        for Top { object, outer, name } in &tops {
            let (object, outer, name, flags) =
                (*object, *outer, name.clone(), rt.view(*object).flags());
            // No valid name has a colon, and no two objects have one slot.
            LinkerView(rt).relocate(
                object,
                Some(shelter),
                NewName::Given(format!("Abandoned:{}:", object.slot().index()).into()),
            );
            LinkerView(rt).set_flags(object, flags | ObjectFlags::TRANSIENT);
            rt.on_rollback(move |rt| {
                LinkerView(rt).relocate(object, Some(outer), NewName::Given(name));
                LinkerView(rt).set_flags(object, flags);
            });
        }
        Self { packages, tops, external }
    }

    /// What has been loaded in the place of an old object.
    pub fn successor(&self, rt: &Runtime, old: Obj) -> Option<Obj> {
        let (own, mut below) = (rt.try_view(old).ok()?, Vec::new());
        let top = own.and_outers().find_map(|part| {
            let top = self.tops.iter().find(|it| it.object == part.handle());
            below.extend(top.is_none().then(|| part.name()));
            top
        })?;
        let top = rt
            .valid_view(top.outer)
            .ok()?
            .find_inner(uobject_core::extension::ObjectName::Given(&top.name))?;
        let new = below.into_iter().rev().try_fold(top, ObjectView::find_inner)?;
        let is_placed = |it: ObjectView<'_>| it.flags().contains(ObjectFlags::LOADED);
        // What was made during play may only share its name.
        let is_same = is_placed(own) == is_placed(new)
            && (is_placed(own) || own.outer() == new.outer() || was_saved(rt, old) || new == top);
        (is_same && own.class().id() == new.class().id()).then(|| new.handle())
    }

    /// Destroys the old objects, and turns the references to each to its successor. The first of each
    /// of the `pairs` keeps its handle, and takes over all that the second has.
    pub fn finish(self, rt: &mut Runtime, pairs: Vec<(Obj, Obj)>) {
        for &(package, external) in &self.external {
            if rt.inners(package).next().is_some() {
                let name = rt.view(external).path();
                crate::load::load_unreported(rt, &name)
                    .inspect_err(|error| uobject_core::warn!("{error}"))
                    .ok();
            }
        }

        self.turn_references(rt, &pairs);
        for Top { object, .. } in
            self.tops.iter().filter(|top| pairs.iter().all(|it| it.0 != top.object))
        {
            LinkerView(rt).mark_garbage(*object);
        }
        pairs.into_iter().for_each(|(old, new)| take_over(rt, old, new));
        for package in self.packages {
            // The old objects have answered to these GUIDs so far.
            let members = rt.valid_view(package).into_iter().flat_map(ObjectView::descendants);
            let guids: Vec<_> = members.filter_map(|it| Some((it.handle(), it.guid()?))).collect();
            guids.into_iter().for_each(|(object, guid)| LinkerView(rt).set_guid(object, guid));
            if rt.is_valid(package) && rt.inners(package).next().is_none() {
                _ = crate::load::unload(rt, package.retype());
            }
        }
    }

    fn turn_references(&self, rt: &mut Runtime, pairs: &[(Obj, Obj)]) {
        let mut is_old = Bitmap::default();
        for top in self.tops.iter().filter(|it| rt.is_valid(it.object)) {
            rt.descendants(top.object).chain([top.object]).for_each(|it| is_old.insert(it.slot()));
        }
        let (mut turned, mut holders) = (foldhash::HashMap::default(), Vec::new());
        turned.extend(pairs.iter().flat_map(|&(old, new)| [(old, old), (new, old)]));
        let all =
            rt.objects_of(rt.class::<uobject_core::Object>()).take_while(|_| !self.tops.is_empty());
        for holder in all.filter(|it| !is_old.contains(it.slot())).map(|it| rt.view(it)) {
            let (values, mut leaves) = (holder.properties(), LeafSet::default());
            values.visit_handles(values.plan().with_handles(), |leaf, edge| {
                let target = edge.target;
                if rt.is_valid(target)
                    && (is_old.contains(target.slot()) || pairs.iter().any(|it| it.1 == target))
                {
                    turned
                        .entry(target)
                        .or_insert_with(|| self.successor(rt, target).unwrap_or(target));
                    leaves.insert(leaf);
                }
            });
            holders.extend((!leaves.is_empty()).then(|| (holder.handle(), leaves)));
        }
        for (holder, leaves) in holders {
            let was_untouched = !super::has_changed(rt, holder);
            let turn = |_, edge: uobject_core::reflect::Edge| {
                Some(*turned.get(&edge.target).unwrap_or(&edge.target))
            };
            rt.view_mut(holder).properties().map_handles(&leaves, turn);
            if was_untouched {
                super::take_baseline(rt, holder);
            }
        }
    }
}

/// Gives `old` the values, the inners and the place of `new`, which is destroyed.
fn take_over(rt: &mut Runtime, old: Obj, new: Obj) {
    Vec::from_iter(rt.inners(old)).into_iter().for_each(|inner| LinkerView(rt).mark_garbage(inner));
    for inner in Vec::from_iter(rt.inners(new)) {
        let name = rt.view(inner).name().to_name();
        LinkerView(rt).relocate(inner, Some(old), NewName::Given(name));
    }
    let own = rt.view(new);
    let values: Vec<_> = own.properties().iter().map(|it| it.to_owned()).collect();
    let (outer, name, flags, guid) =
        (own.outer().map(ObjectView::handle), own.name().to_name(), own.flags(), own.guid());
    for (property, value) in values.iter().enumerate() {
        rt.view_mut(old).value(property).copy_from(value.as_ref());
    }
    note_restored(rt, [old].into_iter(), load_of(rt, new));
    super::mark_changed(rt, [old]);
    LinkerView(rt).mark_garbage(new);
    LinkerView(rt).relocate(old, outer, NewName::Given(name));
    LinkerView(rt).set_flags(old, flags);
    guid.into_iter().for_each(|guid| LinkerView(rt).set_guid(old, guid));
}
