//! Saving, streaming and duplicating worlds, and their save games.

use crate::world::support::*;

/// Saves a map with these towers. The first has a floor and an added lamp, and the rest ride on it.
fn build_map(
    content: &MemoryFolder,
    package: &str,
    names: &[&str],
    encoding: Encoding,
) -> Result<()> {
    let mut rt = mounted(content);
    let world = rt.create_world(package)?;
    let first = rt.spawn_actor::<Tower>(world).name(names[0]).at(Vec3::X).deferred()?;
    rt[first].floors = 1;
    rt.finish_spawning(first)?;
    rt.add_component::<Lamp>(first).name("Added").register()?;
    for name in &names[1..] {
        let rider = rt.spawn_actor::<Tower>(world).name(*name).owner(first).at(Vec3::Y).spawn()?;
        rt.attach(rider, first, Keep::Relative)?;
    }
    rt.spawn_actor::<Tower>(world).transient().spawn()?;
    let gone = tower(&mut rt, world, "Gone");
    rt.destroy_actor(gone)?;
    rt.save_package_with(rt.package(world)?, SaveOptions::new().encoding(encoding).strict())?;
    take_log();
    Ok(())
}

fn find(rt: &Runtime, world: Obj<World>, name: &str) -> Obj<Tower> {
    rt[world].levels().iter().find_map(|&level| rt.find_inner(level, name)).unwrap()
}

fn parts(rt: &Runtime, actor: Obj<Tower>) -> Vec<String> {
    rt[actor].components().iter().map(|&part| rt.name(part).unwrap().to_string()).collect()
}

#[test]
fn a_loaded_level_is_initialized_before_any_of_it_plays() -> Result<()> {
    for encoding in ENCODINGS {
        let content = MemoryFolder::new();
        build_map(&content, "/Game/Keep", &["A", "B"], encoding)?;
        let mut rt = mounted(&content);
        let world = playing(&mut rt);
        rt.stream_in(world, "/Game/Keep")?;
        let expected = [
            "A.post_init",
            "B.post_init",
            "B.post_load",
            "A.post_load",
            "Lamp.register",
            "Floor0.register",
            "Added.register",
            "Lamp.register",
            "A.pre_initialize",
            "Lamp.initialize",
            "Floor0.initialize",
            "Added.initialize",
            "A.post_initialize",
            "B.pre_initialize",
            "Lamp.initialize",
            "B.post_initialize",
            "Lamp.begin_play",
            "Floor0.begin_play",
            "Added.begin_play",
            "A.begin_play",
            "Lamp.begin_play",
            "B.begin_play",
        ];
        assert_eq!(take_log(), expected);
        let (first, rider) = (find(&rt, world, "A"), find(&rt, world, "B"));
        assert_eq!(rt[rider].owner, Some(first.upcast()));
        rt.rerun_construction(first)?;
        assert_eq!(parts(&rt, first), ["Lamp", "Added", "Floor0"]);
        rt.destroy_actor(first)?;
        assert_eq!(rt[rider].transform.translation, Vec3::new(1.0, 1.0, 0.0));
        take_log();
    }
    Ok(())
}

