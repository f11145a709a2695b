//! Turns objects and paths into stored paths, and stored paths into today's.

use super::tombstones::{self, Tombstones};
use crate::format::*;
use crate::mount::Mounts;
use crate::state::{PackageState, Packages, state};
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use uobject_config::support::{Redirected, Redirects};
use uobject_core::extension::{ObjectName, ObjectView};
use uobject_core::{Name, Result, Runtime};

/// Ends the path of an object that was made during play, in a save game.
pub(crate) const SPAWNED: &str = "[+]";

/// What is known of a package without its objects.
pub(crate) struct Header {
    /// The name that it has in memory, or would get there.
    pub(crate) name: Name,
    pub(crate) file_name: Name,
    pub(crate) history: Arc<History>,
    /// The plain keys of its file's exports, which are read only where a name has been given up.
    keys: OnceCell<foldhash::HashSet<Name>>,
}

impl Header {
    fn new(name: &Name, file_name: &Name, history: Arc<History>) -> Rc<Self> {
        Rc::new(Self {
            name: name.clone(),
            file_name: file_name.clone(),
            history,
            keys: OnceCell::new(),
        })
    }
}

/// Answers for one load or save, and remembers the packages that it has looked at.
pub(crate) struct Identities<'a> {
    rt: &'a Runtime,
    packages: Option<&'a Packages>,
    /// `None` if no file may be read.
    mounts: Option<&'a Mounts>,
    redirects: Redirects,
    by_stored_name: RefCell<foldhash::HashMap<Name, Option<Rc<Header>>>>,
    by_name: RefCell<foldhash::HashMap<Name, Option<Rc<Header>>>>,
    may_search: Cell<bool>,
}

/// The path, and after a `|` any package that saves the object in place of its outer's.
fn split_external(path: &str) -> (&str, Option<&str>) {
    path.split_once('|').map_or((path, None), |(path, external)| (path, Some(external)))
}

fn has_no_file(package: &str) -> bool {
    !package.starts_with('/') || package.starts_with("/Script/") || package == "/Engine/Transient"
}

impl<'a> Identities<'a> {
    pub(crate) fn new(rt: &'a Runtime) -> Result<Self> {
        Redirects::of(rt).map(|redirects| Self::with(rt, redirects))
    }

    pub(crate) fn with(rt: &'a Runtime, redirects: Redirects) -> Self {
        let own = Self::in_memory(rt);
        Self { mounts: own.packages.map(|it| &it.mounts), redirects, ..own }
    }

    /// One that knows only the packages that are loaded, and no redirects.
    pub(crate) fn in_memory(rt: &'a Runtime) -> Self {
        let (mounts, redirects, by_stored_name, by_name) = Default::default();
        let (packages, may_search) = (rt.plugin(), Cell::new(true));
        Self { rt, packages, mounts, redirects, by_stored_name, by_name, may_search }
    }

    pub(crate) fn without_files(self) -> Self {
        Self { mounts: None, ..self }
    }

    /// A package that is missing is not looked for elsewhere.
    pub(crate) fn without_search(self) -> Self {
        Self { may_search: Cell::new(false), ..self }
    }

    /// The loaded package that has or had this name, if `fits` agrees.
    fn loaded(&self, name: &Name, fits: impl Fn(&PackageState) -> bool) -> Option<Rc<Header>> {
        let package = self.rt.valid_view(*self.packages?.by_stored_name.get(name)?).ok()?;
        fits(self.packages?.known.get(&package.handle())?).then(|| self.of_package(package))
    }

    fn on_disk(&self, file: &Name) -> Option<Rc<Header>> {
        let history = self.mounts?.identity_of(file)?;
        let loaded = self.loaded(&history.name, |state| state.file_name == *file);
        loaded.or_else(|| Some(Header::new(file, file, history)))
    }

