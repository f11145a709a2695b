//! The command, run as a user runs it.

mod content;

use std::path::Path;
use std::process::Command;
use uobject_core::{Obj, ObjectFlags, Result, Runtime, SoftObj, UClass};
use uobject_serialize::{
    BuilderPackages, LoadOptions, RuntimePackages, RuntimeSaveGames, SaveHeader, SaveOptions,
};
use uobject_world::{Actor, RuntimeWorlds, SceneComponent};

const COMMAND: &str = env!("CARGO_BIN_EXE_uobject");

#[derive(UClass)]
#[uclass(module = "Test")]
struct Door {
    #[uproperty]
    width: u32,
    #[uproperty]
    label: String,
    #[uproperty]
    next: Option<Obj<Door>>,
    #[uproperty]
    sound: SoftObj,
    #[uproperty(save_game)]
    opened: u32,
}

/// The exit code, and all that was printed.
fn run(folder: &Path, program: &str, arguments: &str) -> (i32, String) {
    let mut command = Command::new(program);
    command
        .current_dir(folder)
        .args(arguments.split(' '))
        .env("GIT_CONFIG_GLOBAL", folder.join("gitconfig"))
        .env("GIT_CONFIG_NOSYSTEM", "1");
    // Git runs the command by its name.
    let others = std::env::var_os("PATH").unwrap_or_default();
    let path = Path::new(COMMAND)
        .parent()
        .map(Into::into)
        .into_iter()
        .chain(std::env::split_paths(&others));
    let output = command.env("PATH", std::env::join_paths(path).unwrap()).output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

/// Saves the doors `A` and `B` after `change`.
fn write(
    file: &Path,
    change: impl FnOnce(&mut Runtime, [Obj<Door>; 2]) -> Result<()>,
) -> Result<()> {
    let mut rt = Runtime::new()?;
    let package = rt.create_package("/Game/Doors")?;
    let doors = ["A", "B"].map(|name| {
        rt.object().outer(package).name(name).flags(ObjectFlags::PUBLIC).build().unwrap()
    });
    change(&mut rt, doors)?;
    Ok(std::fs::write(file, rt.package_to_bytes(package, SaveOptions::new())?.0)?)
}

#[test]
fn config_merges_layers_and_exit_codes_tell_input_from_usage() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let uobject = |arguments| run(folder.path(), COMMAND, arguments);
    std::fs::write(folder.path().join("a.ini"), "[S]\nK=1\n+L=\"x y\"\nE=\u{1b}[2J")?;
    std::fs::write(folder.path().join("b.ini"), "[s]\nk=2\n.L=z\n!E")?;
    std::fs::write(folder.path().join("bad.ini"), "[S]\noops")?;
    let (code, json) = uobject("config a.ini b.ini --json");
    assert_eq!(
        (code, serde_json::from_str(&json).ok()),
        (0, Some(serde_json::json!({"S": {"K": ["2"], "L": ["\"x y\"", "z"], "E": []}})))
    );
    assert!(!uobject("config a.ini").1.contains('\u{1b}'));
    assert!(matches!(uobject("config bad.ini"), (1, said) if said.contains("bad.ini:2:")));
    assert_eq!(
        ["config missing.ini", "config", "nonsense", "--help"]
            .map(|arguments| uobject(arguments).0),
        [1, 2, 2, 0]
    );
    Ok(())
}

#[test]
fn packages_are_dumped_converted_compared_and_verified() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (uobject, file) =
        (|arguments| run(folder.path(), COMMAND, arguments), |name| folder.path().join(name));
    write(&file("plain.uobj"), |_, _| Ok(()))?;
    write(&file("a.uobj"), |rt, [a, b]| {
        (rt[a].width, rt[a].next, rt[b].sound) = (3, Some(b), SoftObj::new("/Game/Sounds.Creak"));
        Ok(())
    })?;
    assert!(
        uobject("dump a.uobj")
            .1
            .starts_with("/Script/Test.Door A [PUBLIC]\n  next = B\n  width = 3\n")
    );
    let report: serde_json::Value = serde_json::from_str(&uobject("dump a.uobj --json").1).unwrap();
    assert_eq!(report["exports"][0]["properties"], serde_json::json!({"next": "B", "width": 3}));
    assert_eq!(uobject("deps a.uobj").1, "/Script/Test\n/Game/Sounds (soft)\n");
    assert_eq!(
        [
            "convert a.uobj a.json",
            "convert a.json back.uobj",
            "diff --exit-code a.json a.uobj",
            "convert a.uobj a.uasset"
        ]
        .map(|arguments| uobject(arguments).0),
        [0, 0, 0, 1]
    );
    assert_eq!(std::fs::read(file("back.uobj"))?, std::fs::read(file("a.uobj"))?);
    assert!(
        matches!(uobject("diff --exit-code plain.uobj a.json"), (1, said) if said.contains("+ A:width: 3"))
    );
    std::fs::write(file("cut.uobj"), std::fs::read(file("a.uobj"))?.split_last().unwrap().1)?;
    assert!(
        matches!(uobject("verify a.json cut.uobj"), (1, said) if said.contains("a.json: ok") && said.contains("cut.uobj: the file is cut short in its export data"))
    );
    Ok(())
}

