//! The header, and the checksummed sections behind it.

use super::{History, Put, Reader, Version};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::Read;
use uobject_core::{Name, Result, bail, error};

const MAGIC: &[u8; 8] = b"\x89UOBJ\r\n\x1a";
pub(crate) const LARGEST_FILE: u64 = 1 << 31;
pub(super) const SECTIONS: [&str; 6] =
    ["summary", "name table", "schema", "import table", "export table", "export data"];
const HEADER_BYTES: usize = MAGIC.len() + 2 + SECTIONS.len() * 12 + 4;
/// No LZ4 block expands further.
const LARGEST_RATIO: usize = 255;

/// What can be read without the rest of the file.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Summary {
    pub(crate) version: Version,
    pub(crate) history: History,
    pub(crate) metadata: BTreeMap<String, String>,
    /// The classes that the package defines, each as a literal.
    pub(crate) definitions: BTreeMap<String, String>,
    /// Empty unless the file is a save game.
    pub(crate) save_game: BTreeMap<String, String>,
}

impl Summary {
    pub(crate) fn maps(&self) -> [(&'static str, &BTreeMap<String, String>); 3] {
        [
            ("metadata", &self.metadata),
            ("definitions", &self.definitions),
            ("save_game", &self.save_game),
        ]
    }

    pub(crate) fn maps_mut(&mut self) -> [(&'static str, &mut BTreeMap<String, String>); 3] {
        [
            ("metadata", &mut self.metadata),
            ("definitions", &mut self.definitions),
            ("save_game", &mut self.save_game),
        ]
    }

    pub(super) fn write(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (_, map) in self.maps() {
            bytes.put_len(map.len());
            map.iter().flat_map(|(key, value)| [key, value]).for_each(|text| bytes.put_str(text));
        }
        if self.version >= Version::Two {
            let History { name, former_names, moves, .. } = &self.history;
            bytes.put_str(name);
            bytes.put_len(former_names.len());
            former_names.iter().for_each(|name| bytes.put_str(name));
            bytes.put_len(moves.len());
            for (key, target) in moves {
                bytes.put_str(key);
                bytes.put_str(target.as_deref().unwrap_or_default());
            }
        }
        bytes
    }

    pub(super) fn read(reader: &mut Reader<'_>, version: Version) -> Result<Self> {
        let mut summary = Self { version, ..Self::default() };
        for (_, map) in summary.maps_mut() {
            map.extend(reader.list(|reader| Ok((reader.str()?.into(), reader.str()?.into())))?);
        }
        if version >= Version::Two {
            let name = |reader: &mut Reader<'_>| reader.str().map(Name::new);
            let entry =
                |it: &mut Reader<'_>| Ok((name(it)?, Some(name(it)?).filter(|it| !it.is_empty())));
            summary.history.name = name(reader)?;
            summary.history.former_names.extend(reader.list(name)?);
            summary.history.moves.extend(reader.list(entry)?);
        }
        Ok(summary)
    }
}

/// Tells the file from a changed one. A binary header has the checksums of all that follows it.
pub(crate) fn checksum_of(file: &[u8]) -> u32 {
    crc32fast::hash(file.get(..HEADER_BYTES - 4).filter(|_| is_binary(file)).unwrap_or(file))
}

/// Of a file whose header has been checked.
pub(super) fn version_of(file: &[u8]) -> Result<Version> {
    Version::from_number(u16::from_le_bytes(Reader(&file[MAGIC.len()..]).array()?).into())
}

/// Says so even if one byte of the mark is damaged, or a line-ending filter has been at it, so that
/// the error is about that and not about JSON.
pub(crate) fn is_binary(bytes: &[u8]) -> bool {
    let differing = MAGIC.iter().zip(bytes).filter(|(ours, theirs)| ours != theirs).count();
    bytes.starts_with(&MAGIC[..5])
        || differing == 0 && !bytes.is_empty()
        || differing == 1 && bytes.len() >= MAGIC.len()
}

/// The file takes over the memory of the last section, which is nearly all of it.
pub(super) fn pack(
    sections: [Vec<u8>; SECTIONS.len()],
    version: Version,
    compress: bool,
) -> Result<Vec<u8>> {
    if sections.iter().map(|section| section.len() as u64).sum::<u64>() + HEADER_BYTES as u64
        > LARGEST_FILE
    {
        bail!(LimitExceeded, "the package is larger than {} GiB", LARGEST_FILE >> 30);
    }
    let mut start: Vec<u8> = MAGIC.iter().copied().chain((version as u16).to_le_bytes()).collect();
    let [tables @ .., mut file] = sections.map(|plain| {
        let (len, packed) = (plain.len(), compress.then(|| lz4_flex::block::compress(&plain)));
        let stored = packed.filter(|packed| packed.len() < len).unwrap_or(plain);
        start.extend(
            [stored.len() as u32, len as u32, crc32fast::hash(&stored)]
                .into_iter()
                .flat_map(u32::to_le_bytes),
        );
        stored
    });
    start.extend(crc32fast::hash(&start).to_le_bytes());
    tables.iter().for_each(|table| start.extend_from_slice(table));
    let data = file.len();
    file.reserve_exact(start.len());
    file.resize(data + start.len(), 0);
    file.copy_within(..data, start.len());
    file[..start.len()].copy_from_slice(&start);
    Ok(file)
}

struct Entry {
    name: &'static str,
    stored: usize,
    plain: usize,
    checksum: u32,
}

fn read_header(file: &[u8]) -> Result<Vec<Entry>> {
    let Some(header) = file.get(..HEADER_BYTES) else {
        bail!(Corrupt, "the file is cut short in its header")
    };
    let (covered, checksum) = header.split_at(HEADER_BYTES - 4);
    let mut reader = Reader(covered);
    if reader.bytes(MAGIC.len())? != MAGIC {
        bail!(
            Corrupt,
            "the header is damaged: was the file treated as text, such as by git's `autocrlf`?"
        );
    }
    let version = u16::from_le_bytes(reader.array()?);
    let is_intact = crc32fast::hash(covered).to_le_bytes() == checksum;
    match (Version::from_number(version.into()), is_intact) {
        (Ok(_), true) => {}
        (Ok(_), false) => bail!(Corrupt, "the header is damaged: its checksum is wrong"),
        (Err(newer), true) => return Err(newer),
        // A later format may have a header of another size.
        (Err(newer), false) => bail!(Unsupported, "the header is damaged, or {newer}"),
    }
    let mut number = || reader.array().map(u32::from_le_bytes);
    let entries = SECTIONS.into_iter().map(|name| {
        Ok(Entry {
            name,
            stored: number()? as usize,
            plain: number()? as usize,
            checksum: number()?,
        })
    });
    let entries: Vec<_> = entries.collect::<Result<_>>()?;
    if entries.iter().map(|entry| entry.plain.max(entry.stored) as u64).sum::<u64>() > LARGEST_FILE
    {
        bail!(LimitExceeded, "the package is larger than {} GiB", LARGEST_FILE >> 30);
    }
    Ok(entries)
}

impl Entry {
    fn take<'a>(&self, rest: &mut &'a [u8]) -> Result<Cow<'a, [u8]>> {
        let Self { name, stored, plain, checksum } = *self;
        let bytes = rest
            .split_off(..stored)
            .ok_or_else(|| error!(Corrupt, "the file is cut short in its {name}"))?;
        if crc32fast::hash(bytes) != checksum {
            bail!(Corrupt, "the {name} is damaged: its checksum is wrong");
        }
        if stored == plain {
            return Ok(bytes.into());
        }
        let unpacked = (plain / LARGEST_RATIO <= stored)
            .then(|| lz4_flex::block::decompress(bytes, plain).ok())
            .flatten();
        unpacked
            .filter(|unpacked| unpacked.len() == plain)
            .map(Cow::Owned)
            .ok_or_else(|| error!(Corrupt, "the {name} does not decompress"))
    }
}

