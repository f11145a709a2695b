//! The object table: every object's memory, name, outer, archetype and flags.

use super::tree::append;
use super::{Names, NewName, Placement, Pools, SideTable};
use crate::base::{Bitmap, FirstPanic, Obj, ObjectFlags, Slot, slots_in};
use crate::store::{Store, prefetch};

bitflags::bitflags! {
    /// What the runtime notes about an object for its own use.
    #[derive(Clone, Copy, Default)]
    pub(crate) struct State: u16 {
        /// In its outer's list of inners.
        const LINKED = 1;
        const IN_ROOT_SET = 1 << 1;
        /// A default object, or part of one.
        const IN_DEFAULTS = 1 << 2;
        /// Is, or once was, the archetype of another object.
        const HAS_INSTANCES = 1 << 3;
        const UNDER_CONSTRUCTION = 1 << 4;
        /// An inner of an object that is being replaced, and not yet recycled.
        const LEFT_OVER = 1 << 5;
        /// A native class's default object or one of its subobjects, which copy nothing.
        const DEFINED_BY_CONSTRUCTORS = 1 << 6;
        /// Part of a load in the background: kept alive, and hidden until that ends.
        const LOADING = 1 << 7;
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Row {
    pub(super) name: u32,
    flags: ObjectFlags,
    pub(super) state: State,
    pub(super) first_inner: Slot,
    pub(super) next: Slot,
    /// The first inner's is the last one.
    pub(super) previous: Slot,
}

/// The edges that the table itself adds to the object graph. Apart from the rows, since the
/// collector reads nothing else.
#[derive(Clone, Copy, Default)]
pub(super) struct Parents {
    pub(super) outer: Slot,
    archetype: Slot,
}

/// What a new object starts with.
pub(crate) struct SpawnParams {
    pub(crate) outer: Slot,
    pub(crate) name: NewName,
    pub(crate) archetype: Slot,
    pub(crate) flags: ObjectFlags,
    pub(crate) state: State,
}

#[derive(Default)]
pub(crate) struct Table {
    pub(crate) store: Store,
    pub(super) rows: Vec<Row>,
    pub(super) parents: Vec<Parents>,
    pub(super) pools: Pools,
    pub(super) names: Names,
    pub(crate) side: SideTable,
    /// What iteration yields: neither garbage nor part of a default object.
    pub(crate) listed: Bitmap,
    rooted: Bitmap,
    garbage: Bitmap,
    /// Garbage that an undo may bring back.
    pub(crate) revivable: Bitmap,
    pub(super) count: usize,
    pub(super) allocations: u64,
    pub(super) moves: u64,
}

/// Whether an object that is not garbage is a root, and whether iteration yields it.
#[inline(always)]
fn memberships(flags: ObjectFlags, state: State) -> (bool, bool) {
    let is_hidden = state.intersects(State::IN_DEFAULTS | State::LOADING);
    (
        is_hidden || flags.contains(ObjectFlags::STANDALONE) || state.contains(State::IN_ROOT_SET),
        !is_hidden,
    )
}

impl Table {
    #[inline(always)]
    pub(super) fn row(&self, slot: Slot) -> &Row {
        &self.rows[slot.index()]
    }

    #[inline(always)]
    pub(super) fn row_mut(&mut self, slot: Slot) -> &mut Row {
        &mut self.rows[slot.index()]
    }

    #[inline(always)]
    pub(super) fn parents(&self, slot: Slot) -> &Parents {
        &self.parents[slot.index()]
    }

    #[inline(always)]
    pub(super) fn parents_mut(&mut self, slot: Slot) -> &mut Parents {
        &mut self.parents[slot.index()]
    }

    /// Adds an object that is under construction, with its field defaults. Its name must be free.
    #[inline(never)]
    pub(crate) fn allocate(&mut self, class: u32, params: &SpawnParams) -> Obj {
        let object = self.allocate_unlinked(class);
        let slot = object.slot();
        let name = self.encode_name(class, params.outer, &params.name);
        let SpawnParams { outer, archetype, flags, state, .. } = *params;
        let (rows, state) = (&mut self.rows[..], state | State::LINKED | State::UNDER_CONSTRUCTION);
        let previous = append(rows, slot, outer);
        rows[slot.index()] = Row { name, flags, state, previous, ..Row::default() };
        rows[archetype.index()].state |= State::HAS_INSTANCES;
        *self.parents_mut(slot) = Parents { outer, archetype };
        if self.is_indexed(outer) {
            self.index_name(slot, outer);
        }
        let (is_rooted, is_listed) = memberships(flags, state);
        if is_rooted {
            self.rooted.insert(slot);
        }
        if is_listed {
            self.listed.insert(slot);
        }
        object
    }

    /// Destroys an object at once, without its hooks. Any inners that it has lose their outer.
    #[inline]
    pub(crate) fn free(&mut self, slot: Slot) {
        while let Some(inner) = self.row(slot).first_inner.some() {
            self.unlink(inner);
            self.parents_mut(inner).outer = Slot::NONE;
        }
        self.unlink(slot);
        self.release_name(slot);
        // Side data is the user's too, and is dropped with the object.
        let side = self.side.present.contains(slot).then(|| self.take_side(slot));
        for set in [&mut self.listed, &mut self.rooted, &mut self.garbage, &mut self.revivable] {
            set.remove(slot);
        }
        let (word, bit) = slot.word_and_bit();
        // The books are put in order even if the object's `Drop` panics.
        let mut panic = FirstPanic::default();
        panic.catch(|| self.store.empty(slot));
        self.note_released(word, bit);
        panic.catch(|| drop(side));
        panic.resume();
    }

    /// Frees the objects in `mask`, a word of slots, which have neither inners nor side data.
    /// Their `Drop` must do nothing.
    #[inline]
    pub(crate) fn free_word(&mut self, word: usize, mask: u64) {
        for slot in slots_in(word, mask) {
            self.unlink(slot);
            self.release_name(slot);
        }

        for set in [&mut self.listed, &mut self.rooted, &mut self.garbage, &mut self.revivable] {
            set.remove_word(word, mask);
        }
        self.store.empty_without_drop(word, mask);
        self.note_released(word, mask);
    }

    /// Moves an object's contents to a hidden slot, which it returns, and gives it fresh ones.
    pub(crate) fn displace(
        &mut self,
        slot: Slot,
        archetype: Slot,
        flags: ObjectFlags,
        state: State,
    ) -> Obj {
        let hidden = self.allocate_unlinked(self.class_index(slot));
        *self.row_mut(hidden.slot()) = Row { flags, state, ..Row::default() };
        *self.parents_mut(hidden.slot()) = Parents { outer: Slot::NONE, archetype };
        self.row_mut(archetype).state |= State::HAS_INSTANCES;
        self.exchange(slot, hidden.slot());
        hidden
    }

    /// Exchanges all that belongs to an object's contents, rather than to its place, with a hidden slot.
    pub(crate) fn exchange(&mut self, slot: Slot, hidden: Slot) {
        const OF_THE_PLACE: State =
            State::LINKED.union(State::IN_ROOT_SET).union(State::HAS_INSTANCES);
        self.note_placement(slot);
        self.store.swap(slot, hidden);
        let (shown, kept) = (*self.row(slot), *self.row(hidden));
        for (slot, own, other) in [(slot, shown, kept), (hidden, kept, shown)] {
            let row = self.row_mut(slot);
            (row.flags, row.state) =
                (other.flags, own.state & OF_THE_PLACE | other.state & !OF_THE_PLACE);
        }
        let archetypes = (self.archetype(slot), self.archetype(hidden));
        (self.parents_mut(hidden).archetype, self.parents_mut(slot).archetype) = archetypes;
        if self.side.present.contains(slot) || self.side.present.contains(hidden) {
            let kept = self.take_side(hidden);
            let shown = self.replace_side_contents(slot, kept);
            self.replace_side_contents(hidden, shown);
        }
        self.refresh_sets(slot);
    }

    fn refresh_sets(&mut self, slot: Slot) {
        let ((is_rooted, is_listed), is_valid) =
            (memberships(self.flags(slot), self.state(slot)), !self.garbage.contains(slot));
        self.rooted.set(slot, is_valid && is_rooted);
        self.listed.set(slot, is_valid && is_listed);
        self.store.record_write(slot);
    }

    #[inline]
    pub(crate) fn handle(&self, slot: Slot) -> Obj {
        self.store.handle(slot)
    }

    /// Whether the object is allocated, and not yet found dead.
    #[inline]
    pub(crate) fn is_accessible<T: ?Sized>(&self, handle: Obj<T>) -> bool {
        self.store.holds(handle) && !self.store.unreachable.contains(handle.slot())
    }

    #[inline]
    pub(crate) fn is_valid<T: ?Sized>(&self, handle: Obj<T>) -> bool {
        self.store.holds(handle) && self.is_living(handle.slot())
    }

    /// Whether an occupied slot is neither garbage nor unreachable.
    #[inline(always)]
    pub(crate) fn is_living(&self, slot: Slot) -> bool {
        !self.store.unreachable.contains(slot) && !self.garbage.contains(slot)
    }

    #[inline]
    pub(crate) fn class_index(&self, slot: Slot) -> u32 {
        self.store.class_index(slot)
    }

    #[inline]
    pub(crate) fn archetype(&self, slot: Slot) -> Slot {
        self.parents(slot).archetype
    }

    pub(crate) fn set_archetype(&mut self, slot: Slot, archetype: Slot) {
        self.note_placement(slot);
        self.parents_mut(slot).archetype = archetype;
        self.row_mut(archetype).state |= State::HAS_INSTANCES;
        self.store.record_write(slot);
    }

    /// Has the processor fetch a word of objects, and their outers and archetypes.
    #[inline(always)]
    pub(crate) fn prefetch_word(&self, word: usize, mask: u64) {
        self.store.prefetch_word(word, mask);
        let parents = self.parents.as_ptr().wrapping_add(word * 64);
        for line in (0..64).step_by(8).filter(|line| mask >> line & 0xFF != 0) {
            prefetch(parents.wrapping_add(line).cast());
        }
    }

    /// Has the processor fetch an object and all that the table knows of it.
    #[inline(always)]
    pub(crate) fn prefetch_whole(&self, slot: Slot) {
        self.store.prefetch(slot);
        prefetch(self.rows.as_ptr().wrapping_add(slot.index()).cast());
        prefetch(self.parents.as_ptr().wrapping_add(slot.index()).cast());
    }

    /// Visits the outer and archetype of each object in `mask`, a word of occupied slots.
    #[inline(always)]
    pub(crate) fn scan_parents(
        &self,
        word: usize,
        mask: u64,
        mut visit: impl FnMut(Slot, Slot, Slot),
    ) {
        for slot in slots_in(word, mask) {
            let Parents { outer, archetype } = *self.parents(slot);
            visit(slot, outer, archetype);
        }
    }

    #[inline]
    pub(crate) fn flags(&self, slot: Slot) -> ObjectFlags {
        self.row(slot).flags
    }

    pub(crate) fn set_flags(&mut self, slot: Slot, flags: ObjectFlags) {
        self.note_placement(slot);
        self.row_mut(slot).flags = flags;
        self.refresh_sets(slot);
    }

    #[inline]
    pub(crate) fn state(&self, slot: Slot) -> State {
        self.row(slot).state
    }

    #[inline]
    pub(crate) fn set_state(&mut self, slot: Slot, state: State, value: bool) {
        self.row_mut(slot).state.set(state, value);
        if state.intersects(State::IN_ROOT_SET | State::LOADING) {
            self.refresh_sets(slot);
        }
    }

    /// Whether the object is a default object, or part of one.
    #[inline]
    pub(crate) fn is_in_defaults(&self, slot: Slot) -> bool {
        self.state(slot).contains(State::IN_DEFAULTS)
    }

    pub(crate) fn placement(&self, slot: Slot) -> Placement {
        let [outer, archetype] =
            [self.outer(slot), self.archetype(slot)].map(|slot| Some(self.handle(slot.some()?)));
        let name = self.name(slot).to_name();
        let side = self.side(slot).cloned().unwrap_or_default();
        Placement { outer, name, archetype, flags: self.flags(slot), side }
    }

    /// Called before anything in an object's [`Placement`] changes.
    #[inline]
    pub(super) fn note_placement(&mut self, slot: Slot) {
        if let Some(mut recorder) = self.store.writes.recorder.take() {
            let mut panic = FirstPanic::default();
            panic.catch(|| recorder.before_placing(self.handle(slot), &|| self.placement(slot)));
            self.store.writes.recorder = Some(recorder);
            panic.resume();
        }
    }

    /// Undoes `mark_garbage` for one object.
    pub(crate) fn revive(&mut self, slot: Slot) {
        self.garbage.remove(slot);
        self.revivable.remove(slot);
        self.refresh_sets(slot);
    }

    pub(crate) fn has_instances(&self, slot: Slot) -> bool {
        self.state(slot).contains(State::HAS_INSTANCES)
    }

    /// Notes that the object is in its package's file, which changes nothing that a reader of writes cares about.
    #[inline]
    pub(crate) fn mark_loaded(&mut self, slot: Slot) {
        self.row_mut(slot).flags |= ObjectFlags::LOADED;
    }

    /// Whether nothing can destroy the object, not even the redefinition of a class.
    #[inline]
    pub(crate) fn is_permanent(&self, slot: Slot) -> bool {
        self.flags(slot).contains(ObjectFlags::CLASS_DEFAULT)
            || self.state(slot).contains(State::DEFINED_BY_CONSTRUCTORS)
    }

    /// Marks an object and all inside it as garbage. It gives up its name at once.
    pub(crate) fn mark_garbage(&mut self, root: Slot) {
        for slot in std::iter::once(root).chain(self.descendants(root)).collect::<Vec<_>>() {
            self.garbage.insert(slot);
            self.refresh_sets(slot);
        }
    }

    #[inline]
    pub(crate) fn garbage(&self) -> &Bitmap {
        &self.garbage
    }

    /// The root set, standalone objects and default objects.
    pub(crate) fn rooted(&self) -> &Bitmap {
        &self.rooted
    }

    pub(crate) fn len(&self) -> usize {
        self.count
    }

    /// How often an object has changed its outer.
    pub(crate) fn moves(&self) -> u64 {
        self.moves
    }

    /// The number of objects ever created.
    pub(crate) fn allocations(&self) -> u64 {
        self.allocations
    }

    pub(crate) const BYTES_PER_OBJECT: usize =
        size_of::<Row>() + size_of::<Parents>() + size_of::<u32>();

    pub(crate) fn reserved_bytes(&self) -> usize {
        self.store.reserved_bytes()
            + self.pools.reserved_bytes()
            + self.rows.len() * (size_of::<Row>() + size_of::<Parents>())
    }
}
