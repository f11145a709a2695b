//! Constant bytes with gaps for an object's floats and flags, which are most of a level's values.

use super::{Form, Op};
use crate::reflect::{Plan, Properties, PropertiesMut};

const BLOCK: usize = 16;

/// A piece of a file's layout for one class. Floats stand in it little-endian, and a `bool` as 0 or 1.
#[derive(Default)]
pub struct Stencil {
    plan: u64,
    len: usize,
    /// The constant bytes, and a mask of the bits that are constant. Both are zero past `len`.
    blocks: Vec<[[u8; BLOCK]; 2]>,
    /// The offsets in the object and in the stencil, for the gaps of one byte and of four.
    gaps: [Vec<(u32, u32)>; 2],
}

impl Stencil {
    /// An empty one, for the objects that have this plan.
    pub fn new(plan: &Plan) -> Self {
        Self { plan: plan.id, ..Self::default() }
    }

    fn push(&mut self, byte: u8, mask: u8) {
        self.blocks.resize(self.len / BLOCK + 1, Default::default());
        let [bytes, masks] = &mut self.blocks[self.len / BLOCK];
        (bytes[self.len % BLOCK], masks[self.len % BLOCK]) = (byte, mask);
        self.len += 1;
    }

    /// Adds constant bytes.
    pub fn push_bytes(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.push(byte, u8::MAX));
    }

    /// Adds a gap for a leaf, and says whether it can have one.
    pub fn push_leaf(&mut self, plan: &Plan, leaf: usize) -> bool {
        let leaf = &plan.leaves[leaf];
        let is_native = plan.id == self.plan && leaf.op == Op::Bytes && leaf.place.part == 0;
        let (size, mask) = match leaf.ty.form() {
            Form::Bool if is_native => (1, !1),
            Form::F32 | Form::F64 if is_native && cfg!(target_endian = "little") => (4, 0),
            _ => return false,
        };
        for offset in (leaf.place.offset..).take(leaf.place.size as usize).step_by(size) {
            self.gaps[size / 4].push((offset, u32::try_from(self.len).expect("it is small")));
            (0..size).for_each(|_| self.push(0, mask));
        }
        true
    }

    /// # Safety
    /// The two must be an object with this plan and `len` bytes, in the order that `reads` says.
    #[inline(always)]
    unsafe fn copy(&self, from: *const u8, to: *mut u8, reads: bool) {
        for (gaps, size) in self.gaps.iter().zip([1, 4]) {
            for &(in_object, in_bytes) in gaps {
                let (source, target) =
                    if reads { (in_bytes, in_object) } else { (in_object, in_bytes) };
                // SAFETY: `push_leaf` found that many plain bytes at both offsets.
                unsafe {
                    to.add(target as usize)
                        .copy_from_nonoverlapping(from.add(source as usize), size)
                };
            }
        }
    }

    /// Appends itself, with the object's values in its gaps.
    #[inline(always)]
    pub fn write(&self, values: Properties<'_>, out: &mut Vec<u8>) {
        assert!(values.plan().id == self.plan, "a stencil serves one plan");
        out.reserve(self.len + BLOCK);
        // SAFETY: there is room for every block, and they initialize `len` bytes.
        unsafe {
            let (len, start) = (out.len(), out.as_mut_ptr().add(out.len()));
            for (block, position) in self.blocks.iter().zip(0..) {
                start.cast::<[u8; BLOCK]>().add(position).write(block[0]);
            }
            self.copy(values.native(), start, false);
            out.set_len(len + self.len);
        }
    }

    /// If `input` starts with this stencil, moves past it and gives the object the values in the gaps.
    #[inline(always)]
    pub fn read(&self, values: &mut PropertiesMut<'_>, input: &mut &[u8]) -> bool {
        let matches = |own: &[[u8; BLOCK]; 2], given: &[u8; BLOCK]| {
            let [bytes, mask] = own.map(u128::from_ne_bytes);
            u128::from_ne_bytes(*given) & mask == bytes
        };
        let given = input.as_chunks().0;
        let fits = values.as_ref().plan().id == self.plan
            && given.len() >= self.blocks.len()
            && self.blocks.iter().zip(given).all(|(own, given)| matches(own, given));
        if fits {
            // SAFETY: the input is long enough, this borrow is exclusive, any four bytes are part
            // of a float, and the mask has checked each `bool`.
            unsafe { self.copy(input.as_ptr(), values.as_ref().native(), true) };
            *input = &input[self.len..];
        }
        fits
    }
}
