//! The references of a remembered package to objects outside it, which may move or be unloaded while it is out.

use super::remembered::RememberedPackage;
use crate::format::{PackageFile, plain};
use crate::identity::Identities;
use crate::save::is_provided;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use uobject_core::views::{LinkerView, NamedTarget};
use uobject_core::{Name, Obj, Object, ObjectFlags, Result, Runtime, UStruct, WeakObj};

#[derive(UStruct, Default)]
#[ustruct(module = "CoreUObject")]
pub(super) struct WaitingLink {
    /// Its position among the links.
    #[uproperty]
    link: u32,
    /// The stored path of its target.
    #[uproperty]
    path: Name,
    /// A patch may give a placed object the name of a spawned one.
    #[uproperty]
    is_placed: bool,
}

/// Keeps the links into remembered packages, which are about to be unloaded, until those are recalled.
pub fn keep_links_into(rt: &mut Runtime, packages: &[Obj]) -> Result<()> {
    let (ids, mut found) = (Identities::new(rt)?, Vec::new());
    for (object, own) in rt.iter::<RememberedPackage>() {
        let targets =
            own.links.iter().zip(0..).filter_map(|it| Some((rt.valid_view((*it.0)?).ok()?, it.1)));
        for (target, link) in targets.filter(|it| packages.contains(&it.0.package().handle())) {
            let is_placed = target.flags().contains(ObjectFlags::LOADED);
            found.push((object, WaitingLink { link, path: ids.path_of(target), is_placed }));
        }
    }
    found.into_iter().for_each(|(object, link)| rt[object].waiting.push(link));
    Ok(())
}

/// Ends the wait of the links into a package. They get their targets if it `is_back`.
pub(super) fn settle_links(rt: &mut Runtime, name: &str, is_back: bool) -> Result<()> {
    let (ids, mut settled) = (Identities::new(rt)?, Vec::new());
    let may_be_its = ids.may_lead_to(name);
    for (object, own) in rt.iter::<RememberedPackage>() {
        for (position, WaitingLink { path, is_placed, .. }) in own.waiting.iter().enumerate().rev()
        {
            if !may_be_its(PackageFile::package_of(path)) {
                continue;
            }
            let present = ids.resolve(path)?.unwrap_or_default();
            if PackageFile::package_of(&present).eq_ignore_ascii_case(name) {
                let is_same =
                    |&it: &Obj| rt.view(it).flags().contains(ObjectFlags::LOADED) == *is_placed;
                let target = is_back.then(|| crate::load::find(rt, &present)).flatten();
                settled.push((object, position, target.filter(is_same)));
            }
        }
    }
    drop(may_be_its);
    let mut kept = None;
    for (object, position, target) in settled {
        if kept.replace(object) != Some(object) {
            LinkerView(rt).keep_for_rollback(object.erase());
        }
        let own = &mut rt[object];
        let link = own.waiting.swap_remove(position).link as usize;
        own.links.get_mut(link).into_iter().for_each(|it| *it = target);
        own.has_new_links |= target.is_some();
    }
    Ok(())
}

/// The targets of the package's soft references that may move while it is out.
pub(super) fn soft_links_of(rt: &mut Runtime, package: Obj) -> Vec<(Name, WeakObj)> {
    let paths = RefCell::new(BTreeSet::new());
    for holder in rt.descendants(package).collect::<Vec<_>>() {
        LinkerView(rt).retarget(holder, &|_, target| {
            if let NamedTarget::Path(path) = target {
                paths.borrow_mut().insert(path.clone());
            }
        });
    }
    let link = |path: Name| {
        let target = rt.view(rt.find_object::<Object>(&path)?);
        let home = target.package().handle();
        let can_move = !is_provided(target) || super::is_level(rt, home);
        (home != package && can_move).then(|| (path, target.handle().into()))
    };
    paths.into_inner().into_iter().filter_map(link).collect()
}

/// Aims the soft references of the `restored` objects at where their targets are now.
pub(super) fn follow_soft_links(
    rt: &mut Runtime,
    object: Obj<RememberedPackage>,
    restored: &[Option<Obj>],
) {
    let now = |(then, target): &(Name, WeakObj)| {
        Some((then.clone(), Name::from(rt.view(target.get(rt)?).path())))
    };
    let moves: BTreeMap<_, _> =
        rt[object].soft_links.iter().filter_map(now).filter(|it| it.0 != it.1).collect();
    for &holder in restored.iter().flatten().take_while(|_| !moves.is_empty()) {
        LinkerView(rt).retarget(holder, &|_, target| {
            if let NamedTarget::Path(path) = target
                && let Some(now) = moves.get(&Name::new(&plain(path)))
            {
                path.clone_from(now);
            }
        });
    }
}
