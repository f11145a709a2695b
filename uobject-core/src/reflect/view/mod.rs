//! Values opened by their kind.

mod collections;

pub use collections::*;

use crate::bail;
use crate::base::{Guid, Name, Obj, Result, Text};
use crate::reflect::{
    Enum, EnumType, Field, FlagSet, FlagsType, Inner, InstancedStruct, Kind, Optional, OwnedValue,
    Proxied, ReferenceType, StructMut, StructRef, Type, ValueMut, ValueRef, Variant, find_field,
};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// A [`ValueRef`], opened.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
#[non_exhaustive]
#[derive(Debug)]
pub enum View<'a> {
    Bool(bool),
    /// Any signed integer.
    Int(i128),
    /// Any unsigned integer.
    UInt(u128),
    F32(f32),
    F64(f64),
    Char(char),
    String(&'a str),
    Name(&'a Name),
    Text(&'a Text),
    Duration(Duration),
    Path(&'a Path),
    /// A GUID, or the one in a lazy reference.
    Guid(Guid),
    /// A strong or weak reference.
    Object(Option<Obj>),
    /// The path in a soft reference.
    SoftPath(&'a Name),
    /// The path in a [`SubclassOf`](crate::SubclassOf).
    Class(&'a Name),
    /// A struct or tuple.
    Struct(StructRef<'a>),
    Enum(EnumRef<'a>),
    Flags(u128, &'a FlagsType),
    Option(Option<ValueRef<'a>>),
    /// A list or array.
    List(ListRef<'a>),
    /// A set, as a map whose values are `()`.
    Set(MapRef<'a>),
    Map(MapRef<'a>),
    Instanced(&'a InstancedStruct),
    Proxy(ProxyRef<'a>),
}

/// A [`ValueMut`], opened. The variants are those of [`View`].
#[allow(missing_docs)]
#[non_exhaustive]
#[derive(Debug)]
pub enum ViewMut<'a> {
    Bool(&'a mut bool),
    Int(IntMut<'a>),
    F32(&'a mut f32),
    F64(&'a mut f64),
    Char(&'a mut char),
    String(&'a mut String),
    Name(&'a mut Name),
    Text(&'a mut Text),
    Duration(&'a mut Duration),
    Path(&'a mut PathBuf),
    Guid(&'a mut Guid),
    Object(ObjectMut<'a>),
    SoftPath(&'a mut Name),
    Class(&'a mut Name, &'a ReferenceType),
    Struct(StructMut<'a>),
    Enum(EnumMut<'a>),
    Flags(FlagsMut<'a>),
    Option(OptionMut<'a>),
    List(ListMut<'a>),
    Set(MapMut<'a>),
    Map(MapMut<'a>),
    Instanced(&'a mut InstancedStruct),
    Proxy(ProxyMut<'a>),
}

macro_rules! integers {
    ($($variant:ident: $type:ty),*) => {
        /// An integer of any width.
        #[allow(missing_docs)]
        #[derive(Debug)]
        pub enum IntMut<'a> {
            $($variant(&'a mut $type)),*
        }

        impl IntMut<'_> {
            /// Whether its type has negative values.
            #[inline]
            pub fn is_signed(&self) -> bool {
                match self { $(Self::$variant(_) => <$type>::MIN != 0),* }
            }

            /// Writes `value` if it fits, and says whether it did.
            #[inline]
            #[must_use]
            pub fn set(self, value: i128) -> bool {
                match self {
                    $(Self::$variant(target) => <$type>::try_from(value).map(|value| *target = value).is_ok()),*
                }
            }

            /// Writes `value` if it fits, and says whether it did.
            #[inline]
            #[must_use]
            pub fn set_unsigned(self, value: u128) -> bool {
                match self {
                    $(Self::$variant(target) => <$type>::try_from(value).map(|value| *target = value).is_ok()),*
                }
            }

            /// Writes the integer nearest to `value` that the type has.
            pub(crate) fn set_saturating(self, value: f64) {
                match self {
                    $(Self::$variant(target) => *target = value as $type),*
                }
            }
        }
    };
}

integers!(I8: i8, I16: i16, I32: i32, I64: i64, I128: i128, Isize: isize, U8: u8, U16: u16, U32: u32, U64: u64, U128: u128, Usize: usize);

pub(crate) enum HandleMut<'a> {
    Nullable(&'a mut Option<Obj>),
    Element(&'a mut Obj),
}

/// A strong or weak reference.
pub struct ObjectMut<'a>(pub(crate) HandleMut<'a>, pub(crate) &'a ReferenceType);

impl<'a> ObjectMut<'a> {
    /// The handle.
    #[inline]
    pub fn get(&self) -> Option<Obj> {
        match &self.0 {
            HandleMut::Nullable(handle) => **handle,
            HandleMut::Element(handle) => {
                Some(**handle).filter(|&handle| handle != Obj::PLACEHOLDER)
            }
        }
    }

    /// The kind of reference, and the class that it requires.
    pub fn ty(&self) -> &'a ReferenceType {
        self.1
    }

    /// Writes the handle without checking its class. An emptied bare `Obj` is left stale.
    #[inline]
    pub fn set_unchecked(&mut self, target: Option<Obj>) {
        match &mut self.0 {
            HandleMut::Nullable(handle) => **handle = target,
            HandleMut::Element(handle) => **handle = target.unwrap_or(Obj::PLACEHOLDER),
        }
    }
}

/// An enum's value.
#[derive(Clone, Copy)]
pub struct EnumRef<'a>(pub(crate) &'a dyn Enum, pub(crate) &'a EnumType);

impl<'a> EnumRef<'a> {
    /// The position of its variant.
    pub fn index(self) -> usize {
        self.0.variant()
    }

    /// Its variant.
    pub fn variant(self) -> &'a Variant {
        &self.1.variants()[self.index()]
    }

    /// Each of the variant's fields with its value.
    pub fn iter(self) -> impl Iterator<Item = (&'a Field, ValueRef<'a>)> {
        self.variant().fields().iter().zip((0..).map_while(move |index| self.0.field(index)))
    }
}

/// An enum's value.
pub struct EnumMut<'a>(pub(crate) &'a mut dyn Enum, pub(crate) &'a EnumType);

impl<'a> EnumMut<'a> {
    /// The enum's variants.
    pub fn ty(&self) -> &'a EnumType {
        self.1
    }

    /// The position of its variant.
    pub fn index(&self) -> usize {
        self.0.variant()
    }

    /// Becomes the variant at `index`, with default data.
    ///
    /// # Panics
    /// If there is no such variant.
    pub fn select(&mut self, index: usize) -> &'a Variant {
        let variant = &self.1.variants()[index];
        self.0.select(index, self.1);
        variant
    }

    /// The variant's member at this position.
    pub fn get_mut(&mut self, index: usize) -> Option<ValueMut<'_>> {
        self.0.field_mut(index)
    }
}

/// A `bitflags` value.
pub struct FlagsMut<'a>(pub(crate) &'a mut dyn FlagSet, pub(crate) &'a FlagsType);

impl<'a> FlagsMut<'a> {
    /// The named flags.
    pub fn ty(&self) -> &'a FlagsType {
        self.1
    }

    /// Writes `bits` if they fit, and says whether it did.
    #[must_use]
    pub fn set(&mut self, bits: u128) -> bool {
        self.0.set_bits(bits)
    }
}

/// An `Option`.
pub struct OptionMut<'a>(pub(crate) &'a mut dyn Optional, pub(crate) &'a Inner);

impl<'a> OptionMut<'a> {
    /// What is in it.
    pub fn into_inner(self) -> Option<ValueMut<'a>> {
        self.0.get_mut()
    }

    /// Makes it `None`.
    pub fn clear(self) {
        self.0.reset(None);
    }

    /// What is in it, after putting a default value there if it was `None`.
    pub fn get_or_insert(self) -> ValueMut<'a> {
        if self.0.get().is_none() {
            self.0.reset(Some(self.1.ty()));
        }
        self.0.get_mut().expect("just filled")
    }
}

/// Another crate's type, behind its [`Proxy`](crate::Proxy).
#[derive(Clone, Copy)]
pub struct ProxyRef<'a>(pub(crate) &'a dyn Proxied);

impl ProxyRef<'_> {
    /// The value as the proxy represents it.
    pub fn to_repr(self) -> OwnedValue {
        self.0.to_repr()
    }
}

/// Another crate's type, behind its [`Proxy`](crate::Proxy).
pub struct ProxyMut<'a>(pub(crate) &'a mut dyn Proxied, pub(crate) &'a Inner);

impl<'a> ProxyMut<'a> {
    /// The type that represents the value.
    pub fn repr_type(&self) -> &'a Type {
        self.1.ty()
    }

    /// Lets `change` write the proxy's representation, then converts that back.
    pub fn update(self, change: impl FnOnce(ValueMut<'_>) -> Result<()>) -> Result<()> {
        let mut repr = self.0.to_repr();
        change(repr.as_mut())?;
        self.0.set_repr(repr.as_ref())
    }
}

impl<'a> ValueRef<'a> {
    /// The member with this name, of a struct, tuple or variant.
    pub fn member(self, name: &str) -> Option<ValueRef<'a>> {
        self.member_at(find_field(self.member_fields(), name)?)
    }

    /// The fields of a struct, a tuple or the current variant.
    pub fn member_fields(self) -> &'a [Field] {
        match self.view() {
            View::Struct(structure) => structure.fields(),
            View::Enum(value) => value.variant().fields(),
            _ => &[],
        }
    }

    /// The member at this position, of a struct, tuple or variant.
    pub fn member_at(self, index: usize) -> Option<ValueRef<'a>> {
        match self.view() {
            View::Struct(structure) => structure.get(index),
            View::Enum(value) => value.0.field(index),
            _ => None,
        }
    }
}

impl<'a> ValueMut<'a> {
    /// The member with this name, of a struct, tuple or variant.
    pub fn member(self, name: &str) -> Option<ValueMut<'a>> {
        let index = find_field(self.as_ref().member_fields(), name)?;
        self.member_at(index)
    }

    /// The fields of a struct, a tuple or the current variant.
    #[inline]
    pub fn member_fields(&self) -> &'a [Field] {
        match (self.ty().unboxed().kind(), self.ty().unboxed().fields()) {
            (Kind::Enum(ty), _) if let View::Enum(value) = self.as_ref().view() => {
                ty.variants()[value.index()].fields()
            }
            (_, fields) => fields,
        }
    }

    /// The member at this position, of a struct, tuple or variant.
    #[inline]
    pub fn member_at(self, index: usize) -> Option<ValueMut<'a>> {
        match self.view() {
            ViewMut::Struct(structure) => structure.into_member(index),
            ViewMut::Enum(value) => value.0.field_mut(index),
            _ => None,
        }
    }

    /// The value as a list or array.
    pub fn into_list(self) -> Result<ListMut<'a>> {
        let ty = self.ty();
        match self.view() {
            ViewMut::List(list) => Ok(list),
            _ => bail!(TypeMismatch, "`{ty}` is not a list"),
        }
    }

    /// The value as a map or set.
    pub fn into_map(self) -> Result<MapMut<'a>> {
        let ty = self.ty();
        match self.view() {
            ViewMut::Map(map) | ViewMut::Set(map) => Ok(map),
            _ => bail!(TypeMismatch, "`{ty}` is not a map or set"),
        }
    }
}
