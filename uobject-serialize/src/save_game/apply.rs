//! Lays a save game, or a part of one, over the packages.

use super::notes::{Notes, Removed};
use super::remembered;
use crate::format::{PackageFile, Ref, path_in, plain, split_path};
use crate::identity::Identities;
use crate::identity::tombstones::{self, Tombstones};
use crate::kept::UnknownObject;
use crate::load::{self, Overlay};
use crate::{LoadOptions, LoadReport, copies, save};
use std::sync::Arc;
use uobject_config::support::Redirects;
use uobject_core::extension::Plugin;
use uobject_core::views::{LinkerView, ObjectMap};
use uobject_core::{ErrorKind, Name, Obj, ObjectFlags, Result, Root, Runtime};

/// Tells one load of a save game, or of a remembered level, from the others of its runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoadId(std::num::NonZeroU32);

#[derive(Default)]
struct Restored {
    /// The objects that this runtime has saved or restored, and the load that last did.
    objects: ObjectMap<Option<LoadId>>,
    loads: u32,
    /// What kept an object of a missing class alive may be missing too.
    unknown: Vec<Root>,
}

impl Plugin for Restored {}

fn entry(rt: &Runtime, object: Obj) -> Option<Option<LoadId>> {
    rt.plugin::<Restored>()?.objects.get(object)
}

/// Whether this runtime has saved the object in a save game, or restored it from one.
pub(crate) fn was_saved(rt: &Runtime, object: Obj) -> bool {
    entry(rt, object).is_some()
}

/// The load that last restored the object.
pub fn load_of(rt: &Runtime, object: Obj) -> Option<LoadId> {
    entry(rt, object)?
}

pub(crate) fn note_saved(rt: &mut Runtime, objects: &[Obj]) {
    let all = &mut rt.plugin_mut::<Restored>().objects;
    for &object in objects {
        if all.get(object).is_none() {
            all.set(object, None);
        }
    }
}

pub(super) fn note_restored(
    rt: &mut Runtime,
    objects: impl Iterator<Item = Obj>,
    load: Option<LoadId>,
) {
    let all = &mut rt.plugin_mut::<Restored>().objects;
    objects.for_each(|object| all.set(object, load));
}

const LINK: &str = "/Script/Link.";

/// The import that stands for an object which is kept beside the file.
pub(crate) fn link_path(position: usize) -> Name {
    format!("{LINK}{position}").into()
}

pub(crate) fn link_at(path: &str) -> Option<usize> {
    path.strip_prefix(LINK)?.parse().ok()
}

pub(super) struct Applied {
    pub(super) id: LoadId,
    pub(super) report: LoadReport,
    /// For each export.
    pub(super) objects: Vec<Option<Obj>>,
}

/// The caller rolls back after an error.
pub(super) fn apply(
    rt: &mut Runtime,
    mut file: Arc<PackageFile>,
    links: &[Option<Obj>],
    options: LoadOptions,
) -> Result<Applied> {
    keep_tombstones_for_rollback(rt);
    let Notes { removed, mut copies } = Notes::read(&file.summary.save_game);
    let mut packages = Packages { options, reports: Vec::new(), missing: Default::default() };
    let imported = file.imports.iter().map(|import| PackageFile::package_of(import));
    let needed = imported.chain(removed.iter().filter_map(|it| it.package.as_deref()));
    let is_copy = |name: &&str| copies.iter().any(|copy| copy.0 == *name);
    let needed: foldhash::HashSet<_> =
        needed.filter(|it| !is_copy(it) && !it.starts_with("/Script/")).collect();
    let mut needed = Vec::from_iter(needed);
    needed.sort_unstable();
    for stored in needed {
        let Some(present) = Identities::new(rt)?.resolve(stored)? else { continue };
        if !packages.load(rt, &present)? {
            packages.missing.insert(stored.into());
        }
    }
    copies
        .retain(|(name, _)| rt.find_package(name).is_none_or(|it| rt.inners(it).next().is_none()));
    let copied = copies::copy_packages(rt, &copies).map_err(|error| error.in_file(&file.origin));
    copied.map_err(|error| error.while_doing("the game was played in a copy of a package"))?;
    if let Some(file) = Arc::get_mut(&mut file) {
        note_moves_of_version_1(file, &removed);
    }
    let cut = cut_packages(&file, &removed, &packages.missing);
    let left_out: Vec<_> = cut.iter().flat_map(|it| it.1.iter().copied()).collect();
    let (mut placed, removed_objects) = find_placed(rt, &file, &removed, &mut packages)?;
    left_out.iter().for_each(|&export| _ = placed.remove(&(export as u32)));
    let overlay = Overlay { placed, removed: removed_objects, left_out, links };
    let (mut report, objects) = load::overlay(rt, file.clone(), overlay, options)?;
    packages.reports.into_iter().for_each(|other| report.absorb(other));
    let redirects = Redirects::of(rt)?;
    for Removed { path, .. } in removed.iter().filter(|it| it.package.is_none()) {
        let part = redirects.object(path)?.and_then(|path| rt.find_object(&path));
        part.into_iter().for_each(|part| remove(rt, part));
    }
    for (package, exports) in cut {
        let problem = remembered::keep_missing(rt, (&file, &objects, links), &package, &exports)?;
        crate::options::refuse(options.strict.then_some(&problem).into_iter())?;
        report.unplaced.push(problem);
    }
    Ok(Applied { id: record(rt, &objects), report, objects })
}

pub(crate) fn keep_tombstones_for_rollback(rt: &mut Runtime) {
    let tombstones = rt.plugin_mut::<Tombstones>().clone();
    rt.on_rollback(|rt| *rt.plugin_mut() = tombstones);
}

