//! Finds the packages that one load has to link together.

use super::linked::{Linked, Mode};
use crate::format::{PackageFile, unsuffixed};
use crate::mount::Mounts;
use crate::state::state;
use std::sync::Arc;
use uobject_config::support::{Redirected, Redirects};
use uobject_core::support::{NameMap, check_package_name};
use uobject_core::{Name, Result, Runtime, bail};

#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) name: Name,
    pub(crate) file: Arc<PackageFile>,
    pub(crate) mode: Mode,
    /// The one export that is asked for, by its names below the package.
    pub(crate) only: Option<String>,
    pub(crate) is_from_mount: bool,
    /// If given, only these objects in memory stay as they are. The others get their values again.
    pub(crate) keep: Option<uobject_core::views::Bitmap>,
}

impl Request {
    /// For the whole of a file that is in a mount.
    pub(crate) fn new(name: Name, file: impl Into<Arc<PackageFile>>, mode: Mode) -> Self {
        Self { name, file: file.into(), mode, only: None, is_from_mount: true, keep: None }
    }
}

/// Files that have been read already.
pub(super) type Prefetched = NameMap<Arc<PackageFile>>;

/// The present paths of the classes that a file uses, and that its own classes build on.
fn classes_used(file: &PackageFile, redirects: &Redirects) -> Result<Vec<Name>> {
    let built_on = file
        .summary
        .definitions
        .values()
        .flat_map(|text| crate::definitions::classes_named_in(text));
    file.classes
        .iter()
        .map(|class| unsuffixed(&class.key).to_owned())
        .chain(built_on)
        .map(|class| redirects.path(Redirected::Class, &class))
        .collect()
}

fn external_packages(mounts: &Mounts, file: &PackageFile) -> Vec<Name> {
    let folders = file.foreign.iter().flat_map(|it| &it.external_folders);
    folders.flat_map(|folder| mounts.list(folder).unwrap_or_default()).collect()
}

fn is_loadable(package: &str) -> bool {
    check_package_name(package).is_ok() && !package.starts_with("/Script/")
}

/// The requested package first, then all that it needs which is not in memory.
///
/// A source, such as a Blueprint, may load packages while it is compiled, and would find those of
/// the batch still empty. So a batch that needs one is taken back, and made again afterwards.
pub(super) fn gather(
    rt: &mut Runtime,
    request: Request,
    mut files: Prefetched,
    redirects: &Redirects,
) -> Result<Vec<Linked>> {
    let mut compiled = NameMap::default();
    loop {
        let mut sources = Vec::new();
        let batch = rt.atomically(|rt| {
            let mut note_source = |name: &Name| {
                compiled.get(name).cloned().unwrap_or_else(|| {
                    sources.push(name.clone());
                    Ok(())
                })
            };
            let batch = gather_files(rt, request.clone(), &mut files, redirects, &mut note_source)?;
            if !sources.is_empty() {
                bail!(NotFound, "a source has yet to be compiled");
            }
            Ok(batch)
        });
        if sources.is_empty() {
            return batch;
        }
        for name in sources {
            let outcome = super::file_to_link(rt, &name).map(drop);
            compiled.insert(name, outcome);
        }
    }
}

fn gather_files(
    rt: &mut Runtime,
    request: Request,
    files: &mut Prefetched,
    redirects: &Redirects,
    note_source: &mut dyn FnMut(&Name) -> Result<()>,
) -> Result<Vec<Linked>> {
    let mut seen: foldhash::HashSet<Name> = [request.name.clone()].into_iter().collect();
    let mut batch = vec![Linked::new(rt, request, redirects)?];
    let mut next = 0;
    while let Some(linked) = batch.get(next) {
        let is_stale = |path: &str| {
            let package = rt.find_package(PackageFile::package_of(path));
            package
                .and_then(|package| state(rt, package.erase()))
                .is_some_and(|state| state.has_stale_defaults)
        };
        let imports = linked
            .wanted_imports()
            .filter(|import| {
                rt.find_object::<uobject_core::Object>(unsuffixed(import)).is_none()
                    || is_stale(import)
            })
            .cloned();
        let classes = classes_used(&linked.file, &linked.redirects)?
            .into_iter()
            .filter(|class| super::paths::lacks_class(rt, class) || is_stale(class));
        let forwards = linked.file.foreign.iter().flat_map(|foreign| &foreign.forwards);
        let own = rt.view(linked.package).path();
        let whole = |path: &Name| {
            if path.starts_with('/') { path.clone() } else { format!("{own}.{path}").into() }
        };
        let forwards: Vec<_> = forwards.map(|(from, to)| (whole(from), whole(to))).collect();
        let mut needed: Vec<Name> = imports
            .chain(classes)
            .chain(forwards.iter().map(|forward| forward.1.clone()))
            .flat_map(|path| [crate::foreign::forwarded(rt, &path), path])
            .map(|path| PackageFile::package_of(&path).into())
            .collect();
        let packages = crate::state::packages(rt);
        packages.forwards.extend(forwards);
        needed.extend(external_packages(&packages.mounts, &linked.file));
        let is_foreign = linked.file.foreign.is_some();
        needed.retain(|package| is_loadable(package) && seen.insert(package.clone()));
        for name in needed {
            let is_untouched =
                rt.find_package(&name).is_none_or(|it| state(rt, it.erase()).is_none());
            let mut if_source = |rt: &mut Runtime, file: &str| {
                let has_source = crate::state::packages(rt).mounts.has_source(file);
                if has_source { note_source(&name) } else { Ok(()) }
            };
            let file = match files.get(&name).filter(|_| is_untouched) {
                Some(file) => Some(file.clone()),
                None => match super::file_or_else(rt, &name, &mut if_source) {
                    Ok(file) => file,
                    // Another engine's project holds much that cannot be read here.
                    Err(error)
                        if is_foreign || crate::state::packages(rt).mounts.has_foreign(&name) =>
                    {
                        batch[next].unreadable.push(error.while_doing("it counts as missing"));
                        None
                    }
                    Err(error) => return Err(error),
                },
            };
            if let Some(file) = file {
                files.insert(name.clone(), file.clone());
                batch.push(Linked::new(rt, Request::new(name, file, Mode::Load), redirects)?);
            }
        }
        next += 1;
    }
    for linked in &mut batch {
        linked.follow_forwards(rt)?;
        linked.resolve_classes(rt, None);
    }
    Ok(batch)
}

/// Reads a package and all that it may need, apart from those that are `known`. It takes no runtime,
/// so that a worker can do it.
pub(super) fn prefetch(
    mounts: &Mounts,
    name: Name,
    mut known: foldhash::HashSet<Name>,
    redirects: &Redirects,
    is_wanted: impl Fn() -> bool,
) -> Result<Prefetched> {
    let (mut files, mut next) = (Prefetched::default(), vec![name]);
    while let Some(name) = next.pop().filter(|_| is_wanted()) {
        if !(is_loadable(&name) && mounts.is_mounted(&name) && known.insert(name.clone())) {
            continue;
        }
        // The linker reads one that fails again, and knows whether it can do without.
        let Ok(Some(file)) = mounts.read(&name) else { continue };
        next.extend(external_packages(mounts, &file));
        let imports = file
            .imports
            .iter()
            .map(|import| redirects.object(import))
            .collect::<Result<Vec<_>>>()?;
        next.extend(
            imports
                .into_iter()
                .flatten()
                .chain(classes_used(&file, redirects)?)
                .map(|path| Name::new(&crate::format::plain(PackageFile::package_of(&path)))),
        );
        files.insert(name, Arc::new(file));
    }
    Ok(files)
}
