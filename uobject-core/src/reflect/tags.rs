//! Gameplay tags: hierarchical names that have to be declared.
//!
//! The declarations belong to the process, as those of classes do. So every way of reading a
//! value checks a tag, whether or not it knows a runtime.

use super::{Proxy, Standard};
use crate::base::{Caseless, Name, NameMap, Result};
use crate::{bail, error};
use once_cell::sync::Lazy;
use std::sync::{PoisonError, RwLock};

/// What [`gameplay_tags!`](crate::gameplay_tags) submits to `inventory`.
#[doc(hidden)]
pub struct TagEntry(pub &'static str);

inventory::collect!(TagEntry);

const LONGEST_REDIRECTION: usize = 64;

#[derive(Default)]
struct Declared {
    /// Each as it was first spelt.
    tags: NameMap<Name>,
    redirects: NameMap<Name>,
}

impl Declared {
    fn add(&mut self, tag: &str) {
        for end in tag.match_indices('.').map(|it| it.0).chain([tag.len()]) {
            self.tags.entry(tag[..end].into()).or_insert_with(|| tag[..end].into());
        }
    }

    /// A redirect of a tag holds for those below it too.
    fn redirected(&self, tag: &str) -> Option<Name> {
        let mut ends = tag.match_indices('.').map(|it| it.0).chain([tag.len()]).rev();
        ends.find_map(|end| {
            Some(format!("{}{}", self.redirects.get(&Caseless(&tag[..end]))?, &tag[end..]).into())
        })
    }
}

static DECLARED: Lazy<RwLock<Declared>> = Lazy::new(|| {
    let mut all = Declared::default();
    super::submitted::<TagEntry>().for_each(|entry| all.add(entry.0));
    all.into()
});

/// Whether the text is words with dots between them.
const fn is_well_formed(tag: &str) -> bool {
    let (mut rest, mut last) = (tag.as_bytes(), b'.');
    while let [byte, after @ ..] = rest {
        let is_in_word = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | 128..);
        if !(is_in_word || *byte == b'.' && last != b'.') {
            return false;
        }
        (rest, last) = (after, *byte);
    }
    last != b'.'
}

/// A declared name such as `Damage.Fire`, which is also a `Damage`. The default is no tag.
#[doc(alias("FGameplayTag"))]
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GameplayTag(Name);

