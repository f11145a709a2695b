//! The files that Unreal Engine writes. Depend on the `uobject` crate, not on this one.

#![forbid(unsafe_code)]

mod codegen;
mod data_table;
mod describe;
mod file;
mod input;
mod install;
mod native;
mod package;
mod refusals;
mod save;
mod summary;
mod tags;
mod text;
mod types;
mod values;

pub use codegen::generate_classes;
pub use file::UnrealFile;
pub use save::UnrealSave;
pub use uobject_content::DataTable;
