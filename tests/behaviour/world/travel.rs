//! Going to another map, and to another level.

use crate::world::support::*;

#[derive(UClass)]
struct Trinket {
    #[uproperty]
    worth: u32,
}

#[derive(UClass)]
struct Pilgrim {
    #[uclass(base)]
    base: Actor,
    #[uproperty]
    title: String,
    #[uproperty(save_game)]
    bag: Vec<Obj<Trinket>>,
    #[uproperty(save_game)]
    friend: Option<Obj<Pilgrim>>,
    #[uproperty(save_game)]
    pen_friend: SoftObj<Pilgrim>,
}

fn maps() -> MemoryFolder {
    let content =
        with_towers(&[("/Game/Hub", &["A", "B"]), ("/Game/Cave", &["C"]), ("/Game/Mine", &["M"])]);
    author(&content, "/Game/Hub", |rt, world| {
        let placed = rt.spawn_actor::<Pilgrim>(world).name("Placed").spawn().unwrap();
        rt[placed].title = "the Bold".into();
        let shop = find(rt, world, "A");
        let trinket = rt.object::<Trinket>().outer(shop).build().unwrap();
        rt[trinket].worth = 40;
        rt[placed].bag.push(trinket);
    });
    author(&content, "/Game/Cave", |rt, world| {
        let gate = find(rt, world, "C");
        rt[gate].tags.push("Gate".into());
        rt[gate].transform.translation.x = 50.0;
    });
    content
}

fn party(rt: &Runtime, world: Obj<World>) -> Vec<String> {
    let describe = |own: &Pilgrim| {
        let bag: Vec<_> = own.bag.iter().map(|&it| rt[it].worth).collect();
        format!(
            "{} {bag:?} {:?} {}",
            own.title,
            own.friend.map(|it| &rt[it].title),
            own.transform.translation.x
        )
    };
    let mut all: Vec<_> =
        rt.actors::<Pilgrim>(world).into_iter().map(|it| describe(&rt[it])).collect();
    all.sort();
    all
}

#[test]
fn a_party_travels_with_what_it_has_and_the_map_remembers() -> Result<()> {
    let content = maps();
    let (mut rt, world, _) = play(&content, None);
    let placed = rt.actors::<Pilgrim>(world)[0];
    let spawned = rt.spawn_actor::<Pilgrim>(world).name("Spawned").deferred()?;
    (rt[spawned].title, rt[spawned].transform.translation.x) = ("the Meek".into(), 2.0);
    rt.finish_spawning(spawned)?;
    (rt[placed].friend, rt[spawned].friend) = (Some(spawned), Some(placed));
    let (pet, left) = (tower(&mut rt, world, "Pet"), find(&rt, world, "A"));
    (rt[pet].owner, rt[left].gold) = (Some(spawned.upcast()), 9);
    rt.destroy_actor(find(&rt, world, "B"))?;
    rt.stream_in(world, "/Game/Mine")?;
    take_log();

    rt.travel(world, Travel::to("/Game/Cave").with([placed, spawned]).arrive_at("Gate"))?;
    rt.collect_garbage()?;
    assert_eq!(logged("Pet."), [""; 0]);
    let arrived = ["the Bold [40] Some(\"the Meek\") 50", "the Meek [] Some(\"the Bold\") 52"];
    assert_eq!(party(&rt, world), arrived);
    assert_eq!(roll_call(&rt, world), ["C", "Pet", "Placed", "Spawned"]);
    assert_eq!(rt[placed].friend, Some(spawned));

    let mut later = mounted(&content);
    later.load_game_from_bytes(&snapshot(&mut rt), LoadOptions::new().strict())?;
    let resumed = later.resume_world()?;
    assert_fails(later.resume_world(), ErrorKind::NotFound, &["load_game"]);
    for (rt, world) in [(&mut rt, world), (&mut later, resumed)] {
        assert_eq!(party(rt, world), arrived);
        rt.travel(world, Travel::to("/Game/Hub").with(rt.actors::<Pilgrim>(world)))?;
        rt.collect_garbage()?;
        assert_eq!(party(rt, world), arrived);
        assert_eq!((rt.actors::<Actor>(world).len(), rt[find(rt, world, "A")].gold), (5, 9));
        find(rt, world, "M");
        let (again, world, report) = play(&content, Some(&snapshot(rt)));
        assert_eq!(party(&again, world), arrived, "{report}");
    }
    Ok(())
}

