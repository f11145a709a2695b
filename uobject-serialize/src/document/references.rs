//! What an export refers to, and which packages a document depends on.

use super::{Document, DocumentExport, read_existing};
use crate::Encoding;
use crate::format::*;
use std::collections::BTreeSet;
use std::path::Path;
use uobject_core::reflect::Primitive;
use uobject_core::{Name, Result, Value};

impl DocumentExport {
    /// Every path that it refers to: its outer, its template, and its strong and weak references.
    pub(super) fn targets(&self, schema: &Schema) -> Vec<Name> {
        struct Collect(Vec<Name>);
        impl Targets for Collect {
            fn reference(&mut self, target: Primitive<'_>, _: &mut Writer) -> Result<Ref> {
                if let Primitive::SoftPath(path) = target {
                    self.0.push(path.clone());
                }
                Ok(Ref::None)
            }
        }
        // Only the types tell these from soft references, and the encoder knows the types.
        let mut found =
            Collect(self.outer().map(Name::new).into_iter().chain(self.template.clone()).collect());
        if let Ok(class) = schema.class(&self.class_key) {
            _ = TreeWriter { writer: &mut Writer::new(0), schema, targets: &mut found }.members(
                &class.properties,
                &self.properties[..],
                0,
            );
        }
        found.0
    }
}

impl Document {
    /// The packages that a file needs, those of its classes included, and those that it refers to
    /// only softly. An unversioned file shows only the former.
    pub fn dependencies_of(file: impl AsRef<Path>) -> Result<(BTreeSet<Name>, BTreeSet<Name>)> {
        let parsed = PackageFile::parse(read_existing(file.as_ref())?, file.as_ref())?;
        if parsed.encoding != Encoding::Unversioned {
            return Ok(Self::from_file(&parsed)
                .map_err(|error| error.in_file(file.as_ref()))?
                .dependencies());
        }
        let paths = parsed
            .imports
            .iter()
            .map(Name::as_str)
            .chain(parsed.classes.iter().map(|class| unsuffixed(&class.key)));
        Ok((
            paths
                .filter(|path| !parsed.summary.definitions.contains_key(*path))
                .map(|path| Name::new(&plain(PackageFile::package_of(path))))
                .collect(),
            BTreeSet::new(),
        ))
    }

    pub(super) fn dependencies(&self) -> (BTreeSet<Name>, BTreeSet<Name>) {
        let own: foldhash::HashSet<_> = self.exports.iter().map(|export| &export.path).collect();
        let package = |path: &str| {
            path.starts_with('/').then(|| Name::new(&plain(PackageFile::package_of(path))))
        };
        let (mut hard, mut soft) = (BTreeSet::new(), BTreeSet::new());
        for export in &self.exports {
            let class =
                Some(export.class()).filter(|class| !self.summary.definitions.contains_key(*class));
            hard.extend(
                export
                    .targets(&self.schema)
                    .iter()
                    .filter(|path| !own.contains(path))
                    .map(Name::as_str)
                    .chain(class)
                    .filter_map(package),
            );
            for (_, value) in &export.properties {
                value.walk(&mut |value| {
                    soft.extend(if let Value::SoftPath(path) | Value::Class(path) = value {
                        package(path).filter(|_| !own.contains(path))
                    } else {
                        None
                    })
                });
            }
        }
        hard.extend(
            self.summary
                .definitions
                .values()
                .flat_map(|text| crate::definitions::classes_named_in(text))
                .filter(|class| !self.summary.definitions.contains_key(class))
                .filter_map(|class| package(&class)),
        );
        soft.retain(|package| !hard.contains(package));
        (hard, soft)
    }
}
