//! Which package a world has a streamed level in, and what it remembers of that while the level is out.

use crate::levels::find;
use crate::world::inners_of;
use crate::{Actor, Level, LevelSource, World, attachment, streaming};
use uobject_core::{Name, Obj, Result, Runtime, bail};
use uobject_serialize::support as saves;
use uobject_serialize::support::{CopyOrigin, copy_packages, origin_of, present_package_name};

/// The package in which a duplicated world has its own copy of a level.
pub(crate) fn copy_in(family: &Name, source: &str) -> (Name, CopyOrigin) {
    (
        format!("{family}{source}").into(),
        CopyOrigin { source: source.into(), family: family.clone() },
    )
}

/// The package of a map's instance, whose name comes with a slash before it.
pub(crate) fn instance_package(stored_map: &str, instance: &str) -> Name {
    [saves::INSTANCES, &stored_map.replace(['[', ']'], "_"), instance].concat().into()
}

fn has_world_in_memory(rt: &Runtime, package: &str) -> bool {
    rt.find_package(package).is_some_and(|it| inners_of::<World>(rt, it).next().is_some())
}

/// The package in which the world has, or would have, a level, and what that is a copy of.
pub(crate) fn package_for(
    rt: &Runtime,
    world: Obj<World>,
    key: &str,
) -> Result<(Name, Option<CopyOrigin>)> {
    let own = rt.package(world)?;
    if let Some(instance) = key.strip_prefix(saves::INSTANCES) {
        // A save may have the instance from before its map was renamed.
        let names = saves::stored_names(rt.view(own));
        let is_in_use = |package: &Name| {
            has_world_in_memory(rt, package) || saves::is_remembered(rt, package).unwrap_or(false)
        };
        let former = names[1..].iter().map(|map| instance_package(map, instance)).find(is_in_use);
        let package = former.unwrap_or_else(|| instance_package(&names[0], instance));
        let source = rt[world].instances.get(&Name::new(key)).map(|it| it.package.clone());
        return Ok((package.clone(), source.map(|source| CopyOrigin { source, family: package })));
    }
    let name = present_package_name(rt, key)?;
    let (package, copy_of) = origin_of(rt, own).map(|it| copy_in(&it.family, &name)).unzip();
    Ok((package.unwrap_or(name), copy_of))
}

/// The package to load ahead of [`recall`], unless it is in memory or is copied from there.
pub(crate) fn package_to_load(
    rt: &mut Runtime,
    world: Obj<World>,
    key: &str,
) -> Result<Option<Name>> {
    Ok(match package_for(rt, world, key)? {
        (package, _) if has_world_in_memory(rt, &package) => None,
        (package, Some(origin)) if key.starts_with(saves::INSTANCES) => {
            saves::prepare_instance(rt, &package, &origin.source).map(|()| Some(package))?
        }
        (package, copy_of) => copy_of.is_none().then_some(package),
    })
}

pub(crate) fn forget(rt: &mut Runtime, world: Obj<World>, source: &LevelSource) -> Result<bool> {
    let key = source.key(rt)?;
    let package = package_for(rt, world, &key)?.0;
    if streaming::state(rt, world, source)? == streaming::StreamingState::Out {
        rt[world].instances.remove(&key);
    }
    saves::forget(rt, &package)
}

pub(crate) fn is_remembered(rt: &Runtime, world: Obj<World>, key: &str) -> Result<bool> {
    saves::is_remembered(rt, &package_for(rt, world, key)?.0)
}

/// Keeps what has happened in these packages, which are about to be unloaded.
pub(crate) fn remember(rt: &mut Runtime, world: Obj<World>, packages: &[Obj]) -> Result<()> {
    let package_of = |it: Obj| rt.view(it).package().handle();
    let leaving = rt[world].levels.iter().filter(|it| packages.contains(&package_of(it.erase())));
    let place = |actor: Obj<Actor>| {
        rt[actor].attached_to.get(rt).filter(|&it| package_of(it) != package_of(actor.erase()))?;
        Some((actor.into(), attachment::world_transform(rt, actor.erase()).ok()?))
    };
    let hanging = leaving.flat_map(|&level| inners_of(rt, level)).filter_map(place).collect();
    rt[world].history.hanging = hanging;
    let remembered = packages.iter().try_for_each(|&it| saves::remember(rt, it, world.erase()));
    rt[world].history.hanging.clear();
    remembered.and_then(|()| saves::keep_links_into(rt, packages))
}

/// Loads a level to stream in, as the world has left it. Gives its package and its own world too.
pub(crate) fn recall(
    rt: &mut Runtime,
    world: Obj<World>,
    stored: &str,
) -> Result<(Name, Obj<World>, Obj<Level>)> {
    let (package, copy_of) = package_for(rt, world, stored)?;
    let is_instance = stored.starts_with(saves::INSTANCES);
    if let Some(origin) = copy_of.filter(|_| is_instance || rt.find_package(&package).is_none()) {
        copy_packages(rt, &[(package.clone(), origin)])?;
    }
    let (source, level) = find(rt, &package)?;
    if let Some(user) = rt[level].world {
        bail!(
            InvalidOperation,
            "`{package}` is in use by `{}`: stream it out there, or end that world",
            rt.view(user).path()
        );
    }
    saves::recall(rt, &package).map(|()| (package, source, level))
}

/// Brings back the levels that a `map` was left with, all before any starts, since they may refer to each other.
pub(crate) fn recall_streamed(rt: &mut Runtime, world: Obj<World>, map: &Name) -> Result<()> {
    let keys = rt[world].streamed.clone();
    // Linking reports one that fails.
    let recalled = keys.iter().filter_map(|key| rt.atomically(|rt| recall(rt, world, key)).ok());
    let packages: Vec<_> = recalled.map(|it| it.0).collect();
    saves::complete_recall(rt, map)?;
    packages.iter().try_for_each(|package| {
        saves::complete_recall(rt, package).and_then(|()| saves::forget(rt, package).map(drop))
    })
}
