//! Packages whose file is a source text that another crate reads, such as a Blueprint.

use crate::state::{PackageState, Packages, packages, set_state};
use std::path::PathBuf;
use uobject_config::support::decode;
use uobject_core::support::check_package_name;
use uobject_core::views::LinkerView;
use uobject_core::{Name, Result, Runtime};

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

/// Starts a comment at the top of a source, which then names a package that it once was.
const MOVED_FROM: &str = "// Moved from ";

impl Source {
    /// The names that its package has had.
    pub fn former_names(&self) -> Vec<Name> {
        let text = decode(&self.bytes).map(|it| it.text).unwrap_or_default();
        let lines =
            text.split(['\r', '\n']).filter_map(|line| line.trim().strip_prefix(MOVED_FROM));
        lines
            .map(str::trim)
            .filter(|name| check_package_name(name).is_ok())
            .map(Name::new)
            .collect()
    }

    pub(crate) fn with_former_name(&self, name: &str) -> Result<Vec<u8>> {
        let old = decode(&self.bytes).map_err(|error| error.in_file(&self.file))?;
        let end = if old.text.contains("\r\n") { "\r\n" } else { "\n" };
        Ok(old.encode(&format!("{MOVED_FROM}{name}{end}{}", old.text)))
    }
}

/// Has packages be looked for as this kind of source too.
pub fn set_source_kind(rt: &mut Runtime, kind: SourceKind) {
    packages(rt).mounts.source = Some(kind);
}

/// The package's source, if it has one.
pub fn read_source(rt: &Runtime, package: &str) -> Result<Option<Source>> {
    rt.plugin::<Packages>().map_or(Ok(None), |packages| packages.mounts.read_source(package))
}

/// Loads the package from its source, and says whether it has one.
pub(crate) fn load(rt: &mut Runtime, name: &str) -> Result<bool> {
    let (Some(source), Some(kind)) = (read_source(rt, name)?, packages(rt).mounts.source) else {
        return Ok(false);
    };
    rt.atomically(|rt| {
        let former_names = source.former_names().into_iter().collect();
        (kind.load)(rt, name, source)?;
        let history = crate::format::History { former_names, ..Default::default() };
        let (package, own) =
            (LinkerView(rt).package(name)?, PackageState::named(&name.into(), history));
        set_state(rt, package, PackageState { is_from_source: true, ..own });
        Ok(true)
    })
}
