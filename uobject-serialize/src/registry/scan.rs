//! Reads what the registry keeps of one file.

use super::ReferenceStrength;
use crate::definitions::classes_named_in;
use crate::format::*;
use crate::mount::{FileKind, MountedFile, Mounts};
use crate::sources::paths_in;
use std::collections::{BTreeMap, BTreeSet};
use uobject_config::support::decode;
use uobject_core::reflect::write_literal;
use uobject_core::{Error, Name, ObjectFlags, Result, Runtime, Value};

pub(super) struct Entry {
    /// `None` if the file has to be read again.
    pub(super) stamp: Option<(u64, u64)>,
    pub(super) kind: FileKind,
    pub(super) metadata: BTreeMap<String, String>,
    pub(super) assets: Vec<StoredAsset>,
    /// The classes whose parents the file names, each with its parent.
    pub(super) parents: Vec<(Name, Name)>,
    /// The searchable properties that a source declares.
    pub(super) searchable: Vec<Name>,
    /// The object that holds each, by its key, and the stored path of its target.
    pub(super) references: Vec<(Name, Name, ReferenceStrength)>,
    pub(super) problem: Option<Error>,
}

#[derive(Default)]
pub(super) struct StoredAsset {
    pub(super) name: Name,
    pub(super) class: Name,
    /// It is the default object of a class that the file defines.
    pub(super) is_class: bool,
    /// Empty for the usual archetype.
    pub(super) template: Name,
    /// The searchable values that it does not inherit, each as a property's path and a literal.
    pub(super) values: Vec<(Name, String)>,
}

/// Gives references as paths, and notes the imports among them.
struct Targets<'a> {
    package: &'a str,
    file: &'a PackageFile,
    imports: Vec<u32>,
}

impl Resolve for &mut Targets<'_> {
    fn object(&mut self, target: Ref) -> Result<Value> {
        Ok(self.note(target).map_or(Value::Object(None), Value::SoftPath))
    }
}

impl Targets<'_> {
    fn note(&mut self, target: Ref) -> Option<Name> {
        match target {
            Ref::Import(index) => {
                self.imports.push(index);
                Some(self.file.imports[index as usize].clone())
            }
            Ref::Export(index) if self.file.exports[index as usize].outer == Ref::Package => {
                Some(path_in(self.package, &self.file.key_of(index as usize)).into())
            }
            _ => None,
        }
    }
}

/// Gives `visit` each export's position, its stored values and the imports that it refers to. Says whether
/// all values could be read: those of an unversioned file need the program's classes.
fn each_export(
    rt: &Runtime,
    package: &str,
    file: &PackageFile,
    mut visit: impl FnMut(usize, Vec<(Name, Value)>, &[u32]),
) -> Result<bool> {
    let (rebuilt, mut targets) = (
        crate::load::rebuild_schema(rt, file).ok(),
        Targets { package, file, imports: Vec::new() },
    );
    for (index, export) in file.exports.iter().enumerate() {
        let key = &file.classes[export.class as usize].key;
        let is_unversioned = key.ends_with(crate::codec::UNDECLARED);
        targets.imports.clear();
        let mut values = Vec::new();
        if let Some(schema) = if is_unversioned { rebuilt.as_ref() } else { Some(&file.schema) } {
            let mut reader = TreeReader { file, schema, is_unversioned, resolver: &mut targets };
            let read = schema
                .class(key)
                .and_then(|class| reader.members(&class.properties, &mut file.data_of(export), 0));
            values = read.map_err(|it| it.in_object(file.key_of(index)).in_file(&file.origin))?;
        }
        _ = [export.outer, export.template].map(|it| targets.note(it));
        visit(index, values, &targets.imports);
    }
    Ok(rebuilt.is_some())
}

/// Gives `visit` the key and the stored values of each object in a package's file, and says whether all
/// could be read. A reference is the path of an asset, or else empty.
pub fn visit_stored_values(
    rt: &Runtime,
    package: &str,
    mut visit: impl FnMut(&str, &[(Name, Value)]),
) -> Result<bool> {
    let Some(file) =
        rt.plugin::<crate::state::Packages>().map_or(Ok(None), |it| it.mounts.read(package))?
    else {
        return Ok(true);
    };
    each_export(rt, package, &file, |index, values, _| visit(&file.key_of(index), &values))
}

impl Entry {
    pub(super) fn empty(stamp: Option<(u64, u64)>, kind: FileKind) -> Self {
        let (metadata, assets, parents, searchable, references) = Default::default();
        Self { stamp, kind, metadata, assets, parents, searchable, references, problem: None }
    }

    pub(super) fn scan(
        rt: &Runtime,
        mounts: &Mounts,
        (package, file, kind): &(Name, MountedFile, FileKind),
        searchable: &BTreeSet<Name>,
    ) -> Self {
        let mut own = Self::empty(file.stamp(), *kind);
        let read = mounts.parse(package, file, *kind).and_then(|parsed| match parsed {
            Some(parsed) => own.read_package(rt, package, &parsed, searchable),
            None => own.read_source(mounts, package, file),
        });
        match read {
            Ok(()) => own,
            Err(error) => {
                Self { problem: Some(error.in_file(file.origin())), ..Self::empty(None, *kind) }
            }
        }
    }

