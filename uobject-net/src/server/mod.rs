//! The side that has authority. It does no I/O.

mod connection;
mod ids;
mod incoming;
mod levels;
mod moves;
mod outbox;
mod parts;
mod replica;
mod replicas;
mod view;

use crate::calls::{self, Call, Mailbox, log_failure};
use crate::codec::ValueWriter;
use crate::link::checked_delta;
use crate::protocol::{Stamp, down};
use crate::wire::Put;
use crate::{Controller, NetSettings, RuntimePlayers, players};
use connection::Connection;
use replicas::Replicas;
use std::collections::BTreeMap;
use uobject_core::hooks::require_no_hook_running;
use uobject_core::views::{HeapMut, WriteCursor};
use uobject_core::{ClassId, Error, FunctionFlags, Guid, Obj, Result, Runtime, bail, error};
use uobject_world::support::{outlast_loads, travel_count};
use uobject_world::{Actor, Level, RuntimeWorlds, World};
use view::{Rule, View};

/// The seconds between two looks at what can change without a write.
const SWEEP: f64 = 0.2;

/// Names a connection. A server never gives one out twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConnectionId(u64);

/// What happened to a connection in a tick.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum ServerEvent {
    /// A client was accepted, and has this controller.
    Connected(ConnectionId, Obj<Controller>),
    /// A client has left or was turned away, for this reason. Its controller has been destroyed.
    Disconnected(ConnectionId, Error),
    /// A save game has replaced the world's actors. The client keeps this controller, which possesses
    /// the pawn that the save has for its player, if there is one.
    GameLoaded(ConnectionId, Obj<Controller>),
    /// The world has travelled to another map, and this client follows with its controller and all that it owns.
    Travelled(ConnectionId, Obj<Controller>),
}

#[derive(Clone, Copy, Default)]
struct Clock {
    now: Stamp,
    time: f64,
    is_sweep: bool,
}

impl Clock {
    /// The time as messages have it.
    fn units(self) -> u64 {
        (self.time * crate::protocol::CLOCK_RATE).round() as u64
    }
}

/// Replicates a world. It takes and gives packets: [`UdpServer`](crate::UdpServer) carries them.
pub struct Server {
    world: Obj<World>,
    /// The persistent level, which a load replaces.
    level: Obj<Level>,
    travels: u32,
    settings: NetSettings,
    controller_class: ClassId,
    rule: Box<Rule>,
    mailbox: Mailbox,
    cursor: WriteCursor,
    clock: Clock,
    replicas: Replicas,
    connections: BTreeMap<ConnectionId, Connection>,
    connections_made: u64,
    events: Vec<ServerEvent>,
    /// The actors that have been reported as too large.
    oversized: foldhash::HashSet<Obj<Actor>>,
}

impl Server {
    /// Starts to serve a world, which can have one server at a time.
    pub fn new(rt: &mut Runtime, world: Obj<World>) -> Result<Self> {
        let mailbox = calls::attach(rt, world, true)?;
        let mut replicas = Replicas::default();
        replicas.layouts.expire(rt);
        replicas.layouts.all(rt)?;
        replicas.new_objects.extend(rt.actors::<Actor>(world).into_iter().map(Obj::erase));
        Ok(Self {
            world,
            level: rt[world].persistent_level(),
            travels: travel_count(&rt[world]),
            settings: NetSettings::of(rt),
            controller_class: rt.class::<Controller>(),
            rule: Box::new(|_, _, _| false),
            mailbox,
            cursor: HeapMut(rt).new_write_cursor(false),
            clock: Clock::default(),
            replicas,
            connections: BTreeMap::new(),
            connections_made: 0,
            events: Vec::new(),
            oversized: Default::default(),
        })
    }

    /// Gives each new connection a controller of this subclass.
    pub fn set_controller_class(&mut self, rt: &Runtime, class: ClassId) -> Result<()> {
        uobject_core::SubclassOf::<Controller>::new(rt, class)
            .map(|_| self.controller_class = class)
    }

    /// Decides who gets an actor with `Relevancy::Custom`. It is asked when the actor is written, and
    /// five times a second. Without a rule, only the owner does.
    pub fn set_relevancy(
        &mut self,
        rule: impl Fn(&Runtime, Obj<Actor>, Obj<Controller>) -> bool + Send + Sync + 'static,
    ) {
        self.rule = Box::new(rule);
    }

    /// Opens a connection for a client that the transport has let in.
    pub fn connect(&mut self) -> ConnectionId {
        self.connections_made += 1;
        let id = ConnectionId(self.connections_made);
        let mut connection = Connection::new(&self.settings, self.clock.time);
        if self.connections.values().filter(|other| other.is_open()).count()
            >= self.settings.max_connections as usize
        {
            connection.note(Err(error!(LimitExceeded, "the server is full")));
        }
        self.connections.insert(id, connection);
        id
    }

