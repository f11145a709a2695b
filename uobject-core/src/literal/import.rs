//! Reads a literal as the type of its target.

use super::syntax::{Item, Literal, Shape};
use crate::types::find_field;
use crate::value::view::{EnumMut, IntMut, ListMut, ViewMut};
use crate::{
    Field, InstancedStruct, Kind, Name, Obj, OwnedValue, Result, Runtime, Scalar, Text, Type,
    Value, ValueMut, bail, error,
};
use std::time::Duration;

/// Only a caller that holds the runtime exclusively can load what a literal names.
enum Importer<'a> {
    InMemory(&'a Runtime),
    Loading(&'a mut Runtime),
}

#[doc(hidden)]
impl Runtime {
    /// Writes a literal into a value that is no part of an object.
    pub fn import_literal(&mut self, target: ValueMut<'_>, text: &str) -> Result<()> {
        let literal = parse_for(target.ty(), text)?;
        Importer::Loading(self).import(target, &literal)
    }

    pub fn import_literal_in_memory(&self, target: ValueMut<'_>, text: &str) -> Result<()> {
        let literal = parse_for(target.ty(), text)?;
        Importer::InMemory(self).import(target, &literal)
    }
}

/// Text that stands alone needs no quotes, whatever is in it.
fn parse_for<'a>(mut ty: &Type, text: &'a str) -> Result<Literal<'a>> {
    while let Kind::Option(inner) | Kind::Boxed(inner) | Kind::Proxy(inner) = ty.kind() {
        ty = inner.ty();
    }
    let is_free_text = matches!(
        ty.kind(),
        Kind::Scalar(Scalar::String | Scalar::Name | Scalar::Text | Scalar::Path | Scalar::Char)
    );
    let is_text_macro = ["NSLOCTEXT(", "INVTEXT(", "LOCTEXT("]
        .iter()
        .any(|head| text.trim_start().starts_with(head));
    match Literal::parse(text) {
        Err(_)
            if is_free_text
                && !(is_text_macro && matches!(ty.kind(), Kind::Scalar(Scalar::Text))) =>
        {
            Ok(Literal::bare(text))
        }
        parsed => parsed,
    }
}

fn is_none(literal: &Literal<'_>) -> bool {
    matches!(literal.shape, Shape::Bare)
        && (literal.raw.is_empty() || literal.raw.eq_ignore_ascii_case("None"))
}

/// The path in `Class'/Game/Pkg.Obj'` and its other spellings. `None` for an empty reference.
fn object_path<'a>(literal: &'a Literal<'_>) -> Option<&'a str> {
    let text = literal.text();
    let path = text
        .strip_suffix('\'')
        .and_then(|text| text.split_once('\''))
        .map_or(text, |(_, path)| path.trim_matches('"'));
    Some(path).filter(|path| !path.is_empty() && !path.eq_ignore_ascii_case("None"))
}

fn parse_bool(text: &str) -> Option<bool> {
    let is_among = |words: [&str; 4]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    is_among(["True", "Yes", "On", "1"])
        .then_some(true)
        .or(is_among(["False", "No", "Off", "0"]).then_some(false))
}

fn parse_unsigned(text: &str) -> Option<u128> {
    match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => u128::from_str_radix(digits, 16).ok(),
        // Unreal writes whole numbers as `5.000000` once a property has been a float.
        None => text
            .split_once('.')
            .filter(|(_, zeros)| zeros.bytes().all(|digit| digit == b'0'))
            .map_or(text, |(whole, _)| whole)
            .parse()
            .ok(),
    }
}

fn set_integer(target: IntMut<'_>, text: &str) -> bool {
    match text.strip_prefix('-') {
        Some(digits) => parse_unsigned(digits)
            .and_then(|size| 0_i128.checked_sub_unsigned(size))
            .is_some_and(|value| target.set(value)),
        None => parse_unsigned(text).is_some_and(|value| target.set_unsigned(value)),
    }
}

/// Refuses a number too large for the type, which would otherwise become infinite.
fn parse_float<F: std::str::FromStr + Copy + Into<f64>>(text: &str) -> Option<F> {
    let number: F = text.parse().ok().or_else(|| text.strip_suffix(['f', 'F'])?.parse().ok())?;
    Some(number)
        .filter(|&number| !number.into().is_infinite() || text.to_ascii_lowercase().contains("inf"))
}

fn parse_seconds(text: &str) -> Option<Duration> {
    let text = text.strip_suffix(['f', 'F', 's']).unwrap_or(text);
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let exact = || {
        Some(Duration::new(
            whole.parse().ok()?,
            format!("{fraction:0<9}").parse().ok().filter(|_| fraction.len() <= 9)?,
        ))
    };
    exact().or_else(|| Duration::try_from_secs_f64(text.parse().ok()?).ok())
}

