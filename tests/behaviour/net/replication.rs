//! What clients get, and when.

use crate::net::support::*;
use uobject::reflect::Meta;

fn has_text(peer: &Peer, text: &str) -> bool {
    peer.received.windows(text.len()).any(|bytes| bytes == text.as_bytes())
}

#[test]
fn an_actor_has_its_values_before_it_plays_and_a_notify_sees_the_whole_update() -> Result<()> {
    let mut sea = Sea::new(1);
    let ship = sea.launch("A", None);
    (sea.rt[ship].hull, sea.rt[ship].heading) = (90, Vec3::new(0.3, -7.9, 100.0));
    sea.rt[ship].cargo.pop();
    sea.run(2);
    (sea.rt[ship].hull, sea.rt[ship].sails) = (80, 4);
    sea.run(20);
    let expected = [
        "begin Authority 100",
        "hull 100 90 with 0 sails",
        "begin SimulatedProxy 90",
        "hull 90 80 with 4 sails",
    ];
    assert_eq!(take_log(), expected);
    let copy = sea.peers[0].get("A");
    assert_eq!((copy.heading, &copy.cargo[..]), (Vec3::new(0.25, -8.0, 100.0), &[1, 2][..]));
    sea.rt.destroy_actor(ship)?;
    sea.run(2);
    assert_eq!(sea.peers[0].ship("A"), None);
    Ok(())
}

#[test]
fn a_value_of_every_kind_arrives_whole() -> Result<()> {
    let (mut sea, mut rng) = (Sea::new(0), fastrand::Rng::with_seed(1));
    sea.join();
    let define = |rt: &mut Runtime| {
        let fields = rt[rt.class::<Everything>()].properties().iter();
        let fields = fields.map(|field| {
            Field::new(field.name(), field.ty().clone()).with_flags(PropertyFlags::REPLICATED)
        });
        rt.define_class(fields.fold(
            ClassBuilder::new("/Game/All.All_C", rt.class::<Actor>()),
            ClassBuilder::property,
        ))
    };
    let (class, _) = (define(&mut sea.rt)?, define(&mut sea.peers[0].rt)?);
    let actor = sea.rt.spawn_actor::<Actor>(sea.world).class(class).name("All").spawn()?;
    let names: Vec<_> =
        sea.rt[class].own_properties().iter().map(|field| field.name().clone()).collect();
    for _ in 0..10 {
        let source = sea.rt.new_object::<Everything>()?;
        randomize(&mut sea.rt[source], &mut rng);
        names
            .iter()
            .try_for_each(|name| sea.rt.set_value(actor, name, &sea.rt.get_value(source, name)?))?;
        sea.run(4);
        let Peer { rt, world, .. } = &sea.peers[0];
        let copy = rt.find_inner::<Actor>(rt[*world].persistent_level(), "All").unwrap();
        names.iter().for_each(|name| {
            assert_eq!(
                rt.export_text(copy, name).unwrap(),
                sea.rt.export_text(actor, name).unwrap()
            )
        });
    }
    Ok(())
}

#[test]
fn conditions_decide_who_gets_a_property() -> Result<()> {
    let mut sea = Sea::new(2);
    let ship = sea.launch("A", Some(0));
    let own = &mut sea.rt[ship];
    (own.launched, own.rumour, own.leak, own.orders, own.secret) =
        (1, 2, 3, "Attack".into(), "Treasure".into());
    sea.run(3);
    sea.rt[ship].launched = 9;
    sea.run(3);
    let seen = |sea: &Sea, peer: usize| {
        let copy = sea.peers[peer].get("A");
        (copy.role(), copy.launched, copy.rumour, copy.leak, copy.orders.clone())
    };
    assert_eq!(seen(&sea, 0), (Role::AutonomousProxy, 1, 0, 0, "Attack".into()));
    assert_eq!(seen(&sea, 1), (Role::SimulatedProxy, 1, 2, 0, String::new()));
    assert!(!has_text(&sea.peers[1], "Attack") && !has_text(&sea.peers[0], "Treasure"));

    (sea.rt[ship].hull, sea.rt[ship].orders) = (10, "Flee".into());
    sea.rt.possess(sea.server.controller(sea.peers[1].id).unwrap(), ship)?;
    sea.run(3);
    assert_eq!(seen(&sea, 0), (Role::SimulatedProxy, 1, 2, 3, "Attack".into()));
    assert_eq!(seen(&sea, 1), (Role::AutonomousProxy, 1, 2, 3, "Flee".into()));
    let pawns =
        sea.peers.iter().map(|peer| peer.rt[peer.client.controller().unwrap()].pawn().is_some());
    assert_eq!(pawns.collect::<Vec<_>>(), [false, true]);
    assert_eq!(sea.peers[0].rt.actors::<Controller>(sea.peers[0].world).len(), 1);
    Ok(())
}

