//! A server with many actors and clients, in memory. Only the server is timed.

use crate::measure::Target::{Faster, Within};
use crate::measure::{Bench, Unit, time};
use std::cell::RefCell;

const ACTORS: usize = 10_000;
const CLIENTS: usize = 32;
const TICKS: usize = 10;
const PEER: &str = "bevy_replicon";

/// The same actors move for both, another tenth in each tick.
fn moves(actor: usize, tick: usize) -> bool {
    (actor + tick).is_multiple_of(10)
}

trait Game {
    /// Moves the actors, and gives the server's seconds and the bytes that it has sent.
    fn tick(&mut self, number: Option<usize>) -> (f64, usize);
    /// The sum of the last client's positions.
    fn distance(&mut self) -> f64;
}

mod ours {
    use super::*;
    use uobject::net::{Client, ConnectionId, NetSettings, Server};
    use uobject::prelude::*;

    const FRAME: f32 = 1.0 / 60.0;

    #[derive(UClass)]
    struct Walker {
        #[uclass(base)]
        actor: Actor,
        #[uproperty(replicated, default = 100.0)]
        health: f32,
    }

    pub struct Ours {
        rt: Runtime,
        server: Server,
        actors: Vec<Obj<Walker>>,
        clients: Vec<(ConnectionId, Runtime, Client)>,
    }

    fn world() -> (Runtime, Obj<World>) {
        let mut rt = Runtime::new().unwrap();
        let (world, settings) =
            (rt.create_world("/Game/Field").unwrap(), rt.default_object::<NetSettings>());
        rt[settings].bandwidth = u32::MAX;
        (rt, world)
    }

    pub fn new(count: usize) -> Ours {
        let (mut rt, own) = world();
        let actors = (0..count).map(|_| rt.spawn_actor(own).spawn().unwrap()).collect();
        let mut server = Server::new(&mut rt, own).unwrap();
        let client = |_| {
            let (mut rt, world) = world();
            let client = Client::new(&mut rt, world).unwrap();
            (server.connect(), rt, client)
        };
        Ours { clients: (0..CLIENTS).map(client).collect(), rt, server, actors }
    }

    impl Game for Ours {
        fn tick(&mut self, number: Option<usize>) -> (f64, usize) {
            let Self { rt, server, actors, clients } = self;
            for (_, &actor) in actors
                .iter()
                .enumerate()
                .filter(|(actor, _)| number.is_some_and(|tick| moves(*actor, tick)))
            {
                rt[actor].transform.translation += 1.0;
            }
            let incoming: Vec<_> =
                clients.iter_mut().map(|(id, _, client)| (*id, client.packets())).collect();
            let (elapsed, outgoing) = time(|| {
                incoming.iter().for_each(|(id, packets)| {
                    packets.iter().for_each(|packet| server.receive(*id, packet))
                });
                server.tick(rt, FRAME).unwrap();
                incoming.iter().map(|(id, _)| server.packets(*id)).collect::<Vec<_>>()
            });
            for ((_, rt, client), packets) in clients.iter_mut().zip(&outgoing) {
                packets.iter().for_each(|packet| client.receive(packet));
                client.tick(rt, FRAME).unwrap();
            }
            (elapsed, outgoing.iter().flatten().map(Vec::len).sum())
        }

        fn distance(&mut self) -> f64 {
            self.clients[CLIENTS - 1]
                .1
                .iter::<Walker>()
                .map(|(_, walker)| f64::from(walker.transform.translation.x))
                .sum()
        }
    }
}

mod theirs {
    // Bevy's derives name the `bevy_ecs` of the manifest, which is newer than Replicon's.
    use super::*;
    use bevy::ecs as bevy_ecs;
    use bevy::prelude::*;
    use bevy_replicon::prelude::*;
    use bevy_replicon::test_app::{ServerTestAppExt, TestClientEntity};
    use serde::{Deserialize, Serialize};

    #[derive(Component, Serialize, Deserialize)]
    struct Position([f32; 3]);

