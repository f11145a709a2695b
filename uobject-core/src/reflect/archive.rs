//! What the `serialize` and `migrate` hooks are given.

use super::{Assignment, Detached, Metadata, Property, Value, check_field_names};
use crate::bail;
use crate::base::{Name, Result};
use crate::reflect::{ClassInfo, OwnedValue, ValueMut, ValueRef};

/// The versions that an object's classes had when it was saved. One that is absent had none.
type Versions = Vec<(Name, u32)>;

fn stored_version(versions: &Versions, class: &ClassInfo) -> u32 {
    versions.iter().find(|entry| entry.0 == class.path).map_or(0, |entry| entry.1)
}

fn convert<T: Property>(target: &mut T, name: &str, value: &Value) -> Result<()> {
    let (mut staged, mut skipped) = (ValueRef::new(target).to_owned(), Vec::new());
    let result = Assignment::lenient(&Detached, &mut skipped).assign(staged.as_mut(), value);
    result
        .and(skipped.into_iter().next().map_or(Ok(()), Err))
        .map_err(|error| error.in_member(name))?;
    ValueMut::new(target).copy_from(staged.as_ref());
    Ok(())
}

/// The values of an object or struct as an older version of the code saved them.
///
/// Only what differed from the defaults of that time is here.
#[derive(Debug, Default)]
pub struct OldValues {
    version: u32,
    versions: Versions,
    values: Vec<(Name, Value)>,
    pub(crate) taken: Vec<Name>,
}

impl OldValues {
    /// The `version` that the class or struct had, or 0 if it had none.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// The value that was stored under `name`.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.values.iter().rev().find(|entry| entry.0 == name).map(|entry| &entry.1)
    }

    /// The value that was stored under `name`, as a `T`. It is then neither reported nor kept as unknown.
    pub fn take<T: Property>(&mut self, name: &str) -> Result<Option<T>> {
        let Some(stored) = self.get(name) else { return Ok(None) };
        let mut value = T::initial();
        convert(&mut value, name, stored)?;
        self.discard(name);
        Ok(Some(value))
    }

    /// Has the value under `name` neither reported nor kept as unknown.
    pub fn discard(&mut self, name: &str) {
        self.taken.push(name.into());
    }

    pub(crate) fn of_struct(version: u32, values: Vec<(Name, Value)>) -> Self {
        Self { version, values, ..Self::default() }
    }

    /// Turns to `class`, and says whether the values are from an older version of it.
    pub(crate) fn is_older_than(&mut self, class: &ClassInfo) -> bool {
        self.version = stored_version(&self.versions, class);
        self.version < Metadata(class.details.meta).version()
    }
}

impl OldValues {
    pub(crate) fn of_object(versions: Vec<(Name, u32)>, values: Vec<(Name, Value)>) -> Self {
        Self { versions, values, ..Self::default() }
    }

    pub(crate) fn was_taken(&self, name: &str) -> bool {
        self.taken.iter().any(|taken| taken == name)
    }
}

/// Named values beside an object's properties, which are written when it is saved and read when it is loaded.
#[doc(alias("FArchive"))]
#[derive(Debug, Default)]
pub struct Archive {
    /// Present while loading.
    stored: Option<OldValues>,
    written: Vec<(Name, OwnedValue)>,
    prefix: String,
    version: u32,
}

impl Archive {
    /// Whether values are read, rather than written.
    pub fn is_loading(&self) -> bool {
        self.stored.is_some()
    }

    /// The `version` of the hook's class: when loading, the one that it was saved with.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// Writes `value` under `name`, or reads it. One that the file lacks stays as it is.
    pub fn field<T: Property>(&mut self, name: &str, value: &mut T) -> Result<()> {
        check_field_names([&Name::new(name)])?;
        let name = Name::from(format!("{}{name}", self.prefix));
        match &mut self.stored {
            Some(stored) => {
                stored.get(&name).map_or(Ok(()), |found| convert(value, &name, found))?;
                stored.discard(&name);
            }
            None if self.written.iter().any(|entry| entry.0 == name) => {
                bail!(NameTaken, "`serialize` writes `{name}` twice")
            }
            None => self.written.push((name, ValueRef::new(value).to_owned())),
        }
        Ok(())
    }

    /// Puts the fields that `serialize` writes or reads into a group of this name.
    pub fn record(
        &mut self,
        name: &str,
        serialize: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        check_field_names([&Name::new(name)])?;
        let outer = self.prefix.len();
        self.prefix += &format!("{name}.");
        let result = serialize(self);
        self.prefix.truncate(outer);
        result
    }

    pub(crate) fn for_class(&mut self, class: &ClassInfo) -> &mut Self {
        self.version =
            self.stored.as_ref().map_or(Metadata(class.details.meta).version(), |stored| {
                stored_version(&stored.versions, class)
            });
        self
    }
}

impl Archive {
    pub(crate) fn loading(stored: OldValues) -> Self {
        Self { stored: Some(stored), ..Self::default() }
    }

    /// The names of the values that were read.
    pub(crate) fn into_taken(self) -> Vec<Name> {
        self.stored.map(|stored| stored.taken).unwrap_or_default()
    }

    pub(crate) fn into_written(self) -> Vec<(Name, OwnedValue)> {
        self.written
    }
}
