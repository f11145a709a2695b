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
//! The [manual] has a page on each, and starts with a [tutorial](manual::tutorial).

#![forbid(unsafe_code)]

pub use glam;
pub use uobject_config::TagQuery;

#[cfg(feature = "serde")]
pub use uobject_core::AsSerde;
pub use uobject_core::{
    Accessor, Archive, Binding, BindingId, Broadcast, Call, Class, ClassFlags, ClassId,
    ClassMemory, Delegate, Difference, Dying, DynamicDelegate, DynamicMulticast, Error, ErrorKind,
    Execute, Function, FunctionFlags, FunctionRef, GameplayTag, GameplayTags, Guid,
    InstancedStruct, InstancingGraph, IsA, LazyObj, MemoryUse, Name, Object, ObjectBuilder,
    ObjectFlags, ObjectInitializer, ObjectType, OldValues, Outcome, Package, Parent, Property,
    PropertyChange, PropertyFlags, Proxy, Receiver, ReflectedSignature, Result, RuntimeBuilder,
    Signature, SoftObj, SubclassOf, SubobjectChoices, Text, This, UClass, UEnum, UFlags, UStruct,
    Value, Via, WeakObj, extension, gameplay_tags, uinterface, umethods,
};

/// What generated code names.
#[doc(hidden)]
pub mod __private {
    pub use uobject_core::__private::*;

    pub const EXPECTS_LINK_MARK: bool = true;

    // This crate has no code, so a linker that takes only what is called drops this, as it drops classes.
    submit!("Linked", ClassEntry::Linked);
}

/// Descriptions of types, and values whose type is known only at run time.
pub mod reflect {
    pub use uobject_core::reflect::{
        Decoder, Edge, Encode, Encoder, EnumMut, EnumRef, EnumType, Field, FlagsMut, FlagsType,
        Inner, IntMut, Kind, Leaf, LeafSet, ListMut, ListRef, MapMut, MapRef, Meta, Metadata,
        NamedValues, ObjectMut, OptionMut, OwnedValue, Part, Plan, Primitive, Properties,
        PropertiesMut, ProxyMut, ProxyRef, ReferenceKind, ReferenceType, Reflect, Scalar,
        StructMut, StructRef, StructType, Type, ValueMut, ValueRef, Variant, View, ViewMut,
    };
}

// The examples stand here, where they can name this crate.

///
/// # Example
///
/// ```
/// # use uobject::{Result, prelude::*};
/// # fn main() -> Result<()> {
/// let mut rt = Runtime::new()?;
/// let thing = rt.object::<Object>().name("Thing").build()?;
/// assert_eq!(rt.find_object::<Object>(&rt.path_name(thing)?), Some(thing));
/// # Ok(())
/// # }
/// ```
#[doc(inline)]
pub use uobject_core::Runtime;

///
/// # Example
///
/// ```
/// # use uobject::{Result, prelude::*};
/// # fn main() -> Result<()> {
/// let mut rt = Runtime::new()?;
/// let actor: Obj<Actor> = rt.new_object()?;
/// rt[actor].tags.push("door".into());
/// assert_eq!(rt.cast::<Actor>(actor.erase()), Some(actor));
/// rt.collect_garbage()?;
/// assert!(rt.get(actor).is_none());
/// # Ok(())
/// # }
/// ```
#[doc(inline)]
pub use uobject_core::Obj;

///
/// # Example
///
/// ```
/// # use uobject::{Result, prelude::*};
/// # fn main() -> Result<()> {
/// let mut rt = Runtime::new()?;
/// let thing = rt.new_object::<Object>()?;
/// let guard = rt.root(thing)?;
/// assert_eq!(rt.collect_garbage()?.destroyed, 0);
/// drop(guard);
/// assert_eq!(rt.collect_garbage()?.destroyed, 1);
/// # Ok(())
/// # }
/// ```
#[doc(inline)]
pub use uobject_core::Root;

///
/// # Example
///
/// ```
/// # use uobject::{Result, prelude::*};
/// # fn main() -> Result<()> {
/// let mut rt = Runtime::new()?;
/// let class = ClassBuilder::new("Crate", rt.class::<Object>()).property(Field::with_default("weight", 5_u8));
/// let class = rt.define_class(class)?;
/// let made = rt.object::<Object>().class(class).build()?;
/// assert_eq!(rt.get_property::<u8>(made, "weight")?, 5);
/// # Ok(())
/// # }
/// ```
#[doc(inline)]
pub use uobject_core::ClassBuilder;

