//! Writes a value as a literal.

use crate::base::{Name, Obj};
use crate::reflect::{Encode, Encoder, NamedValues, Primitive, ValueRef};

/// Puts `text` in double quotes, with escapes for all that could end a line or steer a terminal.
pub fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            '\n' => quoted += "\\n",
            _ if character.is_control() || matches!(character, '\u{2028}' | '\u{2029}') => {
                quoted += &format!("\\u{:04X}", character as u32)
            }
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}

fn quote_unless_simple(text: &str) -> String {
    let is_simple =
        !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_/.:-".contains(c));
    if is_simple { text.into() } else { quote(text) }
}

/// Writes a value as a literal. `path_of` gives the path name of an object, or none if it is gone.
pub fn write_literal(value: impl Encode, path_of: &dyn Fn(Obj) -> Option<String>) -> String {
    value.encode(LiteralWriter(path_of))
}

#[derive(Clone, Copy)]
struct LiteralWriter<'a>(&'a dyn Fn(Obj) -> Option<String>);

fn group(items: impl Iterator<Item = String>) -> String {
    format!("({})", items.collect::<Vec<_>>().join(","))
}

impl<V: Encode> Encoder<V> for LiteralWriter<'_> {
    type Output = String;

    fn primitive(self, value: Primitive<'_>) -> String {
        match value {
            Primitive::Bool(value) => if value { "True" } else { "False" }.into(),
            Primitive::Int(value) => value.to_string(),
            Primitive::UInt(value) => value.to_string(),
            Primitive::F32(value) => format!("{value:?}"),
            Primitive::F64(value) => format!("{value:?}"),
            Primitive::Char(value) => quote(&value.to_string()),
            Primitive::String(text) => quote(text),
            Primitive::Name(name) => quote(name),
            Primitive::Text(text) if text.is_invariant() => {
                format!("INVTEXT({})", quote(&text.source))
            }
            Primitive::Text(text) => format!(
                "NSLOCTEXT({},{},{})",
                quote(&text.namespace),
                quote(&text.key),
                quote(&text.source)
            ),
            Primitive::Duration(duration) => {
                let seconds = format!("{}.{:09}", duration.as_secs(), duration.subsec_nanos());
                seconds.trim_end_matches('0').trim_end_matches('.').into()
            }
            Primitive::Path(path) => quote(&path.to_string_lossy()),
            Primitive::Guid(guid) => guid.to_string(),
            Primitive::Object(object) => {
                object.and_then(self.0).map_or("None".into(), |path| quote_unless_simple(&path))
            }
            Primitive::SoftPath(path) if path.is_empty() => "None".into(),
            Primitive::SoftPath(path) | Primitive::Class(path) => quote_unless_simple(path),
            Primitive::Flags(names, rest) => {
                let unnamed = (rest != 0 || names.is_empty()).then(|| format!("{rest:#x}"));
                names
                    .iter()
                    .map(|name| quote_unless_simple(name))
                    .chain(unnamed)
                    .collect::<Vec<_>>()
                    .join("|")
            }
        }
    }

    fn structure(self, members: impl NamedValues<V>) -> String {
        let is_tuple =
            members.named().enumerate().all(|(index, (name, _))| name.parse() == Ok(index));
        group(members.named().map(|(name, value)| match is_tuple {
            true => write_literal(value, self.0),
            false => format!("{}={}", quote_unless_simple(name), write_literal(value, self.0)),
        }))
    }

    fn variant(self, name: &Name, _: Option<usize>, members: impl NamedValues<V>) -> String {
        quote_unless_simple(name)
            + &if members.count() == 0 { String::new() } else { self.structure(members) }
    }

    fn option(self, inner: Option<V>) -> String {
        match inner.map(|inner| write_literal(inner, self.0)) {
            Some(text)
                if text.eq_ignore_ascii_case("None")
                    || text.to_ascii_lowercase().starts_with("some(") =>
            {
                format!("Some({text})")
            }
            text => text.unwrap_or("None".into()),
        }
    }

    fn list(self, elements: impl ExactSizeIterator<Item = V>) -> String {
        group(elements.map(|element| write_literal(element, self.0)))
    }

    fn map(self, entries: &mut [(V, V)]) -> String {
        group(entries.iter().map(|&(key, value)| self.list([key, value].into_iter())))
    }

    fn instanced(self, value: Option<(&Name, V)>) -> String {
        value.map_or("None".into(), |(path, inner)| {
            quote_unless_simple(path) + &write_literal(inner, self.0)
        })
    }

    fn proxy(self, repr: ValueRef<'_>) -> String {
        write_literal(repr, self.0)
    }
}
