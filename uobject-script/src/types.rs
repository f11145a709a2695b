//! The types and specifiers that a Blueprint writes, as the runtime's.

use crate::syntax::{Head, TypeName};
use uobject_core::internal::{Item, Literal, Shape};
use uobject_core::reflect::{Meta, ReferenceKind, Type};
use uobject_core::{
    FunctionFlags, InstancedStruct, Name, PropertyFlags, Result, Runtime, bail, error,
};
use uobject_serialize::internal::{read_source, scalar_type};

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
    if is_blueprint && rt.find_class(name).is_err() && read_source(rt, package)?.is_some() {
        return Ok(class_path(package).into());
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

const FLAGS: [(&str, PropertyFlags); 19] = {
    use PropertyFlags as P;
    const VISIBLE: P = P::VISIBLE_DEFAULTS.union(P::VISIBLE_INSTANCE);
    [
        ("transient", P::TRANSIENT),
        ("duplicate_transient", P::DUPLICATE_TRANSIENT),
        ("instanced", P::INSTANCED),
        ("config", P::CONFIG),
        ("global_config", P::CONFIG.union(P::GLOBAL_CONFIG)),
        ("save_game", P::SAVE_GAME),
        ("deprecated", P::DEPRECATED),
        ("edit_anywhere", VISIBLE.union(P::EDIT_DEFAULTS).union(P::EDIT_INSTANCE)),
        ("edit_defaults_only", P::VISIBLE_DEFAULTS.union(P::EDIT_DEFAULTS)),
        ("edit_instance_only", P::VISIBLE_INSTANCE.union(P::EDIT_INSTANCE)),
        ("visible_anywhere", VISIBLE),
        ("visible_defaults_only", P::VISIBLE_DEFAULTS),
        ("visible_instance_only", P::VISIBLE_INSTANCE),
        ("replicated", P::REPLICATED),
        ("initial_only", P::REPLICATED.union(P::INITIAL_ONLY)),
        ("owner_only", P::REPLICATED.union(P::OWNER_ONLY)),
        ("skip_owner", P::REPLICATED.union(P::SKIP_OWNER)),
        ("blueprint_read_only", P::BLUEPRINT_READ),
        ("blueprint_read_write", P::BLUEPRINT_READ.union(P::BLUEPRINT_WRITE)),
    ]
};

const FUNCTION_FLAGS: [(&str, FunctionFlags); 7] = [
    ("server", FunctionFlags::SERVER),
    ("client", FunctionFlags::CLIENT),
    ("multicast", FunctionFlags::MULTICAST),
    ("reliable", FunctionFlags::RELIABLE),
    ("unreliable", FunctionFlags::empty()),
    ("exec", FunctionFlags::EXEC),
    ("call_in_editor", FunctionFlags::CALL_IN_EDITOR),
];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Declared {
    Class,
    Variable,
    Function,
}

#[derive(Default)]
pub(crate) struct Specifiers {
    pub(crate) property: PropertyFlags,
    pub(crate) function: FunctionFlags,
    pub(crate) meta: Vec<Meta>,
}

fn bound(item: &Item<'_>) -> Option<Meta> {
    let number = item.value.text().parse().ok().filter(|number: &f64| !number.is_nan())?;
    match item.key.as_deref()? {
        "min" => Some(Meta::ClampMin(number)),
        "max" => Some(Meta::ClampMax(number)),
        _ => None,
    }
}

/// The docs and specifiers of a declaration.
pub(crate) fn specifiers(head: &Head, declared: Declared) -> Result<Specifiers> {
    let (is_variable, is_function, mut function) =
        (declared == Declared::Variable, declared == Declared::Function, FunctionFlags::empty());
    let (mut flags, mut meta) = (PropertyFlags::empty(), Vec::new());
    meta.extend((!head.docs.is_empty()).then(|| Meta::Tooltip(head.docs.as_str().into())));
    let text = format!("({})", head.specifiers.as_deref().unwrap_or_default());
    let Shape::Group(_, items) = Literal::parse(&text)?.shape else {
        unreachable!("it is in parentheses")
    };
    let allowed = if is_variable { &FLAGS[..] } else { &[] };
    for Item { key, value } in &items {
        match (key.as_deref().map(str::to_ascii_lowercase).as_deref(), &value.shape) {
            (Some("category"), _) => meta.push(Meta::Category(value.text().into())),
            (Some(key @ ("replicated_using" | "replicated_if")), _) if is_variable => {
                let variant =
                    if key == "replicated_if" { Meta::ReplicatedIf } else { Meta::ReplicatedUsing };
                meta.push(variant(value.text().into()));
                flags |= PropertyFlags::REPLICATED;
            }
            (Some("quantize"), _) if is_variable && let Ok(step) = value.text().parse() => {
                meta.push(Meta::Quantize(step))
            }
            (Some("validate"), _) if is_function => meta.push(Meta::Validate(value.text().into())),
            (None, _)
                if is_function
                    && let Some(flag) = FUNCTION_FLAGS
                        .iter()
                        .find(|flag| flag.0.eq_ignore_ascii_case(value.raw)) =>
            {
                function |= flag.1
            }
            (Some(key @ "edit_condition"), _) if is_variable => {
                meta.push(Meta::Custom(key.into(), value.text().into()))
            }
            (Some("alias"), _) => meta.push(Meta::Alias(value.text().into())),
            (None, Shape::Group("meta", entries)) => {
                meta.extend(entries.iter().map(|entry| match &entry.key {
                    Some(key) => Meta::Custom(key.into(), entry.value.text().into()),
                    None => Meta::Custom(entry.value.text().into(), "true".into()),
                }))
            }
            (None, Shape::Group("clamp", bounds)) if is_variable => {
                let bounds = bounds.iter().map(bound).collect::<Option<Vec<_>>>();
                meta.extend(
                    bounds.ok_or_else(|| error!(Syntax, "write `clamp(min = 0, max = 9)`"))?,
                );
            }
            (None, _)
                if let Some(flag) =
                    allowed.iter().find(|flag| flag.0.eq_ignore_ascii_case(value.raw)) =>
            {
                flags |= flag.1
            }
            _ => {
                let name = key.as_deref().unwrap_or(value.raw);
                let known = allowed.iter().map(|flag| flag.0).chain(["category", "alias", "meta"]);
                return Err(error!(Syntax, "`{name}` is not a specifier here").suggest(name, known));
            }
        }
    }
    if !flags.contains(PropertyFlags::BLUEPRINT_READ) {
        flags |= PropertyFlags::BLUEPRINT_READ | PropertyFlags::BLUEPRINT_WRITE;
    }
    Ok(Specifiers { property: flags, function, meta })
}
