//! Brings the paths in a file up to date: its imports, its soft references and its classes.

use super::linked::Linked;
use crate::definitions::classes_named_in;
use crate::format::*;
use crate::identity::{Identities, SPAWNED};
use crate::mount::FileKind;
use uobject_config::support::{Redirected, Redirects};
use uobject_core::views::LinkerView;
use uobject_core::{Class, Name, Obj, ObjectFlags, Result, Runtime};

/// What a class, struct or enum of a module that the program no longer has is called now: the
/// program's only one of that name. That is what renaming a crate leaves.
fn in_renamed_module(rt: &Runtime, path: &str) -> Option<(Redirected, Name)> {
    let (module, name) = path.split_once('.').filter(|it| it.0.starts_with("/Script/"))?;
    let name = name.split(':').next()?;
    let name = name.strip_prefix("Default__").unwrap_or(name);
    let own = format!("{module}.{name}");
    if rt.find_package(module).is_some()
        || rt.find_class(&own).is_ok()
        || rt.find_type(&own).is_ok()
    {
        return None;
    }
    let is_programs = |path: &&Name| {
        path.starts_with("/Script/")
            && !["/Script/Engine.", "/Script/CoreUObject."].iter().any(|it| path.starts_with(it))
    };
    let mut classes =
        rt.classes().filter(|it| it.name() == name).map(Class::path).filter(is_programs);
    match (classes.next(), classes.next()) {
        (Some(only), None) => Some((Redirected::Class, only.clone())),
        (None, _) => {
            Some((Redirected::Struct, rt.find_type(name).ok()?.path().filter(is_programs)?.clone()))
        }
        _ => None,
    }
}

/// Where a class outside the program is now, after the redirects.
fn follow_class(
    rt: &Runtime,
    ids: &Identities<'_>,
    config: &Redirects,
    stored: &str,
) -> Result<Option<Name>> {
    let written = plain(stored);
    let (mut old, mut new) = (Name::new(&written), config.path(Redirected::Class, &written)?);
    if new == old {
        // A redirect may name what the class is called now.
        let Some(present) = ids.follow_class(stored) else { return Ok(None) };
        (new, old) = (config.path(Redirected::Class, &present)?, present);
    }
    let is_known = new == old || rt.find_class(&new).is_ok();
    Ok(if is_known { None } else { ids.resolve_class(&new, &old) }.or(Some(new)))
}

/// Whether the class is yet to be loaded. Another may still have its path as an alias.
pub(super) fn lacks_class(rt: &Runtime, path: &str) -> bool {
    let package = PackageFile::package_of(path);
    let has_source =
        || rt.plugin::<crate::state::Packages>().is_some_and(|it| it.mounts.has_source(package));
    rt.find_class(path).map_or(true, |it| {
        !PackageFile::package_of(rt[it].path()).eq_ignore_ascii_case(package) && has_source()
    })
}

/// The present path of a class that a file names, found without loading anything.
pub(crate) fn class_now(
    rt: &Runtime,
    redirects: &Redirects,
    stored: &Name,
    kind: FileKind,
) -> Name {
    let path = redirects.path(Redirected::Class, stored).unwrap_or(stored.clone());
    let ids = Identities::with(rt, Redirects::default());
    let present = match rt.find_class(&path) {
        _ if kind == FileKind::Package && !path.starts_with("/Script/") => {
            follow_class(rt, &ids, redirects, stored).ok().flatten()
        }
        Ok(class) => Some(rt[class].path().clone()),
        Err(_) if kind == FileKind::Foreign => {
            crate::foreign::class_for_foreign(rt, &path).map(|it| rt[it].path().clone())
        }
        Err(_) if path.starts_with("/Script/") => in_renamed_module(rt, &path).map(|it| it.1),
        Err(_) => ids.resolve_class(&path, stored),
    };
    present.unwrap_or(path)
}

/// The redirects of the config, with those that follow from where the file's classes are now.
/// `own_name` is what its package is loaded as.
pub(crate) fn redirects_for(
    rt: &Runtime,
    file: &PackageFile,
    own_name: &str,
    config: &Redirects,
) -> Result<Redirects> {
    let mut redirects = config.clone();
    if file.foreign.is_some() {
        return Ok(redirects);
    }
    let built_on: Vec<_> =
        file.summary.definitions.values().flat_map(|it| classes_named_in(it)).collect();
    let classes = file
        .classes
        .iter()
        .map(|it| unsuffixed(&it.key))
        .chain(built_on.iter().map(String::as_str));
    let ids = Identities::with(rt, Redirects::default());
    for stored in classes.clone().filter(|it| !it.starts_with("/Script/")) {
        let path = config.path(Redirected::Class, stored)?;
        let (_, name) = split_path(&path);
        let present = match file.summary.definitions.contains_key(stored)
            && !file.summary.history.name.is_empty()
        {
            true => Some(format!("{own_name}.{name}").into()),
            false
                if file.summary.definitions.contains_key(stored)
                    && rt.find_class(&path).is_ok() =>
            {
                None
            }
            false => follow_class(rt, &ids, config, stored)?,
        };
        present
            .filter(|it| *it != path)
            .into_iter()
            .for_each(|it| redirects.add(Redirected::Class, path.clone(), it));
    }
    for stored in file
        .names
        .iter()
        .map(|it| unsuffixed(it))
        .chain(classes)
        .filter(|it| it.starts_with("/Script/"))
    {
        let path = stored.replacen(".Default__", ".", 1);
        let path = path.split(':').next().unwrap_or_default();
        let is_redirected = |kind| config.path(kind, path).is_ok_and(|it| it != path);
        if let Some((kind, present)) = in_renamed_module(rt, path)
            && ![Redirected::Class, Redirected::Struct, Redirected::Enum]
                .into_iter()
                .any(is_redirected)
        {
            redirects.add(kind, path.into(), present);
        }
    }
    Ok(redirects)
}

