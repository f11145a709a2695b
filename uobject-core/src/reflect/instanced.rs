//! A struct value whose type is chosen at run time.

use super::{Kind, UStruct};
use crate::bail;
use crate::base::Result;
use crate::reflect::{OwnedValue, ValueMut, ValueRef};

/// Holds a value of any [`UStruct`], or nothing. It is saved with the path of its type.
#[doc(alias("FInstancedStruct"))]
#[derive(Clone, Debug, Default, PartialEq)]
pub struct InstancedStruct(Option<OwnedValue>);

impl InstancedStruct {
    /// Holds `value`.
    pub fn new<T: UStruct>(value: T) -> Self {
        Self(Some(OwnedValue::new(value)))
    }

    /// Holds `value`, which must be a struct.
    pub fn from_value(value: OwnedValue) -> Result<Self> {
        if !matches!(value.ty().kind(), Kind::Struct(_)) {
            bail!(TypeMismatch, "`{}` is not a struct", value.ty());
        }
        Ok(Self(Some(value)))
    }

    /// The value, if it is a `T`.
    pub fn get<T: UStruct>(&self) -> Option<&T> {
        self.value()?.get()
    }

    /// The value, if it is a `T`.
    pub fn get_mut<T: UStruct>(&mut self) -> Option<&mut T> {
        self.value_mut()?.get_mut()
    }

    /// The value, whatever its type.
    pub fn value(&self) -> Option<ValueRef<'_>> {
        self.0.as_ref().map(OwnedValue::as_ref)
    }

    /// The value, whatever its type.
    pub fn value_mut(&mut self) -> Option<ValueMut<'_>> {
        self.0.as_mut().map(OwnedValue::as_mut)
    }
}
