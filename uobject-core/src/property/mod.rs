//! Reading and writing properties by path.

mod accessor;
mod path;

pub use accessor::Accessor;

use crate::value::Assignment;
use crate::value::view::ViewMut;
use crate::{
    Field, Kind, Obj, ObjectType, OwnedValue, Property, PropertyFlags, Result, Runtime, Value,
    ValueMut, ValueRef,
};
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
        Ok(self.class_at(slot).properties().iter().zip(self.table.store.values(slot)))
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
        let mut value =
            found.to::<V>().map_err(|error| self.at_path(error, object.erase(), path))?;
        if V::INFO.may_hold_handles() && !found.ty().is::<V>() {
            self.check_references(ValueMut::new(&mut value))
                .map_err(|error| self.at_path(error, object.erase(), path))?;
        }
        Ok(value)
    }

    #[cold]
    fn at_path(&self, error: crate::Error, object: Obj, path: &str) -> crate::Error {
        error.in_member(path).in_object(self.path_at(object.slot()))
    }

    /// Writes the value at `path`, which must be a `V`.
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
        let count = self.shared_property_count(self.class_at(source), self.class_at(target));
        self.table.store.copy_properties(target, source, count);
        Ok(())
    }

    /// Whether the properties that the two objects have from a common class are equal.
    #[inline]
    pub fn properties_equal<T: ?Sized, U: ?Sized>(&self, a: Obj<T>, b: Obj<U>) -> Result<bool> {
        let (a, b) = (self.slot(a)?, self.slot(b)?);
        Ok(self.table.store.properties_equal(
            a,
            b,
            self.shared_property_count(self.class_at(a), self.class_at(b)),
        ))
    }

    /// Where the properties that the two objects have from a common class differ.
    pub fn diff<T: ?Sized, U: ?Sized>(
        &self,
        left: Obj<T>,
        right: Obj<U>,
    ) -> Result<Vec<Difference>> {
        let (a, b) = (self.slot(left)?, self.slot(right)?);
        let mut found = Vec::new();
        for property in 0..self.shared_property_count(self.class_at(a), self.class_at(b)) {
            let (left, right) =
                (self.table.store.value(a, property), self.table.store.value(b, property));
            left.differences(right, &mut Vec::new(), &mut |members| {
                let [left, right] =
                    [left, right].map(|value| crate::defaults::member(value, members).to_value());
                found.push(Difference {
                    path: self.member_path(a, property, members),
                    left,
                    right,
                });
            });
        }
        Ok(found)
    }

    /// Writes a dynamic value into one that is no part of an object.
    #[doc(hidden)]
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
            .and_then(|()| self.check_references(place.descend(staged.as_mut())));
        changed.map_err(|error| self.at_path(error, self.table.handle(place.root), place.path))?;
        if staged.as_ref().ty().may_hold_handles() {
            // Takes any bare `Obj` that was emptied out of its container.
            staged.as_mut().map_handles(PropertyFlags::empty(), &mut |edge| Some(edge.target));
        }
        Ok(staged)
    }

    /// Checks that each living object or class in `value` is of the class that its reference requires.
    fn check_references(&self, value: ValueMut<'_>) -> Result<()> {
        if !value.ty().may_hold_handles() && matches!(value.ty().kind(), Kind::Scalar(_)) {
            return Ok(());
        }
        let mut result = Ok(());
        let mut check = |part: Option<ValueMut<'_>>| {
            if let (Ok(()), Some(part)) = (&result, part) {
                result = self.check_references(part);
            }
            true
        };
        match value.view() {
            ViewMut::Object(reference) => {
                let target = reference.get().filter(|&target| {
                    self.table.is_accessible(target) || !self.table.store.issued(target)
                });
                return target.map_or(Ok(()), |target| self.require_target(target, reference.ty()));
            }
            ViewMut::Class(path, reference) if self.find_class(path).is_ok() => {
                return self.class_path_for(path, reference).map(drop);
            }
            ViewMut::Struct(mut value) => {
                (0..value.fields().len()).for_each(|index| _ = check(value.get_mut(index)))
            }
            ViewMut::Enum(mut value) => (0..value.ty().variants()[value.index()].fields().len())
                .for_each(|index| _ = check(value.get_mut(index))),
            ViewMut::Option(option) => _ = check(option.into_inner()),
            ViewMut::Instanced(instanced) => _ = check(instanced.value_mut()),
            ViewMut::List(list) => list.0.retain(&mut |element| check(Some(element))),
            ViewMut::Set(entries) | ViewMut::Map(entries) => {
                entries.0.rebuild(&mut |key, value| check(Some(key)) && check(Some(value)))
            }
            _ => {}
        }
        result
    }
}
