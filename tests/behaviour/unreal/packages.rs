//! Unreal's editor packages, on files that the tests build.

use crate::support::*;
use crate::unreal::files::{Export, V, VERSIONS, export, package, sample, save_game, stack};
use crate::unreal::saves::{ItemStack, Progress, assert_is_sample};
use serde_json::json;
use uobject::unreal::{DataTable, UnrealFile, UnrealSave, generate_classes};

#[derive(UClass)]
#[uclass(module = "Shooter")]
struct Rifle {
    #[uproperty(default = 5)]
    damage: i32,
    #[uproperty(default = 1.0)]
    range: f32,
    #[uproperty]
    upgrade: Option<Obj<Rifle>>,
    #[uproperty]
    attachments: Vec<Obj<Object>>,
    #[uproperty]
    dropped_as: SubclassOf<Rifle>,
}

const RIFLE: &str = "/Script/Shooter.Rifle";

/// A project's `Content` folder, with a package for each name.
fn content(version: (i32, i32), packages: &[(&str, Vec<Export>)]) -> (tempfile::TempDir, Runtime) {
    let folder = tempfile::tempdir().unwrap();
    for (name, exports) in packages {
        let extension = if name.ends_with("Map") { "umap" } else { "uasset" };
        std::fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
        std::fs::write(
            folder.path().join(name).with_extension(extension),
            package(version, &format!("/Game/{name}"), exports),
        )
        .unwrap();
    }
    let rt = Runtime::builder().mount("/Game", folder.path()).build().unwrap();
    (folder, rt)
}

#[test]
fn a_package_of_any_version_loads_into_a_class() -> Result<()> {
    for version in VERSIONS {
        let (_folder, mut rt) = content(
            version,
            &[("Start", vec![export("/Script/Shooter.Progress", "Start", sample())])],
        );
        let start = rt.load_object::<Progress>("/Game/Start.Start")?;
        assert_is_sample(&rt[start]);
        assert_mentions(
            rt.save_package(rt.find_package("/Game/Start").unwrap()).unwrap_err(),
            &["read-only"],
        );
    }
    Ok(())
}

#[test]
fn imports_and_redirectors_are_followed_and_unknown_classes_keep_their_values() -> Result<()> {
    for version in VERSIONS {
        let redirector = Export {
            native: Some(V::Object("/Game/New.New")),
            ..export("/Script/CoreUObject.ObjectRedirector", "Old", vec![])
        };
        let scope = Export {
            native: Some(V::Raw("", vec![9; 7])),
            ..export("/Script/Optics.Scope", "Basic.Scope_0", vec![("Zoom", V::Float(4.0))])
        };
        let basic = vec![
            ("Upgrade", V::Object("/Game/Old.Old")),
            ("Attachments", V::Array(vec![V::Object("Basic.Scope_0")])),
        ];
        let new = vec![("Damage", V::Int(9)), ("Upgrade", V::Object("/Game/Basic.Basic"))];
        let (_folder, mut rt) = content(
            version,
            &[
                ("Basic", vec![scope, export(RIFLE, "Basic", basic)]),
                ("Old", vec![redirector]),
                ("New", vec![export(RIFLE, "New", new)]),
            ],
        );
        let report = rt.load_package("/Game/Basic")?.report;
        assert_mentions(report, &["Scope_0", "7 bytes of native data are skipped"]);

        let basic = rt.load_object::<Rifle>("/Game/Basic.Basic")?;
        let new = rt[basic].upgrade.unwrap();
        assert_eq!(
            (rt.path_name(new)?, rt[new].damage, rt[new].upgrade),
            ("/Game/New.New".into(), 9, Some(basic))
        );
        assert_eq!(rt.load_object::<Rifle>("/Game/Old.Old")?, new);
        assert_eq!(rt.export_text(rt[basic].attachments[0], "Zoom")?, "4.0");
    }
    Ok(())
}

