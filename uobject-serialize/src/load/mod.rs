//! Loading.
//!
//! Packages refer to each other in circles, so one load gathers all that it needs into a batch. It
//! constructs every object before any gets its data, and runs `post_load` only when all have theirs.
//! A save game is loaded in the same way, as a file that is laid over what is in memory.

mod background;
mod classes;
mod construct;
mod data;
mod direct;
mod gather;
mod linked;
mod linker;
mod migrated;
mod parts;
mod paths;
mod plan;
mod referrers;
mod restore;
mod stand_ins;
mod unload;

pub(crate) use background::finish_background;
pub use background::{LoadProgress, PendingLoad};
pub(crate) use linked::{Mode, rebuild_schema};
pub(crate) use linker::{Linker, MOST_ROUNDS};
pub(crate) use paths::{class_now, redirects_for};
pub(crate) use restore::{Counterparts, relocate};
pub(crate) use unload::unload;

use crate::format::PackageFile;
use crate::identity::{Identities, find_saved};
use crate::state::{Packages, is_complete, packages, state};
use crate::{LoadOptions, LoadReport, LoadedPackage};
use gather::Request;
use std::sync::Arc;
use uobject_config::support::{Redirected, Redirects};
use uobject_core::extension::{Loader, ObjectView};
use uobject_core::reflect::Edge;
use uobject_core::support::{check_distinct_packages, check_package_name};
use uobject_core::views::{Bitmap, Heap, LinkerView};
use uobject_core::{ClassId, Name, Obj, ObjectFlags, Package, Result, Runtime, bail, error};

/// Whether an export is saved for its own sake, and yet may be collected.
pub(crate) fn is_collectable_root(flags: ObjectFlags) -> bool {
    flags & (ObjectFlags::PUBLIC | ObjectFlags::STANDALONE) == ObjectFlags::PUBLIC
}

fn present_name(rt: &Runtime, name: &str) -> Result<Name> {
    check_package_name(name)?;
    let present = Identities::new(rt)?.resolve_written(name)?;
    present.ok_or_else(|| error!(NotFound, "a redirect says that `{name}` was removed"))
}

/// The object at a path that has been resolved. Loading it may have renamed it after its template.
pub(crate) fn find(rt: &Runtime, path: &str) -> Option<Obj> {
    rt.find_object(path).or_else(|| (!path.contains('[')).then(|| find_saved(rt, path))?)
}

/// The file to link, or `None` if what is in memory is all that there is.
fn file_to_link(rt: &mut Runtime, name: &str) -> Result<Option<Arc<PackageFile>>> {
    file_or_else(rt, name, &mut |rt, name| crate::sources::load(rt, name).map(drop))
}

fn file_or_else(
    rt: &mut Runtime,
    name: &str,
    without_file: &mut dyn FnMut(&mut Runtime, &str) -> Result<()>,
) -> Result<Option<Arc<PackageFile>>> {
    let in_memory = rt.find_package(name).map(Obj::erase);
    if in_memory.is_some_and(|package| is_complete(rt, package)) {
        return Ok(None);
    }
    if let Some(source) = in_memory.and_then(|package| state(rt, package)?.source.clone()) {
        return Ok(Some(source));
    }
    let file_name =
        in_memory.and_then(|package| state(rt, package)).map(|state| state.file_name.clone());
    let (mounts, name) = (&packages(rt).mounts, file_name.as_deref().unwrap_or(name));
    let file = if mounts.is_mounted(name) { mounts.read(name)?.map(Arc::new) } else { None };
    if file.is_none() {
        without_file(rt, name)?;
    }
    Ok(file)
}

fn link(rt: &mut Runtime, request: Request, options: LoadOptions) -> Result<LoadedPackage> {
    rt.atomically(|rt| Linker::new(rt, request, Default::default(), options)?.run(rt))
}

fn load(
    rt: &mut Runtime,
    name: &str,
    only: Option<String>,
    options: LoadOptions,
) -> Result<LoadedPackage> {
    finish_background(rt);
    let name = present_name(rt, name)?;
    match (file_to_link(rt, &name)?, rt.find_package(&name)) {
        (Some(file), _) => {
            link(rt, Request { only, ..Request::new(name, file, Mode::Load) }, options)
        }
        (None, Some(package)) => Ok(LoadedPackage { package, report: LoadReport::default() }),
        (None, None) => Err(packages(rt).mounts.not_found(&name)),
    }
}

pub(crate) fn package(rt: &mut Runtime, name: &str, options: LoadOptions) -> Result<LoadedPackage> {
    load(rt, name, None, options)
}

/// Warns of what the caller has no report to learn from.
fn load_and_warn(rt: &mut Runtime, name: &str, only: Option<String>) -> Result<Obj<Package>> {
    let LoadedPackage { package, report } = load(rt, name, only, LoadOptions::new())?;
    if let Some(first) = report.unplaced.first() {
        uobject_core::warn!(
            "{} stored values have no place in this build, and are kept as they are; the first is {first}",
            report.unplaced.len()
        );
    }
    Ok(package)
}

