//! Undoes a construction, load or edit that fails or panics.

use super::Construction;
use crate::panics::FirstPanic;
use crate::table::{Birth, NewName};
use crate::{ClassId, Obj, ObjectFlags, Result, Runtime, Slot, ValueRef};

type Action = Box<dyn FnOnce(&mut Runtime) + Send + Sync>;

pub(super) enum Entry {
    /// Objects in these slots, in this order.
    Created(std::ops::Range<u32>),
    /// The old contents of `object` wait in `hidden`.
    Replaced {
        object: Obj,
        hidden: Obj,
    },
    Undo(Action),
    Commit(Action),
}

/// Rolls back on drop, unless it was told that all went well. User code never owns one.
struct Guard<'a> {
    rt: &'a mut Runtime,
    /// A hook may swap the lent runtime for another, which must then be left alone.
    runtime: u32,
    journal: usize,
    pending: usize,
    succeeded: bool,
}

impl Drop for Guard<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.rt.id == self.runtime {
            self.rt.construction.open -= 1;
            if !self.succeeded {
                self.rt.construction.pending.truncate(self.pending);
                self.rt.roll_back(self.journal);
            }
        }
    }
}

#[doc(hidden)]
impl Runtime {
    /// Runs `work`. If that fails, the objects that it created are gone again.
    #[inline]
    pub fn atomically<R>(&mut self, work: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        self.construction.open += 1;
        let (runtime, journal, pending) =
            (self.id, self.construction.journal.len(), self.construction.pending.len());
        self.construction.joinable_from = journal;
        let mut guard = Guard { rt: self, runtime, journal, pending, succeeded: false };
        let result = work(guard.rt)?;
        guard.succeeded = true;
        drop(guard);
        if !self.construction.is_open() {
            self.commit();
        }
        Ok(result)
    }

    /// Has `undo` run if the enclosing `atomically` fails.
    pub fn on_rollback(&mut self, undo: impl FnOnce(&mut Runtime) + Send + Sync + 'static) {
        if self.construction.is_open() {
            self.construction.journal.push(Entry::Undo(Box::new(undo)));
        }
    }

    /// Has `action`, which cannot be undone, run once the outermost `atomically` has succeeded.
    pub fn on_commit(&mut self, action: impl FnOnce(&mut Runtime) + Send + Sync + 'static) {
        if self.construction.is_open() {
            self.construction.journal.push(Entry::Commit(Box::new(action)))
        } else {
            action(self)
        }
    }

    /// Frees the object's name now, and marks it as garbage on commit.
    pub fn retire(&mut self, slot: Slot) {
        let (object, outer, name) =
            (self.table.handle(slot), self.table.outer(slot), self.table.name(slot).to_name());
        self.table.relocate(
            slot,
            outer,
            NewName::Given(format!("Retired_{}", crate::Guid::random()).into()),
        );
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
    pub fn write_revertibly(&mut self, slot: Slot, property: usize, value: ValueRef<'_>) {
        let current = self.table.store.value(slot, property);
        if current != value {
            let old = current.to_owned();
            self.on_rollback(move |rt| {
                rt.table.store.value_mut(slot, property).copy_from(old.as_ref())
            });
            self.table.store.value_mut(slot, property).copy_from(value);
        }
    }

    #[inline]
    pub(crate) fn allocate(&mut self, class: ClassId, birth: Birth) -> Obj {
        let object = self.table.allocate(class.index, birth);
        self.note_created(object);
        object
    }

    #[inline(always)]
    pub(super) fn note_created(&mut self, object: Obj) {
        let (Construction { journal, open: 1.., joinable_from, .. }, slot) =
            (&mut self.construction, object.slot().0)
        else {
            return;
        };
        match journal.get_mut(*joinable_from..) {
            Some([.., Entry::Created(slots)]) if slots.end == slot => slots.end += 1,
            _ => journal.push(Entry::Created(slot..slot + 1)),
        }
    }

    #[inline]
    fn commit(&mut self) {
        const KEPT_CAPACITY: usize = 1024;
        let journal = &mut self.construction.journal;
        if journal.capacity() <= KEPT_CAPACITY
            && journal.iter().all(|entry| matches!(entry, Entry::Created(_)))
        {
            return journal.clear();
        }
        let mut panic = FirstPanic::default();
        // Taken out, since what runs here may commit work of its own.
        for entry in std::mem::take(journal).into_iter().rev() {
            panic.catch(|| match entry {
                Entry::Replaced { object, hidden } => self.destroy_replaced(object, hidden),
                Entry::Commit(action) => action(self),
                Entry::Undo(undo) => drop(undo),
                Entry::Created(_) => {}
            });
        }
        panic.resume();
    }

    #[cold]
    fn roll_back(&mut self, mark: usize) {
        // An entry that was left behind would later be committed, on slots that others have by then.
        let mut panic = FirstPanic::default();
        while self.construction.journal.len() > mark {
            match self.construction.journal.pop().expect("longer than the mark") {
                Entry::Created(slots) => {
                    slots.rev().for_each(|slot| panic.catch(|| self.discard(Slot(slot))))
                }
                Entry::Replaced { object, hidden } => {
                    panic.catch(|| self.restore_replaced(object, hidden))
                }
                Entry::Undo(undo) => panic.catch(|| undo(self)),
                Entry::Commit(action) => panic.catch(|| drop(action)),
            }
        }
        panic.resume();
    }

    fn discard(&mut self, slot: Slot) {
        if self.table.flags(slot).contains(ObjectFlags::CLASS_DEFAULT) {
            let class = self.class_at(slot).id();
            self.classes.all[class.index()].default_object = None;
        }
        // What is still inside was moved there, and is older than the failed work.
        for inner in self.table.inners(slot).collect::<Vec<_>>() {
            self.table.relocate(inner, self.transient_package().slot(), NewName::Generated);
        }
        self.table.free(slot);
    }
}
