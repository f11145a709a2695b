//! A game's data in the editor: `cargo run --all-features --example editor`.
//!
//! `--console` edits it on the terminal, and `--large` adds 100,000 objects. What is saved goes to
//! `target/editor-example`.

use std::collections::BTreeMap;
use std::time::Duration;
use uobject::Result;
use uobject::editor::{Console, Details, Editor, egui};
use uobject::prelude::*;

#[derive(UStruct, Clone, Copy, Default)]
struct Tint(#[uproperty] [u8; 3]);

#[derive(UEnum, Clone, Default)]
enum Attack {
    #[default]
    Melee,
    Ranged {
        #[uproperty(default = 12.0, clamp = 1.0..=50.0)]
        reach: f32,
        #[uproperty(default = Duration::from_millis(1500))]
        reload: Duration,
    },
}

bitflags::bitflags! {
    #[derive(UFlags, Clone, Copy)]
    struct Elements: u8 {
        const FIRE = 1;
        const FROST = 2;
        const POISON = 4;
    }
}

#[derive(UStruct, Clone, Default)]
struct Loot {
    #[uproperty]
    item: Name,
    #[uproperty(default = 1, clamp = 1..)]
    count: u32,
}

/// What a monster strikes with.
#[derive(UClass)]
struct Weapon {
    #[uproperty(edit_anywhere, default = 10.0)]
    damage: f32,
    #[uproperty(edit_anywhere)]
    attack: Attack,
}

/// Something to fight.
#[derive(UClass)]
struct Monster {
    #[uproperty(edit_anywhere, category = "Looks", default = "Monster")]
    title: Text,
    #[uproperty(edit_anywhere, category = "Looks", default = Tint([150, 150, 150]))]
    tint: Tint,
    #[uproperty(edit_anywhere, category = "Looks")]
    position: Vec3,
    /// The damage that it takes to kill it.
    #[uproperty(edit_anywhere, category = "Stats", config, default = 100.0, clamp = 1.0..=1000.0)]
    max_health: f32,
    #[uproperty(edit_anywhere, category = "Stats")]
    can_fly: bool,
    #[uproperty(edit_anywhere, category = "Stats", edit_condition = can_fly, default = 8.0)]
    flying_speed: f32,
    #[uproperty(edit_anywhere, category = "Stats")]
    resists: Elements,
    #[uproperty(edit_anywhere, category = "Combat")]
    leader: Option<Obj<Monster>>,
    #[uproperty(visible_anywhere, category = "Combat")]
    weapon: Option<Obj<Weapon>>,
    #[uproperty(edit_anywhere, category = "Rewards")]
    loot: Vec<Loot>,
    #[uproperty(edit_anywhere, category = "Rewards")]
    reputation: BTreeMap<Name, i32>,
}

#[umethods]
impl Lifecycle for Monster {
    fn construct(init: &mut ObjectInitializer<Self>) -> Result<()> {
        init.weapon = Some(init.create_default_subobject("Weapon")?);
        Ok(())
    }
}

#[umethods]
impl Monster {
    /// Doubles its health and its loot.
    #[ufunction(call_in_editor, category = "Stats")]
    fn make_elite(&mut self) {
        self.max_health *= 2.0;
        self.loot.iter_mut().for_each(|loot| loot.count *= 2);
    }

    /// Multiplies every monster's health.
    #[ufunction(exec)]
    fn toughen(rt: &mut Runtime, factor: f32) {
        rt.iter_mut::<Monster>().for_each(|(_, monster)| monster.max_health *= factor);
    }
}

fn add_monster(rt: &mut Runtime, package: &str, name: &str) -> Result<Obj<Monster>> {
    let package = rt.create_package(package)?;
    rt.object()
        .outer(package)
        .name(name)
        .flags(ObjectFlags::PUBLIC | ObjectFlags::STANDALONE)
        .build()
}

fn make_content(rt: &mut Runtime) -> Result<Obj<Monster>> {
    let dragon = add_monster(rt, "/Game/Maps/Lair", "Smolder")?;
    for (path, value) in [
        ("title", "Smolder the Old"),
        ("tint", "((214,84,40))"),
        ("position", "(x=12.5,y=3,z=-40)"),
        ("max_health", "640"),
        ("resists", "FIRE|POISON"),
        ("weapon.attack", "Ranged(reach=30)"),
        ("loot", "((item=Gold,count=2500),(item=Ember,count=3))"),
        ("reputation", "((Dwarves,40))"),
    ] {
        rt.import_text(dragon, path, value)?;
    }
    for name in ["Kobold_1", "Kobold_2", "Kobold_3", "Shaman"] {
        let minion = add_monster(rt, "/Game/Maps/Lair", name)?;
        rt[minion].leader = Some(dragon);
    }
    for name in ["Bear", "Boar", "Wolf"] {
        add_monster(rt, "/Game/Maps/Forest", name)?;
    }
    rt.save_all().map(|_| dragon)
}

fn main() -> Result<()> {
    let has = |flag: &str| std::env::args().any(|argument| argument == flag);
    let folder = std::path::Path::new("target/editor-example");
    let mut rt = Runtime::builder()
        .mount("/Game", folder.join("Content"))
        .saved_config_dir(folder)
        .build()?;
    let dragon = match folder.join("Content").exists() {
        true => rt.load_object("/Game/Maps/Lair.Smolder")?,
        false => make_content(&mut rt)?,
    };
    if has("--large") {
        (0..100_000).try_for_each(|number| {
            add_monster(&mut rt, "/Game/Horde", &format!("Rat_{number}")).map(drop)
        })?;
        rt[dragon].loot.resize(100_000, Loot::default());
    }
    if has("--console") {
        return Console::new().run_on_terminal(&mut rt);
    }
    let details = Details::new().with_widget(|ui, tint: &mut Tint| {
        _ = egui::color_picker::color_edit_button_srgb(ui, &mut tint.0)
    });
    let mut editor = Editor::new().with_details(details);
    editor.select([dragon]);
    editor.open(&mut rt)
}
