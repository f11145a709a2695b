//! Edits, undo and unsaved work.

use crate::editor::support::*;
use uobject::editor::HistoryLimits;

#[test]
fn an_edit_honours_specifiers_conditions_clamps_and_hooks() -> Result<()> {
    let (mut rt, [ada, _]) = camp(&MemoryFolder::new());
    let defaults = rt.default_object::<Knight>();
    let mut refused = |object, path, why| {
        assert_fails(
            rt.apply_edit_text(object, path, "1"),
            ErrorKind::InvalidOperation,
            &[path, why],
        )
    };
    refused(ada, "secret", "edit_anywhere");
    refused(ada, "edits", "read-only");
    refused(ada, "wage", "only in class defaults");
    refused(defaults, "badge", "only on instances");
    refused(ada, "altitude", "only while `can_fly && stance != Ranged || health < 10.0`");
    assert_eq!(rt.undo_labels().count(), 0);

    rt.apply_edit(ada, "can_fly", true)?;
    rt.apply_edit(ada, "altitude", 7)?;
    rt.apply_edit_text(ada, "stance", "Ranged(reach=9)")?;
    assert!(rt.require_editable(ada, "altitude").is_err());
    rt.apply_edit(ada, "health", -3.0_f32)?;
    rt.require_editable(ada, "altitude")?;
    rt.apply_edit(ada, "blade.edge", 3.0_f32)?;
    assert_eq!((rt[ada].health, rt[ada].edits), (0.0, 4));

    rt.apply_edit_text(ada, "pouches", "((is_full=False))")?;
    assert!(
        rt.require_editable(ada, "pouches[0].coins").is_err()
            && rt.require_editable(ada, "pouches[0].serial").is_err()
    );
    rt.apply_edit(ada, "pouches[0].is_full", true)?;
    rt.apply_edit(ada, "pouches[0].coins", 200_u8)?;
    assert_eq!(rt[ada].pouches[0].coins, 9);

    rt[ada].secret = 13;
    assert_fails(rt.apply_edit(ada, "health", 5.0_f32), ErrorKind::Other, &["cursed"]);
    assert_eq!(rt.undo_labels().next(), Some("Edit pouches[0].coins"));
    Ok(())
}

#[test]
fn undo_covers_defaults_pins_and_what_hooks_write() -> Result<()> {
    let (mut rt, [ada, bors]) = camp(&MemoryFolder::new());
    rt.apply_edit(bors, "health", 50.0_f32)?;
    rt.apply_edit(rt.default_object::<Knight>(), "health", 50.0_f32)?;
    assert_eq!(
        (rt[ada].health, rt[ada].doubled_health, rt.is_overridden(bors, "health")?),
        (50.0, 100.0, true)
    );

    rt[ada].motto = "written by the game".into();
    assert_eq!(rt.undo()?.as_deref(), Some("Edit health"));
    assert_eq!(
        (rt[ada].health, rt[ada].doubled_health, rt[ada].edits, rt[bors].health),
        (100.0, 200.0, 0, 50.0)
    );
    assert_eq!(rt[ada].motto, "written by the game");
    rt.undo()?;
    assert_eq!((rt.overrides(bors)?, rt.undo()?), (vec![], None));
    assert_eq!((rt.redo()?.is_some(), rt.redo()?.is_some(), rt.redo()?), (true, true, None));
    assert_eq!((rt[ada].health, rt.is_overridden(bors, "health")?), (50.0, true));
    Ok(())
}

#[test]
fn a_deleted_object_outlasts_collections_until_the_history_lets_go() -> Result<()> {
    let (mut rt, [ada, bors]) = camp(&MemoryFolder::new());
    (rt[ada].rival, rt[ada].squires, rt[ada].watched) = (Some(bors), vec![bors, ada], bors.into());
    let blade = rt[bors].blade.unwrap();
    rt.delete_object(bors)?;
    assert_eq!(
        (rt[ada].rival, &rt[ada].squires[..], rt.iter::<Knight>().count()),
        (None, &[ada][..], 1)
    );
    assert_eq!(rt.collect_garbage()?.destroyed, 0);
    rt.gc_step(Budget::Work(1))?;

    rt.undo()?;
    rt.collect_garbage()?;
    assert_eq!(
        (rt[ada].rival, &rt[ada].squires[..], rt[ada].watched.get(&rt)),
        (Some(bors), &[bors, ada][..], Some(bors))
    );
    assert_eq!(
        (rt.find_object("/Game/Camp.Bors:Blade"), rt[bors].blade),
        (Some(blade), Some(blade))
    );

    rt.redo()?;
    let other = asset::<Knight>(&mut rt, "/Game/Camp", "Bors");
    assert_fails(
        rt.undo(),
        ErrorKind::NameTaken,
        &["cannot undo `Delete Bors`", "/Game/Camp.Bors"],
    );
    assert!(rt.is_valid(other));
    rt.clear_history();
    assert_eq!(rt.collect_garbage()?.destroyed, 2);

    assert_fails(
        rt.delete_object(rt[ada].blade.unwrap()),
        ErrorKind::InvalidOperation,
        &["constructor"],
    );
    rt.object::<Knight>().template(ada).name("Heir").build()?;
    assert_fails(rt.delete_object(ada), ErrorKind::InvalidOperation, &["template of", "Heir"]);
    Ok(())
}

