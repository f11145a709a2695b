//! Follows objects from the paths that files have for them to where they are now, and back.
//!
//! A stored path is followed through its package's [`History`](crate::format::History), and then
//! through the [`tombstones`], which are the part of that history that is not saved yet. A
//! reference is always written as the path that the target's own file has, so it holds whether or
//! not a rename is ever saved.
//!
//! In memory, paths are plain and mean the object that is there now, or else the last one that
//! was. Only a path whose object is deleted keeps a generation, so that it finds no later one.

mod index;
mod record;
mod resolve;
pub(crate) mod tombstones;

pub(crate) use index::Index;
pub(crate) use record::{Recorded, find_namesake, lacking_objects, saved_together};
pub(crate) use resolve::{Identities, SPAWNED};

use crate::format::{path_in, plain, split_key, split_path};
use uobject_core::extension::{ObjectName, ObjectView};
use uobject_core::{Name, Obj, ObjectFlags, Result, Runtime};

/// The path that the object has in its file, whatever the program has done to it since.
pub fn saved_path(object: ObjectView<'_>) -> String {
    if !tombstones::has_any(object.rt()) {
        return object.path();
    }
    let (header, key) = Identities::in_memory(object.rt()).key_of(object);
    path_in(&header.file_name, &plain(&key))
}

/// The name that the object has in its file, if it is still in the same outer as there.
pub fn saved_name(object: ObjectView<'_>) -> Option<Name> {
    let outer = object.outer().filter(|_| object.flags().contains(ObjectFlags::LOADED))?;
    let Some((file, key)) = tombstones::key_of(object) else {
        return Some(object.name().to_name());
    };
    let ((header, outer), (then, name)) =
        (Identities::in_memory(object.rt()).key_of(outer), split_key(key));
    (header.file_name == *file && outer == then).then(|| Name::new(&plain(name)))
}

/// The object in memory that has this [`saved_path`].
pub fn find_saved(rt: &Runtime, path: &str) -> Option<Obj> {
    if !tombstones::has_any(rt) {
        return rt.find_object(path);
    }
    let (ids, (package, names)) = (Identities::in_memory(rt), split_path(path));
    let header = ids.by_file_name(&package.into());
    rt.find_object(&ids.follow_key(header.clone(), &header.history.key_at(&names))?)
}

/// The inner of `outer` that has this [`saved_name`], or that a constructor gave this name.
pub fn find_saved_inner(outer: ObjectView<'_>, name: &str) -> Option<Obj> {
    match tombstones::has_any(outer.rt()) && outer.flags().contains(ObjectFlags::LOADED) {
        true => find_saved(outer.rt(), &format!("{}.{name}", saved_path(outer))),
        false => outer.find_inner(ObjectName::Given(&name.into())).map(ObjectView::handle),
    }
}

/// The form in which to keep a package's name in a file, so that it stands for no later package.
pub fn stored_package_name(rt: &Runtime, name: &str) -> Result<Name> {
    let ids = Identities::new(rt)?;
    Ok(ids.resolve_written(name)?.map_or(name.into(), |present| ids.to_stored(&present)))
}

/// The stored name that a package has now, given one that it had.
pub fn current_stored_name(rt: &Runtime, stored: &str) -> Result<Name> {
    present_package_name(rt, stored).and_then(|present| stored_package_name(rt, &present))
}

/// The name that the package has now, given its [`stored_package_name`].
pub fn present_package_name(rt: &Runtime, stored: &str) -> Result<Name> {
    Ok(Identities::new(rt)?.resolve(stored)?.unwrap_or_else(|| stored.into()))
}

/// Where a path that a person or the program wrote leads today. `None` if its object is deleted.
pub fn present_path(rt: &Runtime, path: &str) -> Result<Option<Name>> {
    Ok(Identities::new(rt)?.resolve_written(path)?.filter(|path| !path.contains('[')))
}

/// The stored names that a package in memory has had, the present one first.
pub fn stored_names(package: ObjectView<'_>) -> Vec<Name> {
    let history = Identities::in_memory(package.rt()).of_package(package).history.clone();
    std::iter::once(&history.name).chain(&history.former_names).cloned().collect()
}