/// Loads a package for a caller that gives its own caller no report.
pub fn load_unreported(rt: &mut Runtime, name: &str) -> Result<Obj<Package>> {
    load_and_warn(rt, name, None)
}

/// Loads the objects and classes that something names by path.
pub(crate) struct PackageLoader;

impl Loader for PackageLoader {
    fn load_object(&self, rt: &mut Runtime, path: &str) -> Result<Obj> {
        object(rt, path, false)
    }

    fn load_class(&self, rt: &mut Runtime, path: &str) -> Result<ClassId> {
        let redirected = Redirects::of(rt)?.path(Redirected::Class, path)?;
        let present = Identities::new(rt)?.resolve_class(&redirected, path).unwrap_or(redirected);
        if paths::lacks_class(rt, &present) && !present.starts_with("/Script/") {
            load_unreported(rt, PackageFile::package_of(&present))?;
        }
        rt.find_class(&present)
    }

    fn find_moved(&self, rt: &Runtime, path: &str) -> Option<Obj> {
        let found = |ids: Identities<'_>| rt.find_object(&ids.resolve_written(path).ok()??);
        // Games poll for what is not loaded, so files are read only to rule out a newer use of the name.
        found(Identities::new(rt).ok()?.without_files())
            .and_then(|_| found(Identities::new(rt).ok()?))
    }

    fn check_new_package(&self, rt: &Runtime, name: &str) -> Result<()> {
        let mounts = rt.plugin::<Packages>().map(|it| &it.mounts).filter(|_| !name.is_ascii());
        let files = mounts.into_iter().flat_map(|it| it.list_with_sources(""));
        files.flatten().try_for_each(|other| check_distinct_packages(name, &other))
    }
}

pub(crate) fn object(rt: &mut Runtime, path: &str, is_alone: bool) -> Result<Obj> {
    finish_background(rt);
    if let Some(found) = rt.find_object(path) {
        return Ok(found);
    }
    let removed = || error!(NotFound, "a redirect says that `{path}` or its package was removed");
    let path = Identities::new(rt)?.resolve_written(path)?.ok_or_else(removed)?;
    if path.contains('[') {
        bail!(NotFound, "`{}` was deleted", crate::format::plain(&path));
    }
    let (name, inside) =
        path.split_once('.').map_or((path.as_str(), None), |(name, inside)| (name, Some(inside)));
    load_and_warn(rt, name, inside.filter(|_| is_alone).map(|inside| inside.replace(':', ".")))?;
    // A redirector's package has brought in that of its target.
    let path = crate::foreign::forwarded(rt, &path);
    find(rt, &path).map_or_else(|| rt.find_path(&path), Ok)
}

fn require_unused(rt: &mut Runtime, name: &str) -> Result<()> {
    finish_background(rt);
    check_package_name(name)?;
    let is_used = |package: Obj<Package>| {
        state(rt, package.erase()).is_some()
            || !rt.view(package).inners().all(ObjectView::is_template)
    };
    if rt.find_package(name).is_some_and(is_used) {
        bail!(NameTaken, "`{name}` is in memory already: unload it, or choose another name");
    }
    Ok(())
}

pub(crate) fn from_file(
    rt: &mut Runtime,
    name: &str,
    file: &std::path::Path,
    options: LoadOptions,
) -> Result<LoadedPackage> {
    require_unused(rt, name)?;
    rt.atomically(|rt| {
        let old = packages(rt).mounts.clone();
        rt.on_rollback(|rt| packages(rt).mounts = old);
        packages(rt).mounts.add_file(name, file);
        package(rt, name, options)
    })
}

pub(crate) fn from_bytes(
    rt: &mut Runtime,
    name: &str,
    bytes: &[u8],
    options: LoadOptions,
) -> Result<LoadedPackage> {
    from_parsed(rt, name, PackageFile::parse(bytes, name.as_ref())?, options)
}

pub(crate) fn from_parsed(
    rt: &mut Runtime,
    name: &str,
    file: PackageFile,
    options: LoadOptions,
) -> Result<LoadedPackage> {
    require_unused(rt, name)?;
    let request = Request::new(name.into(), file, Mode::Load);
    link(rt, Request { is_from_mount: false, ..request }, options)
}

pub(crate) fn reload(
    rt: &mut Runtime,
    package: Obj<Package>,
    options: LoadOptions,
) -> Result<LoadedPackage> {
    finish_background(rt);
    let name = rt.valid_view(package)?.path();
    rt.view(package).check_removal()?;
    if state(rt, package.erase()).is_some_and(|state| state.is_from_source)
        && crate::sources::load(rt, &name)?
    {
        return Ok(LoadedPackage { package, report: LoadReport::default() });
    }
    let mounts = &packages(rt).mounts;
    let file = mounts.read(&name)?.ok_or_else(|| mounts.not_found(&name))?;
    reload_from(rt, package, file, options)
}

