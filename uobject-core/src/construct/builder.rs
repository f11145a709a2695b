//! The parameters of a new object, and their checks.

use super::InstancingGraph;
use crate::runtime::check_object_name;
use crate::table::{Birth, NewName, State};
use crate::{
    ClassFlags, ClassId, Name, Obj, ObjectFlags, Package, Result, Runtime, Slot, UClass, bail,
};
use std::marker::PhantomData;

/// The parameters of a new object. Made by [`Runtime::object`].
#[must_use = "call `build` to create the object"]
pub struct ObjectBuilder<'a, T> {
    rt: &'a mut Runtime,
    class: Option<ClassId>,
    outer: Option<Obj>,
    name: Option<Name>,
    flags: ObjectFlags,
    template: Option<Obj>,
    external_package: Option<Obj<Package>>,
    graph: Option<&'a mut InstancingGraph>,
    replace_existing: bool,
    transients_from_defaults: bool,
    handle: PhantomData<fn() -> T>,
}

/// Creating objects.
impl Runtime {
    /// Creates an object with a generated name in the transient package.
    #[inline]
    pub fn new_object<T: UClass>(&mut self) -> Result<Obj<T>> {
        let (class, outer) = (self.native_class(T::info())?, self.transient_package().slot());
        self.create_unnamed(class, outer, ObjectFlags::empty()).map(Obj::retype)
    }

    fn create_unnamed(&mut self, class: ClassId, outer: Slot, flags: ObjectFlags) -> Result<Obj> {
        let archetype = self.check_creation(class, outer, None)?;
        if self.is_only_copied(class, archetype) && self.constructing().is_none() {
            return Ok(self.create_by_copying(
                class,
                Birth { outer, name: NewName::Generated, archetype, flags, state: State::empty() },
            ));
        }
        self.create_checked(class, outer, (None, false), None, flags, Default::default())
    }

    /// Starts to describe a new object of class `T`, or of a subclass.
    #[inline]
    pub fn object<T: UClass>(&mut self) -> ObjectBuilder<'_, T> {
        ObjectBuilder {
            rt: self,
            class: None,
            outer: None,
            name: None,
            flags: ObjectFlags::empty(),
            template: None,
            external_package: None,
            graph: None,
            replace_existing: false,
            transients_from_defaults: false,
            handle: PhantomData,
        }
    }

    /// Checks all that does not depend on the name, and gives the archetype.
    #[inline(always)]
    pub(super) fn check_creation(
        &mut self,
        class: ClassId,
        outer: Slot,
        template: Option<Slot>,
    ) -> Result<Slot> {
        let described = self.checked_class(class)?;
        match described.default_object {
            Some(default_object)
                if described.can_be_anywhere
                    && template.is_none()
                    && !self
                        .table
                        .state(default_object.slot())
                        .contains(State::UNDER_CONSTRUCTION) =>
            {
                Ok(default_object.slot())
            }
            _ => self.check_unusual_creation(class, outer, template),
        }
    }

    fn check_unusual_creation(
        &mut self,
        class: ClassId,
        outer: Slot,
        template: Option<Slot>,
    ) -> Result<Slot> {
        let default_object = self.ensure_default_object(class)?;
        let class = &self[class];
        if class.flags().contains(ClassFlags::ABSTRACT) {
            bail!(InvalidOperation, "`{}` is abstract: create one of its subclasses", class.path());
        }
        if class.id().index == self.table.class_index(self.transient_package().slot()) {
            bail!(InvalidOperation, "a package has no outer: call `create_package`");
        }
        self.check_within(class, outer)?;
        let Some(template) = template else { return Ok(default_object.slot()) };
        let theirs = self.class_at(template);
        if !theirs.derives_from(class) && !class.derives_from(theirs) {
            bail!(
                WrongClass,
                "the template `{}` is a `{}`, which is unrelated to `{}`",
                self.path_at(template),
                theirs.path(),
                class.path()
            );
        }
        Ok(template)
    }

    /// Whether making an object from the default object runs no hook, and makes no other object.
    #[doc(hidden)]
    pub fn would_only_copy(&self, class: ClassId) -> bool {
        self[class].default_object.is_some_and(|default| self.is_only_copied(class, default.slot()))
    }

    /// Creates an object for each name as [`create_loaded`](Self::create_loaded) would without a template,
    /// and shows it to `made`. The class must be one that [`would_only_copy`](Self::would_only_copy).
    #[doc(hidden)]
    #[inline(always)]
    pub fn create_loaded_copies<T>(
        &mut self,
        (class, outer): (ClassId, Slot),
        flags: ObjectFlags,
        names: impl Iterator<Item = (NewName, T)>,
        mut made: impl FnMut(&mut Self, Obj, T),
    ) -> Result<()> {
        let archetype = self.check_creation(class, outer, None)?;
        assert!(self.is_only_copied(class, archetype), "the class has more to do than copy");
        let (flags, state) = self.marks_of_loaded(flags, outer);
        for (name, item) in names {
            let object =
                self.create_by_copying(class, Birth { outer, name, archetype, flags, state });
            made(self, object, item);
        }
        Ok(())
    }

    #[inline]
    fn marks_of_loaded(&self, flags: ObjectFlags, outer: Slot) -> (ObjectFlags, State) {
        (
            flags & (ObjectFlags::SETTABLE | ObjectFlags::LOADED),
            self.table.state(outer) & State::IN_DEFAULTS,
        )
    }

    /// Creates an object for a loader, which vouches that the name is valid, and free unless it is
    /// that of `replaced`. A subobject's template may be of any class.
    #[doc(hidden)]
    pub fn create_loaded(
        &mut self,
        class: ClassId,
        (outer, name): (Slot, NewName),
        template: Option<Slot>,
        flags: ObjectFlags,
        replaced: Option<Slot>,
    ) -> Result<Obj> {
        let archetype = template.unwrap_or(self.check_creation(class, outer, None)?);
        replaced.map_or(Ok(()), |old| self.check_replaceable(old, class, archetype))?;
        let (flags, state) = self.marks_of_loaded(flags, outer);
        let birth = Birth { outer, name, archetype, flags, state };
        if replaced.is_none() && self.is_only_copied(class, archetype) {
            return Ok(self.create_by_copying(class, birth));
        }
        self.atomically(|rt| rt.create(class, birth, replaced, Default::default()))
    }
}

