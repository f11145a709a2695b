//! Runs a stencil to read values. Each function gives the bytes that are left, or `None` if the
//! input does not fit. Some values may have been read by then.

use super::{
    Constant, Gap, PartStencils, RECORD_BYTES, Stencil, StencilLeaf, Step, ValueStencil, WORD,
};
use crate::base::{Obj, bytes_equal, read_varint};
use crate::reflect::{
    Kind, Properties, PropertiesMut, ReferenceType, ValueMut, ViewMut, assign_text,
};
use std::ptr::NonNull;

/// How many bytes, of any value, must follow what a stencil reads. One check then serves a whole step.
pub const STENCIL_SLACK: usize = RECORD_BYTES;

/// What a file's format does for a stencil that reads.
pub trait StencilReader<T> {
    /// The object that a number stands for, if it has one that fits the reference.
    fn object(&self, number: u64, ty: &ReferenceType) -> Option<Obj>;
    /// Reads the tags of a struct with `count` members, and lets `read` take each value that is present.
    fn members<'b>(
        &self,
        bytes: &'b [u8],
        count: usize,
        read: impl FnMut(usize, &'b [u8]) -> Option<&'b [u8]>,
    ) -> Option<&'b [u8]>;
    /// Reads a value that the stencil leaves to it, and gives the bytes that are left.
    fn read<'b>(
        &self,
        bytes: &'b [u8],
        value: ValueMut<'_>,
        codec: &T,
        depth: usize,
    ) -> Option<&'b [u8]>;
}

/// A number of items that each take at least a byte, so that it bounds what is allocated.
#[inline(always)]
fn read_count(bytes: &[u8]) -> Option<(usize, &[u8])> {
    read_varint(bytes).filter(|it| it.0 <= it.1.len() as u64).map(|it| (it.0 as usize, it.1))
}

/// # Safety
/// There must be an integer of this size at the address, which nothing else uses.
#[inline(always)]
unsafe fn set_integer(address: *mut u8, size: u8, is_signed: bool, stored: u64) -> Option<()> {
    let number = if is_signed { stored >> 1 ^ (stored & 1).wrapping_neg() } else { stored };
    // SAFETY: the caller vouches for the size.
    (stored.unbounded_shr(8 * u32::from(size)) == 0).then(|| unsafe {
        match size {
            1 => address.write(number as u8),
            2 => address.cast::<u16>().write(number as u16),
            4 => address.cast::<u32>().write(number as u32),
            _ => address.cast::<u64>().write(number),
        }
    })
}

impl Constant {
    #[inline(always)]
    fn skip<'b>(&self, bytes: &'b [u8]) -> Option<&'b [u8]> {
        let (given, word) =
            (*bytes.first_chunk::<STENCIL_SLACK>()?.first_chunk()?, u64::from_ne_bytes);
        if word(given) & word(self.mask) != word(self.bytes) {
            return None;
        }
        // The remainder changes nothing, and shows the compiler that the slack is enough.
        Some(&bytes[usize::from(self.len) % (2 * WORD)..])
    }
}

impl<T> Stencil<T> {
    /// Reads the values from the start of `bytes`, and gives the bytes that are left. `None` if they
    /// do not fit, though some may have been read.
    #[inline(always)]
    pub fn read<'b>(
        &self,
        values: &mut PropertiesMut<'_>,
        bytes: &'b [u8],
        reader: &impl StencilReader<T>,
    ) -> Option<&'b [u8]> {
        if values.as_ref().plan().id != self.plan {
            return None;
        }
        self.read_steps(values, 0, bytes, reader)
    }

    /// `values` must have the stencil's plan.
    #[inline(always)]
    fn read_steps<'b>(
        &self,
        values: &mut PropertiesMut<'_>,
        depth: usize,
        mut rest: &'b [u8],
        reader: &impl StencilReader<T>,
    ) -> Option<&'b [u8]> {
        let mut part = values.as_ref().part(false);
        for step in &self.steps {
            rest = step.constant.skip(rest)?;
            // SAFETY: `push_leaf` made the steps for this plan, and has them change the part where need be.
            rest = unsafe { step.read(&mut part, values, depth, rest, reader) }?;
        }
        self.end.skip(rest)
    }
}

