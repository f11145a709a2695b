//! What a runtime remembers about its packages.

use crate::Encoding;
use crate::copies::CopyOrigin;
use crate::format::{History, PackageFile};
use crate::mount::Mounts;
use std::collections::BTreeMap;
use std::sync::Arc;
use uobject_core::extension::Plugin;
use uobject_core::views::Heap;
use uobject_core::{Name, Obj, ObjectFlags, Package, Result, Runtime};
use uobject_gc::ClusterId;

#[derive(Default)]
pub(crate) struct Packages {
    pub(crate) mounts: Mounts,
    pub(crate) registry: crate::registry::Registry,
    pub(crate) uses_stand_ins: bool,
    /// Where the redirectors in foreign packages lead.
    pub(crate) forwards: foldhash::HashMap<Name, Name>,
    /// The last package that had each as its name or a former one. It may be gone, or have no state.
    pub(crate) by_stored_name: foldhash::HashMap<Name, Obj>,
    pub(crate) known: foldhash::HashMap<Obj, PackageState>,

    /// The package that was last made as each copy.
    pub(crate) copies: foldhash::HashMap<CopyOrigin, Obj<Package>>,
    /// The size of `known` at which the packages that are gone are next forgotten.
    next_tidy: usize,
}

impl Plugin for Packages {
    fn install(rt: &mut Runtime) {
        rt.plugin_mut::<crate::identity::tombstones::Tombstones>();
    }
}

/// A package that has been loaded or saved.
#[derive(Clone, Default)]
pub(crate) struct PackageState {
    pub(crate) encoding: Encoding,
    pub(crate) is_compressed: bool,
    /// Its public objects that nothing keeps alive. Once one is collected, only the file has it.
    pub(crate) collectable: Arc<[Obj]>,
    pub(crate) is_partial: bool,
    pub(crate) is_from_source: bool,
    pub(crate) is_foreign: bool,
    /// The name of a mod whose patches it was loaded with, and a checksum of all of them.
    pub(crate) patches: Option<(String, u32)>,
    /// The name that its file has, which a rename of the package does not change.
    pub(crate) file_name: Name,
    pub(crate) history: Arc<History>,
    /// Of its file as it was read or written. `None` if no mount has one.
    pub(crate) checksum: Option<u32>,
    /// The [`digest`] of that file's objects, if each has been loaded.
    pub(crate) members: Option<u64>,
    /// Its classes have outlived a load that was cancelled, or an unload, and their defaults must be read again.
    pub(crate) has_stale_defaults: bool,
    /// The public objects that it refers to weakly, by path. A collected one is still in its file.
    pub(crate) weak_targets: foldhash::HashMap<Obj, Name>,
    /// Its file, if that cannot be read again from a mount.
    pub(crate) source: Option<Arc<PackageFile>>,
    /// The definitions of its classes that this build could not make.
    pub(crate) undefined: BTreeMap<String, String>,
    pub(crate) cluster: Option<ClusterId>,
    pub(crate) copy_of: Option<CopyOrigin>,
}

impl PackageState {
    /// For a package that is made in memory, and counts as loaded.
    pub(crate) fn named(name: &Name, history: History) -> Self {
        let history = History { name: name.clone(), ..history }.into();
        Self { file_name: name.clone(), history, ..Self::default() }
    }
}

/// Tells one set of objects from another.
pub(crate) fn digest(objects: impl Iterator<Item = Obj>) -> u64 {
    use std::hash::BuildHasher;
    let hasher = foldhash::quality::FixedState::default();
    objects.fold(0, |sum, it| sum.wrapping_add(hasher.hash_one(it)))
}

pub(crate) fn packages(rt: &mut Runtime) -> &mut Packages {
    rt.plugin_mut()
}

pub(crate) fn state(rt: &Runtime, package: Obj) -> Option<&PackageState> {
    rt.plugin::<Packages>()?.known.get(&package)
}

/// Whether everything in the package's file is in memory, or was removed on purpose.
pub(crate) fn is_complete(rt: &Runtime, package: Obj) -> bool {
    let is_there = |&object: &Obj| Heap(rt).is_accessible(object);
    state(rt, package).is_some_and(|own| !own.is_partial && own.collectable.iter().all(is_there))
}

/// Whether any package in memory has or had an object under another path than it has now.
pub(crate) fn has_history(rt: &Runtime) -> bool {
    let has_any =
        |own: &PackageState| !(own.history.moves.is_empty() && own.history.former_names.is_empty());
    crate::identity::tombstones::has_any(rt)
        || rt.plugin::<Packages>().is_some_and(|it| it.known.values().any(has_any))
}

