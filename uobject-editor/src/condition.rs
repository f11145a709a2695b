//! Evaluates an `edit_condition`: comparisons of sibling properties, joined by `&&` and `||`.

use std::cmp::Ordering;
use uobject_core::reflect::{OwnedValue, ValueRef, View};
use uobject_core::{Result, Runtime, bail, error};

type Test = fn(Ordering) -> bool;

/// The longer ones first, since the shorter ones start them.
const COMPARISONS: [(&str, Test); 6] = [
    ("==", Ordering::is_eq),
    ("!=", Ordering::is_ne),
    ("<=", Ordering::is_le),
    (">=", Ordering::is_ge),
    ("<", Ordering::is_lt),
    (">", Ordering::is_gt),
];

/// Splits at each `operator` that is outside quotes.
fn split<'a>(text: &'a str, operator: &str) -> Vec<&'a str> {
    let (mut parts, mut start, mut is_quoted, mut is_escaped) = (Vec::new(), 0, false, false);
    for (position, character) in text.char_indices() {
        if !is_quoted && position >= start && text[position..].starts_with(operator) {
            parts.push(&text[start..position]);
            start = position + operator.len();
        }
        is_quoted ^= character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
    }
    parts.push(&text[start..]);
    parts
}

pub(crate) fn holds<'v>(
    rt: &Runtime,
    condition: &str,
    sibling: &dyn Fn(&str) -> Option<ValueRef<'v>>,
) -> Result<bool> {
    let mut any = false;
    for alternative in split(condition, "||") {
        let clauses = split(alternative, "&&")
            .into_iter()
            .map(|clause| clause_holds(rt, clause.trim(), sibling));
        any |= clauses.collect::<Result<Vec<_>>>()?.into_iter().all(|holds| holds);
    }
    Ok(any)
}

fn clause_holds<'v>(
    rt: &Runtime,
    clause: &str,
    sibling: &dyn Fn(&str) -> Option<ValueRef<'v>>,
) -> Result<bool> {
    let value = |name: &str| {
        sibling(name.trim()).ok_or_else(|| {
            error!(UnknownProperty, "there is no property `{}` beside it", name.trim())
        })
    };
    for (operator, test) in COMPARISONS {
        let [name, literal] = split(clause, operator)[..] else { continue };
        let value = value(name)?;
        // A variant is named without its data.
        if let View::Enum(own) = value.view()
            && let uobject_core::reflect::Kind::Enum(ty) = value.unboxed().ty().kind()
            && let Some(other) = ty.find(literal.rsplit("::").next().unwrap_or_default().trim())
        {
            return Ok(test(own.index().cmp(&other)));
        }
        let mut other = OwnedValue::default_of(value.ty());
        rt.import_literal_in_memory(other.as_mut(), literal.trim())?;
        return Ok(test(value.order(other.as_ref())));
    }
    let (is_negated, name) = clause.strip_prefix('!').map_or((false, clause), |name| (true, name));
    match value(name)?.view() {
        View::Bool(holds) => Ok(holds != is_negated),
        _ => bail!(TypeMismatch, "`{name}` is not a `bool`: compare it with a value"),
    }
}
