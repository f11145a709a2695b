//! One flat list of steps that writes or reads the leaves of an object, or of a value in a container.
//!
//! Each step is a few constant bytes and then a leaf. Numbers, short strings, references and empty
//! values are most of a level, and are handled in the loop. A container or an enum runs the stencils
//! of its parts, and the caller is asked for the rest. A stencil only says whether it has succeeded:
//! after a failure the caller takes the slower way of an encoder or decoder, which names the cause.
//! Where only the file can tell which leaves an object has, a [`SparseStencil`] runs the same steps.

mod read;
mod record;
mod sparse;
mod write;

pub use {read::*, sparse::*, write::*};

use super::{Form, IsEmpty, Op};
use crate::reflect::{Field, Kind, OwnedValue, Plan, Type, ViewMut};
use record::{RECORD_BYTES, Record};
use std::any::TypeId;
use std::sync::Arc;

/// A step has at most this many constant bytes.
const WORD: usize = 8;

/// For a `bool` or a simple enum: the stored byte of each value, and the value of each stored byte.
struct Variants([u8; 256], Vec<u8>);

impl Variants {
    /// Takes the values in the order of their stored bytes.
    fn new(values: Vec<u8>) -> Box<Self> {
        let mut stored = [0; 256];
        values.iter().zip(0..).for_each(|(&value, byte)| stored[usize::from(value)] = byte);
        Self(stored, values).into()
    }

    #[inline(always)]
    fn stored(&self, value: u8) -> u8 {
        self.0[usize::from(value)]
    }

    #[inline(always)]
    fn value(&self, stored: u8) -> Option<u8> {
        self.1.get(usize::from(stored)).copied()
    }
}

#[repr(u8)]
enum Gap {
    Nothing,
    /// The later offsets are in the properties that were added at run time, or no longer are.
    Part {
        is_added: bool,
    },
    /// Several leaves, which have offsets of their own.
    Record(Box<Record>),
    F32,
    F64,
    U32,
    /// An integer of this many bytes.
    Int {
        size: u8,
        is_signed: bool,
    },
    String,
    Variant(Box<Variants>),
    /// A strong or weak reference, or a bare `Obj`.
    Handle {
        is_strong: bool,
        can_be_empty: bool,
    },
    Container(IsEmpty),
    Other,
}

impl Gap {
    fn of<T>(plan: &Plan, own: &StencilLeaf<T>) -> Self {
        let leaf = &plan.leaves[own.position];
        let int = |is_signed| Self::Int { size: leaf.ty.size() as u8, is_signed };
        match (leaf.ty.form(), own.parts.as_deref()) {
            _ if leaf.op == Op::Boxed => Self::Other,
            (Form::Bool, _) => Self::Variant(Variants::new(vec![0, 1])),
            (Form::F32, _) => Self::F32,
            (Form::F64, _) => Self::F64,
            (Form::U32, _) => Self::U32,
            (Form::U8 | Form::U16 | Form::U64 | Form::Usize, _) => int(false),
            (Form::I8 | Form::I16 | Form::I32 | Form::I64 | Form::Isize, _) => int(true),
            (Form::String, _) => Self::String,
            (Form::Enum, Some(PartStencils::Variants { numbers, .. })) if leaf.op == Op::Bytes => {
                variants(&leaf.ty, numbers).map_or(Self::Other, Self::Variant)
            }
            (Form::Handle, _) => Self::Handle {
                is_strong: leaf.op == Op::Handle { is_strong: true },
                can_be_empty: true,
            },
            (Form::Element, _) => Self::Handle { is_strong: true, can_be_empty: false },
            // An empty one is not stored as 0, since a file has its own order of variants.
            (Form::Enum, _) => Self::Other,
            _ => leaf.is_empty.map_or(Self::Other, Self::Container),
        }
    }
}

/// A few bytes that stand in every value.
#[derive(Default)]
struct Constant {
    /// Both are zero past `len`.
    bytes: [u8; WORD],
    mask: [u8; WORD],
    len: u8,
}

struct Step<T> {
    constant: Constant,
    gap: Gap,
    offset: usize,
    leaf: Option<StencilLeaf<T>>,
}

impl<T> Step<T> {
    /// Makes one record of its own leaf and the next, if it can. It gives back one that does not fit.
    fn join(&mut self, before: &Constant, next: Gap, offset: usize) -> Result<(), Gap> {
        if let [Gap::F32 | Gap::Variant(_), Gap::F32 | Gap::Variant(_)] = [&self.gap, &next] {
            let first = std::mem::replace(&mut self.gap, Gap::Record(Record::new()));
            assert!(self.join(&Constant::default(), first, self.offset).is_ok(), "it is empty");
        }
        match &mut self.gap {
            Gap::Record(record) => record.push(before, next, offset),
            _ => Err(next),
        }
    }
}

/// A leaf, with what its file's format knows of it.
pub struct StencilLeaf<T> {
    /// Its position in the plan.
    pub position: usize,
    /// How many structs it lies in.
    pub depth: usize,
    /// Is given back with each value that the stencil leaves to the caller.
    pub codec: T,
    /// For a container or an enum.
    pub parts: Option<Arc<PartStencils<T>>>,
}

