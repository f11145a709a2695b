//! What a level's play consists of besides properties, on its way into a save and out again.

use super::start_up::{Rerun, StartUp, Step};
use super::tick_order::{self, Turn};
use crate::failures::Failures;
use crate::timers::{self, Action, Pending};
use crate::world::{Phase, enclosing};
use crate::{Actor, Component, Level, Transform, World, spawn, teardown};
use std::collections::BTreeMap;
use uobject_core::extension::ObjectView;
use uobject_core::{
    Lifecycle, Name, Obj, ObjectFlags, Result, Runtime, This, UClass, UStruct, WeakObj, error,
    umethods,
};
use uobject_serialize::SaveReport;
use uobject_serialize::support::{LoadId, file_checksum, load_of};

const NAME: &str = "__SavedPlay";

#[derive(UStruct, Clone, Default)]
#[ustruct(module = "Engine")]
pub(super) struct SavedTimer {
    #[uproperty]
    object: WeakObj,
    /// Its place among all the world's timers, which orders those that are due together.
    #[uproperty]
    rank: u64,
    #[uproperty]
    due: f64,
    #[uproperty]
    period: Option<f32>,
    /// Empty for a closure, which a start-up hook sets again.
    #[uproperty]
    function: Name,
    /// For a sequence.
    #[uproperty]
    cursor: Option<crate::sequence::Cursor>,
}

/// Exists inside its level while that is being saved, and from a load until play has resumed.
#[derive(UClass, Default)]
#[uclass(module = "Engine")]
pub(crate) struct SavedPlay {
    #[uproperty(save_game)]
    pub(super) has_begun: bool,
    #[uproperty(save_game)]
    pub(super) is_persistent: bool,
    /// No start-up hook was running, so all of them had run.
    #[uproperty(save_game)]
    is_settled: bool,
    /// Of the level's file, to tell whether a patch can have added actors.
    #[uproperty(save_game)]
    checksum: Option<u32>,
    #[uproperty(save_game)]
    deferred: Vec<WeakObj<Actor>>,
    /// What the timers' clock said.
    #[uproperty(save_game)]
    clock: f64,
    #[uproperty(save_game)]
    timers: Vec<SavedTimer>,
    #[uproperty(save_game)]
    start_ups: Vec<StartUp>,
    #[uproperty(save_game)]
    pub(super) turns: Vec<Turn>,
    /// The components that are registered against their `auto_register`, or unregistered against it.
    #[uproperty(save_game)]
    pub(super) registrations: Vec<WeakObj<Component>>,
    /// Where the actors were that are attached to another level's, in case their parents go.
    #[uproperty(save_game)]
    hanging: Vec<(WeakObj<Actor>, Transform)>,
    /// For the persistent level.
    #[uproperty(save_game)]
    travel: Option<crate::travel::TravelRequest>,
}

#[umethods]
impl Lifecycle for SavedPlay {
    fn post_load(mut this: This<Self>) -> Result<()> {
        let (own, rt) = (this.handle(), this.rt_mut());
        if let Some(level) = enclosing::<Level>(rt, own.erase()) {
            let guard = rt.root(own)?;
            let old = rt[level].saved_play.replace(guard);
            rt.on_rollback(move |rt| rt[level].saved_play = old);
            rt[level].world.into_iter().for_each(|world| rt[world].has_new_actors = true);
        }
        Ok(())
    }
}

/// The level's play, if a load has restored that and it has yet to resume.
pub(super) fn waiting(rt: &Runtime, level: Obj<Level>) -> Option<Obj<SavedPlay>> {
    rt.get(level)?.saved_play.as_ref().map(|it| it.handle()).filter(|&it| rt.is_valid(it))
}

/// The level that saves what belongs to an object of the world. `None` if the object is not saved.
pub(super) fn level_of(object: ObjectView<'_>) -> Option<Obj<Level>> {
    let mut upwards =
        object.and_outers().take_while(|it| !it.flags().contains(ObjectFlags::TRANSIENT));
    upwards.find_map(|it| it.cast().or_else(|| it.rt()[it.cast::<World>()?].persistent_level))
}

