//! Copies, compares and scans the native part of objects by plans that are made once per class.

use super::{ValueMut, ValueRef};
use crate::types::{Field, Kind, ReferenceKind};
use crate::{Obj, Type};
use std::ops::Range;
use std::ptr::NonNull;

#[derive(Default)]
pub(super) struct Plan {
    /// Adjacent plain fields, which are handled as bytes.
    runs: Vec<Range<usize>>,
    strings: Vec<usize>,
    others: Vec<(usize, Type)>,
    /// The bytes of each plain field among the first 64, with the field's bit.
    plain_fields: Vec<(Range<usize>, u64)>,
    /// The offset of every `Option<Obj>` that is not inside a container.
    direct: Vec<usize>,
    /// The other values that can hold a handle.
    indirect: Vec<(usize, Type)>,
}

impl Plan {
    pub(super) fn new(fields: &[Field]) -> Self {
        let mut plan = Self::default();
        let plain = fields.iter().zip(0..64).filter(|(field, _)| field.ty().info().is_plain());
        plan.plain_fields = plain
            .map(|(field, index)| (field.offset()..field.offset() + field.ty().size(), 1 << index))
            .collect();
        let mut by_offset: Vec<_> = fields.iter().collect();
        by_offset.sort_by_key(|field| field.offset());
        for field in by_offset {
            plan.add_copy(field.offset(), field.ty());
            plan.add_scan(field.offset(), field.ty());
        }
        plan
    }

    fn add_copy(&mut self, offset: usize, ty: &Type) {
        if ty.info().is_plain() {
            match self.runs.last_mut() {
                Some(run) if run.end == offset => run.end += ty.size(),
                _ => self.runs.push(offset..offset + ty.size()),
            }
        } else if ty.is::<String>() && matches!(ty.kind(), Kind::Scalar(_)) {
            self.strings.push(offset);
        } else {
            self.others.push((offset, ty.clone()));
        }
    }

    fn add_scan(&mut self, offset: usize, ty: &Type) {
        match ty.kind() {
            Kind::Reference(reference) if reference.kind == ReferenceKind::Strong => {
                self.direct.push(offset)
            }
            Kind::Struct(structure) | Kind::Tuple(structure) => {
                structure
                    .fields()
                    .iter()
                    .for_each(|field| self.add_scan(offset + field.offset(), field.ty()));
            }
            _ if ty.holds_handles() => self.indirect.push((offset, ty.clone())),
            _ => {}
        }
    }

    pub(super) fn has_indirect(&self) -> bool {
        !self.indirect.is_empty()
    }

    /// # Safety
    /// Both must be distinct objects of the plan's class, and `target` must be exclusive.
    #[inline]
    pub(super) unsafe fn copy(&self, target: NonNull<u8>, source: NonNull<u8>) {
        // SAFETY: every offset and type comes from the class's fields.
        unsafe {
            for run in &self.runs {
                target.add(run.start).copy_from_nonoverlapping(source.add(run.start), run.len());
            }
            for &offset in &self.strings {
                target
                    .add(offset)
                    .cast::<String>()
                    .as_mut()
                    .clone_from(source.add(offset).cast().as_ref());
            }
            for (offset, ty) in &self.others {
                ValueMut::at(target.add(*offset), ty)
                    .copy_from(ValueRef::at(source.add(*offset), ty));
            }
        }
    }

    /// # Safety
    /// Both must be objects of the plan's class.
    #[inline]
    pub(super) unsafe fn equal(&self, a: NonNull<u8>, b: NonNull<u8>) -> bool {
        // SAFETY: every offset and type comes from the class's fields, and runs have no padding.
        unsafe {
            let bytes = |object: NonNull<u8>, run: &Range<usize>| {
                std::slice::from_raw_parts(object.add(run.start).as_ptr(), run.len())
            };
            self.runs.iter().all(|run| bytes(a, run) == bytes(b, run))
                && self.strings.iter().all(|&offset| {
                    a.add(offset).cast::<String>().as_ref()
                        == b.add(offset).cast::<String>().as_ref()
                })
                && self.others.iter().all(|(offset, ty)| {
                    ValueRef::at(a.add(*offset), ty) == ValueRef::at(b.add(*offset), ty)
                })
        }
    }

    /// A bit for each plain field that is equal in both.
    ///
    /// # Safety
    /// Both must be objects of the plan's class.
    #[inline]
    pub(super) unsafe fn equal_plain_fields(&self, a: NonNull<u8>, b: NonNull<u8>) -> u64 {
        self.plain_fields.iter().fold(0, |equal, (range, bit)| {
            // SAFETY: the range is a field of the class, and has no padding.
            let [a, b] = [a, b].map(|object| unsafe {
                std::slice::from_raw_parts(object.add(range.start).as_ptr(), range.len())
            });
            if crate::value::bytes_equal(a, b) { equal | bit } else { equal }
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

    /// # Safety
    /// `object` must be an object of the plan's class that stays shared for `'a`.
    #[inline]
    pub(super) unsafe fn scan_indirect<'a>(
        &'a self,
        object: NonNull<u8>,
        mut visit: impl FnMut(ValueRef<'a>),
    ) {
        for (offset, ty) in &self.indirect {
            // SAFETY: the offset and type come from the class's fields.
            visit(unsafe { ValueRef::at(object.add(*offset), ty) });
        }
    }
}