#[test]
fn a_failed_transaction_leaves_nothing_and_a_gesture_is_one_step() -> Result<()> {
    let (mut rt, [ada, bors]) = camp(&MemoryFolder::new());
    let before = bytes_of(&mut rt, "/Game/Camp");
    let wreck = |rt: &mut Runtime| {
        rt[ada].rival = Some(asset(rt, "/Game/Camp", "New"));
        rt.rename(ada, "Other").and_then(|()| rt.mark_as_garbage(bors)).unwrap();
    };
    let collected = rt.transaction("Fail", |rt| {
        wreck(rt);
        rt.collect_garbage()
    });
    assert_fails(collected, ErrorKind::InvalidOperation, &["inside a transaction"]);
    let message = panic_message(|| {
        rt.transaction("Panic", |rt| -> Result<()> {
            wreck(rt);
            panic!("midway")
        })
    });
    rt.collect_garbage()?;
    assert_eq!(
        (message.as_str(), bytes_of(&mut rt, "/Game/Camp"), rt.undo()?),
        ("midway", before, None)
    );

    for drag in [[1.0_f32, 2.0, 3.0], [4.0, 5.0, 6.0]] {
        drag.into_iter()
            .try_for_each(|health| rt.gesture("Drag", |rt| rt.edit(ada, "health", health)))?;
        rt.end_gesture();
    }
    assert_eq!([(); 2].map(|()| rt.undo().map(|_| rt[ada].health).unwrap()), [3.0, 100.0]);
    Ok(())
}

#[test]
fn the_history_is_bounded_and_keeps_old_targets_alive() -> Result<()> {
    let (mut rt, [ada, _]) = camp(&MemoryFolder::new());
    let stray = rt.new_object::<Knight>()?;
    rt[ada].rival = Some(stray);
    rt.set_history_limits(HistoryLimits::new().steps(3).bytes(10_000));
    rt.apply_edit_text(ada, "rival", "None")?;
    for badge in 1..=3_u32 {
        rt.collect_garbage()?;
        assert!(rt.is_valid(stray));
        rt.apply_edit(ada, "badge", badge)?;
    }
    rt.collect_garbage()?;
    assert_eq!((rt.is_valid(stray), rt.undo_labels().count()), (false, 3));
    ["a", "b", "c"]
        .into_iter()
        .try_for_each(|letter| rt.apply_edit(ada, "motto", letter.repeat(6000)))?;
    assert_eq!(rt.undo_labels().count(), 1);
    Ok(())
}

#[test]
fn only_what_has_changed_is_unsaved() -> Result<()> {
    let (content, saved) = (MemoryFolder::new(), tempfile::tempdir()?);
    drop(camp(&content));
    let mut rt =
        Runtime::builder().mount("/Game", &content).saved_config_dir(saved.path()).build()?;
    assert!(rt.unsaved_work().is_empty());
    let scout = asset::<Knight>(&mut rt, "/Game/Scouts", "Scout");
    assert_eq!(rt.save_all()?, ["/Game/Scouts"]);

    // Undoing an edit that loaded a package does not take that away.
    rt.apply_edit_text(scout, "rival", "/Game/Camp.Ada")?;
    rt.undo()?;
    rt.collect_garbage()?;
    let ada = rt.find_object::<Knight>("/Game/Camp.Ada").unwrap();
    assert_eq!(rt.save_all()?, ["/Game/Scouts"]);

    rt.set_outer(ada, rt.package(scout)?)?;
    assert_eq!(rt.save_all()?, ["/Game/Scouts", "/Game/Camp"]);
    rt[scout].secret = 1;
    assert_eq!(rt.unsaved_work(), ["/Game/Scouts"]);
    rt.reload_package(rt.package(scout)?, LoadOptions::new())?;
    assert!(rt.unsaved_work().is_empty());

    rt.apply_edit(rt.default_object::<Knight>(), "wage", 7_u32)?;
    assert!(
        rt.save_all()?.contains(&"the config of Knight".into()) && rt.unsaved_work().is_empty()
    );
    assert_mentions(std::fs::read_to_string(saved.path().join("Game.ini"))?, &["wage=7"]);
    Ok(())
}

#[test]
fn ending_a_world_is_no_step() -> Result<()> {
    let mut rt = runtime();
    let world = rt.create_world("/Game/Field")?;
    assert_fails(rt.delete_object(world), ErrorKind::InvalidOperation, &["end_world"]);
    rt.transaction("End", |rt| rt.end_world(world))?;
    assert_eq!(rt.undo()?, None);
    Ok(())
}

