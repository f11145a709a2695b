//! Rust source for the classes, structs and enums that files describe.

use crate::UnrealFile;
use crate::describe::UNNAMED;
use crate::types::leaf;
use heck::{ToSnakeCase, ToUpperCamelCase};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use uobject_core::Name;
use uobject_core::reflect::{ReferenceKind, Scalar, is_member_name};
use uobject_core::support::without_member_guid;
use uobject_serialize::Document;
use uobject_serialize::support::{
    Definition, FileType, Members, Schema, changed_container, schema_of, unsuffixed,
};

const KEYWORDS: &str = "abstract as async await become box break const continue crate do dyn else enum extern false final fn for gen if impl in let \
    loop macro match mod move mut override priv pub ref return self static struct super trait true try type typeof unsafe unsized use virtual \
    where while yield";
/// A type of one of these names would hide what generated code, or a glob import of it, needs.
const TAKEN: &str = "Self Option Some None Result Ok Err Vec Box String Default Clone Debug BTreeMap BTreeSet Obj Object Name Text Guid SoftObj \
    WeakObj LazyObj SubclassOf InstancedStruct UClass UStruct UEnum Runtime Actor World Level Component SceneComponent Transform Function Package Value";

/// Hands out identifiers that differ even if case and underscores are ignored, as they are when a name is looked up.
#[derive(Default)]
struct Identifiers(BTreeSet<String>);

impl Identifiers {
    fn fresh(&mut self, cased: String, filler: &str, reserved: &str) -> String {
        let mut base: String = cased
            .chars()
            .filter(|&character| character.is_ascii_alphanumeric() || character == '_')
            .collect();
        if !base.starts_with(|first: char| first.is_ascii_alphabetic())
            || reserved.split_whitespace().any(|word| word == base)
        {
            base = format!("{filler}{}", base.trim_matches('_')).trim_end_matches('_').into();
        }
        let mut names =
            std::iter::once(base.clone()).chain((2..).map(|number| format!("{base}{number}")));
        names
            .find(|name| self.0.insert(name.replace('_', "").to_lowercase()))
            .expect("the numbers never end")
    }
}

struct Generator<'a> {
    schema: &'a Schema,
    types: BTreeMap<&'a Name, String>,
    /// The set or map for each struct of changes to one.
    containers: BTreeMap<&'a Name, String>,
    out: String,
}

/// The specifier that ties an item to its stored name.
fn naming(stored: &str) -> String {
    format!("{} = {stored:?}", if is_member_name(stored) { "name" } else { "alias" })
}

/// The specifiers that tie a class, struct or enum to its path.
fn path_naming(path: &str, ident: &str) -> String {
    match path.strip_prefix("/Script/").and_then(|rest| rest.split_once('.')) {
        Some((module, name)) if is_member_name(module) && is_member_name(name) => {
            format!("module = {module:?}, name = {name:?}")
        }
        _ => format!("module = \"Blueprints\", name = {ident:?}, alias = {path:?}"),
    }
}