#[test]
fn only_changed_elements_travel() {
    let mut sea = Sea::new(1);
    let ship = sea.launch("A", None);
    sea.rt[ship].cargo = (0..5000).collect();
    sea.rt[ship].holds = (0..200).map(|key| (key, (vec![key; 20], [key].into()))).collect();
    assert!(sea.traffic(20) > 10_000);
    let idle = sea.traffic(20);
    sea.rt[ship].cargo[4000] = 7;
    sea.rt[ship].holds.remove(&3);
    sea.rt[ship].holds.entry(9).or_default().0[5] = 1;
    let changed = sea.traffic(20);
    assert!(changed < idle + 60, "{changed} beside {idle}");
    let copy = sea.peers[0].get("A");
    assert_eq!((&copy.cargo, &copy.holds), (&sea.rt[ship].cargo, &sea.rt[ship].holds));
}

#[test]
fn references_follow_their_targets_in_and_out_of_range() -> Result<()> {
    let mut sea = Sea::new(1);
    let (own, far, asleep) =
        (sea.launch("Own", Some(0)), sea.launch("Faraway", None), sea.launch("Asleep", None));
    (sea.rt[own].prey, sea.rt[own].fleet) = (Some(far), vec![far, own]);
    for ship in [far, asleep] {
        sea.rt[ship].replication.relevancy = Relevancy::Distance;
        sea.rt[ship].transform.translation.x = 200.0;
    }
    sea.rt[asleep].replication.dormant = true;
    for (x, frames, is_there) in
        [(0.0, 10, false), (100.0, 10, true), (0.0, 90, true), (0.0, 30, false), (100.0, 10, true)]
    {
        sea.rt[own].transform.translation.x = x;
        sea.rt[asleep].sails += 1;
        sea.run(frames);
        let peer = &sea.peers[0];
        let (far, own) = (peer.ship("Faraway"), peer.ship("Own"));
        assert_eq!((far.is_some(), peer.get("Own").prey), (is_there, far));
        assert_eq!(peer.get("Own").fleet, far.into_iter().chain(own).collect::<Vec<_>>());
        assert_eq!(peer.ship("Asleep").is_some(), has_text(peer, "Faraway"));
    }
    assert_eq!(sea.peers[0].get("Asleep").sails, 5);
    Ok(())
}

#[test]
fn relevancy_can_follow_the_owner_chain_or_a_rule() -> Result<()> {
    let mut sea = Sea::new(2);
    let (flagship, boat, ghost) =
        (sea.launch("Flagship", Some(0)), sea.launch("Boat", None), sea.launch("Ghost", None));
    let rope = sea.rt.spawn_actor::<Actor>(sea.world).owner(flagship).spawn()?;
    sea.rt[boat].owner = Some(rope);
    (sea.rt[boat].replication.relevancy, sea.rt[ghost].replication.relevancy) =
        (Relevancy::Owner, Relevancy::Custom);
    sea.server.set_relevancy(|rt, _, viewer| rt[viewer].has_tag("Seer"));
    sea.run(5);
    let sight = |sea: &Sea| {
        sea.peers
            .iter()
            .map(|peer| ["Boat", "Ghost"].map(|name| has_text(peer, name)))
            .collect::<Vec<_>>()
    };
    assert_eq!(sight(&sea), [[true, false], [false, false]]);
    let second = sea.server.controller(sea.peers[1].id).unwrap();
    sea.rt[rope].owner = Some(second.upcast());
    sea.rt[second].tags.push("Seer".into());
    sea.run(8);
    assert_eq!(sight(&sea), [[true, false], [true, true]]);
    Ok(())
}

