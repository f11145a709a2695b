//! The lowest layer: errors, names, flags and handles. It knows nothing of types or objects.

mod bitmap;
mod bytes;
mod clock;
mod error;
mod flags;
mod guid;
mod handle;
mod name;
mod name_cache;
mod panics;
mod path;
mod slot_map;
mod text;
mod varint;
mod warnings;

pub(crate) use name_cache::*;
pub use warnings::log_warning;
pub use {bitmap::*, bytes::*, clock::*, error::*, flags::*, guid::*, handle::*, name::*};
pub use {panics::*, path::*, slot_map::*, text::*, varint::*};
