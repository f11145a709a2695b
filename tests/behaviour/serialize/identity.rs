//! References find their own objects through renames, moves, deletions and copies of files.

use crate::support::*;
use fastrand::Rng;
use std::collections::BTreeMap;

/// Every kind of reference to one object.
#[derive(UClass)]
#[uclass(module = "Test")]
pub struct Links {
    #[uproperty(save_game)]
    pub hard: Option<Obj<Node>>,
    #[uproperty(save_game)]
    pub soft: SoftObj<Node>,
    #[uproperty(save_game)]
    pub lazy: LazyObj<Node>,
    #[uproperty(config)]
    pub configured: SoftObj<Node>,
}

fn link(rt: &mut Runtime, links: Obj<Links>, target: Obj<Node>) -> Result<()> {
    let (soft, lazy) = (SoftObj::to(rt, target)?, LazyObj::to(rt, target)?);
    (rt[links].hard, rt[links].soft, rt[links].lazy) = (Some(target), soft, lazy);
    Ok(())
}

/// The value of the node that each reference leads to.
fn targets(rt: &mut Runtime, links: Obj<Links>) -> [Option<u64>; 3] {
    let soft = rt[links].soft.clone().load(rt).ok();
    [rt[links].hard, soft, rt[links].lazy.get(rt)].map(|node| Some(rt[node?].value))
}

pub(super) fn node(rt: &mut Runtime, package: &str, name: &str, value: u64) -> Obj<Node> {
    let node = asset::<Node>(rt, package, name);
    rt[node].value = value;
    node
}

/// `/Game/Items.Sword`, and `/Game/Town.Shop` that refers to it.
pub(super) fn sword_and_shop(encoding: Encoding) -> Result<MemoryFolder> {
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    let (sword, shop) =
        (node(&mut rt, "/Game/Items", "Sword", 7), asset(&mut rt, "/Game/Town", "Shop"));
    link(&mut rt, shop, sword)?;
    for package in ["/Game/Items", "/Game/Town"] {
        save_as(&mut rt, package, encoding);
    }
    Ok(content)
}

pub(super) fn in_shop(content: &MemoryFolder) -> Result<[Option<u64>; 3]> {
    let mut rt = mounted(content);
    let shop = rt.load_object("/Game/Town.Shop")?;
    Ok(targets(&mut rt, shop))
}

pub(super) fn with_sword(
    content: &MemoryFolder,
    change: impl FnOnce(&mut Runtime, Obj<Node>) -> Result<()>,
) -> Result<()> {
    let mut rt = mounted(content);
    let sword = rt.load_object("/Game/Items.Sword")?;
    let package = rt.package(sword)?;
    change(&mut rt, sword)?;
    rt.save_package_with(package, SaveOptions::new().strict()).map(drop)
}

#[test]
fn a_name_that_is_used_again_is_another_object() -> Result<()> {
    for encoding in ENCODINGS {
        let content = sword_and_shop(encoding)?;
        with_sword(&content, |rt, sword| {
            rt.rename(sword, "Sabre").map(|()| _ = node(rt, "/Game/Items", "Sword", 1))
        })?;
        assert_eq!(in_shop(&content)?, [Some(7); 3]);

        let content = sword_and_shop(encoding)?;
        with_sword(&content, |rt, sword| {
            rt.mark_as_garbage(sword).map(|()| _ = node(rt, "/Game/Items", "Sword", 1))
        })?;
        let mut rt = mounted(&content);
        assert_mentions(rt.load_package("/Game/Town")?.report, &["hard", "Sword"]);
        save(&mut rt, "/Game/Town");
        assert_eq!(in_shop(&content)?, [None; 3]);
        assert_eq!(rt.load_object::<Node>("/Game/Items.Sword").map(|it| rt[it].value)?, 1);
    }
    Ok(())
}

#[test]
fn soft_references_in_memory_follow_and_hold_whether_or_not_the_rename_is_saved() -> Result<()> {
    let content = sword_and_shop(Encoding::Tagged)?;
    let mut rt = mounted(&content);
    let shop = rt.load_object::<Links>("/Game/Town.Shop")?;
    let (sword, outside) = (rt[shop].hard.unwrap(), rt[shop].soft.clone());
    rt.rename(sword, "Sabre")?;
    assert_eq!((rt[shop].soft.path(), outside.get(&rt)), ("/Game/Items.Sabre", Some(sword)));
    node(&mut rt, "/Game/Items", "Sword", 1);
    save(&mut rt, "/Game/Town");
    assert_eq!(in_shop(&content)?, [Some(7); 3]);
    rt.unload_package(rt.package(sword)?)?;
    assert_eq!(rt[shop].soft.clone().load(&mut rt).map(|it| rt[it].value)?, 7);
    Ok(())
}