#[test]
fn a_hook_travels_at_the_end_of_the_frame_and_timers_go_on() -> Result<()> {
    let (mut rt, world, _) = play(&maps(), None);
    let hero = find(&rt, world, "B");
    rt.set_timer(hero, Timer::after(2.5), |mut this| this.gold += 1)?;
    rt.set_timer(hero, Timer::after(0.5), |mut this| {
        let hero = this.handle();
        this.rt_mut().travel(hero, Travel::to("/Game/Cave").with([hero]))
    })?;
    rt.tick_world(world, 1.0)?;
    take_log();
    rt.tick_world(world, 1.0)?;
    assert_eq!(
        logged(".tick").into_iter().filter(|it| !it.starts_with("Lamp")).collect::<Vec<_>>(),
        ["B.tick 1", "C.tick 1"]
    );
    assert_eq!(rt[hero].gold, 0);
    rt.tick_world(world, 1.0)?;
    assert_eq!((rt[hero].gold, rt[world].time()), (1, 3.0));
    Ok(())
}

#[test]
fn a_travel_that_cannot_be_changes_nothing() -> Result<()> {
    let (mut rt, world, _) = play(&maps(), None);
    let (hero, before) = (find(&rt, world, "B"), roll_call(&rt, world));
    assert_fails(
        rt.travel(world, Travel::to("/Game/Cove").with([hero])),
        ErrorKind::NotFound,
        &["/Game/Cove"],
    );
    assert_fails(
        rt.travel(world, Travel::to("/Game/Cave").with([hero]).arrive_at("Gat")),
        ErrorKind::NotFound,
        &["`Gate`"],
    );
    rt.tick_world(world, 1.0)?;
    assert_eq!((roll_call(&rt, world), logged("end_play")), (before, vec![]));
    Ok(())
}

#[test]
fn a_copy_travels_among_copies() -> Result<()> {
    let mut rt = mounted(&maps());
    let (hub, cave) = (rt.load_world("/Game/Hub")?, rt.load_world("/Game/Cave")?);
    let copy = rt.duplicate_world(hub, "/Game/Trial")?;
    rt.begin_play(copy)?;
    let hero = find(&rt, copy, "B");
    rt.travel(copy, Travel::to("/Game/Cave").with([hero]))?;
    rt.destroy_actor(find(&rt, copy, "C"))?;
    rt.travel(copy, Travel::to("/Game/Hub"))?;
    assert_eq!(
        [copy, hub, cave].map(|it| roll_call(&rt, it).join(" ")),
        ["A Placed", "A B Placed", "C"]
    );
    assert_eq!(
        rt.unsaved_packages()
            .into_iter()
            .filter(|&it| rt.name(it).unwrap() == "/Game/Cave")
            .count(),
        0
    );
    Ok(())
}

#[test]
fn an_actor_that_changes_level_outlasts_its_first_and_is_there_once() -> Result<()> {
    let content = maps();
    let (mut rt, world, _) = play(&content, None);
    let (cave, mine) = (rt.stream_in(world, "/Game/Cave")?, rt.stream_in(world, "/Game/Mine")?);
    let (mover, watcher) = (find(&rt, world, "C"), find(&rt, world, "A"));
    (rt[mover].gold, rt[watcher].ally) = (4, Some(mover));
    rt.move_to_level(mover, mine)?;
    rt.stream_out(cave)?;
    rt.collect_garbage()?;
    assert_eq!(rt[mover].gold, 4);
    let (mut rt, world, _) = play(&content, Some(&snapshot(&mut rt)));
    rt.stream_in(world, "/Game/Cave")?;
    assert_eq!(roll_call(&rt, world), ["A", "B", "C", "M", "Placed"]);
    let mover = find(&rt, world, "C");
    assert_eq!(
        (rt[mover].gold, rt[mover].has_tag("Gate"), rt[find(&rt, world, "A")].ally),
        (4, true, Some(mover))
    );
    Ok(())
}

