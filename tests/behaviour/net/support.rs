//! Replicated classes, and a server with clients on a network in memory.

pub use crate::world::support::*;
use std::collections::{BTreeMap, BTreeSet};
pub use uobject::net::{Client, ConnectionId, NetSettings, Server, ServerEvent};
pub use uobject::world::{Relevancy, Role};

pub const FRAME: f32 = 0.05;

#[derive(UClass)]
pub struct Sail {
    #[uclass(base)]
    pub base: SceneComponent,
    #[uproperty(replicated)]
    pub area: u32,
}

#[umethods]
impl Sail {
    #[ufunction(multicast, reliable)]
    pub fn tear(&self) {
        log("tear");
    }
}

#[derive(UClass)]
pub struct Logbook {
    #[uproperty(replicated)]
    pub pages: u32,
}

#[derive(UClass)]
#[uclass(blueprintable)]
pub struct Ship {
    #[uclass(base)]
    pub base: Pawn,
    #[uproperty(replicated_using = on_hull, default = 100)]
    pub hull: i32,
    #[uproperty(replicated)]
    pub sails: u32,
    #[uproperty(replicated, quantize = 0.25)]
    pub heading: Vec3,
    #[uproperty(replicated, default = vec![1, 2, 3])]
    pub cargo: Vec<u32>,
    #[uproperty(replicated)]
    pub holds: BTreeMap<u8, (Vec<u8>, BTreeSet<u8>)>,
    #[uproperty(replicated)]
    pub prey: Option<Obj<Ship>>,
    #[uproperty(replicated)]
    pub fleet: Vec<Obj<Ship>>,
    #[uproperty(replicated)]
    pub chart: Option<Obj>,
    #[uproperty(initial_only)]
    pub launched: u32,
    #[uproperty(owner_only)]
    pub orders: String,
    #[uproperty(skip_owner)]
    pub rumour: u32,
    #[uproperty(replicated_if = is_damaged)]
    pub leak: u32,
    #[uproperty]
    pub secret: String,
    #[uproperty]
    pub mainsail: Option<Obj<Sail>>,
    /// The numbers of the calls that have run on it here.
    pub heard: Vec<u32>,
    pub born_as: Role,
}

#[umethods]
impl Lifecycle for Ship {
    fn construct(init: &mut ObjectInitializer<Self>) -> Result<()> {
        init.mainsail = Some(init.create_default_subobject("Mainsail")?);
        Ok(())
    }
}

#[umethods]
impl ActorHooks for Ship {
    fn post_actor_created(mut this: This<Self>) -> Result<()> {
        this.born_as = this.role();
        Ok(())
    }

    fn begin_play(this: This<Self>) -> Result<()> {
        log(format!("begin {:?} {}", this.role(), this.hull));
        Ok(())
    }
}

#[umethods]
impl Ship {
    #[ufunction]
    fn on_hull(&mut self, before: i32) {
        log(format!("hull {before} {} with {} sails", self.hull, self.sails));
    }

    #[ufunction]
    fn is_damaged(&self) -> bool {
        self.hull < 50
    }

    #[ufunction]
    fn is_lawful(&self, number: u32) -> bool {
        number != 666
    }

    #[ufunction(server, reliable, validate = is_lawful)]
    pub fn command(&mut self, number: u32) {
        self.heard.push(number);
    }

    #[ufunction(server, unreliable)]
    pub fn aim(&mut self, prey: Option<Obj<Ship>>, note: String) {
        (self.prey, self.secret) = (prey, note);
    }

    #[ufunction(server, reliable)]
    pub fn load(&mut self, goods: String) {
        self.heard.push(goods.len() as u32);
    }

    #[ufunction(multicast)]
    pub fn shout(&self, _words: String) {}

    #[ufunction(client, reliable)]
    pub fn report(&mut self, number: u32) {
        self.heard.push(number);
    }

    #[ufunction(multicast, reliable)]
    pub fn signal(&mut self, number: u32) {
        self.heard.push(number);
    }

    #[ufunction(multicast)]
    pub fn splash(&self, by: Obj<Ship>) {
        log(format!("splash {:?} {}", self.role(), Some(by) == self.prey));
    }
}

pub struct Peer {
    pub rt: Runtime,
    pub world: Obj<World>,
    pub client: Client,
    pub id: ConnectionId,
    pub failure: Option<uobject::Error>,
    /// All that the server has sent to it.
    pub received: Vec<u8>,
    /// Whether the server's packets vanish.
    pub is_deaf: bool,
}

impl Peer {
    pub fn ship(&self, name: &str) -> Option<Obj<Ship>> {
        self.rt
            .actors::<Ship>(self.world)
            .into_iter()
            .find(|&ship| self.rt.name(ship).unwrap() == name)
    }

    pub fn get(&self, name: &str) -> &Ship {
        &self.rt
            [self.ship(name).unwrap_or_else(|| panic!("there is no `{name}`: {:?}", self.failure))]
    }
}

