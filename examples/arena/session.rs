//! The server and its players, each with a runtime of its own.

use crate::fighters::{Enemy, Hero, HeroFunctions, nearest};
use std::net::SocketAddr;
use std::path::Path;
use uobject::Result;
use uobject::net::{ServerEvent, UdpClient, UdpServer};
use uobject::prelude::*;

/// The seconds of one tick.
pub const TICK: f32 = 1.0 / 60.0;

fn runtime() -> Result<Runtime> {
    let home = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/arena");
    Runtime::builder().mount("/Game", home.join("content")).config_dir(home.join("config")).build()
}

fn play(rt: &mut Runtime) -> Result<Obj<World>> {
    let world = rt.load_world("/Game/Arena")?;
    rt.begin_play(world).map(|()| world)
}

pub struct Host {
    pub rt: Runtime,
    pub server: UdpServer,
    world: Obj<World>,
    bots: Vec<Player>,
}

impl Host {
    pub fn new(address: SocketAddr, bots: usize, resume: Option<&Path>) -> Result<Self> {
        let mut rt = runtime()?;
        resume.map(|file| rt.load_game(file)).transpose()?;
        let world = play(&mut rt)?;
        let server = UdpServer::open(&mut rt, world, address)?;
        let mut host = Self { rt, server, world, bots: Vec::new() };
        host.bots = (0..bots).map(|_| host.join()).collect::<Result<_>>()?;
        Ok(host)
    }

    /// A player on this machine.
    pub fn join(&self) -> Result<Player> {
        let mut address = self.server.address()?;
        if address.ip().is_unspecified() {
            address.set_ip([127, 0, 0, 1].into());
        }
        Player::join(address)
    }

    pub fn save(&mut self, file: &Path) -> Result<()> {
        self.rt.save_game(file, &SaveHeader::new("Arena")).map(drop)
    }

    pub fn tick(&mut self) -> Result<()> {
        let rt = &mut self.rt;
        rt.tick_world(self.world, TICK)?;
        for event in self.server.tick(rt, TICK)? {
            match event {
                ServerEvent::Connected(_, controller) => {
                    // A resumed game's heroes, and those whose players have left, are taken first.
                    let free = rt
                        .iter::<Hero>()
                        .find(|(_, hero)| hero.controller().is_none())
                        .map(|(hero, _)| hero);
                    let hero =
                        free.map_or_else(|| rt.spawn_actor::<Hero>(self.world).spawn(), Ok)?;
                    rt.possess(controller, hero)?;
                }
                ServerEvent::Disconnected(_, reason) => eprintln!("a player has left: {reason}"),
                _ => {}
            }
        }
        self.bots.iter_mut().enumerate().try_for_each(|(index, bot)| {
            let (heading, aim) = bot.think(index);
            bot.tick(heading, aim)
        })
    }
}

pub struct Player {
    pub rt: Runtime,
    client: UdpClient,
    world: Obj<World>,
}

impl Player {
    pub fn join(server: SocketAddr) -> Result<Self> {
        let mut rt = runtime()?;
        let world = rt.load_world("/Game/Arena")?;
        // The client comes first, so that no actor begins play with authority.
        let client = UdpClient::open(&mut rt, world, server)?;
        rt.begin_play(world)?;
        Ok(Self { rt, client, world })
    }

    pub fn hero(&self) -> Option<Obj<Hero>> {
        self.rt.cast(self.rt.get(self.client.controller()?)?.pawn()?)
    }

    pub fn tick(&mut self, heading: Vec3, aim: Vec3) -> Result<()> {
        self.hero().map(|hero| hero.steer(heading, aim, &mut self.rt)).transpose()?;
        self.client.tick(&mut self.rt, TICK)?;
        self.rt.tick_world(self.world, TICK)
    }

    /// A bot circles the nearest enemy at its own distance, and fires.
    fn think(&self, index: usize) -> (Vec3, Vec3) {
        let way = self
            .hero()
            .and_then(|hero| nearest::<Enemy>(&self.rt, self.rt[hero].transform.translation));
        let Some((_, way)) = way else { return Default::default() };
        let (ahead, turn) =
            (way.normalize_or_zero(), if index.is_multiple_of(2) { 0.6 } else { -0.6 });
        (
            ahead * (way.length() - 5.0 - index as f32).clamp(-1.0, 1.0)
                + ahead.cross(Vec3::Z) * turn,
            way,
        )
    }
}
