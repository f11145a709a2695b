//! One type of twelve properties, described for every subject.

use bevy_reflect::std_traits::ReflectDefault;
use bevy_reflect::{Reflect, TypeRegistry};
use facet::Facet;
use serde::{Deserialize, Serialize};
use uobject::{UClass, UEnum, UStruct};

#[derive(UStruct, Reflect, Facet, Serialize, Deserialize, Clone, Copy, Default, PartialEq)]
pub struct Position {
    #[uproperty]
    pub x: f32,
    #[uproperty]
    pub y: f32,
    #[uproperty]
    pub z: f32,
}

#[derive(UEnum, Reflect, Facet, Serialize, Deserialize, Clone, Copy, Default, PartialEq)]
#[repr(u8)]
pub enum Faction {
    #[default]
    Wild,
    Goblins,
}

#[derive(UClass, Reflect, Facet, Serialize, Deserialize, Clone, PartialEq)]
#[reflect(Default)]
pub struct Monster {
    #[uproperty(default = "Grunt")]
    pub name: String,
    #[uproperty(default = 100.0)]
    pub health: f32,
    #[uproperty(default = 100.0)]
    pub max_health: f32,
    #[uproperty(default = 1)]
    pub level: u32,
    #[uproperty(default = 10)]
    pub gold: u32,
    #[uproperty(default = 2.5)]
    pub speed: f32,
    #[uproperty(default = true)]
    pub alive: bool,
    #[uproperty(default = Position { x: 1.0, y: 2.0, z: 3.0 })]
    pub position: Position,
    #[uproperty]
    pub tags: Vec<String>,
    #[uproperty(default = Faction::Goblins)]
    pub faction: Faction,
    #[uproperty(default = 5)]
    pub armor: i32,
    #[uproperty(default = 0x5EED_5EED_5EED)]
    pub seed: u64,
}

impl Default for Monster {
    #[inline]
    fn default() -> Self {
        Self::field_defaults()
    }
}

pub fn registry() -> TypeRegistry {
    let mut registry = TypeRegistry::new();
    registry.register::<Monster>();
    registry.register::<Vec<Monster>>();
    registry
}
