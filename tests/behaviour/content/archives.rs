//! Packing content, and mounting archives.

use super::support::*;
use uobject::content::Pack;
use uobject::package::FileSource;

fn pack(content: &MemoryFolder, pack: Pack<'_>) -> ContentArchive {
    ContentArchive::from_bytes("Game.zip", pack.to_bytes(&mounted(content)).unwrap().0).unwrap()
}

fn listing(archive: &ContentArchive) -> String {
    Vec::from_iter(archive.list("").unwrap().into_iter().map(|it| it.name)).join(" ")
}

fn shipped(all: &[&ContentArchive]) -> Runtime {
    all.iter().fold(Runtime::builder(), |builder, &it| builder.mount("/Game", it)).build().unwrap()
}

#[test]
fn an_archive_holds_what_the_maps_need_and_is_the_same_every_time() -> Result<()> {
    let (content, folder) = (game(), tempfile::tempdir()?);
    let mut author = mounted(&content);
    load(&mut author, "Relics/Ring");
    save_as(&mut author, "/Game/Relics/Ring", Encoding::Text);
    content.insert("Localization/de.po", *b"");
    content.insert("Textures/Gem.png", *b"png");
    std::fs::create_dir_all(folder.path().join("Config/Saved"))?;
    for (file, bonus) in [("DefaultGame.ini", 4), ("UserGame.ini", 5), ("Saved/Game.ini", 6)] {
        std::fs::write(
            folder.path().join("Config").join(file),
            format!("[/Script/Test.CharmRules]\nbonus={bonus}"),
        )?;
    }
    for is_compressed in [false, true] {
        let (file, mut steps) = (folder.path().join("Out/Game.zip"), Vec::new());
        let options = || {
            Pack::new()
                .root("/Game/Hub")
                .config_dir(folder.path().join("Config"))
                .include("Textures")
                .compress(is_compressed)
        };
        options()
            .progress(|done, total, _| steps.push((done, total)))
            .write(&mounted(&content), &file)?;
        assert_eq!(steps, Vec::from_iter((0..8).map(|it| (it, 8))));
        let text = String::from_utf8(content.get("Relics/Ring").unwrap().to_vec()).unwrap();
        content.insert(
            "Relics/Ring",
            text.replace('\r', "")
                .replace('\n', if is_compressed { "\n" } else { "\r\n" })
                .into_bytes(),
        );
        assert_eq!(std::fs::read(&file)?, options().to_bytes(&mounted(&content))?.0);

        let archive = ContentArchive::open(&file)?;
        assert_eq!(
            listing(&archive),
            "Config/DefaultGame.ini Hub.uobj Localization/de.po Relics/Crown.uobj Relics/Gem.uobj Relics/Ring.uobj Textures/Gem.png Wares.uobj"
        );
        let mut rt = shipped(&[&archive]);
        rt.load_package_with("/game/hub", LoadOptions::new().strict())?;
        assert_eq!(
            (power(&mut rt, "Relics/Crown"), rt[rt.default_object::<CharmRules>()].bonus),
            (9, 4)
        );
        assert_fails(
            rt.save_package(rt.find_package("/Game/Wares").unwrap()),
            ErrorKind::InvalidOperation,
            &["Game.zip", "read-only"],
        );
    }
    Ok(())
}

#[test]
fn a_broken_reference_fails_a_pack_and_leaves_the_old_archive() -> Result<()> {
    let (content, folder) = (game(), tempfile::tempdir()?);
    let file = folder.path().join("Game.zip");
    std::fs::write(&file, "old")?;
    content.remove("Relics/Gem");
    assert_fails(
        Pack::new().write(&mounted(&content), &file),
        ErrorKind::NotFound,
        &["Ring", "/Game/Relics/Gem.Gem"],
    );
    assert_eq!(
        (std::fs::read(&file)?, std::fs::read_dir(folder.path())?.count()),
        (b"old".into(), 1)
    );
    Ok(())
}

