//! Makes actors and their parts come and go as the server says.

use super::{Scene, destroy, living_inner};
use crate::calls::log_failure;
use crate::client::proxies::Proxy;
use crate::codec::is_placed;
use crate::layout::Layout;
use crate::protocol::{NetId, Stamp};
use crate::wire::{Reader, malformed};
use foldhash::HashSet;
use uobject_core::{Obj, Object, ObjectFlags, Result, Runtime};
use uobject_world::support::{follow_to_level, is_replicated, set_role, subsystem_of};
use uobject_world::{Actor, Component, GameSubsystem, Level, Role, RuntimeWorlds, WorldSubsystem};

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

impl Scene {
    pub(super) fn set_role(&self, rt: &mut Runtime, id: NetId, role: Role) {
        if let Some(actor) =
            self.proxies.object(id).and_then(|object| rt.get_mut(object.retype::<Actor>()))
        {
            set_role(actor, role);
        }
    }

    pub(super) fn read_actor(
        &mut self,
        rt: &mut Runtime,
        input: &mut Reader<'_>,
        stamp: Stamp,
    ) -> Result<()> {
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

    pub(super) fn remove(&mut self, rt: &mut Runtime, id: NetId) {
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
}
