//! Numbers, strings, names and references, as a package or a save game stores them.

use std::cell::Cell;
use uobject_core::{Guid, Name, Result, bail, error};

pub(crate) const LARGEST_FILE: u64 = 1 << 31;
pub(crate) const LONGEST_NAME: usize = 1024;
const DEEPEST: usize = 40;

#[derive(Clone, Copy, Default)]
pub(crate) struct Version {
    pub(crate) ue4: i32,
    /// Zero before Unreal 5.
    pub(crate) ue5: i32,
}

impl Version {
    pub(crate) fn has_inner_tags(self) -> bool {
        self.ue4 >= 500 && !self.has_type_trees()
    }

    pub(crate) fn has_tag_guids(self) -> bool {
        self.ue4 >= 503
    }

    pub(crate) fn has_named_soft_paths(self) -> bool {
        self.ue4 >= 514
    }

    pub(crate) fn has_doubles(self) -> bool {
        self.ue5 >= 1004
    }

    pub(crate) fn has_split_asset_paths(self) -> bool {
        self.ue5 >= 1007
    }

    pub(crate) fn has_extensions(self) -> bool {
        self.ue5 >= 1011
    }

    pub(crate) fn has_type_trees(self) -> bool {
        self.ue5 >= 1012
    }
}

/// What a package's values refer to by position. A save game spells these out.
#[derive(Default)]
pub(crate) struct Tables {
    pub(crate) names: Vec<Name>,
    pub(crate) soft_paths: Vec<Name>,
    pub(crate) imports: Vec<Name>,
    /// From the package down.
    pub(crate) exports: Vec<Name>,
}

impl Tables {
    pub(crate) fn object(&self, index: i32) -> Result<Option<&Name>> {
        let table = if index < 0 { &self.imports } else { &self.exports };
        let entry = |position| {
            table
                .get(position as usize)
                .ok_or_else(|| error!(Corrupt, "the reference {index} is in neither table"))
        };
        index.unsigned_abs().checked_sub(1).map(entry).transpose()
    }
}

/// Bounds the reading of one file, since a value of uncertain type is read in several ways.
pub(crate) struct Fuel(Cell<usize>);

impl Fuel {
    pub(crate) fn for_file(bytes: &[u8]) -> Self {
        Self(Cell::new(bytes.len().saturating_mul(64).saturating_add(1 << 20)))
    }

    pub(crate) fn spend(&self, bytes: usize) -> Result<()> {
        let left = self.0.get().checked_sub(bytes);
        self.0.set(left.unwrap_or(0));
        left.map(drop)
            .ok_or_else(|| error!(LimitExceeded, "reading it takes more than 64 times its size"))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Input<'a> {
    /// The file, up to the end of what is being read.
    bytes: &'a [u8],
    pub(crate) at: usize,
    pub(crate) version: Version,
    pub(crate) tables: Option<&'a Tables>,
    pub(crate) fuel: &'a Fuel,
    depth: usize,
}

macro_rules! numbers {
    ($($type:ident)*) => {$(
        pub(crate) fn $type(&mut self) -> Result<$type> {
            self.array().map($type::from_le_bytes)
        }
    )*};
}

impl<'a> Input<'a> {
    pub(crate) fn new(bytes: &'a [u8], fuel: &'a Fuel) -> Self {
        Self { bytes, at: 0, version: Version::default(), tables: None, fuel, depth: 0 }
    }

    pub(crate) fn with(self, tables: &'a Tables) -> Self {
        Self { tables: Some(tables), ..self }
    }

    pub(crate) fn rest(&self) -> &'a [u8] {
        &self.bytes[self.at..]
    }

