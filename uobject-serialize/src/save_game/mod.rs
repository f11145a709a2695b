//! Snapshots of a player's progress.

mod notes;

use crate::copies;
use crate::format::{LARGEST_FILE, PackageFile, Summary, Version, path_in, read_summary};
use crate::identity::Identities;
use crate::identity::tombstones::{self, Tombstones};
use crate::save::{self, Scope};
use crate::{Encoding, LoadOptions, LoadReport, SaveOptions, SaveReport, load};
use notes::{Notes, Removed};
use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use uobject_config::support::{Redirects, read_limited, write_atomically};
use uobject_core::extension::ObjectView;
use uobject_core::views::LinkerView;
use uobject_core::{Error, ErrorKind, Name, Obj, ObjectFlags, Result, Runtime, bail, error};

/// What a menu shows of a save game. It is read without the rest.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SaveHeader {
    /// The name of the slot.
    pub slot: String,
    /// When the game was saved.
    pub time: SystemTime,
    /// Whatever else the game wants to show, such as the level or the hours played.
    pub user_data: BTreeMap<String, String>,
}

impl SaveHeader {
    /// A header with the present time.
    pub fn new(slot: impl Into<String>) -> Self {
        Self { slot: slot.into(), time: SystemTime::now(), user_data: BTreeMap::new() }
    }

    /// Adds a piece of user data.
    #[must_use]
    pub fn with(mut self, key: impl Into<String>, value: impl ToString) -> Self {
        self.user_data.insert(key.into(), value.to_string());
        self
    }

    /// Reads the header of a save game's file.
    pub fn read(file: impl AsRef<Path>) -> Result<Self> {
        std::fs::File::open(&file)
            .map_err(Error::from)
            .and_then(Self::from_reader)
            .map_err(|error| error.in_file(file.as_ref()))
    }

    /// Reads the header, and no further.
    pub fn from_reader(reader: impl Read) -> Result<Self> {
        let Summary { metadata, mut save_game, .. } = read_summary(reader)?;
        let slot = save_game
            .remove("slot")
            .ok_or_else(|| error!(Unsupported, "the file is a package, not a save game"))?;
        let since_epoch = save_game.get("time").and_then(|time| time.split_once('.')).and_then(
            |(seconds, nanos)| {
                Duration::from_secs(seconds.parse().ok()?)
                    .checked_add(Duration::from_nanos(nanos.parse().ok()?))
            },
        );
        let time = since_epoch
            .and_then(|since| UNIX_EPOCH.checked_add(since))
            .ok_or_else(|| error!(Corrupt, "the save game's time is not valid"))?;
        Ok(Self { slot, time, user_data: metadata })
    }
}

pub(crate) fn to_bytes(
    rt: &mut Runtime,
    header: &SaveHeader,
    options: SaveOptions,
) -> Result<(Vec<u8>, SaveReport)> {
    if options.encoding == Some(Encoding::Unversioned) {
        bail!(
            InvalidOperation,
            "a save game has to outlive the code that wrote it, so it cannot be unversioned"
        );
    }
    load::finish_background(rt);
    let selection = save::prepare(rt, Scope::Game)?;
    let time = header.time.duration_since(UNIX_EPOCH).unwrap_or_default();
    let time = format!("{}.{:09}", time.as_secs(), time.subsec_nanos());
    let mut save_game =
        BTreeMap::from([("slot".into(), header.slot.clone()), ("time".into(), time)]);
    notes_on(rt, &selection.exports).write(&mut save_game);
    let (version, metadata) = (Version::NEWEST, header.user_data.clone());
    let summary = Summary { version, metadata, save_game, ..Summary::default() };
    let form = (options.encoding.unwrap_or_default(), options.compress.unwrap_or(false));
    let saved = save::encode(rt, selection, &summary, form, SaveReport::default())?;
    save::check_report(&saved.report, options.strict)?;
    crate::state::note_in_save_game(rt, saved.exports);
    Ok((saved.bytes, saved.report))
}