#[test]
fn an_undone_default_reaches_the_instances_that_came_since() -> Result<()> {
    let (mut rt, [ada, _]) = camp(&MemoryFolder::new());
    rt[ada].health = 7.0;
    rt.apply_edit(rt.default_object::<Knight>(), "health", 7.0_f32)?;
    let later = asset::<Knight>(&mut rt, "/Game/Camp", "Later");
    rt.undo()?;
    assert_eq!((rt[ada].health, rt[later].health), (7.0, 100.0));
    rt.redo()?;
    assert_eq!(rt[later].health, 7.0);
    Ok(())
}

#[test]
fn saving_after_a_rename_or_a_last_deletion_brings_every_file_up_to_date() -> Result<()> {
    let content = MemoryFolder::new();
    let (mut rt, [ada, _]) = camp(&content);
    let [fan, last] =
        ["/Game/Fans", "/Game/Last"].map(|package| asset::<Knight>(&mut rt, package, "Cai"));
    rt[fan].rival = Some(ada);
    rt.save_all()?;
    rt.transaction("Rename", |rt| rt.rename(ada, "Eve"))?;
    rt.delete_object(last)?;
    rt.clear_history();
    rt.collect_garbage()?;
    assert_eq!(rt.save_all()?, ["/Game/Camp", "/Game/Last"]);
    rt.transaction("Create", |rt| Ok(asset::<Knight>(rt, "/Game/New", "Cai")))?;
    rt.save_all()?;
    rt.undo()?;
    rt.save_all()?;

    let mut later = mounted(&content);
    let fan = later.load_object::<Knight>("/Game/Fans.Cai")?;
    assert_eq!(later.export_text(fan, "rival")?, "/Game/Camp.Eve");
    for gone in ["/Game/Last.Cai", "/Game/New.Cai"] {
        assert_fails(later.load_object::<Knight>(gone), ErrorKind::NotFound, &[]);
    }
    Ok(())
}

#[test]
fn a_deletion_that_is_undone_after_a_save_gives_the_object_its_identity_back() -> Result<()> {
    let content = MemoryFolder::new();
    let (mut rt, [ada, _]) = camp(&content);
    let fan = asset::<Knight>(&mut rt, "/Game/Fans", "Cai");
    rt[fan].rival = Some(ada);
    rt.save_all()?;
    rt.unload_package(rt.package(fan)?)?;
    rt.delete_object(ada)?;
    rt.save_all().and_then(|_| rt.undo()).and_then(|_| rt.save_all())?;

    let mut later = mounted(&content);
    let fan = later.load_object::<Knight>("/Game/Fans.Cai")?;
    assert_eq!(later.export_text(fan, "rival")?, rt.path_name(ada)?);
    Ok(())
}

#[test]
fn a_whole_struct_cannot_be_set_around_its_locks() -> Result<()> {
    let (mut rt, [ada, _]) = camp(&MemoryFolder::new());
    rt[ada].pouches.push(Pouch::default());
    for (literal, cause) in [("(serial=4)", "read-only"), ("(coins=4)", "is_full")] {
        assert_fails(
            rt.apply_edit_text(ada, "pouches[0]", literal),
            ErrorKind::InvalidOperation,
            &[cause],
        );
    }
    rt.apply_edit_text(ada, "pouches[0]", "(is_full=true,coins=4)")?;
    assert_eq!(rt[ada].pouches[0].coins, 4);
    Ok(())
}

#[test]
fn a_stand_in_locks_its_defaults_and_the_lists_that_it_cannot_tell_apart() -> Result<()> {
    #[derive(UClass)]
    struct Orchard {
        #[uproperty]
        trees: Vec<Tree<u8>>,
        #[uproperty]
        rows: Vec<u8>,
    }
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    let orchard = asset::<Orchard>(&mut rt, "/Game/Farm", "Orchard");
    (rt[orchard].trees, rt[orchard].rows) =
        (vec![Tree { value: 1, children: vec![Tree::default()] }], vec![1]);
    save(&mut rt, "/Game/Farm");

    let mut bare = Runtime::builder().only_listed_classes().mount("/Game", &content).build()?;
    bare.load_package_with("/Game/Farm", LoadOptions::new().stand_ins())?;
    let orchard = bare.find_object::<Object>("/Game/Farm.Orchard").unwrap();
    bare.apply_edit_text(orchard, "rows", "(2,3)")?;
    assert_fails(
        bare.apply_edit_text(orchard, "trees", "()"),
        ErrorKind::InvalidOperation,
        &["read-only"],
    );
    let defaults = bare.class_of(orchard)?.default_object();
    assert_fails(
        bare.apply_edit_text(defaults, "rows", "(2)"),
        ErrorKind::InvalidOperation,
        &["no file"],
    );
    Ok(())
}
