//! Ini layers, their values, reloading and saving.

use crate::support::*;
use std::collections::BTreeMap;
use std::path::Path;
use uobject::config::Config;

#[derive(UClass)]
#[uclass(module = "Test", config = "Audio")]
struct Sound {
    #[uproperty(config, default = 1.0, clamp = 0.0..=2.0)]
    master_volume: f32,
    #[uproperty(config)]
    muted: bool,
    #[uproperty(config, default = vec![99])]
    channels: Vec<i32>,
    #[uproperty(config)]
    banks: Vec<Loot>,
    #[uproperty(config)]
    gains: BTreeMap<String, u8>,
    #[uproperty(config)]
    listener: Position,
    #[uproperty(config)]
    url: String,
    #[uproperty(global_config)]
    rate: u32,
    #[uproperty(config)]
    theme: Option<Obj<Weapon>>,
    #[uproperty]
    not_config: u8,
}

#[umethods]
impl Lifecycle for Sound {
    fn post_reload_config(this: This<Self>) -> Result<()> {
        log(this.rt().name(this.handle())?.as_str());
        Ok(())
    }
}

#[derive(UClass)]
#[uclass(module = "Test")]
struct Music(#[uclass(base)] Sound);

const SOUND: &str = "[/Script/Test.Sound]\n";

fn with_text(lines: &str) -> Runtime {
    Runtime::builder().config_text("Audio", format!("{SOUND}{lines}")).build().unwrap()
}

fn write(folder: &Path, name: &str, lines: &str) {
    std::fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
    std::fs::write(folder.join(name), format!("{SOUND}{lines}")).unwrap();
}

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{FEFF}{text}").encode_utf16().flat_map(to_bytes).collect()
}

#[test]
fn operators_and_literals_give_the_documented_values() -> Result<()> {
    for (lines, path, expected) in [
        (
            "Channels=7\n!Channels=x\n+Channels=2\n+Channels=3\n+Channels=4\n+Channels=3\n.Channels=2\n-Channels=4",
            "channels",
            "(2,3,2)",
        ),
        ("Channels=1\nChannels=2", "channels", "(1,2)"),
        ("Channels=(1,2)\n+Channels=3\nChannels[1]=5", "channels", "(1,5,3)"),
        ("!Channels", "channels", "()"),
        ("MasterVolume=0.1\nmastervolume = 9f", "master_volume", "2.0"),
        ("bMuted=Yes", "muted", "True"),
        (
            "@Banks=Item\n+Banks=(Item=a,Count=1)\n+Banks=(Item=b)\n+Banks=(Item=\"a\",Count=2)",
            "banks[0].count",
            "2",
        ),
        ("Gains=((a,1),\\\n  (b,2))\n+Gains=(c,3)", "gains", "((\"a\",1),(\"b\",2),(\"c\",3))"),
        ("Url=http://x/a;b", "url", "\"http://x/a;b\""),
    ] {
        let rt = with_text(lines);
        assert_eq!(
            (rt.export_text(rt.default_object::<Music>(), path)?, rt.config_problems().len()),
            (expected.into(), 0),
            "{lines}"
        );
    }
    Ok(())
}

#[test]
fn layers_apply_in_order_and_children_read_their_parents_sections() -> Result<()> {
    let folder = tempfile::tempdir()?;
    for (position, name) in [
        "BaseAudio.ini",
        "defaultaudio.INI",
        "Switch/SwitchAudio.ini",
        "UserAudio.ini",
        "Saved/Audio.ini",
    ]
    .into_iter()
    .enumerate()
    {
        write(
            folder.path(),
            name,
            &format!(
                "+Channels={position}\nRate=44\nListener=(X=1)\n[/Script/Test.Music]\nRate=1\nListener=(Y=2)\n[Notes]\nBy=\"a b\""
            ),
        );
    }
    let arguments =
        ["game", "-ini:Audio:[/Script/Test.Sound]:+Channels=5,[/Script/Test.Music]:Channels=8"];
    let mut rt = Runtime::builder()
        .config_dir(folder.path())
        .config_platform("Switch")
        .config_args(arguments)
        .build()?;
    let (sound, music) = (rt.new_object::<Sound>()?, rt.new_object::<Music>()?);
    assert_eq!(
        (&rt[sound].channels[..], &rt[music].channels[..]),
        (&[0, 1, 2, 3, 4, 5][..], &[8][..])
    );
    assert_eq!((rt[music].rate, rt[music].listener), (44, Position { x: 1.0, y: 2.0 }));
    assert_eq!(
        rt.config("Audio")?.section("notes").and_then(|notes| notes.get("by")).as_deref(),
        Some("a b")
    );
    Ok(())
}

