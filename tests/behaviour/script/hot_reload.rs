//! Blueprints that change while their actors live.

use crate::script::support::*;

const FIRST: &str =
    "extends Critter;\nvar kept: i32 = 1;\nvar follows: i32 = 2;\nfn bite(anger) { 5 }";
const SECOND: &str =
    "extends Critter;\nvar added: bool = true;\nvar follows: i32 = 20;\nvar kept: i64 = 10;
    component tail: Sting;\nfn bite(anger) { 50 }\nfn tick(delta) { this.vigour += 1; }";

#[test]
fn a_reload_keeps_handles_and_overrides_and_reaches_heirs() -> Result<()> {
    let mut zoo = Zoo::new(&[
        ("Ant", FIRST),
        ("Heir", "extends /Game/Ant; fn bite(anger) { this.parent().bite(anger) + 1 }"),
    ]);
    let (ant, heir) = (zoo.spawn("Ant")?, zoo.spawn("Heir")?);
    zoo.rt.set_property(ant, "kept", 7)?;
    assert!(zoo.rt.reload_blueprints()?.reloaded.is_empty());
    zoo.write("Ant", SECOND);
    let report = zoo.rt.reload_blueprints()?;
    assert_eq!(report.reloaded, [zoo.rt.class_of(ant)?.id()], "{report:?}");
    let values = |critter| {
        ["kept", "follows", "added", "tail.venom"]
            .map(|path| zoo.text(critter, path))
            .join(" ")
            .to_lowercase()
    };
    assert_eq!([values(ant), values(heir)], ["7 20 true 1", "10 20 true 1"]);
    assert_eq!((ant.bite(0.0, &mut zoo.rt)?, heir.bite(0.0, &mut zoo.rt)?), (50.0, 51.0));
    zoo.rt.tick_world(zoo.world, 0.1)?;
    assert_eq!((zoo.rt[heir].vigour, zoo.rt[heir].components().len()), (11.0, 1));

    zoo.write("Ant", "extends Critter;");
    assert!(zoo.rt.reload_blueprints()?.errors.is_empty());
    zoo.rt.tick_world(zoo.world, 0.1)?;
    assert_eq!(
        (heir.bite(1.0, &mut zoo.rt)?, zoo.rt[heir].vigour, zoo.rt[heir].components().len()),
        (3.0, 11.0, 0)
    );
    Ok(())
}

#[test]
fn a_mistake_leaves_the_old_class_running() -> Result<()> {
    let mut zoo = Zoo::new(&[("Ant", FIRST), ("Heir", "extends /Game/Ant;")]);
    let (ant, _) = (zoo.spawn("Ant")?, zoo.spawn("Heir")?);
    for (text, line, cause) in [
        (SECOND.replace("{ 50 }", "{ 50 + }"), 6, "}"),
        (SECOND.replace("vigour", "vigor"), 7, "vigour"),
        (SECOND.replace("= 20", "= many"), 3, "many"),
        (SECOND.replace("Critter", "/Game/Heir"), 1, "Ant_C -> /Game/Heir.Heir_C -> /Game/Ant"),
    ] {
        zoo.write("Ant", &text);
        let errors = zoo.rt.reload_blueprints()?.errors;
        assert_fails_at(errors.into_iter().next().map_or(Ok(()), Err), "Ant", line, cause);
        assert!(zoo.rt.reload_blueprints()?.errors.is_empty());
        assert_eq!((ant.bite(0.0, &mut zoo.rt)?, zoo.text(ant, "follows")), (5.0, "2".into()));
    }
    zoo.write("Ant", SECOND);
    zoo.rt.reload_blueprints()?;
    assert_eq!(ant.bite(0.0, &mut zoo.rt)?, 50.0);
    Ok(())
}

