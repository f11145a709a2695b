//! Finds the file of a package that is not where its name says.
//!
//! Each file records its own name and its former ones, so nothing stays behind after a move. Only
//! a lookup that fails, a new package or a new source has the mounts searched, and the result is kept.

use crate::format::{History, generations, plain};
use crate::mount::{MountedFile, Mounts};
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
    /// By the plain name.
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
            self.claims.entry(Name::new(&plain(name))).or_default().insert(file.clone());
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
            let read = || other_names(&file, &self.recorded_history(&file, (&mounted, kind)));
            let entry = known.unwrap_or_else(|| (stamp, read()));
            index.add(file, entry);
        }
        index.fresh_until = Some(Instant::now() + start.elapsed() * SEARCH_SHARE);
    }

    fn is_fresh(&self) -> bool {
        self.index().fresh_until.is_some_and(|until| Instant::now() < until)
    }

    pub(crate) fn note_written(&self, file: &Name, history: &History) {
        self.index().add(file.clone(), (None, other_names(file, history)));
    }

    /// The files that claim some generation of the name, as far as the last search knew.
    fn candidates(&self, name: &str) -> BTreeSet<Name> {
        self.index().claims.get(&Name::new(&plain(name))).cloned().unwrap_or_default()
    }

    /// The files that claim the name, as far as the last search knew.
    fn claimants(&self, name: &Name) -> Vec<(Name, History)> {
        let histories = self
            .candidates(name)
            .into_iter()
            .filter_map(|it| Some((it.clone(), self.history(&it)?)));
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
        let mut in_place = all.iter().filter(|it| is_in_place(&it.0, &it.1));
        let renamed = in_place.next();
        if let Some((first, second)) = renamed.zip(in_place.find(|it| self.has_source(&it.0))) {
            let (first, second, fix) = (&first.0, &second.0, "remove the comment from the copy");
            uobject_core::warn!(
                "`{first}` and `{second}` both say that they were moved from `{home}`: {fix}"
            );
            return None;
        }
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
        if self.index().fresh_until.is_none() {
            self.search();
        }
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

    /// What the files record that claim some generation of the name.
    fn records_about(&self, name: &str) -> impl Iterator<Item = History> {
        self.candidates(name).into_iter().filter_map(|it| {
            let (file, kind) = self.locate(&it).ok()??;
            Some(self.recorded_history(&it, (&file, kind)))
        })
    }

    /// A person who types a former name means the first generation that no command has recorded.
    fn former_names_in(&self, record: &History) -> BTreeSet<Name> {
        let meant = |name: &Name| {
            if !record.name.is_empty() || name.contains('[') {
                return name.clone();
            }
            let recorded: Vec<_> =
                self.records_about(name).filter(|it| !it.name.is_empty()).collect();
            let is_free = |name: &Name| recorded.iter().all(|it| !it.former_names.contains(name));
            generations(name).find(is_free).expect("they never end")
        };
        record.former_names.iter().map(meant).collect()
    }

    /// It has the first name that no file has given up.
    pub(crate) fn history_of_unnamed_source(
        &self,
        package: &Name,
        file: &MountedFile,
        record: &History,
    ) -> History {
        // Another program may have moved a source away to make room for this one.
        let known = self.index().files.get(package).map(|it| it.0);
        if known.is_none_or(|it| it != file.stamp() || it.is_none() && !self.is_fresh()) {
            self.search();
        }
        let former_names = self.former_names_in(record);
        let given_up: BTreeSet<_> =
            self.records_about(package).flat_map(|it| self.former_names_in(&it)).collect();
        let is_free = |name: &Name| !former_names.contains(name) && !given_up.contains(name);
        let name = generations(package).find(is_free).expect("they never end");
        History { name, former_names, ..History::default() }
    }

    /// The history of the package at this place. `None` if there is none.
    pub(crate) fn identity_of(&self, file: &Name) -> Option<Arc<History>> {
        Some(self.identify(file, &self.history(file)?).0)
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