#[test]
fn mistakes_are_reported_with_their_place_and_defaults_stay() -> Result<()> {
    let rt = with_text(
        "bMuted=maybe\n+Channels=1\n+Channels=x\nnonsense\nMasterVolme=1\nNotConfig=1\n[/Script/Test.Suond]",
    );
    let defaults = &rt[rt.default_object::<Sound>()];
    assert_eq!((defaults.muted, &defaults.channels[..]), (false, &[99][..]));
    let mut problems: Vec<_> = rt
        .config_problems()
        .iter()
        .map(|problem| (problem.line().unwrap(), problem.property().map(String::from)))
        .collect();
    problems.sort();
    assert_eq!(
        problems,
        [(2, Some("muted".into())), (4, Some("channels[1]".into())), (5, None), (6, None)]
    );
    let unmatched = rt.unmatched_config()?;
    assert_eq!(
        unmatched
            .iter()
            .map(|error| (error.line().unwrap(), error.suggestion()))
            .collect::<Vec<_>>(),
        [(6, Some("master_volume")), (7, None), (8, Some("/Script/Test.Sound"))]
    );
    Ok(())
}

#[test]
fn config_loads_the_objects_that_it_names() -> Result<()> {
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    asset::<Weapon>(&mut rt, "/Game/Themes", "Drum");
    save(&mut rt, "/Game/Themes");
    let rt = Runtime::builder()
        .config_text("Audio", format!("{SOUND}Theme=Weapon'/Game/Themes.Drum'"))
        .mount("/Game", &content)
        .build()?;
    assert_eq!(rt.export_text(rt.default_object::<Sound>(), "theme")?, "/Game/Themes.Drum");
    Ok(())
}

#[test]
fn reloading_reaches_instances_and_notifies_those_that_changed() -> Result<()> {
    let folder = tempfile::tempdir()?;
    write(
        folder.path(),
        "DefaultAudio.ini",
        "MasterVolume=0.5\n[/Script/Test.Music]\nMasterVolume=0.5",
    );
    let mut rt = Runtime::builder().config_dir(folder.path()).build()?;
    let (follower, own) = (rt.new_object::<Sound>()?, rt.new_object::<Sound>()?);
    rt[own].master_volume = 0.25;
    write(folder.path(), "DefaultAudio.ini", "[/Script/Test.Music]\nMasterVolume=0.5");
    rt.reload_config()?;
    assert_eq!(
        [follower, own, rt.default_object::<Music>().upcast()].map(|sound| rt[sound].master_volume),
        [1.0, 0.25, 0.5]
    );
    assert_eq!(take_log(), ["Default__Sound", "Sound_0"]);
    Ok(())
}

#[test]
fn saving_writes_only_differences_and_keeps_the_users_file() -> Result<()> {
    let folder = tempfile::tempdir()?;
    write(folder.path(), "DefaultAudio.ini", "MasterVolume=0.5");
    let (saved, mine) = (
        folder.path().join("Audio.ini"),
        "; mine\r\n[/Script/Test.Sound]\r\nbMuted = yes\r\n; loud\r\nMasterVolume=2\r\n\r\n[Other]\r\nX=1",
    );
    std::fs::write(&saved, utf16(mine, u16::to_be_bytes))?;
    let start = |arguments: &[&str]| {
        Runtime::builder()
            .config_dir(folder.path())
            .saved_config_dir(folder.path())
            .config_args(arguments.to_vec())
            .build()
    };
    let mut rt = start(&["-ini:Audio:[/Script/Test.Sound]:Rate=8"])?;
    let sound = rt.new_object::<Sound>()?;
    (rt[sound].master_volume, rt[sound].channels, rt[sound].url) =
        (0.1, vec![1, 1], "http://x\n[Evil]\\".into());
    rt.save_config(sound)?;
    let expected = mine.replace("MasterVolume=2", "MasterVolume=0.1\r\n!channels=ClearArray\r\n.channels=1\r\n.channels=1\r\nurl=\"http://x\\n[Evil]\\\\\"");
    assert_eq!(std::fs::read(&saved)?, utf16(&expected, u16::to_be_bytes));
    let later = start(&[])?;
    let defaults = &later[later.default_object::<Sound>()];
    assert_eq!(
        (&defaults.url, &defaults.channels, defaults.rate),
        (&rt[sound].url, &rt[sound].channels, 0)
    );

    rt.reset_config(sound)?;
    rt.save_config(sound)?;
    assert_eq!(
        std::fs::read(&saved)?,
        utf16("; mine\r\n[/Script/Test.Sound]\r\n; loud\r\n\r\n[Other]\r\nX=1", u16::to_be_bytes)
    );

    std::fs::write(&saved, b"\xFF\xFEodd")?;
    rt[sound].muted = true;
    assert_fails(rt.save_config(sound), ErrorKind::Syntax, &["Audio.ini"]);
    assert_eq!(std::fs::read(&saved)?, b"\xFF\xFEodd");
    Ok(())
}

