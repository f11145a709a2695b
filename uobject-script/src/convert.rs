//! Values as a script sees them, and back.

use glam::Vec3;
use rhai::{Array, Dynamic, Map};
use uobject_core::reflect::{Field, Kind, OwnedValue, Scalar, Type, find_field};
use uobject_core::{Name, Obj, Result, Runtime, Value, bail, error};

/// Our types recurse only so far, and neither do the files that hold them.
const DEEPEST: usize = 128;

/// An object in a script.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Handle(pub(crate) Obj);

/// The type that a value of `ty` has as a tree.
fn shown(ty: &Type) -> &Type {
    match ty.kind() {
        Kind::Boxed(inner) | Kind::Proxy(inner) => shown(inner.ty()),
        _ => ty,
    }
}

fn has_text_keys(key: &Type) -> bool {
    matches!(shown(key).kind(), Kind::Scalar(Scalar::String | Scalar::Name))
}

fn single(key: &str, value: Dynamic) -> Dynamic {
    Map::from([(key.into(), value)]).into()
}

pub(crate) fn to_script(rt: &Runtime, value: &Value, ty: &Type) -> Result<Dynamic> {
    let members = |members: &[(Name, Value)], fields: &[Field]| {
        let convert = |((name, value), field): (&(Name, Value), &Field)| {
            Ok((name.as_str().into(), to_script(rt, value, field.ty())?))
        };
        members.iter().zip(fields).map(convert).collect::<Result<Map>>().map(Dynamic::from)
    };
    let ty = shown(ty);
    Ok(match (value, ty.kind()) {
        (Value::Bool(value), _) => (*value).into(),
        (&Value::Int(number), _) if let Ok(number) = i64::try_from(number) => number.into(),
        (Value::Int(_) | Value::BigUInt(_), _) => {
            bail!(TypeMismatch, "{} is too large for a script", rt.to_literal(value))
        }
        (Value::F32(number), _) => f64::from(*number).into(),
        (Value::F64(number), _) => (*number).into(),
        (Value::Char(character), _) => (*character).into(),
        (Value::String(text), _) => text.as_str().into(),
        (Value::Name(name) | Value::SoftPath(name) | Value::Class(name), _) => name.as_str().into(),
        (Value::Text(text), _) => crate::texts::to_script(text),
        (Value::Duration(duration), _) => duration.as_secs_f64().into(),
        (Value::Path(path), _) => path.to_string_lossy().as_ref().into(),
        (Value::Guid(guid), _) => guid.to_string().into(),
        (&Value::Object(Some(object)), Kind::Reference(reference)) => {
            let is_there = if reference.kind().is_strong() {
                rt.try_view(object).is_ok()
            } else {
                rt.is_valid(object)
            };
            if is_there { Dynamic::from(Handle(object)) } else { Dynamic::UNIT }
        }
        (Value::Struct(_), _) if ty.is::<Vec3>() => {
            let mut vector = OwnedValue::default_of(ty);
            rt.assign_value(vector.as_mut(), value)?;
            Dynamic::from(vector.as_ref().to::<Vec3>()?)
        }
        (Value::Struct(none), Kind::Tuple(_)) if none.is_empty() => Dynamic::UNIT,
        (Value::Struct(parts), Kind::Tuple(tuple)) => parts
            .iter()
            .zip(tuple.fields())
            .map(|(part, field)| to_script(rt, &part.1, field.ty()))
            .collect::<Result<Array>>()?
            .into(),
        (Value::Struct(parts), Kind::Struct(structure)) => members(parts, structure.fields())?,
        (Value::Enum(variant, data), _) if data.is_empty() => variant.as_str().into(),
        (Value::Enum(variant, data), Kind::Enum(all)) if let Some(position) = all.find(variant) => {
            single(variant, members(data, all.variants()[position].fields())?)
        }
        (Value::Flags(names, unnamed), _) => {
            let unnamed =
                (*unnamed != 0).then(|| to_script(rt, &(*unnamed).into(), ty)).transpose()?;
            names.iter().map(|name| name.as_str().into()).chain(unnamed).collect::<Array>().into()
        }
        (Value::Option(Some(inner)), Kind::Option(ty)) => to_script(rt, inner, ty.ty())?,
        (Value::List(elements), Kind::List(ty) | Kind::Set(ty) | Kind::Array(ty, _)) => elements
            .iter()
            .map(|element| to_script(rt, element, ty.ty()))
            .collect::<Result<Array>>()?
            .into(),
        (Value::Map(entries), Kind::Map(key, value)) => {
            let pairs = entries.iter().map(|entry| {
                Ok([to_script(rt, &entry.0, key.ty())?, to_script(rt, &entry.1, value.ty())?])
            });
            // A script's map is sorted.
            match has_text_keys(key.ty()) && !ty.keeps_order() {
                true => pairs
                    .map(|pair| pair.map(|[key, value]| (key.to_string().into(), value)))
                    .collect::<Result<Map>>()?
                    .into(),
                false => pairs
                    .map(|pair| pair.map(|pair| Array::from(pair).into()))
                    .collect::<Result<Array>>()?
                    .into(),
            }
        }
        (Value::Instanced(Some((path, inner))), _) => {
            single(path, to_script(rt, inner, &rt.find_type(path)?)?)
        }
        _ => Dynamic::UNIT,
    })
}

