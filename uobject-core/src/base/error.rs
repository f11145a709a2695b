//! The one error type of every uobject crate.

use std::fmt;
use std::path::{Path, PathBuf};

/// A result whose error is uobject's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for programs that react to some failures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The handle's object has been destroyed.
    StaleHandle,
    /// The handle belongs to another runtime.
    ForeignHandle,
    /// An object or class is not of the class that is required.
    WrongClass,
    /// No class, struct or enum has that name.
    UnknownClass,
    /// No property, element, key or variant has that name.
    UnknownProperty,
    /// No function has that name.
    UnknownFunction,
    /// No such object, package or mount point exists.
    NotFound,
    /// A name or path holds characters that it may not.
    InvalidName,
    /// The name is in use already.
    NameTaken,
    /// A value does not fit a property's type, or arguments do not fit a function.
    TypeMismatch,
    /// Text could not be parsed.
    Syntax,
    /// The request breaks a rule of the object model.
    InvalidOperation,
    /// A stated limit of size or nesting was passed.
    LimitExceeded,
    /// A reference cannot be written to a file.
    Unsavable,
    /// A file is damaged.
    Corrupt,
    /// A file is of a format or version that this build cannot read.
    Unsupported,
    /// The operating system reported an error.
    Io,
    /// An error raised by the program's own code.
    Other,
}

/// An error, with the file, line, object and property that it concerns.
///
/// `Debug` prints the same sentence as `Display`, so it reads well when `main` returns it.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    file: Option<PathBuf>,
    line: Option<usize>,
    object: Option<String>,
    property: String,
    suggestion: Option<String>,
}

impl Error {
    /// An error of the given kind.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.to_string(),
            file: None,
            line: None,
            object: None,
            property: String::new(),
            suggestion: None,
        }))
    }

    /// An error of kind [`ErrorKind::Other`], for a hook to return.
    pub fn other(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Other, message)
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause alone, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The file concerned.
    pub fn file(&self) -> Option<&Path> {
        self.0.file.as_deref()
    }

    /// The line in that file, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.0.line
    }

    /// The path name of the object or class concerned.
    pub fn object(&self) -> Option<&str> {
        self.0.object.as_deref()
    }

    /// The path of the property concerned.
    pub fn property(&self) -> Option<&str> {
        Some(self.0.property.as_str()).filter(|path| !path.is_empty())
    }

    /// The known name nearest to the one that was not found.
    pub fn suggestion(&self) -> Option<&str> {
        self.0.suggestion.as_deref()
    }
}

/// Errors gain their place on the way out. The innermost place wins.
impl Error {
    /// Names the file.
    pub fn in_file(mut self, file: impl Into<PathBuf>) -> Self {
        self.0.file.get_or_insert_with(|| file.into());
        self
    }

    /// Names the line, counted from 1.
    pub fn at_line(mut self, line: usize) -> Self {
        self.0.line.get_or_insert(line);
        self
    }

    /// Names the object or class, by its path.
    pub fn in_object(mut self, object: impl fmt::Display) -> Self {
        self.0.object.get_or_insert_with(|| object.to_string());
        self
    }

    /// Puts `member` in front of the property path.
    pub fn in_member(mut self, member: impl fmt::Display) -> Self {
        if self.0.object.is_none() {
            let rest = &self.0.property;
            let dot = if rest.is_empty() || rest.starts_with('[') { "" } else { "." };
            self.0.property = format!("{member}{dot}{rest}");
        }
        self
    }

    /// Puts `[index]` in front of the property path.
    pub fn in_element(self, index: impl fmt::Display) -> Self {
        self.in_member(format_args!("[{index}]"))
    }

    /// Puts `activity` and a colon in front of the message.
    pub fn while_doing(mut self, activity: impl fmt::Display) -> Self {
        self.0.message = format!("{activity}: {}", self.0.message);
        self
    }

    /// Suggests this name.
    pub fn with_suggestion(mut self, name: &str) -> Self {
        self.0.suggestion = Some(name.into());
        self
    }

    /// Suggests the `known` name that `given` is most likely a misspelling of, if there is one.
    pub fn suggest<S: AsRef<str>>(
        mut self,
        given: &str,
        known: impl IntoIterator<Item = S>,
    ) -> Self {
        self.0.suggestion = nearest(given, known);
        self
    }
}

/// The known name that `given` is most likely a misspelling of.
pub fn nearest<S: AsRef<str>>(given: &str, known: impl IntoIterator<Item = S>) -> Option<String> {
    const LONGEST_COMPARED: usize = 256;
    if given.len() > LONGEST_COMPARED {
        return None;
    }
    let fold = |name: &str| name.replace('_', "").to_ascii_lowercase();
    let given = fold(given);
    let tolerance = (given.chars().count() / 3).clamp(1, 4);
    known
        .into_iter()
        .filter(|name| name.as_ref().len() <= LONGEST_COMPARED)
        .map(|name| (strsim::osa_distance(&given, &fold(name.as_ref())), name))
        .filter(|(distance, _)| *distance <= tolerance)
        .min_by(|a, b| (a.0, a.1.as_ref()).cmp(&(b.0, b.1.as_ref())))
        .map(|(_, name)| name.as_ref().to_owned())
}

/// Shows text with its control characters escaped, so that a terminal does not act on them.
pub struct Printable<'a>(pub &'a str);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c.is_control() {
            true => write!(f, "{}", c.escape_default()),
            false => write!(f, "{c}"),
        })
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = match (self.file(), self.line()) {
            (Some(file), Some(line)) => format!("{}:{line}: ", file.display()),
            (Some(file), None) => format!("{}: ", file.display()),
            (None, Some(line)) => format!("line {line}: "),
            (None, None) => String::new(),
        };
        text += &match (self.object(), self.property()) {
            (Some(object), Some(property)) => format!("{object}, property `{property}`: "),
            (Some(object), None) => format!("{object}: "),
            (None, Some(property)) => format!("property `{property}`: "),
            (None, None) => String::new(),
        };
        text += self.message();
        if let Some(suggestion) = self.suggestion() {
            text += &format!("; did you mean `{suggestion}`?");
        }
        Printable(&text).fmt(f)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::new(ErrorKind::Io, error)
    }
}

/// Builds an [`Error`] from a kind and a format string.
#[macro_export]
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, format_args!($($message)+))
    };
}

/// Returns an [`Error`] built from a kind and a format string.
#[macro_export]
macro_rules! bail {
    ($($error:tt)+) => {
        return Err($crate::error!($($error)+))
    };
}
