//! Three-way merges of packages, and the resolving of their conflicts.

use crate::support::*;
use uobject::package::{Document, Side};

#[derive(UClass)]
#[uclass(module = "Test")]
struct Shelf {
    #[uclass(base)]
    actor: Actor,
    #[uproperty(default = vec![9])]
    list: Vec<u32>,
    #[uproperty]
    array: [u8; 4],
    #[uproperty]
    spots: Vec<Position>,
    #[uproperty]
    prices: std::collections::BTreeMap<String, u32>,
    #[uproperty]
    friend: Option<Obj<Shelf>>,
}

type Change<'a> = &'a dyn Fn(&mut Runtime, Obj<Shelf>) -> Result<()>;
const EAST: &str = "/Game/Hall.Hall:PersistentLevel.East";

fn set<'a>(path: &'a str, literal: &'a str) -> impl Fn(&mut Runtime, Obj<Shelf>) -> Result<()> {
    move |rt, shelf| rt.import_text(shelf, path, literal)
}

fn rename(name: &str) -> impl Fn(&mut Runtime, Obj<Shelf>) -> Result<()> {
    move |rt, shelf| rt.rename(shelf, name)
}

/// A level with the shelves `East` and `West`, before and after each side's change to `East`.
fn branches(base: Change<'_>, ours: Change<'_>, theirs: Change<'_>) -> Result<[Document; 3]> {
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    let world = rt.create_world("/Game/Hall")?;
    let east = rt.spawn_actor::<Shelf>(world).name("East").at(Vec3::new(7.0, 1.0, 0.0)).spawn()?;
    rt.spawn_actor::<Shelf>(world).name("West").spawn()?;
    base(&mut rt, east)?;
    save_as(&mut rt, "/Game/Hall", Encoding::Text);
    let side = |change: Change<'_>| {
        let mut rt = mounted(&content);
        let (world, east) = (rt.load_world("/Game/Hall")?, rt.load_object(EAST)?);
        change(&mut rt, east)?;
        Document::from_bytes(&rt.package_to_bytes(rt.package(world)?, SaveOptions::new())?.0)
    };
    Ok([side(&|_, _| Ok(()))?, side(ours)?, side(theirs)?])
}

fn merge([base, ours, theirs]: &[Document; 3]) -> Result<(Document, Vec<String>)> {
    Document::merge(base, ours, theirs)
}

/// The name of each shelf, with the value of `path`, and what the first name of `East` finds.
fn shelves(document: &Document, path: &str) -> Result<(Vec<String>, Option<Name>)> {
    let content = MemoryFolder::new();
    content.insert("Hall", document.to_text().as_bytes());
    let mut rt = mounted(&content);
    rt.load_package_with("/Game/Hall", LoadOptions::new().strict())?;
    let show = |(it, _)| format!("{}={}", rt.name(it).unwrap(), rt.export_text(it, path).unwrap());
    let mut all: Vec<_> = rt.iter::<Shelf>().map(show).collect();
    all.sort();
    Ok((all, rt.load_object::<Shelf>(&format!("{EAST}[0]")).and_then(|it| rt.name(it)).ok()))
}

fn resolved(document: &Document, side: Side) -> Result<Document> {
    let mut document = document.clone();
    while let Some(path) = { document.conflicts().next().map(|it| it.0.to_owned()) } {
        document.resolve(&path, side)?;
    }
    assert!(!document.to_text().contains("~theirs"), "{}", document.to_text());
    Ok(document)
}

#[test]
fn a_rename_merges_with_an_edit_and_with_a_new_reference_even_if_it_was_typed() -> Result<()> {
    let theirs = |rt: &mut Runtime, east| {
        let west = rt.load_object::<Shelf>(&EAST.replace("East", "West"))?;
        rt[west].friend = Some(east);
        set("list", "(1)")(rt, east)
    };
    let mut sides = branches(&set("array", "(1,2,3,4)"), &rename("Gate"), &theirs)?;
    for is_typed in [false, true] {
        if is_typed {
            sides[1] =
                Document::from_bytes(sides[0].to_text().replace(".East", ".Gate").as_bytes())?;
        }
        for _ in 0..2 {
            let (merged, conflicts) = merge(&sides)?;
            assert_eq!(conflicts, [""; 0]);
            assert_eq!(
                shelves(&merged, "list")?,
                (vec!["Gate=(1)".into(), "West=(9)".into()], Some("Gate".into()))
            );
            assert_mentions(&shelves(&merged, "friend")?.0[1], &["PersistentLevel.Gate"]);
            sides.swap(1, 2);
        }
    }
    Ok(())
}

