//! One machine's part in a game: its player, its connections and its saves.

use crate::{Hero, HeroFunctions, Input, Journal, VILLAGE, places};
use std::net::SocketAddr;
use uobject::net::{ServerEvent, UdpClient, UdpServer};
use uobject::{Result, prelude::*};

const SECONDS_BETWEEN_AUTOSAVES: f32 = 10.0;

enum Link {
    Alone,
    Host(Box<UdpServer>),
    Guest(Box<UdpClient>),
}

pub struct Session {
    /// It stays the same through travel and loads.
    pub world: Obj<World>,
    link: Link,
    slots: SaveSlots,
    since_autosave: f32,
}

fn spawn_hero(rt: &mut Runtime, world: Obj<World>) -> Result<Obj<Hero>> {
    let at = places::arrival(rt, world) + Vec3::X * rt.actors::<Hero>(world).len() as f32;
    rt.spawn_actor::<Hero>(world).at(at).spawn()
}

/// Gives a guest the hero that they had before, or else a new one.
fn seat(rt: &mut Runtime, world: Obj<World>, controller: Obj<Controller>) -> Result<()> {
    let is_free = |name: &String| {
        rt.iter::<Controller>().all(|it| it.0 == controller || it.1.player() != name.as_str())
    };
    let name = (1..)
        .map(|number| format!("Guest {number}"))
        .find(is_free)
        .expect("there is no last number");
    if rt.identify_player(controller, name)?.is_none() {
        let hero = spawn_hero(rt, world)?;
        rt.possess(controller, hero)?;
    }
    Ok(())
}

impl Session {
    fn new(rt: &Runtime, world: Obj<World>, link: Link) -> Self {
        Self { world, link, slots: SaveSlots::new(rt, "Saves"), since_autosave: 0.0 }
    }

    /// Goes on from the newest save, or else starts a new game.
    pub fn start(rt: &mut Runtime) -> Result<Self> {
        let slots = SaveSlots::new(rt, "Saves");
        let world = if let Some(newest) = slots.list()?.into_iter().find_map(|it| it.header.ok()) {
            slots.load(rt, &newest.slot)?;
            rt.resume_world()?
        } else {
            let world = rt.load_world(VILLAGE)?;
            rt.begin_play(world)?;
            let hero = spawn_hero(rt, world)?;
            rt[hero].is_host = true;
            world
        };
        Ok(Self::new(rt, world, Link::Alone))
    }

    /// Lets guests join, and gives the address that it listens on.
    pub fn listen(&mut self, rt: &mut Runtime, address: SocketAddr) -> Result<SocketAddr> {
        let server = UdpServer::open(rt, self.world, address)?;
        let address = server.address();
        self.link = Link::Host(server.into());
        address
    }

    /// Joins another machine's game, on whichever map that is.
    pub fn join(rt: &mut Runtime, host: SocketAddr) -> Result<Self> {
        let world = rt.load_world(VILLAGE)?;
        let client = UdpClient::open(rt, world, host)?;
        Ok(Self::new(rt, world, Link::Guest(client.into())))
    }

    /// The hero of this machine's player.
    pub fn hero(&self, rt: &Runtime) -> Option<Obj<Hero>> {
        match &self.link {
            Link::Guest(client) => rt.cast(rt.get(client.controller()?)?.pawn()?),
            _ => rt.actors::<Hero>(self.world).into_iter().find(|&it| rt[it].is_host),
        }
    }

    /// Call it once a frame, before the world ticks.
    pub fn steer(&self, rt: &mut Runtime, input: Input, delta: f32) -> Result<()> {
        let Some(hero) = self.hero(rt) else { return Ok(()) };
        hero.walk(input.direction, delta, rt)?;
        if input.is_acting { hero.act(rt) } else { Ok(()) }
    }

    /// Call it once a frame, after the world has ticked.
    pub fn end_frame(&mut self, rt: &mut Runtime, delta: f32) -> Result<()> {
        match &mut self.link {
            Link::Alone => {}
            Link::Guest(client) => return client.tick(rt, delta),
            Link::Host(server) => {
                for event in server.tick(rt, delta)? {
                    if let ServerEvent::Connected(_, controller)
                    | ServerEvent::GameLoaded(_, controller) = event
                        && rt[controller].pawn().is_none()
                    {
                        seat(rt, self.world, controller)?;
                    }
                }
            }
        }
        self.since_autosave += delta;
        if self.since_autosave >= SECONDS_BETWEEN_AUTOSAVES {
            self.since_autosave = 0.0;
            self.slots.autosave(rt, &SaveHeader::new("Auto"))?;
        }
        Ok(())
    }

    /// Only the host has the game to save or load.
    pub fn is_guest(&self) -> bool {
        matches!(self.link, Link::Guest(_))
    }

    pub fn quick_save(&self, rt: &mut Runtime) -> Result<()> {
        self.slots.save(rt, &SaveHeader::new("Quick")).map(drop)
    }

    pub fn quick_load(&self, rt: &mut Runtime) -> Result<()> {
        self.slots.load(rt, "Quick").map(drop)
    }

    /// The lines that the player reads, in their language.
    pub fn status(&self, rt: &Runtime) -> Result<Vec<String>> {
        let (Some(hero), Some(journal)) = (self.hero(rt), Journal::of(rt, self.world)) else {
            return Ok(Vec::new());
        };
        let items: Vec<_> =
            rt[hero].items(rt).map(|it| rt.translate(&it.title).to_string()).collect();
        let line = Text::new(
            "Status",
            "Hero",
            "Health {health}, {count, plural, =0 {no items} one {# item: } other {# items: }}{items}",
        );
        let line = rt
            .format(&line)
            .with("health", rt[hero].health as u32)
            .with("count", items.len())
            .with("items", items.join(", "));
        Ok(vec![rt.translate(&journal.hint).to_string(), line.build()?])
    }
}
