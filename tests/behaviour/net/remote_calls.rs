//! Where calls run, and what ends a connection.

use crate::net::support::*;
use renet::{ChannelConfig, ConnectionConfig, RenetClient, SendType};

#[test]
fn each_call_runs_where_its_kind_and_its_owner_say() -> Result<()> {
    let mut sea = Sea::new(2);
    let (ship, unowned) = (sea.launch("A", Some(0)), sea.launch("B", None));
    // In the tick in which it is spawned.
    ship.command(1, &mut sea.rt)?;
    ship.report(2, &mut sea.rt)?;
    ship.signal(3, &mut sea.rt)?;
    unowned.report(4, &mut sea.rt)?;
    sea.run(3);
    for (peer, base) in sea.peers.iter_mut().zip([10, 20]) {
        let copy = peer.ship("A").unwrap();
        copy.command(base + 1, &mut peer.rt)?;
        copy.report(base + 2, &mut peer.rt)?;
        copy.signal(base + 3, &mut peer.rt)?;
        copy.aim(peer.ship("B"), base.to_string(), &mut peer.rt)?;
        peer.rt[copy].sails = 99;
    }
    sea.run(3);
    assert_eq!([&sea.rt[ship].heard, &sea.rt[unowned].heard], [&[1, 3, 11][..], &[4]]);
    assert_eq!(
        [&sea.peers[0].get("A").heard, &sea.peers[1].get("A").heard],
        [&[2, 3, 12, 13][..], &[3, 22, 23]]
    );
    assert_eq!(
        (sea.rt[ship].prey, &*sea.rt[ship].secret, sea.rt[ship].sails),
        (Some(unowned), "10", 0)
    );
    take_log();
    ship.splash(unowned, &mut sea.rt)?;
    sea.run(3);
    assert_eq!(
        take_log(),
        ["splash Authority true", "splash AutonomousProxy true", "splash SimulatedProxy true"]
    );
    Ok(())
}

#[test]
fn a_call_arrives_before_its_actor_goes_and_not_after_it_changes_hands() -> Result<()> {
    let mut sea = Sea::new(1);
    let ship = sea.launch("A", Some(0));
    sea.run(3);
    let copy = sea.peers[0].ship("A").unwrap();
    copy.command(1, &mut sea.peers[0].rt)?;
    sea.rt[ship].owner = None;
    sea.run(3);
    assert_eq!((sea.rt[ship].heard.len(), sea.reasons.len()), (0, 0));
    ship.signal(2, &mut sea.rt)?;
    sea.rt.destroy_actor(ship)?;
    sea.rt.collect_garbage()?;
    sea.peers[0].rt[copy]
        .on_destroyed
        .bind(move |rt, _| log(format!("heard {:?}", rt[copy].heard)));
    sea.run(3);
    assert_eq!(logged("heard"), ["heard [2]"]);
    Ok(())
}

/// The packets of an unreliable message that no honest client would send.
fn forged(message: &[u8]) -> Vec<Vec<u8>> {
    let channels = vec![ChannelConfig {
        channel_id: 0,
        max_memory_usage_bytes: 1 << 20,
        send_type: SendType::Unreliable,
    }];
    let mut link = RenetClient::new(ConnectionConfig {
        client_channels_config: channels,
        ..ConnectionConfig::default()
    });
    link.send_message(0, [&[100], message].concat());
    link.get_packets_to_send()
}

#[test]
fn a_client_that_misbehaves_is_told_why_and_the_others_play_on() {
    type Misdeed = fn(&mut Sea, Obj<Ship>);
    fn send(sea: &mut Sea, packets: Vec<Vec<u8>>) {
        packets.iter().for_each(|packet| sea.server.receive(sea.peers[0].id, packet));
    }
    // The two controllers are 2 and 3, and the ship is 4. Its functions are in the order of their names.
    let misdeeds: [(Misdeed, &str); 9] = [
        (
            |sea, ship| ship.command(666, &mut sea.peers[0].rt).unwrap(),
            "`command` failed its validation",
        ),
        (
            |sea, ship| {
                let rt = &mut sea.peers[0].rt;
                let settings = rt.default_object::<uobject::net::NetSettings>();
                rt[settings].max_call_size *= 10;
                ship.aim(None, "x".repeat(20_000), rt).unwrap()
            },
            "a call of 200",
        ),
        (
            |sea, ship| (0..3000).for_each(|_| ship.command(1, &mut sea.peers[0].rt).unwrap()),
            "1000 calls in a second",
        ),
        (|sea, _| send(sea, vec![forged(&[1]).concat(); 10_000]), "bytes in a second"),
        (|sea, _| send(sea, vec![vec![0xff; 40]]), "malformed"),
        (|sea, _| send(sea, vec![vec![0; 2000]]), "2000 bytes"),
        (|sea, _| send(sea, forged(&[2, 4, 5, 1, 1])), "`signal` is not for a client"),
        (|sea, _| send(sea, forged(&[2, 4, 0, 3, 0, 9, 1])), "ends too soon"),
        (|sea, _| sea.server.disconnect(sea.peers[0].id, "mutiny"), "mutiny"),
    ];
    for (misdeed, cause) in misdeeds {
        let mut sea = Sea::new(2);
        let ship = sea.launch("A", Some(0));
        sea.run(3);
        let copy = sea.peers[0].ship("A").unwrap();
        misdeed(&mut sea, copy);
        sea.run(20);
        assert_eq!(sea.reasons.len(), 1, "{cause}");
        assert_mentions(&sea.reasons[0], &[cause]);
        assert_mentions(sea.peers[0].failure.as_ref().unwrap(), &[cause]);
        sea.rt[ship].sails = 2;
        sea.run(2);
        assert_eq!(
            (sea.peers[1].get("A").sails, sea.rt[ship].owner, sea.server.connections().count()),
            (2, None, 1)
        );
    }
}

