//! The conflicts that a merge leaves in a file's metadata, and how each is resolved.

use crate::document::edit::renamed;
use crate::document::{Document, DocumentExport};
use crate::format::{Summary, unsuffixed};
use std::fmt;
use uobject_core::{Name, Result, bail, error};

/// Starts the metadata key of each conflict, until it is resolved.
const CONFLICT: &str = "conflict ";
/// Ends the name under which the other side's value or object is kept.
pub(super) const THEIRS: &str = "~theirs";

/// One side of a merge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The branch that was merged into.
    Ours,
    /// The branch that was merged.
    Theirs,
}

/// What the file has of a conflict. It is stored as a sentence, since people resolve these by hand too.
pub(super) enum Conflict {
    /// Their value is in the property of this name.
    KeptAs(String),
    /// Their object is at this path.
    Duplicate(String),
    TheirsIs(String),
    /// They have no value there.
    Reset,
    DeletedBy(Side),
}

const BOTH: &str = "both sides changed it; ";

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::KeptAs(name) => write!(f, "{BOTH}theirs is kept as `{name}`"),
            Self::Duplicate(path) => {
                write!(f, "each side has another object there; theirs is kept as `{path}`")
            }
            Self::TheirsIs(text) => write!(f, "{BOTH}theirs is: {text}"),
            Self::Reset => write!(f, "{BOTH}they reset it"),
            Self::DeletedBy(Side::Ours) => {
                f.write_str("we deleted it, and they changed or need it; it is kept")
            }
            Self::DeletedBy(Side::Theirs) => {
                f.write_str("they deleted it, and we changed or need it; it is kept")
            }
        }
    }
}

impl Conflict {
    fn parse(text: &str) -> Option<Self> {
        let named = || Some(text.split_once("kept as `")?.1.strip_suffix('`')?.to_owned());
        let candidates = [
            text.split_once("theirs is: ").map(|it| Self::TheirsIs(it.1.into())),
            named().map(Self::KeptAs),
            Some(Self::Reset),
            Some(Self::DeletedBy(Side::Ours)),
            Some(Self::DeletedBy(Side::Theirs)),
        ];
        candidates
            .into_iter()
            .flatten()
            .find(|it| it.to_string() == text)
            .or(named().map(Self::Duplicate))
    }

    pub(super) fn enter(self, summary: &mut Summary, path: &str) -> String {
        summary.metadata.insert(format!("{CONFLICT}{path}"), self.to_string());
        format!("{path}: {self}")
    }
}

fn conflicts_in(summary: &Summary) -> impl Iterator<Item = (&str, &str)> {
    let entries = summary.metadata.iter().filter(|_| summary.save_game.is_empty());
    entries.filter_map(|(key, what)| Some((key.strip_prefix(CONFLICT)?, what.as_str())))
}

pub(crate) fn require_no_conflict(summary: &Summary) -> Result<()> {
    match conflicts_in(summary).next() {
        Some((path, what)) => bail!(
            InvalidOperation,
            "a merge has left a conflict at `{path}` ({what}): run `uobject resolve`"
        ),
        None => Ok(()),
    }
}

impl Document {
    /// The conflicts that a merge has left, each as its path and a sentence.
    pub fn conflicts(&self) -> impl Iterator<Item = (&str, &str)> {
        conflicts_in(&self.summary)
    }

    /// What each side has at a conflict, ours first, in a few words.
    pub fn sides(&self, path: &str) -> Option<[String; 2]> {
        let (_, sentence) = self.conflicts().find(|it| it.0 == path)?;
        let literal =
            |value: &uobject_core::Value| uobject_core::reflect::write_literal(value, &|_| None);
        let (object, name) = path.split_once(':').unwrap_or((path, ""));
        let value = |name: &str| {
            let found = self.export(object).and_then(|it| {
                it.properties
                    .iter()
                    .find(|it| unsuffixed(&it.0).eq_ignore_ascii_case(unsuffixed(name)))
            });
            found.map_or("the default".into(), |it| literal(&it.1))
        };
        let whole = |path: &str| {
            let values = |it: &DocumentExport| {
                it.properties
                    .iter()
                    .map(|it| format!("{}={}", it.0, literal(&it.1)))
                    .collect::<Vec<_>>()
            };
            self.export(path).map_or(String::new(), |it| {
                format!("{} {}", crate::format::class_leaf(it.class()), values(it).join(", "))
            })
        };
        let ours = || {
            if name.starts_with('(') || object.starts_with('(') {
                "as it is now".into()
            } else {
                value(name)
            }
        };
        Some(match Conflict::parse(sentence) {
            Some(Conflict::KeptAs(theirs)) if !name.is_empty() => [ours(), value(&theirs)],
            Some(Conflict::KeptAs(theirs) | Conflict::Duplicate(theirs)) => {
                [whole(object), whole(&theirs)]
            }
            Some(Conflict::TheirsIs(theirs)) => [ours(), theirs],
            Some(Conflict::Reset) => [ours(), "the default".into()],
            Some(Conflict::DeletedBy(Side::Ours)) => ["deleted".into(), whole(object)],
            Some(Conflict::DeletedBy(Side::Theirs)) => [whole(object), "deleted".into()],
            None => [ours(), sentence.into()],
        })
    }

