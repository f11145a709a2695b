//! Classes that are made from a file's own description, where the program has none.

use super::linked::Linked;
use crate::definitions::{classes_named_in, properties_named_in, scalar_type};
use crate::format::{ClassSchema, Definition, FileType, Members, Schema, unsuffixed};
use std::collections::BTreeMap;
use uobject_core::internal::is_member_name;
use uobject_core::reflect::{Field, Meta, Type, Variant};
use uobject_core::{
    ClassBuilder, ClassFlags, InstancedStruct, Name, Object, PropertyFlags, Result, Runtime,
};

const DEEPEST: usize = 32;
/// Of one type with all that is directly inside it. Structs that nest could otherwise double it at each level.
const LARGEST_TYPE: usize = 1 << 16;

/// All that the files so far have said of the stand-ins. Each may know only some of the members.
#[derive(Default)]
struct Known(Schema);

/// Says whether any were new.
fn add_members(own: &mut Members, theirs: &Members) -> bool {
    let names: foldhash::HashSet<_> = own.iter().map(|member| member.0.clone()).collect();
    own.extend(theirs.iter().filter(|member| !names.contains(&member.0)).cloned());
    own.len() > names.len()
}

fn add_definition(own: &mut Definition, theirs: &Definition) -> bool {
    match (own, theirs) {
        (Definition::Struct { members, .. }, Definition::Struct { members: theirs, .. }) => {
            add_members(members, theirs)
        }
        (Definition::Enum(variants), Definition::Enum(theirs)) => {
            let names: foldhash::HashSet<_> =
                variants.iter().map(|variant| variant.0.clone()).collect();
            variants.extend(theirs.iter().filter(|variant| !names.contains(&variant.0)).cloned());
            variants.len() > names.len()
        }
        _ => false,
    }
}

/// What no run-time type can stand for is left out, and so kept as a value without a place: flags,
/// and a type inside itself.
struct Types<'a> {
    schema: &'a Schema,
    made: BTreeMap<Name, Option<Type>>,
    depth: usize,
}

impl Types<'_> {
    fn fields(&mut self, rt: &mut Runtime, members: &Members) -> Vec<Field> {
        let members = members.iter().filter(|member| is_member_name(&member.0));
        members.filter_map(|(name, ty)| Some(Field::new(name, self.of(rt, ty)?))).collect()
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
        let (path, definition) =
            (unsuffixed(key), self.schema.types.get(key).filter(|_| self.depth < DEEPEST)?);
        self.made.insert(key.clone(), None);
        self.depth += 1;
        let made = match (rt.find_type(path).ok().filter(Type::is_native), definition) {
            (Some(native), _) => Some(native),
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
        let made = made.filter(|made| {
            made.size() <= LARGEST_TYPE && made.value_count(LARGEST_TYPE) < LARGEST_TYPE
        });
        self.depth -= 1;
        if let Some(made) = made.clone().filter(|made| !made.is_native() && key == path) {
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
        let Some(schema) = linked.schema.classes.get(&stored.key).filter(|_| !class.is_masked)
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

pub(super) fn define(rt: &mut Runtime, batch: &mut [Linked]) -> Result<()> {
    let defined: foldhash::HashSet<Name> = batch
        .iter()
        .flat_map(|linked| linked.file.summary.definitions.keys())
        .map(Name::from)
        .collect();
    let mut schema = rt.extensions.get_mut::<Known>().0.clone();
    let (mut types_grew, mut outdated) = (false, BTreeMap::new());
    for (key, theirs) in batch.iter().flat_map(|linked| &linked.schema.types) {
        types_grew |= add_definition(
            schema.types.entry(key.clone()).or_insert_with(|| theirs.clone()),
            theirs,
        );
    }
    for (path, theirs) in
        batch.iter().flat_map(classes_needed).filter(|needed| !defined.contains(&needed.0))
    {
        let class = rt.find_class(&path).ok();
        if class.is_none_or(|class| rt[class].flags().contains(ClassFlags::STAND_IN)) {
            let own = schema.classes.entry(path.clone()).or_insert_with(|| theirs.clone());
            if add_members(&mut own.properties, &theirs.properties) || types_grew || class.is_none()
            {
                outdated.insert(path, class.is_some());
            }
        }
    }
    let mut types = Types { schema: &schema, made: BTreeMap::new(), depth: 0 };
    // An instanced struct names its type only in its value.
    batch
        .iter()
        .flat_map(|linked| linked.schema.types.keys())
        .for_each(|key| _ = types.named(rt, key));
    for (path, exists) in outdated {
        let ClassSchema { versions, properties } = &schema.classes[&path];
        let version = versions
            .iter()
            .filter(|version| version.0 == path)
            .map(|version| Meta::Version(version.1));
        let class = ClassBuilder::new(&path, rt.class::<Object>()).flags(ClassFlags::STAND_IN);
        let fields = types
            .fields(rt, properties)
            .into_iter()
            .map(|field| field.with_flags(PropertyFlags::EDIT_ANYWHERE));
        let class = version.fold(fields.fold(class, ClassBuilder::property), ClassBuilder::meta);
        if exists { rt.redefine_class(class) } else { rt.define_class(class) }?;
    }
    let old = std::mem::replace(&mut rt.extensions.get_mut::<Known>().0, schema);
    rt.on_rollback(|rt| rt.extensions.get_mut::<Known>().0 = old);
    for linked in batch {
        (0..linked.classes.len()).for_each(|class| linked.resolve_class(rt, class));
    }
    Ok(())
}
