//! The kinds of message. Each is a byte, and then what its comment lists.

/// Both sides must have the same.
pub(crate) const VERSION: u32 = 3;

/// An object's number, which a server never gives out twice.
pub(crate) type NetId = u64;
/// How many units of the server's clock make a second.
pub(crate) const CLOCK_RATE: f64 = 4000.0;

/// Counts a server's ticks, from 1.
pub(crate) type Stamp = u32;

/// From a server. A reliable message is a tick, the clock and any number of these.
pub(crate) mod down {
    /// The id of the client's controller.
    pub(crate) const WELCOME: u8 = 0;
    /// A class's path and signature. Classes are numbered in this order.
    pub(crate) const CLASS: u8 = 1;
    /// A level's package, empty for the persistent one, the name, form and checksum of its file, any instance's source, name and offset, and the names of its placed actors that live.
    pub(crate) const LEVEL: u8 = 2;
    /// A level's package. The persistent level starts anew.
    pub(crate) const STREAM_OUT: u8 = 3;
    /// Whether the client owns the actor; each part's id, origin if it is new, and changes; the
    /// names of the parts that it has lost.
    pub(crate) const ACTOR: u8 = 4;
    /// An actor's id.
    pub(crate) const REMOVE: u8 = 5;
    /// A placed actor's level and name.
    pub(crate) const DESTROY_PLACED: u8 = 6;
    /// An object's id, the function's position, and the arguments with their length.
    pub(crate) const CALL: u8 = 7;
    /// The id of an actor that the client no longer owns, and may learn no more of.
    pub(crate) const DISOWN: u8 = 8;
    /// The time of the world, less the clock.
    pub(crate) const WORLD_TIME: u8 = 9;
    /// The levels that the server is loading in the background, each as its package and any instance's source, name and offset.
    pub(crate) const LOADING: u8 = 10;
}

/// From a server, unreliably. The first two start with a sequence number, a tick, the clock, and the number of
/// reliable messages that must have come.
pub(crate) mod loose {
    /// For each object, its id less the one before, and its changes with their length.
    pub(crate) const CHANGES: u8 = 0;
    /// As `down::CALL`.
    pub(crate) const CALL: u8 = 1;
    /// The reason.
    pub(crate) const BYE: u8 = 2;
}

/// From a client. Each is a message, and an unreliable one has a sequence number in front.
pub(crate) mod up {
    /// The version, and for each class a hash of its path and its signature.
    pub(crate) const HELLO: u8 = 0;
    /// The sequence numbers of the changes that it has applied.
    pub(crate) const ACKNOWLEDGE: u8 = 1;
    /// As `down::CALL`.
    pub(crate) const CALL: u8 = 2;
    /// The number of the move before them, and predicted calls with their lengths.
    pub(crate) const MOVES: u8 = 3;
}
