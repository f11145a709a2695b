//! What a runtime remembers about its packages.

use crate::Encoding;
use crate::format::PackageFile;
use crate::mount::Mounts;
use std::collections::BTreeMap;
use std::sync::Arc;
use uobject_core::{Obj, Runtime};
use uobject_gc::ClusterId;

#[derive(Default)]
pub(crate) struct Packages {
    pub(crate) mounts: Mounts,
    pub(crate) known: foldhash::HashMap<Obj, PackageState>,
    /// The size of `known` at which the packages that are gone are next forgotten.
    next_tidy: usize,
}

/// A package that has been loaded or saved.
#[derive(Clone, Default)]
pub(crate) struct PackageState {
    pub(crate) encoding: Encoding,
    pub(crate) is_compressed: bool,
    /// Its public objects that nothing keeps alive. Once one is collected, only the file has it.
    pub(crate) collectable: Vec<Obj>,
    pub(crate) is_partial: bool,
    /// Its file, if that cannot be read again from a mount.
    pub(crate) source: Option<Arc<PackageFile>>,
    /// The definitions of its classes that this build could not make.
    pub(crate) undefined: BTreeMap<String, String>,
    pub(crate) cluster: Option<ClusterId>,
}

pub(crate) fn packages(rt: &mut Runtime) -> &mut Packages {
    rt.extensions.get_mut()
}

pub(crate) fn state(rt: &Runtime, package: Obj) -> Option<&PackageState> {
    rt.extensions.get::<Packages>()?.known.get(&package)
}

/// Whether everything in the package's file is in memory, or was removed on purpose.
pub(crate) fn is_complete(rt: &Runtime, package: Obj) -> bool {
    state(rt, package).is_some_and(|state| {
        !state.is_partial && state.collectable.iter().all(|&object| rt.table.is_accessible(object))
    })
}

pub(crate) fn set_state(rt: &mut Runtime, package: Obj, new: PackageState) {
    let mut all = std::mem::take(packages(rt));
    if all.known.len() >= all.next_tidy {
        all.known.retain(|&package, _| rt.table.is_accessible(package));
        rt.departures.retain(|package, _| all.known.contains_key(package));
        all.next_tidy = all.known.len() * 2 + 16;
    }
    let old = all.known.insert(package, new);
    *packages(rt) = all;
    rt.on_rollback(move |rt| {
        _ = if let Some(old) = old {
            packages(rt).known.insert(package, old)
        } else {
            packages(rt).known.remove(&package)
        }
    });
}