/// The stencils for what is inside a container or an enum.
pub enum PartStencils<T> {
    /// That of an option's value, or of a list's or set's elements.
    Inner(ValueStencil<T>),
    /// Those of a map's keys and values.
    Entries(ValueStencil<T>, ValueStencil<T>),
    /// For an enum.
    Variants {
        /// The number that stands for each variant.
        numbers: Vec<usize>,
        /// By that number: the variant's position, and its members with theirs.
        stored: Vec<(usize, MemberStencils<T>)>,
    },
}

/// The members of a variant in the file's order, each with its position in the variant.
pub type MemberStencils<T> = Vec<(usize, ValueStencil<T>)>;

/// A file's layout for some leaves of one plan.
///
/// A float stands in it little-endian, a `bool` as 0 or 1, and an integer as a varint, zigzagged if it
/// is signed. A string or a container follows its length, an option's value a 1, and a variant's
/// members its number. A reference is a number too. An empty reference or option is 0.
pub struct Stencil<T> {
    plan: u64,
    steps: Vec<Step<T>>,
    /// What follows the last step.
    end: Constant,
    /// The most bytes that one run of the writing loop takes.
    room: usize,
    is_in_added: bool,
}

/// A stencil for the whole of a value, which its plan has as its one property.
pub struct ValueStencil<T> {
    plan: Box<Plan>,
    ty: Type,
    /// That of `ty`, if it is a Rust type.
    id: Option<TypeId>,
    stencil: Stencil<T>,
}

impl<T> ValueStencil<T> {
    /// `compile` is given the plan of `ty`.
    pub fn new(ty: &Type, compile: impl FnOnce(&Plan) -> Stencil<T>) -> Self {
        let plan = Box::new(Plan::new(vec![Field::new("", ty.unboxed().clone())], None));
        let stencil = compile(&plan);
        assert!(stencil.plan == plan.id, "a stencil serves one plan");
        let ty = ty.unboxed().clone();
        Self { plan, id: ty.is_native().then_some(ty.info().id), ty, stencil }
    }

    #[inline(always)]
    fn serves(&self, ty: &Type) -> bool {
        self.id.map_or_else(|| self.ty.is_same(ty), |id| id == ty.info().id)
    }
}

/// `None` unless the enum is one byte, and each of its variants is stored as one.
fn variants(ty: &Type, numbers: &[usize]) -> Option<Box<Variants>> {
    let Kind::Enum(own) = ty.kind() else { return None };
    let (mut value, count) = (OwnedValue::default_of(ty), own.variants().len());
    let bytes = (0..count).map(|index| {
        let ViewMut::Enum(mut variant) = value.as_mut().view() else { return None };
        variant.select(index);
        let stored = u8::try_from(*numbers.get(index)?).ok().filter(|&it| it < 0x80)?;
        value.as_ref().plain_bytes().map(|it| (stored, it[0]))
    });
    let mut pairs: Vec<_> = bytes.collect::<Option<_>>()?;
    pairs.sort_unstable();
    let is_dense = pairs.iter().zip(0..).all(|(it, position)| it.0 == position);
    is_dense.then(|| Variants::new(pairs.iter().map(|it| it.1).collect()))
}

impl<T> Stencil<T> {
    /// An empty one, for the objects or values that have this plan.
    pub fn new(plan: &Plan) -> Self {
        Self {
            plan: plan.id,
            steps: Vec::new(),
            end: Constant::default(),
            room: WORD,
            is_in_added: false,
        }
    }

    /// Adds constant bytes.
    pub fn push_bytes(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            if usize::from(self.end.len) == WORD {
                self.push_step(Gap::Nothing, 0, None);
            }
            let at = usize::from(self.end.len);
            (self.end.bytes[at], self.end.mask[at]) = (byte, u8::MAX);
            self.end.len += 1;
        }
    }

    fn push_step(&mut self, gap: Gap, offset: usize, leaf: Option<StencilLeaf<T>>) {
        self.steps.push(Step { constant: std::mem::take(&mut self.end), gap, offset, leaf });
        self.room += STEP_BYTES;
    }

    /// Adds a leaf.
    pub fn push_leaf(&mut self, plan: &Plan, own: StencilLeaf<T>) {
        assert!(plan.id == self.plan, "a stencil serves one plan");
        let leaf = &plan.leaves[own.position];
        let is_added = leaf.place.part != 0;
        if std::mem::replace(&mut self.is_in_added, is_added) != is_added {
            self.push_step(Gap::Part { is_added }, 0, None);
        }
        let (gap, offset) = (Gap::of(plan, &own), leaf.place.offset as usize);
        let joined = match self.steps.last_mut() {
            Some(last) => last.join(&self.end, gap, offset),
            None => Err(gap),
        };
        match joined {
            Ok(()) => self.end = Constant::default(),
            Err(gap) => self.push_step(gap, offset, Some(own)),
        }
    }
}
