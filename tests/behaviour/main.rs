//! Behaviour through the public API. One binary, so that it links once.

#![forbid(unsafe_code)]

mod actors;
#[cfg(feature = "script")]
mod blueprints;
mod config;
#[cfg(feature = "editor")]
mod console;
mod construction;
mod damage;
mod defaults;
mod delegates;
mod derive;
#[cfg(feature = "editor")]
mod editor_support;
mod evolution;
mod functions;
mod gc;
mod gc_model;
mod golden;
#[cfg(feature = "script")]
mod hot_reload;
#[cfg(feature = "editor-widgets")]
mod inspector;
mod levels;
mod linking;
#[cfg(feature = "net")]
mod net_model;
#[cfg(feature = "net")]
mod net_support;
mod objects;
mod packages;
mod reflection;
#[cfg(feature = "net")]
mod remote_calls;
#[cfg(feature = "net")]
mod replication;
mod restoring;
mod runtime_classes;
mod save_games;
mod scale;
#[cfg(feature = "script")]
mod script_limits;
#[cfg(all(feature = "script", feature = "editor"))]
mod script_specifiers;
#[cfg(feature = "script")]
mod script_support;
mod siblings;
mod specifiers;
mod stand_ins;
mod support;
#[cfg(feature = "editor")]
mod transactions;
#[cfg(feature = "editor")]
mod undo_model;
#[cfg(feature = "unreal")]
mod unreal_corpus;
#[cfg(feature = "unreal")]
mod unreal_files;
#[cfg(feature = "unreal")]
mod unreal_packages;
#[cfg(feature = "unreal")]
mod unreal_saves;
mod world_model;
mod world_support;
