//! Snapshots of a player's progress.

use crate::format::{LARGEST_FILE, PackageFile, Summary, read_summary};
use crate::save::{self, Scope};
use crate::{Encoding, LoadOptions, LoadReport, SaveOptions, SaveReport, load};
use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use uobject_config::internal::{Redirects, read_limited, write_atomically};
use uobject_core::{Error, Object, ObjectFlags, Result, Runtime, bail, error};

/// Starts the key of each object that a package has and the game has destroyed. Its value is that package.
const REMOVED: &str = "removed ";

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
    let summary = |rt: &Runtime| {
        let time = header.time.duration_since(UNIX_EPOCH).unwrap_or_default();
        let mut save_game = BTreeMap::from([
            ("slot".into(), header.slot.clone()),
            ("time".into(), format!("{}.{:09}", time.as_secs(), time.subsec_nanos())),
        ]);
        for (package, paths) in rt.departures.iter().filter(|(package, _)| rt.is_valid(**package)) {
            let is_gone = |path: &&uobject_core::Name| {
                rt.find_object::<Object>(path)
                    .is_none_or(|found| !rt.table.flags(found.slot()).contains(ObjectFlags::LOADED))
            };
            save_game.extend(
                paths
                    .iter()
                    .filter(is_gone)
                    .map(|path| (format!("{REMOVED}{path}"), rt.path_at(package.slot()))),
            );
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
        let removed = file
            .summary
            .save_game
            .iter()
            .filter_map(|(key, package)| Some((key.strip_prefix(REMOVED)?, package)));
        for (path, package) in removed {
            match load::package(rt, package, LoadOptions::new()) {
                Err(error) if error.kind() != uobject_core::ErrorKind::NotFound => {
                    return Err(error);
                }
                _ => {}
            }
            let found = redirects.object(path)?.and_then(|path| rt.find_object::<Object>(&path));
            if let Some(slot) = found.map(|object| object.slot()).filter(|&slot| {
                rt.table.flags(slot).contains(ObjectFlags::LOADED) && !rt.is_fixture(slot)
            }) {
                let (package, path) = (rt.table.handle(rt.package_at(slot)), rt.path_at(slot));
                rt.on_commit(move |rt| {
                    _ = rt.departures.entry(package).or_default().insert(path.into())
                });
                rt.retire(slot);
            }
        }
        load::overlay(rt, file, options)
    })
}
