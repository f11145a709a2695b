//! Bots play the game from its folder, across a patch, and from an archive.

use rpg::bots::Party;
use rpg::{Chest, Hero, Journal, Monster};
use uobject::content::{ContentCheck, Pack};
use uobject::package::{FileSource, Mount};
use uobject::{Result, prelude::*};

const ASSETS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../assets");

fn runtime(content: &[Mount], saves: &MemoryFolder) -> Result<Runtime> {
    content
        .iter()
        .fold(Runtime::builder().save_store(saves.clone()), |it, mount| {
            it.mount("/Game", mount.clone())
        })
        .build()
}

fn shipped() -> Mount {
    format!("{ASSETS}/Content").into()
}

fn map(rt: &Runtime, world: Obj<World>) -> String {
    rt.name(rt.package(world).unwrap()).unwrap().to_string()
}

/// Plays until every machine sees it.
fn play_until(party: &mut Party, is_there: impl Fn(&Runtime, Obj<World>) -> bool) -> Result<()> {
    for _ in 0..10_000 {
        party.play_frame()?;
        if party.machines.iter().all(|(rt, it)| it.hero(rt).is_some() && is_there(rt, it.world)) {
            return Ok(());
        }
    }
    panic!("the bots are stuck in {}", map(&party.machines[0].0, party.machines[0].1.world));
}

fn has_done(deed: &str) -> impl Fn(&Runtime, Obj<World>) -> bool {
    let deed = GameplayTag::new(deed).unwrap();
    move |rt, world| Journal::of(rt, world).is_some_and(|it| it.deeds.has(&deed))
}

fn party_items(party: &Party) -> Vec<String> {
    let (rt, host) = &party.machines[0];
    let heroes = rt.actors::<Hero>(host.world);
    let mut all: Vec<_> = heroes
        .iter()
        .flat_map(|&it| rt[it].items(rt))
        .map(|it| rt.translate(&it.title).to_string())
        .collect();
    all.sort();
    all
}

fn actor<T: UClass>(rt: &Runtime, world: Obj<World>, name: &str) -> Option<Obj<T>> {
    rt.find_inner::<T>(rt[world].persistent_level(), name).filter(|&it| rt.is_valid(it))
}

/// Renames a monster that the save has hurt, moves its map, adds a rat to the cleared cellar, and cuts a chest that is still full.
fn patch(content: &MemoryFolder) -> Result<()> {
    let mut rt = Runtime::builder().mount("/Game", content).build()?;
    let (cellar, crypt) = (rt.load_world("/Game/Maps/Cellar")?, rt.load_world("/Game/Maps/Crypt")?);
    rt.rename(actor::<Monster>(&rt, crypt, "Wraith").unwrap(), "Keeper")?;
    rt.delete_object(actor::<Chest>(&rt, crypt, "Tomb").unwrap())?;
    rt.rename(rt.package(crypt)?, "/Game/Dungeons/Barrow")?;
    let rat = rt.load_class("/Game/Monsters/Rat")?;
    let latecomer = rt.place_actor(rt[cellar].persistent_level(), rat, Vec3::X)?;
    rt.rename(latecomer, "Latecomer")?;
    rt.save_all().map(drop)
}

#[test]
fn an_old_save_plays_on_after_a_patch() -> Result<()> {
    let (content, saves, source) =
        (MemoryFolder::new(), MemoryFolder::new(), shipped().into_source()?);
    for file in source.list("")? {
        content.insert(&file.name, source.read(&file, u64::MAX)?);
    }
    let start = || Party::new(1, || runtime(&[(&content).into()], &saves));
    let mut party = start()?;
    play_until(&mut party, |rt, world| {
        actor::<Monster>(rt, world, "Wraith").is_some_and(|it| rt[it].health < 200.0)
    })?;
    let (rt, host) = &mut party.machines[0];
    let health = rt[actor::<Monster>(rt, host.world, "Wraith").unwrap()].health;
    host.quick_save(rt)?;
    assert_eq!(party_items(&party), ["Leather coat", "Sword"]);
    drop(party);

    patch(&content)?;
    let mut party = start()?;
    let (rt, host) = &party.machines[0];
    assert_eq!(map(rt, host.world), "/Game/Dungeons/Barrow");
    assert_eq!(actor::<Monster>(rt, host.world, "Keeper").map(|it| rt[it].health), Some(health));
    play_until(&mut party, has_done("Deed.Rewarded"))?;
    assert_eq!(party_items(&party), ["Lantern", "Lantern", "Leather coat", "Sword"]);

    let (rt, host) = &mut party.machines[0];
    let to_crypt = rt
        .actors::<rpg::Portal>(host.world)
        .into_iter()
        .map(|it| Travel::to(&rt[it].leads_to))
        .collect::<Vec<_>>();
    let mut survivors = Vec::new();
    for travel in to_crypt {
        rt.travel(host.world, travel)?;
        survivors
            .extend(rt.actors::<Monster>(host.world).into_iter().map(|it| rt.name(it).unwrap()));
    }
    assert_eq!(survivors, ["Latecomer"]);
    Ok(())
}

#[test]
fn a_quick_load_takes_the_guests_back() -> Result<()> {
    let saves = MemoryFolder::new();
    let mut party = Party::new(2, || runtime(&[shipped()], &saves))?;
    play_until(&mut party, |rt, world| rt.actors::<Hero>(world).len() == 3)?;
    let (rt, host) = &mut party.machines[0];
    host.quick_save(rt)?;
    play_until(&mut party, has_done("Deed.Slain"))?;
    let (rt, host) = &mut party.machines[0];
    host.quick_load(rt)?;
    play_until(&mut party, |rt, world| {
        map(rt, world) == rpg::VILLAGE && !has_done("Deed.Slain")(rt, world)
    })?;
    play_until(&mut party, has_done("Deed.Rewarded"))?;
    assert_eq!(
        party_items(&party),
        ["Lantern", "Lantern", "Lantern", "Leather coat", "Silver axe", "Sword"]
    );
    Ok(())
}

#[test]
fn it_plays_from_an_archive_with_a_mod_and_in_german() -> Result<()> {
    let saves = MemoryFolder::new();
    let rt = runtime(&[shipped()], &saves)?;
    assert!(ContentCheck::new().run(&rt)?.unused.is_empty());
    let archive = ContentArchive::from_bytes("Game.zip", Pack::new().to_bytes(&rt)?.0)?;
    let content = [archive.into(), format!("{ASSETS}/Mods/Hardcore").into()];
    let mut party = Party::new(0, || runtime(&content, &saves))?;
    play_until(&mut party, |rt, world| {
        actor::<Monster>(rt, world, "Wraith").is_some_and(|it| rt[it].health == 400.0)
    })?;
    play_until(&mut party, has_done("Deed.Rewarded"))?;
    let (rt, host) = &mut party.machines[0];
    rt.set_language("de")?;
    let status = host.status(rt)?;
    assert_eq!(status[0], "Das Tal ist sicher. Die Laterne gehört euch.");
    assert!(
        status[1].ends_with("4 Gegenstände: Schwert, Lederwams, Silberaxt, Laterne"),
        "{status:?}"
    );
    assert!(saves.list("Saves")?.iter().any(|it| it.name.contains("auto")));
    Ok(())
}
