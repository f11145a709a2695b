//! Copying values of any type.

use super::{Form, InstancedStruct, Kind, Type};
use crate::bail;
use crate::base::Result;
use crate::reflect::{OwnedValue, Reflect, ValueMut, ValueRef, View, ViewMut};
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

/// Allocating at once is quicker than growing an empty string.
#[inline(always)]
pub(crate) fn assign_text(own: &mut String, text: &str) {
    if own.capacity() < text.len() { *own = text.into() } else { text.clone_into(own) }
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

    /// Copies every property of `source`.
    ///
    /// # Panics
    /// If the two types do not have the same shape.
    #[inline]
    pub fn copy_from(mut self, source: ValueRef<'_>) {
        if let (Form::String, Form::String) = (self.ty().form(), source.ty().form())
            && let (ViewMut::String(own), View::String(text)) =
                (self.reborrow().view(), source.view())
        {
            assign_text(own, text);
        } else if !self.copy_plain(source) {
            copy(self, source);
        }
    }
}

fn copy(target: ValueMut<'_>, source: ValueRef<'_>) {
    match (target.view(), source.view()) {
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
            let variant = value.index();
            if target.index() != variant {
                target.select(variant);
            }
            for index in 0..value.1.variants()[variant].fields().len() {
                let pair = target.get_mut(index).zip(value.0.field(index));
                pair.into_iter().for_each(|(target, member)| target.copy_from(member));
            }
        }
        (ViewMut::List(mut target), View::List(value)) => {
            if target.0.copy_plain(source) {
                return;
            }
            let len = value.len();
            if target.is_empty() {
                target.0.clear_for(len);
            }
            if target.len() != len {
                target.0.resize(len, target.1.ty());
            }
            for (index, element) in (0..len).zip(value.iter()) {
                target.get_mut(index).into_iter().for_each(|target| target.copy_from(element));
            }
        }
        (ViewMut::Set(target), View::Set(value)) | (ViewMut::Map(target), View::Map(value)) => {
            target.0.clear();
            value.0.for_each(&mut |key, value| {
                target.0.insert_with(target.1, target.2, &mut |new_key, new_value| {
                    new_key.copy_from(key);
                    new_value.copy_from(value);
                    true
                })
            });
        }
        (ViewMut::Proxy(target), View::Proxy(value)) => target.0.copy_from(value.0),
        _ => unreachable!("a value is copied only to one of the same shape"),
    }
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
