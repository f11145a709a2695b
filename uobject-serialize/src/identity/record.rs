//! Enters what has happened to a package's objects into its history, for a save.

use super::Identities;
use super::tombstones::{Tombstone, Tombstones, file_of};
use crate::format::*;
use crate::load;
use crate::save::is_transient;
use crate::state::{PackageState, packages, set_state, state};
use std::sync::Arc;
use uobject_core::extension::{ObjectName, ObjectView};
use uobject_core::views::Heap;
use uobject_core::{Name, Obj, ObjectFlags, Result, Runtime};

fn can_be_saved(rt: &mut Runtime, package: Obj) -> bool {
    let (own, name) = (rt.view(package), rt.view(package).path());
    let is_read_only =
        |it: &PackageState| it.is_from_source || it.is_foreign || it.copy_of.is_some();
    !is_transient(own)
        && !state(rt, package).is_some_and(is_read_only)
        && packages(rt).mounts.is_mounted(&name)
}

/// The package, and those that it has exchanged objects with. Saving one alone would lose an object,
/// or leave a stale copy of it. Each comes before those that it has taken objects from.
pub(crate) fn saved_together(rt: &mut Runtime, package: Obj) -> Result<Vec<Obj>> {
    let (ids, mut links) = (Identities::in_memory(rt), Vec::new());
    for (file, _, tombstone) in Tombstones::all(rt) {
        let now = rt.valid_view(tombstone.object).ok().map(|it| it.package().name().to_name());
        let [keyed_in, saved_in] =
            [file, &tombstone.saved_in].map(|it| ids.by_file_name(it).name.clone());
        let to = [now, Some(keyed_in)].into_iter().flatten().filter(|to| *to != saved_in);
        links.extend(to.filter(|_| tombstone.has_changed(rt)).map(|to| (saved_in.clone(), to)));
    }
    links.sort();
    links.dedup();
    let mut group = vec![(rt.name(package)?, package)];
    while let Some(next) =
        links.iter().position(|it| group.iter().any(|own| own.0 == it.0 || own.0 == it.1))
    {
        let (from, to) = links.swap_remove(next);
        for (name, is_first) in [(from, false), (to, true)] {
            if group.iter().all(|own| own.0 != name) && packages(rt).mounts.is_mounted(&name) {
                let found =
                    rt.find_package(&name).map_or_else(|| load::load_unreported(rt, &name), Ok)?;
                if can_be_saved(rt, found.erase()) {
                    group.insert(if is_first { 0 } else { group.len() }, (name, found.erase()));
                }
            }
        }
    }
    Ok(group.into_iter().map(|it| it.1).collect())
}

/// What it takes to go back, if the packages are not written after all.
pub(crate) struct Recorded {
    states: Vec<(Obj, Option<PackageState>)>,
    tombstones: Vec<(Name, Name, Tombstone)>,
}

