//! Lists the assets in packages without loading them.

use crate::format::{Ref, unsuffixed};
use crate::mount::Mounts;
use crate::state::Packages;
use std::collections::BTreeMap;
use uobject_config::support::Redirects;
use uobject_core::support::NameMap;
use uobject_core::{ClassId, Name, ObjectFlags, Result, Runtime};

/// A public or standalone object directly inside a package.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Asset {
    /// Its path name, for `load_object` or a `SoftObj`.
    pub path: Name,
    /// The path of its class.
    pub class: Name,
    /// Its package's metadata.
    pub metadata: BTreeMap<String, String>,
}

pub(crate) fn list(rt: &Runtime, folder: &str, base: ClassId) -> Result<Vec<Asset>> {
    let no_mounts = Mounts::default();
    let mounts = rt.plugin::<Packages>().map_or(&no_mounts, |packages| &packages.mounts);
    let (redirects, mut assets, mut derives) = (Redirects::of(rt)?, Vec::new(), NameMap::default());
    for package in mounts.list(folder)? {
        let file = mounts.read_tables(&package);
        let Ok(file) =
            file.inspect_err(|error| uobject_core::warn!("its assets are not listed: {error}"))
        else {
            continue;
        };
        let redirects = crate::load::redirects_for(rt, &file, &package, &redirects)?;
        let is_asset = |export: &&crate::format::Export| {
            export.outer == Ref::Package
                && export.flags.intersects(ObjectFlags::PUBLIC | ObjectFlags::STANDALONE)
        };
        for export in file.exports.iter().filter(is_asset) {
            let name = file.name_of(export).to_name();
            let key = unsuffixed(&file.classes[export.class as usize].key);
            let class = crate::load::present_class(rt, &file, &redirects, key)?;
            let is_default_object = export.flags.contains(ObjectFlags::CLASS_DEFAULT);
            if !is_default_object
                && *derives
                    .entry(class.clone())
                    .or_insert_with(|| derives_from(rt, mounts, &redirects, class.clone(), base))
            {
                assets.push(Asset {
                    path: format!("{package}.{name}").into(),
                    class,
                    metadata: file.summary.metadata.clone(),
                });
            }
        }
    }
    Ok(assets)
}

/// A class that is not in memory has its parent in the header of its package.
fn derives_from(
    rt: &Runtime,
    mounts: &Mounts,
    redirects: &Redirects,
    class: Name,
    base: ClassId,
) -> bool {
    const DEEPEST: usize = 256;
    let parent = |class: &Name| {
        let file = mounts.read_tables(class.split('.').next()?).ok()?;
        let parent = match &file.foreign {
            Some(foreign) => foreign.parents.get(class)?.to_string(),
            None => {
                crate::definitions::classes_named_in(file.summary.definitions.get(class.as_str())?)
                    .into_iter()
                    .next()?
            }
        };
        crate::load::present_class(rt, &file, redirects, &parent).ok()
    };
    let mut ancestor = Some(class);
    for _ in 0..DEEPEST {
        match ancestor.as_ref().map(|path| (path, rt.find_class(path))) {
            Some((_, Ok(known))) => return rt[known].derives_from(&rt[base]),
            Some((path, Err(_))) => ancestor = parent(path),
            None => break,
        }
    }
    rt[base].parent().is_none()
}