impl<'a, T: UClass> ObjectBuilder<'a, T> {
    /// Creates an object of this subclass of `T`, which may be one made at run time.
    pub fn class(self, class: ClassId) -> Self {
        Self { class: Some(class), ..self }
    }

    /// Puts the object inside `outer` rather than the transient package.
    pub fn outer<U: ?Sized>(self, outer: Obj<U>) -> Self {
        Self { outer: Some(outer.erase()), ..self }
    }

    /// Gives the object this name rather than `Class_N`.
    pub fn name(self, name: impl Into<Name>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Sets flags on the object.
    pub fn flags(self, flags: ObjectFlags) -> Self {
        Self { flags: self.flags | flags & ObjectFlags::SETTABLE, ..self }
    }

    /// Makes `template` the object's archetype rather than the default object. Unless a class is
    /// given, the object gets the template's, if that is a subclass of `T`.
    pub fn template<U: ?Sized>(self, template: Obj<U>) -> Self {
        Self { template: Some(template.erase()), ..self }
    }

    /// Takes `transient` and `duplicate_transient` properties from the class's defaults, not from
    /// the template.
    pub fn copy_transients_from_defaults(self) -> Self {
        Self { transients_from_defaults: true, ..self }
    }

    /// Shares `graph` with other constructions, so that references between their templates become
    /// references between the copies.
    pub fn instancing_graph(self, graph: &'a mut InstancingGraph) -> Self {
        Self { graph: Some(graph), ..self }
    }

    /// Has the object, and all inside it, saved in `package` rather than with its outer.
    pub fn external_package(self, package: Obj<Package>) -> Self {
        Self { external_package: Some(package), ..self }
    }

    /// If the name is taken by an object of the same class, takes that one's place: its handles
    /// reach the new object, its default subobjects are recycled, and it is destroyed.
    pub fn replace_existing(self) -> Self {
        Self { replace_existing: true, ..self }
    }

    /// Creates the object. After an error, no object is left behind.
    #[inline(always)]
    pub fn build(self) -> Result<Obj<T>> {
        let class = match self
            .class
            .or_else(|| Some(self.rt.class_of(self.rt.cast::<T>(self.template?)?).ok()?.id()))
        {
            Some(class) => self.rt.require_subclass::<T>(class).map(|()| class)?,
            None => self.rt.native_class(T::info())?,
        };
        let Self {
            rt,
            outer,
            name,
            flags,
            template,
            external_package,
            graph,
            replace_existing,
            transients_from_defaults,
            ..
        } = self;
        let outer = rt.valid_slot(outer.unwrap_or(rt.transient_package().erase()))?;
        let template = template.map(|template| rt.valid_slot(template)).transpose()?;
        if name.is_none()
            && template.is_none()
            && external_package.is_none()
            && graph.is_none()
            && !transients_from_defaults
        {
            return rt.create_unnamed(class, outer, flags).map(Obj::retype);
        }
        let options = super::steps::Options { graph, transients_from_defaults, external_package };
        rt.create_checked(class, outer, (name, replace_existing), template, flags, options)
            .map(Obj::retype)
    }
}

impl Runtime {
    pub(super) fn create_checked(
        &mut self,
        class: ClassId,
        outer: Slot,
        (name, replace_existing): (Option<Name>, bool),
        template: Option<Slot>,
        flags: ObjectFlags,
        options: super::steps::Options<'_>,
    ) -> Result<Obj> {
        let archetype = self.check_creation(class, outer, template)?;
        if let Some(package) = options.external_package {
            self.valid_slot(package)?;
        }
        let mut replaced = None;
        if let Some(name) = &name {
            check_object_name(name)?;
            replaced = self.table.find_inner(outer, name);
        } else if let Some(owner) = self.constructing() {
            let owner = self.class_at(owner.slot()).name();
            bail!(
                InvalidOperation,
                "the constructor of `{owner}` creates an object without a name: call `init.create_default_subobject`"
            );
        }
        match replaced {
            Some(old) if replace_existing => self
                .require_removable(old)
                .and_then(|()| self.check_replaceable(old, class, archetype))?,
            // A constructor that runs again over a replaced object finds what it made before.
            Some(old) if self.table.state(old).contains(State::LEFT_OVER) => {
                self.check_replaceable(old, class, archetype)?
            }
            Some(old) => bail!(
                NameTaken,
                "`{}` exists already: choose another name, or ask for `replace_existing`",
                self.path_at(old)
            ),
            None => {}
        }
        let birth = Birth {
            outer,
            name: name.map_or(NewName::Generated, NewName::Given),
            archetype,
            flags,
            state: State::empty(),
        };
        let templates = replaced.map(|old| self.template_values(old)).unwrap_or_default();
        self.atomically(|rt| {
            let object = rt.create(class, birth, replaced, options)?;
            templates.iter().try_for_each(|(template, old)| {
                rt.carry_to_heirs(template.slot(), old, &|_| false)
            })?;
            Ok(object)
        })
    }
}

impl<T> std::fmt::Debug for ObjectBuilder<'_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ObjectBuilder")
            .field("name", &self.name)
            .field("outer", &self.outer)
            .finish_non_exhaustive()
    }
}
