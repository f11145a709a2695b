//! References stay with their own objects when names are used again, and when files move under a running program.

use crate::support::*;

#[derive(UClass)]
struct Stall {
    #[uproperty]
    hard: Option<Obj<Weapon>>,
    #[uproperty]
    soft: SoftObj<Weapon>,
}

fn add_stall(rt: &mut Runtime, package: &str, path: &str) -> Result<()> {
    let (stall, sword) = (asset::<Stall>(rt, package, "Stall"), rt.load_object::<Weapon>(path)?);
    (rt[stall].hard, rt[stall].soft) = (Some(sword), SoftObj::to(rt, sword)?);
    rt.save_package(rt.package(stall)?).map(drop)
}

/// `/Game/Items` has a sword and an axe, and `/Game/Town` refers to the sword.
fn market() -> Result<MemoryFolder> {
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    let [sword, _] = ["Sword", "Axe"].map(|name| asset::<Weapon>(&mut rt, "/Game/Items", name));
    rt[sword].damage = 7.0;
    save(&mut rt, "/Game/Items");
    add_stall(&mut rt, "/Game/Town", "/Game/Items.Sword").map(|()| content)
}

/// The damage of what the hard and the soft reference lead to after a restart.
fn on_offer(content: &MemoryFolder, package: &str) -> [Option<f32>; 2] {
    let mut rt = mounted(content);
    let stall = rt.load_object::<Stall>(&format!("{package}.Stall")).unwrap();
    [rt[stall].hard, rt[stall].soft.clone().load(&mut rt).ok()].map(|it| it.map(|it| rt[it].damage))
}

fn with_town(content: &MemoryFolder) -> Result<(Runtime, Obj<Weapon>)> {
    let mut rt = mounted(content);
    let stall = rt.load_object::<Stall>("/Game/Town.Stall")?;
    let sword = rt[stall].hard.unwrap();
    Ok((rt, sword))
}

fn move_file(content: &MemoryFolder, old: &str, new: &str) {
    content.insert(new, content.get(old).unwrap().to_vec());
    content.remove(old);
}

#[test]
fn a_save_does_not_replace_an_export_that_is_still_on_disk() -> Result<()> {
    for renames in [true, false] {
        let mut rt = mounted(&market()?);
        let axe = rt.load_export::<Weapon>("/Game/Items.Axe")?;
        match renames {
            true => rt.rename(axe, "Sword")?,
            false => _ = asset::<Weapon>(&mut rt, "/Game/Items", "Sword"),
        }
        assert_fails(
            rt.save_package(rt.package(axe)?),
            ErrorKind::Unsavable,
            &["Sword", "still on disk"],
        );
    }
    Ok(())
}

#[test]
fn a_loaded_soft_reference_does_not_pass_to_a_namesake() -> Result<()> {
    let content = market()?;
    let (mut rt, sword) = with_town(&content)?;
    rt.mark_as_garbage(sword)?;
    asset::<Weapon>(&mut rt, "/Game/Items", "Sword");
    ["/Game/Items", "/Game/Town"].into_iter().for_each(|it| _ = save(&mut rt, it));
    assert_eq!(on_offer(&content, "/Game/Town"), [None; 2]);
    Ok(())
}

#[test]
fn a_reload_takes_back_unsaved_renames_and_follows_saved_ones() -> Result<()> {
    let content = market()?;
    let ((mut rt, sword), (mut other, theirs)) = (with_town(&content)?, with_town(&content)?);
    other.rename(theirs, "Sabre")?;
    asset::<Weapon>(&mut other, "/Game/Items", "Sword");
    save(&mut other, "/Game/Items");
    rt.rename(sword, "Unsaved")?;
    rt.reload_package(rt.package(sword)?, LoadOptions::new())?;
    save(&mut rt, "/Game/Town");
    assert_eq!(
        (rt.name(sword)?, on_offer(&content, "/Game/Town")),
        ("Sabre".into(), [Some(7.0); 2])
    );
    Ok(())
}

#[test]
fn unloading_the_destination_of_an_unsaved_move_leaves_the_asset_where_it_was() -> Result<()> {
    let content = market()?;
    let (mut rt, sword) = with_town(&content)?;
    let armoury = rt.create_package("/Game/Armoury")?;
    rt.set_outer(sword, armoury)?;
    rt.unload_package(armoury)?;
    save(&mut rt, "/Game/Items");
    assert_eq!(on_offer(&content, "/Game/Town"), [Some(7.0); 2]);
    Ok(())
}

#[test]
fn a_file_can_be_moved_by_hand_again_and_again() -> Result<()> {
    let content = market()?;
    let (mut stale, sword) = with_town(&content)?;
    move_file(&content, "Items", "Second");
    assert_fails(
        stale.save_package(stale.package(sword)?),
        ErrorKind::Unsavable,
        &["moved to `/Game/Second`"],
    );
    add_stall(&mut mounted(&content), "/Game/Port", "/Game/Second.Sword")?;
    move_file(&content, "Second", "Third");
    assert_eq!(["/Game/Town", "/Game/Port"].map(|it| on_offer(&content, it)), [[Some(7.0); 2]; 2]);
    Ok(())
}

#[test]
fn a_renamed_file_is_the_original_rather_than_its_earlier_copy() -> Result<()> {
    let content = market()?;
    content.insert("Copy", content.get("Items").unwrap().to_vec());
    let (mut rt, sword) = with_town(&content)?;
    rt[sword].damage = 8.0;
    rt.rename(rt.package(sword)?, "/Game/Arms")?;
    save(&mut rt, "/Game/Arms");
    move_file(&content, "Arms", "Moved");
    assert_eq!(on_offer(&content, "/Game/Town"), [Some(8.0); 2]);
    Ok(())
}

#[test]
fn a_redirect_applies_to_an_object_under_its_present_name() -> Result<()> {
    let content = market()?;
    uobject_serialize::support::move_content(&mut mounted(&content), "/Game/Items.Sword", "Sabre")?;
    let redirect = r#"(OldName="/Game/Items.Sabre",NewName="/Game/Items.Axe")"#;
    let config = format!("[CoreRedirects]\n+ObjectRedirects={redirect}");
    let mut rt =
        Runtime::builder().mount("/Game", &content).config_text("Engine", &config).build()?;
    let stall = rt.load_object::<Stall>("/Game/Town.Stall")?;
    assert_eq!(rt.name(rt[stall].hard.unwrap())?, "Axe");
    Ok(())
}
