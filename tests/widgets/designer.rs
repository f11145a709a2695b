//! A level is built, played and recovered in the real widgets.

use crate::classes::*;
use crate::session::Session;
use egui_kittest::kittest::Queryable;
use std::sync::{Arc, Mutex};
use uobject::editor::Editor;
use uobject::editor::egui::{self, Key, Modifiers, PointerButton, Pos2, vec2};
use uobject::package::Document;

#[derive(UClass)]
#[uclass(blueprintable)]
struct Picket {
    #[uclass(base)]
    actor: Actor,
    #[uproperty(edit_anywhere, default = 2.0, meta(editor_shape = "radius"))]
    pace: f32,
    #[uproperty(edit_anywhere)]
    rank: u32,
}

#[umethods]
impl ActorHooks for Picket {
    fn tick(mut this: This<Self>, delta: f32) -> Result<()> {
        this.transform.translation.y += this.pace * delta;
        this.rank += 1;
        Ok(())
    }
}

const EAST: &str = "/Game/Yard.Yard:PersistentLevel.East";

fn yard() -> MemoryFolder {
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    let world = rt.create_world("/Game/Yard").unwrap();
    for (name, x) in [("East", 5.0), ("Middle", 0.0), ("West", -5.0)] {
        let own = rt.spawn_actor::<Picket>(world).name(name).at(Vec3::X * x).spawn().unwrap();
        rt[own].rank = (x + 5.0) as u32;
    }
    save_as(&mut rt, "/Game/Yard", Encoding::Text);
    content
}

fn change_file(content: &MemoryFolder, pace: f32) {
    let mut rt = mounted(content);
    let east = rt.load_object::<Picket>(EAST).unwrap();
    rt[east].pace = pace;
    save(&mut rt, "/Game/Yard");
}

impl Session {
    fn in_yard(content: &MemoryFolder) -> Self {
        let mut session = Self::with(Editor::new(), mounted(content), &[]);
        session.click("Open /Game/Yard");
        session
    }

    fn editor(&self) -> &Editor {
        &self.0.state().0
    }

    fn sentry(&mut self, name: &str) -> &Picket {
        let (world, rt) = (self.editor().world().unwrap(), self.rt());
        &rt[rt.find_inner::<Picket>(rt[world].persistent_level(), name).expect(name)]
    }

    fn selected(&self) -> String {
        let mut names: Vec<_> = self
            .editor()
            .selection()
            .iter()
            .map(|&it| self.0.state().1.name(it).unwrap().to_string())
            .collect();
        names.sort();
        names.join(" ")
    }

    fn at(&self, x: f32, y: f32) -> Pos2 {
        self.editor().camera().project(Vec3::new(x, y, 0.0)).unwrap()
    }

    fn stroke(&mut self, button: PointerButton, from: Pos2, to: Pos2) -> &mut Self {
        self.0.hover_at(from);
        self.0.event(egui::Event::PointerButton {
            pos: from,
            button,
            pressed: true,
            modifiers: Modifiers::NONE,
        });
        (1..=6)
            .filter(|_| from != to)
            .for_each(|step| self.0.hover_at(from.lerp(to, step as f32 / 6.0)));
        self.0.event(egui::Event::PointerButton {
            pos: to,
            button,
            pressed: false,
            modifiers: Modifiers::NONE,
        });
        self.settle()
    }

    fn click_at(&mut self, x: f32, y: f32) -> &mut Self {
        self.stroke(PointerButton::Primary, self.at(x, y), self.at(x, y))
    }

    /// A step of the harness is a quarter of a second.
    fn wait(&mut self, seconds: usize) -> &mut Self {
        self.0.run_steps(seconds * 4);
        self
    }

    fn steps(&mut self) -> Vec<String> {
        self.rt().undo_labels().map(Into::into).collect()
    }
}

