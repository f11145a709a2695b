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

/// Says whether anything was added or changed.
fn unite_definitions(own: &mut Definition, theirs: &Definition) -> bool {
    match (own, theirs) {
        (Definition::Struct { members, .. }, Definition::Struct { members: theirs, .. }) => {
            unite_members(members, theirs)
        }
        (Definition::Enum(variants), Definition::Enum(theirs)) => {
            unite(variants, theirs, unite_members)
        }
        _ => false,
    }
}

/// The different keys that two lists have for the type of one member.
fn differing_keys(own: &Members, theirs: &Members, pairs: &mut Vec<(Name, Name)>) {
    let own: foldhash::HashMap<_, _> = own.iter().map(|it| (&it.0, &it.1)).collect();
    let mut next: Vec<_> = theirs.iter().filter_map(|it| Some((*own.get(&it.0)?, &it.1))).collect();
    while let Some(pair) = next.pop() {
        match pair {
            (FileType::Named(a), FileType::Named(b)) if a != b => {
                pairs.push((a.clone(), b.clone()))
            }
            (a, b) => next.extend(a.inner().into_iter().zip(b.inner())),
        }
    }
}

impl Schema {
    /// Says whether a type that was known has changed.
    pub(crate) fn absorb_types(&mut self, other: &Schema) -> bool {
        let mut absorb = |(key, theirs): (&Name, &Definition)| {
            unite_definitions(
                self.types.entry(key.clone()).or_insert_with(|| theirs.clone()),
                theirs,
            )
        };
        other.types.iter().filter(|&entry| absorb(entry)).count() > 0
    }

    /// Gives the same members to the types that are one type under two keys: older files put it into
    /// `unknown_module`, or name it after the member that holds it. Says whether any has changed.
    pub(crate) fn unite_alike<'a>(
        &mut self,
        files: impl Iterator<Item = &'a Schema>,
        unknown_module: &str,
    ) -> bool {
        let older = |key: &Name| {
            Name::from(format!("{unknown_module}.{}", key.rsplit('.').next().unwrap_or_default()))
        };
        let mut pairs: Vec<_> = self.types.keys().map(|key| (older(key), key.clone())).collect();
        let mut classes = self.classes.clone();
        for file in files {
            for (key, theirs) in &file.classes {
                let own = &mut classes.entry(key.clone()).or_default().properties;
                differing_keys(own, &theirs.properties, &mut pairs);
                unite_members(own, &theirs.properties);
            }
            for (key, theirs) in &file.types {
                let lists = self.types[key].member_lists().into_iter().zip(theirs.member_lists());
                lists.for_each(|(own, theirs)| differing_keys(own, theirs, &mut pairs));
            }
        }
        let (mut seen, mut has_changed) = (foldhash::HashSet::default(), false);
        while let Some((a, b)) = pairs.pop() {
            if a == b
                || !(self.types.contains_key(&a)
                    && self.types.contains_key(&b)
                    && seen.insert((a.clone(), b.clone())))
            {
                continue;
            }
            let [first, second] = [&a, &b].map(|it| self.types[it].clone());
            first
                .member_lists()
                .into_iter()
                .zip(second.member_lists())
                .for_each(|it| differing_keys(it.0, it.1, &mut pairs));
            for (key, theirs) in [(a, second), (b, first)] {
                has_changed |=
                    self.types.get_mut(&key).is_some_and(|own| unite_definitions(own, &theirs));
            }
        }
        has_changed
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
