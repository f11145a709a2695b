//! For one class of a file and one of the code: where each stored property goes.

use super::linked::{Linked, Mode};
use crate::codec::{Codec, Codecs, Member, versions_of};
use crate::format::{Definition, Export, FileType, Schema, unsuffixed};
use crate::kept::{ARCHIVED, Origin};
use crate::save::Scope;
use std::fmt;
use std::sync::Arc;
use uobject_config::support::Redirected;
use uobject_core::extension::ObjectView;
use uobject_core::reflect::{
    Kind, Plan, ReferenceKind, Scalar, SparseMember, SparseStencil, Stencil, Type,
};
use uobject_core::views::StoredHooks;
use uobject_core::{Class, ClassId, Error, Name, PropertyFlags, Result, error};

/// The bytes of a class's exports from which stencils for its containers pay.
const WORTH_COMPILING: usize = 1024;

pub(super) enum Destination {
    Property(usize),
    /// For the `serialize` hook.
    Archive,
    /// The property has become transient.
    Nowhere,
    Unknown,
}

/// How a stored property differs from the code's. A name is that of the member which does.
pub(super) enum Conversion {
    Retyped(Option<Name>, FileType, FileType),
    Migrated(Option<Name>, u32, u32),
    Renamed(Name),
    Transient,
}

impl fmt::Display for Conversion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Self::Retyped(Some(member), ..) | Self::Migrated(Some(member), ..) = self {
            write!(f, "its member `{member}` was ")?;
        }
        match self {
            Self::Retyped(_, old, new) => write!(f, "converted from `{old}` to `{new}`"),
            Self::Migrated(_, old, new) => write!(f, "migrated from version {old} to {new}"),
            Self::Renamed(old) => write!(f, "renamed from `{old}`"),
            Self::Transient => f.write_str("dropped, since it is transient now"),
        }
    }
}

pub(super) struct Step {
    /// After any redirect, and with any suffix.
    pub(super) name: Name,
    pub(super) destination: Destination,
    pub(super) origin: Arc<Origin>,
    /// What to report when the first such value is met.
    pub(super) conversion: Option<Conversion>,
    /// Present if nothing has to be converted or migrated, so that the bytes are read straight into the property.
    pub(super) direct: Option<Member>,
}

pub(super) struct LoadPlan {
    pub(super) steps: Vec<Step>,
    pub(super) is_unversioned: bool,
    /// For the properties that are read straight from the bytes.
    pub(super) stencil: SparseStencil<Codec>,
    /// In a save game, for an export that has every `save_game` value and no other, as most do.
    pub(super) whole: Option<Stencil<Codec>>,
    /// How many more bytes have to come before those stencils are worth compiling in full.
    bytes_to_go: Option<usize>,
    /// Whether the last export had a value that no stencil reads. The next one likely has too.
    pub(super) had_trees: bool,
    /// Under today's paths.
    pub(super) versions: Vec<(Name, u32)>,
    /// Those that this build does not have, which must be written back.
    pub(super) newer_versions: Vec<(Name, u32)>,
    pub(super) migrates: bool,
    pub(super) reads_archive: bool,
    /// A save game has values for properties that are not `save_game`.
    pub(super) has_spawn_values: bool,
    /// In a package, whether the class can hold a weak reference.
    pub(super) can_refer_weakly: bool,
    pub(super) class_conversion: Option<Error>,
}

impl Step {
    /// `None` too while a conversion has yet to be reported.
    fn for_stencils(&self) -> Option<&Member> {
        self.direct.as_ref().filter(|_| self.conversion.is_none())
    }
}

fn sparse_stencil(
    steps: &[Step],
    (codecs, plan): (&Codecs, &Plan),
    is_unversioned: bool,
    has_parts: bool,
) -> SparseStencil<Codec> {
    let member = |step: &Step| match step.for_stencils() {
        Some(own) => codecs.sparse((own, 0), is_unversioned, has_parts),
        None => SparseMember::Skipped,
    };
    SparseStencil::new(plan, steps.iter().map(member).collect())
}

impl LoadPlan {
    /// Compiles the stencils in full.
    fn compile(&mut self, codecs: &Codecs, plan: &Plan, mode: Mode) {
        self.stencil = sparse_stencil(&self.steps, (codecs, plan), self.is_unversioned, true);
        if mode == Mode::Overlay {
            let direct = |it: &Step| it.for_stencils().cloned().unwrap_or_default();
            let properties: Vec<_> = self.steps.iter().map(direct).collect();
            let leaves = Scope::Game.saved_leaves(plan);
            self.whole = Some(codecs.stencil(plan, &properties, &leaves, self.is_unversioned));
        }
    }

    /// Whether an export has more to it than its values.
    pub(super) fn needs_finishing(&self) -> bool {
        self.reads_archive
            || self.migrates
            || self.class_conversion.is_some()
            || !self.newer_versions.is_empty()
    }
}

