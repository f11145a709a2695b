//! Renames and removes a document's exports, and keeps the references among them whole.

use super::{Document, DocumentExport};
use crate::format::*;
use uobject_core::{Name, Result, Value};

/// What `path` becomes if the export `old` is renamed to `new`.
pub(super) fn renamed(path: &str, old: &str, new: &str) -> Option<Name> {
    let (start, rest) = path.split_at_checked(old.len())?;
    let is_inside =
        start.eq_ignore_ascii_case(old) && (rest.is_empty() || rest.starts_with(['.', ':']));
    is_inside.then(|| format!("{new}{rest}").into())
}

impl DocumentExport {
    /// Replaces its template and each path in its values by what `map` gives, if anything.
    pub(crate) fn map_paths(&mut self, map: &mut dyn FnMut(&Name) -> Option<Name>) {
        let mut change = |path: &mut Name| map(path).into_iter().for_each(|new| *path = new);
        self.template.iter_mut().for_each(&mut change);
        for (_, value) in &mut self.properties {
            value.walk_mut(&mut |part| {
                if let Value::SoftPath(path) | Value::Class(path) = part {
                    change(path);
                }
            });
        }
    }
}

impl Document {
    pub(crate) fn export(&self, path: &str) -> Option<&DocumentExport> {
        self.exports.iter().find(|export| export.path == path)
    }

    /// Only version 2 has a place for a history.
    pub(crate) fn history_mut(&mut self) -> &mut History {
        self.summary.version = Version::NEWEST;
        &mut self.summary.history
    }

    /// Gives exports other paths, and has the references to them follow. The caller sorts them.
    pub(super) fn map_exports(&mut self, map: &dyn Fn(&Name) -> Option<Name>) {
        for export in &mut self.exports {
            export.path = map(&export.path).unwrap_or_else(|| export.path.clone());
            export.map_paths(&mut |path| map(path));
        }
    }

    /// Renames or moves an export, and records that for the files that refer to it.
    pub(crate) fn rename(&mut self, old: &str, new: &str) -> Result<()> {
        self.map_exports(&|path| renamed(path, old, new));
        if !old.eq_ignore_ascii_case(new) {
            let history = self.history_mut();
            history.moves.insert(history.key_at(old), Some(history.key_at(new)));
        }
        self.sort()
    }

    /// Takes an export and all inside it out. References to them stay.
    pub(super) fn take_tree(&mut self, path: &str) -> Vec<DocumentExport> {
        self.exports.extract_if(.., |export| renamed(&export.path, path, "").is_some()).collect()
    }

    /// Empties the references to exports that are gone, and takes them out of lists.
    pub(super) fn drop_dangling_references(&mut self) {
        let paths: foldhash::HashSet<_> = self.exports.iter().map(|it| it.path.clone()).collect();
        let is_gone =
            |it: &Name| !(it.starts_with('/') || it.is_empty() || *it == "." || paths.contains(it));
        let dangles = |value: &Value| matches!(value, Value::SoftPath(path) if is_gone(path));
        for export in &mut self.exports {
            export.template.take_if(|template| is_gone(template));
            for (_, value) in &mut export.properties {
                value.walk_mut(&mut |part| match part {
                    Value::List(elements) => elements.retain(|element| !dangles(element)),
                    _ if dangles(part) => *part = Value::Object(None),
                    _ => {}
                });
            }
        }
    }

    /// An export of `from` without its properties, whose class is declared in this document.
    pub(super) fn adopt_class(&mut self, export: &DocumentExport, from: &Schema) -> DocumentExport {
        let (class, schema) =
            (from.classes.get(&export.class_key).cloned().unwrap_or_default(), &mut self.schema);
        let fitting = schema.classes.iter().filter(|(key, own)| {
            export.class().eq_ignore_ascii_case(unsuffixed(key)) && own.versions == class.versions
        });
        let known = fitting.map(|(key, _)| key.clone()).min_by_key(|key| *key != export.class_key);
        let class_key = known.unwrap_or_else(|| {
            let key = schema.free_class_key(export.class());
            let adopt = |(name, ty): &(Name, FileType)| (name.clone(), schema.adopt_type(ty, from));
            let properties = class.properties.iter().map(adopt).collect();
            schema.classes.insert(key.clone(), ClassSchema { properties, ..class });
            key
        });
        let (path, template, placed) =
            (export.path.clone(), export.template.clone(), export.placed.clone());
        DocumentExport { properties: Vec::new(), class_key, path, template, placed, ..*export }
    }

    /// Gives an export of this document a value of another's, whose type is declared here.
    pub(super) fn adopt_value(
        &mut self,
        export: &mut DocumentExport,
        name: &str,
        value: &Value,
        ty: (&FileType, &Schema),
    ) {
        let (class, mut value) = (&export.class_key, value.clone());
        let declared = &self.schema.classes[class].properties;
        let position_of = |(name, _): &(Name, Value)| declared.iter().position(|it| it.0 == *name);
        let used: Vec<_> = export.properties.iter().filter_map(position_of).collect();
        let position =
            self.schema.adopt_property(class, name, ty, &mut value, |it| !used.contains(&it));
        export.properties.push((self.schema.classes[class].properties[position].0.clone(), value));
    }

    /// Adds a copy of another document's export. The caller sorts them.
    pub(super) fn adopt(&mut self, export: &DocumentExport, from: &Schema) {
        let mut own = self.adopt_class(export, from);
        for (name, value) in &export.properties {
            if let Some(ty) = from.type_of(&export.class_key, name) {
                self.adopt_value(&mut own, name, value, (ty, from));
            }
        }
        self.exports.push(own);
    }
}
