//! The files that Unreal Engine writes.

mod corpus;
mod files;
mod packages;
mod saves;
