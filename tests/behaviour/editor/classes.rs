//! A program's classes as a file.

use crate::editor::support::*;
use uobject_serialize::support::{import_classes, is_left_out_of_import};

fn without_the_program(content: &MemoryFolder) -> Runtime {
    let mut rt = Runtime::builder().only_listed_classes().mount("/Game", content).build().unwrap();
    import_classes(
        &mut rt,
        "Classes.ini".as_ref(),
        runtime().export_classes().replace('\n', "\r\n").as_bytes(),
    )
    .unwrap();
    rt
}

#[test]
fn exported_classes_have_the_real_defaults_and_rules_and_lose_nothing() -> Result<()> {
    let content = MemoryFolder::new();
    let (mut game, [ada, _]) = camp(&content);
    game[ada].pouches.push(Pouch { is_full: true, coins: 3, serial: 1 });
    let boss = asset::<Boss>(&mut game, "/Game/Camp", "Boss");
    let all = asset::<Everything>(&mut game, "/Game/Camp", "All");
    randomize(&mut game[all], &mut fastrand::Rng::with_seed(1));
    save(&mut game, "/Game/Camp");
    let expected = [boss.erase(), all.erase()].map(|it| {
        format!(
            "{:?}",
            Vec::from_iter(
                game.properties(it).unwrap().map(|it| game.to_literal(&it.1.to_value()))
            )
        )
    });

    let mut rt = without_the_program(&content);
    let report = rt.load_package("/Game/Camp")?.report;
    assert!(report.unplaced.iter().all(|it| is_left_out_of_import(&rt, it)), "{report}");
    let [ada, boss] =
        ["Ada", "Boss"].map(|it| rt.find_object::<Object>(&format!("/Game/Camp.{it}")).unwrap());
    assert_eq!(
        (
            rt.get_property::<f32>(boss, "max_health")?,
            rt.get_property::<f32>(boss, "weapon.damage")?
        ),
        (500.0, 25.0)
    );
    let health = &rt.class_of(ada)?.properties()[0];
    assert_eq!(
        (health.metadata().tooltip(), health.metadata().category()),
        (Some("Hit points."), Some("Stats"))
    );
    assert!(rt.apply_edit(ada, "secret", 1_u32).is_err());
    rt.apply_edit(ada, "health", 900.0_f32)?;
    rt.apply_edit(ada, "blade.edge", 0.0_f32)?;
    rt.save_all()?;

    let mut game = mounted(&content);
    let report = game.load_package("/Game/Camp")?.report;
    assert!(report.unplaced.is_empty(), "{report}");
    let ada = game.find_object::<Knight>("/Game/Camp.Ada").unwrap();
    assert_eq!(
        (game[ada].health, game[game[ada].blade.unwrap()].edge, game[ada].pouches[0].coins),
        (500.0, 0.0, 3)
    );
    let found =
        ["Boss", "All"].map(|it| game.find_object::<Object>(&format!("/Game/Camp.{it}")).unwrap());
    assert_eq!(
        found.map(|it| format!(
            "{:?}",
            Vec::from_iter(
                game.properties(it).unwrap().map(|it| game.to_literal(&it.1.to_value()))
            )
        )),
        expected
    );
    Ok(())
}

#[test]
fn a_file_that_needs_a_migration_is_left_to_the_program() -> Result<()> {
    #[derive(UClass)]
    #[uclass(module = "Test", version = 2)]
    struct Reworked {}

    let content = MemoryFolder::new();
    let mut game = mounted(&content);
    asset::<Reworked>(&mut game, "/Game/Old", "Old");
    let text = bytes_of(&mut game, "/Game/Old");
    content.insert("New", text.as_bytes());
    content.insert("Old", text.replace("Reworked\": 2", "Reworked\": 1").as_bytes());
    let mut rt = without_the_program(&content);
    rt.load_package("/Game/New")?;
    assert_fails(rt.load_package("/Game/Old"), ErrorKind::Unsupported, &["Reworked", "migrate"]);
    Ok(())
}
