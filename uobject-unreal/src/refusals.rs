//! Names what a file is, where it is not one that can be read.

use uobject_core::{Error, error};

pub(crate) const PACKAGE_MAGIC: [u8; 4] = 0x9E2A_83C1_u32.to_le_bytes();
pub(crate) const SAVE_MAGIC: &[u8] = b"GVAS";

pub(crate) fn is_lfs_pointer(bytes: &[u8]) -> bool {
    let start = uobject_config::support::decode(&bytes[..bytes.len().min(64) & !1]);
    start.is_ok_and(|start| start.text.trim_start().starts_with("version https://git-lfs"))
}

/// Unreal's own compressed chunks start with a package's mark, and then no negative version.
pub(crate) fn compression(bytes: &[u8]) -> Option<&'static str> {
    Some(match bytes {
        [0xC1, 0x83, 0x2A, 0x9E, 0, 0, 0, 0, ..]
        | [0xC1, 0x83, 0x2A, 0x9E, 0x22, 0x22, 0x22, 0x22, ..] => "Unreal's compressed chunks",
        [0x78, 0x01 | 0x5E | 0x9C | 0xDA, ..] | [_, _, _, _, _, _, _, _, b'P', b'l', b'Z', ..] => {
            "zlib"
        }
        [0x1F, 0x8B, ..] => "gzip",
        [0x28, 0xB5, 0x2F, 0xFD, ..] => "Zstandard",
        [0x04, 0x22, 0x4D, 0x18, ..] => "LZ4",
        [b'P', b'K', 3, 4, ..] => "zip",
        _ => return None,
    })
}

/// Refuses a file that starts as nothing that can be read.
pub(crate) fn check_start(start: &[u8]) -> uobject_core::Result<()> {
    let is_package = start.starts_with(&PACKAGE_MAGIC) && compression(start).is_none();
    let is_save = start.starts_with(SAVE_MAGIC) || crate::save::Wrapper::of(start).is_some();
    if is_package || is_save { Ok(()) } else { Err(unmarked(start)) }
}

/// Why bytes with neither format's mark are refused.
pub(crate) fn unmarked(bytes: &[u8]) -> Error {
    match bytes {
        [] => error!(Corrupt, "the file is empty"),
        _ if is_lfs_pointer(bytes) => {
            error!(Unsupported, "it is a Git LFS pointer, not the file itself: run `git lfs pull`")
        }
        _ if let Some(method) = compression(bytes) => {
            error!(Unsupported, "it is compressed, with {method}: unpack it first")
        }
        [0x9E, 0x2A, 0x83, 0xC1, ..] => {
            error!(Unsupported, "it is a big-endian package, cooked for a console")
        }
        _ => error!(
            Unsupported,
            "it starts as neither a package nor a GVAS save game: it may be encrypted, compressed, cooked into an IoStore container, or of a game's own format"
        ),
    }
}
