//! Unreal Engine's object model as a Rust library.
//!
//! Describe a struct once, and get reflection, default objects, garbage collection, config and
//! save files that survive refactoring.
//!
//! ```standalone_crate
//! use uobject::prelude::*;
//!
//! #[derive(UClass)]
//! struct Monster {
//!     #[uproperty(default = 100.0)]
//!     health: f32,
//!     #[uproperty]
//!     target: Option<Obj<Monster>>,
//! }
//!
//! # fn main() -> uobject::Result<()> {
//! let mut rt = Runtime::new()?;
//! let (wolf, sheep) = (rt.new_object::<Monster>()?, rt.new_object::<Monster>()?);
//! rt[wolf].target = Some(sheep);
//! rt.set_property(wolf, "target.health", 40.0_f32)?;
//!
//! let _alive = rt.root(wolf)?;
//! assert_eq!(rt.collect_garbage()?.destroyed, 0);
//! assert_eq!(rt[sheep].health, 40.0);
//! # Ok(())
//! # }
//! ```
//!
//! A [`Runtime`] owns every object, and an [`Obj`] is a handle to one. The traits in the
//! [`prelude`] add the calls of the [collector](gc), of [config], of [packages](package) and of [worlds](world) to it.
//! The `docs` folder has a page on each.

#![forbid(unsafe_code)]

pub use glam;
#[doc(hidden)]
pub use uobject_core::__private;
#[cfg(feature = "serde")]
pub use uobject_core::AsSerde;
pub use uobject_core::{
    Accessor, Archive, Binding, BindingId, Broadcast, Call, Class, ClassBuilder, ClassFlags,
    ClassId, ClassMemory, Delegate, Difference, Dying, DynamicDelegate, DynamicMulticast, Error,
    ErrorKind, Execute, Function, FunctionFlags, FunctionRef, Guid, InstancedStruct,
    InstancingGraph, IsA, LazyObj, Lifecycle, MemoryUse, Multicast, Name, Obj, Object,
    ObjectBuilder, ObjectFlags, ObjectInitializer, ObjectType, OldValues, Outcome, Package, Parent,
    Property, PropertyChange, PropertyFlags, Proxy, Receiver, ReflectedSignature, Result, Root,
    Runtime, RuntimeBuilder, Signature, SoftObj, SubclassOf, SubobjectChoices, Text, This, UClass,
    UEnum, UFlags, UStruct, Value, Via, WeakObj, reflect, uinterface, umethods,
};

/// Unreal's layered ini files.
pub mod config {
    pub use uobject_config::{BuilderConfig, Config, RuntimeConfig, Section};
}

/// Undo, the console, the details panel and the editor's window.
#[cfg(feature = "editor")]
pub mod editor {
    pub use uobject_editor::*;
}

/// The garbage collector.
pub mod gc {
    pub use uobject_gc::*;
}

/// Replication and remote calls.
#[cfg(feature = "net")]
pub mod net {
    pub use uobject_net::*;
}

/// Packages and save games.
pub mod package {
    pub use uobject_serialize::*;
}

/// Classes that are written in text files, and scripted.
#[cfg(feature = "script")]
pub mod script {
    pub use uobject_script::*;
}

/// The packages and save games that Unreal Engine writes.
#[cfg(feature = "unreal")]
pub mod unreal {
    pub use uobject_unreal::*;
}

/// Worlds, levels, actors and components.
pub mod world {
    pub use uobject_world::*;
}

/// What nearly every program needs. It leaves out `Result` and `Error`, which would shadow others.
pub mod prelude {
    pub use crate::config::{BuilderConfig, RuntimeConfig};
    #[cfg(feature = "editor")]
    pub use crate::editor::RuntimeEditor;
    pub use crate::gc::{Budget, RuntimeGc};
    #[cfg(feature = "net")]
    pub use crate::net::{Controller, Pawn, RuntimePlayers};
    #[cfg(feature = "serde")]
    pub use crate::package::RuntimeSerde;
    pub use crate::package::{
        BuilderPackages, Encoding, LoadOptions, MemoryFolder, RuntimePackages, RuntimeSaveGames,
        SaveHeader, SaveOptions,
    };
    pub use crate::reflect::{Field, Type};
    #[cfg(feature = "script")]
    pub use crate::script::RuntimeBlueprints;
    pub use crate::world::{
        Actor, ActorHooks, Component, ComponentHooks, EndPlayReason, Keep, Level, RuntimeWorlds,
        SceneComponent, ThisInWorld, TickGroup, Timer, Transform, World,
    };
    pub use crate::{
        Archive, ClassBuilder, ClassId, Delegate, Dying, DynamicDelegate, DynamicMulticast,
        Function, InstancedStruct, LazyObj, Lifecycle, Multicast, Name, Obj, Object, ObjectFlags,
        ObjectInitializer, OldValues, Package, PropertyChange, PropertyFlags, Root, Runtime,
        SoftObj, SubclassOf, SubobjectChoices, Text, This, UClass, UEnum, UFlags, UStruct, Value,
        WeakObj, uinterface, umethods,
    };
    pub use glam::{Quat, Vec3};
}

/// Runs the manual's code as doctests.
#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($page:ident: $file:literal),*) => {$(
            #[doc = include_str!($file)]
            mod $page {}
        )*};
    }

    pages!(
            readme: "../README.md",
            classes: "../docs/classes.md",
            specifiers: "../docs/specifiers.md",
            construction: "../docs/construction.md",
            gc: "../docs/gc.md",
            config: "../docs/config.md",
            packages: "../docs/packages.md",
            save_games: "../docs/save-games.md",
    functions: "../docs/functions.md",
    worlds: "../docs/worlds.md"
    );
    #[cfg(feature = "editor-widgets")]
    pages!(editor: "../docs/editor.md");
    #[cfg(feature = "net")]
    pages!(replication: "../docs/replication.md");
    #[cfg(feature = "script")]
    pages!(blueprints: "../docs/blueprints.md");
    #[cfg(feature = "unreal")]
    pages!(unreal: "../docs/unreal.md");
}
