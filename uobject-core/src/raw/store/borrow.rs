//! Lends objects, and fields of a known type, to those who have a handle.

use super::{CHUNK_SLOTS, CHUNK_WORDS, Chunk, Store};
use crate::raw::{ClassInfo, Native, UClass};
use crate::table::slots_in;
use crate::{Obj, Slot};
use std::ptr::NonNull;

/// A property that lies at a fixed offset in a native class, with the Rust type `T`.
pub(crate) struct DirectField<T> {
    owner: &'static ClassInfo,
    depth: usize,
    offset: usize,
    ty: std::marker::PhantomData<fn(T) -> T>,
}

impl<T: 'static> DirectField<T> {
    /// Follows `members` from the property at `index` of `owner` through plain structs.
    pub(crate) fn new(owner: &'static Native, index: usize, members: &[usize]) -> Option<Self> {
        let mut field = owner.fields.get(index)?;
        let mut offset = field.offset();
        for &member in members {
            let (crate::Kind::Struct(structure) | crate::Kind::Tuple(structure)) =
                field.ty().kind()
            else {
                return None;
            };
            field = structure.fields().get(member)?;
            offset += field.offset();
        }
        let depth = owner.chain.len() - 1;
        field.ty().is::<T>().then_some(Self {
            owner: owner.info,
            depth,
            offset,
            ty: std::marker::PhantomData,
        })
    }
}

/// Where the objects of one native class have their base `T`.
pub struct BaseIn<T> {
    class: &'static ClassInfo,
    offset: usize,
    ty: std::marker::PhantomData<fn(T) -> T>,
}

impl<T> BaseIn<T> {
    /// The bytes from one of those objects to its neighbour.
    pub fn stride(&self) -> usize {
        self.class.layout.size()
    }
}

impl Store {
    /// For the class of the object in `slot`.
    pub fn base_in<T: UClass>(&self, slot: Slot) -> Option<BaseIn<T>> {
        let Chunk { info, native, .. } = self.chunk(slot);
        let offset = native.offset_of(T::info(), T::DEPTH)?;
        Some(BaseIn { class: info, offset, ty: std::marker::PhantomData })
    }

    /// As `get`, for an object of just that class.
    #[inline(always)]
    pub fn get_base<T>(&self, handle: Obj, base: &BaseIn<T>) -> Option<&T> {
        // No class lies that deep, so only the class itself is found.
        let address = self.locate_living(handle, base.class, usize::MAX)?;
        // SAFETY: `base_in` found a `T` at this offset of the class, and the store is borrowed.
        Some(unsafe { address.add(base.offset).cast().as_ref() })
    }

    /// The address of the part of class `info` in the handle's object.
    #[inline(always)]
    fn locate<T: ?Sized>(
        &self,
        handle: Obj<T>,
        info: &ClassInfo,
        depth: usize,
    ) -> Option<NonNull<u8>> {
        if !self.holds(handle) {
            return None;
        }
        // SAFETY: a serial exists only for the slots of a chunk, and an odd one is occupied.
        unsafe {
            let chunk = self.chunks.get_unchecked(handle.slot().index() / CHUNK_SLOTS);
            let offset = if std::ptr::eq(chunk.info, info) {
                0
            } else {
                chunk.chain.get(depth).filter(|link| std::ptr::eq(link.0, info))?.1
            };
            Some(chunk.address(handle.slot()).add(offset))
        }
    }

    #[inline(always)]
    fn locate_living<T: ?Sized>(
        &self,
        handle: Obj<T>,
        info: &ClassInfo,
        depth: usize,
    ) -> Option<NonNull<u8>> {
        self.locate(handle, info, depth).filter(|_| !self.condemned.contains(handle.slot()))
    }

    #[inline(always)]
    pub(crate) fn get<T: UClass>(&self, handle: Obj<T>) -> Option<&T> {
        // SAFETY: the address holds a `T`, and the store is borrowed.
        self.locate_living(handle, T::info(), T::DEPTH)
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
        let Some(address) = self.locate_living(handle, T::info(), T::DEPTH) else {
            return Err(explain(self));
        };
        self.record_write(handle.slot());
        // SAFETY: the address holds a `T`, and the store is borrowed exclusively.
        Ok(unsafe { address.cast().as_mut() })
    }