impl Generator<'_> {
    fn is_ordered(&self, ty: &FileType) -> bool {
        match ty {
            FileType::Scalar(scalar) => !matches!(scalar, Scalar::F32 | Scalar::F64),
            FileType::Reference(..) => true,
            FileType::Named(key) => {
                matches!(self.schema.types.get(key), Some(Definition::Enum(variants)) if variants.iter().all(|variant| variant.1.is_empty()))
            }
            _ => false,
        }
    }

    /// `None` for flags, whose bits no file has. `holder` is the struct that the value is directly in.
    fn rust_type(&self, ty: &FileType, holder: Option<&Name>) -> Option<String> {
        let boxed = |inner: &FileType| self.rust_type(inner, None);
        Some(match ty {
            FileType::Scalar(scalar @ (Scalar::Name | Scalar::Text | Scalar::Guid)) => {
                format!("uobject::{scalar}")
            }
            FileType::Scalar(Scalar::Duration) => "std::time::Duration".into(),
            FileType::Scalar(Scalar::Path) => "std::path::PathBuf".into(),
            FileType::Scalar(scalar) => scalar.to_string(),
            FileType::Reference(ReferenceKind::Weak, _) => "uobject::WeakObj".into(),
            FileType::Reference(ReferenceKind::Soft | ReferenceKind::Class, _) => {
                "uobject::SoftObj".into()
            }
            FileType::Reference(ReferenceKind::Lazy, _) => "uobject::LazyObj".into(),
            FileType::Reference(..) => "Option<uobject::Obj>".into(),
            FileType::Named(key) if let Some(container) = self.containers.get(key) => {
                container.clone()
            }
            FileType::Named(key) if let Some(name) = key.strip_prefix("/Script/glam.") => {
                format!("uobject::glam::{name}")
            }
            FileType::Named(key) if holder.is_some_and(|holder| self.contains(key, holder)) => {
                format!("Option<Box<{}>>", self.types.get(key)?)
            }
            FileType::Named(key) => self.types.get(key)?.clone(),
            FileType::Tuple(members) => format!(
                "({})",
                members
                    .iter()
                    .map(|member| Some(self.rust_type(&member.1, holder)? + ", "))
                    .collect::<Option<String>>()?
            ),
            FileType::Option(inner) => Some(self.rust_type(inner, holder)?)
                .filter(|inner| inner.starts_with("Option<Box<"))
                .or_else(|| Some(format!("Option<{}>", self.rust_type(inner, holder)?)))?,
            FileType::Set(inner) if self.is_ordered(inner) => {
                format!("std::collections::BTreeSet<{}>", boxed(inner)?)
            }
            FileType::List(inner) | FileType::Set(inner) => format!("Vec<{}>", boxed(inner)?),
            FileType::Map(key, value) if self.is_ordered(key) => {
                format!("std::collections::BTreeMap<{}, {}>", boxed(key)?, boxed(value)?)
            }
            FileType::Map(key, value) => format!("Vec<({}, {})>", boxed(key)?, boxed(value)?),
            FileType::Instanced => "uobject::InstancedStruct".into(),
        })
    }

    /// Whether a value of `outer` has one of `wanted` in it, short of the heap.
    fn contains(&self, outer: &Name, wanted: &Name) -> bool {
        let (mut seen, start) = (BTreeSet::new(), FileType::Named(outer.clone()));
        let mut next = vec![&start];
        while let Some(ty) = next.pop() {
            match ty {
                FileType::Named(key) if key == wanted => return true,
                FileType::Named(key) if seen.insert(key) => next.extend(
                    self.schema
                        .types
                        .get(key)
                        .into_iter()
                        .flat_map(Definition::member_lists)
                        .flatten()
                        .map(|member| &member.1),
                ),
                FileType::Tuple(_) | FileType::Option(_) => next.extend(ty.inner()),
                _ => {}
            }
        }
        false
    }

    fn fields(
        &mut self,
        members: &Members,
        holder: Option<&Name>,
        (indent, visibility): (&str, &str),
        idents: &mut Identifiers,
    ) {
        for (stored, ty) in members.iter().filter(|member| {
            unsuffixed(&member.0) == member.0.as_str() && !member.0.starts_with('@')
        }) {
            let Some(rust_type) = self.rust_type(ty, holder) else {
                _ = writeln!(
                    self.out,
                    "{indent}// Left out, since no file has the bits of its flags: {stored:?}"
                );
                continue;
            };
            let plain = without_member_guid(stored);
            let plain = plain
                .strip_prefix('b')
                .filter(|rest| {
                    *ty == FileType::Scalar(Scalar::Bool) && rest.starts_with(char::is_uppercase)
                })
                .unwrap_or(plain);
            let ident = idents.fresh(plain.to_snake_case(), "the_", KEYWORDS);
            _ = writeln!(
                self.out,
                "{indent}#[uproperty(edit_anywhere, {})]\n{indent}{visibility}{ident}: {rust_type},",
                naming(stored)
            );
        }
    }

    fn definition(&mut self, key: &Name, definition: &Definition) {
        let Some(ident) = self.types.get(key).cloned() else { return };
        let path = path_naming(key, &ident);
        match definition {
            Definition::Struct { version, members } => {
                let version =
                    if *version > 0 { format!(", version = {version}") } else { String::new() };
                _ = writeln!(
                    self.out,
                    "\n#[derive(uobject::UStruct, Clone, Debug, Default)]\n#[ustruct({path}{version})]\npub struct {ident} {{"
                );
                self.fields(members, Some(key), ("    ", "pub "), &mut Identifiers::default());
            }
            Definition::Enum(variants) => {
                let order = if self.is_ordered(&FileType::Named(key.clone())) {
                    ", Copy, PartialEq, Eq, PartialOrd, Ord, Hash"
                } else {
                    ""
                };
                _ = writeln!(
                    self.out,
                    "\n#[derive(uobject::UEnum, Clone, Debug, Default{order})]\n#[uenum({path})]\npub enum {ident} {{"
                );
                let mut idents = Identifiers::default();
                if variants.first().is_none_or(|first| !first.1.is_empty()) {
                    _ = writeln!(
                        self.out,
                        "    #[default]\n    {},",
                        idents.fresh(UNNAMED.into(), "", "")
                    );
                } else {
                    self.out += "    #[default]\n";
                }
                for (stored, members) in variants {
                    _ = write!(
                        self.out,
                        "    #[uenum({})]\n    {}",
                        naming(stored),
                        idents.fresh(stored.to_upper_camel_case(), "The", "Self")
                    );
                    if !members.is_empty() {
                        self.out += " {\n";
                        self.fields(
                            members,
                            Some(key),
                            ("        ", ""),
                            &mut Identifiers::default(),
                        );
                        self.out += "    }";
                    }
                    self.out += ",\n";
                }
            }
            Definition::Flags => {}
        }
        self.out += "}\n";
    }
}