#[test]
fn git_merges_packages_with_it_and_a_conflict_loses_neither_side() -> Result<()> {
    type Change = fn(&mut Runtime, [Obj<Door>; 2]) -> Result<()>;
    let wide: Change = |rt, [a, _]| rt.set_property(a, "width", 2_u32);
    let cases: [(Change, Change, Option<&str>, &[&str]); 3] = [
        (
            wide,
            |rt, [a, _]| rt.import_text(a, "label", "exit"),
            None,
            &["width = 2", "label = \"exit\""],
        ),
        (
            wide,
            |rt, [a, _]| rt.set_property(a, "width", 5_u32),
            Some("A:width"),
            &["width = 2", "width~theirs = 5"],
        ),
        (
            |rt, [_, b]| rt.mark_as_garbage(b),
            |rt, [a, b]| rt.set_property(a, "next", Some(b)),
            Some("conflict at B"),
            &["next = B", "Door B"],
        ),
    ];
    for (ours, theirs, conflict, expected) in cases {
        let folder = tempfile::tempdir()?;
        let (git, file) =
            (|arguments| run(folder.path(), "git", arguments), folder.path().join("Doors.uobj"));
        std::fs::write(
            folder.path().join("gitconfig"),
            format!(
                "[user]\nname=Test\nemail=test@example.invalid\n[merge \"uobject\"]\ndriver=\"'{}' merge %O %A %B\"\n",
                COMMAND.replace('\\', "/")
            ),
        )?;
        std::fs::write(folder.path().join(".gitattributes"), "*.uobj -text merge=uobject\n")?;
        for (switch, change) in [
            ("init -b base", (|_, _| Ok(())) as Change),
            ("switch -c theirs base", theirs),
            ("switch -c ours base", ours),
        ] {
            assert_eq!(git(switch).0, 0);
            write(&file, change)?;
            assert_eq!([git("add Doors.uobj .gitattributes").0, git("commit -m change").0], [0, 0]);
        }
        let (code, said) = git("merge --no-edit theirs");
        assert!(
            (code == 0) == conflict.is_none() && said.contains(conflict.unwrap_or("")),
            "{said}"
        );
        let dump = run(folder.path(), COMMAND, "dump Doors.uobj").1;
        assert!(expected.iter().all(|line| dump.contains(line)), "{dump}");
        assert_eq!(
            run(folder.path(), COMMAND, "verify Doors.uobj").0,
            i32::from(conflict.is_some())
        );
        let loaded =
            Runtime::new()?.load_package_from_file("/Game/Doors", &file, LoadOptions::new());
        assert_eq!(loaded.is_ok(), conflict.is_none());
    }
    Ok(())
}

#[test]
fn edit_changes_a_package_without_its_classes() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (file, script) = (folder.path().join("my doors.bin"), folder.path().join("script"));
    write(&file, |rt, [a, _]| rt.set_property(a, "width", 3_u32))?;
    std::fs::copy(&file, folder.path().join("before"))?;
    let edit = |commands: &str| -> Result<_> {
        std::fs::write(&script, commands)?;
        let mut command = Command::new(COMMAND);
        let output = command
            .arg("edit")
            .arg(&file)
            .arg("--console")
            .stdin(std::fs::File::open(&script)?)
            .output()?;
        Ok((
            output.status.code(),
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(),
        ))
    };
    for (commands, why) in
        [("set A width 4\n", "were not saved"), ("get A width\nset A wdith 4\nsave", "line 2")]
    {
        let (code, output) = edit(commands)?;
        assert!(code == Some(1) && output.contains(why), "{output}");
        assert_eq!(std::fs::read(&file)?, std::fs::read(folder.path().join("before"))?);
    }
    assert_eq!(
        edit("\u{feff}set B width 0\r\n\r\nset A next /Game/Doors.B\r\nsave\r\n")?.0,
        Some(0)
    );
    std::fs::rename(&file, folder.path().join("after"))?;
    let (_, changes) = run(folder.path(), COMMAND, "diff before after");
    assert!(
        changes.lines().count() == 2 && changes.contains("next") && changes.contains("width"),
        "{changes}"
    );
    Ok(())
}

