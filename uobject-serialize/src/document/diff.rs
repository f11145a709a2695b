//! What differs between two documents.

use super::{Document, DocumentExport, json_write};
use crate::format::unsuffixed;
use std::collections::BTreeMap;
use std::fmt;
use uobject_core::reflect::VERSION_MEMBER;
use uobject_core::support::Printable;
use uobject_core::{Name, Value};

/// One difference between two documents. `Display` prints it as a line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// The export, with any property after a colon, such as `Smolder:position.x`.
    pub path: String,
    /// The first document's value as JSON, if it has one.
    pub old: Option<String>,
    /// The second document's.
    pub new: Option<String>,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = Printable(&self.path);
        match (&self.old, &self.new) {
            (Some(old), Some(new)) => write!(f, "~ {path}: {old} -> {new}"),
            (Some(old), None) => write!(f, "- {path}: {old}"),
            (None, new) => write!(f, "+ {path}: {}", new.as_deref().unwrap_or_default()),
        }
    }
}

/// Exact, unlike `Value`'s equality, which ignores the case of names and the bits of floats.
pub(super) fn exact(value: &Value) -> String {
    let mut text = String::new();
    json_write::put_value(&mut text, value, false);
    text
}

pub(super) fn quoted(text: &str) -> String {
    exact(&text.into())
}

fn add_leaves(path: String, value: &Value, facts: &mut BTreeMap<Name, String>) {
    match value {
        Value::Struct(members) if !members.is_empty() => {
            members
                .iter()
                .filter(|member| member.0 != VERSION_MEMBER)
                .for_each(|(name, member)| add_leaves(format!("{path}.{name}"), member, facts));
        }
        _ => _ = facts.insert(path.into(), exact(value)),
    }
}

impl DocumentExport {
    /// Everything about it, by the name of the part.
    pub(super) fn facts(&self) -> BTreeMap<Name, String> {
        let flags = (!self.flags.is_empty())
            .then(|| self.flags.iter_names().map(|flag| flag.0).collect::<Vec<_>>().join(" | "));
        let details = [
            ("(class)", Some(self.class().into())),
            ("(flags)", flags),
            ("(template)", self.template.as_deref().map(Into::into)),
            ("(guid)", self.guid.map(|guid| guid.to_string())),
        ];
        let mut facts: BTreeMap<_, _> = details
            .into_iter()
            .filter_map(|(name, text): (_, Option<String>)| {
                Some((Name::from_static(name), quoted(&text?)))
            })
            .collect();
        self.properties
            .iter()
            .for_each(|(name, value)| add_leaves(unsuffixed(name).into(), value, &mut facts));
        facts
    }
}

/// Each key of either map, in order, with its value in each.
pub(super) fn side_by_side<K: Ord, V, const N: usize>(
    maps: [&BTreeMap<K, V>; N],
) -> impl Iterator<Item = (&K, [Option<&V>; N])> {
    let keys: std::collections::BTreeSet<_> = maps.iter().flat_map(|map| map.keys()).collect();
    keys.into_iter().map(move |key| (key, maps.map(|map| map.get(key))))
}

impl Document {
    pub(super) fn by_path(&self) -> BTreeMap<&Name, &DocumentExport> {
        self.exports.iter().map(|export| (&export.path, export)).collect()
    }

    /// What has changed from this document to `other`, whatever their encodings.
    pub fn diff(&self, other: &Document) -> Vec<Change> {
        let mut changes = Vec::new();
        for ((section, old), (_, new)) in self.summary.maps().into_iter().zip(other.summary.maps())
        {
            for (key, sides) in side_by_side([old, new]).filter(|(_, [old, new])| old != new) {
                let [old, new] = sides.map(|side| side.map(|text| quoted(text)));
                changes.push(Change { path: format!("({section}):{key}"), old, new });
            }
        }
        for (path, sides) in side_by_side([&self.by_path(), &other.by_path()]) {
            let [old, new] =
                sides.map(|side| side.map(|export| export.facts()).unwrap_or_default());
            for (part, [old, new]) in
                side_by_side([&old, &new]).filter(|(_, [old, new])| old != new)
            {
                changes.push(Change {
                    path: format!("{path}:{part}"),
                    old: old.cloned(),
                    new: new.cloned(),
                });
            }
        }
        changes
    }
}
