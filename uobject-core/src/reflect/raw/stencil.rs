//! One flat list of steps that writes or reads the leaves of an object or struct.
//!
//! Each step is a few constant bytes and then a leaf. Floats, flags, simple enums and empty values
//! are most of a level, and are handled in the loop. The caller is asked for the others.

use super::{Form, IsEmpty, Op};
use crate::base::{Obj, Result};
use crate::reflect::{Kind, OwnedValue, Plan, Properties, PropertiesMut, Type, ValueMut, ViewMut};

/// A step has at most this many constant bytes, and a leaf in the loop takes no more.
const WORD: usize = 8;

/// For a simple enum: the stored byte of each value, and the value of each stored byte.
struct Variants([u8; 256], Vec<u8>);

#[repr(u8)]
enum Gap {
    Nothing,
    Bool,
    F32,
    F64,
    Variant(Box<Variants>),
    /// Zero if it is empty.
    Handle,
    Container(IsEmpty),
    Other,
}

struct Step<T> {
    /// Both are zero past `len`.
    constant: [u8; WORD],
    mask: [u8; WORD],
    len: usize,
    gap: Gap,
    offset: usize,
    /// The leaf's position, and what the caller knows of it.
    leaf: Option<(usize, T)>,
}

/// A file's layout for some leaves of one plan. A float stands in it little-endian, a `bool` as 0
/// or 1, and an empty reference, option or container as 0.
pub struct Stencil<T> {
    plan: u64,
    steps: Vec<Step<T>>,
}

/// `None` unless the enum is one byte, and each of its variants is stored as one.
fn variants(ty: &Type, stored_as: impl Fn(usize) -> usize) -> Option<Box<Variants>> {
    let Kind::Enum(own) = ty.kind() else { return None };
    let (mut value, count) = (OwnedValue::default_of(ty), own.variants().len());
    let bytes = (0..count).map(|index| {
        let ViewMut::Enum(mut variant) = value.as_mut().view() else { return None };
        variant.select(index);
        let stored = u8::try_from(stored_as(index)).ok().filter(|&it| it < 0x80)?;
        value.as_ref().plain_bytes().map(|it| (stored, it[0]))
    });
    let mut pairs: Vec<_> = bytes.collect::<Option<_>>()?;
    pairs.sort_unstable();
    let mut stored = [0; 256];
    pairs.iter().for_each(|it| stored[usize::from(it.1)] = it.0);
    let is_dense = pairs.iter().zip(0..).all(|(it, position)| it.0 == position);
    is_dense.then(|| Variants(stored, pairs.iter().map(|it| it.1).collect()).into())
}

impl<T> Stencil<T> {
    /// An empty one, for the objects or structs that have this plan.
    pub fn new(plan: &Plan) -> Self {
        Self { plan: plan.id, steps: Vec::new() }
    }