#[test]
fn a_component_cannot_lose_what_its_user_sets() -> Result<()> {
    let user = "extends Critter; component leg: /Game/Leg;\ndefault leg.joints = 5;";
    let mut zoo =
        Zoo::new(&[("Leg", "extends Sting; var joints: i32 = 1 // or so\n;"), ("Ant", user)]);
    zoo.spawn("Ant")?;
    zoo.write("Leg", "extends Sting;");
    assert_fails_at(
        zoo.rt.reload_blueprints()?.errors.pop().map_or(Ok(()), Err),
        "Ant",
        2,
        "joints",
    );
    zoo.write("Ant", user.lines().next().unwrap());
    assert_eq!(zoo.rt.reload_blueprints()?.reloaded.len(), 2);
    Ok(())
}

#[test]
fn a_ticking_world_notices_a_saved_file_and_rebuilds_its_actors() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let write = |count: u32| {
        let text = format!(
            "extends Critter; private fn count() {{ {count} }} fn construction_script() {{ for n in 0..count() {{ this.add_component(\"Sting\"); }} }}"
        );
        std::fs::write(folder.path().join("Ant.ubp"), text).unwrap();
    };
    write(1);
    let mut rt = Runtime::builder().mount("/Game", folder.path()).build()?;
    let (world, class, settings) =
        (playing(&mut rt), rt.load_class("/Game/Ant")?, rt.default_object::<ScriptSettings>());
    rt[settings].reload_interval = Some(std::time::Duration::ZERO);
    let ant = rt.spawn_actor::<Critter>(world).class(class).spawn()?;
    write(3);
    for expected in [1, 3] {
        rt.tick_world(world, 0.1)?;
        assert_eq!(rt[ant].components().len(), expected);
    }
    Ok(())
}

#[test]
fn a_component_keeps_its_overrides_under_an_alias_and_stops_once_it_is_removed() -> Result<()> {
    let mut zoo = Zoo::new(&[("Wasp", "extends Critter;\ncomponent tail: Sting;")]);
    let wasp = zoo.spawn("Wasp")?;
    let sting = zoo.rt.component::<Sting>(wasp).unwrap();
    zoo.rt[sting].venom = 9;
    let package = zoo.rt.package(zoo.world)?;
    zoo.rt.save_package(package)?;
    let on_disk = |zoo: &Zoo| {
        let mut rt = mounted(&zoo.content);
        let world = rt.load_world(&zoo.rt.name(package).unwrap()).unwrap();
        rt.save_package(rt.package(world).unwrap()).unwrap();
        Vec::from_iter(
            rt.iter::<Sting>().map(|(it, own)| format!("{}={}", rt.name(it).unwrap(), own.venom)),
        )
    };

    zoo.write("Wasp", "extends Critter;");
    assert_eq!(on_disk(&zoo), [""; 0]);
    zoo.write("Wasp", "extends Critter;\n#[alias = \"tail\"]\ncomponent barb: Sting;");
    assert_eq!(on_disk(&zoo), ["barb=9"]);
    assert!(zoo.rt.reload_blueprints()?.errors.is_empty());
    assert_eq!(
        (zoo.rt.name(sting)?.as_str(), zoo.text(wasp, "barb.venom").as_str()),
        ("barb", "9")
    );
    assert_eq!(zoo.rt[wasp].components(), [sting.upcast()]);
    Ok(())
}

#[test]
fn a_moved_blueprint_is_found_by_levels_and_by_other_blueprints() -> Result<()> {
    let queen = "extends /Game/Wasp;\nvar drone: Option<Obj</Game/Wasp>>;";
    let mut zoo =
        Zoo::new(&[("Wasp", "extends Critter;\nvar stripes: i32 = 3;"), ("Queen", queen)]);
    let (wasp, _) = (zoo.spawn("Wasp")?, zoo.spawn("Queen")?);
    zoo.rt.set_property(wasp, "stripes", 5)?;
    let package = zoo.rt.package(zoo.world)?;
    zoo.rt.save_package(package)?;
    zoo.content.remove("Wasp.ubp");
    zoo.write("Bugs/Hornet", "// Moved from /Game/Wasp\nextends Critter;\nvar stripes: i32 = 3;");

    let mut rt = mounted(&zoo.content);
    let world = rt.load_world(&zoo.rt.name(package)?)?;
    let hornet = rt.load_class("/Game/Bugs/Hornet")?;
    let mut stripes: Vec<i32> =
        rt.objects_of(hornet).map(|it| rt.get_property(it, "stripes").unwrap()).collect();
    stripes.sort();
    assert_eq!((stripes, rt.actors::<Critter>(world).len()), (vec![3, 5], 2));
    assert_eq!(
        mounted(&zoo.content).load_class("/Game/Wasp").map(drop).map_err(|it| it.to_string()),
        Ok(())
    );
    Ok(())
}

