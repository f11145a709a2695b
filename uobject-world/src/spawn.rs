//! Spawning actors, and adding components to them.

use crate::actor::{POST_ACTOR_CREATED, Stage, components_in};
use crate::failures::abandon;
use crate::resume::Claim;
use crate::startup::{self, advance, stage};
use crate::world::{enclosing, open_world_of};
use crate::{Actor, Component, Level, Role, Transform, World, resume, script, teardown};
use std::fmt;
use std::marker::PhantomData;
use uobject_core::hooks::constructing;
use uobject_core::{ClassId, IsA, Name, Obj, ObjectFlags, Result, Runtime, UClass, bail, error};

/// The parameters of a new actor. Made by [`spawn_actor`](crate::RuntimeWorlds::spawn_actor).
#[must_use = "call `spawn` or `deferred` to create the actor"]
pub struct SpawnBuilder<'a, T> {
    rt: &'a mut Runtime,
    context: Obj,
    class: Option<ClassId>,
    transform: Option<Transform>,
    name: Option<Name>,
    template: Option<Obj>,
    owner: Option<Obj<Actor>>,
    instigator: Option<Obj<Actor>>,
    level: Option<Obj<Level>>,
    flags: ObjectFlags,
    role: Role,
    handle: PhantomData<fn() -> T>,
}

impl<'a, T: UClass + IsA<Actor>> SpawnBuilder<'a, T> {
    pub(crate) fn new(rt: &'a mut Runtime, context: Obj) -> Self {
        Self {
            rt,
            context,
            class: None,
            transform: None,
            name: None,
            template: None,
            owner: None,
            instigator: None,
            level: None,
            flags: ObjectFlags::PUBLIC,
            role: Role::Authority,
            handle: PhantomData,
        }
    }

    /// Spawns this subclass of `T`, which may be one made at run time.
    pub fn class(self, class: ClassId) -> Self {
        Self { class: Some(class), ..self }
    }

    /// Puts the actor at a [`Transform`] or a `Vec3`, rather than where its template is.
    pub fn at(self, transform: impl Into<Transform>) -> Self {
        Self { transform: Some(transform.into()), ..self }
    }

