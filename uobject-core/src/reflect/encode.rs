//! The one interface through which a value is written in some format.
//!
//! A value calls the one method of an [`Encoder`] that fits it, and hands over its parts. The
//! format then encodes those with encoders of its own making, so it can keep its state in them.

use super::Value;
use crate::base::{Guid, Name, Obj, Text};
use crate::reflect::{EnumRef, StructRef, ValueRef, View};
use smallvec::SmallVec;
use std::path::Path;
use std::time::Duration;

/// A value without parts.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the variants are those of `View`")]
pub enum Primitive<'a> {
    Bool(bool),
    Int(i128),
    UInt(u128),
    F32(f32),
    F64(f64),
    Char(char),
    String(&'a str),
    Name(&'a Name),
    Text(&'a Text),
    Duration(Duration),
    Path(&'a Path),
    Guid(Guid),
    Object(Option<Obj>),
    SoftPath(&'a Name),
    Class(&'a Name),
    /// The names of the flags that are set, and the bits that have no name.
    Flags(&'a [Name], u128),
}

/// The members of a struct, tuple or variant.
pub trait NamedValues<V>: Copy {
    /// How many there are.
    fn count(self) -> usize;
    /// The name and value at this position.
    fn at(&self, index: usize) -> (&Name, V);
    /// Each name and value, in order.
    fn named(&self) -> impl ExactSizeIterator<Item = (&Name, V)> + Clone {
        (0..self.count()).map(|index| self.at(index))
    }
}

/// A format that values of the kind `V` can be written in: [`ValueRef`], `&`[`Value`] or both.
pub trait Encoder<V>: Sized {
    /// What writing a value gives.
    type Output;
    /// Writes a value without parts.
    fn primitive(self, value: Primitive<'_>) -> Self::Output;
    /// Writes a struct or tuple.
    fn structure(self, members: impl NamedValues<V>) -> Self::Output;
    /// Writes a variant. Its position in the enum is known only for a [`ValueRef`].
    fn variant(
        self,
        name: &Name,
        index: Option<usize>,
        members: impl NamedValues<V>,
    ) -> Self::Output;
    /// Writes an option.
    fn option(self, inner: Option<V>) -> Self::Output;
    /// Writes a list or array.
    fn list(self, elements: impl ExactSizeIterator<Item = V>) -> Self::Output;
    /// Writes a set, whose elements come in order.
    fn set(self, elements: &mut [V]) -> Self::Output
    where
        V: Copy,
    {
        self.list(elements.iter().copied())
    }
    /// Writes a map, whose entries come in the order of their keys.
    fn map(self, entries: &mut [(V, V)]) -> Self::Output;
    /// Writes an instanced struct, given the path of its type.
    fn instanced(self, value: Option<(&Name, V)>) -> Self::Output;
    /// Writes what a proxy has made of another crate's type.
    fn proxy(self, repr: ValueRef<'_>) -> Self::Output;
}

/// A value that can be written in any format.
pub trait Encode: Copy {
    /// Calls the method of `encoder` that fits the value.
    fn encode<E: Encoder<Self>>(self, encoder: E) -> E::Output;
}

impl<'a> NamedValues<ValueRef<'a>> for StructRef<'a> {
    #[inline]
    fn count(self) -> usize {
        self.fields().len()
    }
    #[inline(always)]
    fn at(&self, index: usize) -> (&Name, ValueRef<'a>) {
        (self.fields()[index].name(), self.get(index).expect("a member"))
    }
}

impl<'a> NamedValues<ValueRef<'a>> for EnumRef<'a> {
    fn count(self) -> usize {
        self.variant().fields().len()
    }
    fn at(&self, index: usize) -> (&Name, ValueRef<'a>) {
        (self.variant().fields()[index].name(), self.0.field(index).expect("a member"))
    }
}

impl<'a> NamedValues<&'a Value> for &'a [(Name, Value)] {
    fn count(self) -> usize {
        self.len()
    }
    fn at(&self, index: usize) -> (&Name, &'a Value) {
        (&self[index].0, &self[index].1)
    }
}

impl Encode for ValueRef<'_> {
    #[inline(always)]
    fn encode<E: Encoder<Self>>(self, encoder: E) -> E::Output {
        match self.view() {
            View::Bool(value) => encoder.primitive(Primitive::Bool(value)),
            View::Int(value) => encoder.primitive(Primitive::Int(value)),
            View::UInt(value) => encoder.primitive(Primitive::UInt(value)),
            View::F32(value) => encoder.primitive(Primitive::F32(value)),
            View::F64(value) => encoder.primitive(Primitive::F64(value)),
            View::Char(value) => encoder.primitive(Primitive::Char(value)),
            View::String(value) => encoder.primitive(Primitive::String(value)),
            View::Name(value) => encoder.primitive(Primitive::Name(value)),
            View::Text(value) => encoder.primitive(Primitive::Text(value)),
            View::Duration(value) => encoder.primitive(Primitive::Duration(value)),
            View::Path(value) => encoder.primitive(Primitive::Path(value)),
            View::Guid(value) => encoder.primitive(Primitive::Guid(value)),
            View::Object(value) => encoder.primitive(Primitive::Object(value)),
            View::SoftPath(value) => encoder.primitive(Primitive::SoftPath(value)),
            View::Class(value) => encoder.primitive(Primitive::Class(value)),
            View::Flags(bits, ty) => {
                let (names, rest) = ty.split(bits);
                let names: Vec<_> = names.into_iter().map(Name::from_static).collect();
                encoder.primitive(Primitive::Flags(&names, rest))
            }
            View::Struct(members) => encoder.structure(members),
            View::Enum(value) => {
                let index = value.index();
                encoder.variant(value.1.variants()[index].name(), Some(index), value)
            }
            View::Option(inner) => encoder.option(inner),
            View::List(list) => {
                encoder.list((0..list.len()).map(|index| list.get(index).expect("an element")))
            }
            View::Set(set) => encoder.set(
                &mut set.sorted_inline().iter().map(|entry| entry.0).collect::<SmallVec<[_; 8]>>(),
            ),
            View::Map(map) => encoder.map(&mut map.sorted_inline()),
            View::Instanced(value) => {
                encoder.instanced(value.value().and_then(|inner| Some((inner.ty().path()?, inner))))
            }
            View::Proxy(value) => encoder.proxy(value.to_repr().as_ref()),
        }
    }
}

impl Value {
    /// The value, if it has no parts.
    #[inline(always)]
    pub fn as_primitive(&self) -> Option<Primitive<'_>> {
        Some(match self {
            Self::Bool(value) => Primitive::Bool(*value),
            Self::Int(value) => Primitive::Int(*value),
            Self::BigUInt(value) => Primitive::UInt(*value),
            Self::F32(value) => Primitive::F32(*value),
            Self::F64(value) => Primitive::F64(*value),
            Self::Char(value) => Primitive::Char(*value),
            Self::String(value) => Primitive::String(value),
            Self::Name(value) => Primitive::Name(value),
            Self::Text(value) => Primitive::Text(value),
            Self::Duration(value) => Primitive::Duration(*value),
            Self::Path(value) => Primitive::Path(value),
            Self::Guid(value) => Primitive::Guid(*value),
            Self::Object(value) => Primitive::Object(*value),
            Self::SoftPath(value) => Primitive::SoftPath(value),
            Self::Class(value) => Primitive::Class(value),
            Self::Flags(names, rest) => Primitive::Flags(names, *rest),
            _ => return None,
        })
    }
}

impl Encode for &Value {
    #[inline]
    fn encode<E: Encoder<Self>>(self, encoder: E) -> E::Output {
        match self {
            Value::Struct(members) => encoder.structure(&members[..]),
            Value::Enum(name, members) => encoder.variant(name, None, &members[..]),
            Value::Option(inner) => encoder.option(inner.as_deref()),
            Value::List(elements) => encoder.list(elements.iter()),
            Value::Map(all) => {
                encoder.map(&mut Vec::from_iter(all.iter().map(|it| (&it.0, &it.1))))
            }
            Value::Instanced(value) => encoder.instanced(value.as_ref().map(|it| (&it.0, &*it.1))),
            _ => encoder.primitive(self.as_primitive().expect("every other value is one")),
        }
    }
}
