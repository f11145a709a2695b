//! Which level to stream in, and streaming one in over many frames.

use crate::actor::Stage;
use crate::failures::{Failures, abandon};
use crate::tick::Lists;
use crate::world::open_world_of;
use crate::{Actor, Level, Transform, World, levels, resume, startup};
use std::time::Duration;
use uobject_core::support::Instant;
use uobject_core::support::check_object_name;
use uobject_core::{Name, Obj, ObjectFlags, Result, Runtime, UStruct, bail};
use uobject_gc::RuntimeGc;
use uobject_serialize::support as saves;
use uobject_serialize::{LoadOptions, LoadProgress, PendingLoad, RuntimePackages};

const ACTORS_BETWEEN_CLOCKS: usize = 8;
/// Adding to a cluster takes some time however few they are.
const ACTORS_CLUSTERED_AT_ONCE: usize = 256;
/// With less of the budget left, a step that cannot be sliced waits for the next frame.
const LONGEST_STEP: Duration = Duration::from_millis(8);
/// The share of the progress that loading the package counts for.
const LOADING: f32 = 0.7;

/// A level to stream in. The name of a package converts to it.
#[doc(alias("LoadLevelInstance"))]
#[derive(UStruct, Clone, Debug, Default, PartialEq)]
#[ustruct(module = "Engine")]
#[non_exhaustive]
pub struct LevelSource {
    /// The package that has the level.
    #[uproperty(edit_anywhere)]
    pub package: Name,
    /// Tells one instance from the others in its world. Empty for the level itself.
    #[uproperty(edit_anywhere)]
    pub instance: Name,
    /// Where an instance's origin is in the world.
    #[uproperty(edit_anywhere)]
    pub offset: Transform,
}

impl<S: AsRef<str> + ?Sized> From<&S> for LevelSource {
    fn from(package: &S) -> Self {
        Self { package: package.as_ref().into(), ..Self::default() }
    }
}

impl From<&Self> for LevelSource {
    fn from(source: &Self) -> Self {
        source.clone()
    }
}

impl LevelSource {
    /// An instance of a package's level, with actors and state of its own. `name` is unique in its world.
    pub fn instance(package: &str, name: &str, offset: impl Into<Transform>) -> Self {
        Self { package: package.into(), instance: name.into(), offset: offset.into() }
    }

    /// What a world lists it as.
    pub(crate) fn key(&self, rt: &Runtime) -> Result<Name> {
        if self.instance.is_empty() {
            return saves::stored_package_name(rt, &self.package);
        }
        check_object_name(&self.instance)?;
        Ok(format!("{}/{}", saves::INSTANCES, self.instance).into())
    }

    /// As [`key`](Self::key), and has the world know an instance.
    pub(crate) fn enlist(&self, rt: &mut Runtime, world: Obj<World>) -> Result<Name> {
        let key = self.key(rt)?;
        if !self.instance.is_empty() {
            if !self.offset.is_valid() {
                bail!(
                    InvalidOperation,
                    "an instance needs a finite offset with a rotation of length 1, not {:?}",
                    self.offset
                );
            }
            let own =
                Self { package: saves::stored_package_name(rt, &self.package)?, ..self.clone() };
            let present = |it: &Self| saves::present_package_name(rt, &it.package).ok();
            let is_other = |it: &Self| it.offset != own.offset || present(it) != present(&own);
            if rt[world].instances.get(&key).is_some_and(is_other) {
                let name = &self.instance;
                if rt[world].streamed.contains(&key) {
                    bail!(NameTaken, "the world has another instance named `{name}`");
                }
                if crate::level_packages::is_remembered(rt, world, &key)? {
                    bail!(
                        NameTaken,
                        "the world remembers `{name}` with another package or offset: call `forget_level` first"
                    );
                }
            }
            rt[world].instances.insert(key.clone(), own);
        }
        Ok(key)
    }
}

/// How far a level has come. See [`streaming_state`](crate::RuntimeWorlds::streaming_state).
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StreamingState {
    /// It is not in the world, and not on its way.
    Out,
    /// The share that is done, from 0 to 1.
    Loading(f32),
    /// It is in play.
    In(Obj<Level>),
}

/// What is done for each actor of a level, in order.
#[derive(Clone, Copy, PartialEq)]
enum Step {
    Cluster,
    Enter,
    Register,
    Initialize,
    BeginPlay,
}

const STEPS: [Step; 5] =
    [Step::Cluster, Step::Enter, Step::Register, Step::Initialize, Step::BeginPlay];

/// The first of a world's `arriving` levels.
pub(crate) enum Arrival {
    Loading(Box<PendingLoad>, f32),
    Loaded,
    Linked(Obj<Level>),
    Starting(Box<Starting>),
}

pub(crate) struct Starting {
    level: Obj<Level>,
    actors: Vec<Obj<Actor>>,
    /// How many of all actors' steps have been taken.
    done: usize,
    /// None of its actors ticks until all have begun to play.
    held: Lists,
}