#[test]
fn each_kind_of_conflict_keeps_the_file_from_loading_until_a_side_is_taken() -> Result<()> {
    let delete = |rt: &mut Runtime, east| rt.destroy_actor(east);
    let add = |list: u32| {
        move |rt: &mut Runtime, east: Obj<Shelf>| {
            rt.spawn_actor::<Shelf>(east).name("Door").spawn().map(|it| rt[it].list = vec![list])
        }
    };
    let cases: [(Change<'_>, Change<'_>); 7] = [
        (&rename("Gate"), &rename("Door")),
        (&rename("Gate"), &delete),
        (&delete, &set("list", "(1)")),
        (&set("list", "(1)"), &set("list", "(2)")),
        (&set("list", "(1)"), &set("list", "(9)")),
        (&add(1), &add(2)),
        (&set("transform.rotation", "(1,0,0,0)"), &set("transform.rotation", "(0,1,0,0)")),
    ];
    for (number, (ours, theirs)) in cases.into_iter().enumerate() {
        let mut sides = branches(&set("list", "(0)"), ours, theirs)?;
        if number == 4 {
            sides[2] =
                Document::from_bytes(sides[0].to_text().replace("\"list\": [0],", "").as_bytes())?;
        }
        let (merged, conflicts) = merge(&sides)?;
        assert_eq!(conflicts.len(), 1, "{number}: {conflicts:?}");
        assert_fails(
            shelves(&merged, "list"),
            ErrorKind::InvalidOperation,
            &["conflict", "uobject resolve"],
        );
        for (side, wanted) in [(Side::Ours, &sides[1]), (Side::Theirs, &sides[2])] {
            for path in ["list", "transform.rotation"] {
                assert_eq!(
                    shelves(&resolved(&merged, side)?, path)?,
                    shelves(wanted, path)?,
                    "{number}: {side:?}"
                );
            }
        }
    }
    Ok(())
}

#[test]
fn two_actors_that_got_the_same_generated_name_are_two_actors() -> Result<()> {
    let add = |list: u32| {
        move |rt: &mut Runtime, east: Obj<Shelf>| {
            let new = rt.spawn_actor::<Shelf>(east).spawn()?;
            let holder =
                if list == 1 { east } else { rt.load_object(&EAST.replace("East", "West"))? };
            (rt[new].list, rt[holder].friend) = (vec![list], Some(new));
            Ok(())
        }
    };
    let (merged, conflicts) = merge(&branches(&|_, _| Ok(()), &add(1), &add(2))?)?;
    assert_eq!(conflicts, [""; 0]);
    assert_eq!(shelves(&merged, "list")?.0, ["East=(9)", "Shelf_0=(1)", "Shelf_1=(2)", "West=(9)"]);
    let friends = shelves(&merged, "friend")?.0;
    assert!(friends[0].ends_with("Shelf_0") && friends[3].ends_with("Shelf_1"), "{friends:?}");
    // Another file may mean either of them by the name that both had.
    let content = MemoryFolder::new();
    content.insert("Hall", merged.to_text().as_bytes());
    let (mut rt, path) = (mounted(&content), EAST.replace("East", "Shelf_0"));
    assert!(rt.load_object::<Shelf>(&path).is_ok());
    assert!(rt.load_object::<Shelf>(&format!("{path}[0]")).is_err());
    // The same commit on both branches adds one.
    assert_eq!(
        shelves(&merge(&branches(&|_, _| Ok(()), &add(1), &add(1))?)?.0, "list")?.0.len(),
        3
    );
    Ok(())
}

