#![doc = include_str!("../../docs/bevy.md")]

mod assets;
mod bundles;
mod content;
#[cfg(feature = "editor")]
mod editor;
mod events;
mod pull;
mod push;
mod query;

pub use assets::AssetRef;
pub use bundles::AppBundles;
pub use content::ContentMounted;
#[cfg(feature = "editor")]
pub use editor::{EditorPlugin, InGameEditor};
pub use events::{AppDelegates, RuntimeEvents};
pub use query::{ObjectQuery, ObjectQueryMut};

use bevy_app::{App, First, Plugin, PostUpdate, PreStartup};
use bevy_asset::AssetPath;
use bevy_ecs::prelude::*;
use bevy_time::Time;
use bevy_transform::TransformSystems;
use bevy_transform::components::Transform;
use std::sync::Mutex;
use uobject::world::{RuntimeWorlds, World as ObjectWorld};
use uobject::{Obj, Runtime, RuntimeBuilder};

/// All of this crate, and those of uobject's names that do not clash with Bevy's prelude.
pub mod prelude {
    pub use crate::*;
    pub use uobject::prelude::{
        Actor, ActorHooks, BuilderConfig, BuilderPackages, ComponentHooks, Lifecycle, Multicast,
        Obj, ObjectInitializer, Runtime, RuntimePackages, RuntimeSaveGames, RuntimeWorlds,
        SceneComponent, This, ThisInWorld, UClass, UEnum, UStruct, umethods,
    };
}

/// Gives an app a runtime in the resource [`Objects`], ticks its worlds, and keeps an entity for each actor.
///
/// Add it after Bevy's `AssetPlugin` and `TimePlugin`.
#[derive(Default)]
pub struct UObjectPlugin {
    builder: Mutex<RuntimeBuilder>,
    mounts: Vec<(String, AssetPath<'static>)>,
    map: Option<String>,
}

impl UObjectPlugin {
    /// Builds the runtime with your settings. If that fails, adding the plugin panics with the reason.
    pub fn new(builder: RuntimeBuilder) -> Self {
        Self { builder: builder.into(), ..Self::default() }
    }

    /// Mounts a folder or a `.zip` archive of Bevy's assets at `point`, such as `/Game`. A later mount lies over an earlier one.
    #[must_use]
    pub fn mount(mut self, point: &str, path: impl Into<AssetPath<'static>>) -> Self {
        self.mounts.push((point.into(), path.into()));
        self
    }

    /// Loads this map and begins play, once the content is mounted.
    #[must_use]
    pub fn play(self, map: &str) -> Self {
        Self { map: Some(map.into()), ..self }
    }
}

impl Plugin for UObjectPlugin {
    fn build(&self, app: &mut App) {
        let builder = std::mem::take(&mut *self.builder.lock().expect("only this takes the lock"));
        let mut rt =
            builder.build().unwrap_or_else(|error| panic!("uobject cannot start: {error}"));
        uobject_world::support::on_entering_world(&mut rt, events::bind_delegates);
        let sets = (UObjectSystems::Pull, UObjectSystems::Tick, UObjectSystems::Push);
        app.insert_resource(Objects {
            rt,
            entities: Default::default(),
            shown: Vec::new(),
            played_by_editor: None,
        })
        .init_resource::<bundles::Bundles>()
        .init_resource::<pull::EntityChanges>()
        .add_observer(pull::note_despawn)
        .add_observer(pull::note_new_parent)
        .add_observer(pull::note_lost_parent)
        .configure_sets(PostUpdate, sets.chain().before(TransformSystems::Propagate))
        .add_systems(PreStartup, content::mount)
        .add_systems(First, (content::mount, content::start).chain())
        .add_systems(PostUpdate, pull::pull.in_set(UObjectSystems::Pull))
        .add_systems(PostUpdate, tick.in_set(UObjectSystems::Tick))
        .add_systems(PostUpdate, push::push.in_set(UObjectSystems::Push));
        content::prepare(app, &self.mounts, self.map.clone());
    }
}

/// The plugin's work in each frame. These run in this order in `PostUpdate`, before Bevy propagates transforms.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UObjectSystems {
    /// Gives objects the changes that were made to their entities.
    Pull,
    /// Ticks each world that is playing.
    Tick,
    /// Spawns, moves and despawns entities, inserts bundles, and triggers events.
    Push,
}

/// The runtime, as a resource. It dereferences to [`Runtime`].
#[derive(Resource)]
pub struct Objects {
    rt: Runtime,
    entities: foldhash::HashMap<Obj, Entity>,
    /// The worlds whose actors have entities.
    shown: Vec<Obj<ObjectWorld>>,
    /// The copy that the editor is playing. The game's own worlds wait meanwhile.
    played_by_editor: Option<Obj<ObjectWorld>>,
}

impl Objects {
    /// The entity of an actor or a scene component, as of the last [`UObjectSystems::Push`].
    pub fn entity_of<T: ?Sized>(&self, object: Obj<T>) -> Option<Entity> {
        self.entities.get(&object.erase()).copied()
    }

    /// The world that is playing, or else the one that is open. With several, it is the first.
    pub fn world(&self) -> Option<Obj<ObjectWorld>> {
        self.worlds_to_show().first().copied()
    }

    fn playing_worlds(&self) -> Vec<Obj<ObjectWorld>> {
        let mut worlds = self.worlds();
        worlds.retain(|&it| self[it].has_begun_play());
        worlds
    }

    fn worlds_to_show(&self) -> Vec<Obj<ObjectWorld>> {
        let playing = self.played_by_editor.map_or_else(|| self.playing_worlds(), |it| vec![it]);
        if playing.is_empty() { self.worlds() } else { playing }
    }
}

impl std::ops::Deref for Objects {
    type Target = Runtime;

    fn deref(&self) -> &Runtime {
        &self.rt
    }
}

impl std::ops::DerefMut for Objects {
    fn deref_mut(&mut self) -> &mut Runtime {
        &mut self.rt
    }
}

/// Marks the entity of an actor or a scene component.
#[derive(Component, Debug)]
#[component(clone_behavior = Ignore)]
#[require(Transform)]
pub struct ObjectLink {
    object: Obj,
    /// What both sides last agreed on, which tells a change from its echo.
    transform: Transform,
    parent: Option<Entity>,
}

impl ObjectLink {
    /// The actor or scene component.
    pub fn object(&self) -> Obj {
        self.object
    }
}

/// A failing hook or script is logged, since Bevy's handler of errors would end the game.
fn tick(mut objects: ResMut<Objects>, time: Res<Time>) {
    if objects.played_by_editor.is_some() {
        return;
    }
    for world in objects.playing_worlds() {
        // An earlier world's frame may have loaded a game, or ended this world.
        if objects.is_valid(world)
            && let Err(error) = objects.tick_world(world, time.delta_secs())
        {
            uobject_core::warn!("{error}");
        }
    }
}
