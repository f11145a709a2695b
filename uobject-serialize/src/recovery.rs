//! Copies of unsaved packages, for an editor to offer after a crash.
//!
//! Each is in a hidden folder of its mount. It starts with the checksum of the file that the work began from.

use crate::format::{LARGEST_FILE, PackageFile, plain};
use crate::load;
use crate::state::{PackageState, packages, set_state, state};
use crate::{Encoding, LoadOptions, RuntimePackages, SaveOptions};
use uobject_config::support::{below, read_entry, without_ending};
use uobject_core::{Name, Obj, Package, Result, Runtime, error};

pub(crate) const FOLDER: &str = ".recovery";
pub(crate) const ENDING: &str = ".unsaved";

/// Writes the package's present state beside its file.
pub fn keep_for_recovery(rt: &mut Runtime, package: Obj<Package>) -> Result<()> {
    let (name, own) = (rt.name(package)?, state(rt, package.erase()).cloned().unwrap_or_default());
    let bytes = rt.package_to_bytes(package, SaveOptions::new().encoding(Encoding::Tagged))?.0;
    let (source, file) = packages(rt).mounts.recovery_file(&name)?;
    if source.find(&format!("{FOLDER}/.gitignore"))?.is_none() {
        source.write(&format!("{FOLDER}/.gitignore"), Some(b"*\n".into()))?;
    }
    let head = [u8::from(own.checksum.is_some())]
        .into_iter()
        .chain(own.checksum.unwrap_or_default().to_le_bytes());
    source.write(&file, Some(head.chain(bytes).collect()))
}

/// Removes the package's copy, if it has one.
pub fn discard_recovery(rt: &mut Runtime, package: &str) -> Result<()> {
    let (source, file) = packages(rt).mounts.recovery_file(package)?;
    source.find(&file)?.map_or(Ok(()), |_| source.write(&file, None))
}

/// The packages that have a copy, each after those that it refers to.
pub fn recoverable_packages(rt: &mut Runtime) -> Result<Vec<Name>> {
    let (mounts, mut names) = (&packages(rt).mounts, Vec::from_iter([]));
    for file in mounts.files_in_each(FOLDER)? {
        let name = below(FOLDER, file.name()).and_then(|it| without_ending(it, ENDING));
        names.extend(name.map(|it| Name::from(format!("{}/{it}", file.point()))));
    }
    names.extend(mounts.packages_with_own_files().cloned());
    names.retain(|it| {
        mounts
            .recovery_file(it)
            .is_ok_and(|(source, file)| matches!(source.find(&file), Ok(Some(_))))
    });
    names.sort();
    names.dedup();
    let (mut left, mut ordered) = (std::collections::BTreeSet::from_iter(names), Vec::new());
    let mut path = Vec::<(Name, Vec<Name>)>::new();
    loop {
        let next = match path.last_mut() {
            Some((_, imports)) => {
                imports.pop().map(|it| left.take(&Name::new(&plain(PackageFile::package_of(&it)))))
            }
            None if left.is_empty() => return Ok(ordered),
            None => Some(left.pop_first()),
        };
        match next {
            Some(Some(name)) => path.push((
                name.clone(),
                read_copy(rt, &name).map(|it| it.1.imports).unwrap_or_default(),
            )),
            Some(None) => {}
            None => ordered.extend(path.pop().map(|it| it.0)),
        }
    }
}

/// With the checksum of the file that the work began from, if there was one.
fn read_copy(rt: &mut Runtime, name: &str) -> Result<(Option<u32>, PackageFile)> {
    let (source, file) = packages(rt).mounts.recovery_file(name)?;
    let origin = source.path_of(&file).unwrap_or(file.as_str().into());
    let entry = source
        .find(&file)?
        .ok_or_else(|| error!(NotFound, "there is no such file").in_file(&origin))?;
    let bytes = read_entry(&*source, &entry, LARGEST_FILE).map_err(|it| it.in_file(&origin))?;
    let (&[has_file, checksum @ ..], bytes) = bytes
        .split_first_chunk::<5>()
        .ok_or_else(|| error!(Corrupt, "the file is cut short").in_file(&origin))?;
    Ok(((has_file == 1).then(|| u32::from_le_bytes(checksum)), PackageFile::parse(bytes, &origin)?))
}

/// Gives the package the state of its copy, as unsaved work.
pub fn recover(rt: &mut Runtime, name: &str) -> Result<Obj<Package>> {
    let (checksum, copy) = read_copy(rt, name)?;
    crate::unsaved::watch_for_changes(rt);
    let package =
        match packages(rt).mounts.history(name).is_some() || rt.find_package(name).is_some() {
            true => {
                rt.load_package(name)
                    .and_then(|it| load::reload_from(rt, it.package, copy, LoadOptions::new()))?
                    .package
            }
            false => load::from_parsed(rt, name, copy, LoadOptions::new())?.package,
        };
    // A save must still notice that the file has changed since the work began.
    let own = state(rt, package.erase()).cloned().unwrap_or_default();
    let encoding = packages(rt).mounts.read_tables(name).map_or(own.encoding, |it| it.encoding);
    set_state(rt, package.erase(), PackageState { checksum, encoding, members: None, ..own });
    crate::unsaved::changed(rt).insert(package.erase());
    Ok(package)
}
