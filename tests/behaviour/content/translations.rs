//! Looking texts up, filling them in, and gathering them.

use super::support::*;
use uobject::content::GatheredTexts;

const COINS: &str = "{who} has {count, plural, =0 {nothing} one {# coin} other {# coins}}";

fn po(entries: &[(&str, &str, &str)]) -> String {
    entries
        .iter()
        .map(|(key, source, text)| {
            format!("msgctxt \"Ui,{key}\"\nmsgid \"{source}\"\nmsgstr \"{text}\"\n\n")
        })
        .collect()
}

fn text(key: &str, source: &str) -> Text {
    Text::new("Ui", key, source)
}

#[test]
fn a_language_falls_back_to_its_parent_and_then_to_the_source() -> Result<()> {
    let portuguese =
        po(&[("Train", "Train", "Comboio"), ("Yes", "Yes", "Sim"), ("Quit", "Exit", "Sair")])
            + "#, fuzzy\n"
            + po(&[("No", "No", "Talvez")]).as_str();
    let brazilian = format!(
        "\u{FEFF}{}",
        po(&[("Train", "Train", "Trem"), ("Yes", "Yes", "")]).replace('\n', "\r\n")
    );
    let content = files(
        "Base",
        &[
            ("Localization/pt.po", &portuguese),
            ("Localization/pt_br.po", &brazilian),
            ("Localization/de.po", "msgid \"a\nb"),
        ],
    );
    let mut rt = mounted(&content);
    let all = |rt: &Runtime| {
        ["Train", "Yes", "Quit", "No"].map(|it| rt.translate(&text(it, it))).join(" ")
    };
    assert_eq!(
        (all(&rt), rt.languages()?),
        ("Train Yes Quit No".into(), ["de", "en", "pt", "pt-BR"].map(Name::new).into())
    );
    rt.on_language_changed().bind(|rt| log(rt.language().to_string()));
    rt.set_language("pt_br.UTF-8")?;
    assert_eq!((all(&rt), take_log()), ("Trem Sim Quit No".into(), vec!["pt-BR".into()]));

    assert_fails(rt.set_language("Brazilian Portuguese"), ErrorKind::InvalidName, &["pt-BR"]);
    assert_fails(rt.set_language("de"), ErrorKind::Syntax, &["de.po"]);
    rt.mount(
        "/Game",
        files(
            "Mod",
            &[("Localization/pt.po", &po(&[("No", "No", "Não"), ("Train", "Train", "Vagão")]))],
        ),
    )?;
    assert_eq!(all(&rt), "Trem Sim Quit Não");
    rt.set_language("fr")?;
    assert_eq!(all(&rt), "Train Yes Quit No");

    let rt = Runtime::builder()
        .mount("/Game", &content)
        .config_text("Game", "[/Script/Engine.LanguageSettings]\nlanguage=pt")
        .build()?;
    assert_eq!(all(&rt), "Comboio Sim Quit No");
    Ok(())
}

