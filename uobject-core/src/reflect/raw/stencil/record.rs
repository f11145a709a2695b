//! Leaves of a fixed size that follow each other, such as the ten numbers of a transform.
//!
//! Their places in the file are known beforehand, so the tags between them are copied or checked
//! all at once, and no leaf needs a step of its own. The lists are arrays, since the compiler
//! prepares a loop over a vector for many more items than these have.

use super::{Constant, Gap, Variants};

pub(super) const RECORD_BYTES: usize = 64;

/// Where a leaf is in the record's bytes, and in its object.
type Place = (usize, usize);

pub(super) struct Record {
    /// Both are zero at a leaf, and past `len`.
    bytes: [u8; RECORD_BYTES],
    mask: [u8; RECORD_BYTES],
    len: usize,
    floats: [Option<Place>; 12],
    variants: [Option<(Place, Box<Variants>)>; 6],
}

#[inline(always)]
fn listed<T>(items: &[Option<T>]) -> impl Iterator<Item = &T> {
    items.iter().map_while(Option::as_ref)
}

impl Record {
    pub(super) fn new() -> Box<Self> {
        let (floats, variants) = Default::default();
        Self { bytes: [0; _], mask: [0; _], len: 0, floats, variants }.into()
    }

    /// Adds constant bytes and then a leaf. It gives back one that does not fit.
    pub(super) fn push(&mut self, before: &Constant, leaf: Gap, offset: usize) -> Result<(), Gap> {
        let at = self.len + usize::from(before.len);
        let float = self.floats.iter_mut().find(|it| it.is_none());
        let variant = self.variants.iter_mut().find(|it| it.is_none());
        let end = match (leaf, float, variant) {
            (Gap::F32, Some(free), _) if at + size_of::<f32>() <= RECORD_BYTES => {
                *free = Some((at, offset));
                at + size_of::<f32>()
            }
            (Gap::Variant(variants), _, Some(free)) if at < RECORD_BYTES => {
                *free = Some(((at, offset), variants));
                at + 1
            }
            (leaf, ..) => return Err(leaf),
        };
        self.bytes[self.len..at].copy_from_slice(&before.bytes[..before.len.into()]);
        self.mask[self.len..at].fill(u8::MAX);
        self.len = end;
        Ok(())
    }

    /// Gives the address after it.
    ///
    /// # Safety
    /// `part` must have the leaves at their offsets, and `target` must have room for [`RECORD_BYTES`].
    #[inline(always)]
    pub(super) unsafe fn write(&self, part: *const u8, target: *mut u8) -> *mut u8 {
        // SAFETY: the caller vouches for both, and every place lies within those bytes.
        unsafe {
            *target.cast() = self.bytes;
            for &(at, offset) in listed(&self.floats) {
                *target.add(at).cast() = part.add(offset).cast::<f32>().read().to_le_bytes();
            }
            for &((at, offset), ref variants) in listed(&self.variants) {
                *target.add(at) = variants.stored(*part.add(offset));
            }
            target.add(self.len)
        }
    }

    /// Gives the bytes that are left, or `None` if these do not fit.
    ///
    /// # Safety
    /// `part` must have the leaves at their offsets, and nothing else may use them.
    #[inline(always)]
    pub(super) unsafe fn read<'b>(&self, part: *mut u8, bytes: &'b [u8]) -> Option<&'b [u8]> {
        let given = bytes.first_chunk::<RECORD_BYTES>()?;
        let wrong = |at: usize| given[at] & self.mask[at] ^ self.bytes[at];
        if (0..RECORD_BYTES).fold(0, |all, at| all | wrong(at)) != 0 {
            return None;
        }
        // SAFETY: the caller vouches for the offsets, every place lies within the given bytes, and
        // each leaf is given only what is valid for it.
        unsafe {
            for &(at, offset) in listed(&self.floats) {
                *part.add(offset).cast() = f32::from_le_bytes(*given.as_ptr().add(at).cast());
            }
            for &((at, offset), ref variants) in listed(&self.variants) {
                *part.add(offset) = variants.value(*given.as_ptr().add(at))?;
            }
        }
        bytes.get(self.len..)
    }
}
