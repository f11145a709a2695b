//! Combines a stored value that loaded only in part with what its property holds now.
//!
//! The parts that this build has no place for must be saved again, and the program may have changed
//! the others meanwhile. Three values tell them apart: the stored one, what the load left in the
//! property, and the property's present value.

use uobject_core::reflect::VERSION_MEMBER;
use uobject_core::{Name, Value};

/// Returns the parts of a partly loaded value that have not been modified since loading.
pub(crate) fn unmodified_part(stored: &Value, placed: &Value, current: &Value) -> Option<Value> {
    match stored {
        Value::Struct(members) if matches!(placed, Value::Struct(_)) => {
            let standing = |(name, member): &(Name, Value)| match (
                placed.member(name),
                current.member(name),
            ) {
                (Some(placed), Some(current)) => {
                    Some((name.clone(), unmodified_part(member, placed, current)?))
                }
                _ => Some((name.clone(), member.clone())),
            };
            let members: Vec<_> = members.iter().filter_map(standing).collect();
            members
                .iter()
                .any(|member| member.0 != VERSION_MEMBER)
                .then_some(Value::Struct(members))
        }
        _ if is_unchanged(placed, current) => Some(stored.clone()),
        _ => Some(graft(stored, placed, current)).filter(|grafted| !is_unchanged(grafted, current)),
    }
}

/// Unlike `==`, this takes a NaN as itself and minds the case of names.
fn is_unchanged(placed: &Value, current: &Value) -> bool {
    format!("{placed:?}") == format!("{current:?}")
}

/// `current`, with the parts of `stored` that were never placed.
fn graft(stored: &Value, placed: &Value, current: &Value) -> Value {
    let members = |theirs: &[(Name, Value)], own: &[(Name, Value)]| {
        let known = own.iter().map(|(name, member)| {
            (
                name.clone(),
                stored
                    .member(name)
                    .zip(placed.member(name))
                    .map_or(member.clone(), |(stored, placed)| graft(stored, placed, member)),
            )
        });
        known
            .chain(theirs.iter().filter(|member| current.member(&member.0).is_none()).cloned())
            .collect()
    };
    match (stored, placed, current) {
        _ if is_unchanged(placed, current) => stored.clone(),
        (Value::Struct(theirs), Value::Struct(_), Value::Struct(own)) => {
            Value::Struct(members(theirs, own))
        }
        (Value::Enum(name, theirs), Value::Enum(..), Value::Enum(same, own)) if name == same => {
            Value::Enum(name.clone(), members(theirs, own))
        }
        (
            Value::Option(Some(stored)),
            Value::Option(Some(placed)),
            Value::Option(Some(current)),
        ) => Value::Option(Some(graft(stored, placed, current).into())),
        (
            Value::Instanced(Some((ty, stored))),
            Value::Instanced(Some((_, placed))),
            Value::Instanced(Some((same, current))),
        ) if ty == same => {
            Value::Instanced(Some((ty.clone(), graft(stored, placed, current).into())))
        }
        (Value::List(stored), Value::List(placed), Value::List(current)) => {
            Value::List(graft_list(stored, placed, current))
        }
        (Value::Map(stored), Value::Map(placed), Value::Map(current)) => {
            let by_key = |entries: &'_ [(Value, Value)]| {
                entries
                    .iter()
                    .enumerate()
                    .map(|(position, entry)| (format!("{:?}", entry.0), position))
                    .collect::<foldhash::HashMap<_, _>>()
            };
            let (in_stored, in_placed, in_current) =
                (by_key(stored), by_key(placed), by_key(current));
            let known = current.iter().map(|(key, value)| {
                let text = format!("{key:?}");
                (
                    key.clone(),
                    in_stored
                        .get(&text)
                        .zip(in_placed.get(&text))
                        .map_or(value.clone(), |(&theirs, &then)| {
                            graft(&stored[theirs].1, &placed[then].1, value)
                        }),
                )
            });
            let never_placed = stored.iter().filter(|entry| {
                [&in_placed, &in_current]
                    .iter()
                    .all(|keys| !keys.contains_key(&format!("{:?}", entry.0)))
            });
            Value::Map(known.chain(never_placed.cloned()).collect())
        }
        _ => current.clone(),
    }
}

/// Whether `placed` could be what became of `stored`.
fn resembles(stored: &Value, placed: &Value) -> bool {
    match (stored, placed) {
        (Value::Enum(theirs, _), Value::Enum(own, _)) => theirs == own,
        (Value::Instanced(Some((theirs, _))), Value::Instanced(Some((own, _)))) => theirs == own,
        (Value::Object(_) | Value::SoftPath(_) | Value::Class(_), _) => stored == placed,
        _ => true,
    }
}

fn graft_list(stored: &[Value], placed: &[Value], current: &[Value]) -> Vec<Value> {
    let (mut origins, mut never_placed) = (Vec::new(), Vec::new());
    for (position, element) in stored.iter().enumerate() {
        let must_match = stored.len() - position <= placed.len() - origins.len();
        match placed.get(origins.len()) {
            Some(placed) if must_match || resembles(element, placed) => origins.push(element),
            _ => never_placed.push(element.clone()),
        }
    }
    let mut unclaimed = foldhash::HashMap::<String, Vec<usize>>::default();
    placed.iter().enumerate().take(origins.len()).rev().for_each(|(position, element)| {
        unclaimed.entry(format!("{element:?}")).or_default().push(position)
    });
    let unchanged: Vec<_> =
        current.iter().map(|element| unclaimed.get_mut(&format!("{element:?}"))?.pop()).collect();
    // An element that matches none is taken for the edited form of the first that is left, unless the list has grown past those.
    let mut edited: Vec<_> = unclaimed.into_values().flatten().collect();
    edited.sort_unstable_by(|a, b| b.cmp(a));
    let grafted = current.iter().zip(unchanged).map(|(element, origin)| {
        origin
            .or_else(|| edited.pop())
            .map_or(element.clone(), |origin| graft(origins[origin], &placed[origin], element))
    });
    grafted.chain(never_placed).collect()
}
