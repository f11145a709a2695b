//! The object table as a loader sees it, which vouches for names and flags itself.

use crate::base::{ClassId, Guid, Name, Obj, ObjectFlags, Result, Slot};
use crate::class::Class;
use crate::reflect::{Archive, OldValues, OwnedValue, Value};
use crate::runtime::{MIGRATE, NamedTarget, ObjectView, Options, PRE_SAVE, Runtime, SERIALIZE};
use crate::store::{NewName, ObjectName, SpawnParams, State};

/// An object that a file describes. Its name must be valid, and free unless it is that of `replaced`.
#[derive(Debug)]
#[allow(missing_docs, reason = "each is what the object builder's method of that name takes")]
pub struct NewObject {
    pub class: ClassId,
    pub outer: Obj,
    pub name: NewName,
    /// That of a subobject may be of any class.
    pub template: Option<Obj>,
    pub flags: ObjectFlags,
    pub replaced: Option<Obj>,
}

/// Which of the hooks for stored values a class has.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "each is named after its hook")]
pub struct StoredHooks {
    pub pre_save: bool,
    pub migrate: bool,
    pub serialize: bool,
}

impl StoredHooks {
    /// Those of this class.
    #[inline(always)]
    pub fn of(class: &Class) -> Self {
        Self {
            pre_save: !class.implementations(&PRE_SAVE).is_empty(),
            migrate: !class.implementations(&MIGRATE).is_empty(),
            serialize: !class.implementations(&SERIALIZE).is_empty(),
        }
    }
}

/// Creates, places and fills objects without the checks of the public calls, and tells no observer.
#[derive(Debug)]
pub struct LinkerView<'a>(pub &'a mut Runtime);

