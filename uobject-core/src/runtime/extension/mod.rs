//! The extension interface: plugins, observers, watchers, side data, and views of objects.
//!
//! Core knows nothing of actors, files or sockets. The crates that do keep their state in plugins,
//! and reach objects through views, so the table's layout can change without them.

mod heap;
mod linker;
mod plugins;
mod undo;
mod view;
mod watcher;

pub use {heap::*, linker::*, plugins::*, undo::*, view::*, watcher::*};
