//! Reading and writing properties by path.

mod accessor;
mod path;

pub use accessor::Accessor;

use crate::base::{Error, Obj, PropertyFlags, Result, Slot};
use crate::reflect::Resolver;
use crate::reflect::{
    Assignment, Field, Kind, ObjectType, OwnedValue, Property, Value, ValueMut, ValueRef, View,
    read_literal, write_literal,
};
use crate::runtime::Runtime;
use path::Place;

/// One value in which two objects differ.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Difference {
    /// The property, and any struct members within it.
    pub path: String,
    /// The first object's value.
    pub left: Value,
    /// The second object's value.
    pub right: Value,
}

/// Properties by path.
///
/// A path is a property's name, followed by `.member`, `[index]` or `[key]`. It goes on through
/// options and object references, as in `target.loot[0].count`. These writes are raw: see
/// [`edit`](Self::edit) for ones that clamp, notify and reach instances.
impl Runtime {
    /// Each of the object's properties with its value, inherited ones first.
    #[inline]
    pub fn properties<T: ?Sized>(
        &self,
        object: Obj<T>,
    ) -> Result<impl Iterator<Item = (&Field, ValueRef<'_>)>> {
        let slot = self.slot(object)?;
        let values = self.table.store.properties(slot);
        Ok(values.plan().properties().iter().zip(values.iter()))
    }