impl Recorded {
    /// From now on, the packages' objects have the stored paths that the new files will give them.
    pub(crate) fn new(rt: &mut Runtime, group: &[Obj]) -> Result<Self> {
        let (ids, mut new, mut moved) = (Identities::new(rt)?, Vec::new(), Vec::new());
        let all = rt.plugin::<Tombstones>();
        for &package in group {
            let header = ids.of_package(rt.view(package));
            let mut history = History { recorded_as: None, ..History::clone(&header.history) };
            let own = all.and_then(|all| all.of(&header.file_name)).into_iter().flatten();
            let changed = own.filter(|it| it.1.has_changed(rt)).map(|(key, it)| (key, it.object));
            let revived = all.iter().flat_map(|all| &all.recorded).filter(|it| rt.is_valid(*it.0));
            let revived =
                revived.filter(|it| it.1.0 == header.file_name).map(|it| (&it.1.1, *it.0));
            for (key, object) in changed.chain(revived) {
                // A constructor makes one of that name again, and that is the same one.
                let flags = rt.flags(object).unwrap_or_default();
                if rt.is_valid(object) || !flags.contains(ObjectFlags::DEFAULT_SUBOBJECT) {
                    history.moves.insert(key.clone(), None);
                    moved.push((package, key.clone(), object));
                }
            }
            if header.name != header.file_name {
                let mounts = rt.plugin::<crate::state::Packages>().map(|it| &it.mounts);
                history.rename(
                    mounts.map_or(header.name.clone(), |it| it.free_name(&header.name, &history)),
                );
            }
            new.push((package, header.file_name.clone(), header.name.clone(), history));
        }
        let mut recorded = Self { states: Vec::new(), tombstones: Vec::new() };
        for (package, old_file, file_name, history) in new {
            let own = rt.plugin_mut::<Tombstones>().take(&old_file);
            recorded
                .tombstones
                .extend(own.into_iter().map(|(key, it)| (old_file.clone(), key, it)));
            let old = &recorded.states.push_mut((package, state(rt, package).cloned())).1;
            let history = history.into();
            set_state(
                rt,
                package,
                PackageState { file_name, history, ..old.clone().unwrap_or_default() },
            );
        }
        // One that came from a package which cannot be saved is known by its new place from now on.
        let is_here = |object: Obj| {
            rt.valid_view(object).is_ok_and(|it| group.contains(&it.package().handle()))
        };
        let arrived = Tombstones::all(rt).filter(|it| is_here(it.2.object) && it.2.has_changed(rt));
        for (file, key, it) in
            arrived.map(|it| (it.0.clone(), it.1.clone(), it.2.clone())).collect::<Vec<_>>()
        {
            rt.plugin_mut::<Tombstones>().by_object.remove(&it.object);
            recorded.tombstones.push((file, key, it));
        }
        let ids = Identities::in_memory(rt);
        let target = |(package, key, object): (Obj, Name, Obj)| {
            let own =
                rt.valid_view(object).ok().filter(|it| group.contains(&it.package().handle()))?;
            let (header, new) = ids.key_of(own);
            let is_inside = Some(&header.file_name) == file_of(rt.view(package));
            Some((package, key, if is_inside { new } else { ids.path_of(own) }))
        };
        for (package, key, target) in moved.into_iter().filter_map(target).collect::<Vec<_>>() {
            history_mut(rt, package).moves.insert(key, Some(target));
        }
        record_lost_parts(rt, group);
        Ok(recorded)
    }

    /// Enters objects as deleted that no call has destroyed, and that the new file lacks all the same.
    pub(crate) fn add_deleted(&self, rt: &mut Runtime, package: Obj, keys: Vec<Name>) {
        keys.into_iter().for_each(|key| _ = history_mut(rt, package).moves.insert(key, None));
    }

    pub(crate) fn undo(self, rt: &mut Runtime) {
        for (package, old) in self.states {
            match old {
                Some(old) => set_state(rt, package, old),
                None => _ = packages(rt).known.remove(&package),
            }
        }
        let all = rt.plugin_mut::<Tombstones>();
        self.tombstones.into_iter().for_each(|(file, key, it)| all.insert(file, key, it));
    }

    pub(crate) fn keep(self, rt: &mut Runtime) {
        let mut recorded = std::mem::take(&mut rt.plugin_mut::<Tombstones>().recorded);
        let is_saved =
            |file: &Name| self.states.iter().flat_map(|it| &it.1).any(|it| it.file_name == *file);
        recorded.retain(|&object, (file, _)| !(rt.is_valid(object) && is_saved(file)));
        let dead = self.tombstones.iter().filter(|it| !rt.is_valid(it.2.object));
        recorded.extend(dead.map(|(file, key, it)| (it.object, (file.clone(), key.clone()))));
        recorded.retain(|&object, _| Heap(rt).is_accessible(object));
        rt.plugin_mut::<Tombstones>().recorded = recorded;
    }
}

