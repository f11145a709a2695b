//! Copying, comparing and measuring values of any type.

use super::view::{View, ViewMut};
use crate::bytes::bytes_equal;
use crate::raw::Reflect;
use crate::{InstancedStruct, Kind, OwnedValue, Result, Type, ValueMut, ValueRef, bail};
use std::cmp::Ordering;
use std::fmt;

pub(crate) fn require_shape(given: &Type, wanted: &Type) -> Result<()> {
    if !given.is_same(wanted) && !given.has_shape_of(wanted) {
        let is_number =
            matches!(wanted.to_string().as_bytes(), [b'f' | b'i' | b'u', b'1'..=b'9' | b's', ..]);
        let is_literal = is_number && (given.is::<f64>() || given.is::<i32>());
        let advice = if is_literal {
            format!(": give a literal its type, as in `1_{wanted}`")
        } else {
            String::new()
        };
        bail!(TypeMismatch, "expected `{wanted}`, found `{given}`{advice}");
    }
    Ok(())
}

impl ValueMut<'_> {
    /// Writes `value`, which must be of this type. The class of a reference is not checked.
    #[inline]
    pub fn set<T: Reflect>(mut self, value: T) -> Result<()> {
        match self.reborrow().get_mut::<T>() {
            Some(target) => *target = value,
            None => {
                require_shape(Type::described::<T>(), self.ty())?;
                self.copy_from(ValueRef::new(&value));
            }
        }
        Ok(())
    }

    /// Copies every property of `source`, which must have the same shape.
    #[doc(hidden)]
    #[inline]
    pub fn copy_from(mut self, source: ValueRef<'_>) {
        if !self.copy_plain(source) {
            copy(self.view(), source.view());
        }
    }
}

fn copy(target: ViewMut<'_>, source: View<'_>) {
    match (target, source) {
        (ViewMut::Bool(target), View::Bool(value)) => *target = value,
        (ViewMut::Int(target), View::Int(value)) => _ = target.set(value),
        (ViewMut::Int(target), View::UInt(value)) => _ = target.set_unsigned(value),
        (ViewMut::F32(target), View::F32(value)) => *target = value,
        (ViewMut::F64(target), View::F64(value)) => *target = value,
        (ViewMut::Char(target), View::Char(value)) => *target = value,
        (ViewMut::String(target), View::String(value)) => value.clone_into(target),
        (ViewMut::Name(target), View::Name(value))
        | (ViewMut::SoftPath(target), View::SoftPath(value))
        | (ViewMut::Class(target, _), View::Class(value)) => target.clone_from(value),
        (ViewMut::Text(target), View::Text(value)) => target.clone_from(value),
        (ViewMut::Duration(target), View::Duration(value)) => *target = value,
        (ViewMut::Path(target), View::Path(value)) => value.clone_into(target),
        (ViewMut::Guid(target), View::Guid(value)) => *target = value,
        (ViewMut::Object(mut target), View::Object(value)) => target.set_unchecked(value),
        (ViewMut::Flags(mut target), View::Flags(bits, _)) => _ = target.set(bits),
        (ViewMut::Instanced(target), View::Instanced(value)) => {
            InstancedStruct::clone_from(target, value)
        }
        (ViewMut::Option(target), View::Option(None)) => target.clear(),
        (ViewMut::Option(target), View::Option(Some(value))) => {
            target.get_or_insert().copy_from(value)
        }
        (ViewMut::Struct(mut target), View::Struct(value)) => {
            for (index, (_, member)) in value.iter().enumerate() {
                target.get_mut(index).into_iter().for_each(|target| target.copy_from(member));
            }
        }
        (ViewMut::Enum(mut target), View::Enum(value)) => {
            if target.index() != value.index() {
                target.select(value.index());
            }
            for (index, (_, member)) in value.iter().enumerate() {
                target.get_mut(index).into_iter().for_each(|target| target.copy_from(member));
            }
        }
        (ViewMut::List(mut target), View::List(value)) => {
            let len = value.len();
            if target.len() != len {
                target.0.resize(len, target.1.ty());
            }
            for (index, element) in (0..len).zip(value.iter()) {
                target.get_mut(index).into_iter().for_each(|target| target.copy_from(element));
            }
        }
        (ViewMut::Set(target), View::Set(value)) | (ViewMut::Map(target), View::Map(value)) => {
            target.0.clear();
            for (key, value) in (!value.is_empty()).then(|| value.iter()).into_iter().flatten() {
                target.0.insert_with(target.1, target.2, &mut |new_key, new_value| {
                    new_key.copy_from(key);
                    new_value.copy_from(value);
                    true
                });
            }
        }
        (ViewMut::Proxy(target), View::Proxy(value)) => {
            if !target.0.clone_from(value.0) {
                _ = target.0.set_repr(value.to_repr().as_ref());
            }
        }
        _ => unreachable!("a value is copied only to one of the same shape"),
    }
}

