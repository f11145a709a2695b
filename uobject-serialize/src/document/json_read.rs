//! Reads single values from JSON, exactly.

use crate::format::{Definition, FileType, Members, Schema, deeper};
use jsonc_parser::ast::{ObjectProp, Value as Json};
use jsonc_parser::common::Ranged;
use uobject_core::reflect::{ReferenceKind, Scalar, VERSION_MEMBER};
use uobject_core::{Error, Name, Result, Text, Value, error};

/// Reads JSON as a file's types say, and knows the line of each part.
pub(super) struct JsonReader<'a> {
    pub(super) text: &'a str,
    pub(super) schema: &'a Schema,
}

fn parse_float<F: std::str::FromStr + Copy + Into<f64>>(
    text: &str,
    from_bits: impl Fn(u64) -> Option<F>,
) -> Option<F> {
    match text.strip_prefix("NaN:0x") {
        Some(bits) => {
            from_bits(u64::from_str_radix(bits, 16).ok()?).filter(|&float| float.into().is_nan())
        }
        None => text.parse().ok().filter(|&float: &F| {
            !float.into().is_infinite() || text.to_ascii_lowercase().contains("inf")
        }),
    }
}

fn parse_duration(text: &str) -> Option<std::time::Duration> {
    let (seconds, fraction) = text.split_once('.').unwrap_or((text, ""));
    Some(std::time::Duration::new(
        seconds.parse().ok()?,
        format!("{fraction:0<9}").parse().ok().filter(|_| fraction.len() <= 9)?,
    ))
}

fn scalar(ty: Scalar, json: &Json<'_>) -> Option<Value> {
    let (text, is_string) = match json {
        Json::BooleanLit(literal) => return (ty == Scalar::Bool).then_some(literal.value.into()),
        Json::StringLit(literal) => (&*literal.value, true),
        Json::NumberLit(literal) => (literal.value, false),
        Json::Object(object) if ty == Scalar::Text && object.properties.len() == 3 => {
            let part = |name| object.get_string(name).map(|literal| &*literal.value);
            return Some(Text::new(part("namespace")?, part("key")?, part("source")?).into());
        }
        _ => return None,
    };
    match ty {
        Scalar::F32 => {
            parse_float(text, |bits| bits.try_into().ok().map(f32::from_bits)).map(Value::F32)
        }
        Scalar::F64 => parse_float(text, |bits| Some(f64::from_bits(bits))).map(Value::F64),
        Scalar::Duration => parse_duration(text).map(Value::Duration),
        Scalar::Char if is_string => text.parse().ok().map(Value::Char),
        Scalar::String if is_string => Some(text.into()),
        Scalar::Name if is_string => Some(Value::Name(text.into())),
        Scalar::Text if is_string => Some(Text::invariant(text).into()),
        Scalar::Path if is_string => Some(Value::Path(text.into())),
        Scalar::Guid if is_string => text.parse().ok().map(Value::Guid),
        _ => {
            let whole = text.strip_suffix(".0").unwrap_or(text);
            whole
                .parse()
                .map(Value::Int)
                .or_else(|_| whole.parse().map(Value::BigUInt))
                .ok()
                .filter(|value| FileType::Scalar(ty).holds(value))
        }
    }
}