fn parse_text(literal: &Literal<'_>) -> Option<Text> {
    let Shape::Group(head @ ("NSLOCTEXT" | "INVTEXT" | "LOCTEXT"), items) = &literal.shape else {
        return Some(Text::invariant(literal.text()));
    };
    match (*head, &items.iter().map(|item| item.value.text()).collect::<Vec<_>>()[..]) {
        ("NSLOCTEXT", &[namespace, key, source]) => Some(Text::new(namespace, key, source)),
        ("LOCTEXT", &[key, source]) => Some(Text::new("", key, source)),
        ("INVTEXT", &[source]) => Some(Text::invariant(source)),
        _ => None,
    }
}

fn parse_flags(text: &str) -> Value {
    let parts = text.split('|').map(str::trim).filter(|part| !part.is_empty());
    let names = parts.clone().filter(|part| parse_unsigned(part).is_none()).map(Name::new);
    Value::Flags(names.collect(), parts.filter_map(parse_unsigned).fold(0, |all, bits| all | bits))
}

fn items<'a, 'b>(literal: &'a Literal<'b>) -> Option<&'a [Item<'b>]> {
    match &literal.shape {
        Shape::Group("", items) => Some(items),
        Shape::Bare if literal.raw.is_empty() => Some(&[]),
        _ => None,
    }
}

fn elements<'a, 'b>(literal: &'a Literal<'b>) -> Option<&'a [Item<'b>]> {
    items(literal).filter(|items| items.iter().all(|item| item.key.is_none()))
}

