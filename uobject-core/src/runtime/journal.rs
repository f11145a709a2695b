//! Undoes a construction, load or edit that fails or panics.
//!
//! Work that can fail halfway runs in a scope. The journal lists the objects that the scope has
//! created, and an undo for each change to an older one. A new object needs none, since a rollback
//! frees it, so loading a level keeps four bytes for each object.

use super::Runtime;
use crate::base::{FirstPanic, Obj, ObjectFlags, Result, Slot, SlotMap};
use crate::reflect::ValueRef;
use crate::store::NewName;

/// Starts the name of an object that is garbage once its scope commits. No valid name has a colon.
pub(crate) const RETIRED: &str = "Retired:";

type Action = Box<dyn FnOnce(&mut Runtime) + Send + Sync>;

pub(crate) enum Entry {
    /// The old contents of `object` wait in `hidden`.
    Replaced {
        object: Obj,
        hidden: Obj,
    },
    Undo(Action),
    Commit(Action),
}

#[derive(Default)]
pub(crate) struct Journal {
    created: Vec<Slot>,
    /// Each with the length that `created` had at the time.
    entries: Vec<(usize, Entry)>,
    /// Where the innermost scope starts in `created`. `None` outside any scope.
    scope: Option<usize>,
    /// The positions in `created` of its first `indexed` slots. They are filled in when someone asks.
    positions: SlotMap<u32>,
    indexed: usize,
}

impl Journal {
    #[inline]
    pub(crate) fn is_open(&self) -> bool {
        self.scope.is_some()
    }

    #[inline]
    pub(crate) fn note_created(&mut self, slot: Slot) {
        self.created.push(slot);
    }

    pub(crate) fn push(&mut self, entry: Entry) {
        self.entries.push((self.created.len(), entry));
    }

    /// Whether a rollback could need an undo for a change to this object.
    #[inline]
    pub(crate) fn needs_undo(&mut self, slot: Slot) -> bool {
        let Some(start) = self.scope else { return false };
        if self.indexed < self.created.len() {
            self.index_created();
        }
        let position = self.positions.get(slot) as usize;
        position < start || self.created.get(position) != Some(&slot)
    }

    fn index_created(&mut self) {
        let first = std::mem::replace(&mut self.indexed, self.created.len());
        for (&slot, position) in self.created[first..].iter().zip(first as u32..) {
            self.positions.set(slot, position);
        }
    }
}

/// Rolls back on drop, unless it was told that all went well. User code never owns one.
struct RollbackScope<'a> {
    rt: &'a mut Runtime,
    /// A hook may swap the lent runtime for another, which must then be left alone.
    runtime: u32,
    outer: Option<usize>,
    created: usize,
    entries: usize,
    queued: usize,
    has_succeeded: bool,
}

impl Drop for RollbackScope<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.rt.id == self.runtime {
            self.rt.journal.scope = self.outer;
            if !self.has_succeeded {
                self.rt.roll_back(self.created, self.entries, self.queued);
            }
        }
    }
}

/// Work that succeeds or fails as a whole.
impl Runtime {
    /// Runs `work`. If that fails or panics, the objects that it created are gone again, and its
    /// edits, loads and changes of side data are undone. Plain writes through `rt[handle]` are not.
    #[inline(always)]
    pub fn atomically<R>(&mut self, work: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        let (created, entries) = (self.journal.created.len(), self.journal.entries.len());
        let (runtime, outer, queued) =
            (self.id, self.journal.scope.replace(created), self.construction.queue.len());
        let mut scope = RollbackScope {
            rt: self,
            runtime,
            outer,
            created,
            entries,
            queued,
            has_succeeded: false,
        };
        let result = work(scope.rt)?;
        scope.has_succeeded = true;
        drop(scope);
        if !self.journal.is_open() {
            self.commit();
        }
        Ok(result)
    }

    /// Has `undo` run if the enclosing [`atomically`](Self::atomically) fails.
    pub fn on_rollback(&mut self, undo: impl FnOnce(&mut Runtime) + Send + Sync + 'static) {
        if self.journal.is_open() {
            self.journal.push(Entry::Undo(Box::new(undo)));
        }
    }

    /// Has `action`, which cannot be undone, run once the outermost
    /// [`atomically`](Self::atomically) has succeeded. The last one that was added runs first.
    pub fn on_commit(&mut self, action: impl FnOnce(&mut Runtime) + Send + Sync + 'static) {
        if self.journal.is_open() {
            self.journal.push(Entry::Commit(Box::new(action)))
        } else {
            action(self)
        }
    }