#[test]
fn actors_are_selected_and_the_camera_is_steered() {
    let mut session = Session::in_yard(&yard());
    assert!(session.rt().unsaved_work().is_empty());
    for view in ["Perspective", "Top"] {
        assert_eq!(session.click(view).click_at(5.0, 0.0).selected(), "East");
        assert_eq!(session.click_at(2.0, -4.0).selected(), "");
        let area =
            egui::Rect::from_two_pos(session.at(-5.0, 0.0), session.at(0.0, 0.0)).expand(30.0);
        assert_eq!(
            session.stroke(PointerButton::Primary, area.min, area.max).selected(),
            "Middle West"
        );
    }
    let (before, middle) = (session.at(0.0, 0.0), session.editor().camera().rect().center());
    session.stroke(PointerButton::Middle, middle, middle + vec2(60.0, 0.0));
    assert!((session.at(0.0, 0.0) - before - vec2(60.0, 0.0)).length() < 11.0);
    session.click("Perspective").click(&format!("Select {EAST}")).press(Modifiers::NONE, Key::F);
    let eye = session.editor().camera().position();
    session.stroke(PointerButton::Secondary, middle, middle + vec2(90.0, 20.0));
    assert!(
        session.at(5.0, 0.0).distance(middle) < 1.0
            && session.editor().camera().position().distance(eye) > 1.0
    );

    assert_eq!(session.press(Modifiers::NONE, Key::ArrowDown).selected(), "Middle");
    assert_eq!(session.press(Modifiers::SHIFT, Key::ArrowDown).selected(), "Middle West");
    assert_eq!(session.press(Modifiers::NONE, Key::ArrowLeft).selected(), "PersistentLevel");
    assert!(!session.press(Modifiers::NONE, Key::ArrowLeft).has(&format!("Select {EAST}")));
    assert!(session.steps().is_empty());
}

#[test]
fn a_drag_of_the_gizmo_is_one_step_and_snaps() {
    let mut session = Session::in_yard(&yard());
    session.click("Top").click("Snap").click_at(5.0, 0.0);
    let (handle, unit) =
        (session.at(5.0, 0.0) + vec2(55.0, 0.0), session.at(1.0, 0.0) - session.at(0.0, 0.0));
    session.stroke(PointerButton::Primary, handle, handle - unit * 2.1 + vec2(0.0, 40.0));
    assert_eq!(
        (session.sentry("East").transform, session.steps()),
        (Transform::at(3.0, 0.0, 0.0), vec!["Move".into()])
    );

    let middle = session.press(Modifiers::NONE, Key::E).at(3.0, 0.0);
    session.stroke(PointerButton::Primary, middle + vec2(80.0, 0.0), middle + vec2(3.0, -80.0));
    assert!((session.sentry("East").transform.rotation * Vec3::X).abs_diff_eq(Vec3::Y, 1e-4));
    session.press(Modifiers::COMMAND, Key::Z).press(Modifiers::NONE, Key::R);
    session.stroke(PointerButton::Primary, middle + vec2(70.0, 0.0), middle + vec2(140.0, 0.0));
    assert_eq!(
        (session.sentry("East").transform.scale, session.steps()),
        (Vec3::new(2.0, 1.0, 1.0), vec!["Scale".into(), "Move".into()])
    );
    session.click("Show History").click("Go to the start");
    assert_eq!(session.sentry("East").transform, Transform::at(5.0, 0.0, 0.0));
}

#[test]
fn dragging_a_number_moves_each_object_by_the_same_amount() {
    let mut session = Session::in_yard(&yard());
    session.click(&format!("Select {EAST}")).press(Modifiers::SHIFT, Key::ArrowDown);
    session.drag("rank", |_, start| start + vec2(50.0, 0.0));
    let [east, middle] = ["East", "Middle"].map(|it| session.sentry(it).rank);
    assert!(east > 10 && east - middle == 5, "{east} {middle}");
    session.enter("rank", "3");
    assert_eq!(["East", "Middle"].map(|it| session.sentry(it).rank), [3, 3]);
}

