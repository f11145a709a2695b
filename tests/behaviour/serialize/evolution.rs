//! Files that another version of the code wrote.

use crate::support::*;
use std::collections::BTreeSet;

mod old {
    use crate::support::*;

    #[derive(UEnum, Default)]
    #[uenum(module = "Old")]
    pub enum Class {
        #[default]
        Knight,
        Mage,
    }

    #[derive(UStruct, Default)]
    #[ustruct(module = "Old")]
    pub struct Item {
        #[uproperty]
        pub name: String,
        #[uproperty]
        pub weight: f32,
    }

    #[derive(UClass)]
    #[uclass(manual, module = "Rpg")]
    pub struct Hero {
        #[uproperty]
        pub hp: u8,
        #[uproperty]
        pub title: String,
        #[uproperty]
        pub level: u8,
        #[uproperty]
        pub skills: Vec<u8>,
        #[uproperty]
        pub class: Class,
        #[uproperty]
        pub held: Item,
        #[uproperty]
        pub bag: Vec<Item>,
        #[uproperty]
        pub friends: Vec<Obj<Hero>>,
    }
}

mod new {
    use crate::support::*;
    use std::collections::BTreeSet;

    #[derive(UEnum, Debug, Default, PartialEq)]
    pub enum Class {
        #[default]
        Bard,
        #[uenum(alias = "Mage")]
        Wizard,
        Knight,
    }

    #[derive(UStruct, Default)]
    pub struct Item {
        #[uproperty]
        pub weight: f64,
        #[uproperty]
        pub name: String,
        #[uproperty]
        pub charges: u8,
    }

    #[derive(UClass)]
    #[uclass(manual, module = "Rpg")]
    pub struct Creature {
        #[uproperty(alias = "hp")]
        pub health: i64,
    }

    #[derive(UClass)]
    #[uclass(manual, module = "Rpg")]
    pub struct Hero {
        #[uproperty]
        pub held: Item,
        #[uproperty]
        pub bag: Vec<Item>,
        #[uclass(base)]
        pub base: Creature,
        #[uproperty]
        pub title: Name,
        #[uproperty]
        pub level: Option<u16>,
        #[uproperty]
        pub skills: BTreeSet<u8>,
        #[uproperty]
        pub class: Class,
        #[uproperty]
        pub pet: Option<Obj<Node>>,
        #[uproperty]
        pub friends: Vec<Obj<Hero>>,
    }

    #[derive(UClass)]
    #[uclass(manual, module = "Mod")]
    pub struct Vampire {
        #[uclass(base)]
        pub base: Hero,
        #[uproperty]
        pub fangs: Option<Obj<Weapon>>,
    }

    #[umethods]
    impl Lifecycle for Vampire {
        fn construct(init: &mut ObjectInitializer<Self>) -> Result<()> {
            init.fangs = Some(init.create_default_subobject("Fangs")?);
            Ok(())
        }
    }
}

fn build<T: UClass>(content: &MemoryFolder, redirects: &str) -> Runtime {
    Runtime::builder()
        .class::<T>()
        .mount("/Game", content)
        .config_text("Engine", format!("[CoreRedirects]\n{redirects}"))
        .build()
        .unwrap()
}

fn fill(rt: &mut Runtime, object: Obj<impl Sized>, values: &[(&str, &str)]) {
    values.iter().for_each(|(path, literal)| rt.import_text(object, path, literal).unwrap());
}

#[test]
fn an_old_file_loads_in_new_code() -> Result<()> {
    for encoding in ENCODINGS {
        let content = MemoryFolder::new();
        let mut rt = build::<old::Hero>(&content, "");
        let hero = asset::<old::Hero>(&mut rt, "/Game/P", "H");
        fill(
            &mut rt,
            hero,
            &[
                ("hp", "200"),
                ("title", "Sir"),
                ("level", "3"),
                ("skills", "(2,1)"),
                ("class", "Mage"),
                ("held", "(weight=0.1)"),
            ],
        );
        save_as(&mut rt, "/Game/P", encoding);

        let mut rt = build::<new::Hero>(&content, "");
        if encoding == Encoding::Unversioned {
            assert_fails(
                rt.load_package("/Game/P"),
                ErrorKind::Unsupported,
                &["/Script/Rpg.Hero", "has changed"],
            );
            continue;
        }
        let before = rt.object_count();
        assert_fails(
            rt.load_package_with("/Game/P", LoadOptions::new().strict()),
            ErrorKind::TypeMismatch,
            &["strict"],
        );
        assert_eq!(rt.object_count(), before);
        let report = rt.load_package("/Game/P")?.report;
        let hero = rt.load_object::<new::Hero>("/Game/P.H")?;
        let hero = &rt[hero];
        assert_eq!(
            (hero.health, hero.title.as_str(), hero.level, &hero.skills),
            (200, "Sir", Some(3), &BTreeSet::from([1, 2]))
        );
        assert_eq!((&hero.class, hero.held.weight), (&new::Class::Wizard, 0.1_f32.into()));
        assert_eq!(
            report.converted.iter().filter_map(|note| note.property()).collect::<Vec<_>>(),
            ["held", "hp", "level", "skills", "title"]
        );
        assert!(report.unplaced.is_empty());
    }
    Ok(())
}

