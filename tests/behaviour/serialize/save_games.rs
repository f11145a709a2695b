//! Snapshots, and their way through versions of the code.

use crate::support::*;

#[derive(UClass)]
struct Chest {
    #[uproperty(save_game, default = 10)]
    gold: u32,
    #[uproperty(save_game)]
    guard: Option<Obj<Object>>,
    #[uproperty]
    paint: u8,
}

#[test]
fn a_placed_object_is_saved_after_any_kind_of_write_that_changes_it() -> Result<()> {
    type Write = fn(&mut Runtime, Obj<Chest>, u32) -> Result<()>;
    let writes: [Write; 7] = [
        |rt, chest, gold| rt.try_get_mut(chest).map(|it| it.gold = gold),
        |rt, chest, gold| rt.set_property(chest, "gold", gold),
        |rt, chest, gold| rt.edit(chest, "gold", gold),
        |rt, chest, gold| rt.import_text(chest, "gold", &gold.to_string()),
        |rt, chest, gold| {
            let accessor = rt.accessor(rt.class::<Chest>(), "gold")?;
            *accessor.get_mut(rt, chest).unwrap() = gold;
            Ok(())
        },
        |rt, chest, gold| {
            let other = rt.find_object::<Chest>("/Game/Level.C0").unwrap();
            rt.get_disjoint_mut(other, chest).map(|it| it.1.gold = gold)
        },
        |rt, chest, gold| {
            rt.iter_mut::<Chest>().filter(|it| it.0 == chest).for_each(|it| it.1.gold = gold);
            Ok(())
        },
    ];
    let content = MemoryFolder::new();
    let level = || -> Result<_> {
        let mut rt = mounted(&content);
        let chests = [0, 1, 2, 3].map(|it| rt.load_object::<Chest>(&format!("/Game/Level.C{it}")));
        Ok((rt, chests.map(Result::unwrap)))
    };
    let mut author = mounted(&content);
    let placed =
        [0, 1, 2, 3].map(|it| asset::<Chest>(&mut author, "/Game/Level", &format!("C{it}")));
    for (position, write) in writes.into_iter().enumerate() {
        placed.into_iter().for_each(|it| author[it].gold = 1);
        save(&mut author, "/Game/Level");
        let (mut rt, chests) = level()?;
        // One is changed, one is changed and changed back, and one is given the value that it has.
        for (chest, gold) in [(1, 2), (2, 2), (2, 1), (3, 1)] {
            write(&mut rt, chests[chest], gold)?;
        }
        let saved = rt.save_game_to_bytes(&SaveHeader::new("Slot"), SaveOptions::new())?.0;

        placed.into_iter().for_each(|it| author[it].gold = 7);
        save(&mut author, "/Game/Level");
        let (mut rt, _) = level()?;
        rt.load_game_from_bytes(&saved, LoadOptions::new())?;
        let gold = |it| rt[rt.find_object::<Chest>(&format!("/Game/Level.C{it}")).unwrap()].gold;
        assert_eq!([0, 1, 2, 3].map(gold), [7, 2, 7, 7], "write {position}");
    }
    Ok(())
}

#[test]
fn a_snapshot_restores_changed_created_and_destroyed_objects() -> Result<()> {
    let (content, folder) = (MemoryFolder::new(), tempfile::tempdir()?);
    let mut rt = mounted(&content);
    let [opened, _, smashed] =
        ["Opened", "Untouched", "Smashed"].map(|name| asset::<Chest>(&mut rt, "/Game/Level", name));
    save(&mut rt, "/Game/Level");
    let (level, spawned_package) = (rt.package(opened)?, rt.create_package("/Game/Spawned")?);
    let (dropped, boss) = (
        rt.object::<Chest>().outer(level).name("Dropped").flags(ObjectFlags::STANDALONE).build()?,
        rt.object::<Boss>().outer(spawned_package).build()?,
    );
    (rt[opened].gold, rt[opened].paint, rt[opened].guard, rt[dropped].guard) =
        (0, 5, Some(boss.erase()), Some(opened.erase()));
    rt.mark_as_garbage(smashed)?;
    let (file, header) =
        (folder.path().join("slot.save"), SaveHeader::new("Quick").with("hours", 3));
    rt.save_game(&file, &header)?;
    let bytes = std::fs::read(&file)?;
    assert_eq!(
        (SaveHeader::read(&file)?, SaveHeader::from_reader(&bytes[..bytes.len() / 2])?),
        (header.clone(), header.clone())
    );

    // Saving again after a restore must not forget what was destroyed.
    for _ in 0..2 {
        let mut rt = mounted(&content);
        rt.edit(rt.default_object::<Chest>(), "gold", 99_u32)?;
        assert!(rt.load_game(&file)?.is_clean());
        rt.collect_garbage()?;
        let mut chests: Vec<_> = rt
            .iter::<Chest>()
            .map(|(chest, state)| {
                format!(
                    "{} {} {} {}",
                    rt.name(chest).unwrap(),
                    state.gold,
                    state.paint,
                    rt.export_text(chest, "guard").unwrap()
                )
            })
            .collect();
        chests.sort();
        assert_eq!(
            chests,
            [
                "Dropped 10 0 /Game/Level.Opened",
                "Opened 0 0 /Game/Spawned.Boss_0",
                "Untouched 99 0 None"
            ]
        );
        rt.save_game_with(&file, &header, SaveOptions::new().encoding(Encoding::Text))?;
    }
    assert_fails(
        rt.load_game_from_bytes(&content.get("Level").unwrap(), LoadOptions::new()),
        ErrorKind::Unsupported,
        &["not a save game"],
    );
    Ok(())
}

