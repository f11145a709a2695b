//! The asset registry, and the check of references that is built on it.

use super::support::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use uobject::content::ContentCheck;
use uobject::package::{AssetQuery, FileEntry, FileSource, Mount, ReferenceStrength};

fn names(query: AssetQuery<'_>) -> Vec<String> {
    query.list().unwrap().iter().map(|it| it.path.rsplit('.').next().unwrap().into()).collect()
}

#[test]
fn assets_are_found_by_class_folder_and_property_without_being_loaded() -> Result<()> {
    for encoding in ENCODINGS {
        let content = game();
        let mut author = mounted(&content);
        let ring = load(&mut author, "Relics/Ring");
        let package = author.create_package("/Game/Relics/Band")?;
        author
            .object::<Charm>()
            .outer(package)
            .name("Band")
            .template(ring)
            .flags(ObjectFlags::PUBLIC)
            .build()?;
        load(&mut author, "Relics/Crown");
        for name in ["Band", "Ring", "Crown"] {
            save_as(&mut author, &format!("/Game/Relics/{name}"), encoding);
        }

        let rt = mounted(&content);
        let assets = rt.assets()?;
        assert_eq!(
            names(assets.find().class(rt.class::<Charm>())),
            ["Cup", "Band", "Crown", "Gem", "Ring"]
        );
        assert_eq!(
            names(assets.find().folder("/game/relics/").property("power", 5_u32)),
            ["Band", "Gem", "Ring"]
        );
        assert_eq!(names(assets.find().property("rarity", Rarity::Epic)), ["Band", "Ring"]);
        assert_eq!(
            names(assets.find().property("twin", SoftObj::<Charm>::new("/Game/Relics/Ring.Ring"))),
            ["Crown"]
        );
        let crown = &assets.find().property("power", 9_u32).list()?[0];
        assert_eq!(assets.value::<Rarity>(crown, "rarity")?, Rarity::Common);
        assert_fails(
            assets.find().property("powr", 1_u32).list(),
            ErrorKind::UnknownProperty,
            &["searchable", "`power`?"],
        );
        assert_fails(
            assets.value::<Vec<String>>(crown, "words"),
            ErrorKind::UnknownProperty,
            &["searchable"],
        );

        let referrers = assets.referrers("/Game/Relics/Ring.Ring")?;
        assert_eq!(
            Vec::from_iter(referrers.iter().map(|it| &*it.from)),
            ["/Game/Relics/Band.Band", "/Game/Relics/Crown.Crown"]
        );
        let [gem] = &assets.references("/Game/Relics/Ring")?[..] else { panic!("one reference") };
        assert_eq!((&*gem.to, gem.strength), ("/Game/Relics/Gem.Gem", ReferenceStrength::Soft));
        assert_eq!(
            assets.referrers("/Game/Relics/Crown")?[0].from,
            "/Game/Hub.Hub:PersistentLevel.Shrine"
        );
        assert_eq!(rt.iter::<Charm>().count(), 0);
    }
    Ok(())
}

#[cfg(feature = "script")]
#[test]
fn blueprints_and_their_instances_are_assets() -> Result<()> {
    let idol = "extends Charm; default power = 20;\n#[searchable, edit_anywhere] var age: i32 = 3;";
    let content = files(
        "Base",
        &[
            ("Idol.ubp", idol),
            ("Totem.ubp", "extends /Game/Idol; // Not /Game/Nothing.\ndefault age = 4;"),
        ],
    );
    let mut author = mounted(&content);
    let (class, package) =
        (author.load_class("/Game/Totem")?, author.create_package("/Game/Placed")?);
    for (name, age) in [("New", 4), ("Old", 900)] {
        let own = author
            .object::<Charm>()
            .class(class)
            .outer(package)
            .name(name)
            .flags(ObjectFlags::PUBLIC)
            .build()?;
        author.set_property(own, "age", age)?;
    }
    author.save_package(package)?;

    let rt = mounted(&content);
    let (assets, relics) = (rt.assets()?, rt.class::<Charm>());
    assert_eq!(
        names(assets.find().class(relics).property("power", 20_u32)),
        ["Idol_C", "New", "Old", "Totem_C"]
    );
    assert_eq!(names(assets.find().property("age", 4)), ["New", "Totem_C"]);
    assert_eq!(names(assets.find().property("age", 900)), ["Old"]);
    assert_eq!(rt.list_assets("/Game", relics)?.len(), 2);
    assert_eq!(assets.referrers("/Game/Idol.Idol_C")?[0].from, "/Game/Totem.Totem_C");
    assert!(rt.find_class("/Game/Idol").is_err());
    let report = ContentCheck::new().root("/Game/Placed").run(&rt)?;
    assert_eq!((report.used.len(), report.problems.len()), (3, 0));
    Ok(())
}

