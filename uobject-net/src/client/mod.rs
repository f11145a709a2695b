//! The side that follows. It does no I/O.

mod clock;
mod interpolation;
mod prediction;
mod proxies;
mod scene;

use crate::calls::Call;
use crate::codec::ValueWriter;
use crate::link::{
    DOWN_BACKLOG, HEARTBEAT, Link, RELIABLE, UNRELIABLE, UP_BACKLOG, Window, checked_delta,
};
use crate::protocol::{CLOCK_RATE, Stamp, VERSION, loose, up};
use crate::wire::{Put, Reader, malformed};
use crate::{Controller, NetSettings};
use scene::Scene;
use std::collections::BTreeMap;
use std::time::Duration;
use uobject_core::hooks::require_no_hook_running;
use uobject_core::{Error, FunctionFlags, Obj, Result, Runtime, bail};
use uobject_world::World;

/// The most bytes of unreliable messages that wait for a reliable one.
const MOST_EARLY: usize = 1 << 20;
const ACKNOWLEDGEMENTS_PER_MESSAGE: usize = 100;

/// An unreliable message that may have overtaken a reliable one which it builds on.
struct Early {
    kind: u8,
    stamp: Stamp,
    time: f64,
    required: u64,
    body: Vec<u8>,
}

/// Makes a world follow a server's. It takes and gives packets: [`UdpClient`](crate::UdpClient) carries them.
pub struct Client {
    scene: Scene,
    link: Link,
    timeout: Duration,
    window: Window,
    /// By their sequence numbers.
    early: BTreeMap<u64, Early>,
    reliable_count: u64,
    sequence: u64,
    /// The seconds since the last acknowledgement.
    quiet: f64,
    failure: Option<Error>,
}

impl Client {
    /// Starts a connection for a world, which travels to the server's map if it has another. The actors
    /// that an earlier connection has spawned in it are destroyed.
    pub fn new(rt: &mut Runtime, world: Obj<World>) -> Result<Self> {
        let mut scene = Scene::new(rt, world)?;
        let NetSettings { timeout, max_call_size, max_incoming_bytes, .. } = NetSettings::of(rt);
        // Well under what a server takes for a flood, however much has to be resent.
        let link = Link::new(
            UP_BACKLOG,
            DOWN_BACKLOG,
            u64::from(max_call_size) + (16 << 10),
            f64::from(max_incoming_bytes) * 0.75,
        );
        let (mut link, mut hello) = (link, vec![up::HELLO]);
        hello.number(VERSION);
        hello.extend(
            scene
                .layouts
                .all(rt)?
                .into_iter()
                .flat_map(|(path, signature, _)| [path, signature])
                .flat_map(u64::to_le_bytes),
        );
        link.send_reliably(hello)?;
        let (window, early) = Default::default();
        Ok(Self {
            scene,
            link,
            timeout,
            window,
            early,
            reliable_count: 0,
            sequence: 0,
            quiet: 0.0,
            failure: None,
        })
    }

    /// This client's controller, once the server has accepted it and sent that.
    pub fn controller(&self) -> Option<Obj<Controller>> {
        self.scene.proxies.object(self.scene.controller?).map(Obj::retype)
    }

    /// The time that a message takes to the server and back.
    pub fn round_trip(&self) -> Duration {
        Duration::try_from_secs_f64(self.link.channels.rtt()).unwrap_or_default()
    }

    /// How often the server has put the predicted pawn elsewhere than this client had.
    pub fn corrections(&self) -> u64 {
        self.scene.prediction.corrections
    }

    /// Takes a packet from the server. The next tick acts on it.
    pub fn receive(&mut self, packet: &[u8]) {
        if self.failure.is_none() {
            self.link.receive(packet);
        }
    }

    /// The packets for the server, each of at most 1300 bytes. Take them after every tick.
    pub fn packets(&mut self) -> Vec<Vec<u8>> {
        if self.failure.is_some() { Vec::new() } else { self.link.packets() }
    }

    /// Applies what has come, and makes packets of the calls for the server. Once the connection has
    /// ended, it always fails with the reason.
    pub fn tick(&mut self, rt: &mut Runtime, delta: f32) -> Result<()> {
        require_no_hook_running(rt, "a client cannot tick")?;
        let delta = checked_delta(delta)?;
        if self.failure.is_none() {
            self.failure = self.exchange(rt, delta).err();
        }
        self.failure.clone().map_or(Ok(()), |failure| {
            self.scene.mailbox.open().calls.clear();
            Err(failure)
        })
    }

