//! A client's world, and the server's reliable messages that change it.

mod actors;
mod levels;

use super::clock::ServerClock;
use super::interpolation::Interpolation;
use super::prediction::Prediction;
use super::proxies::Proxies;
use crate::NetSettings;
use crate::calls::{Mailbox, log_failure};
use crate::codec::{Target, ValueReader, is_placed};
use crate::layout::{Layout, Layouts, mismatch};
use crate::protocol::{NetId, down};
use crate::wire::{Reader, malformed};
use std::sync::Arc;
use uobject_core::extension::Plugin;
use uobject_core::{FunctionFlags, Obj, ObjectFlags, Result, Runtime};
use uobject_world::support::{IsServers, follow_server, set_role};
use uobject_world::{Actor, Component, GameSubsystem, Role, RuntimeWorlds, World, WorldSubsystem};

pub(super) struct Scene {
    pub(super) world: Obj<World>,
    /// The world follows for as long as this lives.
    _following: Arc<IsServers>,
    pub(super) mailbox: Mailbox,
    pub(super) settings: NetSettings,
    pub(super) clock: ServerClock,
    pub(super) interpolation: Interpolation,
    pub(super) prediction: Prediction,
    /// The server's persistent level has been replaced, and it is about to say by which.
    must_restart: bool,
    pub(super) layouts: Layouts,
    pub(super) proxies: Proxies,
    pub(super) controller: Option<NetId>,
    /// In the server's order. `None` for one that this side lacks.
    classes: Vec<Option<Arc<Layout>>>,
    /// The components and actors that wait for their first values.
    unfinished: Vec<Obj>,
}

fn living_inner(rt: &Runtime, outer: Obj, name: &str) -> Option<Obj> {
    uobject_serialize::support::find_saved_inner(rt.valid_view(outer).ok()?, name)
}

fn destroy(rt: &mut Runtime, object: Obj) {
    if rt.is_valid(object) {
        log_failure(match (rt.cast::<Actor>(object), rt.cast::<Component>(object)) {
            (Some(actor), _) => rt.destroy_actor(actor),
            (_, Some(component)) => rt.destroy_component(component),
            _ => rt.mark_as_garbage(object),
        });
    }
}

/// For [`is_servers`], which a world calls without its scene.
#[derive(Default)]
struct KnownLayouts(Layouts);

impl Plugin for KnownLayouts {}

/// Whether the server has the actor too, from its level or as a subsystem, and replicates it.
fn is_servers(rt: &mut Runtime, actor: Obj<Actor>) -> bool {
    let is_subsystem =
        rt.cast::<GameSubsystem>(actor).is_some() || rt.cast::<WorldSubsystem>(actor).is_some();
    if !(is_subsystem || is_placed(rt, actor)) {
        return false;
    }
    let mut layouts = std::mem::take(&mut rt.plugin_mut::<KnownLayouts>().0);
    layouts.expire(rt);
    let is_replicated = log_failure(layouts.is_replicated(rt, actor));
    rt.plugin_mut::<KnownLayouts>().0 = layouts;
    is_replicated.unwrap_or(false)
}

impl Scene {
    /// Clears away what an earlier connection has left.
    pub(super) fn new(rt: &mut Runtime, world: Obj<World>) -> Result<Self> {
        let mailbox = crate::calls::attach(rt, world, false)?;
        uobject_world::support::prepare_levels(rt, world, &[])?;
        let (mut layouts, mut proxies) = (Layouts::default(), Proxies::default());
        proxies.world = Some(world);
        layouts.expire(rt);
        let (clock, interpolation, prediction) = Default::default();
        let scene = Self {
            world,
            _following: follow_server(&mut rt[world], is_servers),
            mailbox,
            settings: NetSettings::of(rt),
            clock,
            interpolation,
            prediction,
            must_restart: false,
            layouts,
            proxies,
            controller: None,
            classes: Vec::new(),
            unfinished: Vec::new(),
        };
        for actor in rt.actors::<Actor>(world) {
            if rt.is_valid(actor) && !rt[actor].has_authority() && !is_placed(rt, actor) {
                destroy(rt, actor.erase());
            }
        }
        for actor in rt.actors::<Actor>(world) {
            if !rt[actor].has_authority() {
                let is_added = |&inner: &Obj| {
                    rt.flags(inner).is_ok_and(|flags| flags.contains(ObjectFlags::TRANSIENT))
                };
                rt.descendants(actor)
                    .filter(is_added)
                    .collect::<Vec<_>>()
                    .into_iter()
                    .for_each(|added| destroy(rt, added));
            }
            if is_servers(rt, actor) {
                set_role(&mut rt[actor], Role::SimulatedProxy);
            }
        }
        Ok(scene)
    }

    /// A class that was redefined here must still agree with the server's.
    pub(super) fn follow_redefinitions(&mut self, rt: &Runtime) -> Result<()> {
        if self.layouts.expire(rt) {
            for layout in self
                .proxies
                .by_id
                .values_mut()
                .map(|proxy| &mut proxy.layout)
                .chain(self.classes.iter_mut().flatten())
            {
                let new = self.layouts.get(rt, layout.class)?;
                if new.signature != layout.signature {
                    return Err(mismatch(&rt[layout.class]));
                }
                *layout = new.clone();
            }
        }
        Ok(())
    }

