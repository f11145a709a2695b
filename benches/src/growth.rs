//! Cases that could be quadratic. Each item at ten times the size must cost at most twice as much.

use crate::gc::Node;
use crate::measure::Target::Within;
use crate::measure::{Bench, Unit, time};
use crate::monster::Monster;
use crate::world::{Machine, playing};
use uobject::Result;
use uobject::prelude::*;

/// Does its work on this many items, and checks the result.
type Case = fn(usize) -> Result<()>;

const CASES: [(&str, usize, Case); 16] = [
    ("names_in_one_outer", 10_000, names_in_one_outer),
    ("many_classes", 300, many_classes),
    ("deep_inheritance", 30, deep_inheritance),
    ("small_packages", 300, small_packages),
    ("mass_destruction", 5_000, mass_destruction),
    ("many_components", 1_000, many_components),
    ("many_timers", 10_000, many_timers),
    ("many_listeners", 1_000, many_listeners),
    ("many_levels", 50, many_levels),
    ("attachment_chain", 900, attachment_chain),
    ("destroy_components", 2_000, destroy_components),
    ("stream_out_levels", 200, stream_out_levels),
    ("duplicate_levels", 100, duplicate_levels),
    ("unload_packages", 500, unload_packages),
    ("delete_in_transaction", 1_000, delete_in_transaction),
    ("restore_destroyed", 2_000, restore_destroyed),
];

pub fn run(bench: &Bench) {
    for (workload, count, case) in CASES {
        let each = |count: usize, repeats: usize| {
            time(|| (0..repeats).for_each(|_| case(count).unwrap())).0
        };
        let count = count * bench.scale;
        bench.compare_over(
            5,
            workload,
            Unit::Each(count * 10),
            Within(2.0, "a tenth"),
            &mut [("uobject", &mut || each(count * 10, 1)), ("a tenth", &mut || each(count, 10))],
        );
    }
}

fn names_in_one_outer(count: usize) -> Result<()> {
    let mut rt = Runtime::new()?;
    for number in 0..count {
        let node = rt.object::<Node>().name(format!("Old{number}")).build()?;
        rt.rename(node, &format!("New{number}"))?;
        assert_eq!(rt.find_inner(rt.transient_package(), &format!("new{number}")), Some(node));
    }
    assert_eq!(rt.collect_garbage()?.destroyed, count);
    Ok(())
}

fn many_classes(count: usize) -> Result<()> {
    let mut rt = Runtime::new()?;
    for number in 0..count {
        let definition =
            ClassBuilder::new(&format!("Kind{number}"), rt.class::<Monster>()).default("armor", 9);
        let class = rt.define_class(definition)?;
        rt.object::<Monster>().class(class).build()?;
    }
    assert_eq!(rt.iter::<Monster>().filter(|(_, monster)| monster.armor == 9).count(), count);
    Ok(())
}

/// A hundred instances of the last class for each level of the chain.
fn deep_inheritance(depth: usize) -> Result<()> {
    let mut rt = Runtime::new()?;
    let (base, package) = (rt.class::<Monster>(), rt.create_package("/Game/Deep")?);
    let class = (0..depth).try_fold(base, |parent, number| {
        rt.define_class(ClassBuilder::new(&format!("Kind{number}"), parent))
    })?;
    for _ in 0..depth * 100 {
        let monster = rt
            .object::<Monster>()
            .class(class)
            .outer(package)
            .flags(ObjectFlags::STANDALONE)
            .build()?;
        assert!(rt.is_a(monster, base));
    }
    assert_eq!(rt.package_to_bytes(package, SaveOptions::new())?.1.exports, depth * 100);
    Ok(())
}

fn small_packages(count: usize) -> Result<()> {
    let content = MemoryFolder::new();
    let [mut saver, mut loader] =
        [(); 2].map(|()| Runtime::builder().mount("/Game", &content).build().unwrap());
    let mut packages = Vec::new();
    for number in 0..count {
        let name = format!("/Game/Item{number}");
        let package = saver.create_package(&name)?;
        for _ in 0..10 {
            saver.object::<Node>().outer(package).flags(ObjectFlags::STANDALONE).build()?;
        }
        saver.save_package(package)?;
        packages.push(loader.load_package(&name)?.package);
    }
    packages.into_iter().try_for_each(|package| loader.unload_package(package))?;
    assert_eq!(loader.collect_garbage()?.destroyed, count * 11);
    Ok(())
}

fn mass_destruction(count: usize) -> Result<()> {
    let (mut rt, world) = playing();
    let leader = rt.spawn_actor::<Machine>(world).spawn()?;
    for _ in 0..count {
        let follower = rt.spawn_actor::<Machine>(world).owner(leader).spawn()?;
        rt.attach(follower, leader, Keep::World)?;
    }
    rt.for_each_actor::<Actor>(world, |rt, actor| rt.destroy_actor(actor))?;
    assert_eq!(rt.collect_garbage()?.destroyed, (count + 1) * 4);
    Ok(())
}

fn many_components(count: usize) -> Result<()> {
    let (mut rt, world) = playing();
    let actor = rt.spawn_actor::<Actor>(world).spawn()?;
    (0..count).try_for_each(|_| rt.add_component::<SceneComponent>(actor).register().map(drop))?;
    let copy = rt.duplicate_world(world, "/Game/Copy")?;
    rt.end_world(copy)?;
    rt.destroy_actor(actor)?;
    assert!(rt.collect_garbage()?.destroyed > count * 2);
    Ok(())
}