    /// Resolves the conflict at `path` for one side, and drops what was kept of the other.
    pub fn resolve(&mut self, path: &str, side: Side) -> Result<()> {
        let unknown = || {
            error!(NotFound, "there is no conflict at `{path}`")
                .suggest(path, self.conflicts().map(|it| it.0))
        };
        let conflict =
            Conflict::parse(self.conflicts().find(|it| it.0 == path).ok_or_else(unknown)?.1);
        let mut new = self.clone();
        new.summary.metadata.remove(&format!("{CONFLICT}{path}"));
        match (path.split_once(':'), conflict) {
            (None, Some(Conflict::Duplicate(theirs))) => new.keep_one(path, &theirs, side),
            (None, Some(Conflict::DeletedBy(deleter))) if deleter == side => new.delete(path),
            (None, Some(Conflict::DeletedBy(_))) => {}
            (Some((object, name)), Some(Conflict::KeptAs(theirs))) => {
                new.keep_value(object, name, Some(&theirs), side)
            }
            _ if side == Side::Ours => {}
            (Some((owner, part)), Some(Conflict::TheirsIs(text))) => {
                new.take_detail(owner, part, Some(text))?
            }
            (Some((owner, part)), Some(Conflict::Reset)) => new.take_detail(owner, part, None)?,
            _ => bail!(
                Unsupported,
                "the conflict at `{path}` does not say what they had: edit the text form"
            ),
        }
        new.drop_dangling_references();
        new.sort().map(|()| *self = new)
    }

    /// Gives the conflicts inside an object other paths, or with `None` drops them.
    fn move_conflicts(&mut self, old: &str, new: Option<&str>) {
        let (old, metadata) = (format!("{CONFLICT}{old}"), &mut self.summary.metadata);
        let moved: Vec<_> =
            metadata.extract_if(.., |key, _| renamed(key, &old, "").is_some()).collect();
        let rekey = |(key, what): (String, _)| {
            Some((renamed(&key, &old, &format!("{CONFLICT}{}", new?))?.to_string(), what))
        };
        metadata.extend(moved.into_iter().filter_map(rekey));
    }

    fn delete(&mut self, path: &str) {
        self.take_tree(path);
        self.move_conflicts(path, None);
        if !self.summary.history.name.is_empty() {
            let history = self.history_mut();
            history.moves.insert(history.key_at(path), None);
        }
    }

    fn keep_one(&mut self, ours: &str, theirs: &str, side: Side) {
        if self.export(theirs).is_some() {
            let dropped = if side == Side::Ours { theirs } else { ours };
            self.take_tree(dropped);
            self.move_conflicts(dropped, None);
            self.map_exports(&|path| renamed(path, theirs, ours));
            self.move_conflicts(theirs, Some(ours));
            let targets = self.summary.history.moves.values_mut().flatten();
            targets
                .for_each(|key| renamed(key, theirs, ours).into_iter().for_each(|new| *key = new));
        }
    }

    fn keep_value(&mut self, object: &str, name: &str, theirs: Option<&str>, side: Side) {
        let Some(position) = self.exports.iter().position(|it| it.path == object) else { return };
        let (mut export, schema) = (self.exports.remove(position), self.schema.clone());
        let kept = export.properties.extract_if(.., |it| Some(unsuffixed(&it.0)) == theirs).last();
        if side == Side::Theirs {
            export
                .properties
                .retain(|it| !unsuffixed(&it.0).eq_ignore_ascii_case(unsuffixed(name)));
            if let Some((key, value)) = &kept
                && let Some(ty) = schema.type_of(&export.class_key, key)
            {
                self.adopt_value(&mut export, name, value, (ty, &schema));
            }
        }
        let class = export.class_key.clone();
        self.exports.push(export);
        let is_used = |name: &Name| {
            let has = |it: &DocumentExport| {
                it.class_key == class && it.properties.iter().any(|it| it.0 == *name)
            };
            !unsuffixed(name).ends_with(THEIRS) || self.exports.iter().any(has)
        };
        self.schema
            .classes
            .get_mut(&class)
            .into_iter()
            .for_each(|it| it.properties.retain(|it| is_used(&it.0)));
    }

    /// Takes their side of an entry in the summary, or of a part of an export.
    fn take_detail(&mut self, owner: &str, part: &str, theirs: Option<String>) -> Result<()> {
        let is_owner = |section: &str| owner == format!("({section})");
        if let Some((_, map)) = self.summary.maps_mut().into_iter().find(|it| is_owner(it.0)) {
            map.remove(part);
            map.extend(theirs.map(|text| (part.into(), text)));
            return Ok(());
        }
        match (part, self.exports.iter_mut().find(|it| it.path == owner)) {
            ("(template)", Some(export)) => export.template = theirs.map(Name::from),
            ("(guid)", Some(export)) => {
                export.guid = theirs.map(|text| text.parse()).transpose()?
            }
            ("(name)", Some(_)) if let Some(new) = theirs => {
                self.move_conflicts(owner, Some(&new));
                self.rename(owner, &new)?
            }
            _ => self.keep_value(owner, part, None, Side::Theirs),
        }
        Ok(())
    }
}
