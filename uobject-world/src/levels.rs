//! Opening and ending worlds, and streaming their levels.

use crate::actor::{Stage, enter_level};
use crate::failures::{Failures, abandon};
use crate::level_packages::{is_remembered, package_for, recall, remember};
use crate::startup::{self, advance};
use crate::world::{Phase, inners_of, open_world_of};
use crate::{
    Actor, EndPlayReason, Level, LevelSource, World, attachment, resume, script, streaming,
    subsystems, teardown,
};
use uobject_core::extension::ObjectView;
use uobject_core::{
    ErrorKind, Lifecycle, Name, Obj, ObjectFlags, Result, Runtime, This, bail, error, umethods,
};
use uobject_gc::RuntimeGc;
use uobject_serialize::RuntimePackages;
use uobject_serialize::support as saves;
use uobject_serialize::support::{load_unreported, origin_of};

#[umethods]
impl Lifecycle for World {
    fn post_load(mut this: This<Self>) -> Result<()> {
        this.has_new_actors = this.phase != Phase::Closed;
        this.rt_mut().plugin_mut::<resume::Installed>();
        Ok(())
    }
}

pub(crate) fn open_worlds(rt: &Runtime) -> Vec<Obj<World>> {
    let open = rt.iter::<World>().filter(|it| matches!(it.1.phase, Phase::Open | Phase::Playing));
    let mut all: Vec<_> = open.map(|it| it.0).collect();
    all.sort_by_cached_key(|&world| rt.view(world).path());
    all
}

fn leaf(package: &str) -> &str {
    package.rsplit('/').next().unwrap_or(package)
}

pub(crate) fn create(rt: &mut Runtime, name: &str) -> Result<Obj<World>> {
    let world = create_closed(rt, name)?;
    open(rt, world).map(|()| world)
}

pub(crate) fn create_closed(rt: &mut Runtime, name: &str) -> Result<Obj<World>> {
    rt.atomically(|rt| {
        let package = rt.create_package(name)?;
        if inners_of::<World>(rt, package).next().is_some() {
            bail!(NameTaken, "`{name}` has a world already: end it, or choose another name");
        }
        let flags = ObjectFlags::PUBLIC | ObjectFlags::STANDALONE;
        let world = rt.object::<World>().outer(package).name(leaf(name)).flags(flags).build()?;
        rt[world].persistent_level = Some(
            rt.object().outer(world).name("PersistentLevel").flags(ObjectFlags::PUBLIC).build()?,
        );
        Ok(world)
    })
}

/// The world in a package, which is loaded if need be, and its own level.
pub(crate) fn find(rt: &mut Runtime, name: &str) -> Result<(Obj<World>, Obj<Level>)> {
    // What is in memory without being from the file was created, duplicated or restored there.
    let is_made = |world: Obj<World>| !rt.view(world).flags().contains(ObjectFlags::LOADED);
    let in_memory = rt.find_package(name).filter(|&package| inners_of(rt, package).any(is_made));
    let package = in_memory.map_or_else(|| load_unreported(rt, name), Ok)?;
    let world = inners_of::<World>(rt, package)
        .next()
        .ok_or_else(|| error!(NotFound, "the package `{name}` holds no world"))?;
    let level = inners_of(rt, world)
        .next()
        .ok_or_else(|| rt.blame(world.erase(), error!(Corrupt, "the world has no level")))?;
    Ok((world, level))
}

pub(crate) fn load(rt: &mut Runtime, name: &str) -> Result<Obj<World>> {
    let (world, level) = find(rt, name)?;
    match rt[level].world {
        None => {
            rt[world].persistent_level = Some(level);
            open(rt, world)?;
        }
        Some(own) if own == world => {
            let mut failures = Failures::default();
            register_new_actors(rt, world, &mut failures);
            failures.finish()?;
        }
        Some(other) => {
            bail!(InvalidOperation, "`{name}` is streamed into `{}`", rt.view(other).path())
        }
    }
    Ok(world)
}

/// Brings the world's own level and those that it had streamed in to life. After an error it has ended.
fn open(rt: &mut Runtime, world: Obj<World>) -> Result<()> {
    start(rt, world).map_err(|error| abandon(error, end(rt, world)))
}

