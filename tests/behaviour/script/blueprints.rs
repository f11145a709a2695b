//! What a Blueprint declares, and what its scripts can do.

use crate::script::support::*;

const WASP: &str = "
/// It stings.
extends Critter;
implements Startled;

/// How cross it is.
#[edit_anywhere, save_game, category = \"Mood\"]
var temper: f32 = 1.5;
var friend: Obj<Critter>;
component tail: Sting;
default vigour = 30;
default tail.venom = 7;

fn bite(anger) { this.parent().bite(anger) + this.temper }
fn startle(loudness) { this.temper += loudness; this.temper > 3.0 }
";

#[test]
fn a_blueprint_adds_variables_components_defaults_and_interfaces() -> Result<()> {
    let mut zoo = Zoo::new(&[
        ("Wasp", WASP),
        ("Queen", "extends /Game/Wasp; default temper = 4; default tail.venom = 9;"),
    ]);
    let (wasp, queen) = (zoo.spawn("Wasp")?, zoo.spawn("Queen")?);
    let values = |critter| {
        ["vigour", "temper", "tail.venom"]
            .map(|path| zoo.text(critter, path).parse::<f32>().unwrap())
    };
    assert_eq!((values(wasp), values(queen)), ([30.0, 1.5, 7.0], [30.0, 4.0, 9.0]));
    let rt = &mut zoo.rt;
    assert_eq!(rt.class_of(queen)?.path().as_str(), "/Game/Queen.Queen_C");
    assert_eq!(rt[queen].components().len(), 1);
    assert_eq!((wasp.bite(1.0, rt)?, queen.bite(1.0, rt)?), (3.5, 6.0));
    let startled = rt.try_cast::<dyn Startled>(wasp)?;
    assert_eq!((startled.startle(1.0, rt)?, startled.startle(1.0, rt)?), (false, true));
    Ok(())
}

#[test]
fn calls_nest_both_ways_through_every_parent() -> Result<()> {
    let queen = "extends /Game/Wasp;
        fn bite(anger) { this.parent().bite(tenfold(anger)) }
        private fn tenfold(x) { x * 10 }
        fn rage(bonus: i32) -> f32 { this.bite_twice() + bonus }";
    let mut zoo =
        Zoo::new(&[("Wasp", WASP), ("Queen", queen), ("Empress", "extends /Game/Queen;")]);
    let empress = zoo.spawn("Empress")?;
    assert_eq!(zoo.rt.call_by_name(empress, "rage", &[100.into()])?, 163.0_f32.into());
    Ok(())
}

#[test]
fn scripts_read_and_write_nested_properties() -> Result<()> {
    let (zoo, critter) = trial(
        r#"this.den.y = this.legs - 1; this.hoard.push(#{ item: "nut", count: 2 }); this.hoard[0].count += 5;
        this.transform.translation += vec3(1, 2, 3); this.transform.translation.x *= 4;
        this.order = #{ Patrol: #{ points: [[1, 2]], looped: true } };
        this.rival = this.spawn_actor("Critter"); this.rival.den.x = 8; this.rival.vigour -= 1;"#,
    )?;
    let own = &zoo.rt[critter];
    assert_eq!(
        (own.den.y, own.hoard[0].count, own.transform.translation),
        (3.0, 7, Vec3::new(4.0, 2.0, 3.0))
    );
    assert_eq!(own.order, Order::Patrol { points: vec![(1, 2)], looped: true });
    let rival = &zoo.rt[own.rival.unwrap()];
    assert_eq!((rival.den.x, rival.vigour), (8.0, 9.0));
    Ok(())
}

#[test]
fn a_call_through_a_property_may_change_that_property() -> Result<()> {
    let text = r#"extends Critter;
        fn go() { this.rival = this.spawn_actor("/Game/Shy"); this.rival.rival = this; this.rival.leave(); }
        fn leave() { this.rival.rival = (); }"#;
    let mut zoo = Zoo::new(&[("Shy", text)]);
    let shy = zoo.spawn("Shy")?;
    zoo.run(shy, "go")?;
    assert_eq!(zoo.rt[shy].rival, None);
    Ok(())
}

#[test]
fn hooks_run_for_each_blueprint_in_the_chain() -> Result<()> {
    let hooks = |parent: &str, own: &str| {
        let all = ["construction_script()", "begin_play()", "tick(delta)", "end_play(reason)"];
        let all = all.map(|hook| format!("fn {hook} {{ this.note(\"{own}.{hook}\"); }}"));
        format!("extends {parent}; {}", all.concat())
    };
    let mut zoo = Zoo::new(&[("A", &hooks("Critter", "A")), ("B", &hooks("/Game/A", "B"))]);
    let critter = zoo.spawn("B")?;
    zoo.rt.tick_world(zoo.world, 0.5)?;
    zoo.rt.destroy_actor(critter)?;
    let expected = "A.construction_script() B.construction_script() A.begin_play() B.begin_play() \
        A.tick(delta) B.tick(delta) B.end_play(reason) A.end_play(reason)";
    assert_eq!(take_log().join(" "), expected);
    Ok(())
}

