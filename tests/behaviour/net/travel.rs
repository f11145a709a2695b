//! Clients that follow their server from map to map, and each player's subsystems.

use crate::net::support::*;

fn ports() -> MemoryFolder {
    let content = MemoryFolder::new();
    for (package, name) in [("/Game/Sea", "Buoy"), ("/Game/Port", "Ferry"), ("/Game/Dock", "Barge")]
    {
        author(&content, package, |rt, world| {
            _ = rt.spawn_actor::<Ship>(world).name(name).spawn().unwrap()
        });
    }
    content
}

fn fleet(rt: &Runtime, world: Obj<World>) -> Vec<String> {
    let describe = |it: Obj<Ship>| {
        format!("{} {} {}", rt.name(it).unwrap(), rt[it].sails, rt[it].transform.translation.x)
    };
    let mut all: Vec<_> = rt.actors::<Ship>(world).into_iter().map(describe).collect();
    all.sort();
    all
}

#[track_caller]
fn assert_all_see(sea: &mut Sea, expected: &[&str]) {
    sea.run(80);
    assert_eq!(fleet(&sea.rt, sea.world), expected);
    sea.peers
        .iter()
        .for_each(|it| assert_eq!(fleet(&it.rt, it.world), expected, "{:?}", it.failure));
}

#[test]
fn clients_follow_on_their_connection_and_a_newcomer_learns_the_map() -> Result<()> {
    for seed in 0..5 {
        let mut sea = Sea::with(ports(), 2, |_| {});
        sea.weather = Some(fastrand::Rng::with_seed(seed));
        let (buoy, hero) = (sea.rt.actors::<Ship>(sea.world)[0], sea.launch("Hero", Some(0)));
        (sea.rt[buoy].transform.translation.x, sea.rt[hero].sails) = (1.0, 2);
        assert_all_see(&mut sea, &["Buoy 0 1", "Hero 2 0"]);
        let own = sea.peers[0].ship("Hero").unwrap();

        sea.rt.travel(sea.world, Travel::to("/Game/Port"))?;
        sea.run(seed as usize);
        sea.join();
        let dock = sea
            .rt
            .stream_in(sea.world, LevelSource::instance("/Game/Dock", "North", Vec3::X * 8.0))?;
        assert_all_see(&mut sea, &["Barge 0 8", "Ferry 0 0", "Hero 2 0"]);
        own.command(5, &mut sea.peers[0].rt)?;

        let barge = sea.rt.find_inner::<Ship>(dock, "Barge").unwrap();
        sea.rt.move_to_level(barge, sea.rt[sea.world].persistent_level())?;
        sea.rt.stream_out(dock)?;
        assert_all_see(&mut sea, &["Barge 0 8", "Ferry 0 0", "Hero 2 0"]);
        let saved = snapshot(&mut sea.rt);
        sea.rt.travel(sea.world, Travel::to("/Game/Sea"))?;
        assert_all_see(&mut sea, &["Buoy 0 1", "Hero 2 0"]);
        assert_eq!((&sea.rt[hero].heard, sea.reasons.len()), (&vec![5], 0));
        sea.rt.load_game_from_bytes(&saved, LoadOptions::new())?;
        // A save game does not hold `sails`.
        assert_all_see(&mut sea, &["Barge 0 8", "Ferry 0 0", "Hero 0 0"]);
        let peer = &mut sea.peers[0];
        assert_fails(
            peer.rt.travel(peer.world, Travel::to("/Game/Sea")),
            ErrorKind::InvalidOperation,
            &["server"],
        );
    }
    Ok(())
}

#[derive(UClass)]
#[uclass(manual)]
struct Purse {
    #[uclass(base)]
    base: PlayerSubsystem,
    #[uproperty(save_game, replicated)]
    coins: u32,
}

