//! Loading during play, remembered levels, and saves that meet patched content.

use crate::world::support::*;

#[derive(UClass)]
struct Quest {
    #[uproperty(save_game)]
    stage: u32,
    #[uproperty]
    title: String,
    #[uproperty]
    next: Option<Obj<Quest>>,
    #[uproperty]
    watched: Option<Obj<Tower>>,
}

#[test]
fn a_load_during_play_leaves_nothing_of_the_abandoned_game() -> Result<()> {
    let content = with_towers(&[("/Game/Hub", &["Kept", "Gone"])]);
    let mut rt = mounted(&content);
    let [first, second] =
        ["First", "Second"].map(|name| asset::<Quest>(&mut rt, "/Game/Quests", name));
    (rt[first].stage, rt[first].next) = (1, Some(second));
    save(&mut rt, "/Game/Quests");

    let (mut rt, world, _) = play(&content, None);
    let (first, kept) = (rt.load_object::<Quest>("/Game/Quests.First")?, find(&rt, world, "Kept"));
    let saved = snapshot(&mut rt);
    (rt[first].stage, rt[first].title, rt[first].watched, rt[kept].gold) =
        (9, "Edited".into(), Some(kept), 5);
    rt.mark_as_garbage(rt[first].next.unwrap())?;
    rt.rename(first, "Renamed")?;
    rt.destroy_actor(find(&rt, world, "Gone"))?;
    tower(&mut rt, world, "Later");
    rt.collect_garbage()?;
    react(move |rt, _, hook| {
        if hook.starts_with("end_play") {
            rt[first].stage += 1;
            rt.object::<Quest>().flags(ObjectFlags::STANDALONE).build()?;
        }
        Ok(())
    });
    take_log();

    assert!(rt.load_game_from_bytes(&saved, LoadOptions::new())?.is_clean());
    assert_eq!(logged("Later.end_play"), ["Later.end_play WorldEnded"]);
    rt.tick_world(world, 1.0)?;
    assert_eq!(logged("Gone.tick"), ["Gone.tick 1"]);
    rt.collect_garbage()?;
    let kept = find(&rt, world, "Kept");
    assert_eq!(
        (roll_call(&rt, world), rt[kept].gold, rt.iter::<Quest>().count()),
        (vec!["Gone".into(), "Kept".into()], 0, 2)
    );
    assert_eq!(
        (rt.name(first)?, rt[first].stage, &*rt[first].title, rt[first].watched),
        ("First".into(), 1, "Edited", Some(kept))
    );
    assert_eq!(rt.name(rt[first].next.unwrap())?, "Second");
    Ok(())
}

#[test]
fn a_failed_load_leaves_the_running_game_untouched() -> Result<()> {
    let content = with_towers(&[("/Game/Hub", &["A", "B"]), ("/Game/Cave", &["C"])]);
    let (mut rt, world, _) = play(&content, None);
    rt.stream_in(world, "/Game/Cave")?;
    tower(&mut rt, world, "Cursed");
    let saved = snapshot(&mut rt);
    let first = find(&rt, world, "A");
    rt[first].gold = 5;
    rt.rename(first, "Z")?;
    rt.destroy_actor(find(&rt, world, "B"))?;
    let header = SaveHeader::new("Slot");
    let before = rt.save_game_to_bytes(&header, SaveOptions::new())?.0;
    react(|rt, object, hook| match hook == "post_load" && rt.name(object)? == "Cursed" {
        true => Err(uobject::Error::other("cursed")),
        false => Ok(()),
    });
    take_log();
    assert_fails(
        rt.load_game_from_bytes(&saved, LoadOptions::new()),
        ErrorKind::Other,
        &["cursed"],
    );
    assert_eq!(logged("end_play"), [""; 0]);
    rt.collect_garbage()?;
    assert_eq!(
        (roll_call(&rt, world), rt[first].gold),
        (["C", "Cursed", "Z"].map(String::from).into(), 5)
    );
    assert!(rt.save_game_to_bytes(&header, SaveOptions::new())?.0 == before);
    rt.tick_world(world, 1.0)
}

