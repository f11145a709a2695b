//! Any reflected value through serde.
//!
//! Structs are maps, a variant is a map of one entry, and a reference is a path name. The types
//! guide reading, so formats that do not describe themselves work too.

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::ser::{Serialize, Serializer};
use serde::{Deserialize, Deserializer};
use std::fmt;
use uobject_core::extension::ObjectView;
use uobject_core::reflect::{
    Encode, Encoder, Field, Kind, NamedValues, OwnedValue, Primitive, Scalar, Type, ValueRef,
    find_field,
};
use uobject_core::{Name, Obj, PropertyFlags, Result, Runtime, Text, Value};

/// Serializes a value or an object with serde.
#[derive(Clone, Copy)]
pub struct Serializable<'a>(&'a Runtime, Subject<'a>);

#[derive(Clone, Copy)]
enum Subject<'a> {
    Value(ValueRef<'a>),
    /// Only the members of a struct or variant.
    Members(ValueRef<'a>),
    Object(ObjectView<'a>),
}

/// serde's traits for reflected values.
pub trait RuntimeSerde: crate::sealed::Sealed {
    /// The object's properties, apart from the transient ones, as a map.
    fn serializable<T: ?Sized>(&self, object: Obj<T>) -> Result<Serializable<'_>>;

    /// Any value.
    fn serializable_value<'a>(&'a self, value: ValueRef<'a>) -> Serializable<'a>;

    /// Reads a map of properties into the object. Those that it lacks stay, and after an error all do.
    fn deserialize_into<'de, T, D: Deserializer<'de>>(
        &mut self,
        object: Obj<T>,
        deserializer: D,
    ) -> Result<(), D::Error>;

    /// Reads a value of this type. The objects that it names must be in memory.
    fn deserialize_value<'de, D: Deserializer<'de>>(
        &self,
        ty: &Type,
        deserializer: D,
    ) -> Result<OwnedValue, D::Error>;
}

impl RuntimeSerde for Runtime {
    fn serializable<T: ?Sized>(&self, object: Obj<T>) -> Result<Serializable<'_>> {
        Ok(Serializable(self, Subject::Object(self.try_view(object)?)))
    }

    fn serializable_value<'a>(&'a self, value: ValueRef<'a>) -> Serializable<'a> {
        Serializable(self, Subject::Value(value))
    }

    fn deserialize_into<'de, T, D: Deserializer<'de>>(
        &mut self,
        object: Obj<T>,
        deserializer: D,
    ) -> Result<(), D::Error> {
        let target =
            Target::Members(self.class_of(object).map_err(de::Error::custom)?.properties());
        let members = Seed { rt: self, target, depth: 0 }.deserialize(deserializer)?;
        let Value::Struct(members) = members else { unreachable!("members are read as a struct") };
        let write = |rt: &mut Runtime| {
            members.iter().try_for_each(|(name, value)| {
                let property = rt.view(object).class().require_property(name)?;
                let mut staged = rt.view(object).value(property).to_owned();
                rt.assign_value(staged.as_mut(), value).map_err(|error| error.in_member(name))?;
                rt.view_mut(object).write(property, staged.as_ref());
                Ok(())
            })
        };
        self.atomically(write).map_err(de::Error::custom)
    }

    fn deserialize_value<'de, D: Deserializer<'de>>(
        &self,
        ty: &Type,
        deserializer: D,
    ) -> Result<OwnedValue, D::Error> {
        let tree =
            Seed { rt: self, target: Target::Value(ty), depth: 0 }.deserialize(deserializer)?;
        let mut value = OwnedValue::default_of(ty);
        self.assign_value(value.as_mut(), &tree).map(|()| value).map_err(de::Error::custom)
    }
}

/// Hands each scalar's Rust type to `$with`.
macro_rules! for_scalar {
    ($scalar:expr, $with:ident, $otherwise:expr) => {
        match $scalar {
            Scalar::Bool => $with!(bool),
            Scalar::I8 => $with!(i8),
            Scalar::I16 => $with!(i16),
            Scalar::I32 => $with!(i32),
            Scalar::I64 | Scalar::Isize => $with!(i64),
            Scalar::I128 => $with!(i128),
            Scalar::U8 => $with!(u8),
            Scalar::U16 => $with!(u16),
            Scalar::U32 => $with!(u32),
            Scalar::U64 | Scalar::Usize => $with!(u64),
            Scalar::U128 => $with!(u128),
            Scalar::F32 => $with!(f32),
            Scalar::F64 => $with!(f64),
            Scalar::Char => $with!(char),
            Scalar::Duration => $with!(std::time::Duration),
            Scalar::Path => $with!(std::path::PathBuf),
            _ => $otherwise,
        }
    };
}

fn is_nullable(ty: &Type) -> bool {
    match ty.kind() {
        Kind::Boxed(inner) | Kind::Proxy(inner) => is_nullable(inner.ty()),
        kind => {
            matches!(kind, Kind::Option(_))
                || matches!(kind, Kind::Reference(_)) && ty.may_hold_handles()
        }
    }
}

impl<'a> Serializable<'a> {
    fn of(rt: &'a Runtime, value: ValueRef<'a>) -> Self {
        Self(rt, Subject::Value(value))
    }
}

/// Hands one value to a serializer.
struct Bridge<'a, S>(&'a Runtime, ValueRef<'a>, S);

impl<'a, S: Serializer> Bridge<'a, S> {
    /// A map with one entry, or none.
    fn tagged(self, entry: Option<(&Name, ValueRef<'a>)>) -> Result<S::Ok, S::Error> {
        self.2.collect_map(
            entry.map(|(tag, it)| (tag.as_str(), Serializable(self.0, Subject::Members(it)))),
        )
    }
}

impl<'a, S: Serializer> Encoder<ValueRef<'a>> for Bridge<'a, S> {
    type Output = Result<S::Ok, S::Error>;

    fn primitive(self, value: Primitive<'_>) -> Self::Output {
        let Self(rt, typed, out) = self;
        macro_rules! natively {
            ($type:ty) => {
                if let Some(value) = typed.unboxed().get::<$type>() {
                    return value.serialize(out);
                }
            };
        }
        if let Kind::Scalar(scalar) = typed.ty().unboxed().kind() {
            for_scalar!(scalar, natively, ());
        }
        match value {
            Primitive::Int(pointer_sized) => out.serialize_i64(pointer_sized as i64),
            Primitive::UInt(pointer_sized) => out.serialize_u64(pointer_sized as u64),
            Primitive::String(text) => out.serialize_str(text),
            Primitive::Name(it) | Primitive::SoftPath(it) | Primitive::Class(it) => {
                out.serialize_str(it)
            }
            Primitive::Text(text) => (&text.namespace, &text.key, &text.source).serialize(out),
            Primitive::Guid(guid) => out.collect_str(&guid),
            Primitive::Object(it) => {
                it.and_then(|it| rt.valid_view(it).ok()).map(ObjectView::path).serialize(out)
            }
            _ => out.serialize_str(&rt.to_literal(&typed.to_value())),
        }
    }

    fn structure(self, _: impl NamedValues<ValueRef<'a>>) -> Self::Output {
        Serializable(self.0, Subject::Members(self.1)).serialize(self.2)
    }

    fn variant(
        self,
        name: &Name,
        _: Option<usize>,
        members: impl NamedValues<ValueRef<'a>>,
    ) -> Self::Output {
        let (value, is_bare) = (self.1, members.count() == 0 && self.2.is_human_readable());
        if is_bare { self.2.serialize_str(name) } else { self.tagged(Some((name, value))) }
    }

    fn option(self, inner: Option<ValueRef<'a>>) -> Self::Output {
        match inner.map(|inner| (is_nullable(inner.ty()), Serializable::of(self.0, inner))) {
            // JSON has one `null`, so an option inside an option is a list of one.
            Some((true, inner)) => self.2.serialize_some(&[inner][..]),
            inner => inner.map(|inner| inner.1).serialize(self.2),
        }
    }

    fn list(self, elements: impl ExactSizeIterator<Item = ValueRef<'a>>) -> Self::Output {
        self.2.collect_seq(elements.map(|element| Serializable::of(self.0, element)))
    }

    fn map(self, entries: &mut [(ValueRef<'a>, ValueRef<'a>)]) -> Self::Output {
        let of = |part| Serializable::of(self.0, part);
        self.2.collect_map(entries.iter().map(|&(key, value)| (of(key), of(value))))
    }

    fn instanced(self, value: Option<(&Name, ValueRef<'a>)>) -> Self::Output {
        self.tagged(value)
    }

    fn proxy(self, repr: ValueRef<'_>) -> Self::Output {
        Serializable::of(self.0, repr).serialize(self.2)
    }
}

impl Serialize for Serializable<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut members: Vec<_> = match self.1 {
            Subject::Value(value) => return value.encode(Bridge(self.0, value, serializer)),
            Subject::Members(it) => {
                it.member_fields().iter().zip((0..).map_while(|at| it.member_at(at))).collect()
            }
            Subject::Object(it) => {
                it.class().properties().iter().zip(it.properties().iter()).collect()
            }
        };
        members.retain(|(field, _)| !field.flags().contains(PropertyFlags::TRANSIENT));
        serializer.collect_map(
            members.iter().map(|it| (it.0.name().as_str(), Serializable::of(self.0, it.1))),
        )
    }
}