#[test]
fn an_object_that_moves_to_another_package_is_in_one_file_whichever_is_saved() -> Result<()> {
    for (saved, other) in [("/Game/Items", "/Game/Armoury"), ("/Game/Armoury", "/Game/Items")] {
        let content = sword_and_shop(Encoding::Text)?;
        let mut rt = mounted(&content);
        let (sword, armoury) =
            (rt.load_object::<Node>("/Game/Items.Sword")?, rt.create_package("/Game/Armoury")?);
        rt.set_outer(sword, armoury)?;
        assert_eq!(save(&mut rt, saved).also_saved, [rt.find_package(other).unwrap()]);
        assert_eq!(in_shop(&content)?, [Some(7); 3]);
        let assets = rt.list_assets("/Game", rt.class::<Node>())?;
        assert_eq!(
            Vec::from_iter(assets.iter().map(|it| it.path.as_str())),
            ["/Game/Armoury.Sword"]
        );
    }
    Ok(())
}

#[test]
fn a_renamed_package_leaves_no_file_and_config_still_finds_it() -> Result<()> {
    let content = sword_and_shop(Encoding::Tagged)?;
    with_sword(&content, |rt, sword| rt.rename(rt.package(sword)?, "/Game/Arms/Blades"))?;
    assert!(content.get("Items").is_none());
    let config = "[/Script/Test.Links]\nConfigured=/Game/Items.Sword";
    let mut rt = Runtime::builder().mount("/Game", &content).config_text("Game", config).build()?;
    let configured = rt[rt.default_object::<Links>()].configured.clone();
    let sword = configured.load(&mut rt)?;
    assert_eq!(
        (rt.path_name(sword)?.as_str(), configured.get(&rt)),
        ("/Game/Arms/Blades.Sword", Some(sword))
    );

    let mut rt = mounted(&content);
    node(&mut rt, "/Game/Items", "Sword", 1);
    save(&mut rt, "/Game/Items");
    assert_eq!(in_shop(&content)?, [Some(7); 3]);
    Ok(())
}

#[test]
fn a_moved_file_is_found_and_a_copied_one_refers_to_itself() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (start, file) = (
        || Runtime::builder().mount("/Game", folder.path()).build(),
        |name| folder.path().join(name),
    );
    let mut rt = start()?;
    let sword = node(&mut rt, "/Game/Items", "Sword", 7);
    for package in ["/Game/Items", "/Game/Town"] {
        let shop = asset(&mut rt, package, "Shop");
        link(&mut rt, shop, sword)?;
        save(&mut rt, package);
    }
    std::fs::create_dir(file("Arms"))?;
    std::fs::copy(file("Items.uobj"), file("Another.uobj"))?;
    std::fs::rename(file("Items.uobj"), file("Arms/Items.uobj"))?;

    let mut rt = start()?;
    let copied = rt.load_object::<Node>("/Game/Another.Sword")?;
    rt[copied].value = 8;
    for _ in 0..2 {
        for (shop, value) in
            [("/Game/Town.Shop", 7), ("/Game/Arms/Items.Shop", 7), ("/Game/Another.Shop", 8)]
        {
            let shop = rt.load_object(shop)?;
            assert_eq!(targets(&mut rt, shop), [Some(value); 3]);
        }
        save(&mut rt, "/Game/Another");
        rt = start()?;
    }
    Ok(())
}

#[test]
fn a_class_follows_the_package_that_defines_it() -> Result<()> {
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    let class = rt.define_class(
        ClassBuilder::new("/Game/Kinds.Rare", rt.class::<Node>()).default("value", 5_u64),
    )?;
    let package = rt.create_package("/Game/Items")?;
    rt.object::<Node>()
        .class(class)
        .outer(package)
        .name("Gem")
        .flags(ObjectFlags::PUBLIC)
        .build()?;
    for package in ["/Game/Kinds", "/Game/Items"] {
        save(&mut rt, package);
    }
    content.insert("Classes/Kinds", content.remove("Kinds").unwrap());

    let mut rt = mounted(&content);
    let gem = rt.load_object::<Node>("/Game/Items.Gem")?;
    assert_eq!((rt.class_of(gem)?.path().as_str(), rt[gem].value), ("/Game/Classes/Kinds.Rare", 5));
    assert_eq!(
        mounted(&content).load_class("/Game/Kinds.Rare").map(drop).map_err(|it| it.to_string()),
        Ok(())
    );
    Ok(())
}