fn record(rt: &mut Runtime, objects: &[Option<Obj>]) -> LoadId {
    let objects = objects.iter().flatten().copied();
    let mut unknown = std::mem::take(&mut rt.plugin_mut::<Restored>().unknown);
    unknown.retain(|it| rt.is_valid(it.handle()));
    for object in objects.clone() {
        unknown.extend(rt.cast::<UnknownObject>(object).and_then(|_| rt.root(object).ok()));
    }
    let all = rt.plugin_mut::<Restored>();
    let id = LoadId(std::num::NonZeroU32::MIN.saturating_add(all.loads));
    (all.loads, all.unknown) = (id.0.get(), unknown);
    note_restored(rt, objects, Some(id));
    id
}

/// Loads the packages that a save game needs.
struct Packages {
    options: LoadOptions,
    reports: Vec<LoadReport>,
    /// By their stored names.
    missing: foldhash::HashSet<Name>,
}

impl Packages {
    /// False if there is none. One that was made at run time has no file.
    fn load(&mut self, rt: &mut Runtime, name: &str) -> Result<bool> {
        let options = LoadOptions { strict: self.options.strict, ..LoadOptions::new() };
        match (!name.contains('[')).then(|| load::package(rt, name, options)) {
            Some(Ok(loaded)) => self.reports.push(loaded.report),
            Some(Err(error)) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => return Ok(false),
        }
        Ok(true)
    }
}

/// The missing packages that the game has state for, each with the exports that are inside it.
fn cut_packages(
    file: &PackageFile,
    removed: &[Removed],
    missing: &foldhash::HashSet<Name>,
) -> Vec<(Name, Vec<usize>)> {
    let mut inside = std::collections::BTreeMap::<Name, (bool, Vec<usize>)>::new();
    let mut homes = Vec::<Option<&Name>>::new();
    for (index, export) in file.exports.iter().enumerate().take_while(|_| !missing.is_empty()) {
        let (home, is_in_placed) = match export.outer {
            Ref::Export(outer) => (homes[outer as usize], false),
            Ref::Import(outer) => {
                let (package, key) = split_path(&file.imports[outer as usize]);
                (missing.get(&Name::new(package)), !key.is_empty())
            }
            Ref::None | Ref::Package => (None, false),
        };
        if let Some(own) = home.map(|home| inside.entry(home.clone()).or_default()) {
            own.0 |= is_in_placed || export.flags.contains(ObjectFlags::LOADED);
            own.1.push(index);
        }
        homes.push(home);
    }
    for package in removed.iter().filter_map(|it| missing.get(it.package.as_ref()?)) {
        inside.entry(package.clone()).or_default().0 = true;
    }
    inside.into_iter().filter(|it| it.1.0).map(|(name, (_, exports))| (name, exports)).collect()
}

type Placed = foldhash::HashMap<u32, Option<Obj>>;

/// The objects of the placed exports that their names may not lead to, and those that were destroyed.
fn find_placed(
    rt: &mut Runtime,
    file: &PackageFile,
    removed: &[Removed],
    packages: &mut Packages,
) -> Result<(Placed, Vec<Obj>)> {
    let has_history = crate::state::has_history(rt) || !Redirects::of(rt)?.is_empty();
    let is_looked_up = |&index: &usize| {
        let flags =
            file.exports[index].flags & (ObjectFlags::LOADED | ObjectFlags::DEFAULT_SUBOBJECT);
        has_history && flags == ObjectFlags::LOADED || file.placed.contains_key(&(index as u32))
    };
    let ids = Identities::new(rt)?;
    let present = |index: usize| {
        let path = file.stored_path_of(index);
        let (package, key) = split_path(&path);
        Ok((index as u32, ids.resolve(&path_in(package, &key))?))
    };
    let placed: Vec<_> =
        (0..file.exports.len()).filter(is_looked_up).map(present).collect::<Result<_>>()?;
    let gone = removed.iter().filter(|it| it.package.is_some() && it.moved_to.is_none());
    let gone: Vec<_> = gone.map(|it| ids.resolve(&it.path)).collect::<Result<_>>()?;
    // A patch may have moved some into packages that the save game has never heard of.
    let mut seen = foldhash::HashSet::default();
    for path in placed.iter().map(|it| &it.1).chain(&gone).flatten() {
        let package = PackageFile::package_of(path);
        if seen.insert(package) && !packages.missing.contains(&Name::new(&plain(package))) {
            packages.load(rt, package)?;
        }
    }
    let find = |path: &Option<Name>| {
        load::find(rt, path.as_ref()?).filter(|&it| save::is_provided(rt.view(it)))
    };
    Ok((
        placed.iter().map(|(index, path)| (*index, find(path))).collect(),
        gone.iter().filter_map(find).collect(),
    ))
}

/// Version 1 has a note for each placed object that was moved, where later ones have its row say so.
fn note_moves_of_version_1(file: &mut PackageFile, removed: &[Removed]) {
    let moved = removed.iter().filter_map(|it| {
        Some((it.moved_to.as_ref()?.replace(':', ".").into(), Name::new(&it.path)))
    });
    let moved: foldhash::HashMap<Name, _> = moved.collect();
    let place = |index: usize| {
        Some((index as u32, moved.get(&Name::from(file.stored_path_of(index)))?.clone()))
    };
    let placed: Vec<_> =
        (0..file.exports.len()).take_while(|_| !moved.is_empty()).filter_map(place).collect();
    file.placed.extend(placed);
}

pub(crate) fn remove(rt: &mut Runtime, object: Obj) {
    if rt.valid_view(object).is_ok_and(|it| !it.is_built_in()) {
        tombstones::note_destruction(rt, object);
        LinkerView(rt).retire(object);
    }
}
