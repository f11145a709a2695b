//! Instances of a level, and streaming over many frames.

use crate::world::support::*;
use std::time::Duration;

fn rooms(rt: &Runtime, world: Obj<World>) -> Vec<(i32, u32)> {
    let all = rt.actors::<Tower>(world).into_iter().filter(|&it| rt.name(it).unwrap() == "Chest");
    let mut all: Vec<_> =
        all.map(|it| (rt[it].transform.translation.x as i32, rt[it].gold)).collect();
    all.sort();
    all
}

/// Streams with no time to spare, which takes the smallest steps.
fn step(rt: &mut Runtime, world: Obj<World>, level: &LevelSource) -> Result<Option<f32>> {
    rt.advance_streaming(world, Duration::ZERO)?;
    Ok(if let StreamingState::Loading(progress) = rt.streaming_state(world, level)? {
        Some(progress)
    } else {
        None
    })
}

#[test]
fn each_instance_has_its_own_place_and_state() -> Result<()> {
    let content = with_towers(&[("/Game/Hub", &["A"]), ("/Game/Room", &["Chest", "Guard"])]);
    author(&content, "/Game/Room", |rt, world| {
        let (chest, guard) = (find(rt, world, "Chest"), find(rt, world, "Guard"));
        (rt[chest].transform.translation.x, rt[chest].ally) = (1.0, Some(guard));
    });
    let [east, west] = [("East", 10.0), ("West", -10.0)]
        .map(|(name, x)| LevelSource::instance("/Game/Room", name, Vec3::X * x));
    let (mut rt, world, _) = play(&content, None);
    let level = rt.stream_in(world, &east)?;
    let chest = find(&rt, world, "Chest");
    rt[chest].gold = 5;
    rt.begin_stream_in(world, &west)?;
    while step(&mut rt, world, &west)?.is_some() {}
    rt.stream_in(world, "/Game/Room")?;
    let expected = [(-9, 0), (1, 0), (11, 5)];
    assert_eq!(rooms(&rt, world), expected);
    assert_eq!(rt.outer(rt[chest].ally.unwrap())?, Some(level.erase()));
    assert_fails(
        rt.stream_in(world, LevelSource::instance("/Game/Hub", "East", Vec3::ZERO)),
        ErrorKind::NameTaken,
        &["East"],
    );

    let copy = rt.duplicate_world(world, "/Game/Trial")?;
    assert_eq!(rooms(&rt, copy).iter().map(|it| it.0).collect::<Vec<_>>(), [-9, 1, 11]);
    rt.end_world(copy)?;
    let whole = snapshot(&mut rt);
    rt.stream_out(level)?;
    let (mut later, resumed, _) = play(&content, Some(&snapshot(&mut rt)));
    assert_eq!(rooms(&later, resumed), expected[..2]);
    later.stream_in(resumed, &east)?;
    assert_eq!(rooms(&later, resumed), expected);
    let moved = LevelSource::instance("/Game/Room", "East", Vec3::X * 90.0);
    assert_fails(rt.stream_in(world, &moved), ErrorKind::NameTaken, &["forget_level"]);
    assert!(rt.forget_level(world, &east)?);
    rt.begin_stream_in(world, &moved)?;
    rt.advance_streaming(world, Duration::MAX)?;
    assert_eq!(rooms(&rt, world), [(-9, 0), (1, 0), (91, 0)]);
    rt.load_game_from_bytes(&whole, LoadOptions::new().strict())?;
    assert_eq!(rooms(&rt, world), expected);
    Ok(())
}

fn town() -> MemoryFolder {
    let names: Vec<_> = (0..40).map(|it| format!("T{it}")).collect();
    with_towers(&[
        ("/Game/Hub", &["A"]),
        ("/Game/Town", &Vec::from_iter(names.iter().map(String::as_str))),
    ])
}

#[test]
fn a_level_streams_in_by_steps_with_the_hooks_of_one_step() -> Result<()> {
    let (content, town) = (town(), LevelSource::from("/Game/Town"));
    let (mut rt, world, _) = play(&content, None);
    take_log();
    rt.stream_in(world, &town)?;
    let at_once = take_log();

    let (mut rt, world, _) = play(&content, None);
    rt[world].on_level_streamed_in.bind(|_, _| {
        log("welcome");
        Ok(())
    });
    take_log();
    rt.begin_stream_in(world, &town)?;
    let (mut progress, mut hooks, mut most) = (vec![0.0], Vec::new(), 0);
    while let Some(share) = step(&mut rt, world, &town)? {
        progress.push(share);
        rt.collect_garbage()?;
        let new = take_log();
        most = most.max(new.iter().filter(|it| it.contains("begin_play")).count());
        hooks.extend(new);
    }
    hooks.extend(take_log());
    assert_eq!(hooks.pop().unwrap(), "welcome");
    assert_eq!(hooks, at_once);
    assert!(
        progress.is_sorted() && progress.last() > Some(&0.9) && (1..=16).contains(&most),
        "{most} {progress:?}"
    );
    Ok(())
}