/// A value that the runtime's own conversion then checks against `ty`.
#[inline]
pub(crate) fn from_script(rt: &Runtime, value: &Dynamic, ty: &Type) -> Result<Value> {
    match (value.as_float(), ty.kind()) {
        (Ok(number), Kind::Scalar(Scalar::F32 | Scalar::F64)) => Ok(Value::F64(number)),
        _ => read(rt, value, ty, 0),
    }
}

fn members(rt: &Runtime, map: &Map, fields: &[Field], depth: usize) -> Result<Vec<(Name, Value)>> {
    let member = |(name, value): (&rhai::Identifier, _)| {
        let missing = || {
            error!(UnknownProperty, "there is no member `{name}`")
                .suggest(name, fields.iter().map(Field::name))
        };
        let field = &fields[find_field(fields, name).ok_or_else(missing)?];
        Ok((
            field.name().clone(),
            read(rt, value, field.ty(), depth).map_err(|error| error.in_member(name))?,
        ))
    };
    map.iter().map(member).collect()
}

fn read(rt: &Runtime, value: &Dynamic, ty: &Type, depth: usize) -> Result<Value> {
    let (ty, depth) = (shown(ty), depth + 1);
    if ty.delegate_parameters().is_some() {
        bail!(InvalidOperation, "a delegate is changed only by `bind` and `unbind`");
    }
    if depth > DEEPEST {
        bail!(LimitExceeded, "the value is nested more than {DEEPEST} deep");
    }
    let mismatch = || {
        let found = if value.is::<Handle>() {
            "Obj"
        } else {
            value.type_name().rsplit("::").next().unwrap_or_default()
        };
        error!(TypeMismatch, "a script's `{found}` does not fit `{ty}`")
    };
    let seconds = || value.as_float().ok().or(value.as_int().ok().map(|number| number as f64));
    Ok(match ty.kind() {
        Kind::Tuple(tuple) if value.is_unit() && tuple.fields().is_empty() => ().into(),
        Kind::Reference(_) | Kind::Option(_) | Kind::Instanced if value.is_unit() => {
            Value::Option(None)
        }
        Kind::Option(inner) => Value::Option(Some(read(rt, value, inner.ty(), depth)?.into())),
        Kind::Scalar(Scalar::Duration) => Value::Duration(
            seconds()
                .and_then(|seconds| std::time::Duration::try_from_secs_f64(seconds).ok())
                .ok_or_else(mismatch)?,
        ),
        _ if let Ok(number) = value.as_float() => Value::F64(number),
        _ if let Ok(number) = value.as_int() => number.into(),
        _ if let Ok(truth) = value.as_bool() => truth.into(),
        _ if let Ok(character) = value.as_char() => character.into(),
        _ if let Some(handle) = value.read_lock::<Handle>() => handle.0.into(),
        _ if let Some(vector) = value.read_lock::<Vec3>() => Value::of(&*vector),
        Kind::Scalar(Scalar::Text) if let Some(text) = crate::texts::from_script(value) => {
            Value::of(&text)
        }
        Kind::Scalar(Scalar::Guid) if let Ok(text) = value.as_immutable_string_ref() => {
            Value::Guid(text.parse()?)
        }
        Kind::Reference(reference)
            if let Ok(text) = value.as_immutable_string_ref()
                && reference.kind() == uobject_core::reflect::ReferenceKind::Lazy =>
        {
            Value::Guid(text.parse()?)
        }
        _ if let Ok(text) = value.as_immutable_string_ref() => text.as_str().into(),
        _ if let Ok(array) = value.as_array_ref() => {
            read_array(rt, &array, ty, depth)?.ok_or_else(mismatch)?
        }
        _ if let Ok(map) = value.as_map_ref() => {
            read_map(rt, &map, ty, depth)?.ok_or_else(mismatch)?
        }
        _ => return Err(mismatch()),
    })
}

