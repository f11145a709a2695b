//! What a constructor is given, and default subobjects.

use crate::bytes::bytes_equal;
use crate::raw::ClassInfo;
use crate::runtime::check_object_name;
use crate::table::{Birth, NewName, ObjectName, State};
use crate::{ClassId, Name, Obj, ObjectFlags, Result, Runtime, Slot, This, UClass, bail, error};
use std::ops::{Deref, DerefMut};

/// The object that a constructor is building. It dereferences to the object.
///
/// When the last constructor has returned, the runtime copies the archetype's properties, loads
/// config, instances subobjects and calls `post_init_properties`. If any of that fails, it
/// removes every object that was created.
pub struct ObjectInitializer<'a, T> {
    this: This<'a, T>,
}

impl<'a, T: UClass> ObjectInitializer<'a, T> {
    #[inline]
    pub(crate) fn new(rt: &'a mut Runtime, object: Obj) -> Self {
        Self { this: This::new(rt, object) }
    }

    /// The object's handle.
    pub fn handle(&self) -> Obj<T> {
        self.this.handle()
    }

    /// The runtime.
    pub fn rt(&self) -> &Runtime {
        self.this.rt()
    }

    /// The runtime, to set up subobjects. An object created here needs a name.
    pub fn rt_mut(&mut self) -> &mut Runtime {
        self.this.rt_mut()
    }

    /// Whether the object is a class's default object, or part of one.
    pub fn is_template(&self) -> bool {
        self.this.is_template()
    }

    /// The default object of another class, which is built now if need be.
    pub fn default_object<U: UClass>(&mut self) -> Result<Obj<U>> {
        let class = self.rt_mut().class_for_constructor(U::info())?;
        self.rt_mut().ensure_default_object(class).map(Obj::retype)
    }

    /// Creates an object that every object of this class has inside it, under the same name.
    pub fn create_default_subobject<U: UClass>(&mut self, name: &str) -> Result<Obj<U>> {
        Ok(self.create_subobject(name, false)?.expect("only an optional subobject is suppressed"))
    }

    /// As [`create_default_subobject`](Self::create_default_subobject), but `None` if a subclass
    /// has suppressed it.
    pub fn create_optional_subobject<U: UClass>(&mut self, name: &str) -> Result<Option<Obj<U>>> {
        self.create_subobject(name, true)
    }

    fn create_subobject<U: UClass>(
        &mut self,
        name: &str,
        is_optional: bool,
    ) -> Result<Option<Obj<U>>> {
        let (owner, rt) = (self.handle().erase(), self.rt_mut());
        let class = rt.class_for_constructor(U::info())?;
        Ok(rt.create_subobject(owner, name, class, is_optional)?.map(Obj::retype))
    }
}

impl<T: UClass> Deref for ObjectInitializer<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.this
    }
}

impl<T: UClass> DerefMut for ObjectInitializer<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.this
    }
}