/// Files before 5.4 name a type without its module. Gives the type with one that each of those is merged into.
fn merge_duplicate_types(schema: &mut Schema) -> BTreeMap<Name, Name> {
    let is_bare = |key: &Name| key.split('.').next() == Some(crate::describe::MODULE);
    let (mut duplicates, mut merged) = (BTreeMap::new(), Schema::default());
    for (bare, definition) in schema.types.iter().filter(|entry| is_bare(entry.0)) {
        let mut whole = schema.types.iter().filter(|(key, other)| {
            !is_bare(key)
                && leaf(key) == leaf(bare)
                && std::mem::discriminant(*other) == std::mem::discriminant(definition)
        });
        if let (Some((whole, _)), None) = (whole.next(), whole.next()) {
            merged.types.insert(whole.clone(), definition.clone());
            duplicates.insert(bare.clone(), whole.clone());
        }
    }
    schema.absorb(&merged);
    duplicates
}

/// Rust source with a type for each class, struct and enum that the files have values of.
///
/// Files hold only what differs from the defaults, so the types lack the other properties and variants, and
/// start from zero. They are a beginning, to be completed by hand.
pub fn generate_classes(theirs: &[UnrealFile], ours: &[Document]) -> String {
    let mut schema = Schema::default();
    theirs
        .iter()
        .map(UnrealFile::document)
        .chain(ours)
        .for_each(|document| schema.absorb(schema_of(document)));
    let duplicates = merge_duplicate_types(&mut schema);
    // The library has these.
    let is_needed = |key: &Name| {
        let library = ["/Script/glam.", "/Script/CoreUObject.Transform", crate::data_table::PATH];
        !library.iter().any(|own| {
            key.strip_prefix(own).is_some_and(|rest| rest.is_empty() || own.ends_with('.'))
        }) && !crate::describe::is_shadowed(key)
            && !duplicates.contains_key(key)
    };
    let mut idents = Identifiers::default();
    let mut ident = |key: &Name| {
        idents.fresh(
            leaf(unsuffixed(key)).trim_end_matches("_C").to_upper_camel_case(),
            "Unreal",
            TAKEN,
        )
    };
    let classes: BTreeMap<_, _> = schema
        .classes
        .keys()
        .filter(|key| is_needed(key) && !key.contains('|'))
        .map(|key| (key, ident(key)))
        .collect();
    let mut types: BTreeMap<_, _> = schema
        .types
        .iter()
        .filter(|(key, definition)| {
            is_needed(key)
                && **definition != Definition::Flags
                && changed_container(definition).is_none()
        })
        .map(|(key, _)| (key, ident(key)))
        .collect();
    types.extend(
        schema
            .types
            .keys()
            .filter(|key| *key == "/Script/CoreUObject.Transform")
            .map(|key| (key, "uobject::world::Transform".into())),
    );
    let of_twins: Vec<_> = duplicates
        .iter()
        .filter_map(|(bare, whole)| Some((bare, types.get(whole)?.clone())))
        .collect();
    types.extend(of_twins);
    let own_types: Vec<_> = schema.types.iter().filter(|(key, _)| is_needed(key)).collect();
    let mut generator = Generator {
        schema: &schema,
        types,
        containers: BTreeMap::new(),
        out: "// Made by `uobject codegen`, from the values that the files have.\n".into(),
    };
    for (key, container) in schema
        .types
        .iter()
        .filter_map(|(key, definition)| Some((key, changed_container(definition)?)))
    {
        generator
            .containers
            .extend(generator.rust_type(container, None).map(|container| (key, container)));
    }
    let parents: BTreeMap<_, _> = theirs.iter().flat_map(|file| &file.foreign.parents).collect();
    let ancestors = |class: &Name| {
        std::iter::successors(parents.get(class).copied(), |class| parents.get(class).copied())
            .take(parents.len() + 1)
            .collect::<Vec<_>>()
    };
    for (&key, ident) in &classes {
        let above =
            Some(ancestors(key)).filter(|above| above.len() <= parents.len()).unwrap_or_default();
        let is_table = above.iter().any(|above| **above == crate::data_table::PATH);
        let base = above
            .iter()
            .find_map(|above| classes.get(above).map(String::as_str))
            .or(is_table.then_some("uobject::unreal::DataTable"));
        let mut own = schema.classes[key].properties.clone();
        let mut idents = Identifiers::default();
        let inherited = above
            .iter()
            .filter_map(|above| schema.classes.get(above))
            .flat_map(|above| &above.properties)
            .map(|property| property.0.as_str());
        let inherited: BTreeSet<Name> = inherited
            .chain(if is_table { &crate::data_table::PROPERTIES[..] } else { &[] }.iter().copied())
            .map(Name::new)
            .collect();
        own.retain(|property| !inherited.contains(&property.0));
        _ = writeln!(
            generator.out,
            "\n#[derive(uobject::UClass)]\n#[uclass({})]\npub struct {ident} {{",
            path_naming(key, ident)
        );
        if let Some(base) = base {
            _ = writeln!(
                generator.out,
                "    #[uclass(base)]\n    pub {}: {base},",
                idents.fresh("base".into(), "", "")
            );
        }
        generator.fields(&own, None, ("    ", "pub "), &mut idents);
        generator.out += "}\n";
    }
    own_types.into_iter().for_each(|(key, definition)| generator.definition(key, definition));
    generator.out
}
