//! A property path that is checked once and used many times.

use super::path::{Segment, parse};
use crate::base::{ClassId, Obj, Result};
use crate::reflect::{Field, Kind, Property, Type, find_field};
use crate::runtime::Runtime;
use crate::store::DirectField;
use crate::{bail, error};

/// A path to a value of type `V` in the objects of one class. Made by [`Runtime::accessor`].
///
/// A path through a native property and plain structs comes down to an offset. Any other is
/// followed on each use.
pub struct Accessor<V> {
    direct: Option<DirectField<V>>,
    class: ClassId,
    path: Box<str>,
}

impl<V: Property> Accessor<V> {
    /// The value. `None` if the handle is bad or of another class, or the path leads nowhere in this object.
    #[inline]
    pub fn get<'r, T>(&self, rt: &'r Runtime, object: Obj<T>) -> Option<&'r V> {
        match &self.direct {
            Some(field) => rt.table.store.direct(object.erase(), field),
            None => self
                .applies_to(rt, object.erase())
                .then(|| rt.property(object, &self.path).ok()?.get())?,
        }
    }

    /// The value, to change it.
    #[inline]
    pub fn get_mut<'r, T>(&self, rt: &'r mut Runtime, object: Obj<T>) -> Option<&'r mut V> {
        match &self.direct {
            Some(field) => rt.table.store.direct_mut(object.erase(), field),
            None => self
                .applies_to(rt, object.erase())
                .then(|| rt.property_mut(object, &self.path).ok()?.get_mut())?,
        }
    }

    fn applies_to(&self, rt: &Runtime, object: Obj) -> bool {
        rt.classes.get(self.class).is_ok() && rt.is_a(object, self.class)
    }
}

impl<V> std::fmt::Debug for Accessor<V> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Accessor").field(&self.path).finish()
    }
}

impl Runtime {
    /// Resolves `path` for the objects of `class` and its subclasses. The value must be exactly a `V`.
    pub fn accessor<V: Property>(&self, class: ClassId, path: &str) -> Result<Accessor<V>> {
        let described = self.classes.get(class)?;
        let resolve = || {
            let (first, segments) = parse(path)?;
            let property = described.require_property(first)?;
            let mut members = Vec::new();
            let mut ty = Some(described.properties()[property].ty());
            for &segment in &segments {
                ty = ty.map(|ty| self.type_after(ty, segment, &mut members)).transpose()?.flatten();
            }
            if let Some(ty) = ty.filter(|ty| !ty.is::<V>()) {
                bail!(TypeMismatch, "the value is a `{ty}`, not a `{}`", Type::of::<V>());
            }
            let is_direct = described.is_native() && members.len() == segments.len();
            Ok(is_direct
                .then(|| DirectField::new(described.layout.native, property, &members))
                .flatten())
        };
        let direct =
            resolve().map_err(|error| error.in_member(path).in_object(described.path()))?;
        Ok(Accessor { direct, class, path: path.into() })
    }

    /// The type that a segment leads to. `None` if that depends on the value.
    fn type_after<'a>(
        &'a self,
        ty: &'a Type,
        segment: Segment<'_>,
        members: &mut Vec<usize>,
    ) -> Result<Option<&'a Type>> {
        Ok(match (ty.kind(), segment) {
            (Kind::Option(inner) | Kind::Boxed(inner), _) => {
                self.type_after(inner.ty(), segment, &mut Vec::new())?
            }
            (Kind::Struct(structure) | Kind::Tuple(structure), Segment::Member(name)) => {
                let fields = structure.fields();
                let missing = || {
                    error!(UnknownProperty, "`{ty}` has no member `{name}`")
                        .suggest(name, fields.iter().map(Field::name))
                };
                let index = find_field(fields, name).ok_or_else(missing)?;
                members.push(index);
                Some(fields[index].ty())
            }
            (
                Kind::List(inner) | Kind::Array(inner, _) | Kind::Map(_, inner),
                Segment::Element(_),
            ) => Some(inner.ty()),
            (Kind::Reference(reference), Segment::Member(name)) if ty.may_hold_handles() => {
                // The target may be of a subclass that has more.
                let class = self.find_class(reference.class_path()).map(|class| &self[class])?;
                match class.require_property(name) {
                    Err(_) if !class.subclasses().is_empty() => None,
                    found => Some(class.properties()[found?].ty()),
                }
            }
            (Kind::Enum(_) | Kind::Instanced, Segment::Member(_)) => None,
            (_, Segment::Member(name)) => bail!(UnknownProperty, "a `{ty}` has no member `{name}`"),
            (_, Segment::Element(_)) => bail!(UnknownProperty, "a `{ty}` cannot be indexed"),
        })
    }
}