/// The path of each of these objects that is public.
pub(crate) fn public_paths(rt: &Runtime, objects: Vec<Obj>) -> foldhash::HashMap<Obj, Name> {
    let mut paths = foldhash::HashMap::default();
    for object in objects.into_iter().filter_map(|object| rt.try_view(object).ok()) {
        if object.flags().contains(ObjectFlags::PUBLIC) {
            paths.entry(object.handle()).or_insert_with(|| object.path().into());
        }
    }
    paths
}

/// Has the next load or save of the package read its file again.
pub(crate) fn mark_partial(rt: &mut Runtime, package: Obj) {
    if let Some(old) = state(rt, package).cloned() {
        set_state(rt, package, PackageState { is_partial: true, has_stale_defaults: true, ..old });
    }
}

pub(crate) fn set_state(rt: &mut Runtime, package: Obj, new: PackageState) {
    let mut all = std::mem::take(packages(rt));
    if all.known.len() >= all.next_tidy {
        all.known.retain(|&package, _| Heap(rt).is_accessible(package));
        all.copies.retain(|_, package| rt.is_valid(*package));
        all.by_stored_name.retain(|_, package| rt.is_valid(*package));
        all.next_tidy = all.known.len() * 2 + 16;
    }
    let names = new.history.former_names.iter().chain([&new.history.name]);
    all.by_stored_name.extend(names.map(|name| (name.clone(), package)));
    let old = all.known.insert(package, new);
    *packages(rt) = all;
    rt.on_rollback(move |rt| match old {
        Some(old) => _ = packages(rt).known.insert(package, old),
        None => _ = packages(rt).known.remove(&package),
    });
}

/// Has every load act as if [`LoadOptions::stand_ins`](crate::LoadOptions::stand_ins) had been given.
pub fn use_stand_ins(rt: &mut Runtime) {
    packages(rt).uses_stand_ins = true;
}

/// A number for the encoding of the package's file, and that file's checksum. The number is zero if it has no file.
pub fn edition_of(package: uobject_core::extension::ObjectView<'_>) -> (u32, u32) {
    let own = state(package.rt(), package.handle());
    let file = own.and_then(|it| {
        let checksum = it.checksum? ^ it.patches.as_ref().map_or(0, |it| it.1);
        Some((1 + it.encoding as u32 * 2 + u32::from(it.is_compressed), checksum))
    });
    // Checking out a text file may change its line endings, and so its checksum.
    file.filter(|_| own.is_some_and(|it| it.encoding != Encoding::Text)).unwrap_or_default()
}

/// The checksum of the file that the package was read from.
pub fn file_checksum(rt: &Runtime, package: Obj) -> Option<u32> {
    state(rt, package)?.checksum
}

/// The mount points.
pub fn mounted_folders(rt: &Runtime) -> impl Iterator<Item = &str> {
    rt.plugin::<Packages>().into_iter().flat_map(|packages| packages.mounts.points())
}

/// The files in a folder such as `Localization` of every mount, in the order of mounting.
pub fn mounted_files(rt: &Runtime, folder: &str) -> Result<Vec<crate::mount::MountedFile>> {
    rt.plugin::<Packages>().map_or(Ok(Vec::new()), |it| it.mounts.files_in_each(folder))
}

/// A number that changes whenever something is mounted or unmounted.
pub fn mount_revision(rt: &Runtime) -> u64 {
    rt.plugin::<Packages>().map_or(0, |it| it.mounts.revision)
}

/// Whether the package's file is no longer the one that it was loaded from or saved to. `seen` is the
/// caller's memory of the file, which saves reading it, and has each change reported once.
pub fn has_file_changed(rt: &Runtime, package: Obj, seen: &mut SeenFile) -> bool {
    let Some((own, all)) = state(rt, package).zip(rt.plugin::<Packages>()) else { return false };
    // An editor may take the file away for a moment while it saves.
    let (Some(loaded), Ok(Some((file, crate::mount::FileKind::Package)))) =
        (own.checksum, all.mounts.locate(&own.file_name))
    else {
        return false;
    };
    if file.stamp().is_some() && seen.stamp == file.stamp() {
        return false;
    }
    let Ok(found) = file.read_package().map(|it| crate::format::checksum_of(&it)) else {
        return false;
    };
    seen.stamp = file.stamp();
    seen.checksum.replace(found) != Some(found) && found != loaded
}

/// What [`has_file_changed`] has last seen.
#[derive(Clone, Copy, Debug, Default)]
pub struct SeenFile {
    stamp: Option<(u64, u64)>,
    checksum: Option<u32>,
}

/// Whether the package comes from a source text or another program's file, and so cannot be saved.
pub fn has_source(rt: &Runtime, package: Obj) -> bool {
    state(rt, package).is_some_and(|state| state.is_from_source || state.is_foreign)
}
