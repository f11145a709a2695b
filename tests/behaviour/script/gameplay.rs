//! Sequences, subsystems, travel and tags in Blueprints.

use crate::script::support::*;

const HERALD: &str = "extends Critter;
fn begin_play() { this.announce(); }
sequence announce {
    this.note(\"one\");
    wait(1.0);
    label(\"middle\");
    this.note(\"two\");
    wait_until(this.vigour < 5.0);
    this.note(\"three\");
    this.vigour += 3.0;
    jump_if(this.vigour < 5.0, \"middle\");
}";

#[test]
fn a_blueprints_sequence_goes_on_after_a_save_and_a_patch() -> Result<()> {
    let mut zoo = Zoo::new(&[("Herald", HERALD)]);
    zoo.spawn("Herald")?;
    (0..5).try_for_each(|_| zoo.rt.tick_world(zoo.world, 0.5))?;
    assert_eq!(take_log(), ["one", "two"]);
    let saved = snapshot(&mut zoo.rt);
    zoo.write(
        "Herald",
        &HERALD
            .replace("wait(1.0);", "wait(1.0); this.note(\"new\"); wait(1.0);")
            .replace("wait_until", "wait(0.5); this.note(\"more\"); wait_until")
            .replace("three", "four"),
    );
    assert!(zoo.rt.reload_blueprints()?.errors.is_empty());

    let mut later = mounted(&zoo.content);
    later.load_game_from_bytes(&saved, LoadOptions::new().strict())?;
    let resumed = later.load_world("/Game/Map")?;
    later.begin_play(resumed)?;
    for (rt, world) in [(&mut zoo.rt, zoo.world), (&mut later, resumed)] {
        let herald = rt.actors::<Critter>(world)[0];
        rt[herald].vigour = 0.0;
        (0..9).try_for_each(|_| rt.tick_world(world, 0.5))?;
        assert_eq!(take_log(), ["four", "two", "more", "four"]);
    }
    Ok(())
}

#[test]
fn a_wait_that_a_save_could_not_hold_is_an_error_on_its_line() {
    for (body, part) in [("if true {\nwait(1.0); }", "inside a block"), ("\nwait(1.0)", "`;`")] {
        let mut zoo = Zoo::new(&[("Bad", &format!("extends Critter;\nsequence go {{ {body} }}"))]);
        assert_fails_at(zoo.spawn("Bad"), "Bad", 3, part);
    }
    assert_fails_at(trial("wait(1.0);"), "Trial", 3, "sequence");
}

#[test]
fn a_script_finds_subsystems_and_streams_and_travels() -> Result<()> {
    let script = r#"extends Critter;
        fn go() {
            let score = this.subsystem("/Game/Score");
            score.points += this.random_int(4, 4);
            this.stream_in("/Game/Room", "East", vec3(5.0, 0.0, 0.0));
            this.note(`${load("/Game/Things.Axe") != ()} ${this.random() < 1.0}`);
        }
        fn is_in() -> bool { this.streaming_progress("/Game/Room", "East") == 1.0 }
        fn leave() { this.travel("/Game/Room", [this]); }
        fn points() { this.note(`${this.subsystem("/Game/Score").points}`); }"#;
    let mut zoo = Zoo::new(&[
        ("Scout", script),
        ("Score", "extends GameSubsystem; #[save_game] var points: i32 = 1;"),
    ]);
    author(&zoo.content, "/Game/Room", |rt, world| _ = tower(rt, world, "Chest"));
    let mut tool = mounted(&zoo.content);
    asset::<Weapon>(&mut tool, "/Game/Things", "Axe");
    save(&mut tool, "/Game/Things");
    let scout = zoo.spawn("Scout")?;
    take_log();
    zoo.run(scout, "go")?;
    assert_eq!(take_log(), ["true true"]);
    while zoo.rt.call_by_name(scout, "is_in", &[])? != true.into() {
        zoo.rt.tick_world(zoo.world, 0.1)?;
    }
    assert_eq!(zoo.rt[find(&zoo.rt, zoo.world, "Chest")].transform.translation.x, 5.0);
    zoo.run(scout, "leave")?;
    zoo.rt.tick_world(zoo.world, 0.1)?;
    assert_eq!(zoo.rt[find(&zoo.rt, zoo.world, "Chest")].transform.translation.x, 0.0);
    take_log();
    zoo.run(scout, "points")?;
    assert_eq!(take_log(), ["5"]);
    Ok(())
}

#[test]
fn a_script_tests_tags_and_a_misspelt_one_is_an_error() -> Result<()> {
    GameplayTag::declare("Mood.Angry")?;
    let script = r#"extends Critter; var moods: GameplayTags = (Mood.Angry);
        fn go() { this.note(`${has_gameplay_tag(this.moods, "Mood")}`); }
        fn slip() { this.moods = ["Mood.Angyr"]; }"#;
    let mut zoo = Zoo::new(&[("Moody", script)]);
    let moody = zoo.spawn("Moody")?;
    zoo.run(moody, "go")?;
    assert_eq!(take_log(), ["true"]);
    assert_fails_at(zoo.run(moody, "slip"), "Moody", 3, "`Mood.Angry`");
    Ok(())
}

#[test]
fn a_sequence_waits_while_a_typo_hides_its_function() -> Result<()> {
    let mut zoo = Zoo::new(&[("Herald", HERALD)]);
    zoo.spawn("Herald")?;
    let typo = HERALD.replace("announce", "anounce");
    for (source, expected) in [(HERALD, &["one"][..]), (&typo, &[]), (HERALD, &["two"])] {
        zoo.write("Herald", source);
        assert!(zoo.rt.reload_blueprints()?.errors.is_empty());
        (0..2).try_for_each(|_| {
            zoo.rt.tick_world(zoo.world, if source == typo { 1.0 } else { 0.3 })
        })?;
        assert_eq!(take_log(), expected);
        let saved = snapshot(&mut zoo.rt);
        zoo.rt.load_game_from_bytes(&saved, LoadOptions::new())?;
    }
    Ok(())
}

#[test]
fn a_saved_sequence_finds_its_wait_after_steps_are_added_or_removed() -> Result<()> {
    const PAY: &str = r#"this.note("pay");"#;
    const END: &str = r#"wait_until(this.vigour == 0.0); this.note("end");"#;
    let source = |start: &str| format!("extends Critter; sequence quest {{ {start} {END} }}");
    let hi = r#"this.note("hi"); wait(5.0);"#;
    for (old, new, expected) in [
        (PAY.into(), format!(r#"label("start"); {PAY}"#), "end"),
        (format!(r#"label("start"); {PAY}"#), PAY.into(), "end"),
        (format!("wait(5.0); {PAY}"), PAY.into(), "pay end"),
        (format!("wait(0.1); {hi} {PAY}"), format!("{hi} {PAY}"), "pay end"),
        (format!("{PAY} wait(5.0);"), format!("wait(1.0); {PAY} wait(5.0);"), "end"),
    ] {
        let mut zoo = Zoo::new(&[("Hero", &source(&old))]);
        let hero = zoo.spawn("Hero")?;
        zoo.run(hero, "quest")?;
        (0..4).try_for_each(|_| zoo.rt.tick_world(zoo.world, 0.5))?;
        let saved = snapshot(&mut zoo.rt);
        zoo.write("Hero", &source(&new));
        let mut rt = mounted(&zoo.content);
        rt.load_game_from_bytes(&saved, LoadOptions::new())?;
        let world = rt.resume_world()?;
        let hero = rt.actors::<Critter>(world)[0];
        rt[hero].vigour = 0.0;
        take_log();
        (0..20).try_for_each(|_| rt.tick_world(world, 0.5))?;
        assert_eq!(take_log().join(" "), expected, "{old} became {new}");
    }
    Ok(())
}
