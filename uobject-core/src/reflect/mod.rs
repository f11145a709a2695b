//! Descriptions of types, and values whose type is known only at run time.
//!
//! The derives emit constant descriptors and no logic, so everything that is done with a value is
//! written here, once. Three mechanisms serve every tool: [`ValueRef::for_each_part`] and its
//! mutable form walk a value, an [`Encoder`] writes one in some format, and a [`Decoder`] reads
//! one. A [`Plan`] compiles a class's properties, so that none of this is redone for each object.

mod archive;
mod assign;
mod compare;
#[allow(missing_docs, reason = "only generated code names these")]
mod containers;
mod copy;
mod decode;
#[allow(missing_docs, reason = "only generated code names these")]
mod derive_support;
mod display;
mod dynamic;
mod encode;
mod field;
mod handles;
#[allow(missing_docs, reason = "only generated code names these")]
mod holds;
mod instanced;
mod leaf_set;
mod literal;
mod native_types;
mod proxy;
mod raw;
mod references;
mod tags;
mod traverse;
mod types;
mod value;
mod view;

pub use {archive::*, assign::*, decode::*, encode::*, field::*, handles::*, instanced::*};
#[doc(hidden)]
pub use {containers::*, derive_support::*, holds::*};
pub(crate) use {copy::*, display::debug_by_name, dynamic::*};
pub use {leaf_set::*, literal::*, native_types::*, proxy::*, raw::*, references::*};
pub use {tags::*, traverse::*, types::*, value::*, view::*};