#[derive(Default)]
pub(super) struct Plans {
    pub(super) codecs: Codecs,
    pub(super) all: Vec<LoadPlan>,
    positions: foldhash::HashMap<(u32, u32, ClassId), usize>,
    /// For each of the code's classes, the package, the class in it and the compiled plan that it last had.
    last: Vec<Option<(u32, u32, usize)>>,
    /// The runtime's count when those plans were made. A class can be redefined between two slices.
    redefinitions: u64,
}

/// The first change of type between two descriptions of a value. Added and removed members are none.
fn change_of_type<'a>(
    old: (&'a Schema, &'a FileType),
    new: (&'a Schema, &'a FileType),
) -> Option<Conversion> {
    use Definition::{Enum, Flags, Struct};
    let (mut seen, mut pairs) = (foldhash::HashSet::default(), vec![(None::<&Name>, old.1, new.1)]);
    while let Some((member, before, now)) = pairs.pop() {
        let changed = || Some(Conversion::Retyped(member.cloned(), before.clone(), now.clone()));
        match (before, now) {
            (FileType::Named(a), FileType::Named(b)) if seen.insert((a, b)) => {
                let lists = match (old.0.types.get(a)?, new.0.types.get(b)?) {
                    (Struct { version: then, .. }, Struct { version, .. }) if then < version => {
                        return Some(Conversion::Migrated(member.cloned(), *then, *version));
                    }
                    (Struct { members: a, .. }, Struct { members: b, .. }) => vec![(a, b)],
                    (Enum(a), Enum(b)) => in_both(a, b).map(|(_, a, b)| (a, b)).collect(),
                    (Flags, Flags) => Vec::new(),
                    _ => return changed(),
                };
                pairs.extend(lists.into_iter().flat_map(|(a, b)| in_both(a, b)));
            }
            (FileType::Scalar(a), FileType::Scalar(b)) if a != b => return changed(),
            (FileType::Reference(a, _), FileType::Reference(b, _)) if a != b => return changed(),
            _ if std::mem::discriminant(before) != std::mem::discriminant(now) => return changed(),
            _ => pairs
                .extend(std::iter::zip(before.inner(), now.inner()).map(|(a, b)| (member, a, b))),
        }
    }
    None
}

fn in_both<'a, T>(
    a: &'a [(Name, T)],
    b: &'a [(Name, T)],
) -> impl Iterator<Item = (Option<&'a Name>, &'a T, &'a T)> {
    a.iter().filter_map(|a| Some((Some(&a.0), &a.1, &b.iter().find(|b| b.0 == a.0)?.1)))
}

impl Plans {
    /// Has a plan's stencils take in the properties whose conversions have been reported since.
    pub(super) fn compile_again(&mut self, position: usize) {
        self.all[position].bytes_to_go.get_or_insert(0);
        self.last.clear();
    }

    #[inline(always)]
    pub(super) fn find(
        &mut self,
        object: ObjectView<'_>,
        (package, linked): (u32, &Linked),
        export: &Export,
    ) -> Result<usize> {
        let class = object.class_id();
        if let Some(&Some(last)) = self.last.get(class.index())
            && (last.0, last.1) == (package, export.class)
            && self.redefinitions == object.rt().redefinition_count()
        {
            return Ok(last.2);
        }
        self.look_up(object, (package, linked), export)
    }

    #[inline(never)]
    fn look_up(
        &mut self,
        object: ObjectView<'_>,
        (package, linked): (u32, &Linked),
        export: &Export,
    ) -> Result<usize> {
        let (class, redefinitions) = (object.class_id(), object.rt().redefinition_count());
        if std::mem::replace(&mut self.redefinitions, redefinitions) != redefinitions {
            (self.positions, self.last) = Default::default();
        }
        if !self.positions.contains_key(&(package, export.class, class)) {
            let plan = self.make(object, linked, export)?;
            self.positions.insert((package, export.class, class), self.all.len());
            self.all.push(plan);
        }
        let position = self.positions[&(package, export.class, class)];
        let plan = &mut self.all[position];
        if let Some(to_go) = plan.bytes_to_go {
            plan.bytes_to_go = to_go.checked_sub(export.data_len());
            if plan.bytes_to_go.is_some() {
                return Ok(position);
            }
            plan.compile(&self.codecs, object.class().plan(), linked.mode);
        }
        self.last.resize(self.last.len().max(class.index() + 1), None);
        self.last[class.index()] = Some((package, export.class, position));
        Ok(position)
    }

