//! Lends objects, and fields of a known type, to those who have a handle.

use crate::base::{Obj, Result, Slot};
use crate::reflect::{ClassInfo, Native, UClass};
use crate::store::{CHUNK_SLOTS, Store, prefetch};
use std::marker::PhantomData;
use std::ptr::NonNull;

/// A native class, as it is looked for in an object.
#[derive(Clone, Copy)]
struct Part {
    info: &'static ClassInfo,
    depth: usize,
    /// That of `info`, where the compiler can see it.
    size: usize,
}

impl Part {
    #[inline(always)]
    fn of<T: UClass>() -> Self {
        Self { info: T::info(), depth: T::DEPTH, size: size_of::<T>() }
    }

    fn of_native(native: &Native) -> Self {
        Self { info: native.info, depth: native.chain.len() - 1, size: native.size() }
    }
}

/// A property that lies at a fixed offset in a native class, with the Rust type `T`.
pub(crate) struct DirectField<T> {
    owner: Part,
    offset: usize,
    ty: PhantomData<fn(T) -> T>,
}

impl<T: 'static> DirectField<T> {
    /// Follows `members` from the property at `index` of `owner` through plain structs.
    pub(crate) fn new(owner: &'static Native, index: usize, members: &[usize]) -> Option<Self> {
        let mut field = owner.fields().get(index)?;
        let mut offset = field.offset();
        for &member in members {
            field = field.ty().fields().get(member)?;
            offset += field.offset();
        }
        let owner = Part::of_native(owner);
        field.ty().is::<T>().then_some(Self { owner, offset, ty: PhantomData })
    }
}

/// Where the objects of one native class have their base `T`.
pub struct BaseIn<T> {
    class: Part,
    offset: usize,
    ty: PhantomData<fn(T) -> T>,
}

impl Store {
    /// For the class of the object in `slot`.
    pub(crate) fn base_in<T: UClass>(&self, slot: Slot) -> Option<BaseIn<T>> {
        let native = self.chunk(slot).native;
        let offset = native.offset_of(T::info(), T::DEPTH)?;
        // No class lies that deep, so only the class itself is found.
        let class = Part { depth: usize::MAX, ..Part::of_native(native) };
        Some(BaseIn { class, offset, ty: PhantomData })
    }

    /// Has the processor fetch the first 64 bytes of the `T` in `slot`, and the fields that follow it.
    #[inline(always)]
    pub(crate) fn prefetch_base<T>(&self, slot: Slot, base: &BaseIn<T>) {
        if let Some(chunk) = self.chunks.get(slot.index() / CHUNK_SLOTS) {
            let start = slot.index() % CHUNK_SLOTS * base.class.size + base.offset;
            for offset in [0, 63, size_of::<T>()] {
                prefetch(chunk.block.address.as_ptr().wrapping_add(start + offset));
            }
        }
    }

    /// As `get`, for an object of just that class.
    #[inline(always)]
    pub(crate) fn get_base<T>(&self, handle: Obj, base: &BaseIn<T>) -> Option<&T> {
        let address = self.locate_living(handle, base.class)?;
        // SAFETY: `base_in` found a `T` at this offset of the class, and the store is borrowed.
        Some(unsafe { address.add(base.offset).cast().as_ref() })
    }

    /// The address of that part of the handle's object.
    #[inline(always)]
    fn locate<T: ?Sized>(&self, handle: Obj<T>, part: Part) -> Option<NonNull<u8>> {
        if !self.holds(handle) {
            return None;
        }
        // SAFETY: a serial exists only for the slots of a chunk, and an odd one is occupied. A chunk's
        // stride is the size of its class.
        unsafe {
            let chunk = self.chunks.get_unchecked(handle.slot().index() / CHUNK_SLOTS);
            if std::ptr::eq(chunk.info, part.info) {
                return Some(
                    chunk.block.address.add(handle.slot().index() % CHUNK_SLOTS * part.size),
                );
            }
            let link =
                chunk.chain.get(part.depth).filter(|link| std::ptr::eq(link.0, part.info))?;
            Some(chunk.address(handle.slot()).add(link.1))
        }
    }

