//! Calls, broadcasts, frames and spawns.

use crate::measure::Target::Within;
use crate::measure::{Bench, Unit, time};
use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use uobject::Result;
use uobject::prelude::*;

#[derive(UClass)]
struct Counter {
    #[uproperty]
    total: u64,
    on_add: Multicast<fn(u64)>,
}

#[umethods]
impl Counter {
    #[ufunction(overridable)]
    fn add(&mut self, amount: u64) -> u64 {
        self.total += amount;
        self.total
    }
}

trait Adds {
    fn add(&mut self, amount: u64) -> u64;
}

impl Adds for u64 {
    fn add(&mut self, amount: u64) -> u64 {
        *self += amount;
        *self
    }
}

#[derive(UClass)]
struct Mover {
    #[uclass(base)]
    actor: Actor,
    #[uproperty(default = Vec3::X)]
    velocity: Vec3,
}

#[umethods]
impl ActorHooks for Mover {
    fn tick(mut this: This<Self>, delta: f32) -> Result<()> {
        let mover = &mut *this;
        mover.actor.transform.translation += mover.velocity * delta;
        Ok(())
    }
}

struct PlainMover {
    transform: Transform,
    velocity: Vec3,
}

trait Ticks {
    fn tick(&mut self, delta: f32);
    fn x(&self) -> f32;
}

impl Ticks for PlainMover {
    fn tick(&mut self, delta: f32) {
        self.transform.translation += self.velocity * delta;
    }

    fn x(&self) -> f32 {
        self.transform.translation.x
    }
}

#[derive(UClass)]
struct Part {
    #[uclass(base)]
    component: Component,
    hooks: u32,
}

#[derive(UClass)]
pub struct Machine {
    #[uclass(base)]
    actor: Actor,
    #[uproperty]
    parts: [Option<Obj<Part>>; 3],
    hooks: u32,
}

#[umethods]
impl Lifecycle for Machine {
    fn construct(init: &mut ObjectInitializer<Self>) -> Result<()> {
        let mut part = |name| init.create_default_subobject(name).map(Some);
        init.parts = [part("Body")?, part("Arm")?, part("Eye")?];
        Ok(())
    }
}

macro_rules! count_hooks {
    ($hooks:ident for $class:ident: $($hook:ident)*) => {
        #[umethods]
        impl $hooks for $class {
            $(fn $hook(mut this: This<Self>) -> Result<()> {
                this.hooks += 1;
                Ok(())
            })*
        }
    };
}
count_hooks!(ComponentHooks for Part: on_component_created on_register initialize_component begin_play);
count_hooks!(ActorHooks for Machine: post_actor_created construction_script on_construction pre_initialize_components post_initialize_components begin_play);

pub fn playing() -> (Runtime, Obj<World>) {
    let mut rt = Runtime::new().unwrap();
    let world = rt.create_world("/Game/Bench").unwrap();
    rt.begin_play(world).unwrap();
    (rt, world)
}

pub fn run(bench: &Bench) {
    call(bench);
    broadcast(bench);
    if bench.wants(&["tick"]) {
        tick(bench);
    }
    spawn(bench);
}

/// Times `count` calls that each add one.
#[inline(always)]
fn add_up(count: usize, mut add: impl FnMut(u64) -> u64) -> f64 {
    let before = add(0);
    let (elapsed, last) = time(|| (0..count).fold(0, |_, _| add(1)));
    assert_eq!(last, before + count as u64);
    elapsed
}

fn call(bench: &Bench) {
    let (count, mut rt) = (2_000_000 * bench.scale, Runtime::new().unwrap());
    let (counter, mut plain): (_, Box<dyn Adds>) =
        (rt.new_object::<Counter>().unwrap(), Box::new(0));
    let add = rt.function::<fn(u64) -> u64>(rt.class::<Counter>(), "add").unwrap();
    bench.compare(
        "call",
        Unit::Each(count),
        Within(4.0, "dyn"),
        &mut [
            ("uobject", &mut || {
                add_up(count, |amount| rt.call(black_box(counter), &add, (amount,)).unwrap())
            }),
            ("dyn", &mut || add_up(count, |amount| black_box(&mut plain).add(amount))),
        ],
    );
}