    /// One that was never loaded or saved will have the history of the file that it replaces.
    pub(crate) fn of_package(&self, package: ObjectView<'_>) -> Rc<Header> {
        let name = package.name().to_name();
        if let Some(Some(known)) = self.by_name.borrow().get(&name) {
            return known.clone();
        }
        let header = match self.packages.and_then(|it| it.known.get(&package.handle())) {
            Some(state) => Header::new(&name, &state.file_name, state.history.clone()),
            None => {
                let mounts = self.mounts.filter(|it| !has_no_file(&name) && it.is_mounted(&name));
                let replaced =
                    mounts.and_then(|_| self.on_disk(&name)).filter(|it| it.name == name);
                let mut history = History::default();
                history.name = mounts.map_or(name.clone(), |it| it.free_name(&name, &history));
                replaced.unwrap_or_else(|| Header::new(&name, &name, history.into()))
            }
        };
        self.by_name.borrow_mut().insert(name, Some(header.clone()));
        header
    }

    pub(crate) fn by_file_name(&self, file: &Name) -> Rc<Header> {
        let is_its = |name: Name| self.loaded(&name, |state| state.file_name == *file);
        let known =
            |name: &Name| self.packages.is_some_and(|it| it.by_stored_name.contains_key(name));
        let renamed = || generations(file).take_while(known).find_map(is_its);
        let named = self.rt.find_package(file).map(|it| self.of_package(self.rt.view(it)));
        let found = named.filter(|it| it.file_name == *file).or_else(renamed);
        found.or_else(|| self.on_disk(file)).unwrap_or_else(|| {
            Header::new(file, file, History { name: file.clone(), ..History::default() }.into())
        })
    }

    fn by_stored_name(&self, name: &Name) -> Option<Rc<Header>> {
        if let Some(known) = self.by_stored_name.borrow().get(name) {
            return known.clone();
        }
        let is_its = |header: &Rc<Header>| header.history.claims(name);
        let home = Name::new(&plain(name));
        let named = || Some(self.of_package(self.rt.view(self.rt.find_package(&home)?)));
        let elsewhere = || {
            let mut may_search = self.may_search.get();
            let file = self.mounts?.find_file(name, &mut may_search);
            self.may_search.set(may_search);
            self.on_disk(&file?)
        };
        let found = self.loaded(name, |state| state.history.claims(name));
        let found = found.or_else(|| named().filter(is_its));
        let found = found.or_else(|| self.on_disk(&home).filter(is_its)).or_else(elsewhere);
        // A source has an earlier generation again once the file that gave that up is deleted.
        let is_source = || *name != home && self.mounts.is_some_and(|it| it.has_source(&home));
        let found = found.or_else(|| is_source().then(|| self.on_disk(&home))?);
        self.by_stored_name.borrow_mut().insert(name.clone(), found.clone());
        found
    }

    /// The package that has this plain name, or else the last one that had it.
    fn by_name(&self, name: &Name) -> Option<Rc<Header>> {
        if let Some(known) = self.by_name.borrow().get(name) {
            return known.clone();
        }
        let named = self.rt.find_package(name).map(|it| self.of_package(self.rt.view(it)));
        let last = || generations(name).map_while(|name| self.by_stored_name(&name)).last();
        let found = named.or_else(|| self.on_disk(name)).or_else(last);
        self.by_name.borrow_mut().insert(name.clone(), found.clone());
        found
    }

    fn is_given_up(&self, header: &Header, key: &Name) -> bool {
        header.history.moves.contains_key(key)
            || tombstones::at(self.rt, &header.file_name, key).is_some()
    }

    fn file_has(&self, header: &Header, key: &str) -> bool {
        let read = || {
            let file = self.mounts.and_then(|it| it.read_tables(&header.file_name).ok());
            file.iter()
                .flat_map(|it| (0..it.exports.len()).map(|index| it.key_of(index).into()))
                .collect()
        };
        header.keys.get_or_init(read).contains(&Name::new(&plain(key)))
    }

    pub(crate) fn has_export(&self, package: &Name, key: &str) -> bool {
        self.by_name(package).is_some_and(|it| self.file_has(&it, key))
    }

