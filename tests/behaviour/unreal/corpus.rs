//! Files that Unreal wrote. These tests read `../shared/corpus`, and skip where it is absent.

use crate::support::*;
use serde_json::{Value as Json, json};
use std::path::{Path, PathBuf};
use uobject::unreal::{UnrealFile, UnrealSave};

fn corpus(kind: &str) -> Vec<PathBuf> {
    let Ok(sources) =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/corpus").join(kind).read_dir()
    else {
        eprintln!("skipped: ../shared/corpus is absent");
        return Vec::new();
    };
    let files = sources.flat_map(|source| source.unwrap().path().read_dir().unwrap());
    files
        .map(|file| file.unwrap().path())
        .filter(|file| file.extension().unwrap() != "json")
        .collect()
}

fn report(file: &Path) -> Json {
    serde_json::from_str(&UnrealFile::read(file).unwrap().to_report_json()).unwrap()
}

fn beside(file: &Path, name: &str) -> Json {
    serde_json::from_slice(
        &std::fs::read(file.with_file_name(name).with_extension("json")).unwrap(),
    )
    .unwrap()
}

/// The editor's own JSON has a text as its source, and no reference as `None`.
fn as_the_editor_writes(value: &Json) -> Json {
    match value {
        Json::Object(text) if text.contains_key("source") => text["source"].clone(),
        Json::Object(members) => members
            .iter()
            .map(|(name, value)| (name.clone(), as_the_editor_writes(value)))
            .collect(),
        empty if empty == "" => json!("None"),
        _ => value.clone(),
    }
}

#[test]
fn real_packages_load_and_have_the_tables_that_another_reader_finds() -> Result<()> {
    for file in corpus("uasset") {
        let (mut rt, report) = (runtime(), report(&file));
        rt.mount("/DataConfig/DcFixture", file.parent().unwrap())?;
        let loaded = rt.load_package_from_file("/Game/Loaded", &file, LoadOptions::new())?;
        // The corpus lacks some packages that its files import, and the classes that some name as objects.
        for unplaced in &loaded.report.unplaced {
            let says = |text| unplaced.message().contains(text);
            assert!(
                says("is missing: its package was deleted, or is not mounted")
                    || says("` holds no object"),
                "{unplaced}"
            );
        }
        for export in UnrealFile::read(&file)?.document().exports() {
            assert!(
                rt.find_object::<Object>(&format!("/Game/Loaded.{}", export.path)).is_some(),
                "{file:?}: {}",
                export.path
            );
        }
        // It reads the headers of 4.7 to 5.5.
        let bytes = std::fs::read(&file)?;
        if (-8..=-5).contains(&(bytes[4] as i8)) {
            let theirs = uasset::AssetHeader::new(std::io::Cursor::new(bytes)).unwrap();
            assert_eq!(report["names"], json!(theirs.names), "{file:?}");
            let imports = report["imports"].as_array().unwrap();
            assert_eq!(imports.len(), theirs.imports.len());
            for (ours, import) in imports.iter().zip(&theirs.imports) {
                let name = theirs.resolve_name(&import.object_name).unwrap().replace(' ', "_");
                assert!(ours.as_str().unwrap().ends_with(&name), "{file:?}: {ours} is not {name}");
            }
        }
    }
    Ok(())
}

#[test]
fn real_packages_have_the_values_that_the_editor_gave() {
    for file in corpus("uasset") {
        let (name, report) = (file.file_stem().unwrap().to_str().unwrap(), report(&file));
        let exports = report["exports"].as_array().unwrap();
        let own = || &exports.iter().find(|export| export["name"] == name).unwrap()["properties"];
        match name {
            _ if name.starts_with("DT_") => {
                let row = |row: &Json| {
                    let mut row = row.as_object().unwrap().clone();
                    (row.remove("Name").unwrap().as_str().unwrap().to_owned(), Json::from(row))
                };
                let rows: Json = beside(&file, name).as_array().unwrap().iter().map(row).collect();
                assert_eq!(as_the_editor_writes(&own()["Rows"]), rows, "{name}");
            }
            "DA_TextOccurrences" => {
                for property in beside(&file, "text-data-asset")["properties"].as_array().unwrap() {
                    let (text, identity) = (&property["value"], &property["value"]["identity"]);
                    // The source of a string table's entry is in another file.
                    let (namespace, source) = if identity["kind"] == "string_table" {
                        (&identity["tableId"], &json!(""))
                    } else {
                        (&identity["namespace"], &text["sourceString"])
                    };
                    assert_eq!(
                        own()[property["name"].as_str().unwrap()],
                        json!({"namespace": namespace, "key": identity["key"], "source": source})
                    );
                }
            }
            "IA_Move" => {
                let action = &beside(&file, "enhanced-input")["actions"][1];
                assert_eq!(own()["ActionDescription"]["source"], action["actionDescription"]);
                assert_eq!(
                    format!("EInputActionValueType::{}", own()["ValueType"].as_str().unwrap()),
                    action["valueType"]
                );
            }
            "IMC_Fixture" => {
                let expected = &beside(&file, "enhanced-input")["mappingContexts"][0]["mappings"];
                for index in 0..2 {
                    let (ours, theirs) =
                        (&own()["DefaultKeyMappings"]["Mappings"][index], &expected[index]);
                    assert_eq!(
                        (&ours["Action"], &ours["Key"]["KeyName"]),
                        (&theirs["action"], &theirs["keyName"])
                    );
                    assert_eq!(
                        ours["Modifiers"].as_array().unwrap().len(),
                        theirs["modifiers"].as_array().unwrap().len()
                    );
                }
            }
            _ => {}
        }
    }
}

#[test]
fn real_saves_are_written_back_byte_for_byte_and_agree_with_another_reader() -> Result<()> {
    for file in corpus("sav") {
        let (mut rt, bytes) = (runtime(), std::fs::read(&file)?);
        let save = UnrealSave::<Object>::load(&mut rt, &file)?;
        assert_eq!(save.to_bytes(&rt)?, bytes, "{file:?}");
        let theirs = |bytes| {
            uesave::Save::read(&mut std::io::Cursor::new(bytes)).map(|save| save.root.properties)
        };
        // It cannot read a map of structs without being told their type.
        if let Ok(theirs) = theirs(bytes) {
            let (report, mut names) =
                (report(&file), theirs.0.keys().map(|key| &key.1).collect::<Vec<_>>());
            let mut ours: Vec<_> =
                report["exports"][0]["properties"].as_object().unwrap().keys().collect();
            names.sort();
            ours.sort();
            assert_eq!(ours, names, "{file:?}");
        }
        if file.ends_with("Slot1.sav") {
            rt.import_text(save.object(), "array_of_structs[1].test_field", "987654")?;
            assert_mentions(
                serde_json::to_string(&theirs(save.to_bytes(&rt)?).unwrap()).unwrap(),
                &["987654", "12345", "Hello world"],
            );
        }
    }
    Ok(())
}
