//! The real widgets, clicked and typed into.

use crate::classes::*;
use crate::session::Session;
use egui_kittest::kittest::{NodeT, Queryable};
use uobject::editor::egui::{self, Key, Modifiers};
use uobject::editor::{Details, Editor};

#[test]
fn type_drag_undo_save_and_reload() -> Result<()> {
    let content = MemoryFolder::new();
    let (rt, [ada, _]) = camp(&content);
    let mut session = Session::on(rt, &[ada]);
    assert!(
        session.has("Stats")
            && !session.has("secret")
            && !session.has("wage")
            && !session.has("Reset health")
    );
    assert!(
        ["altitude", "edits"].iter().all(|name| session
            .0
            .get_by_label(name)
            .accesskit_node()
            .is_disabled())
    );

    session
        .enter("health", "900")
        .enter("motto", "Onward")
        .click("can_fly")
        .enter("altitude", "12")
        .enter("blade.edge", "2.5");
    session.drag("spot.x", |_, start| start + egui::vec2(50.0, 0.0));
    let rt = session.rt();
    assert_eq!((rt[ada].health, rt[ada].motto.as_str(), rt[ada].altitude), (500.0, "Onward", 12));
    assert!(rt[ada].spot.x > 2.0);
    assert_eq!(rt.undo_labels().count(), 6);

    session.press(Modifiers::COMMAND, Key::Z).click("Undo").click("Redo").click("Reset health");
    assert!(session.has("1 unsaved") && !session.has("Reset health"));
    session.press(Modifiers::COMMAND, Key::S);
    assert!(!session.has("1 unsaved"));

    let mut session = Session::on(mounted(&content), &[]);
    session.click("Open /Game/Camp");
    assert_eq!(session.0.get_by_label("motto").value().as_deref(), Some("Onward"));
    let ada = session.0.state().0.selection()[0];
    let rt = session.rt();
    assert_eq!(
        ["health", "spot.x", "blade.edge"].map(|path| rt.export_text(ada, path).unwrap()),
        ["100.0", "0.0", "2.5"]
    );
    Ok(())
}

#[test]
fn containers_variants_pickers_and_buttons() {
    let (mut rt, [ada, bors]) = camp(&MemoryFolder::new());
    asset::<Blade>(&mut rt, "/Game/Camp", "Spare");
    let mut session = Session::on(rt, &[ada]);
    session
        .click("Add to pouches")
        .click("pouches[0].is_full")
        .enter("pouches[0].coins", "4")
        .click("Add to pouches")
        .click("Add to pouches");
    session.click("Move pouches[0] down").click("Remove pouches[2]").click("Collapse pouches");
    assert_eq!(
        session.rt()[ada].pouches.iter().map(|pouch| pouch.coins).collect::<Vec<_>>(),
        [0, 4]
    );

    session.click("stance").click("Ranged").enter("stance.reach", "8").click("rival");
    assert!(!session.has("/Game/Camp.Spare"));
    session.click("/Game/Camp.Bors").click("New key of squires").click("/Game/Camp.Bors");
    session.write("New key of debts", "Inn").click("Add to debts").enter("debts[\"Inn\"]", "-3");
    session.write("New key of debts", "Inn").click("Add to debts");
    assert!(session.says("has that key already"));
    session.click("Heal Fully");
    let knight = &session.rt()[ada];
    assert_eq!(
        (&knight.stance, knight.rival, &knight.squires[..]),
        (&Stance::Ranged { reach: 8.0 }, Some(bors), &[bors][..])
    );
    assert_eq!((knight.debts["Inn"], knight.health), (-3, 500.0));

    session
        .click("Remove debts[\"Inn\"]")
        .click("Undo")
        .click("Undo")
        .write("Search properties", "edge");
    assert!(session.has("blade.edge") && !session.has("health"));
    assert_eq!((session.rt()[ada].health, session.rt()[ada].debts.len()), (100.0, 1));
    session.enter("Search properties", "rival").click("Go to rival");
    assert!(session.click("Show References").has("Show /Game/Camp.Ada"));
    assert_eq!(session.0.state().0.selection(), [bors.erase()]);
}

