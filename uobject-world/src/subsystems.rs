//! Classes that have one instance for the game or for each world.
//!
//! A subsystem is an actor, which gives it hooks, ticks, timers, saves, replication and scripts. The
//! game's are in the first world that plays. While none does, they wait outside any world.

use crate::actor::{Stage, enter_level};
use crate::failures::Failures;
use crate::spawn::SpawnBuilder;
use crate::world::{Phase, inners_of, world_of};
use crate::{Actor, Level, World, levels, resume, startup};
use uobject_core::views::LinkerView;
use uobject_core::{
    ClassFlags, ClassId, IsA, Name, Obj, ObjectFlags, Result, Runtime, UClass, bail,
};
use uobject_serialize::support as saves;

/// What the three kinds of subsystem have in common. Derive from one of those.
#[derive(UClass, Debug)]
#[uclass(module = "Engine", abstract)]
pub struct Subsystem {
    #[uclass(base)]
    actor: Actor,
    /// Whether it is created when play begins. If not, it is when it is first asked for.
    #[uproperty(config, edit_defaults_only, default = true)]
    pub auto_create: bool,
}

/// The base of a class that has one instance in the whole game, whichever map is being played.
#[doc(alias("UGameInstanceSubsystem"))]
#[derive(UClass, Debug)]
#[uclass(module = "Engine", abstract, blueprintable)]
pub struct GameSubsystem {
    #[uclass(base)]
    base: Subsystem,
}

/// The base of a class that has one instance in each world. It stays with its map.
#[doc(alias("UWorldSubsystem"))]
#[derive(UClass, Debug)]
#[uclass(module = "Engine", abstract, blueprintable)]
pub struct WorldSubsystem {
    #[uclass(base)]
    base: Subsystem,
}

/// The settings of worlds, in `[/Script/Engine.PlaySettings]` of the `Game` config.
#[derive(UClass, Clone, Debug)]
#[uclass(module = "Engine", config = "Game", abstract)]
#[non_exhaustive]
pub struct PlaySettings {
    /// The Blueprints that are subsystems, which the runtime would not know of otherwise.
    #[uproperty(config, edit_defaults_only)]
    pub subsystems: Vec<Name>,
    /// How long each frame works on the levels that stream in in the background.
    #[uproperty(config, edit_defaults_only, default = std::time::Duration::from_millis(2))]
    pub streaming_budget: std::time::Duration,
}

/// The classes below `base` that get an instance, by their paths. A subclass takes its parent's place.
fn most_derived(rt: &mut Runtime, base: ClassId) -> Result<Vec<ClassId>> {
    for blueprint in rt[rt.default_object::<PlaySettings>()].subsystems.clone() {
        rt.load_class(&blueprint)?;
    }
    let is_concrete = |&class: &ClassId| !rt[class].flags().contains(ClassFlags::ABSTRACT);
    let is_last =
        |&class: &ClassId| !rt[class].subclasses().iter().any(|it| *it != class && is_concrete(it));
    let mut all: Vec<_> = rt[base]
        .subclasses()
        .iter()
        .copied()
        .chain([base])
        .filter(is_concrete)
        .filter(is_last)
        .collect();
    all.sort_by_key(|&it| rt[it].path());
    all.dedup();
    Ok(all)
}

/// Those of the `most_derived` classes that are created without being asked for.
pub fn automatic_classes(rt: &mut Runtime, base: ClassId) -> Result<Vec<ClassId>> {
    let mut all = most_derived(rt, base)?;
    all.retain(|&it| rt[rt[it].default_object().retype::<Subsystem>()].auto_create);
    Ok(all)
}

/// The class to create for one that is asked for.
pub fn class_to_create(rt: &mut Runtime, asked: ClassId) -> Result<ClassId> {
    match most_derived(rt, asked)?.first() {
        Some(&class) => Ok(class),
        None => bail!(UnknownClass, "`{}` is abstract, and has no subclass", rt[asked].path()),
    }
}

/// Spawns a subsystem, which is no work of the hook that has asked for it.
pub fn spawn_subsystem(
    rt: &mut Runtime,
    world: Obj<World>,
    class: ClassId,
    set_up: impl FnOnce(&mut Runtime, Obj<Actor>),
) -> Result<Obj<Actor>> {
    let (level, name) = (rt.try_get(world)?.persistent_level(), rt[class].name().clone());
    let name = Some(name).filter(|it| rt.find_inner::<uobject_core::Object>(level, it).is_none());
    resume::unrecorded(rt, |rt| {
        let builder = SpawnBuilder::<Actor>::new(rt, level.erase()).class(class);
        let actor = name.into_iter().fold(builder, SpawnBuilder::name).deferred()?;
        set_up(rt, actor);
        crate::spawn::finish(rt, actor, true).map(|()| actor)
    })
}

fn can_host(rt: &Runtime, world: Obj<World>) -> bool {
    rt[world].phase == Phase::Playing && !rt.view(world).flags().contains(ObjectFlags::TRANSIENT)
}

