//! Values whose types are known only at run time.

use super::Encode;
use super::{Encoder, FlagsType, NamedValues, Primitive, Property};
use crate::base::{Guid, Name, Obj, Text};
use crate::reflect::ValueRef;
use std::path::PathBuf;
use std::time::Duration;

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

/// Builds the tree of a typed value.
struct Tree;

fn member_trees<'a>(members: impl NamedValues<ValueRef<'a>>) -> Vec<(Name, Value)> {
    members.named().map(|(name, value)| (name.clone(), value.to_value())).collect()
}

impl<'a> Encoder<ValueRef<'a>> for Tree {
    type Output = Value;

    #[inline]
    fn primitive(self, value: Primitive<'_>) -> Value {
        match value {
            Primitive::Bool(value) => value.into(),
            Primitive::Int(value) => value.into(),
            Primitive::UInt(value) => value.into(),
            Primitive::F32(value) => value.into(),
            Primitive::F64(value) => value.into(),
            Primitive::Char(value) => value.into(),
            Primitive::String(value) => value.into(),
            Primitive::Name(value) => value.clone().into(),
            Primitive::Text(value) => value.clone().into(),
            Primitive::Duration(value) => value.into(),
            Primitive::Path(value) => Value::Path(value.into()),
            Primitive::Guid(value) => value.into(),
            Primitive::Object(value) => Value::Object(value),
            Primitive::SoftPath(value) => Value::SoftPath(value.clone()),
            Primitive::Class(value) => Value::Class(value.clone()),
            Primitive::Flags(names, rest) => Value::Flags(names.into(), rest),
        }
    }
    fn structure(self, members: impl NamedValues<ValueRef<'a>>) -> Value {
        Value::Struct(member_trees(members))
    }
    fn variant(
        self,
        name: &Name,
        _: Option<usize>,
        members: impl NamedValues<ValueRef<'a>>,
    ) -> Value {
        Value::Enum(name.clone(), member_trees(members))
    }
    fn option(self, inner: Option<ValueRef<'a>>) -> Value {
        Value::Option(inner.map(|inner| inner.to_value().into()))
    }
    fn list(self, elements: impl ExactSizeIterator<Item = ValueRef<'a>>) -> Value {
        Value::List(elements.map(ValueRef::to_value).collect())
    }
    fn map(self, entries: &mut [(ValueRef<'a>, ValueRef<'a>)]) -> Value {
        Value::Map(entries.iter().map(|(key, value)| (key.to_value(), value.to_value())).collect())
    }
    fn instanced(self, value: Option<(&Name, ValueRef<'a>)>) -> Value {
        Value::Instanced(value.map(|(path, inner)| (path.clone(), inner.to_value().into())))
    }
    fn proxy(self, repr: ValueRef<'_>) -> Value {
        repr.to_value()
    }
}

impl ValueRef<'_> {
    /// The value as a tree. Sets and maps come in the order of their keys.
    pub fn to_value(self) -> Value {
        self.encode(Tree)
    }
}

impl Value {
    /// The tree of any Rust value that can be a property.
    pub fn of<T: Property>(value: &T) -> Self {
        ValueRef::new(value).to_value()
    }

    /// The entries of a map as a list of tuples.
    pub fn pairs(entries: Vec<(Value, Value)>) -> Self {
        let pair = |(key, value)| {
            Self::Struct(vec![(Name::from_static("0"), key), (Name::from_static("1"), value)])
        };
        Self::List(entries.into_iter().map(pair).collect())
    }

    /// The target, if this is a strong or weak reference that has one.
    pub fn as_object(&self) -> Option<Obj> {
        if let Self::Object(target) = self { *target } else { None }
    }

    /// The member with this name, of a struct or variant.
    pub fn member(&self, name: &str) -> Option<&Value> {
        let (Self::Struct(members) | Self::Enum(_, members)) = self else { return None };
        members.iter().find(|member| member.0 == name).map(|member| &member.1)
    }

    /// Calls `visit` on this value and on each one inside it.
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

    /// As [`walk`](Self::walk), to change them.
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
