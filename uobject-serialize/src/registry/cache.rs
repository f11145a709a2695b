//! The registry as a file. One that is damaged or of another layout is ignored, and written anew.

use super::scan::{Entry, StoredAsset};
use super::{ReferenceStrength, Scanned};
use crate::format::{LARGEST_FILE, Put, Reader};
use crate::mount::FileKind;
use std::path::Path;
use uobject_config::support::{read_limited, write_atomically};
use uobject_core::{Name, Result};

/// Its number changes with the layout, and with what a scan finds.
const MAGIC: &[u8] = b"uobject asset cache 1\n";
const KINDS: [FileKind; 3] = [FileKind::Package, FileKind::Foreign, FileKind::Source];

fn put_list<T>(
    out: &mut Vec<u8>,
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    put: impl Fn(&mut Vec<u8>, T),
) {
    let items = items.into_iter();
    out.put_len(items.len());
    items.for_each(|item| put(out, item));
}

fn put_pair(out: &mut Vec<u8>, first: &str, second: &str) {
    out.put_str(first);
    out.put_str(second);
}

pub(super) fn write(file: &Path, scanned: &Scanned) -> Result<()> {
    let mut out = MAGIC.to_vec();
    put_list(&mut out, &scanned.searchable, |out, it| out.put_str(it));
    let entries: Vec<_> = scanned
        .entries
        .iter()
        .filter_map(|(name, entry)| Some((name, entry, entry.stamp?)))
        .collect();
    put_list(&mut out, entries, |out, (name, entry, (size, version))| {
        out.put_str(name);
        out.extend(
            [size, version].into_iter().flat_map(u64::to_le_bytes).chain([entry.kind as u8]),
        );
        put_list(out, &entry.metadata, |out, it| put_pair(out, it.0, it.1));
        put_list(out, &entry.assets, |out, it| {
            put_pair(out, &it.name, &it.class);
            out.push(it.is_class.into());
            out.put_str(&it.template);
            put_list(out, &it.values, |out, it| put_pair(out, &it.0, &it.1));
        });
        put_list(out, &entry.parents, |out, it| put_pair(out, &it.0, &it.1));
        put_list(out, &entry.searchable, |out, it| out.put_str(it));
        put_list(out, &entry.references, |out, it| {
            put_pair(out, &it.0, &it.1);
            out.push((it.2 == ReferenceStrength::Hard).into());
        });
    });
    out.extend(crc32fast::hash(&out).to_le_bytes());
    write_atomically(file, &out)
}

fn name(reader: &mut Reader<'_>) -> Result<Name> {
    reader.str().map(|it| if it.is_empty() { Name::default() } else { it.into() })
}

fn read_entry(reader: &mut Reader<'_>) -> Result<Entry> {
    Ok(Entry {
        stamp: Some((u64::from_le_bytes(reader.array()?), u64::from_le_bytes(reader.array()?))),
        kind: *reader.pick(&KINDS, "kind of file")?,
        metadata: reader.list(|it| Ok((it.str()?.into(), it.str()?.into())))?.into_iter().collect(),
        assets: reader.list(|it| {
            Ok(StoredAsset {
                name: name(it)?,
                class: name(it)?,
                is_class: it.bool()?,
                template: name(it)?,
                values: it.list(|it| Ok((name(it)?, it.str()?.into())))?,
            })
        })?,
        parents: reader.list(|it| Ok((name(it)?, name(it)?)))?,
        searchable: reader.list(name)?,
        references: reader.list(|it| {
            Ok((
                name(it)?,
                name(it)?,
                if it.bool()? { ReferenceStrength::Hard } else { ReferenceStrength::Soft },
            ))
        })?,
        problem: None,
    })
}

pub(super) fn read(file: &Path) -> Option<Scanned> {
    let bytes = read_limited(file, LARGEST_FILE).ok()??;
    let (covered, _) =
        bytes.split_last_chunk().filter(|it| crc32fast::hash(it.0).to_le_bytes() == *it.1)?;
    let mut reader = Reader(covered.strip_prefix(MAGIC)?);
    let searchable = reader.list(name).ok()?.into_iter().collect();
    let entries = reader.list(|it| Ok((name(it)?, read_entry(it)?.into()))).ok()?;
    Some(Scanned { searchable, entries })
}