/// Gives each of the world's `levels` its [`SavedPlay`].
pub(super) fn describe(
    rt: &mut Runtime,
    world: Obj<World>,
    levels: Vec<Obj<Level>>,
    made: &mut Vec<Obj>,
    report: &mut SaveReport,
) -> Result<()> {
    let mut deferred = std::mem::take(&mut rt[world].history.deferred);
    deferred.retain(|&it| crate::startup::stage(rt, it) == crate::actor::Stage::Deferred);
    deferred.iter().for_each(|it| spawn::note_spawn_values(rt, it.erase()));
    rt[world].history.deferred = deferred;
    let own = &rt[world];
    let (has_begun, clock) = (own.phase == Phase::Playing, own.timers.time);
    let new = |level| {
        (
            level,
            SavedPlay {
                has_begun,
                clock,
                is_persistent: level == own.persistent_level(),
                travel: own.next_travel.clone().filter(|_| level == own.persistent_level()),
                is_settled: !super::start_up::is_running(rt),
                checksum: file_checksum(rt, rt.view(level).package().handle()),
                ..SavedPlay::default()
            },
        )
    };
    let mut all: BTreeMap<_, _> =
        levels.into_iter().filter(|&it| waiting(rt, it).is_none()).map(new).collect();
    let level_of = |object: Obj| level_of(rt.valid_view(object).ok()?);

    let mut deferred = Vec::from_iter(own.history.deferred.iter().copied());
    ObjectView::sort_by_name(&mut deferred, |it| rt.view(it));
    for actor in deferred {
        level_of(actor.erase())
            .and_then(|it| all.get_mut(&it))
            .map(|it| it.deferred.push_mut(actor.into()));
    }

    for &hanging in &own.history.hanging {
        let level = hanging.0.get(rt).and_then(|it| level_of(it.erase()));
        level.and_then(|it| all.get_mut(&it)).map(|it| it.hanging.push_mut(hanging));
    }

    let start_ups = own.history.start_ups.iter().filter(|it| timers::is_alive(rt, it.0.0));
    let mut start_ups: Vec<_> =
        start_ups.filter_map(|(key, it)| Some((level_of(key.0)?, key, it))).collect();
    start_ups.retain(|it| all.contains_key(&it.0));
    start_ups.sort_by(|a, b| {
        tick_order::by_names(rt.view(a.1.0), rt.view(b.1.0)).then(a.1.1.cmp(&b.1.1))
    });
    let set_again: foldhash::HashSet<_> =
        start_ups.iter().flat_map(|it| &it.2.timers).filter_map(|it| it.timer).collect();

    let mut pending: Vec<_> =
        own.timers.by_number.iter().filter(|it| timers::is_alive(rt, it.1.object)).collect();
    pending.sort_unstable_by_key(|it| it.1.order);
    let mut ranks = foldhash::HashMap::default();
    for (&number, Pending { object, due, period, action, .. }) in pending {
        let Some(play) = level_of(*object).and_then(|it| all.get_mut(&it)) else { continue };
        if action.function().is_none() && !set_again.contains(&number) {
            let fix = "set it in `begin_play`, or name a function with `call_later`";
            report.dropped.push(
                error!(Unsavable, "a closure's timer is lost: {fix}").in_object(rt.view(*object)),
            );
            continue;
        }
        let (rank, function) = (ranks.len() as u64, action.function().cloned().unwrap_or_default());
        ranks.insert(number, rank);
        play.timers.push(SavedTimer {
            object: (*object).into(),
            rank,
            due: *due,
            period: *period,
            function,
            cursor: if let Action::Function(_, cursor) = action { cursor.clone() } else { None },
        });
    }
    for (timer, rank) in own.history.dormant.iter().zip(ranks.len() as u64..) {
        let play = timer.object.get(rt).and_then(level_of).and_then(|it| all.get_mut(&it));
        play.map(|it| {
            it.timers.push_mut(SavedTimer { rank, due: clock + timer.due, ..timer.clone() })
        });
    }
    for (level, _, start_up) in start_ups {
        let saved = all
            .get_mut(&level)
            .expect("the others are left out")
            .start_ups
            .push_mut(start_up.clone());
        saved
            .timers
            .iter_mut()
            .for_each(|it| it.timer = it.timer.and_then(|number| ranks.get(&number).copied()));
    }

    let mut components: Vec<_> =
        own.history.registrations.iter().copied().filter(|&it| rt.is_valid(it)).collect();
    components.retain(|&it| rt[it].steps.is_registered != rt[it].auto_register);
    components.sort_by(|&a, &b| tick_order::by_names(rt.view(a), rt.view(b)));
    for component in components {
        level_of(component.erase())
            .and_then(|it| all.get_mut(&it))
            .map(|it| it.registrations.push_mut(component.into()));
    }
    tick_order::describe(rt, world, &mut all);

    for (level, play) in all {
        let object = rt.object::<SavedPlay>().outer(level).name(NAME).build()?;
        rt[object] = play;
        made.push(object.erase());
    }
    Ok(())
}

/// The levels that one load has restored, while their actors start up.
pub(super) struct Resuming {
    load: LoadId,
    is_whole_game: bool,
    has_begun: bool,
    levels: Vec<Obj<Level>>,
    start_ups: foldhash::HashMap<(Obj, Step), StartUp>,
    /// By rank and with the present clock's times, each with its number once a hook has set it again.
    timers: BTreeMap<u64, (SavedTimer, Option<u64>)>,
}

