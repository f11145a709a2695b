//! Classes that are made from a file's own description, where the program has none.

use super::linked::{Linked, present_class};
use crate::definitions::{classes_named_in, properties_named_in, scalar_type};
use crate::format::{
    ClassSchema, Definition, FileType, Members, Schema, unite_members, unsuffixed,
};
use std::collections::BTreeMap;
use uobject_config::support::Redirects;
use uobject_core::extension::Plugin;
use uobject_core::hooks::is_running_user_code;
use uobject_core::reflect::{Field, Kind, Meta, Type, Variant, find_native_type, is_member_name};
use uobject_core::support::without_member_guid;
use uobject_core::{
    ClassBuilder, ClassFlags, ClassId, InstancedStruct, Name, Object, PropertyFlags, Result,
    Runtime,
};

const DEEPEST: usize = 32;
/// Of one type with all that is directly inside it. Structs that nest could otherwise double it at each level.
const LARGEST_TYPE: usize = 1 << 16;

/// All that the files so far have said of the stand-ins. Each may know only some of the members.
#[derive(Default)]
struct Known(Schema);

impl Plugin for Known {}

/// Whether a new value of the type consists of fewer values than `room`, which is used up.
fn fits_in(ty: &Type, room: &mut usize) -> bool {
    let fields =
        if let Kind::Enum(own) = ty.kind() { own.variants()[0].fields() } else { ty.fields() };
    *room = room.saturating_sub(1);
    *room > 0 && fields.iter().all(|field| fits_in(field.ty(), room))
}

/// What no run-time type can stand for is left out, and so kept as a value without a place: flags,
/// and a type inside itself.
struct Types<'a> {
    schema: &'a Schema,
    made: BTreeMap<Name, Option<Type>>,
    /// The types that lack a member, at any depth.
    partial: foldhash::HashSet<Name>,
    depth: usize,
}

impl Types<'_> {
    fn fields(&mut self, rt: &mut Runtime, members: &Members) -> Vec<Field> {
        let mut names: foldhash::HashSet<_> =
            members.iter().map(|member| member.0.clone()).collect();
        let mut field = |(stored, ty): &(Name, FileType)| {
            let mut field =
                match stored.replace(|character: char| !character.is_alphanumeric(), "_") {
                    _ if is_member_name(stored) => Field::new(stored, self.of(rt, ty)?),
                    _ if stored.starts_with(crate::kept::ARCHIVED) || stored.contains('|') => {
                        return None;
                    }
                    name if names.insert(name.as_str().into()) => {
                        Field::new(name, self.of(rt, ty)?).with_meta(Meta::Alias(stored.clone()))
                    }
                    _ => return None,
                };
            if let short = without_member_guid(stored)
                && short != stored.as_str()
            {
                field = field
                    .with_meta(Meta::Alias(short.into()))
                    .with_meta(Meta::Custom("display_name".into(), short.into()));
            }
            // What an element lacks is matched to it by its value, which an edit of the list could confuse.
            let is_locked = self.has_partial(ty, false);
            Some(if is_locked {
                field.with_flags(PropertyFlags::VISIBLE_DEFAULTS | PropertyFlags::VISIBLE_INSTANCE)
            } else {
                field
            })
        };
        members.iter().filter_map(&mut field).collect()
    }

    fn has_partial(&self, ty: &FileType, counts: bool) -> bool {
        let counts_inside = counts || matches!(ty, FileType::List(_));
        matches!(ty, FileType::Named(key) if counts && self.partial.contains(key))
            || ty.inner().into_iter().any(|inner| self.has_partial(inner, counts_inside))
    }

    fn of(&mut self, rt: &mut Runtime, ty: &FileType) -> Option<Type> {
        Some(match ty {
            FileType::Scalar(scalar) => scalar_type(&scalar.to_string())?,
            FileType::Reference(kind, class) => Type::new_reference(*kind, class),
            FileType::Named(key) => self.named(rt, key)?,
            FileType::Tuple(members) => {
                let members: Option<Vec<_>> =
                    members.iter().map(|member| self.of(rt, &member.1)).collect();
                Type::new_tuple(members?).ok().filter(|tuple| tuple.size() <= LARGEST_TYPE)?
            }
            FileType::Option(inner) => Type::new_option(self.of(rt, inner)?),
            FileType::List(inner) => Type::new_list(self.of(rt, inner)?),
            FileType::Set(inner) => Type::new_set(self.of(rt, inner)?),
            FileType::Map(key, value) => Type::new_map(self.of(rt, key)?, self.of(rt, value)?),
            FileType::Instanced => Type::of::<InstancedStruct>(),
        })
    }

    fn named(&mut self, rt: &mut Runtime, key: &Name) -> Option<Type> {
        if let Some(made) = self.made.get(key) {
            return made.clone();
        }
        let path = unsuffixed(key);
        let definition = self.schema.types.get(key).filter(|_| self.depth < DEEPEST)?;
        self.made.insert(key.clone(), None);
        self.depth += 1;
        let made = match (find_native_type(path).ok(), definition) {
            (Some(native), _) => Some(native),
            _ if let Some(container) = crate::foreign::changed_container(definition) => {
                self.of(rt, container)
            }
            (_, Definition::Struct { version, members }) => {
                Type::new_versioned_struct(path, *version, self.fields(rt, members)).ok()
            }
            (_, Definition::Enum(variants)) => {
                let variants = variants.iter().filter(|variant| is_member_name(&variant.0));
                Type::new_enum(
                    path,
                    variants.map(|(name, members)| Variant::new(name, self.fields(rt, members))),
                )
                .ok()
            }
            (_, Definition::Flags) => None,
        };
        let made =
            made.filter(|made| made.size() <= LARGEST_TYPE && fits_in(made, &mut { LARGEST_TYPE }));
        let mut members = definition.member_lists().into_iter().flatten();
        if members.any(|(name, ty)| {
            name.contains('|') || self.of(rt, ty).is_none() || self.has_partial(ty, true)
        }) {
            self.partial.insert(key.clone());
        }
        self.depth -= 1;
        if let Some(made) =
            made.clone().filter(|made| !made.is_native() && made.path().is_some() && key == path)
        {
            _ = rt.register_type(made);
        }
        self.made.insert(key.clone(), made.clone());
        made
    }
}