fn many_timers(count: usize) -> Result<()> {
    let (mut rt, world) = playing();
    let actor = rt.spawn_actor::<Actor>(world).spawn()?;
    for number in 0..count {
        rt.set_timer(actor, Timer::after((number % 100) as f32), |mut actor| {
            actor.transform.translation.x += 1.0
        })?;
    }
    (0..100).try_for_each(|_| rt.tick_world(world, 1.0))?;
    assert_eq!(rt[actor].transform.translation.x, count as f32);
    Ok(())
}

fn many_listeners(count: usize) -> Result<()> {
    let (mut rt, world) = playing();
    let sender = rt.spawn_actor::<Actor>(world).spawn()?;
    for _ in 0..count {
        let listener = rt.spawn_actor::<Actor>(world).spawn()?;
        rt[sender].on_destroyed.bind_to(listener, |mut listener, _| listener.destroy());
    }
    rt.destroy_actor(sender)?;
    assert!(rt.actors::<Actor>(world).is_empty());
    Ok(())
}

/// A playing world with this many levels streamed in, each with a few actors.
fn streamed(count: usize, actors: usize) -> Result<(Runtime, Obj<World>, Vec<Obj<Level>>)> {
    let (mut rt, world) = playing();
    rt.mount("/Game", MemoryFolder::new())?;
    let names: Vec<_> = (0..count).map(|number| format!("/Game/Cell{number}")).collect();
    for name in &names {
        let cell = rt.create_world(name)?;
        (0..actors).try_for_each(|_| rt.spawn_actor::<Machine>(cell).spawn().map(drop))?;
        rt.save_package(rt.package(cell)?)?;
        rt.end_world(cell)?;
    }
    let levels = names.iter().map(|name| rt.stream_in(world, name)).collect::<Result<_>>()?;
    assert_eq!(rt.actors::<Machine>(world).len(), count * actors);
    Ok((rt, world, levels))
}

fn many_levels(count: usize) -> Result<()> {
    streamed(count, 20).map(drop)
}

fn stream_out_levels(count: usize) -> Result<()> {
    let (mut rt, world, levels) = streamed(count, 2)?;
    levels.into_iter().try_for_each(|level| rt.stream_out(level))?;
    assert!(rt.actors::<Machine>(world).is_empty());
    Ok(())
}

fn duplicate_levels(count: usize) -> Result<()> {
    let (mut rt, world, _) = streamed(count, 2)?;
    let copy = rt.duplicate_world(world, "/Game/Copy")?;
    assert_eq!(rt.actors::<Machine>(copy).len(), count * 2);
    Ok(())
}

fn attachment_chain(count: usize) -> Result<()> {
    let (mut rt, world) = playing();
    let mut last = rt.spawn_actor::<Actor>(world).spawn()?;
    for _ in 0..count {
        let link = rt.spawn_actor::<Actor>(world).at(Vec3::X).spawn()?;
        rt.attach(link, std::mem::replace(&mut last, link), Keep::Relative)?;
    }
    assert_eq!(rt.world_transform(last)?.translation.x, count as f32);
    Ok(())
}

fn destroy_components(count: usize) -> Result<()> {
    let (mut rt, world) = playing();
    let actor = rt.spawn_actor::<Actor>(world).spawn()?;
    let all = (0..count).map(|_| rt.add_component::<SceneComponent>(actor).register());
    all.collect::<Result<Vec<_>>>()?.into_iter().try_for_each(|it| rt.destroy_component(it))?;
    assert!(rt[actor].components().is_empty());
    Ok(())
}

/// Each package refers to the one before it.
fn unload_packages(count: usize) -> Result<()> {
    let mut rt = Runtime::builder().mount("/Game", MemoryFolder::new()).build()?;
    let (mut packages, mut last) = (Vec::new(), None);
    for number in 0..count {
        let package = *packages.push_mut(rt.create_package(&format!("/Game/Item{number}"))?);
        let flags = ObjectFlags::PUBLIC | ObjectFlags::STANDALONE;
        let node = rt.object::<Node>().outer(package).flags(flags).build()?;
        rt[node].links.0 = last.replace(node);
        rt.save_package(package)?;
    }
    packages.into_iter().try_for_each(|package| rt.unload_package(package))?;
    assert_eq!(rt.iter::<Node>().count(), 0);
    Ok(())
}

fn delete_in_transaction(count: usize) -> Result<()> {
    let mut rt = Runtime::new()?;
    let nodes = (0..count).map(|_| rt.new_object::<Node>()).collect::<Result<Vec<_>>>()?;
    rt.transaction("Delete", |rt| nodes.iter().try_for_each(|&node| rt.delete_object(node)))?;
    assert_eq!(rt.iter::<Node>().count(), 0);
    rt.undo()?;
    assert_eq!(rt.iter::<Node>().count(), count);
    Ok(())
}

fn restore_destroyed(count: usize) -> Result<()> {
    let content = MemoryFolder::new();
    let runtime = || Runtime::builder().mount("/Game", &content).build();
    let mut rt = runtime()?;
    let world = rt.create_world("/Game/Field")?;
    (0..count).try_for_each(|_| rt.spawn_actor::<Actor>(world).spawn().map(drop))?;
    rt.save_package(rt.package(world)?)?;
    rt.begin_play(world)?;
    rt.for_each_actor::<Actor>(world, |rt, actor| rt.destroy_actor(actor))?;
    let (save, _) = rt.save_game_to_bytes(&SaveHeader::new("Field"), SaveOptions::new())?;
    let mut rt = runtime()?;
    rt.load_game_from_bytes(&save, LoadOptions::new())?;
    let world = rt.load_world("/Game/Field")?;
    assert!(rt.actors::<Actor>(world).is_empty());
    Ok(())
}