pub(crate) fn request(rt: &mut Runtime, world: Obj<World>, source: LevelSource) -> Result<()> {
    let world = open_world_of(rt, world.erase())?;
    source.enlist(rt, world)?;
    if state(rt, world, &source)? == StreamingState::Out
        && !resume::is_removal_repeated(rt, world.erase())
    {
        rt[world].arriving.push(source);
    }
    Ok(())
}

fn position_of(rt: &Runtime, world: Obj<World>, key: &Name) -> Option<usize> {
    rt[world].arriving.iter().position(|it| it.key(rt).is_ok_and(|it| it == *key))
}

pub(crate) fn state(
    rt: &Runtime,
    world: Obj<World>,
    source: &LevelSource,
) -> Result<StreamingState> {
    let (key, own) = (source.key(rt)?, rt.try_get(world)?);
    Ok(match (position_of(rt, world, &key), &own.arrival) {
        (Some(0), Some(Arrival::Loading(_, progress))) => {
            StreamingState::Loading(LOADING * progress)
        }
        (Some(0), Some(Arrival::Loaded | Arrival::Linked(_))) => StreamingState::Loading(LOADING),
        (Some(0), Some(Arrival::Starting(it))) => StreamingState::Loading(
            LOADING + (1.0 - LOADING) * it.done as f32 / (it.actors.len() * STEPS.len() + 1) as f32,
        ),
        (Some(_), _) => StreamingState::Loading(0.0),
        (None, _) => {
            levels::streamed_level(rt, world, &key).map_or(StreamingState::Out, StreamingState::In)
        }
    })
}

/// Takes back the request for a level that has not been linked, and says whether there was one.
pub(crate) fn cancel(rt: &mut Runtime, world: Obj<World>, key: &Name) -> bool {
    let Some(position) = position_of(rt, world, key) else { return false };
    let own = &mut rt[world];
    let source = own.arriving.remove(position);
    own.prepared.retain(|it| *it != source);
    own.arrival.take_if(|_| position == 0);
    true
}

/// As [`cancel`], for a level that is not wanted any more. An instance is unloaded, since the next of its name may be another.
pub(crate) fn withdraw(rt: &mut Runtime, world: Obj<World>, key: &Name) -> Result<()> {
    let is_linked = levels::streamed_level(rt, world, key).is_some();
    if is_linked || !cancel(rt, world, key) || !key.starts_with(saves::INSTANCES) {
        return Ok(());
    }
    let package = crate::level_packages::package_for(rt, world, key)?.0;
    rt.find_package(&package).map_or(Ok(()), |it| rt.unload_package(it))
}

/// Whether the first arriving level has come as far as it may.
fn is_held(world: &World) -> bool {
    matches!(world.arrival, Some(Arrival::Loaded))
        && world.arriving.first().is_some_and(|it| world.prepared.contains(it))
}

/// Brings a level that is partly in the world all the way in, before anything else changes that world.
pub(crate) fn finish_starting(rt: &mut Runtime, world: Obj<World>, failures: &mut Failures) {
    while let Some(Arrival::Linked(_) | Arrival::Starting(_)) =
        rt.get(world).and_then(|it| it.arrival.as_ref())
    {
        failures.note(work(rt, world, None).map(drop));
    }
}

/// Works on the world's arriving levels for about `budget`.
pub(crate) fn advance(rt: &mut Runtime, world: Obj<World>, budget: Duration) -> Result<()> {
    let has_work = |world: &World| !world.arriving.is_empty() && !is_held(world);
    if !has_work(rt.try_get(world)?) {
        return Ok(());
    }
    let deadline = Instant::now().checked_add(budget);
    let has_plenty =
        || deadline.is_none_or(|it| it.saturating_duration_since(Instant::now()) > LONGEST_STEP);
    while (work(rt, world, deadline)? || has_plenty())
        && rt.get(world).is_some_and(has_work)
        && deadline.is_none_or(|it| Instant::now() < it)
    {
        // The loader's thread may need this processor.
        std::thread::yield_now();
    }
    Ok(())
}

/// Does one piece of work, and says whether another can follow in this frame. An error ends the arrival.
fn work(rt: &mut Runtime, world: Obj<World>, deadline: Option<Instant>) -> Result<bool> {
    let source = rt[world].arriving[0].clone();
    if let Some(Arrival::Starting(starting)) = &rt[world].arrival {
        let level = starting.level;
        return start(rt, world, deadline).map(|()| true).map_err(|error| {
            cancel(rt, world, &source.key(rt).unwrap_or_default());
            abandon(error, levels::unlink(rt, level))
        });
    }
    let mut next = || {
        let key = source.enlist(rt, world)?;
        // Each of the steps that cannot be sliced gets a frame of its own.
        Ok(match rt[world].arrival.take() {
            None => match crate::level_packages::package_to_load(rt, world, &key)? {
                Some(package) => (
                    Arrival::Loading(rt.begin_load(&package, LoadOptions::new())?.into(), 0.0),
                    false,
                ),
                None => (Arrival::Loaded, true),
            },
            Some(Arrival::Loading(mut load, _)) => {
                match load.poll(
                    rt,
                    deadline
                        .map_or(Duration::MAX, |it| it.saturating_duration_since(Instant::now())),
                )? {
                    LoadProgress::Loading(progress) => (Arrival::Loading(load, progress), false),
                    LoadProgress::Done(loaded) => {
                        loaded
                            .report
                            .unplaced
                            .iter()
                            .for_each(|problem| uobject_core::warn!("{problem}"));
                        (Arrival::Loaded, false)
                    }
                }
            }
            Some(Arrival::Loaded) => {
                (Arrival::Linked(levels::link(rt, world, &key, false)?), false)
            }
            Some(Arrival::Linked(level)) => {
                let actors = levels::actors_in(rt, &[level]);
                resume::begin(rt, world, &[level]);
                (
                    Arrival::Starting(
                        Starting { level, actors, done: 0, held: Lists::default() }.into(),
                    ),
                    false,
                )
            }
            Some(starting @ Arrival::Starting(_)) => (starting, true),
        })
    };
    let result: Result<_> = next();
    let (arrival, goes_on) = result.inspect_err(|_| _ = rt[world].arriving.remove(0))?;
    rt[world].arrival = Some(arrival);
    Ok(goes_on)
}