/// The classes that the file uses or builds on, with what it says of each.
fn classes_needed(linked: &Linked) -> Vec<(Name, ClassSchema)> {
    let mut needed = Vec::new();
    for (class, stored) in linked.classes.iter().zip(&linked.file.classes) {
        let Some(schema) = linked.schema.classes.get(&stored.key).filter(|_| !class.is_unversioned)
        else {
            continue;
        };
        let Some(definition) = linked.file.summary.definitions.get(unsuffixed(&stored.key)) else {
            needed.push((class.path.clone(), schema.clone()));
            continue;
        };
        let (own, mut inherited) = (properties_named_in(definition), schema.clone());
        inherited.properties.retain(|property| !own.contains(&property.0));
        needed
            .extend(classes_named_in(definition).first().map(|parent| (parent.into(), inherited)));
    }
    needed
}

/// A file lists the inherited properties too, which tells an actor or a component from any other object.
fn library_base(rt: &Runtime, stored: &Members) -> ClassId {
    let saved = |class: &uobject_core::Class| {
        let saved = class.properties().iter().filter(|it| {
            !it.flags().intersects(PropertyFlags::TRANSIENT | PropertyFlags::DEPRECATED)
        });
        saved.map(|it| it.name().clone()).collect::<Vec<_>>()
    };
    let bases = ["SceneComponent", "ActorComponent", "Actor"]
        .into_iter()
        .filter_map(|it| rt.find_class(&format!("/Script/Engine.{it}")).ok());
    let is_in_file =
        |&base: &ClassId| saved(&rt[base]).iter().all(|name| stored.iter().any(|it| it.0 == *name));
    { bases }.find(is_in_file).unwrap_or(rt.class::<Object>())
}

/// The stand-ins that are new or have grown, each with the parent that a file gives it.
struct Outdated<'a> {
    classes: BTreeMap<Name, Option<Name>>,
    types: Types<'a>,
}