#[test]
fn components_and_subobjects_come_and_go() -> Result<()> {
    let mut sea = Sea::new(1);
    let ship = sea.launch("A", None);
    let mainsail = sea.rt[ship].mainsail.unwrap();
    sea.rt[mainsail].area = 5;
    sea.run(3);
    let (jib, hidden) = (
        sea.rt.add_component::<Sail>(ship).name("Jib").register()?,
        sea.rt.add_component::<Sail>(ship).register()?,
    );
    let book = sea.rt.object::<Logbook>().outer(ship).name("Book").build()?;
    (sea.rt[jib].area, sea.rt[hidden].replicates, sea.rt[book].pages, sea.rt[ship].chart) =
        (7, false, 9, Some(book.erase()));
    let parts = |sea: &mut Sea, peer: usize| {
        sea.run(8);
        let Peer { rt, .. } = &sea.peers[peer];
        let inners =
            rt.inners(sea.peers[peer].ship("A").unwrap()).filter(|&inner| rt.is_valid(inner));
        let number = |inner| {
            rt.get_property::<u32>(inner, "area")
                .or_else(|_| rt.get_property(inner, "pages"))
                .unwrap()
        };
        assert!(sea.peers[peer].get("A").components().iter().all(|&part| rt[part].is_registered()));
        inners.map(number).collect::<Vec<_>>()
    };
    assert_eq!(parts(&mut sea, 0), [5, 7, 9]);
    sea.rt.destroy_component(mainsail)?;
    sea.rt.mark_as_garbage(book)?;
    sea.join();
    assert_eq!([parts(&mut sea, 0), parts(&mut sea, 1)], [[7], [7]]);
    Ok(())
}

#[test]
fn a_subobject_can_move_between_actors() -> Result<()> {
    let mut sea = Sea::new(1);
    let ships = ["A", "B"].map(|name| (name, sea.launch(name, None)));
    let book = sea.rt.object::<Logbook>().outer(ships[0].1).name("Book").build()?;
    sea.rt[ships[0].1].chart = Some(book.erase());
    for (name, ship) in ships.into_iter().cycle().take(4) {
        sea.rt.set_outer(book, ship)?;
        sea.rt[book].pages += 1;
        sea.run(8);
        let (peer, copy) = (&sea.peers[0], sea.peers[0].get("A").chart.unwrap());
        assert_eq!(
            (peer.rt.outer(copy)?, peer.rt.get_property(copy, "pages")?),
            (peer.ship(name).map(Obj::erase), sea.rt[book].pages)
        );
    }
    Ok(())
}

#[test]
fn a_former_owner_learns_only_that() -> Result<()> {
    let mut sea = Sea::new(1);
    let (ship, controller) =
        (sea.launch("A", Some(0)), sea.server.controller(sea.peers[0].id).unwrap());
    sea.rt[ship].replication.relevancy = Relevancy::Owner;
    sea.run(3);
    sea.rt.unpossess(controller)?;
    sea.rt[ship].sails = 5;
    for expected in [(Role::SimulatedProxy, 0), (Role::AutonomousProxy, 5)] {
        sea.run(3);
        assert_eq!((sea.peers[0].get("A").role(), sea.peers[0].get("A").sails), expected);
        sea.rt.possess(controller, ship)?;
    }
    Ok(())
}

#[test]
fn resending_keeps_to_twice_the_bandwidth() {
    let mut sea = Sea::new(1);
    sea.lag = 10;
    for number in 0..300 {
        let ship = sea.launch(&format!("S{number}"), None);
        sea.rt[ship].cargo = vec![1; 1000];
    }
    assert!(sea.traffic(60) < (2 * 3 + 1) * (256 << 10));
}

