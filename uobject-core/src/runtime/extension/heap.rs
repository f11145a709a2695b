//! The object table as the collector sees it: sets of slots, and words of 64 objects of one class.

use crate::base::{Bitmap, Obj, Slot, SlotSet, slots_in};
use crate::class::Class;
use crate::reflect::{UClass, ValueRef};
use crate::runtime::{
    BEGIN_DESTROY, FINISH_DESTROY, IS_READY, ObjectView, REPORT_REFERENCES, Runtime,
};
use crate::store::{BaseIn, WriteCursor};
use std::sync::Arc;

/// Reads the object table in bulk.
#[derive(Clone, Copy, Debug)]
pub struct Heap<'a>(pub &'a Runtime);

/// Reads the record of writes, and frees objects.
#[derive(Debug)]
pub struct HeapMut<'a>(pub &'a mut Runtime);

impl<'a> Heap<'a> {
    /// The object in an occupied slot, even if it is unreachable.
    #[inline(always)]
    pub fn object(self, slot: Slot) -> ObjectView<'a> {
        self.0.view_at(slot)
    }

    /// The slots that hold an object.
    #[inline(always)]
    pub fn occupied(self) -> &'a Bitmap {
        self.0.table.store.occupied()
    }

    /// The objects that are marked as garbage.
    #[inline(always)]
    pub fn garbage(self) -> &'a Bitmap {
        self.0.table.garbage()
    }

    /// The root set, standalone objects, default objects, and those of a load in the background.
    #[inline(always)]
    pub fn rooted(self) -> &'a Bitmap {
        self.0.table.rooted()
    }

    /// The objects that were found dead and are not yet freed. They cannot be borrowed.
    #[inline(always)]
    pub fn unreachable(self) -> &'a Bitmap {
        &self.0.table.store.unreachable
    }

    /// The objects that may have side data.
    #[inline(always)]
    pub fn with_side_data(self) -> &'a Bitmap {
        &self.0.table.side.present
    }

    /// Whether the handle's object can be borrowed.
    #[inline(always)]
    pub fn is_accessible<T: ?Sized>(self, object: Obj<T>) -> bool {
        self.0.table.is_accessible(object)
    }

    /// Whether a `Root` to the object keeps it allocated: it is valid, or an undo may revive it.
    pub fn can_be_guarded(self, object: Obj) -> bool {
        self.0.is_valid(object)
            || self.is_accessible(object) && self.0.table.revivable.contains(object.slot())
    }

    /// The objects that `Root` guards were made for. A guard is alive while its `Arc` is shared.
    pub fn root_guards(self) -> &'a [Arc<Obj>] {
        &self.0.root_guards
    }

    /// The number of objects ever created.
    pub fn allocations(self) -> u64 {
        self.0.table.allocations()
    }

    /// How often an object has changed its outer.
    #[inline]
    pub fn moves(self) -> u64 {
        self.0.table.moves()
    }

    /// The game state hash that a [watched](HeapMut::watch) object had before its first write.
    /// `None` until then.
    #[inline]
    pub fn hash_before_first_write(self, slot: Slot) -> Option<u64> {
        self.0.table.store.writes.hash_before_first_write(slot)
    }

    /// Whether anything is inside the object, dead or alive.
    #[inline]
    pub fn has_inners(self, slot: Slot) -> bool {
        self.0.table.has_inners(slot)
    }

    /// Visits the strong references that lie at fixed offsets in the objects of `mask`.
    #[inline(always)]
    pub fn scan_direct(self, word: usize, mask: u64, visit: impl FnMut(Slot, Obj)) {
        self.0.table.store.scan_direct(word, mask, visit);
    }

    /// Whether the objects of this word can hold handles that `scan_direct` leaves out.
    #[inline(always)]
    pub fn has_indirect(self, word: usize) -> bool {
        self.0.table.store.has_indirect(word)
    }

    /// Visits the values of an object that may hold such handles.
    #[inline]
    pub fn scan_indirect(self, slot: Slot, visit: impl FnMut(ValueRef<'a>)) {
        self.0.table.store.properties(slot).visit_indirect(visit);
    }

    /// Visits each object in `mask` with its outer and its archetype.
    #[inline(always)]
    pub fn scan_parents(self, word: usize, mask: u64, visit: impl FnMut(Slot, Slot, Slot)) {
        self.0.table.scan_parents(word, mask, visit);
    }

    /// Visits what an object's side data keeps alive. Its external package has no label.
    #[inline]
    pub fn scan_side_data(self, slot: Slot, mut visit: impl FnMut(Option<&str>, Obj)) {
        if let Some(side) = self.0.table.side(slot) {
            side.visit_handles(&mut |label, target| visit(Some(label), target));
            side.external_package.into_iter().for_each(|package| visit(None, package));
        }
    }

    /// Whether the class of this slot has `report_references`.
    #[inline]
    pub fn reports_references(self, slot: Slot) -> bool {
        !self.0.class_at(slot).implementations(&REPORT_REFERENCES).is_empty()
    }

    /// Visits what an object's `report_references` names.
    #[inline]
    pub fn scan_reported(self, slot: Slot, visit: &mut dyn FnMut(Obj)) {
        let hooks = self.0.class_at(slot).implementations(&REPORT_REFERENCES).iter();
        hooks
            .filter_map(|hook| REPORT_REFERENCES.function(hook))
            .for_each(|report| report(self.0, self.0.table.handle(slot), visit));
    }

    /// Whether the class of this slot has `begin_destroy`, and whether it has a later destruction hook.
    #[inline]
    pub fn destruction_hooks(self, slot: Slot) -> (bool, bool) {
        let class = self.0.class_at(slot);
        let has_later = !(class.implementations(&IS_READY).is_empty()
            && class.implementations(&FINISH_DESTROY).is_empty());
        (!class.implementations(&BEGIN_DESTROY).is_empty(), has_later)
    }

    /// Has the processor fetch the objects of `mask`, and their outers and archetypes.
    #[inline(always)]
    pub fn prefetch(self, word: usize, mask: u64) {
        self.0.table.prefetch_word(word, mask);
    }

    /// Has the processor fetch both ends of one object.
    #[inline(always)]
    pub fn prefetch_object(self, slot: Slot) {
        self.0.table.store.prefetch(slot);
    }

    /// For a loop that has these objects `left`: has the processor fetch one that is soon to come.
    /// A level is larger than the caches, and its objects do not lie in the order of any loop.
    #[inline(always)]
    pub fn prefetch_ahead<T>(self, left: &[T], slot: impl FnOnce(&T) -> Slot) {
        if let Some(later) = left.get(16) {
            self.0.table.prefetch_whole(slot(later));
        }
    }

    /// Has the processor fetch what says whether the handle is stale.
    #[inline(always)]
    pub fn prefetch_serial(self, object: Obj) {
        self.0.table.store.prefetch_serial(object);
    }

    /// Where the objects of this slot's class have their base `T`, for a loop over many of them.
    pub fn base_in<T: UClass>(self, slot: Slot) -> Option<BaseIn<T>> {
        self.0.table.store.base_in(slot)
    }

    /// Borrows that base of an object of just that class, and has the processor fetch a later one's.
    #[inline(always)]
    pub fn get_base<T>(self, object: Obj, base: &BaseIn<T>, later: Option<Slot>) -> Option<&'a T> {
        later.into_iter().for_each(|later| self.0.table.store.prefetch_base(later, base));
        self.0
            .table
            .store
            .get_base(object, base)
            .filter(|_| !self.garbage().contains(object.slot()))
    }
}