#[test]
fn an_instance_of_a_blueprint_starts_from_its_defaults_and_is_of_its_native_parent() -> Result<()> {
    const CLASS: &str = "/Game/BP_Sniper.BP_Sniper_C";
    for version in VERSIONS {
        let class = Export {
            parent: RIFLE,
            ..export("/Script/Engine.BlueprintGeneratedClass", "BP_Sniper_C", vec![])
        };
        let defaults = export(
            "BP_Sniper_C",
            "Default__BP_Sniper_C",
            vec![("Damage", V::Int(80)), ("Range", V::Float(900.0)), ("Nick", V::Str("Long"))],
        );
        let placed = export(
            CLASS,
            "RangeMap.Sniper_3",
            vec![("Damage", V::Int(85)), ("DroppedAs", V::Object(CLASS))],
        );
        let (_folder, mut rt) = content(
            version,
            &[
                ("BP_Sniper", vec![class, defaults]),
                ("RangeMap", vec![export("/Script/Engine.World", "RangeMap", vec![]), placed]),
            ],
        );
        let sniper = rt.load_object::<Rifle>("/Game/RangeMap.RangeMap:Sniper_3")?;
        assert_eq!((rt[sniper].damage, rt[sniper].range), (85, 900.0));
        assert_eq!(rt.export_text(sniper, "Nick")?, "\"Long\"");
        assert_mentions(rt.export_text(sniper, "dropped_as")?, &["BP_Sniper_C"]);
    }
    Ok(())
}

fn loot_table() -> Export {
    let row = |name, count| match stack(name, count) {
        V::Struct(_, tags) => (name, tags),
        _ => unreachable!(),
    };
    let tags = vec![("RowStruct", V::Object("/Script/Shooter.ItemStack"))];
    Export {
        rows: vec![row("Coin", 10), row("Gem", 1)],
        ..export("/Script/Engine.DataTable", "Loot", tags)
    }
}

#[test]
fn a_data_table_gives_typed_rows() -> Result<()> {
    for version in VERSIONS {
        let (_folder, mut rt) = content(version, &[("Loot", vec![loot_table()])]);
        let table = rt.load_object::<DataTable>("/Game/Loot.Loot")?;
        assert_eq!(
            rt[table].row::<ItemStack>(&rt, "gem")?,
            ItemStack { item: "Gem".into(), count: 1 }
        );
        assert_eq!(rt[table].all_rows::<ItemStack>(&rt)?[0].1.count, 10);
        assert_fails(rt[table].row::<ItemStack>(&rt, "Coins"), ErrorKind::NotFound, &["`Coin`"]);
    }
    Ok(())
}

#[test]
fn the_report_has_the_files_order_and_names_and_a_conversion_has_its_values() -> Result<()> {
    for version in VERSIONS {
        let exports = [
            export(RIFLE, "Z.Inner", vec![("Upgrade", V::Object("/Game/A.A"))]),
            export("/Script/Shooter.Progress", "Z", sample()),
        ];
        let bytes = package(version, "/Game/Z", &exports);
        let file = UnrealFile::from_bytes(&bytes)?;
        let report: serde_json::Value = serde_json::from_str(&file.to_report_json()).unwrap();
        assert_eq!(
            (&report["names"][0], &report["imports"][0]),
            (&json!("/Game/Z"), &json!("/Game/A.A"))
        );
        let [inner, outer] = [0, 1].map(|index| &report["exports"][index]);
        assert_eq!(
            (&inner["name"], &inner["outer"], &inner["class"]),
            (&json!("Inner"), &json!("Z"), &json!(RIFLE))
        );
        assert_eq!(outer["properties"]["bHardcore"], json!(true));
        assert_eq!(outer["properties"]["Location"], json!({"X": 1.0, "Y": 2.5, "Z": -3.0}));
        let (hard, soft) = file.dependencies();
        assert_eq!(
            (hard, soft),
            (
                ["/Game/A".into(), "/Script/Shooter".into()].into(),
                ["/Game/Faces/Old".into()].into()
            )
        );

        if version.1 <= 1013 {
            let theirs = uasset::AssetHeader::new(std::io::Cursor::new(&bytes)).unwrap();
            assert_eq!(report["names"], json!(theirs.names));
        }
    }
    Ok(())
}

#[test]
fn cooked_unversioned_old_and_future_packages_are_refused_by_name() {
    let good = package(VERSIONS[2], "/Game/Loot", &[loot_table()]);
    // The version is at 12, and the flags follow the folder name `None`.
    for (at, number, cause) in [
        (37, 0x200_u32, "cooked"),
        (37, 0x8000_2000, "unversioned properties"),
        (12, 0, "unversioned"),
        (12, 200, "before Unreal 4.0"),
        (12, 600, "newest"),
    ] {
        let mut bytes = good.clone();
        bytes[at..at + 4].copy_from_slice(&number.to_le_bytes());
        assert_fails(UnrealFile::from_bytes(&bytes), ErrorKind::Unsupported, &[cause]);
    }
    assert!((4..good.len()).all(|len| UnrealFile::from_bytes(&good[..len]).is_err()));
}

#[rustfmt::skip]
#[path = "generated.rs"]
mod generated;

