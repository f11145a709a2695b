//! Serves two players on this machine. It prints a token for each, to give to `tag_client`.

mod shared;

use shared::{FRAME, Runner};
use std::time::Duration;
use uobject::Result;
use uobject::net::{PrivateKey, ServerEvent, UdpServer};
use uobject::prelude::*;

/// A class that no client has.
#[derive(UClass)]
struct Referee {
    #[uclass(base)]
    actor: Actor,
    #[uproperty]
    departures: u32,
}

fn main() -> Result<()> {
    let (mut rt, key) = (Runtime::new()?, PrivateKey::generate());
    let world = rt.create_world("/Game/Yard")?;
    rt.begin_play(world)?;
    let referee = rt.spawn_actor::<Referee>(world).spawn()?;
    let mut server = UdpServer::secure(&mut rt, world, ([127, 0, 0, 1], 0).into(), None, &key)?;
    for player in 1..=2 {
        let token = key.token(player, server.address()?, Duration::from_secs(300))?.to_bytes();
        println!("{}", token.iter().map(|byte| format!("{byte:02x}")).collect::<String>());
    }

    while rt[referee].departures < 2 {
        rt.tick_world(world, FRAME.as_secs_f32())?;
        for event in server.tick(&mut rt, FRAME.as_secs_f32())? {
            match event {
                ServerEvent::Connected(_, controller) => {
                    let runner = rt.spawn_actor::<Runner>(world).spawn()?;
                    rt.possess(controller, runner)?;
                }
                ServerEvent::Disconnected(_, reason) => {
                    println!("{reason}");
                    rt[referee].departures += 1;
                }
                _ => {}
            }
        }
        for connection in server.connections().collect::<Vec<_>>() {
            let pawn = server.controller(connection).and_then(|controller| rt[controller].pawn());
            if pawn
                .and_then(|pawn| rt.cast::<Runner>(pawn))
                .is_some_and(|runner| rt[runner].is_done)
            {
                server.disconnect(connection, "well run");
            }
        }
        std::thread::sleep(FRAME);
    }
    // Time for the last disconnect message to go out.
    while server.connections().next().is_some() {
        server.tick(&mut rt, FRAME.as_secs_f32())?;
    }
    Ok(())
}