fn record_lost_parts(rt: &mut Runtime, group: &[Obj]) {
    let ids = Identities::in_memory(rt);
    let key = |(owner, name): &(Obj, Name)| {
        let owner =
            rt.valid_view(*owner).ok().filter(|it| group.contains(&it.package().handle()))?;
        let has = |it: ObjectView<'_>| it.find_inner(ObjectName::Given(name)).is_some();
        let (header, key) = ids.key_of(owner);
        let is_lost = !has(owner) && owner.archetype().is_some_and(has) && !is_transient(owner);
        (is_lost && Some(&header.file_name) == file_of(owner.package()))
            .then(|| (owner.package().handle(), join_key(&key, name)))
    };
    let lost = rt.plugin::<super::tombstones::LostParts>().into_iter().flat_map(|it| &it.0);
    for (package, key) in lost.filter_map(key).collect::<Vec<_>>() {
        history_mut(rt, package).moves.entry(key.into()).or_default();
    }
}

fn history_mut(rt: &mut Runtime, package: Obj) -> &mut History {
    Arc::make_mut(&mut packages(rt).known.entry(package).or_default().history)
}

/// An object that has the name of an export which is still on disk, and would be taken for that.
pub(crate) fn find_namesake<'a>(
    package: ObjectView<'a>,
    file: &PackageFile,
) -> Option<ObjectView<'a>> {
    let (rt, ids) = (package.rt(), Identities::in_memory(package.rt()));
    let (header, mut objects) = (ids.of_package(package), Vec::<Option<ObjectView<'_>>>::new());
    for (index, export) in file.exports.iter().enumerate() {
        let outer = if let Ref::Export(outer) = export.outer {
            objects[outer as usize]
        } else {
            Some(package).filter(|_| export.outer == Ref::Package)
        };
        let found =
            outer.and_then(|it| it.find_inner(file.name_of(export))).filter(|it| !it.is_template());
        let is_other = |it: ObjectView<'_>| {
            let is_new =
                !it.flags().intersects(ObjectFlags::LOADED | ObjectFlags::DEFAULT_SUBOBJECT)
                    && !it.is_instanced_subobject();
            is_new || super::tombstones::key_of(it).is_some()
        };
        let is_accounted_for = || {
            ids.key_of_export((file, &header), index)
                .is_none_or(|it| super::tombstones::at(rt, &it.0.file_name, &it.1).is_some())
        };
        match found {
            Some(other) if is_other(other) && !is_accounted_for() => return found,
            Some(other) if is_other(other) => objects.push(None),
            _ => objects.push(found),
        }
    }
    None
}

/// The outermost exports of the package's `old` file that a new one would lack, and that its
/// history does not account for. Each comes with its key, and with what stands for its outer.
pub(crate) fn lacking_objects<'a>(
    package: ObjectView<'a>,
    old: &PackageFile,
    is_exported: impl Fn(ObjectView<'_>) -> bool,
) -> Vec<(usize, Option<Name>, ObjectView<'a>)> {
    let (rt, ids) = (package.rt(), Identities::in_memory(package.rt()));
    let (header, mut objects, mut lacking) = (ids.of_package(package), Vec::new(), Vec::new());
    let at = |path: Name| rt.find_object::<uobject_core::Object>(&path).map(|it| rt.view(it));
    for (index, export) in old.exports.iter().enumerate() {
        let outer = match export.outer {
            Ref::Export(outer) => objects[outer as usize],
            Ref::Import(outer) => ids.follow(unsuffixed(&old.imports[outer as usize])).and_then(at),
            Ref::Package | Ref::None => Some(package),
        };
        let name: ObjectName<'_> = old.name_of(export);
        let mut found = outer.and_then(|it| it.find_inner(name)).filter(|&it| is_exported(it));
        let is_implied = export.flags.contains(ObjectFlags::DEFAULT_SUBOBJECT);
        if let Some(outer) = outer.filter(|_| found.is_none() && !is_implied)
            && let Some((keyed_in, key)) = ids.key_of_export((old, &header), index)
            && let Some(present) = ids.follow_key(keyed_in.clone(), &key)
        {
            found = at(present).filter(|&it| is_exported(it) || it.package() != package);
            let key = Some(key).filter(|_| keyed_in.file_name == header.file_name);
            lacking.extend(found.is_none().then_some((index, key, outer)));
        }
        objects.push(found);
    }
    lacking
}