    pub(crate) fn get_even_if_condemned<T: UClass>(&self, handle: Obj<T>) -> Option<&T> {
        // SAFETY: as in `get`.
        self.locate(handle, T::info(), T::DEPTH).map(|address| unsafe { address.cast().as_ref() })
    }

    pub(crate) fn get_mut_even_if_condemned<T: UClass>(
        &mut self,
        handle: Obj<T>,
    ) -> Option<&mut T> {
        let address = self.locate(handle, T::info(), T::DEPTH)?;
        self.record_write(handle.slot());
        // SAFETY: as in `get_mut`.
        Some(unsafe { address.cast().as_mut() })
    }

    pub(crate) fn get_pair_mut<A: UClass, B: UClass>(
        &mut self,
        a: Obj<A>,
        b: Obj<B>,
    ) -> Option<(&mut A, &mut B)> {
        let first = self.locate_living(a, A::info(), A::DEPTH)?;
        let second = self.locate_living(b, B::info(), B::DEPTH).filter(|_| a.slot() != b.slot())?;
        self.record_write(a.slot());
        self.record_write(b.slot());
        // SAFETY: as in `get_mut`, and the objects are distinct.
        Some(unsafe { (first.cast().as_mut(), second.cast().as_mut()) })
    }

    #[inline(always)]
    pub(crate) fn direct<T>(&self, handle: Obj, field: &DirectField<T>) -> Option<&T> {
        // SAFETY: `DirectField::new` found a `T` at this offset of the owner's part.
        self.locate_living(handle, field.owner, field.depth)
            .map(|address| unsafe { address.add(field.offset).cast().as_ref() })
    }

    #[inline(always)]
    pub(crate) fn direct_mut<T>(&mut self, handle: Obj, field: &DirectField<T>) -> Option<&mut T> {
        let address = self.locate_living(handle, field.owner, field.depth)?;
        self.record_write(handle.slot());
        // SAFETY: as in `direct`, and the store is borrowed exclusively.
        Some(unsafe { address.add(field.offset).cast().as_mut() })
    }

    /// Lends out the objects of `words`, which must ascend, as one batch for each word.
    pub(crate) fn batches_mut<T: UClass>(
        &mut self,
        words: Vec<(usize, u64)>,
    ) -> Vec<impl Iterator<Item = (Obj<T>, &mut T)> + Send> {
        struct Base<T>(NonNull<T>);
        // SAFETY: it stands for exclusive borrows of objects, which are `Send`.
        unsafe impl<T: Send> Send for Base<T> {}

        words.iter().for_each(|&(word, mask)| self.record_writes(word, mask));
        let (mut batches, mut next_word) = (Vec::new(), 0);
        for (word, mask) in words {
            assert!(word >= next_word, "no object is lent twice");
            next_word = word + 1;
            let (chunk, mask) = (&self.chunks[word / CHUNK_WORDS], mask & self.occupied.word(word));
            let Some(offset) = chunk.native.offset_of(T::info(), T::DEPTH).filter(|_| mask != 0)
            else {
                continue;
            };
            // SAFETY: the chunk holds an object, so the offset lies within its block.
            let (base, stride) =
                (Base(unsafe { chunk.block.address.add(offset).cast::<T>() }), chunk.stride);
            let serials: &[u32; 64] =
                self.serials[word * 64..].first_chunk().expect("a word of serials");
            batches.push(slots_in(word, mask).map(move |slot| {
                let base = &base;
                // SAFETY: the slot is occupied and has a `T` there. Each is visited once, while the
                // store is borrowed exclusively.
                let object =
                    unsafe { base.0.byte_add(slot.index() % CHUNK_SLOTS * stride).as_mut() };
                (Obj::from_parts(slot, serials[slot.index() % 64]), object)
            }));
        }
        batches
    }
}