#[test]
fn a_players_subsystem_is_theirs_alone_and_waits_for_them() -> Result<()> {
    let mut sea = Sea::with(ports(), 0, |_| {});
    sea.rt.register_class::<Purse>()?;
    let join = |sea: &mut Sea, player: &str| -> Result<Obj<Purse>> {
        let mut rt = Runtime::builder().mount("/Game", &sea.content).class::<Purse>().build()?;
        let world = rt.load_world("/Game/Sea")?;
        rt.begin_play(world)?;
        sea.join_with(rt, world);
        sea.run(8);
        let controller = sea.server.controller(sea.peers.last().unwrap().id).unwrap();
        sea.rt.identify_player(controller, player)?;
        sea.rt.player_subsystem(controller)
    };
    let seen = |sea: &mut Sea| {
        sea.run(8);
        Vec::from_iter(sea.peers.iter().map(|it| {
            Vec::from_iter(it.rt.actors::<Purse>(it.world).into_iter().map(|own| it.rt[own].coins))
        }))
    };
    let purses = [join(&mut sea, "first")?, join(&mut sea, "second")?];
    (sea.rt[purses[0]].coins, sea.rt[purses[1]].coins) = (3, 4);
    assert_eq!(seen(&mut sea), [[3], [4]]);

    let gone = sea.peers.remove(0);
    sea.server.disconnect(gone.id, "gone");
    sea.run(2);
    sea.rt.travel(sea.world, Travel::to("/Game/Port"))?;
    let saved = snapshot(&mut sea.rt);
    sea.rt[purses[1]].coins = 99;
    sea.rt.load_game_from_bytes(&saved, LoadOptions::new())?;
    join(&mut sea, "first")?;
    assert_eq!(seen(&mut sea), [[4], [3]]);
    assert_eq!(sea.rt.actors::<Purse>(sea.world).len(), 2);
    Ok(())
}

#[derive(UClass)]
#[uclass(manual)]
struct Tides {
    #[uclass(base)]
    base: GameSubsystem,
    #[uproperty(replicated)]
    height: u32,
}

#[derive(UClass)]
struct Lighthouse {
    #[uclass(base)]
    base: Actor,
    #[uproperty(replicated)]
    beam: u32,
}

#[umethods]
impl ActorHooks for Tides {
    fn begin_play(this: This<Self>) -> Result<()> {
        log(format!("tides {}", this.has_authority()));
        Ok(())
    }
}

#[umethods]
impl ActorHooks for Lighthouse {
    fn begin_play(this: This<Self>) -> Result<()> {
        log(format!("light {}", this.has_authority()));
        Ok(())
    }
}

#[test]
fn what_a_client_loads_for_itself_begins_play_without_authority() -> Result<()> {
    let content = ports();
    for package in ["/Game/Sea", "/Game/Port", "/Game/Dock"] {
        author(&content, package, |rt, world| _ = rt.spawn_actor::<Lighthouse>(world).spawn());
    }
    let mut sea = Sea::with(content, 0, |_| {});
    let mut rt = Runtime::builder().mount("/Game", &sea.content).class::<Tides>().build()?;
    let lobby = rt.create_world("/Game/Lobby")?;
    sea.join_with(rt, lobby);
    take_log();
    sea.peers[0].rt.begin_play(lobby)?;
    assert_eq!(take_log(), ["tides false"]);
    let changes: [fn(&mut Sea) -> Result<()>; 4] = [
        |_| Ok(()),
        |sea| sea.rt.stream_in(sea.world, "/Game/Dock").map(drop),
        |sea| sea.rt.travel(sea.world, Travel::to("/Game/Port")),
        |sea| {
            let saved = snapshot(&mut sea.rt);
            sea.rt.load_game_from_bytes(&saved, LoadOptions::new()).map(drop)
        },
    ];
    for change in changes {
        change(&mut sea)?;
        take_log();
        sea.run(10);
        assert_eq!(
            Vec::from_iter(take_log().into_iter().filter(|it| !it.starts_with("end"))),
            ["begin SimulatedProxy 100", "light false"]
        );
    }
    Ok(())
}