impl Importer<'_> {
    fn rt(&self) -> &Runtime {
        match self {
            Self::InMemory(rt) => rt,
            Self::Loading(rt) => rt,
        }
    }

    fn object(&mut self, path: &str) -> Result<Obj> {
        match self {
            Self::InMemory(rt) => rt.find_path(path),
            Self::Loading(rt) => rt.find_or_load(path),
        }
    }

    fn import(&mut self, mut target: ValueMut<'_>, literal: &Literal<'_>) -> Result<()> {
        let (ty, text) = (target.ty(), literal.text());
        let expected = |example: &str| {
            error!(
                Syntax,
                "`{}` is not a valid `{ty}`{example}",
                literal.raw.chars().take(80).collect::<String>()
            )
        };
        match target.reborrow().view() {
            ViewMut::Bool(target) => {
                *target = parse_bool(text).ok_or_else(|| expected(": write `True` or `False`"))?
            }
            ViewMut::Int(target) => {
                set_integer(target, text).then_some(()).ok_or_else(|| expected(""))?
            }
            ViewMut::F32(target) => *target = parse_float(text).ok_or_else(|| expected(""))?,
            ViewMut::F64(target) => *target = parse_float(text).ok_or_else(|| expected(""))?,
            ViewMut::Char(target) => *target = text.parse().map_err(|_| expected(""))?,
            ViewMut::String(target) => text.clone_into(target),
            ViewMut::Name(target) => *target = text.into(),
            ViewMut::Path(target) => *target = text.into(),
            ViewMut::Text(target) => {
                *target = parse_text(literal)
                    .ok_or_else(|| expected(r#": write `NSLOCTEXT("namespace","key","source")`"#))?
            }
            ViewMut::Duration(target) => {
                *target =
                    parse_seconds(text).ok_or_else(|| expected(": write a number of seconds"))?
            }
            ViewMut::Guid(target) => {
                *target = if is_none(literal) { Default::default() } else { text.parse()? }
            }
            ViewMut::SoftPath(target) => *target = object_path(literal).unwrap_or_default().into(),
            ViewMut::Class(target, reference) => {
                *target = self.rt().class_path_for(
                    object_path(literal).unwrap_or(reference.class_path()),
                    reference,
                )?
            }
            ViewMut::Object(mut target) => {
                let object = object_path(literal).map(|path| self.object(path)).transpose()?;
                object.map(|object| self.rt().require_target(object, target.ty())).transpose()?;
                target.set_unchecked(object);
            }
            ViewMut::Flags(_) => self.rt().assign_value(target, &parse_flags(text))?,
            ViewMut::Struct(structure) => {
                let items = items(literal).ok_or_else(|| expected(": write `(member=value,…)`"))?;
                self.members(structure.fields(), structure.0, items)?;
            }
            ViewMut::Enum(value) => {
                let (index, items) = select_variant(value, literal)?;
                let Kind::Enum(ty) = ty.unboxed().kind() else { unreachable!("viewed as an enum") };
                self.members(ty.variants()[index].fields(), target, items)?;
            }
            ViewMut::Option(target) => match &literal.shape {
                _ if is_none(literal) => target.clear(),
                Shape::Group(head, items)
                    if head.eq_ignore_ascii_case("Some") && items.len() == 1 =>
                {
                    self.import(target.get_or_insert(), &items[0].value)?
                }
                _ => self.import(target.get_or_insert(), literal)?,
            },
            ViewMut::List(target) => {
                self.list(target, elements(literal).ok_or_else(|| expected(": write `(a,b,…)`"))?)?
            }
            ViewMut::Set(mut target) => {
                target.clear();
                for (index, item) in elements(literal)
                    .ok_or_else(|| expected(": write `(a,b,…)`"))?
                    .iter()
                    .enumerate()
                {
                    target
                        .insert_with(|key, _| self.import(key, &item.value))
                        .map_err(|error| error.in_element(index))?;
                }
            }
            ViewMut::Map(mut target) => {
                let malformed = || expected(": write `((key,value),…)`");
                target.clear();
                for entry in elements(literal).ok_or_else(malformed)? {
                    let Some([key, value]) = elements(&entry.value) else {
                        return Err(malformed());
                    };
                    let fill = |new_key: ValueMut<'_>, new_value: ValueMut<'_>| {
                        self.import(new_key, &key.value)
                            .and_then(|()| self.import(new_value, &value.value))
                    };
                    target.insert_with(fill).map_err(|error| error.in_element(key.value.raw))?;
                }
            }
            ViewMut::Instanced(target) if is_none(literal) => *target = InstancedStruct::default(),
            ViewMut::Instanced(target) => {
                let (path, items) = head_and_items(literal);
                let mut value = OwnedValue::default_of(&self.rt().find_type(path)?);
                if let ViewMut::Struct(structure) = value.as_mut().view() {
                    self.members(structure.fields(), structure.0, items)?;
                }
                *target = InstancedStruct::from_value(value)?;
            }
            ViewMut::Proxy(target) => target.update(|repr| self.import(repr, literal))?,
        }
        Ok(())
    }

    /// Members that are not named keep their values.
    fn members(
        &mut self,
        fields: &[Field],
        mut target: ValueMut<'_>,
        items: &[Item<'_>],
    ) -> Result<()> {
        for (position, item) in items.iter().enumerate() {
            let key = item.key.as_deref();
            let (name, element) = match key.and_then(|key| key.strip_suffix(']')?.split_once('[')) {
                Some((name, index)) => (
                    Some(name.trim()),
                    Some(
                        index
                            .trim()
                            .parse::<usize>()
                            .map_err(|_| error!(Syntax, "`{index}` is not an index"))?,
                    ),
                ),
                None => (key, None),
            };
            let index = match name {
                Some(name) => find_field(fields, name).ok_or_else(|| {
                    error!(UnknownProperty, "there is no member `{name}`")
                        .suggest(name, fields.iter().map(Field::name))
                })?,
                None if position < fields.len() => position,
                None => {
                    bail!(Syntax, "{} values are given for {} members", items.len(), fields.len())
                }
            };
            let member = target.reborrow().member_at(index).expect("a member");
            let imported = match element {
                Some(element) => {
                    member.into_list().and_then(|list| self.element(list, element, &item.value))
                }
                None => self.import(member, &item.value),
            };
            imported.map_err(|error| error.in_member(fields[index].name()))?;
        }
        Ok(())
    }

    fn list(&mut self, mut target: ListMut<'_>, items: &[Item<'_>]) -> Result<()> {
        // An array keeps its length, and the elements that are not given.
        if target.resize(0).is_err() && items.len() > target.len() {
            target.resize(items.len())?;
        }
        for (index, item) in items.iter().enumerate() {
            self.element(ListMut(&mut *target.0, target.1), index, &item.value)?;
        }
        target.0.retain(&mut |element| !element.as_ref().is_emptied_element());
        Ok(())
    }

    /// Writes one element, which may be the next new one.
    fn element(
        &mut self,
        mut list: ListMut<'_>,
        index: usize,
        literal: &Literal<'_>,
    ) -> Result<()> {
        let element = if index < list.len() {
            list.get_mut(index).expect("within the length")
        } else {
            list.insert_default(index)?
        };
        self.import(element, literal).map_err(|error| error.in_element(index))
    }
}

fn head_and_items<'a, 'b>(literal: &'a Literal<'b>) -> (&'a str, &'a [Item<'b>]) {
    match &literal.shape {
        Shape::Group(head, items) => (head, items),
        _ => (literal.text(), &[]),
    }
}

fn select_variant<'a, 'b>(
    mut target: EnumMut<'_>,
    literal: &'a Literal<'b>,
) -> Result<(usize, &'a [Item<'b>])> {
    let (head, items) = head_and_items(literal);
    let (name, variants) = (head.rsplit("::").next().unwrap_or(head), target.ty().variants());
    let Some(index) = target.ty().find(name) else {
        return Err(error!(UnknownProperty, "there is no variant `{name}`")
            .suggest(name, variants.iter().map(|variant| variant.name())));
    };
    if target.index() != index {
        target.select(index);
    }
    Ok((index, items))
}
