//! Data tables, translations and archives. Depend on the `uobject` crate, not on this one.
#![forbid(unsafe_code)]

#[cfg(feature = "archive")]
mod archive;
mod check;
#[cfg(feature = "archive")]
mod pack;
mod table;
#[cfg(feature = "translations")]
mod translation;

#[cfg(feature = "archive")]
pub use archive::ContentArchive;
pub use check::{ContentCheck, ContentReport};
#[cfg(feature = "archive")]
pub use pack::{Pack, PackReport};
#[cfg(feature = "csv")]
pub use table::SheetErrors;
pub use table::{DataTable, RowRef, RuntimeTables, TableSettings};
#[cfg(feature = "translations")]
pub use translation::{
    Argument, GatheredTexts, LanguageSettings, RuntimeTranslations, TextFormat, TranslationCounts,
};

/// The folder of a mount that holds its translations.
pub const LOCALIZATION_FOLDER: &str = "Localization";

mod sealed {
    pub trait Sealed {}
    impl Sealed for uobject_core::Runtime {}
}

/// What the library's other crates build on. The facade does not export it.
pub mod support {
    pub use crate::check::config_files;
}
