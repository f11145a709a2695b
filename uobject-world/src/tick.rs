//! A frame: who ticks, and in which order.

use crate::actor::{Stage, TICK, TICK_MANY};
use crate::failures::Failures;
use crate::{Actor, Component, World, levels, timers};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use uobject_core::hooks::{as_hook, require_no_hook_running};
use uobject_core::views::Heap;
use uobject_core::{Obj, Result, Runtime, UClass, UEnum, UStruct, bail};
use uobject_gc::RuntimeGc;

/// When in a frame something ticks. There is no physics here: the names leave a place for yours.
#[derive(UEnum, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[uenum(module = "Engine")]
#[non_exhaustive]
pub enum TickGroup {
    /// First.
    #[default]
    PrePhysics,
    /// Second.
    DuringPhysics,
    /// Third. The timers follow.
    PostPhysics,
    /// Last, such as for a camera.
    PostUpdate,
}

pub(crate) const GROUPS: [TickGroup; 4] = [
    TickGroup::PrePhysics,
    TickGroup::DuringPhysics,
    TickGroup::PostPhysics,
    TickGroup::PostUpdate,
];

/// How an actor or component ticks, if its class has the hook. It can be changed at any time.
#[derive(UStruct, Clone, Copy, Debug, PartialEq)]
#[ustruct(module = "Engine")]
#[non_exhaustive]
pub struct Tick {
    /// Whether it ticks.
    #[uproperty(edit_anywhere)]
    pub enabled: bool,
    /// When in the frame. A change counts from the frame after its next turn.
    #[uproperty(edit_anywhere)]
    pub group: TickGroup,
    /// The least seconds between two ticks. 0 for every frame.
    #[uproperty(edit_anywhere, clamp = 0.0..)]
    pub interval: f32,
}

impl Default for Tick {
    fn default() -> Self {
        Self { enabled: true, group: TickGroup::default(), interval: 0.0 }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Ticking {
    is_scheduled: bool,
}

/// An actor or a component.
pub(crate) trait Ticks: UClass {
    /// Its place in a group: actors come first.
    const ORDER: usize;

    /// `None` unless it is in play.
    fn settings(&self) -> Option<&Tick>;
    fn ticking(&mut self) -> &mut Ticking;
}

impl Ticks for Actor {
    const ORDER: usize = 0;

    #[inline]
    fn settings(&self) -> Option<&Tick> {
        (self.stage == Stage::Playing).then_some(&self.tick)
    }

    fn ticking(&mut self) -> &mut Ticking {
        &mut self.ticking
    }
}

impl Ticks for Component {
    const ORDER: usize = 1;

    #[inline]
    fn settings(&self) -> Option<&Tick> {
        (self.steps.is_playing && self.steps.is_registered).then_some(&self.tick)
    }

    fn ticking(&mut self) -> &mut Ticking {
        &mut self.ticking
    }
}

/// A frame shares its lists with the world, so that a hook can save them.
pub(crate) struct Entry {
    pub(crate) object: Obj,
    class: u32,
    /// The bits of the seconds since it last ticked, while it waits out an interval.
    waited: AtomicU32,
}

/// In `waited`, for an entry that is to be taken out of its list.
const GONE: u32 = u32::MAX;

impl Entry {
    /// `None` once it has left its list.
    #[inline(always)]
    pub(crate) fn waited(&self) -> Option<f32> {
        Some(self.waited.load(Relaxed)).filter(|&bits| bits != GONE).map(f32::from_bits)
    }

    #[inline(always)]
    pub(crate) fn set_waited(&self, seconds: f32) {
        self.waited.store(seconds.to_bits(), Relaxed);
    }
}

/// For each group, the actors and then the components.
pub(crate) type Lists = [[Vec<Entry>; 2]; GROUPS.len()];

#[derive(Default)]
pub(crate) struct Schedule {
    pub(crate) current: Arc<Lists>,
    /// Those that join with the next frame.
    pub(crate) arriving: Lists,
    has_gaps: bool,
}

impl Schedule {
    /// Gives those that are arriving their turns, ahead of any that come later.
    pub(crate) fn admit(&mut self) {
        let lists = Arc::get_mut(&mut self.current).expect("no other frame is running");
        let has_gaps = std::mem::take(&mut self.has_gaps);
        for (list, arriving) in
            lists.as_flattened_mut().iter_mut().zip(self.arriving.as_flattened_mut())
        {
            if has_gaps {
                list.retain(|entry| entry.waited().is_some());
            }
            list.append(arriving);
        }
    }

    fn begin_frame(&mut self) -> Arc<Lists> {
        self.admit();
        self.current.clone()
    }
}

/// Has `object`, which is `actor` or one of its components, tick from the next frame on.
#[inline]
pub(crate) fn schedule<T: Ticks>(rt: &mut Runtime, actor: Obj<Actor>, object: Obj<T>) {
    if rt.class_of(object).is_ok_and(|class| !class.implementations(&TICK).is_empty())
        && let Some(&settings) = rt[object].settings()
        && let Some(world) = rt[actor].world
        && !std::mem::replace(&mut rt[object].ticking().is_scheduled, true)
    {
        let class = rt.view(object).class().id().index() as u32;
        arrive::<T>(
            rt,
            world,
            settings.group,
            Entry { object: object.erase(), class, waited: AtomicU32::new(0) },
        );
    }
}

fn arrive<T: Ticks>(rt: &mut Runtime, world: Obj<World>, group: TickGroup, entry: Entry) {
    if let Some(world) = rt.get_mut(world) {
        world.schedule.arriving[group as usize][T::ORDER].push(entry);
    }
}

struct Frame<'a> {
    rt: &'a mut Runtime,
    world: Obj<World>,
    lists: Arc<Lists>,
    delta: f32,
    failures: &'a mut Failures,
}

/// One list's part of a frame.
pub struct Turns<'a> {
    /// Those that have yet to take their turn.
    entries: &'a [Entry],
    world: Obj<World>,
    group: TickGroup,
    delta: f32,
    failures: &'a mut Failures,
}

