//! One object, as a tool sees it: whatever its class, and by the positions of its properties.

use crate::base::{ClassId, Guid, Obj, ObjectFlags, Result, Slot};
use crate::class::Class;
use crate::reflect::{
    LeafSet, ObjectType, OwnedValue, Properties, PropertiesMut, ReferenceType, UClass, Value,
    ValueMut, ValueRef,
};
use crate::runtime::{Runtime, bad_handle};
use crate::store::{ObjectName, SideData};
use std::cmp::Ordering;

/// An object whose handle has been checked. Made by [`Runtime::view`].
#[derive(Clone, Copy)]
pub struct ObjectView<'a> {
    rt: &'a Runtime,
    slot: Slot,
}

/// An object to change by the positions of its properties. Made by [`Runtime::view_mut`].
pub struct ObjectViewMut<'a> {
    rt: &'a mut Runtime,
    slot: Slot,
}

/// Views of objects.
impl Runtime {
    /// A view of the object, which may be marked as garbage.
    ///
    /// # Panics
    /// If the handle is stale, or from another runtime.
    #[inline(always)]
    #[track_caller]
    pub fn view<T: ?Sized>(&self, object: Obj<T>) -> ObjectView<'_> {
        self.view_at(self.slot(object).unwrap_or_else(|error| bad_handle(error)))
    }

    /// As [`view`](Self::view), with an error that says why the handle is bad.
    #[inline(always)]
    pub fn try_view<T: ?Sized>(&self, object: Obj<T>) -> Result<ObjectView<'_>> {
        self.slot(object).map(|slot| self.view_at(slot))
    }

    /// As [`try_view`](Self::try_view), and also an error if the object is marked as garbage.
    #[inline(always)]
    pub fn valid_view<T: ?Sized>(&self, object: Obj<T>) -> Result<ObjectView<'_>> {
        self.valid_slot(object).map(|slot| self.view_at(slot))
    }

    /// As [`view`](Self::view), to change the object.
    #[inline(always)]
    #[track_caller]
    pub fn view_mut<T: ?Sized>(&mut self, object: Obj<T>) -> ObjectViewMut<'_> {
        ObjectViewMut { slot: self.view(object).slot, rt: self }
    }

    /// As [`try_view`](Self::try_view), to change the object.
    pub fn try_view_mut<T: ?Sized>(&mut self, object: Obj<T>) -> Result<ObjectViewMut<'_>> {
        Ok(ObjectViewMut { slot: self.slot(object)?, rt: self })
    }

    /// The valid object that has this GUID.
    pub fn find_by_guid(&self, guid: Guid) -> Option<Obj> {
        self.table.find_guid(guid).map(|slot| self.table.handle(slot))
    }

    /// The packages in memory, oldest first.
    pub fn packages(&self) -> impl Iterator<Item = ObjectView<'_>> {
        self.view_at(Slot::NONE).inners()
    }

    #[inline(always)]
    pub(crate) fn view_at(&self, slot: Slot) -> ObjectView<'_> {
        ObjectView { rt: self, slot }
    }
}

impl PartialEq for ObjectView<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.slot == other.slot && std::ptr::eq(self.rt, other.rt)
    }
}

/// Writes the object's path name.
impl std::fmt::Display for ObjectView<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.path())
    }
}

impl std::fmt::Debug for ObjectView<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("ObjectView").field(&self.path()).finish()
    }
}

impl<'a> ObjectView<'a> {
    #[inline(always)]
    fn other(self, slot: Slot) -> Self {
        Self { slot, ..self }
    }

