//! Writes a value as a literal.

use crate::{Name, Obj, Runtime, Value};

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

/// `path_of` gives the path name of an object, or none if it is gone.
pub fn write_literal(value: &Value, path_of: &dyn Fn(Obj) -> Option<String>) -> String {
    let write = |value| write_literal(value, path_of);
    let group = |items: Vec<String>| format!("({})", items.join(","));
    let members = |members: &[(Name, Value)]| {
        let is_tuple =
            members.iter().enumerate().all(|(index, member)| member.0.parse() == Ok(index));
        let named = |(name, value): &(Name, Value)| match is_tuple {
            true => write_literal(value, path_of),
            false => format!("{}={}", quote_unless_simple(name), write_literal(value, path_of)),
        };
        group(members.iter().map(named).collect())
    };
    match value {
        Value::Bool(value) => if *value { "True" } else { "False" }.into(),
        Value::Int(value) => value.to_string(),
        Value::BigUInt(value) => value.to_string(),
        Value::F32(value) => format!("{value:?}"),
        Value::F64(value) => format!("{value:?}"),
        Value::Char(value) => quote(&value.to_string()),
        Value::String(text) => quote(text),
        Value::Name(name) => quote(name),
        Value::Text(text) if text.is_invariant() => format!("INVTEXT({})", quote(&text.source)),
        Value::Text(text) => format!(
            "NSLOCTEXT({},{},{})",
            quote(&text.namespace),
            quote(&text.key),
            quote(&text.source)
        ),
        Value::Duration(duration) => {
            format!("{}.{:09}", duration.as_secs(), duration.subsec_nanos())
                .trim_end_matches('0')
                .trim_end_matches('.')
                .into()
        }
        Value::Path(path) => quote(&path.to_string_lossy()),
        Value::Guid(guid) => guid.to_string(),
        Value::Object(object) => {
            object.and_then(path_of).map_or("None".into(), |path| quote_unless_simple(&path))
        }
        Value::SoftPath(path) if path.is_empty() => "None".into(),
        Value::SoftPath(path) | Value::Class(path) => quote_unless_simple(path),
        Value::Struct(fields) => members(fields),
        Value::Enum(variant, fields) if fields.is_empty() => quote_unless_simple(variant),
        Value::Enum(variant, fields) => quote_unless_simple(variant) + &members(fields),
        Value::Flags(names, rest) => {
            let unnamed = (*rest != 0 || names.is_empty()).then(|| format!("{rest:#x}"));
            names
                .iter()
                .map(|name| quote_unless_simple(name))
                .chain(unnamed)
                .collect::<Vec<_>>()
                .join("|")
        }
        Value::Option(None) | Value::Instanced(None) => "None".into(),
        Value::Option(Some(inner)) => match write(inner) {
            text if text.eq_ignore_ascii_case("None")
                || text.to_ascii_lowercase().starts_with("some(") =>
            {
                format!("Some({text})")
            }
            text => text,
        },
        Value::List(elements) => group(elements.iter().map(write).collect()),
        Value::Map(entries) => group(
            entries.iter().map(|(key, value)| group(vec![write(key), write(value)])).collect(),
        ),
        Value::Instanced(Some((path, inner))) => quote_unless_simple(path) + &write(inner),
    }
}

impl Runtime {
    /// Writes a value in Unreal's literal syntax.
    pub fn to_literal(&self, value: &Value) -> String {
        write_literal(value, &|object| self.path_name(object).ok())
    }
}