#[test]
fn references_between_a_map_and_its_levels_return_with_them() -> Result<()> {
    let content = maps();
    let (mut rt, world, _) = play(&content, None);
    let north = LevelSource::instance("/Game/Mine", "North", Vec3::X);
    let levels = [
        rt[world].persistent_level(),
        rt.stream_in(world, "/Game/Mine")?,
        rt.stream_in(world, &north)?,
    ];
    let mut ring = rt.actors::<Pilgrim>(world);
    for (level, title) in levels.into_iter().zip(["map", "mine", "north"]) {
        let own = *ring.push_mut(rt.spawn_actor::<Pilgrim>(level).deferred()?);
        rt[own].title = title.into();
        rt.finish_spawning(own)?;
        assert_eq!(rt.level_of(own)?, level);
    }
    (0..4).for_each(|it| rt[ring[it]].friend = Some(ring[(it + 1) % 4]));
    let before = party(&rt, world);

    rt.travel(world, Travel::to("/Game/Cave"))?;
    rt.collect_garbage()?;
    let mut later = mounted(&content);
    later.load_game_from_bytes(&snapshot(&mut rt), LoadOptions::new().strict())?;
    let resumed = later.resume_world()?;
    for (rt, world) in [(&mut rt, world), (&mut later, resumed)] {
        rt.travel(world, Travel::to("/Game/Hub"))?;
        assert_eq!(party(rt, world), before);
        // A level that is out keeps its references into the map too.
        rt.stream_out(rt[world].levels()[2])?;
        rt.travel(world, Travel::to("/Game/Cave"))?;
        rt.travel(world, Travel::to("/Game/Hub"))?;
        rt.stream_in(world, &north)?;
        assert_mentions(party(rt, world).concat(), &["north [] Some(\"the Bold\")"]);
    }
    Ok(())
}

#[test]
fn a_save_at_a_door_goes_through_it() -> Result<()> {
    let content = maps();
    let (mut rt, world, _) = play(&content, None);
    let (hero, (send, saved)) = (find(&rt, world, "B"), std::sync::mpsc::channel());
    rt.set_timer(hero, Timer::after(0.5), move |mut this| {
        let hero = this.handle();
        this.rt_mut().travel(hero, Travel::to("/Game/Cave").with([hero]))?;
        send.send(snapshot(this.rt_mut())).unwrap();
        Result::Ok(())
    })?;
    rt.tick_world(world, 1.0)?;
    let (mut later, resumed, _) = play(&content, Some(&saved.recv().unwrap()));
    later.tick_world(resumed, 0.0)?;
    assert_eq!([roll_call(&rt, world), roll_call(&later, resumed)], [["B", "C"]; 2]);
    Ok(())
}

#[test]
fn those_who_stay_behind_keep_their_references_to_a_traveller() -> Result<()> {
    let content = maps();
    author(&content, "/Game/Hub", |rt, world| {
        let placed = rt.actors::<Pilgrim>(world)[0];
        let path = SoftObj::new(rt.path_name(placed).unwrap());
        let [hard, soft] =
            ["Hard", "Soft"].map(|it| rt.spawn_actor::<Pilgrim>(world).name(it).spawn().unwrap());
        (rt[hard].friend, rt[soft].pen_friend) = (Some(placed), path);
    });
    let (mut rt, world, _) = play(&content, None);
    let named = |rt: &Runtime, world: Obj<World>, name| {
        rt.find_inner::<Pilgrim>(rt[world].persistent_level(), name).unwrap()
    };
    rt.travel(world, Travel::to("/Game/Cave").with([named(&rt, world, "Placed")]))?;
    let mut later = mounted(&content);
    later.load_game_from_bytes(&snapshot(&mut rt), LoadOptions::new().strict())?;
    let resumed = later.resume_world()?;
    for (rt, world) in [(&mut rt, world), (&mut later, resumed)] {
        let placed = named(rt, world, "Placed");
        rt.travel(world, Travel::to("/Game/Hub").with([placed]))?;
        let [hard, soft] = ["Hard", "Soft"].map(|it| &rt[named(rt, world, it)]);
        assert_eq!([hard.friend, soft.pen_friend.get(rt)], [Some(placed); 2]);
    }
    Ok(())
}

#[test]
fn a_load_in_a_copy_that_has_travelled_spares_the_original() -> Result<()> {
    let mut rt = mounted(&maps());
    let original = rt.load_world("/Game/Hub")?;
    let copy = rt.duplicate_world(original, "/Game/Trial")?;
    rt.begin_play(copy)?;
    rt.travel(copy, Travel::to("/Game/Cave"))?;
    let saved = snapshot(&mut rt);
    let added = tower(&mut rt, original, "Added");
    rt.load_game_from_bytes(&saved, LoadOptions::new().strict())?;
    assert!(rt.is_valid(added));
    rt.travel(copy, Travel::to("/Game/Hub"))?;
    snapshot(&mut rt);
    Ok(())
}