#[test]
fn placed_actors_assets_and_levels_are_matched_by_path() -> Result<()> {
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    for (package, names) in [("/Game/Sea", ["Kept", "Sunk"]), ("/Game/Cove", ["Pirate", "Wreck"])] {
        let world = rt.create_world(package)?;
        names.into_iter().try_for_each(|name| {
            let ship = rt.spawn_actor::<Ship>(world).name(name).spawn()?;
            rt.add_component::<Sail>(ship).register().map(drop)
        })?;
        save(&mut rt, package);
    }
    asset::<Logbook>(&mut rt, "/Game/Charts", "North");
    save(&mut rt, "/Game/Charts");
    let mut sea = Sea::with(content, 1, |_| {});
    let before = sea.peers[0].ship("Kept");
    let cove = sea.rt.stream_in(sea.world, "/Game/Cove")?;
    let [kept, sunk, pirate, wreck] = sea.rt.actors::<Ship>(sea.world)[..] else { panic!() };
    sea.rt[kept].chart = Some(sea.rt.load_object("/Game/Charts.North")?);
    sea.rt[kept].prey = sea.rt.find_inner(cove, "Pirate");
    [sunk, wreck].into_iter().try_for_each(|ship| sea.rt.destroy_actor(ship))?;
    sea.rt.destroy_component(sea.rt[pirate].components()[1])?;
    sea.launch("New", None);
    sea.run(3);
    sea.join();
    sea.run(5);
    sea.reconnect(0);
    sea.run(5);
    let names = |peer: &Peer| {
        roll_call(&peer.rt, peer.world)
            .into_iter()
            .filter(|name| !name.starts_with("Controller"))
            .collect::<Vec<_>>()
    };
    for peer in &sea.peers {
        assert_eq!(names(peer), ["Kept", "New", "Pirate"]);
        assert_eq!(
            (peer.get("Kept").chart, peer.get("Kept").prey),
            (peer.rt.find_object("/Game/Charts.North"), peer.ship("Pirate"))
        );
        assert!(peer.get("Kept").chart.is_some());
        assert_eq!(["Kept", "Pirate"].map(|name| peer.get(name).components().len()), [2, 1]);
    }
    assert_eq!(sea.peers[1].ship("Kept"), before);
    sea.rt.stream_out(cove)?;
    sea.run(3);
    assert_eq!(
        (names(&sea.peers[0]), sea.peers[0].rt[sea.peers[0].world].levels().len()),
        (vec!["Kept".into(), "New".into()], 1)
    );
    Ok(())
}

#[test]
fn a_narrow_connection_favours_priority_and_starves_nobody() {
    let mut sea = Sea::with(MemoryFolder::new(), 1, |settings| settings.bandwidth = 2000);
    let ships: Vec<_> = (0..40).map(|number| sea.launch(&format!("S{number}"), None)).collect();
    (sea.rt[ships[0]].replication.priority, sea.rt[ships[1]].replication.priority) = (20.0, 0.1);
    (sea.rt[ships[2]].replication.priority, sea.rt[ships[2]].replication.interval) = (20.0, 2.0);
    sea.run(100);
    let (mut updates, mut bytes) = ([0; 4], 0);
    for _ in 0..200 {
        ships.iter().for_each(|&ship| sea.rt[ship].transform.translation += 1.0);
        let places = |sea: &Sea| {
            [0, 1, 2, 3].map(|number| sea.peers[0].get(&format!("S{number}")).transform.translation)
        };
        let before = places(&sea);
        bytes += sea.traffic(1);
        (0..4).for_each(|number| {
            updates[number] += usize::from(places(&sea)[number] != before[number])
        });
    }
    let [urgent, idle, slow, usual] = updates;
    assert!(urgent > usual * 3 && usual > idle && idle >= 2 && slow == 5, "{updates:?}");
    assert!((20_000..26_000).contains(&bytes), "{bytes}");
}

#[test]
fn the_handshake_compares_only_what_is_replicated() -> Result<()> {
    let define = |rt: &mut Runtime, fields: Vec<Field>| {
        rt.define_class(fields.into_iter().fold(
            ClassBuilder::new("/Game/Raft.Raft_C", rt.class::<Ship>()),
            ClassBuilder::property,
        ))
    };
    let logs = |default: u32| {
        Field::with_default("logs", default)
            .with_flags(PropertyFlags::REPLICATED | PropertyFlags::CONFIG)
    };
    let mut sea = Sea::new(0);
    let class = define(&mut sea.rt, vec![Field::with_default("cost", 1.0), logs(4)])?;
    sea.rt.spawn_actor::<Ship>(sea.world).class(class).name("Raft").spawn()?;
    sea.launch("A", None);
    for fields in [
        Some(vec![logs(9), Field::with_default("paint", true)]),
        None,
        Some(vec![logs(4).with_meta(Meta::Quantize(2.0))]),
    ] {
        let mut rt = runtime();
        fields.map(|fields| define(&mut rt, fields)).transpose()?;
        let world = playing(&mut rt);
        sea.join_with(rt, world);
    }
    assert_mentions(warnings_during(|| sea.run(5)).concat(), &["Raft_C", "left out"]);
    assert_eq!(sea.peers[0].rt.get_property::<u32>(sea.peers[0].ship("Raft").unwrap(), "logs")?, 4);
    assert!(sea.peers[1].ship("Raft").is_none() && sea.peers[1].ship("A").is_some());
    assert_mentions(
        sea.peers[2].failure.as_ref().unwrap(),
        &["/Game/Raft.Raft_C", "other replicated"],
    );
    Ok(())
}

