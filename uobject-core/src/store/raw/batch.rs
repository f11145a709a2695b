//! Lends many objects at once, to change them.

use crate::base::{Obj, Slot};
use crate::reflect::UClass;
use crate::store::{CHUNK_WORDS, Store};
use std::marker::PhantomData;
use std::ptr::NonNull;

/// The objects in one word of slots, each borrowed exclusively.
pub(crate) struct Batch<'a, T> {
    /// The `T` of the word's first slot, which need not be occupied.
    first: NonNull<T>,
    stride: usize,
    first_slot: u32,
    /// The occupied slots that have yet to be lent.
    left: u64,
    serials: &'a [u32; 64],
    objects: PhantomData<&'a mut T>,
}

// SAFETY: it stands for exclusive borrows of objects, which are `Send`.
unsafe impl<T: Send> Send for Batch<'_, T> {}

impl<'a, T> Batch<'a, T> {
    /// # Safety
    /// `bit` must be one of `left`, and is never lent again.
    #[inline(always)]
    unsafe fn lend(&self, bit: u32) -> (Obj<T>, &'a mut T) {
        let handle = Obj::from_parts(Slot(self.first_slot + bit), self.serials[bit as usize % 64]);
        // SAFETY: the slot is occupied and has a `T` there, and the store is borrowed exclusively.
        (handle, unsafe { self.first.byte_add(bit as usize * self.stride).as_mut() })
    }
}

impl<'a, T> Iterator for Batch<'a, T> {
    type Item = (Obj<T>, &'a mut T);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let bit = (self.left != 0).then(|| self.left.trailing_zeros())?;
        self.left &= self.left - 1;
        // SAFETY: it has just been taken out of `left`.
        Some(unsafe { self.lend(bit) })
    }

    /// Most words are full, and a loop that only counts can be unrolled.
    #[inline(always)]
    fn fold<B, F: FnMut(B, Self::Item) -> B>(mut self, mut result: B, mut step: F) -> B {
        if self.left == u64::MAX {
            // SAFETY: every bit is in `left`, and the batch ends here.
            return (0..64).fold(result, |result, bit| step(result, unsafe { self.lend(bit) }));
        }
        for item in &mut self {
            result = step(result, item);
        }
        result
    }
}

impl Store {
    /// Lends out the objects of `words`, which must ascend.
    pub(crate) fn batches_mut<T: UClass>(
        &mut self,
        words: Vec<(usize, u64)>,
    ) -> impl Iterator<Item = Batch<'_, T>> {
        assert!(words.is_sorted_by(|a, b| a.0 < b.0), "no object is lent twice");
        words.iter().for_each(|&(word, mask)| self.record_writes(word, mask));
        let store = &*self;
        words.into_iter().filter_map(|(word, mask)| {
            let chunk = &store.chunks[word / CHUNK_WORDS];
            let left = mask & store.occupied.word(word);
            let offset = chunk.native.offset_of(T::info(), T::DEPTH).filter(|_| left != 0)?;
            let first_slot = word as u32 * 64;
            Some(Batch {
                // SAFETY: an occupied slot of the word, and so its first, lies within the capacity.
                first: unsafe { chunk.address(Slot(first_slot)).add(offset).cast() },
                stride: chunk.stride,
                first_slot,
                left,
                serials: store.serials[word * 64..].first_chunk().expect("a word of serials"),
                objects: PhantomData,
            })
        })
    }
}
