//! Behaviour through the public API. One binary, so that it links once.

#![forbid(unsafe_code)]

mod config;
mod construction;
mod damage;
mod defaults;
mod derive;
mod evolution;
mod gc;
mod gc_model;
mod linking;
mod objects;
mod packages;
mod reflection;
mod runtime_classes;
mod save_games;
mod scale;
mod support;