fn of_game(rt: &mut Runtime, class: ClassId) -> Result<Obj<Actor>> {
    if let Some(found) = rt.objects_of(class).find(|&it| !rt.view(it).is_template()) {
        return Ok(found.retype());
    }
    let class = class_to_create(rt, class)?;
    match levels::open_worlds(rt).into_iter().find(|&it| can_host(rt, it)) {
        Some(world) => spawn_subsystem(rt, world, class, |_, _| {}),
        None => {
            rt.object().class(class).flags(ObjectFlags::PUBLIC | ObjectFlags::STANDALONE).build()
        }
    }
}

fn of_world(rt: &mut Runtime, world: Obj<World>, class: ClassId) -> Result<Obj<Actor>> {
    let level = rt[world].persistent_level().erase();
    let found =
        rt.objects_of(class).find(|&it| rt.view(it).outer().is_some_and(|it| it.handle() == level));
    match found {
        Some(found) => Ok(found.retype()),
        None => class_to_create(rt, class)
            .and_then(|class| spawn_subsystem(rt, world, class, |_, _| {})),
    }
}

/// The game's or world's subsystem of this class, which is created if there is none. Only a world's needs the `context`.
pub fn subsystem_of(rt: &mut Runtime, class: ClassId, context: Option<Obj>) -> Result<Obj<Actor>> {
    let derives_from = |base: ClassId| rt[class].derives_from(&rt[base]);
    match context {
        _ if derives_from(rt.class::<GameSubsystem>()) => of_game(rt, class),
        Some(context) if derives_from(rt.class::<WorldSubsystem>()) => {
            world_of(rt, context).and_then(|it| of_world(rt, it, class))
        }
        _ => bail!(WrongClass, "`{}` is no subsystem of the game or of a world", rt[class].path()),
    }
}

pub(crate) fn typed<T: UClass + IsA<Subsystem>>(
    rt: &mut Runtime,
    context: Option<Obj>,
) -> Result<Obj<T>> {
    let class = rt.try_class::<T>()?;
    subsystem_of(rt, class, context).map(Obj::retype)
}

/// Whether it goes along when its world travels.
pub(crate) fn travels(rt: &Runtime, actor: Obj<Actor>) -> bool {
    rt.cast::<Subsystem>(actor).is_some() && rt.cast::<WorldSubsystem>(actor).is_none()
}

/// Has the subsystems of a world that has just begun to play begin before its other actors.
pub(crate) fn begin(rt: &mut Runtime, world: Obj<World>, failures: &mut Failures) {
    let (level, transient) = (rt[world].persistent_level(), rt.transient_package().erase());
    let is_host = can_host(rt, world);
    let waiting = rt.iter::<GameSubsystem>().map(|it| it.0.upcast::<Actor>());
    for actor in waiting
        .filter(|&it| is_host && rt.outer(it).ok() == Some(Some(transient)))
        .collect::<Vec<_>>()
    {
        saves::move_object(rt, actor.erase(), level.erase());
        let flags = rt.view(actor).flags() - ObjectFlags::STANDALONE;
        LinkerView(rt).set_flags(actor.erase(), flags);
        enter_level(rt, actor);
    }
    let own = rt.iter::<Subsystem>().map(|it| it.0.upcast::<Actor>());
    let mut own: Vec<_> =
        own.filter(|&it| rt.outer(it).ok() == Some(Some(level.erase()))).collect();
    own.sort_by_cached_key(|&it| {
        (rt.cast::<GameSubsystem>(it).is_none(), rt.view(it).name().to_name())
    });
    own.into_iter().for_each(|actor| failures.note(levels::start_early(rt, actor, world)));
    let bases = [rt.class::<GameSubsystem>(), rt.class::<WorldSubsystem>()];
    for base in bases.into_iter().skip(usize::from(!is_host)) {
        for class in
            automatic_classes(rt, base).map_err(|error| failures.add(error)).unwrap_or_default()
        {
            failures.note(subsystem_of(rt, class, Some(world.erase())).map(drop));
        }
    }
}

/// Takes the game's subsystems out of a level whose play has ended, to wait for the next world.
pub(crate) fn take_out(rt: &mut Runtime, level: Obj<Level>) {
    for actor in Vec::from_iter(inners_of::<GameSubsystem>(rt, level).map(Obj::upcast::<Actor>)) {
        if startup::stage(rt, actor) == Stage::Ending
            && rt.is_valid(actor)
            && saves::release_from_package(rt, actor.erase()).is_ok()
        {
            saves::move_object(rt, actor.erase(), rt.transient_package().erase());
            let flags = rt.view(actor).flags() | ObjectFlags::STANDALONE;
            LinkerView(rt).set_flags(actor.erase(), flags);
            let own = &mut rt[actor];
            (own.stage, own.world, own.is_in_level, own.ticking) = Default::default();
            for &component in rt[actor].components.clone().iter() {
                let own = &mut rt[component];
                (own.steps.is_leaving, own.steps.is_held, own.ticking) = Default::default();
            }
        }
    }
}