#[test]
fn generated_classes_compile_and_load_their_files() -> Result<()> {
    let awkward = vec![
        ("type", V::Enum("EMood", "Self")),
        ("Max Speed", V::Float(2.0)),
        ("Hp_2_0123456789ABCDEF0123456789ABCDEF", V::Int(3)),
        (
            "a\"b",
            V::Struct(
                "Option",
                vec![("bOn", V::Bool(true)), ("Spots", V::Array(vec![V::Vector([1.0; 3])]))],
            ),
        ),
        ("Counts", V::Map(vec![], vec![(V::Name("A"), V::Int(1))])),
    ];
    let save = save_game(VERSIONS[7], "/Game/BP_Diary.BP_Diary_C", &awkward);
    let lamp = [export(
        "/Script/Lights.Lantern",
        "Lamp",
        vec![("Fuel", V::Int(4)), ("Spare", V::Object("Lamp"))],
    )];
    let files = [
        UnrealFile::from_bytes(&save)?,
        UnrealFile::from_bytes(&package(VERSIONS[2], "/Game/Lamp", &lamp))?,
    ];
    let source = generate_classes(&files, &[]);
    assert!(source == include_str!("generated.rs"), "`generated.rs` should be:\n{source}");

    let (_folder, mut rt) = content(VERSIONS[2], &[("Lamp", lamp.into())]);
    let lamp = rt.load_object::<generated::Lantern>("/Game/Lamp.Lamp")?;
    assert_eq!((rt[lamp].fuel, rt[lamp].spare), (4, Some(lamp.erase())));
    let diary = UnrealSave::<generated::BpDiary>::from_bytes(&mut rt, save)?;
    assert!(diary.report().is_clean(), "{}", diary.report());
    let diary = &rt[diary.object()];
    assert_eq!(
        (diary.max_speed, diary.hp, diary.a_b.on, diary.the_type),
        (2.0, 3, true, generated::EMood::TheSelf)
    );
    Ok(())
}

#[test]
fn rows_load_what_they_refer_to_and_keep_the_paths_of_what_is_missing() -> Result<()> {
    #[derive(UStruct, Default)]
    struct Drop {
        #[uproperty]
        rifle: Option<Obj<Rifle>>,
        #[uproperty]
        sound: SoftObj,
    }
    let row = vec![("Rifle", V::Object("/Game/New.New")), ("Sound", V::Object("/Game/Gone.Gone"))];
    let table = Export {
        rows: vec![("Rare", row)],
        tags: vec![("RowStruct", V::Object("/Script/Shooter.DropRow"))],
        ..loot_table()
    };
    let (_folder, mut rt) =
        content(VERSIONS[2], &[("Loot", vec![table]), ("New", vec![export(RIFLE, "New", vec![])])]);
    let table = rt.load_object::<DataTable>("/Game/Loot.Loot")?;
    let row: Drop = rt[table].row(&rt, "Rare")?;
    assert_eq!(
        (rt.path_name(row.rifle.unwrap())?, row.sound),
        ("/Game/New.New".into(), SoftObj::new("/Game/Gone.Gone"))
    );
    Ok(())
}

#[test]
fn a_converted_package_loads_as_its_original_and_can_be_saved() -> Result<()> {
    for encoding in [Encoding::Tagged, Encoding::Text] {
        let exports = [loot_table(), export("/Script/Elsewhere.Progress", "Start", sample())];
        let (folder, mut rt) = content(VERSIONS[2], &[]);
        let file = UnrealFile::from_bytes(&package(VERSIONS[7], "/Game/Loot", &exports))?;
        file.document().write(folder.path().join("Loot.uobj"), encoding, false)?;
        for _ in 0..2 {
            rt.load_package_with("/Game/Loot", LoadOptions::new().stand_ins())?;
            let (table, start) = (
                rt.load_object::<DataTable>("/Game/Loot.Loot")?,
                rt.load_object::<Progress>("/Game/Loot.Start")?,
            );
            assert_eq!(rt[table].row::<ItemStack>(&rt, "Coin")?.count, 10);
            assert_is_sample(&rt[start]);
            save(&mut rt, "/Game/Loot");
            rt = Runtime::builder().mount("/Game", folder.path()).build()?;
        }
    }
    Ok(())
}

