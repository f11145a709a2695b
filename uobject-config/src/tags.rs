//! Gameplay tags that config declares, and conditions on tags.

use crate::layers::Sources;
use uobject_core::reflect::{Literal, Shape};
use uobject_core::{GameplayTag, GameplayTags, Result, UEnum, bail, error};

pub(crate) const CATEGORY: &str = "GameplayTags";
/// Unreal's sections, in its file for tags and in the lists that add to it.
pub(crate) const SECTIONS: [&str; 2] =
    ["/Script/GameplayTags.GameplayTagsSettings", "/Script/GameplayTags.GameplayTagsList"];
const KEYS: [&str; 2] = ["GameplayTagList", "GameplayTagRedirects"];

/// A condition on [`GameplayTags`], which a designer can edit and a file can hold.
#[doc(alias("FGameplayTagQuery"))]
#[derive(UEnum, Clone, Debug, Default, PartialEq)]
#[uenum(module = "Engine")]
pub enum TagQuery {
    /// It always holds.
    #[default]
    Always,
    /// They have at least one of these.
    HasAny(GameplayTags),
    /// They have each of these.
    HasAll(GameplayTags),
    /// They have none of these.
    HasNone(GameplayTags),
    /// Each of these holds.
    And(Vec<TagQuery>),
    /// At least one of these holds.
    Or(Vec<TagQuery>),
    /// This does not hold.
    Not(Box<TagQuery>),
}

impl TagQuery {
    /// Whether it holds for these tags.
    pub fn matches(&self, tags: &GameplayTags) -> bool {
        match self {
            Self::Always => true,
            Self::HasAny(wanted) => tags.has_any(wanted),
            Self::HasAll(wanted) => tags.has_all(wanted),
            Self::HasNone(unwanted) => !tags.has_any(unwanted),
            Self::And(all) => all.iter().all(|it| it.matches(tags)),
            Self::Or(all) => all.iter().any(|it| it.matches(tags)),
            Self::Not(query) => !query.matches(tags),
        }
    }
}

fn member(literal: &Literal<'_>, name: &str) -> Result<String> {
    literal
        .member(name)
        .map(|it| it.text().into())
        .ok_or_else(|| error!(Syntax, "write `({name}=\"…\")`"))
}

fn declare(is_redirect: bool, text: &str) -> Result<()> {
    let literal = Literal::parse(text)?;
    if !is_redirect {
        let is_group = matches!(literal.shape, Shape::Group(..));
        return GameplayTag::declare(&if is_group {
            member(&literal, "Tag")?
        } else {
            literal.text().into()
        })
        .map(drop);
    }
    let (old, new) = (member(&literal, "OldTagName")?, member(&literal, "NewTagName")?);
    if old.eq_ignore_ascii_case(&new) {
        bail!(Syntax, "`{old}` is redirected to itself");
    }
    GameplayTag::redirect(&old, &new)
}

/// Declares the tags of the config, and lists its mistakes as problems.
pub(crate) fn declare_all(sources: &Sources, config: &crate::Config) {
    for section in SECTIONS.into_iter().filter_map(|it| config.section(it)) {
        for (key, is_redirect) in KEYS.into_iter().zip([false, true]) {
            let failures = section.entries(key).filter_map(|it| {
                declare(is_redirect, &it.text).err().map(|error| it.locate(error))
            });
            failures.for_each(|problem| sources.report(problem));
        }
        // Unreal has many more keys here, which mean nothing to us.
        for key in section.keys.iter().filter(|key| KEYS.iter().all(|it| key.name != *it)) {
            let unknown = error!(UnknownProperty, "`{}` declares no gameplay tags", key.name)
                .suggest(&key.name, KEYS);
            unknown.suggestion().is_some().then(|| sources.report(key.place.locate(unknown)));
        }
    }
}