#[test]
fn a_level_streams_as_a_cluster_and_leaves_nothing_behind() -> Result<()> {
    let content = MemoryFolder::new();
    build_map(&content, "/Game/Cave", &["A", "B"], Encoding::Tagged)?;
    let mut rt = mounted(&content);
    let empty = rt.object_count();
    let world = playing(&mut rt);
    let visitor = tower(&mut rt, world, "Visitor");
    let count = rt.object_count();
    for _ in 0..3 {
        let level = rt.stream_in(world, "/Game/Cave")?;
        assert_eq!(
            (rt.stream_in(world, "/Game/Cave")?, roll_call(&rt, world)),
            (level, ["A", "B", "Visitor"].map(String::from).into())
        );
        let (first, second) = (find(&rt, world, "A"), find(&rt, world, "B"));
        assert!(rt.cluster_of(first).is_some() && rt.cluster_of(first) == rt.cluster_of(level));
        let born = rt.spawn_actor::<Tower>(world).name("Born").owner(first).spawn()?;
        assert_eq!(rt.outer(born)?, Some(level.erase()));
        rt[visitor].ally = Some(first);
        rt.set_timer(first, Timer::every(1.0), |_| log("timer"))?;
        rt.destroy_actor(second)?;
        assert_eq!(rt.collect_garbage()?.destroyed, 2);
        assert_fails(rt.load_world("/Game/Cave"), ErrorKind::InvalidOperation, &["streamed into"]);

        take_log();
        rt.stream_out(level)?;
        rt.tick_world(world, 1.0)?;
        let events = take_log();
        assert_eq!(
            events.iter().filter(|event| event.ends_with("end_play StreamedOut")).count(),
            6
        );
        assert_eq!(
            events[events.len() - 3..],
            ["Lamp.unregister", "Visitor.tick 1", "Lamp.tick 1"]
        );
        assert!(rt.forget_level(world, "/Game/Cave")?);
        rt.collect_garbage()?;
        assert_eq!(
            (rt.object_count(), rt[visitor].ally, rt[world].levels().len()),
            (count, None, 1)
        );
    }
    assert_fails(rt.stream_in(world, "/Game/Cav"), ErrorKind::NotFound, &["/Game/Cav"]);
    assert_fails(rt.stream_in(world, "/Game/Map"), ErrorKind::InvalidOperation, &["in use"]);
    assert_fails(
        rt.stream_out(rt[world].persistent_level()),
        ErrorKind::InvalidOperation,
        &["end_world"],
    );
    rt.stream_in(world, "/Game/Cave")?;
    rt.end_world(world)?;
    assert_eq!(logged("end_play WorldEnded").len(), 8);
    rt.collect_garbage()?;
    assert_eq!(rt.object_count(), empty);
    Ok(())
}

#[test]
fn playing_in_a_duplicate_leaves_the_original_untouched() -> Result<()> {
    let content = MemoryFolder::new();
    build_map(&content, "/Game/Keep", &["A", "B"], Encoding::Tagged)?;
    build_map(&content, "/Game/Cave", &["C"], Encoding::Tagged)?;
    let mut rt = mounted(&content);
    let world = rt.load_world("/Game/Keep")?;
    let cave = rt.stream_in(world, "/Game/Cave")?;
    let (first, far) = (find(&rt, world, "A"), find(&rt, world, "C"));
    rt[first].ally = Some(far);
    let packages = [rt.package(world)?, rt.package(cave)?];
    let bytes = |rt: &mut Runtime| {
        packages.map(|package| rt.package_to_bytes(package, SaveOptions::new()).unwrap().0)
    };
    let (before, count) = (bytes(&mut rt), rt.object_count());

    let copy = rt.duplicate_world(world, "/Temp/Play")?;
    assert_fails(rt.duplicate_world(world, "/Temp/Play"), ErrorKind::NameTaken, &["/Temp/Play"]);
    assert_eq!(roll_call(&rt, copy), ["A", "B", "C"]);
    let copied = find(&rt, copy, "A");
    assert_eq!(
        (rt[copied].ally, parts(&rt, copied)),
        (Some(find(&rt, copy, "C")), parts(&rt, first))
    );
    take_log();
    rt.begin_play(copy)?;
    rt.tick_world(copy, 1.0)?;
    assert_eq!(logged("A.").len(), 2);
    rt.destroy_actor(rt[copied].ally.unwrap())?;
    rt.destroy_actor(copied)?;
    rt.end_world(copy)?;
    rt.collect_garbage()?;
    assert!(bytes(&mut rt) == before && rt.object_count() == count && !rt[first].has_begun_play());
    Ok(())
}

