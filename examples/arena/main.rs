//! A small multiplayer game: heroes hold an arena against waves of scripted enemies.
//!
//! `cargo run --release --all-features --example arena -- --help`

mod fighters;
mod level;
mod session;
mod window;

use clap::Parser;
use session::{Host, Player};
use std::net::SocketAddr;
use std::path::PathBuf;
use uobject::Result;
use uobject::prelude::*;

/// Hosts a game with bots, or joins one.
#[derive(Parser)]
struct Options {
    /// Open no window: the bots play as fast as they can, or with --listen at the pace of a game
    #[arg(long)]
    headless: bool,
    /// Stop after this many ticks, each a sixtieth of a second
    #[arg(long, requires = "headless")]
    ticks: Option<u64>,
    /// How many bots play
    #[arg(long, default_value_t = 2)]
    bots: usize,
    /// Let other players in at this address, such as 0.0.0.0:7777
    #[arg(long)]
    listen: Option<SocketAddr>,
    /// Play on the host at this address
    #[arg(long, conflicts_with_all = ["headless", "listen", "resume", "save"])]
    join: Option<SocketAddr>,
    /// Go on from this save game
    #[arg(long)]
    resume: Option<PathBuf>,
    /// Where F5 saves, and a headless game when it ends
    #[arg(long)]
    save: Option<PathBuf>,
}

/// The memory of the whole process, on Linux.
fn resident_memory() -> Option<String> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    Some(format!(
        ", {} resident",
        status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?.trim()
    ))
}

fn run_headless(mut host: Host, options: &Options) -> Result<()> {
    let ticks = options.ticks.unwrap_or(u64::MAX);
    for tick in 1..=ticks {
        host.tick()?;
        if tick.is_multiple_of((ticks / 10).clamp(1, 100_000)) || tick == ticks {
            let (standing, objects) = (fighters::standing(&host.rt), host.rt.object_count());
            let freed = host.rt.last_collection().map_or(0, |cycle| cycle.destroyed);
            println!(
                "tick {tick}: {standing}, {objects} objects, {freed} freed by the last cycle{}",
                resident_memory().unwrap_or_default()
            );
        }
        if options.listen.is_some() {
            std::thread::sleep(std::time::Duration::from_secs_f32(session::TICK));
        }
    }
    options.save.as_ref().map_or(Ok(()), |file| host.save(file))
}

fn run(options: &Options) -> Result<()> {
    let save_file = options.save.clone().unwrap_or("arena.save".into());
    if let Some(address) = options.join {
        return window::open(None, Player::join(address)?, save_file);
    }
    let address = options.listen.unwrap_or(([127, 0, 0, 1], 0).into());
    let host = Host::new(address, options.bots, options.resume.as_deref())?;
    if options.headless {
        return run_headless(host, options);
    }
    let player = host.join()?;
    window::open(Some(host), player, save_file)
}

fn main() -> std::process::ExitCode {
    let outcome = run(&Options::parse()).inspect_err(|error| eprintln!("error: {error}"));
    u8::from(outcome.is_err()).into()
}

#[test]
fn the_bots_win_waves_and_a_resumed_game_goes_on() -> Result<()> {
    use fighters::{Enemy, Hero, standing};
    let (folder, address) = (tempfile::tempdir()?, ([127, 0, 0, 1], 0).into());
    let score = |host: &Host| host.rt.iter::<Hero>().map(|(_, hero)| hero.score).sum::<u32>();
    let enemies = |host: &Host| host.rt.iter::<Enemy>().count();
    let (mut host, file) = (Host::new(address, 2, None)?, folder.path().join("slot"));
    (0..1500).try_for_each(|_| host.tick())?;
    while enemies(&host) == 0 {
        host.tick()?;
    }
    assert!(score(&host) >= 7, "{}", standing(&host.rt));
    host.save(&file)?;

    let mut resumed = Host::new(address, 2, Some(&file))?;
    assert_eq!((score(&resumed), enemies(&resumed)), (score(&host), enemies(&host)));
    (0..600).try_for_each(|_| resumed.tick())?;
    assert!(score(&resumed) > score(&host), "{}", standing(&resumed.rt));
    assert_eq!(resumed.rt.iter::<Hero>().count(), 2);
    Ok(())
}
