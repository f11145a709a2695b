//! Packages, save games and their encodings. Depend on the `uobject` crate, not on this one.

#![forbid(unsafe_code)]

mod codec;
mod copies;
mod definitions;
mod described;
mod document;
#[allow(missing_docs)]
mod foreign;
#[allow(missing_docs)]
mod format;
mod graft;
mod identity;
mod kept;
mod load;
mod mount;
mod options;
mod per_class;
mod recovery;
mod redefinition;
mod registry;
mod save;
mod save_game;
#[cfg(feature = "serde")]
mod serde_bridge;
mod sources;
mod state;
mod steps;

mod unsaved;
mod worker;

pub use document::{Change, Document, DocumentExport, Side};
pub use kept::UnknownObject;
pub use load::{LoadProgress, PendingLoad};
#[cfg(all(target_family = "wasm", target_os = "unknown"))]
pub use mount::LocalStorage;
pub use mount::{MemoryFolder, ModClash, Mount};
pub use options::{Encoding, LoadOptions, LoadReport, LoadedPackage, SaveOptions, SaveReport};
pub use registry::{Asset, AssetQuery, AssetReference, AssetRegistry, ReferenceStrength};
pub use save::autosave::PendingSave;
pub use save_game::{Profile, SaveHeader, SaveSlot, SaveSlots};
#[cfg(feature = "serde")]
pub use serde_bridge::{RuntimeSerde, Serializable};

use std::io::Read;
use std::path::Path;
use uobject_core::{ClassId, IsA, Obj, Package, Result, Runtime, RuntimeBuilder, UClass, bail};

/// What the library's other crates build on: copies of packages, other kinds of file, and the
/// primitives of the binary format. The facade does not export it.
pub mod support {
    pub use crate::copies::{CopyOrigin, INSTANCES, copy_packages, origin_of, prepare_instance};
    pub use crate::definitions::scalar_type;
    pub use crate::described::{
        export_classes, has_imported_classes, import_classes, is_left_out_of_import,
    };
    pub use crate::document::{
        Report, ReportedExport, assemble_document, bytes_to_ship, dependencies, fix_redirects,
        mount_file, move_content, own_package, read_document, schema_of, with_present_paths,
        write_document,
    };
    pub use crate::foreign::{
        CHANGES, FOREIGN_MODULE, Foreign, ForeignKind, assign_foreign, changed_container,
        class_for_foreign, load_foreign, set_foreign_kind, swap_guid_bytes,
    };
    pub use crate::format::{Definition, FileType, Members, Put, Reader, Schema, unsuffixed};
    pub use crate::identity::tombstones::{note_move, note_removal, note_revival, note_successor};
    pub use crate::identity::{
        current_stored_name, find_saved, find_saved_inner, present_package_name, present_path,
        saved_name, saved_path, stored_names, stored_package_name,
    };
    pub use crate::kept::unknown_values;
    pub use crate::load::load_unreported;
    pub use crate::mount::MountedFile;
    pub use crate::mount::patches::{mod_problems, patch_source};
    pub use crate::recovery::{discard_recovery, keep_for_recovery, recover, recoverable_packages};
    pub use crate::registry::scan::visit_stored_values;
    pub use crate::save_game::{
        Handover, LoadId, Replay, SetAside, WorldUse, Worlds, adopt_remembered, complete_recall,
        forget, forget_all, has_changed, is_remembered, keep_archives, keep_links_into,
        keep_referrers, load_of, load_waiting_game, mark_changed, move_object, note_spawn_values,
        recall, release_from_package, remember, replay, set_worlds, take_baseline,
    };
    pub use crate::sources::{
        Outline, Source, SourceKind, ignore_sources, read_source, set_source_kind, source_defaults,
    };
    pub use crate::state::{
        SeenFile, edition_of, file_checksum, has_file_changed, has_source, mount_revision,
        mounted_files, mounted_folders, use_stand_ins,
    };
    pub use crate::unsaved::{has_unsaved_writes, mark_saved, watch_for_changes};
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for uobject_core::Runtime {}
    impl Sealed for uobject_core::RuntimeBuilder {}
}

/// Mount points for a new runtime, so that config can name objects in packages.
pub trait BuilderPackages: sealed::Sealed + Sized {
    /// As [`RuntimePackages::mount`].
    fn mount(self, point: &str, mount: impl Into<Mount>) -> Self;

    /// Keeps the [asset registry](RuntimePackages::assets) in this file, so that the next start reads only the packages that have changed.
    fn asset_cache(self, file: impl AsRef<Path>) -> Self;
}

impl BuilderPackages for RuntimeBuilder {
    fn mount(self, point: &str, mount: impl Into<Mount>) -> Self {
        let (point, mount) = (point.to_owned(), mount.into());
        self.set_up(move |rt| rt.mount(&point, mount))
    }

    fn asset_cache(self, file: impl AsRef<Path>) -> Self {
        let file = file.as_ref().to_owned();
        self.set_up(move |rt| {
            state::packages(rt).registry.cache_file = Some(file);
            Ok(())
        })
    }
}