#[test]
fn arguments_and_plurals_follow_the_language_of_the_words() -> Result<()> {
    let polish =
        "{who}: {count, plural, one {# moneta} few {# monety} many {# monet} other {# monety}}";
    let polish = po(&[("Coins", COINS, polish), ("Wolf", "the wolf", "wilk")]);
    let french =
        po(&[("Coins", COINS, "{qui} a {count}"), ("Sword", "{owner} sword", "épée d'{owner}")]);
    let mut rt = mounted(&files(
        "Base",
        &[("Localization/pl.po", &polish), ("Localization/fr.po", &french)],
    ));
    let (coins, wolf) = (text("Coins", COINS), text("Wolf", "the wolf"));
    let all = |rt: &Runtime, counts: &[f64]| {
        Vec::from_iter(
            counts
                .iter()
                .map(|&it| rt.format(&coins).with("who", &wolf).with("count", it).build().unwrap()),
        )
    };
    assert_eq!(
        all(&rt, &[0.0, 1.0, 1.5, 12000.0]),
        [
            "the wolf has nothing",
            "the wolf has 1 coin",
            "the wolf has 1.5 coins",
            "the wolf has 12,000 coins"
        ]
    );
    rt.set_language("pl")?;
    assert_eq!(
        all(&rt, &[1.0, 22.0, 12.0, 1.5]),
        ["wilk: 1 moneta", "wilk: 22 monety", "wilk: 12 monet", "wilk: 1,5 monety"]
    );
    // In French 1.5 is singular, but these words are English.
    rt.set_language("fr")?;
    assert_eq!(all(&rt, &[1.5]), ["the wolf has 1.5 coins"]);
    assert_mentions(
        format!("{:?}", rt.translation_problems()),
        &["fr.po", "no argument `qui`", "apostrophe"],
    );

    assert_eq!(
        rt.format(&coins).with("who", "{count} <b>").with("count", 1).build()?,
        "{count} <b> has 1 coin"
    );
    let place = Text::from(
        "{sex, select, she {She} other {They}} came {n, selectordinal, one {#st} two {#nd} other {#th}}, didn't it?",
    );
    assert_eq!(
        rt.format(&place).with("sex", "she").with("n", 22).build()?,
        "She came 22nd, didn't it?"
    );
    assert_fails(
        rt.format(&coins).with("who", "A").with("cont", 1).build(),
        ErrorKind::NotFound,
        &["`count`", "`cont`?"],
    );
    assert_fails(
        rt.format(&coins).with("who", "A").with("count", "1").build(),
        ErrorKind::TypeMismatch,
        &["`count`"],
    );
    assert_fails(
        rt.format(&"{n, plural, other {".repeat(50_000).as_str().into()).build(),
        ErrorKind::LimitExceeded,
        &[],
    );
    Ok(())
}

#[test]
fn gathering_again_keeps_the_translators_work() -> Result<()> {
    let gather = |texts: &[(&str, &str)], old: &str| {
        let mut all = GatheredTexts::default();
        texts.iter().for_each(|(key, source)| all.add(&text(key, source), "a b\n.rs"));
        all.to_po(Some("de"), Some(old.as_bytes())).unwrap()
    };
    let odd = "A \"line\"\nand\t\\ more";
    let texts = [("Go", "Go"), ("Odd", odd), ("Stop", "Stop")];
    let (fresh, counts) = gather(&texts, "");
    assert_eq!(counts.missing, 3);
    let done = fresh
        .replace("msgid \"Go\"\nmsgstr \"\"", "msgid \"Go\"\nmsgstr \"Los\"")
        .replace("msgid \"Stop\"\nmsgstr \"\"", "msgid \"Stop\"\nmsgstr \"Halt\"");
    let done = done.replace("more\"\nmsgstr \"\"", "more\"\nmsgstr \"Seltsam\"").replacen(
        "#: a",
        "# Short, please.\n#: a",
        1,
    );
    assert_eq!(gather(&texts, &done).0, done);

    let (changed, counts) = gather(&[("Go", "Go on"), ("Odd", odd), ("New", "New")], &done);
    assert_eq!((counts.translated, counts.to_review, counts.missing), (1, 1, 1));
    assert_mentions(&changed, &["# Short, please.", "#, fuzzy", "#~ msgstr \"Halt\""]);
    let (back, counts) = gather(&texts, &changed);
    assert_eq!(counts.translated, 3);
    let mut rt = mounted(&files("Base", &[("Localization/de.po", &back)]));
    rt.set_language("de")?;
    assert_eq!(
        texts.map(|(key, source)| rt.translate(&text(key, source))),
        ["Los", "Seltsam", "Halt"]
    );
    Ok(())
}

