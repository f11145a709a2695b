//! The properties of one object, reached through its class's plan.

use super::{Alike, Comparison, Op, Span, Steps, copy_bytes};
use crate::base::{Obj, Slot, bytes_equal, slots_in};
use crate::reflect::{Edge, Leaf, LeafSet, Plan, ValueMut, ValueRef, assign_text};
use std::hash::Hasher;
use std::marker::PhantomData;
use std::ptr::NonNull;

/// A shared borrow of all the properties of one object.
#[derive(Clone, Copy)]
pub struct Properties<'a> {
    /// The native struct, and the struct of the properties that were added at run time.
    parts: [NonNull<u8>; 2],
    plan: &'a Plan,
}

/// An exclusive borrow of all the properties of one object.
pub struct PropertiesMut<'a>(Properties<'a>, PhantomData<&'a mut u8>);

/// The leaves from `start` on that pass `test`, with those of the first 64 whose `bits` are set.
#[inline(never)]
fn filtered(leaves: &LeafSet, start: usize, bits: u64, test: impl Fn(usize) -> bool) -> LeafSet {
    let mut found = LeafSet::of_first(bits);
    found.extend(leaves.iter().filter(|&leaf| leaf >= start && test(leaf)));
    found
}

impl<'a> Properties<'a> {
    /// # Safety
    /// `native` must hold an object of the plan's native class, and `added` a value of its added
    /// struct if it has one. Both must stay shared for `'a`.
    #[inline(always)]
    pub(crate) unsafe fn at(native: NonNull<u8>, added: NonNull<u8>, plan: &'a Plan) -> Self {
        Self { parts: [native, added], plan }
    }

