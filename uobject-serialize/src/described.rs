//! A program's classes as a file, for tools that do not have the program.
//!
//! It is an ini file with a section for each class. That holds the class's definition, and each
//! value of its default object and of the objects inside that.

use crate::codec::versions_of;
use crate::definitions::{
    ClassRecipe, FieldRecipe, MetaRecipe, TypeRecipe, build_fields, describe_meta, describe_type,
};
use crate::format::{Definition, PackageFile, unsuffixed};
use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;
use uobject_config::support::{IniLayer, decode};
use uobject_core::extension::{ObjectView, Plugin};
use uobject_core::reflect::{Field, Kind, OwnedValue, Type, ValueMut, ValueRef, find_native_type};
use uobject_core::{
    Class, ClassBuilder, ClassFlags, Error, Name, ObjectFlags, PropertyFlags, Result, Runtime,
    Value, bail, error,
};

const HEAD: &str =
    "; The classes of a program, for the `uobject` command. The program writes this file.\n";
const DEFINITION: &str = "(definition)";
/// The section of the structs that a value may hold, and of the members that no run-time type can stand for.
const TYPES: &str = "Types";

/// What a runtime knows of the classes that it has from a file.
#[derive(Default)]
struct Described {
    classes: BTreeSet<Name>,
    left_out: BTreeSet<Name>,
}

impl Plugin for Described {}

struct Describer<'a> {
    rt: &'a Runtime,
    /// The types that are being described, each inside the one before.
    open: Vec<&'a Type>,
    left_out: BTreeSet<Name>,
}

impl<'a> Describer<'a> {
    /// `defaults` is a value that has these members.
    fn fields(&mut self, fields: &'a [Field], defaults: Option<ValueRef<'_>>) -> Vec<FieldRecipe> {
        let mut all = Vec::new();
        for (position, field) in fields.iter().enumerate() {
            let Some(ty) = self.ty(field.ty()) else {
                self.left_out.insert(field.name().clone());
                continue;
            };
            let mut meta = describe_meta(self.rt, field.metadata());
            meta.retain(|it| {
                !matches!(it, MetaRecipe::ReplicatedUsing(_) | MetaRecipe::ReplicatedIf(_))
            });
            if let Some(default) = defaults.and_then(|it| it.member_at(position)) {
                meta.retain(|it| !matches!(it, MetaRecipe::Default(_)));
                meta.push(MetaRecipe::Default(self.rt.to_literal(&default.to_value())));
            }
            all.push(FieldRecipe {
                name: field.name().to_string(),
                ty,
                flags: field.flags().bits(),
                meta,
            });
        }
        all
    }

    /// `None` for a type inside itself.
    fn ty(&mut self, ty: &'a Type) -> Option<TypeRecipe> {
        if self.open.iter().any(|it| it.is_same(ty)) {
            return None;
        }
        self.open.push(ty);
        let path = ty.path().map(Name::to_string).unwrap_or_default();
        let recipe = (|| {
            Some(match ty.kind() {
                Kind::Struct(own) => {
                    let fields =
                        self.fields(own.fields(), Some(OwnedValue::default_of(ty).as_ref()));
                    TypeRecipe::Versioned(ty.metadata().version(), path, fields)
                }
                Kind::Enum(own) => TypeRecipe::Enum(
                    path,
                    own.variants()
                        .iter()
                        .map(|it| (it.name().to_string(), self.fields(it.fields(), None)))
                        .collect(),
                ),
                Kind::Flags(own) => TypeRecipe::Flags(
                    path,
                    own.flags().into_iter().map(|it| (it.0.into(), it.1)).collect(),
                ),
                Kind::Tuple(own) => TypeRecipe::Tuple(
                    own.fields().iter().map(|it| self.ty(it.ty())).collect::<Option<_>>()?,
                ),
                Kind::Option(inner) => TypeRecipe::Option(self.ty(inner.ty())?.into()),
                Kind::List(inner) | Kind::Array(inner, _) => {
                    TypeRecipe::List(self.ty(inner.ty())?.into())
                }
                Kind::Set(inner) => TypeRecipe::Set(self.ty(inner.ty())?.into()),
                Kind::Map(key, value) => {
                    TypeRecipe::Map(self.ty(key.ty())?.into(), self.ty(value.ty())?.into())
                }
                Kind::Boxed(inner) | Kind::Proxy(inner) => self.ty(inner.ty())?,
                _ => match describe_type(self.rt, ty).ok()? {
                    // Interfaces are not described, so any object will do for one.
                    TypeRecipe::Reference(kind, class)
                        if self
                            .rt
                            .find_class(&class)
                            .is_ok_and(|it| is_interface(&self.rt[it])) =>
                    {
                        TypeRecipe::Reference(kind, "/Script/CoreUObject.Object".into())
                    }
                    recipe => recipe,
                },
            })
        })();
        self.open.pop();
        recipe
    }