    /// Ends a connection in the next tick, and tells its client why.
    pub fn disconnect(&mut self, connection: ConnectionId, reason: &str) {
        self.connections
            .entry(connection)
            .and_modify(|connection| connection.note(Err(error!(Other, "{reason}"))));
    }

    /// The connections, including those that are still being told why they end.
    pub fn connections(&self) -> impl Iterator<Item = ConnectionId> {
        self.connections.keys().copied()
    }

    /// The controller of a client that has been accepted.
    pub fn controller(&self, connection: ConnectionId) -> Option<Obj<Controller>> {
        Some(self.connections.get(&connection)?.view.as_ref()?.controller)
    }

    /// Takes a packet from a client. The next tick acts on it.
    pub fn receive(&mut self, connection: ConnectionId, packet: &[u8]) {
        if let Some(connection) =
            self.connections.get_mut(&connection).filter(|connection| connection.is_open())
        {
            let result = connection
                .meter
                .packet(&self.settings, packet.len())
                .map(|()| connection.link.receive(packet));
            connection.note(result);
        }
    }

    /// The packets for a client, each of at most 1300 bytes. Take them after every tick.
    pub fn packets(&mut self, connection: ConnectionId) -> Vec<Vec<u8>> {
        self.connections
            .get_mut(&connection)
            .map_or(Vec::new(), |connection| connection.link.packets())
    }

    /// Runs the clients' calls, and makes packets of what has changed. Call it after the world's tick.
    /// Nothing that a client does makes it fail. After an error about one actor, it can go on.
    pub fn tick(&mut self, rt: &mut Runtime, delta: f32) -> Result<Vec<ServerEvent>> {
        require_no_hook_running(rt, "a server cannot tick")?;
        let duration = checked_delta(delta)?;
        let Some(now) = self.clock.now.checked_add(1).filter(|&now| now < Stamp::MAX) else {
            bail!(LimitExceeded, "a server lasts for {} ticks", Stamp::MAX);
        };
        let time = self.clock.time + f64::from(delta);
        self.clock = Clock {
            now,
            time,
            is_sweep: (time / SWEEP).floor() > (self.clock.time / SWEEP).floor(),
        };

        self.follow_load(rt)?;
        // Taken out, so that the steps can use the rest of the server.
        let mut connections = std::mem::take(&mut self.connections);
        connections.retain(|&id, connection| {
            if connection.is_open() {
                let result = connection
                    .advance(&self.settings, duration)
                    .and_then(|()| self.listen(rt, id, connection));
                connection.note(result);
            }
            connection.is_open() || self.close(rt, id, connection)
        });
        self.connections = connections;
        rt.valid_view(self.world)?;
        self.replicas.called = self.mailbox.open().calls.iter().map(|call| call.object).collect();
        let scanned = self.replicas.scan(rt, self.world, &self.cursor, self.clock);
        self.send(rt);
        scanned.and_then(|()| self.report_oversized(rt)).map(|()| std::mem::take(&mut self.events))
    }

    /// Fails once for each actor that cannot be sent.
    fn report_oversized(&mut self, rt: &Runtime) -> Result<()> {
        let views = self.connections.values_mut().filter_map(|it| it.view.as_mut());
        let found: Vec<_> = views.flat_map(|it| it.oversized.drain(..)).collect();
        self.oversized.retain(|&it| rt.is_valid(it));
        found.into_iter().find(|it| self.oversized.insert(it.0)).map_or(Ok(()), |(actor, size)| {
            let most = crate::link::LARGEST_ACTOR;
            Err(rt.blame(
                actor.erase(),
                error!(
                    LimitExceeded,
                    "it is not sent, since it takes {size} bytes, and the most is {most}"
                ),
            ))
        })
    }

    fn follow_load(&mut self, rt: &mut Runtime) -> Result<()> {
        let level = rt.get(self.world).map_or(self.level, World::persistent_level);
        if std::mem::replace(&mut self.level, level) == level {
            return Ok(());
        }
        let has_travelled =
            std::mem::replace(&mut self.travels, travel_count(&rt[self.world])) != self.travels;
        for (&id, connection) in &self.connections {
            let Some(controller) =
                connection.view.as_ref().map(|it| it.controller).filter(|&it| rt.is_valid(it))
            else {
                continue;
            };
            // A load may have come in the same frame, so each looks for its pawn either way.
            let is_identified = rt[controller].is_identified;
            if rt[controller]
                .pawn()
                .is_none_or(|it| rt.get(it).is_none_or(|it| it.controller() != Some(controller)))
                || !has_travelled
            {
                players::release(rt, controller)?;
                rt.identify_player(controller, rt[controller].player().clone())?;
            }
            rt[controller].is_identified = is_identified;
            self.events.push(if has_travelled {
                ServerEvent::Travelled
            } else {
                ServerEvent::GameLoaded
            }(id, controller));
        }
        Ok(())
    }

