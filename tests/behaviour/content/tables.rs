//! Data tables and references to their rows.

use super::support::*;
use uobject::package::{Document, Side};

#[test]
fn rows_are_typed_and_found_by_name_in_every_encoding() -> Result<()> {
    for encoding in ENCODINGS {
        let content = game();
        let mut author = mounted(&content);
        let table = author.load_object::<DataTable>("/Game/Wares.Wares")?;
        author[table].insert("Axe", Ware { weight: 3.0, ..Ware::default() })?;
        author[table].insert("long sword", Ware { base_price: 31, ..Ware::default() })?;
        assert_fails(
            author[table].insert("Stone", Position::default()),
            ErrorKind::TypeMismatch,
            &["Ware", "Position"],
        );
        save_as(&mut author, "/Game/Wares", encoding);

        let mut rt = mounted(&content);
        let crown = load(&mut rt, "Relics/Crown");
        rt.collect_garbage()?;
        assert_eq!(rt[crown].ware.get(&rt)?.base_price, 31);
        let table = rt[crown].ware.data_table.unwrap();
        assert_eq!(
            Vec::from_iter(rt[table].iter::<Ware>().map(|it| it.0.as_str())),
            ["Long Sword", "Axe"]
        );
        assert_fails(
            RowRef::<Ware>::new(table, "Ax").get(&rt),
            ErrorKind::NotFound,
            &["/Game/Wares.Wares", "`Axe`?"],
        );
        assert_fails(rt[table].get::<Position>("Axe"), ErrorKind::TypeMismatch, &["Ware"]);
        rt[table].rows.swap(0, 1);
        assert_eq!(rt[crown].ware.get(&rt)?.base_price, 31);
        rt[table].remove("AXE")?;
        assert_eq!(rt[table].names().len(), 1);
    }
    Ok(())
}

#[test]
fn a_table_reloads_while_the_game_runs() -> Result<()> {
    let content = game();
    let mut rt = Runtime::builder()
        .mount("/Game", &content)
        .config_text("Engine", "[/Script/Engine.TableSettings]\nreload_interval=0")
        .build()?;
    let world = rt.load_world("/Game/Hub")?;
    rt.begin_play(world)?;
    rt.on_table_reloaded().bind(|rt, table| log(rt.name(table).unwrap().to_string()));
    let crown = load(&mut rt, "Relics/Crown");
    let whole = content.get("Wares").unwrap();

    content.insert("Wares", [&b"{"[..], &whole].concat());
    assert_eq!((rt.reload_tables().len(), rt.reload_tables().len()), (1, 0));
    assert_eq!(rt[crown].ware.get(&rt)?.base_price, 30);

    content.insert("Wares", whole);
    let mut author = mounted(&content);
    let table = author.load_object::<DataTable>("/Game/Wares.Wares")?;
    author[table].insert("Long Sword", Ware { base_price: 99, ..Ware::default() })?;
    save(&mut author, "/Game/Wares");
    rt.tick_world(world, 0.1)?;
    rt.tick_world(world, 0.1)?;
    assert_eq!((rt[crown].ware.get(&rt)?.base_price, take_log()), (99, vec!["Wares".into()]));
    Ok(())
}

#[cfg(feature = "script")]
#[test]
fn a_script_reads_rows() -> Result<()> {
    let content = game();
    let source = r#"extends Charm;
        fn total() -> u32 {
            let table = load("/Game/Wares.Wares");
            table_row(table, row_names(table)[0]).base_price + table_row(#{ data_table: table, row_name: "Long Sword" }).base_price
        }"#;
    content.insert("Idol.ubp", source.as_bytes());
    let mut rt = mounted(&content);
    let class = rt.load_class("/Game/Idol")?;
    let idol = rt.object::<Charm>().class(class).build()?;
    assert_eq!(rt.call_by_name(idol, "total", &[])?, Value::Int(60));
    Ok(())
}

/// A table from rows such as `A:1:2`, which are a name, a price and a weight.
fn table_of(rows: &str) -> Result<Document> {
    let mut rt = runtime();
    let table = rt.create_table::<Ware>("/Game/Wares")?;
    for row in rows.split_whitespace().map(|it| Vec::from_iter(it.split(':'))) {
        let (base_price, weight) = (row[1].parse().unwrap(), row[2].parse().unwrap());
        rt[table].insert(row[0], Ware { base_price, weight, ..Ware::default() })?;
    }
    Document::from_bytes(&rt.package_to_bytes(rt.package(table)?, SaveOptions::new())?.0)
}

#[test]
fn rows_merge_by_name_and_member_and_a_conflict_costs_no_other_edit() -> Result<()> {
    let abc = "A:1:1 B:2:2 C:3:3";
    for (sides, expected) in [
        (
            [abc, "A:9:1 B:2:9 C:3:3 D:4:4", "A:1:1 B:8:2 C:3:3 E:5:5"],
            &["A:9:1 B:8:9 C:3:3 D:4:4 E:5:5"][..],
        ),
        ([abc, "A:1:1 B:9:2 C:3:3", "C:3:3 B:2:2 A:1:1"], &["C:3:3 B:9:2 A:1:1"]),
        ([abc, "A:1:1 C:3:9", "A:8:1 D:4:4 B:2:2 C:3:3"], &["A:8:1 D:4:4 C:3:9"]),
        (["", "A:1:1", "B:2:2"], &["A:1:1 B:2:2"]),
        (["A:1:1", "A:1:1 D:4:4", "A:1:1 D:5:4"], &["A:1:1 D:4:4", "A:1:1 D:5:4"]),
        (
            [abc, "A:9:1 B:9:2 C:3:3", "A:8:1 B:2:2 C:8:3"],
            &["A:9:1 B:9:2 C:8:3", "A:8:1 B:9:2 C:8:3"],
        ),
        ([abc, "A:1:1 C:9:3", "A:1:1 B:8:2 C:3:3"], &["A:1:1 C:9:3", "A:1:1 B:8:2 C:9:3"]),
    ] {
        let [base, ours, theirs] = sides.map(|it| table_of(it).unwrap());
        let (merged, conflicts) = Document::merge(&base, &ours, &theirs)?;
        assert_eq!(conflicts.len(), expected.len() - 1, "{sides:?}");
        for (side, expected) in [Side::Ours, Side::Theirs].into_iter().zip(expected) {
            let mut resolved = merged.clone();
            merged.conflicts().try_for_each(|it| resolved.resolve(it.0, side))?;
            assert_eq!(resolved.to_text(), table_of(expected)?.to_text(), "{sides:?}");
        }
    }
    Ok(())
}

#[cfg(all(feature = "script", feature = "translations"))]
#[test]
fn a_check_finds_a_blueprints_missing_row_a_double_row_and_a_bad_translation() -> Result<()> {
    let content = game();
    let mut rt = mounted(&content);
    let table = rt.load_object::<DataTable>("/Game/Wares.Wares")?;
    rt[table].rows.extend_from_within(..);
    save(&mut rt, "/Game/Wares");
    content.insert(
        "Idol.ubp",
        *b"extends Charm; default ware = (data_table=/Game/Wares.Wares,row_name=Nope);",
    );
    content
        .insert("Localization/de.po", *b"msgctxt \"A,B\"\nmsgid \"{count}\"\nmsgstr \"{cuont}\"\n");
    let report = uobject::content::ContentCheck::new().root("/Game/").run(&mounted(&content))?;
    assert_eq!(report.problems.len(), 3);
    let all: String = report.problems.iter().map(ToString::to_string).collect();
    assert_mentions(all, &["`Nope`", "`Long Sword` twice", "cuont"]);
    Ok(())
}
