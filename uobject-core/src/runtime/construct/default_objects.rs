//! Building the default object of a class.

use crate::bail;
use crate::base::{ClassId, Obj, ObjectFlags, Result, Slot, split_class_path};
use crate::class::DefaultValue;
use crate::runtime::{Options, Runtime};
use crate::store::{NewName, SpawnParams, State};

impl Runtime {
    /// The class's default object, which is built now if no one has needed it yet.
    #[inline]
    pub(crate) fn ensure_default_object(&mut self, class: ClassId) -> Result<Obj> {
        match self.classes.get(class)?.default_object {
            Some(object)
                if self
                    .running_hooks
                    .iter()
                    .any(|hook| hook.is_constructor && hook.object == object) =>
            {
                bail!(
                    InvalidOperation,
                    "`{}` contains itself: its constructor needs an object of that very class",
                    self[class].path()
                )
            }
            Some(object) => Ok(object),
            None => self.atomically(|rt| rt.build_default_object(class, &[])),
        }
    }

    #[cold]
    pub(crate) fn build_default_object(
        &mut self,
        class: ClassId,
        class_defaults: &[(String, DefaultValue)],
    ) -> Result<Obj> {
        let path = self[class].path().clone();
        let parent =
            self[class].parent().map(|parent| self.ensure_default_object(parent)).transpose()?;
        if let Some(built_meanwhile) = self[class].default_object {
            return Ok(built_meanwhile);
        }
        let (package, name) = split_class_path(&path)?;
        let (outer, name) =
            (self.find_or_construct_package(package)?.slot(), format!("Default__{name}"));
        if let Some(taken) = self.table.find_inner(outer, &name) {
            bail!(NameTaken, "`{}` exists already", self.path_at(taken));
        }
        let mut state = State::IN_DEFAULTS;
        state.set(State::DEFINED_BY_CONSTRUCTORS, self[class].is_native());
        let params = SpawnParams {
            outer,
            name: NewName::Given(name.into()),
            archetype: parent.map_or(Slot::NONE, Obj::slot),
            flags: ObjectFlags::PUBLIC | ObjectFlags::ARCHETYPE | ObjectFlags::CLASS_DEFAULT,
            state,
        };
        let outer_choices = std::mem::take(&mut self.construction.consulted_choices);
        let built = self.construct_now(
            class,
            params,
            None,
            Options { class_defaults, ..Options::default() },
        );
        self.construction.consulted_choices = outer_choices;
        built.map_err(|error| error.in_object(&path))
    }
}
