//! The parameters of a new object, and their checks.

use crate::bail;
use crate::base::{ClassFlags, ClassId, Name, Obj, ObjectFlags, Result, Slot, check_object_name};
use crate::class::Package;
use crate::reflect::UClass;
use crate::runtime::{InstancingGraph, Options, Runtime, Timing, constructing};
use crate::store::{NewName, SpawnParams, State};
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
    ///
    /// # Errors
    ///
    /// If the class is abstract, or if a constructor or another hook fails. No object is left then.
    ///
    /// # Example
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # let mut rt = Runtime::new()?;
    /// let door = rt.new_object::<Actor>()?;
    /// rt[door].tags.push("Locked".into());
    /// # Ok::<(), uobject::Error>(())
    /// ```
    #[doc(alias("NewObject"))]
    #[inline]
    pub fn new_object<T: UClass>(&mut self) -> Result<Obj<T>> {
        if self.construction.interception.is_on() {
            return self.object().build();
        }
        let (class, outer) = (self.native_class(T::info())?, self.transient_package().slot());
        self.create_checked(
            class,
            outer,
            (None, false),
            None,
            ObjectFlags::empty(),
            Options::default(),
        )
        .map(Obj::retype)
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
    pub(crate) fn check_creation(
        &mut self,
        class: ClassId,
        outer: Slot,
        template: Option<Slot>,
    ) -> Result<Slot> {
        let described = self.classes.get(class)?;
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

    /// Constructs an object whose parameters have been checked. After an error, none is left behind.
    #[inline]
    pub(crate) fn construct_now(
        &mut self,
        class: ClassId,
        params: SpawnParams,
        replaced: Option<Slot>,
        options: Options<'_>,
    ) -> Result<Obj> {
        self.atomically(|rt| rt.construct(class, &params, replaced, Timing::Now(options)))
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
        let external_package = external_package
            .map(|package| rt.valid_slot(package).map(|_| package.erase()))
            .transpose()?;
        let options =
            Options { graph, transients_from_defaults, external_package, class_defaults: &[] };
        if rt.construction.interception.is_on() {
            return rt
                .create_intercepted(
                    class,
                    outer,
                    (name, replace_existing),
                    template,
                    flags,
                    options,
                )
                .map(Obj::retype);
        }
        rt.create_checked(class, outer, (name, replace_existing), template, flags, options)
            .map(Obj::retype)
    }
}

impl Runtime {
    #[inline(always)]
    pub(super) fn create_checked(
        &mut self,
        class: ClassId,
        outer: Slot,
        (name, replace_existing): (Option<Name>, bool),
        template: Option<Slot>,
        flags: ObjectFlags,
        options: Options<'_>,
    ) -> Result<Obj> {
        let archetype = self.check_creation(class, outer, template)?;
        let replaced = match (&name, constructing(self)) {
            (Some(name), _) => {
                self.check_name(outer, name, (class, archetype), replace_existing)?
            }
            (None, Some(owner)) => {
                let owner = self.class_at(owner.slot()).name();
                bail!(
                    InvalidOperation,
                    "the constructor of `{owner}` creates an object without a name: call `init.create_default_subobject`"
                );
            }
            (None, None) => None,
        };
        let params = SpawnParams {
            outer,
            name: name.map_or(NewName::Generated, NewName::Given),
            archetype,
            flags,
            state: State::empty(),
        };
        match replaced {
            Some(old) => self.construct_over(old, class, params, options),
            None => self.construct_now(class, params, None, options),
        }
    }

    /// Gives the object that the new one is to replace, if there is one.
    fn check_name(
        &self,
        outer: Slot,
        name: &str,
        (class, archetype): (ClassId, Slot),
        replace_existing: bool,
    ) -> Result<Option<Slot>> {
        check_object_name(name)?;
        let Some(old) = self.table.find_inner(outer, name) else { return Ok(None) };
        // A constructor that runs again over a replaced object finds what it made before.
        if replace_existing {
            self.require_removable(old)?;
        } else if !self.table.state(old).contains(State::LEFT_OVER) {
            bail!(
                NameTaken,
                "`{}` exists already: choose another name, or ask for `replace_existing`",
                self.path_at(old)
            );
        }
        self.check_replaceable(old, class, archetype).map(|()| Some(old))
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