#[test]
fn a_level_is_built_from_classes_prefabs_and_pasted_text() -> Result<()> {
    let content = yard();
    let mut session = Session::in_yard(&content);
    session.click_at(5.0, 0.0).click("Add component").click("SceneComponent");
    assert_eq!(session.selected(), "SceneComponent");
    session.click(&format!("Select {EAST}")).click("Make prefab…").enter("Package", "/Game/Yard");
    assert!(session.says("exists already"));
    session.enter("Package", "/Game/Guard").click("Save");
    session
        .click("File")
        .click("New level…")
        .enter("Package", "/Game/Maps/Field")
        .click("Top")
        .click("Snap");
    session.drag("Open /Game/Guard", |it, _| it.at(2.1, 3.0));
    let guard = session.selected();
    assert_eq!(
        (session.sentry(&guard).transform, session.sentry(&guard).rank),
        (Transform::at(2.0, 3.0, 0.0), 10)
    );
    session.enter("rank", "12").click("Apply to prefab");

    session.0.event(egui::Event::Copy);
    session.0.step();
    let copied = session.0.output().platform_output.commands.iter().find_map(|it| {
        if let egui::OutputCommand::CopyText(text) = it { Some(text.clone()) } else { None }
    });
    session
        .click("Show Classes")
        .write("Search classes", "picket")
        .drag("Defaults of Picket", |it, _| it.at(-1.0, 0.0));
    assert_eq!(session.steps()[0], "Place Picket");
    session.click("File").click("Save as…").enter("Package", "/Game/Maps/Meadow").click("Save");
    assert!(content.get("Maps/Field").is_none() && session.rt().unsaved_work().is_empty());
    session.0.get_by_label("Open /Game/Maps").click_secondary();
    session.settle().click("Rename or move…").enter("Package", "/Game/Levels");

    let mut other = Session::in_yard(&content);
    other.0.event(egui::Event::Paste(copied.unwrap()));
    let guard = other.settle().selected();
    assert!(guard.starts_with("Guard_"));
    assert_eq!([other.sentry(&guard).rank, other.sentry("East").rank], [12, 12]);
    assert_eq!(other.sentry(&guard).components().len(), 1);
    other.click("File").click("Open…").click("Package to open").click("/Game/Levels/Meadow");
    let world = other.editor().world().unwrap();
    assert_eq!(
        (other.rt().path_name(world)?.as_str(), other.rt().actors::<Picket>(world).len()),
        ("/Game/Levels/Meadow.Meadow", 2)
    );
    Ok(())
}

#[test]
fn a_blueprint_is_dragged_in_and_the_game_draws_its_own_shapes() {
    let (content, drawn) = (yard(), Arc::<Mutex<Vec<f32>>>::default());
    content.insert("Archer.ubp", *b"extends Picket; default pace = 9;");
    let widths = drawn.clone();
    let editor = Editor::new()
        .with_shapes(|sentry: &Picket, shapes| shapes.cuboid(Vec3::new(1.0, sentry.pace, 1.0)));
    let editor = editor
        .with_scene(move |_, camera, _, _| widths.lock().unwrap().push(camera.rect().width()));
    let mut session = Session::with(editor, mounted(&content), &[]);
    session
        .click("Open /Game/Yard")
        .click("Top")
        .drag("Open /Game/Archer", |it, _| it.at(2.5, 0.0));
    let archer = session.selected();
    assert!(archer.starts_with("Archer_C_"));
    assert_eq!(session.click_at(0.0, 4.0).selected(), "");
    assert_eq!(session.click_at(2.5, -4.0).selected(), archer);
    assert!(drawn.lock().unwrap().last().is_some_and(|&it| it > 100.0));
}

