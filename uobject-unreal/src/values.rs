//! Reads a value so that it fills its tag's size exactly.

use crate::input::{Input, Version};
use crate::types::{Content, Node, Ty, leaf};
use crate::{native, tags, text};
use uobject_core::reflect::Scalar;
use uobject_core::{ErrorKind, Name, Result, Value, bail};

/// The sizes of the native structs that an older set or map is likely to hold, the likeliest first.
const OPAQUE_SIZES: [usize; 6] = [16, 12, 8, 24, 4, 32];
const MOST_READINGS: usize = 100;

/// Whether a failure to read the type may be for want of knowing it, rather than from damage.
pub(crate) fn is_uncertain(ty: &Ty, may_be_native: bool) -> bool {
    match ty {
        Ty::Text | Ty::Unknown(_) => true,
        Ty::Struct(name) => may_be_native || native::find(name).is_some(),
        Ty::Array(inner) | Ty::Set(inner) | Ty::Optional(inner) => {
            is_uncertain(inner, may_be_native)
        }
        Ty::Map(key, value) => {
            is_uncertain(key, may_be_native) || is_uncertain(value, may_be_native)
        }
        _ => false,
    }
}

/// The layouts that a declared type can have, the likeliest first.
pub(crate) fn readings(ty: &Ty, version: Version, is_save: bool) -> Vec<Ty> {
    let each = |inner: &Ty| readings(inner, version, is_save).into_iter().map(Box::new);
    let soft = || [Ty::Soft].into_iter().chain(is_save.then_some(Ty::SoftString));
    match ty {
        Ty::ByteOrEnum => vec![Ty::Number(Scalar::U8), Ty::Enum(Name::default())],
        Ty::Soft => soft().collect(),
        Ty::Struct(name) if name.is_empty() => {
            [ty.clone(), Ty::Soft].into_iter().chain(OPAQUE_SIZES.map(Ty::Opaque)).collect()
        }
        Ty::Struct(name) => match (leaf(name), native::find(name)) {
            (_, Some(native)) => vec![
                Ty::Native(native, version.has_doubles()),
                Ty::Native(native, !version.has_doubles()),
                ty.clone(),
            ],
            ("Guid", _) => vec![Ty::Guid, ty.clone()],
            (
                "SoftObjectPath"
                | "SoftClassPath"
                | "StringAssetReference"
                | "StringClassReference",
                _,
            ) => soft().chain([ty.clone()]).collect(),
            ("InstancedStruct", _) => vec![Ty::Instanced],
            _ => vec![ty.clone()],
        },
        Ty::Array(inner) => each(inner).map(Ty::Array).collect(),
        Ty::Set(inner) => each(inner).map(Ty::Set).collect(),
        Ty::Optional(inner) => each(inner).map(Ty::Optional).collect(),
        Ty::Map(key, value) => {
            let values: Vec<_> = each(value).collect();
            each(key)
                .flat_map(|key| values.iter().map(move |value| Ty::Map(key.clone(), value.clone())))
                .take(MOST_READINGS)
                .collect()
        }
        _ => vec![ty.clone()],
    }
}

/// The first reading that `read` takes to the end of the input.
fn first_fit<'a>(
    input: Input<'a>,
    declared: &Ty,
    read: impl Fn(&mut Input<'a>, &Ty) -> Result<Content>,
) -> Result<(Ty, Content)> {
    let mut first_error = None;
    for ty in readings(declared, input.version, input.tables.is_none()) {
        let mut attempt = input;
        match input
            .fuel
            .spend(1)
            .and_then(|()| read(&mut attempt, &ty))
            .and_then(|content| attempt.finish().map(|()| content))
        {
            Ok(content) => return Ok((ty, content)),
            Err(error) if error.kind() == ErrorKind::LimitExceeded => return Err(error),
            Err(error) => _ = first_error.get_or_insert(error),
        }
    }
    Err(first_error.expect("every type has a reading"))
}

/// Reads all of `input`, and gives the layout that it turned out to have.
pub(crate) fn whole(mut input: Input<'_>, declared: &Ty) -> Result<(Ty, Content)> {
    if !(matches!(declared, Ty::Array(inner) if matches!(&**inner, Ty::Struct(name) if name.is_empty()))
        && input.version.has_inner_tags())
    {
        return first_fit(input, declared, content);
    }
    let count = input.i32()?;
    let Some(inner) = tags::header(&mut input)? else {
        bail!(Corrupt, "the array does not name its struct")
    };
    if usize::try_from(inner.size) != Ok(input.rest().len()) {
        bail!(
            Corrupt,
            "its elements take {} bytes by their tag, and {} by the array's",
            inner.size,
            input.rest().len()
        );
    }
    let elements = |input: &mut Input<'_>, ty: &Ty| {
        Ok(Content::Array(input.times(count, |input| node(input, ty))?, Some(inner.head.clone())))
    };
    first_fit(input, &inner.ty.to_ty(), elements)
        .map(|(ty, content)| (Ty::Array(ty.into()), content))
}

