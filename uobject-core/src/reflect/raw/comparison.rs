//! Compares the properties of two objects.
//!
//! Saving a level compares every object with its archetype, so a plan lists its commonest
//! leaves by how they are compared, and each list is one tight loop.

use super::{Op, Steps};
use crate::base::{Obj, Slot, bytes_equal, slots_in};
use crate::reflect::{Edge, Leaf, LeafSet, Properties};

/// Leaves that are compared in the same way: native ones, among the first 64.
#[derive(Default)]
struct Alike {
    bits: u64,
    /// Each one's bit and offset.
    places: Vec<(u64, usize)>,
}

/// The commonest leaves, arranged for finding those that differ.
#[derive(Default)]
pub(super) struct Comparison {
    /// Those that are only 1, 4 and 8 bytes, and no handle.
    by_size: [Alike; 3],
    strings: Alike,
    handles: Alike,
    /// The bits of all these.
    covered: u64,
}

impl Comparison {
    pub(super) fn add(&mut self, leaf: &Leaf, index: usize) {
        let alike = match (leaf.op, [1, 4, 8].iter().position(|&it| it == leaf.place.size)) {
            _ if index >= 64 || leaf.place.part != 0 => return,
            (Op::Handle { .. }, _) => &mut self.handles,
            (Op::String, _) => &mut self.strings,
            (Op::Bytes, Some(size)) if !leaf.ty.holds_handles() => &mut self.by_size[size],
            _ => return,
        };
        alike.places.push((1 << index, leaf.place.offset as usize));
        alike.bits |= 1 << index;
        self.covered |= 1 << index;
    }
}

/// The leaves from `start` on that pass `test`, with those of the first 64 whose `bits` are set.
#[inline(never)]
fn filtered(leaves: &LeafSet, start: usize, bits: u64, test: impl Fn(usize) -> bool) -> LeafSet {
    let mut found = LeafSet::of_first(bits);
    found.extend(leaves.iter().filter(|&leaf| leaf >= start && test(leaf)));
    found
}

impl Properties<'_> {
    /// Both must have the same plan.
    #[inline(always)]
    pub(super) fn other_leaf_equal(&self, other: &Self, index: usize) -> bool {
        let leaf = &self.plan.leaves[index];
        if leaf.op == Op::String {
            // SAFETY: both have a `String` there.
            let text =
                |of: &Self| unsafe { of.address_of(leaf).cast::<String>().as_ref().as_bytes() };
            return bytes_equal(text(self), text(other));
        }
        match (self.is_empty(leaf), other.is_empty(leaf)) {
            (false, false) => self.leaf(index) == other.leaf(index),
            (mine, theirs) => mine == theirs,
        }
    }

    /// Whether the first `count` properties, which the classes must have in common, are equal.
    #[inline(always)]
    pub(crate) fn equal(self, other: Properties<'_>, count: usize) -> bool {
        if !std::ptr::eq(self.plan, other.plan) || count != self.plan.fields.len() {
            return self.equal_by_value(other, count);
        }
        let Steps { runs, others } = &self.plan.copy;
        // SAFETY: both have the plan of these runs.
        runs.iter().all(|&run| unsafe { bytes_equal(self.bytes(run), other.bytes(run)) })
            && others.iter().all(|&leaf| self.other_leaf_equal(&other, leaf as usize))
    }

    #[inline(never)]
    fn equal_by_value(self, other: Properties<'_>, count: usize) -> bool {
        (0..count).all(|property| self.get(property) == other.get(property))
    }

    /// Gives the bits of the leaves for which `differ` holds. It may leave out those that are not `wanted`.
    ///
    /// # Safety
    /// Both must have the plan that lists those leaves as values of the type `T`.
    #[inline(always)]
    unsafe fn compare<T>(
        self,
        other: Self,
        (leaves, wanted): (&Alike, u64),
        differ: impl Fn(u64, &T, &T) -> bool,
    ) -> u64 {
        let mut found = 0;
        if leaves.bits & wanted != 0 {
            for &(bit, offset) in &leaves.places {
                // SAFETY: both have a `T` at the offset.
                let [own, theirs] =
                    [self, other].map(|of| unsafe { of.address(false, offset).cast().as_ref() });
                found |= if differ(bit, own, theirs) { bit } else { 0 };
            }
        }
        found
    }

    /// The leaves in `among` that differ. The two classes must have those in common. For a leaf in
    /// which `other` has a handle, `reference_differs` decides. It is given the first, and this
    /// object's if the leaf is nothing but a reference.
    #[inline(always)]
    pub(crate) fn differences(
        self,
        other: Self,
        among: &LeafSet,
        reference_differs: impl Fn(usize, Option<Obj>, Edge) -> bool + Copy,
    ) -> LeafSet {
        let by_value = move |leaf| self.differ_by_value(other, leaf, reference_differs);
        if !std::ptr::eq(self.plan, other.plan) {
            return filtered(among, 0, 0, by_value);
        }
        let Comparison { by_size: [bytes, words, longs], strings, handles, covered } =
            &self.plan.comparison;
        let wanted = among.first_word();
        // SAFETY: the lists are those of the plan that both have.
        let mut found = wanted
            & unsafe {
                self.compare::<u8>(other, (bytes, wanted), |_, a, b| a != b)
                    | self.compare::<[u8; 4]>(other, (words, wanted), |_, a, b| a != b)
                    | self.compare::<[u8; 8]>(other, (longs, wanted), |_, a, b| a != b)
                    | self.compare::<String>(other, (strings, wanted), |_, a, b| a != b)
                    | self.compare::<Option<Obj>>(
                        other,
                        (handles, wanted),
                        #[inline(always)]
                        |bit, &own, theirs| {
                            let leaf = bit.trailing_zeros();
                            let Some(theirs) = *theirs else { return own.is_some() };
                            bit & wanted != 0
                                && reference_differs(leaf as usize, own, self.edge(leaf, theirs))
                        },
                    )
            };
        for index in slots_in(0, wanted & !covered).map(Slot::index) {
            let leaf = &self.plan.leaves[index];
            let differs = if other.is_empty(leaf) { !self.is_empty(leaf) } else { by_value(index) };
            found |= u64::from(differs) << index;
        }
        match among.is_long() {
            true => filtered(among, 64, found, by_value),
            false => LeafSet::of_first(found),
        }
    }

    #[inline(never)]
    fn differ_by_value(
        self,
        other: Self,
        leaf: usize,
        reference_differs: impl Fn(usize, Option<Obj>, Edge) -> bool,
    ) -> bool {
        let (theirs, mut first) = (other.leaf(leaf), None);
        if other.plan.with_handles().contains(leaf) {
            let flags = other.plan.leaves[leaf].flags();
            theirs.visit_handles(flags, &mut |edge| _ = first.get_or_insert(edge));
        }
        first.map_or_else(
            || self.leaf(leaf) != theirs,
            |edge| reference_differs(leaf, self.handle(leaf).flatten(), edge),
        )
    }
}
