//! The object table: every object's memory, name, outer, archetype and flags.

mod annex;
mod bitmap;
mod leases;
mod names;
mod pools;
mod recording;
mod tree;
mod writes;

pub use annex::{Annex, Unknown};
pub use bitmap::{Bitmap, SlotSet, slots_in};
pub(crate) use leases::Leases;
pub use names::{NewName, ObjectName};
pub use recording::{Placement, Recording};
pub use writes::WriteCursor;
pub(crate) use writes::WriteRecord;

use crate::raw::{CHUNK_SLOTS, Column, Store};
use crate::{Guid, Obj, ObjectFlags, Slot};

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
struct Row {
    name: u32,
    flags: ObjectFlags,
    state: State,
    first_inner: Slot,
    next: Slot,
    /// The first inner's is the last one.
    previous: Slot,
}

/// The edges that the table itself adds to the object graph. Apart from the rows, since the
/// collector reads nothing else.
#[derive(Clone, Copy, Default)]
struct Parents {
    outer: Slot,
    archetype: Slot,
}

#[derive(Default)]
struct Columns {
    rows: Column<Row>,
    parents: Column<Parents>,
    free: [u64; CHUNK_SLOTS / 64],
    /// A bit for each word of `free` that is not zero.
    words_with_room: u8,
    used: u32,
}

/// What a new object starts with.
pub(crate) struct Birth {
    pub(crate) outer: Slot,
    pub(crate) name: NewName,
    pub(crate) archetype: Slot,
    pub(crate) flags: ObjectFlags,
    pub(crate) state: State,
}

#[derive(Default)]
pub struct Table {
    pub store: Store,
    columns: Vec<Columns>,
    pools: pools::Pools,
    names: names::Names,
    annexes: foldhash::HashMap<Slot, Annex>,
    guids: foldhash::HashMap<Guid, Slot>,
    annexed: Bitmap,
    /// What iteration yields: neither garbage nor part of a default object.
    listed: Bitmap,
    rooted: Bitmap,
    garbage: Bitmap,
    /// Garbage that an undo may bring back.
    revivable: Bitmap,
    count: usize,
    allocations: u64,
    moves: u64,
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
    #[inline]
    fn row(&self, slot: Slot) -> &Row {
        &self.columns[slot.index() / CHUNK_SLOTS].rows[slot.index() % CHUNK_SLOTS]
    }

    #[inline]
    fn row_mut(&mut self, slot: Slot) -> &mut Row {
        &mut self.columns[slot.index() / CHUNK_SLOTS].rows[slot.index() % CHUNK_SLOTS]
    }

    #[inline]
    fn parents(&self, slot: Slot) -> &Parents {
        &self.columns[slot.index() / CHUNK_SLOTS].parents[slot.index() % CHUNK_SLOTS]
    }

    #[inline]
    fn parents_mut(&mut self, slot: Slot) -> &mut Parents {
        &mut self.columns[slot.index() / CHUNK_SLOTS].parents[slot.index() % CHUNK_SLOTS]
    }