    /// Its runtime.
    #[inline]
    pub fn rt(self) -> &'a Runtime {
        self.rt
    }

    /// Its handle.
    #[inline]
    pub fn handle(self) -> Obj {
        self.rt.table.handle(self.slot)
    }

    /// Its position in the object table.
    #[inline]
    pub fn slot(self) -> Slot {
        self.slot
    }

    /// Its handle as one of the class or interface `T`, if it is one.
    #[inline]
    pub fn cast<T: ObjectType + ?Sized>(self) -> Option<Obj<T>> {
        match T::CLASS_DEPTH {
            Some(depth) => self
                .rt
                .table
                .store
                .derives_from(self.slot, T::class_info(), depth)
                .then(|| self.handle().retype()),
            None => self.rt.cast(self.handle()),
        }
    }

    /// Its class.
    #[inline]
    pub fn class(self) -> &'a Class {
        self.rt.class_at(self.slot)
    }

    /// The id of its class.
    #[inline]
    pub fn class_id(self) -> ClassId {
        ClassId { index: self.rt.table.class_index(self.slot), runtime: self.rt.classes.runtime }
    }

    /// Its name.
    #[inline]
    pub fn name(self) -> ObjectName<'a> {
        self.rt.table.name(self.slot)
    }

    /// Orders two names without regard to case, and with `Monster_9` before `Monster_10`.
    #[inline(always)]
    pub fn order_by_name(self, other: Self) -> Ordering {
        self.rt.table.order_names(self.slot, other.slot)
    }

    /// Sorts items by the names of their objects, as [`order_by_name`](Self::order_by_name) does.
    #[inline(always)]
    pub fn sort_by_name<T: Copy>(items: &mut [T], object: impl Fn(T) -> Self) {
        let order = |a: &T, b: &T| object(*a).order_by_name(object(*b));
        if items.len() <= 16 {
            items.sort_unstable_by(order);
        } else if !items.is_sorted_by(|a, b| order(a, b).is_le()) {
            // Most comparisons are decided by a number, without a look at the table. The stable sort
            // makes use of the runs that are in order already.
            let mut keyed: Vec<_> =
                items.iter().map(|&it| (object(it).name().sort_key(), it)).collect();
            keyed.sort_by(|a, b| a.0.cmp(&b.0).then_with(|| order(&a.1, &b.1)));
            items.iter_mut().zip(keyed).for_each(|(item, keyed)| *item = keyed.1);
        }
    }

    /// Its path name.
    pub fn path(self) -> String {
        self.rt.path_at(self.slot)
    }

    /// Its flags.
    #[inline]
    pub fn flags(self) -> ObjectFlags {
        self.rt.table.flags(self.slot)
    }

    /// Whether it is not marked as garbage.
    #[inline]
    pub fn is_valid(self) -> bool {
        self.rt.table.is_living(self.slot)
    }

    /// Whether it is a class's default object, or part of one.
    #[inline]
    pub fn is_template(self) -> bool {
        self.rt.table.is_in_defaults(self.slot)
    }

    /// Whether the runtime depends on it, so that it can be neither moved nor marked as garbage.
    pub fn is_built_in(self) -> bool {
        self.rt.is_built_in(self.slot)
    }

    /// Whether nothing can destroy it, not even the redefinition of a class.
    #[inline]
    pub fn is_permanent(self) -> bool {
        self.rt.table.is_permanent(self.slot)
    }

    /// Fails if an [`Observer`](super::Observer) would refuse to let it be removed.
    pub fn check_removal(self) -> Result<()> {
        self.rt.require_removable(self.slot)
    }

    /// The object that it is inside. Only a package has none.
    #[inline]
    pub fn outer(self) -> Option<Self> {
        self.rt.table.outer(self.slot).some().map(|slot| self.other(slot))
    }

    /// The object itself, its outer and so on, ending with its outermost package.
    #[inline]
    pub fn and_outers(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |part| part.outer())
    }

    /// The object itself or its nearest outer that is a `T`.
    #[inline(always)]
    pub fn enclosing<T: UClass>(mut self) -> Option<Obj<T>> {
        loop {
            match self.cast() {
                None => self = self.outer()?,
                found => return found,
            }
        }
    }

    /// The package that saves it.
    #[inline]
    pub fn package(self) -> Self {
        self.other(self.rt.package_at(self.slot))
    }

    /// The package that it has been given in place of its outer's, if any.
    #[inline]
    pub fn external_package(self) -> Option<Self> {
        self.rt.table.external_package(self.slot).map(|slot| self.other(slot))
    }

    /// The valid objects directly inside it, oldest first.
    #[inline]
    pub fn inners(self) -> impl Iterator<Item = Self> {
        self.valid_among(self.rt.table.inners(self.slot))
    }

    /// The valid objects inside it at any depth, each before its own inners.
    #[inline]
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        self.valid_among(self.rt.table.descendants(self.slot))
    }

    /// The compiler leaves a `filter` as a call for each object, which doubles the cost of a walk.
    #[inline(always)]
    fn valid_among(self, mut slots: impl Iterator<Item = Slot>) -> impl Iterator<Item = Self> {
        std::iter::from_fn(
            #[inline(always)]
            move || loop {
                let own = self.other(slots.next()?);
                if own.is_valid() {
                    return Some(own);
                }
            },
        )
    }

    /// The valid object with this name directly inside it.
    #[inline(always)]
    pub fn find_inner(self, name: ObjectName<'_>) -> Option<Self> {
        self.rt.table.find_named(self.slot, name).map(|slot| self.other(slot))
    }

    /// The object whose values it started with.
    #[inline]
    pub fn archetype(self) -> Option<Self> {
        self.rt.table.archetype(self.slot).some().map(|slot| self.other(slot))
    }

    /// Whether it is, or once was, the archetype of another object.
    pub fn may_have_instances(self) -> bool {
        self.rt.table.has_instances(self.slot)
    }

    /// The object that it inherits a property from: its archetype, or its class's default object.
    pub fn source_of(self, property: usize) -> Option<Self> {
        self.rt.source_of(self.slot, property).map(|slot| self.other(slot))
    }

    /// Whether it stands in its outer as its archetype does in the outer's archetype.
    pub fn is_instanced_subobject(self) -> bool {
        self.rt.is_instanced_subobject(self.slot)
    }

    /// All its properties.
    #[inline(always)]
    pub fn properties(self) -> Properties<'a> {
        self.rt.table.store.properties(self.slot)
    }

    /// The property at this position in its class.
    #[inline]
    pub fn value(self, property: usize) -> ValueRef<'a> {
        self.properties().get(property)
    }

    /// The leaves in `among` that differ from what it inherits, or are pinned.
    #[inline(always)]
    pub fn overrides(self, among: &LeafSet) -> LeafSet {
        self.rt.overridden_leaves(self.slot, among)
    }

    /// A hash of its handle and its `save_game` values, which holds within one process. It is odd.
    #[inline]
    pub fn game_state_hash(self) -> u64 {
        self.rt.table.store.game_state_hash(self.slot)
    }

    /// Its pinned leaves.
    pub fn pins(self) -> LeafSet {
        self.rt.pins(self.slot)
    }

    /// A copy of the value that construction would give a property, if it inherits that.
    pub fn inherited(self, property: usize) -> Option<OwnedValue> {
        self.rt.inherited_value(self.slot, property)
    }

    /// Follows a property path. It gives the last object on the way, that one's property, and the
    /// positions of the struct members that lead on from there. `visit` is shown each member on the
    /// way, with the value that has it and its position there.
    pub fn follow_path(
        self,
        path: &str,
        mut visit: impl FnMut(Self, ValueRef<'a>, usize) -> Result<()>,
    ) -> Result<(Self, usize, Vec<usize>)> {
        let place = self.rt.locate(self.slot, path)?;
        place
            .visit_members(self.rt, |value, member| visit(self.other(place.slot), value, member))?;
        Ok((self.other(place.slot), place.property, place.members()))
    }

    /// Its GUID, if a lazy reference has given it one.
    #[inline]
    pub fn guid(self) -> Option<Guid> {
        self.rt.table.guid(self.slot)
    }

    /// Its side data of this type, if it has any.
    #[inline(always)]
    pub fn side_data<T: SideData>(self) -> Option<&'a T> {
        self.rt.table.side(self.slot)?.get()
    }
}

