//! Packages, save games and their encodings.

mod damage;
mod evolution;
mod golden;
mod identity;
mod linking;
mod merges;
mod namesakes;
mod overrides;
mod packages;
mod refusals;
mod save_games;
mod siblings;
mod slots;
mod stand_ins;