/// Floats are equal if their bits are, and names if they are spelt alike.
impl PartialEq for ValueRef<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (self.plain_bytes(), other.plain_bytes()) {
            (Some(a), Some(b)) if self.ty().is_same(other.ty()) => bytes_equal(a, b),
            _ => equal(self.view(), other.view()),
        }
    }
}

fn equal(a: View<'_>, b: View<'_>) -> bool {
    match (a, b) {
        (View::String(a), View::String(b)) => a == b,
        (View::Name(a), View::Name(b)) | (View::SoftPath(a), View::SoftPath(b)) => {
            a.as_str() == b.as_str()
        }
        (View::Struct(a), View::Struct(b)) => {
            a.iter().map(|member| member.1).eq(b.iter().map(|member| member.1))
        }
        (View::Enum(a), View::Enum(b)) => {
            a.index() == b.index()
                && a.iter().map(|member| member.1).eq(b.iter().map(|member| member.1))
        }
        (View::Option(a), View::Option(b)) => a == b,
        (View::List(a), View::List(b)) => {
            a.len() == b.len() && (a.is_empty() || a.iter().eq(b.iter()))
        }
        (View::Set(a), View::Set(b)) | (View::Map(a), View::Map(b)) => {
            a.len() == b.len() && (a.is_empty() || a.sorted() == b.sorted())
        }
        (View::Instanced(a), View::Instanced(b)) => a == b,
        (View::Proxy(a), View::Proxy(b)) => a.to_repr() == b.to_repr(),
        (View::Path(a), View::Path(b)) => a.as_os_str() == b.as_os_str(),
        _ => order(a, b) == Some(Ordering::Equal),
    }
}

fn order_all<'a, 'b>(
    a: impl IntoIterator<Item = ValueRef<'a>>,
    b: impl IntoIterator<Item = ValueRef<'b>>,
) -> Ordering {
    let mut b = b.into_iter();
    let differing = a
        .into_iter()
        .map(|a| b.next().map_or(Ordering::Greater, |b| a.order(b)))
        .find(|order| order.is_ne());
    differing.unwrap_or_else(|| b.next().map_or(Ordering::Equal, |_| Ordering::Less))
}

/// `None` for values of different kinds.
fn order(a: View<'_>, b: View<'_>) -> Option<Ordering> {
    Some(match (a, b) {
        (View::Bool(a), View::Bool(b)) => a.cmp(&b),
        (View::Int(a), View::Int(b)) => a.cmp(&b),
        (View::UInt(a), View::UInt(b)) | (View::Flags(a, _), View::Flags(b, _)) => a.cmp(&b),
        (View::F32(a), View::F32(b)) => a.total_cmp(&b),
        (View::F64(a), View::F64(b)) => a.total_cmp(&b),
        (View::Char(a), View::Char(b)) => a.cmp(&b),
        (View::String(a), View::String(b)) => a.cmp(b),
        (View::Name(a), View::Name(b))
        | (View::SoftPath(a), View::SoftPath(b))
        | (View::Class(a), View::Class(b)) => a.cmp(b),
        (View::Text(a), View::Text(b)) => a.cmp(b),
        (View::Duration(a), View::Duration(b)) => a.cmp(&b),
        (View::Path(a), View::Path(b)) => a.cmp(b),
        (View::Guid(a), View::Guid(b)) => a.cmp(&b),
        (View::Object(a), View::Object(b)) => a.cmp(&b),
        (View::Struct(a), View::Struct(b)) => {
            order_all(a.iter().map(|member| member.1), b.iter().map(|member| member.1))
        }
        (View::Enum(a), View::Enum(b)) => a.index().cmp(&b.index()).then_with(|| {
            order_all(a.iter().map(|member| member.1), b.iter().map(|member| member.1))
        }),
        (View::Option(a), View::Option(b)) => order_all(a, b),
        (View::List(a), View::List(b)) => order_all(a.iter(), b.iter()),
        (View::Set(a), View::Set(b)) | (View::Map(a), View::Map(b)) => order_all(
            a.sorted().into_iter().flat_map(<[_; 2]>::from),
            b.sorted().into_iter().flat_map(<[_; 2]>::from),
        ),
        (View::Instanced(a), View::Instanced(b)) => {
            let (a, b) = (a.value(), b.value());
            a.map(|a| a.ty().path()).cmp(&b.map(|b| b.ty().path())).then_with(|| order_all(a, b))
        }
        (View::Proxy(a), View::Proxy(b)) => a.to_repr().as_ref().order(b.to_repr().as_ref()),
        _ => return None,
    })
}