impl JsonReader<'_> {
    pub(super) fn at(&self, place: &impl Ranged, error: Error) -> Error {
        if error.line().is_some() {
            return error;
        }
        error.at_line(
            self.text.as_bytes()[..place.start()].iter().filter(|&&byte| byte == b'\n').count() + 1,
        )
    }

    pub(super) fn expected(&self, json: &Json<'_>, what: impl std::fmt::Display) -> Error {
        let found: String = self.text[json.start()..json.end()].chars().take(40).collect();
        self.at(json, error!(Syntax, "expected {what}, found `{found}`"))
    }

    pub(super) fn object<'j, 't>(&self, json: &'j Json<'t>) -> Result<&'j [ObjectProp<'t>]> {
        if let Json::Object(object) = json {
            Ok(&object.properties)
        } else {
            Err(self.expected(json, "`{…}`"))
        }
    }

    pub(super) fn array<'j, 't>(&self, json: &'j Json<'t>) -> Result<&'j [Json<'t>]> {
        if let Json::Array(array) = json {
            Ok(&array.elements)
        } else {
            Err(self.expected(json, "`[…]`"))
        }
    }

    pub(super) fn string<'j>(&self, json: &'j Json<'_>) -> Result<&'j str> {
        if let Json::StringLit(literal) = json {
            Ok(&literal.value)
        } else {
            Err(self.expected(json, "a string"))
        }
    }

    pub(super) fn members(
        &self,
        members: &Members,
        json: &Json<'_>,
        depth: usize,
    ) -> Result<Vec<(Name, Value)>> {
        let (mut values, mut next, mut highest) = (Vec::<(Name, Value)>::new(), 0, None);
        for property in self.object(json)? {
            let key = property.name.as_str();
            let undeclared = || {
                self.at(
                    property,
                    error!(UnknownProperty, "`{key}` is not declared under `classes` or `types`")
                        .suggest(key, members.iter().map(|member| &member.0)),
                )
            };
            let position = (next..members.len())
                .chain(0..next)
                .find(|&position| members[position].0 == key)
                .ok_or_else(undeclared)?;
            let (name, ty) = &members[position];
            if highest >= Some(position) && values.iter().any(|earlier| earlier.0 == *name) {
                return Err(self.at(property, error!(Syntax, "`{key}` is given twice")));
            }
            (next, highest) = (position + 1, highest.max(Some(position)));
            values.push((
                name.clone(),
                self.value(ty, &property.value, depth).map_err(|error| error.in_member(name))?,
            ));
        }
        Ok(values)
    }

    fn single<'j, 't>(&self, json: &'j Json<'t>, what: &str) -> Result<(&'j str, &'j Json<'t>)> {
        match json {
            Json::Object(object) if object.properties.len() == 1 => {
                Ok((object.properties[0].name.as_str(), &object.properties[0].value))
            }
            _ => Err(self.expected(json, what)),
        }
    }

    fn variant(
        &self,
        variants: &[(Name, Members)],
        json: &Json<'_>,
        depth: usize,
    ) -> Result<Value> {
        let (name, data) = match json {
            Json::StringLit(name) => (&*name.value, None),
            _ => self.single(json, "a variant").map(|(name, data)| (name, Some(data)))?,
        };
        let unknown = || {
            self.at(
                json,
                error!(UnknownProperty, "there is no variant `{name}`")
                    .suggest(name, variants.iter().map(|variant| &variant.0)),
            )
        };
        let (name, members) =
            variants.iter().find(|variant| variant.0 == name).ok_or_else(unknown)?;
        Ok(Value::Enum(
            name.clone(),
            data.map_or(Ok(Vec::new()), |data| self.members(members, data, depth))?,
        ))
    }

    fn named(&self, key: &Name, json: &Json<'_>, depth: usize) -> Result<Value> {
        match self.schema.definition(key).map_err(|error| self.at(json, error))? {
            Definition::Struct { version, members } => {
                let mut values = self.members(members, json, depth)?;
                values.extend(
                    (*version > 0)
                        .then(|| (Name::from_static(VERSION_MEMBER), Value::from(*version))),
                );
                Ok(Value::Struct(values))
            }
            Definition::Enum(variants) => self.variant(variants, json, depth),
            Definition::Flags => {
                let parts = self
                    .array(json)?
                    .iter()
                    .map(|part| self.string(part))
                    .collect::<Result<Vec<_>>>()?;
                let bits = |part: &str| u128::from_str_radix(part.strip_prefix("0x")?, 16).ok();
                let names =
                    parts.iter().filter(|part| bits(part).is_none()).map(|&part| part.into());
                Ok(Value::Flags(
                    names.collect(),
                    parts.iter().filter_map(|part| bits(part)).fold(0, |all, bits| all | bits),
                ))
            }
        }
    }

    fn map(
        &self,
        (key_type, value_type): (&FileType, &FileType),
        json: &Json<'_>,
        depth: usize,
    ) -> Result<Value> {
        let by_name = |entry: &ObjectProp<'_>| {
            let key = if *key_type == FileType::Scalar(Scalar::Name) {
                Value::Name(entry.name.as_str().into())
            } else {
                entry.name.as_str().into()
            };
            Ok((
                key,
                self.value(value_type, &entry.value, depth)
                    .map_err(|error| error.in_element(entry.name.as_str()))?,
            ))
        };
        let by_pair = |pair: &Json<'_>| match self.array(pair)? {
            [key, value] => {
                Ok((self.value(key_type, key, depth)?, self.value(value_type, value, depth)?))
            }
            _ => Err(self.expected(pair, "`[key, value]`")),
        };
        let entries: Result<_> = match json {
            Json::Object(object)
                if object.properties.is_empty()
                    || matches!(key_type, FileType::Scalar(Scalar::String | Scalar::Name)) =>
            {
                object.properties.iter().map(by_name).collect()
            }
            _ => self.array(json)?.iter().map(by_pair).collect(),
        };
        entries.map(Value::Map)
    }

    fn leaf(&self, ty: &FileType, json: &Json<'_>) -> Result<Value> {
        let value = match (ty, json) {
            (FileType::Scalar(ty), _) => scalar(*ty, json),
            (FileType::Reference(ReferenceKind::Lazy, _), _) => scalar(Scalar::Guid, json),
            (FileType::Reference(ReferenceKind::Class, _), Json::StringLit(path)) => {
                Some(Value::Class((*path.value).into()))
            }
            (FileType::Reference(..), Json::StringLit(path)) => {
                Some(Value::SoftPath((*path.value).into()))
            }
            (FileType::Reference(ReferenceKind::Soft, _), Json::NullKeyword(_)) => {
                Some(Value::SoftPath(Name::default()))
            }
            (
                FileType::Reference(ReferenceKind::Strong | ReferenceKind::Weak, _),
                Json::NullKeyword(_),
            ) => Some(Value::Object(None)),
            _ => None,
        };
        value.ok_or_else(|| self.expected(json, format_args!("a `{ty}`")))
    }

    fn value(&self, ty: &FileType, json: &Json<'_>, depth: usize) -> Result<Value> {
        let depth = deeper(depth).map_err(|error| self.at(json, error))?;
        match (ty, json) {
            (FileType::Scalar(_) | FileType::Reference(..), _) => self.leaf(ty, json),
            (FileType::Named(key), _) => self.named(key, json, depth),
            (FileType::Tuple(members), _) => self.members(members, json, depth).map(Value::Struct),
            (FileType::Option(_), Json::NullKeyword(_)) => Ok(Value::Option(None)),
            (FileType::Option(inner), _) => {
                let may_be_wrapped = matches!(
                    **inner,
                    FileType::Option(_) | FileType::Instanced | FileType::Reference(..)
                );
                let wrapped = json
                    .as_object()
                    .filter(|object| may_be_wrapped && object.properties.len() == 1)
                    .and_then(|object| object.get("Some"));
                Ok(Value::Option(Some(
                    self.value(inner, wrapped.map_or(json, |wrapped| &wrapped.value), depth)?
                        .into(),
                )))
            }
            (FileType::List(inner) | FileType::Set(inner), _) => {
                let element = |(index, element)| {
                    self.value(inner, element, depth).map_err(|error| error.in_element(index))
                };
                self.array(json)?
                    .iter()
                    .enumerate()
                    .map(element)
                    .collect::<Result<_>>()
                    .map(Value::List)
            }
            (FileType::Map(key, value), _) => self.map((key, value), json, depth),
            (FileType::Instanced, Json::NullKeyword(_)) => Ok(Value::Instanced(None)),
            (FileType::Instanced, _) => {
                let (key, inner) = self.single(json, "`{\"/Script/Module.Struct\": {…}}`")?;
                Ok(Value::Instanced(Some((
                    key.into(),
                    self.named(&key.into(), inner, depth + 1)?.into(),
                ))))
            }
        }
    }
}
