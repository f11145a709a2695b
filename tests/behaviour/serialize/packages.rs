//! Saving and loading, in every encoding.

use crate::support::*;
use uobject::package::Document;

#[derive(UClass)]
struct MyObject {
    #[uproperty]
    my_name: String,
    #[uproperty]
    my_age: i32,
}

#[test]
fn another_process_loads_what_this_one_saved() -> Result<()> {
    const FOLDER: &str = "UOBJECT_TEST_FOLDER";
    let mut rt = runtime();
    if let Some(folder) = std::env::var_os(FOLDER) {
        rt.mount("/Game", folder)?;
        let object = rt.load_object::<MyObject>("/Game/MyPackage.MainObj")?;
        println!("loaded {} {}", rt[object].my_name, rt[object].my_age);
        return Ok(());
    }
    let folder = tempfile::tempdir()?;
    rt.mount("/Game", &folder)?;
    let object = asset(&mut rt, "/Game/MyPackage", "MainObj");
    rt[object] = MyObject { my_name: "ObjName".into(), my_age: 18 };
    save(&mut rt, "/Game/MyPackage");
    assert!(folder.path().join("MyPackage.uobj").is_file());
    let child = std::process::Command::new(std::env::current_exe()?)
        .args(["another_process_loads", "--nocapture"])
        .env(FOLDER, folder.path())
        .output()?;
    assert_mentions(String::from_utf8_lossy(&child.stdout), &["loaded ObjName 18"]);
    Ok(())
}

/// From the third object of a class on, a load runs the steps that it has compiled for the last.
#[test]
fn many_objects_survive_whichever_of_their_values_are_overridden() -> Result<()> {
    use uobject::reflect::{Field, Type};
    const COUNT: usize = 40;
    // The added properties lie among the native ones in a file, and take the class past 64 leaves.
    let with_class = || -> Result<_> {
        let mut rt = runtime();
        let mut class = uobject::ClassBuilder::new("/Script/Test.Wide", rt.class::<Everything>())
            .property(Field::with_default("b_text", String::from("short")))
            .property(Field::with_default("edges", (0_i8, 0_i64, 0_u16, 0_u64)))
            .property(Field::new("others", Type::new_list(Type::of::<Option<Obj<Everything>>>())));
        for index in 0..50 {
            class = class.property(Field::with_default(format!("number{index}"), 1.0_f32));
        }
        let class = rt.define_class(class)?;
        Ok((rt, class))
    };
    let dumps = |rt: &Runtime, package| -> Result<Vec<_>> {
        let dump = |index| rt.dump(rt.find_inner::<Object>(package, &format!("O{index}")).unwrap());
        (0..COUNT).map(|index| Ok(dump(index)?.replace(" | LOADED", ""))).collect()
    };
    for seed in 0..4 {
        let (rng, (mut rt, class)) = (&mut fastrand::Rng::with_seed(seed), with_class()?);
        let (package, mut all) = (rt.create_package("/Game/P")?, Vec::new());
        for index in 0..COUNT {
            let builder = rt.object::<Everything>().class(class).outer(package);
            let own = builder.name(format!("O{index}")).flags(ObjectFlags::PUBLIC).build()?;
            all.push(Some(own));
            // Neighbours often have the same overrides.
            let choices = &mut fastrand::Rng::with_seed(seed * 100 + index as u64 / 5);
            if choices.bool() {
                randomize(&mut rt[own], rng);
            }
            let edges =
                [(i8::MIN, i64::MIN, u16::MAX, u64::MAX), (i8::MAX, i64::MAX, 128, 1 << 63)];
            rt.set_property(own, "edges", edges[index % 2])?;
            rt.set_property(own, "b_text", "é".repeat(rng.usize(30..35)) + ["", "x"][index % 2])?;
            rt.set_property(own, "others", vec![all[rng.usize(..all.len())], None])?;
            rt.set_property(own, &format!("number{}", choices.usize(..50)), rng.f32())?;
            rt.pin(own, &format!("number{}", choices.usize(..50)))?;
        }
        let expected = dumps(&rt, package)?;
        let saved =
            ENCODINGS.map(|it| rt.package_to_bytes(package, SaveOptions::new().encoding(it)));
        let saved = saved.map(|it| it.unwrap().0);
        assert_eq!(Document::from_bytes(&saved[2])?.to_tagged(false)?, saved[0], "seed {seed}");
        for bytes in &saved {
            let (mut rt, _) = with_class()?;
            let options = LoadOptions::new().strict();
            let package = rt.load_package_from_reader("/Game/P", &bytes[..], options)?.package;
            assert_eq!(dumps(&rt, package)?, expected, "seed {seed}");
            assert!(rt.package_to_bytes(package, SaveOptions::new())?.0 == *bytes, "seed {seed}");
        }
    }
    Ok(())
}