/// The loads whose levels are starting up.
pub(crate) fn loads(rt: &Runtime, world: Obj<World>) -> Vec<LoadId> {
    rt[world].history.resuming.iter().map(|it| it.load).collect()
}

/// Takes up the saved play of these levels.
pub(crate) fn begin(rt: &mut Runtime, world: Obj<World>, levels: &[Obj<Level>]) {
    for &level in levels {
        let Some((object, load)) =
            waiting(rt, level).and_then(|it| Some((it, load_of(rt, it.erase())?)))
        else {
            continue;
        };
        // A later load replaces an earlier one that has not resumed.
        rt[world].history.resuming.retain(|it| it.load == load || !it.levels.contains(&level));
        if rt[world].history.resuming.iter().any(|it| it.levels.contains(&level)) {
            continue;
        }
        for (actor, place) in rt[object].hanging.clone() {
            if let Some(orphan) = actor.get(rt).filter(|&it| rt[it].attached_to.get(rt).is_none()) {
                rt[orphan].transform = place;
            }
        }
        let (is_whole_game, play) = (load_of(rt, world.erase()) == Some(load), &rt[object]);
        let (has_begun, clock, is_persistent, timers) =
            (play.has_begun, play.clock, play.is_persistent, play.timers.clone());
        let start_ups = play
            .start_ups
            .iter()
            .filter_map(|it| Some(((it.object.get(rt)?, it.step), it.clone())));
        let deferred: Vec<_> = play.deferred.iter().filter_map(|it| it.get(rt)).collect();
        let (start_ups, own): (Vec<_>, _) = (start_ups.collect(), &mut rt[world]);
        own.history.deferred.extend(deferred);
        // With the same clock, the times round as they would have.
        if is_persistent && level == own.persistent_level() && clock >= 0.0 && clock.is_finite() {
            own.timers.set_time(clock);
        }
        let (shift, all) = (own.timers.time - clock, &mut own.history.resuming);
        if all.iter().all(|it| it.load != load) {
            let (levels, start_ups, timers) = Default::default();
            all.push(Resuming { load, is_whole_game, has_begun, levels, start_ups, timers });
        }
        let resuming = all.iter_mut().find(|it| it.load == load).expect("just added");
        resuming.levels.push(level);
        resuming.start_ups.extend(start_ups);
        for timer in timers {
            // A level that has been missing has ranks from an earlier save.
            let rank = if resuming.timers.contains_key(&timer.rank) {
                u64::MAX - resuming.timers.len() as u64
            } else {
                timer.rank
            };
            resuming
                .timers
                .insert(rank, (SavedTimer { due: (timer.due + shift).max(0.0), ..timer }, None));
        }
    }
}

/// What the hook did, if it has run before the save.
pub(super) fn take_start_up(
    rt: &mut Runtime,
    world: Obj<World>,
    (actor, object): (Obj<Actor>, Obj),
    step: Step,
) -> Option<(Rerun, StartUp)> {
    let level = enclosing::<Level>(rt, actor.erase())?;
    let (is_placed, restored_by) =
        (rt.view(object).flags().contains(ObjectFlags::LOADED), load_of(rt, object));
    let play = &rt[waiting(rt, level)?];
    let checksum = file_checksum(rt, rt.view(level).package().handle());
    let has_run =
        play.is_settled && (!is_placed || checksum.is_some() && play.checksum == checksum);
    let resuming = rt[world].history.resuming.iter_mut().find(|it| it.levels.contains(&level))?;
    let Resuming { load, is_whole_game, has_begun, .. } = *resuming;
    let is_rerun =
        (is_placed || restored_by == Some(load)) && (has_begun || step != Step::BeginPlay);
    let saved = is_rerun.then(|| resuming.start_ups.remove(&(object, step)).unwrap_or_default())?;
    Some((Rerun { load, is_whole_game, has_run }, saved))
}

/// Clears a timer that a hook did not set the first time. A closure stays, since it may rebuild what
/// the save has lost, and so does a repeating timer that the save lacks, since new code may set it.
pub(super) fn drop_extra_timer(rt: &mut Runtime, world: Obj<World>, rerun: Rerun, number: u64) {
    let World { timers, history, .. } = &mut rt[world];
    let Some(timer) = timers.by_number.get(&number) else { return };
    let Some(function) = timer.action.function() else { return };
    let resuming = history.resuming.iter().filter(|it| it.load == rerun.load);
    let mut saved = resuming.flat_map(|it| it.timers.values());
    let is_saved = saved.any(|(it, set_again)| {
        set_again.is_none() && it.object == timer.object.into() && it.function == *function
    });
    if is_saved || rerun.has_run && timer.period.is_none() {
        timers.remove(number);
    }
}

