//! Slots, autosaves, profiles, and what a save keeps for a later build.

use crate::support::*;
use uobject::package::Profile;

#[derive(UClass)]
struct Hoard {
    #[uproperty(save_game)]
    gold: u32,
    #[uproperty(save_game)]
    others: Vec<Obj>,
    #[uproperty(save_game)]
    by_owner: std::collections::BTreeMap<Obj<Hoard>, u8>,
}

fn hoard(rt: &mut Runtime, name: &str) -> Obj<Hoard> {
    rt.object().name(name).flags(ObjectFlags::STANDALONE).build().unwrap()
}

#[derive(UClass)]
#[uclass(module = "Test")]
struct StoredSettings {
    #[uproperty(config)]
    volume: u8,
}

#[test]
fn a_games_own_store_takes_saves_and_settings() -> Result<()> {
    let store = MemoryFolder::new();
    let start = || Runtime::builder().save_store(store.clone()).build();
    let mut rt = start()?;
    let (slots, own) = (SaveSlots::new(&rt, "./Saves"), hoard(&mut rt, "Own"));
    for gold in [3, 4] {
        rt[own].gold = gold;
        slots.autosave(&mut rt, &SaveHeader::new("Auto"))?.wait()?;
    }
    rt[own].gold = 5;
    rt.save_game("Saves/Deeper/slot-one.save", &SaveHeader::new("One"))?;
    let settings = rt.default_object::<StoredSettings>();
    rt[settings].volume = 7;
    rt.save_config(settings)?;
    assert!(store.get("Config/Game.ini").is_some() && !std::path::Path::new("Saves").exists());

    let mut rt = start()?;
    let gold = |rt: &Runtime| Vec::from_iter(rt.iter::<Hoard>().map(|it| it.1.gold));
    assert_eq!(rt[rt.default_object::<StoredSettings>()].volume, 7);
    assert_eq!(
        Vec::from_iter(slots.list()?.into_iter().map(|it| it.header.unwrap().slot)),
        ["Auto"]
    );
    rt.load_game("saves/deeper/slot-one.save")?;
    assert_eq!(gold(&rt), [5]);
    store.insert("Saves/slot-auto.save", *b"damaged");
    slots.load(&mut rt, "Auto")?;
    assert_eq!(gold(&rt), [3]);
    assert!(slots.delete("Auto")? && !slots.delete("Auto")? && slots.list()?.is_empty());
    Ok(())
}

#[test]
fn slots_are_listed_deleted_and_outlive_damage() -> Result<()> {
    let (folder, mut rt) = (tempfile::tempdir()?, runtime());
    let (slots, own) = (SaveSlots::new(&rt, folder.path().join("Saves")), hoard(&mut rt, "Own"));
    assert!(slots.list()?.is_empty());
    let names = ["../../evil", "CON", "Ünï: 1?", "Quick"];
    for name in names {
        slots.save(&mut rt, &SaveHeader::new(name).with_thumbnail([0, 255, 7]))?;
    }
    rt[own].gold = 5;
    slots.autosave(&mut rt, &SaveHeader::new("quick"))?;
    let headers: Vec<_> = slots.list()?.into_iter().map(|it| it.header.unwrap()).collect();
    assert_eq!(
        headers.iter().map(|it| &it.slot).collect::<Vec<_>>(),
        ["quick", names[2], names[1], names[0]]
    );
    assert_eq!(
        (&headers[1].thumbnail[..], std::fs::read_dir(folder.path())?.count()),
        (&[0, 255, 7][..], 1)
    );

    let file = slots.file_of("Quick")?;
    let damage = || std::fs::write(&file, &std::fs::read(&file).unwrap()[..100]).unwrap();
    for _ in 0..2 {
        damage();
        assert_mentions(slots.load(&mut rt, "Quick")?, &["cut short", "before it was loaded"]);
        assert_eq!(rt[own].gold, 0);
        rt[own].gold = 6;
        slots.save(&mut rt, &SaveHeader::new("Quick"))?;
    }
    assert_eq!(
        (slots.delete("QUICK")?, slots.delete("Quick")?, slots.list()?.len()),
        (true, false, 3)
    );
    assert_fails(slots.load(&mut rt, "Quick"), ErrorKind::NotFound, &["no such save game"]);
    assert_fails(slots.file_of(&"?".repeat(99)), ErrorKind::LimitExceeded, &["too long"]);
    Ok(())
}