#[test]
fn every_value_survives_and_the_bytes_depend_on_nothing_else() -> Result<()> {
    for seed in 0..12 {
        let saved = |options| {
            let mut rt = runtime();
            let all = asset::<Everything>(&mut rt, "/Game/P", "All");
            randomize(&mut rt[all], &mut fastrand::Rng::with_seed(seed));
            (
                rt.package_to_bytes(rt.package(all).unwrap(), options).unwrap().0,
                rt.dump(all).unwrap(),
            )
        };
        for options in ENCODINGS.into_iter().flat_map(|encoding| {
            [false, true].map(|compress| SaveOptions::new().encoding(encoding).compress(compress))
        }) {
            let (bytes, dump) = saved(options);
            let mut rt = runtime();
            let package = rt
                .load_package_from_reader("/Game/P", &bytes[..], LoadOptions::new().strict())?
                .package;
            assert_eq!(
                rt.dump(rt.find_inner::<Everything>(package, "All").unwrap())?
                    .replace(" | LOADED", ""),
                dump
            );
            assert_eq!(
                [saved(options).0, rt.package_to_bytes(package, options)?.0],
                [bytes.clone(), bytes],
                "seed {seed}, {options:?}"
            );
        }
        let (tagged, text) =
            (saved(SaveOptions::new()).0, saved(SaveOptions::new().encoding(Encoding::Text)).0);
        assert_eq!(Document::from_bytes(&text)?.to_tagged(false)?, tagged);
        serde_json::from_slice::<serde::de::IgnoredAny>(&text).unwrap();
    }
    Ok(())
}

#[test]
fn absent_means_inherited_and_present_means_exactly_that() -> Result<()> {
    for encoding in ENCODINGS {
        let content = MemoryFolder::new();
        let mut rt = mounted(&content);
        let monster = asset::<Monster>(&mut rt, "/Game/P", "M");
        (rt[monster].tags, rt[monster].weapon, rt[monster].position.x, rt[monster].scratch) =
            (vec!["one".into()], None, 3.0, 9);
        rt.pin(monster, "alive")?;
        save_as(&mut rt, "/Game/P", encoding);

        let mut later = mounted(&content);
        for (path, literal) in [("position", "(x=3,y=4)"), ("alive", "False"), ("max_health", "1")]
        {
            later.edit_text(later.default_object::<Monster>(), path, literal)?;
        }
        let monster = later.load_object::<Monster>("/Game/P.M")?;
        let loaded = &later[monster];
        assert_eq!(
            (&loaded.tags[..], loaded.weapon, loaded.scratch),
            (&["one".to_owned()][..], None, 0)
        );
        assert_eq!(
            (loaded.position, loaded.alive, loaded.max_health),
            (Position { x: 3.0, y: 4.0 }, true, 1.0)
        );
        assert_eq!(
            later.overrides(monster)?,
            ["alive", "position.x", "tags", "weapon"],
            "a value that a load makes equal to its default is pinned"
        );
    }
    Ok(())
}

