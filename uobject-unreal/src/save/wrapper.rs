//! The zlib compression that some games put around a whole save.

use crate::input::LARGEST_FILE;
use miniz_oxide::deflate::compress_to_vec_zlib;
use miniz_oxide::inflate::{TINFLStatus, decompress_to_vec_zlib_with_limit};
use uobject_core::{Result, error};

#[derive(Clone, Copy)]
pub(crate) enum Wrapper {
    Zlib,
    /// Palworld's: two sizes and `PlZ1`, or `PlZ2` for a save that is compressed twice.
    Palworld {
        is_twice: bool,
    },
}

const PALWORLD_HEADER: usize = 12;

fn inflate(packed: &[u8]) -> Result<Vec<u8>> {
    decompress_to_vec_zlib_with_limit(packed, LARGEST_FILE as usize).map_err(|cause| {
        match cause.status {
            TINFLStatus::HasMoreOutput => error!(LimitExceeded, "it unpacks to more than 2 GiB"),
            _ => error!(Corrupt, "its zlib compression is damaged or cut short: {cause}"),
        }
    })
}

impl Wrapper {
    pub(crate) fn of(bytes: &[u8]) -> Option<Self> {
        match bytes {
            [_, _, _, _, _, _, _, _, b'P', b'l', b'Z', times @ (b'1' | b'2'), ..] => {
                Some(Self::Palworld { is_twice: *times == b'2' })
            }
            [0x78, 0x01 | 0x5E | 0x9C | 0xDA, ..] => Some(Self::Zlib),
            _ => None,
        }
    }

    pub(crate) fn unpack(self, bytes: &[u8]) -> Result<Vec<u8>> {
        match self {
            Self::Zlib => inflate(bytes),
            Self::Palworld { is_twice: false } => inflate(&bytes[PALWORLD_HEADER..]),
            Self::Palworld { is_twice: true } => inflate(&inflate(&bytes[PALWORLD_HEADER..])?),
        }
    }

    pub(crate) fn pack(self, plain: &[u8]) -> Vec<u8> {
        let deflate = |bytes: &[u8]| compress_to_vec_zlib(bytes, 6);
        let once = deflate(plain);
        let Self::Palworld { is_twice } = self else { return once };
        // The second size is that after the first pass, even where there are two.
        let sizes = [plain.len(), once.len()].map(|size| (size as u32).to_le_bytes());
        let (mark, packed) = if is_twice { (b"PlZ2", deflate(&once)) } else { (b"PlZ1", once) };
        [sizes.as_flattened(), mark, &packed].concat()
    }
}