#[test]
fn every_other_type_has_a_control() {
    let content = MemoryFolder::new();
    drop(camp(&content));
    let mut rt = mounted(&content);
    let (curio, scout) = (
        asset::<Curio>(&mut rt, "/Game/Shelf", "Curio"),
        asset::<Knight>(&mut rt, "/Game/Shelf", "Scout"),
    );
    let details = Details::new().with_widget(|ui, meters: &mut Meters| {
        meters.0 += f64::from(ui.button("One more").clicked())
    });
    let mut session = Session::with(Editor::new().with_details(details), rt, &[curio.erase()]);
    session
        .enter("seed", "18446744073709551615")
        .enter("title", "Orb")
        .enter("wait", "1.5")
        .click("Set limit")
        .enter("limit", "-4");
    session
        .click("damage")
        .click("ICE")
        .press(Modifiers::NONE, Key::Escape)
        .write("New key of names", "Old")
        .click("Add to names");
    session
        .click("any")
        .write("Search choices", "Pouch")
        .click("Pouch")
        .click("any.is_full")
        .enter("address", "10.0.0.7");
    session
        .click("soft")
        .click("/Game/Camp.Bors")
        .click("lazy")
        .click("/Game/Shelf.Scout")
        .click("kind")
        .click("Boss");
    session
        .click("part")
        .click("New Blade")
        .enter("part.edge", "1")
        .click("One more")
        .enter("Degrees about Z", "90");
    let rt = session.rt();
    let own = &rt[curio];
    assert_eq!(
        (own.seed, &own.title, own.wait.as_millis(), own.limit),
        (u64::MAX, &Text::new("Game", "Title", "Orb"), 1500, Some(-4))
    );
    assert_eq!(
        (own.damage, own.names.len(), own.address.octets(), own.meters.0),
        (Damage::ICE, 1, [10, 0, 0, 7], 1.0)
    );
    assert_eq!(
        (own.soft.path(), own.lazy.get(rt), own.kind.path()),
        ("/Game/Camp.Bors", Some(scout), "/Script/Test.Boss")
    );
    assert!(
        own.any.get::<Pouch>().unwrap().is_full && (own.turn * Vec3::X).abs_diff_eq(Vec3::Y, 1e-5)
    );
    assert!(
        rt[own.part.unwrap()].edge == 1.0
            && rt.is_inside(own.part.unwrap(), curio)
            && rt.find_package("/Game/Camp").is_none()
    );
}

#[test]
fn several_objects_and_class_defaults() {
    let (mut rt, [ada, bors]) = camp(&MemoryFolder::new());
    (rt[ada].spot.y, rt[bors].badge) = (7.0, 3);
    let mut session = Session::on(rt, &[ada]);
    session.0.get_by_label("Select /Game/Camp.Bors").click_modifiers(Modifiers::COMMAND);
    assert!(session.settle().has("2 objects"));
    session.enter("spot.x", "2").enter("badge", "0").enter("blade.edge", "3");
    let rt = session.rt();
    assert_eq!(
        (rt[ada].spot, rt[bors].spot, rt[bors].badge),
        (Vec3::new(2.0, 7.0, 0.0), Vec3::new(2.0, 0.0, 0.0), 0)
    );
    assert_eq!((rt[rt[bors].blade.unwrap()].edge, rt.undo_labels().count()), (3.0, 3));

    session
        .click("Show Classes")
        .write("Search classes", "knig")
        .click("Defaults of Knight")
        .enter("spot.y", "1");
    assert!(session.has("wage") && !session.has("badge"));
    assert_eq!((session.rt()[ada].spot.y, session.rt()[bors].spot.y), (7.0, 1.0));
}

