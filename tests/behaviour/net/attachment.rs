//! Actors whose parents a client may lack, and objects that have no outer to travel with.

use super::support::*;

fn place(peer: &Peer, name: &str) -> Option<(f32, bool)> {
    let ship = peer.ship(name)?;
    Some((
        peer.rt.world_transform(ship).unwrap().translation.x,
        peer.rt.attach_parent(ship).is_some(),
    ))
}

#[test]
fn an_actor_on_an_unreplicated_parent_is_in_its_place() -> Result<()> {
    let mut sea = Sea::new(1);
    let wave = sea.rt.spawn_actor::<Actor>(sea.world).at(Vec3::X * 100.0).spawn()?;
    let (raft, dinghy) = (sea.launch("Raft", None), sea.launch("Dinghy", None));
    sea.rt[raft].transform.translation.x = 1.0;
    sea.rt.attach(raft, wave, Keep::Relative)?;
    let sail = sea.rt[dinghy].mainsail.unwrap();
    sea.rt.attach(sail, wave, Keep::Relative)?;
    for x in [100.0, 200.0] {
        sea.rt[wave].transform.translation.x = x;
        sea.run(2);
        let peer = &sea.peers[0];
        assert_eq!(place(peer, "Raft"), Some((x + 1.0, false)));
        assert_eq!(peer.rt.world_transform(peer.get("Dinghy").mainsail.unwrap())?.translation.x, x);
    }
    sea.rt[wave].replication.enabled = Some(true);
    sea.run(2);
    assert_eq!(place(&sea.peers[0], "Raft"), Some((201.0, true)));
    sea.rt.destroy_actor(wave)?;
    sea.run(2);
    assert_eq!(place(&sea.peers[0], "Raft"), Some((201.0, false)));
    Ok(())
}

#[test]
fn relevancy_follows_attachment() -> Result<()> {
    let mut sea = Sea::new(3);
    let (carrier, rider) = (sea.launch("Carrier", Some(0)), sea.launch("Rider", Some(1)));
    let flag = sea.launch("Flag", None);
    (sea.rt[carrier].replication.relevancy, sea.rt[carrier].transform.translation.x) =
        (Relevancy::Owner, 50.0);
    sea.rt.attach(rider, carrier, Keep::Relative)?;
    sea.rt.attach(flag, rider, Keep::Relative)?;
    sea.run(3);
    let places = |sea: &Sea, name| Vec::from_iter(sea.peers.iter().map(|it| place(it, name)));
    assert_eq!(places(&sea, "Rider"), [Some((50.0, true)), Some((50.0, false)), None]);
    assert_eq!(places(&sea, "Flag"), [Some((50.0, true)), Some((50.0, true)), None]);
    sea.rt[carrier].replication.relevancy = Relevancy::Always;
    sea.run(3);
    assert_eq!([places(&sea, "Rider"), places(&sea, "Flag")], [[Some((50.0, true)); 3]; 2]);
    Ok(())
}

#[derive(UClass)]
struct Purser {
    #[uclass(base)]
    base: Pawn,
    #[uproperty(replicated)]
    books: Vec<Obj<Logbook>>,
    #[uproperty(owner_only)]
    diary: Option<Obj<Logbook>>,
}

#[test]
fn an_object_without_an_outer_goes_where_its_property_does() -> Result<()> {
    let mut sea = Sea::new(2);
    let (purser, book, diary) = (
        sea.rt.spawn_actor::<Purser>(sea.world).spawn()?,
        sea.rt.new_object::<Logbook>()?,
        sea.rt.new_object::<Logbook>()?,
    );
    (sea.rt[purser].books, sea.rt[purser].diary, sea.rt[diary].pages) =
        (vec![book], Some(diary), 9);
    let seen = |peer: &Peer| {
        let own = peer.rt.iter::<Purser>().next().unwrap().1;
        let pages = own.books.iter().chain(&own.diary).map(|&it| peer.rt[it].pages);
        (Vec::from_iter(pages), peer.rt.iter::<Logbook>().count())
    };
    for (owner, pages) in [(0, 1), (0, 2), (1, 3)] {
        sea.rt.possess(sea.server.controller(sea.peers[owner].id).unwrap(), purser)?;
        sea.rt[book].pages = pages;
        sea.run(3);
        assert_eq!(
            [owner, 1 - owner].map(|it| seen(&sea.peers[it])),
            [(vec![pages, 9], 2), (vec![pages], 1)]
        );
    }
    let heir = sea.rt.spawn_actor::<Purser>(sea.world).spawn()?;
    sea.rt[heir].books.push(book);
    sea.run(2);
    sea.rt.destroy_actor(purser)?;
    sea.run(8);
    assert_eq!(seen(&sea.peers[1]), (vec![3], 1));
    Ok(())
}
