//! For one class of a file and one of the code: where each stored property goes.

use super::linked::Linked;
use crate::codec::{Codec, Codecs, versions_of};
use crate::format::{Definition, Export, FileType, Schema, unsuffixed};
use crate::kept::{ARCHIVED, Origin};
use crate::numbers::Numbers;
use std::sync::Arc;
use uobject_config::internal::{Redirected, Redirects};
use uobject_core::internal::{MIGRATE, SERIALIZE};
use uobject_core::reflect::{Kind, ReferenceKind};
use uobject_core::{Class, ClassId, Name, PropertyFlags, Result, Runtime};

#[derive(Clone, Copy)]
pub(super) enum Destination {
    /// The types agree, so the bytes are read straight into the property.
    Direct(usize, Codec),
    Converted(usize),
    /// For the `serialize` hook.
    Archive,
    /// The property has become transient.
    Nowhere,
    Unknown,
}

pub(super) struct Step {
    /// After any redirect, and with any suffix.
    pub(super) name: Name,
    pub(super) destination: Destination,
    pub(super) origin: Arc<Origin>,
    /// What to report when the first such value is met.
    pub(super) conversion: Option<String>,
    /// The property, if it is read straight into its bytes.
    pub(super) numbers: Option<(usize, Numbers)>,
}

pub(super) struct Plan {
    pub(super) steps: Vec<Step>,
    pub(super) is_masked: bool,
    /// Under today's paths.
    pub(super) versions: Vec<(Name, u32)>,
    /// Those that this build does not have, which must be written back.
    pub(super) newer_versions: Vec<(Name, u32)>,
    pub(super) migrates: bool,
    pub(super) reads_archive: bool,
    pub(super) class_conversion: Option<String>,
}

impl Plan {
    /// Whether an export has more to it than its values.
    pub(super) fn needs_finishing(&self) -> bool {
        !self.newer_versions.is_empty()
            || self.class_conversion.is_some()
            || self.reads_archive
            || self.migrates
    }
}

#[derive(Default)]
pub(super) struct Plans {
    pub(super) codecs: Codecs,
    pub(super) all: Vec<Plan>,
    positions: foldhash::HashMap<(u32, u32, ClassId), usize>,
    last: Option<((u32, u32, ClassId), usize)>,
}

/// The first change of type between two descriptions of a value. Added and removed members are none.
fn change_of_type<'a>(
    old: (&'a Schema, &'a FileType),
    new: (&'a Schema, &'a FileType),
) -> Option<String> {
    let (mut seen, mut pairs) = (foldhash::HashSet::default(), vec![(String::new(), old.1, new.1)]);
    while let Some((place, before, now)) = pairs.pop() {
        let changed = || Some(format!("{place}converted from `{before}` to `{now}`"));
        match (before, now) {
            (FileType::Named(a), FileType::Named(b)) if seen.insert((a, b)) => {
                let lists = match (old.0.types.get(a)?, new.0.types.get(b)?) {
                    (
                        Definition::Struct { version: then, .. },
                        Definition::Struct { version, .. },
                    ) if then < version => {
                        return Some(format!("{place}migrated from version {then} to {version}"));
                    }
                    (
                        Definition::Struct { members: a, .. },
                        Definition::Struct { members: b, .. },
                    ) => vec![(a, b)],
                    (Definition::Enum(a), Definition::Enum(b)) => a
                        .iter()
                        .filter_map(|a| Some((&a.1, &b.iter().find(|b| b.0 == a.0)?.1)))
                        .collect(),
                    (Definition::Flags, Definition::Flags) => Vec::new(),
                    _ => return changed(),
                };
                let both = lists.into_iter().flat_map(|(a, b)| {
                    a.iter().filter_map(move |a| Some((a, b.iter().find(|b| b.0 == a.0)?)))
                });
                pairs.extend(both.map(|(a, b)| (format!("its member `{}` was ", a.0), &a.1, &b.1)));
            }
            (FileType::Scalar(a), FileType::Scalar(b)) if a != b => return changed(),
            (FileType::Reference(a, _), FileType::Reference(b, _)) if a != b => return changed(),
            _ if std::mem::discriminant(before) != std::mem::discriminant(now) => return changed(),
            _ => pairs.extend(
                before.inner().into_iter().zip(now.inner()).map(|(a, b)| (place.clone(), a, b)),
            ),
        }
    }
    None
}

impl Plans {
    #[inline]
    pub(super) fn find(
        &mut self,
        rt: &Runtime,
        (package, linked): (u32, &Linked),
        export: &Export,
        class: &Class,
        redirects: &Redirects,
    ) -> Result<usize> {
        let key = (package, export.class, class.id());
        let position = match self
            .last
            .filter(|last| last.0 == key)
            .map(|last| last.1)
            .or_else(|| self.positions.get(&key).copied())
        {
            Some(position) => position,
            None => {
                let plan = self.make(rt, linked, export, class, redirects)?;
                self.all.push(plan);
                *self.positions.entry(key).or_insert(self.all.len() - 1)
            }
        };
        self.last = Some((key, position));
        Ok(position)
    }