    /// Adds an object with its field defaults. Its name must be free.
    #[inline(always)]
    pub(crate) fn allocate(&mut self, class: u32, birth: Birth) -> Obj {
        let object = self.allocate_unlinked(class);
        let slot = object.slot();
        let name = self.encode_name(class, birth.outer, birth.name);
        let Birth { outer, archetype, flags, state, .. } = birth;
        let previous = self.append(slot, outer);
        let (columns, within) =
            (&mut self.columns[slot.index() / CHUNK_SLOTS], slot.index() % CHUNK_SLOTS);
        columns.rows[within] =
            Row { name, flags, state: state | State::LINKED, previous, ..Row::default() };
        columns.parents[within] = Parents { outer, archetype };
        self.row_mut(archetype).state |= State::HAS_INSTANCES;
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
    pub fn free(&mut self, slot: Slot) {
        while let Some(inner) = self.row(slot).first_inner.some() {
            self.unlink(inner);
            self.parents_mut(inner).outer = Slot::NONE;
        }
        self.unlink(slot);
        self.release_name(slot);
        self.take_annex(slot);
        for set in [&mut self.listed, &mut self.rooted, &mut self.garbage, &mut self.revivable] {
            set.remove(slot);
        }
        let (word, bit) = slot.word_and_bit();
        // The books are put in order even if the object's `Drop` panics.
        let dropped =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| self.store.empty(slot)));
        self.note_released(word, bit);
        dropped.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    }

    /// Frees the objects in `mask`, a word of slots, which have no inners. Their `Drop` must do nothing.
    #[inline]
    pub(crate) fn free_word(&mut self, word: usize, mask: u64) {
        for slot in slots_in(word, mask) {
            self.unlink(slot);
            self.release_name(slot);
        }
        slots_in(word, mask & self.annexed.word(word)).for_each(|slot| self.take_annex(slot));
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
        let pins = [slot, hidden].map(|slot| self.annexes.get_mut(&slot).map(Annex::take_contents));
        for (slot, contents) in [hidden, slot].into_iter().zip(pins) {
            contents.into_iter().for_each(|contents| self.annex_mut(slot).put_contents(contents));
        }
        self.refresh_sets(slot);
    }

    fn refresh_sets(&mut self, slot: Slot) {
        let ((is_rooted, is_listed), is_valid) =
            (memberships(self.flags(slot), self.state(slot)), !self.garbage.contains(slot));
        self.rooted.set(slot, is_valid && is_rooted);
        self.listed.set(slot, is_valid && is_listed);
        self.record_write(slot);
    }

    #[inline]
    pub fn handle(&self, slot: Slot) -> Obj {
        self.store.handle(slot)
    }

    /// Whether the object is allocated, and not yet found dead.
    #[inline]
    pub fn is_accessible<T: ?Sized>(&self, handle: Obj<T>) -> bool {
        self.store.holds(handle) && !self.store.condemned.contains(handle.slot())
    }

    #[inline]
    pub fn is_valid<T: ?Sized>(&self, handle: Obj<T>) -> bool {
        self.store.holds(handle) && self.is_living(handle.slot())
    }

    /// Whether an occupied slot is neither garbage nor condemned.
    #[inline]
    pub fn is_living(&self, slot: Slot) -> bool {
        !self.store.condemned.contains(slot) && !self.garbage.contains(slot)
    }

    #[inline]
    pub fn class_index(&self, slot: Slot) -> u32 {
        self.store.class_index(slot)
    }

    #[inline]
    pub fn archetype(&self, slot: Slot) -> Slot {
        self.parents(slot).archetype
    }

    /// Equal for objects of one class, outer, archetype and flags.
    #[inline(always)]
    pub fn likeness(&self, slot: Slot) -> (u32, Slot, Slot, ObjectFlags) {
        let Parents { outer, archetype } = *self.parents(slot);
        (self.class_index(slot), outer, archetype, self.flags(slot))
    }

    pub fn set_archetype(&mut self, slot: Slot, archetype: Slot) {
        self.note_placement(slot);
        self.parents_mut(slot).archetype = archetype;
        self.row_mut(archetype).state |= State::HAS_INSTANCES;
        self.record_write(slot);
    }

    /// Has the processor fetch a word of objects, and their outers and archetypes.
    #[inline(always)]
    pub fn prefetch_word(&self, word: usize, mask: u64) {
        self.store.prefetch_word(word, mask);
        let parents = self.columns[word * 64 / CHUNK_SLOTS]
            .parents
            .as_ptr()
            .wrapping_add(word * 64 % CHUNK_SLOTS);
        for line in (0..64).step_by(8).filter(|line| mask >> line & 0xFF != 0) {
            crate::raw::prefetch(parents.wrapping_add(line).cast());
        }
    }

    /// Visits the outer and archetype of each object in `mask`, a word of occupied slots.
    #[inline(always)]
    pub fn scan_parents(&self, word: usize, mask: u64, mut visit: impl FnMut(Slot, Slot, Slot)) {
        let parents = &self.columns[word * 64 / CHUNK_SLOTS].parents;
        for slot in slots_in(word, mask) {
            let Parents { outer, archetype } = parents[slot.index() % CHUNK_SLOTS];
            visit(slot, outer, archetype);
        }
    }

    #[inline]
    pub fn flags(&self, slot: Slot) -> ObjectFlags {
        self.row(slot).flags
    }

    pub fn set_flags(&mut self, slot: Slot, flags: ObjectFlags) {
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
    pub fn is_in_defaults(&self, slot: Slot) -> bool {
        self.state(slot).contains(State::IN_DEFAULTS)
    }

    pub fn set_loading(&mut self, slot: Slot, is_loading: bool) {
        self.set_state(slot, State::LOADING, is_loading);
    }

    pub fn is_left_over(&self, slot: Slot) -> bool {
        self.state(slot).contains(State::LEFT_OVER)
    }

    pub fn has_instances(&self, slot: Slot) -> bool {
        self.state(slot).contains(State::HAS_INSTANCES)
    }

    /// Notes that the object is in its package's file, which changes nothing that a reader of writes cares about.
    #[inline]
    pub fn mark_loaded(&mut self, slot: Slot) {
        self.row_mut(slot).flags |= ObjectFlags::LOADED;
    }

    /// Whether nothing can destroy the object, not even the redefinition of a class.
    pub fn is_everlasting(&self, slot: Slot) -> bool {
        self.flags(slot).contains(ObjectFlags::CLASS_DEFAULT)
            || self.state(slot).contains(State::DEFINED_BY_CONSTRUCTORS)
    }

    /// Marks an object and all inside it as garbage. It gives up its name at once.
    pub fn mark_garbage(&mut self, root: Slot) {
        for slot in std::iter::once(root).chain(self.descendants(root)).collect::<Vec<_>>() {
            self.garbage.insert(slot);
            self.refresh_sets(slot);
        }
    }

    #[inline]
    pub fn garbage(&self) -> &Bitmap {
        &self.garbage
    }

    /// The root set, standalone objects and default objects.
    pub fn rooted(&self) -> &Bitmap {
        &self.rooted
    }

    pub fn condemned(&self) -> &Bitmap {
        &self.store.condemned
    }

    pub fn set_condemned(&mut self, condemned: Bitmap) {
        self.store.condemned = condemned;
    }

    #[inline]
    pub fn record_write(&mut self, slot: Slot) {
        self.store.record_write(slot);
    }

    pub fn new_write_cursor(&mut self) -> WriteCursor {
        self.store.writes.new_cursor()
    }

    /// The slots written since the cursor's owner last emptied this set. Some may be free by now.
    pub fn unread_writes(&mut self, cursor: WriteCursor) -> &mut SlotSet {
        self.store.writes.unread(cursor)
    }

    pub fn len(&self) -> usize {
        self.count
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// How often an object has changed its outer.
    pub fn moves(&self) -> u64 {
        self.moves
    }

    /// The number of objects ever created.
    pub fn allocations(&self) -> u64 {
        self.allocations
    }

    pub(crate) const BYTES_PER_OBJECT: usize =
        size_of::<Row>() + size_of::<Parents>() + size_of::<u32>();

    pub(crate) fn reserved_bytes(&self) -> usize {
        let rows: usize = self.columns.iter().map(|columns| columns.rows.len()).sum();
        self.store.reserved_bytes()
            + self.columns.len() * size_of::<Columns>()
            + rows * (size_of::<Row>() + size_of::<Parents>())
    }
}
