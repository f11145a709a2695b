//! Makes levels, actors and their parts come and go as the server says.

use super::clock::ServerClock;
use super::interpolation::Interpolation;
use super::prediction::Prediction;
use super::proxies::{Proxies, Proxy};
use crate::NetSettings;
use crate::calls::{Mailbox, log_failure};
use crate::codec::{Target, ValueReader, is_placed, placed_name};
use crate::layout::{Layout, Layouts, mismatch};
use crate::protocol::{NetId, Stamp, down};
use crate::wire::{Reader, malformed};
use foldhash::HashSet;
use std::sync::Arc;
use uobject_core::extension::Plugin;
use uobject_core::{FunctionFlags, Obj, Object, ObjectFlags, Result, Runtime, bail};
use uobject_world::support::{
    IsServers, follow_server, follow_to_level, follow_to_map, is_replicated, set_role, shared_name,
    streamed_as, subsystem_of,
};
use uobject_world::{
    Actor, Component, GameSubsystem, Level, LevelSource, Role, RuntimeWorlds, Transform, World,
    WorldSubsystem,
};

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

/// Where a new part comes from.
struct Origin<'a> {
    actor: NetId,
    role: Role,
    class: usize,
    outer: NetId,
    level: &'a str,
    name: &'a str,
    is_fixed: bool,
}

fn living_inner(rt: &Runtime, outer: Obj, name: &str) -> Option<Obj> {
    uobject_serialize::support::find_saved_inner(rt.valid_view(outer).ok()?, name)
}

fn read_instance(input: &mut Reader<'_>) -> Result<LevelSource> {
    let (package, instance, mut numbers) = (input.text()?, input.text()?, [0.0; 10]);
    numbers
        .iter_mut()
        .try_for_each(|it| input.array().map(|bytes| *it = f32::from_le_bytes(bytes)))?;
    let offset = Transform {
        translation: glam::Vec3::from_slice(&numbers),
        rotation: glam::Quat::from_slice(&numbers[3..]),
        scale: glam::Vec3::from_slice(&numbers[7..]),
    };
    Ok(LevelSource::instance(package, instance, offset))
}

