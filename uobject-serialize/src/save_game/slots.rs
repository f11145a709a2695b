//! A folder of save games, as a menu shows them.

use super::{SaveHeader, from_bytes, to_bytes};
use crate::format::{LARGEST_FILE, PackageFile};
use crate::save::autosave::{self, PendingSave};
use crate::{LoadOptions, LoadReport, SaveOptions, SaveReport};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use uobject_config::support::SaveStore;
use uobject_core::{Result, Runtime, bail, error};

/// It leaves room for an ending within the 255 bytes that file systems allow.
const LONGEST_STEM: usize = 200;
const NEWEST: &str = "save";
const PREVIOUS: &str = "previous";

/// One entry of [`SaveSlots::list`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SaveSlot {
    /// Its file.
    pub file: PathBuf,
    /// What a menu shows of it, or why neither it nor the save before it can be read.
    pub header: Result<SaveHeader>,
}

/// Named save games in one folder. Each slot keeps the save before its newest, in case that is damaged.
///
/// A slot's name is any text, such as what a player has typed. Its letter case does not matter.
#[derive(Clone, Debug)]
pub struct SaveSlots {
    store: SaveStore,
    folder: PathBuf,
    last_autosave: Arc<Mutex<Option<PendingSave>>>,
}

fn missing(file: &Path) -> uobject_core::Error {
    error!(NotFound, "there is no such save game").in_file(file)
}

/// The bytes of a file that is whole.
fn read_intact(store: &SaveStore, file: &Path) -> Result<Vec<u8>> {
    let bytes = super::read_file(store, file)?.ok_or_else(|| missing(file))?;
    PackageFile::parse(&bytes, file).map(|_| bytes)
}

fn write(store: &SaveStore, file: &Path, bytes: &[u8]) -> Result<()> {
    // A damaged save must not replace the good one before it.
    if let Ok(old) = read_intact(store, file) {
        store.write(&file.with_extension(PREVIOUS), &old)?;
    }
    store.write(file, bytes)
}

impl SaveSlots {
    /// The slots in `folder`, which is created by the first save. If the runtime has a `save_store`, the folder is in that.
    pub fn new(rt: &Runtime, folder: impl Into<PathBuf>) -> Self {
        Self { store: SaveStore::of(rt), folder: folder.into(), last_autosave: Arc::default() }
    }

    /// The file of a slot, whether or not it exists.
    pub fn file_of(&self, slot: &str) -> Result<PathBuf> {
        // Windows reserves names such as `con`.
        let mut stem = String::from("slot-");
        for character in slot.to_lowercase().chars() {
            match character.is_alphanumeric() || matches!(character, '-' | '_') {
                true => stem.push(character),
                false => {
                    character.to_string().bytes().for_each(|byte| _ = write!(stem, "%{byte:02x}"))
                }
            }
        }
        if stem.len() > LONGEST_STEM {
            bail!(
                LimitExceeded,
                "the slot's name is too long for a file: it takes {} bytes of {LONGEST_STEM}",
                stem.len()
            );
        }
        Ok(self.folder.join(stem).with_extension(NEWEST))
    }

    fn wait_for_autosave(&self) {
        let pending = self.last_autosave.lock().unwrap_or_else(PoisonError::into_inner).take();
        pending.map(PendingSave::wait);
    }

    /// The slots, the newest first. Only their headers are read.
    pub fn list(&self) -> Result<Vec<SaveSlot>> {
        self.wait_for_autosave();
        let files = self.store.list(&self.folder)?.into_iter();
        let files = files.filter(|it| {
            it.file_name().is_some_and(|name| name.to_string_lossy().starts_with("slot-"))
        });
        let files = files.filter(|it| {
            it.extension().is_some_and(|ending| ending == NEWEST || ending == PREVIOUS)
        });
        let files: std::collections::BTreeSet<_> =
            files.map(|it| it.with_extension(NEWEST)).collect();
        let header = |file: &Path| {
            let opened = self.store.open(file, LARGEST_FILE)?.ok_or_else(|| missing(file))?;
            SaveHeader::from_reader(opened).map_err(|error| error.in_file(file))
        };
        let slot = |file: PathBuf| {
            let previous = |error| header(&file.with_extension(PREVIOUS)).map_err(|_| error);
            SaveSlot { header: header(&file).or_else(previous), file }
        };
        let mut slots: Vec<_> = files.into_iter().map(slot).collect();
        slots.sort_by_key(|it| std::cmp::Reverse(it.header.as_ref().ok().map(|it| it.time)));
        Ok(slots)
    }

    /// Saves the game, compressed, in the slot that the header names.
    pub fn save(&self, rt: &mut Runtime, header: &SaveHeader) -> Result<SaveReport> {
        let file = self.file_of(&header.slot)?;
        let (bytes, report) = to_bytes(rt, header, SaveOptions::new().compress(true))?;
        self.wait_for_autosave();
        write(&self.store, &file, &bytes).map(|()| report)
    }

    /// As [`save`](Self::save), by way of [`autosave`](crate::RuntimeSaveGames::autosave).
    pub fn autosave(&self, rt: &mut Runtime, header: &SaveHeader) -> Result<PendingSave> {
        let file = self.file_of(&header.slot)?;
        let store = self.store.clone();
        let pending = autosave::begin(rt, header, move |bytes| write(&store, &file, bytes))?;
        *self.last_autosave.lock().unwrap_or_else(PoisonError::into_inner) = Some(pending.clone());
        Ok(pending)
    }

    /// As [`load_game`](crate::RuntimeSaveGames::load_game). If the slot's newest save is damaged,
    /// the one before it is loaded, and the report says so.
    pub fn load(&self, rt: &mut Runtime, slot: &str) -> Result<LoadReport> {
        self.wait_for_autosave();
        let file = self.file_of(slot)?;
        let damage = match read_intact(&self.store, &file) {
            Ok(bytes) => return from_bytes(rt, bytes.into(), &file, LoadOptions::new()),

            Err(error) => error,
        };
        let file = file.with_extension(PREVIOUS);
        let Ok(bytes) = read_intact(&self.store, &file) else { return Err(damage) };
        let mut report = from_bytes(rt, bytes.into(), &file, LoadOptions::new())?;
        report.unplaced.insert(0, damage.while_doing("the save before it was loaded instead"));
        Ok(report)
    }

    /// Deletes a slot, and says whether there was one.
    pub fn delete(&self, slot: &str) -> Result<bool> {
        self.wait_for_autosave();
        let newest = self.file_of(slot)?;
        Ok(self.store.remove(&newest.with_extension(PREVIOUS))? | self.store.remove(&newest)?)
    }
}