#[test]
fn a_level_on_its_way_is_not_ticked_and_survives_a_save_or_a_cancel_at_any_step() -> Result<()> {
    let (content, town) = (town(), LevelSource::from("/Game/Town"));
    for until in [0.0, 0.7, 0.75, 0.85, 0.96] {
        let (mut rt, world, _) = play(&content, None);
        let settings = rt.default_object::<uobject::world::PlaySettings>();
        rt[settings].streaming_budget = Duration::ZERO;
        react(|rt, object, hook| {
            rt.cast::<Tower>(object)
                .filter(|_| hook == "begin_play")
                .into_iter()
                .for_each(|it| rt[it].gold += 1);
            Ok(())
        });
        rt.begin_stream_in(world, &town)?;
        while matches!(rt.streaming_state(world, &town)?, StreamingState::Loading(it) if it < until)
        {
            rt.tick_world(world, 1.0)?;
        }
        assert_eq!(logged("T0.tick"), [""; 0]);
        let (mut later, resumed, _) = play(&content, Some(&snapshot(&mut rt)));
        while step(&mut later, resumed, &town)?.is_some() {}
        let begun =
            later.actors::<Tower>(resumed).into_iter().filter(|&it| later.name(it).unwrap() != "A");
        assert_eq!(begun.map(|it| later[it].gold).collect::<Vec<_>>(), [1; 40], "{until}");
        later.tick_world(resumed, 1.0)?;
        assert_eq!(logged("T39.tick").len(), 1);

        rt.cancel_stream_in(world, &town)?;
        rt.tick_world(world, 1.0)?;
        assert_eq!(
            (rt.streaming_state(world, &town)?, roll_call(&rt, world)),
            (StreamingState::Out, vec!["A".into()])
        );
        rt.stream_in(world, &town)?;
        assert_eq!(rt[find(&rt, world, "T7")].gold, 1);
    }
    Ok(())
}

#[test]
fn a_missing_level_is_an_error_of_a_frame_and_holds_up_no_other() -> Result<()> {
    let (mut rt, world, _) = play(&town(), None);
    ["/Game/Twon", "/Game/Town"].into_iter().try_for_each(|it| rt.begin_stream_in(world, it))?;
    let mut errors = Vec::new();
    while !matches!(rt.streaming_state(world, "/Game/Town")?, StreamingState::In(_)) {
        errors.extend(rt.tick_world(world, 1.0).err());
    }
    assert_eq!(errors.len(), 1);
    assert_mentions(&errors[0], &["/Game/Twon"]);
    Ok(())
}

#[test]
fn an_instance_outlasts_its_maps_new_name_and_a_copy_refers_to_its_own() -> Result<()> {
    let content = with_towers(&[("/Game/Hub", &["A"]), ("/Game/Room", &["Chest"])]);
    let east = LevelSource::instance("/Game/Room", "East", Vec3::X);
    let (mut rt, world, _) = play(&content, None);
    let level = rt.stream_in(world, &east)?;
    let [own, chest] = ["A", "Chest"].map(|it| find(&rt, world, it));
    (rt[chest].gold, rt[own].ally) = (5, Some(chest));
    let copy = rt.duplicate_world(world, "/Game/Trial")?;
    assert_eq!(rt[find(&rt, copy, "A")].ally, Some(find(&rt, copy, "Chest")));
    rt.end_world(copy)?;
    let streamed_in = snapshot(&mut rt);
    rt.stream_out(level)?;

    let mut author = mounted(&content);
    let hub = author.load_package("/Game/Hub")?.package;
    author.rename(hub, "/Game/Village")?;
    author.save_package(hub)?;
    for saved in [streamed_in, snapshot(&mut rt)] {
        let mut later = mounted(&content);
        later.load_game_from_bytes(&saved, LoadOptions::new().strict())?;
        let resumed = later.resume_world()?;
        later.stream_in(resumed, &east)?;
        assert_eq!(rooms(&later, resumed), [(1, 5)]);
    }
    Ok(())
}

#[test]
fn an_actor_stays_where_it_is_if_its_parent_goes_while_its_level_is_out() -> Result<()> {
    let content = with_towers(&[("/Game/Hub", &["A"]), ("/Game/Room", &["Chest"])]);
    let (mut rt, world, _) = play(&content, None);
    let level = rt.stream_in(world, "/Game/Room")?;
    let [parent, chest] = ["A", "Chest"].map(|it| find(&rt, world, it));
    (rt[parent].transform, rt[chest].transform) =
        (Transform::at(4.0, 0.0, 0.0), Transform::at(7.0, 0.0, 0.0));
    rt.attach(chest, parent, Keep::World)?;
    rt.stream_out(level)?;
    rt.destroy_actor(parent)?;
    rt.stream_in(world, "/Game/Room")?;
    assert_eq!(rooms(&rt, world), [(7, 0)]);
    Ok(())
}
