//! Loading.

mod background;
mod construct;
mod data;
mod direct;
mod gather;
mod linked;
mod linker;
mod plan;

pub(crate) use background::finish_background;
pub use background::{LoadProgress, PendingLoad};
pub(crate) use linked::Mode;
pub(crate) use linker::Linker;

use crate::format::PackageFile;
use crate::state::{is_complete, packages, state};
use crate::{LoadOptions, LoadReport, LoadedPackage};
use gather::Request;
use std::sync::Arc;
use uobject_config::internal::Redirects;
use uobject_core::internal::{Slot, check_package_name};
use uobject_core::{Name, Obj, ObjectFlags, Package, Result, Runtime, bail, error};
use uobject_gc::RuntimeGc;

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
    let mounts = &packages(rt).mounts;
    Ok(if mounts.is_mounted(name) { mounts.read(name)?.map(Arc::new) } else { None })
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

pub(crate) fn complete(rt: &mut Runtime, package: Obj<Package>) -> Result<()> {
    load(rt, &rt.path_name(package)?, None, LoadOptions::new()).map(drop)
}

/// Warns of what the caller has no report to learn from.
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
    let report = load(
        rt,
        name,
        inside.filter(|_| is_alone).map(|inside| inside.replace(':', ".")),
        LoadOptions::new(),
    )?
    .report;
    if let Some(first) = report.unplaced.first() {
        tracing::warn!(
            "{} stored values have no place in this build, and are kept as they are; the first is {first}",
            report.unplaced.len()
        );
    }
    rt.find_path(&path)
}

pub(crate) fn from_bytes(
    rt: &mut Runtime,
    name: &str,
    bytes: &[u8],
    options: LoadOptions,
) -> Result<LoadedPackage> {
    finish_background(rt);
    check_package_name(name)?;
    if rt.find_package(name).is_some_and(|package| {
        state(rt, package.erase()).is_some()
            || rt.inners(package).any(|inner| !rt.table.is_in_defaults(inner.slot()))
    }) {
        bail!(NameTaken, "`{name}` is in memory already: unload it, or choose another name");
    }
    let file = Arc::new(PackageFile::parse(bytes, name.as_ref())?);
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
    let mounts = &packages(rt).mounts;
    let file = Arc::new(mounts.read(&name)?.ok_or_else(|| mounts.not_found(&name))?);
    link(
        rt,
        Request { name: name.into(), file, mode: Mode::Reload, only: None, is_from_mount: true },
        options,
    )
}

pub(crate) fn overlay(
    rt: &mut Runtime,
    file: PackageFile,
    options: LoadOptions,
) -> Result<LoadReport> {
    finish_background(rt);
    let request = Request {
        name: Name::default(),
        file: Arc::new(file),
        mode: Mode::Overlay,
        only: None,
        is_from_mount: true,
    };
    link(rt, request, LoadOptions { cluster: false, ..options }).map(|loaded| loaded.report)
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

pub(crate) fn unload(rt: &mut Runtime, package: Obj<Package>) -> Result<()> {
    finish_background(rt);
    let slot = rt.valid_slot(package)?;
    if package == rt.transient_package() {
        bail!(InvalidOperation, "the transient package cannot be unloaded");
    }
    if let Some(cluster) =
        packages(rt).known.remove(&package.erase()).and_then(|state| state.cluster)
    {
        rt.dissolve_cluster(cluster);
    }
    // Classes stay for as long as the runtime, and their default objects keep their package.
    for doomed in tops_of(rt, slot).into_iter().chain([slot]) {
        if !rt.is_fixture(doomed) {
            rt.table.mark_garbage(doomed);
        }
    }
    rt.departures.remove(&package.erase());
    Ok(())
}
