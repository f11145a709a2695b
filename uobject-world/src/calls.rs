//! The calls that worlds add to a runtime.

use crate::actor::Stage;
use crate::failures::Failures;
use crate::world::world_of;
use crate::{
    Actor, Component, ComponentBuilder, InWorld, Keep, Level, Spatial, SpawnBuilder, Timer,
    TimerId, Transform, World, attachment, levels, resume, script, spawn, startup, teardown, tick,
    timers,
};
use crate::{
    GameSubsystem, LevelSource, StreamingState, Subsystem, Travel, WorldSubsystem, streaming,
    subsystems, travel,
};
use std::time::Duration;
use uobject_core::{
    ClassId, FunctionRef, IsA, Obj, ObjectType, Outcome, Result, Runtime, This, UClass,
};

mod sealed {
    pub trait Sealed {}
    impl Sealed for uobject_core::Runtime {}
}

/// Worlds, and what is in them.
///
/// A call that runs the hooks of many objects goes on after an error, returns the first and logs the others.
pub trait RuntimeWorlds: sealed::Sealed {
    /// An empty world in a new package, such as `/Game/Maps/Arena`. It lives until [`end_world`](Self::end_world).
    fn create_world(&mut self, package: &str) -> Result<Obj<World>>;

    /// The world of a package, loaded if need be, with its actors registered and initialized. If one
    /// of their hooks fails, the world is ended again.
    ///
    /// # Errors
    ///
    /// If the package cannot be loaded, if it holds no world, or if a hook fails.
    ///
    /// # Example
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # let mut rt = Runtime::builder().mount("/Game", MemoryFolder::new()).build()?;
    /// # for name in ["/Game/Town", "/Game/Cave"] {
    /// #     let world = rt.create_world(name)?;
    /// #     rt.save_package(rt.package(world)?)?;
    /// #     rt.end_world(world)?;
    /// # }
    /// let world = rt.load_world("/Game/Town")?;
    /// rt.begin_play(world)?;
    /// # Ok::<(), uobject::Error>(())
    /// ```
    #[doc(alias("LoadMap"))]
    fn load_world(&mut self, package: &str) -> Result<Obj<World>>;

    /// After a `load_game` while no world was playing, plays on in the world that was playing in the save, whichever map that was on.
    fn resume_world(&mut self) -> Result<Obj<World>>;

    /// A copy of the world and its streamed levels in new packages, initialized and ready to play.
    fn duplicate_world(&mut self, world: Obj<World>, package: &str) -> Result<Obj<World>>;

    /// Begins play for the world's actors, and for each later one as it arrives.
    fn begin_play(&mut self, world: Obj<World>) -> Result<()>;

    /// Plays a frame of `delta` seconds: ticks, timers, and last a step of the collector.
    ///
    /// # Errors
    ///
    /// If the world has not begun play. The error of a hook or a timer is returned too, and the world can tick again
    /// afterwards.
    ///
    /// # Example
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # let mut rt = Runtime::new()?;
    /// # let world = rt.create_world("/Game/Town")?;
    /// # rt.begin_play(world)?;
    /// rt.tick_world(world, 0.25)?;
    /// assert_eq!(rt[world].time(), 0.25);
    /// # Ok::<(), uobject::Error>(())
    /// ```
    fn tick_world(&mut self, world: Obj<World>, delta: f32) -> Result<()>;

    /// Ends play for every actor, and unloads the packages of the world and its levels, saved or not.
    fn end_world(&mut self, world: Obj<World>) -> Result<()>;

    /// Adds the level of another world's package, as one cluster. If it is there already, gives it.
    ///
    /// # Errors
    ///
    /// If the package cannot be loaded or holds no world, or if its level is in another world.
    ///
    /// # Example
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # let mut rt = Runtime::builder().mount("/Game", MemoryFolder::new()).build()?;
    /// # for name in ["/Game/Town", "/Game/Cave"] {
    /// #     let world = rt.create_world(name)?;
    /// #     rt.save_package(rt.package(world)?)?;
    /// #     rt.end_world(world)?;
    /// # }
    /// # let world = rt.load_world("/Game/Town")?;
    /// # rt.begin_play(world)?;
    /// let cave = rt.stream_in(world, "/Game/Cave")?;
    /// rt.stream_out(cave)?;
    /// # Ok::<(), uobject::Error>(())
    /// ```
    fn stream_in(&mut self, world: Obj<World>, level: impl Into<LevelSource>)
    -> Result<Obj<Level>>;

