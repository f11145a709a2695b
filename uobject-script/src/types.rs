//! The types that a Blueprint writes, as the runtime's.

use crate::syntax::TypeName;
use uobject_core::reflect::{ReferenceKind, Type};
use uobject_core::{InstancedStruct, Name, Result, Runtime, bail};
use uobject_serialize::support::{present_path, read_source, scalar_type};

const REFERENCES: [(&str, ReferenceKind); 5] = [
    ("Obj", ReferenceKind::Element),
    ("WeakObj", ReferenceKind::Weak),
    ("SoftObj", ReferenceKind::Soft),
    ("LazyObj", ReferenceKind::Lazy),
    ("SubclassOf", ReferenceKind::Class),
];

/// `/Game/Goblin.Goblin_C` for `/Game/Goblin`.
pub(crate) fn class_path(package: &str) -> String {
    format!("{package}.{}_C", package.rsplit('/').next().unwrap_or(package))
}

/// A Blueprint is not loaded for this, so that two can name each other.
fn path_of_class(rt: &mut Runtime, name: &str) -> Result<Name> {
    let package = name.split('.').next().unwrap_or(name);
    let is_blueprint = name == package || class_path(package).eq_ignore_ascii_case(name);
    if is_blueprint
        && rt.find_class(name).is_err()
        && let Some(package) = present_path(rt, package)?
        && read_source(rt, &package)?.is_some()
    {
        return Ok(class_path(&package).into());
    }
    rt.load_class(name).map(|class| rt[class].path().clone())
}

pub(crate) fn resolve(rt: &mut Runtime, TypeName { name, arguments }: &TypeName) -> Result<Type> {
    let all = |rt: &mut Runtime, types: &[TypeName]| {
        types.iter().map(|ty| resolve(rt, ty)).collect::<Result<Vec<_>>>()
    };
    Ok(match (name.as_str(), &arguments[..]) {
        (_, [] | [_]) if let Some((_, kind)) = REFERENCES.iter().find(|known| known.0 == name) => {
            Type::new_reference(
                *kind,
                &path_of_class(rt, arguments.first().map_or("Object", |class| &class.name))?,
            )
        }
        ("", []) => Type::of::<()>(),
        ("", members) => Type::new_tuple(all(rt, members)?)?,
        ("Option", [inner]) => Type::new_option(resolve(rt, inner)?),
        ("Vec", [element]) => Type::new_list(resolve(rt, element)?),
        ("Set", [element]) => Type::new_set(resolve(rt, element)?),
        ("Map", [key, value]) => Type::new_map(resolve(rt, key)?, resolve(rt, value)?),
        ("DynamicMulticast", [signature]) if signature.name == "fn" => {
            Type::new_multicast(all(rt, &signature.arguments)?)
        }
        ("GameplayTag", []) => Type::of::<uobject_core::GameplayTag>(),
        ("GameplayTags", []) => Type::of::<uobject_core::GameplayTags>(),
        ("InstancedStruct", []) => Type::of::<InstancedStruct>(),
        (_, []) if rt.find_class(name).is_ok() && rt.find_type(name).is_err() => {
            bail!(TypeMismatch, "`{name}` is a class: write `Option<Obj<{name}>>`")
        }
        (_, []) => {
            scalar_type(name).map_or_else(|| rt.find_type(name), Ok).map_err(|error| match error
                .suggestion()
            {
                Some(_) => error,
                None => error.suggest(
                    name,
                    [
                        "bool", "i32", "i64", "u32", "f32", "f64", "String", "Name", "Text",
                        "Duration",
                    ],
                ),
            })?
        }
        _ => bail!(
            Syntax,
            "`{name}<…>` is not a type: write `Option<T>`, `Vec<T>`, `Set<T>`, `Map<K, V>`, `Obj<Class>` or `DynamicMulticast<fn(…)>`"
        ),
    })
}

/// Whether writing a value of it could bind a function that scripts may not call.
pub(crate) fn holds_delegates(ty: &Type) -> bool {
    ty.contains(&|part| part.delegate_parameters().is_some())
}
