//! Players and their pawns, through saves and loads.

use super::support::*;

#[test]
fn a_client_follows_a_load_and_keeps_its_pawn() -> Result<()> {
    let mut sea = Sea::new(1);
    let (ship, controller) =
        (sea.launch("Own", Some(0)), sea.server.controller(sea.peers[0].id).unwrap());
    let (saved, _) =
        sea.rt.save_game_to_bytes(&SaveHeader::new("Slot"), SaveOptions::new().strict())?;
    sea.rt.destroy_actor(ship)?;
    sea.launch("Later", Some(0));
    sea.run(4);
    sea.rt.load_game_from_bytes(&saved, LoadOptions::new())?;
    let events = sea.server.tick(&mut sea.rt, FRAME)?;
    assert!(
        matches!(events[..], [ServerEvent::GameLoaded(_, own)] if own == controller),
        "{events:?}"
    );
    sea.run(6);
    let peer = &sea.peers[0];
    assert_eq!((peer.get("Own").role(), peer.ship("Later")), (Role::AutonomousProxy, None));
    assert_eq!(
        peer.rt[peer.client.controller().unwrap()].pawn(),
        peer.ship("Own").map(Obj::upcast)
    );
    Ok(())
}

#[test]
fn a_saved_pawn_waits_for_its_player() -> Result<()> {
    let mut sea = Sea::new(2);
    for (peer, name) in ["ada", "Ada"].into_iter().enumerate() {
        sea.launch(&format!("Ship{peer}"), Some(peer));
        assert_eq!(
            sea.rt.identify_player(sea.server.controller(sea.peers[peer].id).unwrap(), name)?,
            None
        );
    }
    let (saved, _) =
        sea.rt.save_game_to_bytes(&SaveHeader::new("Slot"), SaveOptions::new().strict())?;

    let mut sea = Sea::new(0);
    assert!(sea.rt.load_game_from_bytes(&saved, LoadOptions::new())?.is_clean());
    sea.join();
    sea.run(4);
    let controller = sea.server.controller(sea.peers[0].id).unwrap();
    let pawn = sea.rt.identify_player(controller, "Ada")?.unwrap();
    sea.run(4);
    assert_eq!(sea.rt.name(pawn)?, "Ship1");
    assert_eq!(
        ["Ship0", "Ship1"].map(|it| sea.peers[0].get(it).role()),
        [Role::SimulatedProxy, Role::AutonomousProxy]
    );
    Ok(())
}