    /// As [`stream_in`](Self::stream_in), spread over the next frames. `tick_world` returns any error.
    #[doc(alias("LoadStreamLevel"))]
    fn begin_stream_in(&mut self, world: Obj<World>, level: impl Into<LevelSource>) -> Result<()>;

    /// Works on the levels that are streaming in for about `budget`, as each frame does. It is for a loading screen.
    fn advance_streaming(&mut self, world: Obj<World>, budget: Duration) -> Result<()>;

    /// Whether a level is in the world, and how far it has come if it is on its way.
    fn streaming_state(
        &self,
        world: Obj<World>,
        level: impl Into<LevelSource>,
    ) -> Result<StreamingState>;

    /// Stops a level from streaming in, and streams it out if it has begun to come into play.
    fn cancel_stream_in(&mut self, world: Obj<World>, level: impl Into<LevelSource>) -> Result<()>;

    /// Moves an actor to another level of its world, with those of its level that it owns or that are attached to it.
    fn move_to_level(&mut self, actor: Obj<impl IsA<Actor>>, level: Obj<Level>) -> Result<()>;

    /// Leaves the world's map for another, and remembers it. The world and those who travel keep their handles.
    /// From a hook, it happens at the end of the frame. If the map cannot be loaded, nothing changes.
    ///
    /// # Errors
    ///
    /// If the world is not playing, or the map or the tag to arrive at is not found.
    ///
    /// # Example
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # let mut rt = Runtime::builder().mount("/Game", MemoryFolder::new()).build()?;
    /// # for name in ["/Game/Town", "/Game/Cave"] {
    /// #     let world = rt.create_world(name)?;
    /// #     rt.save_package(rt.package(world)?)?;
    /// #     rt.end_world(world)?;
    /// # }
    /// # let world = rt.load_world("/Game/Town")?;
    /// # rt.begin_play(world)?;
    /// let hero = rt.spawn_actor::<Actor>(world).spawn()?;
    /// rt.travel(world, Travel::to("/Game/Cave").with([hero]))?;
    /// # Ok::<(), uobject::Error>(())
    /// ```
    #[doc(alias("OpenLevel", "ServerTravel"))]
    fn travel(&mut self, world: Obj<impl IsA<InWorld>>, travel: Travel) -> Result<()>;

    /// The game's one instance of `T`, which is created if there is none.
    fn game_subsystem<T: UClass + IsA<Subsystem> + IsA<GameSubsystem>>(&mut self)
    -> Result<Obj<T>>;

    /// The one instance of `T` in `world`, for which any level, actor or component of it can stand.
    fn world_subsystem<T: UClass + IsA<Subsystem> + IsA<WorldSubsystem>>(
        &mut self,
        world: Obj<impl IsA<InWorld>>,
    ) -> Result<Obj<T>>;

    /// Ends play for a streamed level's actors, and unloads its package. A world that is playing
    /// remembers what has happened in the level, until it ends.
    #[doc(alias("UnloadStreamLevel"))]
    fn stream_out(&mut self, level: Obj<Level>) -> Result<()>;

    /// Drops what is remembered of a level that is streamed out, and says whether there was anything.
    fn forget_level(&mut self, world: Obj<World>, level: impl Into<LevelSource>) -> Result<bool>;

    /// The open worlds, such as those that a load has resumed.
    fn worlds(&self) -> Vec<Obj<World>>;

    /// The world of a level, actor or component.
    fn world_of(&self, object: Obj<impl IsA<InWorld>>) -> Result<Obj<World>>;

    /// The level that an actor or a component is in.
    fn level_of(&self, object: Obj<impl IsA<InWorld>>) -> Result<Obj<Level>>;