#[test]
fn references_that_cannot_be_saved_are_reported_or_refused() -> Result<()> {
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    let (monster, other) =
        (asset::<Monster>(&mut rt, "/Game/P", "M"), rt.create_package("/Game/Other")?);
    let package = rt.package(monster)?;
    let (inner, transient, private) = (
        rt.object::<Monster>().outer(package).build()?,
        rt.new_object::<Monster>()?,
        rt.object::<Monster>().outer(other).build()?,
    );
    let dead = rt.object::<Monster>().outer(package).build()?;
    (rt[monster].pack, rt[monster].target) = (vec![transient, dead, inner], Some(dead));
    rt.mark_as_garbage(dead)?;
    assert_fails(
        rt.save_package_with(package, SaveOptions::new().strict()),
        ErrorKind::Unsavable,
        &["`pack`", "transient", ".outer("],
    );
    assert!(content.get("P").is_none());
    assert_eq!(rt.save_package(package)?.dropped.len(), 1);
    let before = content.get("P");
    rt.collect_garbage()?;
    rt.save_package(package)?;
    assert_eq!(content.get("P"), before, "a collection changes no byte");
    let mut later = mounted(&content);
    let loaded = later.load_object::<Monster>("/Game/P.M")?;
    assert_eq!(later.export_text(loaded, "pack")?, "(/Game/P.Monster_0)");

    assert!(!rt.is_valid(private));
    let other = rt.create_package("/Game/Other")?;
    rt[inner].target = Some(rt.object().outer(other).name("Secret").build()?);
    assert_fails(
        rt.save_package(package),
        ErrorKind::Unsavable,
        &["/Game/P.M -> /Game/P.Monster_0 -> /Game/Other.Secret", "PUBLIC"],
    );
    assert_eq!(content.get("P"), before);
    Ok(())
}

#[derive(UClass)]
struct Terrain {
    #[uproperty]
    neighbour: Option<Obj<Terrain>>,
    #[uproperty]
    checksum: u32,
    #[uproperty(deprecated)]
    old: u8,
    heights: Vec<u16>,
}

#[umethods]
impl Lifecycle for Terrain {
    fn pre_save(mut this: This<Self>) -> Result<()> {
        this.checksum = this.heights.len() as u32;
        Ok(())
    }
    fn serialize(&mut self, archive: &mut Archive) -> Result<()> {
        archive.record("grid", |archive| archive.field("heights", &mut self.heights))
    }
    fn post_load(this: This<Self>) -> Result<()> {
        log(format!("{:?}", this.neighbour.map(|neighbour| &this.rt()[neighbour].heights)));
        Ok(())
    }
}

#[test]
fn packages_that_import_each_other_load_together_with_their_archives() -> Result<()> {
    for encoding in ENCODINGS {
        let content = MemoryFolder::new();
        let mut rt = mounted(&content);
        let (a, b) =
            (asset::<Terrain>(&mut rt, "/Game/A", "T"), asset::<Terrain>(&mut rt, "/Game/B", "T"));
        (rt[a].neighbour, rt[b].neighbour, rt[a].heights, rt[b].heights, rt[a].old) =
            (Some(b), Some(a), vec![1, 2], vec![3], 5);
        let package = rt.package(a)?;
        rt[package].metadata.insert("author".into(), "me".into());
        ["/Game/A", "/Game/B"]
            .into_iter()
            .for_each(|package| _ = save_as(&mut rt, package, encoding));

        let mut later = mounted(&content);
        let loaded = later.load_package("/Game/A")?;
        let a = later.load_object::<Terrain>("/Game/A.T")?;
        assert_eq!(take_log(), ["Some([1, 2])", "Some([3])"]);
        assert_eq!(
            (later[a].checksum, later[a].old, later[later[a].neighbour.unwrap()].neighbour),
            (2, 0, Some(a))
        );
        assert_eq!(
            (later[loaded.package].metadata["author"].as_str(), loaded.report.is_clean()),
            ("me", true)
        );
    }
    Ok(())
}