impl LinkerView<'_> {
    /// The newest object inside `outer`, dead or alive.
    #[inline]
    pub fn last_inner(outer: ObjectView<'_>) -> Option<Slot> {
        outer.rt().table.last_inner(outer.slot()).some()
    }

    /// As [`ObjectView::find_inner`], with a first look at the object that was put there right after `last`.
    #[inline]
    pub fn find_inner_after<'a>(
        outer: ObjectView<'a>,
        name: ObjectName<'_>,
        last: Obj,
    ) -> Option<ObjectView<'a>> {
        let table = &outer.rt().table;
        let is_it = |&next: &Slot| {
            table.outer(next) == outer.slot()
                && table.is_living(next)
                && table.name(next).parts() == name.parts()
        };
        let next = table.store.holds(last).then(|| table.next_sibling(last.slot())).flatten();
        next.filter(is_it).map(|it| outer.rt().view_at(it)).or_else(|| outer.find_inner(name))
    }

    /// Whether the object is an inner of a replaced one, and the new one has not taken it over.
    #[inline]
    pub fn is_left_over(object: ObjectView<'_>) -> bool {
        object.rt().table.state(object.slot()).contains(State::LEFT_OVER)
    }

    /// The objects that name this package as their external one.
    pub fn external_members(package: ObjectView<'_>) -> impl Iterator<Item = ObjectView<'_>> {
        package
            .rt()
            .table
            .external_members(package.slot())
            .map(move |slot| package.rt().view_at(slot))
    }

    /// Constructs an object.
    #[inline]
    pub fn create(
        self,
        NewObject { class, outer, name, template, flags, replaced }: NewObject,
    ) -> Result<Obj> {
        let (rt, outer, replaced) = (self.0, outer.slot(), replaced.map(Obj::slot));
        let default_object = rt.check_creation(class, outer, None)?;
        let archetype = template.map_or(default_object, Obj::slot);
        replaced.map_or(Ok(()), |old| rt.check_replaceable(old, class, archetype))?;
        let flags = flags & (ObjectFlags::SETTABLE | ObjectFlags::LOADED);
        let params = SpawnParams {
            outer,
            name,
            archetype,
            flags,
            state: rt.table.state(outer) & State::IN_DEFAULTS,
        };
        rt.construct_now(class, params, replaced, Options::default())
    }

    /// Copies each source into its outer, so that references among the trees reach the copies.
    /// `outside` says what any other reference becomes. Gives every copy.
    pub fn duplicate(
        self,
        trees: &[(Obj, Obj, Option<Name>)],
        outside: &mut dyn FnMut(&Runtime, Obj) -> Option<Obj>,
    ) -> Result<Vec<Obj>> {
        self.0.duplicate_trees(trees, outside)
    }

    /// The package with this name, even one that a new package may not have.
    pub fn package(self, name: &str) -> Result<Obj> {
        self.0.find_or_construct_package(name).map(Obj::erase)
    }

    /// Whether any class can hold a soft or lazy reference.
    pub fn has_soft_references(rt: &Runtime) -> bool {
        rt.has_named_targets()
    }

    /// Turns the soft references to each first path, and to all inside it, to the second path.
    pub fn redirect_soft_references(self, moves: &[(String, String)]) {
        self.0.redirect_soft_references(moves);
    }

    /// Lets `change` aim each of the object's soft and lazy references elsewhere.
    #[inline]
    pub fn retarget(self, object: Obj, change: &dyn Fn(&Runtime, NamedTarget<'_>)) {
        if !self.0.class_at(object.slot()).plan().with_named_targets().is_empty() {
            self.0.retarget(object.slot(), change);
        }
    }

    /// Appends an object's own copy of a new `part` of its template to each list that it overrides,
    /// and in which the template has the part.
    pub fn list_new_part(self, object: Obj, part: Obj) -> Result<()> {
        let count = self.0.class_at(object.slot()).properties().len();
        (0..count).try_for_each(|property| {
            self.0.list_new_parts((object.slot(), property), &|_, it| it == part).map(drop)
        })
    }

    /// The objects that stand for this part of a template in the template's instances.
    pub fn instanced_parts(part: ObjectView<'_>) -> Vec<Obj> {
        part.rt().instanced_parts(part.slot())
    }

    /// The highest number that a generated name of the class has had.
    pub fn last_number(rt: &Runtime, class: ClassId) -> Option<u32> {
        rt.table.last_number(class)
    }

    /// Whether a load or a redefinition has removed the object, which is garbage once that succeeds.
    pub fn is_retired(object: ObjectView<'_>) -> bool {
        matches!(object.name(), ObjectName::Given(name) if name.starts_with(crate::runtime::RETIRED))
    }

    /// Keeps the generated names of a class above `number`.
    pub fn reserve_numbers(self, class: ClassId, number: u32) {
        self.0.table.reserve_numbers_up_to(class, number);
    }

    /// Gives an object another outer and name, which must be free there.
    pub fn relocate(self, object: Obj, outer: Option<Obj>, name: NewName) {
        self.0.table.relocate(object.slot(), outer.map_or(Slot::NONE, Obj::slot), name);
    }

    /// Replaces all its flags.
    pub fn set_flags(self, object: Obj, flags: ObjectFlags) {
        self.0.table.set_flags(object.slot(), flags);
    }

    /// Adds the flag `LOADED`, which counts as no write.
    #[inline]
    pub fn mark_loaded(self, slot: Slot) {
        self.0.table.mark_loaded(slot);
    }

    /// Replaces its archetype, and leaves its values as they are.
    pub fn set_archetype(self, object: Obj, archetype: Obj) {
        self.0.table.set_archetype(object.slot(), archetype.slot());
    }

    /// Gives it a GUID.
    pub fn set_guid(self, object: Obj, guid: Guid) {
        self.0.table.set_guid(object.slot(), guid);
    }

    /// Has it saved in `package`.
    pub fn set_external_package(self, object: Obj, package: Obj) {
        self.0.table.set_external_package(object.slot(), package);
    }

    /// A hidden object is kept alive, and is neither found nor iterated.
    pub fn set_hidden(self, object: Obj, is_hidden: bool) {
        self.0.table.set_state(object.slot(), State::LOADING, is_hidden);
    }

    /// Marks it and all inside it as garbage.
    pub fn mark_garbage(self, object: Obj) {
        self.0.table.mark_garbage(object.slot());
    }

    /// Frees its name now, and marks it as garbage once the enclosing work has succeeded.
    pub fn retire(self, object: Obj) {
        self.0.retire(object.slot());
    }

    /// As [`retire`](Self::retire), for what may be a template's part: its instances lose theirs.
    pub fn retire_with_instances(self, object: Obj) {
        let parts = self.0.instanced_parts(object.slot());
        self.0.on_commit(|rt| rt.remove_parts(parts));
        self.0.retire(object.slot());
    }

    /// Has a rollback restore its properties and side data. False for a new object, which needs nothing kept.
    #[inline(always)]
    pub fn keep_for_rollback(self, object: Obj) -> bool {
        let is_old = self.0.journal.needs_undo(object.slot());
        if is_old {
            self.0.keep_whole(object.slot());
        }
        is_old
    }

    /// Gives a property the value of its source, and creates the subobjects that this takes.
    pub fn inherit(self, object: Obj, property: usize) -> Result<()> {
        let value = self.0.inherit(object.slot(), property)?;
        self.0.table.store.value_mut(object.slot(), property).copy_from(value.as_ref());
        Ok(())
    }

    /// The values of each template in a tree that is about to be constructed anew.
    pub fn template_values(self, root: Obj) -> Vec<(Obj, Vec<OwnedValue>)> {
        self.0.template_values(root.slot())
    }

    /// Lets the instances follow a template from its old values, but for those that are `up_to_date`.
    pub fn carry_to_instances(
        self,
        template: Obj,
        old: &[OwnedValue],
        up_to_date: &dyn Fn(Slot) -> bool,
    ) -> Result<()> {
        self.0.carry_to_instances(template.slot(), old, up_to_date)
    }

    /// Runs `migrate`, and gives the names of the values that it took.
    pub fn migrate(
        self,
        object: Obj,
        versions: Vec<(Name, u32)>,
        values: Vec<(Name, Value)>,
    ) -> Result<Vec<Name>> {
        let mut old = OldValues::of_object(versions, values);
        MIGRATE
            .run_with(self.0, object, |rt, migrate| migrate(rt, object, &mut old))
            .map(|()| old.taken)
    }

    /// Lets `serialize` read these fields, and gives the names of those that it did.
    pub fn read_archive(
        self,
        object: Obj,
        versions: Vec<(Name, u32)>,
        fields: Vec<(Name, Value)>,
    ) -> Result<Vec<Name>> {
        let mut archive = Archive::loading(OldValues::of_object(versions, fields));
        SERIALIZE
            .run_with(self.0, object, |rt, read| read(rt, object, &mut archive))
            .map(|()| archive.into_taken())
    }

    /// The fields that `serialize` writes.
    pub fn write_archive(self, object: Obj) -> Result<Vec<(Name, OwnedValue)>> {
        let mut archive = Archive::default();
        SERIALIZE
            .run_with(self.0, object, |rt, write| write(rt, object, &mut archive))
            .map(|()| archive.into_written())
    }

    /// Lets a parent's functions change in ways that this class's would not fit. The caller then
    /// redefines both, or rolls back.
    pub fn forget_own_functions(self, class: ClassId) {
        let declared = &mut self.0.classes.all[class.index()].declared;
        let old =
            (std::mem::take(&mut declared.functions), std::mem::take(&mut declared.interfaces));
        self.0.on_rollback(move |rt| {
            let declared = &mut rt.classes.all[class.index()].declared;
            (declared.functions, declared.interfaces) = old;
        });
    }
}
