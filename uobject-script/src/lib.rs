//! Blueprint classes. Depend on the `uobject` crate with its feature `script`, not on this one.
#![forbid(unsafe_code)]

mod access;
mod builtins;
mod content;
mod convert;
mod define;
mod engine;
mod frame;
mod gameplay;
mod growth;
mod hooks;
mod library;
mod listing;
mod memory;
mod settings;
mod specifiers;
mod stack;
mod syntax;
mod texts;
mod types;
mod vectors;

pub use library::ReloadReport;
pub use settings::ScriptSettings;

use uobject_core::hooks::require_no_hook_running;
use uobject_core::{ClassId, Result, Runtime};

mod sealed {
    pub trait Sealed {}
    impl Sealed for uobject_core::Runtime {}
}

/// Blueprints. `rt.load_class("/Game/Goblin")` loads one, as does any package that uses it.
pub trait RuntimeBlueprints: sealed::Sealed {
    /// Reloads each Blueprint whose file has changed. One with a mistake keeps its old class, and is
    /// reported once. A world's tick does this by itself, as [`ScriptSettings`] says.
    fn reload_blueprints(&mut self) -> Result<ReloadReport>;

    /// What a class or interface offers to scripts, with its docs.
    fn script_api(&self, class: ClassId) -> String;
}

impl RuntimeBlueprints for Runtime {
    fn reload_blueprints(&mut self) -> Result<ReloadReport> {
        require_no_hook_running(self, "Blueprints cannot be reloaded")?;
        Ok(library::reload_changed(self, false))
    }

    fn script_api(&self, class: ClassId) -> String {
        listing::of(self, &self[class])
    }
}