/// As [`open`], but the world stays open after an error.
pub(crate) fn start(rt: &mut Runtime, world: Obj<World>) -> Result<()> {
    rt.plugin_mut::<teardown::RemovalGuard>();
    rt.plugin_mut::<resume::Installed>();
    let level = rt[world].persistent_level();
    (rt[world].phase, rt[level].world) = (Phase::Open, Some(world));
    rt[world].levels.insert(0, level);
    let mut failures = Failures::default();
    failures.note(link_streamed(rt, world));
    start_actors(rt, world, &rt[world].levels.clone(), &mut failures);
    failures.finish()
}

pub(crate) fn streamed_level(rt: &Runtime, world: Obj<World>, name: &str) -> Option<Obj<Level>> {
    rt[world].levels.iter().copied().find(|&level| {
        rt.is_valid(level) && rt[level].streamed_as.as_ref().is_some_and(|own| own == name)
    })
}

/// Makes the level of a package part of the world. None of its hooks runs yet. Unless it `is_whole`,
/// the caller adds each actor to its cluster and gives it its offset.
pub(crate) fn link(
    rt: &mut Runtime,
    world: Obj<World>,
    stored: &str,
    is_whole: bool,
) -> Result<Obj<Level>> {
    if let Some(level) = streamed_level(rt, world, stored) {
        return Ok(level);
    }
    let (_, source, level) = recall(rt, world, stored)?;
    let instance = rt[world].instances.get(&Name::new(stored)).cloned();
    rt[level].source = instance.map(Box::new);
    if is_whole && rt[level].source.is_some() {
        Vec::from_iter(inners_of(rt, level))
            .into_iter()
            .for_each(|actor| streaming::apply_offset(rt, level, actor));
    }
    let members: Vec<_> = if is_whole {
        rt.descendants(source).chain([source.erase()]).collect()
    } else {
        vec![source.erase(), level.erase()]
    };
    rt[level].cluster = Some(rt.create_cluster(members)?);
    (rt[level].world, rt[level].streamed_as) = (Some(world), Some(stored.into()));
    rt[world].levels.push(level);
    if !rt[world].streamed.iter().any(|streamed| streamed == stored) {
        rt[world].streamed.push(stored.into());
    }
    Ok(level)
}

/// Brings the names of the streamed levels up to date, after their packages have been renamed.
fn follow_renames(rt: &mut Runtime, world: Obj<World>) -> Result<()> {
    let current_stored_name = |rt: &Runtime, name: &Name| match name.starts_with(saves::INSTANCES) {
        true => Ok(name.clone()),
        false => saves::current_stored_name(rt, name),
    };
    let present = rt[world].streamed.iter().map(|name| current_stored_name(rt, name));
    let present: Vec<_> = present.collect::<Result<_>>()?;
    if present != rt[world].streamed {
        rt[world].streamed = present;
    }
    for level in rt[world].levels.clone() {
        if let Some(name) = rt.get(level).and_then(|level| level.streamed_as.as_ref()) {
            rt[level].streamed_as = Some(current_stored_name(rt, name)?);
        }
    }
    Ok(())
}

fn link_streamed(rt: &mut Runtime, world: Obj<World>) -> Result<()> {
    follow_renames(rt, world)?;
    for name in rt[world].streamed.clone() {
        let (package, is_new) =
            (package_for(rt, world, &name)?.0, streamed_level(rt, world, &name).is_none());
        match link(rt, world, &name, true) {
            // A load has reported it. It stays on the list, and so comes back with its package.
            Err(error)
                if error.kind() == ErrorKind::NotFound
                    && saves::adopt_remembered(rt, &package, world.erase())? => {}
            result => {
                _ = result.and_then(|_| is_new.then(|| saves::forget(rt, &package)).transpose())?
            }
        }
    }
    Ok(())
}

/// Each level's in the order of their names, which is the same however they came to be there.
pub(crate) fn actors_in(rt: &Runtime, levels: &[Obj<Level>]) -> Vec<Obj<Actor>> {
    let of_level = |&level| {
        let mut actors: Vec<_> = inners_of::<Actor>(rt, level).collect();
        ObjectView::sort_by_name(&mut actors, |actor| rt.view(actor));
        actors
    };
    levels.iter().flat_map(of_level).collect()
}