#[test]
fn containers_merge_by_element_unless_both_sides_change_one() -> Result<()> {
    for (path, [base, ours, theirs], expected) in [
        ("list", ["(1,2)", "(1,2,3)", "(1,2,4)"], Some("(1,2,3,4)")),
        ("list", ["(1,2,3)", "(5,2,3)", "(1,2,6)"], Some("(5,2,6)")),
        ("list", ["(1,2,3)", "(2,3)", "(0,1,2,7)"], Some("(0,2,7)")),
        ("list", ["(1,2,3)", "(1,3)", "(1,5,3)"], None),
        ("list", ["(1,2,3,4)", "(2,3,4,1)", "(2,3,4)"], None),
        ("array", ["(1,1,1,1)", "(2,1,1,2)", "(1,3,1,1)"], Some("(2,3,1,2)")),
        ("spots", ["((x=1,y=1))", "((x=2,y=1))", "((x=1,y=3))"], Some("((x=2,y=3))")),
        ("prices", ["((a,1),(b,2))", "((a,1),(c,3))", "((a,5),(b,2))"], Some("((a,5),(c,3))")),
        ("prices", ["((a,1),(b,2))", "((b,2))", "((a,5),(b,2))"], None),
    ] {
        let (merged, conflicts) =
            merge(&branches(&set(path, base), &set(path, ours), &set(path, theirs))?)?;
        assert_eq!(
            conflicts.is_empty(),
            expected.is_some(),
            "{base} {ours} {theirs}: {conflicts:?}"
        );
        if let Some(expected) = expected {
            let [wanted, ..] = branches(&set(path, expected), &|_, _| Ok(()), &|_, _| Ok(()))?;
            assert_eq!(shelves(&merged, path)?, shelves(&wanted, path)?);
        }
    }
    Ok(())
}

#[test]
fn a_class_that_one_side_has_renamed_merges_with_an_edit() -> Result<()> {
    let [base, edited, _] = branches(&|_, _| Ok(()), &set("list", "(4)"), &|_, _| Ok(()))?;
    let old = |it: &Document| {
        Document::from_bytes(it.to_text().replace("Test.Shelf", "Test.Rack").as_bytes())
    };
    for sides in [[old(&base)?, base.clone(), old(&edited)?], [old(&base)?, old(&edited)?, base]] {
        let (merged, conflicts) = merge(&sides)?;
        assert_eq!(conflicts, [""; 0]);
        assert_eq!(shelves(&merged, "list")?.0, ["East=(4)", "West=(9)"]);
    }
    Ok(())
}

#[test]
fn a_branch_that_goes_on_after_a_generated_name_was_given_twice_edits_its_own_actor() -> Result<()>
{
    let add = |list: u32| {
        move |rt: &mut Runtime, east: Obj<Shelf>| {
            let new = rt.spawn_actor::<Shelf>(east).spawn()?;
            rt[new].list = vec![list];
            Ok(())
        }
    };
    let sides = branches(&|_, _| Ok(()), &add(1), &add(2))?;
    let merged = merge(&sides)?.0;
    for (side, expected) in [(1, ["(7,0,0,0)", "(0,0,0,0)"]), (2, ["(0,0,0,0)", "(7,0,0,0)"])] {
        let content = MemoryFolder::new();
        content.insert("Hall", sides[side].to_text().as_bytes());
        let mut rt = mounted(&content);
        let own = rt.load_object::<Shelf>(&EAST.replace("East", "Shelf_0"))?;
        rt[own].array[0] = 7;
        let later =
            Document::from_bytes(&rt.package_to_bytes(rt.package(own)?, SaveOptions::new())?.0)?;
        let (again, conflicts) = Document::merge(&sides[side], &merged, &later)?;
        assert_eq!(conflicts, [""; 0]);
        let arrays = shelves(&again, "array")?.0;
        assert_eq!(arrays[1..3], [0, 1].map(|it| format!("Shelf_{it}={}", expected[it])));
    }
    Ok(())
}
