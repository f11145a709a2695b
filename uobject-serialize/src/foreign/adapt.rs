//! Brings a value of Unreal's into the shape of the property that it is for.

use super::class_for_foreign;
use crate::format::{Definition, FileType};
use uobject_core::reflect::{
    Assignment, Kind, OwnedValue, ReferenceKind, Scalar, Type, ValueMut, ValueRef, View,
    find_field, find_native_type,
};
use uobject_core::{Result, Runtime, Value};

/// The members of a set or map that also takes keys out of its default. Without a list of those, it replaces the default.
pub const CHANGES: [&str; 2] = ["RemovedKeys", "AddedEntries"];

/// Writes `value` as a load would. A member that `target` lacks is no error.
pub fn assign_foreign(rt: &Runtime, target: ValueMut<'_>, mut value: Value) -> Result<()> {
    let mut problems = Vec::new();
    adapt(rt, target.ty(), None, &mut value);
    Assignment::lenient(rt, &mut problems).ignoring_unknown_members().assign(target, &value)?;
    problems.into_iter().next().map_or(Ok(()), Err)
}

/// Reads a struct that the file gave only as bytes, as the numbers of `ty` one after another.
fn unpack(ty: &Type, bytes: &mut &[u8]) -> Option<Value> {
    macro_rules! numbers {
        ($($scalar:ident $type:ty),*) => {
            match ty.kind() {
                $(Kind::Scalar(Scalar::$scalar) => <$type>::from_le_bytes(bytes.split_off(..size_of::<$type>())?.try_into().ok()?).into(),)*
                Kind::Struct(own) => Value::Struct(own.fields().iter().map(|field| Some((field.name().clone(), unpack(field.ty(), bytes)?))).collect::<Option<_>>()?),
                _ => return None,
            }
        };
    }
    Some(
        numbers!(I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64, F32 f32, F64 f64),
    )
}

/// Turns a GUID's bytes into those that Unreal stores, four little-endian words, or back.
pub fn swap_guid_bytes(mut bytes: [u8; 16]) -> [u8; 16] {
    bytes.chunks_mut(4).for_each(<[u8]>::reverse);
    bytes
}

fn bytes_of(value: &Value) -> Option<Vec<u8>> {
    match value {
        Value::Guid(guid) => Some(swap_guid_bytes(guid.to_u128().to_be_bytes()).into()),
        Value::List(bytes) => bytes
            .iter()
            .map(|byte| if let Value::Int(byte) = byte { u8::try_from(*byte).ok() } else { None })
            .collect(),
        _ => None,
    }
}

/// Takes the changes apart. Gives the keys to remove, or `None` for all.
fn take_removed(value: &mut Value) -> Option<Vec<Value>> {
    let Value::Struct(members) = value else { return Some(Vec::new()) };
    let [(first, removed), (_, added)] = &mut members[..] else { return Some(Vec::new()) };
    let removed = match std::mem::replace(removed, Value::Option(None)) {
        Value::Option(Some(keys))
            if *first == CHANGES[0]
                && let Value::List(keys) = *keys.clone() =>
        {
            Some(keys)
        }
        Value::Option(None) if *first == CHANGES[0] => None,
        other => {
            *removed = other;
            return Some(Vec::new());
        }
    };
    *value = std::mem::replace(added, Value::Option(None));
    removed
}

/// Unreal stores a set or map as its differences from the default.
fn add_default_entries(
    rt: &Runtime,
    key_type: &Type,
    default: ValueRef<'_>,
    removed: Vec<Value>,
    value: &mut Value,
) {
    let added: Vec<_> = match &*value {
        Value::List(keys) => keys.clone(),
        Value::Map(entries) => entries.iter().map(|entry| entry.0.clone()).collect(),
        _ => return,
    };
    let mut left = default.to_owned();
    for stored in removed.into_iter().chain(added) {
        let mut key = OwnedValue::default_of(key_type);
        if let (Ok(()), Ok(mut left)) =
            (assign_foreign(rt, key.as_mut(), stored), left.as_mut().into_map())
        {
            left.remove_key(key.as_ref());
        }
    }
    match (value, left.as_ref().to_value()) {
        (Value::List(keys), Value::List(left)) => keys.extend(left),
        (Value::Map(entries), Value::Map(left)) => entries.extend(left),
        _ => {}
    }
}

/// Each element of an array of fixed length has a tag of its own, and those that are as the default have none.
fn fill_array(element: &Type, len: usize, default: Option<ValueRef<'_>>, value: &mut Value) {
    let stored = match std::mem::replace(value, Value::List(Vec::new())) {
        Value::Map(entries)
            if entries.iter().all(
                |entry| matches!(entry.0, Value::Int(index) if (0..len as i128).contains(&index)),
            ) =>
        {
            entries
        }
        whole @ (Value::List(_) | Value::Map(_)) => return *value = whole,
        first => vec![(Value::Int(0), first)],
    };
    let mut elements = match default.map(ValueRef::to_value) {
        Some(Value::List(elements)) => elements,
        _ => vec![OwnedValue::default_of(element).as_ref().to_value(); len],
    };
    for (index, stored) in stored {
        if let (Value::Int(index), true) = (index, len > 0) {
            elements[index as usize] = stored;
        }
    }
    *value = Value::List(elements);
}