    fn exchange(&mut self, rt: &mut Runtime, delta: Duration) -> Result<()> {
        self.link.advance(delta, self.timeout)?;
        self.scene.follow_redefinitions(rt)?;
        let delay = self.scene.settings.interpolation_delay.unwrap_or_default();
        self.scene.clock.advance(delta.as_secs_f64(), delay.as_secs_f64());
        // First, while the objects that they name still have their ids.
        self.send_calls(rt)?;
        while let Some(message) = self.link.next_message(RELIABLE) {
            self.reliable_count += 1;
            self.scene.read_reliable(rt, Reader(&message))?;
        }
        let applied = self.read_unreliable(rt)?;
        self.scene.resolve_pending(rt)?;
        self.send_calls(rt)?;

        self.pass_time(rt, delta.as_secs_f64());
        self.quiet += delta.as_secs_f64();
        let heartbeat = (applied.is_empty() && self.quiet >= HEARTBEAT).then_some(&[][..]);
        for sequences in applied.chunks(ACKNOWLEDGEMENTS_PER_MESSAGE).chain(heartbeat) {
            let mut message = vec![up::ACKNOWLEDGE];
            sequences.iter().for_each(|&sequence| message.number(sequence));
            self.send_unreliably(&message);
            self.quiet = 0.0;
        }
        Ok(())
    }

    fn pass_time(&mut self, rt: &mut Runtime, delta: f64) {
        let (round_trip, Scene { world, clock, interpolation, .. }) =
            (self.round_trip(), &mut self.scene);
        interpolation.advance(rt, clock, delta);
        if let Some((world, time)) =
            rt.get_mut(*world).zip(clock.world_time(round_trip.as_secs_f64()))
        {
            uobject_world::support::set_server_time(world, time);
        }
        self.controller()
            .and_then(|it| rt.get_mut(it))
            .into_iter()
            .for_each(|it| it.round_trip = round_trip);
        self.scene.prediction.advance(rt, delta).inspect(|moves| self.send_unreliably(moves));
    }

    /// Gives the sequence numbers of the changes that it has applied.
    fn read_unreliable(&mut self, rt: &mut Runtime) -> Result<Vec<u64>> {
        while let Some(message) = self.link.next_message(UNRELIABLE) {
            let mut input = Reader(&message);
            let kind = input.byte()?;
            if kind == loose::BYE {
                bail!(Io, "the server has ended the connection: {}", input.text()?);
            }
            let (sequence, stamp) = (input.number()?, input.number()?);
            let (time, required) = (input.number::<u64>()? as f64 / CLOCK_RATE, input.number()?);
            self.scene.clock.note(stamp, time);
            // Changes do no harm when they are doubled or late.
            if kind == loose::CHANGES || self.window.is_new(sequence) {
                self.early
                    .insert(sequence, Early { kind, stamp, time, required, body: input.0.into() });
            }
        }
        let mut applied = Vec::new();
        for (sequence, Early { kind, stamp, time, body, .. }) in
            self.early.extract_if(.., |_, early| early.required <= self.reliable_count)
        {
            let (mut input, mut id) = (Reader(&body), 0_u64);
            self.scene.proxies.time = time;
            match kind {
                loose::CALL => self.scene.read_call(rt, &mut input)?,
                loose::CHANGES => {
                    while !input.is_empty() {
                        id = id.wrapping_add(input.signed()? as u64);
                        self.scene.proxies.read_changes(id, stamp, input.blob()?)?;
                    }
                }
                _ => return Err(malformed("it is of no known kind")),
            }
            applied.push(sequence);
        }
        let mut room = MOST_EARLY as isize;
        self.early.retain(|_, early| {
            room -= (early.body.len() + size_of::<Early>()) as isize;
            room >= 0
        });
        Ok(applied)
    }

    fn send_calls(&mut self, rt: &mut Runtime) -> Result<()> {
        let calls = std::mem::take(&mut self.scene.mailbox.open().calls);
        for Call { object, function, arguments, .. } in calls {
            let proxies = &self.scene.proxies;
            let Some((id, proxy)) =
                proxies.ids.get(&object).and_then(|id| Some((*id, proxies.by_id.get(id)?)))
            else {
                continue;
            };
            let Some((position, remote)) =
                proxy.layout.functions.iter().enumerate().find(|known| known.1.name == function)
            else {
                continue;
            };
            let bytes = ValueWriter { rt, id_of: &mut |object| proxies.ids.get(&object).copied() }
                .call(id, position, &arguments);
            if remote.flags.contains(FunctionFlags::PREDICTED) {
                let Some(pawn) = proxies
                    .object(proxy.actor)
                    .and_then(|it| Some((proxy.actor, rt.cast::<crate::Pawn>(it)?)))
                else {
                    continue;
                };
                let arguments = arguments.iter().map(|it| it.as_ref().to_value()).collect();
                self.scene.interpolation.stop(rt, pawn.1.upcast());
                self.scene.prediction.add(
                    rt,
                    pawn,
                    prediction::Move { object, function, arguments, bytes },
                );
                continue;
            }
            let message = [&[up::CALL], &bytes[..]].concat();
            match remote.flags.contains(FunctionFlags::RELIABLE) {
                true => self.link.send_reliably(message)?,
                false => self.send_unreliably(&message),
            }
        }
        Ok(())
    }

    fn send_unreliably(&mut self, body: &[u8]) {
        let mut message = Vec::new();
        self.sequence += 1;
        message.number(self.sequence);
        message.extend_from_slice(body);
        self.link.channels.send_message(UNRELIABLE, message);
    }
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Client")
            .field("controller", &self.controller())
            .field("failure", &self.failure)
            .finish_non_exhaustive()
    }
}