///
/// # Example
///
/// ```
/// # use uobject::{Result, prelude::*};
/// #[derive(UClass)]
/// struct Cart {
///     #[uproperty]
///     wheel: Option<Obj<SceneComponent>>,
/// }
///
/// #[umethods]
/// impl Lifecycle for Cart {
///     fn construct(init: &mut ObjectInitializer<Self>) -> Result<()> {
///         init.wheel = Some(init.create_default_subobject("Wheel")?);
///         Ok(())
///     }
/// }
///
/// # fn main() -> Result<()> {
/// let mut rt = Runtime::new()?;
/// let cart = rt.new_object::<Cart>()?;
/// assert_eq!(rt.outer(rt[cart].wheel.unwrap())?, Some(cart.erase()));
/// # Ok(())
/// # }
/// ```
#[doc(inline)]
pub use uobject_core::Lifecycle;

///
/// # Example
///
/// ```
/// # use uobject::{Result, prelude::*};
/// #[derive(UClass)]
/// struct Bell {
///     on_ring: Multicast<fn(u8)>,
///     rung: u8,
/// }
///
/// # fn main() -> Result<()> {
/// let mut rt = Runtime::new()?;
/// let bell = rt.new_object::<Bell>()?;
/// rt[bell].on_ring.bind_to(bell, |mut bell, times| bell.rung += times);
/// rt.broadcast(bell, |bell| &mut bell.on_ring, (3,))?;
/// assert_eq!(rt[bell].rung, 3);
/// # Ok(())
/// # }
/// ```
#[doc(inline)]
pub use uobject_core::Multicast;

/// Unreal's layered ini files.
///
/// # Example
///
/// ```
/// # use uobject::{Result, prelude::*};
/// # fn main() -> Result<()> {
/// let rt = Runtime::builder().config_text("Engine", "[/Script/CoreUObject.GcSettings]\nThreads=2").build()?;
/// assert_eq!(rt[rt.default_object::<uobject::gc::GcSettings>()].threads, 2);
/// # Ok(())
/// # }
/// ```
pub mod config {
    pub use uobject_config::{BuilderConfig, Config, RuntimeConfig, Section};
}

/// Data tables, translations, and the archives that a game ships.
///
/// # Example
///
/// ```
/// # use uobject::{Result, prelude::*};
/// #[derive(UStruct, Default)]
/// struct Item {
///     #[uproperty]
///     price: u32,
/// }
///
/// # fn main() -> Result<()> {
/// let mut rt = Runtime::new()?;
/// let items = rt.create_table::<Item>("/Game/Items")?;
/// rt[items].insert("Rope", Item { price: 3 })?;
/// assert_eq!(RowRef::<Item>::new(items, "Rope").get(&rt)?.price, 3);
/// # Ok(())
/// # }
/// ```
pub mod content {
    #[cfg(feature = "csv")]
    pub use uobject_content::SheetErrors;
    #[cfg(feature = "translations")]
    pub use uobject_content::{
        Argument, GatheredTexts, LanguageSettings, RuntimeTranslations, TextFormat,
        TranslationCounts,
    };
    #[cfg(feature = "archive")]
    pub use uobject_content::{ContentArchive, Pack, PackReport};
    pub use uobject_content::{
        ContentCheck, ContentReport, DataTable, RowRef, RuntimeTables, TableSettings,
    };
}

/// Undo, the console, the details panel and the editor's window.
///
/// # Example
///
/// ```
/// # use uobject::{Result, prelude::*};
/// # fn main() -> Result<()> {
/// let mut rt = Runtime::new()?;
/// let actor = rt.new_object::<Actor>()?;
/// rt.apply_edit(actor, "transform.translation.x", 2.0_f32)?;
/// rt.undo()?;
/// assert_eq!(rt[actor].transform, Transform::IDENTITY);
/// # Ok(())
/// # }
/// ```
#[cfg(feature = "editor")]
pub mod editor {
    pub use uobject_editor::*;
}

/// The garbage collector.
///
/// # Example
///
/// ```
/// # use uobject::{Result, prelude::*};
/// # fn main() -> Result<()> {
/// let mut rt = Runtime::new()?;
/// let stray = rt.new_object::<Object>()?;
/// while rt.gc_step(Budget::Work(100))?.is_none() {}
/// assert!(!rt.is_valid(stray));
/// # Ok(())
/// # }
/// ```
pub mod gc {
    pub use uobject_gc::*;
}

/// Replication and remote calls.
#[cfg(feature = "net")]
pub mod net {
    pub use uobject_net::*;
}