/// Reads `../shared`, and is skipped where that is absent.
#[test]
fn real_files_parse_whole_however_they_are_saved() -> Result<()> {
    let Ok(projects) =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/corpus/ini"))
    else {
        eprintln!("skipped: ../shared/corpus is absent");
        return Ok(());
    };
    let flatten = |file: &Path| {
        let config = Config::from_files([file]).unwrap();
        assert!(config.problems().is_empty(), "{:?}", config.problems());
        config
            .sections()
            .flat_map(|section| {
                section.keys().flat_map(|key| {
                    section
                        .values(key)
                        .map(|value| (section.name().to_owned(), key.to_owned(), value.to_owned()))
                })
            })
            .collect::<Vec<_>>()
    };
    let (scratch, mut count) = (tempfile::NamedTempFile::new()?, 0);
    for file in projects
        .flat_map(|project| std::fs::read_dir(project.unwrap().path()))
        .flatten()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "ini"))
    {
        let (text, entries) = (
            std::fs::read_to_string(&file)?.trim_start_matches('\u{FEFF}').replace('\r', ""),
            flatten(&file),
        );
        for (key, value) in text
            .lines()
            .map(str::trim)
            .filter(|line| !line.starts_with([';', '#', '-', '!', '[']))
            .filter_map(|line| line.split_once('='))
        {
            assert!(
                entries.iter().any(|entry| entry
                    .1
                    .eq_ignore_ascii_case(key.trim_start_matches(['+', '.']).trim())
                    && entry.2 == value.trim()),
                "{file:?}: {key}"
            );
        }
        let spaced: String =
            text.lines().map(|line| format!("\t{} \n\n", line.replacen('=', " = ", 1))).collect();
        for variant in [
            utf16(&text, u16::to_le_bytes),
            utf16(&text, u16::to_be_bytes),
            format!("\u{FEFF}{text}").into(),
            text.replace('\n', "\r\n").into(),
            spaced.into(),
        ] {
            std::fs::write(&scratch, variant)?;
            assert_eq!(flatten(scratch.path()), entries, "{file:?}");
        }
        count += 1;
    }
    assert!(count > 10);
    Ok(())
}

#[test]
fn related_classes_are_saved_and_reset_as_a_restart_would_read_them() -> Result<()> {
    let folder = tempfile::tempdir()?;
    write(folder.path(), "DefaultAudio.ini", "[/Script/Test.Music]\nMasterVolume=1");
    write(folder.path(), "Saved/Audio.ini", "bMuted=True");
    let start = || {
        Runtime::builder()
            .config_dir(folder.path())
            .config_args(["-ini:Audio:[/Script/Test.Sound]:bMuted=False"])
            .build()
    };
    let mut rt = start()?;
    let (sound, music) = (rt.default_object::<Sound>(), rt.default_object::<Music>());
    rt.reset_config(sound)?;
    rt.edit(sound, "master_volume", 0.25_f32)?;
    rt.edit(sound, "listener.y", 2.0_f32)?;
    rt.save_config(sound)?;
    rt.edit(music, "rate", 7_u32)?;
    rt.save_config(music)?;
    let saved = std::fs::read_to_string(folder.path().join("Saved/Audio.ini"))?;
    assert_eq!(saved, format!("{SOUND}master_volume=0.25\nlistener=(y=2.0)\nrate=7\n"));
    let later = start()?;
    assert_eq!(
        [rt.dump(sound)?, rt.dump(music)?],
        [
            later.dump(later.default_object::<Sound>())?,
            later.dump(later.default_object::<Music>())?
        ]
    );

    rt.edit(sound, "url", "mine".to_owned())?;
    assert!(rt.reload_config()?.is_empty() && rt[sound].url == "mine");
    rt.reset_config(music)?;
    assert_eq!(rt[music].listener.y, 0.0);
    Ok(())
}

#[test]
fn a_property_that_a_redefinition_adds_is_read_by_subclasses() -> Result<()> {
    let mut rt = Runtime::builder().config_text("Game", "[/Game/X.Child_C]\nExtra=3").build()?;
    let definition = ClassBuilder::new("/Game/X.Parent", rt.class::<Node>());
    let parent = rt.define_class(definition.clone())?;
    let child = rt.define_class(ClassBuilder::new("/Game/X.Child", parent))?;
    let object = rt.object::<Node>().class(child).build()?;
    rt.redefine_class(
        definition.property(Field::with_default("extra", 1_u8).with_flags(PropertyFlags::CONFIG)),
    )?;
    assert_eq!(rt.get_property::<u8>(object, "extra")?, 3);
    Ok(())
}

