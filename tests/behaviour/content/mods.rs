//! Mounts that lie over each other.

use super::support::*;
use uobject::package::LoadProgress;

fn patches(name: &str, text: &str) -> MemoryFolder {
    files(name, &[("Config/Patches.ini", text)])
}

fn replacing(name: &str, base: &MemoryFolder, power: u32) -> MemoryFolder {
    let own = MemoryFolder::named(name);
    let mut rt = layered(&[base, &own]);
    let ring = load(&mut rt, "Relics/Ring");
    rt[ring].power = power;
    save(&mut rt, "/Game/Relics/Ring");
    own
}

#[test]
fn a_later_mount_replaces_and_adds_and_takes_the_saves() -> Result<()> {
    let base = game();
    let over = replacing("Strong", &base, 70);
    let mut rt = layered(&[&base, &over]);
    relic(&mut rt, "Orb", |_| {});
    assert!(over.get("Orb.uobj").is_some() && base.get("Orb.uobj").is_none());
    let crown = load(&mut rt, "Relics/Crown");
    assert_eq!(rt[rt[crown].twin.unwrap()].power, 70);
    assert_eq!(rt.list_assets("/Game", rt.class::<Charm>())?.len(), 5);
    assert!(rt.mod_clashes().is_empty());

    // Renaming a package of a lower mount hides its file, and leaves it there.
    let cup = rt.load_package("/Game/Cup")?.package;
    rt.rename(cup, "/Game/Mug")?;
    rt.save_package(cup)?;
    let mut later = layered(&[&base, &over]);
    let moved = later.load_object::<Charm>("/Game/Cup.Cup")?;
    assert_mentions(later.path_name(moved)?, &["/Game/Mug."]);
    assert!(later.assets()?.packages().all(|it| it != "/Game/Cup"));

    later.unmount("/Game")?;
    assert_eq!(power(&mut later, "Relics/Ring"), 5);
    assert_fails(later.unmount("/Gane"), ErrorKind::NotFound, &["`/Game`?"]);
    Ok(())
}

#[cfg(feature = "script")]
#[test]
fn a_mod_replaces_and_patches_blueprints() -> Result<()> {
    let base = files(
        "Base",
        &[("Idol.ubp", "extends Charm; default power = 1;"), ("Totem.ubp", "extends /Game/Idol;")],
    );
    let over = files(
        "Mod",
        &[
            ("Idol.ubp", "extends Charm; default power = 2;"),
            ("Config/Patches.ini", "[/Game/Idol]\nrarity=Epic"),
        ],
    );
    let mut rt = layered(&[&base, &over]);
    let class = rt.load_class("/Game/Totem")?;
    let own = rt.object::<Charm>().class(class).build()?;
    assert_eq!((rt[own].power, rt[own].rarity), (2, Rarity::Epic));
    over.insert("Idol.ubp", *b"extends Charm; default power = 3;");
    assert!(rt.reload_blueprints()?.errors.is_empty());
    assert_eq!((rt[own].power, rt[own].rarity), (3, Rarity::Epic));
    Ok(())
}

#[test]
fn a_mods_config_lies_over_the_games_whenever_it_is_mounted() -> Result<()> {
    let base = files(
        "Base",
        &[("Config/DefaultGame.ini", "[/Script/Test.CharmRules]\nbonus=1\n+banned=a")],
    );
    let over = files(
        "Mod",
        &[("config/defaultgame.ini", "[/Script/Test.CharmRules]\nbonus=3\n+banned=c")],
    );
    let rules = |rt: &Runtime| {
        let own = &rt[rt.default_object::<CharmRules>()];
        (own.bonus, own.banned.concat())
    };
    let text = "[/Script/Test.CharmRules]\nbonus=2\n+banned=b";
    let rt = Runtime::builder()
        .mount("/Game", &base)
        .mount("/Game", &over)
        .config_text("Game", text)
        .build()?;
    assert_eq!(rules(&rt), (3, "abc".into()));

    let mut rt = mounted(&MemoryFolder::new());
    rt.mount("/Game", &over)?;
    assert_eq!(rules(&rt), (3, "c".into()));
    rt.unmount("/Game")?;
    assert_eq!(rules(&rt), (0, String::new()));
    Ok(())
}