impl<T> Step<T> {
    /// Reads what follows the constant bytes.
    ///
    /// # Safety
    /// The step must be for `part`, which is one of `values`.
    #[inline(always)]
    pub(super) unsafe fn read<'b>(
        &self,
        part: &mut *mut u8,
        values: &mut PropertiesMut<'_>,
        depth: usize,
        mut rest: &'b [u8],
        reader: &impl StencilReader<T>,
    ) -> Option<&'b [u8]> {
        let leaf = part.wrapping_add(self.offset);
        // SAFETY: the caller vouches for a value of the gap's type at the offset, each is given only
        // what is valid for it, and this borrow is exclusive.
        unsafe {
            match self.gap {
                Gap::Nothing => {}
                Gap::Part { is_added } => *part = values.as_ref().part(is_added),
                Gap::Record(ref record) => rest = record.read(*part, rest)?,
                Gap::F32 => {
                    let (own, after) = rest.split_first_chunk()?;
                    (*leaf.cast(), rest) = (f32::from_le_bytes(*own), after);
                }
                Gap::F64 => {
                    let (own, after) = rest.split_first_chunk()?;
                    (*leaf.cast(), rest) = (f64::from_le_bytes(*own), after);
                }
                Gap::U32 => {
                    let (number, after) = read_varint(rest)?;
                    (*leaf.cast(), rest) = (u32::try_from(number).ok()?, after);
                }
                Gap::Int { size, is_signed } => {
                    let (number, after) = read_varint(rest)?;
                    rest = set_integer(leaf, size, is_signed, number).map(|()| after)?;
                }
                Gap::String => {
                    let (len, after) = read_count(rest)?;
                    let (own, text) = (&mut *leaf.cast::<String>(), &after[..len]);
                    if !bytes_equal(own.as_bytes(), text) {
                        assign_text(own, std::str::from_utf8(text).ok()?);
                    }
                    rest = &after[len..];
                }
                Gap::Variant(ref it) => *leaf = it.value(*rest.split_off_first()?)?,
                Gap::Handle { can_be_empty, .. } => {
                    let (number, after) = read_varint(rest)?;
                    let target = if number == 0 && can_be_empty {
                        None
                    } else {
                        let own = &values.as_ref().plan().leaves[self.leaf.as_ref()?.position];
                        let Kind::Reference(ty) = own.ty.kind() else { return None };
                        Some(reader.object(number, ty)?)
                    };
                    (*leaf.cast::<Option<Obj>>(), rest) = (target, after);
                }
                Gap::Container(is_empty) if rest.first() == Some(&0) && is_empty(leaf) => {
                    rest = &rest[1..]
                }
                _ => {
                    let own = self.leaf.as_ref()?;
                    rest =
                        own.read(values.leaf_mut(own.position), depth + own.depth, rest, reader)?;
                }
            }
        }
        Some(rest)
    }
}

impl<T> StencilLeaf<T> {
    #[inline(never)]
    fn read<'b>(
        &self,
        value: ValueMut<'_>,
        depth: usize,
        bytes: &'b [u8],
        reader: &impl StencilReader<T>,
    ) -> Option<&'b [u8]> {
        let Some(parts) = self.parts.as_deref() else {
            return reader.read(bytes, value, &self.codec, depth);
        };
        let depth = depth + 1;
        match (parts, value.view()) {
            (PartStencils::Inner(own), ViewMut::List(list)) => {
                let (count, rest) = read_count(bytes)?;
                list.0.clear_for(count);
                let (is_array, ty) = (!list.is_empty(), list.element_type());
                (0..count).try_fold(rest, |rest, at| {
                    let element =
                        if is_array { list.0.get_mut(at) } else { list.0.push_default(ty) };
                    own.read_here(element?, depth, rest, reader)
                })
            }
            (PartStencils::Inner(own), ViewMut::Option(option)) => match bytes {
                [0, rest @ ..] => {
                    option.clear();
                    Some(rest)
                }
                [1, rest @ ..] => own.read(option.get_or_insert(), depth, rest, reader),
                _ => None,
            },
            (
                PartStencils::Inner(keys) | PartStencils::Entries(keys, _),
                ViewMut::Set(map) | ViewMut::Map(map),
            ) => {
                let (count, rest) = read_count(bytes)?;
                let mut rest = Some(rest);
                map.0.clear();
                for _ in 0..count {
                    map.0.insert_with(map.1, map.2, &mut |key, value| {
                        rest = rest.and_then(|rest| keys.read_here(key, depth, rest, reader));
                        if let PartStencils::Entries(_, values) = parts {
                            rest =
                                rest.and_then(|rest| values.read_here(value, depth, rest, reader));
                        }
                        rest.is_some()
                    });
                    rest?;
                }
                // A key that is given twice is for the caller to report.
                rest.filter(|_| map.len() == count)
            }
            (PartStencils::Variants { stored, .. }, ViewMut::Enum(mut value)) => {
                let (number, rest) = read_varint(bytes)?;
                let (position, members) = stored.get(usize::try_from(number).ok()?)?;
                if value.index() != *position {
                    value.select(*position);
                }
                let mut rest = rest;
                for (index, own) in members {
                    rest = own.read(value.get_mut(*index)?, depth, rest, reader)?;
                }
                Some(rest)
            }
            _ => None,
        }
    }
}

impl<T> ValueStencil<T> {
    #[inline(never)]
    fn read<'b>(
        &self,
        value: ValueMut<'_>,
        depth: usize,
        bytes: &'b [u8],
        reader: &impl StencilReader<T>,
    ) -> Option<&'b [u8]> {
        self.read_here(value, depth, bytes, reader)
    }

    /// The same without a call, for the loops over elements.
    #[inline(always)]
    fn read_here<'b>(
        &self,
        value: ValueMut<'_>,
        depth: usize,
        bytes: &'b [u8],
        reader: &impl StencilReader<T>,
    ) -> Option<&'b [u8]> {
        let value = Some(value.unboxed()).filter(|it| self.serves(it.ty()))?;
        // SAFETY: the plan's one property has this type and lies at offset zero, and the value is
        // borrowed exclusively.
        let mut values = unsafe {
            PropertiesMut::new(Properties::at(
                value.as_ref().address,
                NonNull::dangling(),
                &self.plan,
            ))
        };
        self.stencil.read_steps(&mut values, depth, bytes, reader)
    }
}
