//! Snapshots of a player's progress.

mod notes;

use crate::copies;
use crate::format::{LARGEST_FILE, PackageFile, Summary, read_summary};
use crate::save::{self, Scope};
use crate::tombstones::{self, Tombstones};
use crate::{Encoding, LoadOptions, LoadReport, SaveOptions, SaveReport, load};
use notes::{Notes, Removed};
use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use uobject_config::support::{Redirects, read_limited, write_atomically};
use uobject_core::extension::ObjectView;
use uobject_core::views::LinkerView;
use uobject_core::{Error, ErrorKind, Obj, Object, ObjectFlags, Result, Runtime, bail, error};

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
    let summary = |rt: &Runtime, exports: &[Obj]| {
        let time = header.time.duration_since(UNIX_EPOCH).unwrap_or_default();
        let time = format!("{}.{:09}", time.as_secs(), time.subsec_nanos());
        let mut save_game =
            BTreeMap::from([("slot".into(), header.slot.clone()), ("time".into(), time)]);
        notes_on(rt, exports).write(&mut save_game);
        Ok(Summary { metadata: header.user_data.clone(), save_game, ..Summary::default() })
    };
    let encoding = options.encoding.unwrap_or_default();
    let compress = options.compress.unwrap_or(false);
    let saved = save::to_bytes(rt, Scope::Game, summary, encoding, compress)?;
    save::check_report(&saved.report, options.strict)?;
    crate::state::note_in_save_game(rt, saved.exports);
    Ok((saved.bytes, saved.report))
}

fn notes_on(rt: &Runtime, exports: &[Obj]) -> Notes {
    let mut notes = Notes::default();
    notes.copies.extend(copies::all(rt).map(|(name, origin)| (name, origin.clone())));
    for (package, own) in rt.plugin::<Tombstones>().into_iter().flat_map(|all| &all.0) {
        for (path, tombstone) in own.iter().filter(|(path, _)| find_loaded(rt, path).is_none()) {
            let moved_to =
                tombstone.moved.and_then(|it| rt.valid_view(it).ok()).map(ObjectView::path);
            notes.removed.push(Removed {
                path: path.to_string(),
                package: Some(package.clone()),
                moved_to,
            });
        }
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
    let (file, redirects) = (PackageFile::parse(bytes, origin)?, Redirects::of(rt)?);
    load::finish_background(rt);
    rt.atomically(|rt| {
        let tombstones = rt.plugin_mut::<Tombstones>().clone();
        rt.on_rollback(|rt| *rt.plugin_mut() = tombstones);
        let Notes { removed, mut copies } = Notes::read(&file.summary.save_game);
        let imported = file.imports.iter().map(|import| PackageFile::package_of(import));
        let needed = imported.chain(removed.iter().filter_map(|it| it.package.as_deref()));
        let (mut seen, mut reports) = (foldhash::HashSet::default(), Vec::new());
        for package in needed.filter(|&package| !package.is_empty() && seen.insert(package)) {
            // A package that was made at run time has no file.
            match load::package(
                rt,
                package,
                LoadOptions { strict: options.strict, ..LoadOptions::new() },
            ) {
                Ok(loaded) => reports.push(loaded.report),
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => return Err(error),
            }
        }
        copies.retain(|(name, _)| rt.find_package(name).is_none());
        let copied = copies::copy_packages(rt, &copies).map_err(|error| error.in_file(origin));
        copied.map_err(|error| error.while_doing("the game was played in a copy of a package"))?;
        let mut moved = foldhash::HashMap::default();
        for Removed { path, moved_to, .. } in removed.iter().filter(|it| it.package.is_some()) {
            match (redirects.object(path)?.and_then(|path| find_loaded(rt, &path)), moved_to) {
                (Some(object), Some(new)) => moved.extend(
                    redirects.object(new)?.map(|new| (new.replace(':', ".").into(), object)),
                ),
                (Some(object), None) => remove(rt, object),
                (None, _) => {}
            }
        }
        let mut report = load::overlay(rt, file, moved, options)?;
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

/// The object at `path`, if it is the one that its package's file has.
fn find_loaded(rt: &Runtime, path: &str) -> Option<Obj> {
    let found = rt.view(rt.find_object::<Object>(path)?);
    (found.flags().contains(ObjectFlags::LOADED) && !found.is_built_in()).then(|| found.handle())
}

fn remove(rt: &mut Runtime, object: Obj) {
    if !rt.view(object).is_built_in() {
        tombstones::note_removal(rt, object);
        LinkerView(rt).retire(object);
    }
}
