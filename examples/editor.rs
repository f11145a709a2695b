//! A game with an edit mode: `cargo run --all-features --example editor`.
//!
//! `--console` edits it on the terminal, `--large` adds 10,000 actors, and `--export-classes FILE` describes its
//! classes for the `uobject` command. What is saved goes to `target/editor-example`.

use std::collections::BTreeMap;
use std::time::Duration;
use uobject::Result;
use uobject::editor::{Console, Details, Editor, edit_mode, egui};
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
struct Item {
    #[uproperty]
    title: Text,
    #[uproperty(default = 1)]
    price: u32,
    #[uproperty]
    weight: f32,
    #[uproperty]
    is_cursed: bool,
}

/// What a monster strikes with.
#[derive(UClass)]
struct Weapon {
    #[uclass(base)]
    base: Component,
    #[uproperty(edit_anywhere, default = 10.0)]
    damage: f32,
    #[uproperty(edit_anywhere)]
    attack: Attack,
}

#[derive(UClass)]
#[uclass(meta(editor_color = "#8A93A6"))]
struct Wall {
    #[uclass(base)]
    actor: Actor,
    #[uproperty(edit_anywhere, default = Vec3::new(4.0, 0.6, 1.6), meta(editor_shape = "box"))]
    size: Vec3,
}

#[derive(UClass)]
#[uclass(meta(editor_color = "#D9A441"))]
struct Chest {
    #[uclass(base)]
    actor: Actor,
    #[uproperty(edit_anywhere)]
    loot: Vec<RowRef<Item>>,
}

/// Something to fight.
#[derive(UClass)]
struct Monster {
    #[uclass(base)]
    actor: Actor,
    #[uproperty(edit_anywhere, category = "Looks", default = "Monster")]
    title: Text,
    #[uproperty(edit_anywhere, category = "Looks", default = Tint([104, 178, 104]))]
    tint: Tint,
    /// The damage that it takes to kill it.
    #[uproperty(edit_anywhere, category = "Stats", config, default = 100.0, clamp = 1.0..=1000.0)]
    max_health: f32,
    #[uproperty(edit_anywhere, category = "Stats")]
    resists: Elements,
    #[uproperty(edit_anywhere, category = "Behaviour", default = 1.5, clamp = 0.0..=20.0, meta(editor_shape = "radius"))]
    sight: f32,
    /// Where it walks, from where it starts.
    #[uproperty(edit_anywhere, category = "Behaviour", meta(editor_shape = "path"))]
    patrol: Vec<Vec3>,
    #[uproperty(edit_anywhere, category = "Behaviour", default = 2.0)]
    speed: f32,
    #[uproperty(edit_anywhere, category = "Behaviour", meta(editor_shape = "link"))]
    leader: Option<Obj<Monster>>,
    #[uproperty(edit_anywhere, category = "Rewards")]
    reputation: BTreeMap<Name, i32>,
    #[uproperty(visible_anywhere, category = "Stats")]
    weapon: Option<Obj<Weapon>>,
}

#[umethods]
impl Lifecycle for Monster {
    fn construct(init: &mut ObjectInitializer<Self>) -> Result<()> {
        init.weapon = Some(init.create_default_subobject("Weapon")?);
        Ok(())
    }
}

#[umethods]
impl ActorHooks for Monster {
    fn tick(mut this: This<Self>, delta: f32) -> Result<()> {
        let Some(&next) = this.patrol.first() else { return Ok(()) };
        let step = next.clamp_length_max(this.speed * delta);
        this.transform.translation += step;
        this.patrol.iter_mut().for_each(|point| *point -= step);
        if step == next {
            this.patrol.rotate_left(1);
        }
        Ok(())
    }
}

#[umethods]
impl Monster {
    /// Doubles its health.
    #[ufunction(call_in_editor, category = "Stats")]
    fn make_elite(&mut self) {
        self.max_health *= 2.0;
    }

    /// Multiplies every monster's health.
    #[ufunction(exec)]
    fn toughen(rt: &mut Runtime, factor: f32) {
        rt.iter_mut::<Monster>().for_each(|(_, monster)| monster.max_health *= factor);
    }
}