#[test]
fn references_to_placed_actors_arrive_from_a_copy_and_after_a_change_of_level() -> Result<()> {
    for is_copy in [false, true] {
        let mut sea = Sea::with(ports(), 0, |_| {});
        if is_copy {
            sea.world = sea.rt.duplicate_world(sea.world, "/Game/Trial")?;
            sea.rt.begin_play(sea.world)?;
            sea.server = Server::new(&mut sea.rt, sea.world)?;
        }
        sea.join();
        let dock =
            sea.rt.stream_in(sea.world, LevelSource::instance("/Game/Dock", "North", Vec3::X))?;
        let level = sea.rt[sea.world].persistent_level();
        let [buoy, barge] = [(level, "Buoy"), (dock, "Barge")]
            .map(|it| sea.rt.find_inner::<Ship>(it.0, it.1).unwrap());
        (sea.rt[buoy].prey, sea.rt[barge].prey) = (Some(barge), Some(buoy));
        for _ in 0..2 {
            sea.run(20);
            let peer = &sea.peers[0];
            let seen = ["Buoy", "Barge"].map(|it| (peer.ship(it).unwrap(), peer.get(it).prey));
            assert_eq!([seen[0].1, seen[1].1], [Some(seen[1].0), Some(seen[0].0)], "{is_copy}");
            sea.rt.move_to_level(barge, level)?;
        }
    }
    Ok(())
}

#[test]
fn a_client_loads_a_level_ahead_and_starts_it_when_the_server_does() -> Result<()> {
    let north = |x: f32| LevelSource::instance("/Game/Dock", "North", Vec3::X * x);
    let is_loaded = |rt: &Runtime| rt.iter::<Ship>().any(|it| rt.name(it.0).unwrap() == "Barge");
    let mut sea = Sea::with(ports(), 1, |_| {});
    sea.is_paused = true;
    for source in [north(4.0), north(8.0)] {
        sea.rt.cancel_stream_in(sea.world, &source)?;
        sea.rt.begin_stream_in(sea.world, &source)?;
        sea.run(4);
        let peer = &mut sea.peers[0];
        peer.rt.advance_streaming(peer.world, std::time::Duration::MAX)?;
        assert!(is_loaded(&peer.rt) && !is_loaded(&sea.rt));
        assert_all_see(&mut sea, &["Buoy 0 0"]);
    }
    sea.rt.advance_streaming(sea.world, std::time::Duration::MAX)?;
    assert_all_see(&mut sea, &["Barge 0 8", "Buoy 0 0"]);

    // A reference finds its target again in a level that has left and come back between two ticks.
    let hero = sea.launch("Hero", None);
    for _ in 0..2 {
        let old = sea.rt.stream_in(sea.world, north(8.0))?;
        sea.rt.stream_out(old)?;
        let dock = sea.rt.stream_in(sea.world, north(8.0))?;
        sea.rt[hero].chart = Some(dock.erase());
        sea.run(4);
        let peer = &sea.peers[0];
        assert_eq!(peer.get("Hero").chart, Some(peer.rt[peer.world].levels()[1].erase()));
    }

    sea.rt.begin_stream_in(sea.world, "/Game/Port")?;
    sea.run(4);
    sea.reconnect(0);
    sea.rt.cancel_stream_in(sea.world, "/Game/Port")?;
    assert_all_see(&mut sea, &["Barge 0 8", "Buoy 0 0", "Hero 0 0"]);
    let peer = &sea.peers[0];
    assert_eq!(peer.rt.streaming_state(peer.world, "/Game/Port")?, StreamingState::Out);
    Ok(())
}

#[test]
fn a_client_may_reconnect_or_travel_at_any_step_of_loading_ahead() -> Result<()> {
    for (frames, travels) in (0..10).flat_map(|it| [(it, false), (it, true)]) {
        let mut sea = Sea::with(ports(), 1, |_| {});
        let dock = LevelSource::instance("/Game/Dock", "North", Vec3::X * 8.0);
        sea.rt.begin_stream_in(sea.world, &dock)?;
        sea.run(frames);
        match travels {
            true => sea.rt.travel(sea.world, Travel::to("/Game/Port"))?,
            false => sea.reconnect(0),
        }
        sea.rt.stream_in(sea.world, &dock)?;
        assert_all_see(&mut sea, &["Barge 0 8", if travels { "Ferry 0 0" } else { "Buoy 0 0" }]);
    }
    Ok(())
}