#[test]
fn a_save_game_restores_spawned_changed_and_destroyed_actors() -> Result<()> {
    let content = MemoryFolder::new();
    build_map(&content, "/Game/Keep", &["A", "B"], Encoding::Tagged)?;
    build_map(&content, "/Game/Cave", &["C", "D"], Encoding::Tagged)?;
    let mut rt = mounted(&content);
    let world = rt.load_world("/Game/Keep")?;
    rt.begin_play(world)?;
    rt.stream_in(world, "/Game/Cave")?;
    let (first, far) = (find(&rt, world, "A"), find(&rt, world, "C"));
    ["B", "D"].into_iter().try_for_each(|name| rt.destroy_actor(find(&rt, world, name)))?;
    let born = rt.spawn_actor::<Tower>(world).name("Born").owner(far).at(Vec3::Z).spawn()?;
    rt.spawn_actor::<Tower>(world).name("Spark").transient().spawn()?;
    let torch = rt.add_component::<Lamp>(born).name("Torch").register()?;
    rt.destroy_component(rt.find_inner::<Lamp>(first, "Added").unwrap())?;
    rt.attach(first, torch, Keep::Relative)?;
    (rt[first].gold, rt[first].ally, rt[torch].brightness, rt[born].tags) =
        (5, Some(born), 7, vec!["Hero".into()]);
    rt.tick_world(world, 2.5)?;
    rt.collect_garbage()?;
    let (saved, _) =
        rt.save_game_to_bytes(&SaveHeader::new("Slot"), SaveOptions::new().strict())?;
    tower(&mut rt, world, "Later");
    rt.destroy_actor(far)?;
    rt.end_world(world)?;

    let mut opened_first = mounted(&content);
    opened_first.load_world("/Game/Keep")?;
    for mut rt in [rt, mounted(&content), opened_first] {
        rt.load_game_from_bytes(&saved, LoadOptions::new().strict())?;
        let world = rt.load_world("/Game/Keep")?;
        rt.collect_garbage()?;
        rt.begin_play(world)?;
        assert_eq!(
            (roll_call(&rt, world), rt[world].time()),
            (["A", "Born", "C"].map(String::from).into(), 2.5)
        );
        let (first, born) = (find(&rt, world, "A"), find(&rt, world, "Born"));
        assert_eq!(
            (rt[first].gold, rt[first].ally, rt[born].owner),
            (5, Some(born), Some(find(&rt, world, "C").upcast()))
        );
        assert_eq!([parts(&rt, first), parts(&rt, born)], [["Lamp", "Floor0"], ["Lamp", "Torch"]]);
        assert_eq!(rt[rt.find_inner::<Lamp>(born, "Torch").unwrap()].brightness, 7);
        assert_eq!(
            (rt.world_transform(first)?.translation, rt.actors_with_tag(world, "Hero")),
            (Vec3::new(1.0, 0.0, 1.0), vec![born.upcast()])
        );
        take_log();
        rt.tick_world(world, 1.0)?;
        assert_eq!(logged("tick").len(), 3 + 2 + 2 + 3);
    }
    Ok(())
}

#[derive(UClass)]
struct SelfAware {
    #[uclass(base)]
    actor: Actor,
    #[uproperty]
    test_owner: Option<Obj<Actor>>,
    #[uproperty]
    is_fixed: bool,
}

#[umethods]
impl Lifecycle for SelfAware {
    fn construct(init: &mut ObjectInitializer<Self>) -> Result<()> {
        init.test_owner = Some(init.handle().upcast());
        Ok(())
    }
}

#[umethods]
impl ActorHooks for SelfAware {
    fn post_initialize_components(mut this: This<Self>) -> Result<()> {
        if this.is_fixed {
            this.test_owner = Some(this.handle().upcast());
        }
        Ok(())
    }
}