    fn listen(
        &mut self,
        rt: &mut Runtime,
        id: ConnectionId,
        connection: &mut Connection,
    ) -> Result<()> {
        if connection.view.is_none()
            && connection.greet(rt, &mut self.replicas, &self.settings, self.clock)?
        {
            let controller = rt
                .spawn_actor::<Controller>(self.world)
                .class(self.controller_class)
                .transient()
                .deferred()?;
            outlast_loads(&mut rt[controller]);
            rt.identify_player(controller, Guid::random().to_string())?;
            rt[controller].is_identified = false;
            connection.view = Some(View::new(controller));
            connection.out.reliably(|out| {
                out.push(down::WELCOME);
                out.number(self.replicas.ids.of(controller.erase()));
            });
            self.mailbox.open().controllers.push(controller);
            // Only now, so that its hooks can call its client.
            rt.finish_spawning(controller)?;
            self.events.push(ServerEvent::Connected(id, controller));
        }
        if connection.view.as_ref().is_some_and(|view| !rt.is_valid(view.controller)) {
            bail!(Other, "the client's controller has been destroyed");
        }
        connection.listen(rt, &self.replicas, &self.settings, self.clock)
    }

    /// Says whether the connection lingers.
    fn close(&mut self, rt: &mut Runtime, id: ConnectionId, connection: &mut Connection) -> bool {
        if let Some(View { controller, .. }) = connection.view.take() {
            self.mailbox.open().controllers.retain(|&other| other != controller);
            if rt.is_valid(controller) {
                // Its `end_play` can still see the pawn.
                log_failure(rt.destroy_actor(controller));
                log_failure(players::release(rt, controller));
            }
        }
        let reason = connection.failure.clone().filter(|_| connection.farewells == 0);
        self.events.extend(reason.map(|reason| ServerEvent::Disconnected(id, reason)));
        connection.send_disconnect(&self.settings)
    }

    /// Calls come after their actors have appeared, and before they go.
    fn send(&mut self, rt: &Runtime) {
        let Self { world, clock, .. } = *self;
        let loading = uobject_world::support::loading_levels(rt, world);
        for connection in self.connections.values_mut() {
            connection.announce_time(rt[world].time() - clock.time);
            if let Some(view) = &mut connection.view {
                view.levels.announce_new(rt, world, &mut connection.out);
                view.review(rt, &mut self.replicas, &self.rule, clock);
                view.send(rt, &mut self.replicas, &mut connection.out, clock.now);
            }
        }
        let calls = std::mem::take(&mut self.mailbox.open().calls);
        calls.iter().for_each(|call| _ = self.send_call(rt, call));
        let irrelevant_before =
            clock.is_sweep.then_some(clock.time - self.settings.irrelevant_lifetime.as_secs_f64());
        for connection in self.connections.values_mut() {
            let Some(view) = &mut connection.view else { continue };
            view.remove(rt, &self.replicas, &mut connection.out, irrelevant_before);
            view.levels.announce_gone(rt, world, &mut connection.out);
            view.levels.announce_loading(&loading, &mut connection.out);
            let flushed = connection.out.flush(&mut connection.link, clock);
            connection.note(flushed);
        }
        self.replicas.bury(rt);
    }

    /// `None` if its object is not replicated.
    fn send_call(&mut self, rt: &Runtime, call: &Call) -> Option<()> {
        let (index, part) = self.replicas.find(call.object)?;
        let position =
            part.layout.functions.iter().position(|function| function.name == call.function)?;
        let (id, flags, mut named) = (part.id, part.layout.functions[position].flags, Vec::new());
        let mut id_of = |object| {
            named.push(object);
            Some(self.replicas.ids.of(object))
        };
        let bytes = ValueWriter { rt, id_of: &mut id_of }.call(id, position, &call.arguments);
        for Connection { view, out, .. } in self.connections.values_mut() {
            let Some(view) = view.as_mut().filter(|view| {
                flags.contains(FunctionFlags::MULTICAST) || Some(view.controller) == call.owner
            }) else {
                continue;
            };
            let mut introduce = |index| {
                self.replicas
                    .get(index)
                    .is_some_and(|replica| view.introduce(rt, index, replica, out, self.clock.now))
            };
            if !introduce(index) {
                continue;
            }
            named
                .iter()
                .filter_map(|&object| self.replicas.find(object))
                .for_each(|(index, _)| _ = introduce(index));
            match flags.contains(FunctionFlags::RELIABLE) {
                true => out.reliably(|out| out.extend([down::CALL].iter().chain(&bytes))),
                false => out.unreliable_call(&bytes),
            }
        }
        Some(())
    }
}

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Server")
            .field("world", &self.world)
            .field("connections", &self.connections.keys())
            .finish_non_exhaustive()
    }
}
