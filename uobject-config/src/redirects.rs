//! `[CoreRedirects]`: what classes, members and packages were called before.

use crate::Config;
use crate::layers::Sources;
use crate::merged::Entry;
use std::sync::Arc;
use uobject_core::reflect::{Item, Literal, Shape};
use uobject_core::support::{have_same_letters, join_path, nearest};
use uobject_core::{Error, Name, Result, Runtime, bail, error};

/// What a redirect renames.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Redirected {
    Class,
    Struct,
    Enum,
    Property,
    Function,
    Package,
    Object,
}

/// The config categories that are read for redirects.
pub(crate) const CATEGORIES: [&str; 2] = ["Engine", "Game"];
const SECTION: &str = "CoreRedirects";
const KEYS: [(&str, Redirected); 7] = [
    ("ObjectRedirects", Redirected::Object),
    ("ClassRedirects", Redirected::Class),
    ("StructRedirects", Redirected::Struct),
    ("EnumRedirects", Redirected::Enum),
    ("PropertyRedirects", Redirected::Property),
    ("FunctionRedirects", Redirected::Function),
    ("PackageRedirects", Redirected::Package),
];
const MEMBERS: [&str; 5] = ["OldName", "NewName", "ValueChanges", "Removed", "MatchSubstring"];
const LONGEST_CHAIN: usize = 64;

pub(crate) struct Rule {
    kind: Redirected,
    old: String,
    new: Option<String>,
    values: Vec<(Name, Name)>,
    is_removed: bool,
    is_substring: bool,
    entry: Entry,
}

#[doc(hidden)]
#[derive(Clone, Default)]
pub struct Redirects {
    rules: Vec<Arc<Rule>>,
    /// What a load has found out for itself. These apply last, and to whole paths.
    added: Vec<(Redirected, Name, Name)>,
}

pub(crate) fn rules_in(config: &Config) -> Result<Vec<Arc<Rule>>> {
    let section = config.section(SECTION);
    let entries = |(key, kind)| {
        section.into_iter().flat_map(move |it| it.entries(key)).map(move |it| (kind, it))
    };
    let parse = |(kind, entry): (_, &Entry)| {
        Rule::parse(kind, entry).map(Arc::new).map_err(|it| entry.locate(it))
    };
    KEYS.into_iter().flat_map(entries).map(parse).collect()
}

/// A problem for each key of the section that names no kind of redirect.
pub(crate) fn unknown_kinds(config: &Config) -> impl Iterator<Item = Error> {
    let keys = config.section(SECTION).into_iter().flat_map(|section| &section.keys);
    keys.filter(|key| KEYS.iter().all(|known| key.name != known.0)).map(|key| {
        let unknown = error!(Syntax, "`{}` is no kind of redirect, and does nothing", key.name);
        key.place.locate(unknown.suggest(&key.name, KEYS.map(|known| known.0)))
    })
}

fn leaf(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or(path)
}

fn parse_values(literal: &Literal<'_>) -> Option<Vec<(Name, Name)>> {
    let Shape::Group(_, pairs) = &literal.shape else { return None };
    let name =
        |literal: &Literal<'_>| Name::new(literal.text().rsplit("::").next().unwrap_or_default());
    let pair = |pair: &Item<'_>| match &pair.value.shape {
        Shape::Group(_, both) if both.len() == 2 => {
            Some((name(&both[0].value), name(&both[1].value)))
        }
        _ => None,
    };
    pairs.iter().map(pair).collect()
}

impl Rule {
    fn parse(kind: Redirected, entry: &Entry) -> Result<Self> {
        let malformed = || error!(Syntax, "a redirect is `(OldName=\"…\",NewName=\"…\")`");
        let Shape::Group(_, items) = Literal::parse(&entry.text)?.shape else {
            return Err(malformed());
        };
        let mut rule = Self {
            kind,
            old: String::new(),
            new: None,
            values: Vec::new(),
            is_removed: false,
            is_substring: false,
            entry: entry.clone(),
        };
        for item in &items {
            let (key, text) = (item.key.as_deref().ok_or_else(malformed)?, item.value.text());
            let is_true =
                ["true", "yes", "on", "1"].iter().any(|word| word.eq_ignore_ascii_case(text));
            match MEMBERS.into_iter().find(|member| member.eq_ignore_ascii_case(key)) {
                Some("OldName") => rule.old = text.into(),
                Some("NewName") => rule.new = Some(text.into()),
                Some("ValueChanges") => {
                    rule.values = parse_values(&item.value)
                        .ok_or_else(|| error!(Syntax, "write `ValueChanges=((\"Old\",\"New\"))`"))?
                }
                Some("Removed") => rule.is_removed = is_true,
                Some(_) => rule.is_substring = is_true,
                // Unreal knows more members, which mean nothing here. Only a near miss is a mistake.
                None if nearest(key, MEMBERS).is_some() => {
                    return Err(error!(Syntax, "a redirect has no `{key}`").suggest(key, MEMBERS));
                }
                None => {}
            }
        }
        if kind == Redirected::Object && !(rule.old.starts_with('/') && rule.old.contains('.')) {
            bail!(Syntax, "an object's `OldName` is its whole path, such as `/Game/Items.Sword`");
        }
        if rule.old.is_empty() { Err(malformed()) } else { Ok(rule) }
    }

