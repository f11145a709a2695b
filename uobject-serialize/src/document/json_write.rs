//! Writes single values as JSON, exactly.

use std::fmt::Write;
use uobject_core::reflect::{
    Encode, Encoder, NamedValues, Primitive, VERSION_MEMBER, ValueRef, write_literal,
};
use uobject_core::{Name, Value};

/// Beyond this, tools that read numbers as doubles would round an integer, so it is a string.
const LARGEST_NUMBER: u128 = 1 << 53;

/// Escapes all control characters, so that the text is safe on a terminal too.
pub(super) fn put_string(out: &mut String, text: &str) {
    out.push('"');
    let is_plain = text.bytes().fold(true, |all, byte| {
        all & matches!(byte, b' '..=b'~') & (byte != b'"') & (byte != b'\\')
    });
    let mut rest = text;
    while !is_plain
        && let Some((at, special)) = rest
            .char_indices()
            .find(|&(_, c)| matches!(c, '"' | '\\' | '\u{2028}' | '\u{2029}') || c.is_control())
    {
        out.push_str(&rest[..at]);
        match special {
            '"' | '\\' => out.extend(['\\', special]),
            '\n' => out.push_str("\\n"),
            _ => _ = write!(out, "\\u{:04x}", special as u32),
        }
        rest = &rest[at + special.len_utf8()..];
    }
    out.push_str(rest);
    out.push('"');
}

pub(super) fn put_joined<T>(
    out: &mut String,
    brackets: [char; 2],
    items: impl IntoIterator<Item = T>,
    mut put: impl FnMut(&mut String, T),
) {
    out.push(brackets[0]);
    for (index, item) in items.into_iter().enumerate() {
        out.push_str(if index > 0 { ", " } else { "" });
        put(out, item);
    }
    out.push(brackets[1]);
}

pub(super) fn put_key(out: &mut String, key: &str) {
    put_string(out, key);
    out.push_str(": ");
}

fn put_float(
    out: &mut String,
    float: impl zmij::Float + std::fmt::Debug,
    is_finite: bool,
    odd_nan: Option<u64>,
) {
    _ = match odd_nan {
        Some(bits) => write!(out, "\"NaN:{bits:#x}\""),
        None if is_finite => out.write_str(zmij::Buffer::new().format_finite(float)),
        None => write!(out, "\"{float:?}\""),
    };
}

/// In a report, integers are always numbers.
pub(super) fn put_value(out: &mut String, value: &Value, is_report: bool) {
    value.encode(JsonWriter { out, is_report })
}

struct JsonWriter<'a> {
    out: &'a mut String,
    is_report: bool,
}

impl JsonWriter<'_> {
    /// Writes an object with one entry.
    fn single(self, key: &str, put: impl FnOnce(JsonWriter<'_>)) {
        self.out.push('{');
        put_key(self.out, key);
        put(JsonWriter { out: self.out, is_report: self.is_report });
        self.out.push('}');
    }
}

impl<'v> Encoder<&'v Value> for JsonWriter<'_> {
    type Output = ();

    #[inline(always)]
    fn primitive(self, value: Primitive<'_>) {
        let Self { out, is_report } = self;
        match value {
            Primitive::Bool(value) => out.push_str(if value { "true" } else { "false" }),
            Primitive::Int(value) if is_report || value.unsigned_abs() <= LARGEST_NUMBER => {
                out.push_str(itoa::Buffer::new().format(value))
            }
            Primitive::Int(value) => put_string(out, &value.to_string()),
            Primitive::UInt(value) => put_string(out, &value.to_string()),
            Primitive::F32(value) => {
                let is_odd = value.is_nan() && value.to_bits() != f32::NAN.to_bits();
                put_float(out, value, value.is_finite(), is_odd.then(|| value.to_bits().into()))
            }
            Primitive::F64(value) => {
                let is_odd = value.is_nan() && value.to_bits() != f64::NAN.to_bits();
                put_float(out, value, value.is_finite(), is_odd.then(|| value.to_bits()))
            }
            Primitive::Char(value) => put_string(out, &value.to_string()),
            Primitive::String(text) => put_string(out, text),
            Primitive::Name(text) | Primitive::SoftPath(text) | Primitive::Class(text) => {
                put_string(out, text)
            }
            Primitive::Path(path) => put_string(out, &path.to_string_lossy()),
            Primitive::Guid(guid) => put_string(out, &guid.to_string()),
            Primitive::Duration(it) => {
                put_string(out, &write_literal(&Value::Duration(it), &|_| None))
            }
            Primitive::Text(text) if text.is_invariant() => put_string(out, &text.source),
            Primitive::Text(text) => {
                let parts =
                    [("namespace", &text.namespace), ("key", &text.key), ("source", &text.source)];
                put_joined(out, ['{', '}'], parts, |out, (key, text)| {
                    put_key(out, key);
                    put_string(out, text);
                })
            }
            Primitive::Object(_) => out.push_str("null"),
            Primitive::Flags(names, unnamed) => {
                let unnamed = (unnamed != 0).then(|| format!("{unnamed:#x}"));
                let all = names.iter().map(Name::as_str).chain(unnamed.as_deref());
                put_joined(out, ['[', ']'], all, put_string);
            }
        }
    }

    fn structure(self, members: impl NamedValues<&'v Value>) {
        let members = members.named().filter(|member| *member.0 != VERSION_MEMBER);
        put_joined(self.out, ['{', '}'], members, |out, (name, value)| {
            put_key(out, name);
            put_value(out, value, self.is_report);
        });
    }

    fn variant(self, name: &Name, _: Option<usize>, members: impl NamedValues<&'v Value>) {
        match members.count() {
            0 => put_string(self.out, name),
            _ => self.single(name, |it| it.structure(members)),
        }
    }

    fn option(self, inner: Option<&'v Value>) {
        match inner {
            // JSON's `null` could stand for such a value itself, and so cannot stand for an absent one.
            Some(inner @ (Value::Option(_) | Value::Instanced(None) | Value::Object(_)))
                if !self.is_report =>
            {
                self.single("Some", |it| put_value(it.out, inner, false))
            }
            Some(inner) => put_value(self.out, inner, self.is_report),
            None => self.out.push_str("null"),
        }
    }

    fn list(self, elements: impl ExactSizeIterator<Item = &'v Value>) {
        put_joined(self.out, ['[', ']'], elements, |out, it| put_value(out, it, self.is_report))
    }

    fn map(self, entries: &mut [(&'v Value, &'v Value)]) {
        let has_text_keys =
            entries.iter().all(|it| matches!(it.0, Value::String(_) | Value::Name(_)));
        let brackets = if has_text_keys { ['{', '}'] } else { ['[', ']'] };
        put_joined(self.out, brackets, entries, |out, entry| {
            put_entry(out, *entry, has_text_keys, self.is_report)
        })
    }

    fn instanced(self, value: Option<(&Name, &'v Value)>) {
        let Some((key, inner)) = value else { return self.out.push_str("null") };
        self.single(key, |it| put_value(it.out, inner, it.is_report))
    }

    fn proxy(self, repr: ValueRef<'_>) {
        put_value(self.out, &repr.to_value(), self.is_report)
    }
}

/// Writes a map's entry as that of an object, or else as a pair.
pub(super) fn put_entry(
    out: &mut String,
    (key, value): (&Value, &Value),
    is_in_object: bool,
    is_report: bool,
) {
    if !is_in_object {
        return JsonWriter { out, is_report }.list([key, value].into_iter());
    }
    put_value(out, key, is_report);
    out.push_str(": ");
    put_value(out, value, is_report);
}
