//! Values whose types are known only at run time.

mod assign;
pub(crate) mod containers;
pub(crate) mod dynamic;
mod handles;
mod ops;
pub(crate) mod view;

pub use assign::{Assignment, NO_SUCH_MEMBER, VERSION_MEMBER};
pub use handles::Edge;
pub(crate) use ops::require_shape;

use crate::types::{Field, FlagsType};
use crate::{Guid, Name, Obj, Text, ValueRef};
use std::path::PathBuf;
use std::time::Duration;
use view::View;

/// A value as a tree that needs no Rust type.
///
/// Written to a property, it is converted wherever nothing is lost. A struct may give only some
/// of its members; the others keep their values.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum Value {
    Bool(bool),
    /// Any integer up to `i128::MAX`.
    Int(i128),
    /// An integer above `i128::MAX`.
    BigUInt(u128),
    F32(f32),
    F64(f64),
    Char(char),
    String(String),
    Name(Name),
    Text(Box<Text>),
    Duration(Duration),
    Path(PathBuf),
    /// A GUID, or the one in a lazy reference.
    Guid(Guid),
    /// A strong or weak reference.
    Object(Option<Obj>),
    /// The path in a soft reference.
    SoftPath(Name),
    /// The path of a class.
    Class(Name),
    /// The members of a struct or tuple, by name.
    Struct(Vec<(Name, Value)>),
    /// A variant's name, and its members.
    Enum(Name, Vec<(Name, Value)>),
    /// The names of the flags that are set, and any bits without a name.
    Flags(Vec<Name>, u128),
    Option(Option<Box<Value>>),
    /// A list, array or set.
    List(Vec<Value>),
    Map(Vec<(Value, Value)>),
    /// The path of a struct type, and a value of it.
    Instanced(Option<(Name, Box<Value>)>),
}

impl FlagsType {
    /// The names of the flags in `bits`, and the bits that none of them covers.
    pub fn split(&self, bits: u128) -> (Vec<&'static str>, u128) {
        let mut rest = bits;
        let mut names = Vec::new();
        for (name, flag) in self.flags() {
            if bits & flag == flag && rest & flag != 0 {
                names.push(name);
                rest &= !flag;
            }
        }
        (names, rest)
    }
}

fn members<'a>(members: impl Iterator<Item = (&'a Field, ValueRef<'a>)>) -> Vec<(Name, Value)> {
    members.map(|(field, value)| (field.name().clone(), value.to_value())).collect()
}

impl ValueRef<'_> {
    /// The value as a tree. Sets and maps come in the order of their keys.
    pub fn to_value(self) -> Value {
        match self.view() {
            View::Bool(value) => Value::Bool(value),
            View::Int(value) => Value::Int(value),
            View::UInt(value) => value.into(),
            View::F32(value) => Value::F32(value),
            View::F64(value) => Value::F64(value),
            View::Char(value) => Value::Char(value),
            View::String(value) => value.into(),
            View::Name(value) => Value::Name(value.clone()),
            View::Text(value) => value.clone().into(),
            View::Duration(value) => Value::Duration(value),
            View::Path(value) => Value::Path(value.into()),
            View::Guid(value) => Value::Guid(value),
            View::Object(value) => Value::Object(value),
            View::SoftPath(value) => Value::SoftPath(value.clone()),
            View::Class(value) => Value::Class(value.clone()),
            View::Struct(value) => Value::Struct(members(value.iter())),
            View::Enum(value) => Value::Enum(value.variant().name().clone(), members(value.iter())),
            View::Flags(bits, ty) => {
                let (names, rest) = ty.split(bits);
                Value::Flags(names.into_iter().map(Name::from_static).collect(), rest)
            }
            View::Option(value) => Value::Option(value.map(|inner| Box::new(inner.to_value()))),
            View::List(list) => Value::List(list.iter().map(ValueRef::to_value).collect()),
            View::Set(set) => {
                Value::List(set.sorted().into_iter().map(|(key, _)| key.to_value()).collect())
            }
            View::Map(map) => Value::Map(
                map.sorted()
                    .into_iter()
                    .map(|(key, value)| (key.to_value(), value.to_value()))
                    .collect(),
            ),
            View::Instanced(value) => Value::Instanced(value.value().map(|inner| {
                (inner.ty().path().cloned().unwrap_or_default(), Box::new(inner.to_value()))
            })),
            View::Proxy(value) => value.to_repr().as_ref().to_value(),
        }
    }
}

impl Value {
    /// The tree of any Rust value that can be a property.
    pub fn of<T: crate::Property>(value: &T) -> Self {
        ValueRef::new(value).to_value()
    }

    /// The member with this name, of a struct or variant.
    pub fn member(&self, name: &str) -> Option<&Value> {
        let (Self::Struct(members) | Self::Enum(_, members)) = self else { return None };
        members.iter().find(|member| member.0 == name).map(|member| &member.1)
    }

    /// Calls `visit` on this value and on each one inside it.
    #[doc(hidden)]
    pub fn walk(&self, visit: &mut impl FnMut(&Value)) {
        visit(self);
        match self {
            Self::Struct(members) | Self::Enum(_, members) => {
                members.iter().for_each(|member| member.1.walk(visit))
            }
            Self::Option(Some(inner)) | Self::Instanced(Some((_, inner))) => inner.walk(visit),
            Self::List(elements) => elements.iter().for_each(|element| element.walk(visit)),
            Self::Map(entries) => entries
                .iter()
                .flat_map(|(key, value)| [key, value])
                .for_each(|part| part.walk(visit)),
            _ => {}
        }
    }

    #[doc(hidden)]
    pub fn walk_mut(&mut self, visit: &mut impl FnMut(&mut Value)) {
        visit(self);
        match self {
            Self::Struct(members) | Self::Enum(_, members) => {
                members.iter_mut().for_each(|member| member.1.walk_mut(visit))
            }
            Self::Option(Some(inner)) | Self::Instanced(Some((_, inner))) => inner.walk_mut(visit),
            Self::List(elements) => elements.iter_mut().for_each(|element| element.walk_mut(visit)),
            Self::Map(entries) => entries
                .iter_mut()
                .flat_map(|(key, value)| [key, value])
                .for_each(|part| part.walk_mut(visit)),
            _ => {}
        }
    }
}

macro_rules! conversions {
    ($($variant:ident: $($type:ty),*;)*) => {$($(
        impl From<$type> for Value {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )*)*};
}

conversions! {
    Bool: bool;
    Int: i8, i16, i32, i64, i128, u8, u16, u32, u64;
    F32: f32;
    F64: f64;
    Char: char;
    String: String, &str;
    Name: Name;
    Text: Text;
    Duration: Duration;
    Path: PathBuf;
    Guid: Guid;
}

/// The empty struct, which is what a function without a result gives.
impl From<()> for Value {
    fn from((): ()) -> Self {
        Self::Struct(Vec::new())
    }
}

impl From<u128> for Value {
    fn from(value: u128) -> Self {
        i128::try_from(value).map_or(Self::BigUInt(value), Self::Int)
    }
}

impl<T: ?Sized> From<Obj<T>> for Value {
    fn from(object: Obj<T>) -> Self {
        Self::Object(Some(object.erase()))
    }
}
