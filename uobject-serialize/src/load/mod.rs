//! Loading.

mod alike;
mod background;
mod construct;
mod data;
mod direct;
mod gather;
mod linked;
mod linker;
mod plan;
mod referrers;
mod restore;
mod stand_ins;
mod unload;

pub(crate) use background::finish_background;
pub use background::{LoadProgress, PendingLoad};
pub(crate) use linked::{Mode, present_class};
pub(crate) use linker::Linker;
pub(crate) use unload::unload;

use crate::format::PackageFile;
use crate::state::{is_complete, packages, state};
use crate::{LoadOptions, LoadReport, LoadedPackage};
use gather::Request;
use std::sync::Arc;
use uobject_config::internal::Redirects;
use uobject_core::internal::{Slot, check_package_name};
use uobject_core::{Name, Obj, ObjectFlags, Package, Result, Runtime, bail, error};

/// Whether an export is saved for its own sake, and yet may be collected.
pub(crate) fn is_collectable_root(flags: ObjectFlags) -> bool {
    flags & (ObjectFlags::PUBLIC | ObjectFlags::STANDALONE) == ObjectFlags::PUBLIC
}

fn present_name(rt: &Runtime, name: &str) -> Result<Name> {
    check_package_name(name)?;
    Redirects::of(rt)?
        .package(name)?
        .ok_or_else(|| error!(NotFound, "a redirect says that `{name}` was removed"))
}

/// The file to link, or `None` if what is in memory is all that there is.
fn file_to_link(rt: &mut Runtime, name: &str) -> Result<Option<Arc<PackageFile>>> {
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
        crate::sources::load(rt, name)?;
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
            link(rt, Request { name, file, mode: Mode::Load, only, is_from_mount: true }, options)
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
        tracing::warn!(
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

pub(crate) fn complete(rt: &mut Runtime, package: Obj<Package>) -> Result<()> {
    load_unreported(rt, &rt.path_name(package)?).map(drop)
}

pub(crate) fn object(rt: &mut Runtime, path: &str, is_alone: bool) -> Result<Obj> {
    finish_background(rt);
    if let Some(found) = rt.find_object(path) {
        return Ok(found);
    }
    let path = Redirects::of(rt)?.object(path)?.ok_or_else(|| {
        error!(NotFound, "a redirect says that the package of `{path}` was removed")
    })?;
    let (name, inside) =
        path.split_once('.').map_or((path.as_str(), None), |(name, inside)| (name, Some(inside)));
    load_and_warn(rt, name, inside.filter(|_| is_alone).map(|inside| inside.replace(':', ".")))?;
    // A redirector's package has brought in that of its target.
    rt.find_path(&crate::foreign::forwarded(rt, &path))
}

fn require_unused(rt: &mut Runtime, name: &str) -> Result<()> {
    finish_background(rt);
    check_package_name(name)?;
    if rt.find_package(name).is_some_and(|package| {
        state(rt, package.erase()).is_some()
            || rt.inners(package).any(|inner| !rt.table.is_in_defaults(inner.slot()))
    }) {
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
    let file = Arc::new(file);
    link(
        rt,
        Request { name: name.into(), file, mode: Mode::Load, only: None, is_from_mount: false },
        options,
    )
}

pub(crate) fn reload(
    rt: &mut Runtime,
    package: Obj<Package>,
    options: LoadOptions,
) -> Result<LoadedPackage> {
    finish_background(rt);
    let name = rt.path_at(rt.valid_slot(package)?);
    rt.require_removable(package.slot())?;
    if state(rt, package.erase()).is_some_and(|state| state.is_from_source)
        && crate::sources::load(rt, &name)?
    {
        return Ok(LoadedPackage { package, report: LoadReport::default() });
    }
    let mounts = &packages(rt).mounts;
    let file = Arc::new(mounts.read(&name)?.ok_or_else(|| mounts.not_found(&name))?);
    link(
        rt,
        Request { name: name.into(), file, mode: Mode::Reload, only: None, is_from_mount: true },
        options,
    )
    // Dropping the old contents, which comes last, counts as a write.
    .inspect(|_| crate::unsaved::mark_saved(rt, package.erase()))
}

/// Applies a save game. `moved` has the packages' objects that it holds under other paths.
pub(crate) fn overlay(
    rt: &mut Runtime,
    file: PackageFile,
    moved: foldhash::HashMap<Name, Obj>,
    options: LoadOptions,
) -> Result<LoadReport> {
    let request = Request {
        name: Name::default(),
        file: Arc::new(file),
        mode: Mode::Overlay,
        only: None,
        is_from_mount: true,
    };
    let mut linker =
        Linker::new(rt, request, Default::default(), LoadOptions { cluster: false, ..options })?;
    (linker.moved, linker.restored) = (moved, packages(rt).in_save_games.clone());
    linker.advance(rt, None)?;
    crate::state::note_in_save_game(rt, linker.batch[0].objects.iter().flatten().copied());
    Ok(linker.into_loaded().report)
}

/// Loads the collected objects that the package refers to weakly, so that saving it keeps those references.
pub(crate) fn revive_weak_targets(
    rt: &mut Runtime,
    package: Slot,
    targets: &foldhash::HashMap<Obj, Name>,
) -> Result<()> {
    let mut revived = foldhash::HashMap::default();
    for (&old, path) in targets {
        match (!rt.table.is_accessible(old)).then(|| object(rt, path, false)) {
            Some(Ok(new)) => _ = revived.insert(old, new),
            Some(Err(error)) if error.kind() != uobject_core::ErrorKind::NotFound => {
                return Err(error);
            }
            _ => {}
        }
    }
    for slot in if revived.is_empty() { Vec::new() } else { members_of(rt, package) } {
        for property in rt.class_at(slot).properties_with_handles().to_vec() {
            if rt
                .table
                .store
                .value(slot, property)
                .any_handle(Default::default(), |edge| revived.contains_key(&edge.target))
            {
                rt.table
                    .store
                    .value_mut(slot, property)
                    .map_handles(Default::default(), &mut |edge| {
                        Some(*revived.get(&edge.target).unwrap_or(&edge.target))
                    });
            }
        }
    }
    Ok(())
}

/// Every living object that is one of the package's tops, or inside one.
fn members_of(rt: &Runtime, package: Slot) -> Vec<Slot> {
    let trees = tops_of(rt, package)
        .into_iter()
        .flat_map(|top| std::iter::once(top).chain(rt.table.descendants(top)));
    trees.filter(|&slot| rt.table.is_living(slot)).collect()
}

/// The outermost objects that the package saves: its inners, and those elsewhere that name it as their external package.
pub(crate) fn tops_of(rt: &Runtime, package: Slot) -> Vec<Slot> {
    let external =
        rt.table.annexed().iter().filter(|&slot| rt.external_package_at(slot) == Some(package));
    rt.table
        .inners(package)
        .filter(|&slot| rt.external_package_at(slot).is_none())
        .chain(external)
        .filter(|&slot| rt.table.is_living(slot))
        .collect()
}
