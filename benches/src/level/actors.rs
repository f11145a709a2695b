//! The level as plain structs and as actors. `tests/allocations.rs` uses it too.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use uobject::Result;
use uobject::glam::{Quat, Vec3};
use uobject::package::SaveReport;
use uobject::prelude::*;

pub const MAP: &str = "/Game/Town";
const ITEMS: usize = 200;

#[derive(UEnum, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
pub enum Mood {
    #[default]
    Idle,
    Patrolling {
        waypoint: u32,
        speed: f32,
    },
    Fleeing(f32),
}

/// A translation, a rotation and a scale.
pub type Placement = ([f32; 3], [f32; 4], [f32; 3]);

/// One actor with its components. References are positions in the lists of actors and items.
#[derive(Serialize, Deserialize, Clone, Debug, PartialEq)]
pub struct Plain {
    pub placement: Placement,
    pub title: String,
    pub health: f32,
    pub rival: u32,
    pub body: Placement,
    pub stacks: Vec<(u32, u32, f32)>,
    pub mood: Mood,
    pub memory: BTreeMap<String, f32>,
}

fn placement(seed: usize) -> Placement {
    let number = seed as f32 + 1.0;
    let rotation = Quat::from_xyzw(number, 2.0, 3.0, 4.0).normalize();
    ([number, number * 0.5, -number], rotation.to_array(), [1.5, 2.0, 2.5])
}

/// The position of an actor's rival, which was spawned before it.
fn rival(index: usize) -> usize {
    index.wrapping_mul(7919) % (index + 1) / 2
}

fn stacks(index: usize) -> impl Iterator<Item = (u32, u32, f32)> {
    let stack = move |n: usize| (((index + n * 31) % ITEMS) as u32, n as u32 + 1, 0.25 + n as f32);
    (0..index % 8 + 1).map(stack)
}

fn mood(index: usize) -> Mood {
    match index % 2 {
        0 => Mood::Patrolling { waypoint: index as u32, speed: 1.5 },
        _ => Mood::Fleeing(index as f32),
    }
}

fn memory(index: usize) -> BTreeMap<String, f32> {
    let keys = ["last_seen", "trust", "hunger"].into_iter().take(index % 3 + 1);
    keys.map(|key| (key.to_owned(), index as f32 + 0.5)).collect()
}

impl Plain {
    pub fn new(index: usize) -> Self {
        Self {
            placement: placement(index),
            title: format!("Villager number {index}"),
            health: index as f32 + 0.5,
            rival: rival(index) as u32,
            body: placement(index + 1),
            stacks: stacks(index).collect(),
            mood: mood(index),
            memory: memory(index),
        }
    }
}

#[derive(UClass)]
pub struct Item {
    #[uproperty]
    number: u32,
}

#[derive(UStruct, Default)]
pub struct Stack {
    #[uproperty]
    item: Option<Obj<Item>>,
    #[uproperty]
    count: u32,
    #[uproperty]
    wear: f32,
}

#[derive(UClass)]
pub struct Inventory {
    #[uclass(base)]
    base: Component,
    #[uproperty(save_game)]
    stacks: Vec<Stack>,
}

#[derive(UClass)]
pub struct Brain {
    #[uclass(base)]
    base: Component,
    #[uproperty(save_game)]
    mood: Mood,
    #[uproperty(save_game)]
    memory: BTreeMap<String, f32>,
}

#[derive(UClass)]
pub struct Villager {
    #[uclass(base)]
    base: Actor,
    #[uproperty(save_game)]
    title: String,
    #[uproperty(save_game, default = 100.0)]
    health: f32,
    #[uproperty(save_game)]
    rival: Option<Obj<Villager>>,
    #[uproperty(save_game)]
    body: Option<Obj<SceneComponent>>,
    #[uproperty(save_game)]
    inventory: Option<Obj<Inventory>>,
    #[uproperty(save_game)]
    brain: Option<Obj<Brain>>,
}

#[umethods]
impl Lifecycle for Villager {
    fn construct(init: &mut ObjectInitializer<Self>) -> Result<()> {
        init.body = Some(init.create_default_subobject("Body")?);
        init.inventory = Some(init.create_default_subobject("Inventory")?);
        init.brain = Some(init.create_default_subobject("Brain")?);
        Ok(())
    }
}

#[umethods]
impl ActorHooks for Villager {
    fn tick(mut this: This<Self>, delta: f32) -> Result<()> {
        this.transform.translation.x += delta;
        Ok(())
    }
}

