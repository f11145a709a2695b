//! The plugin in an app without a window.

mod content;
#[cfg(feature = "editor")]
mod editor;
mod entities;
mod model;
mod support;
