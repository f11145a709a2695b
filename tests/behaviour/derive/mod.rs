//! The derives and their specifiers.

mod specifiers;
mod surroundings;
