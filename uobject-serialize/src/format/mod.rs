//! The binary format, without any knowledge of classes. `docs/format.md` specifies it.

mod absorb;
mod container;
mod history;
mod schema;
mod tables;
mod tags;
mod tree_read;
mod tree_write;
mod wire;
mod writer;

pub(crate) use absorb::unite_members;
pub(crate) use container::{
    LARGEST_FILE, Summary, checksum_of, is_binary, length_of_start, read_summary,
};
pub(crate) use history::*;
pub use schema::{ClassSchema, Definition, FileType, Members, Schema, unsuffixed};
pub(crate) use tables::{Export, FileClass, PackageFile, Ref, STORED_FLAGS, class_leaf};
pub(crate) use tags::Tags;
pub(crate) use tree_read::{Resolve, TreeReader};
use tree_write::is_signed;
pub(crate) use tree_write::{Targets, TreeWriter};
pub use wire::{Put, Reader};
pub(crate) use wire::{below, deeper};
pub(crate) use writer::{Row, Writer};

/// A file that is meant to be a package or a save game. `None` if there is none.
pub(crate) fn read_file(path: &std::path::Path) -> uobject_core::Result<Option<Vec<u8>>> {
    uobject_config::support::read_checked(path, LARGEST_FILE, |start| check_start(start, path))
}

/// Says what a file is instead, if its first bytes cannot be a package's.
pub(crate) fn check_start(start: &[u8], path: &std::path::Path) -> uobject_core::Result<()> {
    match is_binary(start) || container::may_be_text(start) {
        true => Ok(()),
        false => PackageFile::parse(start, path).map(drop),
    }
}

/// A file keeps its version until a runtime saves it, or it gains a history.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Version {
    #[default]
    One = 1,
    Two,
}

impl Version {
    pub(crate) const NEWEST: Self = Self::Two;

    pub(crate) fn from_number(number: u32) -> uobject_core::Result<Self> {
        match number {
            0 | 1 => Ok(Self::One),
            2 => Ok(Self::Two),
            _ => uobject_core::bail!(
                Unsupported,
                "the file has format version {number}, and this build reads up to {}",
                Self::NEWEST as u16
            ),
        }
    }
}