/// `default` is what the value will be written over, if it is a difference from that.
pub(crate) fn adapt(rt: &Runtime, ty: &Type, default: Option<ValueRef<'_>>, value: &mut Value) {
    let kind = ty.unboxed().kind();
    let removed = if matches!(kind, Kind::List(_) | Kind::Set(_) | Kind::Map(..)) {
        take_removed(value)
    } else {
        None
    };
    if let Kind::Array(element, len) = kind {
        fill_array(element.ty(), *len, default, value);
    }
    match (kind, &mut *value) {
        (Kind::Scalar(Scalar::F32), &mut Value::F64(double)) if (double as f32).is_finite() => {
            *value = Value::F32(double as f32)
        }
        (Kind::Reference(reference), stored) if reference.kind() == ReferenceKind::Class => {
            let path = match stored {
                Value::Object(Some(class)) => rt.path_name(*class).unwrap_or_default().into(),
                Value::SoftPath(path) if !path.is_empty() => path.clone(),
                Value::SoftPath(_) | Value::Object(None) => reference.class_path().into(),
                _ => return,
            };
            *stored = Value::Class(
                class_for_foreign(rt, &path).map_or(path, |class| rt[class].path().clone()),
            );
        }
        (Kind::Enum(own), &mut Value::Int(index))
            if let Some(variant) =
                usize::try_from(index).ok().and_then(|index| own.variants().get(index)) =>
        {
            *value = Value::Enum(variant.name().clone(), Vec::new())
        }
        (Kind::Struct(own) | Kind::Tuple(own), Value::Struct(members)) => {
            for (index, member) in members
                .iter_mut()
                .filter_map(|(name, member)| Some((find_field(own.fields(), name)?, member)))
            {
                adapt(
                    rt,
                    own.fields()[index].ty(),
                    default.and_then(|default| default.member_at(index)),
                    member,
                );
            }
        }
        (Kind::Struct(_), Value::Instanced(Some((_, inner)))) => adapt(rt, ty, None, inner),
        (Kind::Struct(_), stored) if let Some(bytes) = bytes_of(stored) => {
            let mut rest = &bytes[..];
            if let Some(unpacked) = unpack(ty, &mut rest).filter(|_| rest.is_empty()) {
                *stored = unpacked;
            }
        }
        (Kind::Option(inner), Value::Option(stored)) => {
            stored.iter_mut().for_each(|stored| adapt(rt, inner.ty(), None, stored))
        }
        (Kind::Option(inner) | Kind::Proxy(inner), stored) => {
            let default = default.and_then(|default| {
                if let View::Option(inner) = default.view() { inner } else { None }
            });
            adapt(rt, inner.ty(), default, stored)
        }
        (Kind::List(element), Value::Map(entries))
            if matches!(element.ty().kind(), Kind::Tuple(_)) =>
        {
            *value = Value::pairs(std::mem::take(entries));
            adapt(rt, ty, None, value);
        }
        (
            Kind::List(element) | Kind::Array(element, _) | Kind::Set(element),
            Value::List(elements),
        ) => elements.iter_mut().for_each(|stored| adapt(rt, element.ty(), None, stored)),
        (Kind::Map(key_type, value_type), Value::Map(entries)) => {
            entries.iter_mut().for_each(|(key, value)| {
                adapt(rt, key_type.ty(), None, key);
                adapt(rt, value_type.ty(), None, value);
            })
        }
        (Kind::Instanced, Value::Instanced(Some((path, inner)))) => {
            let own = find_native_type(path)
                .or_else(|_| find_native_type(path.rsplit('.').next().unwrap_or_default()));
            if let Ok(own) = own.or_else(|_| rt.find_type(path)) {
                *path = own.path().cloned().unwrap_or_default();
                adapt(rt, &own, None, inner);
            }
        }
        _ => {}
    }
    if let (Kind::Set(key) | Kind::Map(key, _), Some(default), Some(removed)) =
        (kind, default.filter(|default| default.element_count() > 0), removed)
    {
        add_default_entries(rt, key.ty(), default, removed, value);
    }
}

/// The set or map, if this is the struct of its [`CHANGES`].
pub fn changed_container(definition: &Definition) -> Option<&FileType> {
    match definition {
        Definition::Struct { members, .. }
            if members.iter().map(|member| member.0.as_str()).eq(CHANGES) =>
        {
            Some(&members[1].1)
        }
        _ => None,
    }
}