#[test]
fn a_class_in_a_package_keeps_its_network_specifiers() -> Result<()> {
    let mut sea = Sea::new(1);
    let draught = Field::with_default("draught", 1.3_f32)
        .with_flags(PropertyFlags::REPLICATED)
        .with_meta(Meta::Quantize(0.5));
    let class = sea.rt.define_class(
        ClassBuilder::new("/Game/Hulk.Hulk_C", sea.rt.class::<Ship>()).property(draught),
    )?;
    save(&mut sea.rt, "/Game/Hulk");
    sea.rt.spawn_actor::<Ship>(sea.world).class(class).name("Hulk").spawn()?;
    sea.run(3);
    assert_eq!(
        sea.peers[0].rt.get_property::<f32>(sea.peers[0].ship("Hulk").unwrap(), "draught")?,
        1.5
    );
    Ok(())
}

#[cfg(feature = "script")]
#[test]
fn a_blueprint_is_loaded_by_the_client_and_replicates() -> Result<()> {
    let text = "extends Ship;
        #[replicated_using = on_oars] var oars: i32;
        var before: i32 = -1;
        fn on_oars(old: i32) { this.before = old; }
        #[server, reliable] fn row(more: i32) { this.oars += more; }";
    let mut sea = Sea::new(1);
    sea.content.insert("Galley.ubp", text.as_bytes());
    let class = sea.rt.load_class("/Game/Galley")?;
    let galley = sea.rt.spawn_actor::<Ship>(sea.world).class(class).name("G").spawn()?;
    sea.rt.possess(sea.server.controller(sea.peers[0].id).unwrap(), galley)?;
    for expected in [("3", "0"), ("6", "3")] {
        sea.run(3);
        let copy = sea.peers[0].ship("G").unwrap();
        sea.peers[0].rt.call_by_name(copy, "row", &[3.into()])?;
        sea.run(4);
        let rt = &sea.peers[0].rt;
        assert_eq!((&*rt.export_text(copy, "oars")?, &*rt.export_text(copy, "before")?), expected);
        // A reload that moves the property.
        sea.content
            .insert("Galley.ubp", text.replace("Ship;", "Ship; var mast: String;").as_bytes());
        [&mut sea.rt, &mut sea.peers[0].rt]
            .into_iter()
            .try_for_each(|rt| rt.reload_blueprints().map(drop))?;
    }
    Ok(())
}

#[test]
fn a_placed_actor_that_the_server_has_renamed_is_the_clients_own() -> Result<()> {
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    let world = rt.create_world("/Game/Sea")?;
    ["Ark", "Bark"]
        .iter()
        .try_for_each(|&name| rt.spawn_actor::<Ship>(world).name(name).spawn().map(drop))?;
    save(&mut rt, "/Game/Sea");
    let mut sea = Sea::with(content, 1, |_| {});
    let [ark, bark] = ["Ark", "Bark"]
        .map(|name| sea.rt.find_inner::<Ship>(sea.rt[sea.world].persistent_level(), name).unwrap());
    for (ship, name) in [(ark, "Aside"), (bark, "Ark"), (ark, "Bark")] {
        sea.rt.rename(ship, name)?;
    }
    (sea.rt[ark].hull, sea.rt[ark].prey) = (7, Some(bark));
    sea.join();
    sea.run(10);
    for peer in &sea.peers {
        assert_eq!(peer.rt.actors::<Ship>(peer.world).len(), 2);
        assert_eq!((peer.get("Ark").hull, peer.get("Ark").prey), (7, peer.ship("Bark")));
    }
    Ok(())
}
