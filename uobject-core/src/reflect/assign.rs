//! Writes a [`Value`] into a typed value, converting wherever nothing is lost.

use super::{
    Decoder, Field, InstancedStruct, Kind, Meta, OldValues, ReferenceType, Type, Value, find_field,
    find_native_type,
};
use crate::base::{Error, Name, Obj, PropertyFlags, Result, Text};
use crate::reflect::{FlagsMut, ObjectMut, ValueMut, ViewMut};
use crate::{bail, error};
use std::marker::PhantomData;

/// The member in which a stored struct's value carries its version.
pub const VERSION_MEMBER: &str = "#version";

/// Looks up the objects, classes and types that a value names. A [`Runtime`](crate::Runtime) is one.
pub trait Resolver {
    /// The object's path name.
    fn path_of(&self, object: Obj) -> Result<String>;
    /// The object at this path, which must be in memory.
    fn object_at(&self, path: &str) -> Result<Obj>;
    /// Fails unless a reference of this type may point at `object`.
    fn check_target(&self, object: Obj, reference: &ReferenceType) -> Result<()>;
    /// What a class reference of this type stores for the class `name`.
    fn class_path(&self, name: &str, reference: &ReferenceType) -> Result<Name>;
    /// The struct or enum with this path or name.
    fn type_named(&self, name: &str) -> Result<Type>;
}

/// Serves while an object of the runtime is borrowed. Classes then go unchecked.
pub(crate) struct Detached;

impl Resolver for Detached {
    fn path_of(&self, _: Obj) -> Result<String> {
        bail!(TypeMismatch, "a reference cannot change its kind here")
    }
    fn object_at(&self, _: &str) -> Result<Obj> {
        bail!(TypeMismatch, "a reference cannot change its kind here")
    }
    fn check_target(&self, _: Obj, _: &ReferenceType) -> Result<()> {
        Ok(())
    }
    fn class_path(&self, name: &str, _: &ReferenceType) -> Result<Name> {
        Ok(name.into())
    }
    fn type_named(&self, name: &str) -> Result<Type> {
        find_native_type(name)
    }
}

/// One conversion. After an error the target may be partly written, so callers write to a copy.
pub struct Assignment<'a> {
    resolver: &'a dyn Resolver,
    has_migrated: bool,
    ignores_unknown_members: bool,
    skipped: Option<&'a mut Vec<Error>>,
}

fn mismatch(value: &Value, ty: &Type) -> Error {
    let found = match value {
        Value::Bool(value) => format!("`{value}`"),
        Value::Int(value) => format!("`{value}`"),
        Value::BigUInt(value) => format!("`{value}`"),
        Value::F32(value) => format!("`{value:?}`"),
        Value::F64(value) => format!("`{value:?}`"),
        Value::Char(_) => "a character".into(),
        Value::String(_) | Value::Name(_) | Value::Text(_) => "this text".into(),
        Value::Duration(_) => "a duration".into(),
        Value::Path(_) => "a file path".into(),
        Value::Guid(_) => "a GUID".into(),
        Value::Object(None) | Value::Option(None) | Value::Instanced(None) => "`None`".into(),
        Value::Object(_) | Value::SoftPath(_) => "a reference".into(),
        Value::Class(_) => "a class".into(),
        Value::Struct(_) | Value::Instanced(_) => "a struct".into(),
        Value::Enum(variant, _) => format!("the variant `{variant}`"),
        Value::Flags(..) => "a set of flags".into(),
        Value::Option(_) => "an option".into(),
        Value::List(_) => "a list".into(),
        Value::Map(_) => "a map".into(),
    };
    error!(TypeMismatch, "{found} does not fit `{ty}`")
}

/// The number as an `f64`, if that is exact.
fn exact_float(value: &Value) -> Option<f64> {
    match *value {
        Value::F32(value) => Some(value.into()),
        Value::F64(value) => Some(value),
        Value::Int(value) => {
            Some(value as f64).filter(|&float| float as i128 == value && value != i128::MAX)
        }
        _ => None,
    }
}

fn exact_integer(value: &Value) -> Option<i128> {
    match *value {
        Value::Int(value) => Some(value),
        Value::Bool(value) => Some(value.into()),
        _ => exact_float(value)
            .filter(|float| float.fract() == 0.0 && float.abs() < 1e38)
            .map(|float| float as i128),
    }
}