    /// The plan of the object's class.
    #[inline]
    pub fn plan(self) -> &'a Plan {
        self.plan
    }

    #[inline(always)]
    pub(super) fn part(self, is_added: bool) -> *mut u8 {
        self.address(is_added, 0).as_ptr()
    }

    #[inline(always)]
    fn address(&self, part: bool, offset: usize) -> NonNull<u8> {
        // SAFETY: callers pass offsets from the plan, which lie within their part.
        unsafe { if part { self.parts[1] } else { self.parts[0] }.add(offset) }
    }

    /// # Safety
    /// `place` must be a run or a leaf of the plan that is nothing but its bytes.
    #[inline(always)]
    unsafe fn bytes(&self, place: Span) -> &'a [u8] {
        let start = self.address(place.part != 0, place.offset as usize);
        // SAFETY: such values have no padding.
        unsafe { std::slice::from_raw_parts(start.as_ptr(), place.size as usize) }
    }

    #[inline(always)]
    fn address_of(&self, leaf: &Leaf) -> NonNull<u8> {
        self.address(leaf.place.part != 0, leaf.place.offset as usize)
    }

    /// The property at this position in the class.
    #[inline(always)]
    pub fn get(self, property: usize) -> ValueRef<'a> {
        let (field, is_added) = (&self.plan.fields[property], property >= self.plan.native_count);
        // SAFETY: the plan vouches for the offset and type.
        unsafe { ValueRef::at(self.address(is_added, field.offset()), field.ty()) }
    }

    /// Every property, the inherited ones first.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = ValueRef<'a>> {
        (0..self.plan.fields.len()).map(move |property| self.get(property))
    }

    /// The leaf at this position in the plan.
    #[inline(always)]
    pub fn leaf(self, leaf: usize) -> ValueRef<'a> {
        match &self.plan.leaves[leaf] {
            leaf if leaf.op == Op::Boxed => leaf.within(self.get(leaf.property())),
            // SAFETY: the plan vouches for the offset and type.
            leaf => unsafe { ValueRef::at(self.address_of(leaf), &leaf.ty) },
        }
    }

    /// Whether the leaf is an empty container or option, as far as a quick look shows.
    #[inline(always)]
    fn is_empty(&self, leaf: &Leaf) -> bool {
        // SAFETY: the function is that of the type at this offset.
        leaf.is_empty.is_some_and(|is_empty| unsafe { is_empty(self.address_of(leaf).as_ptr()) })
    }

    /// Both must have the same plan.
    #[inline(always)]
    fn other_leaf_equal(&self, other: &Self, index: usize) -> bool {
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

    /// Feeds the `save_game` values to `hasher`.
    #[inline(always)]
    pub(crate) fn hash_game_state<H: Hasher + Clone>(self, hasher: &mut H) {
        let Steps { runs, others } = &self.plan.game_state;
        // SAFETY: these runs are of this plan.
        runs.iter().for_each(|&run| hasher.write(unsafe { self.bytes(run) }));
        for &leaf in others.iter().filter(|&&it| !self.is_empty(&self.plan.leaves[it as usize])) {
            hasher.write_u32(leaf);
            self.leaf(leaf as usize).feed(hasher);
        }
    }

    /// The handle in a leaf that is nothing but a strong or weak reference.
    #[inline(always)]
    pub(crate) fn handle(self, leaf: usize) -> Option<Option<Obj>> {
        let leaf = &self.plan.leaves[leaf];
        // SAFETY: such a leaf is an `Option<Obj>`.
        matches!(leaf.op, Op::Handle { .. }).then(|| unsafe { self.address_of(leaf).cast().read() })
    }

    /// Visits each handle in the given leaves, with the position of its leaf.
    #[inline(always)]
    pub fn visit_handles(self, leaves: &LeafSet, mut visit: impl FnMut(usize, Edge)) {
        for &(offset, index) in &self.plan.plain_handles {
            // SAFETY: the plan vouches for the offset, and such a leaf is an `Option<Obj>`.
            let handle =
                unsafe { self.address(false, offset as usize).cast::<Option<Obj>>().read() };
            if let Some(target) = handle.filter(|_| leaves.contains(index as usize)) {
                visit(index as usize, self.edge(index, target));
            }
        }
        for index in self.plan.other_handles.iter().map(|&index| index as usize) {
            let leaf = &self.plan.leaves[index];
            if leaves.contains(index) && !self.is_empty(leaf) {
                self.leaf(index).visit_handles(leaf.flags(), &mut |edge| visit(index, edge));
            }
        }
    }

    /// The leaves that hold a handle which `is_target` accepts.
    pub fn leaves_referring_to(self, is_target: impl Fn(Obj) -> bool) -> LeafSet {
        let mut leaves = LeafSet::default();
        self.visit_handles(self.plan().with_handles(), |leaf, edge| {
            leaves.extend(is_target(edge.target).then_some(leaf))
        });
        leaves
    }

    #[inline(always)]
    fn edge(self, leaf: u32, target: Obj) -> Edge {
        let leaf = &self.plan.leaves[leaf as usize];
        Edge { target, is_strong: leaf.op == Op::Handle { is_strong: true }, flags: leaf.flags() }
    }

    /// Visits the values that may hold a handle which the plan's direct offsets leave out.
    #[inline]
    pub(crate) fn visit_indirect(self, mut visit: impl FnMut(ValueRef<'a>)) {
        for &index in &self.plan.indirect {
            if !self.is_empty(&self.plan.leaves[index as usize]) {
                visit(self.leaf(index as usize));
            }
        }
    }
}

impl<'a> PropertiesMut<'a> {
    /// # Safety
    /// Nothing else may use the object for `'a`.
    #[inline(always)]
    pub(crate) unsafe fn new(properties: Properties<'a>) -> Self {
        Self(properties, PhantomData)
    }

    /// Borrows them to read them.
    #[inline]
    pub fn as_ref(&self) -> Properties<'_> {
        self.0
    }

    /// The property at this position in the class, for as long as this borrow lasts.
    #[inline(always)]
    pub fn into_property(self, property: usize) -> ValueMut<'a> {
        let field = &self.0.plan.fields[property];
        let is_added = property >= self.0.plan.native_count;
        // SAFETY: the plan vouches for the offset and type, and this borrow is exclusive.
        unsafe { ValueMut::at(self.0.address(is_added, field.offset()), field.ty()) }
    }

    /// The leaf at this position in the plan.
    #[inline(always)]
    pub fn leaf_mut(&mut self, leaf: usize) -> ValueMut<'_> {
        match &self.0.plan.leaves[leaf] {
            leaf if leaf.op == Op::Boxed => {
                leaf.within_mut(Self(self.0, PhantomData).into_property(leaf.property()))
            }
            // SAFETY: the plan vouches for the offset and type, and this borrow is exclusive.
            leaf => unsafe { ValueMut::at(self.0.address_of(leaf), &leaf.ty) },
        }
    }

    /// Copies the first `count` properties, which the classes must have in common.
    #[inline(always)]
    pub(crate) fn copy_from(&mut self, source: Properties<'_>, count: usize) {
        let plan = self.0.plan;
        if std::ptr::eq(plan, source.plan) && count == plan.fields.len() {
            self.run(&plan.copy, source);
        } else {
            self.copy_leaves(source, 0..plan.first_leaf(count));
        }
    }

    #[inline(never)]
    fn copy_leaves(&mut self, source: Properties<'_>, leaves: std::ops::Range<usize>) {
        leaves.for_each(|leaf| self.leaf_mut(leaf).copy_from(source.leaf(leaf)));
    }

    /// Copies every leaf that is not transient from an object of the same class.
    pub(crate) fn duplicate_from(&mut self, source: Properties<'_>) {
        assert!(std::ptr::eq(self.0.plan, source.plan), "a duplicate has the class of its source");
        self.run(&source.plan.duplicate, source);
    }

    /// `source` and `steps` must have this object's plan.
    #[inline(always)]
    fn run(&mut self, steps: &Steps, source: Properties<'_>) {
        for &run in &steps.runs {
            let start = self.0.address(run.part != 0, run.offset as usize).as_ptr();
            // SAFETY: the run is plain values of the same types in both, and this borrow is exclusive.
            unsafe { copy_bytes(start, source.bytes(run)) };
        }
        for &index in &steps.others {
            let leaf = &source.plan.leaves[index as usize];
            if leaf.op == Op::String {
                let [mut own, theirs] =
                    [self.0, source].map(|of| of.address_of(leaf).cast::<String>());
                // SAFETY: both have a `String` there, and this borrow is exclusive.
                let (own, theirs) = unsafe { (own.as_mut(), theirs.as_ref()) };
                if !bytes_equal(own.as_bytes(), theirs.as_bytes()) {
                    assign_text(own, theirs);
                }
            } else if !(source.is_empty(leaf) && self.0.is_empty(leaf)) {
                self.leaf_mut(index as usize).copy_from(source.leaf(index as usize));
            }
        }
    }

    /// Replaces each handle in the given leaves by what `map` gives for it and its leaf.
    #[inline(always)]
    pub fn map_handles(&mut self, leaves: &LeafSet, map: impl FnMut(usize, Edge) -> Option<Obj>) {
        self.map_handles_where(|leaf| leaves.contains(leaf), map);
    }

    /// Replaces every handle by what `map` gives for it.
    #[inline(always)]
    pub(crate) fn map_all_handles(&mut self, mut map: impl FnMut(Edge) -> Option<Obj>) {
        self.map_handles_where(|_| true, |_, edge| map(edge));
    }

    #[inline(always)]
    fn map_handles_where(
        &mut self,
        is_wanted: impl Fn(usize) -> bool,
        mut map: impl FnMut(usize, Edge) -> Option<Obj>,
    ) {
        for &(offset, index) in &self.0.plan.plain_handles {
            // SAFETY: as in `visit_handles`, and this borrow is exclusive.
            let handle =
                unsafe { self.0.address(false, offset as usize).cast::<Option<Obj>>().as_mut() };
            if let Some(target) = handle.filter(|_| is_wanted(index as usize)) {
                *handle = map(index as usize, self.0.edge(index, target));
            }
        }
        for index in self.0.plan.other_handles.iter().map(|&index| index as usize) {
            let leaf = &self.0.plan.leaves[index];
            if is_wanted(index) && !self.0.is_empty(leaf) {
                self.leaf_mut(index).map_handles(leaf.flags(), &mut |edge| map(index, edge));
            }
        }
    }
}
