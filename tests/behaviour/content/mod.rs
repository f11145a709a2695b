#[cfg(feature = "archive")]
mod archives;
mod mods;
mod registry;
#[cfg(feature = "csv")]
mod sheets;
pub mod support;
mod tables;
#[cfg(feature = "translations")]
mod translations;