    /// Frees the object's name now, and marks it as garbage on commit.
    pub(crate) fn retire(&mut self, slot: Slot) {
        let (object, outer, name) =
            (self.table.handle(slot), self.table.outer(slot), self.table.name(slot).to_name());
        self.table.relocate(slot, outer, NewName::Given(format!("{RETIRED}{}:", slot.0).into()));
        let old_name = name.clone();
        self.on_rollback(move |rt| rt.table.relocate(slot, outer, NewName::Given(old_name)));
        self.on_commit(move |rt| {
            if rt.table.is_accessible(object) {
                // Garbage answers to no name, so it can have its own back.
                rt.table.mark_garbage(slot);
                rt.table.relocate(slot, rt.table.outer(slot), NewName::Given(name));
            }
        });
    }

    /// Writes a property if that changes it, and restores it on rollback.
    pub(crate) fn write_revertibly(&mut self, slot: Slot, property: usize, value: ValueRef<'_>) {
        if self.table.store.value(slot, property) != value {
            self.keep_property(slot, property);
            self.table.store.value_mut(slot, property).copy_from(value);
        }
    }

    /// Has a rollback restore the property.
    pub(crate) fn keep_property(&mut self, slot: Slot, property: usize) {
        if self.journal.needs_undo(slot) {
            let old = self.table.store.value(slot, property).to_owned();
            self.on_rollback(move |rt| {
                rt.table.store.value_mut(slot, property).copy_from(old.as_ref())
            });
        }
    }

    /// Has a rollback restore every property, and the side data.
    pub(crate) fn keep_whole(&mut self, slot: Slot) {
        (0..self.class_at(slot).properties().len()).for_each(|it| self.keep_property(slot, it));
        self.keep_side(slot);
    }

    /// Has a rollback restore the object's side data.
    pub(crate) fn keep_side(&mut self, slot: Slot) {
        if self.journal.needs_undo(slot) {
            let old = self.table.side(slot).cloned().unwrap_or_default();
            self.on_rollback(move |rt| _ = rt.table.replace_side(slot, old));
        }
    }

    #[inline(always)]
    fn commit(&mut self) {
        const KEPT_CAPACITY: usize = 1024;
        let journal = &mut self.journal;
        if journal.entries.is_empty() && journal.created.capacity() <= KEPT_CAPACITY {
            journal.indexed = 0;
            return journal.created.clear();
        }
        self.run_commit_actions();
    }

    #[inline(never)]
    fn run_commit_actions(&mut self) {
        let mut panic = FirstPanic::default();
        // Taken out, since what runs here may commit work of its own.
        for (_, entry) in std::mem::take(&mut self.journal).entries.into_iter().rev() {
            panic.catch(|| match entry {
                Entry::Replaced { object, hidden } => self.destroy_replaced(object, hidden),
                Entry::Commit(action) => action(self),
                Entry::Undo(undo) => drop(undo),
            });
        }
        panic.resume();
    }

    #[cold]
    fn roll_back(&mut self, created: usize, entries: usize, queued: usize) {
        self.construction.queue.truncate(queued);
        // An entry that was left behind would later be committed, on slots that others have by then.
        let mut panic = FirstPanic::default();
        loop {
            let entry = (self.journal.entries.len() > entries)
                .then(|| self.journal.entries.pop())
                .flatten();
            while self.journal.created.len() > entry.as_ref().map_or(created, |entry| entry.0) {
                let slot = self.journal.created.pop().expect("longer than that");
                self.journal.indexed = self.journal.indexed.min(self.journal.created.len());
                panic.catch(|| self.discard(slot));
            }
            let Some((_, entry)) = entry else { break };
            panic.catch(|| match entry {
                Entry::Replaced { object, hidden } => self.restore_replaced(object, hidden),
                Entry::Undo(undo) => undo(self),
                Entry::Commit(action) => drop(action),
            });
        }
        panic.resume();
    }

    fn discard(&mut self, slot: Slot) {
        if self.table.flags(slot).contains(ObjectFlags::CLASS_DEFAULT) {
            self.classes.all[self.table.class_index(slot) as usize].default_object = None;
        }
        // What is still inside was moved there, and is older than the failed work.
        for inner in self.table.inners(slot).collect::<Vec<_>>() {
            self.table.relocate(inner, self.transient_package().slot(), NewName::Generated);
        }
        self.table.free(slot);
    }
}
