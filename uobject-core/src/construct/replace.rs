//! Constructing an object in the slot of another.
//!
//! The old contents wait in a hidden slot, so that a failure can bring them back.

use super::journal::Entry;
use crate::hooks::{BEGIN_DESTROY, FINISH_DESTROY};
use crate::table::{Birth, State};
use crate::{ClassId, Obj, Result, Runtime, Slot, bail};

impl Runtime {
    pub(super) fn check_replaceable(
        &self,
        old: Slot,
        class: ClassId,
        archetype: Slot,
    ) -> Result<()> {
        let is_part = |slot| slot == old || self.table.outers(slot).any(|outer| outer == old);
        let why = if self.class_at(old).id() != class {
            format!("it is a `{}`, not a `{}`", self.class_at(old).path(), self[class].path())
        } else if self.is_fixture(old) {
            "it is part of a default object".into()
        } else if self
            .running_hooks
            .iter()
            .any(|hook| self.table.store.holds(hook.object) && is_part(hook.object.slot()))
            || self.table.state(old).contains(State::UNDER_CONSTRUCTION)
        {
            "one of its hooks is running".into()
        } else if std::iter::once(archetype).chain(self.archetypes(archetype)).any(is_part) {
            "the template depends on it".into()
        } else {
            return Ok(());
        };
        bail!(InvalidOperation, "cannot replace `{}`: {why}", self.path_at(old))
    }

    pub(super) fn replace(&mut self, old: Slot, birth: &Birth) -> Obj {
        let object = self.table.handle(old);
        let hidden = self.table.displace(old, birth.archetype, birth.flags, birth.state);
        self.construction.journal.push(Entry::Replaced { object, hidden });
        self.mark_inners_left_over(old, true);
        object
    }

    fn mark_inners_left_over(&mut self, outer: Slot, value: bool) {
        for inner in self.table.inners(outer).collect::<Vec<_>>() {
            self.table.set_state(inner, State::LEFT_OVER, value);
        }
    }

    pub(super) fn restore_replaced(&mut self, object: Obj, hidden: Obj) {
        self.table.exchange(object.slot(), hidden.slot());
        self.mark_inners_left_over(object.slot(), false);
        self.table.free(hidden.slot());
    }

    #[cold]
    pub(super) fn destroy_replaced(&mut self, object: Obj, hidden: Obj) {
        /// Puts the new contents back, even if a hook of the old ones panics.
        struct OldInPlace<'a>(&'a mut Runtime, Obj, Obj);

        impl Drop for OldInPlace<'_> {
            fn drop(&mut self) {
                self.0.restore_replaced(self.1, self.2);
            }
        }

        // The hooks see the old contents under their own handle and path.
        self.table.exchange(object.slot(), hidden.slot());
        let guard = OldInPlace(self, object, hidden);
        guard.0.run_dying_hook(&BEGIN_DESTROY, object, drop);
        guard.0.run_dying_hook(&FINISH_DESTROY, object, drop);
    }
}