    /// Starts to describe a new actor in `world`, for which any level, actor or component of it can stand.
    ///
    /// # Errors
    ///
    /// The builder's `spawn` fails if the world has ended, the class is abstract, or a hook fails. No actor is left
    /// then.
    ///
    /// # Example
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # let mut rt = Runtime::new()?;
    /// # let world = rt.create_world("/Game/Town")?;
    /// # rt.begin_play(world)?;
    /// let door = rt.spawn_actor::<Actor>(world).at(Vec3::X).spawn()?;
    /// assert_eq!(rt.actors::<Actor>(world), [door]);
    /// # Ok::<(), uobject::Error>(())
    /// ```
    #[doc(alias("SpawnActor"))]
    fn spawn_actor<T: UClass + IsA<Actor>>(
        &mut self,
        world: Obj<impl IsA<InWorld>>,
    ) -> SpawnBuilder<'_, T>;

    /// Does the rest of a deferred spawn. After an error the actor is destroyed.
    fn finish_spawning(&mut self, actor: Obj<impl IsA<Actor>>) -> Result<()>;

    /// Destroys the script-made components, and runs `construction_script` and `on_construction` again.
    fn rerun_construction(&mut self, actor: Obj<impl IsA<Actor>>) -> Result<()>;

    /// Ends the actor's play and marks it as garbage, even if a hook fails. A second call does nothing.
    #[doc(alias("DestroyActor"))]
    fn destroy_actor(&mut self, actor: Obj<impl IsA<Actor>>) -> Result<()>;

    /// Starts to describe another component for an actor.
    fn add_component<T: UClass + IsA<Component>>(
        &mut self,
        actor: Obj<impl IsA<Actor>>,
    ) -> ComponentBuilder<'_, T>;

    /// Makes a component part of the world, and takes it as far as its actor has come.
    fn register_component(&mut self, component: Obj<impl IsA<Component>>) -> Result<()>;

    /// Takes a component out of the world until it is registered again. It stays initialized.
    fn unregister_component(&mut self, component: Obj<impl IsA<Component>>) -> Result<()>;

    /// Ends a component's play and marks it as garbage. A second call does nothing.
    fn destroy_component(&mut self, component: Obj<impl IsA<Component>>) -> Result<()>;

    /// The actor's first component of the class or interface `T`.
    #[doc(alias("FindComponentByClass"))]
    fn component<T: ObjectType + ?Sized>(&self, actor: Obj<impl IsA<Actor>>) -> Option<Obj<T>>;

    /// The world's actors of the class or interface `T`, in no promised order.
    #[doc(alias("TActorIterator", "GetAllActorsOfClass"))]
    fn actors<T: ObjectType + ?Sized>(&self, world: Obj<World>) -> Vec<Obj<T>>;

    /// As [`actors`](Self::actors), for a class or interface that is known at run time.
    fn actors_of(&self, world: Obj<World>, class: ClassId) -> Vec<Obj<Actor>>;

    /// The world's actors that have this tag.
    fn actors_with_tag(&self, world: Obj<World>, tag: &str) -> Vec<Obj<Actor>>;

    /// Visits each of [`actors`](Self::actors) that is not destroyed by its turn. Those that are
    /// spawned meanwhile are left out. The first error ends it.
    fn for_each_actor<T: ObjectType + ?Sized>(
        &mut self,
        world: Obj<World>,
        visit: impl FnMut(&mut Runtime, Obj<T>) -> Result<()>,
    ) -> Result<()>;

    /// Has an actor or scene component move with another.
    ///
    /// # Errors
    ///
    /// If the child would be attached to itself, or the two are in different worlds.
    ///
    /// # Example
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # let mut rt = Runtime::new()?;
    /// # let world = rt.create_world("/Game/Town")?;
    /// # rt.begin_play(world)?;
    /// let cart = rt.spawn_actor::<Actor>(world).at(Vec3::X).spawn()?;
    /// let lamp = rt.spawn_actor::<Actor>(world).at(Vec3::Z).spawn()?;
    /// rt.attach(lamp, cart, Keep::Relative)?;
    /// assert_eq!(rt.world_transform(lamp)?.translation, Vec3::X + Vec3::Z);
    /// # Ok::<(), uobject::Error>(())
    /// ```
    #[doc(alias("AttachToActor", "AttachToComponent"))]
    fn attach(
        &mut self,
        child: Obj<impl IsA<Spatial>>,
        parent: Obj<impl IsA<Spatial>>,
        keep: Keep,
    ) -> Result<()>;

    /// Has an actor move by itself, or a scene component with its actor.
    fn detach(&mut self, child: Obj<impl IsA<Spatial>>, keep: Keep) -> Result<()>;

