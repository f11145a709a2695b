//! Puts together what several files say of the same classes and types.

use super::{Definition, FileType, Members, Schema};
use uobject_core::Name;
use uobject_core::reflect::{ReferenceKind, Scalar};

/// Makes `own` a type that holds the values of both, where there is one. Says whether it changed.
fn widen(own: &mut FileType, theirs: &FileType) -> bool {
    match (&mut *own, theirs) {
        (FileType::Scalar(Scalar::F32), FileType::Scalar(Scalar::F64))
        | (
            FileType::Reference(ReferenceKind::Strong, _),
            FileType::Reference(ReferenceKind::Soft, _),
        ) => {
            *own = theirs.clone();
            true
        }
        (FileType::List(own), FileType::List(theirs))
        | (FileType::Set(own), FileType::Set(theirs))
        | (FileType::Option(own), FileType::Option(theirs)) => widen(own, theirs),
        (FileType::Map(key, value), FileType::Map(their_key, their_value)) => {
            widen(key, their_key) | widen(value, their_value)
        }
        _ => false,
    }
}

/// Says whether anything was added or changed.
fn unite<T: Clone>(
    own: &mut Vec<(Name, T)>,
    theirs: &[(Name, T)],
    merge: impl Fn(&mut T, &T) -> bool,
) -> bool {
    let positions: foldhash::HashMap<_, _> =
        own.iter().map(|entry| entry.0.clone()).zip(0..).collect();
    let mut has_changed = false;
    for entry in theirs {
        match positions.get(&entry.0) {
            Some(&position) => has_changed |= merge(&mut own[position as usize].1, &entry.1),
            None => own.push(entry.clone()),
        }
    }
    has_changed || own.len() > positions.len()
}

pub(crate) fn unite_members(own: &mut Members, theirs: &Members) -> bool {
    unite(own, theirs, widen)
}

impl Schema {
    /// Says whether a type that was known has changed.
    pub(crate) fn absorb_types(&mut self, other: &Schema) -> bool {
        let mut absorb = |(key, theirs): (&Name, &Definition)| match (
            self.types.entry(key.clone()).or_insert_with(|| theirs.clone()),
            theirs,
        ) {
            (Definition::Struct { members, .. }, Definition::Struct { members: theirs, .. }) => {
                unite_members(members, theirs)
            }
            (Definition::Enum(variants), Definition::Enum(theirs)) => {
                unite(variants, theirs, unite_members)
            }
            _ => false,
        };
        other.types.iter().filter(|&entry| absorb(entry)).count() > 0
    }

    pub fn absorb(&mut self, other: &Schema) {
        self.absorb_types(other);
        for (key, theirs) in &other.classes {
            unite_members(
                &mut self.classes.entry(key.clone()).or_insert_with(|| theirs.clone()).properties,
                &theirs.properties,
            );
        }
    }
}