const CHEST: &str =
    "extends Critter; component sting: Sting; #[edit_anywhere, save_game] var code: i32 = 1;";

fn reload(zoo: &mut Zoo, text: &str) {
    zoo.write("Chest", text);
    zoo.rt.reload_blueprints().unwrap();
}

#[test]
fn a_typo_that_is_fixed_costs_nothing() -> Result<()> {
    for (right, wrong) in [("code", "cdoe"), ("i32 = 1", "Vec3"), ("sting:", "stnig:")] {
        let mut zoo = Zoo::new(&[("Chest", CHEST)]);
        let chest = zoo.spawn("Chest")?;
        zoo.rt.set_property(chest, "code", 4711)?;
        zoo.rt.set_property(zoo.rt.component::<Sting>(chest).unwrap(), "venom", 7)?;
        reload(&mut zoo, &CHEST.replace(right, wrong));
        reload(&mut zoo, &(CHEST.replace(right, wrong) + " var more: bool;"));
        zoo.rt.collect_garbage()?;
        reload(&mut zoo, CHEST);
        assert_eq!(
            (zoo.text(chest, "code"), zoo.rt[zoo.rt.component::<Sting>(chest).unwrap()].venom),
            ("4711".into(), 7),
            "{wrong}"
        );
        assert_eq!(zoo.rt.dump(chest)?.matches("4711").count(), 1);
    }
    Ok(())
}

#[test]
fn a_value_without_a_place_is_saved_and_placed_by_a_later_reload() -> Result<()> {
    let mut zoo = Zoo::new(&[("Chest", CHEST)]);
    let (class, package) =
        (zoo.rt.load_class("/Game/Chest")?, zoo.rt.create_package("/Game/Loot")?);
    let chest = zoo
        .rt
        .object::<Critter>()
        .class(class)
        .outer(package)
        .name("Box")
        .flags(ObjectFlags::PUBLIC | ObjectFlags::STANDALONE)
        .build()?;
    zoo.rt.set_property(chest, "code", 4711)?;
    reload(&mut zoo, &CHEST.replace("code", "cdoe"));
    zoo.rt.save_package(package)?;
    zoo.rt = mounted(&zoo.content);
    let chest = zoo.rt.load_object::<Critter>("/Game/Loot.Box")?;
    reload(&mut zoo, CHEST);
    assert_eq!(zoo.text(chest, "code"), "4711");
    Ok(())
}

#[test]
fn a_reload_brings_back_no_destroyed_component() -> Result<()> {
    for collects in [false, true] {
        let mut zoo = Zoo::new(&[("Chest", CHEST)]);
        let chest = zoo.spawn("Chest")?;
        zoo.rt.destroy_component(zoo.rt.component::<Sting>(chest).unwrap())?;
        collects.then(|| zoo.rt.collect_garbage()).transpose()?;
        reload(&mut zoo, &format!("{CHEST} component fang: Sting;"));
        assert_eq!(
            Vec::from_iter(zoo.rt.inners(chest).map(|it| zoo.rt.name(it).unwrap())),
            ["fang"]
        );
        assert_eq!(zoo.rt.get_property::<Option<Obj<Sting>>>(chest, "sting")?, None);
    }
    Ok(())
}