impl<'a> ObjectViewMut<'a> {
    /// All its properties, for plain writes.
    #[inline(always)]
    pub fn properties(self) -> PropertiesMut<'a> {
        self.rt.table.store.properties_mut(self.slot)
    }

    /// As [`properties`](Self::properties), with its archetype's if they are wanted, and a test of whether a reference
    /// may lead to an object.
    #[inline(always)]
    pub fn properties_to_load(
        self,
        wants_archetype: bool,
    ) -> (PropertiesMut<'a>, Option<Properties<'a>>, impl Fn(Obj, &ReferenceType) -> bool) {
        let archetype =
            if wants_archetype { self.rt.table.archetype(self.slot).some() } else { None };
        let (classes, store) = (&self.rt.classes, &mut self.rt.table.store);
        let (properties, archetype, class_of) = store.properties_and_classes(self.slot, archetype);
        (
            properties,
            archetype,
            #[inline(always)]
            move |target, reference: &_| {
                class_of(target)
                    .is_some_and(|it| classes.fits(&classes.all[it as usize], reference))
            },
        )
    }

    /// The property at this position in its class, for a plain write.
    #[inline]
    pub fn value(self, property: usize) -> ValueMut<'a> {
        self.properties().into_property(property)
    }

    /// Writes a property, so that a failed [`atomically`](Runtime::atomically) restores it.
    pub fn write(self, property: usize, value: ValueRef<'_>) {
        self.rt.write_revertibly(self.slot, property, value);
    }

    /// As [`Runtime::edit`] for a whole property, without the clamp. Gives the objects that changed.
    pub fn edit(self, property: usize, value: ValueRef<'_>) -> Result<Vec<Obj>> {
        self.rt.atomically(|rt| rt.edit_property(self.slot, property, value))
    }

    /// As [`Runtime::edit_with`], with a function that is also lent the runtime.
    pub fn edit_path(
        self,
        path: &str,
        change: impl FnOnce(&mut Runtime, ValueMut<'_>) -> Result<()>,
    ) -> Result<()> {
        self.rt.edit_at(self.rt.table.handle(self.slot), path, change)
    }

    /// Pins those of `leaves` that equal what they inherit, so that all of them are overrides.
    #[inline]
    pub fn pin_where_equal(self, leaves: &LeafSet) {
        self.rt.pin_where_equal(self.slot, leaves);
    }

    /// Takes the pins off these leaves.
    pub fn unpin(self, leaves: &LeafSet) {
        self.rt.change_pins(self.slot, |pins| pins.subtract(leaves));
    }

    /// Its side data of this type, which starts as the default.
    pub fn side_data<T: SideData>(self) -> &'a mut T {
        self.rt.keep_side(self.slot);
        self.rt.table.side_mut(self.slot).get_mut()
    }

    /// Calls a remote function that has arrived, without routing it again.
    pub fn call_here(self, name: &str, arguments: &[Value]) -> Result<Value> {
        let (class, object) = (self.rt.class_at(self.slot).id(), self.rt.table.handle(self.slot));
        self.rt.call_as(class, object, name, arguments, false)
    }

    /// Calls the body of the function `name` that `class` inherits.
    pub fn call_inherited(self, class: ClassId, name: &str, arguments: &[Value]) -> Result<Value> {
        self.rt.call_inherited(class, self.rt.table.handle(self.slot), name, arguments)
    }
}
