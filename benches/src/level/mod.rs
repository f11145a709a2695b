//! A whole level: actors with components, text, lists and references.

mod actors;
mod entities;

use crate::measure::Target::{Faster, Limit, Within};
use crate::measure::{Bench, Subject, Unit, time};
use actors::{MAP, Plain, Town, played, resume, runtime, save_game, verify};
use std::path::Path;
use uobject::prelude::*;

const ACTORS: usize = 25_000;
const STREAMING_BUDGET: std::time::Duration = std::time::Duration::from_millis(2);
const PLAIN: &str = "plain";
/// The level in which every actor overrides the same values.
const UNIFORM: &str = "uniform";

fn populated(count: usize) -> Town {
    let mut town = Town::new().unwrap();
    town.populate(count).unwrap();
    town
}

/// Has each actor leave a random part of its transform, tick and replication at the defaults.
fn vary(town: &mut Town) {
    let rng = &mut fastrand::Rng::with_seed(1);
    for (_, own) in town.rt.iter_mut::<Actor>() {
        let Actor { transform, tick, replication, .. } = own;
        (tick.enabled, replication.dormant) = (rng.bool(), rng.bool());
        transform.translation.as_mut().iter_mut().filter(|_| rng.bool()).for_each(|it| *it = 0.0);
        let others = [&mut tick.interval, &mut replication.interval, &mut replication.priority];
        let numbers = transform.scale.as_mut().iter_mut().chain(others);
        numbers.for_each(|it| *it = if rng.bool() { 1.0 } else { 0.5 });
        replication.distance *= if rng.bool() { 1.0 } else { 0.5 };
    }
}

/// The seconds that each frame spends on the level, while it streams into a world that plays.
fn stream(content: &MemoryFolder, count: usize) -> Vec<f64> {
    let mut rt = runtime(content).unwrap();
    let world = rt.create_world("/Game/Fields").unwrap();
    rt.begin_play(world).unwrap();
    let mut frames = vec![time(|| rt.begin_stream_in(world, MAP).unwrap()).0];
    while let StreamingState::Loading(_) = rt.streaming_state(world, MAP).unwrap() {
        frames.push(time(|| rt.advance_streaming(world, STREAMING_BUDGET).unwrap()).0);
        // The rest of the frame, in which the loader's thread works on.
        std::thread::sleep(STREAMING_BUDGET);
    }
    verify(&rt, world, count, 0.0);
    frames
}

