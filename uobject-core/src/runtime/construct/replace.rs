//! Constructing an object in the slot of another.
//!
//! The old contents wait in a hidden slot, so that a failure can bring them back.

use crate::bail;
use crate::base::{ClassId, Obj, ObjectFlags, Result, Slot};
use crate::runtime::{BEGIN_DESTROY, Entry, FINISH_DESTROY, Options, Runtime};
use crate::store::{SpawnParams, State};

impl Runtime {
    pub(crate) fn check_replaceable(
        &self,
        old: Slot,
        class: ClassId,
        archetype: Slot,
    ) -> Result<()> {
        let is_part = |slot| slot == old || self.table.outers(slot).any(|outer| outer == old);
        let why = if self.class_at(old).id() != class {
            format!("it is a `{}`, not a `{}`", self.class_at(old).path(), self[class].path())
        } else if self.is_built_in(old) {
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

    /// Replaces an object, and lets the instances of the templates in it follow.
    #[cold]
    pub(crate) fn construct_over(
        &mut self,
        old: Slot,
        class: ClassId,
        params: SpawnParams,
        options: Options<'_>,
    ) -> Result<Obj> {
        let templates = self.template_values(old);
        self.atomically(|rt| {
            let object = rt.construct_now(class, params, Some(old), options)?;
            templates.iter().try_for_each(|(template, old)| {
                rt.carry_to_instances(template.slot(), old, &|_| false)
            })?;
            Ok(object)
        })
    }

    #[cold]
    pub(crate) fn replace(
        &mut self,
        old: Slot,
        archetype: Slot,
        flags: ObjectFlags,
        state: State,
    ) -> Obj {
        let object = self.table.handle(old);
        let hidden = self.table.displace(old, archetype, flags, state | State::UNDER_CONSTRUCTION);
        self.journal.push(Entry::Replaced { object, hidden });
        self.mark_inners_left_over(old, true);
        object
    }

    fn mark_inners_left_over(&mut self, outer: Slot, value: bool) {
        for inner in self.table.inners(outer).collect::<Vec<_>>() {
            self.table.set_state(inner, State::LEFT_OVER, value);
        }
    }

    pub(crate) fn restore_replaced(&mut self, object: Obj, hidden: Obj) {
        self.table.exchange(object.slot(), hidden.slot());
        self.mark_inners_left_over(object.slot(), false);
        self.table.free(hidden.slot());
    }

    #[cold]
    pub(crate) fn destroy_replaced(&mut self, object: Obj, hidden: Obj) {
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
        guard.0.run_dying_hook(&BEGIN_DESTROY, object.slot());
        guard.0.run_dying_hook(&FINISH_DESTROY, object.slot());
    }
}