fn plain_text(value: &Value) -> Option<std::borrow::Cow<'_, str>> {
    Some(match value {
        Value::String(text) => text.into(),
        Value::Name(name) | Value::SoftPath(name) | Value::Class(name) => name.as_str().into(),
        Value::Enum(name, members) if members.is_empty() => name.as_str().into(),
        Value::Text(text) if text.is_invariant() => text.source.as_str().into(),
        Value::Path(path) => path.to_str()?.into(),
        Value::Char(character) => character.to_string().into(),
        _ => return None,
    })
}

impl<'a> Assignment<'a> {
    /// A conversion that fails at the first part that does not fit.
    pub fn strict(resolver: &'a dyn Resolver) -> Self {
        Self { resolver, skipped: None, has_migrated: false, ignores_unknown_members: false }
    }

    /// A conversion of stored values. It skips each member, element or reference that does not
    /// fit, notes it in `skipped`, and runs the migrations of structs.
    pub fn lenient(resolver: &'a dyn Resolver, skipped: &'a mut Vec<Error>) -> Self {
        Self { skipped: Some(skipped), ..Self::strict(resolver) }
    }

    /// Passes over the members that the target lacks, without a note.
    #[must_use]
    pub fn ignoring_unknown_members(self) -> Self {
        Self { ignores_unknown_members: true, ..self }
    }

    /// Whether a struct's migration has run.
    pub fn has_migrated(&self) -> bool {
        self.has_migrated
    }

    /// Writes `value` into `target`.
    pub fn assign(&mut self, target: ValueMut<'_>, value: &Value) -> Result<()> {
        Converter(self, PhantomData).decode(value, target)
    }

    /// Notes the error and goes on, if this conversion is lenient.
    fn tolerate(&mut self, result: Result<()>) -> Result<()> {
        match (result, &mut self.skipped) {
            (Err(error), Some(skipped)) => skipped.push(error),
            (result, _) => return result,
        }
        Ok(())
    }

    fn reference(&mut self, mut target: ObjectMut<'_>, object: Result<Obj>) -> Result<()> {
        let object = object
            .and_then(|object| self.resolver.check_target(object, target.ty()).map(|()| object));
        target.set_unchecked(object.as_ref().ok().copied());
        self.tolerate(object.map(drop))
    }

    /// Runs the migration of a stored struct. What its members skipped starts at `first`.
    fn migrate(
        &mut self,
        target: ValueMut<'_>,
        members: &[(Name, Value)],
        first: usize,
    ) -> Result<()> {
        let (Some(skipped), metadata) = (&mut self.skipped, target.ty().metadata()) else {
            return Ok(());
        };
        let version = match members.iter().find(|member| member.0 == VERSION_MEMBER) {
            Some(&(_, Value::Int(version))) => version as u32,
            _ => 0,
        };
        let migration = metadata.iter().find_map(|meta| {
            if let Meta::Migration(migrate) = meta { Some(migrate) } else { None }
        });
        if version > metadata.version() {
            skipped.push(error!(
                Unsupported,
                "it was saved as version {version}, and this build has version {}",
                metadata.version()
            ));
        } else if let Some(migrate) = migration.filter(|_| version < metadata.version()) {
            let stored = members.iter().filter(|member| member.0 != VERSION_MEMBER);
            let mut old = OldValues::of_struct(version, stored.cloned().collect());
            migrate(target, &mut old).map_err(|error| {
                error.while_doing(format_args!("migrating from version {version}"))
            })?;
            let is_taken = |error: &mut Error| {
                error
                    .property()
                    .and_then(|path| path.split(['.', '[']).next())
                    .is_some_and(|name| old.was_taken(name))
            };
            skipped.extract_if(first.., is_taken).for_each(drop);
            self.has_migrated = true;
        }
        Ok(())
    }
}

/// An assignment that reads a tree which lives for `'v`.
struct Converter<'c, 'a, 'v>(&'c mut Assignment<'a>, PhantomData<&'v Value>);

impl<'v> Decoder for Converter<'_, '_, 'v> {
    type Input = &'v Value;

