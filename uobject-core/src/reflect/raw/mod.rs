//! The `unsafe` code of reflection: descriptors, and values that are reached through them.
//!
//! A descriptor vouches for the offsets and types of a value's fields, and building one is
//! `unsafe`. Everything else that these modules export is safe unless it says otherwise.

#![allow(unsafe_code)]

mod access;
mod class;
mod comparison;
mod dynamic;
#[cfg(feature = "glam")]
mod glam;
mod impls;
mod info;
mod linking;
mod owned;
mod plan;
mod properties;
mod stencil;

pub use {access::*, class::*, info::*, linking::*, owned::*, plan::*, properties::*, stencil::*};
