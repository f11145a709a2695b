//! The calls that save games add to a runtime.

use crate::{
    LoadOptions, LoadReport, PendingSave, Profile, SaveHeader, SaveOptions, SaveReport, save,
    save_game, sealed,
};
use std::path::Path;
use uobject_core::{IsA, Obj, Result, Runtime, UClass};

/// Save games: the `save_game` properties of every object that the game has made or changed.
pub trait RuntimeSaveGames: sealed::Sealed {
    /// Writes a snapshot to `file`, atomically.
    ///
    /// # Errors
    ///
    /// If the file cannot be written. An earlier save in that file then stays whole.
    ///
    /// # Example
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # let mut rt = Runtime::builder().save_store(MemoryFolder::new()).build()?;
    /// rt.save_game("Saves/Quick.save", &SaveHeader::new("Quick"))?;
    /// rt.load_game("Saves/Quick.save")?;
    /// # Ok::<(), uobject::Error>(())
    /// ```
    #[doc(alias("SaveGameToSlot", "USaveGame"))]
    fn save_game(&mut self, file: impl AsRef<Path>, header: &SaveHeader) -> Result<SaveReport> {
        self.save_game_with(file, header, SaveOptions::new())
    }

    /// As [`save_game`](Self::save_game), with options.
    fn save_game_with(
        &mut self,
        file: impl AsRef<Path>,
        header: &SaveHeader,
        options: SaveOptions,
    ) -> Result<SaveReport>;

    /// The bytes of a snapshot.
    fn save_game_to_bytes(
        &mut self,
        header: &SaveHeader,
        options: SaveOptions,
    ) -> Result<(Vec<u8>, SaveReport)>;

    /// Notes what has changed since the last autosave, and has a worker thread write the whole game to `file`.
    fn autosave(&mut self, file: impl AsRef<Path>, header: &SaveHeader) -> Result<PendingSave>;

    /// Writes the `save_game` properties of a profile and of the objects inside it.
    fn save_profile(
        &mut self,
        profile: Obj<impl IsA<Profile>>,
        file: impl AsRef<Path>,
    ) -> Result<SaveReport>;

    /// The runtime's profile of the class `T`, with the values from `file` if that exists.
    fn load_profile<T: UClass + IsA<Profile>>(&mut self, file: impl AsRef<Path>) -> Result<Obj<T>>;

    /// The report of the last load that had to wait for the end of a frame.
    fn take_load_report(&mut self) -> Option<LoadReport>;

    /// Replaces the running game by the saved one, and loads the packages that this takes. After an
    /// error, nothing has changed.
    ///
    /// While a world is playing, a call from a hook only reads and checks the file. The load follows at the end of
    /// the frame, where `tick_world` returns any error.
    ///
    /// # Errors
    ///
    /// If the file is missing, damaged or from a newer version of the format. Content that the game no longer has is
    /// no error, and is listed in the report.
    #[doc(alias("LoadGameFromSlot"))]
    fn load_game(&mut self, file: impl AsRef<Path>) -> Result<LoadReport> {
        self.load_game_with(file, LoadOptions::new())
    }

    /// As [`load_game`](Self::load_game), with options.
    fn load_game_with(
        &mut self,
        file: impl AsRef<Path>,
        options: LoadOptions,
    ) -> Result<LoadReport>;

    /// As [`load_game`](Self::load_game), from memory.
    fn load_game_from_bytes(&mut self, bytes: &[u8], options: LoadOptions) -> Result<LoadReport>;
}

impl RuntimeSaveGames for Runtime {
    fn save_game_with(
        &mut self,
        file: impl AsRef<Path>,
        header: &SaveHeader,
        options: SaveOptions,
    ) -> Result<SaveReport> {
        save_game::to_file(self, file.as_ref(), header, options)
    }

    fn save_game_to_bytes(
        &mut self,
        header: &SaveHeader,
        options: SaveOptions,
    ) -> Result<(Vec<u8>, SaveReport)> {
        save_game::to_bytes(self, header, options)
    }

    fn load_game_with(
        &mut self,
        file: impl AsRef<Path>,
        options: LoadOptions,
    ) -> Result<LoadReport> {
        save_game::from_file(self, file.as_ref(), options)
    }

    fn load_game_from_bytes(&mut self, bytes: &[u8], options: LoadOptions) -> Result<LoadReport> {
        save_game::from_bytes(self, bytes.into(), "<save game>".as_ref(), options)
    }

    fn autosave(&mut self, file: impl AsRef<Path>, header: &SaveHeader) -> Result<PendingSave> {
        let (store, file) =
            (uobject_config::support::SaveStore::of(self), file.as_ref().to_owned());
        save::autosave::begin(self, header, move |bytes| {
            save_game::write_file(&store, &file, bytes)
        })
    }

    fn save_profile(
        &mut self,
        profile: Obj<impl IsA<Profile>>,
        file: impl AsRef<Path>,
    ) -> Result<SaveReport> {
        save_game::save_profile(self, profile.erase(), file.as_ref())
    }

    fn load_profile<T: UClass + IsA<Profile>>(&mut self, file: impl AsRef<Path>) -> Result<Obj<T>> {
        save_game::load_profile(self, file.as_ref())
    }

    fn take_load_report(&mut self) -> Option<LoadReport> {
        save_game::take_load_report(self)
    }
}