    pub(super) fn read_reliable(&mut self, rt: &mut Runtime, mut input: Reader<'_>) -> Result<()> {
        let stamp = input.number()?;
        self.proxies.time = input.number::<u64>()? as f64 / crate::protocol::CLOCK_RATE;
        while !input.is_empty() {
            match input.byte()? {
                down::WELCOME => self.controller = Some(input.number()?),
                down::CLASS => self.read_class(rt, &mut input)?,
                down::LEVEL => self.read_level(rt, &mut input)?,
                down::LOADING => self.read_loading(rt, &mut input)?,
                down::STREAM_OUT => self.stream_out(rt, input.text()?),
                down::ACTOR => self.read_actor(rt, &mut input, stamp)?,
                down::REMOVE => self.remove(rt, input.number()?),
                down::DESTROY_PLACED => {
                    let (level, name) = (self.level(rt, input.text()?), input.text()?);
                    level
                        .and_then(|level| living_inner(rt, level.erase(), name))
                        .inspect(|&actor| destroy(rt, actor));
                }
                down::DISOWN => self.set_role(rt, input.number()?, Role::SimulatedProxy),
                down::CALL => self.read_call(rt, &mut input)?,
                down::WORLD_TIME => {
                    let offset =
                        Some(f64::from_le_bytes(input.array()?)).filter(|it| it.is_finite());
                    self.clock.world_offset =
                        offset.ok_or_else(|| malformed("its time is no number"))?;
                }
                _ => return Err(malformed("it is of no known kind")),
            }
        }
        Ok(())
    }

    fn read_class(&mut self, rt: &mut Runtime, input: &mut Reader<'_>) -> Result<()> {
        let (path, signature) = (input.text()?, u64::from_le_bytes(input.array()?));
        let found = rt.load_class(path).map_err(|error| {
            error.while_doing(format_args!("the server's objects of `{path}` are left out"))
        });
        let layout =
            log_failure(found).map(|class| self.layouts.get(rt, class).cloned()).transpose()?;
        if let Some(layout) = layout.as_ref().filter(|layout| layout.signature != signature) {
            return Err(mismatch(&rt[layout.class]));
        }
        self.classes.push(layout);
        Ok(())
    }

    pub(super) fn read_call(&mut self, rt: &mut Runtime, input: &mut Reader<'_>) -> Result<()> {
        let (id, position, bytes) = (input.number()?, input.number::<usize>()?, input.blob()?);
        self.resolve_pending(rt)?;
        let Some(proxy) = self.proxies.by_id.get(&id).filter(|proxy| rt.is_valid(proxy.object))
        else {
            return Ok(());
        };
        let function = proxy
            .layout
            .functions
            .get(position)
            .filter(|function| !function.flags.contains(FunctionFlags::SERVER));
        let function = function.ok_or_else(|| malformed("there is no such function"))?;
        let mut resolve = |rt: &mut Runtime, target: Target<'_>| self.proxies.resolve(rt, target);
        match ValueReader::new(rt, &mut resolve).arguments(bytes, &function.parameters)? {
            Some(arguments) => {
                _ = log_failure(
                    rt.try_view_mut(proxy.object)
                        .and_then(|it| it.call_here(&function.name, &arguments)),
                )
            }
            None => uobject_core::warn!(
                "a call of `{}` is dropped: an object that it needs is not on this client",
                function.name
            ),
        }
        Ok(())
    }

    /// Writes every value that has come, then runs the notifies, and then lets new objects begin.
    pub(super) fn resolve_pending(&mut self, rt: &mut Runtime) -> Result<()> {
        let predicted = self.prediction.rewind(rt, &mut self.proxies);
        let (mut notices, snap_distance) = (self.proxies.store(rt)?, self.settings.snap_distance);
        if let Some(predicted) = predicted {
            self.prediction.replay(rt, predicted, &self.mailbox, snap_distance);
            notices.retain(|it| it.still_holds(rt));
        }
        for update in std::mem::take(&mut self.proxies.updates) {
            if self.settings.interpolation_delay.is_some()
                && self.prediction.pawn.is_none_or(|it| it.1.upcast() != update.actor)
            {
                self.interpolation.note(rt, update, &self.clock, snap_distance);
            }
        }
        notices.into_iter().for_each(|notice| notice.give(rt));
        let (actors, parts): (Vec<_>, Vec<_>) =
            self.unfinished.drain(..).partition(|&object| rt.cast::<Actor>(object).is_some());
        for object in parts.into_iter().chain(actors) {
            match (rt.cast::<Actor>(object), rt.cast::<Component>(object)) {
                _ if !rt.is_valid(object) => None,
                (Some(actor), _) => log_failure(rt.finish_spawning(actor)),
                (_, Some(component)) => log_failure(rt.register_component(component)),
                _ => None,
            };
        }
        Ok(())
    }
}
