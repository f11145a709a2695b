//! Lets whoever runs a hook stand between it and the objects that it creates.

use crate::base::{ClassId, Name, Obj, ObjectFlags, Result, Slot};
use crate::runtime::{Options, Runtime};

/// An object that a hook has asked for.
#[derive(Debug)]
pub struct Creation<'a> {
    /// Its class.
    pub class: ClassId,
    /// Its outer.
    pub outer: Obj,
    /// `None` for a generated name.
    pub name: Option<Name>,
    /// Its flags.
    pub flags: ObjectFlags,
    rest: Rest<'a>,
}

struct Rest<'a> {
    replace_existing: bool,
    template: Option<Slot>,
    options: Options<'a>,
}

impl std::fmt::Debug for Rest<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("..")
    }
}

impl Creation<'_> {
    /// Creates the object.
    pub fn create(self, rt: &mut Runtime) -> Result<Obj> {
        let Self { class, outer, name, flags, rest: Rest { replace_existing, template, options } } =
            self;
        rt.create_checked(
            class,
            rt.valid_slot(outer)?,
            (name, replace_existing),
            template,
            flags,
            options,
        )
    }
}

type Interceptor = fn(&mut Runtime, Creation<'_>) -> Result<Obj>;

/// A function that answers one hook's calls of `new_object` and `build`. The default has none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Interception(Option<(usize, Interceptor)>);

impl Interception {
    /// For the hook that starts next, and not for those that it leads to.
    #[inline]
    pub fn of_next_hook(rt: &Runtime, interceptor: Interceptor) -> Self {
        Self(Some((rt.running_hooks.len() + 1, interceptor)))
    }

    /// Gives the one that it replaces, which the caller installs again.
    #[inline]
    pub fn install(self, rt: &mut Runtime) -> Self {
        std::mem::replace(&mut rt.construction.interception, self)
    }

    #[inline(always)]
    pub(super) fn is_on(&self) -> bool {
        self.0.is_some()
    }
}

impl Runtime {
    #[cold]
    pub(super) fn create_intercepted(
        &mut self,
        class: ClassId,
        outer: Slot,
        (name, replace_existing): (Option<Name>, bool),
        template: Option<Slot>,
        flags: ObjectFlags,
        options: Options<'_>,
    ) -> Result<Obj> {
        let rest = Rest { replace_existing, template, options };
        let creation = Creation { class, outer: self.table.handle(outer), name, flags, rest };
        match self.construction.interception.0.filter(|it| it.0 == self.running_hooks.len()) {
            Some((_, interceptor)) => interceptor(self, creation),
            None => creation.create(self),
        }
    }
}