#[path = "../../../tests/behaviour/unreal/files.rs"]
mod unreal_files;

#[test]
fn unreals_files_are_dumped_compared_and_converted() -> Result<()> {
    use unreal_files::{V, VERSIONS, export, package, sample, save_game};
    let folder = tempfile::tempdir()?;
    let write = |name, bytes: Vec<u8>| std::fs::write(folder.path().join(name), bytes);
    let gun = |damage| {
        let tags = vec![("Damage", V::Int(damage)), ("Ammo", V::Object("/Game/Ammo.Ammo"))];
        package(VERSIONS[8], "/Game/Gun", &[export("/Script/Shooter.Gun", "Gun", tags)])
    };
    write("a.uasset", gun(1))?;
    write("b.UASSET", gun(2))?;
    write("slot.sav", save_game(VERSIONS[2], "/Script/Shooter.Progress", &sample()))?;
    write("lfs.uasset", b"version https://git-lfs.github.com/spec/v1\n".into())?;
    for (arguments, code, part) in [
        ("dump slot.sav", 0, "Gold = 250"),
        ("dump slot.sav --json", 0, "\"bHardcore\": true"),
        ("deps a.uasset", 0, "/Game/Ammo\n"),
        ("diff a.uasset b.UASSET --exit-code", 1, "Gun:Damage: 1 -> 2"),
        ("verify a.uasset slot.sav", 0, "slot.sav: ok"),
        ("verify lfs.uasset", 1, "git lfs pull"),
        ("convert a.uasset a.uobj", 0, ""),
        ("diff a.uobj b.UASSET", 0, "Gun:Damage: 1 -> 2"),
        ("dump a.uobj --json", 0, "\"Damage\": 1"),
        ("codegen a.uasset", 0, "pub damage: i32"),
        ("codegen absent.uasset a.uasset", 1, "pub damage: i32"),
        ("merge a.uasset a.uasset b.UASSET", 1, "convert them first"),
    ] {
        let (actual, output) = run(folder.path(), COMMAND, arguments);
        assert!(actual == code && output.contains(part), "{arguments}: {actual} {output}");
    }
    Ok(())
}

#[test]
fn moves_keep_references_and_old_saves_before_and_after_the_referrers_are_fixed() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (content, config) =
        (folder.path().join("Content"), folder.path().join("Config/DefaultGame.ini"));
    let uobject = |arguments| run(folder.path(), COMMAND, arguments);
    let start = || Runtime::builder().mount("/Game", &content).build();
    let mut rt = start()?;
    let [door, gate] =
        [("/Game/Hall/Doors", "Doors"), ("/Game/Gates", "Gate")].map(|(package, name)| {
            let package = rt.create_package(package).unwrap();
            rt.object::<Door>()
                .outer(package)
                .name(name)
                .flags(ObjectFlags::PUBLIC | ObjectFlags::STANDALONE)
                .build()
                .unwrap()
        });
    (rt[door].label, rt[gate].next, rt[gate].sound) =
        ("oak".into(), Some(door), SoftObj::to(&rt, door.erase())?);
    [door, gate].iter().try_for_each(|&it| rt.save_package(rt.package(it)?).map(drop))?;
    rt[door].opened = 4;
    let (saved, _) = rt.save_game_to_bytes(&SaveHeader::new("Slot"), SaveOptions::new())?;
    std::fs::create_dir(config.parent().unwrap())?;
    std::fs::write(
        &config,
        "[Doors]\r\nFirst=\"/Game/Hall/Doors.Doors\"\r\nKind=/Game/Hall/Latch\r\n",
    )?;
    std::fs::write(content.join("Hall/Latch.ubp"), "extends Actor;\n")?;

    for (command, path) in [
        ("move /Game/Hall/Doors Exits", "/Game/Hall/Exits.Exits"),
        ("move Content/Hall /Game/House/Hall", "/Game/House/Hall/Exits.Exits"),
        ("move /Game/House/Hall/Exits.Exits Front", "/Game/House/Hall/Exits.Front"),
        ("move /Game/House/Hall/Exits.Front /Game/Porch", "/Game/Porch.Front"),
        ("fix-redirects", "/Game/Porch.Front"),
    ] {
        let (code, said) = uobject(command);
        assert_eq!(code, 0, "{command}: {said}");
        let mut rt = start()?;
        rt.load_game_from_bytes(&saved, LoadOptions::new().strict())?;
        let gate = rt.load_object::<Door>("/Game/Gates.Gate")?;
        let door = rt[gate].next.unwrap();
        assert_eq!((rt.path_name(door)?.as_str(), rt[gate].sound.path()), (path, path));
        assert_eq!(
            (rt[door].label.as_str(), rt[door].opened, rt.iter::<Door>().count()),
            ("oak", 4, 2)
        );
    }
    assert_eq!(uobject("deps Content/Gates.uobj").1, "/Game/Porch\n/Script/Test\n");
    assert_eq!(
        std::fs::read_to_string(config)?,
        "[Doors]\r\nFirst=\"/Game/Porch.Front\"\r\nKind=/Game/House/Hall/Latch\r\n"
    );
    assert!(!content.join("Hall").exists());
    assert_eq!(uobject("fix-redirects").1, "nothing refers to a former path\n");
    for (command, cause) in [
        ("move /Game/Porch /Game/Gates", "exists already"),
        ("move /Game/Porch /Game/Nul", "Windows"),
        ("move /Game/Porch.Frnt Back", "Front"),
        ("move /Game/Prch /Game/Yard", "Porch"),
    ] {
        assert!(matches!(uobject(command), (1, said) if said.contains(cause)), "{command}");
    }
    Ok(())
}

