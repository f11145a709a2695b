//! Imports a sheet again when its file changes.

use super::{LARGEST_SHEET, SheetErrors, import};
use crate::DataTable;
use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use uobject_config::FileSource;
use uobject_config::support::{Folder, read_limited};
use uobject_core::extension::Plugin;
use uobject_core::{Error, Obj, Runtime, error};

#[derive(Clone, Default)]
struct Sheet {
    file: PathBuf,
    /// The file's size and version when it was last read, if nothing is waiting.
    stamp: Option<(u64, u64)>,
    /// Hashes of the contents that were last tried, and last seen.
    tried: u64,
    seen: u64,
}

#[derive(Default)]
struct Sheets(BTreeMap<Obj<DataTable>, Sheet>);

impl Plugin for Sheets {}

fn hash(bytes: &[u8]) -> u64 {
    foldhash::quality::FixedState::default().hash_one(bytes)
}

fn import_file(
    rt: &mut Runtime,
    table: Obj<DataTable>,
    file: &Path,
    bytes: &[u8],
) -> Result<(), SheetErrors> {
    import(rt, table, bytes)
        .map_err(|all| SheetErrors(all.0.into_iter().map(|it| it.in_file(file)).collect()))
}

pub(in crate::table) fn start(
    rt: &mut Runtime,
    table: Obj<DataTable>,
    file: &Path,
) -> Result<(), SheetErrors> {
    let bytes = read_limited(file, LARGEST_SHEET)?
        .ok_or_else(|| error!(NotFound, "there is no such file").in_file(file))?;
    rt.plugin_mut::<Sheets>()
        .0
        .insert(table, Sheet { file: file.into(), tried: hash(&bytes), ..Sheet::default() });
    import_file(rt, table, file, &bytes)
}

pub(in crate::table) fn import_changed(rt: &mut Runtime, waits: bool) -> Vec<Error> {
    let (mut sheets, mut errors) = (std::mem::take(&mut rt.plugin_mut::<Sheets>().0), Vec::new());
    sheets.retain(|&table, _| rt.is_valid(table));
    for (&table, sheet) in &mut sheets {
        let found = Folder(sheet.file.parent().unwrap_or(&sheet.file).into())
            .find(&sheet.file.file_name().unwrap_or_default().to_string_lossy());
        let stamp = found.ok().flatten().and_then(|it| Some((it.size, it.version?)));
        if stamp.is_some() && stamp == sheet.stamp {
            continue;
        }
        // A spreadsheet may take the file away or lock it for a moment while it saves.
        let Ok(Some(bytes)) = read_limited(&sheet.file, LARGEST_SHEET) else { continue };
        let is_steady = std::mem::replace(&mut sheet.seen, hash(&bytes)) == sheet.seen;
        if sheet.seen != sheet.tried && (is_steady || !waits) {
            sheet.tried = sheet.seen;
            match import_file(rt, table, &sheet.file, &bytes) {
                Ok(()) => errors.extend(crate::table::reload::announce(rt, table).err()),
                Err(all) => errors.extend(all.0),
            }
        }
        sheet.stamp = stamp.filter(|_| sheet.seen == sheet.tried);
    }
    // A listener may have started to watch another file.
    let own = &mut rt.plugin_mut::<Sheets>().0;
    sheets.append(own);
    *own = sheets;
    errors
}
