//! Finds assets by folder, class and searchable property.

use super::AssetRegistry;
use super::scan::{Entry, StoredAsset};
use crate::format::split_path;
use crate::identity::Identities;
use std::collections::BTreeMap;
use uobject_config::support::{Redirects, below};
use uobject_core::reflect::{OwnedValue, Type};
use uobject_core::{ClassId, Name, Property, PropertyFlags, Result, Runtime, Value, bail, error};

/// Longer chains of parents or templates are taken for circles.
const DEEPEST: usize = 256;

/// A public or standalone object directly inside a package, or a class that a file defines, such as a Blueprint.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Asset {
    /// Its path name, for `load_object` or a `SoftObj`. That of a class is for `load_class`.
    pub path: Name,
    /// The path of its class. For a class, that is its own.
    pub class: Name,
    /// Whether it is a class.
    pub is_class: bool,
    /// Its package's metadata.
    pub metadata: BTreeMap<String, String>,
}

/// A search for assets. See [`AssetRegistry::find`].
#[must_use = "`list` runs the search"]
#[derive(Debug)]
pub struct AssetQuery<'a> {
    registry: &'a AssetRegistry<'a>,
    folder: String,
    class: Option<ClassId>,
    values: Vec<(Name, OwnedValue)>,
}

impl AssetQuery<'_> {
    /// Only those under a folder such as `/Game/Items`, at any depth.
    pub fn folder(self, folder: &str) -> Self {
        Self { folder: folder.trim_end_matches('/').into(), ..self }
    }

    /// Only those of this class and its subclasses.
    pub fn class(self, class: ClassId) -> Self {
        Self { class: Some(class), ..self }
    }

    /// Only those whose `searchable` property has this value, whether they store or inherit it.
    pub fn property<T: Property>(mut self, name: &str, value: T) -> Self {
        self.values.push((name.into(), OwnedValue::new(value)));
        self
    }

    /// The assets in the order of their paths. It is an error to ask for a property that no class has as `searchable`.
    pub fn list(self) -> Result<Vec<Asset>> {
        let (registry, rt) = (self.registry, self.registry.rt);
        self.values.iter().try_for_each(|it| registry.require_searchable(&it.0))?;
        let (redirects, mut classes, mut assets) =
            (Redirects::of(rt)?, foldhash::HashMap::default(), Vec::new());
        for (package, entry) in
            registry.scanned.entries.iter().filter(|it| below(&self.folder, &it.0).is_some())
        {
            'assets: for stored in &entry.assets {
                let (class, is_wanted) =
                    classes.entry((&stored.class, entry.kind as u8)).or_insert_with(|| {
                        let class = registry.class_now(&redirects, entry, &stored.class);
                        let is_wanted = self.class.is_none_or(|base| {
                            match registry.lineage(&redirects, entry, &stored.class).1 {
                                Some(known) => rt[known].derives_from(&rt[base]),
                                None => rt[base].parent().is_none(),
                            }
                        });
                        (class, is_wanted)
                    });
                if !*is_wanted {
                    continue;
                }
                for (name, wanted) in &self.values {
                    if registry
                        .read_value(&redirects, (entry, stored), name, wanted.ty())?
                        .is_none_or(|it| it.as_ref() != wanted.as_ref())
                    {
                        continue 'assets;
                    }
                }
                let path = [package, ".", &stored.name].concat().into();
                assets.push(Asset {
                    path,
                    class: class.clone(),
                    is_class: stored.is_class,
                    metadata: entry.metadata.clone(),
                });
            }
        }
        Ok(assets)
    }
}

type Found<'a> = (&'a Entry, &'a StoredAsset);