#[test]
fn play_leaves_the_level_as_it_was_and_a_tuned_value_can_be_kept() {
    let content = yard();
    let mut session = Session::in_yard(&content);
    session.click_at(5.0, 0.0).enter("pace", "3").click("Play");
    assert!(session.wait(1).sentry("East").transform.translation.y > 0.5);
    let ticks = session.click("Pause").sentry("East").rank;
    assert_eq!(session.wait(1).click("Step").sentry("East").rank, ticks + 1);
    session.enter("rank", "100").enter("pace", "7").click("Play").click("Save").wait(1);
    session
        .press(Modifiers::NONE, Key::ArrowDown)
        .press(Modifiers::NONE, Key::Delete)
        .click("Stop");
    session.click("East: pace = 7.0").click("Keep");
    let east = session.sentry("East");
    assert_eq!((east.transform, east.pace, east.rank), (Transform::at(5.0, 0.0, 0.0), 3.0, 100));
    assert_eq!(
        (session.sentry("Middle").rank, session.steps()),
        (5, vec!["Keep tuned values".into(), "Edit pace".into()])
    );
    assert_eq!(Session::in_yard(&content).sentry("East").rank, 10);
    assert!(session.click("Play").click("Stop").rt().find_package("/Play/Game/Yard").is_none());
}

#[test]
fn unsaved_work_is_offered_after_a_crash() {
    let content = yard();
    let mut session = Session::in_yard(&content);
    session.click_at(5.0, 0.0).enter("pace", "3").press(Modifiers::COMMAND, Key::D);
    let copy = session.selected();
    session.click("File").click("New level…").enter("Package", "/Game/Field").wait(32);
    drop(session);

    let mut session = Session::with(Editor::new(), mounted(&content), &[]);
    session.press(Modifiers::NONE, Key::Escape).click("Restore");
    assert_eq!((session.sentry(&copy).pace, session.rt().unsaved_work().len()), (3.0, 2));
    session.click("Save").wait(2);
    assert!(content.get("Yard").unwrap().starts_with(b"{") && content.get("Field").is_some());
    let mut session = Session::in_yard(&content);
    assert_eq!(session.sentry("East").pace, 3.0);

    // Closing on purpose leaves nothing to offer.
    session.click_at(0.0, 0.0).enter("pace", "4").wait(32).click("Quit").click("Discard");
    assert!(!Session::with(Editor::new(), mounted(&content), &[]).has("Restore"));
}

#[test]
fn a_file_that_changes_on_disk_is_loaded_again_or_asked_about() {
    let content = yard();
    let mut session = Session::in_yard(&content);
    session.click_at(5.0, 0.0);
    change_file(&content, 5.0);
    assert_eq!((session.wait(2).sentry("East").pace, session.selected()), (5.0, "East".into()));
    session.enter("pace", "6");
    change_file(&content, 7.0);
    assert_eq!(session.wait(2).click("Save mine over it").sentry("East").pace, 6.0);
    session.enter("pace", "8");
    change_file(&content, 9.0);
    assert_eq!(session.wait(2).click("Load the file").sentry("East").pace, 9.0);
}

#[test]
fn a_merge_conflict_is_resolved_with_a_click() -> Result<()> {
    let content = yard();
    let version = |pace| {
        let own = yard();
        change_file(&own, pace);
        Document::from_bytes(&own.get("Yard").unwrap()).unwrap()
    };
    let (merged, _) = Document::merge(&version(2.5), &version(3.0), &version(4.0))?;
    content.insert("Yard", merged.to_text().into_bytes());
    let mut session = Session::in_yard(&content);
    assert!(session.has("Take ours of Yard.PersistentLevel.East:pace: 3.0"));
    assert_eq!(
        session.click("Take theirs of Yard.PersistentLevel.East:pace: 4.0").sentry("East").pace,
        4.0
    );
    assert_eq!(Session::in_yard(&content).sentry("East").pace, 4.0);
    Ok(())
}

