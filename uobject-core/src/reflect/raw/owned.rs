//! An owned value of any described type.

use crate::reflect::{Reflect, Type, ValueMut, ValueRef};
use std::alloc::{self, Layout};
use std::ptr::NonNull;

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

    #[inline]
    pub(crate) fn address(&self) -> NonNull<u8> {
        self.block.address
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

/// Uninitialized memory that is freed on drop.
pub(crate) struct Block {
    pub(crate) address: NonNull<u8>,
    layout: Layout,
}

// SAFETY: a block is only memory. Its owners put nothing in it that is not `Send + Sync`.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Block {
    pub(crate) fn new(layout: Layout) -> Self {
        let address = match layout.size() {
            0 => std::ptr::without_provenance_mut(layout.align()),
            // SAFETY: the size is not zero.
            _ => unsafe { alloc::alloc(layout) },
        };
        Self {
            address: NonNull::new(address).unwrap_or_else(|| alloc::handle_alloc_error(layout)),
            layout,
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if self.layout.size() > 0 {
            // SAFETY: `new` allocated it with this layout.
            unsafe { alloc::dealloc(self.address.as_ptr(), self.layout) };
        }
    }
}