#[test]
fn git_setup_makes_a_criss_cross_merge_conflict_and_resolve_ends_it() -> Result<()> {
    let folder = tempfile::tempdir()?;
    std::fs::write(
        folder.path().join("gitconfig"),
        "[user]\nname=Test\nemail=test@example.invalid\n",
    )?;
    let (git, uobject) = (
        |arguments| run(folder.path(), "git", arguments),
        |arguments| run(folder.path(), COMMAND, arguments),
    );
    let commit = |width: u32| {
        write(&folder.path().join("Doors.uobj"), |rt, [a, _]| rt.set_property(a, "width", width))
            .unwrap();
        assert_eq!([git("add Doors.uobj .gitattributes").0, git("commit -m change").0], [0, 0]);
    };
    assert_eq!([git("init -b a").0, uobject("git-setup").0, uobject("git-setup").0], [0; 3]);
    assert_eq!(std::fs::read_to_string(folder.path().join(".gitattributes"))?.lines().count(), 1);
    for (before, width) in [
        ("status", 4),
        ("branch b", 1),
        ("tag a1;switch b", 2),
        ("tag b1;merge a1", 2),
        ("switch a;merge b1", 1),
    ] {
        before.split(';').for_each(|command| _ = git(command));
        commit(width);
    }
    assert!(git("diff a b").1.contains("+  width = 2"));
    assert!(
        matches!(git("merge --no-edit b"), (1, said) if said.contains("Doors.uobj: conflict at A:width"))
    );
    assert!(matches!(uobject("resolve Doors.uobj"), (1, said) if said.starts_with("A:width")));
    assert_eq!(
        [uobject("resolve Doors.uobj --theirs A:width").0, uobject("verify Doors.uobj").0],
        [0, 0]
    );
    assert!(
        matches!(uobject("dump Doors.uobj").1, said if said.contains("width = 2") && !said.contains('~'))
    );
    Ok(())
}

#[test]
fn instances_keep_their_parts_when_a_changed_prefab_is_moved_and_its_referrers_are_fixed()
-> Result<()> {
    let folder = tempfile::tempdir()?;
    let start = || Runtime::builder().mount("/Game", folder.path().join("Content")).build();
    let mut rt = start()?;
    let (package, world) = (rt.create_package("/Game/Prefabs")?, rt.create_world("/Game/Street")?);
    let flags = ObjectFlags::PUBLIC | ObjectFlags::STANDALONE;
    let post = rt.object::<Actor>().outer(package).name("Post").flags(flags).build()?;
    let glow = rt.add_component::<SceneComponent>(post).name("Glow").register()?;
    let [moved, dark] = ["Moved", "Dark"].map(|name| {
        let actor = rt.spawn_actor::<Actor>(world).template(post).name(name).spawn().unwrap();
        rt.component::<SceneComponent>(actor).unwrap()
    });
    rt[moved].transform.translation.x = 9.0;
    rt.destroy_component(dark)?;
    [package, rt.package(world)?].into_iter().try_for_each(|it| rt.save_package(it).map(drop))?;
    rt.end_world(world)?;
    rt.rename(glow, "Shine")?;
    rt.save_package(package)?;

    for command in ["move /Game/Prefabs.Post /Game/Lamps.Lamp", "fix-redirects"] {
        assert_eq!(run(folder.path(), COMMAND, command).0, 0);
        let mut rt = start()?;
        rt.load_world("/Game/Street")?;
        let placed = rt.iter::<SceneComponent>().filter(|it| rt[it.1.actor()].world().is_some());
        let parts: Vec<_> =
            placed.map(|it| (rt.name(it.0).unwrap(), it.1.transform.translation.x)).collect();
        assert_eq!(parts, [("Shine".into(), 9.0)], "{command}");
    }
    Ok(())
}