impl fmt::Debug for Serializable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Serializable").finish_non_exhaustive()
    }
}

#[derive(Clone, Copy)]
enum Target<'a> {
    Value(&'a Type),
    Members(&'a [Field]),
}

#[derive(Clone, Copy)]
struct Seed<'a> {
    rt: &'a Runtime,
    target: Target<'a>,
    depth: usize,
}

impl Seed<'_> {
    fn inner<'b>(&'b self, target: Target<'b>) -> Seed<'b> {
        Seed { rt: self.rt, target, depth: self.depth + 1 }
    }

    fn kind(&self) -> Option<&Kind> {
        if let Target::Value(ty) = self.target { Some(ty.kind()) } else { None }
    }

    /// Reads a string that holds a literal of the type.
    fn literal<'de, D: Deserializer<'de>>(
        self,
        ty: &Type,
        deserializer: D,
    ) -> Result<Value, D::Error> {
        let mut value = OwnedValue::default_of(ty);
        self.rt
            .import_literal_in_memory(value.as_mut(), &String::deserialize(deserializer)?)
            .map_err(de::Error::custom)?;
        Ok(value.as_ref().to_value())
    }

    /// Reads the one entry that names a variant, or the type of an instanced struct.
    fn tagged<'de, A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let Some(tag) = map.next_key::<String>()? else { return Ok(Value::Instanced(None)) };
        if let Some(Kind::Enum(ty)) = self.kind() {
            let variant = ty
                .find(&tag)
                .map(|index| &ty.variants()[index])
                .ok_or_else(|| de::Error::custom(format_args!("there is no variant `{tag}`")))?;
            let Value::Struct(members) =
                map.next_value_seed(self.inner(Target::Members(variant.fields())))?
            else {
                unreachable!("members are read as a struct")
            };
            return Ok(Value::Enum(tag.into(), members));
        }
        let ty = self.rt.find_type(&tag).map_err(de::Error::custom)?;
        Ok(Value::Instanced(Some((
            tag.into(),
            map.next_value_seed(self.inner(Target::Value(&ty)))?.into(),
        ))))
    }
}