/// Saving and loading packages. A failed load adds nothing, and a failed save leaves the old file.
pub trait RuntimePackages: sealed::Sealed {
    /// Keeps the packages below `point`, such as `/Game`, in a folder, a [`MemoryFolder`] or an archive.
    ///
    /// It lies over what is mounted there already: its files replace and add to the others, and saves go into it.
    /// Its config applies at once, and its packages from their next load on.
    fn mount(&mut self, point: &str, mount: impl Into<Mount>) -> Result<()>;

    /// Takes away the topmost mount at `point`. What has been loaded from it stays in memory.
    fn unmount(&mut self, point: &str) -> Result<()>;

    /// The packages that two mods both replace, and the properties that two both change.
    fn mod_clashes(&self) -> Vec<ModClash>;

    /// The asset registry. Each call looks for files that have changed, and reads only those.
    fn assets(&self) -> Result<AssetRegistry<'_>>;

    /// Saves the package's public and standalone objects, and all in it that they refer to.
    ///
    /// # Errors
    ///
    /// If nothing writable is mounted for the package, or if its file has changed since it was read. The old file
    /// stays whole after any error.
    ///
    /// # Example
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # let mut rt = Runtime::builder().mount("/Game", MemoryFolder::new()).build()?;
    /// let world = rt.create_world("/Game/Maps/Cave")?;
    /// rt.save_package(rt.package(world)?)?;
    /// # Ok::<(), uobject::Error>(())
    /// ```
    #[doc(alias("SavePackage"))]
    fn save_package(&mut self, package: Obj<Package>) -> Result<SaveReport> {
        self.save_package_with(package, SaveOptions::new())
    }

    /// As [`save_package`](Self::save_package), with options.
    fn save_package_with(
        &mut self,
        package: Obj<Package>,
        options: SaveOptions,
    ) -> Result<SaveReport>;

    /// The bytes that a save would write.
    fn package_to_bytes(
        &mut self,
        package: Obj<Package>,
        options: SaveOptions,
    ) -> Result<(Vec<u8>, SaveReport)>;

    /// Loads a package, such as `/Game/Lair`, and those that it needs. What is in memory is reused.
    ///
    /// # Errors
    ///
    /// If nothing is mounted for the name, or the file is missing or damaged. A failed load adds no object. A value
    /// that fits no property is no error: it is preserved, and listed in the report.
    ///
    /// # Example
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # let mut rt = Runtime::builder().mount("/Game", MemoryFolder::new()).build()?;
    /// # for name in ["/Game/Town", "/Game/Cave"] {
    /// #     let world = rt.create_world(name)?;
    /// #     rt.save_package(rt.package(world)?)?;
    /// #     rt.end_world(world)?;
    /// # }
    /// let loaded = rt.load_package("/Game/Cave")?;
    /// assert!(loaded.report.unplaced.is_empty());
    /// # Ok::<(), uobject::Error>(())
    /// ```
    #[doc(alias("LoadPackage"))]
    fn load_package(&mut self, name: &str) -> Result<LoadedPackage> {
        self.load_package_with(name, LoadOptions::new())
    }

    /// As [`load_package`](Self::load_package), with options.
    fn load_package_with(&mut self, name: &str, options: LoadOptions) -> Result<LoadedPackage>;

    /// Loads these bytes as the package `name`.
    fn load_package_from_bytes(
        &mut self,
        name: &str,
        bytes: &[u8],
        options: LoadOptions,
    ) -> Result<LoadedPackage>;

    /// Loads `file`, wherever it is, as the package `name`. Saving the package replaces that file.
    fn load_package_from_file(
        &mut self,
        name: &str,
        file: impl AsRef<Path>,
        options: LoadOptions,
    ) -> Result<LoadedPackage>;

    /// The packages that a save would change: those that were never saved, and those with an object that was
    /// written, added, moved or removed since. Writes count from the first call of this on, or the first transaction.
    fn unsaved_packages(&mut self) -> Vec<Obj<Package>>;

    /// Loads all that `reader` gives as the package `name`.
    fn load_package_from_reader(
        &mut self,
        name: &str,
        reader: impl Read,
        options: LoadOptions,
    ) -> Result<LoadedPackage> {
        let mut bytes = Vec::new();
        if reader.take(format::LARGEST_FILE + 1).read_to_end(&mut bytes)? as u64
            > format::LARGEST_FILE
        {
            bail!(LimitExceeded, "the package is larger than {} GiB", format::LARGEST_FILE >> 30);
        }
        self.load_package_from_bytes(name, &bytes, options)
    }

    /// The object at a path such as `/Game/Lair.Smolder`. Its package is loaded if need be.
    ///
    /// # Errors
    ///
    /// As [`load_package`](Self::load_package), and if the package has no such object or it is not a `T`.
    ///
    /// # Example
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # let mut rt = Runtime::builder().mount("/Game", MemoryFolder::new()).build()?;
    /// # for name in ["/Game/Town", "/Game/Cave"] {
    /// #     let world = rt.create_world(name)?;
    /// #     rt.save_package(rt.package(world)?)?;
    /// #     rt.end_world(world)?;
    /// # }
    /// let cave = rt.load_object::<World>("/Game/Cave.Cave")?;
    /// # Ok::<(), uobject::Error>(())
    /// ```
    #[doc(alias("LoadObject"))]
    fn load_object<T: UClass>(&mut self, path: &str) -> Result<Obj<T>>;