    /// The key that the object has in its file, or will have once its package is saved.
    pub(crate) fn key_of(&self, object: ObjectView<'_>) -> (Rc<Header>, Name) {
        let (mut below, mut part) = (Vec::new(), object);
        let (header, key) = loop {
            match (tombstones::key_of(part), part.outer()) {
                (Some((file, key)), _) => break (self.by_file_name(file), key.clone()),
                (None, None) => break (self.of_package(part), Name::default()),
                (None, Some(outer)) => below.push(std::mem::replace(&mut part, outer)),
            }
        };
        let names = below.iter().rev().map(|part| part.name().to_name());
        let key =
            names.fold(key, |key, it| free_key(&key, &it, |key| self.is_given_up(&header, key)));
        (header, key)
    }

    /// The key of a file's export. One inside another package's object has its key in that package.
    pub(crate) fn key_of_export(
        &self,
        (file, own): (&PackageFile, &Rc<Header>),
        index: usize,
    ) -> Option<(Rc<Header>, Name)> {
        let names = file.key_of(index);
        if !names.starts_with('/') {
            return Some((own.clone(), file.summary.history.key_at(&names)));
        }
        let (package, names) = split_path(&names);
        let header = self.by_stored_name(&package.into())?;
        let next = |key: Name, name: &str| match name.contains('[') {
            true => join_key(&key, name).into(),
            false => free_key(&key, name, |key| header.history.moves.contains_key(key)),
        };
        let key = names.split('.').fold(Name::default(), next);
        Some((header, key))
    }

    /// The object's stored path.
    pub(crate) fn path_of(&self, object: ObjectView<'_>) -> Name {
        if object.is_template() {
            return self.stored_class(&object.path());
        }
        let (header, key) = self.key_of(object);
        path_in(header.history.name_for_referrers(), &key).into()
    }

    /// The stored path of a class, or of a part of its default object. Only its package has a generation.
    pub(crate) fn stored_class(&self, path: &str) -> Name {
        let (package, rest) = path.split_at(path.find('.').unwrap_or(path.len()));
        let has_file = !has_no_file(package) && !package.contains('[') && !self.is_unsaved(package);
        match has_file.then(|| self.by_name(&package.into())).flatten() {
            Some(header) if header.name == package => {
                format!("{}{rest}", header.history.name_for_referrers()).into()
            }
            _ => path.into(),
        }
    }

    /// Whether the package is in memory, and has been neither loaded nor saved.
    fn is_unsaved(&self, package: &str) -> bool {
        self.rt.find_package(package).is_some_and(|it| state(self.rt, it.erase()).is_none())
    }

    /// The object's stored path, and after a `|` the package that saves the object, if the path does not say.
    pub(crate) fn import_of(&self, object: ObjectView<'_>) -> Name {
        match object.package() {
            package if object.and_outers().last() == Some(package) => self.path_of(object),
            package => format!("{}|{}", self.path_of(object), self.path_of(package)).into(),
        }
    }

    /// The stored path of what a plain path means: the object that is there, or else the last that was.
    fn qualify(&self, path: &str) -> String {
        let (package, names) = split_path(path);
        let mut names = names.split('.').filter(|name| !name.is_empty()).peekable();
        let mut part = self.rt.find_package(package).map(|it| self.rt.view(it));
        while let Some(inner) =
            names.peek().and_then(|&it| part?.find_inner(ObjectName::Given(&it.into())))
        {
            (part, _) = (Some(inner), names.next());
        }
        let named = || Some((self.by_name(&package.into())?, Name::default()));
        let Some((header, key)) = part.map(|it| self.key_of(it)).or_else(named) else {
            return path.into();
        };
        let next = |outer: Name, name: &str| {
            let key = free_key(&outer, name, |key| self.is_given_up(&header, key));
            let is_unsaved = |last: &Name| !header.history.moves.contains_key(last);
            let last = previous_generation(&key);
            last.filter(|last| is_unsaved(last) || !self.file_has(&header, &key)).unwrap_or(key)
        };
        path_in(header.history.name_for_referrers(), &names.fold(key, next))
    }

