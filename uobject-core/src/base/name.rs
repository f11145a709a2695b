//! Names that ignore ASCII case.

use super::bytes_equal;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

/// A name that is cheap to clone, compares without regard to ASCII case and keeps its spelling.
///
/// Names are not interned: one is freed with the last value that holds it.
#[doc(alias("FName"))]
#[derive(Clone)]
pub struct Name(Repr);

#[derive(Clone)]
enum Repr {
    Static(&'static str),
    Shared(Arc<str>),
}

impl Name {
    /// Copies `text` into a name.
    pub fn new(text: &str) -> Self {
        if text.is_empty() { Self::default() } else { Self(Repr::Shared(text.into())) }
    }

    /// A name that allocates nothing.
    pub const fn from_static(text: &'static str) -> Self {
        Self(Repr::Static(text))
    }

    /// The name as it was spelt.
    #[inline]
    pub fn as_str(&self) -> &str {
        match &self.0 {
            Repr::Static(text) => text,
            Repr::Shared(text) => text,
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        match &self.0 {
            Repr::Static(_) => 0,
            Repr::Shared(text) => text.len() + 2 * size_of::<usize>(),
        }
    }
}

/// Borrowed text that hashes and compares as a [`Name`] does.
#[derive(Clone, Copy)]
pub struct Caseless<'a>(pub &'a str);

/// A map with names as keys, which can be searched with [`Caseless`].
pub type NameMap<V> = hashbrown::HashMap<Name, V, foldhash::fast::RandomState>;

impl Hash for Caseless<'_> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        // Setting the case bit of every byte also merges some punctuation, which is harmless here.
        const CASE_BITS: u64 = u64::from_ne_bytes([0x20; 8]);
        let (words, rest) = self.0.as_bytes().as_chunks::<8>();
        for word in words {
            state.write_u64(u64::from_le_bytes(*word) | CASE_BITS);
        }
        state.write_u64(rest.iter().fold(1, |word, byte| word << 8 | u64::from(byte | 0x20)));
    }
}

impl hashbrown::Equivalent<Name> for Caseless<'_> {
    #[inline]
    fn equivalent(&self, name: &Name) -> bool {
        name == self.0
    }
}

/// Orders two texts as [`Name`]s are ordered.
pub fn compare_caseless(a: &str, b: &str) -> Ordering {
    let lower = |byte: u8| byte.to_ascii_lowercase();
    let words = a.as_bytes().as_chunks::<8>().0.iter().zip(b.as_bytes().as_chunks::<8>().0);
    let same = words.take_while(|(a, b)| a == b).count() * 8;
    let differing = a.as_bytes()[same..]
        .iter()
        .copied()
        .zip(b.as_bytes()[same..].iter().copied())
        .find(|&(a, b)| a != b && lower(a) != lower(b));
    differing.map_or(a.len().cmp(&b.len()), |(a, b)| lower(a).cmp(&lower(b)))
}

/// Whether two names differ only in case, spaces and underscores, as `MaxHealth` and `max_health` do.
pub fn have_same_letters(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.bytes()
            .filter(|&byte| byte != b'_' && byte != b' ')
            .map(|byte| byte.to_ascii_lowercase())
    }
    letters(a).eq(letters(b))
}

/// `Health` for `Health_2_<32 hexadecimal digits>`, as a member of a Blueprint's struct is stored.
pub fn without_member_guid(name: &str) -> &str {
    let is_guid =
        |text: &str| text.len() == 32 && text.bytes().all(|digit| digit.is_ascii_hexdigit());
    let numbered = name
        .rsplit_once('_')
        .filter(|split| is_guid(split.1))
        .and_then(|split| split.0.rsplit_once('_'));
    numbered.filter(|split| split.1.parse::<u32>().is_ok()).map_or(name, |split| split.0)
}

/// Whether `given` is how Unreal would spell `own`: `MaxHealth`, or `bAlive` for a bool.
pub fn is_unreal_spelling(given: &str, own: &str, is_bool: bool) -> bool {
    let given = without_member_guid(given);
    have_same_letters(own, given)
        || is_bool
            && given.strip_prefix(['b', 'B']).is_some_and(|given| have_same_letters(own, given))
}

impl Default for Name {
    fn default() -> Self {
        Self::from_static("")
    }
}

impl Deref for Name {
    type Target = str;
    #[inline]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl AsRef<str> for Name {
    fn as_ref(&self) -> &str {
        self
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl From<String> for Name {
    fn from(text: String) -> Self {
        Self::new(&text)
    }
}

impl From<&String> for Name {
    fn from(text: &String) -> Self {
        Self::new(text)
    }
}

impl From<&Name> for Name {
    fn from(name: &Name) -> Self {
        name.clone()
    }
}

impl PartialEq<str> for Name {
    #[inline]
    fn eq(&self, other: &str) -> bool {
        self.len() == other.len() && have_same_text(self, other)
    }
}

fn have_same_text(a: &str, b: &str) -> bool {
    bytes_equal(a.as_bytes(), b.as_bytes()) || a.eq_ignore_ascii_case(b)
}

impl PartialEq<&str> for Name {
    #[inline]
    fn eq(&self, other: &&str) -> bool {
        self == *other
    }
}

impl PartialEq for Name {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self == other.as_str()
    }
}

impl Eq for Name {}

impl Hash for Name {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        Caseless(self).hash(state);
    }
}

impl Ord for Name {
    fn cmp(&self, other: &Self) -> Ordering {
        compare_caseless(self, other)
    }
}

impl PartialOrd for Name {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}
