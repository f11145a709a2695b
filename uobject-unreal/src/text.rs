//! Text for players, which is stored as the steps that made it.

use crate::input::Input;
use uobject_core::{Result, Text, bail};

pub(crate) const NO_HISTORY: i8 = -1;
pub(crate) const BASE: i8 = 0;
pub(crate) const STRING_TABLE: i8 = 11;
pub(crate) const CULTURE_INVARIANT: u32 = 2;

/// Before 4.23, text without a history has nothing after its kind.
pub(crate) fn has_invariant_strings(input_version: crate::input::Version) -> bool {
    input_version.ue4 >= 517
}

fn argument(input: &mut Input<'_>) -> Result<String> {
    Ok(match input.u8()? {
        0 => input.i64()?.to_string(),
        1 | 5 => input.u64()?.to_string(),
        2 => input.f32()?.to_string(),
        3 => input.f64()?.to_string(),
        4 => read(input)?.source,
        kind => bail!(Unsupported, "a text's argument is of the unknown kind {kind}"),
    })
}

/// As [`argument`], with the shorter integers and genders of a Blueprint's Format Text.
fn blueprint_argument(input: &mut Input<'_>) -> Result<String> {
    match input.rest().first() {
        Some(0) if input.version.ue5 < 1008 => {
            input.take(1).and_then(|_| input.i32()).map(|number| number.to_string())
        }
        Some(5) => input.take(1).and_then(|_| input.u8()).map(|gender| gender.to_string()),
        _ => argument(input),
    }
}

fn formatted(input: &Input<'_>, pattern: &Text, arguments: Vec<(String, String)>) -> Result<Text> {
    let arguments: foldhash::HashMap<_, _> = arguments.into_iter().collect();
    let mut parts = pattern.source.split('{');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (value, rest) = part
            .split_once('}')
            .and_then(|(name, rest)| Some((arguments.get(name)?.as_str(), rest)))
            .unwrap_or(("{", part));
        input.fuel.spend(value.len() + rest.len())?;
        text.extend([value, rest]);
    }
    Ok(Text::invariant(text))
}

/// An entry of a string table has the table's path as its namespace, and no source.
pub(crate) fn read(input: &mut Input<'_>) -> Result<Text> {
    if input.version.ue4 < 368 {
        let (source, namespace, key) = (input.string()?, input.string()?, input.string()?);
        return input.u32().map(|_flags| Text::new(namespace, key, source));
    }
    input.nested(|input| match (input.u32()?, input.i8()?).1 {
        NO_HISTORY => {
            // 4.21 to 4.23 share a version, so the bytes have to tell.
            let is_flagged = matches!(input.rest(), [0 | 1, 0, 0, 0, ..])
                && has_invariant_strings(input.version);
            Ok(if is_flagged && input.bool_of(4)? {
                Text::invariant(input.string()?)
            } else {
                Text::default()
            })
        }
        BASE => Ok(Text::new(input.string()?, input.string()?, input.string()?)),
        kind @ 1..=3 => {
            let (pattern, mut position) = (read(input)?, 0..);
            let arguments = input.list(|input| match kind {
                1 => Ok((input.string()?, argument(input)?)),
                2 => Ok((position.next().unwrap_or(0).to_string(), argument(input)?)),
                _ => Ok((input.string()?, blueprint_argument(input)?)),
            })?;
            formatted(input, &pattern, arguments)
        }
        4 => {
            const OPTIONS_SIZE: usize = 25;
            let number = argument(input)?;
            if input.bool_of(4)? {
                input.take(OPTIONS_SIZE)?;
            }
            input.string().map(|_| Text::invariant(number))
        }
        10 => match (read(input)?.source, input.u8()?) {
            (source, 0) => Ok(Text::invariant(source.to_lowercase())),
            (source, _) => Ok(Text::invariant(source.to_uppercase())),
        },
        STRING_TABLE => Ok(Text::new(input.name()?.as_str(), input.string()?, "")),
        kind => bail!(Unsupported, "the text has a history of kind {kind}"),
    })
}