fn notes_on(rt: &Runtime, exports: &[Obj]) -> Notes {
    let mut notes = Notes::default();
    notes.copies.extend(copies::all(rt).map(|(name, origin)| (name, origin.clone())));
    let ids = Identities::in_memory(rt);
    let is_gone = |object: Obj| {
        !rt.valid_view(object).is_ok_and(|it| {
            !save::is_transient(it) || it.package().handle() == rt.transient_package().erase()
        })
    };
    for (file, key, tombstone) in Tombstones::all(rt).filter(|it| is_gone(it.2.object)) {
        let path = path_in(&ids.by_file_name(file).history.name, key);
        let package = Some(ids.by_file_name(&tombstone.saved_in).history.name.clone());
        notes.removed.push(Removed { path, package, moved_to: None });
    }
    for owner in exports.iter().map(|&it| rt.view(it)).filter(|&it| !save::is_provided(it)) {
        let parts =
            owner.archetype().into_iter().flat_map(ObjectView::inners).map(ObjectView::name);
        let paths = parts
            .filter(|&part| owner.find_inner(part).is_none())
            .map(|it| format!("{owner}.{it}"));
        notes.removed.extend(paths.map(|path| Removed { path, package: None, moved_to: None }));
    }
    notes
}

pub(crate) fn to_file(
    rt: &mut Runtime,
    file: &Path,
    header: &SaveHeader,
    options: SaveOptions,
) -> Result<SaveReport> {
    // A `.sav` is a fine name for a save game, unless it is one of Unreal's.
    let mut start = [0; 4];
    if std::fs::File::open(file).and_then(|mut old| old.read_exact(&mut start)).is_ok()
        && [*b"GVAS", *b"\xC1\x83\x2A\x9E"].contains(&start)
    {
        return Err(error!(
            InvalidOperation,
            "Unreal wrote this file, and it is not replaced: choose another name"
        )
        .in_file(file));
    }
    let (bytes, report) = to_bytes(rt, header, options)?;
    write_atomically(file, &bytes).map(|()| report)
}

pub(crate) fn from_file(rt: &mut Runtime, file: &Path, options: LoadOptions) -> Result<LoadReport> {
    let bytes = read_limited(file, LARGEST_FILE)?
        .ok_or_else(|| error!(NotFound, "there is no such save game").in_file(file))?;
    restore(rt, &bytes, file, options)
}

