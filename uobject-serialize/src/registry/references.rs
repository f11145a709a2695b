//! What refers to what, and which references lead nowhere.

use super::AssetRegistry;
use crate::format::{path_in, plain, split_path};
use crate::identity::Identities;
use crate::mount::FileKind;
use crate::sources::paths_in;
use crate::state::Packages;
use std::collections::BTreeSet;
use uobject_config::support::below;
use uobject_core::{Error, Name, Result, error};

/// Whether loading an object also loads what it refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ReferenceStrength {
    /// It does: a strong or weak reference, a class or a template.
    Hard,
    /// It does not: a soft reference, or a path in a script.
    Soft,
}

/// A reference from one package to another.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AssetReference {
    /// The object that holds it. Of those inside one asset that have the same target, only the first is listed.
    pub from: Name,
    /// The present path of its target.
    pub to: Name,
    /// Whether a load follows it.
    pub strength: ReferenceStrength,
}

fn package_of(path: &str) -> &str {
    path.split(['.', '|']).next().unwrap_or_default()
}

/// Whether `path` is `outer`, or inside that folder, package or object.
fn is_within(path: &str, outer: &str) -> bool {
    let outer = outer.trim_end_matches('/');
    path.split_at_checked(outer.len()).is_some_and(|(start, rest)| {
        start.eq_ignore_ascii_case(outer) && (rest.is_empty() || rest.starts_with(['/', '.', ':']))
    })
}

/// Follows stored paths to today's, and remembers the answers.
pub(super) struct Follower<'a> {
    registry: &'a AssetRegistry<'a>,
    ids: Identities<'a>,
    known: foldhash::HashMap<(Name, bool), Option<Name>>,
}

impl<'a> Follower<'a> {
    fn new(registry: &'a AssetRegistry<'a>) -> Result<Self> {
        Ok(Self { registry, ids: Identities::new(registry.rt)?, known: Default::default() })
    }

    /// `None` if it is no reference to content: a redirect has removed its target, or a text has a path of another kind.
    fn follow(&mut self, path: &Name, kind: FileKind) -> Result<Option<Name>> {
        let (is_written, rt) = (kind == FileKind::Source, self.registry.rt);
        let is_mounted = || {
            rt.plugin::<Packages>()
                .is_some_and(|it| it.mounts.points().any(|it| below(it, path).is_some()))
        };
        if package_of(path) == "/Engine/Transient" || kind != FileKind::Package && !is_mounted() {
            return Ok(None);
        }
        if let Some(known) = self.known.get(&(path.clone(), is_written)) {
            return Ok(known.clone());
        }
        let present = match is_written {
            true if path.ends_with('/') => Some(path.clone()),
            true => self.ids.resolve_written(path)?,
            false => self.ids.resolve(path)?,
        };
        let present = present.map(|it| crate::foreign::forwarded(rt, &it));
        self.known.insert((path.clone(), is_written), present.clone());
        Ok(present)
    }

    fn references_in(&mut self, package: &Name) -> Result<Vec<AssetReference>> {
        let Some(entry) = self.registry.scanned.entry(package) else { return Ok(Vec::new()) };
        let mut all = Vec::new();
        for (holder, target, strength) in &entry.references {
            let from = path_in(package, holder).into();
            all.extend(self.follow(target, entry.kind)?.map(|to| AssetReference {
                from,
                to,
                strength: *strength,
            }));
        }
        Ok(all)
    }

    /// The packages that a path stands for: its own, or those in a folder.
    fn packages_at(&self, path: &str) -> Vec<Name> {
        let (package, entries) =
            (Name::new(&plain(package_of(path))), &self.registry.scanned.entries);
        if self.registry.scanned.entry(&package).is_some() {
            return vec![package];
        }
        let folder = Name::from(format!("{}/", path.trim_end_matches('/')));
        let inside = entries[entries.partition_point(|it| it.0 < folder)..].iter().map(|it| &it.0);
        inside.take_while(|it| is_within(it, &folder)).cloned().collect()
    }