    /// What to write into a file for a path in memory.
    pub(crate) fn to_stored(&self, path: &str) -> Name {
        let (own, external) = split_external(path);
        let stored = match own {
            _ if has_no_file(own) => own.into(),
            _ if own.contains('[') => own.replace("[0]", ""),
            _ => {
                let stored = self.qualify(own);
                let present = self.follow(&stored).filter(|present| present != own);
                present.map_or(stored, |present| self.qualify(&present))
            }
        };
        external
            .map_or(stored.as_str().into(), |it| format!("{stored}|{}", self.to_stored(it)).into())
    }

    /// The plain path that a stored path's object has now. `None` if it is deleted.
    pub(crate) fn follow(&self, stored: &str) -> Option<Name> {
        let (package, key) = split_path(stored);
        match (!has_no_file(package)).then(|| self.by_stored_name(&package.into())) {
            Some(Some(header)) => self.follow_key(header, &key),
            // Another package has the name by now.
            Some(None) if self.by_name(&plain(package).as_ref().into()).is_some() => None,
            _ => Some(stored.into()),
        }
    }

    pub(crate) fn follow_key(&self, mut header: Rc<Header>, key: &str) -> Option<Name> {
        let mut key = key.to_owned();
        for _ in 0..LONGEST_CHAIN {
            let unsaved = self.rt.plugin::<Tombstones>().and_then(|it| it.of(&header.file_name));
            let is_unsaved = |key: &Name| unsaved.is_some_and(|it| it.contains_key(key));
            let last = unsaved
                .and_then(|_| key_and_outers(&key).find(|it| self.is_given_up(&header, &it.0)));
            if let Some((outer, below)) = last.filter(|it| is_unsaved(&it.0)) {
                let object = self.rt.valid_view(unsaved?[&outer].object).ok()?;
                return Some(path_in(&object.path(), &plain(below)).into());
            }
            match header.history.step(&key) {
                Some(next) if next.as_ref()?.starts_with('/') => {
                    let (package, inside) = split_path(next.as_ref()?);
                    let Some(other) = self.by_stored_name(&package.into()) else {
                        return Some(path_in(package, &inside).into());
                    };
                    (header, key) = (other, inside);
                }
                Some(next) => key = next?,
                None => {
                    // A generation that this file has not come to is some other version's.
                    let outers = key_and_outers(&key).take_while(|_| key.contains('['));
                    let mut earlier = outers.filter_map(|it| previous_generation(&it.0));
                    let is_known = earlier.all(|it| self.is_given_up(&header, &it));
                    return is_known.then(|| path_in(&header.name, &plain(&key)).into());
                }
            }
        }
        None
    }

    /// An asset or Blueprint class that was named after its package is looked for under the new name.
    fn after_package(&self, old: &str, new: Name) -> Name {
        let leaf = |package: &str| Name::new(package.rsplit('/').next().unwrap_or_default());
        let ((old, _), (package, key)) = (split_path(old), split_path(&new));
        let (old, leaf) = (leaf(old), leaf(package));
        let (first, below) = key.split_once('.').unwrap_or((&key, ""));
        let spellings =
            [("", ""), ("", "_C"), ("Default__", "_C")].into_iter().filter(|_| old != leaf);
        let is_there = || {
            self.rt.find_object::<uobject_core::Object>(&format!("{package}.{first}")).is_some()
                || self.by_name(&package.into()).is_some_and(|it| self.file_has(&it, first))
        };
        for (before, after) in spellings {
            if first.eq_ignore_ascii_case(&format!("{before}{old}{after}")) && !is_there() {
                return path_in(package, &join_key(&format!("{before}{leaf}{after}"), below))
                    .into();
            }
        }
        new
    }