    /// Gives the actor this name, which must be free in its level.
    pub fn name(self, name: impl Into<Name>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Copies an actor of the very same class, rather than the default object. Neither its owner,
    /// instigator and attachment nor its transient properties are taken.
    pub fn template(self, template: Obj<impl IsA<Actor>>) -> Self {
        Self { template: Some(template.erase()), ..self }
    }

    /// Sets [`Actor::owner`].
    pub fn owner(self, owner: Obj<impl IsA<Actor>>) -> Self {
        Self { owner: Some(owner.upcast()), ..self }
    }

    /// Sets [`Actor::instigator`].
    pub fn instigator(self, instigator: Obj<impl IsA<Actor>>) -> Self {
        Self { instigator: Some(instigator.upcast()), ..self }
    }

    /// Puts the actor in this level, rather than its owner's or the persistent one.
    pub fn level(self, level: Obj<Level>) -> Self {
        Self { level: Some(level), ..self }
    }

    /// Leaves the actor out of packages and save games.
    pub fn transient(self) -> Self {
        Self { flags: ObjectFlags::TRANSIENT, ..self }
    }

    #[doc(hidden)]
    pub fn role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    /// Spawns the actor. After an error it is destroyed. If one of its own hooks has destroyed it,
    /// the handle is no longer valid.
    pub fn spawn(self) -> Result<Obj<T>> {
        let has_template = self.template.is_some();
        let (rt, actor) = self.begin()?;
        // Otherwise only its hooks can have set anything, and the first of them never runs again.
        let has_values = has_template
            || rt
                .class_of(actor)
                .is_ok_and(|it| !it.implementations(&POST_ACTOR_CREATED).is_empty());
        finish(rt, actor, has_values).map(|()| actor.retype())
    }

    /// Stops before the construction script, so that properties can be set for it.
    /// [`finish_spawning`](crate::RuntimeWorlds::finish_spawning) does the rest.
    pub fn deferred(self) -> Result<Obj<T>> {
        let (rt, actor) = self.begin()?;
        if let Some(world) = rt[actor].world.filter(|_| stage(rt, actor) == Stage::Deferred) {
            rt[world].history.deferred.insert(actor);
        }
        Ok(actor.retype())
    }

    fn checked_place(&self) -> Result<(Obj<World>, Obj<Level>)> {
        let (rt, world) = (&*self.rt, open_world_of(self.rt, self.context)?);
        refuse_in_constructor(rt, "an actor")?;
        if let Some(transform) = self.transform.filter(|transform| !transform.is_valid()) {
            bail!(
                InvalidOperation,
                "an actor needs a finite transform with a rotation of length 1, not {transform:?}"
            );
        }
        for (role, other) in [("owner", self.owner), ("instigator", self.instigator)] {
            // One that was destroyed in this frame may still leave something behind.
            let theirs = other
                .map(|other| {
                    rt.try_get(other).map_err(|error| error.while_doing(format_args!("the {role}")))
                })
                .transpose()?;
            if let Some(other) =
                other.filter(|_| theirs.is_some_and(|theirs| theirs.world != Some(world)))
            {
                bail!(
                    InvalidOperation,
                    "the {role} `{}` is not in this world",
                    rt.view(other).path()
                );
            }
        }
        let of_owner =
            || enclosing::<Level>(rt, self.owner?.erase()).filter(|&level| !rt[level].is_leaving);
        let level = self
            .level
            .or_else(|| rt.cast(self.context))
            .or_else(of_owner)
            .unwrap_or(rt[world].persistent_level());
        match rt.try_get(level)? {
            own if own.is_leaving => {
                bail!(InvalidOperation, "`{}` is streaming out", rt.view(level).path())
            }
            own if own.world != Some(world) => {
                bail!(InvalidOperation, "`{}` is not a level of this world", rt.view(level).path())
            }
            _ => Ok((world, level)),
        }
    }

    fn begin(self) -> Result<(&'a mut Runtime, Obj<Actor>)> {
        let (world, level) = self.checked_place()?;
        let Self { rt, class, transform, name, template, owner, instigator, flags, role, .. } =
            self;
        if let Some(template) = template {
            let theirs = rt.class_of(template)?;
            if class.map_or(rt.cast::<T>(template).is_none(), |class| class != theirs.id()) {
                bail!(
                    WrongClass,
                    "the template `{}` is a `{}`, which is not the class to spawn",
                    rt.view(template).path(),
                    theirs.path()
                );
            }
        }
        let is_saved = !flags.contains(ObjectFlags::TRANSIENT);
        let wanted =
            class.or(template.map(|it| rt.view(it).class().id())).or(rt.registered_class::<T>());
        let claim = if is_saved { resume::claim(rt, wanted, level.erase()) } else { Claim::New };
        if let Claim::Restored(actor) = claim {
            let actor = actor.retype::<Actor>();
            crate::levels::start_early(rt, actor, world)?;
            rt.try_get_mut(actor)?.rare_mut().is_claimed = true;
            return Ok((rt, actor));
        }
        let mut builder = rt.object::<T>().outer(level).flags(flags);
        if let Some(class) = class {
            builder = builder.class(class);
        }
        if let Some(name) = name.filter(|_| claim != Claim::StandIn) {
            builder = builder.name(name);
        }
        if let Some(template) = template {
            builder = builder.template(template).copy_transients_from_defaults();
        }
        let actor = builder.build()?.upcast();
        rt[level].actors.push(actor);
        if is_saved {
            resume::note_made(rt, actor.erase(), claim);
        }
        let own = &mut rt[actor];
        own.is_in_level = true;
        let has_added = !own.added_components.is_empty();
        (own.transform, own.attached_to) = (transform.unwrap_or(own.transform), Default::default());
        (own.owner, own.instigator, own.role) = (owner, instigator, role);
        let result = (if has_added { script::remove_components(rt, actor) } else { Ok(()) })
            .and_then(|()| startup::enter_world(rt, actor, world))
            .and_then(|()| startup::run(rt, &POST_ACTOR_CREATED, actor));
        advance(rt, actor, Stage::Registering, Stage::Deferred);
        result.map_err(|error| abandon(error, teardown::destroy_actor(rt, actor)))?;
        Ok((rt, actor))
    }
}

fn refuse_in_constructor(rt: &Runtime, what: &str) -> Result<()> {
    constructing(rt).map_or(Ok(()), |object| {
        let advice = "call `init.create_default_subobject`, or wait for a later hook";
        Err(rt.blame(
            object,
            error!(InvalidOperation, "a constructor cannot add {what} to a world: {advice}"),
        ))
    })
}

/// Has save games hold what the object was given before it came into play.
pub(crate) fn note_spawn_values(rt: &mut Runtime, object: Obj) {
    if rt
        .valid_view(object)
        .is_ok_and(|it| !it.flags().intersects(ObjectFlags::TRANSIENT | ObjectFlags::LOADED))
    {
        uobject_serialize::support::note_spawn_values(rt, object, |it| {
            it.enclosing::<Level>().is_some()
        });
    }
}

pub(crate) fn finish(rt: &mut Runtime, actor: Obj<Actor>, has_values: bool) -> Result<()> {
    if !advance(rt, actor, Stage::Deferred, Stage::Registered) {
        let is_claimed = rt
            .try_get_mut(actor)?
            .rare
            .as_mut()
            .is_some_and(|it| std::mem::take(&mut it.is_claimed));
        if is_claimed || stage(rt, actor) == Stage::Ending {
            return Ok(());
        }
        bail!(InvalidOperation, "`{}` is not waiting to finish spawning", rt.view(actor).path());
    }
    if let Some(world) = rt[actor].world.filter(|&it| !rt[it].history.deferred.is_empty()) {
        rt[world].history.deferred.remove(&actor);
    }
    if has_values {
        note_spawn_values(rt, actor.erase());
    }
    let mut steps = || {
        script::rerun(rt, actor)?;
        startup::initialize(rt, actor)?;
        startup::begin_play(rt, actor)?;
        let is_heard = |&world: &Obj<World>| {
            rt.get(world).is_some_and(|world| !world.on_actor_spawned.is_empty())
        };
        match rt
            .try_get(actor)?
            .world
            .filter(is_heard)
            .filter(|_| stage(rt, actor) != Stage::Ending && !resume::is_stand_in(&rt[actor]))
        {
            Some(world) => rt.broadcast(world, |world| &mut world.on_actor_spawned, (actor,)),
            None => Ok(()),
        }
    };
    steps().map_err(|error| abandon(error, teardown::destroy_actor(rt, actor)))
}

/// The parameters of a new component. Made by [`add_component`](crate::RuntimeWorlds::add_component).
#[must_use = "call `register` or `unregistered` to create the component"]
pub struct ComponentBuilder<'a, T> {
    rt: &'a mut Runtime,
    actor: Obj<Actor>,
    class: Option<ClassId>,
    name: Option<Name>,
    handle: PhantomData<fn() -> T>,
}