pub(crate) fn node(input: &mut Input<'_>, ty: &Ty) -> Result<Node> {
    let start = input.at;
    content(input, ty).map(|content| Node { content, span: start..input.at })
}

pub(crate) fn number(input: &mut Input<'_>, scalar: Scalar) -> Result<Value> {
    Ok(match scalar {
        Scalar::I8 => input.i8()?.into(),
        Scalar::I16 => input.i16()?.into(),
        Scalar::I32 => input.i32()?.into(),
        Scalar::I64 => input.i64()?.into(),
        Scalar::U8 => input.u8()?.into(),
        Scalar::U16 => input.u16()?.into(),
        Scalar::U32 => input.u32()?.into(),
        Scalar::U64 => input.u64()?.into(),
        Scalar::F32 => input.f32()?.into(),
        _ => input.f64()?.into(),
    })
}

fn entries(input: &mut Input<'_>, key: &Ty, value: Option<&Ty>) -> Result<Content> {
    let removed = match input.i32()? {
        -1 => None,
        count => Some(input.times(count, |input| node(input, key))?),
    };
    let added = input.list(|input| {
        Ok((node(input, key)?, value.map(|value| node(input, value)).transpose()?))
    })?;
    Ok(Content::Entries { removed, added })
}

fn instanced(input: &mut Input<'_>) -> Result<Content> {
    const OLD_MARK: [u8; 4] = [0xAB; 4];
    if input.rest().starts_with(&OLD_MARK) {
        input.take(OLD_MARK.len() + 1)?;
    }
    let (path, size) = (input.object()?, input.i32()?);
    let inside = input.split(size.into())?;
    let Some(path) = path else { return inside.finish().map(|()| Content::Instanced(None)) };
    match whole(inside, &Ty::Struct(path.clone()))? {
        (ty @ (Ty::Struct(_) | Ty::Native(..)), content) => Ok(Content::Instanced(Some(
            (path, ty, Node { content, span: inside.at..input.at }).into(),
        ))),
        _ => bail!(Unsupported, "`{path}` has no members"),
    }
}

fn content(input: &mut Input<'_>, ty: &Ty) -> Result<Content> {
    let soft = |path: Name| match path.is_empty()
        || path.contains('/')
        || path.chars().all(|c| c.is_alphanumeric() || c == '_')
    {
        true => Ok(Value::SoftPath(path)),
        false => bail!(Corrupt, "`{path}` is not a path"),
    };
    input.nested(|input| {
        Ok(Content::Plain(match ty {
            Ty::Bool => input.bool_of(1)?.into(),
            Ty::Number(scalar) => number(input, *scalar)?,
            Ty::String => input.string()?.into(),
            Ty::Utf8 => input.utf8()?.into(),
            Ty::Name | Ty::Enum(_) | Ty::ByteOrEnum => input.name()?.into(),
            Ty::Text => text::read(input)?.into(),
            Ty::Object | Ty::Weak | Ty::SoftString => {
                input.object()?.map_or(Value::Object(None), Value::SoftPath)
            }
            Ty::Soft => soft(input.soft_path()?)?,
            Ty::Guid => input.guid()?.into(),
            Ty::Native(native, has_doubles) => native.read(input, *has_doubles)?,
            Ty::Opaque(size) => {
                Value::List(input.take(*size)?.iter().map(|&byte| byte.into()).collect())
            }
            Ty::Struct(_) => return tags::list(input).map(Content::Tags),
            Ty::Instanced => return instanced(input),
            // Numbers are written again exactly, so they need no record of where each was.
            Ty::Array(inner) if let Ty::Number(scalar) = **inner => {
                Value::List(input.list(|input| number(input, scalar))?)
            }
            Ty::Array(inner) => {
                return Ok(Content::Array(input.list(|input| node(input, inner))?, None));
            }
            Ty::Set(key) => return entries(input, key, None),
            Ty::Map(key, value) => return entries(input, key, Some(value)),
            Ty::Optional(inner) => {
                return Ok(Content::Optional(
                    input.bool_of(4)?.then(|| node(input, inner)).transpose()?.map(Box::new),
                ));
            }
            Ty::Unknown(name) => bail!(Unsupported, "`{name}` is unknown"),
        }))
    })
}
