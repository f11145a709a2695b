//! What can be read of a save game without its objects.

use crate::format::{Summary, Version, read_summary};
use base64::prelude::{BASE64_STANDARD, Engine};
use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use uobject_core::{Error, Result, error};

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
    /// A picture, in whatever format the game can draw. Empty if there is none.
    pub thumbnail: Vec<u8>,
}

impl SaveHeader {
    /// A header with the present time.
    pub fn new(slot: impl Into<String>) -> Self {
        let (user_data, thumbnail) = Default::default();
        Self { slot: slot.into(), time: uobject_core::support::now(), user_data, thumbnail }
    }

    /// Adds a picture.
    #[must_use]
    pub fn with_thumbnail(self, thumbnail: impl Into<Vec<u8>>) -> Self {
        Self { thumbnail: thumbnail.into(), ..self }
    }

    /// Adds a piece of user data.
    #[must_use]
    pub fn with(mut self, key: impl Into<String>, value: impl ToString) -> Self {
        self.user_data.insert(key.into(), value.to_string());
        self
    }

    /// Reads the header of a save game's file on disk.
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
        let thumbnail = BASE64_STANDARD
            .decode(save_game.remove("thumbnail").unwrap_or_default())
            .map_err(|_| error!(Corrupt, "the save game's thumbnail is not valid"))?;
        Ok(Self { slot, time, user_data: metadata, thumbnail })
    }

    /// For a file that no menu shows. Equal contents then give equal bytes.
    pub(crate) fn untimed(slot: &str) -> Self {
        Self { time: UNIX_EPOCH, ..Self::new(slot) }
    }

    pub(crate) fn to_summary(&self) -> Summary {
        let time = self.time.duration_since(UNIX_EPOCH).unwrap_or_default();
        let time = format!("{}.{:09}", time.as_secs(), time.subsec_nanos());
        let mut save_game =
            BTreeMap::from([("slot".into(), self.slot.clone()), ("time".into(), time)]);
        if !self.thumbnail.is_empty() {
            save_game.insert("thumbnail".into(), BASE64_STANDARD.encode(&self.thumbnail));
        }
        let metadata = self.user_data.clone();
        Summary { version: Version::NEWEST, metadata, save_game, ..Summary::default() }
    }
}
