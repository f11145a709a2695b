//! The commands on tables, texts and archives.

use super::{COMMAND, Door, run};
use std::path::Path;
use uobject_content::{ContentArchive, DataTable, RuntimeTables, RuntimeTranslations};
use uobject_core::{Result, Runtime, SoftObj, Text, UEnum, UStruct};
use uobject_serialize::{BuilderPackages, RuntimePackages};
use uobject_world::RuntimeWorlds;

#[derive(UEnum, Default, Debug, PartialEq)]
enum Slot {
    #[default]
    Hand,
    Head,
}

#[derive(UStruct, Debug, PartialEq)]
struct Gear {
    #[uproperty]
    title: Text,
    #[uproperty]
    price: f32,
    #[uproperty]
    slot: Slot,
}

impl Default for Gear {
    fn default() -> Self {
        Self { title: Text::default(), price: 7.0, slot: Slot::Hand }
    }
}

fn project(root: &Path) -> Result<()> {
    let mut rt = Runtime::builder().mount("/Game", root.join("Content")).build()?;
    for name in ["/Game/Gear", "/Game/Spare"] {
        let table = rt.create_table::<Gear>(name)?;
        rt.save_package(rt.package(table)?)?;
    }
    let world = rt.create_world("/Game/Hub")?;
    let package = rt.package(world)?;
    let door = rt
        .object::<Door>()
        .outer(package)
        .name("Door")
        .flags(uobject_core::ObjectFlags::PUBLIC)
        .build()?;
    rt[door].sound = SoftObj::new("/Game/Gear.Gear");
    rt.save_package(package).map(drop)
}

#[track_caller]
fn expect(root: &Path, arguments: &str, code: i32, parts: &[&str]) {
    let (found, output) = run(root, COMMAND, arguments);
    assert!(found == code && parts.iter().all(|it| output.contains(it)), "{found}: {output}");
}

#[derive(uobject_core::UClass)]
#[uclass(module = "Test", blueprintable)]
struct Gate {
    #[uclass(base)]
    actor: uobject_world::Actor,
    #[uproperty(edit_anywhere, default = 3, clamp = 1..=9)]
    bars: u32,
}

