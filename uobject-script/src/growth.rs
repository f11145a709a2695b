//! Rhai checks a value's size after a function has made it. These few could make too much in one go.

use crate::ScriptSettings;
use crate::frame::with_runtime;
use rhai::{Array, Dynamic, Engine, INT, ImmutableString};
use uobject_core::{Result, bail};

/// The bytes of text in a value, with its maps' keys, which Rhai does not count.
pub(crate) fn text_in(value: &Dynamic) -> usize {
    if let Ok(array) = value.as_array_ref() {
        array.iter().map(text_in).sum()
    } else if let Ok(map) = value.as_map_ref() {
        map.iter().map(|(key, value)| key.len() + text_in(value)).sum()
    } else {
        value
            .as_immutable_string_ref()
            .map_or(value.as_blob_ref().map_or(0, |blob| blob.len()), |text| text.len())
    }
}

pub(crate) fn elements_in(value: &Dynamic) -> usize {
    let in_array = value.as_array_ref().map(|array| array.iter().map(elements_in).sum());
    1 + in_array
        .or_else(|_| value.as_map_ref().map(|map| map.values().map(elements_in).sum()))
        .unwrap_or(0)
}

fn require(count: usize, each: usize, most: u32) -> Result<()> {
    if count.saturating_mul(each) > most as usize {
        bail!(LimitExceeded, "the result would be too large");
    }
    Ok(())
}

pub(crate) fn guard(
    engine: &mut Engine,
    &ScriptSettings { max_text, max_elements, .. }: &ScriptSettings,
) {
    let missing =
        |wanted: INT, has: usize| usize::try_from(wanted).unwrap_or(0).saturating_sub(has);
    engine.register_fn("pad", move |array: &mut Array, length: INT, item: Dynamic| {
        let more = missing(length, array.len());
        let fits = require(more, elements_in(&item), max_elements).and(require(
            more,
            text_in(&item),
            max_text,
        ));
        with_runtime(|_| fits).map(|()| array.extend(std::iter::repeat_n(item, more)))
    });
    let pad = move |text: &mut ImmutableString, length: INT, padding: &str| {
        with_runtime(|_| {
            let more = missing(length, text.chars().count());
            if padding.is_empty() {
                bail!(InvalidOperation, "the padding is empty");
            }
            require(more, 1, max_text)
                .map(|()| text.make_mut().extend(padding.chars().cycle().take(more)))
        })
    };
    engine.register_fn("pad", move |text: &mut ImmutableString, length: INT, padding: char| {
        pad(text, length, &padding.to_string())
    });
    engine.register_fn("pad", pad);
    let replace = move |text: &mut ImmutableString, old: &str, new: &str| {
        with_runtime(|_| {
            require(text.matches(old).count(), new.len(), max_text)
                .map(|()| *text = text.replace(old, new).into())
        })
    };
    engine.register_fn("replace", move |text: &mut ImmutableString, old: char, new: &str| {
        replace(text, &old.to_string(), new)
    });
    engine.register_fn("replace", replace);
}
