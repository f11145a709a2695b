//! What is compiled once for each class.
//!
//! A class's properties are flattened into *leaves*: the values that are not themselves structs.
//! A leaf is the unit that is inherited, overridden and pinned, so a set of bits over the leaves
//! says all of that for an object. Construction, copying, comparing, duplicating, collecting,
//! saving and loading run the plan, and never look at a struct's descriptor for each object.

use super::IsEmpty;
use super::comparison::Comparison;
use crate::base::PropertyFlags;
use crate::reflect::{
    Field, Kind, LeafSet, ReferenceKind, Scalar, Type, ValueMut, ValueRef, find_field,
};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

/// A box may hold its own type, which would give leaves without end.
const DEEPEST_STRUCT: usize = 64;
/// A longer array stays whole, so that the collector can scan it in slices.
const LONGEST_FLAT_ARRAY: usize = 16;

/// How a leaf is reached, copied and compared.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Op {
    /// It is nothing but its bytes.
    Bytes,
    /// An `Option<Obj>` or a `WeakObj`, which is also nothing but its bytes.
    Handle {
        is_strong: bool,
    },
    String,
    /// Its descriptor says.
    Described,
    /// It lies behind a `Box`, so it has no offset in the object.
    Boxed,
}

impl Op {
    #[inline(always)]
    pub(super) fn is_bytes(self) -> bool {
        matches!(self, Self::Bytes | Self::Handle { .. })
    }
}

/// Where a value is. Part 0 is the native struct, and part 1 has the properties added at run time.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub(super) part: u8,
    pub(super) offset: u32,
    pub(super) size: u32,
}

/// A property, or a member of a struct in one, that is not itself a struct.
pub struct Leaf {
    pub(super) op: Op,
    pub(super) place: Span,
    pub(super) is_empty: Option<IsEmpty>,
    pub(super) ty: Type,
    flags: PropertyFlags,
    property: u32,
    members: Box<[usize]>,
}

impl Leaf {
    /// The position of its property in the class.
    #[inline]
    pub fn property(&self) -> usize {
        self.property as usize
    }

    /// The positions of the struct members that lead to it from the property.
    pub fn members(&self) -> &[usize] {
        &self.members
    }

    /// The specifiers of the property and of those members.
    #[inline]
    pub fn flags(&self) -> PropertyFlags {
        self.flags
    }

    /// Its type.
    pub fn ty(&self) -> &Type {
        &self.ty
    }

    /// This leaf in a value of its property.
    #[inline(never)]
    pub fn within<'a>(&self, value: ValueRef<'a>) -> ValueRef<'a> {
        self.members.iter().fold(value, |value, &index| value.member_at(index).expect("a member"))
    }

    /// As [`within`](Self::within), to change it.
    #[inline(never)]
    pub fn within_mut<'a>(&self, value: ValueMut<'a>) -> ValueMut<'a> {
        self.members.iter().fold(value, |value, &index| value.member_at(index).expect("a member"))
    }
}

/// Some of the leaves, arranged for copying and comparing them all.
#[derive(Default)]
pub(super) struct Steps {
    /// Adjacent leaves that are only bytes.
    pub(super) runs: Vec<Span>,
    pub(super) others: Vec<u32>,
}

impl Steps {
    fn new(leaves: &[Leaf], is_wanted: impl Fn(&Leaf) -> bool) -> Self {
        let mut steps = Self::default();
        for (leaf, index) in leaves.iter().zip(0..).filter(|it| is_wanted(it.0)) {
            if leaf.op.is_bytes() { steps.runs.push(leaf.place) } else { steps.others.push(index) }
        }
        steps.runs.sort_by_key(|place| (place.part, place.offset));
        steps.runs.dedup_by(|next, run| {
            let is_adjacent = (run.part, run.offset + run.size) == (next.part, next.offset);
            run.size += if is_adjacent { next.size } else { 0 };
            is_adjacent
        });
        steps
    }
}

/// A class's properties, flattened into leaves. A subclass has its parent's leaves first, in the
/// same order.
#[derive(Default)]
pub struct Plan {
    /// No other plan in the process has it.
    pub(super) id: u64,
    /// Each with its offset in its own part.
    pub(super) fields: Vec<Field>,
    pub(super) native_count: usize,
    added: Option<Type>,
    pub(super) leaves: Vec<Leaf>,
    pub(super) copy: Steps,
    pub(super) duplicate: Steps,
    /// Those that a save game holds.
    pub(super) game_state: Steps,
    has_converted_game_state: bool,
    pub(super) comparison: Comparison,
    all: LeafSet,
    with_handles: LeafSet,
    with_named_targets: LeafSet,
    with_transient_parts: LeafSet,
    /// The offsets and positions of the native leaves that are nothing but a handle.
    pub(super) plain_handles: Vec<(u32, u32)>,
    /// The other leaves that can hold a handle.
    pub(super) other_handles: Vec<u32>,
    /// The offsets of the strong references in the native struct that are in no container.
    pub(crate) direct: Vec<u32>,
    /// The leaves that can hold any other handle.
    pub(super) indirect: Vec<u32>,
}