#[test]
fn text_is_fit_for_editing_by_hand() -> Result<()> {
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    let monster = asset::<Monster>(&mut rt, "/Game/P", "M");
    rt[monster].max_health = 0.1;
    save_as(&mut rt, "/Game/P", Encoding::Text);
    let text = String::from_utf8(content.get("P").unwrap().to_vec()).unwrap();
    let load = |text: String| {
        content.insert(
            "P",
            format!("\u{FEFF}{}", text.replace('\n', "\r\n"))
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect::<Vec<_>>(),
        );
        let mut rt = mounted(&content);
        rt.load_object::<Monster>("/Game/P.M").and_then(|monster| rt.dump(monster))
    };
    let edited = |line: &str| load(text.replace("\"max_health\": 0.1", line));
    assert_mentions(
        edited("\"TARGET\": \"m\", // itself\n\"max_health\": 2,")?,
        &["* target = /Game/P.M", "* max_health = 2.0"],
    );
    let line = text.lines().position(|line| line.trim() == "\"max_health\": 0.1").unwrap() + 1;
    assert_fails(
        edited("\"max_health\": true"),
        ErrorKind::Syntax,
        &[&format!("/Game/P.uobj:{line}:"), "max_health", "f32"],
    );
    assert_fails(
        edited("\"max_helth\": 1"),
        ErrorKind::UnknownProperty,
        &["did you mean `max_health`"],
    );
    assert_fails(edited("\"target\": \"Nobody\""), ErrorKind::NotFound, &["Nobody"]);
    Ok(())
}

#[test]
fn values_nest_up_to_the_limit_and_no_further() -> Result<()> {
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    let all = asset::<Everything>(&mut rt, "/Game/P", "All");
    let nest = |depth| {
        (0..depth).fold(Tree::default(), |inner, _| Tree { value: 1_u8, children: vec![inner] })
    };
    rt[all].trees.0 = nest(62);
    for encoding in ENCODINGS {
        save_as(&mut rt, "/Game/P", encoding);
        let mut later = mounted(&content);
        let loaded = later.load_object::<Everything>("/Game/P.All")?;
        assert_eq!(later[loaded].trees.0, nest(62));
    }
    rt[all].trees.0 = nest(64);
    assert_fails(rt.save_package(rt.package(all)?), ErrorKind::LimitExceeded, &["128"]);
    Ok(())
}

#[test]
fn a_text_package_that_is_read_on_several_threads_loads_whole() -> Result<()> {
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    for value in 0..9000 {
        let node = asset::<Node>(&mut rt, "/Game/Long", &format!("Node_{value}"));
        rt[node].value = value;
    }
    assert!(save_as(&mut rt, "/Game/Long", Encoding::Text).bytes > 1 << 20);
    let mut later = mounted(&content);
    later.load_package("/Game/Long")?;
    assert!(later.iter::<Node>().map(|(_, node)| node.value).eq(0..9000));
    Ok(())
}

#[test]
fn a_value_at_the_limit_of_nesting_is_saved_and_one_past_it_is_refused() -> Result<()> {
    type Chain = Tree<std::collections::BTreeSet<Name>>;
    #[derive(UClass)]
    struct Deep {
        #[uproperty]
        chain: Chain,
    }
    let chain = |nodes| {
        (1..nodes)
            .fold(Chain::default(), |inner, _| Chain { children: vec![inner], ..Chain::default() })
    };
    let mut rt = runtime();
    let deep = asset::<Deep>(&mut rt, "/Game/P", "Deep");
    rt[deep].chain = chain(64);
    for (encoding, name) in ENCODINGS.into_iter().zip(["/Game/A", "/Game/B", "/Game/C"]) {
        let bytes =
            rt.package_to_bytes(rt.package(deep)?, SaveOptions::new().encoding(encoding))?.0;
        rt.load_package_from_reader(name, &bytes[..], LoadOptions::new().strict())?;
        let copy = rt.duplicate_object(rt.find_object::<Deep>(&format!("{name}.Deep")).unwrap())?;
        assert!(rt[copy].chain == chain(64) && rt.properties_equal(copy, deep)?);
    }
    rt[deep].chain = chain(65);
    let refusal = rt.package_to_bytes(rt.package(deep)?, SaveOptions::new());
    assert_fails(refusal, ErrorKind::LimitExceeded, &["chain.children", "128"]);
    Ok(())
}