#[test]
fn a_table_is_edited_in_a_grid() -> Result<()> {
    use crate::content::{Rarity, Ware, game};
    let mut session = Session::with(Editor::new(), mounted(&game()), &[]);
    session.click("Open /Game/Wares").click("Add row").enter("Name of row 2", "Axe");
    session
        .enter("rows[Axe].base_price", "9999999")
        .enter("rows[Axe].title", "An axe")
        .click("rows[Axe].rarity")
        .click("Epic");
    session.click("Remove the row Long Sword");
    let table = session.rt().find_object::<DataTable>("/Game/Wares.Wares").unwrap();
    let expected = Ware {
        title: Text::new("Wares", "Axe.title", "An axe"),
        base_price: 1_000_000,
        weight: 0.0,
        rarity: Rarity::Epic,
    };
    assert_eq!(Vec::from_iter(session.rt()[table].iter::<Ware>().map(|it| it.1)), [&expected]);
    assert_eq!(session.press(Modifiers::COMMAND, Key::Z).rt()[table].rows.len(), 2);
    Ok(())
}

#[test]
fn without_the_program_a_click_on_inherited_writes_nothing_and_new_actors_join_the_level()
-> Result<()> {
    let content = yard();
    let mut rt = Runtime::builder().only_listed_classes().mount("/Game", &content).build()?;
    rt.load_package_with("/Game/Yard", LoadOptions::new().stand_ins())?;
    let mut session = Session::with(Editor::new(), rt, &[]);
    session.click("Open /Game/Yard").click_at(5.0, 0.0).click("Override pace");
    session.drag("pace", |_, start| start + vec2(50.0, 0.0));
    assert!(session.rt().unsaved_work().is_empty());
    session.enter("pace", "0").click("New…").enter("Name of the new object", "North");
    session.click("Show Memory").click("Collect").click("Save");
    let mut game = Session::in_yard(&content);
    assert_eq!(["East", "North", "West"].map(|it| game.sentry(it).pace), [0.0, 2.0, 2.0]);
    Ok(())
}

#[test]
fn a_games_save_leaves_out_what_the_editor_plays_beside_it() -> Result<()> {
    let content = yard();
    let mut session = Session::in_yard(&content);
    let game = session.rt().create_world("/Game/Running")?;
    session.rt().begin_play(game)?;
    let saved = session
        .click("Play")
        .rt()
        .save_game_to_bytes(&SaveHeader::new("Auto"), SaveOptions::new())?
        .0;
    let mut later = mounted(&content);
    later.load_game_from_bytes(&saved, LoadOptions::new())?;
    let resumed = later.resume_world()?;
    assert_eq!(later.path_name(resumed)?, "/Game/Running.Running");
    Ok(())
}

#[test]
fn actors_that_are_added_on_two_branches_keep_their_names_in_a_merge() -> Result<()> {
    let read = |content: &MemoryFolder| Document::from_bytes(&content.get("Yard").unwrap());
    let branch = |x: f32| {
        let content = yard();
        let mut session = Session::in_yard(&content);
        let copy = session.click_at(5.0, 0.0).press(Modifiers::COMMAND, Key::D).selected();
        session.enter("pace", &x.to_string()).click("Top").click("Show Classes");
        session.write("Search classes", "picket").drag("Defaults of Picket", |it, _| it.at(x, 2.0));
        let placed = session.selected();
        session.enter("pace", &x.to_string()).click("Save");
        (read(&content).unwrap(), [copy, placed])
    };
    let [(ours, our_names), (theirs, their_names)] = [1.0, 3.0].map(branch);
    let (merged, conflicts) = Document::merge(&read(&yard())?, &ours, &theirs)?;
    assert_eq!(conflicts, [""; 0]);
    let content = MemoryFolder::new();
    content.insert("Yard", merged.to_tagged(false)?);
    let mut session = Session::in_yard(&content);
    let paces = [our_names, their_names].map(|names| names.map(|it| session.sentry(&it).pace));
    assert_eq!(paces, [[1.0; 2], [3.0; 2]]);
    Ok(())
}
