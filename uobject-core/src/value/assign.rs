//! Writes a [`Value`] into a typed value, converting wherever nothing is lost.

use super::Value;
use super::view::{EnumMut, FlagsMut, ListMut, MapMut, ObjectMut, StructMut, ViewMut};
use crate::types::{Field, Kind, find_field};
use crate::{
    Error, InstancedStruct, Meta, Name, Obj, OldValues, OwnedValue, Result, Runtime, Text, Type,
    ValueMut, bail, error,
};

/// The member in which a stored struct's value carries its version.
#[doc(hidden)]
pub const VERSION_MEMBER: &str = "#version";

#[doc(hidden)]
pub const NO_SUCH_MEMBER: &str = "no such member";

/// One conversion. After an error the target may be partly written, so callers stage it.
pub struct Assignment<'a> {
    /// Absent while an object of the runtime is borrowed. Classes then go unchecked.
    rt: Option<&'a Runtime>,
    has_migrated: bool,
    /// If present, a member, element or reference that cannot be placed is noted here and skipped.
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

#[doc(hidden)]
impl<'a> Assignment<'a> {
    pub fn strict(rt: &'a Runtime) -> Self {
        Self { rt: Some(rt), skipped: None, has_migrated: false }
    }

    pub(crate) fn detached(skipped: &'a mut Vec<Error>) -> Self {
        Self { rt: None, skipped: Some(skipped), has_migrated: false }
    }

    /// Whether a struct's migration has run.
    pub fn has_migrated(&self) -> bool {
        self.has_migrated
    }

