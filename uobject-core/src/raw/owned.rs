//! An owned value of any described type.

use super::memory::Block;
use super::{Reflect, ValueMut, ValueRef};
use crate::Type;
use std::alloc::Layout;

/// A value on the heap, whose type is known at run time.
pub struct OwnedValue {
    block: Block,
    ty: Type,
}

impl OwnedValue {
    /// Takes a Rust value.
    pub fn new<T: Reflect>(value: T) -> Self {
        let block = Block::new(Layout::new::<T>());
        // SAFETY: the block has the layout of `T`.
        unsafe { block.address.cast().write(value) };
        Self { block, ty: Type::described::<T>().clone() }
    }

    /// The default value of `ty`.
    pub fn default_of(ty: &Type) -> Self {
        let info = ty.info();
        let block = Block::new(info.layout);
        // SAFETY: the block has the type's layout.
        unsafe { (info.init)(block.address.as_ptr(), info) };
        Self { block, ty: ty.clone() }
    }

    /// The value's type.
    pub fn ty(&self) -> &Type {
        &self.ty
    }

    /// Borrows the value.
    #[inline]
    pub fn as_ref(&self) -> ValueRef<'_> {
        // SAFETY: the block holds a value of this type.
        unsafe { ValueRef::at(self.block.address, &self.ty) }
    }

    /// Borrows the value.
    #[inline]
    pub fn as_mut(&mut self) -> ValueMut<'_> {
        // SAFETY: the block holds a value of this type.
        unsafe { ValueMut::at(self.block.address, &self.ty) }
    }
}

impl Drop for OwnedValue {
    fn drop(&mut self) {
        let info = self.ty.info();
        // SAFETY: the block holds a value of this type, which is not used again.
        unsafe { (info.drop)(self.block.address.as_ptr(), info) };
    }
}