    fn class(&mut self, class: &'a Class) -> ClassRecipe {
        let rt = self.rt;
        let parent = class.parent().map(|it| rt.view(rt[it].default_object()));
        let is_own = |part: &ObjectView<'_>| {
            part.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT)
                && parent.is_none_or(|it| it.find_inner(part.name()).is_none())
        };
        let parts = rt.view(class.default_object()).inners().filter(is_own);
        ClassRecipe {
            parent: parent.map(|it| it.class().path().to_string()).unwrap_or_default(),
            flags: class.flags().bits(),
            config_category: class.config_category().to_string(),
            meta: describe_meta(rt, class.metadata()),
            properties: self.fields(class.own_properties(), None),
            subobjects: parts
                .map(|it| (it.name().to_string(), it.class().path().to_string()))
                .collect(),
            subobject_aliases: Vec::new(),
        }
    }
}

fn is_interface(class: &Class) -> bool {
    class.flags().contains(ClassFlags::INTERFACE)
}

/// The text that describes the program's own classes.
pub fn export_classes(rt: &Runtime) -> String {
    let (mut out, mut describer) =
        (String::from(HEAD), Describer { rt, open: Vec::new(), left_out: BTreeSet::new() });
    let mut classes: Vec<_> = rt
        .classes()
        .filter(|it| it.is_native() && it.parent().is_some() && !is_interface(it))
        .collect();
    classes.sort_by_key(|it| it.path());
    for class in classes {
        let default = rt.view(class.default_object());
        _ = writeln!(
            out,
            "\n[{}]\n{DEFINITION}={}",
            class.path(),
            rt.to_literal(&Value::of(&describer.class(class)))
        );
        for object in [default].into_iter().chain(default.descendants()) {
            let (plan, inside) =
                (object.class().plan(), object.path()[default.path().len()..].to_owned());
            for leaf in plan
                .all()
                .iter()
                .filter(|&it| !plan.leaves()[it].flags().contains(PropertyFlags::TRANSIENT))
            {
                _ = writeln!(
                    out,
                    "{inside}:{}={}",
                    plan.path_of(leaf),
                    rt.to_literal(&object.properties().leaf(leaf).to_value())
                );
            }
        }
    }
    _ = writeln!(out, "\n[{TYPES}]");
    let mut types = rt.struct_types();
    types.sort_by_key(|it| it.path());
    for recipe in types
        .into_iter()
        .filter(|it| it.is_native())
        .filter_map(|it| describer.ty(it))
        .collect::<Vec<_>>()
    {
        _ = writeln!(out, "+Struct={}", rt.to_literal(&Value::of(&recipe)));
    }
    describer.left_out.iter().for_each(|it| _ = writeln!(out, "+LeftOut={it}"));
    out
}

fn define(rt: &mut Runtime, path: &str, mut recipe: ClassRecipe) -> Result<()> {
    let builder = ClassBuilder::new(path, rt.find_class(&recipe.parent)?)
        .config_category(recipe.config_category);
    let mut builder = builder.flags(ClassFlags::from_bits_retain(recipe.flags));
    builder =
        recipe.meta.drain(..).filter_map(|it| it.build(rt, None)).fold(builder, ClassBuilder::meta);
    builder = build_fields(rt, recipe.properties, None)?
        .into_iter()
        .fold(builder, ClassBuilder::property);
    for (name, class) in recipe.subobjects {
        builder = builder.subobject_without_property(name, rt.find_class(&class)?);
    }
    rt.define_class(builder).map(drop)
}

