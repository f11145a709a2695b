//! Snapshots of a player's progress.

use crate::copies::{self, CopyOrigin};
use crate::format::{LARGEST_FILE, PackageFile, Summary, read_summary};
use crate::save::{self, Scope};
use crate::{Encoding, LoadOptions, LoadReport, SaveOptions, SaveReport, load};
use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use uobject_config::internal::{Redirects, read_limited, write_atomically};
use uobject_core::internal::Slot;
use uobject_core::{Error, Name, Obj, Object, ObjectFlags, Result, Runtime, bail, error};

/// Starts the key of each path that has no object any more. Its value is the package that has one
/// there, or nothing for a subobject that construction would make.
const REMOVED: &str = "removed ";
/// Starts the key of each path whose object is elsewhere now. Its value is the new path.
const MOVED: &str = "moved ";

/// Starts the key of each package that is a copy. Its value is the source, a space and the family.
const COPIED: &str = "copied ";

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
    let summary = |rt: &Runtime, exports: &[Slot]| {
        let time = header.time.duration_since(UNIX_EPOCH).unwrap_or_default();
        let mut save_game = BTreeMap::from([
            ("slot".into(), header.slot.clone()),
            ("time".into(), format!("{}.{:09}", time.as_secs(), time.subsec_nanos())),
        ]);
        save_game.extend(copies::all(rt).map(|(name, origin)| {
            (format!("{COPIED}{name}"), format!("{} {}", origin.source, origin.family))
        }));
        for (package, departures) in &rt.departures {
            for (path, departure) in
                departures.iter().filter(|(path, _)| find_loaded(rt, path).is_none())
            {
                save_game.insert(format!("{REMOVED}{path}"), package.to_string());
                let moved = departure.moved.filter(|&moved| rt.is_valid(moved));
                save_game.extend(
                    moved.map(|moved| (format!("{MOVED}{path}"), rt.path_at(moved.slot()))),
                );
            }
        }
        for &owner in exports.iter().filter(|&&slot| !save::is_provided(rt, slot)) {
            let parts = rt.table.inners(rt.table.archetype(owner)).filter(|&part| {
                rt.table.is_living(part) && rt.table.find_namesake(owner, part).is_none()
            });
            save_game.extend(parts.map(|part| {
                (format!("{REMOVED}{}.{}", rt.path_at(owner), rt.table.name(part)), String::new())
            }));
        }
        Ok(Summary { metadata: header.user_data.clone(), save_game, ..Summary::default() })
    };
    let saved = save::to_bytes(
        rt,
        Scope::Game,
        summary,
        options.encoding.unwrap_or_default(),
        options.compress.unwrap_or(false),
    )?;
    save::check_report(&saved.report, options.strict)?;
    let exports: Vec<_> = saved.exports.iter().map(|&slot| rt.table.handle(slot)).collect();
    crate::state::note_in_save_game(rt, exports);
    Ok((saved.bytes, saved.report))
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
        let departures = rt.departures.clone();
        rt.on_rollback(|rt| rt.departures = departures);
        let notes = file.summary.save_game.clone();
        let removed = || {
            notes.iter().filter_map(|(key, package)| Some((key.strip_prefix(REMOVED)?, package)))
        };
        let imported = file.imports.iter().map(|import| PackageFile::package_of(import));
        let mut of_packages = Vec::new();
        for package in imported
            .chain(removed().map(|(_, package)| package.as_str()))
            .filter(|package| !package.is_empty())
        {
            // A package that was made at run time has no file.
            match load::package(
                rt,
                package,
                LoadOptions { strict: options.strict, ..LoadOptions::new() },
            ) {
                Ok(loaded) => of_packages.push(loaded.report),
                Err(error) if error.kind() == uobject_core::ErrorKind::NotFound => {}
                Err(error) => return Err(error),
            }
        }
        let copied = notes.iter().filter_map(|(key, origin)| {
            let (name, (source, family)) = (key.strip_prefix(COPIED)?, origin.split_once(' ')?);
            rt.find_package(name)
                .is_none()
                .then(|| (name.into(), CopyOrigin { source: source.into(), family: family.into() }))
        });
        let copied: Vec<_> = copied.collect();
        copies::copy_packages(rt, &copied).map_err(|error| {
            error.while_doing("the game was played in a copy of a package").in_file(origin)
        })?;
        let mut moved = foldhash::HashMap::default();
        for (path, _) in removed().filter(|(_, package)| !package.is_empty()) {
            let Some(object) = redirects.object(path)?.and_then(|path| find_loaded(rt, &path))
            else {
                continue;
            };
            match notes.get(&format!("{MOVED}{path}")) {
                Some(new) => moved.extend(
                    redirects.object(new)?.map(|new| (Name::from(new.replace(':', ".")), object)),
                ),
                None => remove(rt, object.slot()),
            }
        }
        let mut report = load::overlay(rt, file, moved, options)?;
        for LoadReport { converted, unplaced, skipped, .. } in of_packages {
            report.converted.extend(converted);
            report.unplaced.extend(unplaced);
            report.skipped.extend(skipped);
        }
        for (path, _) in removed().filter(|(_, package)| package.is_empty()) {
            let part = redirects.object(path)?.and_then(|path| rt.find_object::<Object>(&path));
            part.into_iter().for_each(|part| remove(rt, part.slot()));
        }
        Ok(report)
    })
}

/// The object at `path`, if it is the one that its package's file has.
fn find_loaded(rt: &Runtime, path: &str) -> Option<Obj> {
    rt.find_object::<Object>(path).filter(|found| {
        rt.table.flags(found.slot()).contains(ObjectFlags::LOADED) && !rt.is_fixture(found.slot())
    })
}

fn remove(rt: &mut Runtime, slot: Slot) {
    if !rt.is_fixture(slot) {
        rt.note_departure(slot, false);
        rt.retire(slot);
    }
}
