//! A frame: who ticks, and in which order.

use crate::actor::{Stage, TICK, TickFn};
use crate::failures::Failures;
use crate::{Actor, Component, World, levels, timers};
use uobject_core::{Obj, Result, Runtime, UClass, UEnum, UStruct, bail};
use uobject_gc::RuntimeGc;

/// When in a frame something ticks. There is no physics here: the names leave a place for yours.
#[derive(UEnum, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[uenum(module = "Engine")]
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

const GROUPS: [TickGroup; 4] = [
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
    fn settings(&self) -> Option<Tick>;
    fn ticking(&mut self) -> &mut Ticking;
}

impl Ticks for Actor {
    const ORDER: usize = 0;

    #[inline]
    fn settings(&self) -> Option<Tick> {
        (self.stage == Stage::Playing).then_some(self.tick)
    }

    fn ticking(&mut self) -> &mut Ticking {
        &mut self.ticking
    }
}

impl Ticks for Component {
    const ORDER: usize = 1;

    #[inline]
    fn settings(&self) -> Option<Tick> {
        (self.steps.is_playing && self.steps.is_registered).then_some(self.tick)
    }

    fn ticking(&mut self) -> &mut Ticking {
        &mut self.ticking
    }
}

struct Entry {
    object: Obj,
    /// The seconds since it last ticked, while it waits out an interval.
    waited: f32,
}

type Lists = [[Vec<Entry>; 2]; GROUPS.len()];

#[derive(Default)]
pub(crate) struct Schedule {
    current: Lists,
    /// Those that join with the next frame.
    arriving: Lists,
}

/// Has `object`, which is `actor` or one of its components, tick from the next frame on.
#[inline]
pub(crate) fn schedule<T: Ticks>(rt: &mut Runtime, actor: Obj<Actor>, object: Obj<T>) {
    if rt.class_of(object).is_ok_and(|class| !class.implementations(&TICK).is_empty())
        && let Some(settings) = rt[object].settings()
        && let Some(world) = rt[actor].world
        && !std::mem::replace(&mut rt[object].ticking().is_scheduled, true)
    {
        arrive::<T>(rt, world, settings.group, Entry { object: object.erase(), waited: 0.0 });
    }
}

fn arrive<T: Ticks>(rt: &mut Runtime, world: Obj<World>, group: TickGroup, entry: Entry) {
    if let Some(world) = rt.get_mut(world) {
        world.schedule.arriving[group as usize][T::ORDER].push(entry);
    }
}

/// Holds the world's lists while hooks run, and puts them back even after a panic.
struct Frame<'a> {
    rt: &'a mut Runtime,
    world: Obj<World>,
    lists: Lists,
    delta: f32,
    failures: &'a mut Failures,
}

impl Drop for Frame<'_> {
    fn drop(&mut self) {
        if let Some(world) = self.rt.get_mut(self.world) {
            world.schedule.current = std::mem::take(&mut self.lists);
        }
    }
}

/// The `tick` hooks of one class. Neighbours in a list are mostly of the same.
#[derive(Default)]
struct Hooks {
    class: Option<uobject_core::ClassId>,
    functions: Vec<TickFn>,
}

impl Hooks {
    #[inline(always)]
    fn of(&mut self, rt: &Runtime, object: Obj) -> &[TickFn] {
        let class = rt.class_at(object.slot());
        if self.class != Some(class.id()) {
            self.class = Some(class.id());
            self.functions.clear();
            self.functions.extend(
                class.implementations(&TICK).iter().filter_map(|found| TICK.function(found)),
            );
        }
        &self.functions
    }
}

impl Frame<'_> {
    fn run<T: Ticks>(&mut self, group: TickGroup) {
        let Self { rt, world, delta, failures, .. } = self;
        let (rt, mut hooks) = (&mut **rt, Hooks::default());
        self.lists[group as usize][T::ORDER].retain_mut(|entry| {
            let object = entry.object;
            let settings = |rt: &Runtime| {
                rt.get(object.retype::<T>())
                    .filter(|_| !rt.table.garbage().contains(object.slot()))?
                    .settings()
            };
            let Some(tick) = settings(rt) else {
                rt.get_mut(object.retype::<T>())
                    .into_iter()
                    .for_each(|own| own.ticking().is_scheduled = false);
                return false;
            };
            entry.waited = if tick.enabled { entry.waited + *delta } else { 0.0 };
            // A sum of frames can fall short of an interval that they add up to, by a rounding.
            if tick.enabled && entry.waited >= tick.interval * 0.9999 {
                let waited = std::mem::take(&mut entry.waited);
                for (position, hook) in hooks.of(rt, object).iter().enumerate() {
                    if position > 0 && settings(rt).is_none() {
                        break;
                    }
                    if let Err(error) = hook(rt, object, waited) {
                        failures.add(rt.blame(object, error));
                        break;
                    }
                }
            }
            if tick.group != group {
                arrive::<T>(rt, *world, tick.group, Entry { ..*entry });
            }
            tick.group == group
        });
    }
}

pub(crate) fn tick_world(rt: &mut Runtime, world: Obj<World>, delta: f32) -> Result<()> {
    rt.require_no_hook_running("a world cannot tick")?;
    if !(delta >= 0.0 && delta.is_finite()) {
        bail!(InvalidOperation, "a frame lasts zero seconds or more, not {delta}");
    }
    if !rt[crate::world::open_world_of(rt, world.erase())?].has_begun_play() {
        bail!(InvalidOperation, "`{}` is not playing: call `begin_play`", rt.path_at(world.slot()));
    }
    let mut failures = Failures::default();
    levels::take_in_newcomers(rt, world, &mut failures);
    rt.as_hook(world.erase(), &mut |rt| {
        let own = rt.try_get_mut(world)?;
        own.time += f64::from(delta);
        own.timers.time += f64::from(delta);
        let mut lists = std::mem::take(&mut own.schedule.current);
        for (list, arriving) in
            lists.as_flattened_mut().iter_mut().zip(own.schedule.arriving.as_flattened_mut())
        {
            list.append(arriving);
        }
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
    failures.note(rt.gc_tick().map(drop));
    failures.finish()
}
