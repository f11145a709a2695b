//! Runs a stencil to see that a load has left nothing to pin.
//!
//! A value that a file holds is pinned if it equals the inherited one. That is rare, so a quick look
//! at just the stencil's leaves spares most objects the full comparison with their archetypes.

use super::{Gap, Stencil};
use crate::base::Obj;
use crate::reflect::Properties;

impl<T> Stencil<T> {
    /// Whether each of its leaves surely differs between an object and its archetype. Where the
    /// archetype has a handle it says no, since that may stand for one of the object's own parts.
    #[inline(always)]
    pub fn all_differ(&self, own: Properties<'_>, archetype: Properties<'_>) -> bool {
        if (own.plan().id, archetype.plan().id) != (self.plan, self.plan) {
            return false;
        }
        let mut parts = [own, archetype].map(|of| of.part(false));
        for step in &self.steps {
            let [mine, theirs] = parts.map(|part| part.wrapping_add(step.offset));
            // SAFETY: `push_leaf` found a value of the gap's type at the offset, in the plan of both.
            let differs = unsafe {
                match step.gap {
                    Gap::Nothing => true,
                    Gap::Part { is_added } => {
                        parts = [own, archetype].map(|of| of.part(is_added));
                        true
                    }
                    Gap::Record(ref record) => record.all_differ(parts[0], parts[1]),
                    Gap::F32 | Gap::U32 => *mine.cast::<u32>() != *theirs.cast(),
                    Gap::String => *mine.cast::<String>() != *theirs.cast::<String>(),
                    Gap::Handle { can_be_empty: true, .. } => {
                        let [mine, theirs] = [mine, theirs].map(|it| *it.cast::<Option<Obj>>());
                        mine.is_some() && theirs.is_none()
                    }
                    _ => step.leaf.as_ref().is_some_and(|it| differ(&own, &archetype, it.position)),
                }
            };
            if !differs {
                return false;
            }
        }
        true
    }
}

#[inline(always)]
fn differ(own: &Properties<'_>, archetype: &Properties<'_>, position: usize) -> bool {
    let leaf = &own.plan.leaves[position];
    match archetype.is_empty(leaf) {
        true => !own.is_empty(leaf),
        false => {
            !own.plan.with_handles().contains(position) && differ_by_value(own, archetype, position)
        }
    }
}

#[inline(never)]
fn differ_by_value(own: &Properties<'_>, archetype: &Properties<'_>, position: usize) -> bool {
    own.leaf(position) != archetype.leaf(position)
}
