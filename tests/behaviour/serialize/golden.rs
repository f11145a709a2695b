//! The files in `tests/golden` are what each version of the format looks like. Every later release must load
//! them, so neither they nor the classes here may change.

use crate::support::*;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

#[derive(UEnum, Debug, Default, PartialEq)]
#[uenum(module = "Golden")]
enum Curse {
    #[default]
    Harmless,
    Weight {
        stones: u16,
    },
}

#[derive(UStruct, Debug, Default, PartialEq)]
#[ustruct(module = "Golden", version = 2)]
struct Rune(#[uproperty] char);

bitflags::bitflags! {
    #[derive(UFlags, Clone, Copy, Debug, PartialEq)]
    #[uflags(module = "Golden", name = "Metals")]
    struct Alloy: u8 {
        const GOLD = 1;
        const TIN = 2;
    }
}

#[derive(UClass)]
#[uclass(module = "Golden")]
struct Socket {
    #[uproperty(save_game)]
    depth: f64,
}

#[derive(UClass)]
#[uclass(module = "Golden")]
struct Relic {
    #[uproperty(save_game)]
    numbers: (bool, i8, i64, u128, f32),
    #[uproperty(save_game)]
    texts: (String, Name, Text, std::path::PathBuf),
    #[uproperty(save_game)]
    age: Option<Duration>,
    #[uproperty(save_game)]
    curses: Vec<Curse>,
    #[uproperty(save_game)]
    alloy: Alloy,
    #[uproperty(save_game)]
    owners: BTreeMap<String, BTreeSet<u32>>,
    #[uproperty(save_game)]
    mark: InstancedStruct,
    #[uproperty(save_game)]
    twin: Option<Obj<Relic>>,
    #[uproperty(save_game)]
    links: (WeakObj<Relic>, SoftObj<Relic>, SubclassOf<Relic>, uobject::Guid),
    #[uproperty]
    socket: Option<Obj<Socket>>,
}

#[umethods]
impl Lifecycle for Relic {
    fn construct(init: &mut ObjectInitializer<Self>) -> Result<()> {
        init.socket = Some(init.create_default_subobject("Socket")?);
        Ok(())
    }
}

const VALUES: [(&str, &str); 10] = [
    ("numbers", "(True,-8,-9007199254740993,340282366920938463463374607431768211455,0.1)"),
    ("texts", r#"("Zoë\n",Crown,NSLOCTEXT("ns","key","source"),"a/b.png")"#),
    ("age", "1.5"),
    ("curses", "(Weight(stones=3),Harmless)"),
    ("alloy", "GOLD|TIN"),
    ("owners", "((Ada,(1,2)))"),
    ("mark", "/Script/Golden.Rune(ᚠ)"),
    ("twin", "/Game/Vault.Twin"),
    (
        "links",
        "(/Game/Vault.Twin,/Game/Far.Away,/Script/Golden.Relic,000102030405060708090A0B0C0D0E0F)",
    ),
    ("socket.depth", "-2.25"),
];

/// They are compiled in, for platforms without files.
fn golden(name: &str) -> &'static [u8] {
    macro_rules! files {
        ($($name:literal)*) => {
            match name {
                $($name => include_bytes!(concat!("../../golden/", $name)),)*
                _ => panic!("there is no {name}"),
            }
        };
    }
    files!(
        "v1-compressed.uobj" "v1-tagged.save" "v1-tagged.uobj" "v1-text.save" "v1-text.uobj" "v1-unversioned.uobj"
        "v2-autosave.save" "v2-compressed.uobj" "v2-crypt.uobj" "v2-hall.uobj" "v2-tagged.uobj" "v2-text.save"
        "v2-text.uobj" "v2-unversioned.uobj"
    )
}

#[track_caller]
fn assert_has_values(rt: &mut Runtime, file: &str) {
    let (crown, expected) =
        (rt.find_object::<Relic>("/Game/Vault.Crown").unwrap(), rt.new_object::<Relic>().unwrap());
    for (path, literal) in VALUES {
        rt.import_text(expected, path, literal).unwrap();
        assert_eq!(
            rt.get_value(crown, path).unwrap(),
            rt.get_value(expected, path).unwrap(),
            "{file}: {path}"
        );
    }
}

#[test]
fn the_packages_of_version_1_load_whole() -> Result<()> {
    for file in ["v1-tagged.uobj", "v1-compressed.uobj", "v1-unversioned.uobj", "v1-text.uobj"] {
        let mut rt = runtime();
        rt.load_package_from_bytes("/Game/Vault", golden(file), LoadOptions::new().strict())?;
        assert_has_values(&mut rt, file);
        let twin = rt.find_object::<Relic>("/Game/Vault.Twin").unwrap();
        assert_eq!(
            (rt.class_of(twin)?.name().as_str(), rt.get_property::<u8>(twin, "shine")?),
            ("Forgery", 9)
        );
    }
    Ok(())
}

#[test]
fn the_save_games_of_version_1_load_whole() -> Result<()> {
    for file in ["v1-tagged.save", "v1-text.save"] {
        let mut rt = mounted(&MemoryFolder::new());
        assert_eq!(SaveHeader::from_reader(golden(file))?.user_data["level"], "Vault");
        rt.load_game_from_bytes(golden(file), LoadOptions::new().strict())?;
        assert_has_values(&mut rt, file);
        let world = rt.load_world("/Game/Hall")?;
        let guard = rt.actors_with_tag(world, "guard")[0];
        assert_eq!((rt[guard].transform.translation, rt[world].time()), (Vec3::X, 0.5));
    }
    Ok(())
}

#[derive(UClass)]
#[uclass(module = "Golden")]
struct Sentry {
    #[uclass(base)]
    actor: Actor,
    #[uproperty]
    rank: u8,
    #[uproperty(save_game)]
    rounds: u32,
    #[uproperty(save_game)]
    captain: Option<Obj<Sentry>>,
}

#[umethods]
impl Sentry {
    #[ufunction]
    fn patrol(&mut self) {
        self.rounds += 1;
    }
}

#[umethods]
impl ActorHooks for Sentry {
    fn tick(this: This<Self>, _: f32) -> Result<()> {
        log(format!("sentry {}", this.rank));
        Ok(())
    }
}

#[test]
fn the_packages_of_version_2_load_whole() -> Result<()> {
    for file in ["v2-tagged.uobj", "v2-compressed.uobj", "v2-unversioned.uobj", "v2-text.uobj"] {
        let content = MemoryFolder::new();
        content.insert("Vault", golden(file));
        let mut rt = mounted(&content);
        rt.load_package_with("/Game/Vault", LoadOptions::new().strict())?;
        assert_has_values(&mut rt, file);
        assert_eq!(
            rt.load_object::<Relic>("/Game/Vault.Echo").ok(),
            rt.find_object("/Game/Vault.Twin")
        );
    }
    Ok(())
}

#[test]
fn every_platform_writes_the_same_bytes() -> Result<()> {
    let plain = SaveOptions::new();
    for (file, options) in [
        ("v2-tagged.uobj", plain.encoding(Encoding::Tagged)),
        ("v2-compressed.uobj", plain.encoding(Encoding::Tagged).compress(true)),
        ("v2-unversioned.uobj", plain.encoding(Encoding::Unversioned)),
        ("v2-text.uobj", plain.encoding(Encoding::Text)),
    ] {
        let content = MemoryFolder::new();
        content.insert("Vault", golden(file));
        let mut rt = mounted(&content);
        let vault = rt.load_package("/Game/Vault")?.package;
        assert!(rt.package_to_bytes(vault, options)?.0 == golden(file), "{file}");
    }

    let content = MemoryFolder::new();
    content.insert("Hall", golden("v2-hall.uobj"));
    content.insert("Crypt", golden("v2-crypt.uobj"));
    let (mut rt, file) = (mounted(&content), golden("v2-autosave.save"));
    rt.load_game_from_bytes(file, LoadOptions::new())?;
    let world = rt.load_world("/Game/Hall")?;
    rt.begin_play(world)?;
    rt.stream_in(world, "/Game/Crypt")?;
    rt.tick_world(world, 0.5)?;
    take_log();
    let mut header = SaveHeader::new("Hall");
    header.time = std::time::UNIX_EPOCH + std::time::Duration::from_millis(1500);
    let saved = rt.save_game_to_bytes(&header, plain)?.0;
    // A save has no counterpart among the samples after play, so its hash on Linux x86-64 stands in.
    let hash =
        saved.iter().fold(0_u64, |hash, &byte| hash.wrapping_mul(257).wrapping_add(byte.into()));
    assert_eq!(hash, 6_312_435_408_702_592_422);
    Ok(())
}

#[test]
fn the_save_games_of_version_2_load_whole() -> Result<()> {
    for file in ["v2-autosave.save", "v2-text.save"] {
        let content = MemoryFolder::new();
        content.insert("Hall", golden("v2-hall.uobj"));
        content.insert("Crypt", golden("v2-crypt.uobj"));
        let mut rt = mounted(&content);
        assert_eq!(SaveHeader::from_reader(golden(file))?.thumbnail, [1, 2, 3]);
        rt.load_game_from_bytes(golden(file), LoadOptions::new().strict())?;
        let world = rt.load_world("/Game/Hall")?;
        rt.begin_play(world)?;
        rt.stream_in(world, "/Game/Crypt")?;
        rt.tick_world(world, 0.5)?;
        assert_eq!(take_log(), ["sentry 1", "sentry 9", "sentry 3"]);
        let captain = rt.find_object::<Sentry>("/Game/Hall.Hall:PersistentLevel.Captain").unwrap();
        let keeper = rt.find_object::<Sentry>("/Game/Crypt.Crypt:PersistentLevel.Warden").unwrap();
        assert_eq!(
            (rt[captain].rounds, rt[keeper].captain, rt[world].time()),
            (1, Some(captain), 1.0)
        );
    }
    Ok(())
}