impl ValueRef<'_> {
    /// A copy of the value as the Rust type `T`, which must have the same shape.
    #[inline]
    pub fn to<T: Reflect>(self) -> Result<T> {
        let mut value = T::initial();
        let is_exact = self.ty().is::<T>() && !matches!(self.ty().kind(), Kind::Proxy(_));
        if !is_exact && !self.ty().has_shape_of(Type::described::<T>()) {
            bail!(
                TypeMismatch,
                "the value is a `{}`, not a `{}`",
                self.ty(),
                Type::described::<T>()
            );
        }
        ValueMut::new(&mut value).copy_from(self);
        Ok(value)
    }

    /// A copy of the value. Fields that are not properties get their defaults.
    pub fn to_owned(self) -> OwnedValue {
        let mut copy = OwnedValue::default_of(self.ty());
        copy.as_mut().copy_from(self);
        copy
    }

    /// A total order among the values of one type.
    #[doc(hidden)]
    pub fn order(self, other: ValueRef<'_>) -> Ordering {
        order(self.view(), other.view()).unwrap_or(Ordering::Equal)
    }

    /// An estimate of the bytes that the value holds on the heap.
    #[doc(hidden)]
    pub fn heap_bytes(self) -> usize {
        let boxed = |value: ValueRef<'_>| value.ty().size() + value.heap_bytes();
        match (self.ty().kind(), self.view()) {
            (Kind::Boxed(_), _) => boxed(self.unboxed()),
            (_, View::String(text)) => self.get::<String>().map_or(text.len(), String::capacity),
            (_, View::Name(name) | View::SoftPath(name) | View::Class(name)) => name.heap_bytes(),
            (_, View::Text(text)) => {
                text.namespace.capacity() + text.key.capacity() + text.source.capacity()
            }
            (_, View::Path(path)) => path.as_os_str().len(),
            (_, View::Struct(value)) => value.iter().map(|member| member.1.heap_bytes()).sum(),
            (_, View::Enum(value)) => value.iter().map(|member| member.1.heap_bytes()).sum(),
            (_, View::Option(value)) => value.map_or(0, Self::heap_bytes),
            (Kind::List(element) | Kind::Array(element, _), View::List(list)) => {
                list.0.capacity() * element.ty().size()
                    + list.iter().map(ValueRef::heap_bytes).sum::<usize>()
            }
            (_, View::Set(map) | View::Map(map)) => {
                map.iter().map(|(key, value)| boxed(key) + boxed(value)).sum()
            }
            (_, View::Instanced(value)) => value.value().map_or(0, boxed),
            _ => 0,
        }
    }

    /// Calls `found` with the member path of each part that differs. Structs are compared member
    /// by member, and all else as a whole.
    pub(crate) fn differences(
        self,
        other: ValueRef<'_>,
        path: &mut Vec<usize>,
        found: &mut impl FnMut(&[usize]),
    ) {
        match (self.view(), other.view()) {
            (View::Struct(a), View::Struct(b)) => {
                for (index, ((_, a), (_, b))) in a.iter().zip(b.iter()).enumerate() {
                    path.push(index);
                    a.differences(b, path, found);
                    path.pop();
                }
            }
            _ if self != other => found(path),
            _ => {}
        }
    }
}

impl fmt::Debug for ValueRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_value().fmt(f)
    }
}

impl fmt::Debug for ValueMut<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_ref().fmt(f)
    }
}

impl fmt::Debug for OwnedValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_ref().fmt(f)
    }
}

impl Clone for OwnedValue {
    fn clone(&self) -> Self {
        self.as_ref().to_owned()
    }
}

impl PartialEq for OwnedValue {
    fn eq(&self, other: &Self) -> bool {
        self.ty().path() == other.ty().path() && self.as_ref() == other.as_ref()
    }
}
