//! Spawning, components, attachment, ticking and timers.

use crate::world::support::*;

#[derive(UClass)]
struct Beacon(#[uclass(base)] Tower);

#[umethods]
impl Lit for Beacon {}

#[umethods]
impl ActorHooks for Beacon {
    fn begin_play(_: This<Self>) -> Result<()> {
        log("subclass begin_play");
        Ok(())
    }

    fn tick(_: This<Self>, _: f32) -> Result<()> {
        log("subclass tick");
        Ok(())
    }

    fn end_play(_: This<Self>, _: EndPlayReason) -> Result<()> {
        log("subclass end_play");
        Ok(())
    }
}

#[derive(UClass)]
#[uclass(abstract)]
struct Building(#[uclass(base)] Actor);

#[test]
fn hooks_run_in_one_order_whether_the_spawn_is_deferred_or_not() -> Result<()> {
    let before = ["A.post_init", "Lamp.created", "Lamp.register", "A.created"];
    let after = [
        "Floor0.created",
        "Floor0.register",
        "A.script",
        "A.on_construction",
        "A.pre_initialize",
        "Lamp.initialize",
        "Floor0.initialize",
        "A.post_initialize",
        "Lamp.begin_play",
        "Floor0.begin_play",
        "A.begin_play",
        "subclass begin_play",
        "spawned",
    ];
    let leaving = [
        "subclass end_play",
        "A.end_play Destroyed",
        "Lamp.end_play Destroyed",
        "Floor0.end_play Destroyed",
        "Lamp.uninitialize",
        "Floor0.uninitialize",
        "Lamp.unregister",
        "Floor0.unregister",
        "destroyed",
    ];
    for is_deferred in [false, true] {
        let mut rt = runtime();
        let world = playing(&mut rt);
        let boss = tower(&mut rt, world, "Boss").upcast();
        rt[world].on_actor_spawned.bind(|_, _| log("spawned"));
        react(move |rt, object, hook| {
            if let Some(lamp) = rt.cast::<Lamp>(object).filter(|_| hook == "created") {
                let actor = &rt[rt[lamp].actor()];
                assert_eq!(
                    (actor.owner, actor.instigator, actor.transform),
                    (Some(boss), Some(boss), Vec3::Y.into())
                );
            }
            Ok(())
        });
        rt.edit(rt.default_object::<Beacon>(), "floors", u32::from(!is_deferred))?;
        take_log();
        let builder =
            rt.spawn_actor::<Beacon>(world).name("A").at(Vec3::Y).owner(boss).instigator(boss);
        let actor = if is_deferred { builder.deferred()? } else { builder.spawn()? };
        if is_deferred {
            assert_eq!(take_log(), before);
            rt[actor].floors = 1;
            rt.finish_spawning(actor)?;
            assert_eq!(take_log(), after);
        } else {
            assert_eq!(take_log(), [&before[..], &after].concat());
        }
        assert_fails(rt.finish_spawning(actor), ErrorKind::InvalidOperation, &["not waiting"]);
        assert_eq!(rt.path_name(rt[actor].lamp.unwrap())?, "/Game/Map.Map:PersistentLevel.A.Lamp");

        rt[actor]
            .on_destroyed
            .bind(|rt, actor| log(if rt.is_valid(actor) { "destroyed" } else { "too late" }));
        rt[boss].owner = Some(actor.upcast());
        (0..2).try_for_each(|_| rt.destroy_actor(actor))?;
        assert_eq!(take_log(), leaving);
        assert_eq!((rt.collect_garbage()?.destroyed, rt[boss].owner), (3, None));
        assert_eq!(roll_call(&rt, world), ["Boss"]);
        rt.destroy_actor(actor)?;
        react(|_, _, _| Ok(()));
    }
    Ok(())
}

#[test]
fn a_spawn_checks_its_parameters_and_leaves_nothing_after_an_error() -> Result<()> {
    use ErrorKind::*;
    let mut rt = runtime();
    let (world, other) = (playing(&mut rt), rt.create_world("/Game/Other")?);
    let (first, stranger, elsewhere) =
        (tower(&mut rt, world, "A"), tower(&mut rt, other, "S"), rt[other].persistent_level());
    let (beacon, weapon, loose) =
        (rt.class::<Beacon>(), rt.class::<Weapon>(), rt.new_object::<Tower>()?);
    assert_fails(rt.spawn_actor::<Building>(world).spawn(), InvalidOperation, &["abstract"]);
    assert_fails(rt.spawn_actor::<Actor>(world).class(weapon).spawn(), WrongClass, &["Weapon"]);
    assert_fails(
        rt.spawn_actor::<Tower>(world).name("a").spawn(),
        NameTaken,
        &["PersistentLevel.A"],
    );
    assert_fails(
        rt.spawn_actor::<Tower>(world).class(beacon).template(first).spawn(),
        WrongClass,
        &["template"],
    );
    assert_fails(
        rt.spawn_actor::<Beacon>(world).template(first).spawn(),
        WrongClass,
        &["template"],
    );
    assert_fails(
        rt.spawn_actor::<Tower>(world).at(Vec3::NAN).spawn(),
        InvalidOperation,
        &["finite"],
    );
    assert_fails(
        rt.spawn_actor::<Tower>(world).owner(stranger).spawn(),
        InvalidOperation,
        &["owner", "not in this world"],
    );
    assert_fails(
        rt.spawn_actor::<Tower>(world).level(elsewhere).spawn(),
        InvalidOperation,
        &["not a level of this world"],
    );
    assert_fails(rt.spawn_actor::<Tower>(loose).spawn(), InvalidOperation, &["no open world"]);
    rt.end_world(other)?;
    assert_fails(rt.spawn_actor::<Tower>(other).spawn(), InvalidOperation, &["has ended"]);
    rt.collect_garbage()?;

    let count = rt.object_count();
    for failing in ["post_init", "register", "created", "script", "initialize", "begin_play"] {
        react(
            move |_, _, hook| {
                if hook == failing { Err(uobject::Error::other("no")) } else { Ok(()) }
            },
        );
        assert_fails(
            rt.spawn_actor::<Tower>(world).name("B").spawn(),
            Other,
            &["PersistentLevel.B"],
        );
        rt.collect_garbage()?;
        assert_eq!(rt.object_count(), count, "{failing}");
    }
    Ok(())
}

#[test]
fn components_catch_up_with_their_actor() -> Result<()> {
    let mut rt = runtime();
    let world = rt.create_world("/Game/Map")?;
    let actor = tower(&mut rt, world, "A");
    let (early, late) = (
        rt.add_component::<Lamp>(actor).name("X1").register()?,
        rt.add_component::<Lamp>(actor).name("X2").unregistered()?,
    );
    assert_eq!(logged("X"), ["X1.created", "X1.register", "X1.initialize"]);
    rt.begin_play(world)?;
    rt.register_component(late)?;
    assert_eq!(
        logged("X"),
        ["X1.begin_play", "X2.created", "X2.register", "X2.initialize", "X2.begin_play"]
    );

    rt.unregister_component(early)?;
    rt.tick_world(world, 1.0)?;
    assert!(rt[early].is_initialized() && !rt[early].is_registered());
    rt.register_component(early)?;
    rt.destroy_component(late)?;
    rt.tick_world(world, 2.0)?;
    let expected = [
        "X1.unregister",
        "X2.tick 1",
        "X1.register",
        "X2.end_play Destroyed",
        "X2.uninitialize",
        "X2.unregister",
        "X1.tick 2",
    ];
    assert_eq!(logged("X"), expected);

    for floors in [3, 1] {
        rt[actor].floors = floors;
        rt.rerun_construction(actor)?;
    }
    rt.collect_garbage()?;
    let copy = rt.spawn_actor::<Tower>(world).template(actor).spawn()?;
    for actor in [actor, copy] {
        let describe = |&part: &Obj<Component>| {
            format!("{} {}", rt.name(part).unwrap(), rt[part].is_script_made())
        };
        assert_eq!(
            rt[actor].components().iter().map(describe).collect::<Vec<_>>(),
            ["Lamp false", "X1 false", "Floor0 true"]
        );
        assert!(
            rt[actor]
                .components()
                .iter()
                .all(|&part| rt[part].has_begun_play() && rt[part].actor() == actor.upcast())
        );
        assert_eq!(rt.component::<dyn Lit>(actor), rt[actor].lamp.map(Obj::upcast));
    }
    Ok(())
}

#[test]
fn attachments_give_world_transforms() -> Result<()> {
    let mut rt = runtime();
    let world = playing(&mut rt);
    let (ship, rider) = (tower(&mut rt, world, "Ship"), tower(&mut rt, world, "Rider"));
    let (mast, flag) = (rt[ship].lamp.unwrap(), rt.add_component::<Lamp>(ship).register()?);
    let turned = Quat::from_rotation_z(std::f32::consts::FRAC_PI_2);
    rt[ship].transform =
        Transform { rotation: turned, scale: Vec3::splat(2.0), ..Transform::at(10.0, 0.0, 0.0) };
    (rt[mast].transform, rt[flag].transform) = (Vec3::X.into(), Vec3::Z.into());
    rt.attach(flag, mast, Keep::Relative)?;
    rt.attach(rider, flag, Keep::World)?;
    let is_at = |transform: Result<Transform>, x, y, z| {
        transform.unwrap().translation.abs_diff_eq(Vec3::new(x, y, z), 1e-4)
    };
    assert!(
        is_at(rt.world_transform(flag), 10.0, 2.0, 2.0)
            && is_at(rt.world_transform(rider), 0.0, 0.0, 0.0)
    );
    assert_fails(rt.attach(ship, rider, Keep::World), ErrorKind::InvalidOperation, &["to itself"]);

    rt.set_world_transform(rider, Vec3::ONE)?;
    rt[ship].transform.translation.z = 5.0;
    rt.destroy_component(mast)?;
    assert_eq!(rt.attach_parent(flag), Some(ship.erase()));
    assert!(is_at(rt.world_transform(flag), 10.0, 2.0, 7.0));
    rt.destroy_actor(ship)?;
    assert!(rt.attach_parent(rider).is_none() && is_at(Ok(rt[rider].transform), 1.0, 1.0, 6.0));
    Ok(())
}

#[test]
fn a_frame_follows_groups_intervals_and_switches() -> Result<()> {
    let mut rt = runtime();
    let world = rt.create_world("/Game/Map")?;
    assert_fails(rt.tick_world(world, 1.0), ErrorKind::InvalidOperation, &["begin_play"]);
    let [late, slow, off] = ["Late", "Slow", "Switched"].map(|name| tower(&mut rt, world, name));
    for actor in [slow, off] {
        rt.destroy_component(rt[actor].lamp.unwrap())?;
    }
    (rt[late].tick.group, rt[slow].tick.interval, rt[off].tick.enabled) =
        (TickGroup::PostUpdate, 2.0, false);
    rt.begin_play(world)?;
    rt.set_timer(world, Timer::after(0.5), |_| log("timer tick"))?;
    let frame = |rt: &mut Runtime| rt.tick_world(world, 1.0).map(|()| logged("tick"));
    assert_eq!(frame(&mut rt)?, ["Lamp.tick 1", "timer tick", "Late.tick 1"]);
    (rt[off].tick.enabled, rt[late].tick.group) = (true, TickGroup::PrePhysics);
    assert_eq!(frame(&mut rt)?, ["Slow.tick 2", "Switched.tick 1", "Lamp.tick 1", "Late.tick 1"]);

    react(move |rt, object, hook| match object == off.erase() && hook.starts_with("tick") {
        true => rt
            .spawn_actor::<Beacon>(world)
            .name("New")
            .spawn()
            .and_then(|_| rt.tick_world(world, 1.0)),
        false => Ok(()),
    });
    assert_fails(
        rt.tick_world(world, 1.0),
        ErrorKind::InvalidOperation,
        &["Switched", "cannot tick"],
    );
    assert_eq!(logged("tick"), ["Switched.tick 1", "Late.tick 1", "Lamp.tick 1"]);
    react(|_, _, _| panic!("in a hook"));
    assert_eq!(panic_message(|| rt.tick_world(world, 0.0)), "in a hook");
    react(|_, _, _| Ok(()));
    take_log();
    assert_eq!(
        frame(&mut rt)?,
        [
            "Slow.tick 2",
            "Switched.tick 1",
            "Late.tick 1",
            "New.tick 1",
            "subclass tick",
            "Lamp.tick 1",
            "Lamp.tick 1"
        ]
    );
    assert_fails(rt.tick_world(world, f32::NAN), ErrorKind::InvalidOperation, &["NaN"]);
    assert_eq!(rt[world].time(), 4.0);
    Ok(())
}

#[test]
fn timers_fire_in_order_and_end_with_their_object() -> Result<()> {
    let mut rt = runtime();
    let world = playing(&mut rt);
    let (actor, doomed) = (tower(&mut rt, world, "A"), tower(&mut rt, world, "B"));
    let mut count = 0;
    let repeating = rt.set_timer(actor, Timer::every(1.0).first_after(0.5), move |_| {
        count += 1;
        log(format!("timer {count}"));
        Ok(())
    })?;
    rt.set_timer(actor, Timer::after(2.0), move |mut this| {
        log("timer once");
        this.set_timer(Timer::after(0.0), move |mut this| {
            log(format!("timer {}", this.rt_mut().clear_timer(repeating)))
        })?;
        this.rt_mut().destroy_actor(doomed)
    })?;
    let orphan = rt.set_timer(doomed, Timer::after(2.2), |_| log("timer of the dead"))?;
    rt.tick_world(world, 3.0)?;
    assert_eq!(logged("timer"), ["timer 1", "timer 2", "timer once", "timer 3"]);
    assert!(
        (rt.time_left(repeating).unwrap() - 0.5).abs() < 1e-4 && rt.time_left(orphan).is_none()
    );
    rt.tick_world(world, 3.0)?;
    assert_eq!((logged("timer"), rt.clear_timer(repeating)), (vec!["timer true".into()], false));
    assert_fails(
        rt.set_timer(actor, Timer::every(0.0), |_| Ok(())),
        ErrorKind::InvalidOperation,
        &["period"],
    );

    rt.set_timer(actor, Timer::every(1.0), |mut this| this.gold += 1)?;
    (0..600).try_for_each(|_| rt.tick_world(world, 1.0 / 60.0))?;
    assert_eq!(rt[actor].gold, 10);
    rt.set_timer(actor, Timer::every(1e-30), |mut this| this.floors += 1)?;
    rt.tick_world(world, 1.0)?;
    assert!((1..=1002).contains(&rt[actor].floors));
    Ok(())
}

#[test]
fn actors_are_found_by_class_interface_and_tag() -> Result<()> {
    let mut rt = runtime();
    let (world, other) = (playing(&mut rt), rt.create_world("/Game/Other")?);
    let (plain, beacon) = (tower(&mut rt, world, "A"), rt.spawn_actor::<Beacon>(world).spawn()?);
    rt.spawn_actor::<Beacon>(other).spawn()?;
    rt[plain].tags.push("Red".into());
    assert_eq!(
        (rt.actors::<Tower>(world).len(), rt.actors::<dyn Lit>(world)),
        (2, vec![beacon.upcast()])
    );
    assert_eq!(rt.actors_with_tag(world, "red"), [plain.upcast()]);
    let mut visits = 0;
    rt.for_each_actor::<Tower>(world, |rt, _| {
        visits += 1;
        [plain, beacon.upcast()].into_iter().try_for_each(|actor| rt.destroy_actor(actor))?;
        rt.spawn_actor::<Tower>(world).name("New").spawn().map(drop)
    })?;
    assert_eq!((visits, roll_call(&rt, world)), (1, vec!["New".into()]));
    Ok(())
}

#[test]
fn ticking_alone_keeps_memory_level() -> Result<()> {
    let mut rt = runtime();
    let world = playing(&mut rt);
    for _ in 0..1500 {
        for _ in 0..10 {
            let actor = rt.spawn_actor::<Tower>(world).spawn()?;
            rt.set_timer(actor, Timer::after(0.0), |mut this| this.destroy())?;
        }
        rt.tick_world(world, 0.1)?;
        take_log();
    }
    assert!(rt.object_count() < 5000, "{} objects are left of 30,000", rt.object_count());
    Ok(())
}

#[test]
fn a_long_chain_of_attachments_follows_changes_made_while_it_is_built() -> Result<()> {
    let (mut rt, mut rng) = (runtime(), fastrand::Rng::with_seed(3));
    let world = rt.create_world("/Game/Rope")?;
    let mut chain = vec![rt.spawn_actor::<Actor>(world).spawn()?];
    for step in 1..120 {
        let moved = chain[rng.usize(..chain.len())];
        if rng.bool() {
            rt[moved].transform.translation.y += 1.0;
        }
        let (last, place) = (chain[step - 1], Vec3::X * step as f32);
        let link = *chain.push_mut(rt.spawn_actor::<Actor>(world).at(place).spawn()?);
        rt.attach(link, last, Keep::World)?;
        assert_eq!(rt.world_transform(link)?.translation, place);
        if step % 7 == 0 {
            assert_fails(
                rt.attach(moved, link, Keep::World),
                ErrorKind::InvalidOperation,
                &["itself"],
            );
        }
    }
    Ok(())
}

#[test]
fn components_keep_their_order_however_they_are_added_and_destroyed() -> Result<()> {
    let (mut rt, mut rng) = (runtime(), fastrand::Rng::with_seed(4));
    let world = rt.create_world("/Game/Heap")?;
    let (actor, mut expected) = (rt.spawn_actor::<Actor>(world).spawn()?, Vec::new());
    for _ in 0..600 {
        if expected.is_empty() || rng.u8(..5) < 3 {
            expected.push(rt.add_component::<Component>(actor).register()?);
        } else {
            rt.destroy_component(expected.remove(rng.usize(..expected.len())))?;
        }
        assert_eq!(rt[actor].components(), expected);
    }
    Ok(())
}
