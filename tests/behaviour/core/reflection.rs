//! Classes, properties by path, and literals.

use crate::support::*;

#[test]
fn classes_are_found_and_list_inherited_properties_first() -> Result<()> {
    let rt = runtime();
    let (monster, boss) =
        (&rt[rt.find_class("monster")?], &rt[rt.find_class("/Script/Test.Boss")?]);
    assert_eq!(
        (
            boss.parent(),
            boss.properties()[0].name().as_str(),
            boss.own_properties()[0].name().as_str()
        ),
        (Some(monster.id()), "max_health", "phase")
    );
    assert!(monster.subclasses().contains(&boss.id()));
    let health = monster.properties()[0].metadata();
    assert_eq!(
        (health.tooltip(), health.category(), health.clamp()),
        (Some("Hit points."), Some("Stats"), (Some(0.0), Some(1000.0)))
    );
    assert_eq!(
        (monster.metadata().tooltip(), monster.metadata().get("icon")),
        (Some("Something to fight."), Some("skull"))
    );
    assert_eq!(monster.source_location().map(|at| at.0), Some("tests/behaviour/support.rs"));
    assert_fails(rt.find_class("Monstre"), ErrorKind::UnknownClass, &["did you mean `Monster`"]);
    assert_fails(
        rt.find_class("/Script/Mod.Zeppelin"),
        ErrorKind::UnknownClass,
        &["use that_crate as _;"],
    );
    Ok(())
}