#[test]
fn the_editor_and_the_check_use_the_classes_that_the_program_has_exported() -> Result<()> {
    use uobject_editor::RuntimeEditor;
    use uobject_script as _;

    let folder = tempfile::tempdir()?;
    let root = folder.path();
    project(root)?;
    std::fs::write(
        root.join("Content/Portcullis.ubp"),
        "extends Gate; default bars = 5; fn tick(delta) {}",
    )?;
    let mut rt = Runtime::builder().mount("/Game", root.join("Content")).build()?;
    let (world, class) = (rt.load_world("/Game/Hub")?, rt.load_class("/Game/Portcullis")?);
    rt.spawn_actor::<Gate>(world).name("Plain").spawn()?;
    rt.spawn_actor::<Gate>(world).name("Heavy").class(class).spawn()?;
    rt.save_package(rt.package(world)?)?;
    let console = |commands: &str| {
        std::fs::write(root.join("input"), commands).unwrap();
        let mut command = std::process::Command::new(COMMAND);
        command
            .current_dir(root)
            .args(["edit", "Content/Hub.uobj", "--console"])
            .stdin(std::fs::File::open(root.join("input")).unwrap());
        let output = command.output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    let without = console("obj gc\nobj list Actor\n");
    assert!(without.contains("Plain") && without.contains("Heavy"), "{without}");

    std::fs::write(root.join("Classes.ini"), rt.export_classes())?;
    let with = console("get Plain bars\nget Heavy bars\nset Plain bars 50\nsave\n");
    assert!(with.starts_with("3\n5\nbars = 9\nsaved /Game/Hub"), "{with}");
    expect(root, "check", 0, &["0 problems"]);
    std::fs::write(root.join("Content/Portcullis.ubp"), "extends Gate; default barz = 5;")?;
    expect(root, "check", 1, &["Portcullis.ubp:1", "`bars`?"]);
    std::fs::write(root.join("Classes.ini"), "[/Script/Test.Gate]")?;
    expect(root, "check", 1, &["Classes.ini", "exported classes"]);
    Ok(())
}

#[test]
fn a_sheet_is_imported_translated_packed_and_patched_without_the_programs_classes() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let root = folder.path();
    project(root)?;
    std::fs::write(root.join("gear.csv"), "Name;Title;Price;Slot\nCap;A cap;x;Heat\n")?;
    expect(
        root,
        "import-csv /Game/Gear gear.csv",
        1,
        &["gear.csv:2: row `Cap`, column C", "`Head`?"],
    );
    std::fs::write(
        root.join("gear.csv"),
        "Name;Title;Price;Slot\nCap;A cap;1,5;head\nOld Axe;=An axe;;\n",
    )?;
    expect(root, "import-csv Content/Gear.uobj gear.csv", 0, &["2 rows"]);
    expect(
        root,
        "export-csv /Game/Gear",
        0,
        &["Name,price,slot,title\r\nCap,1.5,Head,A cap\r\nOld Axe,7.0,Hand,'=An axe\r\n"],
    );
    expect(root, "export-csv /Game/Hub", 1, &["holds no table"]);

    std::fs::create_dir(root.join("src"))?;
    let code = "// Text::new(\"A\", \"B\", \"No\")\nfn main() { println!(\"{}\", uobject::Text::new(\"Ui\", \"Hi\", r#\"Say \"hi\"\"#,)); Text::new(NS, \"K\", \"Lost\"); }";
    std::fs::write(root.join("src/main.rs"), code)?;
    expect(
        root,
        "gather-text pt_BR",
        0,
        &["3 texts", "3 missing", "main.rs:2: `Lost` is not gathered"],
    );
    let file = root.join("Content/Localization/pt_BR.po");
    std::fs::write(
        &file,
        std::fs::read_to_string(&file)?
            .replace("\"A cap\"\nmsgstr \"\"", "\"A cap\"\nmsgstr \"Um boné\""),
    )?;
    expect(root, "gather-text pt-br", 0, &["pt_BR: 1 translated, 0 to review, 2 missing"]);
    expect(root, "gather-text ../x", 1, &["not a language"]);

    expect(root, "check", 0, &["unused: /Game/Spare", "2 packages used, 1 unused, 0 problems"]);
    expect(root, "check --deny-unused", 1, &[]);
    expect(root, "pack /Game/Hub -o Game.zip", 0, &["Game.zip holds 3 files"]);
    std::fs::write(root.join("gear.csv"), "Name,price\nCap,2\n")?;
    expect(root, "import-csv /Game/Gear gear.csv", 0, &["1 row"]);
    expect(root, "pack -o Game.zip --patch-of Game.zip", 1, &["would replace"]);
    expect(root, "pack -o Patch.zip --patch-of Game.zip", 0, &["holds 1 file"]);

    let archive = |name| ContentArchive::open(root.join(name));
    let mut rt = Runtime::builder()
        .mount("/Game", archive("Game.zip")?)
        .mount("/Game", archive("Patch.zip")?)
        .build()?;
    rt.set_language("pt-BR")?;
    let table = rt.load_object::<DataTable>("/Game/Gear.Gear")?;
    let cap = rt[table].get::<Gear>("Cap")?;
    assert_eq!(
        (rt.translate(&cap.title).as_str(), cap.price, &cap.slot),
        ("Um boné", 2.0, &Slot::Head)
    );

    for name in ["A", "B"] {
        std::fs::create_dir_all(root.join(name).join("Config"))?;
        std::fs::write(
            root.join(name).join("Config/Patches.ini"),
            format!("[/Game/Hub.Door]\nlabel={name}"),
        )?;
    }
    expect(root, "check --mod A --mod B", 1, &["`A` and `B` both change `label`"]);
    std::fs::remove_file(root.join("Content/Gear.uobj"))?;
    expect(
        root,
        "check",
        1,
        &["/Game/Hub.Door: refers to `/Game/Gear.Gear`, which does not exist"],
    );
    expect(root, "pack -o Broken.zip", 1, &["error: /Game/Hub.Door"]);
    assert!(!root.join("Broken.zip").exists());
    Ok(())
}
