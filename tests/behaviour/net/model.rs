//! Random play on a network that loses three packets in ten, and doubles, delays and reorders the rest.

use crate::net::support::*;
use fastrand::Rng;
use std::collections::BTreeMap;

/// Each ship's replicated state, by the number that it was launched with.
fn state(
    rt: &Runtime,
    world: Obj<World>,
    is_seen: impl Fn(&Ship) -> bool,
) -> BTreeMap<u32, String> {
    let number = |ship: &Obj<Ship>| {
        rt.get(*ship).filter(|own| rt.is_valid(*ship) && is_seen(own)).map(|own| own.launched)
    };
    let describe = |ship: Obj<Ship>| {
        let own = &rt[ship];
        let mut sails: Vec<_> = own
            .components()
            .iter()
            .filter_map(|&part| rt.cast::<Sail>(part))
            .map(|sail| rt[sail].area)
            .collect();
        sails.sort_unstable();
        let references = (
            own.prey.as_ref().and_then(number),
            own.fleet.iter().filter_map(number).collect::<Vec<_>>(),
        );
        Some((
            number(&ship)?,
            format!(
                "{:?}",
                (own.hull, &own.cargo, &own.holds, own.transform.translation, sails, references)
            ),
        ))
    };
    rt.actors::<Ship>(world).into_iter().filter_map(describe).collect()
}

fn meddle(
    sea: &mut Sea,
    rng: &mut Rng,
    ships: &mut Vec<Obj<Ship>>,
    launched: &mut u32,
) -> Result<()> {
    if ships.len() < 3 || rng.u8(..12) == 0 {
        *launched += 1;
        ships.push(sea.launch(&format!("S{launched}"), None));
        sea.rt[ships[ships.len() - 1]].launched = *launched;
        return Ok(());
    }
    let (position, other, rt) =
        (rng.usize(..ships.len()), ships[rng.usize(..ships.len())], &mut sea.rt);
    let (ship, key) = (ships[position], rng.u8(..40));
    match rng.u8(..18) {
        0 => rt.destroy_actor(ships.swap_remove(position))?,
        1 => rt[ship].hull = rng.i32(..),
        2 => rt[ship].cargo.resize(rng.usize(..8) * if key == 0 { 100 } else { 1 }, rng.u32(..)),
        3 => rt[ship].cargo.iter_mut().step_by(rng.usize(1..4)).for_each(|bale| *bale ^= 1),
        4 => rt[ship].holds.entry(key % 5).or_default().0.resize(rng.usize(..4), key),
        5 => {
            rt[ship].holds.entry(key % 5).or_default().1 =
                (0..rng.u8(..30)).map(|_| rng.u8(..60)).collect()
        }
        6 => _ = rt[ship].holds.remove(&(key % 5)),
        7 => rt[ship].prey = rng.bool().then_some(other),
        8 => rt[ship].fleet.insert(0, other),
        9 => rt[ship].transform.translation.x = rng.f32() * 300.0,
        10 => {
            rt[ship].replication.relevancy =
                [Relevancy::Always, Relevancy::Distance][rng.usize(..2)]
        }
        11 => rt[ship].replication.interval = rng.f32() / 2.0,
        12 => _ = rt.add_component::<Sail>(ship).register()?,
        13 | 14 => {
            match rng.choice(rt[ship].components()).and_then(|&part| rt.cast::<Sail>(part)) {
                Some(sail) if rng.bool() => rt[sail].area = rng.u32(..),
                sail => sail.map_or(Ok(()), |sail| rt.destroy_component(sail))?,
            }
        }
        15 => rt[ship].replication.enabled = Some(key > 10),
        16 => _ = rt.collect_garbage()?,
        _ => _ = sea.peers[usize::from(key) % 2].rt.collect_garbage()?,
    }
    Ok(())
}

#[test]
fn every_client_converges_and_reliable_calls_arrive_once_and_in_order() -> Result<()> {
    for seed in 0..8 {
        let mut sea = Sea::with(MemoryFolder::new(), 2, |settings| {
            settings.irrelevant_lifetime = std::time::Duration::from_millis(500);
            settings.bandwidth = if seed % 2 == 0 { 4000 } else { 100_000 };
        });
        let (flagship, mut rng, mut ships, mut launched) =
            (sea.launch("Flagship", Some(0)), Rng::with_seed(seed), Vec::new(), 0);
        sea.run(3);
        let copy = sea.peers[0].ship("Flagship").unwrap();
        sea.weather = Some(rng.fork());
        for frame in 0..300 {
            (0..rng.u8(..8))
                .try_for_each(|_| meddle(&mut sea, &mut rng, &mut ships, &mut launched))?;
            copy.command(frame, &mut sea.peers[0].rt)?;
            flagship.report(frame, &mut sea.rt)?;
            match frame {
                100 => sea.join(),
                200 => sea.reconnect(1),
                _ => sea.run(1),
            }
        }
        sea.run(150);
        let in_order: Vec<_> = (0..300).collect();
        assert_eq!(
            (&sea.rt[flagship].heard, &sea.peers[0].rt[copy].heard),
            (&in_order, &in_order),
            "seed {seed}"
        );
        let expected = state(&sea.rt, sea.world, |ship| {
            let is_near = ship.replication.relevancy == Relevancy::Always
                || ship.transform.translation.x <= 150.0;
            is_near && ship.replication.enabled != Some(false)
        });
        assert!(expected.len() > 3);
        for peer in &sea.peers {
            assert!(peer.failure.is_none(), "seed {seed}: {:?}", peer.failure);
            let own = state(&peer.rt, peer.world, |_| true);
            expected.keys().chain(own.keys()).for_each(|ship| {
                assert_eq!(own.get(ship), expected.get(ship), "seed {seed}, ship {ship}")
            });
        }
    }
    Ok(())
}