    fn rt(&self) -> Result<&'a Runtime> {
        self.rt.ok_or_else(|| error!(TypeMismatch, "a reference cannot change its kind here"))
    }

    /// Notes the error and goes on, if this conversion is lenient. Says whether there was none.
    fn tolerate(&mut self, result: Result<()>) -> Result<bool> {
        match (result, &mut self.skipped) {
            (Err(error), Some(skipped)) => skipped.push(error),
            (result, _) => return result.map(|()| true),
        }
        Ok(false)
    }

    pub fn lenient(rt: &'a Runtime, skipped: &'a mut Vec<Error>) -> Self {
        Self { rt: Some(rt), skipped: Some(skipped), has_migrated: false }
    }

    pub fn assign(&mut self, target: ValueMut<'_>, value: &Value) -> Result<()> {
        let ty = target.ty();
        let fits = |fits: bool| if fits { Ok(()) } else { Err(mismatch(value, ty)) };
        let text = || plain_text(value).ok_or_else(|| mismatch(value, ty));
        if let Value::Option(Some(inner)) = value
            && !matches!(target.as_ref().unboxed().ty().kind(), Kind::Option(_) | Kind::Proxy(_))
        {
            return self.assign(target, inner);
        }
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
                let may_round = self.skipped.is_none() && matches!(value, Value::F64(_));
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
                *target = self.rt()?.path_name(*object)?.into()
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
            (ViewMut::Object(target), Value::SoftPath(path)) => self.reference(
                target,
                self.rt().and_then(|rt| rt.find_path(path.split('|').next().unwrap_or(path))),
            )?,
            (ViewMut::Object(target), Value::Object(Some(object))) => {
                self.reference(target, Ok(*object))?
            }
            (ViewMut::Class(target, reference), _) => {
                *target = self
                    .rt
                    .map_or(Ok(Name::new(&text()?)), |rt| rt.class_path_for(&text()?, reference))?
            }
            (ViewMut::Struct(target), Value::Struct(members)) => self.structure(target, members)?,
            (ViewMut::Struct(target), Value::Instanced(Some((_, inner)))) => {
                self.assign(target.0, inner)?
            }
            (ViewMut::Enum(target), Value::Enum(variant, members)) => {
                self.variant(target, variant, members)?
            }
            (ViewMut::Enum(target), _) => self.variant(target, &text()?, &[])?,
            (ViewMut::Flags(target), Value::Flags(names, rest)) => set_flags(target, names, *rest)?,
            (ViewMut::Flags(mut target), Value::Int(bits @ 0..)) => {
                fits(target.set(*bits as u128))?
            }
            (ViewMut::Option(target), Value::Option(None) | Value::Object(None)) => target.clear(),
            (ViewMut::Option(target), Value::Option(Some(inner))) => {
                self.assign(target.get_or_insert(), inner)?
            }
            (ViewMut::Option(target), _) => self.assign(target.get_or_insert(), value)?,
            (ViewMut::List(target), Value::List(elements)) => self.list(target, elements)?,
            (ViewMut::List(target), Value::Map(entries)) if matches!(target.element_type().kind(), Kind::Tuple(pair) if pair.fields().len() == 2) =>
            {
                let pair = |(key, value): &(Value, Value)| {
                    Value::Struct(vec![("0".into(), key.clone()), ("1".into(), value.clone())])
                };
                self.list(target, &entries.iter().map(pair).collect::<Vec<_>>())?
            }
            (ViewMut::Set(target), Value::List(elements)) => {
                self.entries(target, elements.iter().map(|key| (key, None)))?
            }
            (ViewMut::Map(target), Value::Map(entries)) => {
                self.entries(target, entries.iter().map(|(key, value)| (key, Some(value))))?
            }
            (ViewMut::Instanced(target), Value::Instanced(None) | Value::Option(None)) => {
                *target = InstancedStruct::default()
            }
            (ViewMut::Instanced(target), Value::Instanced(Some((path, inner)))) => {
                let mut fresh = OwnedValue::default_of(&self.rt.map_or_else(
                    || crate::class::find_native_type(path),
                    |rt| rt.find_type(path),
                )?);
                self.assign(fresh.as_mut(), inner)?;
                *target = InstancedStruct::from_value(fresh)?;
            }
            (ViewMut::Proxy(target), _) => target.update(|repr| self.assign(repr, value))?,
            _ => return Err(mismatch(value, ty)),
        }
        Ok(())
    }

    /// Runs `step`, and gives its error and all that it skipped their place.
    fn within(
        &mut self,
        step: impl FnOnce(&mut Self) -> Result<()>,
        place: impl Fn(Error) -> Error,
    ) -> Result<()> {
        let before = self.skipped.as_ref().map_or(0, |skipped| skipped.len());
        let result = step(self);
        for error in self.skipped.iter_mut().flat_map(|skipped| &mut skipped[before..]) {
            *error = place(error.clone());
        }
        result.map_err(place)
    }

    fn member(
        &mut self,
        fields: &[Field],
        name: &Name,
        write: impl FnOnce(&mut Self, usize) -> Result<()>,
    ) -> Result<()> {
        let result = match find_field(fields, name) {
            Some(index)
                if self.skipped.is_some()
                    && fields[index].flags().contains(crate::PropertyFlags::TRANSIENT) =>
            {
                Ok(())
            }
            Some(index) => self
                .within(|this| write(this, index), |error| error.in_member(fields[index].name())),
            None => Err(error!(UnknownProperty, "{NO_SUCH_MEMBER}")
                .in_member(name)
                .suggest(name, fields.iter().map(Field::name))),
        };
        self.tolerate(result).map(drop)
    }

    fn structure(&mut self, mut target: StructMut<'_>, members: &[(Name, Value)]) -> Result<()> {
        let (metadata, before) =
            (target.0.ty().metadata(), self.skipped.as_ref().map(|skipped| skipped.len()));
        let mut version = 0;
        for (name, member) in members {
            match member {
                Value::Int(stored) if name == VERSION_MEMBER => version = *stored as u32,
                _ => self.member(target.fields(), name, |this, index| {
                    this.assign(target.get_mut(index).expect("a member"), member)
                })?,
            }
        }
        // Only stored values have versions.
        let (Some(skipped), Some(before)) = (&mut self.skipped, before) else { return Ok(()) };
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
            let mut old = OldValues::of_struct(
                version,
                members.iter().filter(|member| member.0 != VERSION_MEMBER).cloned().collect(),
            );
            migrate(target.0, &mut old).map_err(|error| {
                error.while_doing(format_args!("migrating from version {version}"))
            })?;
            let is_taken = |error: &Error| {
                error
                    .property()
                    .and_then(|path| path.split(['.', '[']).next())
                    .is_some_and(|name| old.was_taken(name))
            };
            let left: Vec<_> = skipped.drain(before..).filter(|error| !is_taken(error)).collect();
            skipped.extend(left);
            self.has_migrated = true;
        }
        Ok(())
    }

    fn reference(&mut self, mut target: ObjectMut<'_>, object: Result<Obj>) -> Result<()> {
        target.set_unchecked(None);
        let result = object.and_then(|object| {
            self.rt.map_or(Ok(()), |rt| rt.require_target(object, target.ty()))?;
            target.set_unchecked(Some(object));
            Ok(())
        });
        self.tolerate(result).map(drop)
    }

    fn list(&mut self, mut target: ListMut<'_>, elements: &[Value]) -> Result<()> {
        // Elements start from their type's default, never from the leftovers of the old list.
        let is_array = target.resize(0).is_err();
        if is_array && elements.len() > target.len() {
            target.resize(elements.len())?;
        }
        for (index, element) in elements.iter().enumerate() {
            let position = if is_array { index } else { target.len() };
            target.0.resize(position + 1, target.element_type());
            let Some(slot) = target.get_mut(position) else {
                bail!(TypeMismatch, "the array has no elements")
            };
            let result =
                self.within(|this| this.assign(slot, element), |error| error.in_element(index));
            if !self.tolerate(result)? {
                target.0.resize(position, target.element_type());
            }
        }
        target.0.retain(&mut |element| !element.as_ref().is_emptied_element());
        Ok(())
    }

    fn variant(
        &mut self,
        mut target: EnumMut<'_>,
        name: &str,
        members: &[(Name, Value)],
    ) -> Result<()> {
        let variants = target.ty().variants();
        let Some(index) = target.ty().find(name) else {
            return Err(error!(UnknownProperty, "there is no variant `{name}`")
                .suggest(name, variants.iter().map(|variant| variant.name())));
        };
        if target.index() != index {
            target.select(index);
        }
        members.iter().try_for_each(|(name, member)| {
            self.member(variants[index].fields(), name, |this, index| {
                this.assign(target.get_mut(index).expect("a member"), member)
            })
        })
    }

    fn entries<'v>(
        &mut self,
        mut target: MapMut<'_>,
        entries: impl Iterator<Item = (&'v Value, Option<&'v Value>)>,
    ) -> Result<()> {
        target.clear();
        for (index, (key, value)) in entries.enumerate() {
            let before = target.len();
            let mut emptied = false;
            let result = target.insert_with(|mut new_key, mut new_value| {
                let fill = |this: &mut Self| {
                    this.assign(new_key.reborrow(), key)?;
                    value.map_or(Ok(()), |value| this.assign(new_value.reborrow(), value))
                };
                let result = self.within(fill, |error| error.in_element(index));
                emptied = new_key.as_ref().is_emptied_element()
                    || new_value.as_ref().is_emptied_element();
                result
            });
            emptied |= !self.tolerate(result)?;
            if let Some(skipped) =
                self.skipped.as_mut().filter(|_| target.len() == before && !emptied)
            {
                skipped.push(error!(TypeMismatch, "the key is given twice").in_element(index));
            }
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
