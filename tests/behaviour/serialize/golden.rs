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

fn golden(name: &str) -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden").join(name)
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
        rt.load_package_from_file("/Game/Vault", golden(file), LoadOptions::new().strict())?;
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
        assert_eq!(SaveHeader::read(golden(file))?.user_data["level"], "Vault");
        rt.load_game_with(golden(file), LoadOptions::new().strict())?;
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
        content.insert("Vault", std::fs::read(golden(file))?);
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
fn the_save_games_of_version_2_load_whole() -> Result<()> {
    for file in ["v2-autosave.save", "v2-text.save"] {
        let content = MemoryFolder::new();
        content.insert("Hall", std::fs::read(golden("v2-hall.uobj"))?);
        content.insert("Crypt", std::fs::read(golden("v2-crypt.uobj"))?);
        let mut rt = mounted(&content);
        assert_eq!(SaveHeader::read(golden(file))?.thumbnail, [1, 2, 3]);
        rt.load_game_with(golden(file), LoadOptions::new().strict())?;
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