#[test]
fn two_mods_patch_one_asset_and_a_clash_names_both() -> Result<()> {
    let base = game();
    let first = patches(
        "Mighty",
        "[/Game/Relics/Crown.Crown]\npower=50\n+words=mighty\ntwin=/Game/Cup.Cup\n[/Game/Wares]\nrows[Long Sword].weight=2.5",
    );
    let second = patches(
        "Shiny",
        "\u{FEFF}[/game/relics/crown]\r\nRarity = Epic\r\n+words=shiny\r\n[/Game/Wares]\r\nrows[Long Sword].base_price=1\r\n+rows=(Axe,Ware(weight=4))",
    );
    for is_in_background in [false, true] {
        let mut rt = layered(&[&base, &first, &second]);
        if is_in_background {
            let mut pending = rt.begin_load("/Game/Hub", LoadOptions::new().strict())?;
            while let LoadProgress::Loading(_) = pending.poll(&mut rt, std::time::Duration::ZERO)? {
            }
        }
        let (crown, cup) = (load(&mut rt, "Relics/Crown"), load(&mut rt, "Cup"));
        let own = &rt[crown];
        assert_eq!(
            (own.power_after_load, own.rarity, own.words.join(" "), own.twin),
            (50, Rarity::Epic, "mighty shiny".into(), Some(cup))
        );
        assert_eq!(*own.ware.get(&rt)?, Ware { base_price: 1, weight: 2.5, ..Ware::default() });
        assert_eq!(rt[own.ware.data_table.unwrap()].get::<Ware>("axe")?.weight, 4.0);
        assert_eq!(rt.mod_clashes(), []);
        assert_fails(rt.save_package(rt.package(crown)?), ErrorKind::Unsavable, &["Mighty"]);
    }

    let third = patches(
        "Feeble",
        "[/Game/Relics/Crown]\npower=1\nrarity=Epic\n[/Game/Wares]\nrows[\"Long Sword\"]=Ware()",
    );
    let mut rt = layered(&[
        &base,
        &replacing("A", &base, 1),
        &replacing("B", &base, 2),
        &first,
        &second,
        &third,
    ]);
    let clashes: Vec<_> = rt.mod_clashes().iter().map(ToString::to_string).collect();
    assert_eq!(clashes.len(), 4, "{clashes:?}");
    assert_eq!(clashes[0], "`A` and `B` both replace `/Game/Relics/Ring`, and `B` wins");
    assert_mentions(&clashes[1], &["`Mighty` and `Feeble` both change `power`"]);
    assert_mentions(
        warnings_during(|| {
            assert_eq!(power(&mut layered(&[&base, &first, &third]), "Relics/Crown"), 1)
        })
        .concat(),
        &["Mighty", "Feeble"],
    );
    assert_eq!(power(&mut rt, "Relics/Ring"), 2);
    Ok(())
}

#[test]
fn a_patch_that_does_not_fit_is_reported_and_the_rest_applies() -> Result<()> {
    let over = patches(
        "Old",
        "[/Game/Cup.Cup]\npowr=1\npower=many\nrarity=Epic\n+power=1\n[/Game/Cup.Cap]\npower=1",
    );
    let mut rt = layered(&[&game(), &over]);
    assert_fails(
        rt.load_package_with("/Game/Cup", LoadOptions::new().strict()),
        ErrorKind::UnknownProperty,
        &["Old/Config/Patches.ini:2"],
    );
    let report = rt.load_package("/Game/Cup")?.report;
    assert_eq!(Vec::from_iter(report.skipped.iter().map(|it| it.line().unwrap())), [2, 3, 5, 7]);
    assert_mentions(report, &["`power`?", "`many`", "no list"]);
    let cup = load(&mut rt, "Cup");
    assert_eq!((rt[cup].power, rt[cup].rarity), (5, Rarity::Epic));
    Ok(())
}