    /// How many parts of a dotted path the old name gives, if they all match.
    fn specificity(&self, path: &str) -> Option<usize> {
        let same = |a: &str, b: &str| {
            if matches!(self.kind, Redirected::Property | Redirected::Function) {
                have_same_letters(a, b)
            } else {
                a.eq_ignore_ascii_case(b)
            }
        };
        let mut parts = path.rsplit('.');
        (!self.is_substring
            && self.old.rsplit('.').all(|old| parts.next().is_some_and(|part| same(old, part))))
        .then(|| self.old.split('.').count())
    }

    fn replace_substring(&self, path: &str) -> Option<String> {
        let start = path
            .to_ascii_lowercase()
            .find(&self.old.to_ascii_lowercase())
            .filter(|_| self.is_substring)?;
        Some(
            [
                &path[..start],
                self.new.as_deref().unwrap_or(&self.old),
                &path[start + self.old.len()..],
            ]
            .concat(),
        )
    }
}

#[doc(hidden)]
impl Redirects {
    /// Those of the `Engine` and `Game` config.
    pub fn of(rt: &Runtime) -> Result<Self> {
        let mut all = Self::default();
        if let Some(sources) = rt.plugin::<Sources>() {
            for category in CATEGORIES {
                all.rules.extend(sources.category(category)?.redirects.clone()?);
            }
        }
        Ok(all)
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.rules.is_empty() && self.added.is_empty()
    }

    /// Redirects one class or struct.
    pub fn add(&mut self, kind: Redirected, old: Name, new: Name) {
        if !self.added.iter().any(|known| known.0 == kind && known.1 == old) {
            self.added.push((kind, old, new));
        }
    }

    fn rules(&self) -> impl DoubleEndedIterator<Item = &Rule> {
        self.rules.iter().map(|rule| &**rule)
    }