    #[inline(always)]
    fn locate_living<T: ?Sized>(&self, handle: Obj<T>, part: Part) -> Option<NonNull<u8>> {
        self.locate(handle, part).filter(|_| !self.unreachable.contains(handle.slot()))
    }

    /// Whether the object in `slot` is of the class at this depth, or of a subclass.
    #[inline(always)]
    pub(crate) fn derives_from(&self, slot: Slot, info: &'static ClassInfo, depth: usize) -> bool {
        self.chunk(slot).chain.get(depth).is_some_and(|link| std::ptr::eq(link.0, info))
    }

    #[inline(always)]
    pub(crate) fn get<T: UClass>(&self, handle: Obj<T>) -> Option<&T> {
        // SAFETY: the address holds a `T`, and the store is borrowed.
        self.locate_living(handle, Part::of::<T>())
            .map(|address| unsafe { address.cast().as_ref() })
    }

    #[inline(always)]
    pub(crate) fn get_mut<T: UClass>(&mut self, handle: Obj<T>) -> Option<&mut T> {
        self.get_mut_or(handle, |_| ()).ok()
    }

    /// As `get_mut`, but lends the store to explain a failure.
    #[inline(always)]
    pub(crate) fn get_mut_or<T: UClass, E>(
        &mut self,
        handle: Obj<T>,
        explain: impl FnOnce(&Self) -> E,
    ) -> Result<&mut T, E> {
        let Some(address) = self.locate_living(handle, Part::of::<T>()) else {
            return Err(explain(self));
        };
        self.record_write(handle.slot());
        // SAFETY: the address holds a `T`, and the store is borrowed exclusively.
        Ok(unsafe { address.cast().as_mut() })
    }

    /// As `get_mut`, with the object's class, for a caller that changes no property.
    #[inline(always)]
    pub(crate) fn get_for_bookkeeping<T: UClass>(
        &mut self,
        handle: Obj<T>,
    ) -> Option<(&mut T, u32)> {
        let address = self.locate_living(handle, Part::of::<T>())?;
        let class = self.class_index(handle.slot());
        self.writes.record_bookkeeping(handle.slot());
        // SAFETY: as in `get_mut`.
        Some((unsafe { address.cast().as_mut() }, class))
    }

    pub(crate) fn get_even_if_unreachable<T: UClass>(&self, handle: Obj<T>) -> Option<&T> {
        // SAFETY: as in `get`.
        self.locate(handle, Part::of::<T>()).map(|address| unsafe { address.cast().as_ref() })
    }

    pub(crate) fn get_mut_even_if_unreachable<T: UClass>(
        &mut self,
        handle: Obj<T>,
    ) -> Option<&mut T> {
        let address = self.locate(handle, Part::of::<T>())?;
        self.record_write(handle.slot());
        // SAFETY: as in `get_mut`.
        Some(unsafe { address.cast().as_mut() })
    }

    pub(crate) fn get_pair_mut<A: UClass, B: UClass>(
        &mut self,
        a: Obj<A>,
        b: Obj<B>,
    ) -> Option<(&mut A, &mut B)> {
        let first = self.locate_living(a, Part::of::<A>())?;
        let second = self.locate_living(b, Part::of::<B>()).filter(|_| a.slot() != b.slot())?;
        self.record_write(a.slot());
        self.record_write(b.slot());
        // SAFETY: as in `get_mut`, and the objects are distinct.
        Some(unsafe { (first.cast().as_mut(), second.cast().as_mut()) })
    }

    #[inline(always)]
    pub(crate) fn direct<T>(&self, handle: Obj, field: &DirectField<T>) -> Option<&T> {
        // SAFETY: `DirectField::new` found a `T` at this offset of the owner's part.
        self.locate_living(handle, field.owner)
            .map(|address| unsafe { address.add(field.offset).cast().as_ref() })
    }

    #[inline(always)]
    pub(crate) fn direct_mut<T>(&mut self, handle: Obj, field: &DirectField<T>) -> Option<&mut T> {
        let address = self.locate_living(handle, field.owner)?;
        self.record_write(handle.slot());
        // SAFETY: as in `direct`, and the store is borrowed exclusively.
        Some(unsafe { address.add(field.offset).cast().as_mut() })
    }
}
