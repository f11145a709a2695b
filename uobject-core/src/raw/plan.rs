//! Copies, compares and scans the native part of objects by plans that are made once per class.

use super::info::IsEmpty;
use super::{ValueMut, ValueRef};
use crate::bytes::{bytes_equal, copy_bytes};
use crate::types::{Field, Kind, ReferenceKind};
use crate::{Obj, Type};
use std::ops::Range;
use std::ptr::NonNull;

/// A value that is more than its bytes.
struct Other {
    offset: usize,
    ty: Type,
    is_empty: Option<IsEmpty>,
}

impl Other {
    fn new(offset: usize, ty: &Type) -> Self {
        Self { offset, ty: ty.clone(), is_empty: ty.info().is_empty }
    }

    /// # Safety
    /// `object` must be an object of the plan's class.
    #[inline(always)]
    unsafe fn is_empty_in(&self, object: NonNull<u8>) -> bool {
        // SAFETY: the function is that of the type at this offset.
        self.is_empty.is_some_and(|is_empty| unsafe { is_empty(object.add(self.offset).as_ptr()) })
    }
}

/// How to tell quickly that a property is equal in two objects.
enum Quick {
    Bytes(Range<usize>),
    String(usize),
    BothEmpty(Other),
}

#[derive(Default)]
pub(super) struct Plan {
    /// Adjacent plain values, which are handled as bytes.
    runs: Vec<Range<usize>>,
    /// For each property, its bytes if any bytes are a value of it, or else none.
    pub(super) numbers: Vec<Range<u32>>,
    strings: Vec<usize>,
    others: Vec<Other>,
    /// For some of the first 64 properties, each with its bit. The commonest sizes have loops of their own.
    quick_ones: Vec<(usize, u64)>,
    quick_fours: Vec<(usize, u64)>,
    quick_eights: Vec<(usize, u64)>,
    quick: Vec<(Quick, u64)>,
    /// The offset of every `Option<Obj>` that is not inside a container.
    direct: Vec<usize>,
    /// The other values that can hold a handle.
    indirect: Vec<Other>,
}

/// The values at `offset` that are not themselves structs, or short arrays with handles.
fn flatten<'a>(offset: usize, ty: &'a Type, leaves: &mut Vec<(usize, &'a Type)>) {
    match ty.kind() {
        Kind::Struct(structure) | Kind::Tuple(structure) => {
            structure
                .fields()
                .iter()
                .for_each(|field| flatten(offset + field.offset(), field.ty(), leaves));
        }
        // A long one stays whole, so that the collector can slice it.
        Kind::Array(element, len @ ..=16) if ty.holds_handles() && ty.is_native() => {
            let element = element.ty();
            (0..*len).for_each(|index| flatten(offset + index * element.size(), element, leaves));
        }
        _ => leaves.push((offset, ty)),
    }
}

fn is_string(ty: &Type) -> bool {
    ty.is::<String>() && matches!(ty.kind(), Kind::Scalar(_))
}

/// # Safety
/// `range` must be initialized bytes of `object`.
#[inline(always)]
unsafe fn bytes<'a>(object: NonNull<u8>, range: &Range<usize>) -> &'a [u8] {
    // SAFETY: the caller vouches for it.
    unsafe { std::slice::from_raw_parts(object.add(range.start).as_ptr(), range.end - range.start) }
}

/// # Safety
/// `object` must have a `String` at `offset`.
#[inline(always)]
unsafe fn text<'a>(object: NonNull<u8>, offset: usize) -> &'a [u8] {
    // SAFETY: the caller vouches for it.
    unsafe { object.add(offset).cast::<String>().as_ref().as_bytes() }
}

/// The bits of the `fields` that are equal in both objects.
///
/// # Safety
/// Both must have `N` initialized bytes at each offset.
#[inline(always)]
unsafe fn equal_of_size<const N: usize>(
    fields: &[(usize, u64)],
    a: NonNull<u8>,
    b: NonNull<u8>,
) -> u64 {
    fields.iter().fold(0, |equal, &(offset, bit)| {
        // SAFETY: the caller vouches for it.
        let read = |object: NonNull<u8>| unsafe { object.add(offset).cast::<[u8; N]>().read() };
        equal | if read(a) == read(b) { bit } else { 0 }
    })
}

impl Plan {
    pub(super) fn new(fields: &[Field]) -> Self {
        let (mut plan, mut leaves) = (Self::default(), Vec::new());
        for (field, bit) in fields.iter().zip((0..64).map(|position| 1 << position)) {
            match (field.offset(), field.ty()) {
                (offset, ty) if ty.info().is_plain() => match ty.size() {
                    1 => plan.quick_ones.push((offset, bit)),
                    4 => plan.quick_fours.push((offset, bit)),
                    8 => plan.quick_eights.push((offset, bit)),
                    size => plan.quick.push((Quick::Bytes(offset..offset + size), bit)),
                },
                (offset, ty) if is_string(ty) => plan.quick.push((Quick::String(offset), bit)),
                (offset, ty) if ty.info().is_empty.is_some() => {
                    plan.quick.push((Quick::BothEmpty(Other::new(offset, ty)), bit))
                }
                _ => {}
            }
        }
        let span = |field: &Field| {
            let end = u32::try_from(field.offset() + field.ty().size()).ok();
            end.filter(|_| field.ty().is_numbers()).map_or(0..0, |end| field.offset() as u32..end)
        };
        plan.numbers = fields.iter().map(span).collect();
        fields.iter().for_each(|field| flatten(field.offset(), field.ty(), &mut leaves));
        leaves.sort_by_key(|leaf| leaf.0);
        for (offset, ty) in leaves {
            match plan.runs.last_mut() {
                _ if is_string(ty) => plan.strings.push(offset),
                _ if !ty.info().is_plain() => plan.others.push(Other::new(offset, ty)),
                Some(run) if run.end == offset => run.end += ty.size(),
                _ => plan.runs.push(offset..offset + ty.size()),
            }
            match ty.kind() {
                Kind::Reference(reference) if reference.kind == ReferenceKind::Strong => {
                    plan.direct.push(offset)
                }
                _ if ty.holds_handles() => plan.indirect.push(Other::new(offset, ty)),
                _ => {}
            }
        }
        plan
    }