#[test]
fn a_map_brings_its_external_actors() -> Result<()> {
    const FIRST: &str = "/Game/IsleMap.IsleMap.PersistentLevel.Rifle_UAID_1";
    const SECOND: &str = "/Game/IsleMap.IsleMap.PersistentLevel.Rifle_UAID_2";
    for version in &VERSIONS[3..] {
        let map = vec![
            export("/Script/Engine.World", "IsleMap", vec![]),
            export("/Script/Engine.Level", "IsleMap.PersistentLevel", vec![]),
        ];
        let scope = "/Game/IsleMap.IsleMap.PersistentLevel.Rifle_UAID_1.Scope";
        let first = vec![
            export(
                RIFLE,
                FIRST,
                vec![
                    ("Upgrade", V::Object(SECOND)),
                    ("Attachments", V::Array(vec![V::Object(scope)])),
                ],
            ),
            export("/Script/Optics.Scope", scope, vec![("Zoom", V::Float(4.0))]),
        ];
        let second =
            vec![export(RIFLE, SECOND, vec![("Damage", V::Int(9)), ("Upgrade", V::Object(FIRST))])];
        let files = [
            ("IsleMap", map),
            ("__ExternalActors__/IsleMap/0/AB/ONE", first),
            ("__ExternalActors__/IsleMap/C/D9/TWO", second),
        ];
        let (_folder, mut rt) = content(*version, &files);
        let report = rt.load_package("/Game/IsleMap")?.report;
        assert!(report.unplaced.is_empty(), "{report}");
        let first = rt.find_object::<Rifle>(FIRST).unwrap();
        let second = &rt[rt[first].upgrade.unwrap()];
        assert_eq!(
            (second.damage, second.upgrade, &*rt.export_text(rt[first].attachments[0], "Zoom")?),
            (9, Some(first), "4.0")
        );
    }
    Ok(())
}

#[test]
fn a_string_table_has_its_entries() -> Result<()> {
    for version in VERSIONS {
        let native =
            Some(super::files::string_table("Menu", &[["Start", "Démarrer"], ["Quit", "Go"]]));
        let (_folder, mut rt) = content(
            version,
            &[(
                "Texts",
                vec![Export { native, ..export("/Script/Engine.StringTable", "Texts", vec![]) }],
            )],
        );
        assert!(rt.load_package("/Game/Texts")?.report.skipped.is_empty());
        let table = rt.load_object::<Object>("/Game/Texts.Texts")?;
        let entries: std::collections::BTreeMap<String, String> =
            rt.get_property(table, "Entries")?;
        assert_eq!(
            (&*entries["Start"], entries.len(), &*rt.get_property::<String>(table, "Namespace")?),
            ("Démarrer", 2, "Menu")
        );
    }
    Ok(())
}

#[test]
fn files_from_before_and_since_5_4_share_their_structs_in_any_order() -> Result<()> {
    let crate_with = |name, tags: Vec<_>| {
        let inside = V::Struct("Lining", tags.clone());
        let body = V::Struct("Body", [tags, vec![("Inside", inside.clone())]].concat());
        vec![export(
            "/Script/Docks.SeaChest",
            name,
            vec![("Body", body), ("Spares", V::Map(vec![], vec![(V::Int(1), inside)]))],
        )]
    };
    let content = MemoryFolder::new();
    content.insert(
        "Old.uasset",
        package((522, 1009), "/Game/Old", &crate_with("Old", vec![("Mass", V::Int(3))])),
    );
    content.insert(
        "New.uasset",
        package((522, 1012), "/Game/New", &crate_with("New", vec![("Drag", V::Int(4))])),
    );
    for order in [["Old", "New"], ["New", "Old"]] {
        let mut rt = mounted(&content);
        for name in order {
            assert_eq!(rt.load_package(&format!("/Game/{name}"))?.report.to_string(), "");
        }
        for (path, member, value) in
            [("/Game/Old.Old", "Mass", "3"), ("/Game/New.New", "Drag", "4")]
        {
            let object = rt.load_object::<Object>(path)?;
            for holder in ["Body", "Body.Inside", "Spares[1]"] {
                assert_eq!(rt.export_text(object, &format!("{holder}.{member}"))?, value);
            }
        }
    }
    Ok(())
}

#[test]
fn one_bad_file_takes_no_other_with_it() -> Result<()> {
    let good = vec![export(
        RIFLE,
        "Good",
        vec![("Damage", V::Int(9)), ("Upgrade", V::Object("/Game/Bad.Bad"))],
    )];
    let (folder, mut rt) = content(VERSIONS[2], &[("Good", good)]);
    std::fs::write(
        folder.path().join("Bad.uasset"),
        &package(VERSIONS[2], "/Game/Bad", &[])[..60],
    )?;
    assert_eq!(rt.list_assets("/Game", rt.class::<Rifle>())?.len(), 1);
    assert_mentions(rt.load_package("/Game/Good")?.report, &["Bad.uasset", "counts as missing"]);
    assert_eq!(rt.load_object::<Rifle>("/Game/Good.Good").map(|it| rt[it].damage)?, 9);
    Ok(())
}
