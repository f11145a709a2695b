//! The structs and enums that are compiled into the program.

use super::Type;
use crate::bail;
use crate::base::{Caseless, NameMap, Result, alias_names};
use once_cell::sync::Lazy;

/// What a derive submits to `inventory` for a struct or enum.
#[doc(hidden)]
pub struct TypeEntry(pub fn() -> &'static Type);

inventory::collect!(TypeEntry);

/// Each type by its path, its short name and its aliases.
pub(crate) static NATIVE_TYPES: Lazy<NameMap<Vec<&'static Type>>> = Lazy::new(|| {
    let mut types = NameMap::<Vec<&Type>>::default();
    for ty in super::submitted::<TypeEntry>().map(|entry| entry.0()) {
        let Some(path) = ty.path() else { continue };
        for name in alias_names(path, ty.metadata().aliases().chain([path])) {
            let known = types.entry(name).or_default();
            if !known.iter().any(|known| known.is_same(ty)) {
                known.push(ty);
            }
        }
    }
    types
});

/// The one native struct or enum with this path, short name or alias.
pub fn find_native_type(name: &str) -> Result<Type> {
    match NATIVE_TYPES.get(&Caseless(name)).map(Vec::as_slice) {
        Some(&[ty]) => Ok(ty.clone()),
        _ => bail!(UnknownClass, "unknown struct or enum `{name}`"),
    }
}
