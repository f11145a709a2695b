//! The limits of scripts, and the class that brings this crate into each runtime.

use std::time::Duration;
use uobject_core::{Lifecycle, Result, Runtime, This, UClass, umethods};

/// The settings of Blueprints, in `[/Script/CoreUObject.ScriptSettings]` of the `Engine` config.
///
/// The first three hold for a call from Rust together with every script that it leads to. The next
/// three are read when a Blueprint is loaded.
#[derive(UClass, Clone, Debug)]
#[uclass(module = "CoreUObject", config = "Engine", abstract)]
#[non_exhaustive]
pub struct ScriptSettings {
    /// The most operations. Creating an object counts as a hundred.
    #[uproperty(config, edit_defaults_only, default = 1_000_000)]
    pub max_operations: u64,
    /// The longest time, since an operation on a large value counts as one too.
    #[uproperty(config, edit_defaults_only, default = Duration::from_secs(5))]
    pub max_time: Duration,
    /// The most bytes in the scripts' variables, in the objects that they create, and in what they add to properties.
    #[uproperty(config, edit_defaults_only, default = 256 << 20)]
    pub max_memory: u64,
    /// How deep private functions may nest.
    #[uproperty(config, edit_defaults_only, default = 32, clamp = 1..=256)]
    pub max_call_depth: u32,
    /// The most elements of arrays, and of maps, in one value.
    #[uproperty(config, edit_defaults_only, default = 10_000, clamp = 1..=1_000_000)]
    pub max_elements: u32,
    /// The most bytes of text in one value.
    #[uproperty(config, edit_defaults_only, default = 1 << 18, clamp = 1..)]
    pub max_text: u32,
    /// How often a world's tick looks for changed files. A change counts once it has been seen twice,
    /// so that half a file is never loaded.
    #[uproperty(config, edit_defaults_only, default = Some(Duration::from_millis(250)))]
    pub reload_interval: Option<Duration>,
}

impl ScriptSettings {
    pub(crate) fn of(rt: &Runtime) -> &Self {
        &rt[rt.default_object::<Self>()]
    }
}

#[umethods]
impl Lifecycle for ScriptSettings {
    fn post_init_properties(mut this: This<Self>) -> Result<()> {
        crate::library::install(this.rt_mut());
        Ok(())
    }
}
