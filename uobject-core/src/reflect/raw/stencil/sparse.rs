//! Reads whichever of a class's leaves a file has.
//!
//! A package holds only an object's overrides, which differ from one object to the next, so here
//! the file's tags choose the steps. Each value is compared with the archetype's while it is at
//! hand, since one that equals it has to be pinned.

use super::{Constant, Gap, StencilLeaf, StencilReader, Step};
use crate::base::Obj;
use crate::reflect::{LeafSet, Plan, Properties, PropertiesMut};

/// A property, or a member of a struct in one, for [`SparseStencil::new`].
pub enum SparseMember<T> {
    /// A leaf.
    Leaf(StencilLeaf<T>),
    /// A struct, with its members in the file's order.
    Struct(Vec<Self>),
    /// One that the caller has to read by other means.
    Skipped,
}

enum Node<T> {
    /// A struct of nothing but `f32`s, such as a vector or a colour. These are most of a level's
    /// leaves. Each is native and among the first 64, and has its offset and its bit.
    Floats(Vec<(usize, u64)>),
    Leaf {
        step: Box<Step<T>>,
        position: usize,
        is_added: bool,
    },
    Struct(Vec<Self>),
    Skipped,
}

/// A file's layout for the leaves of one plan, of which an object may have any.
pub struct SparseStencil<T> {
    plan: u64,
    members: Vec<Node<T>>,
}

/// An object that a [`SparseStencil`] reads into.
pub struct SparseTarget<'a> {
    values: PropertiesMut<'a>,
    /// The object itself, unless the archetype has the same plan.
    archetype: Properties<'a>,
    /// The leaves that have been read, or begun.
    pub given: LeafSet,
    /// False if each of those surely differs from what the object inherits.
    pub may_inherit: bool,
}

impl<'a> SparseTarget<'a> {
    /// One that nothing has been read into yet. Without an archetype of its class, it may inherit anything.
    #[inline(always)]
    pub fn new(values: PropertiesMut<'a>, archetype: Option<Properties<'a>>) -> Self {
        let own = values.0;
        let archetype = archetype.filter(|it| std::ptr::eq(it.plan, own.plan));
        let (archetype, may_inherit) = (archetype.unwrap_or(own), archetype.is_none());
        Self { values, archetype, given: LeafSet::default(), may_inherit }
    }
}

impl<T> Node<T> {
    fn compile(plan: &Plan, members: Vec<SparseMember<T>>) -> Vec<Self> {
        let compile = |member| match member {
            SparseMember::Leaf(own) => {
                let (position, place) = (own.position, plan.leaves[own.position].place);
                let (constant, gap) = (Constant::default(), Gap::of(plan, &own));
                let (offset, is_added) = (place.offset as usize, place.part != 0);
                let step = Step { constant, gap, offset, leaf: Some(own) }.into();
                Self::Leaf { step, position, is_added }
            }
            SparseMember::Struct(members) => {
                let members = Self::compile(plan, members);
                let floats = members.iter().map(Self::as_float).collect::<Option<_>>();
                floats.map_or(Self::Struct(members), Self::Floats)
            }
            SparseMember::Skipped => Self::Skipped,
        };
        members.into_iter().map(compile).collect()
    }

    fn as_float(&self) -> Option<(usize, u64)> {
        let Self::Leaf { ref step, position: position @ ..64, is_added: false } = *self else {
            return None;
        };
        matches!(step.gap, Gap::F32).then_some((step.offset, 1 << position))
    }