fn require_same_version(
    rt: &Runtime,
    level: Obj<Level>,
    (name, form, checksum): (&str, u32, u32),
) -> Result<()> {
    let own = uobject_serialize::support::edition_of(rt.view(level).package());
    if form != 0 && own.0 == form && own.1 != checksum {
        bail!(
            InvalidOperation,
            "the server has another version of `{name}`: give both the same content"
        );
    }
    Ok(())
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

    fn level(&self, rt: &Runtime, name: &str) -> Option<Obj<Level>> {
        rt.get(self.world)?.levels().iter().copied().find(|&level| streamed_as(&rt[level]) == name)
    }

    pub(super) fn read_reliable(&mut self, rt: &mut Runtime, mut input: Reader<'_>) -> Result<()> {
        let stamp = input.number()?;
        self.proxies.time = input.number::<u64>()? as f64 / crate::protocol::CLOCK_RATE;
        while !input.is_empty() {
            match input.byte()? {
                down::WELCOME => self.controller = Some(input.number()?),
                down::CLASS => self.read_class(rt, &mut input)?,
                down::LEVEL => self.read_level(rt, &mut input)?,
                down::STREAM_OUT => match input.text()? {
                    "" => self.must_restart = true,
                    package => {
                        _ = self.level(rt, package).map(|level| log_failure(rt.stream_out(level)))
                    }
                },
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

    /// Goes to the server's map. The server says for itself which of the actors that it has spawned are gone.
    fn follow_map(&mut self, rt: &mut Runtime, map: &str) -> Result<()> {
        let spawned = self.proxies.by_id.values().filter(|it| !it.is_fixed);
        let party: Vec<_> = spawned.filter_map(|it| rt.cast::<Actor>(it.object)).collect();
        let (own, must_restart) =
            (rt.valid_view(self.world)?, std::mem::take(&mut self.must_restart));
        let has_file = own.flags().contains(ObjectFlags::LOADED);
        if shared_name(own.package()) != map {
            match follow_to_map(rt, self.world, Some(map), &party) {
                // An empty world can follow any server.
                Err(error) if !has_file && error.kind() == uobject_core::ErrorKind::NotFound => {}
                result => {
                    return result.map_err(|error| {
                        error.while_doing(format_args!("the server plays `{map}`"))
                    });
                }
            }
        }
        if must_restart { follow_to_map(rt, self.world, None, &party) } else { Ok(()) }
    }

    fn set_role(&self, rt: &mut Runtime, id: NetId, role: Role) {
        if let Some(actor) =
            self.proxies.object(id).and_then(|object| rt.get_mut(object.retype::<Actor>()))
        {
            set_role(actor, role);
        }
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

    fn read_level(&mut self, rt: &mut Runtime, input: &mut Reader<'_>) -> Result<()> {
        let (package, edition) = (input.text()?, (input.text()?, input.number()?, input.number()?));
        let source = if input.flag()? { read_instance(input)? } else { package.into() };
        if package.is_empty() {
            self.follow_map(rt, edition.0)?;
        }
        let (mut names, mut living) = (Reader(input.blob()?), HashSet::default());
        while !names.is_empty() {
            living.insert(names.text()?.to_lowercase());
        }
        if package.is_empty() && self.classes.is_empty() {
            // The server goes on to name each that is still streamed in.
            let streamed = rt.try_get(self.world)?.levels()[1..].to_vec();
            for level in streamed {
                log_failure(rt.stream_out(level));
            }
        }
        let level = self.level(rt, package).map_or_else(|| rt.stream_in(self.world, source), Ok)?;
        require_same_version(rt, level, edition)?;
        for actor in
            rt.inners(level).filter_map(|inner| rt.cast::<Actor>(inner)).collect::<Vec<_>>()
        {
            if rt.get(actor).is_some_and(|it| !it.has_authority())
                && placed_name(rt, actor).is_some_and(|it| !living.contains(&it.to_lowercase()))
            {
                destroy(rt, actor.erase());
            }
        }
        Ok(())
    }

    fn read_actor(&mut self, rt: &mut Runtime, input: &mut Reader<'_>, stamp: Stamp) -> Result<()> {
        let role = if input.flag()? { Role::AutonomousProxy } else { Role::SimulatedProxy };
        let mut ids = Vec::new();
        for _ in 0..input.number::<usize>()? {
            let id = input.number()?;
            if input.flag()? {
                let origin = Origin {
                    actor: ids.first().copied().unwrap_or(id),
                    role,
                    class: input.number()?,
                    outer: input.number()?,
                    level: input.text()?,
                    name: input.text()?,
                    is_fixed: input.flag()?,
                };
                self.add(rt, id, &origin)?;
            }
            self.set_role(rt, id, role);
            self.proxies.read_changes(id, stamp, input.blob()?)?;
            ids.push(id);
        }
        let (actor, parts) = ids.split_first().ok_or_else(|| malformed("an actor has no parts"))?;
        let kept: HashSet<_> = parts.iter().collect();
        let before = self
            .proxies
            .by_id
            .get_mut(actor)
            .map(|actor| std::mem::replace(&mut actor.parts, parts.into()));
        before
            .into_iter()
            .flatten()
            .filter(|old| !kept.contains(old))
            .for_each(|old| self.remove_part(rt, *actor, old));
        self.destroy_omitted_components(rt, *actor);
        for _ in 0..input.number::<usize>()? {
            let (outer, name) = (self.proxies.object(input.number()?), input.text()?);
            let lost = outer
                .and_then(|outer| living_inner(rt, outer, name))
                .filter(|lost| !self.proxies.ids.contains_key(lost));
            lost.inspect(|&lost| destroy(rt, lost));
        }
        Ok(())
    }

    /// Those that were added in the level's file, and had gone from the server before it first looked.
    fn destroy_omitted_components(&self, rt: &mut Runtime, actor: NetId) {
        let Some(own) = self.proxies.object(actor).and_then(|own| rt.get(own.retype::<Actor>()))
        else {
            return;
        };
        let is_omitted = |&part: &Obj<Component>| {
            is_placed(rt, part)
                && !rt.view(part).flags().contains(ObjectFlags::DEFAULT_SUBOBJECT)
                && is_replicated(&rt[part])
                && !self.proxies.ids.contains_key(&part.erase())
        };
        for part in own.components().iter().copied().filter(is_omitted).collect::<Vec<_>>() {
            destroy(rt, part.erase());
        }
    }

    fn add(&mut self, rt: &mut Runtime, id: NetId, origin: &Origin<'_>) -> Result<()> {
        let layout = self
            .classes
            .get(origin.class)
            .ok_or_else(|| malformed("there is no such class"))?
            .clone();
        let outer = if origin.outer == 0 {
            self.level(rt, origin.level).map(Obj::erase)
        } else {
            self.proxies.object(origin.outer)
        };
        let (Some(layout), Some(outer)) = (layout, outer.filter(|&outer| rt.is_valid(outer)))
        else {
            return Ok(());
        };
        // It can have gone and come back on the server between two messages.
        let known = self.proxies.remove(id).map(|proxy| (proxy.object, proxy.is_fixed));
        let is_subsystem = [rt.class::<GameSubsystem>(), rt.class::<WorldSubsystem>()]
            .into_iter()
            .any(|it| rt[layout.class].derives_from(&rt[it]));
        // This side has made one too.
        let subsystem = is_subsystem
            .then(|| log_failure(subsystem_of(rt, layout.class, Some(self.world.erase()))))
            .flatten();
        subsystem
            .and_then(|it| self.proxies.ids.get(&it.erase()).copied())
            .map(|former| self.proxies.remove(former));
        let known = subsystem.map(|it| (it.erase(), true)).or(known);
        let fixed = || {
            living_inner(rt, outer, origin.name)
                .filter(|own| origin.is_fixed && !self.proxies.ids.contains_key(own))
                .map(|own| (own, true))
        };
        let found = known
            .or_else(fixed)
            .filter(|found| rt.is_valid(found.0) && rt.view(found.0).class().id() == layout.class);
        let Some((object, is_fixed)) =
            found.or_else(|| Some((log_failure(self.create(rt, &layout, outer, origin))?, false)))
        else {
            return Ok(());
        };
        if rt.outer(object)? != Some(outer) {
            match rt.cast(object).zip(rt.cast(outer)) {
                Some((actor, level)) => follow_to_level(rt, actor, level),
                None => _ = log_failure(rt.set_outer(object, outer)),
            }
        }
        let is_held = rt.cast::<Actor>(object).is_some() || rt.cast::<Component>(object).is_some();
        let trees = layout.properties.iter().map(|_| None).collect();
        let _root = if is_held { None } else { rt.root(object).ok() };
        self.proxies.insert(
            id,
            Proxy {
                object,
                layout,
                trees,
                stamp: 0,
                time: None,
                actor: origin.actor,
                parts: Vec::new(),
                is_fixed,
                _root,
            },
        );
        Ok(())
    }

    /// An object has the server's name, unless that is taken here.
    fn create(
        &mut self,
        rt: &mut Runtime,
        layout: &Layout,
        outer: Obj,
        origin: &Origin<'_>,
    ) -> Result<Obj> {
        // The server has renamed or destroyed one that it had given the name before.
        if let Some(former) = rt.find_inner::<Object>(outer, origin.name)
            && self
                .proxies
                .ids
                .get(&former.erase())
                .is_some_and(|id| !self.proxies.by_id[id].is_fixed)
        {
            uobject_core::views::LinkerView(rt).relocate(
                former.erase(),
                Some(outer),
                uobject_core::views::NewName::Generated,
            );
        }
        let name = rt.find_inner::<Object>(outer, origin.name).is_none().then_some(origin.name);
        let class = layout.class;
        let is_component = rt[layout.class].derives_from(&rt[rt.class::<Component>()]);
        let object = if let Some(level) = rt.cast::<Level>(outer) {
            name.into_iter()
                .fold(
                    rt.spawn_actor::<Actor>(level).class(class).role(origin.role).transient(),
                    |builder, name| builder.name(name),
                )
                .deferred()?
                .erase()
        } else if let Some(actor) = rt.cast::<Actor>(outer).filter(|_| is_component) {
            name.into_iter()
                .fold(rt.add_component::<Component>(actor).class(class), |builder, name| {
                    builder.name(name)
                })
                .unregistered()?
                .erase()
        } else {
            name.into_iter()
                .fold(rt.object::<Object>().class(class).outer(outer), |builder, name| {
                    builder.name(name)
                })
                .build()?
        };
        rt.add_flags(object, ObjectFlags::TRANSIENT)?;
        self.unfinished.push(object);
        Ok(object)
    }

    fn remove(&mut self, rt: &mut Runtime, id: NetId) {
        let Some(proxy) = self.proxies.remove(id) else { return };
        // The actor goes first, so that its `end_play` still has its parts.
        if !proxy.is_fixed {
            destroy(rt, proxy.object);
        } else if let Some(actor) = rt.get_mut(proxy.object.retype::<Actor>()) {
            set_role(actor, Role::SimulatedProxy);
        }
        proxy.parts.iter().for_each(|&part| self.remove_part(rt, id, part));
    }

    fn remove_part(&mut self, rt: &mut Runtime, actor: NetId, id: NetId) {
        self.proxies
            .remove_part(actor, id)
            .filter(|part| !part.is_fixed)
            .inspect(|part| destroy(rt, part.object));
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
