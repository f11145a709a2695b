//! Default subobjects: the objects that a constructor creates inside its own.

use crate::bail;
use crate::base::{ClassId, Obj, ObjectFlags, Result, Slot, bytes_equal, check_object_name};
use crate::reflect::ClassInfo;
use crate::runtime::{Queued, Runtime, Timing};
use crate::store::{NewName, ObjectName, SpawnParams, State};

impl Runtime {
    /// A class that a constructor names is registered with it.
    #[inline(always)]
    pub(super) fn class_for_constructor(&mut self, info: &'static ClassInfo) -> Result<ClassId> {
        self.classes.native(info).map_or_else(|| self.register_for_constructor(info), Ok)
    }

    #[cold]
    fn register_for_constructor(&mut self, info: &'static ClassInfo) -> Result<ClassId> {
        self.register_natives(vec![info]).and_then(|()| self.native_class(info))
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
        while self.class_at(part).subobject_choices.is_empty() {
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
        let class = match self.classes.has_subobject_choices || self.table.is_in_defaults(owner) {
            true => self.chosen_class(owner, name, declared, is_optional)?,
            false => Some(declared),
        };
        let Some(class) = class else { return Ok(None) };
        self.atomically(|rt| rt.construct_subobject(owner, name, class)).map(Some)
    }

    /// `None` if a subclass has suppressed the subobject.
    #[inline(never)]
    fn chosen_class(
        &mut self,
        owner: Slot,
        name: &str,
        declared: ClassId,
        is_optional: bool,
    ) -> Result<Option<ClassId>> {
        if self.table.is_in_defaults(owner) {
            let consulted = self.paths_from_owners(owner, name).last().map(|(_, path)| path);
            self.construction.consulted_choices.extend(consulted);
        }
        let class = match self.subobject_choice(owner, name) {
            None => return Ok(Some(declared)),
            Some(None) if is_optional => return Ok(None),
            Some(None) => bail!(
                InvalidOperation,
                "the subobject `{name}` cannot be suppressed: create it with `create_optional_subobject`"
            ),
            Some(Some(replacement)) => self.class_for_constructor(replacement)?,
        };
        if !self[class].derives_from(&self[declared]) {
            bail!(
                WrongClass,
                "the subobject `{name}` cannot be a `{}`, which does not derive from `{}`",
                self[class].path(),
                self[declared].path()
            );
        }
        Ok(Some(class))
    }

    #[inline(always)]
    fn construct_subobject(&mut self, owner: Slot, name: &str, class: ClassId) -> Result<Obj> {
        let default_object = self.check_creation(class, owner, None)?;
        let flags = ObjectFlags::DEFAULT_SUBOBJECT
            | self.table.flags(owner) & (ObjectFlags::LOADED | ObjectFlags::ARCHETYPE);
        let state = self.table.state(owner) & (State::IN_DEFAULTS | State::DEFINED_BY_CONSTRUCTORS);
        let Some(template) = self
            .next_template(owner, name)
            .filter(|_| !state.contains(State::DEFINED_BY_CONSTRUCTORS))
        else {
            let params = SpawnParams {
                outer: owner,
                name: NewName::Generated,
                archetype: default_object,
                flags,
                state,
            };
            return self.construct_unexpected_subobject(name, class, params);
        };
        let params = SpawnParams {
            outer: owner,
            name: NewName::SameAs(template),
            archetype: template,
            flags,
            state,
        };
        let counterpart = Some((owner, self.table.handle(template)));
        self.construct(class, &params, None, Timing::WithOwner(counterpart))
    }

    /// Finds its template by name, if it has one.
    #[inline(never)]
    fn construct_unexpected_subobject(
        &mut self,
        name: &str,
        class: ClassId,
        mut params: SpawnParams,
    ) -> Result<Obj> {
        check_object_name(name)?;
        let owner = params.outer;
        let part_of =
            |slot: Slot| self.table.find_inner(slot.some().filter(|&slot| slot != owner)?, name);
        let template = part_of(self.table.archetype(owner))
            .or_else(|| part_of(self.class_at(owner).default_object().slot()));
        (params.name, params.archetype) =
            (NewName::Given(name.into()), template.unwrap_or(params.archetype));
        if !self.classes.all[class.index()].is_native() {
            params.state -= State::DEFINED_BY_CONSTRUCTORS;
        }
        let copies = template.is_some() && !params.state.contains(State::DEFINED_BY_CONSTRUCTORS);
        let timing = if copies { Timing::WithOwner(None) } else { Timing::BeforeOwner };
        let replaced = self.recyclable(owner, name, class)?;
        self.construct(class, &params, replaced, timing)
    }

    /// The archetype's next subobject, if that has this name. Constructors nearly always make the
    /// same ones in the same order, and the name is then known to be valid and free.
    #[inline(always)]
    fn next_template(&self, owner: Slot, name: &str) -> Option<Slot> {
        let next = match self.construction.queue.last() {
            _ if !self.table.has_inners(owner) => {
                self.table.inners(self.table.archetype(owner).some()?).next()?
            }
            Some(&Queued { object, counterpart: Some((outer, template)), .. })
                if outer == owner && self.table.next_sibling(object.slot()).is_none() =>
            {
                self.table.next_sibling(template.slot())?
            }
            _ => return None,
        };
        let ObjectName::Given(theirs) = self.table.name(next) else { return None };
        (bytes_equal(theirs.as_bytes(), name.as_bytes()) && self.table.is_living(next))
            .then_some(next)
    }

    /// The object that the replaced owner had under this name, if the new one can take its slot.
    #[inline]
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

    /// Creates one of the subobjects that a run-time class adds, and has its property refer to it.
    #[inline(never)]
    pub(super) fn create_added_subobject(&mut self, owner: Obj, position: usize) -> Result<()> {
        let (name, class) = self.class_at(owner.slot()).added_subobjects[position].clone();
        let subobject = self.create_subobject(owner, &name, class, false)?;
        let class = self.class_at(owner.slot());
        let is_reference = |&it: &usize| matches!(class.properties()[it].ty().kind(), crate::reflect::Kind::Reference(it) if it.kind().is_strong());
        let property = class.find_property(&name).filter(is_reference);
        property.map_or(Ok(()), |property| {
            self.table.store.value_mut(owner.slot(), property).set(subobject)
        })
    }

    /// Gives a finished object a subobject that its redefined class has gained.
    pub(crate) fn add_subobject_later(
        &mut self,
        owner: Obj,
        name: &str,
        class: ClassId,
    ) -> Result<()> {
        let first = self.construction.queue.len();
        self.create_subobject(owner, name, class, false)
            .map_err(|error| error.in_object(self.path_at(owner.slot())))?;
        self.initialize_queued(first, None)?;
        self.finish_queued(first, first)
    }
}
