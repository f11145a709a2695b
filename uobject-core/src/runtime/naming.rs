//! Names, outers, packages and path names.

use super::Runtime;
use crate::base::{
    Error, Name, Obj, ObjectFlags, Result, Slot, check_distinct_packages, check_new_package_name,
    check_object_name, check_package_name,
};
use crate::class::{Class, Package};
use crate::reflect::ObjectType;
use crate::runtime::Options;
use crate::store::{NewName, SpawnParams, State};
use crate::{bail, error};
use std::fmt::Write;

const TRANSIENT_PACKAGE: &str = "/Engine/Transient";

/// Names and outers.
impl Runtime {
    /// The package with this name, such as `/Game/Lair`, created empty if it is not in memory.
    ///
    /// Its objects keep a package alive. An empty one is collected like any other object.
    #[doc(alias("CreatePackage"))]
    pub fn create_package(&mut self, name: &str) -> Result<Obj<Package>> {
        if self.find_package(name).is_none() {
            self.check_new_package(name)?;
        }
        self.find_or_construct_package(name)
    }

    fn check_new_package(&self, name: &str) -> Result<()> {
        check_new_package_name(name)?;
        for other in self.packages().take_while(|_| !name.is_ascii()) {
            check_distinct_packages(name, &other.name().to_name())?;
        }
        self.extensions.loader.as_ref().map_or(Ok(()), |it| it.check_new_package(self, name))
    }

    /// For a package that exists already, in a file or in the program.
    pub(crate) fn find_or_construct_package(&mut self, name: &str) -> Result<Obj<Package>> {
        check_package_name(name)?;
        self.find_package(name)
            .map_or_else(|| self.construct_package(name, ObjectFlags::PUBLIC, State::empty()), Ok)
    }

    pub(crate) fn create_transient_package(&mut self) -> Result<()> {
        self.transient_package =
            self.construct_package(TRANSIENT_PACKAGE, ObjectFlags::TRANSIENT, State::IN_ROOT_SET)?;
        Ok(())
    }

    fn construct_package(
        &mut self,
        name: &str,
        flags: ObjectFlags,
        mut state: State,
    ) -> Result<Obj<Package>> {
        let class = self.class::<Package>();
        // The first packages are older than the default object, which has to live in one.
        let archetype = self[class].default_object.map_or(Slot::NONE, Obj::slot);
        state.set(State::DEFINED_BY_CONSTRUCTORS, archetype == Slot::NONE);
        let params = SpawnParams {
            outer: Slot::NONE,
            name: NewName::Given(name.into()),
            archetype,
            flags,
            state,
        };
        self.construct_now(class, params, None, Options::default()).map(Obj::retype)
    }

    /// The package with this name, if it is in memory.
    pub fn find_package(&self, name: &str) -> Option<Obj<Package>> {
        self.table.find_inner(Slot::NONE, name).map(|slot| self.table.handle(slot).retype())
    }

    /// The object at this path name, if it is in memory and of class `T`.
    #[doc(alias("FindObject"))]
    pub fn find_object<T: ObjectType + ?Sized>(&self, path: &str) -> Option<Obj<T>> {
        let slot = path
            .split(['.', ':'])
            .try_fold(Slot::NONE, |outer, name| self.table.find_inner(outer, name))?;
        self.found(slot)
    }

    /// The object with this name directly inside `outer`, if it is of class `T`.
    pub fn find_inner<T: ObjectType + ?Sized>(
        &self,
        outer: Obj<impl ObjectType + ?Sized>,
        name: &str,
    ) -> Option<Obj<T>> {
        let slot = self.table.find_inner(self.slot(outer).ok()?, name)?;
        self.found(slot)
    }

    fn found<T: ObjectType + ?Sized>(&self, slot: Slot) -> Option<Obj<T>> {
        // The hooks of a load in the background see its objects, and nothing else does.
        let is_hidden = self.table.state(slot).contains(State::LOADING) && !self.journal.is_open();
        self.cast(self.table.handle(slot)).filter(|_| !is_hidden)
    }

    /// As [`find_object`](Self::find_object), with an error that says which part is missing.
    pub fn find_path(&self, path: &str) -> Result<Obj> {
        let slot = path.split(['.', ':']).try_fold(Slot::NONE, |outer, name| {
            self.table.find_inner(outer, name).ok_or_else(|| {
                let known = self
                    .table
                    .inners(outer)
                    .take(10_000)
                    .map(|inner| self.table.name(inner).to_name());
                let error = match outer.some() {
                    Some(outer) => {
                        error!(NotFound, "`{}` holds no object `{name}`", self.path_at(outer))
                    }
                    None => error!(NotFound, "the package `{name}` is not in memory"),
                };
                error.suggest(name, known)
            })
        })?;
        Ok(self.table.handle(slot))
    }

    /// The object's name, which is unique within its outer.
    pub fn name<T: ?Sized>(&self, object: Obj<T>) -> Result<Name> {
        Ok(self.table.name(self.slot(object)?).to_name())
    }

    /// The object's path name, such as `/Game/Lair.Smolder:Weapon`.
    pub fn path_name<T: ?Sized>(&self, object: Obj<T>) -> Result<String> {
        Ok(self.path_at(self.slot(object)?))
    }