/// Defines the classes of a file from [`export_classes`], apart from those that the runtime has.
pub fn import_classes(rt: &mut Runtime, file: &Path, bytes: &[u8]) -> Result<()> {
    let ini = IniLayer::parse(file, &decode(bytes).map_err(|it| it.in_file(file))?.text);
    ini.problems.first().cloned().map_or(Ok(()), Err)?;
    let place = |error: Error, line: usize| {
        error.while_doing("export the classes again").in_file(file).at_line(line + 1)
    };
    let (types, mut blocks): (Vec<_>, Vec<_>) =
        ini.blocks.iter().partition(|it| it.section == TYPES);
    if types.is_empty() {
        return Err(error!(Syntax, "this is not a whole file of exported classes").in_file(file));
    }
    blocks.retain(|it| rt.find_class(&it.section).is_err());
    rt.atomically(|rt| {
        let mut left_out = BTreeSet::new();
        for line in types.iter().flat_map(|it| &it.lines) {
            let mut recipe = TypeRecipe::default();
            match line.key == "LeftOut" {
                true => _ = left_out.insert(Name::new(&line.value)),
                false => {
                    _ = rt
                        .import_literal_in_memory(ValueMut::new(&mut recipe), &line.value)
                        .and_then(|()| recipe.build(rt, None))
                        .map_err(|it| place(it, line.span.start))?
                }
            }
        }
        let mut waiting = Vec::new();
        for block in &blocks {
            let (mut recipe, text) = (
                ClassRecipe::default(),
                block.lines.iter().find(|it| it.key == DEFINITION).map_or("", |it| &it.value),
            );
            rt.import_literal_in_memory(ValueMut::new(&mut recipe), text)
                .map_err(|it| place(it, block.header))?;
            waiting.push((block, recipe));
        }
        // A class comes after its parent and the classes of its parts. If none is ready, defining one says what is missing.
        while !waiting.is_empty() {
            let is_ready = |it: &ClassRecipe| {
                it.subobjects
                    .iter()
                    .map(|it| &it.1)
                    .chain([&it.parent])
                    .all(|it| rt.find_class(it).is_ok())
            };
            let (block, recipe) =
                waiting.remove(waiting.iter().position(|it| is_ready(&it.1)).unwrap_or_default());
            define(rt, &block.section, recipe).map_err(|it| place(it, block.header))?;
        }
        for block in &blocks {
            let default = rt.view(rt[rt.find_class(&block.section)?].default_object()).path();
            for (line, (inside, path)) in
                block.lines.iter().filter_map(|it| Some((it, it.key.rsplit_once(':')?)))
            {
                // A member that is left out has no place, and an asset may be gone.
                _ = rt
                    .find_path(&format!("{default}{inside}"))
                    .and_then(|object| rt.import_text(object, path, &line.value));
            }
        }
        *rt.plugin_mut() =
            Described { classes: blocks.iter().map(|it| it.section.clone()).collect(), left_out };
        Ok(())
    })
}

/// Whether the runtime has classes from a file, and so lacks their code.
pub fn has_imported_classes(rt: &Runtime) -> bool {
    rt.plugin::<Described>().is_some()
}

/// Whether a value has no place only because the classes are from a file.
pub fn is_left_out_of_import(rt: &Runtime, unplaced: &Error) -> bool {
    let mut names = unplaced.property().into_iter().flat_map(|it| it.split(['.', '[']));
    rt.plugin::<Described>().is_some_and(|own| {
        names.any(|it| {
            it.starts_with(crate::kept::ARCHIVED) || own.left_out.contains(&Name::new(it))
        })
    })
}

/// Saving an old file with a class's new version would keep its migration from ever running.
pub(crate) fn require_no_migration(rt: &Runtime, file: &PackageFile) -> Result<()> {
    let Some(described) = rt.plugin::<Described>() else { return Ok(()) };
    let classes = file
        .schema
        .classes
        .iter()
        .filter_map(|(key, stored)| Some((rt.find_class(unsuffixed(key)).ok()?, stored)));
    let mut older = classes.flat_map(|(class, stored)| {
        let is_newer = |(path, version): &(Name, u32)| {
            !stored.versions.iter().any(|it| it.0 == *path && it.1 >= *version)
        };
        versions_of(rt, &rt[class])
            .into_iter()
            .filter(move |it| described.classes.contains(&it.0) && is_newer(it))
            .map(|it| it.0)
    });
    let is_older =
        |(key, stored): &(&Name, &Definition)| match (stored, rt.find_type(unsuffixed(key))) {
            (Definition::Struct { version, .. }, Ok(own)) => {
                find_native_type(unsuffixed(key)).is_err() && own.metadata().version() > *version
            }
            _ => false,
        };
    if let Some(path) =
        older.next().or_else(|| file.schema.types.iter().find(is_older).map(|it| it.0.clone()))
    {
        bail!(
            Unsupported,
            "it has an older version of `{path}`, which only the program can migrate: save it there first"
        );
    }
    Ok(())
}