    pub(crate) fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        let Some(bytes) = self.rest().get(..len) else {
            bail!(
                Corrupt,
                "{len} bytes are needed at offset {}, where {} are left",
                self.at,
                self.rest().len()
            );
        };
        self.fuel.spend(len)?;
        self.at += len;
        Ok(bytes)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.take(N).map(|bytes| bytes.try_into().expect("of that length"))
    }

    numbers!(u8 i8 u16 i16 u32 i32 u64 i64 f32 f64);

    /// The next `len` bytes, as an input of their own.
    pub(crate) fn split(&mut self, len: i64) -> Result<Self> {
        let Some(len) = usize::try_from(len).ok().filter(|&len| len <= self.rest().len()) else {
            bail!(
                Corrupt,
                "a size of {len} bytes is given at offset {}, where {} are left",
                self.at,
                self.rest().len()
            );
        };
        self.at += len;
        Ok(Self { bytes: &self.bytes[..self.at], at: self.at - len, ..*self })
    }

    /// All from `offset` on.
    pub(crate) fn from(self, offset: i64) -> Result<Self> {
        let at = usize::try_from(offset).ok().filter(|&at| at <= self.bytes.len());
        Ok(Self {
            at: at.ok_or_else(|| {
                error!(Corrupt, "the offset {offset} is past the end: is the file cut short?")
            })?,
            ..self
        })
    }

    pub(crate) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == DEEPEST {
            bail!(LimitExceeded, "the value is nested more than {DEEPEST} deep");
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    pub(crate) fn finish(&self) -> Result<()> {
        match self.rest().len() {
            0 => Ok(()),
            left => bail!(
                Corrupt,
                "it ends at offset {}, {left} bytes short of the size that its tag gives",
                self.at
            ),
        }
    }

    pub(crate) fn times<T>(
        &mut self,
        count: i32,
        mut read: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        if usize::try_from(count).is_ok_and(|count| count <= self.rest().len()) {
            return (0..count)
                .map(|index| read(self).map_err(|error| error.in_element(index)))
                .collect();
        }
        bail!(
            Corrupt,
            "a count of {count} is given at offset {}, where {} bytes are left",
            self.at,
            self.rest().len()
        )
    }

    pub(crate) fn list<T>(&mut self, read: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.i32().and_then(|count| self.times(count, read))
    }

    pub(crate) fn bool_of(&mut self, size: usize) -> Result<bool> {
        match self.take(size)? {
            [first @ (0 | 1), rest @ ..] if rest.iter().all(|&byte| byte == 0) => Ok(*first == 1),
            _ => bail!(Corrupt, "the bool before offset {} is neither 0 nor 1", self.at),
        }
    }

    pub(crate) fn guid(&mut self) -> Result<Guid> {
        self.array().map(guid_from_bytes)
    }

    pub(crate) fn string(&mut self) -> Result<String> {
        let len = self.i32()?;
        let mut text = match len {
            0 => return Ok(String::new()),
            1.. => self.take(len as usize)?.iter().copied().map(char::from).collect(),
            _ => {
                let units = self
                    .take((len.unsigned_abs() as usize).saturating_mul(2))?
                    .as_chunks()
                    .0
                    .iter();
                String::from_utf16_lossy(
                    &units.copied().map(u16::from_le_bytes).collect::<Vec<_>>(),
                )
            }
        };
        match text.pop() {
            Some('\0') => Ok(text),
            _ => bail!(Corrupt, "the string before offset {} has no terminator", self.at),
        }
    }

    pub(crate) fn short_string(&mut self) -> Result<Name> {
        if { *self }.i32()?.unsigned_abs() as usize > LONGEST_NAME + 1 {
            bail!(
                Corrupt,
                "the name at offset {} is longer than {LONGEST_NAME} characters",
                self.at
            );
        }
        self.string().map(Name::from)
    }

    pub(crate) fn name(&mut self) -> Result<Name> {
        let Some(tables) = self.tables else { return self.short_string() };
        let (index, number) = (self.u32()?, self.u32()?);
        let name = tables.names.get(index as usize).ok_or_else(|| {
            error!(Corrupt, "the name {index} before offset {} is not in the table", self.at)
        })?;
        match number.checked_sub(1) {
            Some(number) => {
                self.fuel.spend(name.len() / 4).map(|()| format!("{name}_{number}").into())
            }
            None => Ok(name.clone()),
        }
    }

    pub(crate) fn object(&mut self) -> Result<Option<Name>> {
        match self.tables {
            Some(tables) => Ok(tables.object(self.i32()?)?.cloned()),
            None => {
                Ok(Some(Name::from(self.string()?))
                    .filter(|path| !path.is_empty() && *path != "None"))
            }
        }
    }

    /// Empty if it refers to nothing.
    pub(crate) fn soft_path(&mut self) -> Result<Name> {
        match self.tables.map(|tables| &tables.soft_paths).filter(|paths| !paths.is_empty()) {
            Some(paths) => paths.get(self.u32()? as usize).cloned().ok_or_else(|| {
                error!(Corrupt, "the soft path before offset {} is not in the table", self.at)
            }),
            None => self.spelt_soft_path(),
        }
    }

    pub(crate) fn spelt_soft_path(&mut self) -> Result<Name> {
        if !self.version.has_named_soft_paths() {
            return self.string().map(|it| if it == "None" { Name::default() } else { it.into() });
        }
        let package = self.name()?;
        let asset =
            if self.version.has_split_asset_paths() { self.name()? } else { Name::default() };
        // Newer versions write the last part in UTF-8, and without a terminator.
        let (mut attempt, is_set) = (*self, |name: &Name| !name.is_empty() && *name != "None");
        let inside = match attempt.string() {
            Ok(inside) => (*self = attempt, inside).1,
            Err(_) if self.version.ue5 >= 1017 => self.utf8()?,
            Err(error) => return Err(error),
        };
        let mut path =
            if is_set(&package) { package.to_string() } else { return Ok(Name::default()) };
        path.extend(is_set(&asset).then(|| format!(".{asset}")));
        path.extend((!inside.is_empty()).then(|| format!(":{inside}")));
        Ok(path.into())
    }

    pub(crate) fn utf8(&mut self) -> Result<String> {
        let len = self.u32()?;
        let text = std::str::from_utf8(self.take(len as usize)?)
            .map_err(|cause| error!(Corrupt, "{cause}"))?;
        Ok(text.strip_suffix('\0').unwrap_or(text).into())
    }
}

pub(crate) fn guid_from_bytes(bytes: [u8; 16]) -> Guid {
    Guid::from_u128(u128::from_be_bytes(uobject_serialize::support::swap_guid_bytes(bytes)))
}