    fn make(
        &mut self,
        object: ObjectView<'_>,
        linked: &Linked,
        export: &Export,
    ) -> Result<LoadPlan> {
        let redirects = &linked.redirects;
        let (rt, class, key) =
            (object.rt(), object.class(), &linked.file.classes[export.class as usize].key);
        let ((schema, is_unversioned), stored_path) =
            (linked.schema_of(export), Name::new(unsuffixed(key)));
        let (stored, owners) = (schema.class(key)?, owners(object, &stored_path));
        let is_foreign = linked.file.foreign.is_some();
        let is_from_save_game = linked.mode == Mode::Overlay;
        let mut steps = Vec::new();
        for (stored_name, ty) in &stored.properties {
            let base = unsuffixed(stored_name);
            let name =
                if is_unversioned { base.into() } else { redirects.property(&owners, base)? };
            let step = steps.push_mut(Step {
                name: format!("{name}{}", &stored_name[base.len()..]).into(),
                destination: Destination::Unknown,
                origin: Arc::new(Origin {
                    ty: ty.clone(),
                    schema: schema.clone(),
                    is_from_save_game,
                }),
                conversion: None,
                direct: None,
            });
            match class.find_property(&name) {
                _ if name.starts_with(ARCHIVED) => step.destination = Destination::Archive,
                Some(property) => self.aim(step, base, (class, property)),
                None => {}
            }
            // Other spellings and types are the rule there. Only lost digits are worth a report.
            if is_foreign {
                use {Conversion::*, FileType::Scalar as Of, Scalar::*};
                step.conversion
                    .take_if(|it| !matches!(it, Retyped(_, Of(F64), Of(F32)) | Transient));
                step.direct = None;
            }
        }
        let mut versions = stored.versions.clone();
        for (path, _) in &mut versions {
            let present = redirects.path(Redirected::Class, path)?;
            *path = rt.find_class(&present).map_or(present, |class| rt[class].path().clone());
        }
        let (own, hooks) = (versions_of(rt, class), StoredHooks::of(class));
        let version_in = |all: &[(Name, u32)], path: &Name| {
            all.iter().find(|it| it.0 == *path).map_or(0, |it| it.1)
        };
        let older = own.iter().find(|it| version_in(&versions, &it.0) < it.1 && !is_foreign);
        let is_known = linked.classes[export.class as usize].id.is_some();
        let class_conversion = match older {
            Some((path, new)) => {
                let old = version_in(&versions, path);
                Some(error!(TypeMismatch, "`{path}` was migrated from version {old} to {new}"))
            }
            None if stored_path == *class.path() || is_foreign || !is_known => None,
            None => {
                Some(error!(TypeMismatch, "its class `{stored_path}` is now `{}`", class.path()))
            }
        };
        let mut newer_versions = versions.clone();
        newer_versions.retain(|(path, version)| version_in(&own, path) < *version);
        let migrates = older.is_some() && hooks.migrate;
        let reads_archive = hooks.serialize;
        let is_spawn_value = |step: &Step| match step.destination {
            Destination::Property(it) => {
                !class.properties()[it].flags().contains(PropertyFlags::SAVE_GAME)
            }
            _ => false,
        };
        let has_spawn_values = is_from_save_game && steps.iter().any(is_spawn_value);
        for step in steps.iter_mut().filter(|_| migrates) {
            step.direct = None;
        }
        Ok(LoadPlan {
            stencil: sparse_stencil(&steps, (&self.codecs, class.plan()), is_unversioned, false),
            whole: None,
            had_trees: false,
            bytes_to_go: Some(WORTH_COMPILING),
            is_unversioned,
            steps,
            versions,
            newer_versions,
            migrates,
            reads_archive,
            has_spawn_values,
            can_refer_weakly: !is_from_save_game && !weak_leaves(class).is_empty(),
            class_conversion,
        })
    }

    /// Sends what is stored under `name` to a property.
    fn aim(&mut self, step: &mut Step, name: &str, (class, property): (&Class, usize)) {
        let (field, Origin { ty: stored, schema, .. }) =
            (&class.properties()[property], &*step.origin);
        if field.flags().contains(PropertyFlags::TRANSIENT) {
            return (step.destination, step.conversion) =
                (Destination::Nowhere, Some(Conversion::Transient));
        }
        let codec = self.codecs.of(field.ty());
        let (own_schema, own) = (&self.codecs.schema, &self.codecs[codec].stored_as);
        // These hold names that the runtime must look up, or that a redirect may change.
        let needs_lookup = field.ty().contains(&|ty| match ty.kind() {
            Kind::Reference(it) => it.kind() == ReferenceKind::Class,
            kind => matches!(kind, Kind::Instanced | Kind::Proxy(_) | Kind::Flags(_)),
        });
        let is_direct = !needs_lookup && schema.is_same_type(stored, own_schema, own);
        let renamed = (*field.name() != name).then(|| Conversion::Renamed(name.into()));
        step.destination = Destination::Property(property);
        step.direct = is_direct.then(|| self.codecs.lay_out(class.plan(), &[property], codec));
        step.conversion = change_of_type((schema, stored), (own_schema, own)).or(renamed);
    }
}

/// The leaves that can hold a weak reference.
pub(super) fn weak_leaves(class: &Class) -> Vec<usize> {
    let plan = class.plan();
    let is_weak = |ty: &Type| match ty.kind() {
        Kind::Reference(reference) => reference.kind() == ReferenceKind::Weak,
        kind => matches!(kind, Kind::Instanced),
    };
    plan.with_handles().iter().filter(|&leaf| plan.leaves()[leaf].ty().contains(&is_weak)).collect()
}

/// The classes under which a redirect can name one of the object's members.
pub(super) fn owners(object: ObjectView<'_>, stored_class: &str) -> Vec<Name> {
    let chain = object.class().chain().iter().map(|&class| object.rt()[class].path().clone());
    chain.chain([stored_class.into()]).collect()
}
