//! Flags of objects, properties, classes and functions.

bitflags::bitflags! {
    /// Facts about one object.
    ///
    /// A program sets the first four. The runtime sets the others, and ignores requests for them.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct ObjectFlags: u16 {
        /// Saved with its package, and other packages may refer to it.
        const PUBLIC = 1;
        /// Saved with its package, and kept alive although nothing refers to it.
        const STANDALONE = 1 << 1;
        /// Never saved, nor is anything inside it.
        const TRANSIENT = 1 << 2;
        /// Meant as a template for other objects.
        const ARCHETYPE = 1 << 3;
        /// The default object of its class.
        const CLASS_DEFAULT = 1 << 4;
        /// Made by its owner's constructor.
        const DEFAULT_SUBOBJECT = 1 << 5;
        /// Is in its package's file: loaded from it, or saved to it.
        const LOADED = 1 << 6;
    }

    /// The specifiers of a property.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct PropertyFlags: u32 {
        /// Not saved, and reset in a duplicate.
        const TRANSIENT = 1;
        /// Reset in a duplicate.
        const DUPLICATE_TRANSIENT = 1 << 1;
        /// In a copy, a reference to the archetype becomes one to the copy.
        const INSTANCED = 1 << 2;
        /// Read from config.
        const CONFIG = 1 << 3;
        /// Read from the declaring class's config section only.
        const GLOBAL_CONFIG = 1 << 4;
        /// Part of a save game.
        const SAVE_GAME = 1 << 5;
        /// Loaded, never saved.
        const DEPRECATED = 1 << 6;
        /// An editor may change it on default objects and archetypes.
        const EDIT_DEFAULTS = 1 << 7;
        /// An editor may change it on instances.
        const EDIT_INSTANCE = 1 << 8;
        /// An editor shows it on default objects and archetypes.
        const VISIBLE_DEFAULTS = 1 << 9;
        /// An editor shows it on instances.
        const VISIBLE_INSTANCE = 1 << 10;
        /// A script may read it, and bind to it if it is a delegate.
        const BLUEPRINT_READ = 1 << 11;
        /// A script may write it, and broadcast it if it is a delegate.
        const BLUEPRINT_WRITE = 1 << 12;
        /// A server sends it to its clients.
        const REPLICATED = 1 << 13;
        /// Sent only when its object appears on a client.
        const INITIAL_ONLY = 1 << 14;
        /// Sent only to the client that owns its actor.
        const OWNER_ONLY = 1 << 15;
        /// Sent to every client but the one that owns its actor.
        const SKIP_OWNER = 1 << 16;
        /// The asset registry knows its value without loading the asset.
        const SEARCHABLE = 1 << 17;
    }

    /// The specifiers of a class.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct ClassFlags: u32 {
        /// Has a default object, but no instances. Not inherited.
        const ABSTRACT = 1;
        /// Each instance reads a config section of its own. Inherited.
        const PER_OBJECT_CONFIG = 1 << 1;
        /// Describes a `#[uinterface]` trait.
        const INTERFACE = 1 << 2;
        /// A Blueprint may derive from it or implement it, and a script may create its objects. Not inherited.
        const BLUEPRINTABLE = 1 << 3;
        /// Made from a file's description of a class that the program lacks. Its defaults are
        /// unknown and its parent may be, so any reference of a run-time type may point at its objects.
        const STAND_IN = 1 << 4;
    }

    /// The specifiers of a function.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct FunctionFlags: u32 {
        /// Has no receiver. Any object of the class will do for a call, such as its default object.
        const STATIC = 1;
        /// Is declared with `&self`.
        const CONST = 1 << 1;
        /// A subclass may override it.
        const OVERRIDABLE = 1 << 2;
        /// A script may call it, and override it if it is overridable.
        const BLUEPRINT_CALLABLE = 1 << 3;
        /// A call on the owning client runs on the server.
        const SERVER = 1 << 4;
        /// A call on the server runs on the owning client.
        const CLIENT = 1 << 5;
        /// A call on the server runs there and on its clients.
        const MULTICAST = 1 << 6;
        /// A remote call arrives once, and in order.
        const RELIABLE = 1 << 7;
        /// A console runs it when its name is typed.
        const EXEC = 1 << 8;
        /// A details panel has a button for it.
        const CALL_IN_EDITOR = 1 << 9;
        /// A `server` function of a pawn that also runs at once on the owning client.
        const PREDICTED = 1 << 10;
    }
}

impl PropertyFlags {
    /// Any of these leaves a value out of a duplicate.
    pub(crate) const NOT_DUPLICATED: Self = Self::TRANSIENT.union(Self::DUPLICATE_TRANSIENT);

    /// What the specifier `edit_anywhere` sets.
    pub const EDIT_ANYWHERE: Self = Self::EDIT_DEFAULTS
        .union(Self::EDIT_INSTANCE)
        .union(Self::VISIBLE_DEFAULTS)
        .union(Self::VISIBLE_INSTANCE);
}

impl FunctionFlags {
    /// Whether a call may run on another machine.
    #[inline]
    pub fn is_remote(self) -> bool {
        self.intersects(Self::SERVER.union(Self::CLIENT).union(Self::MULTICAST))
    }
}

impl ObjectFlags {
    pub(crate) const SETTABLE: Self =
        Self::PUBLIC.union(Self::STANDALONE).union(Self::TRANSIENT).union(Self::ARCHETYPE);
}