#[test]
fn scripts_bind_and_broadcast_delegates_and_set_timers() -> Result<()> {
    let text = r#"extends Critter;
        var on_word: DynamicMulticast<fn(String)>;
        fn begin_play() { this.on_cry.bind(this, "hear"); this.on_word.bind(this, "note"); this.set_timer(1, "cry"); }
        fn hear(volume: f32) { this.on_word.broadcast(`heard ${volume}`); }
        fn cry() { this.on_cry.broadcast(2); this.on_cry.unbind(this, "hear"); this.on_cry.broadcast(3); }"#;
    let mut zoo = Zoo::new(&[("Crier", text)]);
    let crier = zoo.spawn("Crier")?;
    zoo.rt.broadcast(crier, |critter| &mut critter.on_cry, (1.0,))?;
    zoo.rt.tick_world(zoo.world, 1.5)?;
    assert_eq!(take_log(), ["heard 1.0", "heard 2.0"]);
    Ok(())
}

#[test]
fn variables_are_traced_and_a_destroyed_object_is_an_error() -> Result<()> {
    let text = "extends Critter;\nvar kept: Vec<Obj>;\nfn go() {\nlet other = this.spawn_actor(\"Critter\"); other.destroy();\nother.vigour\n}
        fn ask() { this.rival.vigour }";
    let mut zoo = Zoo::new(&[("Keeper", text)]);
    let (keeper, node, loose) =
        (zoo.spawn("Keeper")?, zoo.rt.new_object::<Node>()?, zoo.rt.new_object::<Node>()?);
    zoo.rt.set_property(keeper, "kept", vec![node.erase()])?;
    zoo.rt.collect_garbage()?;
    assert_eq!((zoo.rt.is_valid(node), zoo.rt.is_valid(loose)), (true, false));
    assert_fails_at(zoo.run(keeper, "go"), "Keeper", 5, "has been destroyed");
    assert_fails_at(zoo.run(keeper, "ask"), "Keeper", 7, "is_valid");
    Ok(())
}

#[test]
fn a_placed_instance_saves_against_the_blueprints_defaults() -> Result<()> {
    for encoding in ENCODINGS {
        let mut zoo = Zoo::new(&[("Wasp", WASP)]);
        let wasp = zoo.spawn("Wasp")?;
        zoo.rt.set_property(wasp, "temper", 8.0_f32)?;
        save_as(&mut zoo.rt, "/Game/Map", encoding);
        zoo.write("Wasp", &WASP.replace("30", "40").replace("1.5", "2.5").replace("= 7", "= 5"));
        let mut rt = mounted(&zoo.content);
        let world = rt.load_world("/Game/Map")?;
        let wasp = rt.actors::<Critter>(world)[0];
        assert_eq!(
            (rt[wasp].vigour, rt.get_property(wasp, "tail.venom")?, wasp.bite(0.0, &mut rt)?),
            (40.0, 5, 8.0)
        );
    }
    Ok(())
}