#[test]
fn a_reference_to_the_actor_itself_belongs_in_post_initialize_components() -> Result<()> {
    for is_fixed in [false, true] {
        let mut rt = mounted(&MemoryFolder::new());
        let class = rt.define_class(
            ClassBuilder::new("/Game/BP.BP_TestActor", rt.class::<SelfAware>())
                .default("is_fixed", is_fixed),
        )?;
        let default_object = rt[class].default_object();
        let world = rt.create_world("/Game/Map")?;
        let check = |rt: &Runtime, world| {
            let actor = rt.actors::<SelfAware>(world)[0];
            assert_eq!(
                rt[actor].test_owner.map(Obj::erase),
                Some(if is_fixed { actor.erase() } else { default_object })
            );
        };
        rt.spawn_actor::<SelfAware>(world).class(class).spawn()?;
        check(&rt, world);
        save(&mut rt, "/Game/Map");
        rt.end_world(world)?;
        let world = rt.load_world("/Game/Map")?;
        check(&rt, world);
    }
    Ok(())
}

#[derive(UClass)]
struct Lantern {
    #[uclass(base)]
    base: Component,
    #[uproperty]
    oil: u32,
}

#[umethods]
impl Lifecycle for Lantern {
    fn construct(init: &mut ObjectInitializer<Self>) -> Result<()> {
        init.create_default_subobject::<Lamp>("Wick").map(drop)
    }
}

#[derive(UClass)]
struct Inn {
    #[uclass(base)]
    base: Actor,
    #[uproperty]
    lantern: Option<Obj<Lantern>>,
    #[uproperty(save_game)]
    guests: u32,
    #[uproperty]
    neighbour: SoftObj<Tower>,
}

#[umethods]
impl ActorHooks for Inn {
    fn construction_script(mut this: This<Self>) -> Result<()> {
        let lantern = this.add_component::<Lantern>().register()?;
        (this.lantern, this.guests, this.rt_mut()[lantern].oil) = (Some(lantern), 1, 9);
        Ok(())
    }
}

#[test]
fn a_restored_actor_has_what_its_script_made_in_a_world_that_was_never_saved() -> Result<()> {
    let mut rt = runtime();
    let world = playing(&mut rt);
    let inn = rt.spawn_actor::<Inn>(world).spawn()?;
    assert_eq!(
        logged("Wick"),
        ["Wick.created", "Wick.register", "Wick.initialize", "Wick.begin_play"]
    );
    let wick = rt.component::<Lamp>(inn).unwrap();
    (rt[inn].guests, rt[wick].brightness) = (4, 7);
    for name in ["Z", "B"] {
        rt.add_component::<Lamp>(inn).name(name).register()?;
    }
    let (saved, _) =
        rt.save_game_to_bytes(&SaveHeader::new("Slot"), SaveOptions::new().strict())?;
    let copy = rt.spawn_actor::<Inn>(world).template(inn).spawn()?;
    rt.destroy_actor(inn)?;
    let (later, _) =
        rt.save_game_to_bytes(&SaveHeader::new("Slot"), SaveOptions::new().strict())?;
    let (name, guests) = (rt.path_name(copy)?, rt[copy].guests);
    rt.load_game_from_bytes(&later, LoadOptions::new().strict())?;
    assert_eq!(rt[rt.find_object::<Inn>(&name).unwrap()].guests, guests);

    let mut rt = runtime();
    rt.load_game_from_bytes(&saved, LoadOptions::new().strict())?;
    rt.collect_garbage()?;
    let world = rt.load_world("/Game/Map")?;
    let inn = rt.actors::<Inn>(world)[0];
    let (lantern, wick) = (rt[inn].lantern.unwrap(), rt.component::<Lamp>(inn).unwrap());
    assert_eq!((rt[inn].guests, rt[lantern].oil, rt[wick].brightness), (4, 9, 7));
    let names: Vec<_> = rt[inn].components().iter().map(|&part| rt.name(part).unwrap()).collect();
    assert_eq!(names, ["Lantern_0", "Wick", "Z", "B"]);
    take_log();
    rt.destroy_component(lantern)?;
    assert_eq!(
        (take_log(), rt[inn].components().len()),
        (vec!["Wick.uninitialize".into(), "Wick.unregister".into()], 2)
    );
    Ok(())
}