    fn decode(&mut self, value: &'v Value, target: ValueMut<'_>) -> Result<()> {
        match (target.ty().unboxed().kind(), value) {
            (Kind::Option(_) | Kind::Proxy(_), _) => self.decode_by_kind(value, target),
            (_, Value::Option(Some(inner)))
            | (Kind::Struct(_) | Kind::Tuple(_), Value::Instanced(Some((_, inner)))) => {
                self.decode(inner, target)
            }
            (Kind::List(pair) | Kind::Array(pair, _), Value::Map(entries)) if matches!(pair.ty().kind(), Kind::Tuple(pair) if pair.fields().len() == 2) => {
                self.0.assign(target, &Value::pairs(entries.clone()))
            }
            _ => self.decode_by_kind(value, target),
        }
    }

    #[inline]
    fn primitive(&mut self, value: &'v Value, target: ValueMut<'_>) -> Result<()> {
        let (ty, this) = (target.ty(), &mut *self.0);
        let fits = |fits: bool| if fits { Ok(()) } else { Err(mismatch(value, ty)) };
        let text = || plain_text(value).ok_or_else(|| mismatch(value, ty));
        match (target.view(), value) {
            (ViewMut::Bool(target), Value::Bool(value)) => *target = *value,
            (ViewMut::Bool(target), Value::Int(value @ (0 | 1))) => *target = *value == 1,
            (ViewMut::Int(target), Value::BigUInt(value)) => fits(target.set_unsigned(*value))?,
            (ViewMut::Int(target), _) => {
                fits(exact_integer(value).is_some_and(|value| target.set(value)))?
            }
            (ViewMut::F32(target), Value::F32(value)) => *target = *value,
            (ViewMut::F32(target), _) => {
                // A program's `0.1` means the nearest `f32`, but a stored value must not change.
                let may_round = this.skipped.is_none() && matches!(value, Value::F64(_));
                let near = exact_float(value).filter(|&float| {
                    f64::from(float as f32) == float
                        || float.is_nan()
                        || may_round && (float as f32).is_finite()
                });
                fits(near.map(|float| *target = float as f32).is_some())?;
            }
            (ViewMut::F64(target), _) => {
                fits(exact_float(value).map(|float| *target = float).is_some())?
            }
            (ViewMut::Char(target), _) => {
                fits(text()?.parse().map(|character| *target = character).is_ok())?
            }
            (ViewMut::String(target), _) => *target = text()?.into_owned(),
            (ViewMut::Name(target), Value::Name(name)) => target.clone_from(name),
            (ViewMut::SoftPath(target), Value::Object(Some(object))) => {
                *target = this.resolver.path_of(*object)?.into()
            }
            (ViewMut::SoftPath(target), Value::Object(None) | Value::Option(None)) => {
                *target = Name::default()
            }
            (ViewMut::Name(target) | ViewMut::SoftPath(target), _) => *target = Name::new(&text()?),
            (ViewMut::Text(target), Value::Text(value)) => target.clone_from(value),
            (ViewMut::Text(target), _) => *target = Text::invariant(text()?),
            (ViewMut::Duration(target), Value::Duration(value)) => *target = *value,
            (ViewMut::Path(target), Value::Path(value)) => target.clone_from(value),
            (ViewMut::Path(target), _) => *target = text()?.into_owned().into(),
            (ViewMut::Guid(target), Value::Guid(value)) => *target = *value,
            (ViewMut::Object(mut target), Value::Object(None) | Value::Option(None)) => {
                target.set_unchecked(None)
            }
            (ViewMut::Object(mut target), Value::SoftPath(path)) if path.is_empty() => {
                target.set_unchecked(None)
            }
            (ViewMut::Object(target), Value::SoftPath(path)) => this.reference(
                target,
                this.resolver.object_at(path.split('|').next().unwrap_or(path)),
            )?,
            (ViewMut::Object(target), Value::Object(Some(object))) => {
                this.reference(target, Ok(*object))?
            }
            (ViewMut::Class(target, reference), _) => {
                *target = this.resolver.class_path(&text()?, reference)?
            }
            (ViewMut::Flags(target), Value::Flags(names, rest)) => set_flags(target, names, *rest)?,
            (ViewMut::Flags(mut target), Value::Int(bits @ 0..)) => {
                fits(target.set(*bits as u128))?
            }
            _ => return Err(mismatch(value, ty)),
        }
        Ok(())
    }

