//! What the readers of other formats, and the command, need of a document.

use super::{Document, DocumentExport, text_write};
use crate::format::{PackageFile, Schema};
use std::collections::BTreeSet;
use uobject_core::{Name, Result, Value};

impl DocumentExport {
    #[doc(hidden)]
    pub fn new(path: Name, class_key: Name, properties: Vec<(Name, Value)>) -> Self {
        Self {
            path,
            flags: Default::default(),
            template: None,
            guid: None,
            placed: None,
            properties,
            class_key,
        }
    }
}

pub fn assemble_document(schema: Schema, exports: Vec<DocumentExport>) -> Result<Document> {
    let mut document = Document { schema, exports, ..Document::default() };
    document.sort().map(|()| document)
}

pub fn schema_of(document: &Document) -> &Schema {
    &document.schema
}

/// The packages that it needs, and those that it refers to only softly.
pub fn dependencies(document: &Document) -> (BTreeSet<Name>, BTreeSet<Name>) {
    document.dependencies()
}

/// The name that the package was saved under, or that its classes show.
pub fn own_package(document: &Document) -> Option<String> {
    let recorded = Some(&*document.summary.history.name).filter(|name| !name.is_empty());
    let of_classes =
        || document.summary.definitions.keys().next().map(|it| PackageFile::package_of(it));
    recorded.or_else(of_classes).map(|name| crate::format::plain(name).into())
}

impl Document {
    pub(crate) fn metadata_mut(&mut self) -> &mut std::collections::BTreeMap<String, String> {
        &mut self.summary.metadata
    }

    /// Without the exports that only stand for other objects, to which references lead instead.
    pub(crate) fn without(&self, forwards: &[(Name, Name)]) -> Self {
        let mut document = self.clone();
        let targets = forwards.iter().cloned().collect::<foldhash::HashMap<_, _>>();
        document.exports.retain(|export| !targets.contains_key(&export.path));
        for (_, value) in document.exports.iter_mut().flat_map(|export| &mut export.properties) {
            value.walk_mut(&mut |part| {
                if let Value::SoftPath(path) = part
                    && let Some(target) = targets.get(path)
                {
                    *path = target.clone();
                }
            });
        }
        document
    }
}

/// A file's tables, for `uobject dump --json`.
pub struct Report<'a> {
    pub names: &'a [Name],
    pub imports: &'a [Name],
    pub skipped: &'a [Name],
}

/// With its name and class as the file has them.
pub struct ReportedExport {
    pub name: Name,
    pub class: Name,
    pub export: DocumentExport,
}

impl Report<'_> {
    pub fn to_json(
        &self,
        document: &Document,
        exports: impl Iterator<Item = ReportedExport>,
    ) -> String {
        text_write::report(document, self, exports)
    }
}
