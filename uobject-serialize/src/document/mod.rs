//! A package as values and names, with no runtime and no classes.

mod binary;
mod content;
mod diff;
mod edit;
#[allow(missing_docs)]
mod interchange;
mod json_read;
mod json_write;
mod merge;
mod order;
mod references;
mod subset;
mod text_read;
mod text_write;

pub use content::{
    bytes_to_ship, fix_redirects, mount_file, move_content, read_document, with_present_paths,
    write_document,
};
pub use diff::Change;
pub use interchange::*;
pub use merge::Side;
pub(crate) use merge::require_no_conflict;

use crate::Encoding;
use crate::format::*;
use std::path::Path;
use uobject_config::support::write_atomically;
use uobject_core::{Guid, Name, ObjectFlags, Result, Value, bail, error};

/// How a reference names the file's own package.
const OWN_PACKAGE: &str = ".";

/// A package or save game, read without its classes: what the `uobject` command works on.
#[derive(Clone, Debug, Default)]
pub struct Document {
    pub(crate) summary: Summary,
    schema: Schema,
    exports: Vec<DocumentExport>,
    encoding: Encoding,
    is_compressed: bool,
}

/// One object of a [`Document`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DocumentExport {
    /// Its names from the package down, such as `Smolder.Weapon`.
    pub path: Name,
    /// Its flags.
    pub flags: ObjectFlags,
    /// The path of its archetype, unless that is the usual one.
    pub template: Option<Name>,
    /// Its GUID, if a lazy reference gave it one.
    pub guid: Option<Guid>,
    /// What differs from its archetype. A reference is a [`Value::SoftPath`]: the path of an
    /// export, or one that starts with `/`.
    pub properties: Vec<(Name, Value)>,
    class_key: Name,
    /// In a save game, the stored path of a placed object, unless its own path gives that.
    placed: Option<Name>,
}

impl DocumentExport {
    /// The path of its class.
    pub fn class(&self) -> &str {
        unsuffixed(&self.class_key)
    }

    /// Its own name.
    pub fn name(&self) -> &str {
        self.outer().map_or(&self.path, |outer| &self.path[outer.len() + 1..])
    }

    /// The path of its outer, unless that is the package.
    pub fn outer(&self) -> Option<&str> {
        self.path.bytes().rposition(|byte| byte == b'.').map(|dot| &self.path[..dot])
    }
}

fn read_existing(file: &Path) -> Result<Vec<u8>> {
    crate::format::read_file(file)?
        .ok_or_else(|| error!(NotFound, "there is no such file").in_file(file))
}

impl Document {
    /// Reads a tagged or text file, and checks all of it.
    pub fn read(file: impl AsRef<Path>) -> Result<Self> {
        let file = file.as_ref();
        Self::from_bytes(&read_existing(file)?).map_err(|error| error.in_file(file))
    }

    /// As [`read`](Self::read), from memory.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        if is_binary(bytes) {
            Self::from_file(&PackageFile::parse_binary(bytes.into(), usize::MAX)?)
        } else {
            text_read::read(bytes)
        }
    }

    /// Checks a file of any encoding as far as that needs no classes, and gives its encoding.
    pub fn verify(file: impl AsRef<Path>) -> Result<Encoding> {
        let path = file.as_ref();
        let file = PackageFile::parse(read_existing(path)?, path)?;
        if file.encoding != Encoding::Unversioned {
            Self::from_file(&file).map_err(|error| error.in_file(path))?;
        }
        require_no_conflict(&file.summary).map(|()| file.encoding).map_err(|it| it.in_file(path))
    }

    /// Parses no more of a text file than it must.
    pub(crate) fn summary_of_text(bytes: &[u8]) -> Result<Summary> {
        let head =
            std::str::from_utf8(bytes).ok().and_then(|text| text.split_once("\n  \"types\": {"));
        // A person may have moved an entry further down.
        let is_all = |rest: &str| {
            rest.split("\n  \"")
                .skip(1)
                .all(|it| it.starts_with("classes") || it.starts_with("exports"))
        };
        let head = head
            .filter(|it| is_all(it.1))
            .and_then(|it| Self::from_bytes(format!("{}}}", it.0).as_bytes()).ok());
        head.map_or_else(|| Self::from_bytes(bytes), Ok).map(|document| document.summary)
    }

    /// Its objects, each after its outer.
    pub fn exports(&self) -> &[DocumentExport] {
        &self.exports
    }

    /// The package's metadata, or a save game's user data.
    pub fn metadata(&self) -> &std::collections::BTreeMap<String, String> {
        &self.summary.metadata
    }

    /// The encoding that it was read from.
    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// Whether it was compressed.
    pub fn is_compressed(&self) -> bool {
        self.is_compressed
    }

    /// The text form.
    pub fn to_text(&self) -> String {
        text_write::write(self, self.exports.len(), |put| self.exports.iter().for_each(put))
    }

    /// A JSON report of the file's tables and values. Unlike the text form, it cannot be read back.
    pub fn to_report_json(&self) -> Result<String> {
        let file = PackageFile::parse_binary(self.to_tagged(false)?.into(), usize::MAX)?;
        let reported = |export: &DocumentExport| ReportedExport {
            name: export.name().into(),
            class: export.class().into(),
            export: export.clone(),
        };
        Ok(Report { names: &file.names, imports: &file.imports, skipped: &[] }
            .to_json(self, self.exports.iter().map(reported)))
    }

    /// Replaces `file` atomically. The encoding must be tagged or text.
    pub fn write(&self, file: impl AsRef<Path>, encoding: Encoding, compress: bool) -> Result<()> {
        crate::mount::refuse_unreal_file(file.as_ref())?;
        let bytes = match encoding {
            Encoding::Tagged => self.to_tagged(compress)?,
            // Encoding it proves that every reference leads somewhere.
            Encoding::Text => self.to_tagged(false).map(|_| self.to_text().into_bytes())?,
            Encoding::Unversioned => bail!(
                Unsupported,
                "an unversioned package can be written only by a program that has its classes"
            ),
        };
        write_atomically(file.as_ref(), &bytes)
    }
}