/// Has a timer that a hook has set again stand for the saved one with this rank, or end if that has.
pub(super) fn resume_timer(
    rt: &mut Runtime,
    (world, load): (Obj<World>, LoadId),
    number: u64,
    rank: Option<u64>,
) {
    let World { timers, history, .. } = &mut rt[world];
    let resuming = history.resuming.iter_mut().find(|it| it.load == load);
    let saved = resuming.zip(rank).and_then(|(it, rank)| it.timers.get_mut(&rank));
    if let Some((mut timer, (saved, set_again))) = timers.remove(number).zip(saved) {
        if let Action::Function(_, cursor) = &mut timer.action {
            cursor.clone_from(&saved.cursor);
        }
        timers.insert(number, Pending { due: saved.due, ..timer });
        *set_again = Some(number);
    }
}

/// Puts back what the start-up hooks have not, for the levels that have come as far as they had.
pub(crate) fn finish(rt: &mut Runtime, world: Obj<World>, failures: &mut Failures) {
    let Some(World { history, phase, .. }) = rt.get_mut(world) else { return };
    let (is_playing, done) = (*phase == Phase::Playing, std::mem::take(&mut history.resuming));
    // A hook may have streamed in another level while these are still starting.
    let has_caught_up = |&level: &Obj<Level>| {
        !rt.is_valid(level)
            || rt[level]
                .actors
                .iter()
                .all(|&it| crate::startup::stage(rt, it) >= crate::actor::Stage::Playing)
    };
    let is_due = |it: &Resuming| {
        if is_playing {
            !super::start_up::is_running(rt) || it.levels.iter().all(has_caught_up)
        } else {
            !it.has_begun
        }
    };
    let due: Vec<_> = done.iter().filter(|it| is_due(it)).map(|it| it.load).collect();
    let levels = done.iter().filter(|it| due.contains(&it.load)).flat_map(|it| &it.levels);
    let plays = levels.filter_map(|&it| waiting(rt, it));
    let components: Vec<_> = plays.flat_map(|it| &rt[it].registrations).copied().collect();
    // Their hooks run again too.
    rt[world].history.resuming = done;
    for component in components {
        let Some(component) = component.get(rt) else { continue };
        super::note_registration(rt, component);
        match rt[component].auto_register {
            true => teardown::unregister(rt, component, failures),
            false => failures.note(spawn::register(rt, component)),
        }
    }
    let Some(World { history, .. }) = rt.get_mut(world) else { return };
    let done: Vec<_> = history.resuming.extract_if(.., |it| due.contains(&it.load)).collect();
    for Resuming { mut levels, timers, start_ups, .. } in done {
        timers.into_values().for_each(|(saved, number)| restore_timer(rt, world, saved, number));
        // Hooks that have not run again, such as a placed actor's construction script.
        let kept =
            start_ups.into_iter().map(|(key, it)| (key, StartUp { timers: Vec::new(), ..it }));
        rt[world].history.start_ups.extend(kept);
        levels.retain(|&it| waiting(rt, it).is_some());
        let mut all = BTreeMap::new();
        for level in levels {
            let object = rt[level].saved_play.take().expect("it is waiting").handle();
            if let Some(travel) = rt[object].travel.take() {
                rt[world].next_travel.get_or_insert(travel);
            }
            all.insert(level, std::mem::take(&mut rt[object]));
            failures.note(rt.mark_as_garbage(object));
        }
        tick_order::restore(rt, world, &all);
    }
}

fn restore_timer(rt: &mut Runtime, world: Obj<World>, saved: SavedTimer, set_again: Option<u64>) {
    let (SavedTimer { due, period, function, .. }, order) = (&saved, timers::next_number());
    if let Some(number) = set_again {
        let timers = &mut rt[world].timers;
        return timers
            .remove(number)
            .into_iter()
            .for_each(|it| timers.insert(number, Pending { order, ..it }));
    }
    let Some(object) = saved.object.get(rt) else { return };
    let is_valid = due.is_finite() && period.is_none_or(|it| it > 0.0 && it.is_finite());
    if !is_valid || function.is_empty() {
        let why =
            if is_valid { "no hook has set its closure again" } else { "its time is damaged" };
        uobject_core::warn!("a timer of `{}` is lost: {why}", rt.view(object));
    } else if rt.cast::<uobject_serialize::UnknownObject>(object).is_some() {
        let World { timers, history, .. } = &mut rt[world];
        history.dormant.push(SavedTimer { due: due - timers.time, ..saved.clone() });
    } else {
        // It waits for a function that is missing.
        let present = rt.require_function(rt.view(object).class(), function);
        let action = Action::Function(
            present.map_or(function, |it| it.name()).clone(),
            saved.cursor.clone(),
        );
        rt[world]
            .timers
            .insert(order, Pending { object, due: *due, period: *period, order, action });
    }
}
