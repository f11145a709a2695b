//! A small game, and the check that its entities are right.

pub use bevy_app::prelude::*;
pub use bevy_ecs::prelude::*;
pub use bevy_transform::prelude::*;
pub use uobject::Result;
pub use uobject::glam::Vec3;
pub use uobject::prelude::{Keep, MemoryFolder, RuntimeEditor, SaveHeader};
pub use uobject_bevy::prelude::*;

use bevy_time::{TimePlugin, TimeUpdateStrategy};

#[derive(UClass)]
pub struct Monster {
    #[uclass(base)]
    pub actor: Actor,
    #[uproperty(edit_anywhere, save_game, replicated)]
    pub color: u8,
    #[uproperty(save_game)]
    pub velocity: bevy_math::Vec3,
    #[uproperty]
    pub horn: Option<Obj<SceneComponent>>,
    pub on_roar: Multicast<fn(u8)>,
}

#[umethods]
impl Lifecycle for Monster {
    fn construct(init: &mut ObjectInitializer<Self>) -> Result<()> {
        init.horn = Some(init.create_default_subobject("Horn")?);
        Ok(())
    }
}

#[umethods]
impl ActorHooks for Monster {
    fn begin_play(mut this: This<Self>) -> Result<()> {
        let (own, color) = (this.handle(), this.color);
        this.rt_mut().broadcast(own, |it| &mut it.on_roar, (color,))
    }

    fn tick(mut this: This<Self>, delta: f32) -> Result<()> {
        let step = Vec3::from(this.velocity.to_array()) * delta;
        this.transform.translation += step;
        Ok(())
    }
}

#[derive(UClass)]
pub struct Dragon {
    #[uclass(base)]
    pub monster: Monster,
}

#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Paint(pub u8);

pub fn app_with(plugin: UObjectPlugin, mut app: App) -> App {
    app.add_plugins((TimePlugin, TransformPlugin, plugin))
        .insert_resource(TimeUpdateStrategy::ManualDuration(std::time::Duration::from_millis(125)))
        .class_bundle::<Dragon, _>(|_| (Paint(255), Transform::from_xyz(9.0, 9.0, 9.0)))
        .class_bundle_by(|monster: &Monster| monster.color, |color, _| Paint(color));
    app
}

pub fn app(content: &MemoryFolder) -> App {
    app_with(
        UObjectPlugin::new(
            Runtime::builder().mount("/Game", content).save_store(MemoryFolder::new()),
        ),
        App::new(),
    )
}

pub fn objects(app: &mut App) -> &mut Objects {
    app.world_mut().resource_mut::<Objects>().into_inner()
}

pub fn entity<T: ?Sized>(app: &App, object: Obj<T>) -> Entity {
    app.world().resource::<Objects>().entity_of(object).expect("an entity")
}

/// Two levels, each with a monster and a dragon that is attached to its horn.
pub fn content() -> Result<MemoryFolder> {
    let content = MemoryFolder::new();
    let mut rt = Runtime::builder().mount("/Game", &content).build()?;
    for name in ["/Game/Field", "/Game/Maps/Cave"] {
        let world = rt.create_world(name)?;
        let monster = rt.spawn_actor::<Monster>(world).at(Vec3::X).spawn()?;
        let dragon = rt.spawn_actor::<Dragon>(world).at(Vec3::Y).spawn()?;
        rt[monster].color = 3;
        rt.attach(dragon, rt[monster].horn.unwrap(), Keep::Relative)?;
        rt.save_package(rt.package(world)?)?;
    }
    Ok(content)
}

/// Plays a frame, and compares every entity with its object.
#[track_caller]
pub fn update_and_check(app: &mut App) {
    app.update();
    let count = app.world_mut().query::<&ObjectLink>().iter(app.world()).count();
    let (world, rt) = (app.world(), app.world().resource::<Objects>());
    let actors = rt.world().map(|it| rt.actors::<Actor>(it)).unwrap_or_default();
    let parts = actors
        .iter()
        .flat_map(|&it| rt[it].components())
        .filter(|&&it| rt.is_valid(it) && rt[it].is_registered());
    let all: Vec<_> =
        actors.iter().map(|it| it.erase()).chain(parts.map(|it| it.erase())).collect();
    assert_eq!(count, all.len());
    for object in all {
        let (own, name) = (world.entity(entity(app, object)), rt.view(object));
        let (expected, parent) = match rt.cast::<SceneComponent>(object) {
            Some(part) => (rt.drawn_transform(part), rt.attach_parent(part)),
            None => rt
                .cast::<Actor>(object)
                .map(|it| (rt.drawn_transform(it), rt.attach_parent(it)))
                .unwrap(),
        };
        let at = Vec3::from(own.get::<GlobalTransform>().unwrap().translation().to_array());
        assert!(at.abs_diff_eq(expected.unwrap().translation, 0.01), "{name}");
        assert_eq!(
            own.get::<ChildOf>().map(ChildOf::parent),
            parent.and_then(|it| rt.entity_of(it)),
            "{name}"
        );
        let color = rt
            .cast::<Dragon>(object)
            .map(|_| 255)
            .or(rt.cast::<Monster>(object).map(|it| rt[it].color));
        assert_eq!(
            (own.get::<ObjectLink>().unwrap().object(), own.get::<Paint>().map(|it| it.0)),
            (object, color),
            "{name}"
        );
    }
}