/// Declares constants of the type [`GameplayTag`], as in `gameplay_tags!(pub FIRE = "Damage.Fire";)`.
#[macro_export]
macro_rules! gameplay_tags {
    ($($(#[$attribute:meta])* $visibility:vis $constant:ident = $tag:literal;)*) => {$(
        $(#[$attribute])*
        $visibility const $constant: $crate::GameplayTag = $crate::GameplayTag::__declared($tag);
        const _: () = {
            ::std::mem::forget($constant);
            $crate::__private::submit!(::core::stringify!($constant), $crate::__private::TagEntry($tag));
        };
    )*};
}

impl GameplayTag {
    #[doc(hidden)]
    pub const fn __declared(tag: &'static str) -> Self {
        assert!(is_well_formed(tag), "a gameplay tag is words with dots between them");
        Self(Name::from_static(tag))
    }

    /// The tag with this name, or the one that the name is redirected to. An empty name is no tag.
    pub fn new(name: &str) -> Result<Self> {
        let all = DECLARED.read().unwrap_or_else(PoisonError::into_inner);
        let redirected = std::iter::successors(all.redirected(name), |it| all.redirected(it))
            .take(LONGEST_REDIRECTION)
            .last();
        match all.tags.get(&Caseless(redirected.as_deref().unwrap_or(name))) {
            Some(tag) => Ok(Self(tag.clone())),
            None if name.is_empty() => Ok(Self::default()),
            None => Err(error!(NotFound, "the gameplay tag `{name}` is not declared")
                .suggest(name, all.tags.values())),
        }
    }

    /// Declares a tag and those above it.
    pub fn declare(name: &str) -> Result<Self> {
        if !is_well_formed(name) {
            bail!(InvalidName, "`{name}` is no gameplay tag: write words with dots between them");
        }
        DECLARED.write().unwrap_or_else(PoisonError::into_inner).add(name);
        Self::new(name)
    }

    /// Has the name `old`, and those below it, mean `new` from now on.
    pub fn redirect(old: &str, new: &str) -> Result<()> {
        let is_below = new
            .split_at_checked(old.len())
            .is_some_and(|it| it.0.eq_ignore_ascii_case(old) && it.1.starts_with('.'));
        if !(is_well_formed(old) && is_well_formed(new)) || is_below {
            bail!(InvalidName, "the gameplay tag `{old}` cannot be redirected to `{new}`");
        }
        // A constant would keep its old name, and so match no tag that is read.
        let mut constants = super::submitted::<TagEntry>().map(|it| Self(it.0.into()));
        if let Some(constant) = constants.find(|it| it.matches(&Self(old.into()))) {
            bail!(
                NameTaken,
                "`{old}` cannot be redirected while `gameplay_tags!` declares `{constant}`: rename it there first"
            );
        }
        DECLARED
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .redirects
            .insert(old.into(), new.into());
        Ok(())
    }

    /// All declared tags, in order.
    pub fn all() -> Vec<Self> {
        let declared = DECLARED.read().unwrap_or_else(PoisonError::into_inner);
        let mut all: Vec<_> = declared
            .tags
            .values()
            .filter(|it| declared.redirected(it).is_none())
            .cloned()
            .map(Self)
            .collect();
        all.sort();
        all
    }

    /// Its whole name.
    pub fn name(&self) -> &Name {
        &self.0
    }

    /// Whether it is no tag.
    pub fn is_none(&self) -> bool {
        self.0.is_empty()
    }

    /// The tag above it.
    pub fn parent(&self) -> Option<Self> {
        self.0.rsplit_once('.').map(|it| Self(it.0.into()))
    }

    /// Whether it is `other`, or below that.
    pub fn matches(&self, other: &Self) -> bool {
        let split = self.0.split_at_checked(other.0.len()).filter(|_| !other.is_none());
        split.is_some_and(|(start, rest)| {
            other.0 == start && (rest.is_empty() || rest.starts_with('.'))
        })
    }
}

impl std::fmt::Display for GameplayTag {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

/// Some gameplay tags, in the order in which they were added.
#[doc(alias("FGameplayTagContainer"))]
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GameplayTags(Vec<GameplayTag>);

impl GameplayTags {
    /// Says whether it was new.
    pub fn add(&mut self, tag: GameplayTag) -> bool {
        let is_new = !(tag.is_none() || self.has_exactly(&tag));
        self.0.extend(is_new.then_some(tag));
        is_new
    }

    /// Removes this very tag, and says whether it was there.
    pub fn remove(&mut self, tag: &GameplayTag) -> bool {
        self.0.extract_if(.., |it| it == tag).count() > 0
    }

    /// Whether it has the tag, or one below that.
    pub fn has(&self, tag: &GameplayTag) -> bool {
        self.0.iter().any(|it| it.matches(tag))
    }

    /// Whether it has this very tag.
    pub fn has_exactly(&self, tag: &GameplayTag) -> bool {
        self.0.contains(tag)
    }

    /// Whether it [`has`](Self::has) any of the others.
    pub fn has_any(&self, others: &Self) -> bool {
        others.iter().any(|it| self.has(it))
    }

    /// Whether it [`has`](Self::has) each of the others.
    pub fn has_all(&self, others: &Self) -> bool {
        others.iter().all(|it| self.has(it))
    }

    /// The tags.
    pub fn iter(&self) -> impl Iterator<Item = &GameplayTag> {
        self.0.iter().filter(|it| !it.is_none())
    }
}

impl FromIterator<GameplayTag> for GameplayTags {
    fn from_iter<I: IntoIterator<Item = GameplayTag>>(tags: I) -> Self {
        let mut all = Self::default();
        tags.into_iter().for_each(|tag| _ = all.add(tag));
        all
    }
}

impl<const N: usize> From<[GameplayTag; N]> for GameplayTags {
    fn from(tags: [GameplayTag; N]) -> Self {
        tags.into_iter().collect()
    }
}

impl Proxy<GameplayTag> for Standard {
    type Repr = Name;

    fn initial() -> GameplayTag {
        GameplayTag::default()
    }

    fn to_repr(value: &GameplayTag) -> Name {
        value.0.clone()
    }

    fn from_repr(repr: Name) -> Result<GameplayTag> {
        GameplayTag::new(&repr)
    }
}

impl Proxy<GameplayTags> for Standard {
    type Repr = Vec<GameplayTag>;

    fn initial() -> GameplayTags {
        GameplayTags::default()
    }

    fn to_repr(value: &GameplayTags) -> Vec<GameplayTag> {
        value.0.clone()
    }

    /// An editor adds an element before it is given its tag, so none is left out here.
    fn from_repr(repr: Vec<GameplayTag>) -> Result<GameplayTags> {
        Ok(GameplayTags(repr))
    }
}
