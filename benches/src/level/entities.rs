//! The same level as Bevy's entities, saved by its own world serialization with postcard.

use super::actors::{Mood, Placement, Plain};
use crate::measure::time;
use bevy_asset::{AssetPath, LoadFromPath, UntypedHandle};
use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use bevy_reflect::{Reflect, TypeRegistry};
use bevy_world_serialization::DynamicWorld;
use bevy_world_serialization::serde::{DynamicWorldSerializer, WorldDeserializer};
use serde::de::DeserializeSeed;
use std::collections::BTreeMap;

pub const PEER: &str = "bevy_world_serialization";

#[derive(Component, Reflect)]
#[reflect(Component)]
struct Villager {
    placement: Placement,
    title: String,
    health: f32,
    #[entities]
    rival: Entity,
}

#[derive(Component, Reflect)]
#[reflect(Component)]
struct Body(Placement);

#[derive(Component, Reflect)]
#[reflect(Component)]
struct Inventory(Vec<(u32, u32, f32)>);

#[derive(Reflect)]
enum State {
    Idle,
    Patrolling { waypoint: u32, speed: f32 },
    Fleeing(f32),
}

#[derive(Component, Reflect)]
#[reflect(Component)]
struct Brain(State, BTreeMap<String, f32>);

/// The level holds no asset handles: its items are plain numbers.
struct NoAssets;

impl LoadFromPath for NoAssets {
    fn load_from_path_erased(
        &mut self,
        _: std::any::TypeId,
        _: AssetPath<'static>,
    ) -> UntypedHandle {
        unreachable!("no component has a handle")
    }
}

pub struct Scene {
    world: World,
    registry: TypeRegistry,
    count: usize,
}

impl Scene {
    pub fn new(plain: &[Plain]) -> Self {
        let (mut world, mut registry) = (World::new(), TypeRegistry::new());
        registry.register::<Villager>();
        registry.register::<Body>();
        registry.register::<Inventory>();
        registry.register::<Brain>();
        let entities: Vec<_> = plain.iter().map(|_| world.spawn_empty().id()).collect();
        for (own, &entity) in plain.iter().cloned().zip(&entities) {
            let Plain { placement, title, health, rival, body, stacks, mood, memory } = own;
            let state = match mood {
                Mood::Idle => State::Idle,
                Mood::Patrolling { waypoint, speed } => State::Patrolling { waypoint, speed },
                Mood::Fleeing(speed) => State::Fleeing(speed),
            };
            let villager = Villager { placement, title, health, rival: entities[rival as usize] };
            let components = (villager, Body(body), Inventory(stacks), Brain(state, memory));
            world.entity_mut(entity).insert(components);
        }
        Self { world, registry, count: plain.len() }
    }

    pub fn save(&self) -> Vec<u8> {
        let snapshot = DynamicWorld::from_world_with(&self.world, &self.registry);
        postcard::to_allocvec(&DynamicWorldSerializer::new(&snapshot, &self.registry)).unwrap()
    }

    pub fn time_load(&self, bytes: &[u8]) -> f64 {
        let mut world = World::new();
        let (elapsed, _snapshot) = time(|| {
            let seed =
                WorldDeserializer { type_registry: &self.registry, load_from_path: &mut NoAssets };
            let snapshot =
                seed.deserialize(&mut postcard::Deserializer::from_bytes(bytes)).unwrap();
            let entities = &mut EntityHashMap::default();
            snapshot.write_to_world_with(&mut world, entities, &self.registry).unwrap();
            snapshot
        });
        assert_eq!(world.query::<(&Villager, &Brain)>().iter(&world).count(), self.count);
        elapsed
    }
}
