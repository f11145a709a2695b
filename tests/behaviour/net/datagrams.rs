//! What comes from outside: damaged datagrams, forged packets, other maps, and sizes past the limits.

use super::support::*;
use std::net::{SocketAddr, UdpSocket};
use std::time::Duration;
use uobject::net::{PrivateKey, UdpClient, UdpServer};

fn run_until_in(
    server: &mut (Runtime, UdpServer),
    client: &mut UdpClient,
    rt: &mut Runtime,
) -> Result<()> {
    while client.controller().is_none() {
        std::thread::sleep(Duration::from_millis(10));
        server.1.tick(&mut server.0, 0.01).and_then(|_| client.tick(rt, 0.01))?;
    }
    Ok(())
}

#[test]
fn a_token_connects_again_and_no_datagram_disturbs_its_server() -> Result<()> {
    let (mut host, mut guest, key) = (runtime(), runtime(), PrivateKey::generate());
    let (world, copy) = (playing(&mut host), playing(&mut guest));
    let server = UdpServer::secure(&mut host, world, ([127, 0, 0, 1], 0).into(), None, &key)?;
    let (address, mut server) = (server.address()?, (host, server));

    let token = key.token(1, address, Duration::from_secs(300))?;
    let stranger = UdpSocket::bind(SocketAddr::from(([127, 0, 0, 1], 0)))?;
    let mut rng = fastrand::Rng::with_seed(1);
    for token in
        [token.clone(), token.clone(), uobject::net::ConnectToken::from_bytes(&token.to_bytes())?]
    {
        let mut client = UdpClient::secure(&mut guest, copy, token)?;
        run_until_in(&mut server, &mut client, &mut guest)?;
        for prefix in 0..=255 {
            let rest = std::iter::repeat_with(|| [255, rng.u8(..)][usize::from(prefix % 3 == 0)])
                .take(usize::from(prefix) % 40);
            stranger.send_to(&std::iter::once(prefix).chain(rest).collect::<Vec<u8>>(), address)?;
            assert!(server.1.tick(&mut server.0, 0.0)?.is_empty());
        }
    }
    Ok(())
}

#[test]
fn no_forged_slice_panics() -> Result<()> {
    let mut sea = Sea::new(0);
    for seed in 0..600 {
        let (id, mut rng) = (sea.server.connect(), fastrand::Rng::with_seed(seed));
        for sequence in 0..12 {
            let (kind, count) = (rng.u8(2..4), rng.u8(1..4));
            let index = rng.u8(..count + u8::from(seed % 9 == 0));
            let size: u16 = if index + 1 == count { rng.u16(1..=1200) } else { 1200 };
            let head = [kind, sequence, u8::from(kind == 2), rng.u8(..2), index, count];
            sea.server.receive(
                id,
                &[&head[..], &(size | 0x4000).to_be_bytes(), &vec![7; size.into()]].concat(),
            );
        }
        sea.run(1);
    }
    sea.run(300);
    assert_eq!(sea.reasons.len(), 600);
    Ok(())
}

#[test]
fn a_client_with_another_map_or_version_is_told_so() -> Result<()> {
    let content = MemoryFolder::new();
    let author = |package: &str, content: &MemoryFolder, ships: usize| {
        let mut rt = mounted(content);
        let world = rt.create_world(package)?;
        (0..ships).try_for_each(|_| rt.spawn_actor::<Ship>(world).spawn().map(drop))?;
        rt.save_package(rt.package(world)?).map(drop)
    };
    author("/Game/Sea", &content, 1)?;
    for (package, cause) in [
        ("/Game/Lake", "the server plays `/Game/Sea`"),
        ("/Game/Sea", "another version of `/Game/Sea`"),
    ] {
        let (mut sea, own) = (Sea::with(content.clone(), 0, |_| {}), MemoryFolder::new());
        author(package, &own, 2)?;
        let mut rt = mounted(&own);
        let world = rt.load_world(package)?;
        rt.begin_play(world)?;
        sea.join_with(rt, world);
        sea.run(5);
        assert_mentions(sea.peers[0].failure.as_ref().unwrap(), &[cause]);
    }
    Ok(())
}

#[test]
fn what_is_too_large_is_an_error_that_disconnects_nobody() -> Result<()> {
    let mut sea = Sea::new(1);
    let (own, huge) = (sea.launch("Own", Some(0)), sea.launch("Huge", None));
    sea.rt[huge].cargo = vec![u32::MAX; 500_000];
    assert_fails(sea.server.tick(&mut sea.rt, FRAME), ErrorKind::LimitExceeded, &["Huge"]);
    sea.run(4);
    (sea.rt[huge].hull, sea.rt[own].hull) = (1, 2);
    sea.run(2);
    assert_eq!(sea.peers[0].get("Own").hull, 2);
    let copy = sea.peers[0].ship("Own").unwrap();
    assert_fails(
        copy.load("x".repeat(20_000), &mut sea.peers[0].rt),
        ErrorKind::LimitExceeded,
        &["load", "max_call_size"],
    );
    assert_fails(own.shout("x".repeat(2 << 20), &mut sea.rt), ErrorKind::LimitExceeded, &["shout"]);
    copy.load("x".into(), &mut sea.peers[0].rt)?;
    sea.rt[huge].cargo.clear();
    sea.run(4);
    assert_eq!(
        (&sea.rt[own].heard[..], sea.peers[0].ship("Huge").is_some(), sea.reasons.len()),
        (&[1][..], true, 0)
    );
    Ok(())
}