    fn require_target(&self, path: &str) -> Result<()> {
        let (package, key) = split_path(path);
        if path.contains('[') {
            return Err(error!(NotFound, "refers to `{}`, which was deleted", plain(path)));
        }
        let missing = || error!(NotFound, "refers to `{path}`, which does not exist");
        let Some(entry) = self.registry.scanned.entry(&package.into()) else {
            let is_folder = !self.packages_at(path).is_empty() || path.ends_with('/');
            return if is_folder {
                Ok(())
            } else {
                Err(missing().suggest(package, self.registry.packages()))
            };
        };
        // A default object's parts are not all in its file, and a file that cannot be read is a problem of its own.
        let first = key.split('.').next().unwrap_or_default();
        let class = entry
            .assets
            .iter()
            .any(|it| it.is_class && it.name == first.strip_prefix("Default__").unwrap_or(first));
        let is_asset = || entry.assets.iter().any(|it| it.name == key.as_str());
        if key.is_empty()
            || class
            || entry.problem.is_some()
            || is_asset()
            || self.ids.has_export(&package.into(), &key)
        {
            return Ok(());
        }
        Err(missing().suggest(&key, entry.assets.iter().map(|it| &it.name)))
    }
}

impl AssetRegistry<'_> {
    fn references_where(
        &self,
        from: &str,
        is_wanted: impl Fn(&AssetReference) -> bool,
    ) -> Result<Vec<AssetReference>> {
        let (mut follower, mut all) = (Follower::new(self)?, Vec::new());
        for package in self.packages().filter(|it| is_within(it, package_of(from))) {
            let references = follower
                .references_in(package)?
                .into_iter()
                .filter(|it| *package != package_of(&it.to));
            all.extend(
                references
                    .map(|it| AssetReference { to: plain(&it.to).as_ref().into(), ..it })
                    .filter(&is_wanted),
            );
        }
        Ok(all)
    }

    /// What an asset, a package or a folder refers to in other packages.
    pub fn references(&self, path: &str) -> Result<Vec<AssetReference>> {
        self.references_where(path, |it| is_within(&it.from, path))
    }

    /// The references from other packages to an asset, a package or a folder, and to anything inside it.
    pub fn referrers(&self, path: &str) -> Result<Vec<AssetReference>> {
        // A source names a Blueprint by its package.
        let class =
            self.scanned.entry(&package_of(path).into()).filter(|it| it.kind == FileKind::Source);
        self.references_where("", |it| {
            is_within(&it.to, if class.is_some() { package_of(path) } else { path })
        })
    }

    /// The packages that these packages or folders need, themselves included, and an error for each
    /// reference on the way that leads nowhere. `texts` are files that name content, such as config.
    #[doc(hidden)]
    pub fn reachable(
        &self,
        roots: &[Name],
        texts: &[(std::path::PathBuf, String)],
    ) -> Result<(BTreeSet<Name>, Vec<Error>)> {
        let (mut follower, mut problems, mut next) = (Follower::new(self)?, Vec::new(), Vec::new());
        for root in roots {
            let found = follower
                .follow(root, FileKind::Source)?
                .map(|it| follower.packages_at(&it))
                .unwrap_or_default();
            if found.is_empty() {
                return Err(error!(NotFound, "there is no package or folder `{root}`")
                    .suggest(root, self.packages()));
            }
            next.extend(found);
        }
        for (file, text) in texts {
            for (line, path) in paths_in(text) {
                let Some(path) = follower.follow(&path.into(), FileKind::Source)? else { continue };
                problems.extend(
                    follower.require_target(&path).err().map(|it| it.in_file(file).at_line(line)),
                );
                next.extend(follower.packages_at(&path));
            }
        }
        // Old saves find a moved object through the file that it has left.
        let mut left_for = foldhash::HashMap::<Name, Vec<Name>>::default();
        for (package, mounts) in
            self.packages().filter_map(|it| Some((it, &self.rt.plugin::<Packages>()?.mounts)))
        {
            for target in
                mounts.history(package).into_iter().flat_map(|it| it.moves).filter_map(|it| it.1)
            {
                if target.starts_with('/')
                    && let Some(now) = follower.follow(&target, FileKind::Package)?
                {
                    left_for.entry(package_of(&now).into()).or_default().push(package.clone());
                }
            }
        }
        let mut reached = BTreeSet::new();
        while let Some(package) = next.pop() {
            if reached.insert(package.clone()) {
                problems.extend(self.scanned.entry(&package).and_then(|it| it.problem.clone()));
                for AssetReference { from, to, .. } in follower.references_in(&package)? {
                    problems
                        .extend(follower.require_target(&to).err().map(|it| it.in_object(from)));
                    next.extend(follower.packages_at(&to));
                }
                next.extend(left_for.remove(&package).unwrap_or_default());
            }
        }
        problems.extend(crate::mount::patches::mod_problems(self.rt));
        problems.sort_by_cached_key(Error::to_string);
        Ok((reached, problems))
    }
}
