//! Classes, objects, construction, functions and the extension interface.

mod construction;
mod defaults;
mod delegates;
mod extensions;
mod functions;
mod objects;
mod reflection;
mod runtime_classes;
mod scale;
#[cfg(all(feature = "indexmap", feature = "smallvec"))]
mod standard_types;
