//! The properties of one object, reached through its class's plan.

use super::{Op, Span, Steps, copy_bytes};
use crate::base::{Obj, bytes_equal};
use crate::reflect::{Edge, Leaf, LeafSet, Plan, ValueMut, ValueRef, assign_text};
use std::hash::Hasher;
use std::marker::PhantomData;
use std::ptr::NonNull;

/// A shared borrow of all the properties of one object.
#[derive(Clone, Copy)]
pub struct Properties<'a> {
    /// The native struct, and the struct of the properties that were added at run time.
    parts: [NonNull<u8>; 2],
    pub(super) plan: &'a Plan,
}

/// An exclusive borrow of all the properties of one object.
pub struct PropertiesMut<'a>(pub(super) Properties<'a>, PhantomData<&'a mut u8>);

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
    pub(super) fn address(&self, part: bool, offset: usize) -> NonNull<u8> {
        // SAFETY: callers pass offsets from the plan, which lie within their part.
        unsafe { if part { self.parts[1] } else { self.parts[0] }.add(offset) }
    }

    /// # Safety
    /// `place` must be a run or a leaf of the plan that is nothing but its bytes.
    #[inline(always)]
    pub(super) unsafe fn bytes(&self, place: Span) -> &'a [u8] {
        let start = self.address(place.part != 0, place.offset as usize);
        // SAFETY: such values have no padding.
        unsafe { std::slice::from_raw_parts(start.as_ptr(), place.size as usize) }
    }

    #[inline(always)]
    pub(super) fn address_of(&self, leaf: &Leaf) -> NonNull<u8> {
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

    /// Whether the leaf is an empty container or option, or an enum's bare first variant, as far as a
    /// quick look shows.
    #[inline(always)]
    pub(super) fn is_empty(&self, leaf: &Leaf) -> bool {
        // SAFETY: the function is that of the type at this offset.
        leaf.is_empty.is_some_and(|is_empty| unsafe { is_empty(self.address_of(leaf).as_ptr()) })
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
    pub(super) fn edge(self, leaf: u32, target: Obj) -> Edge {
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
