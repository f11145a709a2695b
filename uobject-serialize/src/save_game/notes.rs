//! What a save game says besides its objects' values, and how its summary spells that.

use crate::copies::CopyOrigin;
use std::collections::BTreeMap;
use uobject_core::Name;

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
pub(super) struct Notes {
    pub(super) removed: Vec<Removed>,
    /// The packages that are copies of others.
    pub(super) copies: Vec<(Name, CopyOrigin)>,
}

impl Notes {
    pub(super) fn write(self, entries: &mut BTreeMap<String, String>) {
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
