//! The state of packages that are not in memory: levels that are streamed out, and those that are missing.
//!
//! Each is a small save game, held by an object that is itself saved like any other.

use super::apply::{Applied, apply};
use super::links::{WaitingLink, follow_soft_links, settle_links, soft_links_of};
use super::notes::Notes;
use super::{SaveHeader, encode, link_at, link_path};
use crate::format::{PackageFile, plain};
use crate::identity::{Identities, present_package_name};
use crate::save::Scope;
use crate::{Document, LoadOptions, LoadReport, SaveOptions};
use base64::prelude::{BASE64_STANDARD, Engine};
use uobject_core::views::LinkerView;
use uobject_core::{
    Error, ErrorKind, Name, Obj, ObjectFlags, Result, Runtime, UClass, WeakObj, error,
};

#[derive(UClass, Default)]
#[uclass(module = "CoreUObject")]
pub(super) struct RememberedPackage {
    /// Its stored name.
    #[uproperty(save_game)]
    package: Name,
    /// In Base64, which every encoding holds as it is.
    #[uproperty(save_game)]
    state: String,
    /// The objects outside it that it refers to, and that no package provides.
    #[uproperty(save_game)]
    pub(super) links: Vec<Option<Obj>>,
    /// The same for its soft references, each with the path that its target had.
    #[uproperty(save_game)]
    pub(super) soft_links: Vec<(Name, WeakObj)>,
    /// The links into other packages that have been unloaded since.
    #[uproperty(save_game)]
    pub(super) waiting: Vec<WaitingLink>,
    /// One of those has come back since it was last restored.
    pub(super) has_new_links: bool,
    /// The world that it was part of.
    #[uproperty(save_game)]
    owner: WeakObj,
    /// It was in play, and comes back as soon as its package does.
    #[uproperty(save_game)]
    is_missing: bool,
}

fn keep(rt: &mut Runtime, remembered: RememberedPackage) -> Result<()> {
    let object = rt.object::<RememberedPackage>().flags(ObjectFlags::STANDALONE).build()?;
    rt[object] = remembered;
    Ok(())
}

/// Those of the package that has this name today.
fn find(rt: &Runtime, name: &str) -> Result<Vec<Obj<RememberedPackage>>> {
    let (ids, mut found) = (Identities::new(rt)?, Vec::new());
    let may_be_its = ids.may_lead_to(name);
    for (object, own) in rt.iter::<RememberedPackage>().filter(|it| may_be_its(&it.1.package)) {
        let present = ids.resolve(&own.package)?;
        found.extend(
            (own.package == name || present.is_some_and(|it| it == name)).then_some(object),
        );
    }
    Ok(found)
}

/// Keeps what has happened in a package that is about to be unloaded, until `owner` forgets it.
pub fn remember(rt: &mut Runtime, package: Obj, owner: Obj) -> Result<()> {
    let name = rt.view(package).name().to_name();
    let (header, options) = (SaveHeader::untimed(&name), SaveOptions::new().compress(true));
    let saved = encode(rt, Scope::PartOfGame(package), &header, options)?;
    forget(rt, &name)?;
    let stored = Identities::new(rt)?.path_of(rt.view(package));
    let (state, links) =
        (BASE64_STANDARD.encode(saved.bytes), saved.links.into_iter().map(Some).collect());
    let soft_links = soft_links_of(rt, package);
    keep(
        rt,
        RememberedPackage {
            package: stored,
            soft_links,
            state,
            links,
            owner: owner.into(),
            ..Default::default()
        },
    )
}

/// Keeps a save game's exports for a package that is gone, and gives the report of that.
pub(super) fn keep_missing(
    rt: &mut Runtime,
    (file, objects, links): (&PackageFile, &[Option<Obj>], &[Option<Obj>]),
    package: &Name,
    exports: &[usize],
) -> Result<Error> {
    let (mut summary, mut notes) =
        (SaveHeader::untimed(package).to_summary(), Notes::read(&file.summary.save_game));
    notes.removed.retain(|it| {
        it.package.as_deref().unwrap_or(PackageFile::package_of(&it.path)) == package.as_str()
    });
    notes.copies.clear();
    notes.write(&mut summary.save_game);
    summary.version = file.summary.version;
    let mut links = links.to_vec();
    links.resize(file.imports.iter().filter_map(|it| link_at(it)).count().max(links.len()), None);
    let bytes = Document::subset(file, exports, summary, |export| {
        if file.exports[export].flags.contains(ObjectFlags::LOADED) {
            return file.stored_path_of(export).into();
        }
        links.push(objects[export]);
        link_path(links.len() - 1)
    })?;
    let (state, owner) = (BASE64_STANDARD.encode(bytes), WeakObj::default());
    keep(
        rt,
        RememberedPackage {
            package: package.clone(),
            state,
            links,
            owner,
            is_missing: true,
            ..Default::default()
        },
    )?;
    let missing = error!(
        NotFound,
        "the package `{}` is missing: its state is kept until it returns",
        plain(package)
    );
    Ok(missing.in_file(&file.origin))
}