    fn read_source(&mut self, mounts: &Mounts, package: &Name, file: &MountedFile) -> Result<()> {
        let (source, leaf) = (file.read_source()?, package.rsplit('/').next().unwrap_or_default());
        let outline =
            mounts.source.and_then(|it| it.outline).map(|outline| outline(&source)).transpose()?;
        // Without its reader, the next program may learn more from it.
        self.stamp = self.stamp.filter(|_| outline.is_some());
        let (outline, class) =
            (outline.unwrap_or_default(), Name::from(format!("{package}.{leaf}_C")));
        let paths: BTreeSet<_> =
            paths_in(&decode(&source.bytes)?.text).map(|it| Name::new(it.1)).collect();
        let strength = |path: &Name| {
            if outline.needs.contains(path) {
                ReferenceStrength::Hard
            } else {
                ReferenceStrength::Soft
            }
        };
        self.references = paths
            .into_iter()
            .map(|it| (format!("{leaf}_C").into(), it.clone(), strength(&it)))
            .collect();
        self.parents.push((class.clone(), outline.parent));
        self.assets.push(StoredAsset {
            name: format!("{leaf}_C").into(),
            class,
            is_class: true,
            values: outline.defaults,
            ..Default::default()
        });
        self.searchable = outline.searchable;
        Ok(())
    }

    fn read_package(
        &mut self,
        rt: &Runtime,
        package: &Name,
        file: &PackageFile,
        searchable: &BTreeSet<Name>,
    ) -> Result<()> {
        crate::document::require_no_conflict(&file.summary)?;
        let Summary { history, definitions, metadata, .. } = &file.summary;
        // A file that was copied or moved by hand names itself by its old name.
        let is_in_place = history.name.is_empty() || *package == *plain(&history.name);
        let own = |path: &str| match split_path(unsuffixed(path)) {
            (name, key) if !is_in_place && history.claims(&name.into()) => {
                Name::from(path_in(package, &key))
            }
            _ => unsuffixed(path).into(),
        };
        let class_of = |key: &str| match unsuffixed(key) {
            path if definitions.contains_key(path) && !history.name.is_empty() => {
                let package = if is_in_place { &*history.name } else { package };
                Name::from(format!("{package}.{}", class_leaf(path)))
            }
            path => path.into(),
        };
        let (mut references, mut assets) =
            (BTreeMap::<_, (Name, ReferenceStrength)>::new(), Vec::new());
        let mut refer = |asset: usize, holder: &dyn Fn() -> String, target: &str, strength| {
            if target.starts_with('/') && !target.starts_with("/Script/") {
                let known = references
                    .entry((asset, own(target)))
                    .or_insert_with(|| (Name::from(holder()), strength));
                known.1 = known.1.min(strength);
            }
        };
        let mut asset = 0;
        let is_whole = each_export(rt, package, file, |index, values, imports| {
            let (export, holder) = (&file.exports[index], || file.key_of(index));
            let class = &file.classes[export.class as usize].key;
            asset = if matches!(export.outer, Ref::Export(_)) { asset } else { index };
            imports.iter().for_each(|&it| {
                refer(asset, &holder, &file.imports[it as usize], ReferenceStrength::Hard)
            });
            refer(
                asset,
                &holder,
                if definitions.contains_key(unsuffixed(class)) { "" } else { class },
                ReferenceStrength::Hard,
            );
            for (_, value) in &values {
                value.walk(&mut |part| match part {
                    Value::SoftPath(path) => refer(asset, &holder, path, ReferenceStrength::Soft),
                    Value::Class(path) if !definitions.contains_key(path.as_str()) => {
                        refer(asset, &holder, path, ReferenceStrength::Soft)
                    }
                    _ => {}
                });
            }
            let is_class = export.flags.contains(ObjectFlags::CLASS_DEFAULT);
            if export.outer == Ref::Package
                && (is_class
                    || export.flags.intersects(ObjectFlags::PUBLIC | ObjectFlags::STANDALONE))
            {
                let values = values.iter().filter(|it| searchable.contains(&it.0));
                assets.push(StoredAsset {
                    name: if is_class {
                        class_leaf(class).into()
                    } else {
                        file.name_of(export).to_name()
                    },
                    class: class_of(class),
                    is_class,
                    template: Targets { package, file, imports: Vec::new() }
                        .note(export.template)
                        .unwrap_or_default(),
                    values: values
                        .map(|(name, value)| (name.clone(), write_literal(value, &|_| None)))
                        .collect(),
                });
            }
        })?;
        let mut refer = |target: &str, strength| refer(usize::MAX, &String::new, target, strength);
        if !is_whole {
            // Soft references are among the names.
            file.imports.iter().for_each(|it| refer(it, ReferenceStrength::Hard));
            file.names
                .iter()
                .filter(|it| !definitions.contains_key(unsuffixed(it)))
                .for_each(|it| refer(it, ReferenceStrength::Soft));
            self.stamp = None;
        }
        for (class, text) in definitions {
            let needed = classes_named_in(text);
            self.parents.extend(needed.first().map(|parent| (class_of(class), class_of(parent))));
            needed
                .iter()
                .filter(|it| !definitions.contains_key(*it))
                .for_each(|it| refer(it, ReferenceStrength::Hard));
        }
        if let Some(foreign) = &file.foreign {
            self.parents.extend(foreign.parents.clone());
            let targets = foreign.forwards.iter().map(|it| &it.1).chain(&foreign.external_folders);
            targets.for_each(|it| refer(it, ReferenceStrength::Hard));
        }
        self.references = references
            .into_iter()
            .map(|((_, target), (holder, strength))| (holder, target, strength))
            .collect();
        (self.assets, self.metadata) = (assets, metadata.clone());
        Ok(())
    }
}
