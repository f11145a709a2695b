//! Finds the file of a package that is not where its name says.
//!
//! Each file records its own name and its former ones, so nothing stays behind after a move. Only
//! a lookup that fails, a new package or the first source has the mounts searched, and the result is kept.

use crate::format::{History, generations, plain};
use crate::mount::Mounts;
use std::collections::BTreeSet;
use std::sync::{Arc, MutexGuard, PoisonError};
use uobject_core::Name;
use uobject_core::support::Instant;

/// Searches take at most this share of the time of a program that keeps creating packages.
const SEARCH_SHARE: u32 = 20;

/// A file's size and version.
type Stamp = (u64, u64);

#[derive(Default)]
pub(crate) struct Index {
    /// The names that each file claims besides that of its place.
    files: foldhash::HashMap<Name, (Option<Stamp>, Vec<Name>)>,
    claims: foldhash::HashMap<Name, BTreeSet<Name>>,
    /// The names that the last search did not find.
    missing: foldhash::HashSet<Name>,
    fresh_until: Option<Instant>,
}

fn is_in_place(file: &str, history: &History) -> bool {
    history.name.is_empty() || plain(&history.name).eq_ignore_ascii_case(file)
}

fn other_names(file: &str, history: &History) -> Vec<Name> {
    let own = Some(&history.name).filter(|_| !is_in_place(file, history));
    history.former_names.iter().chain(own).cloned().collect()
}

impl Index {
    fn add(&mut self, file: Name, entry: (Option<Stamp>, Vec<Name>)) {
        for name in &entry.1 {
            self.claims.entry(name.clone()).or_default().insert(file.clone());
        }
        self.files.insert(file, entry);
    }
}

impl Mounts {
    fn index(&self) -> MutexGuard<'_, Index> {
        self.index.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn search(&self) {
        let (start, mut index) = (Instant::now(), self.index());
        let mut old = std::mem::take(&mut index.files);
        index.claims.clear();
        for (file, mounted, kind) in self.packages_under("").unwrap_or_default() {
            let stamp = mounted.stamp();
            let known = old.remove(&file).filter(|known| stamp.is_some() && known.0 == stamp);
            let read = || other_names(&file, &mounted.history(kind));
            let entry = known.unwrap_or_else(|| (stamp, read()));
            index.add(file, entry);
        }
        index.fresh_until = Some(Instant::now() + start.elapsed() * SEARCH_SHARE);
    }

    fn search_once(&self) {
        if self.index().fresh_until.is_none() {
            self.search();
        }
    }

    fn is_fresh(&self) -> bool {
        self.index().fresh_until.is_some_and(|until| Instant::now() < until)
    }

    pub(crate) fn note_written(&self, file: &Name, history: &History) {
        self.index().add(file.clone(), (None, other_names(file, history)));
    }

    /// The files that claim the name, as far as the last search knew.
    fn claimants(&self, name: &Name) -> Vec<(Name, History)> {
        let files = self.index().claims.get(name).cloned().unwrap_or_default();
        let histories = files.into_iter().filter_map(|it| Some((it.clone(), self.history(&it)?)));
        histories.filter(|it| it.1.claims(name)).collect()
    }

    fn find_known(&self, name: &Name, follows_moves: bool) -> Option<Name> {
        let home = Name::new(&plain(name));
        let is_home = |own: History| match own.name.is_empty() {
            true => home == *name,
            false => is_in_place(&home, &own) && own.claims(name),
        };
        if self.history(&home).is_some_and(is_home) {
            return Some(home);
        }
        let all = self.claimants(name);
        let renamed = all.iter().find(|it| is_in_place(&it.0, &it.1));
        // Of a file that was moved and its copies, only the name can tell which is which.
        let leaf = |name: &str| name.rsplit('/').next().map(Name::new);
        let mut moved: Vec<_> = all.iter().filter(|it| it.1.name == *name).collect();
        if moved.len() > 1 {
            moved.retain(|it| leaf(&it.0) == leaf(&home));
        }
        let is_moved = |it: &&(Name, History)| {
            follows_moves
                && it.1.name != *name
                && self.find_known(&it.1.name, false).as_ref() == Some(&it.0)
        };
        let moved = moved.pop().filter(|_| moved.is_empty());
        // A file that has been renamed since is the original, and one that has not may be a copy.
        renamed.or_else(|| all.iter().find(is_moved)).or(moved).map(|it| it.0.clone())
    }

    /// The place of the package that has or had this stored name. `may_search` is used up by a search.
    pub(crate) fn find_file(&self, name: &Name, may_search: &mut bool) -> Option<Name> {
        self.find_known(name, true).or_else(|| {
            let is_known_missing = self.index().missing.contains(name) && self.is_fresh();
            (!is_known_missing && std::mem::take(may_search)).then(|| self.search())?;
            let found = self.find_known(name, true);
            self.index().missing.extend(found.is_none().then(|| name.clone()));
            found
        })
    }

    /// The file of a package that has given up this stored name.
    pub(crate) fn successor(&self, name: &Name) -> Option<Name> {
        self.search_once();
        self.claimants(name).into_iter().find(|it| it.1.former_names.contains(name)).map(|it| it.0)
    }

    /// The stored name for a package that comes to this place: the first that no other has had.
    pub(crate) fn free_name(&self, file: &Name, own: &History) -> Name {
        if !self.is_fresh() {
            self.search();
        }
        let is_used =
            |name: &Name| own.claims(name) || self.claimants(name).iter().any(|it| it.0 != *file);
        generations(file).find(|name| !is_used(name)).expect("they never end")
    }

    /// A source does not say what it is stored as, so it has the first name that no file has given up.
    pub(crate) fn name_of_source(&self, file: &Name, own: &History) -> Name {
        self.search_once();
        let is_given_up = |name: &Name| {
            let files = self.index().claims.get(name).cloned().unwrap_or_default();
            let mut others = files.iter().filter_map(|it| self.locate(it).ok()?);
            own.former_names.contains(name)
                || others.any(|(it, kind)| it.history(kind).former_names.contains(name))
        };
        generations(file).find(|name| !is_given_up(name)).expect("they never end")
    }

    /// The history of a file that was found at this place, and whether it is a copy of another.
    pub(crate) fn identify(&self, file: &Name, stored: &History) -> (Arc<History>, bool) {
        let (mut own, mut original) = (stored.clone(), None);
        if stored.name.is_empty() {
            own.name = file.clone();
        } else if !is_in_place(file, stored) {
            original = self.find_file(&stored.name, &mut true);
            own.rename(self.free_name(file, stored));
            if original.take_if(|found| found == file).is_none() {
                own.former_names.clear();
            } else {
                own.recorded_as = Some(stored.name.clone());
            }
        }
        (own.into(), original.is_some())
    }
}