#[test]
fn neither_lag_nor_a_hitch_makes_an_honest_client_a_flooder() -> Result<()> {
    let mut sea = Sea::new(1);
    let ship = sea.launch("A", Some(0));
    sea.run(3);
    let copy = sea.peers[0].ship("A").unwrap();
    sea.lag = 8;
    (0..12).try_for_each(|_| copy.load("x".repeat(15_000), &mut sea.peers[0].rt))?;
    sea.run(200);
    let Peer { rt, client, id, .. } = &mut sea.peers[0];
    for _ in 0..100 {
        (0..25).try_for_each(|_| copy.aim(None, "x".repeat(130), rt))?;
        client.tick(rt, FRAME)?;
        client.packets().iter().for_each(|packet| sea.server.receive(*id, packet));
    }
    let events = sea.server.tick(&mut sea.rt, 100.0 * FRAME)?;
    assert!(events.is_empty() && sea.reasons.is_empty(), "{events:?} {:?}", sea.reasons);
    assert_eq!(sea.rt[ship].heard, [15_000; 12]);
    Ok(())
}

#[test]
fn unreliable_calls_starve_no_actor() -> Result<()> {
    let mut sea = Sea::new(1);
    let ship = sea.launch("A", None);
    for _ in 0..60 {
        (0..20).try_for_each(|_| ship.shout("x".repeat(1000), &mut sea.rt))?;
        sea.rt[ship].sails += 1;
        sea.run(1);
    }
    assert_eq!(sea.peers[0].get("A").sails, 59);
    Ok(())
}

#[test]
fn a_new_controller_and_a_dying_component_can_call() -> Result<()> {
    #[derive(UClass)]
    struct Captain(#[uclass(base)] Controller);

    #[umethods]
    impl Captain {
        #[ufunction(client, reliable)]
        fn greet(&self) {
            log(format!("greet {:?}", self.role()));
        }
    }

    #[umethods]
    impl ActorHooks for Captain {
        fn begin_play(mut this: This<Self>) -> Result<()> {
            if this.has_authority() { this.handle().greet(this.rt_mut()) } else { Ok(()) }
        }
    }

    let mut sea = Sea::new(0);
    sea.server.set_controller_class(&sea.rt, sea.rt.class::<Captain>())?;
    let ship = sea.launch("A", None);
    sea.join();
    sea.run(4);
    assert_eq!(
        (logged("greet"), sea.peers[0].get("A").born_as),
        (vec!["greet AutonomousProxy".into()], Role::SimulatedProxy)
    );
    let sail = sea.rt[ship].mainsail.unwrap();
    sail.tear(&mut sea.rt)?;
    sea.rt.destroy_component(sail)?;
    sea.run(4);
    assert_eq!((logged("tear").len(), sea.peers[0].get("A").components().len()), (2, 0));
    Ok(())
}

#[test]
fn a_stalled_or_silent_client_is_let_go() -> Result<()> {
    let mut sea = Sea::with(MemoryFolder::new(), 2, |settings| {
        settings.timeout = std::time::Duration::from_secs(1)
    });
    let ship = sea.launch("A", None);
    sea.peers.pop();
    sea.server.connect();
    sea.run(25);
    assert_mentions(format!("{:?}", std::mem::take(&mut sea.reasons)), &["silent", "no greeting"]);
    sea.peers[0].is_deaf = true;
    let hoard = uobject::Function::new("hoard", |_| Ok(().into()))
        .with_parameter(Field::new("text", Type::of::<String>()));
    let hoard =
        hoard.with_flags(uobject::FunctionFlags::MULTICAST | uobject::FunctionFlags::RELIABLE);
    let class = sea.rt.define_class(
        ClassBuilder::new("/Game/Barge.Barge_C", sea.rt.class_of(ship)?.id()).function(hoard),
    )?;
    let barge = sea.rt.spawn_actor::<Ship>(sea.world).class(class).spawn()?;
    for _ in 0..8 {
        sea.rt.call_by_name(barge, "hoard", &["x".repeat(1 << 20).into()])?;
        sea.run(1);
    }
    assert_mentions(&sea.reasons[0], &["stalled"]);
    Ok(())
}