    /// Adds constant bytes.
    pub fn push_bytes(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let step = self.open_step(1);
            (step.constant[step.len], step.mask[step.len]) = (byte, u8::MAX);
            step.len += 1;
        }
    }

    /// The last step, if it has no leaf yet and room for that many more bytes, and otherwise a new one.
    fn open_step(&mut self, room: usize) -> &mut Step<T> {
        if self.steps.last().is_none_or(|it| it.leaf.is_some() || it.len + room > WORD) {
            let (constant, mask) = Default::default();
            self.steps.push(Step {
                constant,
                mask,
                len: 0,
                gap: Gap::Nothing,
                offset: 0,
                leaf: None,
            });
        }
        self.steps.last_mut().expect("just added")
    }

    /// Adds a leaf. If it is an enum, `stored_as` gives the number that stands for each variant.
    pub fn push_leaf(
        &mut self,
        plan: &Plan,
        position: usize,
        own: T,
        stored_as: impl Fn(usize) -> usize,
    ) {
        assert!(plan.id == self.plan, "a stencil serves one plan");
        let leaf = &plan.leaves[position];
        let gap = match (leaf.op, leaf.ty.form()) {
            _ if leaf.place.part != 0 => Gap::Other,
            (Op::Bytes, Form::Bool) => Gap::Bool,
            (Op::Bytes, Form::F32) => Gap::F32,
            (Op::Bytes, Form::F64) => Gap::F64,
            (Op::Bytes, Form::Enum) => {
                variants(&leaf.ty, stored_as).map_or(Gap::Other, Gap::Variant)
            }
            (Op::Handle { .. }, _) => Gap::Handle,
            _ => leaf.is_empty.map_or(Gap::Other, Gap::Container),
        };
        let step = self.open_step(0);
        (step.gap, step.offset) = (gap, leaf.place.offset as usize);
        step.leaf = Some((position, own));
    }

    /// Appends the values to the `bytes` of `out`. `write_leaf` is given those that the loop leaves to it.
    #[inline(always)]
    pub fn write<W>(
        &self,
        values: Properties<'_>,
        (out, bytes): (&mut W, impl Fn(&mut W) -> &mut Vec<u8>),
        mut write_leaf: impl FnMut(&mut W, usize, &T) -> Result<()>,
    ) -> Result<()> {
        assert!(values.plan().id == self.plan, "a stencil serves one plan");
        let mut steps = self.steps.iter();
        loop {
            let data = bytes(out);
            data.reserve(steps.len() * 2 * WORD);
            // SAFETY: there is room for every step that is left, each initializes what it passes,
            // and `push_leaf` found a value of the gap's type at the offset.
            let left = unsafe {
                let mut end = data.as_mut_ptr().add(data.len());
                let left = loop {
                    let Some(step) = steps.next() else { break &None };
                    end.cast::<[u8; WORD]>().write(step.constant);
                    end = end.add(step.len);
                    let leaf = values.native().wrapping_add(step.offset);
                    let mut put = |bytes: &[u8]| {
                        end.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
                        end = end.add(bytes.len());
                    };
                    match &step.gap {
                        Gap::Nothing => {}
                        Gap::Bool => put(&[*leaf]),
                        Gap::F32 => put(&leaf.cast::<f32>().read().to_le_bytes()),
                        Gap::F64 => put(&leaf.cast::<f64>().read().to_le_bytes()),
                        Gap::Variant(it) => put(&[it.0[usize::from(*leaf)]]),
                        Gap::Handle if leaf.cast::<Option<Obj>>().read().is_none() => put(&[0]),
                        Gap::Container(is_empty) if is_empty(leaf) => put(&[0]),
                        _ => break &step.leaf,
                    }
                };
                data.set_len(end.offset_from_unsigned(data.as_ptr()));
                left
            };
            let Some((leaf, own)) = left else { return Ok(()) };
            write_leaf(out, *leaf, own)?;
        }
    }

    /// Reads the values from the `bytes` of `input`, and says whether those fit. If not, some may have been read.
    #[inline(always)]
    pub fn read<'b, R>(
        &self,
        values: &mut PropertiesMut<'_>,
        (input, bytes): (&mut R, impl Fn(&mut R) -> &mut &'b [u8]),
        mut read_leaf: impl FnMut(&mut R, ValueMut<'_>, &T) -> bool,
    ) -> bool {
        if values.as_ref().plan().id != self.plan {
            return false;
        }
        let (mut rest, native) = (*bytes(input), values.as_ref().native());
        for step in &self.steps {
            let given = rest.first_chunk().copied().unwrap_or_else(|| padded(rest));
            let word = u64::from_ne_bytes;
            if word(given) & word(step.mask) != word(step.constant)
                || rest.split_off(..step.len).is_none()
            {
                return false;
            }
            let leaf = native.wrapping_add(step.offset);
            // SAFETY: `push_leaf` found a value of the gap's type at the offset, each is given only
            // what is valid for it, and this borrow is exclusive.
            unsafe {
                match (&step.gap, rest) {
                    (Gap::Nothing, _) => {}
                    (Gap::Bool, [byte @ (0 | 1), after @ ..]) => (*leaf, rest) = (*byte, after),
                    (Gap::F32, _) if let Some((own, after)) = rest.split_first_chunk() => {
                        (*leaf.cast(), rest) = (f32::from_le_bytes(*own), after)
                    }
                    (Gap::F64, _) if let Some((own, after)) = rest.split_first_chunk() => {
                        (*leaf.cast(), rest) = (f64::from_le_bytes(*own), after)
                    }
                    (Gap::Variant(it), [byte, after @ ..])
                        if let Some(own) = it.1.get(usize::from(*byte)) =>
                    {
                        (*leaf, rest) = (*own, after)
                    }
                    (Gap::Handle, [0, after @ ..]) => (*leaf.cast(), rest) = (None::<Obj>, after),
                    (Gap::Container(is_empty), [0, after @ ..]) if is_empty(leaf) => rest = after,
                    _ => {
                        *bytes(input) = rest;
                        if !step
                            .leaf
                            .as_ref()
                            .is_some_and(|it| read_leaf(input, values.leaf_mut(it.0), &it.1))
                        {
                            return false;
                        }
                        rest = *bytes(input);
                    }
                }
            }
        }
        *bytes(input) = rest;
        true
    }
}

#[cold]
fn padded(bytes: &[u8]) -> [u8; WORD] {
    std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0))
}