    #[derive(Component, Serialize, Deserialize)]
    struct Health(f32);

    pub struct Theirs {
        server: App,
        actors: Vec<Entity>,
        clients: Vec<App>,
    }

    fn app() -> App {
        let mut app = App::new();
        app.add_plugins((
            MinimalPlugins,
            bevy::state::app::StatesPlugin,
            RepliconPlugins.set(ServerPlugin::new(PostUpdate)),
        ));
        app.replicate::<Position>().replicate::<Health>().finish();
        app
    }

    pub fn new(count: usize) -> Theirs {
        let (mut server, mut clients) =
            (app(), Vec::from_iter(std::iter::repeat_with(app).take(CLIENTS)));
        clients.iter_mut().for_each(|client| server.connect_client(client));
        let actors = (0..count)
            .map(|_| server.world_mut().spawn((Replicated, Position([0.0; 3]), Health(100.0))).id())
            .collect();
        Theirs { server, actors, clients }
    }

    impl Game for Theirs {
        fn tick(&mut self, number: Option<usize>) -> (f64, usize) {
            let Self { server, actors, clients } = self;
            for (_, &actor) in actors
                .iter()
                .enumerate()
                .filter(|(actor, _)| number.is_some_and(|tick| moves(*actor, tick)))
            {
                server
                    .world_mut()
                    .get_mut::<Position>(actor)
                    .unwrap()
                    .0
                    .iter_mut()
                    .for_each(|axis| *axis += 1.0);
            }
            let (elapsed, ()) = time(|| server.update());
            let sent: Vec<_> =
                server.world_mut().resource_mut::<ServerMessages>().drain_sent().collect();
            for client in clients {
                let own = **client.world().resource::<TestClientEntity>();
                for (_, channel, message) in sent.iter().filter(|sent| sent.0 == own) {
                    client
                        .world_mut()
                        .resource_mut::<ClientMessages>()
                        .insert_received(*channel, message.clone());
                }
                client.update();
                server.exchange_with_client(client);
            }
            (elapsed, sent.iter().map(|sent| sent.2.len()).sum())
        }

        fn distance(&mut self) -> f64 {
            let world = self.clients[CLIENTS - 1].world_mut();
            world.query::<&Position>().iter(world).map(|position| f64::from(position.0[0])).sum()
        }
    }
}

/// The seconds of a tick, and its bytes for each client.
fn play(game: &RefCell<impl Game>, count: usize, is_moving: bool) -> (f64, f64) {
    let game = &mut *game.borrow_mut();
    let before = game.distance();
    let (seconds, bytes) = (0..TICKS)
        .map(|tick| game.tick(is_moving.then_some(tick)))
        .fold((0.0, 0), |sum, own| (sum.0 + own.0, sum.1 + own.1));
    assert_eq!(game.distance() - before, if is_moving { count as f64 } else { 0.0 });
    // Takes in the last acknowledgements.
    game.tick(None);
    (seconds / TICKS as f64, bytes as f64 / (TICKS * CLIENTS) as f64)
}

pub fn run(bench: &Bench) {
    let count = ACTORS * bench.scale;
    let (ours, theirs) = (RefCell::new(ours::new(count)), RefCell::new(theirs::new(count)));
    // Until every client has every actor.
    for _ in 0..bench.scale {
        play(&ours, count, false);
    }
    play(&theirs, count, false);
    let busy = || play(&ours, count, true);
    bench.compare(
        "net_tick",
        Unit::Milliseconds,
        Faster(2.0, PEER),
        &mut [("uobject", &mut || busy().0), (PEER, &mut || play(&theirs, count, true).0)],
    );
    bench.report(
        "net_bytes",
        Unit::Plain("bytes"),
        Within(1.0, PEER),
        &[("uobject", busy().1), (PEER, play(&theirs, count, true).1)],
    );
    bench.compare(
        "net_idle",
        Unit::Milliseconds,
        Faster(20.0, "moving"),
        &mut [("uobject", &mut || play(&ours, count, false).0), ("moving", &mut || busy().0)],
    );
}