#[test]
fn an_older_build_without_a_mod_loses_nothing() -> Result<()> {
    for (first, second) in [(Encoding::Tagged, Encoding::Text), (Encoding::Text, Encoding::Tagged)]
    {
        let content = MemoryFolder::new();
        let mut rt = build::<new::Vampire>(&content, "");
        let (hero, package) =
            (asset::<new::Hero>(&mut rt, "/Game/P", "H"), rt.create_package("/Game/P")?);
        let vampire = rt.object::<new::Vampire>().outer(package).build()?;
        (rt[hero].pet, rt[hero].friends) =
            (Some(rt.object().outer(package).name("Pet").build()?), vec![vampire.upcast(), hero]);
        fill(
            &mut rt,
            hero,
            &[
                ("level", "999"),
                ("class", "Wizard"),
                ("held", "(charges=2)"),
                ("bag", "((name=a,charges=3),(name=b,charges=4))"),
                ("friends[0].fangs.damage", "1"),
            ],
        );
        save_as(&mut rt, "/Game/P", first);

        let mut older = build::<old::Hero>(&content, "");
        let report = older.load_package("/Game/P")?.report;
        assert_mentions(
            format!("{:?}", report.unplaced),
            &[
                "`pet`",
                "`held.charges`",
                "`bag[1].charges`",
                "999",
                "Wizard",
                "/Script/Mod.Vampire",
            ],
        );
        let seen = older.load_object::<old::Hero>("/Game/P.H")?;
        older[seen].held.name = "torch".into();
        older[seen].bag.remove(0);
        assert_eq!(older.collect_garbage()?.destroyed, 0);
        assert!(save_as(&mut older, "/Game/P", second).dropped.is_empty());

        rt[hero].held.name = "torch".into();
        rt[hero].bag.remove(0);
        let mut newer = build::<new::Vampire>(&content, "");
        for object in [hero.erase(), vampire.erase()] {
            let loaded = newer.load_object::<Object>(&rt.path_name(object)?)?;
            assert_eq!(newer.dump(loaded)?, rt.dump(object)?);
        }
    }
    Ok(())
}

#[test]
fn a_reference_into_a_missing_package_is_kept() -> Result<()> {
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    let (a, b) = (asset::<Node>(&mut rt, "/Game/A", "N"), asset::<Node>(&mut rt, "/Game/B", "N"));
    rt[a].next = Some(b);
    ["/Game/A", "/Game/B"].into_iter().for_each(|package| _ = save(&mut rt, package));
    let (original, _) = (content.get("A"), content.remove("B"));
    let mut rt = mounted(&content);
    assert_mentions(&rt.load_package("/Game/A")?.report.unplaced[0], &["next", "/Game/B"]);
    save(&mut rt, "/Game/A");
    assert_eq!(content.get("A"), original);
    Ok(())
}

#[test]
fn redirects_rename_everything_in_chains_and_refuse_loops() -> Result<()> {
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    let (monster, all) =
        (asset::<Monster>(&mut rt, "/Game/P", "M"), asset::<Everything>(&mut rt, "/Game/P", "All"));
    (rt[monster].target, rt[monster].pack) =
        (Some(asset(&mut rt, "/Game/Moved", "T")), vec![asset(&mut rt, "/Game/Cut", "C")]);
    fill(&mut rt, monster, &[("max_health", "1"), ("position", "(x=2)"), ("weapon.damage", "3")]);
    fill(&mut rt, all, &[("orders", "(Idle)"), ("any", "(Meters(4))")]);
    ["/Game/P", "/Game/Moved"]
        .into_iter()
        .for_each(|package| _ = save_as(&mut rt, package, Encoding::Text));
    let renames = [
        ("Test.Monster", "Gone.Beast"),
        ("\"max_health", "\"life"),
        ("\"x\"", "\"east\""),
        ("\"Idle", "\"Rest"),
        (".Meters", ".Yards"),
        ("M.Weapon", "M.Claw"),
        ("/Game/Moved", "/Game/Old/Place"),
    ];
    let text = String::from_utf8(content.get("P").unwrap().to_vec()).unwrap();
    content.insert(
        "P",
        renames.iter().fold(text, |text, (now, then)| text.replace(now, then)).into_bytes(),
    );

    let redirects = r#"
        +ClassRedirects=(OldName="Beast",NewName="Animal")
        +ClassRedirects=(OldName="/Script/Gone.Animal",NewName="/Script/Test.Monster",ValueChanges=(("Claw","Weapon")))
        +ClassRedirects=(OldName="Monster",ValueChanges=(("Claw","Weapon")))
        +PropertyRedirects=(OldName="Life",NewName="id")
        +PropertyRedirects=(OldName="Monster.Life",NewName="MaxHealth")
        +PropertyRedirects=(OldName="Position.east",NewName="x")
        +EnumRedirects=(OldName="Order",ValueChanges=(("EOrder::Rest","Idle")))
        +StructRedirects=(OldName="Yards",NewName="Meters")
        +PackageRedirects=(OldName="/Old/Place",NewName="/Moved",MatchSubstring=true)
        +PackageRedirects=(OldName="/Game/Cut",Removed=true)"#;
    let mut later = build::<Node>(&content, redirects);
    assert_eq!(format!("{:?}", later.load_package("/Game/P")?.report.unplaced), "[]");
    rt[monster].pack.clear();
    rt.pin(monster, "pack")?;
    for object in [monster.erase(), all.erase()] {
        let loaded = later.load_object::<Object>(&rt.path_name(object)?)?;
        assert_eq!(later.dump(loaded)?, rt.dump(object)?);
    }
    let looping =
        "+ClassRedirects=(OldName=Beast,NewName=B)\n+ClassRedirects=(OldName=B,NewName=Beast)";
    assert_fails(
        build::<Node>(&content, looping).load_package("/Game/P"),
        ErrorKind::InvalidOperation,
        &["loop", ":3:"],
    );
    Ok(())
}
