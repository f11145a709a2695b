//! The calls that packages add to a runtime and to its builder.

use crate::{
    Asset, AssetRegistry, LoadOptions, LoadedPackage, ModClash, Mount, PendingLoad, SaveOptions,
    SaveReport, format, load, mount, save, sealed, state, unsaved,
};
use std::io::Read;
use std::path::Path;
use uobject_core::{ClassId, Obj, Package, Result, Runtime, RuntimeBuilder, UClass, bail};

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
    /// Keeps the packages below `point`, such as `/Game`, in a folder, a [`MemoryFolder`](crate::MemoryFolder) or an archive.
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