/// The listeners of both subjects do the same work.
fn broadcast(bench: &Bench) {
    const LISTENERS: u64 = 10;
    static TOTAL: AtomicU64 = AtomicU64::new(0);
    let (add, total) = (
        |amount| TOTAL.store(TOTAL.load(Relaxed) + amount, Relaxed),
        || TOTAL.load(Relaxed) / LISTENERS,
    );
    let (count, mut rt) = (500_000 * bench.scale, Runtime::new().unwrap());
    let (sender, mut plain) =
        (rt.new_object::<Counter>().unwrap(), Vec::<Box<dyn FnMut(u64)>>::new());
    for _ in 0..LISTENERS {
        rt[sender].on_add.bind(move |_, amount| add(amount));
        plain.push(Box::new(add));
    }
    bench.compare(
        "broadcast",
        Unit::Each(count),
        Within(3.0, "closures"),
        &mut [
            ("uobject", &mut || {
                add_up(count, |amount| {
                    rt.broadcast(black_box(sender), |sender| &mut sender.on_add, (amount,))
                        .unwrap();
                    total()
                })
            }),
            ("closures", &mut || {
                add_up(count, |amount| {
                    black_box(&mut plain).iter_mut().for_each(|listener| listener(amount));
                    total()
                })
            }),
        ],
    );
}

fn tick(bench: &Bench) {
    const FRAMES: usize = 20;
    let (count, (mut rt, world)) = (100_000 * bench.scale, playing());
    let last = (0..count).map(|_| rt.spawn_actor::<Mover>(world).spawn().unwrap()).last().unwrap();
    rt.collect_garbage().unwrap();
    let mover = |_| {
        Box::new(PlainMover { transform: Transform::IDENTITY, velocity: Vec3::X }) as Box<dyn Ticks>
    };
    let mut plain: Vec<_> = (0..count).map(mover).collect();
    bench.compare(
        "tick",
        Unit::Each(count * FRAMES),
        Within(3.0, "dyn"),
        &mut [
            ("uobject", &mut || {
                add_up(FRAMES, |delta| {
                    rt.tick_world(world, delta as f32).unwrap();
                    rt[last].transform.translation.x as u64
                })
            }),
            ("dyn", &mut || {
                add_up(FRAMES, |delta| {
                    black_box(&mut plain).iter_mut().for_each(|mover| mover.tick(delta as f32));
                    plain[count - 1].x() as u64
                })
            }),
        ],
    );
}

fn spawn(bench: &Bench) {
    let count = 20_000 * bench.scale;
    bench.compare(
        "spawn",
        Unit::Each(count),
        Within(3.0, "four objects"),
        &mut [
            ("uobject", &mut || {
                let (mut rt, world) = playing();
                let (elapsed, ()) = time(|| {
                    (0..count).for_each(|_| _ = rt.spawn_actor::<Machine>(world).spawn().unwrap())
                });
                let hooks = rt
                    .iter::<Machine>()
                    .map(|(_, machine)| machine.hooks)
                    .chain(rt.iter::<Part>().map(|(_, part)| part.hooks));
                assert_eq!(hooks.sum::<u32>() as usize, count * (6 + 3 * 4));
                elapsed
            }),
            ("four objects", &mut || {
                let (mut rt, _) = playing();
                let (elapsed, ()) = time(|| {
                    (0..count * 4)
                        .for_each(|_| _ = rt.new_object::<crate::monster::Monster>().unwrap())
                });
                assert_eq!(rt.iter::<crate::monster::Monster>().count(), count * 4);
                elapsed
            }),
        ],
    );
}
