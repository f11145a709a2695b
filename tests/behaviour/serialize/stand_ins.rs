//! Packages that are opened without their classes.

use crate::support::*;
use uobject::package::Document;

#[test]
fn a_package_survives_a_load_and_a_save_with_stand_ins() -> Result<()> {
    for seed in 0..8 {
        let content = MemoryFolder::new();
        let mut rt = mounted(&content);
        let (all, boss) = (
            asset::<Everything>(&mut rt, "/Game/Lair", "All"),
            asset::<Boss>(&mut rt, "/Game/Lair", "Boss"),
        );
        randomize(&mut rt[all], &mut fastrand::Rng::with_seed(seed));
        let goblin = ClassBuilder::new("/Game/Lair.Goblin", rt.class::<Monster>())
            .property(Field::with_default("greed", 3));
        let goblin = rt.define_class(goblin.default("max_health", 5.0_f32))?;
        let lair = rt.package(boss)?;
        let goblin = rt.object::<Monster>().class(goblin).outer(lair).name("Gob").build()?;
        (rt[boss].max_health, rt[boss].target, rt[goblin].alive) = (0.0, Some(goblin), false);
        rt.set_property(boss, "weapon.damage", 1.0_f32)?;
        save(&mut rt, "/Game/Lair");
        let before = Document::from_bytes(&content.get("Lair").unwrap())?;

        let mut bare = Runtime::builder().only_listed_classes().mount("/Game", &content).build()?;
        bare.load_package_with("/Game/Lair", LoadOptions::new().stand_ins())?;
        let boss = bare.find_object::<Object>("/Game/Lair.Boss").unwrap();
        assert_eq!(bare.export_text(boss, "target.greed")?, "3");
        bare.collect_garbage()?;
        bare.edit(boss, "phase", 2_u64)?;
        save(&mut bare, "/Game/Lair");
        let changes = before.diff(&Document::from_bytes(&content.get("Lair").unwrap())?);
        assert_eq!(changes.len(), 1, "{changes:#?}");
        assert_mentions(&changes[0], &["Boss", "phase", "2"]);

        let mut again = mounted(&content);
        assert!(again.load_package("/Game/Lair")?.report.is_clean());
    }
    Ok(())
}
