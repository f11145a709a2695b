//! Packages whose file is a source text that another crate reads, such as a Blueprint.

use crate::format::plain;
use crate::state::{PackageState, Packages, packages, set_state};
use std::collections::BTreeSet;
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
    /// Reads what the asset registry needs, and loads nothing.
    pub outline: Option<fn(&Source) -> Result<Outline>>,
}

/// What a source declares.
#[derive(Default)]
pub struct Outline {
    /// The class that it derives from, as it is written.
    pub parent: Name,
    /// The classes that must be loaded with it, as they are written.
    pub needs: Vec<Name>,
    /// Its own searchable properties.
    pub searchable: Vec<Name>,
    /// The default values that it gives, each as a property's path and a literal.
    pub defaults: Vec<(Name, String)>,
}

pub(crate) fn ends_word(letter: char) -> bool {
    letter.is_whitespace() || "\"',;=()[]<>{}".contains(letter)
}

pub(crate) fn is_about_old_names(line: &str) -> bool {
    let line = line.to_lowercase();
    ["redirects", "alias", "moved from"].iter().any(|it| line.contains(it))
}

/// The words of a source or an ini file that look like paths, each with its line. Comments are passed over.
pub(crate) fn paths_in(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = text.lines().flat_map(|it| it.split('\r')).zip(1..);
    let is_comment =
        |line: &str| line.starts_with(';') || line.starts_with('#') && !line.starts_with("#[");
    lines.filter(move |it| !is_comment(it.0.trim_start()) && !is_about_old_names(it.0)).flat_map(
        |(line, number)| {
            let words = line
                .split(|it| ends_word(it) || it == '`' || it == '$')
                .take_while(|it| !it.starts_with("//"));
            words
                .filter(|it| it.len() > 1 && it.starts_with('/'))
                .map(move |it| (number, it.trim_end_matches('.')))
        },
    )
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
        self.former_stored_names().iter().map(|it| Name::new(&plain(it))).collect()
    }

    pub(crate) fn former_stored_names(&self) -> BTreeSet<Name> {
        let text = decode(&self.bytes).map(|it| it.text).unwrap_or_default();
        let lines =
            text.split(['\r', '\n']).filter_map(|line| line.trim().strip_prefix(MOVED_FROM));
        lines
            .map(str::trim)
            .filter(|name| check_package_name(&plain(name)).is_ok())
            .map(Name::new)
            .collect()
    }

    pub(crate) fn with_former_name(&self, name: &str) -> Result<Vec<u8>> {
        let old = decode(&self.bytes).map_err(|error| error.in_file(&self.file))?;
        let end = if old.text.contains("\r\n") { "\r\n" } else { "\n" };
        Ok(old.encode(&format!("{MOVED_FROM}{name}{end}{}", old.text)))
    }
}

/// Has sources be passed over, for a tool that cannot make their classes.
pub fn ignore_sources(rt: &mut Runtime) {
    packages(rt).mounts.source = None;
}

/// Has packages be looked for as this kind of source too.
pub fn set_source_kind(rt: &mut Runtime, kind: SourceKind) {
    packages(rt).mounts.source = Some(kind);
}

/// The package's source, if it has one.
pub fn read_source(rt: &Runtime, package: &str) -> Result<Option<Source>> {
    rt.plugin::<Packages>().map_or(Ok(None), |packages| packages.mounts.read_source(package))
}

/// The default values that the package's source gives, if it has one: each a property's path and a literal.
pub fn source_defaults(rt: &Runtime, package: &str) -> Result<Vec<(Name, String)>> {
    let outline = rt.plugin::<Packages>().and_then(|it| it.mounts.source?.outline);
    let outline = outline.zip(read_source(rt, package)?).map(|(outline, it)| outline(&it));
    Ok(outline.transpose()?.unwrap_or_default().defaults)
}

/// Loads the package from its source, and says whether it has one.
pub(crate) fn load(rt: &mut Runtime, name: &str) -> Result<bool> {
    let (Some(source), Some(kind)) = (read_source(rt, name)?, packages(rt).mounts.source) else {
        return Ok(false);
    };
    rt.atomically(|rt| {
        let history = packages(rt).mounts.history(name).unwrap_or_default().into();
        (kind.load)(rt, name, source)?;
        let (package, file_name) = (LinkerView(rt).package(name)?, name.into());
        let own = PackageState { file_name, history, is_from_source: true, ..Default::default() };
        set_state(rt, package, own);
        Ok(true)
    })
}
