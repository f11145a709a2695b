//! What stands in `#[…]` before a declaration.

use crate::syntax::Head;
use uobject_core::reflect::{Item, Literal, Meta, Shape};
use uobject_core::{FunctionFlags, PropertyFlags, Result, bail, error};

const FLAGS: [(&str, PropertyFlags); 20] = {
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
        ("searchable", P::SEARCHABLE),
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

const FUNCTION_FLAGS: [(&str, FunctionFlags); 8] = [
    ("predicted", FunctionFlags::PREDICTED),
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

/// Refuses the pairs whose flags would blend into something that neither says.
fn require_compatible(items: &[Item<'_>]) -> Result<()> {
    const FAMILIES: [&[&str]; 3] =
        [&["edit_", "visible_"], &["blueprint_read_"], &["reliable", "unreliable"]];
    let words = items.iter().filter(|item| item.key.is_none());
    let words: Vec<_> = words.map(|item| item.value.raw.to_ascii_lowercase()).collect();
    for family in FAMILIES {
        let mut given =
            words.iter().filter(|word| family.iter().any(|start| word.starts_with(start)));
        if let (Some(first), Some(second)) = (given.next(), given.next()) {
            bail!(Syntax, "`{second}` conflicts with `{first}`; remove one");
        }
    }
    let has = |wanted: &str| words.iter().any(|word| word == wanted);
    if has("unreliable") && !["server", "client", "multicast"].into_iter().any(has) {
        bail!(Syntax, "a remote function is one of `server`, `client` and `multicast`");
    }
    Ok(())
}

/// The docs and specifiers of a declaration.
pub(crate) fn read(head: &Head, declared: Declared) -> Result<Specifiers> {
    let (is_variable, is_function, mut function) =
        (declared == Declared::Variable, declared == Declared::Function, FunctionFlags::empty());
    let (mut flags, mut meta) = (PropertyFlags::empty(), Vec::new());
    meta.extend((!head.docs.is_empty()).then(|| Meta::Tooltip(head.docs.as_str().into())));
    let text = format!("({})", head.specifiers.as_deref().unwrap_or_default());
    let Shape::Group(_, items) = Literal::parse(&text)?.shape else {
        unreachable!("it is in parentheses")
    };
    require_compatible(&items)?;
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
            (Some("quantize"), _) if is_variable => {
                let step = value.text().parse();
                meta.push(Meta::Quantize(
                    step.map_err(|_| error!(Syntax, "write `quantize = 0.01`"))?,
                ))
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
                let of_function = FUNCTION_FLAGS.iter().map(|flag| flag.0).filter(|_| is_function);
                let known = allowed
                    .iter()
                    .map(|flag| flag.0)
                    .chain(of_function)
                    .chain(["category", "alias", "meta"]);
                return Err(error!(Syntax, "`{name}` is not a specifier here").suggest(name, known));
            }
        }
    }
    if !flags.contains(PropertyFlags::BLUEPRINT_READ) {
        flags |= PropertyFlags::BLUEPRINT_READ | PropertyFlags::BLUEPRINT_WRITE;
    }
    Ok(Specifiers { property: flags, function, meta })
}