/// Adds the offsets of the handles in a value of `ty`. False unless all are strong and in no container.
fn find_direct(ty: &Type, offset: usize, found: &mut Vec<u32>) -> bool {
    match ty.kind() {
        Kind::Reference(reference) if reference.kind == ReferenceKind::Strong => {
            found.push(offset as u32)
        }
        _ if !ty.holds_handles() => {}
        Kind::Struct(members) | Kind::Tuple(members) => {
            return (members.fields().iter())
                .all(|field| find_direct(field.ty(), offset + field.offset(), found));
        }
        Kind::Array(element, len @ ..=LONGEST_FLAT_ARRAY) if ty.is_native() => {
            let element = element.ty();
            return (0..*len)
                .all(|index| find_direct(element, offset + index * element.size(), found));
        }
        _ => return false,
    }
    true
}

impl Plan {
    /// The fields must have their offsets in one native class.
    pub(super) fn new(mut fields: Vec<Field>, added: Option<Type>) -> Self {
        let native_count = fields.len();
        fields.extend(added.iter().flat_map(Type::fields).cloned());
        static COUNT: AtomicU64 = AtomicU64::new(1);
        let mut plan = Self {
            id: COUNT.fetch_add(1, Ordering::Relaxed),
            native_count,
            added,
            ..Self::default()
        };
        for (property, field) in fields.iter().enumerate() {
            plan.flatten(property, field, Some(0), PropertyFlags::empty(), &mut Vec::new());
        }
        for (index, leaf) in plan.leaves.iter().enumerate() {
            plan.all.insert(index);
            let Span { part, offset, .. } = leaf.place;
            plan.comparison.add(leaf, index);
            if leaf.flags.intersects(PropertyFlags::NOT_DUPLICATED)
                || leaf.ty.holds_members_with(PropertyFlags::NOT_DUPLICATED)
            {
                plan.with_transient_parts.insert(index);
            }
            if leaf.ty.holds_named_targets() {
                plan.with_named_targets.insert(index);
            }
            if leaf.ty.holds_handles() {
                plan.with_handles.insert(index);
                match leaf.op {
                    Op::Handle { .. } if part == 0 => {
                        plan.plain_handles.push((offset, index as u32))
                    }
                    _ => plan.other_handles.push(index as u32),
                }
                let before = plan.direct.len();
                let is_native = leaf.place.part == 0 && leaf.op != Op::Boxed;
                if !(is_native
                    && find_direct(&leaf.ty, leaf.place.offset as usize, &mut plan.direct))
                {
                    plan.direct.truncate(before);
                    plan.indirect.push(index as u32);
                }
            }
        }
        plan.copy = Steps::new(&plan.leaves, |_| true);
        plan.duplicate =
            Steps::new(&plan.leaves, |it| !it.flags.intersects(PropertyFlags::NOT_DUPLICATED));
        plan.game_state = Steps::new(&plan.leaves, |leaf| {
            fields[leaf.property()].flags().contains(PropertyFlags::SAVE_GAME)
                && !leaf.flags.intersects(PropertyFlags::TRANSIENT | PropertyFlags::DEPRECATED)
        });
        let is_converted = |ty: &Type| matches!(ty.kind(), Kind::Proxy(_) | Kind::Instanced);
        plan.has_converted_game_state = (plan.game_state.others.iter())
            .any(|&leaf| plan.leaves[leaf as usize].ty.contains(&is_converted));
        Self { fields, ..plan }
    }