    /// The most specific rule for any of `paths`. Among equals, the later one.
    fn best<'a>(
        &'a self,
        kind: Redirected,
        paths: &[String],
        applies: impl Fn(&Rule) -> bool,
    ) -> Option<&'a Rule> {
        let rules = self.rules().filter(|rule| rule.kind == kind && applies(rule));
        rules
            .filter_map(|rule| {
                Some((paths.iter().filter_map(|path| rule.specificity(path)).max()?, rule))
            })
            .max_by_key(|found| found.0)
            .map(|found| found.1)
    }

    /// Follows `step` until it has no rule. A substring rule applies once, as its result may match again.
    fn follow<'a>(
        &'a self,
        start: &str,
        step: impl Fn(&str, &[&'a Rule]) -> Option<(&'a Rule, String)>,
    ) -> Result<Name> {
        let (mut seen, mut used) = (vec![start.to_owned()], Vec::new());
        while let Some((rule, next)) = step(&seen[seen.len() - 1], &used)
            .filter(|(_, next)| !next.eq_ignore_ascii_case(&seen[seen.len() - 1]))
        {
            let is_loop = seen.iter().any(|earlier| earlier.eq_ignore_ascii_case(&next))
                || seen.len() > LONGEST_CHAIN;
            seen.push(next);
            used.push(rule);
            if is_loop {
                return Err(rule.entry.locate(error!(
                    InvalidOperation,
                    "the redirects form a loop: {}",
                    seen.join(" -> ")
                )));
            }
        }
        Ok(seen.swap_remove(seen.len() - 1).into())
    }

    fn step<'a>(
        &'a self,
        kind: Redirected,
        path: &str,
        used: &[&Rule],
    ) -> Option<(&'a Rule, String)> {
        let exact = self.best(kind, &[path.into()], |rule| rule.new.is_some()).and_then(|rule| {
            let new = rule.new.as_deref()?;
            let is_leaf = !new.starts_with('/') && kind != Redirected::Package;
            Some((
                rule,
                if is_leaf {
                    format!("{}{}", &path[..path.len() - leaf(path).len()], leaf(new))
                } else {
                    new.into()
                },
            ))
        });
        let unused = self.rules().filter(|rule| {
            rule.kind == kind && !used.iter().any(|used| std::ptr::eq(*used, *rule))
        });
        exact.or_else(|| unused.rev().find_map(|rule| Some((rule, rule.replace_substring(path)?))))
    }

    /// The present name of a package. `None` if it was removed.
    pub fn package(&self, name: &str) -> Result<Option<Name>> {
        let present = self.follow(name, |name, used| self.step(Redirected::Package, name, used))?;
        let removes = |rule: &Rule| {
            rule.kind == Redirected::Package
                && rule.is_removed
                && (rule.specificity(&present).is_some()
                    || rule.replace_substring(&present).is_some())
        };
        Ok((!self.rules().any(removes)).then_some(present))
    }

    /// The rule for the object or its nearest outer, and how much of the path it names.
    fn object_rule(&self, path: &str) -> Option<(&Rule, usize)> {
        let dotted = |path: &str| Name::from(path.replace(':', "."));
        let fits = |rule: &&Rule| {
            let (start, rest) = path.split_at_checked(rule.old.len()).unwrap_or_default();
            dotted(start) == dotted(&rule.old)
                && (rest.is_empty() || rest.starts_with(['.', ':', '|']))
        };
        let rules = self.rules().filter(|rule| rule.kind == Redirected::Object).filter(fits);
        rules.map(|rule| (rule, rule.old.len())).max_by_key(|found| found.1)
    }

    /// The present path of an object, after its own redirects and its package's. `None` if it was removed.
    pub fn object(&self, path: &str) -> Result<Option<Name>> {
        let step = |path: &str, _: &[&Rule]| {
            let (rule, end) = self.object_rule(path)?;
            let (new, outer) = (rule.new.as_deref()?, path[..end].rsplit_once(['.', ':'])?.0);
            let new = if new.starts_with('/') { new.into() } else { join_path(outer, [new]) };
            Some((rule, join_path(&new, path[end..].split(['.', ':']).skip(1))))
        };
        let path = self.follow(path, step)?;
        if self.object_rule(&path).is_some_and(|found| found.0.is_removed) {
            return Ok(None);
        }
        self.in_package(&path)?.map(|path| self.follow(&path, step)).transpose()
    }

    fn in_package(&self, path: &str) -> Result<Option<Name>> {
        let (package, rest) = path.split_at(path.find(['.', '|']).unwrap_or(path.len()));
        Ok(self.package(package)?.map(|package| format!("{package}{rest}").into()))
    }

    /// The present path of a class, struct or enum.
    pub fn path(&self, kind: Redirected, path: &str) -> Result<Name> {
        let own = self.follow(path, |path, used| self.step(kind, path, used))?;
        let present = match self.in_package(&own)? {
            Some(moved) if moved != own => {
                self.follow(&moved, |path, used| self.step(kind, path, used))?
            }
            _ => own,
        };
        let added = self.added.iter().find(|added| added.0 == kind && added.1 == present);
        Ok(added.map_or(present, |added| added.2.clone()))
    }

    /// The present name of a property, of a class or struct that has or had one of these paths.
    pub fn property(&self, owners: &[Name], name: &str) -> Result<Name> {
        self.member(Redirected::Property, owners, name)
    }

    fn member(&self, kind: Redirected, owners: &[Name], name: &str) -> Result<Name> {
        self.follow(name, |name, _| {
            let paths: Vec<_> = owners.iter().map(|owner| format!("{owner}.{name}")).collect();
            let rule = self.best(kind, &paths, |rule| rule.new.is_some())?;
            Some((rule, leaf(rule.new.as_deref()?).into()))
        })
    }

    /// The present name of an enum's value, or of a class's default subobject.
    pub fn value(&self, kind: Redirected, owners: &[Name], name: &str) -> Result<Name> {
        let owners: Vec<_> = owners.iter().map(Name::to_string).collect();
        let present = self.follow(name, |name, _| {
            let rule =
                self.best(kind, &owners, |rule| rule.values.iter().any(|change| change.0 == name))?;
            Some((rule, rule.values.iter().find(|change| change.0 == name)?.1.to_string()))
        })?;
        if present.is_empty() {
            bail!(InvalidName, "a redirect renames `{name}` to nothing");
        }
        Ok(present)
    }
}

/// The present name of a function of `class`.
pub(crate) fn function(rt: &Runtime, class: &uobject_core::Class, name: &str) -> Result<Name> {
    let owners =
        class.chain().iter().chain(class.interfaces()).map(|&owner| rt[owner].path().clone());
    Redirects::of(rt)?.member(Redirected::Function, &owners.collect::<Vec<_>>(), name)
}
