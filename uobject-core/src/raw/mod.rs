//! All of the project's `unsafe` code. What these modules export is safe unless it says otherwise.

#![allow(unsafe_code)]

mod access;
mod class;
mod delegate;
mod dynamic;
#[cfg(feature = "glam")]
mod glam;
mod impls;
mod info;
mod memory;
mod method;
mod owned;
mod plan;
mod store;

pub use access::{ValueMut, ValueRef};
pub(crate) use class::Native;
pub use class::{ClassDetails, ClassInfo, NO_BASE, UClass};
pub use info::{Reflect, TypeInfo};
pub(crate) use memory::prefetch;
pub(crate) use memory::{Column, Slabs};
pub(crate) use method::AnyFn;
pub use method::{Method, MethodImpl};
pub use owned::OwnedValue;
pub use store::{CHUNK_SLOTS, Store};
pub(crate) use store::{DirectField, Layout as ObjectLayout};