fn make_content(rt: &mut Runtime) -> Result<()> {
    let items = rt.create_table::<Item>("/Game/Items")?;
    for (name, price, weight) in [("Ember", 900, 0.2), ("Long Sword", 30, 1.5), ("Rope", 2, 3.0)] {
        rt[items].insert(
            name,
            Item { title: Text::new("Items", name, name), price, weight, is_cursed: price > 100 },
        )?;
    }
    let world = rt.create_world("/Game/Maps/Lair")?;
    for (x, y, is_across) in [
        (-4.0, 7.0, false),
        (0.0, 7.0, false),
        (4.0, 7.0, false),
        (-6.3, 4.7, true),
        (6.3, 4.7, true),
        (-6.3, 0.7, true),
    ] {
        let rotation = Quat::from_rotation_z(f32::from(is_across) * std::f32::consts::FRAC_PI_2);
        rt.spawn_actor::<Wall>(world)
            .at(Transform { rotation, ..Transform::at(x, y, 0.8) })
            .spawn()?;
    }
    let chest =
        rt.spawn_actor::<Chest>(world).name("Hoard").at(Vec3::new(4.0, 5.0, 0.5)).spawn()?;
    rt[chest].loot.push(RowRef::new(items, "Ember"));
    let dragon =
        rt.spawn_actor::<Monster>(world).name("Smolder").at(Vec3::new(0.0, 3.0, 0.0)).spawn()?;
    for (path, value) in [
        ("title", "Smolder the Old"),
        ("tint", "((214,84,40))"),
        ("max_health", "640"),
        ("resists", "FIRE|POISON"),
        ("sight", "3"),
        ("weapon.attack", "Ranged(reach=30)"),
    ] {
        rt.import_text(dragon, path, value)?;
    }
    let kobold =
        rt.spawn_actor::<Monster>(world).name("Kobold").at(Vec3::new(-3.0, -2.0, 0.0)).spawn()?;
    let prefab = rt.make_prefab(&[kobold.erase()], "/Game/Prefabs/Kobold")?;
    rt[kobold].patrol =
        vec![Vec3::new(0.0, -3.0, 0.0), Vec3::new(8.0, -3.0, 0.0), Vec3::new(8.0, 0.0, 0.0)];
    let guard =
        rt.place_prefab(rt[world].persistent_level(), &prefab, Vec3::new(3.0, -0.5, 0.0))?[0];
    rt.set_property(guard, "leader", Some(dragon))?;
    rt.clear_history();
    rt.save_all().map(drop)
}

fn main() -> Result<()> {
    let has = |flag: &str| std::env::args().any(|argument| argument == flag);
    let folder = std::path::Path::new("target/editor-example");
    let mut rt = Runtime::builder()
        .mount("/Game", folder.join("Content"))
        .saved_config_dir(folder)
        .build()?;
    if !folder.join("Content/Prefabs").exists() {
        make_content(&mut rt)?;
    }
    if edit_mode(&mut rt)? {
        return Ok(());
    }
    let world = rt.worlds().pop().map_or_else(|| rt.load_world("/Game/Maps/Lair"), Ok)?;
    for number in (0..10_000).filter(|_| has("--large")) {
        let at = Vec3::new((number % 100 - 50) as f32, (number / 100 - 50) as f32, 0.0) * 2.0;
        rt.spawn_actor::<Chest>(world).at(at).spawn()?;
    }
    if has("--console") {
        return Console::new().run_on_terminal(&mut rt);
    }
    let details = Details::new().with_widget(|ui, tint: &mut Tint| {
        _ = egui::color_picker::color_edit_button_srgb(ui, &mut tint.0)
    });
    let mut editor =
        Editor::new().with_details(details).with_shapes(|monster: &Monster, shapes| {
            let [red, green, blue] = monster.tint.0;
            shapes.color(egui::Color32::from_rgb(red, green, blue));
            shapes.sphere((monster.max_health / 600.0).cbrt());
        });
    editor.open_package(&mut rt, "/Game/Maps/Lair")?;
    editor.open(&mut rt)
}
