//! Values as a script sees them, and back.

use glam::Vec3;
use rhai::{Array, Dynamic, Map};
use uobject_core::reflect::{
    Encode, Encoder, Field, Kind, NamedValues, Primitive, Scalar, Type, ValueRef, find_field,
};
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

/// For a value of `ty`, or its tree.
#[inline]
pub(crate) fn to_script(rt: &Runtime, value: impl Encode, ty: &Type) -> Result<Dynamic> {
    value.encode(ToScript { rt, ty: shown(ty) })
}

struct ToScript<'a> {
    rt: &'a Runtime,
    ty: &'a Type,
}

impl ToScript<'_> {
    fn whole_number<N: TryInto<i64> + Copy + std::fmt::Display>(number: N) -> Result<Dynamic> {
        let too_large = |_| error!(TypeMismatch, "{number} is too large for a script");
        number.try_into().map(Dynamic::from_int).map_err(too_large)
    }

    fn values<V: Encode>(&self, members: impl NamedValues<V>, fields: &[Field]) -> Result<Array> {
        members
            .named()
            .zip(fields)
            .map(|(it, field)| to_script(self.rt, it.1, field.ty()))
            .collect()
    }

    fn members<V: Encode>(
        &self,
        members: impl NamedValues<V>,
        fields: &[Field],
    ) -> Result<Dynamic> {
        let names = members.named().map(|it| it.0.as_str().into());
        Ok(names.zip(self.values(members, fields)?).collect::<Map>().into())
    }
}

impl<V: Encode> Encoder<V> for ToScript<'_> {
    type Output = Result<Dynamic>;

    #[inline]
    fn primitive(self, value: Primitive<'_>) -> Result<Dynamic> {
        Ok(match value {
            Primitive::Bool(value) => value.into(),
            Primitive::Int(number) => Self::whole_number(number)?,
            Primitive::UInt(number) => Self::whole_number(number)?,
            Primitive::F32(number) => f64::from(number).into(),
            Primitive::F64(number) => number.into(),
            Primitive::Char(character) => character.into(),
            Primitive::String(text) => text.into(),
            Primitive::Name(name) | Primitive::SoftPath(name) | Primitive::Class(name) => {
                name.as_str().into()
            }
            Primitive::Text(text) => crate::texts::to_script(text),
            Primitive::Duration(duration) => duration.as_secs_f64().into(),
            Primitive::Path(path) => path.to_string_lossy().as_ref().into(),
            Primitive::Guid(guid) => guid.to_string().into(),
            Primitive::Object(object) => {
                let is_there = |&object: &Obj| match self.ty.kind() {
                    Kind::Reference(it) if it.kind().is_strong() => {
                        self.rt.try_view(object).is_ok()
                    }
                    _ => self.rt.is_valid(object),
                };
                object.filter(is_there).map_or(Dynamic::UNIT, |it| Dynamic::from(Handle(it)))
            }
            Primitive::Flags(names, unnamed) => {
                let unnamed = (unnamed != 0).then(|| Self::whole_number(unnamed)).transpose()?;
                names
                    .iter()
                    .map(|name| name.as_str().into())
                    .chain(unnamed)
                    .collect::<Array>()
                    .into()
            }
        })
    }

    fn structure(self, members: impl NamedValues<V>) -> Result<Dynamic> {
        match self.ty.kind() {
            Kind::Tuple(_) if members.count() == 0 => Ok(Dynamic::UNIT),
            Kind::Tuple(tuple) => self.values(members, tuple.fields()).map(Dynamic::from),
            _ if self.ty.is::<Vec3>() => {
                let parts = self.values(members, self.ty.fields())?;
                let part = |at: usize| parts[at].as_float().unwrap_or_default() as f32;
                Ok(Dynamic::from(Vec3::new(part(0), part(1), part(2))))
            }
            _ => self.members(members, self.ty.fields()),
        }
    }

    fn variant(
        self,
        name: &Name,
        _: Option<usize>,
        members: impl NamedValues<V>,
    ) -> Result<Dynamic> {
        match self.ty.kind() {
            Kind::Enum(all)
                if members.count() > 0
                    && let Some(position) = all.find(name) =>
            {
                Ok(single(name, self.members(members, all.variants()[position].fields())?))
            }
            _ => Ok(name.as_str().into()),
        }
    }

    fn option(self, inner: Option<V>) -> Result<Dynamic> {
        let (Some(inner), Kind::Option(ty)) = (inner, self.ty.kind()) else {
            return Ok(Dynamic::UNIT);
        };
        to_script(self.rt, inner, ty.ty())
    }

    fn list(self, elements: impl ExactSizeIterator<Item = V>) -> Result<Dynamic> {
        let (Kind::List(ty) | Kind::Set(ty) | Kind::Array(ty, _)) = self.ty.kind() else {
            return Ok(Dynamic::UNIT);
        };
        elements
            .map(|it| to_script(self.rt, it, ty.ty()))
            .collect::<Result<Array>>()
            .map(Dynamic::from)
    }

    fn map(self, entries: &mut [(V, V)]) -> Result<Dynamic> {
        let Kind::Map(keys, values) = self.ty.kind() else { return Ok(Dynamic::UNIT) };
        let pairs = entries.iter().map(|&(key, value)| {
            Ok([to_script(self.rt, key, keys.ty())?, to_script(self.rt, value, values.ty())?])
        });
        let pairs = pairs.collect::<Result<Vec<_>>>()?.into_iter();
        // A script's map is sorted.
        Ok(match has_text_keys(keys.ty()) && !self.ty.keeps_order() {
            true => {
                pairs.map(|[key, value]| (key.to_string().into(), value)).collect::<Map>().into()
            }
            false => pairs.map(|pair| Array::from(pair).into()).collect::<Array>().into(),
        })
    }

    fn instanced(self, value: Option<(&Name, V)>) -> Result<Dynamic> {
        let Some((path, inner)) = value else { return Ok(Dynamic::UNIT) };
        Ok(single(path, to_script(self.rt, inner, &self.rt.find_type(path)?)?))
    }

    fn proxy(self, repr: ValueRef<'_>) -> Result<Dynamic> {
        to_script(self.rt, repr, repr.ty())
    }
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