    #[inline]
    pub(super) fn has_indirect(&self) -> bool {
        !self.indirect.is_empty()
    }

    /// # Safety
    /// Both must be distinct objects of the plan's class, and `target` must be exclusive.
    #[inline(always)]
    pub(super) unsafe fn copy(&self, target: NonNull<u8>, source: NonNull<u8>) {
        // SAFETY: every offset and type comes from the class's fields, and runs have no padding.
        unsafe {
            for run in &self.runs {
                let own = std::slice::from_raw_parts_mut(
                    target.add(run.start).as_ptr(),
                    run.end - run.start,
                );
                copy_bytes(own, bytes(source, run));
            }
            for &offset in &self.strings {
                let (own, theirs) = (
                    target.add(offset).cast::<String>().as_mut(),
                    source.add(offset).cast::<String>().as_ref(),
                );
                if own.len() == theirs.len() {
                    copy_bytes(own.as_bytes_mut(), theirs.as_bytes());
                } else {
                    own.clone_from(theirs);
                }
            }
            for other @ Other { offset, ty, .. } in &self.others {
                if !(other.is_empty_in(source) && other.is_empty_in(target)) {
                    ValueMut::at(target.add(*offset), ty)
                        .copy_from(ValueRef::at(source.add(*offset), ty));
                }
            }
        }
    }

    /// # Safety
    /// Both must be objects of the plan's class.
    #[inline]
    pub(super) unsafe fn equal(&self, a: NonNull<u8>, b: NonNull<u8>) -> bool {
        // SAFETY: every offset and type comes from the class's fields, and runs have no padding.
        unsafe {
            self.runs.iter().all(|run| bytes_equal(bytes(a, run), bytes(b, run)))
                && self.strings.iter().all(|&offset| bytes_equal(text(a, offset), text(b, offset)))
                && self.others.iter().all(|other @ Other { offset, ty, .. }| {
                    other.is_empty_in(a) && other.is_empty_in(b)
                        || ValueRef::at(a.add(*offset), ty) == ValueRef::at(b.add(*offset), ty)
                })
        }
    }

    /// A bit for each property that a quick look shows to be equal in both.
    ///
    /// # Safety
    /// Both must be objects of the plan's class.
    #[inline]
    pub(super) unsafe fn evidently_equal(&self, a: NonNull<u8>, b: NonNull<u8>) -> u64 {
        // SAFETY: each offset is that of a plain field of that size.
        let small = unsafe {
            equal_of_size::<1>(&self.quick_ones, a, b)
                | equal_of_size::<4>(&self.quick_fours, a, b)
                | equal_of_size::<8>(&self.quick_eights, a, b)
        };
        self.quick.iter().fold(small, |equal, (quick, bit)| {
            // SAFETY: each offset and type is that of a field of the class, and plain ones have no padding.
            let is_equal = unsafe {
                match quick {
                    Quick::Bytes(range) => bytes_equal(bytes(a, range), bytes(b, range)),
                    &Quick::String(offset) => bytes_equal(text(a, offset), text(b, offset)),
                    Quick::BothEmpty(other) => other.is_empty_in(a) && other.is_empty_in(b),
                }
            };
            equal | if is_equal { *bit } else { 0 }
        })
    }

    /// # Safety
    /// `object` must be an object of the plan's class.
    #[inline(always)]
    pub(super) unsafe fn scan_direct(&self, object: NonNull<u8>, mut visit: impl FnMut(Obj)) {
        for &offset in &self.direct {
            // SAFETY: a strong reference is an `Option<Obj>`.
            if let Some(target) = unsafe { object.add(offset).cast::<Option<Obj>>().read() } {
                visit(target);
            }
        }
    }

    /// Whether `scan_direct` would visit anything.
    ///
    /// # Safety
    /// `object` must be an object of the plan's class.
    #[inline(always)]
    pub(super) unsafe fn refers_directly(&self, object: NonNull<u8>) -> bool {
        // SAFETY: a strong reference is an `Option<Obj>`.
        self.direct
            .iter()
            .any(|&offset| unsafe { object.add(offset).cast::<Option<Obj>>().read() }.is_some())
    }

    /// Replaces each handle that `scan_direct` visits.
    ///
    /// # Safety
    /// `object` must be an object of the plan's class, and exclusive.
    #[inline]
    pub(super) unsafe fn map_direct(&self, object: NonNull<u8>, mut map: impl FnMut(Obj) -> Obj) {
        for &offset in &self.direct {
            // SAFETY: a strong reference is an `Option<Obj>`.
            let reference = unsafe { object.add(offset).cast::<Option<Obj>>().as_mut() };
            *reference = reference.map(&mut map);
        }
    }

    /// # Safety
    /// `object` must be an object of the plan's class that stays shared for `'a`.
    #[inline]
    pub(super) unsafe fn scan_indirect<'a>(
        &'a self,
        object: NonNull<u8>,
        mut visit: impl FnMut(ValueRef<'a>),
    ) {
        for other in &self.indirect {
            // SAFETY: the offset and type come from the class's fields.
            unsafe {
                if !other.is_empty_in(object) {
                    visit(ValueRef::at(object.add(other.offset), &other.ty));
                }
            }
        }
    }
}
