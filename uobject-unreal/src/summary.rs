//! The start of a package, which says where its tables are.

use crate::input::{Input, Version};
use uobject_core::{Name, Result, bail};

/// Older than 4.0, whose own templates still hold such files.
const OLDEST_UE4: i32 = 214;
const NEWEST: Version = Version { ue4: 522, ue5: 1018 };
const COOKED: u32 = 0x200;
const UNVERSIONED_PROPERTIES: u32 = 0x2000;
const WITHOUT_EDITOR_DATA: u32 = 0x8000_0000;

/// A count, and an offset in the file.
#[derive(Clone, Copy, Default)]
pub(crate) struct Table(i32, i32);

impl Table {
    fn read(input: &mut Input<'_>) -> Result<Self> {
        Ok(Self(input.i32()?, input.i32()?))
    }

    pub(crate) fn entries<'a, T>(
        self,
        file: Input<'a>,
        what: &str,
        read: impl FnMut(&mut Input<'a>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let entries = if self.0 == 0 {
            Ok(Vec::new())
        } else {
            file.from(self.1.into()).and_then(|mut input| input.times(self.0, read))
        };
        entries.map_err(|error| {
            uobject_core::Error::new(error.kind(), error.message())
                .while_doing(format_args!("in the {what}"))
        })
    }
}

pub(crate) struct Summary {
    pub(crate) version: Version,
    /// `None` in older files.
    pub(crate) package_name: Name,
    pub(crate) names: Table,
    pub(crate) soft_paths: Table,
    pub(crate) exports: Table,
    pub(crate) imports: Table,
    pub(crate) soft_packages: Table,
    pub(crate) engine: String,
}

/// Such as `5.3.2`.
pub(crate) fn engine_version(input: &mut Input<'_>) -> Result<[u16; 3]> {
    let numbers = [input.u16()?, input.u16()?, input.u16()?];
    input.u32().and_then(|_| input.string()).map(|_| numbers)
}

pub(crate) fn dotted([major, minor, patch]: [u16; 3]) -> String {
    format!("{major}.{minor}.{patch}")
}

fn skip_custom_versions(input: &mut Input<'_>, header_version: i32) -> Result<()> {
    let entry = |input: &mut Input<'_>| match header_version {
        -2 => input.take(8).map(drop),
        // These have a name after the GUID and the number.
        -5..=-3 => input.take(20).and_then(|_| input.string()).map(drop),
        _ => input.take(20).map(drop),
    };
    input.list(entry).map(drop)
}

/// The version of the header, and that of the objects.
fn version(input: &mut Input<'_>) -> Result<(i32, Version)> {
    let (_, legacy) = (input.u32()?, input.i32()?);
    // Unreal 3's version, which one header lacks.
    input.take(if legacy == -4 { 0 } else { 4 })?;
    if !(-9..=-2).contains(&legacy) {
        bail!(
            Unsupported,
            "its header is of version {legacy}, and those of Unreal 4.0 to 5.7 can be read"
        );
    }
    let version = Version { ue4: input.i32()?, ue5: if legacy <= -8 { input.i32()? } else { 0 } };
    match (version.ue4, version.ue5, input.i32()?) {
        (0, 0, 0) => bail!(
            Unsupported,
            "it is an unversioned package, as cooking makes them: only an editor's packages can be read"
        ),
        (..OLDEST_UE4, ..) => bail!(
            Unsupported,
            "its version is {}, from before Unreal 4.0: save it again in a newer editor",
            version.ue4
        ),
        (ue4, ue5, _) if ue4 > NEWEST.ue4 || ue5 > NEWEST.ue5 => {
            bail!(
                Unsupported,
                "its version is {ue4}/{ue5}, and the newest that can be read is {}/{}, of Unreal 5.7",
                NEWEST.ue4,
                NEWEST.ue5
            )
        }
        _ => Ok((legacy, version)),
    }
}

impl Summary {
    pub(crate) fn read(input: &mut Input<'_>) -> Result<Self> {
        let (header_version, version @ Version { ue4, ue5 }) = version(input)?;
        let skip = |input: &mut Input<'_>, is_there: bool, size: usize| {
            input.take(if is_there { size } else { 0 }).map(drop)
        };
        // A hash and the header's size; or, further on, the size alone.
        skip(input, ue5 >= 1016, 24)?;
        skip_custom_versions(input, header_version)?;
        skip(input, ue5 < 1016, 4)?;
        let (package_name, flags) = (input.short_string()?, input.u32()?);
        if flags & (COOKED | WITHOUT_EDITOR_DATA | UNVERSIONED_PROPERTIES) != 0 {
            let properties = if flags & UNVERSIONED_PROPERTIES != 0 {
                " with unversioned properties"
            } else {
                ""
            };
            bail!(
                Unsupported,
                "it is a cooked package{properties}: only an editor's packages can be read"
            );
        }
        let names = Table::read(input)?;
        let soft_paths = if ue5 >= 1008 { Table::read(input)? } else { Table::default() };
        let _localization_id = (ue4 >= 516).then(|| input.string()).transpose()?;
        // The table of gathered texts.
        skip(input, ue4 >= 459, 8)?;
        let (exports, imports) = (Table::read(input)?, Table::read(input)?);
        // Verse's cells, and the offsets of the metadata and of the dependencies.
        skip(input, ue5 >= 1015, 16)?;
        skip(input, ue5 >= 1014, 4)?;
        input.i32()?;
        let soft_packages = if ue4 >= 384 { Table::read(input)? } else { Table::default() };
        // The offsets of searchable names and thumbnails, the imports' type hierarchies, and three GUIDs.
        for (is_there, size) in [
            (ue4 >= 510, 4),
            (true, 4),
            (ue5 >= 1018, 8),
            (ue5 < 1016, 16),
            (ue4 >= 518, 16),
            ((518..520).contains(&ue4), 16),
        ] {
            skip(input, is_there, size)?;
        }
        let _generations = input.list(Input::u64)?;
        let engine = dotted(if ue4 >= 336 { engine_version(input)? } else { [0; 3] });
        Ok(Self {
            version,
            package_name,
            names,
            soft_paths,
            exports,
            imports,
            soft_packages,
            engine,
        })
    }
}