pub(crate) fn restore(
    rt: &mut Runtime,
    bytes: &[u8],
    origin: &Path,
    options: LoadOptions,
) -> Result<LoadReport> {
    let (mut file, redirects) = (PackageFile::parse(bytes, origin)?, Redirects::of(rt)?);
    load::finish_background(rt);
    rt.atomically(|rt| {
        let tombstones = rt.plugin_mut::<Tombstones>().clone();
        rt.on_rollback(|rt| *rt.plugin_mut() = tombstones);
        let Notes { removed, mut copies } = Notes::read(&file.summary.save_game);
        let mut reports = Vec::new();
        let imported = file.imports.iter().map(|import| PackageFile::package_of(import));
        let needed = imported.chain(removed.iter().filter_map(|it| it.package.as_deref()));
        let is_copy = |name: &&str| copies.iter().any(|copy| copy.0 == *name);
        let (ids, needed) = (Identities::new(rt)?, needed.filter(|it| !is_copy(it)));
        let needed: Vec<_> = needed.map(|it| ids.resolve(it)).collect::<Result<_>>()?;
        load_packages(rt, needed.iter().flatten(), options, &mut reports)?;
        copies.retain(|(name, _)| rt.find_package(name).is_none());
        let copied = copies::copy_packages(rt, &copies).map_err(|error| error.in_file(origin));
        copied.map_err(|error| error.while_doing("the game was played in a copy of a package"))?;
        note_moves_of_version_1(&mut file, &removed);
        let has_history = crate::state::has_history(rt) || !redirects.is_empty();
        let is_looked_up = |&index: &usize| {
            let flags =
                file.exports[index].flags & (ObjectFlags::LOADED | ObjectFlags::DEFAULT_SUBOBJECT);
            has_history && flags == ObjectFlags::LOADED || file.placed.contains_key(&(index as u32))
        };
        let ids = Identities::new(rt)?;
        let present =
            |index: usize| Ok((index as u32, ids.resolve(&undotted(&file.stored_path_of(index)))?));
        let placed: Vec<_> =
            (0..file.exports.len()).filter(is_looked_up).map(present).collect::<Result<_>>()?;
        let gone = removed.iter().filter(|it| it.package.is_some() && it.moved_to.is_none());
        let gone: Vec<_> = gone.map(|it| ids.resolve(&it.path)).collect::<Result<_>>()?;
        // A patch may have moved some into packages that the save game has never heard of.
        load_packages(
            rt,
            placed.iter().map(|it| &it.1).chain(&gone).flatten(),
            options,
            &mut reports,
        )?;
        let find = |path: Option<Name>| find_loaded(rt, &path?);
        let placed = placed.into_iter().map(|(index, path)| (index, find(path))).collect();
        let gone = gone.into_iter().filter_map(find).collect();
        let mut report = load::overlay(rt, file, placed, gone, options)?;
        for LoadReport { converted, unplaced, skipped, .. } in reports {
            report.converted.extend(converted);
            report.unplaced.extend(unplaced);
            report.skipped.extend(skipped);
        }
        for Removed { path, .. } in removed.iter().filter(|it| it.package.is_none()) {
            let part = redirects.object(path)?.and_then(|path| rt.find_object(&path));
            part.into_iter().for_each(|part| remove(rt, part));
        }
        Ok(report)
    })
}

fn undotted(path: &str) -> String {
    let (package, key) = crate::format::split_path(path);
    path_in(package, &key)
}

/// Loads the packages of these paths. One that was made at run time has no file.
fn load_packages<'a>(
    rt: &mut Runtime,
    paths: impl Iterator<Item = &'a Name>,
    options: LoadOptions,
    reports: &mut Vec<LoadReport>,
) -> Result<()> {
    let (mut seen, options) = (
        foldhash::HashSet::default(),
        LoadOptions { strict: options.strict, ..LoadOptions::new() },
    );
    for package in paths
        .map(|path| PackageFile::package_of(path))
        .filter(|it| !it.contains('[') && seen.insert(*it))
    {
        match load::package(rt, package, options) {
            Ok(loaded) => reports.push(loaded.report),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Version 1 has a note for each placed object that was moved, where later ones have its row say so.
fn note_moves_of_version_1(file: &mut PackageFile, removed: &[Removed]) {
    let moved = removed.iter().filter_map(|it| {
        Some((it.moved_to.as_ref()?.replace(':', ".").into(), Name::new(&it.path)))
    });
    let moved: foldhash::HashMap<Name, _> = moved.collect();
    let place = |index: usize| {
        Some((index as u32, moved.get(&Name::from(file.stored_path_of(index)))?.clone()))
    };
    let placed: Vec<_> =
        (0..file.exports.len()).take_while(|_| !moved.is_empty()).filter_map(place).collect();
    file.placed.extend(placed);
}

/// The object at `path`, if it is the one that its package's file has.
fn find_loaded(rt: &Runtime, path: &str) -> Option<Obj> {
    load::find(rt, path).filter(|&found| save::is_provided(rt.view(found)))
}

pub(crate) fn remove(rt: &mut Runtime, object: Obj) {
    if !rt.view(object).is_built_in() {
        tombstones::note_removal(rt, object);
        LinkerView(rt).retire(object);
    }
}