impl<'de> DeserializeSeed<'de> for Seed<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        crate::format::deeper(self.depth).map_err(de::Error::custom)?;
        let Target::Value(ty) = self.target else { return deserializer.deserialize_map(self) };
        macro_rules! natively {
            ($type:ty) => {
                <$type>::deserialize(deserializer).map(Value::from)
            };
        }
        match ty.kind() {
            Kind::Scalar(Scalar::Text) => <(String, String, String)>::deserialize(deserializer)
                .map(|(namespace, key, source)| Text::new(namespace, key, source).into()),
            Kind::Scalar(Scalar::Guid) | Kind::Flags(_) => self.literal(ty, deserializer),
            Kind::Scalar(scalar) => for_scalar!(scalar, natively, natively!(String)),
            Kind::Reference(_) if ty.may_hold_handles() => {
                Option::<String>::deserialize(deserializer)
                    .map(|path| Value::SoftPath(path.map(Name::from).unwrap_or_default()))
            }
            Kind::Reference(_) => self.literal(ty, deserializer),
            Kind::Struct(structure) | Kind::Tuple(structure) => {
                Seed { target: Target::Members(structure.fields()), ..self }
                    .deserialize(deserializer)
            }
            Kind::Boxed(inner) | Kind::Proxy(inner) => {
                Seed { target: Target::Value(inner.ty()), ..self }.deserialize(deserializer)
            }
            Kind::Option(_) => deserializer.deserialize_option(self),
            Kind::List(_) | Kind::Array(..) | Kind::Set(_) => deserializer.deserialize_seq(self),
            Kind::Enum(_) if deserializer.is_human_readable() => deserializer.deserialize_any(self),
            _ => deserializer.deserialize_map(self),
        }
    }
}