    fn redirect(&self, path: &str) -> Result<Option<Name>> {
        if self.redirects.is_empty() {
            return Ok(Some(path.into()));
        }
        // A default object is named after its class, and so follows it.
        let (package, rest) = path.split_once(".Default__").unwrap_or_default();
        let (class, inside) = rest.split_at(rest.find(':').unwrap_or(rest.len()));
        match self.redirects.path(Redirected::Class, &format!("{package}.{class}"))?.split_once('.')
        {
            Some((package, class)) if !rest.is_empty() => {
                Ok(Some(format!("{package}.Default__{class}{inside}").into()))
            }
            _ => self.redirects.object(path),
        }
    }

    fn resolve_as(&self, path: &str, is_stored: bool) -> Result<Option<Name>> {
        let (own, external) = split_external(path);
        let written = plain(own);
        // The redirect that follows a moved class is not for a later class of its name.
        let is_of_later_class = own.contains("].Default__");
        let Some(redirected) = self.redirect(if is_of_later_class { own } else { &written })?
        else {
            return Ok(None);
        };
        let redirected = Name::new(&plain(&redirected));
        let stored = match redirected == *written && (is_stored || own.contains('[')) {
            true => own.replace("[0]", ""),
            false if has_no_file(&redirected) => redirected.to_string(),
            false => self.qualify(&redirected),
        };
        let Some(present) = self.follow(&stored) else {
            let mark = if stored.contains('[') { "" } else { "[0]" };
            return Ok(Some(format!("{stored}{mark}").into()));
        };
        let mut present = self.after_package(&written, present);
        // A redirect may name what the object is called now.
        if redirected == *written && present != redirected && !present.contains(".Default__") {
            match self.redirects.object(&present)? {
                Some(again) if again == present => {}
                Some(again) => present = self.follow(&self.qualify(&again)).unwrap_or(again),
                None => return Ok(None),
            }
        }
        Ok(match external.map(|it| self.resolve_as(it, is_stored)).transpose()? {
            Some(external) => external.map(|external| format!("{present}|{external}").into()),
            None => Some(present),
        })
    }

    /// What a stored path is in memory, after the redirects. `None` if one says that it was removed.
    pub(crate) fn resolve(&self, stored: &str) -> Result<Option<Name>> {
        self.resolve_as(stored, true)
    }

    /// Tells the stored names that may lead to the package which has this name today, without a look at their own files.
    pub(crate) fn may_lead_to(&self, name: &str) -> impl Fn(&str) -> bool {
        let (name, history) = (Name::new(name), OnceCell::new());
        move |stored| {
            let own = || {
                let named = self.rt.find_package(&name).map(|it| self.of_package(self.rt.view(it)));
                named.or_else(|| self.on_disk(&name)).map(|it| it.history.clone())
            };
            let is_former = |it: &Arc<History>| it.former_names.iter().any(|it| it == stored);
            let written = plain(stored);
            name == *written
                || history
                    .get_or_init(own)
                    .as_ref()
                    .is_some_and(|it| it.name == stored || is_former(it))
                || !self.redirects.is_empty()
                    && !self.redirect(&written).is_ok_and(|it| it.is_some_and(|it| it == *written))
        }
    }

    /// Where a class is now that was in the package `old`, before any redirect. `None` if it is unknown.
    pub(crate) fn resolve_class(&self, path: &str, old: &str) -> Option<Name> {
        let (package, name) = split_path(path);
        let moved =
            self.after_package(old, path_in(&self.by_name(&package.into())?.name, &name).into());
        Some(self.after_package(package, moved))
    }

    /// Where the class with this stored path is now. `None` if its package is unknown.
    pub(crate) fn follow_class(&self, stored: &str) -> Option<Name> {
        let (package, name) = split_path(stored);
        let header = (!has_no_file(package) && !self.is_unsaved(package))
            .then(|| self.by_stored_name(&package.into()))??;
        Some(self.after_package(&plain(package), path_in(&header.name, &name).into()))
    }

    /// As [`resolve`](Self::resolve), for a path that a person or the program wrote, which means what is there now.
    pub(crate) fn resolve_written(&self, path: &str) -> Result<Option<Name>> {
        self.resolve_as(path, false)
    }
}
