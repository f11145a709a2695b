//! Packages whose file is a source text that another crate reads, such as a Blueprint.

use crate::state::{PackageState, Packages, packages, set_state};
use std::path::PathBuf;
use uobject_core::{Result, Runtime};

/// A kind of source. It stands for a package that has no file of our own format.
#[derive(Clone, Copy)]
pub struct SourceKind {
    /// Without the dot.
    pub extension: &'static str,
    /// Makes the package's contents, or renews them.
    pub load: fn(&mut Runtime, &str, Source) -> Result<()>,
}

/// The contents of a source file.
#[derive(Clone, PartialEq)]
pub struct Source {
    /// What errors name.
    pub file: PathBuf,
    /// All that is in it.
    pub bytes: Vec<u8>,
}

/// Has packages be looked for as this kind of source too.
pub fn set_source_kind(rt: &mut Runtime, kind: SourceKind) {
    packages(rt).source_kind = Some(kind);
}

/// The package's source, if it has one.
pub fn read_source(rt: &Runtime, package: &str) -> Result<Option<Source>> {
    match rt.plugin::<Packages>() {
        Some(Packages { mounts, source_kind: Some(kind), .. }) if mounts.is_mounted(package) => {
            mounts.read_source(package, kind.extension)
        }
        _ => Ok(None),
    }
}

/// Loads the package from its source, and says whether it has one.
pub(crate) fn load(rt: &mut Runtime, name: &str) -> Result<bool> {
    let (Some(source), Some(kind)) = (read_source(rt, name)?, packages(rt).source_kind) else {
        return Ok(false);
    };
    rt.atomically(|rt| {
        (kind.load)(rt, name, source)?;
        let package = rt.create_package(name)?;
        set_state(
            rt,
            package.erase(),
            PackageState {
                file_name: name.into(),
                is_from_source: true,
                ..PackageState::default()
            },
        );
        Ok(true)
    })
}
