//! Runs a stencil to write values.

use super::{Constant, Gap, PartStencils, RECORD_BYTES, Stencil, StencilLeaf, ValueStencil, WORD};
use crate::base::{Obj, write_varint};
use crate::reflect::raw::copy_bytes;
use crate::reflect::{Properties, ValueRef, View};
use std::ptr::NonNull;

/// A longer string is written outside the loop.
const LONGEST_STRING: usize = 64;
/// The most that the loop writes for one step.
pub(super) const STEP_BYTES: usize = WORD + 1 + LONGEST_STRING;
const _: () = assert!(WORD + RECORD_BYTES <= STEP_BYTES);

/// What a file's format does for a stencil that writes.
pub trait StencilWriter<T> {
    /// The bytes so far, and what gives the number of a strong reference if that is known already.
    fn output(&mut self) -> (&mut Vec<u8>, impl Fn(Obj) -> Option<u32>);
    /// Appends a value that the stencil leaves to it, and says whether it could.
    fn write(&mut self, value: ValueRef<'_>, codec: &T, depth: usize) -> bool;
}

#[inline(always)]
fn put_count<T>(writer: &mut impl StencilWriter<T>, count: usize) {
    let data = writer.output().0;
    write_varint(count as u64, |byte| data.push(byte));
}

/// # Safety
/// There must be an integer of this size at the address.
#[inline(always)]
unsafe fn stored_integer(address: *const u8, size: u8, is_signed: bool) -> u64 {
    // SAFETY: the caller vouches for the size.
    let number = unsafe {
        match size {
            1 => address.read().into(),
            2 => address.cast::<u16>().read().into(),
            4 => address.cast::<u32>().read().into(),
            _ => address.cast::<u64>().read(),
        }
    };
    let unused = 64 - 8 * u32::from(size);
    let signed = (number << unused).cast_signed() >> unused;
    if is_signed { (signed << 1 ^ signed >> 63).cast_unsigned() } else { number }
}

impl Constant {
    /// Gives the address after it.
    ///
    /// # Safety
    /// There must be room for a whole word.
    #[inline(always)]
    unsafe fn write(&self, address: *mut u8) -> *mut u8 {
        // SAFETY: the caller vouches for the room, and no constant is longer.
        unsafe {
            address.cast::<[u8; WORD]>().write(self.bytes);
            address.add(self.len.into())
        }
    }
}

impl<T> Stencil<T> {
    /// Appends the values, and says whether it could.
    #[inline(always)]
    pub fn write(&self, values: Properties<'_>, writer: &mut impl StencilWriter<T>) -> bool {
        values.plan().id == self.plan && self.write_steps(values, 0, writer)
    }

    /// `values` must have the stencil's plan.
    #[inline(always)]
    fn write_steps(
        &self,
        values: Properties<'_>,
        depth: usize,
        writer: &mut impl StencilWriter<T>,
    ) -> bool {
        let (mut steps, mut part) = (self.steps.iter(), values.part(false));
        loop {
            let (data, number_of) = writer.output();
            data.reserve(self.room);
            // SAFETY: there is room for every step that is left, each initializes what it passes,
            // and `push_leaf` found a value of the gap's type at the offset.
            let left = unsafe {
                let mut end = data.as_mut_ptr().add(data.len());
                let left = loop {
                    let Some(step) = steps.next() else {
                        end = self.end.write(end);
                        break &None;
                    };
                    end = step.constant.write(end);
                    let leaf = part.wrapping_add(step.offset);
                    let mut put = |bytes: &[u8]| {
                        copy_bytes(end, bytes);
                        end = end.add(bytes.len());
                    };
                    match step.gap {
                        Gap::Nothing => {}
                        Gap::Part { is_added } => part = values.part(is_added),
                        Gap::Record(ref record) => end = record.write(part, end),
                        Gap::F32 => put(&leaf.cast::<f32>().read().to_le_bytes()),
                        Gap::F64 => put(&leaf.cast::<f64>().read().to_le_bytes()),
                        Gap::U32 => write_varint(leaf.cast::<u32>().read().into(), |it| put(&[it])),
                        Gap::Int { size, is_signed } => {
                            write_varint(stored_integer(leaf, size, is_signed), |it| put(&[it]))
                        }
                        Gap::String => match &*leaf.cast::<String>() {
                            text if text.len() > LONGEST_STRING => break &step.leaf,
                            text => {
                                put(&[text.len() as u8]);
                                put(text.as_bytes());
                            }
                        },
                        Gap::Variant(ref it) => put(&[it.stored(*leaf)]),
                        Gap::Handle { is_strong, .. } => match leaf.cast::<Option<Obj>>().read() {
                            None => put(&[0]),
                            Some(it) if is_strong && let Some(number) = number_of(it) => {
                                write_varint(number.into(), |it| put(&[it]))
                            }
                            Some(_) => break &step.leaf,
                        },
                        Gap::Container(is_empty) if is_empty(leaf) => put(&[0]),
                        _ => break &step.leaf,
                    }
                };
                data.set_len(end.offset_from_unsigned(data.as_ptr()));
                left
            };
            drop(number_of);
            let Some(leaf) = left else { return true };
            if !leaf.write(values.leaf(leaf.position), depth + leaf.depth, writer) {
                return false;
            }
        }
    }
}

impl<T> StencilLeaf<T> {
    #[inline(never)]
    fn write(&self, value: ValueRef<'_>, depth: usize, writer: &mut impl StencilWriter<T>) -> bool {
        let Some(parts) = self.parts.as_deref() else {
            return writer.write(value, &self.codec, depth);
        };
        let depth = depth + 1;
        match (parts, value.view()) {
            (PartStencils::Inner(own), View::List(list)) => {
                let count = list.len();
                put_count(writer, count);
                (0..count)
                    .all(|at| list.0.get(at).is_some_and(|it| own.write_here(it, depth, writer)))
            }
            (PartStencils::Inner(own), View::Option(inner)) => {
                put_count(writer, inner.is_some().into());
                inner.is_none_or(|it| own.write(it, depth, writer))
            }
            (
                PartStencils::Inner(keys) | PartStencils::Entries(keys, _),
                View::Set(map) | View::Map(map),
            ) => {
                let mut is_written = true;
                put_count(writer, map.len());
                map.for_each_sorted(&mut |key, value| {
                    is_written &= keys.write_here(key, depth, writer);
                    if let PartStencils::Entries(_, values) = parts {
                        is_written &= values.write_here(value, depth, writer);
                    }
                });
                is_written
            }
            (PartStencils::Variants { numbers, stored }, View::Enum(value)) => {
                let number = numbers[value.index()];
                put_count(writer, number);
                stored[number].1.iter().all(|(index, own)| {
                    value.0.field(*index).is_some_and(|it| own.write(it, depth, writer))
                })
            }
            _ => false,
        }
    }
}

impl<T> ValueStencil<T> {
    #[inline(never)]
    fn write(&self, value: ValueRef<'_>, depth: usize, writer: &mut impl StencilWriter<T>) -> bool {
        self.write_here(value, depth, writer)
    }

    /// The same without a call, for the loops over elements.
    #[inline(always)]
    fn write_here(
        &self,
        value: ValueRef<'_>,
        depth: usize,
        writer: &mut impl StencilWriter<T>,
    ) -> bool {
        let value = value.unboxed();
        self.serves(value.ty()) && {
            // SAFETY: the plan's one property has this type, and lies at offset zero.
            let values = unsafe { Properties::at(value.address, NonNull::dangling(), &self.plan) };
            self.stencil.write_steps(values, depth, writer)
        }
    }
}