#[test]
fn undo_and_redo_work_across_reloads() -> Result<()> {
    let mut zoo = Zoo::new(&[("Chest", CHEST)]);
    let (class, package) =
        (zoo.rt.load_class("/Game/Chest")?, zoo.rt.create_package("/Game/Loot")?);
    let chest = zoo
        .rt
        .object::<Critter>()
        .class(class)
        .outer(package)
        .flags(ObjectFlags::PUBLIC | ObjectFlags::STANDALONE)
        .build()?;
    zoo.rt.apply_edit(chest, "code", 5)?;
    zoo.rt.apply_edit(chest, "code", 4711)?;
    zoo.rt.set_property(
        zoo.rt.component::<Sting>(chest).or(zoo.rt.find_inner(chest, "sting")).unwrap(),
        "venom",
        7,
    )?;
    zoo.rt.delete_object(chest)?;
    reload(&mut zoo, &format!("{CHEST} var more: i32 = 2;"));
    zoo.rt.collect_garbage()?;
    reload(
        &mut zoo,
        &format!("{} var more: i32 = 3; component fang: Sting;", CHEST.replace("i32", "i64")),
    );
    for _ in 0..2 {
        zoo.rt.undo()?;
        assert_eq!(
            ["code", "more", "sting.venom", "fang.venom"].map(|it| zoo.text(chest, it)),
            ["4711", "3", "7", "1"]
        );
        zoo.rt.redo()?;
        assert!(!zoo.rt.is_valid(chest));
    }
    zoo.rt.undo().and_then(|_| zoo.rt.undo())?;
    assert_eq!(zoo.text(chest, "code"), "5");
    Ok(())
}

#[test]
fn references_to_a_component_return_with_it() -> Result<()> {
    const SPIDER: &str = "extends Critter; var last: Option<Obj<Sting>>; var all: Vec<Obj<Sting>>;";
    let mut zoo =
        Zoo::new(&[("Chest", CHEST), ("Spider", &format!("{SPIDER} component own: Sting;"))]);
    let (chest, spider) = (zoo.spawn("Chest")?, zoo.spawn("Spider")?);
    let stings = |zoo: &Zoo| [chest, spider].map(|it| zoo.rt.component::<Sting>(it).unwrap());
    zoo.rt.set_property(spider, "last", Some(stings(&zoo)[0]))?;
    zoo.rt.set_property(spider, "all", stings(&zoo).to_vec())?;
    let before = ["last", "all"].map(|it| zoo.text(spider, it));
    reload(&mut zoo, &CHEST.replace("sting:", "stnig:"));
    assert_eq!(zoo.rt.get_property::<Vec<Obj<Sting>>>(spider, "all")?, stings(&zoo)[1..]);
    reload(&mut zoo, &CHEST.replace("sting:", "tsing:"));
    zoo.rt.collect_garbage()?;
    reload(&mut zoo, CHEST);
    assert_eq!(["last", "all"].map(|it| zoo.text(spider, it)), before);
    assert_eq!(zoo.rt.get_property::<Vec<Obj<Sting>>>(spider, "all")?, stings(&zoo));
    Ok(())
}

