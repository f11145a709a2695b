//! Blueprints that are moved, copied and replaced, while levels and saves go on meaning the same one.

use crate::script::support::*;
use uobject_serialize::support::{fix_redirects, move_content};

/// Its vigour tells it from the others.
fn write(content: &MemoryFolder, name: &str, vigour: u8) {
    let text = format!("extends Critter;\ndefault vigour = {vigour};\n");
    content.insert(&format!("{name}.ubp"), text.as_bytes());
}

fn text_of(content: &MemoryFolder, name: &str) -> String {
    String::from_utf8(content.get(&format!("{name}.ubp")).unwrap().to_vec()).unwrap()
}

fn rename(content: &MemoryFolder, old: &str, new: &str) {
    move_content(&mut mounted(content), &format!("/Game/{old}"), &format!("/Game/{new}")).unwrap();
}

fn spawn(rt: &mut Runtime, world: Obj<World>, name: &str) {
    let class = rt.load_class(&format!("/Game/{name}")).unwrap();
    rt.spawn_actor::<Critter>(world).class(class).spawn().unwrap();
}

fn place(content: &MemoryFolder, level: &str, name: &str) {
    author(content, &format!("/Game/{level}"), |rt, world| spawn(rt, world, name));
}

fn vigours(rt: &Runtime) -> Vec<u8> {
    let mut all = Vec::from_iter(rt.iter::<Critter>().map(|it| it.1.vigour as u8));
    all.sort_unstable();
    all
}

fn vigours_in(mut rt: Runtime, level: &str) -> Vec<u8> {
    rt.load_world(&format!("/Game/{level}")).unwrap();
    vigours(&rt)
}

/// `Old` has the first wasp, which is now the hornet, and `New` has a second.
fn namesakes() -> MemoryFolder {
    let content = MemoryFolder::named("Base");
    write(&content, "Wasp", 6);
    place(&content, "Old", "Wasp");
    rename(&content, "Wasp", "Hornet");
    write(&content, "Wasp", 2);
    place(&content, "New", "Wasp");
    content
}

#[test]
fn levels_saves_and_heirs_keep_their_blueprint_through_any_moves() -> Result<()> {
    for seed in 0..12 {
        let (content, mut rng) = (MemoryFolder::new(), fastrand::Rng::with_seed(seed));
        author(&content, "/Game/Hub", |_, _| {});
        let (mut places, mut levels, mut saves) = ([None; 3], Vec::new(), Vec::new());
        let name = |place: usize| ["Ant", "Bee", "Bugs/Cricket"][place];
        for step in 0..14 {
            let (from, to, level) = (rng.usize(..3), rng.usize(..3), format!("Level{step}"));
            match (places[from], rng.u8(..6)) {
                (None, _) if places.iter().flatten().count() < 2 || step > 9 => {
                    write(&content, name(from), step);
                    places[from] = Some(step);
                }
                (None, _) | (_, 0) => assert!(fix_redirects(&mut mounted(&content))?.1.is_empty()),
                (Some(_), _) if places[to].is_none() => {
                    rename(&content, name(from), name(to));
                    places.swap(from, to);
                }
                (Some(vigour), 1 | 2) => {
                    place(&content, &level, name(from));
                    levels.push((level, vigour));
                }
                (Some(vigour), 3) => {
                    let text = format!("extends /Game/{};", name(from));
                    content.insert(&format!("Heir{step}.ubp"), text.as_bytes());
                    place(&content, &level, &format!("Heir{step}"));
                    levels.push((level, vigour));
                }
                (Some(vigour), _) => {
                    let (mut rt, world, _) = play(&content, None);
                    spawn(&mut rt, world, name(from));
                    saves.push((snapshot(&mut rt), vigour));
                }
            }
        }
        for (level, expected) in levels {
            assert_eq!(vigours_in(mounted(&content), &level), [expected], "seed {seed}, {level}");
        }
        for (saved, expected) in saves {
            assert_eq!(vigours(&play(&content, Some(&saved)).0), [expected], "seed {seed}");
        }
    }
    Ok(())
}

