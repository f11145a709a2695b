//! Which object is inside which. Each outer has a linked list of its inners.

use super::{NewName, Row, State, Table};
use crate::base::Slot;

/// Makes `slot` the last of the outer's inners, and gives what its `previous` must be.
#[inline(always)]
pub(super) fn append(rows: &mut [Row], slot: Slot, outer: Slot) -> Slot {
    let Some(first) = rows[outer.index()].first_inner.some() else {
        rows[outer.index()].first_inner = slot;
        return slot;
    };
    let last = std::mem::replace(&mut rows[first.index()].previous, slot);
    rows[last.index()].next = slot;
    last
}

impl Table {
    fn link(&mut self, slot: Slot) {
        let outer = self.outer(slot);
        let previous = append(&mut self.rows, slot, outer);
        let row = self.row_mut(slot);
        (row.previous, row.next, row.state) = (previous, Slot::NONE, row.state | State::LINKED);
        self.index_name(slot, outer);
    }

    #[inline(always)]
    pub(super) fn unlink(&mut self, slot: Slot) {
        let (Row { state, previous, next, .. }, outer) = (*self.row(slot), self.outer(slot));
        if !state.contains(State::LINKED) {
            return;
        }
        if self.is_indexed(outer) {
            self.unindex_name(slot, outer);
        }
        self.row_mut(slot).state -= State::LINKED;
        // Only the first inner's `previous`, which is the last one, does not lead back to it.
        match &mut self.row_mut(previous).next {
            link if *link == slot => *link = next,
            _ => self.row_mut(outer).first_inner = next,
        }
        if let Some(follower) = next.some().or_else(|| self.row(outer).first_inner.some()) {
            self.row_mut(follower).previous = previous;
        }
    }

    /// Gives an object another outer and name, which must be free there.
    pub(crate) fn relocate(&mut self, slot: Slot, outer: Slot, name: NewName) {
        self.note_placement(slot);
        self.unlink(slot);
        self.release_name(slot);
        self.row_mut(slot).name = self.encode_name(self.class_index(slot), outer, &name);
        self.moves +=
            u64::from(std::mem::replace(&mut self.parents_mut(slot).outer, outer) != outer);
        self.link(slot);
        self.store.record_write(slot);
    }

    #[inline]
    pub(crate) fn outer(&self, slot: Slot) -> Slot {
        self.parents(slot).outer
    }

    /// The object's outer, that one's outer and so on, ending with its package.
    #[inline]
    pub(crate) fn outers(&self, slot: Slot) -> impl Iterator<Item = Slot> {
        std::iter::successors(self.outer(slot).some(), |&slot| self.outer(slot).some())
    }

    /// Oldest first, garbage and unreachable ones included. Those of `Slot::NONE` are the packages.
    #[inline]
    pub(crate) fn inners(&self, slot: Slot) -> impl Iterator<Item = Slot> {
        let mut next = self.row(slot).first_inner;
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let slot = next.some()?;
                next = self.row(slot).next;
                Some(slot)
            },
        )
    }

    #[inline]
    pub(crate) fn next_sibling(&self, slot: Slot) -> Option<Slot> {
        self.row(slot).next.some()
    }

    #[inline]
    pub(crate) fn has_inners(&self, slot: Slot) -> bool {
        self.row(slot).first_inner != Slot::NONE
    }

    /// Everything inside `root`, each outer before its inners.
    #[inline]
    pub(crate) fn descendants(&self, root: Slot) -> impl Iterator<Item = Slot> {
        let mut next = self.row(root).first_inner;
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let (slot, mut part) = (next.some()?, next);
                let row = self.row(slot);
                next = if row.first_inner == Slot::NONE { row.next } else { row.first_inner };
                while next == Slot::NONE && self.outer(part) != root {
                    part = self.outer(part);
                    next = self.row(part).next;
                }
                Some(slot)
            },
        )
    }

    /// The newest inner, or `Slot::NONE`.
    #[inline]
    pub(crate) fn last_inner(&self, outer: Slot) -> Slot {
        self.row(outer).first_inner.some().map_or(Slot::NONE, |first| self.row(first).previous)
    }
}