pub(crate) fn reload_from(
    rt: &mut Runtime,
    package: Obj<Package>,
    file: PackageFile,
    options: LoadOptions,
) -> Result<LoadedPackage> {
    let name = rt.valid_view(package)?.path();
    rt.view(package).check_removal()?;
    crate::save::autosave::start_over(rt);
    let loaded = rt.atomically(|rt| {
        parts::follow_history(rt, package.erase(), &file.summary.history);

        link(rt, Request::new(name.into(), file, Mode::Reload), options)
    })?;
    // Dropping the old contents, which comes last, counts as a write.
    crate::unsaved::mark_saved(rt, package.erase());
    Ok(loaded)
}

/// Reads a package's file again, for every export but the objects to `keep`.
pub(crate) fn refill(rt: &mut Runtime, package: Obj, keep: Bitmap) -> Result<()> {
    crate::state::mark_partial(rt, package);
    let name = rt.view(package).name().to_name();
    let Some(file) = file_to_link(rt, &name)? else { return Ok(()) };
    let request = Request { keep: Some(keep), ..Request::new(name, file, Mode::Load) };
    link(rt, request, LoadOptions::new()).map(drop)
}

/// What a save game's entries stand for in memory.
pub(crate) struct Overlay<'a> {
    pub(crate) placed: foldhash::HashMap<u32, Option<Obj>>,
    pub(crate) removed: Vec<Obj>,
    /// The exports that are not to be restored.
    pub(crate) left_out: Vec<usize>,
    /// The objects that its link imports stand for.
    pub(crate) links: &'a [Option<Obj>],
}

/// Applies a save game, and gives the object of each export.
pub(crate) fn overlay(
    rt: &mut Runtime,
    file: Arc<PackageFile>,
    Overlay { placed, removed, left_out, links }: Overlay<'_>,
    options: LoadOptions,
) -> Result<(LoadReport, Vec<Option<Obj>>)> {
    let request = Request::new(Name::default(), file, Mode::Overlay);
    let mut linker =
        Linker::new(rt, request, Default::default(), LoadOptions { cluster: false, ..options })?;
    let own = &mut linker.batch[0];
    for export in left_out {
        own.status[export] = linked::Status::Unwanted;
        own.left_out.insert(export as u32, own.file.stored_path_of(export).into());
    }
    for (import, path) in own.file.imports.iter().enumerate() {
        if let Some(link) = crate::save_game::link_at(path) {
            own.imports[import] = links.get(link).copied().flatten().filter(|&it| rt.is_valid(it));
            own.import_paths[import] = None;
        }
    }
    linker.counterparts = Counterparts { placed, ..Default::default() };
    // Their names stand in the paths of what was moved out of them, which has been found by now.
    linker.set_moved_aside(rt);
    removed.into_iter().for_each(|object| crate::save_game::remove(rt, object));
    linker.advance(rt, None)?;
    let objects = std::mem::take(&mut linker.batch[0].objects);
    Ok((linker.into_loaded().report, objects))
}

/// Loads the collected objects that the package refers to weakly, so that saving it keeps those references.
pub(crate) fn revive_weak_targets(
    rt: &mut Runtime,
    package: Obj,
    targets: &foldhash::HashMap<Obj, Name>,
) -> Result<()> {
    let mut revived = foldhash::HashMap::default();
    for (&old, path) in targets {
        match (!Heap(rt).is_accessible(old)).then(|| object(rt, path, false)) {
            Some(Ok(new)) => _ = revived.insert(old, new),
            Some(Err(error)) if error.kind() != uobject_core::ErrorKind::NotFound => {
                return Err(error);
            }
            _ => {}
        }
    }
    let roots = top_level_objects(rt.view(package)).take_while(|_| !revived.is_empty());
    let members: Vec<_> =
        roots.flat_map(|root| root.descendants().chain([root])).map(ObjectView::handle).collect();
    for member in members {
        let leaves =
            rt.view(member).properties().leaves_referring_to(|it| revived.contains_key(&it));
        if !leaves.is_empty() {
            let revive = |_, edge: Edge| Some(*revived.get(&edge.target).unwrap_or(&edge.target));
            rt.view_mut(member).properties().map_handles(&leaves, revive);
        }
    }
    Ok(())
}

/// The outermost objects that the package saves: its inners, and those elsewhere that name it as their external package.
pub(crate) fn top_level_objects(package: ObjectView<'_>) -> impl Iterator<Item = ObjectView<'_>> {
    let external = LinkerView::external_members(package).filter(|member| member.is_valid());
    package.inners().filter(|inner| inner.external_package().is_none()).chain(external)
}