#[test]
fn a_save_made_with_a_mod_loads_without_it_and_with_it_again() -> Result<()> {
    let base = game();
    let over = replacing("Mod", &base, 70);
    relic(&mut layered(&[&base, &over]), "Orb", |it| it.power = 1000);
    over.insert("Config/Patches.ini", *b"[/Game/Hub.Hub:PersistentLevel.Shrine]\ntoll=10");
    let play = |mounts: &[&MemoryFolder], saved: Option<&[u8]>| {
        let mut rt = layered(mounts);
        saved.map(|it| rt.load_game_from_bytes(it, LoadOptions::new()).unwrap());
        let world = rt.load_world("/Game/Hub").unwrap();
        rt.begin_play(world).unwrap();
        let shrine = rt.actors::<Shrine>(world)[0];
        (rt, shrine)
    };
    let snapshot = |rt: &mut Runtime| {
        rt.save_game_to_bytes(&SaveHeader::new("Slot"), SaveOptions::new()).unwrap().0
    };
    let state = |rt: &Runtime, shrine: Obj<Shrine>| {
        (rt[shrine].visits, rt[shrine].relic.map(|it| rt[it].power))
    };

    let (mut rt, shrine) = play(&[&base, &over], None);
    assert_eq!(rt[shrine].toll, 10);
    let untouched = snapshot(&mut rt);
    (rt[shrine].visits, rt[shrine].relic) = (3, Some(load(&mut rt, "Relics/Ring")));
    let with_replaced = snapshot(&mut rt);
    rt[shrine].relic = Some(load(&mut rt, "Orb"));
    let with_added = snapshot(&mut rt);

    let (rt, shrine) = play(&[&base], Some(&untouched));
    assert_eq!((rt[shrine].toll, state(&rt, shrine)), (0, (0, Some(9))));
    let (rt, shrine) = play(&[&base], Some(&with_replaced));
    assert_eq!(state(&rt, shrine), (3, Some(5)));
    let (mut rt, shrine) = play(&[&base], Some(&with_added));
    assert_eq!(state(&rt, shrine), (3, None));
    let (rt, shrine) = play(&[&base, &over], Some(&snapshot(&mut rt)));
    assert_eq!(state(&rt, shrine), (3, Some(1000)));
    Ok(())
}

#[cfg(feature = "script")]
#[test]
fn a_blueprint_and_the_package_that_uses_it_may_need_the_same_packages() -> Result<()> {
    let sources = [
        "default twin = /Game/Relics/Ring.Ring;",
        "default ware = (data_table=/Game/Wares.Wares,row_name=\"Long Sword\");",
        "var crown: Option<Obj<Charm>> = /Game/Relics/Crown.Crown;",
        "default twin = /Game/Altar.Plain; default power = 8;",
        "",
    ];
    for source in sources {
        let base = game();
        base.insert("Idol.ubp", *b"extends Charm;");
        let mut author = mounted(&base);
        let (class, crown) = (author.load_class("/Game/Idol")?, load(&mut author, "Relics/Crown"));
        let plain = asset::<Charm>(&mut author, "/Game/Altar", "Plain");
        let (package, flags) = (author.package(plain)?, author.flags(plain)?);
        author.object::<Charm>().class(class).outer(package).name("Altar").flags(flags).build()?;
        author[plain].twin = Some(crown);
        author.save_package(package)?;
        base.insert("Idol.ubp", format!("extends Charm; {source}").as_bytes());
        let over = patches(
            "Mod",
            if source.is_empty() { "[/Game/Idol]\ntwin=/Game/Relics/Ring.Ring" } else { "" },
        );

        let values = |is_class_first: bool| {
            let mut rt = layered(&[&base, &over]);
            is_class_first.then(|| rt.load_class("/Game/Idol").unwrap());
            let own = load(&mut rt, "Altar");
            assert_eq!(rt[own].power, if source.contains("power") { 8 } else { 5 });
            ["twin", "ware", "crown"].map(|it| rt.export_text(own, it).ok())
        };
        assert_eq!(values(false), values(true), "{source}");
        assert_mentions(format!("{:?}", values(false)), &["/Game/"]);
    }
    Ok(())
}

