//! What a class changes about the default subobjects of its parents.

use super::Method;
use crate::base::{Name, Result};
use crate::error;
use crate::reflect::{ClassInfo, UClass};

pub(crate) static CONFIGURE_SUBOBJECTS: Method<fn(&mut SubobjectChoices)> = Method::new();

crate::reflect::debug_by_name!(SubobjectChoices);

/// What a class changes about the default subobjects of its parents. A name such as
/// `Weapon.Scope` reaches a subobject's subobject.
#[derive(Clone, Default)]
pub struct SubobjectChoices(Vec<(Name, Option<&'static ClassInfo>)>);

impl SubobjectChoices {
    /// Makes the subobject a `T`, which must derive from the class that its constructor asks for.
    pub fn set_class<T: UClass>(&mut self, name: &str) {
        self.0.push((name.into(), Some(T::info())));
    }

    /// Leaves out an optional subobject.
    pub fn suppress(&mut self, name: &str) {
        self.0.push((name.into(), None));
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn require_all_consulted(&self, consulted: &[String]) -> Result<()> {
        let reaches = |name: &Name| {
            consulted.iter().any(|path| {
                name == path.as_str()
                    || name.to_lowercase().starts_with(&format!("{}.", path.to_lowercase()))
                        && self.suppresses(path)
            })
        };
        match self.0.iter().find(|(name, _)| !reaches(name)) {
            Some((name, _)) => Err(error!(
                NotFound,
                "`configure_subobjects` names `{name}`, which no constructor creates"
            )
            .suggest(name, consulted)),
            None => Ok(()),
        }
    }

    pub(crate) fn get(&self, path: &str) -> Option<Option<&'static ClassInfo>> {
        self.0.iter().rev().find(|(name, _)| name == path).map(|(_, choice)| *choice)
    }

    fn suppresses(&self, path: &str) -> bool {
        matches!(self.get(path), Some(None))
    }
}
