//! The editor's panels, used as a designer would use them.

#![forbid(unsafe_code)]

mod designer;
mod inspector;
mod session;

#[allow(dead_code, reason = "the behaviour tests use the rest")]
#[path = "../behaviour/editor/support.rs"]
mod classes;
#[allow(dead_code, reason = "the behaviour tests use the rest")]
#[path = "../behaviour/content/support.rs"]
mod content;
#[allow(dead_code, reason = "the behaviour tests use the rest")]
#[path = "../behaviour/support.rs"]
mod support;