impl<'de> Visitor<'de> for Seed<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.target {
            Target::Value(ty) => write!(f, "a `{ty}`"),
            Target::Members(_) => f.write_str("a map of members"),
        }
    }

    fn visit_str<E: de::Error>(self, variant: &str) -> Result<Value, E> {
        Ok(Value::Enum(variant.into(), Vec::new()))
    }

    fn visit_none<E: de::Error>(self) -> Result<Value, E> {
        Ok(Value::Option(None))
    }

    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        let Some(Kind::Option(inner)) = self.kind() else {
            return Err(de::Error::invalid_type(de::Unexpected::Option, &self));
        };
        if is_nullable(inner.ty()) {
            return deserializer.deserialize_seq(self);
        }
        self.inner(Target::Value(inner.ty()))
            .deserialize(deserializer)
            .map(|inner| Value::Option(Some(inner.into())))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<Value, A::Error> {
        if let Some(Kind::Option(inner)) = self.kind() {
            return Ok(Value::Option(
                elements.next_element_seed(self.inner(Target::Value(inner.ty())))?.map(Box::new),
            ));
        }
        let Some(Kind::List(inner) | Kind::Array(inner, _) | Kind::Set(inner)) = self.kind() else {
            return Err(de::Error::invalid_type(de::Unexpected::Seq, &self));
        };
        std::iter::from_fn(|| {
            elements.next_element_seed(self.inner(Target::Value(inner.ty()))).transpose()
        })
        .collect::<Result<_, _>>()
        .map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        match (self.target, self.kind()) {
            (Target::Members(fields), _) => {
                let mut members = Vec::new();
                while let Some(name) = map.next_key::<String>()? {
                    let unknown = || {
                        de::Error::custom(
                            uobject_core::error!(UnknownProperty, "there is no member `{name}`")
                                .suggest(&name, fields.iter().map(Field::name)),
                        )
                    };
                    let field = &fields[find_field(fields, &name).ok_or_else(unknown)?];
                    members.push((
                        field.name().clone(),
                        map.next_value_seed(self.inner(Target::Value(field.ty())))?,
                    ));
                }
                Ok(Value::Struct(members))
            }
            (_, Some(Kind::Map(key, value))) => {
                let entries = std::iter::from_fn(|| {
                    map.next_entry_seed(
                        self.inner(Target::Value(key.ty())),
                        self.inner(Target::Value(value.ty())),
                    )
                    .transpose()
                });
                entries.collect::<Result<_, _>>().map(Value::Map)
            }
            _ => self.tagged(map),
        }
    }
}