#[test]
fn a_load_goes_on_in_the_saved_world_and_spares_a_transient_one() -> Result<()> {
    let content = with_towers(&[("/Game/Hub", &["A"]), ("/Game/Cave", &["C"])]);
    let (mut rt, hub, _) = play(&content, None);
    let saved = snapshot(&mut rt);
    rt.end_world(hub)?;
    let (cave, menu) = (rt.load_world("/Game/Cave")?, rt.create_world("/Game/Menu")?);
    rt.add_flags(menu, ObjectFlags::TRANSIENT)?;
    let button = tower(&mut rt, menu, "Button");
    [cave, menu].into_iter().try_for_each(|world| rt.begin_play(world))?;
    rt.load_game_from_bytes(&saved, LoadOptions::new())?;
    let paths: Vec<_> = rt
        .worlds()
        .into_iter()
        .map(|it| (rt.path_name(it).unwrap(), rt[it].has_begun_play()))
        .collect();
    assert_eq!(paths, [("/Game/Hub.Hub".into(), true), ("/Game/Menu.Menu".into(), true)]);
    assert!(rt.is_valid(button));
    assert_eq!(rt.path_name(cave)?, "/Game/Hub.Hub");
    Ok(())
}

#[test]
fn a_copy_that_is_being_played_loads_without_touching_its_original() -> Result<()> {
    let content = with_towers(&[("/Game/Hub", &["A", "B"])]);
    let mut rt = mounted(&content);
    let original = rt.load_world("/Game/Hub")?;
    let copy = rt.duplicate_world(original, "/Temp/Play")?;
    rt.begin_play(copy)?;
    rt.destroy_actor(find(&rt, copy, "B"))?;
    let saved = snapshot(&mut rt);
    let (played, unsaved) = (find(&rt, copy, "A"), tower(&mut rt, original, "Unsaved"));
    rt[played].gold = 5;
    rt.load_game_from_bytes(&saved, LoadOptions::new())?;
    assert_eq!(
        (roll_call(&rt, copy), rt[find(&rt, copy, "A")].gold),
        (vec!["A".into(), "Unsaved".into()], 0)
    );
    assert!(rt.is_valid(unsaved) && rt[copy].has_begun_play());
    Ok(())
}

#[test]
fn an_untouched_actor_costs_no_bytes_and_follows_a_patch() -> Result<()> {
    let sizes = [2, 200].map(|count| {
        let content = MemoryFolder::new();
        author(&content, "/Game/Hub", |rt, world| {
            (0..count).for_each(|it| _ = tower(rt, world, &format!("T{it}")))
        });
        let (mut rt, world, _) = play(&content, None);
        rt.tick_world(world, 1.0).unwrap();
        let lamp = rt[find(&rt, world, "T1")].lamp.unwrap();
        rt[lamp].brightness = 3;
        let saved = snapshot(&mut rt);
        author(&content, "/Game/Hub", |rt, world| {
            rt.actors::<Tower>(world).into_iter().for_each(|it| rt[it].gold = 8)
        });
        let (rt, world, _) = play(&content, Some(&saved));
        assert_eq!(["T0", "T1"].map(|name| rt[find(&rt, world, name)].gold), [8, 0]);
        saved.len()
    });
    assert_eq!(sizes[0], sizes[1]);
    Ok(())
}

#[test]
fn a_value_that_begin_play_changed_is_saved_even_if_it_has_changed_back() -> Result<()> {
    let content = with_towers(&[("/Game/Hub", &["A"])]);
    on_begin_play("A", |rt, tower| {
        rt[tower].gold = 100;
        Ok(())
    });
    let (mut rt, world, _) = play(&content, None);
    let first = find(&rt, world, "A");
    rt[first].gold = 0;
    let (rt, world, _) = play(&content, Some(&snapshot(&mut rt)));
    assert_eq!(rt[find(&rt, world, "A")].gold, 0);
    Ok(())
}

#[test]
fn a_spawned_actor_has_the_values_that_it_was_spawned_with() -> Result<()> {
    let content = with_towers(&[("/Game/Hub", &[])]);
    let (mut rt, world, _) = play(&content, None);
    let tall = rt.spawn_actor::<Tower>(world).name("Tall").deferred()?;
    rt[tall].floors = 2;
    rt.finish_spawning(tall)?;
    rt.spawn_actor::<Tower>(world).name("Twin").template(tall).spawn()?;
    rt[tall].floors = 9;
    for _ in 0..2 {
        let world;
        (rt, world, _) = play(&content, Some(&snapshot(&mut rt)));
        let floors = ["Tall", "Twin"]
            .map(|name| find(&rt, world, name))
            .map(|it| (rt[it].floors, rt[it].components().len()));
        assert_eq!(floors, [(2, 3); 2]);
    }
    Ok(())
}