/// What a class changes about the default subobjects of its parents. A name such as
/// `Weapon.Scope` reaches a subobject's subobject.
#[derive(Clone, Default)]
pub struct SubobjectChoices(Vec<(Name, Option<&'static ClassInfo>)>);

impl SubobjectChoices {
    /// Makes the subobject a `T`, which must derive from the class that its constructor asks for.
    pub fn set_class<T: UClass>(&mut self, name: &str) {
        self.0.push((name.into(), Some(T::info())));
    }

    /// Leaves out an optional subobject.
    pub fn suppress(&mut self, name: &str) {
        self.0.push((name.into(), None));
    }

    pub(super) fn require_all_consulted(&self, consulted: &[String]) -> Result<()> {
        let reaches = |name: &Name| {
            consulted.iter().any(|path| {
                name == path.as_str()
                    || name.to_lowercase().starts_with(&format!("{}.", path.to_lowercase()))
                        && self.suppresses(path)
            })
        };
        match self.0.iter().find(|(name, _)| !reaches(name)) {
            Some((name, _)) => Err(error!(
                NotFound,
                "`configure_subobjects` names `{name}`, which no constructor creates"
            )
            .suggest(name, consulted)),
            None => Ok(()),
        }
    }

    fn get(&self, path: &str) -> Option<Option<&'static ClassInfo>> {
        self.0.iter().rev().find(|(name, _)| name == path).map(|(_, choice)| *choice)
    }

    fn suppresses(&self, path: &str) -> bool {
        matches!(self.get(path), Some(None))
    }
}

impl Runtime {
    /// A class that a constructor names is registered with it.
    #[inline]
    fn class_for_constructor(&mut self, info: &'static ClassInfo) -> Result<ClassId> {
        match self.classes.native(info) {
            Some(class) => Ok(class),
            None => self.register_natives(vec![info]).and_then(|()| self.native_class(info)),
        }
    }

    /// `owner` and each object that it is a default subobject of, with the path from there to `name`.
    fn paths_from_owners(&self, owner: Slot, name: &str) -> impl Iterator<Item = (Slot, String)> {
        std::iter::successors(Some((owner, name.to_owned())), |(slot, path)| {
            let is_subobject = self.table.flags(*slot).contains(ObjectFlags::DEFAULT_SUBOBJECT);
            is_subobject
                .then(|| (self.table.outer(*slot), format!("{}.{path}", self.table.name(*slot))))
        })
    }

    /// What the outermost class with a say has chosen: another class, or none to suppress it.
    #[inline(always)]
    pub(super) fn subobject_choice(
        &self,
        owner: Slot,
        name: &str,
    ) -> Option<Option<&'static ClassInfo>> {
        let mut part = owner;
        while self.class_at(part).subobject_choices.0.is_empty() {
            if !self.table.flags(part).contains(ObjectFlags::DEFAULT_SUBOBJECT) {
                return None;
            }
            part = self.table.outer(part);
        }
        self.outermost_choice(owner, name)
    }

    #[inline(never)]
    fn outermost_choice(&self, owner: Slot, name: &str) -> Option<Option<&'static ClassInfo>> {
        self.paths_from_owners(owner, name)
            .filter_map(|(slot, path)| self.class_at(slot).subobject_choices.get(&path))
            .last()
    }

    pub(super) fn create_subobject(
        &mut self,
        owner: Obj,
        name: &str,
        declared: ClassId,
        is_optional: bool,
    ) -> Result<Option<Obj>> {
        let owner = self.valid_slot(owner)?;
        if self.table.is_in_defaults(owner) {
            let consulted = self.paths_from_owners(owner, name).last().map(|(_, path)| path);
            self.construction.consulted_choices.extend(consulted);
        }
        let class = match self.subobject_choice(owner, name) {
            None => declared,
            Some(None) if is_optional => return Ok(None),
            Some(None) => bail!(
                InvalidOperation,
                "the subobject `{name}` cannot be suppressed: create it with `create_optional_subobject`"
            ),
            Some(Some(replacement)) => self.class_for_constructor(replacement)?,
        };
        if class != declared && !self[class].derives_from(&self[declared]) {
            bail!(
                WrongClass,
                "the subobject `{name}` cannot be a `{}`, which does not derive from `{}`",
                self[class].path(),
                self[declared].path()
            );
        }
        self.atomically(|rt| rt.construct_subobject(owner, name, class)).map(Some)
    }

    fn construct_subobject(&mut self, owner: Slot, name: &str, class: ClassId) -> Result<Obj> {
        let default_object = self.check_creation(class, owner, None)?;
        let part_of =
            |slot: Slot| self.table.find_inner(slot.some().filter(|&slot| slot != owner)?, name);
        let template = part_of(self.table.archetype(owner))
            .or_else(|| part_of(self.class_at(owner).default_object().slot()));
        let mut state =
            self.table.state(owner) & (State::IN_DEFAULTS | State::DEFINED_BY_CONSTRUCTORS);
        if !self[class].is_native() {
            state -= State::DEFINED_BY_CONSTRUCTORS;
        }
        let flags = ObjectFlags::DEFAULT_SUBOBJECT
            | self.table.flags(owner) & (ObjectFlags::LOADED | ObjectFlags::ARCHETYPE);
        if template.is_none() {
            check_object_name(name)?;
        }
        // The template's own name is shared rather than copied.
        let shared_name = match template.map(|template| self.table.name(template)) {
            Some(ObjectName::Given(theirs)) if bytes_equal(theirs.as_bytes(), name.as_bytes()) => {
                theirs.clone()
            }
            _ => name.into(),
        };
        let birth = Birth {
            outer: owner,
            name: NewName::Given(shared_name),
            archetype: template.unwrap_or(default_object),
            flags,
            state,
        };

        let first = self.construction.pending.len();
        let replaced = self.recyclable(owner, name, class)?;
        let object = self.start(class, birth, replaced);
        self.run_constructors(object)?;
        // The owner's constructor goes on to change the subobject, and must have the last word.
        if state.contains(State::DEFINED_BY_CONSTRUCTORS) {
            self.load_config(object)?;
        } else if template.is_none() {
            self.settle(first, None)?;
        }
        Ok(object)
    }

    /// The object that the replaced owner had under this name, if the new one can take its slot.
    pub(super) fn recyclable(
        &mut self,
        owner: Slot,
        name: &str,
        class: ClassId,
    ) -> Result<Option<Slot>> {
        let Some(existing) = self.table.find_inner(owner, name) else { return Ok(None) };
        if !self.table.state(existing).contains(State::LEFT_OVER) {
            bail!(NameTaken, "there is a subobject named `{name}` already");
        }
        if self.class_at(existing).id() == class {
            return Ok(Some(existing));
        }
        self.retire(existing);
        Ok(None)
    }

    /// Gives a finished object a subobject that its redefined class has gained.
    pub(crate) fn add_subobject_later(
        &mut self,
        owner: Obj,
        name: &str,
        class: ClassId,
    ) -> Result<()> {
        let first = self.construction.pending.len();
        self.create_subobject(owner, name, class, false)
            .map_err(|error| error.in_object(self.path_at(owner.slot())))?;
        self.settle(first, None)?;
        self.finish(first)
    }
}