/// Counts the reads of a folder.
struct Counted(MemoryFolder, Arc<AtomicUsize>);

impl FileSource for Counted {
    fn name(&self) -> String {
        "counted".into()
    }
    fn find(&self, file: &str) -> Result<Option<FileEntry>> {
        self.0.find(file)
    }
    fn list(&self, folder: &str) -> Result<Vec<FileEntry>> {
        self.0.list(folder)
    }
    fn read(&self, file: &FileEntry, most: u64) -> Result<Vec<u8>> {
        self.1.fetch_add(1, Ordering::Relaxed);
        self.0.read(file, most)
    }
}

#[test]
fn the_cache_spares_reading_and_notices_every_change() -> Result<()> {
    let (content, folder) = (game(), tempfile::tempdir()?);
    let cache = folder.path().join("Saved/assets");
    let start = || {
        let reads = Arc::<AtomicUsize>::default();
        let source = Mount::source(Counted(content.clone(), reads.clone()));
        let rt = Runtime::builder().mount("/Game", source).asset_cache(&cache).build().unwrap();
        let assets = rt.assets().unwrap();
        (
            names(assets.find().property("power", 5_u32)),
            reads.load(Ordering::Relaxed),
            assets.problems(),
        )
    };
    assert_eq!(start().1, 6);
    let (found, reads, _) = start();
    assert_eq!((found.join(" "), reads), ("Cup Gem Ring".into(), 0));

    let mut author = mounted(&content);
    let cup = load(&mut author, "Cup");
    author[cup].power = 6;
    save(&mut author, "/Game/Cup");
    content.remove("Relics/Gem.uobj");
    content.insert("Torn.uobj", &content.get("Cup").unwrap()[..100]);
    let (found, reads, problems) = start();
    assert_eq!((found.join(" "), reads, problems.len()), ("Ring".into(), 2, 1));
    assert_mentions(&problems[0], &["Torn.uobj", "cut short"]);

    let mut bytes = std::fs::read(&cache)?;
    bytes[40] ^= 1;
    std::fs::write(&cache, bytes)?;
    assert_eq!(start().0, ["Ring"]);
    Ok(())
}

#[test]
fn a_file_on_disk_that_changes_twice_within_a_clock_step_is_noticed() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut rt = Runtime::builder().mount("/Game", folder.path()).build()?;
    let cup = relic(&mut rt, "Cup", |it| it.power = 1);
    let file = || std::fs::File::options().write(true).open(folder.path().join("Cup.uobj"));
    let time = file()?.metadata()?.modified()?;
    assert_eq!(names(rt.assets()?.find().property("power", 1_u32)), ["Cup"]);
    rt[cup].power = 2;
    save(&mut rt, "/Game/Cup");
    file()?.set_modified(time)?;
    assert_eq!(names(rt.assets()?.find().property("power", 2_u32)), ["Cup"]);
    Ok(())
}

#[test]
fn a_check_follows_renames_and_finds_what_is_broken_or_unused() -> Result<()> {
    let content = game();
    let check = || ContentCheck::new().run(&mounted(&content)).unwrap();
    let mut author = mounted(&content);
    let gem = load(&mut author, "Relics/Gem");
    author.rename(gem, "Jewel")?;
    save(&mut author, "/Game/Relics/Gem");
    let report = check();
    assert!(report.problems.is_empty(), "{report:?}");
    assert_eq!(Vec::from_iter(report.unused), ["/Game/Cup"]);

    author.mark_as_garbage(gem)?;
    save(&mut author, "/Game/Relics/Gem");
    let wares = author.load_object::<DataTable>("/Game/Wares.Wares")?;
    author[wares].rows[0].0 = "Long Swords".into();
    save(&mut author, "/Game/Wares");
    relic(&mut author, "Vase", |it| it.icon = SoftObj::new("/Game/Hub.Hub:PersistentLevel.Shrin"));
    content.insert(
        "Config/DefaultGame.ini",
        *b"[A]\n; /Game/Old\nB=/Game/Cups.Cup\nTool=/usr/bin/env\nC=/Game/Cup.Cup",
    );
    let report = check();
    let problems: Vec<_> = report.problems.iter().map(ToString::to_string).collect();
    assert_eq!(problems.len(), 3, "{problems:?}");
    assert_mentions(
        problems.join("\n"),
        &[
            "Ring.Ring: refers to `/Game/Relics/Gem.",
            "was deleted",
            "DefaultGame.ini:3",
            "`/Game/Cup`?",
            "`Long Swords`?",
        ],
    );
    assert_eq!(Vec::from_iter(report.unused), ["/Game/Vase"]);
    assert_mentions(&report.unused_problems[0], &["Vase", "Shrin`"]);
    assert_fails(
        ContentCheck::new().root("/Game/Hob").run(&author),
        ErrorKind::NotFound,
        &["`/Game/Hub`?"],
    );
    Ok(())
}