#[test]
fn objects_are_created_renamed_moved_and_deleted_and_closing_asks() {
    let content = MemoryFolder::new();
    let (rt, [ada, bors]) = camp(&content);
    let mut session = Session::on(rt, &[ada]);
    session
        .click("New…")
        .write("Inside of the new object", "/Game/Keep")
        .write("Name of the new object", "a b")
        .click("Create");
    assert!(session.says("may not hold ' '"));
    session
        .enter("Name of the new object", "Cai")
        .press(Modifiers::NONE, Key::F2)
        .enter("New name", "Kay")
        .click("Duplicate");
    session.drag("Select /Game/Camp.Bors", |session, _| {
        session.0.get_by_label("Select /Game/Keep").rect().center()
    });
    session.click("Select /Game/Camp.Ada").press(Modifiers::NONE, Key::Delete);
    let paths = |rt: &mut Runtime| {
        rt.iter::<Knight>().map(|knight| rt.path_name(knight.0).unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(paths(session.rt()), ["/Game/Keep.Bors", "/Game/Keep.Kay", "/Game/Keep.Kay_1"]);

    session
        .enter("Console", "undo")
        .write("Console", "set Bors mot")
        .press(Modifiers::NONE, Key::Tab);
    session.0.event(egui::Event::Text(" Aye".into()));
    session.settle().press(Modifiers::NONE, Key::Enter).press(Modifiers::NONE, Key::ArrowUp);
    assert_eq!(session.0.get_by_label("Console").value().as_deref(), Some("set Bors motto Aye"));
    assert!(
        session.has("motto = \"Aye\"")
            && session.click("Show Memory").click("Collect").says("up to")
            && session.rt().is_valid(ada)
            && session.rt()[bors].motto == "Aye"
    );

    session.click("Quit").click("Cancel").click("Quit");
    assert!(content.get("Keep").is_none() && !session.0.state().0.is_closed());
    session.0.get_by_label("Save and quit").click();
    session.0.step();
    assert!(content.get("Keep").is_some() && session.0.state().0.is_closed());
}

#[test]
fn only_the_rows_in_view_are_drawn() {
    let (mut rt, [ada, _]) = camp(&MemoryFolder::new());
    let last = (0..20_000)
        .map(|number| asset::<Blade>(&mut rt, "/Game/Camp", &format!("Blade_{number}")))
        .last()
        .unwrap();
    rt[ada].pouches.resize(100_000, Pouch::default());
    let mut session = Session::on(rt, &[ada]);
    session.click("Expand pouches").click("Expand pouches[2]");
    assert!(session.has("pouches[2].coins") && session.0.query_all_by(|_| true).count() < 1500);
    session.0.hover_at(session.0.get_by_label("Expand pouches[3]").rect().center());
    let (delta, phase) = (egui::vec2(0.0, -3e6), egui::TouchPhase::Move);
    session.0.event(egui::Event::MouseWheel {
        unit: egui::MouseWheelUnit::Point,
        delta,
        phase,
        modifiers: Modifiers::NONE,
    });
    session.settle().settle().click("Remove pouches[99999]");
    assert_eq!(session.rt()[ada].pouches.len(), 99_999);
    session.0.state_mut().0.select([last]);
    assert!(
        session.settle().has("Select /Game/Camp.Blade_19999")
            && !session.has("Select /Game/Camp.Ada")
    );
}

#[test]
fn passing_through_a_number_changes_nothing() {
    let (mut rt, [ada, _]) = camp(&MemoryFolder::new());
    let curio = asset::<Curio>(&mut rt, "/Game/Camp", "Curio");
    (rt[ada].health, rt[curio].turn) = (900.0, Quat::from_rotation_x(0.123_456));
    let mut session = Session::on(rt, &[ada]);
    session.click("health").press(Modifiers::NONE, Key::Tab);
    session.0.state_mut().0.select([curio]);
    session.settle().click("Degrees about X").press(Modifiers::NONE, Key::Tab);
    assert_eq!(session.rt().undo_labels().next(), None);
    session.enter("Degrees about Y", "30");
    assert_eq!(session.rt().undo_labels().next(), Some("Edit turn"));
}

#[test]
fn the_visible_specifiers_show_a_value_only_where_they_say() {
    #[derive(UClass)]
    struct Plaque {
        #[uproperty(visible_defaults_only)]
        maker: u8,
        #[uproperty(visible_instance_only, meta(display_name = "Cast number"))]
        serial: u8,
    }
    for is_default in [false, true] {
        let mut rt = runtime();
        let plaque =
            if is_default { rt.default_object::<Plaque>() } else { rt.new_object().unwrap() };
        assert!(["maker", "serial"].iter().all(|path| rt.require_editable(plaque, path).is_err()));
        let session = Session::with(Editor::new(), rt, &[plaque.erase()]);
        assert_eq!((session.has("Maker"), session.has("Cast number")), (is_default, !is_default));
    }
}

#[test]
fn a_gameplay_tag_is_picked_from_those_that_are_declared() {
    gameplay_tags!(_EMBER = "Harm.Fire.Ember";);
    #[derive(UClass)]
    struct Hazard {
        #[uproperty(edit_anywhere)]
        kind: GameplayTag,
    }

    let mut rt = runtime();
    let hazard = asset::<Hazard>(&mut rt, "/Game/Traps", "Pit");
    let mut session = Session::with(Editor::new(), rt, &[hazard.erase()]);
    session.click("kind").click("Harm.Fire.Ember");
    assert_eq!(session.rt()[hazard].kind.name(), "Harm.Fire.Ember");
    session.rt().undo().unwrap();
    assert!(session.rt()[hazard].kind.is_none());
}
