//! What is in the mounted files, known without loading any.

mod cache;
mod query;
mod references;
pub(crate) mod scan;

pub use query::{Asset, AssetQuery};
pub use references::{AssetReference, ReferenceStrength};

use crate::mount::{FileKind, MountedFile, Mounts};
use crate::state::Packages;
use scan::Entry;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use uobject_core::{Error, Name, PropertyFlags, Result, Runtime};

/// The result of one look at the mounts.
#[derive(Default)]
struct Scanned {
    /// The properties whose values the entries hold.
    searchable: BTreeSet<Name>,
    /// In the order of the packages' names.
    entries: Vec<(Name, Arc<Entry>)>,
}

/// What a runtime keeps from one look to the next.
#[derive(Default)]
pub(crate) struct Registry {
    pub(crate) cache_file: Option<PathBuf>,
    last: Mutex<Option<Arc<Scanned>>>,
}

/// The assets in the mounted files, as they were when [`assets`](crate::RuntimePackages::assets) was called.
#[doc(alias("IAssetRegistry"))]
pub struct AssetRegistry<'rt> {
    rt: &'rt Runtime,
    scanned: Arc<Scanned>,
}

impl Scanned {
    fn entry(&self, package: &Name) -> Option<&Arc<Entry>> {
        self.entries.binary_search_by(|it| it.0.cmp(package)).ok().map(|it| &self.entries[it].1)
    }

    /// `None` if nothing has changed.
    fn renew(
        &self,
        rt: &Runtime,
        mounts: &Mounts,
        files: &[(Name, MountedFile, FileKind)],
    ) -> Option<Self> {
        let mut old = self.entries.iter().peekable();
        let mut known = |(name, file, kind): &(Name, MountedFile, FileKind)| {
            while old.next_if(|it| it.0 < *name).is_some() {}
            let entry = &old.next_if(|it| it.0 == *name)?.1;
            (entry.kind == *kind && entry.stamp.is_some() && entry.stamp == file.stamp())
                .then(|| entry.clone())
        };
        let mut entries: Vec<_> = files.iter().map(&mut known).collect();
        let is_same = entries.len() == self.entries.len() && entries.iter().all(Option::is_some);
        let mut scan = |sources: bool, searchable: &BTreeSet<Name>, is_outdated: bool| {
            for (entry, file) in
                entries.iter_mut().zip(files).filter(|it| (it.1.2 == FileKind::Source) == sources)
            {
                if entry.is_none() || is_outdated {
                    *entry = Some(Arc::new(Entry::scan(rt, mounts, file, searchable)));
                }
            }
            entries.iter().flatten().flat_map(|it| it.searchable.clone()).collect::<Vec<_>>()
        };
        // Blueprints declare searchable properties too, so they are read first.
        let mut searchable = self.searchable.clone();
        let properties = rt
            .classes()
            .flat_map(|it| it.own_properties())
            .filter(|it| it.flags().contains(PropertyFlags::SEARCHABLE));
        searchable
            .extend(properties.flat_map(|it| it.metadata().aliases().chain([it.name()])).cloned());
        searchable.extend(scan(true, &BTreeSet::new(), false));
        let has_grown = searchable.len() > self.searchable.len();
        scan(false, &searchable, has_grown);
        let entries = files.iter().map(|it| it.0.clone()).zip(entries.into_iter().flatten());
        (!is_same || has_grown).then(|| Self { searchable, entries: entries.collect() })
    }
}

impl<'rt> AssetRegistry<'rt> {
    pub(crate) fn scan(rt: &'rt Runtime) -> Result<Self> {
        let Some(Packages { mounts, registry, .. }) = rt.plugin() else {
            return Ok(Self { rt, scanned: Arc::default() });
        };
        let files = mounts.packages_under("")?;
        let mut last = registry.last.lock().unwrap_or_else(PoisonError::into_inner);
        let scanned = last.get_or_insert_with(|| {
            registry.cache_file.as_deref().and_then(cache::read).unwrap_or_default().into()
        });
        if let Some(new) = scanned.renew(rt, mounts, &files) {
            if let Some(Err(error)) =
                registry.cache_file.as_ref().map(|file| cache::write(file, &new))
            {
                uobject_core::warn!("the assets are not cached: {error}");
            }
            *scanned = new.into();
        }
        Ok(Self { rt, scanned: scanned.clone() })
    }

    /// The names of all packages, in order.
    pub fn packages(&self) -> impl ExactSizeIterator<Item = &Name> {
        self.scanned.entries.iter().map(|it| &it.0)
    }

    /// Why each file that is missing from the answers could not be read.
    pub fn problems(&self) -> Vec<Error> {
        let files = self.scanned.entries.iter().filter_map(|it| it.1.problem.clone());
        files.chain(crate::mount::patches::mod_problems(self.rt)).collect()
    }
}

impl std::fmt::Debug for AssetRegistry<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("AssetRegistry").field("packages", &self.packages().len()).finish()
    }
}
