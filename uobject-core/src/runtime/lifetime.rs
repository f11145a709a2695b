//! Flags, roots and garbage: what decides how long an object lives.

use super::Runtime;
use crate::bail;
use crate::base::{Bitmap, FirstPanic, Obj, ObjectFlags, Result, Slot, slots_in};
use crate::reflect::Root;
use crate::runtime::{BEGIN_DESTROY, DyingHook, FINISH_DESTROY};
use crate::store::State;
use std::marker::PhantomData;
use std::sync::Arc;

/// Flags and roots.
impl Runtime {
    /// The object's flags.
    pub fn flags<T: ?Sized>(&self, object: Obj<T>) -> Result<ObjectFlags> {
        Ok(self.table.flags(self.slot(object)?))
    }

    /// Sets flags on an object.
    pub fn add_flags<T: ?Sized>(&mut self, object: Obj<T>, flags: ObjectFlags) -> Result<()> {
        let slot = self.slot(object)?;
        self.table.set_flags(slot, self.table.flags(slot) | flags & ObjectFlags::SETTABLE);
        Ok(())
    }

    /// Clears flags on an object.
    pub fn remove_flags<T: ?Sized>(&mut self, object: Obj<T>, flags: ObjectFlags) -> Result<()> {
        let slot = self.slot(object)?;
        let flags = flags & ObjectFlags::SETTABLE & self.table.flags(slot);
        self.notify(|observer, rt| observer.before_clearing_flags(rt, object.erase(), flags));
        self.table.set_flags(self.slot(object)?, self.table.flags(slot) - flags);
        Ok(())
    }

    /// A guard that keeps the object alive until it is dropped.
    pub fn root<T: ?Sized>(&mut self, object: Obj<T>) -> Result<Root<T>> {
        self.valid_slot(object).map(|_| self.guard(object))
    }

    pub(crate) fn guard<T: ?Sized>(&mut self, object: Obj<T>) -> Root<T> {
        let shared = Arc::new(object.erase());
        self.root_guards.push(shared.clone());
        Root(shared, PhantomData)
    }

    /// Keeps the object alive until [`remove_from_root_set`](Self::remove_from_root_set).
    #[doc(alias("AddToRoot"))]
    pub fn add_to_root_set<T: ?Sized>(&mut self, object: Obj<T>) -> Result<()> {
        let slot = self.valid_slot(object)?;
        self.table.set_state(slot, State::IN_ROOT_SET, true);
        Ok(())
    }

    /// Undoes [`add_to_root_set`](Self::add_to_root_set), however often that was called.
    pub fn remove_from_root_set<T: ?Sized>(&mut self, object: Obj<T>) -> Result<()> {
        let slot = self.slot(object)?;
        self.table.set_state(slot, State::IN_ROOT_SET, slot == self.transient_package.slot());
        Ok(())
    }

    /// Whether the object is in the root set.
    pub fn is_in_root_set<T: ?Sized>(&self, object: Obj<T>) -> bool {
        self.is_valid(object) && self.table.state(object.slot()).contains(State::IN_ROOT_SET)
    }

    /// Kills an object and all inside it, whatever refers to them.
    ///
    /// At once they are no longer valid, found or iterated, and their names are free. They can
    /// still be borrowed until the next collection, which empties every reference to them.
    #[doc(alias("MarkAsGarbage"))]
    pub fn mark_as_garbage<T: ?Sized>(&mut self, object: Obj<T>) -> Result<()> {
        let slot = self.slot(object)?;
        if self.is_built_in(slot) {
            bail!(
                InvalidOperation,
                "the runtime needs `{}`: it cannot be marked as garbage",
                self.path_at(slot)
            );
        }
        self.require_removable(slot)?;
        if self.table.is_living(slot) {
            self.notify(|observer, rt| observer.before_removal(rt, object.erase()));
        }
        let parts = self.instanced_parts(self.slot(object)?);
        self.table.mark_garbage(slot);
        self.remove_parts(parts);
        Ok(())
    }

    pub(crate) fn run_dying_hook(&mut self, hook: &DyingHook, slot: Slot) {
        let object = self.table.handle(slot);
        hook.run_backwards(self, slot, |rt, function| function(rt, object));
    }
}

/// Runs the destruction hooks of every object, without waiting for any to be ready.
impl Drop for Runtime {
    fn drop(&mut self) {
        // A second panic would abort. The objects are still dropped.
        if std::thread::panicking() {
            return;
        }
        let mut panic = FirstPanic::default();
        panic.catch(|| self.notify(|observer, rt| observer.before_shutdown(rt)));
        // The collector has run `begin_destroy` on the unreachable objects by now.
        let begun = self.table.store.unreachable.clone();
        for (hook, skipped) in [(&BEGIN_DESTROY, begun), (&FINISH_DESTROY, Bitmap::default())] {
            let classes =
                self.classes.all.iter().filter(|class| !class.implementations(hook).is_empty());
            let words: Vec<_> =
                classes.flat_map(|class| self.table.words_of(class.id().index)).collect();
            for slot in words
                .into_iter()
                .flat_map(|(word, mask)| slots_in(word, mask & !skipped.word(word)))
            {
                panic.catch(|| self.run_dying_hook(hook, slot));
            }
        }
        panic.resume();
    }
}