#[cfg(all(feature = "script", feature = "csv"))]
#[test]
fn texts_are_gathered_from_all_content_and_scripts_translate_them() -> Result<()> {
    let content = game();
    let idol = r#"extends Charm;
        default motto = NSLOCTEXT("Ui", "Motto", "Kneel (now)");
        // NSLOCTEXT("Ui", "Gone", "Gone")
        fn greet() -> String { translate(NSLOCTEXT("Ui", "Greet", "{n} times: {motto}"), #{ n: 2, motto: this.own_motto }) + translate(this.own_motto) }
        var own_motto: Text = NSLOCTEXT("Ui", "Own", "Bow");"#;
    content.insert("Idol.ubp", idol.as_bytes());
    content.insert("Config/DefaultGame.ini", *b"[A]\nB=(c=NSLOCTEXT(\"Ui\",\"Title\",\"Quest\"))");
    let mut rt = mounted(&content);
    relic(&mut rt, "Orb", |it| it.motto = text("Orb", "Shine"));
    relic(&mut rt, "Rock", |it| it.motto = "The same everywhere".into());
    let table = rt.load_object::<DataTable>("/Game/Wares.Wares")?;
    rt.import_csv(table, "Name,title\nLong Sword,A long sword")?;
    save(&mut rt, "/Game/Wares");

    let texts = GatheredTexts::of_content(&mounted(&content))?;
    assert_eq!((texts.len(), texts.problems.len()), (6, 0));
    assert_mentions(
        texts.to_po(None, None)?.0,
        &[
            "#: /Game/Idol:2",
            "Kneel (now)",
            "Wares,Long Sword.title",
            "/Game/Orb.Orb.motto",
            "Quest",
        ],
    );

    content.insert(
        "Localization/de.po",
        po(&[("Greet", "{n} times: {motto}", "{motto}, {n}-mal. "), ("Own", "Bow", "Knie")])
            .into_bytes(),
    );
    rt.set_language("de")?;
    let class = rt.load_class("/Game/Idol")?;
    let idol = rt.object::<Charm>().class(class).build()?;
    assert_eq!(rt.call_by_name(idol, "greet", &[])?, "Knie, 2-mal. Knie".into());
    Ok(())
}

#[test]
fn a_region_falls_back_to_its_own_script_and_to_no_other() -> Result<()> {
    let simplified = po(&[("Dragon", "Dragon", "龙"), ("Door", "Door", "门")]);
    let traditional = po(&[("Dragon", "Dragon", "龍")]);
    let own =
        [("Localization/zh-Hans.po", &*simplified), ("Localization/zh-Hant.po", &traditional)];
    let mut rt = mounted(&files("Base", &own));
    for (language, expected) in
        [("zh-TW", "龍 Door"), ("zh_HK", "龍 Door"), ("zh-CN", "龙 门"), ("zh", "龙 门")]
    {
        rt.set_language(language)?;
        let words = ["Dragon", "Door"].map(|it| rt.translate(&text(it, it)));
        assert_eq!(words.join(" "), expected, "{language}");
    }
    Ok(())
}

#[test]
fn gettext_modifiers_are_understood_and_the_source_language_ends_the_fallback() -> Result<()> {
    for (languages, wanted, expected) in [
        (["sr", "sr@latin"], "sr", "sr"),
        (["sr", "sr-Latn"], "sr_RS@latin", "sr-Latn"),
        (["ca", "ca@valencia"], "ca", "ca"),
        (["pt", "de"], "pt-BR", "Sim"),
    ] {
        let content = MemoryFolder::new();
        for it in languages {
            content.insert(&format!("Localization/{it}.po"), po(&[("Yes", "Sim", it)]).as_bytes());
        }
        let config = "[/Script/Engine.LanguageSettings]\nsource_language=pt-BR";
        let mut rt =
            Runtime::builder().mount("/Game", &content).config_text("Game", config).build()?;
        rt.set_language(wanted)?;
        assert_eq!(rt.translate(&text("Yes", "Sim")), expected, "{wanted}");
    }
    Ok(())
}