    /// The target must have the plan that the nodes were compiled for.
    #[inline(never)]
    fn read_present<'b>(
        all: &[Self],
        target: &mut SparseTarget<'_>,
        bytes: &'b [u8],
        reader: &impl StencilReader<T>,
    ) -> Option<&'b [u8]> {
        reader.members(
            bytes,
            all.len(),
            #[inline(always)]
            |position, bytes| all.get(position)?.read(target, bytes, reader),
        )
    }

    #[inline(always)]
    fn read<'b>(
        &self,
        target: &mut SparseTarget<'_>,
        bytes: &'b [u8],
        reader: &impl StencilReader<T>,
    ) -> Option<&'b [u8]> {
        let SparseTarget { values, archetype, given, may_inherit } = target;
        match *self {
            // SAFETY: the node is for the plan that both have, and the target is borrowed exclusively.
            Self::Floats(ref floats) => unsafe {
                let (own, theirs) = (values.0.part(false), archetype.part(false));
                let (mut bits, mut has_equal) = (0, false);
                let rest = reader.members(
                    bytes,
                    floats.len(),
                    #[inline(always)]
                    |position, bytes| {
                        let (&(offset, bit), (number, rest)) =
                            (floats.get(position)?, bytes.split_first_chunk()?);
                        let number = u32::from_le_bytes(*number);
                        *own.add(offset).cast() = number;
                        has_equal |= number == *theirs.add(offset).cast();
                        bits |= bit;
                        Some(rest)
                    },
                );
                given.insert_first(bits);
                *may_inherit |= has_equal;
                rest
            },
            // SAFETY: as above.
            Self::Leaf { ref step, position, is_added } => unsafe {
                given.insert(position);
                let rest = step.read(&mut values.0.part(is_added), values, 0, bytes, reader)?;
                *may_inherit = *may_inherit || !step.differs(is_added, &values.0, archetype);
                Some(rest)
            },
            Self::Struct(ref members) => Self::read_present(members, target, bytes, reader),
            Self::Skipped => None,
        }
    }
}

impl<T> Step<T> {
    /// Where the archetype has a handle it says no, since that may stand for one of the object's own parts.
    ///
    /// # Safety
    /// The step must be for a leaf in this part of the plan that both have.
    #[inline(always)]
    unsafe fn differs(
        &self,
        is_added: bool,
        own: &Properties<'_>,
        archetype: &Properties<'_>,
    ) -> bool {
        let [mine, theirs] = [own, archetype].map(|of| of.part(is_added).wrapping_add(self.offset));
        // SAFETY: there is a value of the gap's type at the offset.
        unsafe {
            match self.gap {
                Gap::F32 | Gap::U32 => *mine.cast::<u32>() != *theirs.cast(),
                Gap::Variant(_) => *mine != *theirs,
                Gap::String => *mine.cast::<String>() != *theirs.cast::<String>(),
                Gap::Handle { can_be_empty: true, .. } => {
                    let [mine, theirs] = [mine, theirs].map(|it| *it.cast::<Option<Obj>>());
                    mine.is_some() && theirs.is_none()
                }
                _ => self.leaf.as_ref().is_some_and(|it| differs(own, archetype, it.position)),
            }
        }
    }
}

#[inline(never)]
fn differs(own: &Properties<'_>, archetype: &Properties<'_>, position: usize) -> bool {
    let (plan, leaf) = (own.plan, &own.plan.leaves[position]);
    let may_have_handle = plan.with_handles().contains(position) && !archetype.is_empty(leaf);
    !may_have_handle && !own.other_leaf_equal(archetype, position)
}

impl<T> SparseStencil<T> {
    /// For the properties that a file has for a class, in its order.
    pub fn new(plan: &Plan, properties: Vec<SparseMember<T>>) -> Self {
        Self { plan: plan.id, members: Node::compile(plan, properties) }
    }

    /// Reads the properties that are present at the start of `bytes`, and gives the bytes that are
    /// left. `None` if they do not fit, or one is skipped, though some may have been read.
    #[inline(always)]
    pub fn read<'b>(
        &self,
        target: &mut SparseTarget<'_>,
        bytes: &'b [u8],
        reader: &impl StencilReader<T>,
    ) -> Option<&'b [u8]> {
        let members = Some(&self.members).filter(|_| target.values.as_ref().plan.id == self.plan);
        Node::read_present(members?, target, bytes, reader)
    }

    /// The same for the value of one property.
    pub fn read_property<'b>(
        &self,
        position: usize,
        target: &mut SparseTarget<'_>,
        bytes: &'b [u8],
        reader: &impl StencilReader<T>,
    ) -> Option<&'b [u8]> {
        let own =
            self.members.get(position).filter(|_| target.values.as_ref().plan.id == self.plan);
        own?.read(target, bytes, reader)
    }
}
