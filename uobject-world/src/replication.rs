//! What an actor says about its own replication.

use crate::world::inners_of;
use crate::{Actor, Component, Level, World};
use std::sync::Arc;
use uobject_core::extension::ObjectView;
use uobject_core::{Name, Obj, Runtime, UEnum, UStruct};
use uobject_serialize::support as saves;

/// What an actor is on this machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// The actor itself.
    #[default]
    Authority,
    /// A copy on the client that owns it, which may call its `server` functions.
    AutonomousProxy,
    /// A copy on any other client.
    SimulatedProxy,
}

/// Which clients get an actor, besides its owner.
#[derive(UEnum, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[uenum(module = "Engine")]
#[non_exhaustive]
pub enum Relevancy {
    /// All.
    #[default]
    Always,
    /// Those whose pawn, or else controller, is within [`Replication::distance`].
    Distance,
    /// None.
    Owner,
    /// Those that the server's own rule picks.
    Custom,
}

/// How a server sends an actor. Each member can be written at any time.
#[derive(UStruct, Clone, Copy, Debug, PartialEq)]
#[ustruct(module = "Engine")]
#[non_exhaustive]
pub struct Replication {
    /// `None` replicates an actor whose class adds a replicated property or a remote function to `Actor`'s.
    #[uproperty(edit_anywhere)]
    pub enabled: Option<bool>,
    /// Which clients get it.
    #[uproperty(edit_anywhere)]
    pub relevancy: Relevancy,
    /// Whether it stays on a client to which it is no longer relevant.
    #[uproperty(edit_anywhere)]
    pub dormant: bool,
    /// The range of [`Relevancy::Distance`].
    #[uproperty(edit_anywhere)]
    pub distance: f32,
    /// The least number of seconds between two updates.
    #[uproperty(edit_anywhere)]
    pub interval: f32,
    /// Its share of a connection that cannot carry everything.
    #[uproperty(edit_anywhere)]
    pub priority: f32,
}

impl Default for Replication {
    fn default() -> Self {
        Self {
            enabled: None,
            relevancy: Relevancy::Always,
            dormant: false,
            distance: 150.0,
            interval: 0.0,
            priority: 1.0,
        }
    }
}

/// Only a client may.
pub fn set_role(actor: &mut Actor, role: Role) {
    actor.role = role;
}

/// A client's construction script makes components of its own.
pub fn is_replicated(component: &Component) -> bool {
    component.replicates && !component.is_script_made
}

/// Says whether an actor that a client has made for itself stands for one of the server's.
pub type IsServers = fn(&mut Runtime, Obj<Actor>) -> bool;

/// Has a client's world leave it to the server to travel, and to remember its levels, while the result lives.
pub fn follow_server(world: &mut World, is_servers: IsServers) -> Arc<IsServers> {
    let client = Arc::new(is_servers);
    world.client = Arc::downgrade(&client);
    client
}

/// On a client, makes the server's actor a proxy before any of its hooks can ask.
#[inline]
pub(crate) fn yield_authority(rt: &mut Runtime, actor: Obj<Actor>, world: Obj<World>) {
    if let Some(is_servers) = rt.get(world).and_then(|it| it.client.upgrade())
        && rt.get(actor).is_some_and(Actor::has_authority)
        && is_servers(rt, actor)
    {
        rt[actor].role = Role::SimulatedProxy;
    }
}

/// Tells a client's world what time it is on its server.
pub fn set_server_time(world: &mut World, time: f64) {
    world.server_time_offset = time - world.time;
}

/// What an instance of a level was made from.
pub fn instance_source(level: &Level) -> Option<&crate::LevelSource> {
    level.source.as_deref()
}

/// The levels that are loading in the background.
pub fn loading_levels(rt: &Runtime, world: Obj<World>) -> Vec<crate::LevelSource> {
    let stored = |source: &crate::LevelSource| {
        let key = source
            .key(rt)
            .ok()
            .filter(|it| crate::levels::streamed_level(rt, world, it).is_none())?;
        Some(rt[world].instances.get(&key).cloned().unwrap_or_else(|| (&key).into()))
    };
    rt[world].arriving.iter().filter_map(stored).collect()
}

/// Has a client load just these levels in the background, so that streaming them in later takes little time.
pub fn prepare_levels(
    rt: &mut Runtime,
    world: Obj<World>,
    levels: &[crate::LevelSource],
) -> uobject_core::Result<()> {
    for old in rt.try_get(world)?.prepared.clone().into_iter().filter(|it| !levels.contains(it)) {
        crate::streaming::withdraw(rt, world, &old.key(rt)?)?;
    }
    rt[world].prepared = levels.into();
    levels.iter().try_for_each(|it| crate::streaming::request(rt, world, it.clone()))
}

/// The package that was streamed in. Empty for a persistent level.
pub fn streamed_as(level: &Level) -> Name {
    level.streamed_as.clone().unwrap_or_default()
}

/// The name that a client has for one of the server's packages, which may be a copy or an instance.
pub fn shared_name(package: ObjectView<'_>) -> Name {
    let (rt, origin) =
        (package.rt(), package.cast().and_then(|it| saves::origin_of(package.rt(), it)));
    let Some(origin) = origin else { return package.name().to_name() };
    let level =
        inners_of::<World>(rt, package.handle()).flat_map(|it| inners_of::<Level>(rt, it)).next();
    let instance =
        level.and_then(|it| Some((rt[it].source.as_ref()?, rt.try_view(rt[it].world?).ok()?)));
    let Some((source, world)) = instance else { return origin.source.clone() };
    let map = saves::stored_package_name(rt, &shared_name(world.package())).unwrap_or_default();
    crate::level_packages::instance_package(&map, &format!("/{}", source.instance))
}

/// The path by which a client finds an object that both sides have from a file.
pub fn shared_path(object: ObjectView<'_>) -> String {
    let (path, package) = (saves::saved_path(object), object.package());
    let is_copy = package.cast().is_some_and(|it| saves::origin_of(object.rt(), it).is_some());
    match path.split_once('.') {
        Some((_, inside)) if is_copy => format!("{}.{inside}", shared_name(package)),
        _ => path,
    }
}

/// The object in memory that has this [`shared_path`], in the world's own copy if there is one.
pub fn find_shared(rt: &Runtime, world: Option<Obj<World>>, path: &str) -> Option<Obj> {
    let in_own_level = || {
        let (shared, inside) = path.split_once('.')?;
        let levels = rt.get(world?)?.levels.iter().filter_map(|&it| rt.valid_view(it).ok());
        let own = levels.map(ObjectView::package).find(|&it| shared_name(it) == shared)?;
        saves::find_saved(rt, &format!("{own}.{inside}"))
    };
    let is_copy = world.and_then(|it| saves::origin_of(rt, rt.package(it).ok()?)).is_some();
    let found = is_copy.then(in_own_level).flatten().or_else(|| saves::find_saved(rt, path));
    found.or_else(|| path.starts_with(saves::INSTANCES).then(in_own_level)?)
}
