//! Behaviour through the public API, grouped by crate. One binary, so that it links once.

#![forbid(unsafe_code)]

#[cfg(target_family = "wasm")]
#[macro_use]
extern crate wasm_tests;

mod config;
mod content;
mod core;
mod derive;
#[cfg(feature = "editor")]
mod editor;
mod gc;
mod messages;
#[cfg(feature = "net")]
mod net;
#[cfg(feature = "script")]
mod script;
#[cfg(all(feature = "archive", feature = "editor", feature = "net", feature = "script"))]
mod seams;
mod serialize;
mod support;
mod tags;
#[cfg(feature = "unreal")]
mod unreal;
mod world;