#[test]
fn a_config_folder_that_is_not_there_is_warned_of() {
    let folder = tempfile::tempdir().unwrap();
    let warnings_for = |path: &std::path::Path| {
        warnings_during(|| drop(Runtime::builder().config_dir(path).build().unwrap()))
    };
    assert_eq!(warnings_for(folder.path()), [""; 0]);
    assert_mentions(warnings_for(&folder.path().join("Confg")).concat(), &["Confg", "not exist"]);
}

#[test]
fn a_slip_gets_the_value_that_was_meant_or_a_message() {
    let cases = [
        ("Url=C:\\Games\\\nRate=7", "C:\\Games\\", 0),
        ("Url=\"C:\\new\"\nRate=7", "C:\\new", 0),
        ("Url=\"..\\new\\\" ; up\nRate=7", "..\\new\\", 0),
        ("Url=\"\\\\server\\new\"\nRate=7", "\\\\server\\new", 0),
        ("Url=\"Saves\\new\"\nRate=7", "Saves\new", 1),
        ("Url=\"Saves\\u000Aew\"\nRate=7", "Saves\new", 0),
        ("Url=\"one line\\nand more\"\nRate=7", "one line\nand more", 0),
        ("Url=a\n+Url=\"b\"\n-Url=b\nRate=7", "a", 0),
        ("Url=\"Hello\",\nRate=7", "Hello", 0),
        ("Url=\"Hello\" # greeting\nRate=7 ; seven", "Hello", 0),
        ("Url=Hello # greeting\nRate=7", "Hello # greeting", 1),
        ("Url=\"Hello\"; greeting\nRate=7 ;seven", "Hello", 0),
        ("Url=hello #greeting\nRate=7", "hello #greeting", 1),
        ("Url=\"%APPDATA%\\tools\"\nRate=7", "%APPDATA%\tools", 1),
        ("Uurl=Hello\nRate=7", "", 1),
    ];
    for (lines, url, problems) in cases {
        let rt = with_text(lines);
        let sound = &rt[rt.default_object::<Sound>()];
        let lines_of_problems = Vec::from_iter(rt.config_problems().iter().map(|it| it.line()));
        assert_eq!(
            (&*sound.url, sound.rate, lines_of_problems),
            (url, 7, vec![Some(2); problems]),
            "{lines}"
        );
    }
}

#[test]
fn every_letter_of_windows_1252_is_read_as_that() -> Result<()> {
    let folder = tempfile::tempdir()?;
    for letter in '\u{A1}'..='\u{FF}' {
        let text = format!("{SOUND}Url=a{letter}b");
        std::fs::write(
            folder.path().join("DefaultAudio.ini"),
            Vec::from_iter(text.chars().map(|it| it as u8)),
        )?;
        let rt = Runtime::builder()
            .only_listed_classes()
            .class::<Sound>()
            .config_dir(folder.path())
            .build()?;
        assert_eq!(rt[rt.default_object::<Sound>()].url, format!("a{letter}b"));
    }
    Ok(())
}

#[test]
fn any_text_is_saved_as_it_is_and_a_hand_edit_outlasts_a_save() -> Result<()> {
    #[derive(UClass)]
    #[uclass(module = "Test", config = "Folders")]
    struct Folders {
        #[uproperty(config)]
        pair: (String, String),
        #[uproperty(config)]
        by_hand: (u32, String),
    }

    let (store, mut random) = (MemoryFolder::new(), fastrand::Rng::with_seed(1));
    let start = || Runtime::builder().save_store(store.clone()).build();
    let mut rt = start()?;
    let folders = rt.default_object::<Folders>();
    let pieces = ["C:", "..", "\\", "\n", "a", "\"", ",", ")", " ; ", "a\ta"];
    for _ in 0..60 {
        let mut text = || (0..4).map(|_| random.choice(pieces).unwrap()).collect::<String>();
        rt[folders].pair = (text(), text());
        rt.save_config(folders)?;
        let later = start()?;
        assert_eq!(later[later.default_object::<Folders>()].pair, rt[folders].pair);
        assert_eq!(later.config_problems().len(), 0, "{:?}", rt[folders].pair);
    }
    let mut file = store.get("Config/Folders.ini").unwrap().to_vec();
    file.extend(br#"by_hand=(3,"C:\temp\new")"#);
    store.insert("Config/Folders.ini", file);
    for text in ["first", "second"] {
        rt[folders].pair.0 = text.into();
        rt.save_config(folders)?;
    }
    rt.reload_config()?;
    assert_eq!(rt[folders].by_hand, (3, r"C:\temp\new".into()));
    Ok(())
}