#[test]
fn redirects_lead_to_objects_and_an_unknown_kind_is_a_problem() -> Result<()> {
    let redirected = |content: &MemoryFolder, line: &str| {
        Runtime::builder()
            .mount("/Game", content)
            .config_text("Engine", format!("[CoreRedirects]\n{line}"))
            .build()
    };
    let content = sword_and_shop(Encoding::Tagged)?;
    with_sword(&content, |rt, sword| {
        rt.mark_as_garbage(sword).map(|()| _ = node(rt, "/Game/Items", "Sabre", 1))
    })?;
    for new in ["Sabre", "/Game/Items.Sabre"] {
        let mut rt = redirected(
            &content,
            &format!("+ObjectRedirects=(OldName=\"/Game/Items.Sword\",NewName=\"{new}\")"),
        )?;
        let shop = rt.load_object("/Game/Town.Shop")?;
        assert_eq!(targets(&mut rt, shop)[..2], [Some(1); 2]);
    }

    let mut rt = mounted(&content);
    let (old, shop) =
        (node(&mut rt, "/Game/Old", "Old", 2), asset(&mut rt, "/Game/Market", "Shop"));
    link(&mut rt, shop, old)?;
    node(&mut rt, "/Game/New", "New", 3);
    for package in ["/Game/Market", "/Game/New"] {
        save(&mut rt, package);
    }
    let mut rt =
        redirected(&content, "+PackageRedirects=(OldName=\"/Game/Old\",NewName=\"/Game/New\")")?;
    let shop = rt.load_object("/Game/Market.Shop")?;
    assert_eq!(targets(&mut rt, shop)[..2], [Some(3); 2]);

    let problems =
        redirected(&content, "+ObjectRedirect=(OldName=\"A\",NewName=\"B\")")?.config_problems();
    assert_mentions(&problems[0], &[":2", "`ObjectRedirect` is no kind", "ObjectRedirects"]);
    Ok(())
}

#[test]
fn classes_and_structs_are_found_after_their_crate_is_renamed() -> Result<()> {
    let mut rt = runtime();
    let all = asset::<Everything>(&mut rt, "/Game/All", "All");
    randomize(&mut rt[all], &mut Rng::with_seed(1));
    let (text, _) =
        rt.package_to_bytes(rt.package(all)?, SaveOptions::new().encoding(Encoding::Text))?;
    let old = String::from_utf8(text)
        .unwrap()
        .replace("/Script/Test.", "/Script/old_a.")
        .replace("/Script/behaviour.", "/Script/old_b.");

    let mut later = runtime();
    let report =
        later.load_package_from_bytes("/Game/All", old.as_bytes(), LoadOptions::new())?.report;
    assert!(report.unplaced.is_empty(), "{report}");
    assert_mentions(report, &["`/Script/old_a.Everything` is now `/Script/Test.Everything`"]);
    assert_eq!(
        later.dump(later.find_path("/Game/All.All")?)?.replace(" | LOADED", ""),
        rt.dump(all)?
    );
    Ok(())
}

#[test]
fn a_duplicates_references_of_every_kind_lead_into_its_own_tree() -> Result<()> {
    let mut rt = runtime();
    let links = asset::<Links>(&mut rt, "/Game/Mobs", "Mob");
    let child = rt.object::<Node>().outer(links).build()?;
    link(&mut rt, links, child)?;
    let copy = rt.duplicate_object(links)?;
    rt[child].value = 1;
    assert_eq!((targets(&mut rt, links), targets(&mut rt, copy)), ([Some(1); 3], [Some(0); 3]));
    Ok(())
}

