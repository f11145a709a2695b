//! Reads a literal as the type of its target.

use crate::base::{Error, Name, Obj, Result, Text};
use crate::reflect::{
    Assignment, Decoder, Field, IntMut, Item, Kind, Literal, Resolver, Scalar, Shape, Type, Value,
    ValueMut, ViewMut, find_field,
};
use crate::{bail, error};
use std::marker::PhantomData;
use std::time::Duration;

/// Finds what a literal names. Only one that holds its runtime exclusively can load a package.
pub(crate) trait Lookup {
    fn resolver(&self) -> &dyn Resolver;
    fn object(&mut self, path: &str) -> Result<Obj>;
}

/// Parses `text`, and writes it into `target`.
pub(crate) fn read_literal(
    lookup: &mut dyn Lookup,
    target: ValueMut<'_>,
    text: &str,
) -> Result<()> {
    let literal = parse_for(target.ty(), text)?;
    Importer(lookup, PhantomData).decode((&literal, false), target)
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

fn expected(literal: &Literal<'_>, ty: &Type, example: &str) -> Error {
    let start: String = literal.raw.chars().take(80).collect();
    error!(Syntax, "`{start}` is not a valid `{ty}`{example}")
}

fn head_and_items<'a, 'b>(literal: &'a Literal<'b>) -> (&'a str, &'a [Item<'b>]) {
    match &literal.shape {
        Shape::Group(head, items) => (head, items),
        _ => (literal.text(), &[]),
    }
}

struct Importer<'a, 'l>(&'a mut dyn Lookup, PhantomData<&'l Literal<'l>>);

/// A literal, and whether its head has been read as the name of a variant or a type.
type Input<'l> = (&'l Literal<'l>, bool);

impl<'l> Decoder for Importer<'_, 'l> {
    type Input = Input<'l>;

    fn primitive(&mut self, (literal, _): Input<'l>, mut target: ValueMut<'_>) -> Result<()> {
        let (ty, text) = (target.ty(), literal.text());
        let expected = |example| expected(literal, ty, example);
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
                let name = object_path(literal).unwrap_or(reference.class_path());
                *target = self.0.resolver().class_path(name, reference)?
            }
            ViewMut::Object(mut target) => {
                let object = object_path(literal).map(|path| self.0.object(path)).transpose()?;
                object
                    .map(|object| self.0.resolver().check_target(object, target.ty()))
                    .transpose()?;
                target.set_unchecked(object);
            }
            _ => Assignment::strict(self.0.resolver()).assign(target, &parse_flags(text))?,
        }
        Ok(())
    }

    fn members(&mut self, (literal, has_head): Input<'l>, mut target: ValueMut<'_>) -> Result<()> {
        let items = if has_head { Some(head_and_items(literal).1) } else { items(literal) };
        let items =
            items.ok_or_else(|| expected(literal, target.ty(), ": write `(member=value,…)`"))?;
        let fields = target.member_fields();
        for (position, Item { key, value }) in items.iter().enumerate() {
            // `Slots[2]=x` writes one element, which may be the next new one.
            let indexed = key.as_deref().and_then(|key| key.strip_suffix(']')?.split_once('['));
            let index = match indexed.map(|(name, _)| name.trim()).or(key.as_deref()) {
                Some(name) => find_field(fields, name).ok_or_else(|| {
                    error!(UnknownProperty, "there is no member `{name}`")
                        .suggest(name, fields.iter().map(Field::name))
                })?,
                None if position < fields.len() => position,
                None => {
                    bail!(Syntax, "{} values are given for {} members", items.len(), fields.len())
                }
            };
            let Some((_, element)) = indexed else {
                self.member((value, false), &mut target, index)?;
                continue;
            };
            let element: usize = element
                .trim()
                .parse()
                .map_err(|_| error!(Syntax, "`{element}` is not an index"))?;
            let written =
                target.reborrow().member_at(index).expect("a member").into_list().and_then(
                    |mut list| {
                        let slot = if element < list.len() {
                            list.get_mut(element).expect("an element")
                        } else {
                            list.insert_default(element)?
                        };
                        self.decode((value, false), slot).map_err(|error| error.in_element(element))
                    },
                );
            written.map_err(|error| error.in_member(fields[index].name()))?;
        }
        Ok(())
    }

    fn variant(
        &mut self,
        (literal, _): Input<'l>,
        ty: &Type,
    ) -> Result<(usize, Option<Input<'l>>)> {
        let head = head_and_items(literal).0;
        Ok((ty.require_variant(head.rsplit("::").next().unwrap_or(head))?, Some((literal, true))))
    }

    fn option(&mut self, (literal, _): Input<'l>) -> Result<Option<Input<'l>>> {
        Ok(match &literal.shape {
            Shape::Group(head, items) if head.eq_ignore_ascii_case("Some") && items.len() == 1 => {
                Some((&items[0].value, false))
            }
            _ => Some((literal, false)).filter(|_| !is_none(literal)),
        })
    }

    fn count(&mut self, (literal, _): Input<'l>, ty: &Type) -> Result<usize> {
        let is_map = matches!(ty.unboxed().kind(), Kind::Map(..));
        let is_entry = |item: &Item<'_>| elements(&item.value).is_some_and(|pair| pair.len() == 2);
        let items = elements(literal).filter(|items| !is_map || items.iter().all(is_entry));
        let example = if is_map { ": write `((key,value),…)`" } else { ": write `(a,b,…)`" };
        items.map(<[_]>::len).ok_or_else(|| expected(literal, ty, example))
    }

    fn element(&mut self, (literal, _): Input<'l>, index: usize) -> Input<'l> {
        (&head_and_items(literal).1[index].value, false)
    }

    fn entry(&mut self, input: Input<'l>, index: usize) -> Result<(Input<'l>, Input<'l>)> {
        let pair = self.element(input, index);
        Ok((self.element(pair, 0), self.element(pair, 1)))
    }

    fn instanced(&mut self, (literal, _): Input<'l>) -> Result<Option<(Type, Input<'l>)>> {
        let head = head_and_items(literal).0;
        if head.is_empty() && !is_none(literal) {
            bail!(
                Syntax,
                "the value can be any struct, so name it first, as in `Item{}`",
                literal.raw
            );
        }
        let ty = (!is_none(literal)).then(|| self.0.resolver().type_named(head));
        Ok(ty.transpose()?.map(|ty| (ty, (literal, true))))
    }
}