    fn members(&mut self, value: &'v Value, mut target: ValueMut<'_>) -> Result<()> {
        let is_variant = matches!(target.ty().unboxed().kind(), Kind::Enum(_));
        let fields = target.member_fields();
        let ((Value::Struct(members), false) | (Value::Enum(_, members), true)) =
            (value, is_variant)
        else {
            return Err(mismatch(value, target.ty()));
        };
        let first = self.skipped().map(|skipped| skipped.len());
        for (name, member) in members.iter().filter(|member| member.0 != VERSION_MEMBER) {
            match find_field(fields, name) {
                Some(index)
                    if first.is_some()
                        && fields[index].flags().contains(PropertyFlags::TRANSIENT) => {}
                Some(index) => self.member(member, &mut target, index)?,
                None if self.0.ignores_unknown_members => {}
                None => {
                    let unknown = error!(UnknownProperty, "no such member").in_member(name);
                    self.0.tolerate(Err(unknown.suggest(name, fields.iter().map(Field::name))))?
                }
            }
        }
        first.filter(|_| !is_variant).map_or(Ok(()), |first| self.0.migrate(target, members, first))
    }

    fn variant(&mut self, value: &'v Value, ty: &Type) -> Result<(usize, Option<&'v Value>)> {
        match value {
            Value::Enum(name, _) => Ok((ty.require_variant(name)?, Some(value))),
            _ => Ok((
                ty.require_variant(&plain_text(value).ok_or_else(|| mismatch(value, ty))?)?,
                None,
            )),
        }
    }

    fn option(&mut self, value: &'v Value) -> Result<Option<&'v Value>> {
        Ok(match value {
            Value::Option(inner) => inner.as_deref(),
            Value::Object(None) => None,
            _ => Some(value),
        })
    }

    fn count(&mut self, value: &'v Value, ty: &Type) -> Result<usize> {
        match (value, matches!(ty.unboxed().kind(), Kind::Map(..))) {
            (Value::List(elements), false) => Ok(elements.len()),
            (Value::Map(entries), true) => Ok(entries.len()),
            _ => Err(mismatch(value, ty)),
        }
    }

    fn element(&mut self, value: &'v Value, index: usize) -> &'v Value {
        if let Value::List(elements) = value {
            &elements[index]
        } else {
            unreachable!("counted as a list")
        }
    }

    fn entry(&mut self, value: &'v Value, index: usize) -> Result<(&'v Value, &'v Value)> {
        let Value::Map(entries) = value else { unreachable!("counted as a map") };
        Ok((&entries[index].0, &entries[index].1))
    }

    fn instanced(&mut self, value: &'v Value) -> Result<Option<(Type, &'v Value)>> {
        match value {
            Value::Instanced(None) | Value::Option(None) => Ok(None),
            Value::Instanced(Some((path, inner))) => {
                Ok(Some((self.0.resolver.type_named(path)?, inner)))
            }
            _ => Err(mismatch(value, Type::described::<InstancedStruct>())),
        }
    }

    fn skipped(&mut self) -> Option<&mut Vec<Error>> {
        self.0.skipped.as_deref_mut()
    }

    fn lost_entry(&mut self, is_duplicate: bool) -> Result<()> {
        if is_duplicate && self.0.skipped.is_some() {
            bail!(TypeMismatch, "the key is given twice");
        }
        Ok(())
    }
}

fn set_flags(mut target: FlagsMut<'_>, names: &[Name], mut bits: u128) -> Result<()> {
    let known = target.ty().flags();
    for name in names {
        match known.iter().find(|flag| name == flag.0) {
            Some(flag) => bits |= flag.1,
            None => {
                return Err(error!(UnknownProperty, "there is no flag `{name}`")
                    .suggest(name, known.iter().map(|flag| flag.0)));
            }
        }
    }
    if !target.set(bits) {
        bail!(TypeMismatch, "the bits {bits:#x} do not fit the flags");
    }
    Ok(())
}