#[test]
fn files_tell_a_moved_blueprint_from_a_new_one_with_its_old_name() -> Result<()> {
    const NEST: &str = "extends Critter; #[save_game] var kind: SubclassOf<Critter>;";
    let mut zoo = Zoo::new(&[("Wasp", "extends Critter; default vigour = 6.0;"), ("Nest", NEST)]);
    let place = |rt: &mut Runtime, name: &str| {
        let (package, wasp) = (rt.create_package(name)?, rt.load_class("/Game/Wasp")?);
        let nest = rt.load_class("/Game/Nest")?;
        let flags = ObjectFlags::PUBLIC | ObjectFlags::STANDALONE;
        rt.object::<Critter>().class(wasp).outer(package).name("Wasp").flags(flags).build()?;
        let nest =
            rt.object::<Critter>().class(nest).outer(package).name("Nest").flags(flags).build()?;
        rt.import_text(nest, "kind", "/Game/Wasp.Wasp_C")?;
        rt[nest].rival = Some(rt[wasp].default_object().retype());
        rt.save_package(package)
    };
    place(&mut zoo.rt, "/Game/Old")?;
    let mut tool = mounted(&zoo.content);
    tool.load_class("/Game/Nest")?;
    uobject_serialize::support::move_content(&mut tool, "/Game/Wasp", "/Game/Hornet")?;
    zoo.write("Wasp", "extends Critter; default vigour = 2.0;");
    place(&mut tool, "/Game/New")?;

    let check = |files: &[(&str, &str, f32)]| {
        let mut rt = mounted(&zoo.content);
        for (package, class, vigour) in files {
            let report = rt.load_package(package)?.report;
            assert!(report.unplaced.is_empty(), "{report}");
            let [wasp, nest] = ["Wasp", "Nest"]
                .map(|it| rt.find_object::<Critter>(&format!("{package}.{it}")).unwrap());
            assert_eq!(
                [rt[wasp].vigour, rt[rt[nest].rival.unwrap()].vigour],
                [*vigour; 2],
                "{package}"
            );
            assert_mentions(rt.export_text(nest, "kind")?, &[class]);
            let assets = rt.assets()?.find().class(rt.class_of(wasp)?.id()).list()?;
            assert_eq!(
                Vec::from_iter(
                    assets.iter().filter(|it| !it.is_class).map(|it| it.path.to_string())
                ),
                [format!("{package}.Wasp")]
            );
        }
        Ok::<_, uobject::Error>(())
    };
    let (old, new) = (("/Game/Old", "Hornet_C", 6.0), ("/Game/New", "Wasp_C", 2.0));
    check(&[old, new]).and(check(&[new, old]))?;
    uobject_serialize::support::fix_redirects(&mut mounted(&zoo.content))?;
    check(&[new, old])?;
    zoo.content.remove("Hornet.ubp");
    check(&[new])
}

#[test]
fn attachments_weak_references_and_bindings_return_with_a_component() -> Result<()> {
    let chest = r#"extends Critter; component bell: /Game/Bell;
        fn begin_play() { this.on_cry.bind(this.bell, "ring"); }
        fn go() { this.on_cry.broadcast(1.0); }"#;
    let mut zoo = Zoo::new(&[
        ("Bell", "extends Sting; fn ring(loudness: f32) { this.venom += 1; }"),
        ("Chest", chest),
        ("Spider", "extends Critter; var weak: WeakObj<Sting>; var all: Vec<Obj<Sting>>;"),
    ]);
    let (own, other, spider) = (zoo.spawn("Chest")?, zoo.spawn("Chest")?, zoo.spawn("Spider")?);
    let bells = [other, own].map(|it| zoo.rt.component::<Sting>(it).unwrap());
    zoo.rt.attach(spider, bells[1], Keep::Relative)?;
    zoo.rt.set_property(spider, "weak", WeakObj::from(bells[1]))?;
    zoo.rt.set_property(spider, "all", bells.to_vec())?;
    reload(&mut zoo, &chest.replace("bell", "blel"));
    zoo.rt.destroy_actor(other)?;
    zoo.rt.rename(own, "Coffer")?;
    reload(&mut zoo, chest);

    zoo.run(own, "go")?;
    zoo.rt[own].transform.translation.x = 60.0;
    let bell = zoo.rt.component::<Sting>(own).unwrap();
    assert_eq!((zoo.rt[bell].venom, zoo.rt.world_transform(spider)?.translation.x), (2, 60.0));
    assert_eq!(zoo.rt.get_property::<Vec<Obj<Sting>>>(spider, "all")?, [bell]);
    assert_mentions(zoo.text(spider, "weak"), &["Coffer.bell"]);
    Ok(())
}