/// `None` once a hook has had the arrival finished.
fn starting(
    rt: &mut Runtime,
    world: Obj<World>,
    level: Option<Obj<Level>>,
) -> Option<&mut Starting> {
    match &mut rt.get_mut(world)?.arrival {
        Some(Arrival::Starting(it)) if level.is_none_or(|level| level == it.level) => Some(it),
        _ => None,
    }
}

fn start(rt: &mut Runtime, world: Obj<World>, deadline: Option<Instant>) -> Result<()> {
    let Some(level) = starting(rt, world, None).map(|it| it.level) else { return Ok(()) };
    let before = rt[world].schedule.arriving.each_ref().map(|it| it.each_ref().map(Vec::len));
    let mut failures = Failures::default();
    saves::keep_archives(rt, &resume::loads(rt, world), |rt| {
        while let Some(own) =
            starting(rt, world, Some(level)).filter(|it| it.done < it.actors.len() * STEPS.len())
        {
            let (step, position) =
                (STEPS[own.done / own.actors.len()], own.done % own.actors.len());
            let count = if step == Step::Cluster { ACTORS_CLUSTERED_AT_ONCE } else { 1 };
            let actors = smallvec::SmallVec::<[_; 1]>::from_slice(
                &own.actors[position..own.actors.len().min(position + count)],
            );
            own.done += actors.len();
            failures.note(take_step(rt, world, level, step, &actors));
            if (count > 1 || position % ACTORS_BETWEEN_CLOCKS == 0)
                && deadline.is_some_and(|it| Instant::now() >= it)
            {
                break;
            }
        }
    });
    failures.finish()?;
    let Some(World { arrival: Some(Arrival::Starting(own)), schedule, .. }) = rt.get_mut(world)
    else {
        return Ok(());
    };
    let is_done = own.done == own.actors.len() * STEPS.len();
    let lists = schedule.arriving.as_flattened_mut().iter_mut().zip(own.held.as_flattened_mut());
    for ((arriving, held), &before) in lists.zip(before.as_flattened()) {
        held.extend(arriving.drain(before.min(arriving.len())..));
        arriving.extend(held.drain(..if is_done { held.len() } else { 0 }));
    }
    if !is_done {
        return Ok(());
    }
    rt[world].arrival = None;
    rt[world].arriving.remove(0);
    let mut failures = Failures::default();
    resume::finish(rt, world, &mut failures);
    failures.finish().and_then(|()| levels::welcome(rt, world, level))
}

fn take_step(
    rt: &mut Runtime,
    world: Obj<World>,
    level: Obj<Level>,
    step: Step,
    actors: &[Obj<Actor>],
) -> Result<()> {
    match step {
        Step::Cluster => {
            let living = actors.iter().filter(|&&it| rt.is_valid(it));
            let members: Vec<_> =
                living.flat_map(|&it| rt.descendants(it).chain([it.erase()])).collect();
            rt[level].cluster.map_or(Ok(()), |cluster| rt.add_to_cluster(cluster, members))
        }
        _ if startup::stage(rt, actors[0]) == Stage::Ending => Ok(()),
        Step::Enter => {
            apply_offset(rt, level, actors[0]);
            levels::enter(rt, actors[0]);
            Ok(())
        }
        Step::Register => levels::register(rt, actors[0], world),
        Step::Initialize => levels::initialize(rt, actors[0]),
        Step::BeginPlay => startup::begin_play(rt, actors[0]),
    }
}

/// Moves an actor of an instance from where its file has it. One that a save has restored is there already.
pub(crate) fn apply_offset(rt: &mut Runtime, level: Obj<Level>, actor: Obj<Actor>) {
    if let Some(offset) = rt[level].source.as_ref().map(|it| it.offset)
        && rt.view(actor).flags().contains(ObjectFlags::LOADED)
        && rt[actor].attached_to.get(rt).is_none()
        && !saves::has_changed(rt, actor.erase())
    {
        rt[actor].transform = offset * rt[actor].transform;
        saves::take_baseline(rt, actor.erase());
    }
}