#[test]
fn a_patch_adds_and_removes_rows() -> Result<()> {
    let text =
        "[/Game/Wares]\n+rows=(Gem,Ware(base_price=3))\n-rows=long sword\n+rows=(Orb,(weight=1))";
    let mut rt = layered(&[&game(), &patches("Mod", text)]);
    assert_mentions(rt.load_package("/Game/Wares")?.report, &["`Item(weight=1)`"]);
    let table = rt.load_object::<DataTable>("/Game/Wares.Wares")?;
    let rows = rt[table].iter::<Ware>().map(|it| (it.0.as_str(), it.1.base_price));
    assert_eq!(Vec::from_iter(rows), [("Gem", 3)]);
    Ok(())
}

#[test]
fn a_mods_file_for_a_package_that_has_moved_is_a_problem() -> Result<()> {
    let base = game();
    let over = replacing("Strong", &base, 70);
    let problems = || uobject::content::ContentCheck::new().run(&layered(&[&base, &over]));
    assert!(problems()?.problems.is_empty());
    let mut author = mounted(&base);
    let ring = author.load_package("/Game/Relics/Ring")?.package;
    author.rename(ring, "/Game/Band")?;
    author.save_package(ring)?;
    assert_mentions(
        &problems()?.problems[0],
        &["Strong", "uobject move /Game/Relics/Ring /Game/Band"],
    );
    Ok(())
}

#[test]
fn two_mods_that_set_one_config_key_clash() {
    let config = |name, lines: &str| {
        files(name, &[("Config/DefaultGame.ini", &format!("[Weather]\n{lines}"))])
    };
    let (base, wet) =
        (config("Base", "Rain=1\nWind=1"), config("Wet", "Rain=9\nFog=2\n+Seasons=Monsoon"));
    let dry = config("Dry", "Rain=0\nFog=2\nWind=5\n+Seasons=Drought");
    let clashes = layered(&[&base, &wet, &dry]).mod_clashes();
    assert_eq!(
        Vec::from_iter(clashes.iter().map(ToString::to_string)),
        ["`Wet` and `Dry` both change `Rain` of `Weather`, and `Dry` wins"]
    );
}

#[test]
fn a_later_row_replaces_its_namesake_and_mods_that_disagree_about_one_clash() -> Result<()> {
    let row = |name: &str, price: u32| format!("+rows=({name},Ware(base_price={price}))");
    for (lines, prices, clashes) in [
        (vec![row("Long Sword", 3)], vec![3], 0),
        (vec![row("Gem", 3), row("Gem", 9)], vec![30, 9], 1),
        (vec!["rows[Long Sword].base_price=3".into(), "-rows=Long Sword".into()], vec![], 1),
    ] {
        let mods = lines.iter().zip(["A", "B"]);
        let mods = mods.map(|(line, name)| patches(name, &format!("[/Game/Wares]\n{line}")));
        let all = Vec::from_iter([game()].into_iter().chain(mods));
        let mut rt = layered(&Vec::from_iter(&all));
        let wares = rt.load_object::<DataTable>("/Game/Wares.Wares")?;
        let found = Vec::from_iter(rt[wares].iter::<Ware>().map(|it| it.1.base_price));
        assert_eq!((found, rt.mod_clashes().len()), (prices, clashes), "{lines:?}");
    }
    Ok(())
}

#[test]
fn mods_clash_whatever_their_files_are_called_and_only_if_they_differ() {
    let rules = |lines: &str| format!("[/Script/Test.CharmRules]\n{lines}");
    let (list, cup) = (rules("banned=a\nbanned=b"), String::new());
    for ([first, second], clashes) in [
        (
            [
                ("Config/DefaultGame.ini", rules("bonus=1")),
                ("Config/BaseGame.ini", rules("bonus=2")),
            ],
            1,
        ),
        ([("Config/DefaultGame.ini", list.clone()), ("Config/DefaultGame.ini", list)], 0),
        ([("Cup.uobj", cup.clone()), ("Cup.uobj.removed", cup)], 1),
    ] {
        let mods = [files("A", &[(first.0, &first.1)]), files("B", &[(second.0, &second.1)])];
        assert_eq!(
            layered(&[&game(), &mods[0], &mods[1]]).mod_clashes().len(),
            clashes,
            "{first:?}"
        );
    }
}