#[test]
fn paths_lead_through_containers_and_references() -> Result<()> {
    let mut rt = runtime();
    let (boss, minion) = (rt.new_object::<Boss>()?, rt.new_object::<Monster>()?);
    rt.set_property(minion, "target", Some(boss))?;
    rt.property_mut(boss, "loot")?.into_list()?.push(Loot {
        count: 3,
        owner: Some(minion),
        ..Loot::default()
    })?;
    rt.property_mut(boss, "stats")?.into_map()?.insert("a]b".to_owned(), 5)?;
    rt.set_property(minion, "target.loot[0].owner.weapon.damage", 7.0_f32)?;
    assert_eq!(rt[rt[minion].weapon.unwrap()].damage, 7.0);
    assert_eq!(rt.get_property::<i32>(minion, r#"target.stats["a]b"]"#)?, 5);
    assert_eq!(rt.get_property::<u64>(minion, "target.phase")?, 0);
    assert_eq!(
        (rt.get_property::<f32>(boss, "MaxHealth")?, rt.get_property::<bool>(boss, "bAlive")?),
        (500.0, true)
    );

    assert_fails(
        rt.get_property::<f32>(boss, "max_helth"),
        ErrorKind::UnknownProperty,
        &["Boss_0", "did you mean `max_health`"],
    );
    assert_fails(
        rt.get_property::<f64>(boss, "max_health"),
        ErrorKind::TypeMismatch,
        &["f32", "f64"],
    );
    assert_fails(
        rt.get_property::<u32>(boss, "loot[1].count"),
        ErrorKind::UnknownProperty,
        &["length is 1"],
    );
    assert_fails(rt.get_property::<u32>(boss, "target.id"), ErrorKind::NotFound, &["`None`"]);
    assert_fails(rt.get_property::<u32>(boss, "loot[0"), ErrorKind::Syntax, &[]);
    assert_fails(
        rt.set_property(boss, "target", rt[boss].weapon),
        ErrorKind::WrongClass,
        &["Weapon", "Monster"],
    );
    Ok(())
}

#[test]
fn containers_are_edited_in_place() -> Result<()> {
    let mut rt = runtime();
    let (monster, all) = (rt.new_object::<Monster>()?, rt.new_object::<Everything>()?);
    let mut tags = rt.property_mut(monster, "tags")?.into_list()?;
    tags.insert_default(0)?.set("first".to_owned())?;
    tags.swap(1, 2)?;
    tags.remove(2)?;
    assert_fails(tags.push(1), ErrorKind::TypeMismatch, &[]);
    assert_eq!(rt[monster].tags, ["first", "small"]);
    assert_fails(
        rt.property_mut(all, "array")?.into_list()?.remove(0),
        ErrorKind::TypeMismatch,
        &["exactly 3"],
    );
    rt[monster].stats.insert("str".into(), 1);
    assert!(rt.property_mut(monster, "stats")?.into_map()?.remove("str".to_owned())?);
    assert!(rt[monster].stats.is_empty());
    Ok(())
}

#[test]
fn accessors_serve_subclasses_and_refuse_other_objects() -> Result<()> {
    let mut rt = runtime();
    let (boss, node, class) =
        (rt.new_object::<Boss>()?, rt.new_object::<Node>()?, rt.class::<Monster>());
    let (y, damage) =
        (rt.accessor::<f32>(class, "position.y")?, rt.accessor::<f32>(class, "weapon.damage")?);
    *y.get_mut(&mut rt, boss).unwrap() = 4.0;
    assert_eq!(
        (rt[boss].position.y, y.get(&rt, boss), damage.get(&rt, boss), y.get(&rt, node)),
        (4.0, Some(&4.0), Some(&25.0), None)
    );
    assert_fails(rt.accessor::<u8>(class, "position.y"), ErrorKind::TypeMismatch, &[]);
    assert_fails(
        rt.accessor::<u32>(class, "loot[0].cuont"),
        ErrorKind::UnknownProperty,
        &["`count`"],
    );
    Ok(())
}

#[test]
fn objects_are_copied_compared_diffed_and_measured() -> Result<()> {
    let mut rt = runtime();
    let (boss, monster) = (rt.new_object::<Boss>()?, rt.new_object::<Monster>()?);
    let before = rt.memory_use(boss)?;
    rt[boss].tags = vec!["x".repeat(1000)];
    rt[boss].position.x = f32::NAN;
    assert!(
        rt.memory_use(boss)?.heap >= 1000
            && before.heap < 200
            && before.fields == size_of::<Boss>()
    );
    let paths: Vec<_> =
        rt.diff(boss, monster)?.into_iter().map(|difference| difference.path).collect();
    assert_eq!(paths, ["max_health", "position.x", "tags", "weapon"]);
    rt.copy_properties(boss, monster)?;
    assert!(rt.properties_equal(boss, monster)?);
    assert_eq!(rt[monster].tags.len(), 1);
    assert_eq!(
        rt.memory_by_class()
            .iter()
            .find(|entry| entry.class == rt.class::<Boss>())
            .map(|entry| entry.count),
        Some(2)
    );
    assert_mentions(
        rt.dump(boss)?,
        &["* position = (x=NaN,y=0.0)", "    alive = True", "damage = 25.0"],
    );
    Ok(())
}

#[test]
fn every_value_survives_text_a_tree_and_a_copy() -> Result<()> {
    let mut rt = runtime();
    for seed in 0..60 {
        let [source, by_text, by_tree, by_copy] =
            [(); 4].map(|()| rt.new_object::<Everything>().unwrap());
        randomize(&mut rt[source], &mut fastrand::Rng::with_seed(seed));
        for field in rt.class_of(source)?.properties().to_vec() {
            rt.import_text(by_text, field.name(), &rt.export_text(source, field.name())?)?;
            rt.set_value(by_tree, field.name(), &rt.get_value(source, field.name())?)?;
        }
        assert!(!rt.properties_equal(source, by_copy)?);
        rt.copy_properties(source, by_copy)?;
        for copy in [by_text, by_tree, by_copy] {
            assert_eq!(rt.diff(source, copy)?, [], "seed {seed}");
        }
    }
    Ok(())
}

#[test]
fn literals_are_read_as_unreal_writes_them() -> Result<()> {
    let mut rt = runtime();
    let (monster, all) =
        (asset::<Monster>(&mut rt, "/Game/P", "M"), rt.new_object::<Everything>()?);
    for (object, path, literal, expected) in [
        (monster.erase(), "position", "( Y = 2.5f )", "(x=0.0,y=2.5)"),
        (monster.erase(), "position", "(X=1,)", "(x=1.0,y=2.5)"),
        (monster.erase(), "alive", "off", "False"),
        (monster.erase(), "target", "Monster'\"/Game/P.M\"'", "/Game/P.M"),
        (monster.erase(), "tags[0]", "free, (text", "\"free, (text\""),
        (monster.erase(), "stats", "((b,2),(\"a\",1))", "((\"a\",1),(\"b\",2))"),
        (all.erase(), "orders", "(EOrder::Idle)", "(Idle)"),
        (all.erase(), "texts.3", "INVTEXT(\"\\uD83D\\uDE00\")", "INVTEXT(\"😀\")"),
        (all.erase(), "damage", "ice | FIRE", "FIRE|ICE"),
    ] {
        rt.import_text(object, path, literal)?;
        assert_eq!(rt.export_text(object, path)?, expected);
    }
    assert_fails(
        rt.import_text(monster, "position", "(x=9,y=oops)"),
        ErrorKind::Syntax,
        &["position.y", "oops"],
    );
    assert_eq!(rt[monster].position.x, 1.0, "a failed import changes nothing");
    assert_fails(rt.import_text(monster, "alive", "maybe"), ErrorKind::Syntax, &["`True`"]);
    assert_fails(rt.import_text(monster, "id", "4294967296"), ErrorKind::Syntax, &["u32"]);
    assert_fails(
        rt.import_text(monster, "tags", &"(".repeat(100_000)),
        ErrorKind::LimitExceeded,
        &[],
    );
    assert_fails(rt.import_text(all, "class", "Weapon"), ErrorKind::WrongClass, &[]);
    Ok(())
}

#[cfg(feature = "serde")]
#[test]
fn every_value_survives_serde() -> Result<()> {
    let mut rt = runtime();
    let [source, by_json, by_postcard] = [(); 3].map(|()| rt.new_object::<Everything>().unwrap());
    randomize(&mut rt[source], &mut fastrand::Rng::with_seed(1));
    rt[source].floats = vec![(0.5, 0.25)];
    (rt[source].meters, rt[source].any) =
        (Meters(1.5), vec![InstancedStruct::new(Meters(2.0)), InstancedStruct::default()]);
    let (json, bytes) = (
        serde_json::to_string(&rt.serializable(source)?).unwrap(),
        postcard::to_allocvec(&rt.serializable(source)?).unwrap(),
    );
    rt.deserialize_into(by_json, &mut serde_json::Deserializer::from_str(&json)).unwrap();
    rt.deserialize_into(by_postcard, &mut postcard::Deserializer::from_bytes(&bytes)).unwrap();
    assert_eq!((rt.diff(source, by_json)?, rt.diff(source, by_postcard)?), (vec![], vec![]));
    assert_mentions(
        rt.deserialize_into(by_json, serde_json::json!({"metres": {}})).unwrap_err(),
        &["did you mean `meters`"],
    );
    Ok(())
}