impl AssetRegistry<'_> {
    /// Starts a search, which without conditions finds every asset.
    pub fn find(&self) -> AssetQuery<'_> {
        AssetQuery { registry: self, folder: String::new(), class: None, values: Vec::new() }
    }

    /// The value of an asset's `searchable` property. Read a reference to an asset as a `SoftObj`.
    pub fn value<T: Property>(&self, asset: &Asset, property: &str) -> Result<T> {
        self.require_searchable(&property.into())?;
        let found = self
            .stored(&asset.path)
            .ok_or_else(|| error!(NotFound, "there is no asset `{}`", asset.path))?;
        let Some(read) = self.read_value(
            &Redirects::of(self.rt)?,
            found,
            &property.into(),
            Type::described::<T>(),
        )?
        else {
            bail!(UnknownProperty, "`{}` has no searchable property `{property}`", asset.path);
        };
        let mut value = T::initial();
        uobject_core::reflect::ValueMut::new(&mut value).copy_from(read.as_ref());
        Ok(value)
    }

    fn require_searchable(&self, property: &Name) -> Result<()> {
        if self.scanned.searchable.contains(property) {
            return Ok(());
        }
        let error =
            error!(UnknownProperty, "no class has a property `{property}` that is `searchable`");
        Err(error.suggest(property, &self.scanned.searchable))
    }

    fn stored(&self, path: &str) -> Option<Found<'_>> {
        let (package, name) = split_path(path);
        let entry = self.scanned.entry(&package.into())?;
        Some((entry, entry.assets.iter().find(|it| it.name == name.as_str())?))
    }

    fn class_now(&self, redirects: &Redirects, entry: &Entry, stored: &Name) -> Name {
        let class = crate::load::class_now(self.rt, redirects, stored, entry.kind);
        // A source names a Blueprint by its package.
        let leaf = class.rsplit_once('/').map(|it| it.1).filter(|it| !it.contains('.'));
        leaf.map_or(class.clone(), |leaf| format!("{class}.{leaf}_C").into())
    }

    /// The class and those above it that only files describe, and then the first that is in memory.
    fn lineage(
        &self,
        redirects: &Redirects,
        entry: &Entry,
        stored: &Name,
    ) -> (Vec<Found<'_>>, Option<ClassId>) {
        let (mut entry, mut stored, mut found) = (entry, stored, Vec::new());
        for _ in 0..DEEPEST {
            let class = self.class_now(redirects, entry, stored);
            if let Ok(known) = self.rt.find_class(&class) {
                return (found, Some(known));
            }
            found.extend(self.stored(&class));
            entry = self.scanned.entry(&split_path(&class).0.into()).map_or(entry, |it| it);
            let Some((_, parent)) =
                entry.parents.iter().find(|it| it.0 == class || it.0 == *stored)
            else {
                break;
            };
            stored = parent;
        }
        (found, None)
    }

    /// `None` if the asset has no such property.
    fn read_value(
        &self,
        redirects: &Redirects,
        (entry, asset): Found<'_>,
        name: &Name,
        ty: &Type,
    ) -> Result<Option<OwnedValue>> {
        let (rt, ids) = (self.rt, Identities::with(self.rt, redirects.clone()));
        let template = |it: &Found<'_>| {
            self.stored(&ids.resolve(Some(&it.1.template).filter(|it| !it.is_empty())?).ok()??)
        };
        let mut chain: Vec<_> =
            std::iter::successors(Some((entry, asset)), template).take(DEEPEST).collect();
        let (classes, known) = self.lineage(redirects, entry, &asset.class);
        chain.extend(classes);
        let mut value = OwnedValue::default_of(ty);
        let field = known.and_then(|class| {
            Some((class, &rt[class].properties()[rt[class].find_property(name)?]))
        });
        match field.filter(|it| it.1.flags().contains(PropertyFlags::SEARCHABLE)) {
            Some((class, _)) => rt.assign_value(
                value.as_mut(),
                &by_paths(rt, rt.get_value(rt[class].default_object(), name)?),
            )?,
            None if chain.iter().any(|it| it.0.searchable.contains(name)) => {}
            None => return Ok(None),
        }
        let is_its = |stored: &str| {
            *name == stored
                || field.is_some_and(|it| it.1.metadata().aliases().any(|it| it == stored))
        };
        for (path, literal) in chain.iter().rev().flat_map(|it| &it.1.values) {
            let mut parts = path.split('.');
            if parts.next().is_some_and(is_its)
                && let Some(target) = parts.try_fold(value.as_mut(), |it, part| it.member(part))
            {
                rt.import_literal_in_memory(target, literal)
                    .map_err(|it| it.in_member(path).in_object(&asset.name))?;
            }
        }
        Ok(Some(value))
    }
}

fn by_paths(rt: &Runtime, mut value: Value) -> Value {
    if let Value::Option(inner) = &value
        && inner.as_deref().is_some_and(|it| it.as_object().is_some())
    {
        value = Value::Object(inner.as_deref().and_then(Value::as_object));
    }
    value.walk_mut(&mut |part| {
        if let Value::Object(target) = part {
            *part = Value::SoftPath(
                target.and_then(|it| rt.path_name(it).ok()).unwrap_or_default().into(),
            );
        }
    });
    value
}
