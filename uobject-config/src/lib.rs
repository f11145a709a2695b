//! Unreal's layered ini files. Depend on the `uobject` crate, not on this one.

#![forbid(unsafe_code)]

mod apply;
mod audit;
mod file;
#[allow(missing_docs)]
mod ini;
mod layers;
mod merged;
mod mounted;
mod redirects;
mod save;
mod source;
mod store;
mod tags;
mod typing;

pub use merged::{Config, Section};
pub use source::{FileEntry, FileSource};
pub use tags::TagQuery;

use layers::Sources;
use std::path::PathBuf;
use std::sync::Arc;
use uobject_core::{Error, Obj, Result, Runtime, RuntimeBuilder};

/// Redirects and the handling of files, which packages and Blueprints share with config.
pub mod support {
    pub use crate::file::{
        NO_FILES, decode, join_ignoring_case, read_checked, read_limited, replace_file,
        write_atomically,
    };
    pub use crate::ini::{Layer as IniLayer, Line, Operator};
    pub use crate::mounted::{CONFIG_FOLDER, mount_config, mounted_category, unmount_config};
    pub use crate::redirects::{Redirected, Redirects};
    pub use crate::source::{Folder, REMOVED, below, read_entry, without_ending};
    pub use crate::store::SaveStore;
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for uobject_core::Runtime {}
    impl Sealed for uobject_core::RuntimeBuilder {}
}

/// Says where a new runtime's config comes from. Without any of these calls it has none.
pub trait BuilderConfig: sealed::Sealed + Sized {
    /// Reads, for a category such as `Game`: `BaseGame.ini`, `<Platform>/Base<Platform>Game.ini`, `DefaultGame.ini`,
    /// `<Platform>/<Platform>Game.ini` and `UserGame.ini` in this folder. A later folder wins.
    fn config_dir(self, folder: impl Into<PathBuf>) -> Self;

    /// Adds ini text as a layer above the folders and texts given so far.
    fn config_text(self, category: &str, text: impl Into<String>) -> Self;

    /// Reads and saves the player's settings as `<Category>.ini` in this folder, rather than in
    /// `Saved` inside the last [`config_dir`](Self::config_dir).
    fn saved_config_dir(self, folder: impl Into<PathBuf>) -> Self;

    /// Keeps save games, profiles and the player's settings in `store` instead of on disk, such as in a browser's
    /// `LocalStorage`. The paths that you give for them are then names in the store, and settings are in `Config`.
    fn save_store(self, store: impl FileSource) -> Self;

    /// Reads this platform's layer, rather than that of `Windows`, `Mac`, `Linux` or `Web`.
    fn config_platform(self, platform: &str) -> Self;

    /// Takes each `-ini:Game:[Section]:Key=Value` among the arguments as the topmost layer.
    fn config_args(self, arguments: impl IntoIterator<Item = impl Into<String>>) -> Self;
}

fn with_sources(
    builder: RuntimeBuilder,
    change: impl FnOnce(&mut Sources) -> Result<()> + Send + 'static,
) -> RuntimeBuilder {
    builder.set_up(|rt| {
        rt.set_config_source(apply::IniFiles);
        change(rt.plugin_mut())
    })
}

impl BuilderConfig for RuntimeBuilder {
    fn config_dir(self, folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        with_sources(self, |sources| sources.add_folder(folder))
    }

    fn config_text(self, category: &str, text: impl Into<String>) -> Self {
        let (category, text) = (category.into(), text.into());
        with_sources(self, |sources| sources.add_text(category, text))
    }

    fn saved_config_dir(self, folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        with_sources(self, |sources| {
            sources.saved_folder = Some(folder);
            Ok(())
        })
    }

    fn save_store(self, store: impl FileSource) -> Self {
        with_sources(self, |sources| {
            sources.store.0 = Some(Arc::new(store));
            Ok(())
        })
    }

    fn config_platform(self, platform: &str) -> Self {
        let platform = platform.into();
        with_sources(self, |sources| sources.set_platform(platform))
    }

    fn config_args(self, arguments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let arguments: Vec<String> = arguments.into_iter().map(Into::into).collect();
        with_sources(self, move |sources| {
            arguments.iter().try_for_each(|argument| sources.add_argument(argument))
        })
    }
}

/// Config calls on a [`Runtime`].
pub trait RuntimeConfig: sealed::Sealed {
    /// All layers of a category, merged, to look up any section or key.
    #[doc(alias("GConfig"))]
    fn config(&self, category: &str) -> Result<Arc<Config>>;

    /// The lines and values that could not be used, each with its file and line. They were also
    /// logged as warnings, and the properties kept their defaults.
    fn config_problems(&self) -> Vec<Error>;

    /// The sections that match no class, and the keys that match no config property, each with its
    /// file, its line and the nearest name.
    fn unmatched_config(&self) -> Result<Vec<Error>>;

    /// Reads the files again and edits the default objects, so that changes reach the instances.
    /// Gives the objects that changed, each of which has had `post_reload_config`.
    fn reload_config(&mut self) -> Result<Vec<Obj>>;

    /// Edits the object's config properties back to what they are without the player's saved
    /// settings and the command line. [`save_config`](Self::save_config) makes that last.
    fn reset_config<T: ?Sized>(&mut self, object: Obj<T>) -> Result<()>;

    /// Writes the object's config properties to the saved file, as far as they differ from the
    /// layers below it. An ordinary instance saves into its class's section and default object.
    #[doc(alias("SaveConfig"))]
    fn save_config<T: ?Sized>(&mut self, object: Obj<T>) -> Result<()>;
}

impl RuntimeConfig for Runtime {
    fn config(&self, category: &str) -> Result<Arc<Config>> {
        match self.plugin::<Sources>() {
            Some(sources) => sources.category(category).map(|category| category.all.clone()),
            None => Ok(Arc::default()),
        }
    }

    fn config_problems(&self) -> Vec<Error> {
        self.plugin::<Sources>().map_or(Vec::new(), Sources::problems)
    }

    fn unmatched_config(&self) -> Result<Vec<Error>> {
        self.plugin::<Sources>().map_or(Ok(Vec::new()), |sources| audit::unmatched(self, sources))
    }

    fn reload_config(&mut self) -> Result<Vec<Obj>> {
        apply::reload(self)
    }

    fn reset_config<T: ?Sized>(&mut self, object: Obj<T>) -> Result<()> {
        apply::reset(self, object.erase())
    }

    fn save_config<T: ?Sized>(&mut self, object: Obj<T>) -> Result<()> {
        save::save(self, object.erase())
    }
}
