//! Types, classes, the object table and construction. Depend on the `uobject` crate, not on this one.
//!
//! The crate has five layers, and each uses only those before it: `base`, [`reflect`], `store`,
//! `class` and `runtime`. Only the last knows the [`Runtime`].

extern crate self as uobject_core;

mod base;
mod class;
pub mod reflect;
mod runtime;
mod store;

pub use base::{
    ClassFlags, ClassId, Error, ErrorKind, FunctionFlags, Guid, IsA, Name, Obj, Object,
    ObjectFlags, PropertyFlags, Result, Text,
};
pub use class::{
    Class, ClassBuilder, Function, Package, ReflectedSignature, Signature, SubobjectChoices,
};
#[cfg(feature = "serde")]
pub use reflect::AsSerde;
pub use reflect::{
    Archive, GameplayTag, GameplayTags, InstancedStruct, LazyObj, ObjectType, OldValues, Property,
    Proxy, Root, SoftObj, SubclassOf, UClass, UStruct, Value, Via, WeakObj,
};
pub use runtime::{
    Accessor, Binding, BindingId, Broadcast, Call, ClassMemory, Delegate, Difference, Dying,
    DynamicDelegate, DynamicMulticast, Execute, FunctionRef, InstancingGraph, Lifecycle, MemoryUse,
    Multicast, ObjectBuilder, ObjectInitializer, Outcome, Parent, PropertyChange, Receiver,
    Runtime, RuntimeBuilder, This,
};
pub use uobject_derive::{UClass, UEnum, UFlags, UStruct, uinterface, umethods};

/// How an engine or a tool plugs into a runtime. The library's own crates do it the same way.
///
/// A [`Plugin`](extension::Plugin) keeps typed state in a runtime, and
/// [`SideData`](extension::SideData) keeps it with an object. A [`Watcher`](extension::Watcher)
/// follows the objects that are created, changed and destroyed, and an
/// [`Observer`](extension::Observer) is told of events as they happen.
pub mod extension {
    pub use crate::base::Slot;
    pub use crate::runtime::{
        CallRouter, ConfigSource, Loader, ObjectEvent, ObjectView, ObjectViewMut, Observer, Plugin,
        Watcher,
    };
    pub use crate::store::{ObjectName, SideData};
}

/// Declaring and running hooks, for a crate that adds a trait such as `ActorHooks`.
pub mod hooks {
    pub use crate::class::{Method, MethodImpl};
    pub use crate::runtime::{
        Creation, Hook, Interception, POST_INIT_PROPERTIES, POST_LOAD, POST_RELOAD_CONFIG,
        PRE_SAVE, as_call, as_hook, constructing, is_running_user_code, require_no_hook_running,
    };
}

/// The views of the object table that the collector, the linker and undo need. Misusing one can
/// break the runtime's rules, though never its memory safety, so the facade does not export them.
pub mod views {
    pub use crate::base::{Bitmap, ObjectMap, SlotMap, SlotSet, slots_in};
    pub use crate::runtime::{
        Heap, HeapMut, LinkerView, NamedTarget, NewObject, StoredHooks, UndoView,
    };
    pub use crate::store::{BaseIn, NewName, Placement, Recorder, SideEntry, WriteCursor};
}

/// The rules for names and specifiers, and small helpers that the library's crates share.
pub mod support {
    pub use crate::base::{
        Caseless, FirstPanic, NameMap, Printable, bytes_equal, check_distinct_packages,
        check_new_package_name, check_object_name, check_package_name, compare_caseless,
        have_same_letters, is_unreal_spelling, nearest, read_varint, without_member_guid,
        write_varint,
    };
    pub use crate::base::{Instant, log_warning, now};
    pub use crate::class::{check_function, check_property};
    pub use crate::runtime::join_path;
}

/// What generated code names.
#[doc(hidden)]
pub mod __private {
    pub use crate::class::ClassEntry;
    pub use crate::reflect::{
        Checked, ClassDetails, ClassInfo, Declaration, Depth, Enum, EnumType, Field, FieldDefault,
        FromText, Holds, InMembers, MembersHold, Meta, NO_BASE, Opaque, Probe, Reflect, Rejected,
        TagEntry, Type, TypeEntry, TypeInfo, ValueMut, ValueRef, Variant, class_link,
        require_numeric,
    };
    pub use crate::runtime::{
        Overridable, UMethodsMarker, WrittenByUMethods, is_listed, missing_function,
    };
    pub use crate::{Function, FunctionRef, Obj, ObjectType, Receiver, Runtime, This};
    pub use crate::{IsA, Name, Object, OldValues, Property, Proxy, Result, UClass, UStruct};
    pub use bitflags::Flags;
    // A user's crate can make `::core` mean another crate, and a wrong offset is undefined behaviour.
    pub use crate::__submit as submit;
    pub use core::mem::offset_of;
    pub use inventory;
    pub use uobject_derive::manual_page;

    /// The crate `uobject` has its own, and vouches for a [`ClassEntry::Linked`].
    pub const EXPECTS_LINK_MARK: bool = false;
}
