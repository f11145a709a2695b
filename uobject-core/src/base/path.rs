//! The rules for the names of objects, packages and classes.

use super::{Name, Result};
use crate::bail;

const LONGEST_NAME: usize = 1023;

/// The bytes of nearly every name.
static SIMPLE: [bool; 256] = {
    let (mut simple, mut byte) = ([false; 256], 0_u8);
    while byte < 128 {
        simple[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    simple
};

/// Checks that `name` can stand in a path name and in a literal.
#[inline]
pub fn check_object_name(name: &str) -> Result<()> {
    let is_forbidden =
        |c: char| c.is_control() || c.is_whitespace() || "\"'.,:/\\|()[]=".contains(c);
    let is_simple = name.bytes().fold(true, |all, byte| all & SIMPLE[usize::from(byte)]);
    if name.is_empty() || name.len() > LONGEST_NAME {
        bail!(InvalidName, "a name has 1 to {LONGEST_NAME} bytes, not {}", name.len());
    }
    if let Some(character) = name.chars().take_while(|_| !is_simple).find(|&c| is_forbidden(c)) {
        bail!(InvalidName, "the name `{name}` may not hold {character:?}");
    }
    Ok(())
}

/// Checks that `name` is like `/Game/Maps/Lair`, and so cannot leave a mount point's folder.
pub fn check_package_name(name: &str) -> Result<()> {
    let Some(parts) =
        name.strip_prefix('/').filter(|parts| parts.contains('/') && name.len() <= LONGEST_NAME)
    else {
        bail!(InvalidName, "`{name}` is not a package name such as `/Game/Lair`");
    };
    parts
        .split('/')
        .try_for_each(|part| {
            check_object_name(part)?;
            match part.chars().find(|&c| "*?<>".contains(c)) {
                Some(character) => {
                    bail!(InvalidName, "the name `{part}` may not hold {character:?}")
                }
                None => Ok(()),
            }
        })
        .map_err(|error| error.while_doing(format_args!("`{name}` is not a package name")))
}

/// Checks the name of a package that does not exist yet, which every platform must be able to store.
pub fn check_new_package_name(name: &str) -> Result<()> {
    check_package_name(name)?;
    let is_device = |part: &&str| {
        let part = part.to_ascii_uppercase();
        let number = part.strip_prefix("COM").or(part.strip_prefix("LPT"));
        ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&&*part)
            || number.is_some_and(|it| it.chars().count() == 1 && "123456789¹²³".contains(it))
    };
    // The first part is a mount point, and the name of no file.
    match name.split('/').skip(2).find(is_device) {
        Some(part) => bail!(
            InvalidName,
            "Windows reserves the name `{part}`, so `{name}` could not be stored there"
        ),
        None => Ok(()),
    }
}

/// Refuses a new package if Windows or macOS would take it, or a folder of it, for that of `other`.
/// Names that differ only in the case of ASCII letters are one name to begin with.
pub fn check_distinct_packages(name: &str, other: &str) -> Result<()> {
    let fold = |part: &str| part.to_uppercase().to_lowercase();
    match name.split('/').zip(other.split('/')).find(|(a, b)| !a.eq_ignore_ascii_case(b)) {
        Some((a, b)) if fold(a) == fold(b) => bail!(
            InvalidName,
            "`{name}` differs from `{other}` only in letter case, which some file systems ignore"
        ),
        _ => Ok(()),
    }
}

/// Splits `/Script/Module.Name` into its package and name.
pub(crate) fn split_class_path(path: &str) -> Result<(&str, &str)> {
    let Some((package, name)) = path.split_once('.') else {
        bail!(InvalidName, "`{path}` is not a path such as `/Game/Monsters.Goblin`");
    };
    check_package_name(package)?;
    check_object_name(name)?;
    Ok((package, name))
}

/// The path and short name that each of `aliases` stands for, beside the given path.
pub(crate) fn alias_names<'a>(
    path: &'a str,
    aliases: impl Iterator<Item = &'a Name>,
) -> impl Iterator<Item = Name> {
    let package = path.split('.').next().unwrap_or(path);
    aliases.flat_map(move |alias| match alias.rsplit_once('.') {
        Some((_, name)) => [alias.clone(), name.into()],
        None => [format!("{package}.{alias}").into(), alias.clone()],
    })
}