    /// Borrows the value at `path`.
    #[inline(always)]
    pub fn property<T: ?Sized>(&self, object: Obj<T>, path: &str) -> Result<ValueRef<'_>> {
        self.table
            .store
            .value_named(object.erase(), path)
            .map_or_else(|| self.property_at_path(object.erase(), path), Ok)
    }

    #[cold]
    #[inline(never)]
    fn property_at_path(&self, object: Obj, path: &str) -> Result<ValueRef<'_>> {
        let slot = self.slot(object)?;
        let is_name = !path.contains(['.', '[']);
        match is_name.then(|| self.class_at(slot).find_property(path)).flatten() {
            Some(property) => Ok(self.table.store.value(slot, property)),
            None => self.locate(slot, path).map(|place| place.value(self)),
        }
    }

    /// Borrows the value at `path` to change it, such as to edit a container.
    pub fn property_mut<T: ?Sized>(&mut self, object: Obj<T>, path: &str) -> Result<ValueMut<'_>> {
        let place = self.locate(self.slot(object)?, path)?;
        Ok(place.descend(self.table.store.value_mut(place.slot, place.property)))
    }

    /// A copy of the value at `path`, which must be a `V`.
    #[inline]
    pub fn get_property<V: Property>(
        &self,
        object: Obj<impl ObjectType + ?Sized>,
        path: &str,
    ) -> Result<V> {
        let found = self.property(object, path)?;
        let value = found.to::<V>().map_err(|error| self.at_path(error, object.erase(), path))?;
        if V::INFO.may_hold_handles() && !found.ty().is::<V>() {
            self.check_references(ValueRef::new(&value))
                .map_err(|error| self.at_path(error, object.erase(), path))?;
        }
        Ok(value)
    }

    #[cold]
    fn at_path(&self, error: Error, object: Obj, path: &str) -> Error {
        error.in_member(path).in_object(self.path_at(object.slot()))
    }

    /// Writes the value at `path`, which must be a `V`.
    ///
    /// # Errors
    ///
    /// If the handle is stale, the path names no property, or the property has another type. The error suggests a
    /// similar name.
    ///
    /// # Example
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # let mut rt = Runtime::new()?;
    /// # let door = rt.new_object::<Actor>()?;
    /// rt.set_property(door, "transform.translation.x", 2.0_f32)?;
    /// assert_eq!(rt.get_property::<f32>(door, "transform.translation.x")?, 2.0);
    /// # Ok::<(), uobject::Error>(())
    /// ```
    pub fn set_property<V: Property>(
        &mut self,
        object: Obj<impl ObjectType + ?Sized>,
        path: &str,
        value: V,
    ) -> Result<()> {
        let place = self.locate(self.slot(object)?, path)?;
        if place.value(self).ty().is::<V>() {
            return place
                .descend(self.table.store.value_mut(place.slot, place.property))
                .set(value);
        }
        self.write_staged(&place, |_, target| target.set(value))
    }

    /// The value at `path` as a tree.
    pub fn get_value<T: ?Sized>(&self, object: Obj<T>, path: &str) -> Result<Value> {
        self.property(object, path).map(ValueRef::to_value)
    }

    /// Writes a dynamic value at `path`. After an error, nothing has changed.
    pub fn set_value<T: ?Sized>(
        &mut self,
        object: Obj<T>,
        path: &str,
        value: &Value,
    ) -> Result<()> {
        self.write_staged(&self.locate(self.slot(object)?, path)?, |rt, target| {
            rt.assign_value(target, value)
        })
    }

    /// The value at `path` in Unreal's literal syntax, such as `(item="Gold",count=3)`.
    pub fn export_text<T: ?Sized>(&self, object: Obj<T>, path: &str) -> Result<String> {
        Ok(self.to_literal(&self.get_value(object, path)?))
    }

    /// Writes a literal at `path`, loading the objects that it names. After an error, nothing has changed.
    pub fn import_text<T: ?Sized>(
        &mut self,
        object: Obj<T>,
        path: &str,
        literal: &str,
    ) -> Result<()> {
        let place = self.locate(self.slot(object)?, path)?;
        self.atomically(|rt| {
            rt.write_staged(&place, |rt, target| rt.import_literal(target, literal))
        })
    }

    /// Copies the properties that the two objects have from a common class. References are shared.
    #[inline]
    pub fn copy_properties<T: ?Sized, U: ?Sized>(
        &mut self,
        source: Obj<T>,
        target: Obj<U>,
    ) -> Result<()> {
        let (source, target) = (self.slot(source)?, self.slot(target)?);
        if source != target {
            let count = self.shared_property_count(source, target);
            let (mut own, theirs) = self.table.store.properties_pair(target, source);
            own.copy_from(theirs, count);
        }
        Ok(())
    }

    /// Whether the properties that the two objects have from a common class are equal.
    #[inline]
    pub fn properties_equal<T: ?Sized, U: ?Sized>(&self, a: Obj<T>, b: Obj<U>) -> Result<bool> {
        let (a, b) = (self.slot(a)?, self.slot(b)?);
        let count = self.shared_property_count(a, b);
        Ok(self.table.store.properties(a).equal(self.table.store.properties(b), count))
    }

    #[inline(always)]
    fn shared_property_count(&self, a: Slot, b: Slot) -> usize {
        let [own, theirs] = [a, b].map(|slot| self.table.store.properties(slot).plan());
        match std::ptr::eq(own, theirs) && self.table.class_index(a) == self.table.class_index(b) {
            true => own.properties().len(),
            false => self.class_at(a).shared_property_count(self.class_at(b)),
        }
    }

    /// Where the properties that the two objects have from a common class differ.
    pub fn diff<T: ?Sized, U: ?Sized>(
        &self,
        left: Obj<T>,
        right: Obj<U>,
    ) -> Result<Vec<Difference>> {
        let (a, b) = (self.slot(left)?, self.slot(right)?);
        let shared = self.class_at(a).shared_property_count(self.class_at(b));
        let (left, right) = (self.table.store.properties(a), self.table.store.properties(b));
        let among = (0..left.plan().first_leaf(shared)).collect();
        let differing = left.differences(right, &among, |it, _, _| left.leaf(it) != right.leaf(it));
        let describe = |leaf| Difference {
            path: left.plan().path_of(leaf),
            left: left.leaf(leaf).to_value(),
            right: right.leaf(leaf).to_value(),
        };
        Ok(differing.iter().map(describe).collect())
    }

    /// Writes a value in Unreal's literal syntax.
    pub fn to_literal(&self, value: &Value) -> String {
        write_literal(value, &|object| self.path_name(object).ok())
    }

    /// Writes a literal into a value that is no part of an object, loading the objects that it names.
    pub fn import_literal(mut self: &mut Self, target: ValueMut<'_>, text: &str) -> Result<()> {
        read_literal(&mut self, target, text)
    }

    /// As [`import_literal`](Self::import_literal), but the objects must be in memory.
    pub fn import_literal_in_memory(
        mut self: &Self,
        target: ValueMut<'_>,
        text: &str,
    ) -> Result<()> {
        read_literal(&mut self, target, text)
    }

    /// Writes a dynamic value into one that is no part of an object.
    pub fn assign_value(&self, target: ValueMut<'_>, value: &Value) -> Result<()> {
        Assignment::strict(self).assign(target, value)
    }

    fn write_staged(
        &mut self,
        place: &Place<'_>,
        change: impl FnOnce(&mut Self, ValueMut<'_>) -> Result<()>,
    ) -> Result<()> {
        let staged = self.stage(place, change)?;
        self.table.store.value_mut(place.slot, place.property).copy_from(staged.as_ref());
        Ok(())
    }

    /// A copy of the whole property, with `change` made at the place.
    pub(crate) fn stage(
        &mut self,
        place: &Place<'_>,
        change: impl FnOnce(&mut Self, ValueMut<'_>) -> Result<()>,
    ) -> Result<OwnedValue> {
        let mut staged = self.table.store.value(place.slot, place.property).to_owned();
        let changed = change(self, place.descend(staged.as_mut()))
            .and_then(|()| self.check_references(place.descend(staged.as_mut()).as_ref()));
        changed.map_err(|error| self.at_path(error, self.table.handle(place.root), place.path))?;
        if staged.as_ref().ty().may_hold_handles() {
            // Takes any bare `Obj` that was emptied out of its container.
            staged.as_mut().map_handles(PropertyFlags::empty(), &mut |edge| Some(edge.target));
        }
        Ok(staged)
    }

    /// Checks that each living object or class in `value` is of the class that its reference requires.
    fn check_references(&self, value: ValueRef<'_>) -> Result<()> {
        let mut result = Ok(());
        match (value.ty().unboxed().kind(), value.view()) {
            (Kind::Reference(reference), View::Object(Some(target)))
                if self.table.is_accessible(target) || !self.table.store.issued(target) =>
            {
                result = self.check_target(target, reference)
            }
            (Kind::Reference(reference), View::Class(path)) if self.find_class(path).is_ok() => {
                result = self.class_path(path, reference).map(drop)
            }
            _ => value.for_each_part(|_, part| {
                if result.is_ok() {
                    result = self.check_references(part);
                }
            }),
        }
        result
    }
}