    /// As [`load_object`](Self::load_object), but the rest of its package stays on disk, apart from what it refers to.
    fn load_export<T: UClass>(&mut self, path: &str) -> Result<Obj<T>>;

    /// Starts to load a package in the background.
    #[doc(alias("LoadPackageAsync"))]
    fn begin_load(&mut self, name: &str, options: LoadOptions) -> Result<PendingLoad>;

    /// Loads the package's file again. Its objects keep their handles, and instances of its
    /// templates follow. Objects that the file lacks become garbage, unless they are transient.
    fn reload_package(
        &mut self,
        package: Obj<Package>,
        options: LoadOptions,
    ) -> Result<LoadedPackage>;

    /// Marks the package and its objects as garbage, and dissolves its cluster. Classes that it
    /// defined stay. Other packages' references to it are emptied, but still saved by their paths.
    fn unload_package(&mut self, package: Obj<Package>) -> Result<()>;

    /// The objects of `class` and its subclasses under a folder such as `/Game/Items`, from the [registry](Self::assets).
    /// A package that cannot be read is passed over with a warning.
    fn list_assets(&self, folder: &str, class: ClassId) -> Result<Vec<Asset>>;
}

impl RuntimePackages for Runtime {
    fn mount(&mut self, point: &str, mount: impl Into<Mount>) -> Result<()> {
        mount::mount(self, point, mount.into())
    }

    fn unmount(&mut self, point: &str) -> Result<()> {
        mount::unmount(self, point)
    }

    fn mod_clashes(&self) -> Vec<ModClash> {
        mount::patches::clashes(self)
    }

    fn assets(&self) -> Result<AssetRegistry<'_>> {
        AssetRegistry::scan(self)
    }

    fn save_package_with(
        &mut self,
        package: Obj<Package>,
        options: SaveOptions,
    ) -> Result<SaveReport> {
        save::package::to_mount(self, package, options)
    }

    fn package_to_bytes(
        &mut self,
        package: Obj<Package>,
        options: SaveOptions,
    ) -> Result<(Vec<u8>, SaveReport)> {
        save::package::to_bytes(self, package, options)
    }

    fn load_package_with(&mut self, name: &str, options: LoadOptions) -> Result<LoadedPackage> {
        load::package(self, name, options)
    }

    fn load_package_from_bytes(
        &mut self,
        name: &str,
        bytes: &[u8],
        options: LoadOptions,
    ) -> Result<LoadedPackage> {
        load::from_bytes(self, name, bytes, options)
    }

    fn load_package_from_file(
        &mut self,
        name: &str,
        file: impl AsRef<Path>,
        options: LoadOptions,
    ) -> Result<LoadedPackage> {
        load::from_file(self, name, file.as_ref(), options)
    }

    fn unsaved_packages(&mut self) -> Vec<Obj<Package>> {
        unsaved::list(self)
    }

    fn load_object<T: UClass>(&mut self, path: &str) -> Result<Obj<T>> {
        load::finish_background(self);
        self.atomically(|rt| {
            let object = load::object(rt, path, false)?;
            rt.try_cast(object).map_err(|error| {
                match rt.inners(object).find(|&it| rt.cast::<T>(it).is_some()) {
                    Some(inside) if !path.contains('.') => {
                        error.with_suggestion(&rt.view(inside).path())
                    }
                    _ => error,
                }
            })
        })
    }

    fn load_export<T: UClass>(&mut self, path: &str) -> Result<Obj<T>> {
        load::finish_background(self);
        self.atomically(|rt| load::object(rt, path, true).and_then(|object| rt.try_cast(object)))
    }

    fn begin_load(&mut self, name: &str, options: LoadOptions) -> Result<PendingLoad> {
        PendingLoad::begin(self, name, options)
    }

    fn reload_package(
        &mut self,
        package: Obj<Package>,
        options: LoadOptions,
    ) -> Result<LoadedPackage> {
        load::reload(self, package, options)
    }

    fn unload_package(&mut self, package: Obj<Package>) -> Result<()> {
        load::unload(self, package)
    }

    fn list_assets(&self, folder: &str, class: ClassId) -> Result<Vec<Asset>> {
        let no_mounts = mount::Mounts::default();
        self.plugin::<state::Packages>()
            .map_or(&no_mounts, |it| &it.mounts)
            .require_folder(folder)?;
        let registry = self.assets()?;
        registry
            .problems()
            .iter()
            .for_each(|it| uobject_core::warn!("its assets are not listed: {it}"));
        let mut assets = registry.find().folder(folder).class(class).list()?;
        assets.retain(|it| !it.is_class);
        Ok(assets)
    }
}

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
        save_game::from_bytes(self, bytes, "<save game>".as_ref(), options)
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