#[test]
fn a_duplicate_streams_and_saves_games_as_its_original_would() -> Result<()> {
    let content = MemoryFolder::new();
    build_map(&content, "/Game/Keep", &["A", "B"], Encoding::Tagged)?;
    let mut rt = mounted(&content);
    let (world, cave) = (rt.load_world("/Game/Keep")?, rt.create_world("/Game/Cave")?);
    let (first, far, inn) =
        (find(&rt, world, "A"), tower(&mut rt, cave, "C"), rt.spawn_actor::<Inn>(world).spawn()?);
    (rt[far].ally, rt[inn].neighbour) = (Some(first), SoftObj::to(&rt, first)?);
    ["/Game/Keep", "/Game/Cave"].into_iter().for_each(|package| _ = save(&mut rt, package));
    rt.end_world(cave)?;

    let copy = rt.duplicate_world(world, "/Temp/Play")?;
    let level = rt.stream_in(copy, "/Game/Cave")?;
    assert_eq!((rt.stream_in(copy, "/Game/Cave")?, rt.find_package("/Game/Cave")), (level, None));
    rt.destroy_actor(find(&rt, copy, "B"))?;
    let (saved, _) =
        rt.save_game_to_bytes(&SaveHeader::new("Slot"), SaveOptions::new().strict())?;
    let mut later = mounted(&content);
    later.load_game_from_bytes(&saved, LoadOptions::new().strict())?;
    assert!(later.find_package("/Game/Keep").is_none());
    for mut rt in [rt, later] {
        let copy = rt.load_world("/Temp/Play")?;
        let (first, inn) = (find(&rt, copy, "A"), rt.actors::<Inn>(copy)[0]);
        assert_eq!(roll_call(&rt, copy), ["A", "C", "Inn_0"]);
        assert_eq!(
            (rt[first].floors, rt[find(&rt, copy, "C")].ally, rt[inn].neighbour.get(&rt)),
            (1, Some(first), Some(first))
        );
    }
    Ok(())
}

#[test]
fn the_object_models_own_calls_cannot_skip_the_hooks_of_a_world() -> Result<()> {
    let mut rt = mounted(&MemoryFolder::new());
    let world = playing(&mut rt);
    let class = rt.define_class(
        ClassBuilder::new("Keep", rt.class::<Actor>()).subobject("Old", rt.class::<Lamp>()),
    )?;
    let (actor, package) =
        (rt.spawn_actor::<Actor>(world).class(class).spawn()?, rt.package(world)?);
    rt.save_package(package)?;
    let refused = ErrorKind::InvalidOperation;
    assert_fails(rt.mark_as_garbage(actor), refused, &["destroy_actor"]);
    assert_fails(rt.set_outer(actor, package), refused, &["destroy_actor"]);
    assert_fails(rt.mark_as_garbage(rt[actor].components()[0]), refused, &["destroy_component"]);
    assert_fails(rt.mark_as_garbage(rt[world].persistent_level()), refused, &["end_world"]);
    assert_fails(rt.unload_package(package), refused, &["end_world"]);
    assert_fails(rt.reload_package(package, LoadOptions::new()), refused, &["end_world"]);

    take_log();
    rt.redefine_class(
        ClassBuilder::new("Keep", rt.class::<Actor>()).subobject("New", rt.class::<Lamp>()),
    )?;
    let expected = [
        "Old.end_play Destroyed",
        "Old.uninitialize",
        "Old.unregister",
        "New.created",
        "New.register",
        "New.initialize",
        "New.begin_play",
    ];
    assert_eq!(take_log(), expected);
    let twin = rt.duplicate_object(actor)?;
    rt.tick_world(world, 1.0)?;
    assert!(rt[twin].has_begun_play() && rt[twin].components().len() == 1);
    assert_eq!(logged("tick"), ["New.tick 1"; 2]);
    Ok(())
}