impl<'a, T: UClass + IsA<Component>> ComponentBuilder<'a, T> {
    pub(crate) fn new(rt: &'a mut Runtime, actor: Obj<Actor>) -> Self {
        Self { rt, actor, class: None, name: None, handle: PhantomData }
    }

    /// Adds this subclass of `T`, which may be one made at run time.
    pub fn class(self, class: ClassId) -> Self {
        Self { class: Some(class), ..self }
    }

    /// Gives the component this name, which must be free in its actor.
    pub fn name(self, name: impl Into<Name>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Adds the component, and takes it as far as its actor has come. After an error it is destroyed.
    pub fn register(self) -> Result<Obj<T>> {
        let (actor, (rt, component)) = (self.actor, self.create()?);
        if is_prefab(rt, actor) {
            return Ok(component.retype());
        }
        register(rt, component)
            .map_err(|error| abandon(error, teardown::destroy_component(rt, component)))?;
        Ok(component.retype())
    }

    /// Adds the component and runs none of its [`ComponentHooks`](crate::ComponentHooks), so that
    /// properties can be set before [`register_component`](crate::RuntimeWorlds::register_component).
    pub fn unregistered(self) -> Result<Obj<T>> {
        let (rt, component) = self.create()?;
        rt[component].steps.is_held = !rt[component].steps.is_registered;
        resume::note_registration(rt, component);
        Ok(component.retype())
    }

    fn create(self) -> Result<(&'a mut Runtime, Obj<Component>)> {
        let Self { rt, actor, class, name, .. } = self;
        refuse_in_constructor(rt, "a component")?;
        if !is_prefab(rt, actor) {
            require_in_world(rt, actor)?;
        }
        if let Some(restored) =
            script::claim_restored(rt, actor, class.or(rt.registered_class::<T>()), name.as_ref())
        {
            return Ok((rt, restored));
        }
        // The construction script's own components are restored or made anew by their names.
        let is_recorded = !rt[actor].is_running_script
            && !rt.view(actor).flags().contains(ObjectFlags::TRANSIENT);
        let wanted = class.or(rt.registered_class::<T>());
        let claim = if is_recorded { resume::claim(rt, wanted, actor.erase()) } else { Claim::New };
        if let Claim::Restored(restored) = claim {
            return Ok((rt, restored.retype()));
        }
        let mut builder = rt.object::<T>().outer(actor);
        if let Some(class) = class {
            builder = builder.class(class);
        }
        if let Some(name) = name.filter(|_| claim != Claim::StandIn) {
            builder = builder.name(name);
        }
        let component = builder.build()?.upcast();
        rt[component].is_script_made = rt[actor].is_running_script;
        if is_recorded {
            resume::note_made(rt, component.erase(), claim);
        }
        add_to_lists(rt, actor, component).map(|()| (rt, component))
    }
}

fn add_to_lists(rt: &mut Runtime, actor: Obj<Actor>, component: Obj<Component>) -> Result<()> {
    let parts: smallvec::SmallVec<[_; 4]> = components_in(rt, component.erase()).collect();
    for part in std::iter::once(component).chain(parts) {
        rt[actor].components.push(part);
        crate::attachment::note_component(rt, part);
    }
    if is_prefab(rt, actor) {
        // An edit gives the instances one too.
        let all = rt[actor].added_components.iter().copied().chain([component]);
        return rt.edit(actor, "added_components", all.collect::<Vec<_>>());
    }
    rt[actor].added_components.push(component);
    Ok(())
}

/// Makes the copy of a component part of the actor or prefab that it lies in.
pub fn take_in_copy(rt: &mut Runtime, copy: Obj<Component>) -> Result<()> {
    match rt[copy].actor {
        Some(actor) if is_prefab(rt, actor) => add_to_lists(rt, actor, copy),
        Some(actor) if rt[actor].world.is_some() => register(rt, copy),
        _ => Ok(()),
    }
}

/// Whether the actor is a template that lies outside any level, and is no class's default object.
#[inline]
fn is_prefab(rt: &Runtime, actor: Obj<Actor>) -> bool {
    stage(rt, actor) == Stage::Data
        && !rt.view(actor).is_template()
        && enclosing::<Level>(rt, actor.erase()).is_none()
        && rt
            .view(actor)
            .flags()
            .intersects(ObjectFlags::ARCHETYPE | ObjectFlags::PUBLIC | ObjectFlags::STANDALONE)
}

pub(crate) fn require_in_world(rt: &Runtime, actor: Obj<Actor>) -> Result<()> {
    rt.try_get(actor)?;
    match stage(rt, actor) {
        Stage::Data => Err(rt.blame(
            actor.erase(),
            error!(InvalidOperation, "it is in no open world: spawn it, or call `load_world`"),
        )),
        Stage::Ending => Err(rt.blame(
            actor.erase(),
            error!(InvalidOperation, "it is leaving its world, or has left"),
        )),
        _ => Ok(()),
    }
}

pub(crate) fn register(rt: &mut Runtime, component: Obj<Component>) -> Result<()> {
    rt.valid_view(component)?;
    let actor = rt[component].actor;
    let actor = actor.ok_or_else(|| {
        rt.blame(
            component.erase(),
            error!(InvalidOperation, "no actor has it: create it with `add_component`"),
        )
    })?;
    require_in_world(rt, actor)?;
    // One that was made with `rt.object()` is on no list yet.
    if !rt[actor].components.iter().rev().any(|&own| own == component) {
        crate::actor::gather_components(rt, actor);
    }
    let parts: smallvec::SmallVec<[_; 4]> =
        components_in(rt, component.erase()).filter(|&part| rt[part].auto_register).collect();
    std::iter::once(component).chain(parts).try_for_each(|part| startup::register(rt, actor, part))
}

impl<T> fmt::Debug for SpawnBuilder<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SpawnBuilder").field("name", &self.name).finish_non_exhaustive()
    }
}

impl<T> fmt::Debug for ComponentBuilder<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ComponentBuilder").field("name", &self.name).finish_non_exhaustive()
    }
}
