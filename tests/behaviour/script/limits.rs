//! What scripts cannot reach, and how a runaway one ends.

use crate::script::support::*;
use std::time::Duration;

#[test]
fn scripts_reach_only_what_is_marked() {
    for (code, cause) in [
        ("this.secret", "neither"),
        ("let me = this; me.secret = 1;", "neither"),
        ("this.legs = 6;", "blueprint_read_only"),
        ("let me = this; me.tell_secret()", "blueprint_callable"),
        ("this.parent().tell_secret()", "blueprint_callable"),
        ("this.set_timer(1, \"tell_secret\")", "blueprint_callable"),
        ("this.on_cry.bind(this, \"tell_secret\")", "blueprint_callable"),
        ("this.spawn_actor(\"Tower\")", "blueprintable"),
        ("this.vigour = \"much\";", "f32"),
        ("import \"other\" as other;", "import"),
        ("eval(\"1\")", "eval"),
        ("sleep(100)", "timer"),
        ("let text = \"x\"; text.pad(10, \"\");", "empty"),
        ("let x = 1; [1].map(|y| x + y)", "capture"),
    ] {
        assert_fails_at(trial(code), "Trial", 3, cause);
    }
    for (text, cause) in [
        ("extends Tower;", "blueprintable"),
        (
            "extends Critter; var all: Obj<Critter> = /Script/behaviour.Default__Critter; fn begin_play() { this.all.vigour = 1.0; }",
            "only read",
        ),
        ("extends Critter; default secret = 1;", "cannot be set"),
        ("extends Critter; fn tell_secret() { 1 }", "blueprint_callable"),
    ] {
        assert_fails_at(Zoo::new(&[("Bad", text)]).spawn("Bad"), "Bad", 1, cause);
    }
}

#[test]
fn a_runaway_script_is_an_error_and_the_game_goes_on() -> Result<()> {
    for (code, cause) in [
        ("loop {}", "operations"),
        ("loop { try { this.spin(); } catch {} }", "operations"),
        ("loop { this.spawn_actor(\"Critter\"); }", "operations"),
        ("[1, 2].sort(|a, b| { loop {} });", "operations"),
        ("try { this.hoard_all() } catch {}", "too large"),
        ("let text = \"x\"; text.pad(99999, 'x'); text.replace(\"x\", text);", "too large"),
        (
            "let key = \"x\"; key.pad(99999, 'x'); let map = #{}; map[key] = 1; let all = []; all.pad(400, map);",
            "too large",
        ),
        ("this.tick_again();", "deep"),
        ("down(0);", "deep"),
        ("let text = \"x\"; loop { text += text; }", "too large"),
        ("let all = [0]; loop { all += all; }", "too large"),
        ("let all = []; all.pad(2000000000, 0);", "too large"),
        ("let all = []; loop { all = [take(all)]; }", "too large"),
    ] {
        let helpers = "fn hoard_all() { let all = []; loop { all.push(1) } } fn spin() { loop {} } fn tick_again() { this.tick_again() } private fn down(n) { down(n + 1) }";
        let steady = "extends Critter; fn tick(delta) { this.vigour += 1; }";
        let mut zoo = Zoo::new(&[
            ("Wild", &format!("extends Critter;\nfn tick(delta) {{ {code} }} {helpers}")),
            ("Steady", steady),
        ]);
        let settings = zoo.settings();
        (settings.max_operations, settings.max_elements, settings.max_time) =
            (50_000, 1000, Duration::MAX);
        let (_, steady) = (zoo.spawn("Wild")?, zoo.spawn("Steady")?);
        for _ in 0..2 {
            let frame = zoo.rt.tick_world(zoo.world, 0.1);
            assert_eq!(
                frame.as_ref().unwrap_err().kind(),
                ErrorKind::LimitExceeded,
                "{code}: {frame:?}"
            );
            assert_fails_at(frame, "Wild", 2, cause);
        }
        assert_eq!(zoo.rt[steady].vigour, 12.0);
    }
    Ok(())
}

#[test]
fn time_and_memory_have_limits_of_their_own() -> Result<()> {
    let text = r#"extends Critter; var text: String;
        fn spin() { loop {} }
        fn hog() { let text = "x"; text.pad(200000, "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"); for n in 0..2000 { let other = this.spawn_actor("/Game/Hog"); other.text = text; } }"#;
    let mut zoo = Zoo::new(&[("Hog", text)]);
    let hog = zoo.spawn("Hog")?;
    let settings = zoo.settings();
    (settings.max_operations, settings.max_memory, settings.max_time) =
        (u64::MAX, 8 << 20, Duration::MAX);
    assert_fails_at(zoo.run(hog, "hog"), "Hog", 3, "memory");
    zoo.settings().max_time = Duration::from_millis(1);
    assert_fails_at(zoo.run(hog, "spin"), "Hog", 2, "1ms");
    Ok(())
}

#[test]
fn only_a_scripts_own_memory_counts() -> Result<()> {
    #[derive(UClass)]
    #[uclass(blueprintable)]
    struct Glutton {
        #[uclass(base)]
        base: Critter,
        belly: Vec<u8>,
    }

    #[umethods]
    impl Glutton {
        #[ufunction(blueprint_callable)]
        fn let_others_allocate(&mut self) {
            self.belly = std::thread::spawn(|| vec![1; 32 << 20]).join().unwrap();
        }
    }

    let text = r#"extends Glutton; var text: String;
        fn calm() { let text = "x"; text.pad(200000, "x"); for n in 0..200 { this.text = text + n; if n == 100 { this.let_others_allocate(); } } }
        fn hoard() { fill(0); }
        private fn fill(depth) { let a = []; a.pad(9000, 1); let b = a; let c = a; for n in 0..3000 { a[0] = n; } if depth < 30 { fill(depth + 1); } }"#;
    let mut zoo = Zoo::new(&[("Hog", text)]);
    let hog = zoo.spawn("Hog")?;
    let settings = zoo.settings();
    (settings.max_memory, settings.max_time) = (2 << 20, Duration::MAX);
    zoo.run(hog, "calm")?;
    assert_fails(zoo.run(hog, "hoard"), ErrorKind::LimitExceeded, &["memory"]);
    Ok(())
}
