//! Tables as CSV.

use super::support::*;

fn empty<T: UStruct>() -> (Runtime, Obj<DataTable>) {
    let mut rt = runtime();
    let table = rt.create_table::<T>("/Game/Wares").unwrap();
    (rt, table)
}

fn read(sheet: impl AsRef<[u8]>) -> Result<String, Vec<String>> {
    let (mut rt, table) = empty::<Ware>();
    rt.import_csv(table, sheet)
        .map_err(|all| Vec::from_iter(all.errors().iter().map(ToString::to_string)))?;
    Ok(rt[table]
        .iter::<Ware>()
        .map(|(name, it)| {
            format!("{name}|{}|{}|{}|{:?};", it.title, it.base_price, it.weight, it.rarity)
        })
        .collect())
}

#[test]
fn sheets_as_designers_save_them_read_alike() {
    let clean = "Name,title,base_price,weight,rarity\nLong Sword,Épée très légère,1200,1.5,Epic\nRope,Rope,,0.125,\n";
    let utf16: Vec<u8> = format!("\u{FEFF}{}", clean.replace(',', "\t"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let latin: Vec<u8> = clean.chars().map(|it| it as u8).collect();
    let others = [
        format!("\u{FEFF}{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', "\r"),
        format!("sep=;\n{}", clean.replace(',', ";").replace('.', ",").replace("1200", "1.200")),
        clean.replace(',', ";"),
        clean.replace("1200", "\"1,200\""),
        clean.replace("1200", "1\u{A0}200").replace("1.5", "\"1,5\"").replace("0.125", "\"0,125\""),
        clean.replace("Name,title,base_price,weight,rarity", "---,TITLE,Base Price, Weight ,Rarity").replace("Epic", "EPIC"),
        format!("Wares, by weight\nweight,\n,,,\n\n{}", clean.replace('\n', ",,\n,,,,\n\n")),
        clean.replace(',', " , "),
        format!("```csv\n{clean}```\n"),
        clean.replace("Name", ""),
        clean.lines().map(|it| format!(",{it}\n")).collect(),
        clean.replace("rarity", "rarity,# Notes").replace("Epic", "Epic,too strong?"),
        "weight,rarity,Row Name,base_price,title\n1.5,Epic,Long Sword,1200,Épée très légère\n0.125,,Rope,,Rope".into(),
    ];
    for sheet in [clean.into(), utf16, latin].into_iter().chain(others.map(String::into_bytes)) {
        let expected = "Long Sword|Épée très légère|1200|1.5|Epic;Rope|Rope|7|0.125|Common;";
        assert_eq!(read(&sheet).as_deref(), Ok(expected), "{}", String::from_utf8_lossy(&sheet));
    }
}

#[test]
fn a_row_of_totals_is_no_ware() {
    let with = |price| read(format!("Name,base_price\nCap,2\nRope,3\nTOTAL,{price}\n"));
    assert_mentions(&with(5).unwrap_err()[0], &["`TOTAL` holds the totals", "4"]);
    assert_mentions(with(6).unwrap(), &["TOTAL"]);
}

#[test]
fn a_number_that_could_be_two_is_read_only_if_the_sheet_shows_its_decimal_mark() {
    let weights = |cells: &[&str], separator: char| {
        let rows = cells
            .iter()
            .enumerate()
            .map(|(number, cell)| format!("R{number}{separator}\"{cell}\"\n"));
        let all = read(format!("Name{separator}weight\n{}", rows.collect::<String>()));
        all.map(|it| {
            it.split_terminator(';')
                .map(|it| it.split('|').nth(3).unwrap())
                .collect::<Vec<_>>()
                .join(" ")
        })
    };
    assert_eq!(weights(&["1.234"], ',').unwrap(), "1.234");
    assert_eq!(weights(&["1,234"], ';').unwrap(), "1.234");
    assert_eq!(weights(&["1.234", "0,5"], ';').unwrap(), "1234 0.5");
    assert_eq!(weights(&["1.234", "0.5"], ';').unwrap(), "1.234 0.5");
    assert_eq!(weights(&["1.234", "2,5"], ',').unwrap(), "1234 2.5");
    assert_eq!(weights(&["−1.234,5", "1,5E+2", "1 000"], ';').unwrap(), "-1234.5 150 1000");
    assert_mentions(&weights(&["1.234"], ';').unwrap_err()[0], &["line 2", "`1.234`", "thousands"]);
    assert_mentions(&weights(&["1,234"], ',').unwrap_err()[0], &["thousands"]);
    assert_mentions(&weights(&["1,2,3"], ';').unwrap_err()[0], &["not a number"]);
    assert_mentions(&read("Name,base_price\nA,1.000").unwrap_err()[0], &["thousands"]);
}

#[test]
fn all_errors_come_at_once_and_the_table_stays() -> Result<()> {
    let (mut rt, table) = empty::<Ware>();
    rt.import_csv(table, "Name,base_price,weight\nRope,3,2")?;
    let sheet = "Name,base_price,wieght,rarity\r\n\r\nA,ten,,Epik\r\n\"B\nb\",-1\r\na,2000000\r\n,1\r\nC,1,,Epic,5\r\n";
    let errors = rt.import_csv(table, sheet).unwrap_err();
    let expected: [&[&str]; 8] = [
        &["line 1", "column C", "`weight`?"],
        &["line 3", "row `A`, column B (`base_price`)", "`ten` is not a whole number"],
        &["line 3", "column D", "`Epic`?"],
        &["line 4", "-1 does not fit a `u32`"],
        &["line 5", "row 3 has the name `a` too"],
        &["line 5", "the most is 1000000"],
        &["line 6", "no name in column A"],
        &["line 7", "column E", "no title"],
    ];
    assert_eq!(errors.errors().len(), expected.len(), "{errors}");
    errors.errors().iter().zip(expected).for_each(|(error, parts)| assert_mentions(error, parts));
    assert_mentions(rt.import_csv(table, "").unwrap_err(), &["no header", "Name,title,base_price"]);
    assert_mentions(
        rt.import_csv(table, "Name,title\nA,\"open\nB,b\n").unwrap_err(),
        &["line 2", "never closed"],
    );
    assert_mentions(rt.import_csv(table, b"PK\x03\x04\0").unwrap_err(), &["workbook"]);

    // A member without a column keeps its values.
    rt.import_csv(table, "Name,base_price\nRope,4")?;
    assert_eq!(
        *rt[table].get::<Ware>("Rope")?,
        Ware { base_price: 4, weight: 2.0, ..Ware::default() }
    );
    Ok(())
}

#[derive(UStruct, Clone, Debug, Default, PartialEq)]
struct OddRow {
    #[uproperty]
    name: String,
    #[uproperty]
    text: Text,
    #[uproperty]
    at: Position,
    #[uproperty]
    maybe: (Option<String>, Option<i64>),
    #[uproperty]
    whole: i128,
    #[uproperty]
    real: Option<f64>,
    #[uproperty]
    list: Vec<Name>,
    #[uproperty]
    damage: Option<Damage>,
    #[uproperty]
    order: Order,
    #[uproperty]
    ware: RowRef<Ware>,
}

#[test]
fn an_export_imports_as_the_same_rows_and_has_no_formula() -> Result<()> {
    const TEXTS: [&str; 17] = [
        "",
        "=1+1",
        "+x",
        "-x",
        "@SUM(A1)",
        "\t=1",
        " padded ",
        "'",
        "'=1",
        "'Tis",
        "\"quoted\"",
        "a,b;c",
        "two\r\nlines",
        "None",
        "INVTEXT(\"x\")",
        "ünï😀",
        "1,5",
    ];
    for seed in 0..40 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let (mut rt, table) = empty::<OddRow>();
        for number in 0..8 {
            let mut text = || TEXTS[rng.usize(..TEXTS.len())];
            let name = format!("{}{number}", text());
            let row = OddRow {
                name: text().into(),
                text: [
                    Text::invariant(text()),
                    Text::new("N", text(), text()),
                    Text::new("Wares", format!("{name}.text"), text()),
                ][number % 3]
                    .clone(),
                maybe: ((number % 2 == 0).then(|| text().into()), None),
                list: vec![text().into(), text().into()],
                at: Position { x: rng.i32(-9999..9999) as f32 / 1000.0, y: -0.5 },
                whole: rng.i128(..) >> rng.u8(..127),
                real: [None, Some(f64::NEG_INFINITY), Some(rng.f64() * 1e21), Some(1.234)]
                    [number % 4],
                damage: Some(Damage::from_bits_retain(rng.u8(..4))),
                order: Order::Patrol { points: vec![(-1, 2)], looped: rng.bool() },
                ware: if rng.bool() { RowRef::new(table, &name) } else { RowRef::default() },
            };
            rt[table].insert(&name, row)?;
        }
        let (sheet, before) = (rt.export_csv(table)?, std::mem::take(&mut rt[table].rows));
        for start in [",=", ",\"=", ",+", ",@", ",-x", ",-inf", ",\t", "\n=", "\n@", "\n+", "\n-"] {
            assert!(!sheet.contains(start), "`{start}` in {sheet}");
        }
        rt.import_csv(table, &sheet)?;
        assert_eq!(rt[table].rows, before, "{sheet}");
    }
    Ok(())
}

#[test]
fn a_sheet_is_imported_again_when_its_file_changes() -> Result<()> {
    let ((mut rt, table), folder) = (empty::<Ware>(), tempfile::tempdir()?);
    let file = folder.path().join("wares.csv");
    std::fs::write(&file, "Name,base_price\nRope,1")?;
    rt.import_csv_file(table, &file)?;
    std::fs::write(&file, "Name,base_price\nRope,x")?;
    assert_mentions(&rt.reload_tables()[0], &["wares.csv:2"]);
    assert!(rt.reload_tables().is_empty());
    assert_eq!(rt[table].get::<Ware>("Rope")?.base_price, 1);
    std::fs::write(&file, "Name,base_price\nRope,2")?;
    assert!(rt.reload_tables().is_empty());
    assert_eq!(rt[table].get::<Ware>("Rope")?.base_price, 2);
    Ok(())
}

#[cfg(feature = "editor")]
#[test]
fn an_import_is_one_step_of_undo() -> Result<()> {
    let (mut rt, table) = empty::<Ware>();
    rt.import_csv(table, "Name,base_price\nRope,1")?;
    rt.transaction("Import", |rt| Ok(rt.import_csv(table, "Name,base_price\nAxe,2\nRope,3")?))?;
    assert_eq!(rt[table].get::<Ware>("Rope")?.base_price, 3);
    rt.undo()?;
    assert_eq!(rt[table].get::<Ware>("Rope")?.base_price, 1);
    Ok(())
}

#[test]
fn a_renamed_tables_texts_keep_their_keys_and_a_bare_header_changes_nothing() -> Result<()> {
    let (mut rt, table) = empty::<Ware>();
    rt.import_csv(table, "Name,Title\nRope,A rope")?;
    rt.rename(table, "Loot")?;
    rt.import_csv(table, "Name,Title\nAxe,An axe\nRope,A long rope")?;
    assert_mentions(rt.import_csv(table, "Name,Title\n,\n").unwrap_err(), &["no rows"]);
    let titles = Vec::from_iter(rt[table].iter::<Ware>().map(|it| it.1.title.clone()));
    let rope = Text::new("Wares", "Rope.title", "A long rope");
    assert_eq!(titles, [Text::new("Loot", "Axe.title", "An axe"), rope]);
    assert_mentions(read("Name,Weight\nRope,1e50").unwrap_err().concat(), &["does not fit"]);
    Ok(())
}

#[test]
fn a_soft_reference_in_a_cell_must_be_a_path() {
    #[derive(UStruct, Default)]
    struct Pictured {
        #[uproperty]
        icon: SoftObj,
    }
    let (mut rt, table) = empty::<Pictured>();
    rt.import_csv(table, "Name,Icon\nRope,/Game/Icons.Rope\nAxe,\nOrb,None").unwrap();
    assert_mentions(rt.import_csv(table, "Name,Icon\nRope,Rope").unwrap_err(), &["not a path"]);
}