pub struct Sea {
    pub content: MemoryFolder,
    pub rt: Runtime,
    pub world: Obj<World>,
    pub server: Server,
    pub peers: Vec<Peer>,
    /// Why each connection has ended.
    pub reasons: Vec<uobject::Error>,
    /// With this, packets are lost, doubled and delayed.
    pub weather: Option<fastrand::Rng>,
    /// The frames that each packet takes without weather.
    pub lag: u8,
    /// The server's world does not tick.
    pub is_paused: bool,
    /// Each with the frames that it still takes, its connection, and whether it is for the server.
    afloat: Vec<(u8, ConnectionId, bool, Vec<u8>)>,
}

fn open(content: &MemoryFolder) -> (Runtime, Obj<World>) {
    let mut rt = mounted(content);
    let world = rt.load_world("/Game/Sea").or_else(|_| rt.create_world("/Game/Sea")).unwrap();
    rt.begin_play(world).unwrap();
    (rt, world)
}

impl Sea {
    pub fn new(clients: usize) -> Self {
        Self::with(MemoryFolder::new(), clients, |_| {})
    }

    pub fn with(
        content: MemoryFolder,
        clients: usize,
        configure: impl FnOnce(&mut NetSettings),
    ) -> Self {
        let (mut rt, world) = open(&content);
        let settings = rt.default_object();
        configure(&mut rt[settings]);
        let server = Server::new(&mut rt, world).unwrap();
        let mut sea = Self {
            content,
            rt,
            world,
            server,
            peers: vec![],
            reasons: vec![],
            weather: None,
            lag: 0,
            is_paused: false,
            afloat: vec![],
        };
        (0..clients).for_each(|_| sea.join());
        sea.run(4);
        sea
    }

    pub fn join(&mut self) {
        let (rt, world) = open(&self.content);
        self.join_with(rt, world);
    }

    pub fn join_with(&mut self, mut rt: Runtime, world: Obj<World>) {
        let client = Client::new(&mut rt, world).unwrap();
        self.peers.push(Peer {
            rt,
            world,
            client,
            id: self.server.connect(),
            failure: None,
            received: vec![],
            is_deaf: false,
        });
    }

    /// Gives a client's world a new connection, as the last of the peers.
    pub fn reconnect(&mut self, peer: usize) {
        let Peer { rt, world, client, id, .. } = self.peers.remove(peer);
        drop(client);
        self.server.disconnect(id, "gone");
        self.join_with(rt, world);
    }

    pub fn launch(&mut self, name: &str, owner: Option<usize>) -> Obj<Ship> {
        let ship = self.rt.spawn_actor(self.world).name(name).spawn().unwrap();
        owner.inspect(|&owner| {
            self.rt.possess(self.server.controller(self.peers[owner].id).unwrap(), ship).unwrap()
        });
        ship
    }

    pub fn run(&mut self, frames: usize) {
        (0..frames).for_each(|_| self.frame());
    }

    /// The bytes that the first client gets in so many frames.
    pub fn traffic(&mut self, frames: usize) -> usize {
        let before = self.peers[0].received.len();
        self.run(frames);
        self.peers[0].received.len() - before
    }

    fn frame(&mut self) {
        if !self.is_paused {
            self.rt.tick_world(self.world, FRAME).unwrap();
        }
        for event in self.server.tick(&mut self.rt, FRAME).unwrap() {
            self.reasons.extend(if let ServerEvent::Disconnected(_, reason) = event {
                Some(reason)
            } else {
                None
            });
        }
        let mut sent = Vec::new();
        for peer in &mut self.peers {
            peer.failure = peer.client.tick(&mut peer.rt, FRAME).err();
            peer.rt.tick_world(peer.world, FRAME).unwrap();
            sent.extend(peer.client.packets().into_iter().map(|packet| (peer.id, true, packet)));
            sent.extend(
                self.server.packets(peer.id).into_iter().map(|packet| (peer.id, false, packet)),
            );
        }
        for (id, is_up, packet) in sent {
            let copies = self
                .weather
                .as_mut()
                .map_or(1, |rng| [0, 0, 0, 1, 1, 1, 1, 1, 2, 2][rng.usize(..10)]);
            for _ in 0..copies {
                self.afloat.push((
                    self.weather.as_mut().map_or(self.lag, |rng| rng.u8(..6)),
                    id,
                    is_up,
                    packet.clone(),
                ));
            }
        }
        self.weather.iter_mut().for_each(|rng| rng.shuffle(&mut self.afloat));
        for (_, id, is_up, packet) in self.afloat.extract_if(.., |packet| packet.0 == 0) {
            match self.peers.iter_mut().find(|peer| peer.id == id && !peer.is_deaf) {
                _ if is_up => self.server.receive(id, &packet),
                Some(peer) => {
                    peer.client.receive(&packet);
                    peer.received.extend(packet);
                }
                None => {}
            }
        }
        self.afloat.iter_mut().for_each(|packet| packet.0 -= 1);
    }
}
