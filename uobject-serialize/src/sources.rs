//! Packages whose file is a source text that another crate reads, such as a Blueprint.

use crate::format::{History, plain};
use crate::state::{PackageState, Packages, packages, set_state, state};
use std::path::PathBuf;
use uobject_config::support::decode;
use uobject_core::support::check_package_name;
use uobject_core::views::LinkerView;
use uobject_core::{Name, Result, Runtime, bail};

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

/// Whether the path at this offset is an old name on purpose: in a redirect, an alias or a source's record.
pub(crate) fn is_old_name(line: &str, offset: usize) -> bool {
    let before = line[..offset].trim_start().to_lowercase();
    let key = before.split('=').next().unwrap_or_default().trim_end();
    key.ends_with("redirects") && key.chars().all(|it| it.is_alphanumeric() || "+-.".contains(it))
        || before.trim_end_matches(['"', '=', ' ']).rsplit(['[', ',', ' ']).next() == Some("alias")
        || is_record(line)
}

/// The words of a source or an ini file that look like paths, each with its line. Comments are passed over.
pub(crate) fn paths_in(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = text.lines().flat_map(|it| it.split('\r')).zip(1..);
    let is_comment = |line: &str| {
        matches!(line.as_bytes(), [b';', ..] | [b'#'])
            || matches!(line.as_bytes(), [b'#', next, ..] if !b"[{".contains(next))
    };
    lines.filter(move |it| !is_comment(it.0.trim_start())).flat_map(|(line, number)| {
        let words = line
            .split(|it| ends_word(it) || it == '`' || it == '$')
            .take_while(|it| !it.starts_with("//"));
        let offset = |word: &str| word.as_ptr().addr() - line.as_ptr().addr();
        words
            .filter(move |it| it.len() > 1 && it.starts_with('/') && !is_old_name(line, offset(it)))
            .map(move |it| (number, it.trim_end_matches('.')))
    })
}

/// The contents of a source file.
#[derive(Clone, PartialEq)]
pub struct Source {
    /// What errors name.
    pub file: PathBuf,
    /// All that is in it.
    pub bytes: Vec<u8>,
}

// The comments in which a source records its stored name and its former ones.
const STORED_AS: &str = "// Stored as ";
const MOVED_FROM: &str = "// Moved from ";

fn recorded(line: &str, start: &str) -> Option<Name> {
    let name = line.trim().strip_prefix(start)?.trim();
    check_package_name(&plain(name)).is_ok().then(|| name.into())
}

fn is_record(line: &str) -> bool {
    [STORED_AS, MOVED_FROM].iter().any(|it| recorded(line, it).is_some())
}

impl Source {
    /// As far as its comments say.
    pub(crate) fn history(&self) -> History {
        let text = decode(&self.bytes).map(|it| it.text).unwrap_or_default();
        let names = |start| text.split(['\r', '\n']).filter_map(move |it| recorded(it, start));
        let name = names(STORED_AS).next().unwrap_or_default();
        History { name, former_names: names(MOVED_FROM).collect(), ..History::default() }
    }

    /// Its bytes with this history. That stands at the end, so that the lines keep their numbers.
    pub(crate) fn with_history(&self, history: &History) -> Result<Vec<u8>> {
        let old = decode(&self.bytes).map_err(|error| error.in_file(&self.file))?;
        let end = if old.text.contains("\r\n") { "\r\n" } else { "\n" };
        let mut text: String = old.text.split_inclusive('\n').filter(|it| !is_record(it)).collect();
        text = format!("{}{end}{end}{STORED_AS}{}{end}", text.trim_end(), history.name);
        history.former_names.iter().for_each(|it| text += &format!("{MOVED_FROM}{it}{end}"));
        Ok(old.encode(&text))
    }
}

/// The names that a source has had, and that no other source has now.
pub fn former_names_of_source(rt: &Runtime, package: &str) -> Vec<Name> {
    let Some(Packages { mounts, .. }) = rt.plugin() else { return Vec::new() };
    let history = mounts.identity_of(&package.into()).unwrap_or_default();
    let names = history.former_names.iter().map(|it| Name::new(&plain(it)));
    names.filter(|it| !mounts.has_source(it)).collect()
}

/// Fails if the source that a loaded package came from has been moved, and another has taken its place.
pub fn require_same_source(rt: &Runtime, package: &str) -> Result<()> {
    let loaded = rt.find_package(package).and_then(|it| state(rt, it.erase()));
    let (Some(loaded), Some(Packages { mounts, .. })) = (loaded, rt.plugin()) else {
        return Ok(());
    };
    let is_other = mounts.history(package).is_some_and(|it| !it.claims(&loaded.history.name));
    match mounts.successor(&loaded.history.name).filter(|_| is_other) {
        Some(place) => bail!(
            InvalidOperation,
            "the loaded `{package}` has been moved to `{place}`, and this file is another: restart to use it"
        ),
        None => Ok(()),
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
        let history = packages(rt).mounts.identity_of(&name.into()).unwrap_or_default();
        (kind.load)(rt, name, source)?;
        let (package, file_name) = (LinkerView(rt).package(name)?, name.into());
        let own = PackageState { file_name, history, is_from_source: true, ..Default::default() };
        set_state(rt, package, own);
        Ok(true)
    })
}