#[test]
fn a_copy_of_a_moved_blueprint_takes_nothing_from_it() {
    let content = namesakes();
    content.insert("Ace.ubp", text_of(&content, "Hornet").replace("= 6", "= 9").as_bytes());
    assert_eq!(vigours_in(mounted(&content), "Old"), [6]);
}

#[test]
fn a_typed_comment_means_the_blueprint_that_had_the_name_last() {
    let content = namesakes();
    let text = format!("// Moved from /Game/Wasp\n{}", text_of(&content, "Wasp"));
    content.insert("Bee.ubp", text.as_bytes());
    content.remove("Wasp.ubp");
    assert_eq!(["Old", "New"].map(|it| vigours_in(mounted(&content), it)), [[6], [2]]);
}

#[test]
fn a_namesake_is_followed_after_the_first_is_deleted() {
    let content = namesakes();
    content.remove("Hornet.ubp");
    assert_eq!(vigours_in(mounted(&content), "New"), [2]);
    rename(&content, "Wasp", "Bee");
    assert_eq!(vigours_in(mounted(&content), "New"), [2]);
}

#[test]
fn a_mod_replaces_the_blueprint_that_has_its_name_today() -> Result<()> {
    let (content, over) = (namesakes(), MemoryFolder::named("Mod"));
    write(&over, "Hornet", 60);
    write(&over, "Wasp", 20);
    for (level, expected) in [("Old", 60), ("New", 20)] {
        let rt = Runtime::builder().mount("/Game", &content).mount("/Game", &over).build()?;
        assert_eq!(vigours_in(rt, level), [expected]);
    }
    Ok(())
}

#[test]
fn a_redirect_applies_to_a_blueprint_under_its_present_name() -> Result<()> {
    let redirect = r#"(OldName="/Game/Hornet.Hornet_C",NewName="/Game/Wasp.Wasp_C")"#;
    let config = format!("[CoreRedirects]\n+ClassRedirects={redirect}");
    let builder = Runtime::builder().mount("/Game", namesakes()).config_text("Engine", &config);
    assert_eq!(vigours_in(builder.build()?, "Old"), [2]);
    Ok(())
}

#[test]
#[cfg(feature = "archive")]
fn a_save_keeps_its_blueprint_when_a_patch_first_ships_an_older_namesake() -> Result<()> {
    use uobject::content::Pack;
    let content = namesakes();
    let pack = |pack: Pack<'_>| {
        ContentArchive::from_bytes("Game.zip", pack.to_bytes(&mounted(&content))?.0)
    };
    let first = pack(Pack::new().root("/Game/New"))?;
    let mut rt = Runtime::builder().mount("/Game", &first).build()?;
    let world = rt.load_world("/Game/New")?;
    rt.begin_play(world)?;
    spawn(&mut rt, world, "Wasp");
    let patch = pack(Pack::new().patch_of(first.clone()))?;
    let mut patched = Runtime::builder().mount("/Game", &first).mount("/Game", &patch).build()?;
    patched.load_game_from_bytes(&snapshot(&mut rt), LoadOptions::new())?;
    assert_eq!(vigours(&patched), [2, 2]);
    Ok(())
}

#[test]
#[cfg(not(target_family = "wasm"))]
fn a_running_program_tells_a_namesake_from_an_edit() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let start = || Runtime::builder().mount("/Game", folder.path()).build();
    let write = |name: &str, vigour: u8| {
        let text = format!("extends Critter; default vigour = {vigour};");
        std::fs::write(folder.path().join(format!("{name}.ubp")), text)
    };
    write("Ant", 1).and(write("Bee", 2))?;
    let mut rt = start()?;
    let world = rt.create_world("/Game/Hub")?;
    spawn(&mut rt, world, "Ant");
    for (old, new) in [("Ant", "Termite"), ("Bee", "Wasp")] {
        move_content(&mut start()?, &format!("/Game/{old}"), &format!("/Game/{new}"))?;
        write(old, 33)?;
    }
    assert_mentions(&rt.reload_blueprints()?.errors[0], &["/Game/Ant", "/Game/Termite"]);
    spawn(&mut rt, world, "Bee");
    save(&mut rt, "/Game/Hub");
    assert_eq!([vigours(&rt), vigours_in(start()?, "Hub")], [[1, 33]; 2]);
    Ok(())
}