#[test]
fn an_autosave_holds_what_a_save_does() -> Result<()> {
    let (folder, header) = (tempfile::tempdir()?, SaveHeader::new("Auto"));
    let file = folder.path().join("auto");
    let loaded = |bytes: &[u8]| {
        let mut rt = runtime();
        let report = rt.load_game_from_bytes(bytes, LoadOptions::new()).unwrap();
        assert!(report.is_clean(), "{report}");
        String::from_utf8(
            rt.save_game_to_bytes(&header, SaveOptions::new().encoding(Encoding::Text)).unwrap().0,
        )
        .unwrap()
    };
    for seed in 0..20 {
        let (mut rt, mut rng, mut all) = (runtime(), fastrand::Rng::with_seed(seed), Vec::new());
        for step in 0..60 {
            all.retain(|&it| rt.is_valid(it));
            let (a, b): (Option<Obj<Hoard>>, _) =
                (rng.choice(&all).copied(), rng.choice(&all).copied());
            match (rng.u8(..11), a.zip(b)) {
                (0 | 1, _) | (_, None) => all.push(hoard(&mut rt, &format!("Hoard{step}"))),
                (2, Some((a, b))) => rt[a].others.push(b.erase()),
                (3, Some((a, b))) => _ = rt[a].by_owner.insert(b, step),
                (4, Some((a, _))) => {
                    rt.new_object::<Boss>().map(|it| rt[a].others.push(it.erase()))?
                }
                (5, Some((a, _))) => rt.mark_as_garbage(a)?,
                (6, Some((a, b))) => _ = rt.set_outer(a, b),
                (7, Some((a, _))) => rt.add_flags(a, ObjectFlags::TRANSIENT)?,
                (8, Some((a, _))) => (rt[a].gold, _) = (step.into(), rt[a].others.pop()),
                (9, Some((a, _))) => rt.remove_flags(a, ObjectFlags::TRANSIENT)?,
                _ => _ = rt.collect_garbage()?,
            }
            if step % 5 == 0 {
                rt.autosave(&file, &header)?.wait()?;
                let whole = rt.save_game_to_bytes(&header, SaveOptions::new())?.0;
                assert_eq!(
                    loaded(&std::fs::read(&file)?),
                    loaded(&whole),
                    "seed {seed}, step {step}"
                );
            }
        }
    }
    assert!(runtime().autosave(folder.path(), &header)?.wait().is_err());
    Ok(())
}

#[derive(UClass)]
struct Preferences {
    #[uclass(base)]
    base: Profile,
    #[uproperty(save_game, default = 5)]
    volume: u8,
    #[uproperty(save_game)]
    trophies: Option<Obj<Hoard>>,
}

#[test]
fn a_profile_has_its_own_file_and_is_in_no_slot() -> Result<()> {
    let (folder, mut rt) = (tempfile::tempdir()?, runtime());
    let file = folder.path().join("profile");
    let (own, outside) = (rt.load_profile::<Preferences>(&file)?, hoard(&mut rt, "Outside"));
    rt[own].trophies = Some(outside);
    assert_fails(
        rt.save_profile(own, &file),
        ErrorKind::Unsavable,
        &["Outside", ".outer(profile)"],
    );
    let trophies = rt.object::<Hoard>().outer(own).build()?;
    rt[own].trophies = Some(trophies);
    let (saved, _) = rt.save_game_to_bytes(&SaveHeader::new("Slot"), SaveOptions::new())?;
    (rt[own].volume, rt[trophies].gold) = (9, 3);
    rt.load_game_from_bytes(&saved, LoadOptions::new())?;
    rt.collect_garbage()?;
    rt.save_profile(own, &file)?;

    let mut rt = runtime();
    let own = rt.load_profile::<Preferences>(&file)?;
    assert_eq!(
        (rt[own].volume, rt[rt[own].trophies.unwrap()].gold, rt.load_profile(&file)?),
        (9, 3, own)
    );
    Ok(())
}

mod old {
    use crate::support::*;

    #[derive(UStruct, Default)]
    #[ustruct(module = "Heraldry", name = "Arms", version = 1)]
    pub struct OldArms {
        #[uproperty]
        pub percent: f32,
        #[uproperty]
        pub motto: String,
    }

    #[derive(UClass)]
    #[uclass(manual, module = "Heraldry")]
    pub struct Dynasty {
        #[uproperty(save_game)]
        pub arms: Vec<OldArms>,
    }
}

#[derive(UStruct, Default)]
#[ustruct(module = "NewHeraldry", version = 2, migrate = Shield::upgrade)]
struct Shield {
    #[uproperty]
    share: f32,
}

impl Shield {
    fn upgrade(&mut self, old: &mut OldValues) -> Result<()> {
        old.take::<f32>("percent").map(|percent| self.share = percent.unwrap_or(0.0) / 100.0)
    }
}

#[derive(UClass)]
#[uclass(manual, module = "Heraldry")]
struct Dynasty {
    #[uproperty(save_game)]
    arms: Vec<Shield>,
}

#[test]
fn a_missing_class_and_an_untaken_member_last_through_many_saves() -> Result<()> {
    let text = SaveOptions::new().encoding(Encoding::Text).strict();
    let mut rt = Runtime::builder().class::<old::Dynasty>().build()?;
    let house = rt.object::<old::Dynasty>().name("Tudor").build()?;
    rt[house].arms.push(old::OldArms { percent: 50.0, motto: "Dieu".into() });
    rt.add_to_root_set(house)?;
    let mut bytes = rt.save_game_to_bytes(&SaveHeader::new("Slot"), text)?.0;
    for has_class in [false, true, false, true, true] {
        let mut rt =
            if has_class { Runtime::builder().class::<Dynasty>().build()? } else { runtime() };
        rt.load_game_from_bytes(&bytes, LoadOptions::new())?;
        rt.collect_garbage()?;
        assert_eq!(
            rt.iter::<Dynasty>().map(|it| it.1.arms[0].share).sum::<f32>(),
            if has_class { 0.5 } else { 0.0 }
        );
        bytes = rt.save_game_to_bytes(&SaveHeader::new("Slot"), text)?.0;
        assert_mentions(String::from_utf8_lossy(&bytes), &["Dieu"]);
    }
    Ok(())
}