#[test]
fn only_a_closure_that_no_hook_sets_again_is_reported() -> Result<()> {
    let content = with_towers(&[("/Game/Hub", &["A"])]);
    react(|rt, object, hook| match rt.cast::<Tower>(object).filter(|_| hook == "begin_play") {
        Some(tower) => rt.set_timer(tower, Timer::after(3.0), |_| log("rang")).map(drop),
        None => Ok(()),
    });
    let (mut rt, world, _) = play(&content, None);
    rt.tick_world(world, 2.0)?;
    let saved = snapshot(&mut rt);
    rt.set_timer(find(&rt, world, "A"), Timer::after(1.0), |_| ())?;
    let (_, report) = rt.save_game_to_bytes(&SaveHeader::new("Slot"), SaveOptions::new())?;
    assert_eq!(report.dropped.len(), 1);
    assert_mentions(&report.dropped[0], &["PersistentLevel.A", "call_later"]);
    let (mut rt, world, _) = play(&content, Some(&saved));
    rt.tick_world(world, 1.0)?;
    assert_eq!(logged("rang").len(), 1);
    Ok(())
}

#[test]
fn a_level_that_is_out_is_one_object_and_keeps_its_references() -> Result<()> {
    let content = with_towers(&[("/Game/Hub", &[]), ("/Game/Cave", &["A", "B"])]);
    let (mut rt, world, _) = play(&content, None);
    let hero = tower(&mut rt, world, "Hero");
    rt.collect_garbage()?;
    let (count, level) = (rt.object_count(), rt.stream_in(world, "/Game/Cave")?);
    for _ in 0..50 {
        let follower = rt.spawn_actor::<Tower>(level).spawn()?;
        rt[follower].ally = Some(hero);
    }
    rt.stream_out(level)?;
    rt.collect_garbage()?;
    assert_eq!(rt.object_count(), count + 1);
    let (mut rt, world, _) = play(&content, Some(&snapshot(&mut rt)));
    assert_eq!(rt.find_package("/Game/Cave"), None);
    let (level, hero) = (rt.stream_in(world, "/Game/Cave")?, find(&rt, world, "Hero"));
    assert_eq!(rt.iter::<Tower>().filter(|it| it.1.ally == Some(hero)).count(), 50);
    rt.stream_out(level)?;
    assert_eq!(
        (rt.forget_level(world, "/Game/Cave")?, rt.forget_level(world, "/Game/Cave")?),
        (true, false)
    );
    rt.stream_in(world, "/Game/Cave")?;
    assert_eq!(roll_call(&rt, world), ["A", "B", "Hero"]);
    Ok(())
}

#[test]
fn a_missing_level_is_reported_and_its_state_waits_for_it() -> Result<()> {
    let content = with_towers(&[("/Game/Hub", &[]), ("/Game/Mod", &["A", "B"])]);
    let (mut rt, world, _) = play(&content, None);
    let (hero, level) = (tower(&mut rt, world, "Hero"), rt.stream_in(world, "/Game/Mod")?);
    let first = find(&rt, world, "A");
    (rt[first].gold, rt[first].ally) = (7, Some(hero));
    rt.destroy_actor(find(&rt, world, "B"))?;
    rt.spawn_actor::<Tower>(level).name("Born").spawn()?;
    let (mut saved, without) = (snapshot(&mut rt), MemoryFolder::new());
    without.insert("Hub", content.get("Hub").unwrap().to_vec());
    for _ in 0..2 {
        let (mut rt, world, report) = play(&without, Some(&saved));
        assert_eq!(
            (roll_call(&rt, world), report.lines().count()),
            (vec!["Hero".into()], 1),
            "{report}"
        );
        assert_mentions(report, &["/Game/Mod", "missing"]);
        rt.collect_garbage()?;
        saved = snapshot(&mut rt);
    }
    let (rt, world, report) = play(&content, Some(&saved));
    let first = &rt[find(&rt, world, "A")];
    assert_eq!(
        (roll_call(&rt, world), &*report),
        (["A", "Born", "Hero"].map(String::from).into(), "")
    );
    assert_eq!((first.gold, first.ally), (7, Some(find(&rt, world, "Hero"))));
    Ok(())
}

fn load(rt: &mut Runtime, saved: &[u8]) {
    let report = rt.load_game_from_bytes(saved, LoadOptions::new()).unwrap();
    assert!(report.is_clean(), "{report}");
}

/// Has the tower with this name do something in `begin_play`.
fn on_begin_play(
    name: &'static str,
    work: impl Fn(&mut Runtime, Obj<Tower>) -> Result<()> + 'static,
) {
    react(move |rt, object, hook| match rt.cast::<Tower>(object) {
        Some(tower) if hook == "begin_play" && rt.name(tower)? == name => work(rt, tower),
        _ => Ok(()),
    });
}

