//! Takes twenty steps, and waits until it has seen the other player's too.
//! Its argument is a token that `tag_server` has printed.

mod shared;

use shared::{FRAME, Runner, RunnerFunctions};
use uobject::net::{ConnectToken, UdpClient};
use uobject::prelude::*;
use uobject::{Error, Result};

const STEPS: u32 = 20;

fn token() -> Result<ConnectToken> {
    let text = std::env::args().nth(1).unwrap_or_default();
    let bytes = text
        .as_bytes()
        .chunks(2)
        .map(|pair| u8::from_str_radix(&String::from_utf8_lossy(pair), 16));
    ConnectToken::from_bytes(&bytes.collect::<Result<Vec<_>, _>>().map_err(Error::other)?)
}

fn main() -> Result<()> {
    let mut rt = Runtime::new()?;
    let world = rt.create_world("/Game/Yard")?;
    rt.begin_play(world)?;
    let (mut client, mut taken) = (UdpClient::secure(&mut rt, world, token()?)?, 0);
    let reason = loop {
        if let Err(reason) = client.tick(&mut rt, FRAME.as_secs_f32()) {
            break reason;
        }
        rt.tick_world(world, FRAME.as_secs_f32())?;
        let pawn = client.controller().and_then(|controller| rt[controller].pawn());
        let arrived = rt
            .actors::<Runner>(world)
            .into_iter()
            .filter(|&runner| rt[runner].steps == STEPS)
            .count();
        match pawn.and_then(|pawn| rt.cast::<Runner>(pawn)) {
            Some(runner) if taken < STEPS => {
                runner.step(Vec3::X * 0.5, &mut rt)?;
                taken += 1;
            }
            Some(runner) if arrived == 2 => runner.finish(&mut rt)?,
            _ => {}
        }
        std::thread::sleep(FRAME);
    };
    for runner in rt.actors::<Runner>(world) {
        println!("{} is at {}", rt.name(runner)?, rt[runner].transform.translation);
    }
    println!("{reason}");
    Ok(())
}
