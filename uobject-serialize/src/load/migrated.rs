//! Keeps the members that a struct's migration did not take.
//!
//! The stored value cannot be kept, since it would be migrated again. So its leftovers are added to
//! the migrated value, and to a description of today's type.

use crate::codec::Codecs;
use crate::format::{Definition, FileType, Members, Schema};
use crate::kept::Origin;
use uobject_core::reflect::Type;
use uobject_core::{Error, Name, Value};

struct Leftovers<'a> {
    old: &'a Schema,
    new: Schema,
    /// The last name in the path of each problem.
    names: foldhash::HashSet<&'a str>,
}

pub(super) fn with_leftovers(
    (placed, ty): (&Value, &Type),
    (stored, origin): (&Value, &Origin),
    problems: &[Error],
) -> (Value, Origin) {
    let mut codecs = Codecs::default();
    let codec = codecs.of(ty);
    let (ty, mut value) = (codecs[codec].stored_as.clone(), placed.clone());
    let names = problems.iter().filter_map(|it| it.property()?.rsplit('.').next()).collect();
    let mut leftovers = Leftovers { old: &origin.schema, new: codecs.schema, names };
    leftovers.add((&mut value, &ty), (stored, &origin.ty));
    // An instanced struct names its type only in its value.
    for (key, definition) in &origin.schema.types {
        leftovers.new.types.entry(key.clone()).or_insert_with(|| definition.clone());
    }
    (value, Origin { ty, schema: leftovers.new.into(), ..*origin })
}

fn members_of(schema: &Schema, ty: &FileType, value: &Value) -> Option<Members> {
    match (ty, value) {
        (FileType::Tuple(members), _) => Some(members.clone()),
        (FileType::Named(key), _) => match (schema.types.get(key)?, value) {
            (Definition::Struct { members, .. }, _) => Some(members.clone()),
            (Definition::Enum(all), Value::Enum(name, _)) => {
                Some(all.iter().find(|it| it.0 == *name)?.1.clone())
            }
            _ => None,
        },
        _ => None,
    }
}

impl Leftovers<'_> {
    fn add(
        &mut self,
        (value, ty): (&mut Value, &FileType),
        (stored, old_ty): (&Value, &FileType),
    ) -> Option<()> {
        let members = members_of(&self.new, ty, value).zip(members_of(self.old, old_ty, stored));
        let inner = ty.inner().into_iter().last().zip(old_ty.inner().into_iter().last());
        let mut add_inner = |own: &mut Value, theirs| self.add((own, inner?.0), (theirs, inner?.1));
        match (value, stored) {
            (Value::Struct(own), Value::Struct(theirs))
            | (Value::Enum(_, own), Value::Enum(_, theirs)) => {
                self.add_members((own, ty), theirs, members?);
            }
            (Value::Option(Some(own)), Value::Option(Some(theirs))) => add_inner(own, theirs)?,
            (Value::List(own), Value::List(theirs)) if own.len() == theirs.len() => {
                own.iter_mut().zip(theirs).for_each(|(own, theirs)| _ = add_inner(own, theirs));
            }
            (Value::Map(own), Value::Map(theirs)) => {
                for (own, theirs) in own.iter_mut().zip(theirs).filter(|it| it.0.0 == it.1.0) {
                    add_inner(&mut own.1, &theirs.1);
                }
            }
            _ => {}
        }
        Some(())
    }

    fn add_members(
        &mut self,
        (own, ty): (&mut Vec<(Name, Value)>, &FileType),
        theirs: &[(Name, Value)],
        (members, old_members): (Members, Members),
    ) {
        let type_in =
            |all: &Members, name: &Name| all.iter().find(|it| it.0 == *name).map(|it| it.1.clone());
        for (name, stored) in theirs {
            let Some(old_ty) = type_in(&old_members, name) else { continue };
            if let Some((value, ty)) =
                own.iter_mut().find(|it| it.0 == *name).zip(type_in(&members, name))
            {
                self.add((&mut value.1, &ty), (stored, &old_ty));
            } else if let FileType::Named(key) = ty
                && self.names.contains(name.as_str())
                && let adopted = self.new.adopt_type(&old_ty, self.old)
                && let Some(Definition::Struct { members, .. }) = self.new.types.get_mut(key)
            {
                members.extend(type_in(members, name).is_none().then(|| (name.clone(), adopted)));
                own.push((name.clone(), stored.clone()));
            }
        }
    }
}