#[test]
fn a_save_with_removals_loads_twice_into_an_open_world() -> Result<()> {
    let content = with_towers(&[("/Game/Hub", &["A", "B", "C"])]);
    let (mut rt, world, _) = play(&content, None);
    rt.destroy_actor(find(&rt, world, "B"))?;
    let (saved, mut rt) = (snapshot(&mut rt), mounted(&content));
    for _ in 0..3 {
        load(&mut rt, &saved);
        let world = rt.load_world("/Game/Hub")?;
        rt.collect_garbage()?;
        assert_eq!(roll_call(&rt, world), ["A", "C"]);
    }
    Ok(())
}

#[derive(UClass)]
struct Bounty {
    #[uproperty(save_game)]
    target: LazyObj<Tower>,
}

#[test]
fn a_lazy_reference_finds_its_actor_after_a_load_during_play() -> Result<()> {
    let content = with_towers(&[("/Game/Hub", &["A"])]);
    let (mut rt, world, _) = play(&content, None);
    let (born, bounty) = (
        tower(&mut rt, world, "Born"),
        rt.object::<Bounty>().flags(ObjectFlags::STANDALONE).build()?,
    );
    rt[bounty].target = LazyObj::to(&mut rt, born)?;
    let saved = snapshot(&mut rt);
    load(&mut rt, &saved);
    assert_eq!(rt[bounty].target.get(&rt), Some(find(&rt, world, "Born")));
    Ok(())
}

#[test]
fn a_hook_that_runs_again_spawns_destroys_and_streams_nothing() -> Result<()> {
    let content =
        with_towers(&[("/Game/Hub", &["Boss"]), ("/Game/Cave", &["C"]), ("/Game/Attic", &["D"])]);
    on_begin_play("Boss", |rt, boss| {
        let world = rt[boss].world().unwrap();
        rt.spawn_actor::<Tower>(world).name("Guard").spawn()?;
        (0..rt[boss].gold).try_for_each(|_| rt.spawn_actor::<Tower>(world).spawn().map(drop))?;
        rt.stream_in(world, "/Game/Cave")?;
        let mut others = rt.actors::<Tower>(world);
        others.retain(|&it| rt[it].gold == 99);
        others.into_iter().try_for_each(|it| rt.destroy_actor(it))
    });
    let (mut rt, world, _) = play(&content, None);
    let (boss, guard) = (find(&rt, world, "Boss"), find(&rt, world, "Guard"));
    rt.destroy_actor(guard)?;
    let (namesake, cave) = (tower(&mut rt, world, "Guard"), rt.stream_in(world, "/Game/Cave")?);
    rt.stream_out(cave)?;
    (rt[boss].gold, rt[namesake].gold) = (2, 99);
    for _ in 0..2 {
        let (saved, world);
        (saved, _) = (snapshot(&mut rt), take_log());
        (rt, world, _) = play(&content, Some(&saved));
        assert_eq!(roll_call(&rt, world), ["Boss", "Guard"]);
        let hooks = logged("_play").into_iter().filter(|it| !it.starts_with("Lamp"));
        assert_eq!(Vec::from_iter(hooks), ["Boss.begin_play", "Guard.begin_play"]);
    }
    Ok(())
}

#[test]
fn an_actor_that_a_patch_adds_starts_up_for_the_first_time() -> Result<()> {
    let content = with_towers(&[("/Game/Hub", &["A"])]);
    let saved = snapshot(&mut play(&content, None).0);
    author(&content, "/Game/Hub", |rt, world| _ = tower(rt, world, "Nest"));
    on_begin_play("Nest", |rt, nest| rt.spawn_actor::<Tower>(nest).name("Chick").spawn().map(drop));
    let (rt, world, _) = play(&content, Some(&saved));
    assert_eq!(roll_call(&rt, world), ["A", "Chick", "Nest"]);
    Ok(())
}

#[derive(UClass)]
struct Fog {
    seen: Vec<u32>,
}

#[umethods]
impl Lifecycle for Fog {
    fn serialize(&mut self, archive: &mut Archive) -> Result<()> {
        archive.field("seen", &mut self.seen)
    }
}