fn restore(
    rt: &mut Runtime,
    object: Obj<RememberedPackage>,
    options: LoadOptions,
) -> Result<Applied> {
    let own = &rt[object];
    let (origin, links) = (format!("<remembered {}>", own.package), own.links.clone());
    let bytes = BASE64_STANDARD
        .decode(&own.state)
        .map_err(|_| error!(Corrupt, "it is damaged").in_file(&origin))?;
    let file = PackageFile::parse(&bytes, origin.as_ref())?;
    crate::load::finish_background(rt);
    let applied = rt.atomically(|rt| apply(rt, file.into(), &links, options))?;
    follow_soft_links(rt, object, &applied.objects);
    Ok(applied)
}

/// Brings back what is remembered of a package. It stays remembered until [`forget`].
pub fn recall(rt: &mut Runtime, name: &str) -> Result<()> {
    for object in find(rt, name)? {
        let report = restore(rt, object, LoadOptions::new())?.report;
        report.unplaced.iter().for_each(|problem| uobject_core::warn!("{problem}"));
        rt[object].has_new_links = false;
    }
    settle_links(rt, name, true)
}

/// Restores a package once more if it refers into one that was recalled after it. Nothing may have played since.
pub fn complete_recall(rt: &mut Runtime, name: &str) -> Result<()> {
    let mut all = find(rt, name)?;
    all.retain(|&it| rt[it].has_new_links);
    all.into_iter().try_for_each(|it| restore(rt, it, LoadOptions::new()).map(drop))
}

/// Whether anything is remembered of a package.
pub fn is_remembered(rt: &Runtime, name: &str) -> Result<bool> {
    Ok(!find(rt, name)?.is_empty())
}

/// Brings back the missing packages among the `restored` that have returned, and reports the others.
pub(super) fn recall_returned(
    rt: &mut Runtime,
    restored: &mut Applied,
    options: LoadOptions,
) -> Result<()> {
    let all = restored.objects.iter().flatten().filter_map(|&it| rt.cast::<RememberedPackage>(it));
    for object in all.filter(|&it| rt[it].is_missing).collect::<Vec<_>>() {
        let name = present_package_name(rt, &rt[object].package)?;
        match (!name.contains('[')).then(|| crate::load::package(rt, &name, options)) {
            Some(Ok(loaded)) => {
                let applied = restore(rt, object, options)?;
                [loaded.report, applied.report]
                    .into_iter()
                    .for_each(|it: LoadReport| restored.report.absorb(it));
                super::apply::note_restored(
                    rt,
                    applied.objects.into_iter().flatten(),
                    Some(restored.id),
                );
                LinkerView(rt).retire(object.erase());
            }
            Some(Err(error)) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => restored.report.unplaced.push(error!(
                NotFound,
                "the package `{}` is still missing: its state is kept until it returns",
                plain(&name)
            )),
        }
    }
    Ok(())
}

/// Makes `owner` the one that forgets a package's state, and says whether there is any.
pub fn adopt_remembered(rt: &mut Runtime, name: &str, owner: Obj) -> Result<bool> {
    let found = find(rt, name)?;
    found.iter().for_each(|&object| rt[object].owner = owner.into());
    Ok(!found.is_empty())
}

/// Drops what is remembered of a package, and says whether there was anything.
pub fn forget(rt: &mut Runtime, name: &str) -> Result<bool> {
    let found = find(rt, name)?;
    found.iter().for_each(|&object| drop_state(rt, object));
    settle_links(rt, name, false)?;
    Ok(!found.is_empty())
}

/// Drops all that is remembered for `owner`.
pub fn forget_all(rt: &mut Runtime, owner: Obj) {
    let own = rt.iter::<RememberedPackage>().filter(|it| it.1.owner == owner.into());
    Vec::from_iter(own.map(|it| it.0)).into_iter().for_each(|object| drop_state(rt, object));
}

fn drop_state(rt: &mut Runtime, object: Obj<RememberedPackage>) {
    LinkerView(rt).retire(object.erase());
}