    /// The actor or scene component that the object moves with.
    fn attach_parent(&self, child: Obj<impl IsA<Spatial>>) -> Option<Obj>;

    /// Where an actor or scene component is in the world.
    fn world_transform(&self, object: Obj<impl IsA<Spatial>>) -> Result<Transform>;

    /// Where to draw an actor or scene component. On a client, this moves smoothly between the server's
    /// updates. Anywhere else it is the [`world_transform`](Self::world_transform).
    fn drawn_transform(&self, object: Obj<impl IsA<Spatial>>) -> Result<Transform>;

    /// Sets the object's `transform` so that it is here in the world.
    fn set_world_transform(
        &mut self,
        object: Obj<impl IsA<Spatial>>,
        transform: impl Into<Transform>,
    ) -> Result<()>;

    /// Has `callback` run on the object when the timer fires, unless the object has left play.
    /// A save game keeps its time only if a start-up hook such as `begin_play` set it.
    ///
    /// # Errors
    ///
    /// If the object is in no world, or the time is not a valid number of seconds.
    ///
    /// # Example
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # let mut rt = Runtime::new()?;
    /// # let world = rt.create_world("/Game/Town")?;
    /// # rt.begin_play(world)?;
    /// let spark = rt.spawn_actor::<Actor>(world).spawn()?;
    /// rt.set_timer(spark, Timer::after(0.5), |mut spark| spark.destroy())?;
    /// rt.tick_world(world, 1.0)?;
    /// assert!(!rt.is_valid(spark));
    /// # Ok::<(), uobject::Error>(())
    /// ```
    #[doc(alias("SetTimer", "FTimerManager"))]
    fn set_timer<T: UClass + IsA<InWorld>, R: Outcome>(
        &mut self,
        object: Obj<T>,
        timer: Timer,
        callback: impl FnMut(This<'_, T>) -> R + Send + 'static,
    ) -> Result<TimerId>;

    /// Has a `#[ufunction]` such as `Monster::FLEE_FN` called on the object when the timer fires. A save game holds the timer.
    fn call_later<C: ?Sized, R>(
        &mut self,
        object: Obj<impl IsA<InWorld> + IsA<C>>,
        timer: Timer,
        function: FunctionRef<C, fn() -> R>,
    ) -> Result<TimerId>;

    /// The object's timers that will call this function, the earliest first. They include those that a load has restored.
    fn timers_of<C: ?Sized, R>(
        &self,
        object: Obj<impl IsA<InWorld> + IsA<C>>,
        function: FunctionRef<C, fn() -> R>,
    ) -> Vec<TimerId>;

    /// Stops a timer, and says whether it was still to fire.
    fn clear_timer(&mut self, timer: TimerId) -> bool;

    /// The seconds until a timer next fires, if it will.
    fn time_left(&self, timer: TimerId) -> Option<f32>;
}

impl RuntimeWorlds for Runtime {
    fn create_world(&mut self, package: &str) -> Result<Obj<World>> {
        levels::create(self, package)
    }

    fn load_world(&mut self, package: &str) -> Result<Obj<World>> {
        levels::load(self, package)
    }

    fn resume_world(&mut self) -> Result<Obj<World>> {
        crate::resume::resume_world(self)
    }

    fn duplicate_world(&mut self, world: Obj<World>, package: &str) -> Result<Obj<World>> {
        crate::duplicate::duplicate(self, world, package)
    }

    fn begin_play(&mut self, world: Obj<World>) -> Result<()> {
        levels::begin_play(self, world)
    }

    fn tick_world(&mut self, world: Obj<World>, delta: f32) -> Result<()> {
        tick::tick_world(self, world, delta)
    }

    fn end_world(&mut self, world: Obj<World>) -> Result<()> {
        levels::end(self, world)
    }

    fn stream_in(
        &mut self,
        world: Obj<World>,
        level: impl Into<LevelSource>,
    ) -> Result<Obj<Level>> {
        levels::stream_in(self, world, &level.into())
    }

    fn begin_stream_in(&mut self, world: Obj<World>, level: impl Into<LevelSource>) -> Result<()> {
        streaming::request(self, world, level.into())
    }

    fn advance_streaming(&mut self, world: Obj<World>, budget: Duration) -> Result<()> {
        uobject_core::hooks::require_no_hook_running(self, "streaming cannot advance")?;
        streaming::advance(self, world, budget)
    }

