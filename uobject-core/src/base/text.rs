//! Text that is shown to players.

use std::fmt;

/// Text for players, with the namespace and key under which a translation is looked up.
#[doc(alias("FText", "NSLOCTEXT"))]
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text {
    /// The group that the key belongs to.
    pub namespace: String,
    /// Identifies the text within its namespace. Empty if it is not translated.
    pub key: String,
    /// The text in the language in which it was written.
    pub source: String,
}

impl Text {
    /// Text that can be translated.
    pub fn new(
        namespace: impl Into<String>,
        key: impl Into<String>,
        source: impl Into<String>,
    ) -> Self {
        Self { namespace: namespace.into(), key: key.into(), source: source.into() }
    }

    /// Text that is the same in every language.
    pub fn invariant(source: impl Into<String>) -> Self {
        Self { source: source.into(), ..Self::default() }
    }

    /// Whether the text has neither namespace nor key.
    pub fn is_invariant(&self) -> bool {
        self.namespace.is_empty() && self.key.is_empty()
    }
}

impl From<&str> for Text {
    fn from(source: &str) -> Self {
        Self::invariant(source)
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source.fmt(f)
    }
}
