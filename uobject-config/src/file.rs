//! Reading text as people save it, and replacing files safely.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use uobject_core::{Error, Result, bail};

/// Whether this is a platform without a file system.
pub const NO_FILES: bool = cfg!(all(target_family = "wasm", target_os = "unknown"));

/// Text, and how to write it back as it came.
#[doc(hidden)]
pub struct Decoded {
    pub text: String,
    encoding: &'static Encoding,
    has_bom: bool,
}

/// A byte order mark decides, and without one `chardetng` does.
#[doc(hidden)]
pub fn decode(bytes: &[u8]) -> Result<Decoded> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    // A western domain has it take Windows-1252 for a text that is too short to tell.
    let (text, encoding, is_damaged) =
        detector.guess(Some(b"uk"), Utf8Detection::Allow).decode(bytes);
    if is_damaged {
        bail!(Syntax, "the file starts as {} text, but does not go on as such", encoding.name());
    }
    if text.contains('\0') {
        bail!(
            Syntax,
            "the file holds zero bytes: it is not text, or it is UTF-16 without a byte order mark"
        );
    }
    Ok(Decoded { text: text.into_owned(), encoding, has_bom: Encoding::for_bom(bytes).is_some() })
}

impl Decoded {
    /// Falls back to UTF-8 if the old code page cannot hold the text.
    pub fn encode(&self, text: &str) -> Vec<u8> {
        let marked = if self.has_bom { format!("\u{FEFF}{text}") } else { text.into() };
        match self.encoding.encode(&marked) {
            _ if self.encoding == UTF_16LE => {
                marked.encode_utf16().flat_map(u16::to_le_bytes).collect()
            }
            _ if self.encoding == UTF_16BE => {
                marked.encode_utf16().flat_map(u16::to_be_bytes).collect()
            }
            (bytes, _, false) => bytes.into_owned(),
            (_, _, true) => format!("\u{FEFF}{text}").into_bytes(),
        }
    }
}

/// `None` if there is no such file.
#[doc(hidden)]
pub fn read_limited(path: &Path, limit: u64) -> Result<Option<Vec<u8>>> {
    read_checked(path, limit, |_| Ok(()))
}

/// As [`read_limited`], but `check` can refuse a large file by its first bytes.
#[doc(hidden)]
pub fn read_checked(
    path: &Path,
    limit: u64,
    check: impl FnOnce(&[u8]) -> Result<()>,
) -> Result<Option<Vec<u8>>> {
    const START: u64 = 64 << 10;
    let read = || -> Result<_> {
        let file = match std::fs::File::open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        let size = file.metadata()?.len();
        let (mut file, mut bytes) = (file.take(limit + 1), Vec::new());
        if (START + 1..=limit).contains(&size) {
            (&mut file).take(START).read_to_end(&mut bytes)?;
            check(&bytes)?;
        }
        bytes.reserve_exact(if size <= limit {
            (size as usize).saturating_sub(bytes.len())
        } else {
            0
        });
        if size > limit || file.read_to_end(&mut bytes).map(|_| bytes.len() as u64)? > limit {
            bail!(LimitExceeded, "the file is larger than {} MiB", limit >> 20);
        }
        Ok(Some(bytes))
    };
    read().map_err(|error| error.in_file(path))
}

/// Removes what killed writes of this file have left: `.Name.uobj.` and six random letters or
/// digits. Six small letters are more likely a person's word, such as `backup`.
#[cfg(not(target_family = "wasm"))]
fn remove_temporary_files(path: &Path) {
    let Some(name) = path.file_name().and_then(|name| name.to_str()) else { return };
    let (start, folder) = (format!(".{name}."), path.parent().filter(|it| *it != Path::new("")));
    let is_random = |suffix: &str| {
        suffix.len() == 6
            && suffix.bytes().all(|byte| byte.is_ascii_alphanumeric())
            && !suffix.bytes().all(|byte| byte.is_ascii_lowercase())
    };
    for entry in std::fs::read_dir(folder.unwrap_or(".".as_ref())).into_iter().flatten().flatten() {
        if entry.file_name().to_str().and_then(|it| it.strip_prefix(&start)).is_some_and(is_random)
        {
            _ = std::fs::remove_file(entry.path());
        }
    }
}

/// Whenever the process dies, the file is either the old one or the new one, whole.
#[doc(hidden)]
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_file(path, |mut file| file.write_all(bytes).map_err(|it| cannot_write(it, path)))
}

fn cannot_write(error: std::io::Error, path: &Path) -> Error {
    Error::from(error).while_doing("cannot write").in_file(path)
}

/// As [`write_atomically`], with what `write` puts into the file. After an error the old file stays.
#[cfg(target_family = "wasm")]
pub fn replace_file<R>(path: &Path, _: impl FnOnce(&std::fs::File) -> Result<R>) -> Result<R> {
    Err(cannot_write(ErrorKind::Unsupported.into(), path))
}

/// As [`write_atomically`], with what `write` puts into the file. After an error the old file stays.
#[cfg(not(target_family = "wasm"))]
pub fn replace_file<R>(path: &Path, write: impl FnOnce(&std::fs::File) -> Result<R>) -> Result<R> {
    let open = || {
        // A link stays a link, and its target is replaced.
        let path = path.canonicalize().unwrap_or_else(|_| path.into());
        if let Some(folder) = path.parent() {
            std::fs::create_dir_all(folder)?;
        }
        if path.metadata().is_ok_and(|old| old.permissions().readonly()) {
            return Err(std::io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"));
        }
        remove_temporary_files(&path);
        atomic_write_file::AtomicWriteFile::open(path)
    };
    let file = open().map_err(|it| cannot_write(it, path))?;
    let result = write(file.as_file())?;
    file.commit().map(|()| result).map_err(|it| cannot_write(it, path))
}

/// The entry of `folder` with this name in any letter case, or else the name as it is.
#[doc(hidden)]
pub fn join_ignoring_case(folder: &Path, name: &str) -> PathBuf {
    let exact = folder.join(name);
    if exact.exists() {
        return exact;
    }
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_name().eq_ignore_ascii_case(name))
        .map(|entry| entry.path())
        .min()
        .unwrap_or(exact)
}
