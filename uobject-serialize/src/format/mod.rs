//! The binary format, without any knowledge of classes. `docs/format.md` specifies it.

mod absorb;
mod container;
mod schema;
mod tables;
mod values;
mod wire;
mod writer;

pub(crate) use absorb::unite_members;
pub(crate) use container::{LARGEST_FILE, Summary, is_binary, read_summary};
pub use schema::{ClassSchema, Definition, FileType, Members, Schema, unsuffixed};
pub(crate) use tables::{Export, FileClass, PackageFile, Ref, STORED_FLAGS, class_leaf};
pub(crate) use values::{Resolve, Tags, Targets, TreeReader, TreeWriter};
pub use wire::{Put, Reader};
pub(crate) use wire::{below, deeper};
pub(crate) use writer::{Row, Writer};

/// The version that this build writes, and the newest that it reads.
pub(crate) const FORMAT_VERSION: u16 = 1;