impl Linked {
    /// What a stored path in the file is today. The file's own package is the one that it is loaded as.
    fn resolve(&self, ids: &Identities<'_>, stored: &str) -> Result<Option<Name>> {
        let (package, rest) = stored.split_at(stored.find(['.', '|']).unwrap_or(stored.len()));
        match self.file.summary.history.claims(&package.into()) {
            true => ids.resolve(&format!("{}{rest}", self.state.history.name)),
            false => ids.resolve(stored),
        }
    }

    fn identities<'a>(&self, rt: &'a Runtime) -> Identities<'a> {
        let ids = Identities::with(rt, self.redirects.clone());
        // Unreal's files name much that no project has, and its files do not say where they were.
        if self.file.foreign.is_some() { ids.without_search() } else { ids }
    }

    pub(super) fn resolve_import_paths(&mut self, rt: &Runtime) -> Result<()> {
        let ids = self.identities(rt);
        self.import_paths =
            self.file.imports.iter().map(|it| self.resolve(&ids, it)).collect::<Result<_>>()?;
        Ok(())
    }

    /// Works out the soft references among the file's names, before any value is read.
    pub(super) fn resolve_soft_paths(&mut self, rt: &Runtime) -> Result<()> {
        let ids = self.identities(rt);
        let is_path = |it: &&Name| {
            it.starts_with('/') && (!it.starts_with("/Script/") || !self.redirects.is_empty())
        };
        let spawned = std::cell::LazyCell::new(|| self.spawned_by_path());
        let mut changed = foldhash::HashMap::default();
        for stored in self.file.names.iter().filter(is_path) {
            let marked = stored.strip_suffix(SPAWNED);
            let is_unmarked = !self.file.summary.save_game.is_empty()
                && self.file.summary.version == Version::One;
            let export = marked
                .or(is_unmarked.then_some(stored))
                .and_then(|it| spawned.get(&Name::from(it.replace(':', "."))));
            let present = match (export, marked) {
                (Some(&object), _) => rt.path_name(object).unwrap_or_default().into(),
                // The game may make it again under its name, unless a patch has placed something there.
                (None, Some(path)) => {
                    let is_placed = |it: Obj| rt.view(it).flags().contains(ObjectFlags::LOADED);
                    let path = self
                        .resolve(&ids, path)?
                        .filter(|it| !rt.find_object(it).is_some_and(is_placed));
                    path.unwrap_or_default()
                }
                (None, None) => self.resolve(&ids, stored)?.unwrap_or_default(),
            };
            changed
                .extend((present.as_str() != stored.as_str()).then(|| (stored.clone(), present)));
        }
        drop(spawned);
        self.soft_paths = changed;
        Ok(())
    }

    /// The objects that a save game has made, by the paths that it has for them.
    fn spawned_by_path(&self) -> foldhash::HashMap<Name, Obj> {
        let exports = self.file.exports.iter().zip(&self.objects).enumerate();
        let spawned = exports.filter(|it| !it.1.0.flags.contains(ObjectFlags::LOADED));
        spawned
            .filter_map(|(index, (_, object))| {
                Some((self.file.stored_path_of(index).into(), (*object)?))
            })
            .collect()
    }

    #[inline]
    pub(super) fn soft_path<'a>(&'a self, stored: &'a Name) -> &'a Name {
        if self.soft_paths.is_empty() {
            stored
        } else {
            self.soft_paths.get(stored).unwrap_or(stored)
        }
    }

    /// Keeps new objects from the numbers of those that are gone, so that few names need a generation.
    pub(super) fn reserve_former_numbers(&self, rt: &mut Runtime) {
        for key in self.file.summary.history.moves.keys() {
            if let Some((stem, number)) =
                uobject_core::extension::ObjectName::split(&plain(split_key(key).1))
                && let Ok(class) = rt.find_class(stem)
            {
                LinkerView(rt).reserve_numbers(class, number);
            }
        }
    }
}