#[test]
fn a_mistake_is_reported_with_its_file_and_line() {
    for (mistake, cause) in [
        ("var a: f33;", "f33"),
        ("var a: u8 = 300;", "300"),
        ("var a: f32", "expected `;`"),
        ("var vigour: f32;", "already"),
        ("#[edit_anywere] var a: f32;", "edit_anywhere"),
        ("default vigor = 1;", "vigour"),
        ("component a: Lamp;", "blueprintable"),
        ("implements Sting;", "not an interface"),
        ("component a: Critter;", "spawn it"),
        ("fn call() {}", "Rhai's own"),
        ("private fn a() {} fn b() { this.rival.a() }", "private"),
        ("fn a() { this.parent().a() }", "no parent"),
        ("#[replicated_using = note] var a: f32;", "old: f32"),
        ("#[edit_anywhere, visible_anywhere] var a: f32;", "conflicts"),
        ("#[blueprint_read_only, blueprint_read_write] var a: f32;", "conflicts"),
        ("#[transient, save_game] var a: f32;", "at most one"),
        ("#[owner_only, skip_owner] var a: f32;", "no client"),
        ("#[quantize = 0.1] var a: f32;", "not `replicated`"),
        ("#[replicated, quantize = 0] var a: f32;", "above zero"),
        ("#[replicated, quantize = fine] var a: f32;", "quantize = 0.01"),
        ("#[edit_condition = \"legs > 2\"] var a: f32;", "guards nothing"),
        ("#[clamp(min = 1)] var a: String;", "for numbers"),
        ("#[clamp(min = 2, max = 1)] var a: f32;", "swap"),
        ("#[reliable, exec] fn a() {}", "is one of"),
        ("#[unreliable] fn a() {}", "is one of"),
        ("#[server, client] fn a() {}", "is one of"),
        ("#[server, reliable, unreliable] fn a() {}", "conflicts"),
        ("#[server] fn a() -> u8 { 1 }", "returns nothing"),
        ("#[client, validate = b] fn a() {} fn b() -> bool { true }", "only a `server`"),
        ("#[server, validate = b] fn a(n: u8) {} fn b() -> bool { true }", "fn b(n: u8) -> bool"),
        ("#[server, validate = tell_secret] fn a() {}", "blueprint_callable"),
        ("#[call_in_editor] fn a(n: u8) {}", "no arguments"),
        ("#[exec] fn tick(delta) {}", "a hook takes no"),
        ("#[exec] fn bite(depth) {}", "takes no others"),
        ("fn bite() {}", "signature"),
        ("fn tick() {}", "delta"),
        ("fn a() { let = 1; }", "variable"),
        ("fn a() { this.vigor }", "vigour"),
        ("fn a() {", "never closed"),
        ("extends Actor;", "one parent"),
    ] {
        assert_fails_at(
            Zoo::new(&[("Bad", &format!("extends Critter;\n\n{mistake}\n"))]).spawn("Bad"),
            "Bad",
            3,
            cause,
        );
    }
}

#[test]
fn cycles_and_missing_parents_are_named() {
    let mut zoo = Zoo::new(&[
        ("A", "extends /Game/B;"),
        ("B", "\nextends /Game/A;"),
        ("C", "extends /Game/Nobody;"),
    ]);
    assert_fails_at(zoo.spawn("A"), "B", 2, "/Game/A -> /Game/B -> /Game/A");
    assert_fails_at(zoo.spawn("C"), "C", 1, "/Game/Nobody");
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() -> Result<()> {
    let windows = format!("\u{feff}{}", WASP.replace('\n', "\r\n"));
    let wide: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [windows.into_bytes(), wide, WASP.replace("extends", "Extends").into_bytes()] {
        let mut zoo = Zoo::new(&[]);
        zoo.content.insert("Wasp.ubp", bytes);
        assert_eq!(zoo.spawn("Wasp")?.bite(1.0, &mut zoo.rt)?, 3.5);
    }
    Ok(())
}

#[test]
fn the_listing_has_what_is_marked_with_its_docs() -> Result<()> {
    let mut zoo = Zoo::new(&[("Wasp", WASP)]);
    let class = zoo.rt.load_class("/Game/Wasp")?;
    let listing = zoo.rt.script_api(class);
    assert_mentions(
        &listing,
        &[
            "/// It stings.",
            "/// How cross it is.\nvar temper: f32",
            "/// How hard it bites.\nfn bite(",
            "read only",
            "fn tick(delta",
            "fn spawn_actor(",
        ],
    );
    assert!(!listing.contains("secret"), "{listing}");
    Ok(())
}

#[test]
fn a_copied_text_keeps_its_key_and_a_changed_one_does_not() -> Result<()> {
    let text = r#"extends Critter; var title: Text; var copy: Text; var list: Vec<Text>; var changed: Text;
        fn same(text: Text) -> Text { text }
        fn go() { let own = this.title; this.copy = this.same(own); this.list.push(own); this.list.push("b"); own += "!"; this.changed = own; }"#;
    let mut zoo = Zoo::new(&[("Sign", text)]);
    let (sign, title) = (zoo.spawn("Sign")?, Text::new("Menu", "Start", "Go"));
    zoo.rt.set_property(sign, "title", title.clone())?;
    zoo.run(sign, "go")?;
    let texts =
        ["copy", "list[0]", "changed"].map(|it| zoo.rt.get_property::<Text>(sign, it).unwrap());
    assert_eq!(texts, [title.clone(), title, Text::invariant("Go!")]);
    Ok(())
}

#[test]
fn a_near_miss_of_a_hook_and_a_ninth_parameter_are_errors() {
    let nine = (0..9).map(|it| format!("p{it}: i32, ")).collect::<String>();
    let cases = [
        ("begin_paly()", "`begin_play`"),
        ("on_begin_play()", "`begin_play`"),
        ("tik(delta: f32)", "`tick`"),
        (&format!("many({nine})"), "8"),
    ];
    for (head, advice) in cases {
        let mut zoo = Zoo::new(&[("Slip", &format!("extends Critter;\nfn {head} {{}}"))]);
        assert_fails_at(zoo.spawn("Slip"), "Slip", 2, advice);
    }
}