    fn streaming_state(
        &self,
        world: Obj<World>,
        level: impl Into<LevelSource>,
    ) -> Result<StreamingState> {
        streaming::state(self, world, &level.into())
    }

    fn cancel_stream_in(&mut self, world: Obj<World>, level: impl Into<LevelSource>) -> Result<()> {
        let key = self.try_get(world).and_then(|_| level.into().key(self))?;
        match levels::streamed_level(self, world, &key) {
            Some(level) => self.stream_out(level),
            None => streaming::withdraw(self, world, &key),
        }
    }

    fn move_to_level(&mut self, actor: Obj<impl IsA<Actor>>, level: Obj<Level>) -> Result<()> {
        travel::move_to_level(self, actor.upcast(), level)
    }

    fn travel(&mut self, world: Obj<impl IsA<InWorld>>, travel: Travel) -> Result<()> {
        travel::request(self, world.erase(), travel)
    }

    fn game_subsystem<T: UClass + IsA<Subsystem> + IsA<GameSubsystem>>(
        &mut self,
    ) -> Result<Obj<T>> {
        subsystems::typed(self, None)
    }

    fn world_subsystem<T: UClass + IsA<Subsystem> + IsA<WorldSubsystem>>(
        &mut self,
        world: Obj<impl IsA<InWorld>>,
    ) -> Result<Obj<T>> {
        subsystems::typed(self, Some(world.erase()))
    }

    fn drawn_transform(&self, object: Obj<impl IsA<Spatial>>) -> Result<Transform> {
        attachment::drawn_transform(self, object.erase())
    }

    fn stream_out(&mut self, level: Obj<Level>) -> Result<()> {
        if resume::is_removal_repeated(self, level.erase()) {
            return Ok(());
        }
        levels::stream_out(self, level)
    }

    fn forget_level(&mut self, world: Obj<World>, level: impl Into<LevelSource>) -> Result<bool> {
        crate::level_packages::forget(self, world, &level.into())
    }

    fn worlds(&self) -> Vec<Obj<World>> {
        levels::open_worlds(self)
    }

    fn world_of(&self, object: Obj<impl IsA<InWorld>>) -> Result<Obj<World>> {
        world_of(self, object.erase())
    }

    fn level_of(&self, object: Obj<impl IsA<InWorld>>) -> Result<Obj<Level>> {
        let world = world_of(self, object.erase())?;
        Ok(self.view(object).enclosing().unwrap_or_else(|| self[world].persistent_level()))
    }

    fn spawn_actor<T: UClass + IsA<Actor>>(
        &mut self,
        world: Obj<impl IsA<InWorld>>,
    ) -> SpawnBuilder<'_, T> {
        SpawnBuilder::new(self, world.erase())
    }

    fn finish_spawning(&mut self, actor: Obj<impl IsA<Actor>>) -> Result<()> {
        spawn::finish(self, actor.upcast(), true)
    }

    fn rerun_construction(&mut self, actor: Obj<impl IsA<Actor>>) -> Result<()> {
        spawn::require_in_world(self, actor.upcast())?;
        script::rerun(self, actor.upcast())
    }

    fn destroy_actor(&mut self, actor: Obj<impl IsA<Actor>>) -> Result<()> {
        if resume::is_removal_repeated(self, actor.erase()) {
            return Ok(());
        }
        teardown::destroy_actor(self, actor.upcast())
    }

