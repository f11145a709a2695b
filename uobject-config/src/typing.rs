//! Turns the text of a key into the value of a property.

use crate::merged::{Entry, Key};
use uobject_core::reflect::{Kind, OwnedValue, ValueMut, View, ViewMut};
use uobject_core::{Result, Runtime, bail, error};

/// An index past this is more likely a slip than a wish for that many default elements.
const LARGEST_GAP: usize = 1 << 16;

/// Splits `Name[3]`.
pub(crate) fn split_index(key: &str) -> (&str, Option<&str>) {
    key.strip_suffix(']')
        .and_then(|key| key.split_once('['))
        .map_or((key, None), |(name, index)| (name.trim(), Some(index.trim())))
}

/// The value after `key` is applied to `base`.
pub(crate) fn apply_key(rt: &mut Runtime, base: &OwnedValue, key: &Key) -> Result<OwnedValue> {
    let mut value = base.clone();
    let is_container = matches!(
        base.ty().unboxed().kind(),
        Kind::List(_) | Kind::Array(..) | Kind::Set(_) | Kind::Map(..)
    );
    match (split_index(&key.name).1, key.entries().next_back()) {
        (Some(index), Some(entry)) => set_element(rt, value.as_mut(), index, &entry.text)
            .map_err(|error| entry.locate(error))?,
        (Some(_), None) => {}
        (None, _) if is_container => fill(rt, &mut value, key)?,
        (None, Some(entry)) => {
            rt.import_literal(value.as_mut(), &entry.text).map_err(|error| entry.locate(error))?
        }
        (None, None) => value = OwnedValue::default_of(base.ty()),
    }
    Ok(value)
}

fn set_element(rt: &mut Runtime, container: ValueMut<'_>, index: &str, text: &str) -> Result<()> {
    if matches!(container.as_ref().view(), View::Map(_)) {
        let fill = |key: ValueMut<'_>, value: ValueMut<'_>| {
            rt.import_literal(key, index).and_then(|()| rt.import_literal(value, text))
        };
        return container.into_map()?.insert_with(fill).map_err(|error| error.in_element(index));
    }
    let mut list = container.into_list()?;
    let position: usize = index.parse().map_err(|_| error!(Syntax, "`{index}` is not an index"))?;
    if position > list.len() + LARGEST_GAP {
        bail!(
            LimitExceeded,
            "element {position} is more than {LARGEST_GAP} past the end of the list"
        );
    }
    list.resize(list.len().max(position + 1))?;
    rt.import_literal(list.get_mut(position).expect("just resized"), text)
        .map_err(|error| error.in_element(index))
}

/// Makes the key's entries the container's elements.
fn fill(rt: &mut Runtime, container: &mut OwnedValue, key: &Key) -> Result<()> {
    let is_array = matches!(container.ty().unboxed().kind(), Kind::Array(..));
    if !is_array || key.entries().next().is_none() {
        *container = OwnedValue::default_of(container.ty());
    }
    for (position, entry) in key.entries().enumerate() {
        // `K=(a,b)` is a whole list, unless it only makes sense as one element.
        let mut whole = (position == 0 && entry.is_plain).then(|| container.clone());
        let as_whole = whole.as_mut().map(|whole| rt.import_literal(whole.as_mut(), &entry.text));
        match (whole, as_whole) {
            (Some(whole), Some(Ok(()))) => *container = whole,
            (_, as_whole) => add(rt, container.as_mut(), is_array.then_some(position), entry)
                .map_err(|error| {
                    let is_meant_as_whole = entry.text.starts_with("((")
                        || entry.text.starts_with('(') && !entry.text.contains('=');
                    entry.locate(
                        as_whole
                            .and_then(Result::err)
                            .filter(|_| is_meant_as_whole)
                            .unwrap_or(error),
                    )
                })?,
        }
    }
    container.as_mut().map_handles(Default::default(), &mut |edge| Some(edge.target));
    Ok(())
}

fn add(
    rt: &mut Runtime,
    container: ValueMut<'_>,
    array_position: Option<usize>,
    entry: &Entry,
) -> Result<()> {
    let ty = container.ty();
    match container.view() {
        ViewMut::List(mut list) => {
            let position = array_position.unwrap_or(list.len());
            list.resize(list.len().max(position + 1))?;
            rt.import_literal(list.get_mut(position).expect("just resized"), &entry.text)
                .map_err(|error| error.in_element(position))
        }
        ViewMut::Set(mut set) => set.insert_with(|key, _| rt.import_literal(key, &entry.text)),
        ViewMut::Map(mut map) => {
            let mut single = OwnedValue::default_of(ty);
            rt.import_literal(single.as_mut(), &format!("({})", entry.text))?;
            let View::Map(parsed) = single.as_ref().view() else {
                unreachable!("of the map's type")
            };
            parsed.iter().try_for_each(|(key, value)| {
                map.insert_with(|new_key, new_value| {
                    new_key.copy_from(key);
                    new_value.copy_from(value);
                    Ok(())
                })
            })
        }
        _ => unreachable!("the caller found a container"),
    }
}
