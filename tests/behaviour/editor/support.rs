//! The classes that the editor's tests edit.

pub use crate::support::*;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

#[derive(UEnum, Clone, Debug, Default, PartialEq)]
pub enum Stance {
    #[default]
    Calm,
    Ranged {
        #[uproperty(default = 5.0)]
        reach: f32,
    },
}

#[derive(UStruct, Clone, Debug, Default, PartialEq)]
pub struct Pouch {
    #[uproperty]
    pub is_full: bool,
    #[uproperty(edit_condition = is_full, clamp = 0..=9)]
    pub coins: u8,
    #[uproperty(visible_anywhere)]
    pub serial: u32,
}

#[derive(UClass)]
#[uclass(module = "Test")]
pub struct Blade {
    #[uproperty(edit_anywhere, default = 10.0)]
    pub edge: f32,
}

#[derive(UClass)]
#[uclass(module = "Test")]
pub struct Knight {
    /// Hit points.
    #[uproperty(edit_anywhere, category = "Stats", default = 100.0, clamp = 0.0..=500.0)]
    pub health: f32,
    #[uproperty(edit_anywhere, category = "Stats")]
    pub can_fly: bool,
    #[uproperty(edit_anywhere, edit_condition = can_fly && stance != Stance::Ranged || health < 10.0)]
    pub altitude: i32,
    #[uproperty(edit_anywhere)]
    pub motto: String,
    #[uproperty(edit_anywhere)]
    pub stance: Stance,
    #[uproperty(edit_anywhere)]
    pub spot: Vec3,
    #[uproperty(edit_anywhere)]
    pub rival: Option<Obj<Knight>>,
    #[uproperty(visible_anywhere)]
    pub blade: Option<Obj<Blade>>,
    #[uproperty(edit_anywhere)]
    pub pouches: Vec<Pouch>,
    #[uproperty(edit_anywhere)]
    pub squires: Vec<Obj<Knight>>,
    #[uproperty(edit_anywhere)]
    pub debts: BTreeMap<String, i32>,
    #[uproperty(edit_anywhere)]
    pub watched: WeakObj<Knight>,
    #[uproperty(edit_defaults_only, config)]
    pub wage: u32,
    #[uproperty(edit_instance_only)]
    pub badge: u32,
    #[uproperty(visible_anywhere)]
    pub edits: u32,
    #[uproperty]
    pub secret: u32,
    pub doubled_health: f32,
}

#[umethods]
impl Lifecycle for Knight {
    fn construct(init: &mut ObjectInitializer<Self>) -> Result<()> {
        init.blade = Some(init.create_default_subobject("Blade")?);
        Ok(())
    }

    fn pre_edit(this: This<Self>, _: &PropertyChange) -> Result<()> {
        if this.secret == 13 { Err(uobject::Error::other("it is cursed")) } else { Ok(()) }
    }

    fn post_edit(mut this: This<Self>, _: &PropertyChange) -> Result<()> {
        (this.edits, this.doubled_health) = (this.edits + 1, this.health * 2.0);
        Ok(())
    }
}

#[umethods]
impl Knight {
    #[ufunction(call_in_editor)]
    fn heal_fully(&mut self) {
        self.health = 500.0;
    }

    /// Gives a knight a motto.
    #[ufunction(exec)]
    fn swear(&mut self, times: u8, words: String) -> usize {
        self.motto = words.repeat(times.into());
        self.motto.len()
    }

    #[ufunction(exec)]
    fn wound_all(rt: &mut Runtime, damage: f32) {
        rt.iter_mut::<Knight>().for_each(|(_, knight)| knight.health -= damage);
    }

    #[ufunction]
    fn challenge(&mut self, other: Option<Obj<Knight>>) {
        self.rival = other;
    }
}

/// The types that `Knight` lacks.
#[derive(UClass)]
#[uclass(module = "Test")]
pub struct Curio {
    #[uproperty(edit_anywhere)]
    pub seed: u64,
    #[uproperty(edit_anywhere, default = Text::new("Game", "Title", ""))]
    pub title: Text,
    #[uproperty(edit_anywhere)]
    pub wait: Duration,
    #[uproperty(edit_anywhere)]
    pub damage: Damage,
    #[uproperty(edit_anywhere)]
    pub limit: Option<i16>,
    #[uproperty(edit_anywhere)]
    pub names: BTreeSet<Name>,
    #[uproperty(edit_anywhere)]
    pub any: InstancedStruct,
    #[uproperty(edit_anywhere, with = AsText, default = std::net::Ipv4Addr::LOCALHOST)]
    pub address: std::net::Ipv4Addr,
    #[uproperty(edit_anywhere)]
    pub soft: SoftObj<Knight>,
    #[uproperty(edit_anywhere)]
    pub lazy: LazyObj<Knight>,
    #[uproperty(edit_anywhere)]
    pub kind: SubclassOf<Monster>,
    #[uproperty(edit_anywhere, instanced)]
    pub part: Option<Obj<Blade>>,
    #[uproperty(edit_anywhere)]
    pub meters: Meters,
    #[uproperty(edit_anywhere)]
    pub turn: Quat,
}

/// The knights `Ada` and `Bors`, saved in `/Game/Camp`.
pub fn camp(content: &MemoryFolder) -> (Runtime, [Obj<Knight>; 2]) {
    let mut rt = mounted(content);
    let knights = ["Ada", "Bors"].map(|name| asset(&mut rt, "/Game/Camp", name));
    save(&mut rt, "/Game/Camp");
    (rt, knights)
}

pub fn bytes_of(rt: &mut Runtime, package: &str) -> String {
    let options = SaveOptions::new().encoding(Encoding::Text);
    String::from_utf8(rt.package_to_bytes(rt.find_package(package).unwrap(), options).unwrap().0)
        .unwrap()
}