impl<'a> HeapMut<'a> {
    /// A cursor that sees the writes from now on, and if it `wants_removals` the objects that die.
    pub fn new_write_cursor(self, wants_removals: bool) -> WriteCursor {
        self.0.table.store.writes.new_cursor(wants_removals)
    }

    /// The slots written since the cursor's owner last emptied this set. Some may be free by now.
    pub fn unread_writes(self, cursor: &WriteCursor) -> &'a mut SlotSet {
        self.0.table.store.writes.unread(cursor).expect("the cursor is of this runtime")
    }

    /// Has the game state of each object in `mask` hashed before its next write. Hashing it must run
    /// no user code.
    #[inline]
    pub fn watch(self, word: usize, mask: u64) {
        self.0.table.store.writes.watch(word, mask);
    }

    /// Undoes [`watch`](Self::watch).
    #[inline]
    pub fn unwatch(self, slot: Slot) {
        self.0.table.store.writes.watched.remove(slot);
    }

    /// Borrows an object, with its class, to change fields that are no properties. Cursors see that
    /// as a write, and a watch or a transaction does not.
    #[inline(always)]
    pub fn bookkeeping<T: UClass>(self, object: Obj<T>) -> Option<(&'a mut T, &'a Class)> {
        let (own, class) = self.0.table.store.get_for_bookkeeping(object)?;
        Some((own, &self.0.classes.all[class as usize]))
    }

    /// Forgets a guard that has ended. The last one takes its position.
    pub fn remove_root_guard(self, position: usize) {
        self.0.root_guards.swap_remove(position);
    }

    /// Empties the handles in an object's side data that `keep` refuses.
    pub fn retain_side_handles(self, slot: Slot, keep: &mut dyn FnMut(Obj) -> bool) {
        let side = self.0.table.side_mut(slot);
        side.map_handles(&mut |target| keep(target).then_some(target));
        side.external_package = side.external_package.filter(|&package| keep(package));
    }

    /// Adds to the unreachable objects.
    pub fn mark_unreachable(self, dead: &Bitmap) {
        let store = &mut self.0.table.store;
        for (word, &mask) in dead.words().iter().enumerate().filter(|(_, mask)| **mask != 0) {
            *store.unreachable.word_mut(word) |= mask;
            store.writes.record_removal(word, mask);
        }
    }

    /// Shrinks the set of unreachable objects once it is empty, which makes every access quicker.
    pub fn trim_unreachable(self) {
        if self.0.table.store.unreachable.count() == 0 {
            self.0.table.store.unreachable = Bitmap::default();
        }
    }

    /// Runs `begin_destroy`.
    pub fn begin_destroy(self, slot: Slot) {
        self.0.run_dying_hook(&BEGIN_DESTROY, slot);
    }

    /// Asks `is_ready_for_finish_destroy`.
    pub fn is_ready(self, slot: Slot) -> bool {
        let (object, mut is_ready) = (self.0.table.handle(slot), true);
        IS_READY.run_backwards(self.0, slot, |rt, ask| is_ready &= ask(rt, object));
        is_ready
    }

    /// Runs `finish_destroy`.
    pub fn finish_destroy(self, slot: Slot) {
        self.0.run_dying_hook(&FINISH_DESTROY, slot);
    }

    /// Drops an object, without its hooks.
    #[inline]
    pub fn free(self, slot: Slot) {
        self.0.note_collected(slot);
        self.0.table.free(slot);
    }

    /// Frees objects that have no inners, if that runs no code of the user's. Says whether it did.
    pub fn free_word(self, word: usize, mask: u64) -> bool {
        let table = &self.0.table;
        let can = !table.store.needs_drop(word) && mask & table.side.present.word(word) == 0;
        if can && mask != 0 {
            slots_in(word, mask).for_each(|slot| self.0.note_collected(slot));
            self.0.table.free_word(word, mask);
        }
        can
    }
}
