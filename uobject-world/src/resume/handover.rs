//! Replaces the levels of a world that is playing by newly loaded ones. The world keeps its handle.

use super::saved_play::{self, waiting};
use crate::failures::Failures;
use crate::levels::{self, open_worlds};
use crate::world::{Phase, inners_of};
use crate::{Actor, EndPlayReason, Level, World, teardown};
use uobject_core::extension::Plugin;
use uobject_core::views::{LinkerView, NewName};
use uobject_core::{Obj, ObjectFlags, Result, Runtime};
use uobject_gc::RuntimeGc;
use uobject_serialize::support::{
    self as saves, Handover, LoadId, SetAside, WorldUse, Worlds, load_of, origin_of,
};
use uobject_serialize::{LoadReport, SaveReport};

#[derive(Default)]
pub(crate) struct Installed;

impl Plugin for Installed {
    fn install(rt: &mut Runtime) {
        saves::set_worlds(rt, Self);
    }
}

fn package_of<T>(rt: &Runtime, object: Obj<T>) -> Obj {
    rt.view(object).package().handle()
}

fn levels_of(rt: &Runtime, world: Obj<World>) -> Vec<Obj<Level>> {
    rt[world].levels.iter().copied().filter(|&it| rt.is_valid(it)).collect()
}

impl Worlds for Installed {
    fn packages(&self, rt: &Runtime) -> Vec<(Obj, WorldUse)> {
        let of_world = |world: Obj<World>| {
            let usage = match rt[world].phase {
                _ if rt.view(world).flags().contains(ObjectFlags::TRANSIENT) => WorldUse::Transient,
                Phase::Playing => WorldUse::Playing,
                _ => WorldUse::Open,
            };
            levels_of(rt, world).into_iter().map(move |level| (package_of(rt, level), usage))
        };
        open_worlds(rt).into_iter().flat_map(of_world).collect()
    }

    fn describe(
        &self,
        rt: &mut Runtime,
        packages: &[Obj],
        made: &mut Vec<Obj>,
        report: &mut SaveReport,
    ) -> Result<()> {
        for world in open_worlds(rt) {
            let mut failures = Failures::default();
            crate::streaming::finish_starting(rt, world, &mut failures);
            failures.finish()?;
            let mut levels = levels_of(rt, world);
            levels.retain(|&it| packages.contains(&package_of(rt, it)));
            if levels.contains(&rt[world].persistent_level()) {
                saves::mark_changed(rt, [world.erase()]);
            }
            if !levels.is_empty() {
                saved_play::describe(rt, world, levels, made, report)?;
            }
        }
        Ok(())
    }

    fn begin_load(&self, rt: &mut Runtime, spared: &foldhash::HashSet<Obj>) -> Box<dyn Handover> {
        let mut worlds: Vec<_> = rt.iter::<World>().map(|it| it.0).collect();
        worlds.retain(|&world| {
            let package = package_of(rt, world);
            // A copy has no file from which to take back what has happened in it.
            let is_copy = origin_of(rt, package.retype()).is_some();
            let is_streamed = inners_of::<Level>(rt, world).any(|it| rt[it].streamed_as.is_some());
            !spared.contains(&package)
                && !is_streamed
                && (rt[world].phase == Phase::Playing || is_copy)
        });
        Box::new(Replaced::new(rt, worlds))
    }
}

/// The worlds that a load or a travel has set aside.
pub(crate) struct Replaced {
    /// Those that go on, each with the world whose contents it is to get.
    pub(crate) successors: Vec<(Obj<World>, Obj<World>)>,
    /// Each with the phase that it was in.
    worlds: Vec<(Obj<World>, Phase)>,
    set_aside: SetAside,
}

impl Replaced {
    pub(crate) fn new(rt: &mut Runtime, worlds: Vec<Obj<World>>) -> Self {
        let levels = worlds.iter().flat_map(|&it| levels_of(rt, it)).map(|it| package_of(rt, it));
        let mut packages: Vec<_> =
            levels.chain(worlds.iter().map(|&it| package_of(rt, it))).collect();
        packages.sort_unstable();
        packages.dedup();
        let worlds = worlds.into_iter().map(|world| (world, rt[world].phase)).collect();
        Self { worlds, successors: Vec::new(), set_aside: SetAside::new(rt, packages) }
    }

    /// The world that has been loaded in the place of an old one.
    fn successor(&self, rt: &Runtime, old: Obj<World>) -> Option<Obj<World>> {
        let new = self.set_aside.successor(rt, old.erase())?.retype::<World>();
        rt[new].persistent_level.filter(|&it| rt.is_valid(it)).map(|_| new)
    }

    pub(crate) fn end_play(&self, rt: &mut Runtime) {
        for &(world, _) in &self.worlds {
            Self::end_play_in(rt, world, self.successors.iter().any(|it| it.0 == world));
        }
    }