#[inline(always)]
pub(crate) fn settings<T: Ticks>(rt: &Runtime, object: Obj) -> Option<Tick> {
    rt.get(object.retype::<T>())
        .filter(|_| !Heap(rt).garbage().contains(object.slot()))?
        .settings()
        .copied()
}

/// This many ticks outlast a read from main memory.
const FETCHED_AHEAD: usize = 32;

impl Turns<'_> {
    /// Goes on while the entries are of one class. Each class has a copy of this loop with its hook
    /// inside, which spares every object a call and a second look at its handle.
    #[inline(always)]
    pub(crate) fn take<T: Ticks>(
        &mut self,
        rt: &mut Runtime,
        mut hook: impl FnMut(&mut Runtime, Obj, f32) -> Result<()>,
    ) {
        let (entries, delta, group) = (std::mem::take(&mut self.entries), self.delta, self.group);
        let (class, mut rest) = (entries[0].class, entries);
        let base = Heap(rt).base_in::<T>(rest[0].object.slot()).expect("the first is in play");
        while rest.first().is_some_and(|entry| entry.class == class) {
            let entry = rest.split_off_first().expect("just seen");
            let object = entry.object;
            let later = rest.get(FETCHED_AHEAD).map(|later| later.object.slot());
            let own = Heap(rt).get_base(object, &base, later);
            let Some(&Tick { enabled, group: its_group, interval }) = own.and_then(T::settings)
            else {
                self.remove::<T>(rt, entry, None);
                continue;
            };
            let waited =
                if enabled { f32::from_bits(entry.waited.load(Relaxed)) + delta } else { 0.0 };
            // A sum of frames can fall short of an interval that they add up to, by a rounding.
            if enabled && (interval.to_bits() == 0 || waited >= interval * 0.9999) {
                entry.set_waited(0.0);
                if let Err(error) = hook(rt, object, waited) {
                    self.failures.add(rt.blame(object, error));
                }
            } else {
                entry.set_waited(waited);
            }
            if its_group != group {
                self.remove::<T>(rt, entry, Some(its_group));
            }
        }
        self.entries = rest;
    }

    #[cold]
    fn remove<T: Ticks>(&mut self, rt: &mut Runtime, entry: &Entry, new_group: Option<TickGroup>) {
        let waited = entry.waited.swap(GONE, Relaxed).into();
        match new_group {
            Some(group) => arrive::<T>(rt, self.world, group, Entry { waited, ..*entry }),
            None => rt
                .get_mut(entry.object.retype::<T>())
                .into_iter()
                .for_each(|own| own.ticking().is_scheduled = false),
        }
        rt.get_mut(self.world).into_iter().for_each(|world| world.schedule.has_gaps = true);
    }
}

impl Frame<'_> {
    fn run<T: Ticks>(&mut self, group: TickGroup) {
        let (rt, list) = (&mut *self.rt, &self.lists[group as usize][T::ORDER]);
        let mut turns = Turns {
            entries: list,
            world: self.world,
            group,
            delta: self.delta,
            failures: self.failures,
        };
        while let Some(first) = turns.entries.first() {
            if settings::<T>(rt, first.object).is_none() {
                let first = turns.entries.split_off_first().expect("just seen");
                turns.remove::<T>(rt, first, None);
                continue;
            }
            let class = rt.view(first.object).class();
            match (class.implementations(&TICK), class.implementations(&TICK_MANY)) {
                ([_], [many]) if let Some(take) = TICK_MANY.function(many) => take(rt, &mut turns),
                _ => turns.take::<T>(rt, |rt, object, delta| {
                    TICK.run_while(
                        rt,
                        object,
                        |rt| settings::<T>(rt, object).is_some(),
                        |rt, hook| hook(rt, object, delta),
                    )
                }),
            }
        }
    }
}

pub(crate) fn tick_world(rt: &mut Runtime, world: Obj<World>, delta: f32) -> Result<()> {
    require_no_hook_running(rt, "a world cannot tick")?;
    if !(delta >= 0.0 && delta.is_finite()) {
        bail!(InvalidOperation, "a frame lasts zero seconds or more, not {delta}");
    }
    if !rt[crate::world::open_world_of(rt, world.erase())?].has_begun_play() {
        bail!(InvalidOperation, "`{}` is not playing: call `begin_play`", rt.view(world).path());
    }
    rt.announce_frame();
    let mut failures = Failures::default();
    levels::register_new_actors(rt, world, &mut failures);
    let budget = rt[rt.default_object::<crate::PlaySettings>()].streaming_budget;
    failures.note(crate::streaming::advance(rt, world, budget));
    as_hook(rt, world.erase(), |rt| {
        let own = rt.try_get_mut(world)?;
        own.time += f64::from(delta);
        own.timers.time += f64::from(delta);
        let lists = own.schedule.begin_frame();
        let mut frame = Frame { rt, world, lists, delta, failures: &mut failures };
        for group in GROUPS {
            frame.run::<Actor>(group);
            frame.run::<Component>(group);
            if group == TickGroup::PostPhysics {
                timers::fire_due(frame.rt, world, frame.failures);
            }
        }
        Ok(())
    })?;
    failures.note(uobject_serialize::support::load_waiting_game(rt));
    failures.note(crate::travel::go_if_requested(rt, world));
    failures.note(rt.gc_tick().map(drop));
    failures.finish()
}