    fn add_component<T: UClass + IsA<Component>>(
        &mut self,
        actor: Obj<impl IsA<Actor>>,
    ) -> ComponentBuilder<'_, T> {
        ComponentBuilder::new(self, actor.upcast())
    }

    fn register_component(&mut self, component: Obj<impl IsA<Component>>) -> Result<()> {
        let component = component.upcast::<Component>();
        if self.get(component).is_some_and(|it| !it.steps.is_created && !it.is_script_made) {
            spawn::note_spawn_values(self, component.erase());
        }
        resume::note_registration(self, component);
        spawn::register(self, component)
    }

    fn unregister_component(&mut self, component: Obj<impl IsA<Component>>) -> Result<()> {
        let mut failures = Failures::default();
        self.try_view(component)?;
        resume::note_registration(self, component.upcast());
        teardown::unregister(self, component.upcast(), &mut failures);
        failures.finish()
    }

    fn destroy_component(&mut self, component: Obj<impl IsA<Component>>) -> Result<()> {
        if resume::is_removal_repeated(self, component.erase()) {
            return Ok(());
        }
        teardown::destroy_component(self, component.upcast())
    }

    fn component<T: ObjectType + ?Sized>(&self, actor: Obj<impl IsA<Actor>>) -> Option<Obj<T>> {
        self.get(actor.upcast::<Actor>())?
            .components
            .iter()
            .find_map(|&component| self.cast(component))
    }

    fn actors<T: ObjectType + ?Sized>(&self, world: Obj<World>) -> Vec<Obj<T>> {
        let actors = self.registered_class::<T>().map(|class| self.actors_of(world, class));
        actors.into_iter().flatten().map(Obj::retype).collect()
    }

    fn actors_of(&self, world: Obj<World>, class: ClassId) -> Vec<Obj<Actor>> {
        let is_there = |actor: &Actor| actor.world == Some(world) && actor.stage != Stage::Ending;
        self.objects_of(class)
            .map(Obj::retype)
            .filter(|&actor| self.get(actor).is_some_and(is_there))
            .collect()
    }

    fn actors_with_tag(&self, world: Obj<World>, tag: &str) -> Vec<Obj<Actor>> {
        let mut actors = self.actors::<Actor>(world);
        actors.retain(|&actor| self[actor].has_tag(tag));
        actors
    }

    fn for_each_actor<T: ObjectType + ?Sized>(
        &mut self,
        world: Obj<World>,
        mut visit: impl FnMut(&mut Runtime, Obj<T>) -> Result<()>,
    ) -> Result<()> {
        self.actors::<T>(world).into_iter().try_for_each(|actor| {
            match startup::stage(self, actor.retype()) {
                Stage::Ending => Ok(()),
                _ => visit(self, actor),
            }
        })
    }

    fn attach(
        &mut self,
        child: Obj<impl IsA<Spatial>>,
        parent: Obj<impl IsA<Spatial>>,
        keep: Keep,
    ) -> Result<()> {
        attachment::attach(self, child.erase(), parent.erase(), keep)
    }

    fn detach(&mut self, child: Obj<impl IsA<Spatial>>, keep: Keep) -> Result<()> {
        self.try_view(child)?;
        attachment::detach(self, child.erase(), keep)
    }

    fn attach_parent(&self, child: Obj<impl IsA<Spatial>>) -> Option<Obj> {
        attachment::link(self, child.erase()).ok()?.1
    }

    fn world_transform(&self, object: Obj<impl IsA<Spatial>>) -> Result<Transform> {
        attachment::world_transform(self, object.erase())
    }

    fn set_world_transform(
        &mut self,
        object: Obj<impl IsA<Spatial>>,
        transform: impl Into<Transform>,
    ) -> Result<()> {
        attachment::set_world_transform(self, object.erase(), transform.into())
    }

    fn set_timer<T: UClass + IsA<InWorld>, R: Outcome>(
        &mut self,
        object: Obj<T>,
        timer: Timer,
        mut callback: impl FnMut(This<'_, T>) -> R + Send + 'static,
    ) -> Result<TimerId> {
        let object = object.erase();
        timers::set(
            self,
            object,
            timer,
            timers::Action::closure(move |rt| callback(This::new(rt, object)).into_result()),
        )
    }

    fn call_later<C: ?Sized, R>(
        &mut self,
        object: Obj<impl IsA<InWorld> + IsA<C>>,
        timer: Timer,
        function: FunctionRef<C, fn() -> R>,
    ) -> Result<TimerId> {
        timers::set_function_timer(self, object.erase(), timer, function.name().clone())
    }

    fn timers_of<C: ?Sized, R>(
        &self,
        object: Obj<impl IsA<InWorld> + IsA<C>>,
        function: FunctionRef<C, fn() -> R>,
    ) -> Vec<TimerId> {
        timers::function_timers(self, object.erase(), function.name())
    }

    fn clear_timer(&mut self, timer: TimerId) -> bool {
        timers::clear(self, timer)
    }

    fn time_left(&self, timer: TimerId) -> Option<f32> {
        timers::time_left(self, timer)
    }
}
