//! What a package says about the names that it and its objects have given up.
//!
//! Files refer to objects by path, and a name may be used again after a rename or a deletion. So
//! each use of a name has a generation, written `Boss[1]` from the second on. A *stored path* has
//! these, and so names one object for good. A *key* is a stored path from its package down, joined
//! by dots. An object that never moved costs nothing, and a file of version 1 has only first uses.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use uobject_core::Name;
use uobject_core::support::join_path;

/// No chain of moves is followed further, since a file that was edited by hand may hold a circle.
pub(crate) const LONGEST_CHAIN: usize = 10_000;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct History {
    /// The name that the package was saved under. Empty in a file that does not say.
    pub(crate) name: Name,
    pub(crate) former_names: BTreeSet<Name>,
    /// Not stored. For a file that was moved by hand and not saved since, the only name that it knows.
    pub(crate) recorded_as: Option<Name>,
    /// Where each key's object went: to a key, or to a stored path in another package. `None` if it
    /// was deleted. An entry stands for all that was inside the object, and never changes.
    pub(crate) moves: BTreeMap<Name, Option<Name>>,
}

/// The path without its generations.
pub(crate) fn plain(path: &str) -> Cow<'_, str> {
    let Some((start, rest)) = path.split_once('[') else { return path.into() };
    let parts = rest.split('[').map(|part| part.split_once(']').map_or("", |it| it.1));
    std::iter::once(start).chain(parts).collect::<String>().into()
}

/// `name`, `name[1]`, `name[2]` and so on.
pub(crate) fn generations(name: &str) -> impl Iterator<Item = Name> {
    (0_u32..).map(move |it| if it == 0 { name.into() } else { format!("{name}[{it}]").into() })
}

/// The first generation of `name` inside the key `outer` that is not `is_used`.
pub(crate) fn free_key(outer: &str, name: &str, is_used: impl Fn(&Name) -> bool) -> Name {
    generations(&join_key(outer, name)).find(|key| !is_used(key)).expect("they never end")
}

/// The generation before that of the key's last name.
pub(crate) fn previous_generation(key: &str) -> Option<Name> {
    let (name, number) = key.strip_suffix(']')?.rsplit_once('[')?;
    Some(match number.parse::<u32>().ok()?.checked_sub(1)? {
        0 => name.into(),
        number => format!("{name}[{number}]").into(),
    })
}

pub(crate) fn join_key(outer: &str, name: &str) -> String {
    if outer.is_empty() || name.is_empty() {
        [outer, name].concat()
    } else {
        format!("{outer}.{name}")
    }
}

/// The key of the outer, and the last name.
pub(crate) fn split_key(key: &str) -> (&str, &str) {
    key.rsplit_once(['.', ':']).unwrap_or(("", key))
}

/// The package, and the key in it.
pub(crate) fn split_path(path: &str) -> (&str, String) {
    path.split_once('.').map_or((path, String::new()), |it| (it.0, it.1.replace(':', ".")))
}

pub(crate) fn path_in(package: &str, key: &str) -> String {
    join_path(package, key.split('.').filter(|name| !name.is_empty()))
}

/// The key and those of its outers, the longest first, each with the names below it.
pub(crate) fn key_and_outers(key: &str) -> impl Iterator<Item = (Name, &str)> {
    let outers = key.rmatch_indices('.').map(|(dot, _)| (&key[..dot], &key[dot + 1..]));
    std::iter::once((key, "")).chain(outers).map(|(outer, below)| (outer.into(), below))
}

impl History {
    pub(crate) fn claims(&self, name: &Name) -> bool {
        self.name == *name || self.former_names.contains(name)
    }

    /// The name by which other files refer to the package.
    pub(crate) fn name_for_referrers(&self) -> &Name {
        self.recorded_as.as_ref().unwrap_or(&self.name)
    }

    /// The keys inside `outer` that have been given up, each from there down.
    pub(crate) fn given_up_in(&self, outer: &str) -> impl Iterator<Item = &str> {
        let start = format!("{outer}.");
        self.moves.range(Name::new(&start)..).map_while(move |(key, _)| {
            key.split_at_checked(start.len())
                .filter(|it| it.0.eq_ignore_ascii_case(&start))
                .map(|it| it.1)
        })
    }

    /// The key of the object that is at these plain names now.
    pub(crate) fn key_at(&self, names: &str) -> Name {
        let next = |outer: Name, name| free_key(&outer, name, |it| self.moves.contains_key(it));
        names.split('.').fold(Name::default(), next)
    }

    /// Where the key's object went next, if it went anywhere. The longest entry comes first, since
    /// it was made while the outer was still there. Below the new name, every use is a first one.
    pub(crate) fn step(&self, key: &str) -> Option<Option<String>> {
        let mut entries = key_and_outers(key).take_while(|_| !self.moves.is_empty());
        let (target, below) = entries.find_map(|it| Some((self.moves.get(&it.0)?, it.1)))?;
        Some(target.as_ref().map(|target| join_key(target, &plain(below))))
    }

    /// The key that the object has now, or the path where it left the package. `None` if it is deleted.
    pub(crate) fn follow(&self, key: &str) -> Option<String> {
        let mut key = key.to_owned();
        for _ in 0..LONGEST_CHAIN {
            match self.step(&key) {
                Some(next) => key = next?,
                None => return Some(key),
            }
        }
        None
    }

    /// Gives the package another name, and keeps the old one as a former name.
    pub(crate) fn rename(&mut self, name: Name) {
        self.former_names.insert(std::mem::replace(&mut self.name, name));
    }
}