/// Takes the levels' loaded actors through each step together, so that all are initialized before any plays.
fn start_actors(
    rt: &mut Runtime,
    world: Obj<World>,
    levels: &[Obj<Level>],
    failures: &mut Failures,
) {
    let actors = actors_in(rt, levels);
    resume::begin(rt, world, levels);
    actors.iter().for_each(|&actor| enter(rt, actor));
    saves::keep_archives(rt, &resume::loads(rt, world), |rt| {
        each(rt, &actors, failures, |rt, actor| register(rt, actor, world));
        each(rt, &actors, failures, initialize);
        if rt.get(world).is_some_and(World::has_begun_play) {
            each(rt, &actors, failures, startup::begin_play);
        }
    });
    resume::finish(rt, world, failures);
}

pub(crate) fn enter(rt: &mut Runtime, actor: Obj<Actor>) {
    enter_level(rt, actor);
    attachment::note_child(rt, actor.erase());
}

pub(crate) fn register(rt: &mut Runtime, actor: Obj<Actor>, world: Obj<World>) -> Result<()> {
    match startup::stage(rt, actor) {
        Stage::Data => {
            let own = rt.view(actor);
            if !own.flags().contains(ObjectFlags::LOADED)
                && saves::load_of(rt, actor.erase()).is_none()
            {
                crate::spawn::note_spawn_values(rt, actor.erase());
            }
            startup::reconcile(rt, actor)?;
            let restored = script::Restored::hold(rt, actor);
            startup::enter_world(rt, actor, world)?;
            restored.map_or(Ok(()), |restored| restored.rebuild(rt, actor))?;
            let is_deferred = rt.get(world).is_some_and(|it| it.history.deferred.contains(&actor));
            advance(
                rt,
                actor,
                Stage::Registering,
                if is_deferred { Stage::Deferred } else { Stage::Loaded },
            );
            Ok(())
        }
        Stage::Ending => Ok(()),
        _ => startup::reconcile(rt, actor),
    }
}

pub(crate) fn initialize(rt: &mut Runtime, actor: Obj<Actor>) -> Result<()> {
    match advance(rt, actor, Stage::Loaded, Stage::Registered) {
        true => startup::initialize(rt, actor),
        false => Ok(()),
    }
}

/// Takes one loaded actor as far as a spawn would, ahead of the rest of its level.
pub(crate) fn start_early(rt: &mut Runtime, actor: Obj<Actor>, world: Obj<World>) -> Result<()> {
    if startup::stage(rt, actor) == Stage::Data {
        register(rt, actor, world)?;
    }
    initialize(rt, actor).and_then(|()| startup::begin_play(rt, actor))
}

fn each(
    rt: &mut Runtime,
    actors: &[Obj<Actor>],
    failures: &mut Failures,
    step: impl Fn(&mut Runtime, Obj<Actor>) -> Result<()>,
) {
    actors.iter().for_each(|&actor| failures.note(step(rt, actor)));
}

/// Catches up with a restore into the open world, or a duplication inside it.
pub(crate) fn register_new_actors(rt: &mut Runtime, world: Obj<World>, failures: &mut Failures) {
    if !std::mem::take(&mut rt[world].has_new_actors) {
        return;
    }
    streaming::finish_starting(rt, world, failures);
    failures.note(follow_renames(rt, world));
    for level in rt[world].levels.clone() {
        for actor in rt[level]
            .actors
            .clone()
            .into_iter()
            .filter(|&actor| !rt.is_valid(actor))
            .collect::<Vec<_>>()
        {
            teardown::leave_world(rt, actor, EndPlayReason::Destroyed, failures);
        }
        if rt[level].streamed_as.as_ref().is_some_and(|name| !rt[world].streamed.contains(name)) {
            failures.note(unlink(rt, level));
        }
    }
    failures.note(link_streamed(rt, world));
    start_actors(rt, world, &rt[world].levels.clone(), failures);
}

pub(crate) fn begin_play(rt: &mut Runtime, world: Obj<World>) -> Result<()> {
    let mut failures = Failures::default();
    register_new_actors(rt, open_world_of(rt, world.erase())?, &mut failures);
    if rt[world].phase == Phase::Open {
        streaming::finish_starting(rt, world, &mut failures);
        rt[world].phase = Phase::Playing;
        saves::keep_archives(rt, &resume::loads(rt, world), |rt| {
            subsystems::begin(rt, world, &mut failures);
            each(rt, &actors_in(rt, &rt[world].levels), &mut failures, startup::begin_play);
        });
        resume::finish(rt, world, &mut failures);
    }
    failures.finish()
}