/// The first `count` sections, and whether any is compressed.
pub(super) fn unpack(file: &[u8], count: usize) -> Result<(Vec<Cow<'_, [u8]>>, bool)> {
    let (entries, mut rest) = (read_header(file)?, file.get(HEADER_BYTES..).unwrap_or_default());
    let sections =
        entries[..count].iter().map(|entry| entry.take(&mut rest)).collect::<Result<_>>()?;
    if count == SECTIONS.len() && !rest.is_empty() {
        bail!(Corrupt, "{} bytes follow the export data", rest.len());
    }
    Ok((sections, entries.iter().any(|entry| entry.stored != entry.plain)))
}

/// Whether a file that starts with these bytes can be a package's text form, in any encoding.
pub(super) fn may_be_text(start: &[u8]) -> bool {
    let first = start.iter().find(|byte| byte.is_ascii_graphic());
    first.is_none_or(|&it| it == b'{') && start.iter().any(|&it| it != 0)
}

/// How much of a file that starts with these bytes holds its first `count` sections. A text file is needed whole.
pub(crate) fn length_of_start(start: &[u8], count: usize) -> Result<u64> {
    Ok(if is_binary(start) {
        read_header(start)?[..count].iter().map(|entry| entry.stored as u64).sum::<u64>()
            + HEADER_BYTES as u64
    } else if may_be_text(start) {
        LARGEST_FILE
    } else {
        // Enough to say what it is instead.
        4096
    })
}

pub(super) fn read_start(mut source: impl Read, count: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.by_ref().take(HEADER_BYTES as u64).read_to_end(&mut bytes)?;
    source.take(length_of_start(&bytes, count)? - bytes.len() as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub(crate) fn read_summary(source: impl Read) -> Result<Summary> {
    let bytes = read_start(source, 1)?;
    if !is_binary(&bytes) {
        return crate::Document::summary_of_text(&bytes);
    }
    Summary::read(&mut Reader(&unpack(&bytes, 1)?.0[0]), version_of(&bytes)?)
}