pub fn run(bench: &Bench) {
    let count = ACTORS * bench.scale;
    let build_plain = || (0..count).map(Plain::new).collect::<Vec<_>>();
    let compare = |workload, times, ours: &mut dyn FnMut() -> f64, plain: &dyn Fn() -> f64| {
        let subjects: &mut [Subject<'_>] =
            &mut [("uobject", &mut || ours()), (PLAIN, &mut || plain())];
        bench.compare(workload, Unit::Milliseconds, Within(times, PLAIN), subjects);
    };

    let mut spawn = || {
        let mut town = Town::new().unwrap();
        let (elapsed, ()) = time(|| town.populate(count).unwrap());
        verify(&town.rt, town.world, count, 0.0);
        elapsed
    };
    compare("spawn_level", 4.0, &mut spawn, &|| time(build_plain).0);

    let (mut town, plain) = (populated(count), build_plain());
    let plain_bytes = postcard::to_allocvec(&plain).unwrap();
    let save_plain = || time(|| postcard::to_allocvec(&plain).unwrap()).0;
    let load_plain = || time(|| postcard::from_bytes::<Vec<Plain>>(&plain_bytes).unwrap()).0;
    assert_eq!(town.save().unwrap().exports, count * 4 + 2);
    let content = town.content.clone();

    let mut save = || time(|| town.save().unwrap()).0;
    let mut load = || {
        let mut rt = runtime(&content).unwrap();
        let (elapsed, world) = time(|| rt.load_world(MAP).unwrap());
        verify(&rt, world, count, 0.0);
        elapsed
    };
    compare("save_level", 6.0, &mut save, &save_plain);
    compare("load_level", 5.0, &mut load, &load_plain);
    if bench.wants(&["save_varied", "load_varied"]) {
        let mut varied = populated(count);
        vary(&mut varied);
        varied.save().unwrap();
        let settings = |rt: &Runtime| {
            Vec::from_iter(
                rt.iter::<Actor>().map(|(_, it)| (it.transform, it.tick, it.replication)),
            )
        };
        let (content, expected) = (varied.content.clone(), settings(&varied.rt));
        let (target, unit) = (Within(2.0, UNIFORM), Unit::Milliseconds);
        let subjects: &mut [Subject<'_>] =
            &mut [("uobject", &mut || time(|| varied.save().unwrap()).0), (UNIFORM, &mut save)];
        bench.compare("save_varied", unit, target, subjects);
        let mut load_varied = || {
            let mut rt = runtime(&content).unwrap();
            let elapsed = time(|| rt.load_world(MAP).unwrap()).0;
            assert!(settings(&rt) == expected);
            elapsed
        };
        let subjects: &mut [Subject<'_>] =
            &mut [("uobject", &mut load_varied), (UNIFORM, &mut load)];
        bench.compare("load_varied", unit, target, subjects);
    }
    if bench.wants(&["save_scene", "load_scene"]) {
        let scene = entities::Scene::new(&plain);
        let (target, unit) = (Faster(5.0, entities::PEER), Unit::Milliseconds);
        let subjects: &mut [Subject<'_>] =
            &mut [("uobject", &mut save), (entities::PEER, &mut || time(|| scene.save()).0)];
        bench.compare_over(5, "save_scene", unit, target, subjects);
        let bytes = scene.save();
        let subjects: &mut [Subject<'_>] =
            &mut [("uobject", &mut load), (entities::PEER, &mut || scene.time_load(&bytes))];
        bench.compare_over(5, "load_scene", unit, target, subjects);
    }
    drop(town);

    let mut game = played(&content).unwrap();
    let saved = save_game(&mut game).unwrap();
    compare("save_game", 6.0, &mut || time(|| save_game(&mut game).unwrap()).0, &save_plain);
    if bench.wants(&["autosave"]) {
        let file = std::env::temp_dir().join(format!("uobject-autosave-{}", std::process::id()));
        let game = std::cell::RefCell::new(&mut game);
        // The time on the game's thread, and then the worker's.
        let autosave = || {
            let rt = &mut **game.borrow_mut();
            let moving: Vec<_> = rt.iter::<Actor>().step_by(100).map(|it| it.0).collect();
            moving.into_iter().for_each(|actor| rt[actor].transform.translation.y += 1.0);
            let (snapshot, pending) =
                time(|| rt.autosave(&file, &SaveHeader::new("Town")).unwrap());
            let (rest, report) = time(|| pending.wait().unwrap());
            assert!(report.exports > count * 4);
            (snapshot, rest)
        };
        autosave();
        let subjects: &mut [Subject<'_>] =
            &mut [("uobject", &mut || autosave().0), (PLAIN, &mut || save_plain())];
        bench.compare("autosave", Unit::Milliseconds, Faster(1.0, PLAIN), subjects);
        println!("  The worker then takes {:.1} ms.", autosave().1 * 1e3);
        std::fs::remove_file(file).unwrap();
    }
    drop(game);

    let mut resume_game = || {
        let mut rt = runtime(&content).unwrap();
        let (elapsed, world) = time(|| resume(&mut rt, &saved).unwrap());
        verify(&rt, world, count, 1.0);
        elapsed
    };
    compare("resume", 9.0, &mut resume_game, &load_plain);

    let mut copy = || {
        let mut rt = runtime(&content).unwrap();
        let world = resume(&mut rt, &saved).unwrap();
        let (elapsed, copy) = time(|| rt.duplicate_world(world, "/Game/Copy").unwrap());
        verify(&rt, copy, count, 1.0);
        elapsed
    };
    compare("copy_world", 12.0, &mut copy, &|| time(|| plain.clone()).0);

    if bench.wants(&["stream_step"]) {
        let mut runs: Vec<_> = (0..7).map(|_| stream(&content, count)).collect();
        let longest = |frames: &Vec<f64>| frames.iter().copied().fold(0.0, f64::max);
        runs.sort_by(|a, b| longest(a).total_cmp(&longest(b)));
        let (frames, limit) =
            (&runs[runs.len() / 2], Limit(2.0, STREAMING_BUDGET.as_secs_f64() * 1e3));
        bench.report("stream_step", Unit::Milliseconds, limit, &[("uobject", longest(frames))]);
        println!(
            "  It takes {} frames, and {:.0} ms in all.",
            frames.len(),
            frames.iter().sum::<f64>() * 1e3
        );
    }

    if bench.wants(&["level_memory"]) {
        let folder = std::env::temp_dir().join(format!("uobject-level-{}", std::process::id()));
        std::fs::create_dir_all(&folder).unwrap();
        for name in ["Town", "Items"] {
            std::fs::write(folder.join(format!("{name}.uobj")), content.get(name).unwrap())
                .unwrap();
        }
        std::fs::write(folder.join("Town.save"), &saved).unwrap();
        let figure = bench.in_own_process("level", "level_memory", folder.to_str().unwrap());
        std::fs::remove_dir_all(folder).unwrap();
        bench.report("level_memory", Unit::Plain("B"), Limit(1.0, 2000.0), &[("uobject", figure)]);
    }
}

/// The resident bytes of each actor after a resume from the files in `folder`.
pub fn memory(bench: &Bench, folder: &Path) -> f64 {
    let resident = || memory_stats::memory_stats().unwrap().physical_mem as f64;
    let count = ACTORS * bench.scale;
    let mut rt = Runtime::builder().mount("/Game", folder).build().unwrap();
    let before = resident();
    let world = resume(&mut rt, &std::fs::read(folder.join("Town.save")).unwrap()).unwrap();
    let each = (resident() - before) / count as f64;
    verify(&rt, world, count, 1.0);
    each
}