    pub(crate) fn path_at(&self, slot: Slot) -> String {
        let chain: Vec<_> = std::iter::once(slot).chain(self.table.outers(slot)).collect();
        let mut path = String::new();
        for (depth, &part) in chain.iter().rev().enumerate() {
            let separator = ["", ".", ":"].get(depth).unwrap_or(&".");
            write!(path, "{separator}{}", self.table.name(part)).expect("a string takes any text");
        }
        path
    }

    /// The object that this one is inside. Only a package has none.
    pub fn outer<T: ?Sized>(&self, object: Obj<T>) -> Result<Option<Obj>> {
        Ok(self.table.outer(self.slot(object)?).some().map(|outer| self.table.handle(outer)))
    }

    /// The package that saves the object: the nearest external package in its chain of outers,
    /// or else the outermost.
    pub fn package<T: ?Sized>(&self, object: Obj<T>) -> Result<Obj<Package>> {
        Ok(self.table.handle(self.package_at(self.slot(object)?)).retype())
    }

    #[inline]
    pub(crate) fn package_at(&self, slot: Slot) -> Slot {
        let mut outermost = slot;
        for part in std::iter::once(slot).chain(self.table.outers(slot)) {
            if let Some(external) = self.table.external_package(part) {
                return external;
            }
            outermost = part;
        }
        outermost
    }

    /// Whether `object` is inside `outer`, at any depth.
    pub fn is_inside<T: ?Sized, U: ?Sized>(&self, object: Obj<T>, outer: Obj<U>) -> bool {
        self.table.is_accessible(object)
            && self.table.is_accessible(outer)
            && self.table.outers(object.slot()).any(|slot| slot == outer.slot())
    }

    /// Gives an object or package another name. References follow it, and so do the instances of a
    /// template's part. Those in files do once its package is saved.
    ///
    /// # Errors
    ///
    /// If the handle is stale, the name is not valid, or another object in the same outer has that name.
    ///
    /// # Example
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # let mut rt = Runtime::new()?;
    /// # let door = rt.new_object::<Actor>()?;
    /// rt.rename(door, "FrontDoor")?;
    /// assert_eq!(rt.name(door)?, "FrontDoor");
    /// # Ok::<(), uobject::Error>(())
    /// ```
    #[doc(alias("Rename"))]
    pub fn rename<T: ?Sized>(&mut self, object: Obj<T>, name: &str) -> Result<()> {
        let slot = self.valid_slot(object)?;
        self.relocate(slot, self.table.outer(slot), name.into())
    }

    /// Moves an object, and all inside it, into another outer. It keeps its name.
    pub fn set_outer<T: ?Sized, U: ?Sized>(&mut self, object: Obj<T>, outer: Obj<U>) -> Result<()> {
        let (slot, outer) = (self.valid_slot(object)?, self.valid_slot(outer)?);
        let refuse = |why| {
            Err(error!(InvalidOperation, "cannot move into `{}`: {why}", self.path_at(outer))
                .in_object(self.path_at(slot)))
        };
        if self.table.outer(slot) == Slot::NONE {
            return refuse("a package has no outer");
        }
        if slot == outer
            || self.table.inners(slot).next().is_some()
                && self.table.outers(outer).any(|above| above == slot)
        {
            return refuse("it would be inside itself");
        }
        self.check_within(self.class_at(slot), outer)?;
        self.require_removable(slot)?;
        self.relocate(slot, outer, self.table.name(slot).to_name())
    }

    fn relocate(&mut self, slot: Slot, outer: Slot, name: Name) -> Result<()> {
        if self.is_built_in(slot) || self.table.flags(slot).contains(ObjectFlags::DEFAULT_SUBOBJECT)
        {
            bail!(
                InvalidOperation,
                "`{}` is found by its name, and cannot be renamed or moved",
                self.path_at(slot)
            );
        }
        if outer == Slot::NONE { self.check_new_package(&name) } else { check_object_name(&name) }?;
        if let Some(taken) = self.table.find_inner(outer, &name).filter(|&taken| taken != slot) {
            bail!(NameTaken, "`{}` exists already", self.path_at(taken));
        }
        let [object, outer_handle] = [slot, outer].map(|slot| self.table.handle(slot));
        self.notify(|observer, rt| {
            observer.before_move(rt, object, outer.some().map(|_| outer_handle), &name)
        });
        let is_rename = self.table.outer(self.slot(object)?) == outer;
        let (old, parts) = (self.path_at(slot), self.instanced_parts(slot));
        self.table.relocate(slot, outer, NewName::Given(name.clone()));
        self.redirect_soft_references(&[(old, self.path_at(slot))]);
        if is_rename {
            self.rename_parts(parts, &name)
        } else {
            self.remove_parts(parts)
        }
        Ok(())
    }

    /// Whether the runtime itself depends on the object.
    pub(crate) fn is_built_in(&self, slot: Slot) -> bool {
        let holds_defaults =
            || self.table.inners(slot).any(|inner| self.table.is_in_defaults(inner));
        self.table.is_in_defaults(slot)
            || slot == self.transient_package.slot()
            || self.table.outer(slot) == Slot::NONE && holds_defaults()
    }

    #[inline]
    pub(crate) fn check_within(&self, class: &Class, outer: Slot) -> Result<(), Error> {
        let Some(within) = &class.within else { return Ok(()) };
        if self.class_at(outer).chain().iter().all(|&ancestor| self[ancestor].path() != within) {
            bail!(
                InvalidOperation,
                "a `{}` must be within a `{within}`, which `{}` is not",
                class.path(),
                self.path_at(outer)
            );
        }
        Ok(())
    }
}