fn read_array(rt: &Runtime, array: &Array, ty: &Type, depth: usize) -> Result<Option<Value>> {
    let element = |position: usize, value, ty| {
        read(rt, value, ty, depth).map_err(|error| error.in_element(position))
    };
    let all = array.iter().enumerate();
    Ok(Some(match ty.kind() {
        Kind::List(inner) | Kind::Set(inner) | Kind::Array(inner, _) => Value::List(
            all.map(|(position, value)| element(position, value, inner.ty()))
                .collect::<Result<_>>()?,
        ),
        Kind::Tuple(tuple) if tuple.fields().len() == array.len() => {
            let member = |((position, value), field): ((usize, _), &Field)| {
                Ok((
                    field.name().clone(),
                    read(rt, value, field.ty(), depth)
                        .map_err(|error| error.in_element(position))?,
                ))
            };
            Value::Struct(all.zip(tuple.fields()).map(member).collect::<Result<_>>()?)
        }
        Kind::Map(key, value) => {
            let pair = |pair: &Dynamic| match pair.as_array_ref().as_deref().map(Vec::as_slice) {
                Ok([first, second]) => {
                    Ok((read(rt, first, key.ty(), depth)?, read(rt, second, value.ty(), depth)?))
                }
                _ => Err(error!(TypeMismatch, "an entry of `{ty}` is `[key, value]`")),
            };
            Value::Map(array.iter().map(pair).collect::<Result<_>>()?)
        }
        Kind::Flags(_) => {
            let names =
                array.iter().filter(|flag| !flag.is_int()).map(|flag| flag.to_string().into());
            Value::Flags(
                names.collect(),
                array
                    .iter()
                    .filter_map(|flag| flag.as_int().ok())
                    .fold(0, |all, bits| all | bits as u128),
            )
        }
        _ => return Ok(None),
    }))
}

fn read_map(rt: &Runtime, map: &Map, ty: &Type, depth: usize) -> Result<Option<Value>> {
    let only = map.first_key_value().filter(|_| map.len() == 1);
    Ok(Some(match (ty.kind(), only) {
        (Kind::Struct(structure), _) => Value::Struct(members(rt, map, structure.fields(), depth)?),
        (Kind::Map(_, value), _) => {
            let entry = |(key, own): (&rhai::Identifier, _)| {
                Ok((
                    key.as_str().into(),
                    read(rt, own, value.ty(), depth).map_err(|error| error.in_element(key))?,
                ))
            };
            Value::Map(map.iter().map(entry).collect::<Result<_>>()?)
        }
        (Kind::Enum(all), Some((variant, data)))
            if let (Some(position), Ok(data)) = (all.find(variant), data.as_map_ref()) =>
        {
            Value::Enum(
                variant.as_str().into(),
                members(rt, &data, all.variants()[position].fields(), depth)?,
            )
        }
        (Kind::Instanced, Some((path, inner))) => Value::Instanced(Some((
            path.as_str().into(),
            read(rt, inner, &rt.find_type(path)?, depth)?.into(),
        ))),
        _ => return Ok(None),
    }))
}