fn transform((translation, rotation, scale): Placement) -> Transform {
    Transform {
        translation: Vec3::from_array(translation),
        rotation: Quat::from_array(rotation),
        scale: Vec3::from_array(scale),
    }
}

/// A runtime in which the level is built, with its empty world and the items that it refers to.
pub struct Town {
    pub rt: Runtime,
    pub world: Obj<World>,
    pub content: MemoryFolder,
    items: Vec<Obj<Item>>,
}

impl Town {
    pub fn new() -> Result<Self> {
        let content = MemoryFolder::new();
        let mut rt = runtime(&content)?;
        let package = rt.create_package("/Game/Items")?;
        let mut items = Vec::new();
        for number in 0..ITEMS as u32 {
            let flags = ObjectFlags::PUBLIC | ObjectFlags::STANDALONE;
            let item = rt.object::<Item>().outer(package).flags(flags).build()?;
            rt[item].number = number;
            items.push(item);
        }
        rt.save_package(package)?;
        let world = rt.create_world(MAP)?;
        Ok(Self { rt, world, content, items })
    }

    /// Spawns actors that have the values of `Plain::new`.
    pub fn populate(&mut self, count: usize) -> Result<()> {
        let (rt, mut all) = (&mut self.rt, Vec::with_capacity(count));
        for index in 0..count {
            let at = transform(placement(index));
            all.push(rt.spawn_actor::<Villager>(self.world).at(at).spawn()?);
            let own = &mut rt[all[index]];
            own.title = format!("Villager number {index}");
            own.health = index as f32 + 0.5;
            own.rival = Some(all[rival(index)]);
            let (body, inventory, brain) = (own.body, own.inventory, own.brain);
            rt[body.unwrap()].transform = transform(placement(index + 1));
            rt[inventory.unwrap()].stacks = stacks(index)
                .map(|(item, count, wear)| Stack {
                    item: Some(self.items[item as usize]),
                    count,
                    wear,
                })
                .collect();
            let brain = &mut rt[brain.unwrap()];
            (brain.mood, brain.memory) = (mood(index), memory(index));
        }
        Ok(())
    }

    pub fn save(&mut self) -> Result<SaveReport> {
        self.rt.save_package(self.rt.package(self.world)?)
    }
}

pub fn runtime(content: &MemoryFolder) -> Result<Runtime> {
    Runtime::builder().mount("/Game", content).build()
}

/// Loads the level and plays a frame of one second, in which every actor moves.
pub fn played(content: &MemoryFolder) -> Result<Runtime> {
    let mut rt = runtime(content)?;
    let world = rt.load_world(MAP)?;
    rt.begin_play(world)?;
    rt.tick_world(world, 1.0)?;
    Ok(rt)
}

pub fn save_game(rt: &mut Runtime) -> Result<Vec<u8>> {
    Ok(rt.save_game_to_bytes(&SaveHeader::new("Town"), SaveOptions::new())?.0)
}

pub fn resume(rt: &mut Runtime, save: &[u8]) -> Result<Obj<World>> {
    assert!(rt.load_game_from_bytes(save, LoadOptions::new())?.is_clean());
    rt.load_world(MAP)
}

/// Checks every value of every actor, after it has moved by `moved` along x.
pub fn verify(rt: &Runtime, world: Obj<World>, count: usize, moved: f32) {
    let all = rt.actors::<Villager>(world);
    assert_eq!(all.len(), count);
    let index_of = |actor: Obj<Villager>| rt[actor].health as usize;
    let arrays = |at: Transform| (at.translation.into(), at.rotation.into(), at.scale.into());
    for actor in all {
        let (own, mut expected) = (&rt[actor], Plain::new(index_of(actor)));
        expected.placement.0[0] += moved;
        let (stacks, brain) = (&rt[own.inventory.unwrap()].stacks, &rt[own.brain.unwrap()]);
        let stack = |stack: &Stack| (rt[stack.item.unwrap()].number, stack.count, stack.wear);
        let found = Plain {
            placement: arrays(own.transform),
            title: own.title.clone(),
            health: own.health,
            rival: index_of(own.rival.unwrap()) as u32,
            body: arrays(rt[own.body.unwrap()].transform),
            stacks: stacks.iter().map(stack).collect(),
            mood: brain.mood.clone(),
            memory: brain.memory.clone(),
        };
        assert_eq!(found, expected);
        assert_eq!(rt[own.rival.unwrap()].world(), Some(world));
        assert_eq!(brain.actor(), actor.upcast());
    }
}
