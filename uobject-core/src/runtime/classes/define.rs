//! Classes that are made at run time.

use crate::bail;
use crate::base::{ClassId, Obj, Result};
use crate::class::{ClassBuilder, DefaultValue};
use crate::runtime::Runtime;
use crate::store::State;

/// Classes made at run time.
impl Runtime {
    /// Adds a class, and builds its default object. Its objects are used through a handle of its
    /// nearest native class, and its own properties by name.
    pub fn define_class(&mut self, definition: ClassBuilder) -> Result<ClassId> {
        let declared = definition.declared(&self.classes)?;
        self.atomically(|rt| {
            rt.forget_new_classes_on_rollback();
            let class = rt.add_class(definition.path, Some(definition.parent), declared)?;
            rt.build_default_object(class, &definition.defaults)?;
            Ok(class)
        })
    }

    /// Writes a definition's defaults into its default object.
    pub(crate) fn apply_class_defaults(
        &mut self,
        default_object: Obj,
        defaults: &[(String, DefaultValue)],
    ) -> Result<()> {
        let is_new = self.table.state(default_object.slot()).contains(State::UNDER_CONSTRUCTION);
        let allocations = self.table.allocations();
        for (path, default) in defaults {
            let place = self.locate(default_object.slot(), path)?;
            if place.slot != default_object.slot()
                && self.table.outers(place.slot).all(|outer| outer != default_object.slot())
            {
                bail!(
                    InvalidOperation,
                    "the default for `{path}` would change `{}`, which is not part of the class",
                    self.path_at(place.slot)
                );
            }
            let staged = self.stage(&place, |rt, target| match default {
                DefaultValue::Value(value) => rt.assign_value(target, value),
                DefaultValue::Text(text) => rt.import_literal(target, text),
            })?;
            // A default may have loaded a package that has objects of this very class.
            if is_new && self.table.allocations() != allocations {
                self.write_with_instances(place.slot, place.property, staged.as_ref(), &|_| false)?;
            } else {
                self.write_revertibly(place.slot, place.property, staged.as_ref());
            }
            // A stated default stays when the parent's changes, even if the two agree now.
            self.pin_where_equal(place.slot, &place.leaves(self));
        }
        Ok(())
    }
}