impl Outdated<'_> {
    /// Defines the class, after its parent.
    fn renew(&mut self, rt: &mut Runtime, path: &Name, depth: usize) -> Result<Option<ClassId>> {
        let known = rt.find_class(path).ok();
        let Some(parent) = self.classes.remove(path) else { return Ok(known) };
        let parent = match known.and_then(|class| rt[class].parent()) {
            Some(parent) => Some(rt[parent].path().clone()),
            None => parent,
        };
        let parent = parent
            .filter(|_| depth < DEEPEST)
            .map(|parent| self.renew(rt, &parent, depth + 1))
            .transpose()?
            .flatten();
        let can_be_parent = |&parent: &ClassId| {
            !rt[parent].flags().contains(ClassFlags::INTERFACE)
                && parent != rt.class::<uobject_core::Package>()
        };
        let ClassSchema { versions, properties } = &self.types.schema.classes[path];
        let parent = parent.filter(can_be_parent).unwrap_or_else(|| library_base(rt, properties));
        let mut fields = self.types.fields(rt, properties);
        fields.retain(|field| rt[parent].find_property(field.name()).is_none());
        let fields = fields.into_iter().map(|field| {
            if field.flags().is_empty() {
                field.with_flags(PropertyFlags::EDIT_ANYWHERE)
            } else {
                field
            }
        });
        let version = versions
            .iter()
            .filter(|version| version.0 == *path)
            .map(|version| Meta::Version(version.1));
        let class = ClassBuilder::new(path, parent).flags(ClassFlags::STAND_IN);
        let class = version.fold(fields.fold(class, ClassBuilder::property), ClassBuilder::meta);
        if known.is_some() { rt.redefine_class(class) } else { rt.define_class(class) }.map(Some)
    }
}

/// A foreign file always gets them.
pub(super) fn define(
    rt: &mut Runtime,
    batch: &mut [Linked],
    for_all: bool,
    redirects: &Redirects,
) -> Result<()> {
    let files = || batch.iter().filter(|linked| for_all || linked.file.foreign.is_some());
    if files().next().is_none() {
        return Ok(());
    }
    let defined: foldhash::HashSet<Name> = batch
        .iter()
        .flat_map(|linked| linked.file.summary.definitions.keys())
        .map(Name::from)
        .collect();
    let mut parents = BTreeMap::new();
    for file in files().map(|linked| &linked.file) {
        for (class, parent) in file.foreign.iter().flat_map(|foreign| &foreign.parents) {
            parents.insert(
                present_class(rt, file, redirects, class)?,
                present_class(rt, file, redirects, parent)?,
            );
        }
    }
    let (mut schema, mut classes) = (rt.plugin_mut::<Known>().0.clone(), BTreeMap::new());
    // No class can change under running code, so what is new to one then has no place.
    let mut types_grew = files().filter(|linked| schema.absorb_types(&linked.schema)).count() > 0;
    let foreign = files().filter(|it| it.file.foreign.is_some()).map(|it| &*it.schema);
    types_grew |= schema.unite_alike(foreign, crate::foreign::FOREIGN_MODULE);
    let can_grow = !is_running_user_code(rt);
    for (path, theirs) in
        files().flat_map(classes_needed).filter(|needed| !defined.contains(&needed.0))
    {
        let class = rt.find_class(&path).ok();
        if class.is_none_or(|class| rt[class].flags().contains(ClassFlags::STAND_IN) && can_grow) {
            let own = schema.classes.entry(path.clone()).or_insert_with(|| theirs.clone());
            let has_grown = unite_members(&mut own.properties, &theirs.properties);
            if has_grown
                || class.is_none()
                || types_grew && own.properties.iter().any(|property| has_named_type(&property.1))
            {
                classes.insert(path.clone(), parents.get(&path).cloned());
            }
        }
    }
    let mut outdated = Outdated {
        classes,
        types: Types {
            schema: &schema,
            made: BTreeMap::new(),
            partial: Default::default(),
            depth: 0,
        },
    };
    // An instanced struct names its type only in its value.
    files()
        .flat_map(|linked| linked.schema.types.keys())
        .for_each(|key| _ = outdated.types.named(rt, key));
    while let Some(path) = outdated.classes.keys().next().cloned() {
        outdated.renew(rt, &path, 0)?;
    }
    let old = std::mem::replace(&mut rt.plugin_mut::<Known>().0, schema);
    rt.on_rollback(|rt| rt.plugin_mut::<Known>().0 = old);
    batch.iter_mut().for_each(|linked| linked.resolve_classes(rt, None));
    Ok(())
}

fn has_named_type(ty: &FileType) -> bool {
    matches!(ty, FileType::Named(_)) || ty.inner().into_iter().any(has_named_type)
}
