//! A small game's content.

pub use crate::support::*;

#[derive(UEnum, Clone, Copy, Debug, Default, PartialEq)]
pub enum Rarity {
    #[default]
    Common,
    Epic,
}

#[derive(UStruct, Clone, Debug, PartialEq)]
pub struct Ware {
    #[uproperty]
    pub title: Text,
    #[uproperty(clamp = 0..=1_000_000)]
    pub base_price: u32,
    #[uproperty]
    pub weight: f32,
    #[uproperty]
    pub rarity: Rarity,
}

impl Default for Ware {
    fn default() -> Self {
        Self { title: Text::default(), base_price: 7, weight: 0.0, rarity: Rarity::Common }
    }
}

#[derive(UClass)]
#[uclass(blueprintable)]
pub struct Charm {
    #[uproperty(searchable, edit_anywhere, alias = "grade")]
    pub rarity: Rarity,
    #[uproperty(searchable, edit_anywhere, default = 5)]
    pub power: u32,
    #[uproperty(searchable, edit_anywhere)]
    pub twin: Option<Obj<Charm>>,
    #[uproperty]
    pub icon: SoftObj,
    #[uproperty]
    pub words: Vec<String>,
    #[uproperty(edit_anywhere)]
    pub ware: RowRef<Ware>,
    #[uproperty(edit_anywhere)]
    pub motto: Text,
    pub power_after_load: u32,
}

#[umethods]
impl Lifecycle for Charm {
    fn post_load(mut this: This<Self>) -> Result<()> {
        this.power_after_load = this.power;
        Ok(())
    }
}

#[derive(UClass)]
pub struct Shrine {
    #[uclass(base)]
    pub actor: Actor,
    #[uproperty(save_game)]
    pub relic: Option<Obj<Charm>>,
    #[uproperty(save_game)]
    pub visits: u32,
    #[uproperty(save_game)]
    pub toll: u32,
}

#[derive(UClass)]
#[uclass(module = "Test", config = "Game")]
pub struct CharmRules {
    #[uproperty(config)]
    pub bonus: u32,
    #[uproperty(config)]
    pub banned: Vec<String>,
}

/// Saves `/Game/<package>.<its last name>` after `change`.
pub fn relic(rt: &mut Runtime, package: &str, change: impl FnOnce(&mut Charm)) -> Obj<Charm> {
    let name = format!("/Game/{package}");
    let own = asset::<Charm>(rt, &name, package.rsplit('/').next().unwrap());
    change(&mut rt[own]);
    save(rt, &name);
    own
}

/// A map with a shrine that holds the crown, whose twin is the ring, whose icon is the gem. Nothing refers to the cup.
pub fn game() -> MemoryFolder {
    let content = MemoryFolder::named("Base");
    let rt = &mut mounted(&content);
    let wares = rt.create_table::<Ware>("/Game/Wares").unwrap();
    rt[wares].insert("Long Sword", Ware { base_price: 30, ..Ware::default() }).unwrap();
    save(rt, "/Game/Wares");
    relic(rt, "Cup", |_| {});
    relic(rt, "Relics/Gem", |_| {});
    let ring = relic(rt, "Relics/Ring", |it| {
        (it.icon, it.rarity) = (SoftObj::new("/Game/Relics/Gem.Gem"), Rarity::Epic)
    });
    let crown = relic(rt, "Relics/Crown", |it| {
        (it.twin, it.power, it.ware) = (Some(ring), 9, RowRef::new(wares, "Long Sword"))
    });
    let world = rt.create_world("/Game/Hub").unwrap();
    let shrine = rt.spawn_actor::<Shrine>(world).name("Shrine").spawn().unwrap();
    rt[shrine].relic = Some(crown);
    save(rt, "/Game/Hub");
    content
}

pub fn files(name: &str, all: &[(&str, &str)]) -> MemoryFolder {
    let folder = MemoryFolder::named(name);
    all.iter().for_each(|(file, text)| folder.insert(file, text.as_bytes()));
    folder
}

pub fn layered(all: &[&MemoryFolder]) -> Runtime {
    all.iter().fold(Runtime::builder(), |builder, &it| builder.mount("/Game", it)).build().unwrap()
}

pub fn load(rt: &mut Runtime, package: &str) -> Obj<Charm> {
    rt.load_object(&format!("/Game/{package}.{}", package.rsplit('/').next().unwrap())).unwrap()
}

pub fn power(rt: &mut Runtime, package: &str) -> u32 {
    let own = load(rt, package);
    rt[own].power
}