/// Packages and save games.
///
/// # Example
///
/// ```
/// # use uobject::{Result, prelude::*};
/// # fn main() -> Result<()> {
/// let mut rt = Runtime::builder().mount("/Game", MemoryFolder::new()).build()?;
/// let package = rt.create_package("/Game/Things")?;
/// rt.object::<Object>().outer(package).name("Thing").flags(ObjectFlags::PUBLIC).build()?;
/// rt.save_package(package)?;
/// rt.unload_package(package)?;
/// rt.load_object::<Object>("/Game/Things.Thing")?;
/// # Ok(())
/// # }
/// ```
pub mod package {
    pub use uobject_config::{FileEntry, FileSource};
    #[cfg(all(target_family = "wasm", target_os = "unknown"))]
    pub use uobject_serialize::LocalStorage;
    pub use uobject_serialize::{
        Asset, AssetQuery, AssetReference, AssetRegistry, BuilderPackages, Change, Document,
        DocumentExport, Encoding, LoadOptions, LoadProgress, LoadReport, LoadedPackage,
        MemoryFolder, ModClash, Mount, PendingLoad, PendingSave, Profile, ReferenceStrength,
        RuntimePackages, RuntimeSaveGames, SaveHeader, SaveOptions, SaveReport, SaveSlot,
        SaveSlots, Side, UnknownObject,
    };
    #[cfg(feature = "serde")]
    pub use uobject_serialize::{RuntimeSerde, Serializable};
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
///
/// # Example
///
/// ```
/// # use uobject::{Result, prelude::*};
/// # fn main() -> Result<()> {
/// let mut rt = Runtime::new()?;
/// let world = rt.create_world("/Game/Field")?;
/// let spark = rt.spawn_actor::<Actor>(world).spawn()?;
/// rt.set_timer(spark, Timer::after(0.5), |mut spark| spark.destroy())?;
/// rt.begin_play(world)?;
/// rt.tick_world(world, 1.0)?;
/// assert!(!rt.is_valid(spark));
/// # Ok(())
/// # }
/// ```
pub mod world {
    pub use uobject_world::{
        Actor, ActorHooks, Component, ComponentBuilder, ComponentHooks, EndPlayReason,
        GameSubsystem, InWorld, Keep, Level, LevelSource, PlaySettings, RandomStream, Relevancy,
        Replication, Role, RuntimeWorlds, SceneComponent, Sequence, Spatial, SpawnBuilder,
        StreamingState, Subsystem, ThisInWorld, Tick, TickGroup, Timer, TimerId, Transform, Travel,
        World, WorldSubsystem,
    };
}

/// What nearly every program needs. It leaves out `Result` and `Error`, which would shadow others.
pub mod prelude {
    pub use crate::config::{BuilderConfig, RuntimeConfig};
    #[cfg(feature = "archive")]
    pub use crate::content::ContentArchive;
    #[cfg(feature = "translations")]
    pub use crate::content::RuntimeTranslations;
    pub use crate::content::{DataTable, RowRef, RuntimeTables};
    #[cfg(feature = "editor")]
    pub use crate::editor::RuntimeEditor;
    pub use crate::gc::{Budget, RuntimeGc};
    #[cfg(feature = "net")]
    pub use crate::net::{Controller, Pawn, PlayerSubsystem, RuntimePlayers};
    #[cfg(feature = "serde")]
    pub use crate::package::RuntimeSerde;
    pub use crate::package::{
        BuilderPackages, Encoding, LoadOptions, MemoryFolder, RuntimePackages, RuntimeSaveGames,
        SaveHeader, SaveOptions, SaveSlots,
    };
    pub use crate::reflect::{Field, Type};
    #[cfg(feature = "script")]
    pub use crate::script::RuntimeBlueprints;
    pub use crate::world::{
        Actor, ActorHooks, Component, ComponentHooks, EndPlayReason, GameSubsystem, Keep, Level,
        LevelSource, RandomStream, RuntimeWorlds, SceneComponent, StreamingState, ThisInWorld,
        TickGroup, Timer, Transform, Travel, World, WorldSubsystem,
    };
    pub use crate::{
        Archive, ClassBuilder, ClassId, Delegate, Dying, DynamicDelegate, DynamicMulticast,
        Function, GameplayTag, GameplayTags, InstancedStruct, LazyObj, Lifecycle, Multicast, Name,
        Obj, Object, ObjectFlags, ObjectInitializer, OldValues, Package, PropertyChange,
        PropertyFlags, Root, Runtime, SoftObj, SubclassOf, SubobjectChoices, TagQuery, Text, This,
        UClass, UEnum, UFlags, UStruct, Value, WeakObj, gameplay_tags, uinterface, umethods,
    };
    pub use glam::{Quat, Vec3};
}

#[cfg(any(doc, doctest))]
pub mod manual;
