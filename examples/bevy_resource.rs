//! A `Runtime` as a resource in a `bevy_ecs` world. Entities hold objects through `Root`s.

use bevy_ecs::prelude::{
    Component, Entity, IntoScheduleConfigs, Query, ResMut, Resource, Schedule,
};
use uobject::prelude::*;

#[derive(UClass)]
struct Torch {
    #[uproperty(config, default = 2)]
    fuel: u32,
}

#[derive(Resource)]
struct Objects(Runtime);

/// Keeps its object alive until the entity goes.
#[derive(Component)]
struct Carries(Root<Torch>);

fn burn(
    mut objects: ResMut<Objects>,
    carriers: Query<(Entity, &Carries)>,
    mut commands: bevy_ecs::system::Commands,
) {
    for (entity, Carries(torch)) in &carriers {
        objects.0[torch].fuel -= 1;
        if objects.0[torch].fuel == 0 {
            commands.entity(entity).despawn();
        }
    }
}

fn collect(mut objects: ResMut<Objects>) -> bevy_ecs::error::Result {
    // A game calls `gc_tick`, which spreads the work over frames.
    println!("{} freed", objects.0.collect_garbage()?.destroyed);
    Ok(())
}

fn main() -> uobject::Result<()> {
    let (mut rt, mut world) = (Runtime::new()?, bevy_ecs::world::World::new());
    let torch = rt.new_object::<Torch>()?;
    world.spawn(Carries(rt.root(torch)?));
    world.insert_resource(Objects(rt));

    let mut frame = Schedule::default();
    frame.add_systems((burn, collect).chain());
    for is_lit in [true, false] {
        frame.run(&mut world);
        assert_eq!(world.resource::<Objects>().0.is_valid(torch), is_lit);
    }
    Ok(())
}