#[test]
fn patches_hold_what_changed_and_give_the_same_game_as_a_whole_archive() -> Result<()> {
    let content = game();
    content.insert("Config/DefaultGame.ini", *b"[/Script/Test.CharmRules]\nbonus=1\n.banned=a");
    let first = pack(&content, Pack::new());

    let mut author = mounted(&content);
    let gem = author.load_package("/Game/Relics/Gem")?.package;
    author.rename(gem, "/Game/Jewel")?;
    author.save_package(gem)?;
    content.insert("Config/DefaultGame.ini", *b"[/Script/Test.CharmRules]\n.banned=a");
    let second = pack(&content, Pack::new().patch_of(first.clone()));
    assert_eq!(
        listing(&second),
        "Config/DefaultGame.ini Config/DefaultGame.ini.removed Jewel.uobj Relics/Gem.uobj.removed"
    );

    // The ring leaves its package, which old saves still need in order to find it.
    let (ring, crown) = (load(&mut author, "Relics/Ring"), load(&mut author, "Relics/Crown"));
    let jewel = author.find_package("/Game/Jewel").unwrap();
    author.set_outer(ring, jewel)?;
    author.save_package(jewel)?;
    author[crown].power = 10;
    save(&mut author, "/Game/Relics/Crown");
    let third = pack(&content, Pack::new().patch_of(first.clone()).patch_of(second.clone()));
    assert!(!listing(&third).contains("Config") && !listing(&third).contains("Hub"));

    let mut modded = shipped(&[&first, &second, &third]);
    let over = MemoryFolder::named("Mod");
    for name in ["Jewel", "Relics/Crown"] {
        over.insert(name, content.get(name).unwrap());
    }
    modded.mount("/Game", &over)?;
    assert_eq!(modded.mod_clashes(), []);

    let whole = pack(&content, Pack::new());
    let mut games = [shipped(&[&first, &second, &third]), shipped(&[&whole])];
    let packages = |rt: &Runtime| Vec::from_iter(rt.assets().unwrap().packages().cloned());
    assert_eq!(packages(&games[0]), packages(&games[1]));
    for rt in &mut games {
        let rules = &rt[rt.default_object::<CharmRules>()];
        assert_eq!((rules.bonus, rules.banned.len(), rt.mod_clashes()), (0, 1, vec![]));
        assert_eq!(power(rt, "Relics/Crown"), 10);
        let ring = load(rt, "Relics/Ring");
        assert_eq!(rt.path_name(ring)?, "/Game/Jewel.Ring");
    }
    Ok(())
}

#[test]
fn a_bad_archive_is_an_error_that_names_the_cause() -> Result<()> {
    let content = game();
    let good = Pack::new().to_bytes(&mounted(&content))?.0;
    let renamed = |old: &[u8], new: &[u8]| {
        let mut bytes = good.clone();
        (0..good.len())
            .filter(|&at| good[at..].starts_with(old))
            .for_each(|at| bytes[at..at + new.len()].copy_from_slice(new));
        ContentArchive::from_bytes("Mod.zip", bytes)
    };
    for name in ["../ub.uobj", "..\\ub.uobj", "/Hubb.uobj", "C:Hub.uobj", "a/../.uobj"] {
        assert_fails(
            renamed(b"Wares.uobj", name.as_bytes()),
            ErrorKind::InvalidName,
            &["Mod.zip", "outside"],
        );
    }
    assert_fails(renamed(b"Wares.uobj", b"./hub.uobj"), ErrorKind::NameTaken, &["two entries"]);
    assert_eq!(
        power(&mut shipped(&[&renamed(b"Relics/Ring.uobj", b"Relics\\RING.uobj")?]), "Relics/Ring"),
        5
    );
    assert_fails(
        ContentArchive::from_bytes("Mod.zip", good[..good.len() / 2].to_vec()),
        ErrorKind::Corrupt,
        &["Mod.zip"],
    );

    for seed in 0..300 {
        let (mut bytes, rng) = (good.clone(), &mut fastrand::Rng::with_seed(seed));
        let at = rng.usize(..bytes.len());
        bytes[at] ^= 1 << rng.u8(..8);
        let loaded = ContentArchive::from_bytes("Mod.zip", bytes).and_then(|archive| {
            let mut rt = Runtime::builder()
                .only_listed_classes()
                .class::<Charm>()
                .mount("/Game", archive)
                .build()?;
            let crown = rt.load_object::<Charm>("/Game/Relics/Crown.Crown")?;
            Ok(rt[crown].power)
        });
        assert!(loaded.is_err() || loaded.is_ok_and(|it| it == 9), "seed {seed}");
    }
    Ok(())
}

#[test]
fn a_path_is_packed_whatever_else_stands_on_its_line() {
    for (file, text) in [
        ("Config/DefaultGame.ini", "[Video]\nAntiAliasingPreset=/Game/Cup.Cup"),
        #[cfg(feature = "script")]
        ("Odd.ubp", "extends Charm; fn loot() { [\n#{ item: \"/Game/Cup.Cup\" },\n] }"),
        #[cfg(feature = "script")]
        (
            "Odd.ubp",
            "extends Charm;\n#[alias = \"prize\"] var loot: Option<Obj<Charm>> = /Game/Cup.Cup;",
        ),
    ] {
        let content = game();
        content.insert(file, text.as_bytes());
        let roots = if file == "Odd.ubp" { Pack::new().root("/Game/Odd") } else { Pack::new() };
        assert_mentions(listing(&pack(&content, roots)), &["Cup.uobj"]);
    }
}
