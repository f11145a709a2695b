//! No save destroys work unasked, or writes what cannot be loaded again.

use super::identity::{in_shop, node, sword_and_shop, with_sword};
use crate::support::*;

#[test]
fn a_save_that_would_destroy_work_is_refused_until_it_is_allowed() -> Result<()> {
    let content = sword_and_shop(Encoding::Tagged)?;
    let (before, overwrite) = (content.get("Items"), SaveOptions::new().overwrite());
    let mut rt = mounted(&content);
    let package = rt.create_package("/Game/Items")?;
    node(&mut rt, "/Game/Items", "Shield", 1);
    assert_fails(rt.save_package(package), ErrorKind::Unsavable, &["`Sword`", "overwrite()"]);
    assert_eq!(content.get("Items"), before);
    // With every name that the file has, it is the same content, generated again.
    node(&mut rt, "/Game/Items", "Sword", 8);
    rt.save_package(package)?;
    assert_eq!(in_shop(&content)?[..2], [Some(8); 2]);

    with_sword(&content, |rt, _| Ok(_ = node(rt, "/Game/Items", "Bow", 2)))?;
    assert_fails(
        rt.save_package(package),
        ErrorKind::Unsavable,
        &["changed since", "Bow", "overwrite()"],
    );
    rt.save_package_with(package, overwrite)?;
    assert_fails(
        mounted(&content).load_object::<Node>("/Game/Items.Bow"),
        ErrorKind::NotFound,
        &["deleted"],
    );

    rt.rename(package, "/Game/Town")?;
    assert_fails(rt.save_package(package), ErrorKind::Unsavable, &["/Game/Town", "overwrite()"]);
    content.insert("Notes", &b"not a package"[..]);
    node(&mut rt, "/Game/Notes", "Note", 0);
    assert_mentions(
        rt.save_package(rt.find_package("/Game/Notes").unwrap()).unwrap_err(),
        &["overwrite()"],
    );
    Ok(())
}

#[test]
fn a_generator_can_run_twice_in_one_runtime_and_in_two() -> Result<()> {
    let content = MemoryFolder::new();
    let generate = |rt: &mut Runtime| {
        let world = rt.create_world("/Game/Maze")?;
        (0..3).try_for_each(|_| rt.spawn_actor::<Actor>(world).spawn().map(drop))?;
        rt.save_package(rt.package(world)?)?;
        rt.end_world(world).map(|()| content.get("Maze"))
    };
    let mut rt = mounted(&content);
    assert_eq!(generate(&mut mounted(&content))?, generate(&mut rt)?);
    generate(&mut rt)?;
    let world = rt.load_world("/Game/Maze")?;
    assert_eq!(rt.actors::<Actor>(world).len(), 3);
    Ok(())
}

#[test]
fn a_save_reports_a_rooted_object_that_it_leaves_out() -> Result<()> {
    let mut rt = mounted(&MemoryFolder::new());
    let package = rt.create_package("/Game/Items")?;
    node(&mut rt, "/Game/Items", "Shield", 0);
    let [sword, _scrap] = ["Sword", "Scrap"]
        .map(|name| rt.object::<Node>().outer(package).name(name).build().unwrap());
    let _alive = rt.root(sword)?;
    let dropped = rt.save_package(package)?.dropped;
    assert_eq!(dropped.len(), 1);
    assert_mentions(&dropped[0], &["Items.Sword", "PUBLIC"]);
    Ok(())
}

#[test]
fn the_longest_chain_of_templates_that_saves_also_loads() -> Result<()> {
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    let mut last = node(&mut rt, "/Game/Chain", "First", 1);
    let package = rt.package(last)?;
    for _ in 0..256 {
        last = rt.object().outer(package).template(last).flags(ObjectFlags::PUBLIC).build()?;
    }
    rt.save_package(package)?;
    rt.object::<Node>().outer(package).template(last).flags(ObjectFlags::PUBLIC).build()?;
    assert_fails(rt.save_package(package), ErrorKind::LimitExceeded, &["templates", "256"]);
    assert_eq!(mounted(&content).load_package("/Game/Chain")?.report.exports, 257);
    Ok(())
}

#[test]
fn a_save_removes_what_a_killed_one_left_and_nothing_else() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let files = [".Items.uobj.x7Kq2B", ".Items.uobj.backup", ".Town.uobj.x7Kq2B"]
        .map(|it| folder.path().join(it));
    files.iter().try_for_each(|file| std::fs::write(file, ""))?;
    let mut rt = Runtime::builder().mount("/Game", folder.path()).build()?;
    node(&mut rt, "/Game/Items", "Sword", 0);
    save(&mut rt, "/Game/Items");
    assert_eq!(files.map(|file| file.exists()), [false, true, true]);
    Ok(())
}

#[test]
fn names_that_some_platform_cannot_store_are_refused_but_still_load() -> Result<()> {
    let content = sword_and_shop(Encoding::Tagged)?;
    let mut rt = mounted(&content);
    let package = rt.create_package("/Game/Ärger/Дом")?;
    for name in ["/Game/ärger/Other", "/Game/Ärger/ДОМ"] {
        assert_fails(rt.create_package(name), ErrorKind::InvalidName, &["letter case"]);
    }
    rt.save_package(package)?;
    assert_fails(
        mounted(&content).create_package("/Game/Ärger/дом"),
        ErrorKind::InvalidName,
        &["letter case"],
    );
    for name in ["/Game/Con", "/Game/aux/Map", "/Game/COM1", "/Game/lpt²"] {
        assert_fails(rt.create_package(name), ErrorKind::InvalidName, &["Windows"]);
        assert_fails(rt.rename(package, name), ErrorKind::InvalidName, &["Windows"]);
    }
    rt.create_package("/Game/Console/COM10")?;
    content.insert("Aux", content.get("Items").unwrap());
    rt.load_object::<Node>("/Game/Aux.Sword").map(drop)
}