#[test]
fn a_hook_gets_back_the_plain_objects_that_it_made() -> Result<()> {
    let content = with_towers(&[("/Game/Hub", &["A"])]);
    on_begin_play("A", |rt, tower| {
        let flags = ObjectFlags::STANDALONE;
        let (quest, fog) = (
            rt.object::<Quest>().outer(tower).name("Main").flags(flags).build()?,
            rt.object::<Fog>().flags(flags).build()?,
        );
        rt[quest].title = "Rebuilt".into();
        rt[quest].stage += 1;
        rt[fog].seen.push(1);
        Ok(())
    });
    let (mut rt, ..) = play(&content, None);
    for is_in_play in [false, true, true] {
        let saved = snapshot(&mut rt);
        match is_in_play {
            true => load(&mut rt, &saved),
            false => rt = play(&content, Some(&saved)).0,
        }
        assert_eq!(
            Vec::from_iter(rt.iter::<Quest>().map(|it| (it.1.stage, &*it.1.title))),
            [(1, "Rebuilt")]
        );
        assert_eq!(Vec::from_iter(rt.iter::<Fog>().map(|it| &it.1.seen)), [&[1]]);
    }
    Ok(())
}

#[test]
fn a_deferred_actor_still_waits_after_a_load() -> Result<()> {
    let content = with_towers(&[("/Game/Hub", &[])]);
    let (mut rt, world, _) = play(&content, None);
    let late = rt.spawn_actor::<Tower>(world).name("Late").deferred()?;
    rt[late].floors = 2;
    let (mut rt, _, _) = play(&content, Some(&snapshot(&mut rt)));
    assert_eq!(logged("Late.begin_play"), [""; 0]);
    let late = rt.find_object::<Tower>("/Game/Hub.Hub:PersistentLevel.Late").unwrap();
    rt.finish_spawning(late)?;
    assert_eq!((logged("Late.begin_play").len(), rt[late].components().len()), (1, 3));
    Ok(())
}

#[test]
fn a_reference_into_a_missing_level_returns_with_it() -> Result<()> {
    let content = with_towers(&[("/Game/Hub", &["Hero"]), ("/Game/Mod", &["A"])]);
    let (mut rt, world, _) = play(&content, None);
    rt.stream_in(world, "/Game/Mod")?;
    let (hero, friend, without) =
        (find(&rt, world, "Hero"), find(&rt, world, "A"), MemoryFolder::new());
    (rt[hero].ally, rt[friend].gold) = (Some(friend), 3);
    without.insert("Hub", content.get("Hub").unwrap().to_vec());
    let mut saved = snapshot(&mut rt);
    for _ in 0..2 {
        saved = snapshot(&mut play(&without, Some(&saved)).0);
    }
    let (rt, world, _) = play(&content, Some(&saved));
    assert_eq!(rt[find(&rt, world, "Hero")].ally.map(|it| rt[it].gold), Some(3));
    Ok(())
}

#[test]
fn a_remembered_reference_does_not_load_a_level_that_is_out() -> Result<()> {
    let content =
        with_towers(&[("/Game/Hub", &[]), ("/Game/Cave", &["C"]), ("/Game/Attic", &["D"])]);
    for stays in [true, false] {
        let (mut rt, world, _) = play(&content, None);
        let (cave, attic) =
            (rt.stream_in(world, "/Game/Cave")?, rt.stream_in(world, "/Game/Attic")?);
        let (first, second) = (find(&rt, world, "C"), find(&rt, world, "D"));
        rt[first].ally = Some(second);
        rt.stream_out(cave)?;
        (!stays).then(|| rt.stream_out(attic)).transpose()?;
        let (mut rt, world, _) = play(&content, Some(&snapshot(&mut rt)));
        rt.stream_in(world, "/Game/Cave")?;
        assert_eq!(
            (rt[find(&rt, world, "C")].ally.is_some(), rt.find_package("/Game/Attic").is_some()),
            (stays, stays)
        );
    }
    Ok(())
}

#[test]
fn a_destroyed_default_component_stays_destroyed_in_a_file_and_in_a_copy() -> Result<()> {
    let content = with_towers(&[("/Game/Hub", &["Old", "Whole"])]);
    author(&content, "/Game/Hub", |rt, world| {
        for tower in [find(rt, world, "Old"), tower(rt, world, "New")] {
            rt.destroy_component(rt[tower].lamp.unwrap()).unwrap();
        }
    });
    author(&content, "/Game/Hub", |rt, world| {
        rt.rename(find(rt, world, "Old"), "Renamed").unwrap()
    });
    let mut rt = mounted(&content);
    let world = rt.load_world("/Game/Hub")?;
    for world in [world, rt.duplicate_world(world, "/Temp/Copy")?] {
        let lamps = ["Renamed", "New", "Whole"]
            .map(|name| &rt[find(&rt, world, name)])
            .map(|it| (it.components().len(), it.lamp.is_some()));
        assert_eq!(lamps, [(0, false), (0, false), (1, true)]);
    }
    Ok(())
}