    fn make(
        &mut self,
        rt: &Runtime,
        linked: &Linked,
        export: &Export,
        class: &Class,
        redirects: &Redirects,
    ) -> Result<Plan> {
        let (key, (schema, is_masked)) =
            (&linked.file.classes[export.class as usize].key, linked.schema_of(export));
        let (stored, stored_path) = (schema.class(key)?, Name::new(unsuffixed(key)));
        let owners: Vec<_> = class
            .chain()
            .iter()
            .map(|&ancestor| rt[ancestor].path().clone())
            .chain([stored_path.clone()])
            .collect();
        let is_foreign = linked.file.foreign.is_some();
        let step = |(stored_name, ty): &(Name, FileType)| {
            let base = unsuffixed(stored_name);
            let name = if is_masked { base.into() } else { redirects.property(&owners, base)? };
            let (destination, conversion) = match class.find_property(&name) {
                _ if name.starts_with(ARCHIVED) => (Destination::Archive, None),
                None => (Destination::Unknown, None),
                Some(property) => {
                    match self.destination(
                        class,
                        property,
                        (base, schema, ty),
                        redirects.is_empty(),
                    ) {
                        // Other spellings and types are the rule there. Only lost digits are worth a report.
                        (Destination::Direct(..) | Destination::Converted(_), conversion)
                            if is_foreign =>
                        {
                            (
                                Destination::Converted(property),
                                conversion.filter(|what| what.ends_with("`f64` to `f32`")),
                            )
                        }
                        own => own,
                    }
                }
            };
            let origin = Arc::new(Origin {
                ty: ty.clone(),
                schema: schema.clone(),
                is_from_save_game: linked.mode == super::Mode::Overlay,
            });
            let numbers = match destination {
                Destination::Direct(property, codec)
                    if conversion.is_none() && class.properties()[property].ty().is_numbers() =>
                {
                    Numbers::of(&self.codecs, codec).map(|numbers| (property, numbers))
                }
                _ => None,
            };
            Ok(Step {
                numbers,
                name: format!("{name}{}", &stored_name[base.len()..]).into(),
                destination,
                origin,
                conversion,
            })
        };
        let steps = stored.properties.iter().map(step).collect::<Result<_>>()?;

        let present = |path: &Name| {
            redirects
                .path(Redirected::Class, path)
                .map(|path| rt.find_class(&path).map_or(path, |class| rt[class].path().clone()))
        };
        let versions = stored
            .versions
            .iter()
            .map(|(path, version)| Ok((present(path)?, *version)))
            .collect::<Result<Vec<_>>>()?;
        let own = versions_of(rt, class);
        let version_in = |versions: &[(Name, u32)], path: &Name| {
            versions.iter().find(|entry| entry.0 == *path).map_or(0, |entry| entry.1)
        };
        let older = own
            .iter()
            .find(|(path, version)| version_in(&versions, path) < *version && !is_foreign);
        let renamed = (stored_path != *class.path()
            && !is_foreign
            && linked.classes[export.class as usize].id.is_some())
        .then(|| format!("its class `{stored_path}` is now `{}`", class.path()));
        Ok(Plan {
            steps,
            is_masked,
            newer_versions: versions
                .iter()
                .filter(|(path, version)| version_in(&own, path) < *version)
                .cloned()
                .collect(),
            migrates: older.is_some() && !class.implementations(&MIGRATE).is_empty(),
            reads_archive: !class.implementations(&SERIALIZE).is_empty()
                && linked.mode != super::Mode::Overlay,
            class_conversion: older
                .map(|(path, version)| {
                    format!(
                        "`{path}` was migrated from version {} to {version}",
                        version_in(&versions, path)
                    )
                })
                .or(renamed),
            versions,
        })
    }

    fn destination(
        &mut self,
        class: &Class,
        property: usize,
        (name, schema, stored): (&str, &Schema, &FileType),
        has_no_redirects: bool,
    ) -> (Destination, Option<String>) {
        let field = &class.properties()[property];
        if field.flags().contains(PropertyFlags::TRANSIENT) {
            return (Destination::Nowhere, Some("dropped, since it is transient now".into()));
        }
        let codec = self.codecs.of(field.ty());
        let (own_schema, own) = (&self.codecs.schema, &self.codecs[codec].stored_as);
        // These hold names that the runtime must look up, or that a redirect may change.
        let needs_lookup = field.ty().contains(&|ty| match ty.kind() {
            Kind::Reference(reference) => {
                reference.kind() == ReferenceKind::Class
                    || reference.kind() == ReferenceKind::Soft && !has_no_redirects
            }
            kind => matches!(kind, Kind::Instanced | Kind::Proxy(_) | Kind::Flags(_)),
        });
        let is_direct = !needs_lookup && schema.is_same_type(stored, own_schema, own);
        let renamed = (*field.name() != name).then(|| format!("renamed from `{name}`"));
        (
            if is_direct {
                Destination::Direct(property, codec)
            } else {
                Destination::Converted(property)
            },
            change_of_type((schema, stored), (own_schema, own)).or(renamed),
        )
    }
}