mod one {
    use crate::support::*;

    #[derive(UStruct, Default)]
    #[ustruct(module = "One", version = 1)]
    pub struct Purse {
        #[uproperty]
        pub gold: u32,
    }

    #[derive(UClass)]
    #[uclass(manual, module = "Rpg", version = 1)]
    pub struct Player {
        #[uproperty(save_game)]
        pub percent: u8,
        #[uproperty(save_game)]
        pub xp: u32,
        #[uproperty(save_game)]
        pub purses: Vec<Purse>,
    }
}

mod three {
    use crate::support::*;

    #[derive(UStruct, Default)]
    #[ustruct(version = 2, migrate = Purse::upgrade)]
    pub struct Purse {
        #[uproperty]
        pub copper: u64,
    }

    impl Purse {
        fn upgrade(&mut self, old: &mut OldValues) -> Result<()> {
            self.copper = old.take::<u64>("gold")?.unwrap_or(0) * 100;
            Ok(())
        }
    }

    #[derive(UClass)]
    #[uclass(manual, module = "Rpg", version = 3)]
    pub struct Avatar {
        #[uproperty(save_game)]
        pub health: f32,
        #[uproperty(save_game)]
        pub experience: u64,
        #[uproperty(save_game)]
        pub purses: Vec<Purse>,
    }

    #[umethods]
    impl Lifecycle for Avatar {
        fn migrate(mut this: This<Self>, old: &mut OldValues) -> Result<()> {
            if old.version() < 2 {
                this.health = old.take::<f32>("percent")?.unwrap_or(100.0) / 100.0;
            }
            if old.version() < 3 {
                this.experience *= 10;
            }
            if this.experience == 130 { Err(uobject::Error::other("unlucky")) } else { Ok(()) }
        }
    }
}

#[test]
fn a_save_from_version_one_loads_in_version_three_and_is_migrated_once() -> Result<()> {
    let snapshot = |xp| {
        let mut rt = Runtime::builder().class::<one::Player>().build()?;
        let player = rt.object::<one::Player>().name("Player").build()?;
        rt[player] = one::Player { percent: 50, xp, purses: vec![one::Purse { gold: 2 }] };
        rt.save_game_to_bytes(&SaveHeader::new("old"), SaveOptions::new()).map(|saved| saved.0)
    };
    let redirects = "[CoreRedirects]\n+ClassRedirects=(OldName=Player,NewName=Avatar)\n+PropertyRedirects=(OldName=Player.xp,NewName=experience)";
    let mut bytes = snapshot(7)?;
    for _ in 0..2 {
        let mut rt =
            Runtime::builder().class::<three::Avatar>().config_text("Engine", redirects).build()?;
        assert_eq!(
            format!("{:?}", rt.load_game_from_bytes(&bytes, LoadOptions::new())?.unplaced),
            "[]"
        );
        let avatar = rt.find_inner::<three::Avatar>(rt.transient_package(), "Player").unwrap();
        assert_fails(
            rt.load_game_from_bytes(&snapshot(13)?, LoadOptions::new()),
            ErrorKind::Other,
            &["unlucky"],
        );
        assert_eq!(
            (rt[avatar].health, rt[avatar].experience, rt[avatar].purses[0].copper),
            (0.5, 70, 200)
        );
        bytes = rt.save_game_to_bytes(&SaveHeader::new("new"), SaveOptions::new())?.0;
    }
    Ok(())
}

#[test]
fn a_load_moves_objects_and_destroys_strangers() -> Result<()> {
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    let (sword, template) = (
        asset::<Weapon>(&mut rt, "/Game/Level", "Sword"),
        asset::<Chest>(&mut rt, "/Game/Level", "T"),
    );
    rt[sword].damage = 7.0;
    rt.object::<Chest>()
        .outer(template)
        .name("Lid")
        .build()
        .map(|lid| rt[template].guard = Some(lid.erase()))?;
    save(&mut rt, "/Game/Level");
    let player = rt.object::<Chest>().template(template).build()?;
    rt.set_outer(sword, player)?;
    rt.mark_as_garbage(rt[player].guard.unwrap())?;
    let (bytes, _) = rt.save_game_to_bytes(&SaveHeader::new("slot"), SaveOptions::new())?;

    let mut rt = mounted(&content);
    let stranger = rt.new_object::<Chest>()?;
    rt[stranger].gold = 77;
    rt.load_game_from_bytes(&bytes, LoadOptions::new())?;
    let player = rt.find_object::<Chest>("/Engine/Transient.Chest_0").unwrap();
    let sword = rt.find_inner::<Weapon>(player, "Sword").unwrap();
    assert_eq!(
        (rt[sword].damage, rt.is_valid(stranger), rt.inners(player).count()),
        (7.0, false, 1)
    );
    assert!(rt.find_object::<Weapon>("/Game/Level.Sword").is_none());
    Ok(())
}