    fn end_play_in(rt: &mut Runtime, world: Obj<World>, is_replaced: bool) {
        let (levels, mut failures) = (levels_of(rt, world), Failures::default());
        rt[world].phase = Phase::Ending;
        levels.iter().for_each(|&level| rt[level].is_leaving = true);
        for actor in levels::actors_in(rt, &levels) {
            if !(is_replaced && is_outlasting(&rt[actor])) {
                teardown::leave_world(rt, actor, EndPlayReason::WorldEnded, &mut failures);
            }
        }
        levels
            .iter()
            .for_each(|&level| _ = rt[level].cluster.take().map(|it| rt.dissolve_cluster(it)));
        failures.finish().unwrap_or_else(|error| uobject_core::warn!("{error}"));
    }

    /// Gives the old worlds that go on their successors' contents, and destroys the rest. Gives the former.
    pub(crate) fn finish(self, rt: &mut Runtime) -> Vec<(Obj<World>, Phase)> {
        let mut staying = Vec::new();
        for &(old, phase) in &self.worlds {
            let Some(&(_, new)) = self.successors.iter().find(|it| it.0 == old) else { continue };
            let (levels, level) = (levels_of(rt, old), rt[new].persistent_level());
            for actor in levels::actors_in(rt, &levels)
                .into_iter()
                .filter(|&it| is_outlasting(&rt[it]))
                .collect::<Vec<_>>()
            {
                LinkerView(rt).relocate(actor.erase(), Some(level.erase()), NewName::Generated);
                rt[level].actors.push(actor);
            }
            staying.push((old, phase));
        }
        self.set_aside
            .finish(rt, self.successors.iter().map(|it| (it.0.erase(), it.1.erase())).collect());
        for &(world, _) in &staying {
            let own = &mut rt[world];
            (own.phase, own.has_new_actors, own.history) =
                (Phase::Closed, false, Default::default());
            (own.arrival, own.next_travel) = (None, None);
        }
        staying
    }
}

pub(crate) fn is_outlasting(actor: &Actor) -> bool {
    actor.rare.as_ref().is_some_and(|it| it.outlasts_loads)
        && actor.stage != crate::actor::Stage::Ending
}

/// Brings a closed world as far as `phase`. It stays open if a hook fails.
pub(crate) fn bring_to(rt: &mut Runtime, world: Obj<World>, phase: Phase) -> Result<()> {
    let mut failures = Failures::default();
    if phase != Phase::Closed && rt[world].phase == Phase::Closed {
        failures.note(levels::start(rt, world));
    }
    if phase == Phase::Playing && rt.is_valid(world) {
        failures.note(levels::begin_play(rt, world));
    }
    failures.finish()
}

/// The worlds that were playing in the save.
fn played_in(rt: &Runtime, load: LoadId) -> Vec<Obj<World>> {
    let has_played = |(world, own): &(Obj<World>, &World)| {
        let play = own.persistent_level.and_then(|it| waiting(rt, it)).map(|it| &rt[it]);
        play.is_some_and(|it| it.is_persistent && it.has_begun)
            && load_of(rt, world.erase()) == Some(load)
    };
    rt.iter::<World>().filter(has_played).map(|it| it.0).collect()
}

pub(crate) fn resume_world(rt: &mut Runtime) -> Result<Obj<World>> {
    let has_played = |&world: &Obj<World>| {
        load_of(rt, world.erase()).is_some_and(|load| played_in(rt, load).contains(&world))
    };
    let all: Vec<_> = rt.iter::<World>().map(|it| it.0).filter(has_played).collect();
    let &[world] = &all[..] else {
        match all.len() {
            0 => uobject_core::bail!(
                NotFound,
                "no loaded save game has a world to resume: call `load_game` first"
            ),
            count => uobject_core::bail!(
                NotFound,
                "the save game has {count} worlds: call `load_world` and `begin_play` for each"
            ),
        }
    };
    bring_to(rt, world, Phase::Playing).map(|()| world)
}

impl Handover for Replaced {
    fn end_play(&mut self, rt: &mut Runtime, load: LoadId) {
        let restored =
            |old| self.successor(rt, old).filter(|it| load_of(rt, it.erase()) == Some(load));
        self.successors =
            self.worlds.iter().filter_map(|it| Some((it.0, restored(it.0)?))).collect();
        // The save is from another map.
        let (mut old, mut new) = (self.worlds.clone(), played_in(rt, load));
        old.retain(|old| old.1 == Phase::Playing && self.successors.iter().all(|it| it.0 != old.0));
        new.retain(|&new| self.successors.iter().all(|it| it.1 != new));
        if let ([(old, _)], [new]) = (&old[..], &new[..]) {
            self.successors.push((*old, *new));
        }
        Replaced::end_play(self, rt);
    }

    fn resume(self: Box<Self>, rt: &mut Runtime, load: LoadId, report: &mut LoadReport) {
        let was_playing = self.worlds.iter().any(|it| it.1 == Phase::Playing);
        let mut worlds = self.finish(rt);
        worlds.extend(
            played_in(rt, load).into_iter().filter(|_| was_playing).map(|it| (it, Phase::Playing)),
        );
        for (world, phase) in worlds {
            report
                .unplaced
                .extend(rt.is_valid(world).then(|| bring_to(rt, world, phase).err()).flatten());
        }
    }
}

/// Has a transient actor go on playing when a load replaces its level.
pub fn outlast_loads(actor: &mut Actor) {
    actor.rare_mut().outlasts_loads = true;
}
