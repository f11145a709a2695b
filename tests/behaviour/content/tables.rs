//! Data tables and references to their rows.

use super::support::*;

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
