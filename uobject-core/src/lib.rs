//! Types, classes, the object table and construction. Depend on the `uobject` crate, not on this one.

extern crate self as uobject_core;

mod archive;
#[allow(missing_docs)]
mod bytes;
mod class;
mod construct;
mod debug;
mod defaults;
mod delegate;
#[allow(missing_docs)]
mod derive_support;
mod error;
mod flags;
mod function;
mod guid;
mod handle;
#[allow(missing_docs)]
mod holds;
mod hooks;
#[allow(missing_docs)]
mod linked;
#[allow(missing_docs)]
mod literal;
mod name;
mod panics;
mod property;
mod raw;
mod references;
mod runtime;
#[allow(missing_docs)]
mod table;
mod text;
mod types;
mod value;

pub use archive::{Archive, OldValues};
pub use class::{Class, ClassBuilder, ClassId, IsA, Object, ObjectType, Package};
pub use construct::{InstancingGraph, ObjectBuilder, ObjectInitializer, SubobjectChoices};
pub use delegate::{
    Binding, BindingId, Broadcast, Delegate, DynamicDelegate, DynamicMulticast, Execute, Multicast,
    Outcome,
};
pub use error::{Error, ErrorKind, Result};
pub use flags::{ClassFlags, FunctionFlags, ObjectFlags, PropertyFlags};
pub use function::{Call, Function, FunctionRef, Parent, Receiver, ReflectedSignature, Signature};
pub use guid::Guid;
pub use handle::Obj;
pub use hooks::{Dying, Lifecycle, PropertyChange, This};
pub use name::Name;
pub use property::{Accessor, Difference};
pub use raw::UClass;
pub use references::{LazyObj, Root, SoftObj, SubclassOf, WeakObj};
pub use runtime::{ClassMemory, MemoryUse, Runtime, RuntimeBuilder};
pub use text::Text;
#[cfg(feature = "serde")]
pub use types::AsSerde;
pub use types::{InstancedStruct, Property, Proxy, UStruct, Via};
pub use uobject_derive::{UClass, UEnum, UFlags, UStruct, uinterface, umethods};
pub use value::Value;

pub(crate) use handle::Slot;
pub(crate) use reflect::{
    Field, Kind, Meta, Metadata, OwnedValue, ReferenceKind, Scalar, Type, ValueMut, ValueRef,
};

/// Descriptions of types, and borrowed values of them: what generic tools are written with.
pub mod reflect {
    pub use crate::raw::{OwnedValue, Reflect, ValueMut, ValueRef};
    pub use crate::types::{
        EnumType, Field, FlagsType, Inner, Kind, Meta, Metadata, ReferenceKind, ReferenceType,
        Scalar, StructType, Type, Variant,
    };
    pub use crate::value::view::{
        EnumMut, EnumRef, FlagsMut, IntMut, ListMut, ListRef, MapMut, MapRef, ObjectMut, OptionMut,
        ProxyMut, ProxyRef, StructMut, StructRef, View, ViewMut,
    };
}

/// What the other uobject crates share. It is safe, and no part of the public API.
#[doc(hidden)]
pub mod internal {
    pub use crate::bytes::bytes_equal;
    pub use crate::class::{check_function, check_property, find_native_type};
    pub use crate::defaults::{Inherited, clamp};
    pub use crate::error::{Printable, nearest};
    pub use crate::handle::Slot;
    pub use crate::hooks::{
        BEGIN_DESTROY, FINISH_DESTROY, Hook, IS_READY, MIGRATE, POST_INIT_PROPERTIES, POST_LOAD,
        POST_RELOAD_CONFIG, PRE_SAVE, REPORT_REFERENCES, SERIALIZE, is_listed,
    };
    pub use crate::literal::{Item, Literal, Shape, quote, write_literal};
    pub use crate::name::{
        Caseless, NameMap, compare_caseless, have_same_letters, is_unreal_spelling,
        without_member_guid,
    };
    pub use crate::raw::{CHUNK_SLOTS, Method, MethodImpl};
    pub use crate::runtime::{check_object_name, check_package_name};
    pub use crate::table::{
        Annex, Bitmap, NewName, ObjectName, Placement, Recording, SlotSet, Table, Unknown,
        WriteCursor, slots_in,
    };
    pub use crate::types::{find_field, is_member_name};
    pub use crate::value::{Assignment, Edge, NO_SUCH_MEMBER, VERSION_MEMBER};
}

/// What generated code names.
#[doc(hidden)]
pub mod __private {
    pub use crate::derive_support::*;
    pub use crate::function::{Overridable, require_functions};
    pub use crate::holds::{Depth, Holds, Is, Members, MembersHold, Opaque, Probe, Top};
    pub use crate::linked::{Entry, Linked};
    pub use crate::raw::{ClassDetails, ClassInfo, NO_BASE, Reflect, TypeInfo};
    pub use crate::reflect::{EnumType, Field, Meta, Type, ValueMut, ValueRef, Variant};
    pub use crate::submit;
    pub use crate::types::Declaration;
    pub use crate::value::containers::Enum;
    pub use crate::{Function, FunctionRef, Obj, ObjectType, Receiver, Runtime, This};
    pub use crate::{IsA, Name, Object, OldValues, Property, Proxy, Result, UClass, UStruct};
    pub use bitflags::Flags;
}
