//! What a save game says besides its objects' values, and how its summary spells that.

use crate::copies::CopyOrigin;
use crate::format::path_in;
use crate::identity::Identities;
use crate::identity::tombstones::Tombstones;
use crate::save::{Scope, is_provided, is_transient};
use std::collections::BTreeMap;
use uobject_core::extension::ObjectView;
use uobject_core::{Name, Obj, Runtime};

const REMOVED: &str = "removed ";
const MOVED: &str = "moved ";
const COPIED: &str = "copied ";

/// A path that has no object any more.
pub(super) struct Removed {
    pub(super) path: String,
    /// The package that has an object there. `None` for a subobject that construction would make.
    pub(super) package: Option<Name>,
    /// In version 1, the object's path if it lives on.
    pub(super) moved_to: Option<String>,
}

#[derive(Default)]
pub(crate) struct Notes {
    pub(super) removed: Vec<Removed>,
    /// The packages that are copies of others.
    pub(super) copies: Vec<(Name, CopyOrigin)>,
}

/// The parts that construction would give a spawned object, and that it lacks.
fn lacking_parts(owner: ObjectView<'_>) -> impl Iterator<Item = ObjectView<'_>> {
    let template = owner.archetype().filter(|_| !is_provided(owner));
    template
        .into_iter()
        .flat_map(ObjectView::inners)
        .filter(move |part| owner.find_inner(part.name()).is_none())
}

pub(crate) fn lacks_parts(owner: ObjectView<'_>) -> bool {
    lacking_parts(owner).next().is_some()
}

impl Notes {
    pub(crate) fn of(rt: &Runtime, scope: Scope, exports: impl Iterator<Item = Obj>) -> Self {
        let (mut notes, ids) = (Self::default(), Identities::in_memory(rt));
        let spared = super::spared_in_save(rt);
        let copies = crate::copies::all(rt).filter(|_| scope == Scope::Game);
        notes.copies.extend(copies.map(|(name, origin)| (name, origin.clone())));
        let is_gone = |object: Obj| {
            !rt.valid_view(object).is_ok_and(|it| {
                !is_transient(it) || it.package().handle() == rt.transient_package().erase()
            })
        };
        for (file, key, tombstone) in Tombstones::all(rt).filter(|it| is_gone(it.2.object)) {
            let header = ids.by_file_name(file);
            let package = rt.find_package(&header.name).map(Obj::erase);
            let is_in_scope = match scope {
                Scope::PartOfGame(part) => package == Some(part),
                _ => package.is_none_or(|it| !spared.contains(&it)),
            };
            if is_in_scope {
                let package = Some(ids.by_file_name(&tombstone.saved_in).history.name.clone());
                notes.removed.push(Removed {
                    path: path_in(&header.history.name, key),
                    package,
                    moved_to: None,
                });
            }
        }
        for owner in exports.map(|it| rt.view(it)) {
            let paths = lacking_parts(owner).map(|it| format!("{owner}.{}", it.name()));
            notes.removed.extend(paths.map(|path| Removed { path, package: None, moved_to: None }));
        }
        notes
    }

    pub(crate) fn write(self, entries: &mut BTreeMap<String, String>) {
        for (name, CopyOrigin { source, family }) in self.copies {
            entries.insert(format!("{COPIED}{name}"), format!("{source} {family}"));
        }
        for Removed { path, package, .. } in self.removed {
            entries.insert(format!("{REMOVED}{path}"), package.unwrap_or_default().to_string());
        }
    }

    pub(super) fn read(entries: &BTreeMap<String, String>) -> Self {
        let mut notes = Self::default();
        for (key, value) in entries {
            if let Some(path) = key.strip_prefix(REMOVED) {
                let package = (!value.is_empty()).then(|| value.into());
                let moved_to = entries.get(&format!("{MOVED}{path}"));
                notes.removed.push(Removed {
                    path: path.into(),
                    package,
                    moved_to: moved_to.cloned(),
                });
            } else if let Some((name, (source, family))) =
                key.strip_prefix(COPIED).zip(value.split_once(' '))
            {
                notes.copies.push((
                    name.into(),
                    CopyOrigin { source: source.into(), family: family.into() },
                ));
            }
        }
        notes
    }
}