    /// Adds the leaves of a field whose owner is at `base`, or behind a box.
    fn flatten(
        &mut self,
        property: usize,
        field: &Field,
        base: Option<usize>,
        flags: PropertyFlags,
        members: &mut Vec<usize>,
    ) {
        let (ty, offset, flags) =
            (field.ty(), base.map(|base| base + field.offset()), flags | field.flags());
        if matches!(ty.unboxed().kind(), Kind::Struct(_) | Kind::Tuple(_))
            && members.len() < DEEPEST_STRUCT
        {
            let offset = offset.filter(|_| !matches!(ty.kind(), Kind::Boxed(_)));
            for (index, member) in ty.unboxed().fields().iter().enumerate() {
                members.push(index);
                self.flatten(property, member, offset, flags, members);
                members.pop();
            }
            return;
        }
        let op = match ty.kind() {
            _ if offset.is_none() => Op::Boxed,
            Kind::Reference(reference)
                if matches!(reference.kind, ReferenceKind::Strong | ReferenceKind::Weak) =>
            {
                Op::Handle { is_strong: reference.kind.is_strong() }
            }
            Kind::Scalar(Scalar::String) => Op::String,
            _ if ty.info().is_plain() => Op::Bytes,
            _ => Op::Described,
        };
        let narrow = |bytes: usize| u32::try_from(bytes).expect("a class is smaller than 4 GiB");
        let (part, offset) = (u8::from(property >= self.native_count), offset.unwrap_or(0));
        self.leaves.push(Leaf {
            op,
            place: Span {
                part,
                offset: narrow(offset),
                size: narrow(offset + ty.size()) - narrow(offset),
            },
            is_empty: ty.info().is_empty.filter(|_| op == Op::Described),
            ty: ty.clone(),
            flags,
            property: property as u32,
            members: members[..].into(),
        });
    }

    /// The struct of the properties that were added at run time.
    pub(crate) fn added(&self) -> Option<&Type> {
        self.added.as_ref()
    }

    /// The properties, the inherited ones first.
    #[inline]
    pub fn properties(&self) -> &[Field] {
        &self.fields
    }

    /// The leaves, in the order of the properties and their members.
    #[inline]
    pub fn leaves(&self) -> &[Leaf] {
        &self.leaves
    }

    /// Whether a save game holds any leaf.
    #[inline]
    pub fn has_game_state(&self) -> bool {
        !(self.game_state.runs.is_empty() && self.game_state.others.is_empty())
    }

    /// Whether one of those can lie behind a proxy. Reading it then runs the user's code, and it
    /// can change without a write.
    #[inline]
    pub fn has_converted_game_state(&self) -> bool {
        self.has_converted_game_state
    }

    /// Every leaf.
    #[inline]
    pub fn all(&self) -> &LeafSet {
        &self.all
    }

    /// The leaves that can hold a strong or weak handle.
    #[inline]
    pub fn with_handles(&self) -> &LeafSet {
        &self.with_handles
    }

    /// The leaves that can hold a soft or lazy reference.
    #[inline]
    pub fn with_named_targets(&self) -> &LeafSet {
        &self.with_named_targets
    }

    /// The leaves that a duplicate does not take from its source, or not whole.
    pub(crate) fn with_transient_parts(&self) -> &LeafSet {
        &self.with_transient_parts
    }

    /// Whether a handle can be anywhere but at one of the offsets in `direct`.
    #[inline]
    pub(crate) fn has_indirect(&self) -> bool {
        !self.indirect.is_empty()
    }

    /// The position of the first leaf of this property, or of a later one.
    #[inline]
    pub fn first_leaf(&self, property: usize) -> usize {
        self.leaves.partition_point(|leaf| leaf.property() < property)
    }

    /// The leaves of a property, or of the struct member that `members` leads to.
    pub fn leaves_of(&self, property: usize, members: &[usize]) -> Range<usize> {
        let start = self
            .leaves
            .partition_point(|leaf| (leaf.property(), leaf.members()) < (property, members));
        let is_inside =
            |leaf: &Leaf| leaf.property() == property && leaf.members.starts_with(members);
        start..start + self.leaves[start..].partition_point(is_inside)
    }

    /// The leaves of a property, as a set.
    pub fn leaf_set_of(&self, property: usize) -> LeafSet {
        self.leaves_of(property, &[]).collect()
    }

    /// The property and the members that lead to a leaf.
    pub fn fields_to(&self, leaf: usize) -> impl Iterator<Item = &Field> {
        let (leaf, mut members) = (&self.leaves[leaf], self.leaves[leaf].members.iter());
        let property = self.fields.get(leaf.property());
        std::iter::successors(property, move |field| {
            field.ty().unboxed().fields().get(*members.next()?)
        })
    }

    /// A leaf's path, such as `transform.translation.x`.
    pub fn path_of(&self, leaf: usize) -> String {
        self.fields_to(leaf).map(|field| field.name().as_str()).collect::<Vec<_>>().join(".")
    }

    /// The leaves that stand for one of another plan, found by name.
    pub(crate) fn counterparts(&self, other: &Plan, leaf: usize) -> Range<usize> {
        let mut fields = &self.fields[..];
        let positions = other.fields_to(leaf).map(|theirs| {
            let position = find_field(fields, theirs.name())?;
            fields = fields[position].ty().unboxed().fields();
            Some(position)
        });
        positions
            .collect::<Option<Vec<_>>>()
            .map_or(0..0, |path| self.leaves_of(path[0], &path[1..]))
    }
}