#[test]
fn a_soft_reference_to_what_is_not_saved_is_reported_and_finds_no_other_object() -> Result<()> {
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    let (shop, loose) = (asset::<Links>(&mut rt, "/Game/Town", "Shop"), rt.new_object::<Node>()?);
    rt[shop].soft = SoftObj::to(&rt, loose)?;
    assert_mentions(&save(&mut rt, "/Game/Town").dropped[0], &["soft reference", "Node_"]);
    let (game, _) = rt.save_game_to_bytes(&SaveHeader::new("Slot"), SaveOptions::new())?;
    for restores in [false, true] {
        let mut rt = mounted(&content);
        (0..5).try_for_each(|_| rt.new_object::<Node>().map(drop))?;
        restores.then(|| rt.load_game_from_bytes(&game, LoadOptions::new())).transpose()?;
        let shop = rt.load_object::<Links>("/Game/Town.Shop")?;
        assert_eq!(rt[shop].soft.get(&rt), None);
    }
    Ok(())
}

/// Few names, so that each is used again and again.
fn reshuffle(rt: &mut Runtime, rng: &mut Rng, next_value: &mut u64) -> Result<()> {
    let mut nodes: Vec<_> = rt.iter::<Node>().map(|(node, own)| (own.value, node)).collect();
    nodes.sort_unstable();
    let (name, package) = (format!("N{}", rng.u8(..3)), format!("/Game/Data/P{}", rng.u8(..4)));
    let (one, other) = (rng.choice(&nodes).map(|it| it.1), rng.choice(&nodes).map(|it| it.1));
    let outer = match other.filter(|_| rng.bool()) {
        Some(other) => other.erase(),
        None => rt.create_package(&package)?.erase(),
    };
    match (rng.u8(..10), one) {
        (0 | 1, Some(one)) => rt.rename(one, &name),
        (2 | 3, Some(one)) => rt.set_outer(one, outer),
        (4, Some(one)) => rt.mark_as_garbage(one),
        (5, Some(one)) => rt.rename(rt.package(one)?, &package),
        _ => {
            let flags = ObjectFlags::PUBLIC | ObjectFlags::STANDALONE;
            let new = rt.object::<Node>().outer(outer).name(name).flags(flags).build()?;
            *next_value += 1;
            rt[new].value = *next_value;
            Ok(())
        }
    }
}

#[test]
fn every_reference_that_was_ever_saved_finds_its_object_or_none() -> Result<()> {
    for seed in 0..40 {
        let (content, mut rng, mut next_value) = (MemoryFolder::new(), Rng::with_seed(seed), 0);
        let (mut expected, mut rt) = (BTreeMap::new(), mounted(&content));
        for round in 0..8 {
            let files =
                (0..4).map(|it| format!("Data/P{it}")).filter(|it| content.get(it).is_some());
            files.for_each(|file| _ = rt.load_package(&format!("/Game/{file}")).unwrap());
            (0..8).for_each(|_| _ = reshuffle(&mut rt, &mut rng, &mut next_value));
            let nodes: BTreeMap<_, _> =
                rt.iter::<Node>().map(|(node, own)| (own.value, node)).collect();
            let referrers = format!("/Game/Referrers{round}");
            for (&value, &node) in &nodes {
                let links = asset::<Links>(&mut rt, &referrers, &format!("To{value}"));
                (rt[links].hard, rt[links].soft) = (Some(node), SoftObj::to(&rt, node)?);
                expected.insert(format!("{referrers}.To{value}"), value);
            }
            let mut packages: Vec<_> =
                (0..4).filter_map(|it| rt.find_package(&format!("/Game/Data/P{it}"))).collect();
            packages.extend(rt.find_package(&referrers));
            rng.shuffle(&mut packages);
            let options = SaveOptions::new().encoding(ENCODINGS[rng.usize(..3)]);
            packages.iter().for_each(|&it| {
                _ = rt.save_package_with(it, options).map_err(|it| panic!("seed {seed}: {it}"))
            });
            rt.find_package(&referrers).map(|it| rt.unload_package(it)).transpose()?;

            let mut later = mounted(&content);
            for (path, value) in &expected {
                let (links, value) =
                    (later.load_object(path)?, Some(*value).filter(|it| nodes.contains_key(it)));
                assert_eq!(
                    targets(&mut later, links)[..2],
                    [value; 2],
                    "seed {seed}, round {round}: {path}"
                );
            }
            assert_eq!(
                later.list_assets("/Game", later.class::<Node>())?.len(),
                nodes
                    .values()
                    .filter(
                        |&&it| rt.outer(it).ok() == rt.package(it).ok().map(|it| Some(it.erase()))
                    )
                    .count()
            );
            if rng.bool() {
                rt = mounted(&content);
            }
        }
    }
    Ok(())
}
