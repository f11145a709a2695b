//! Hooks that spawn, destroy and stream at random must still come in matched pairs, in order.

use crate::world::support::*;
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

/// Whether `hook` may come after the hooks that the object has had.
fn may_follow(had: &[String], hook: &str, is_actor: bool) -> bool {
    let count = |name: &str| had.iter().filter(|had| *had == name).count();
    let is_registered = count("register") > count("unregister");
    match hook {
        "register" => !is_registered && count("uninitialize") == 0,
        "unregister" => is_registered,
        // Once for its package, and once for what its level remembers.
        "post_load" => count(hook) < 2 && count("pre_initialize") == 0,
        "initialize" => is_registered && count(hook) == 0,
        "uninitialize" => {
            count("initialize") == 1 && count(hook) == 0 && count("begin_play") == count("end_play")
        }
        "begin_play" => {
            count(if is_actor { "post_initialize" } else { "initialize" }) == 1 && count(hook) == 0
        }
        "tick" | "end_play" => count("begin_play") == 1 && count("end_play") == 0,
        _ => count(hook) == 0 && count("end_play") == 0,
    }
}

fn meddle(rt: &mut Runtime, world: Obj<World>, own: Obj, choice: usize, pick: usize) -> Result<()> {
    let actors = rt.actors::<Tower>(world);
    let own_actor =
        rt.cast::<Lamp>(own).map_or(rt.cast(own), |lamp| rt.cast::<Tower>(rt[lamp].actor()));
    let Some(actor) = own_actor
        .filter(|_| pick.is_multiple_of(2))
        .or(actors.get(pick / 2 % actors.len().max(1)).copied())
    else {
        return rt.spawn_actor::<Tower>(world).spawn().map(drop);
    };
    let component = rt[actor].components().get(pick / 64 % 2).copied();
    match (choice, component) {
        (0..3, _) => rt.spawn_actor::<Tower>(world).owner(actor).spawn().map(drop),
        (3, _) => rt.spawn_actor::<Tower>(world).deferred().map(drop),
        (4, _) => rt.finish_spawning(actor),
        (5 | 6, _) => rt.destroy_actor(actor),
        (7, _) => rt.add_component::<Lamp>(actor).register().map(drop),
        (8, Some(component)) => rt.destroy_component(component),
        (9, Some(component)) => rt.unregister_component(component),
        (10, Some(component)) => rt.register_component(component),
        (11, _) => rt.stream_in(world, "/Game/Cave").map(drop),
        (12, _) => rt[world].levels().get(1).copied().map_or(Ok(()), |level| rt.stream_out(level)),
        (13, _) if pick.is_multiple_of(16) => rt.end_world(world),
        (14, _) => rt.begin_play(world),
        _ => Err(uobject::Error::other("a hook fails")),
    }
}

#[test]
fn every_hook_is_matched_whatever_the_hooks_do() -> Result<()> {
    let mut rt = mounted(&MemoryFolder::new());
    let cave = rt.create_world("/Game/Cave")?;
    for name in ["A", "B", "C"] {
        tower(&mut rt, cave, name);
    }
    save(&mut rt, "/Game/Cave");
    rt.end_world(cave)?;
    rt.collect_garbage()?;
    let empty = rt.object_count();

    for seed in 0..400 {
        let world = rt.create_world("/Game/Map")?;
        let _root = rt.root(world)?;
        let history = Rc::new(RefCell::new(HashMap::<Obj, Vec<String>>::new()));
        let (rng, seen) = (RefCell::new(fastrand::Rng::with_seed(seed)), history.clone());
        react(move |rt, object, hook| {
            let hook = hook.split(' ').next().unwrap();
            let had = seen.borrow().get(&object).cloned().unwrap_or_default();
            assert!(
                may_follow(&had, hook, rt.cast::<Tower>(object).is_some()),
                "seed {seed}: {hook} after {had:?}"
            );
            seen.borrow_mut().entry(object).or_default().push(hook.into());
            let (choice, pick) = {
                let mut rng = rng.borrow_mut();
                (rng.usize(..120), rng.usize(..))
            };
            // What a failed construction or load has spawned is rolled back with it, hooks and all.
            let may_meddle = choice < 16
                && seen.borrow().len() < 150
                && !["post_init", "post_load"].contains(&hook);
            if may_meddle { meddle(rt, world, object, choice, pick) } else { Ok(()) }
        });
        for frame in 0..8 {
            _ = rt.spawn_actor::<Tower>(world).spawn();
            _ = if frame == 2 { rt.begin_play(world) } else { rt.tick_world(world, 1.0) };
            if !rt.is_valid(world) {
                break;
            }
        }
        _ = rt.end_world(world);
        drop(_root);
        rt.collect_garbage()?;
        assert_eq!(rt.object_count(), empty, "seed {seed}");
        for had in history.borrow().values() {
            let count = |name: &str| had.iter().filter(|had| *had == name).count();
            for (on, off) in [
                ("register", "unregister"),
                ("initialize", "uninitialize"),
                ("begin_play", "end_play"),
            ] {
                assert_eq!(count(on), count(off), "seed {seed}: {had:?}");
            }
        }
        take_log();
    }
    Ok(())
}