pub(crate) fn stream_in(
    rt: &mut Runtime,
    world: Obj<World>,
    source: &LevelSource,
) -> Result<Obj<Level>> {
    let (name, mut failures) =
        (&source.enlist(rt, open_world_of(rt, world.erase())?)?, Failures::default());
    streaming::finish_starting(rt, world, &mut failures);
    failures.finish()?;
    streaming::cancel(rt, world, name);
    if let Some(level) = streamed_level(rt, world, name) {
        return Ok(level);
    }

    let (level, mut failures) = (link(rt, world, name, true)?, Failures::default());
    if resume::note_streamed_in(rt, level) {
        return Ok(level);
    }
    start_actors(rt, world, &[level], &mut failures);
    failures.finish().map_err(|error| abandon(error, unlink(rt, level)))?;
    welcome(rt, world, level).map(|()| level)
}

/// The last step of streaming a level in.
pub(crate) fn welcome(rt: &mut Runtime, world: Obj<World>, level: Obj<Level>) -> Result<()> {
    // A hook may have streamed it out again.
    if rt.get(level).is_some_and(|it| !it.is_leaving) {
        saves::forget(rt, &rt.name(rt.package(level)?)?)?;
        rt.broadcast(world, |world| &mut world.on_level_streamed_in, (level,))?;
    }
    Ok(())
}

/// Ends play in the levels, all before any is unloaded.
fn leave(rt: &mut Runtime, levels: &[Obj<Level>], reason: EndPlayReason) -> Result<()> {
    let mut failures = Failures::default();
    levels.iter().for_each(|&level| rt[level].is_leaving = true);
    for actor in actors_in(rt, levels) {
        teardown::leave_world(rt, actor, reason, &mut failures);
    }
    // Play in a copy is a game of its own.
    if reason == EndPlayReason::WorldEnded
        && rt.package(levels[0]).is_ok_and(|it| origin_of(rt, it).is_none())
    {
        subsystems::take_out(rt, levels[0]);
    }
    for &level in levels {
        rt.try_get_mut(level)?.cluster.take().map(|cluster| rt.dissolve_cluster(cluster));
        if rt.is_valid(level) {
            failures.note(rt.unload_package(rt.package(level)?));
        }
    }
    failures.finish()
}

pub(crate) fn stream_out(rt: &mut Runtime, level: Obj<Level>) -> Result<()> {
    let mut failures = Failures::default();
    rt.try_get(level)?
        .world
        .into_iter()
        .for_each(|world| streaming::finish_starting(rt, world, &mut failures));
    failures.finish()?;
    let own = rt.try_get(level)?;
    if let Some(world) = own.world.filter(|_| own.streamed_as.is_some() && !own.is_leaving)
        && !rt[world].follows_server()
        // While it is only open for editing, what happens in a level is no play.
        && (rt[world].phase == Phase::Playing || own.saved_play.is_some())
    {
        remember(rt, world, &[rt.package(level)?.erase()])?;
    }
    unlink(rt, level)
}

pub(crate) fn unlink(rt: &mut Runtime, level: Obj<Level>) -> Result<()> {
    let own = rt.try_get(level)?;
    if own.is_leaving {
        return Ok(());
    }
    let (Some(world), Some(name)) = (own.world, own.streamed_as.clone()) else {
        bail!(
            InvalidOperation,
            "`{}` was not streamed in: `end_world` ends a persistent level",
            rt.view(level).path()
        );
    };
    // What is remembered of an instance fits only the same package and offset.
    let is_remembered = own.source.is_some() && is_remembered(rt, world, &name)?;
    let own = rt.try_get_mut(world)?;
    own.levels.retain(|&own| own != level);
    own.streamed.retain(|own| *own != name);
    if !is_remembered {
        own.instances.remove(&name);
    }
    leave(rt, &[level], EndPlayReason::StreamedOut)
}

pub(crate) fn end(rt: &mut Runtime, world: Obj<World>) -> Result<()> {
    match rt.try_get(world)?.phase {
        Phase::Ending => return Ok(()),
        Phase::Closed => return rt.unload_package(rt.package(world)?),
        Phase::Open | Phase::Playing => {}
    }
    let own = &mut rt[world];
    (own.phase, own.arrival) = (Phase::Ending, None);
    let levels = own.levels.clone();
    saves::forget_all(rt, world.erase());
    leave(rt, &levels, EndPlayReason::WorldEnded)
}
