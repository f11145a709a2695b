//! Prediction, interpolation and the server's time, with delay, jitter and loss.

use crate::net::support::*;

const TICK: f32 = 1.0 / 60.0;

#[derive(UClass)]
struct Sprinter {
    #[uclass(base)]
    base: Pawn,
    #[uproperty(replicated)]
    pace: f32,
    fresh_steps: u32,
}

#[umethods]
impl Sprinter {
    #[ufunction(server, predicted)]
    fn sprint(&mut self, direction: Vec3, seconds: f32) {
        self.pace = (self.pace + 20.0 * seconds).min(6.0);
        let step = direction * self.pace * seconds;
        self.transform.translation += step;
        self.fresh_steps += u32::from(!self.is_replaying());
    }
}

/// A runner's client and a spectator's, 200 ms from the server and back, with 40 ms of jitter and 5% loss.
struct Race {
    sea: Sea,
    rng: fastrand::Rng,
    afloat: Vec<(u32, usize, bool, Vec<u8>)>,
    runner: Obj<Sprinter>,
}

impl Race {
    fn new(seed: u64) -> Result<Self> {
        let mut sea = Sea::new(0);
        sea.run(100);
        (0..2).for_each(|_| sea.join());
        sea.run(4);
        let runner = sea.rt.spawn_actor::<Sprinter>(sea.world).spawn()?;
        sea.rt.possess(sea.server.controller(sea.peers[0].id).unwrap(), runner)?;
        let mut race =
            Self { sea, rng: fastrand::Rng::with_seed(seed), afloat: Vec::new(), runner };
        (0..180).try_for_each(|_| race.frame(None))?;
        Ok(race)
    }

    fn on(&self, peer: usize) -> (&Runtime, Obj<Sprinter>) {
        let peer = &self.sea.peers[peer];
        (&peer.rt, peer.rt.actors(peer.world)[0])
    }

    fn at(&self, peer: usize) -> Vec3 {
        let (rt, runner) = self.on(peer);
        rt[runner].transform.translation
    }

    fn drawn(&self, peer: usize) -> Vec3 {
        let (rt, runner) = self.on(peer);
        rt.drawn_transform(runner).unwrap().translation
    }

    fn frame(&mut self, direction: Option<Vec3>) -> Result<()> {
        if let Some(direction) = direction {
            self.on(0).1.sprint(direction, TICK, &mut self.sea.peers[0].rt)?;
        }
        let Self { sea, rng, afloat, .. } = self;
        sea.rt.tick_world(sea.world, TICK)?;
        sea.server.tick(&mut sea.rt, TICK)?;
        for (number, peer) in sea.peers.iter_mut().enumerate() {
            peer.client.tick(&mut peer.rt, TICK)?;
            peer.rt.tick_world(peer.world, TICK)?;
            for (is_up, packets) in
                [(true, peer.client.packets()), (false, sea.server.packets(peer.id))]
            {
                afloat.extend(packets.into_iter().filter_map(|it| {
                    (rng.f32() >= 0.05).then(|| (rng.u32(5..=7), number, is_up, it))
                }));
            }
        }
        afloat.iter_mut().for_each(|it| it.0 -= 1);
        for (_, number, is_up, packet) in afloat.extract_if(.., |it| it.0 == 0) {
            if is_up {
                sea.server.receive(sea.peers[number].id, &packet)
            } else {
                sea.peers[number].client.receive(&packet)
            }
        }
        Ok(())
    }
}

#[test]
fn an_undisturbed_pawn_moves_at_once_and_is_never_corrected() -> Result<()> {
    for seed in 0..4 {
        let mut race = Race::new(seed)?;
        let mut alone = (0.0, Vec3::ZERO);
        for frame in 0..600 {
            let direction = [Vec3::X, Vec3::Z, -Vec3::X][frame / 37 % 3];
            race.frame(Some(direction))?;
            alone.0 = f32::min(alone.0 + 20.0 * TICK, 6.0);
            alone.1 += direction * alone.0 * TICK;
            assert_eq!(
                (race.at(0), race.drawn(0)),
                (alone.1, alone.1),
                "seed {seed}, frame {frame}"
            );
        }
        (0..120).try_for_each(|_| race.frame(None))?;
        assert_eq!(
            [race.sea.rt[race.runner].transform.translation, race.at(0), race.at(1), race.drawn(1)],
            [alone.1; 4]
        );
        let (rt, own) = race.on(0);
        assert_eq!((race.sea.peers[0].client.corrections(), rt[own].fresh_steps), (0, 600));
    }
    Ok(())
}

#[test]
fn another_players_steady_run_is_drawn_in_even_steps() -> Result<()> {
    for seed in 0..8 {
        let mut race = Race::new(seed)?;
        (0..90).try_for_each(|_| race.frame(Some(Vec3::X)))?;
        let mut steps = Vec::new();
        for _ in 0..600 {
            let before = race.drawn(1).x;
            race.frame(Some(Vec3::X))?;
            steps.push(race.drawn(1).x - before);
            assert!(race.drawn(1).x <= race.at(1).x);
        }
        let mean = steps.iter().sum::<f32>() / 600.0;
        assert!((mean - 6.0 * TICK).abs() < 0.003, "{mean}");
        assert!(steps.iter().all(|it| (0.0..=mean * 2.0).contains(it)), "seed {seed}: {steps:?}");
    }
    Ok(())
}

#[test]
fn a_pushed_pawn_keeps_its_later_moves_and_is_drawn_without_a_jump() -> Result<()> {
    let mut race = Race::new(1)?;
    let mut longest = 0.0_f32;
    for frame in 0..240 {
        if frame == 100 {
            race.sea.rt[race.runner].transform.translation.y += 1.0;
        }
        let before = (race.at(0), race.drawn(0));
        race.frame(Some(Vec3::X))?;
        assert!(race.at(0).x > before.0.x);
        longest = longest.max(race.drawn(0).y - before.1.y);
    }
    assert_eq!((race.drawn(0).y, race.sea.peers[0].client.corrections()), (1.0, 1));
    assert!(longest < 0.2, "{longest}");
    Ok(())
}

#[test]
fn a_client_cannot_move_for_longer_than_time_passes() -> Result<()> {
    let mut race = Race::new(1)?;
    for _ in 0..120 {
        race.on(0).1.sprint(Vec3::X, TICK * 3.0, &mut race.sea.peers[0].rt)?;
        race.frame(None)?;
    }
    let distance = race.sea.rt[race.runner].transform.translation.x;
    assert!((8.0..6.0 * 2.0 * 1.1).contains(&distance), "{distance}");
    Ok(())
}

#[test]
fn a_client_knows_the_servers_time_and_the_round_trip() -> Result<()> {
    let race = Race::new(2)?;
    let (sea, peer) = (&race.sea, &race.sea.peers[0]);
    let (own, servers) = (&peer.rt[peer.world], sea.rt[sea.world].time());
    assert!(
        (own.server_time() - servers).abs() < 0.04 && servers - own.time() > 4.0,
        "{} {servers}",
        own.server_time()
    );
    for round_trip in
        [peer.client.round_trip(), sea.rt[sea.server.controller(peer.id).unwrap()].round_trip()]
    {
        assert!((170..260).contains(&round_trip.as_millis()), "{round_trip:?}");
    }
    Ok(())
}
