//! Templates, partial loads, reloads and loads in the background.

use crate::gc::collection::chain;
use crate::support::*;
use std::time::Duration;
use uobject::package::{LoadProgress, PendingLoad};

#[test]
fn templates_load_before_their_instances_within_and_across_packages() -> Result<()> {
    for (encoding, package) in
        ENCODINGS.into_iter().zip(["/Game/Prefabs", "/Game/Level", "/Game/Prefabs"])
    {
        let content = MemoryFolder::new();
        let mut rt = mounted(&content);
        let (template, package) =
            (asset::<Monster>(&mut rt, "/Game/Prefabs", "Zebra"), rt.create_package(package)?);
        rt[template].pack = vec![rt.object().outer(template).name("Foal").build()?];
        rt.set_property(template, "pack[0].weapon.damage", 1.0_f32)?;
        let instance = rt
            .object::<Monster>()
            .outer(package)
            .name("A")
            .template(template)
            .flags(ObjectFlags::PUBLIC)
            .build()?;
        rt.set_property(instance, "pack[0].id", 7_u32)?;
        rt.edit(template, "target", Some(instance))?;
        save_as(&mut rt, "/Game/Prefabs", encoding);
        rt.save_package_with(package, SaveOptions::new().encoding(encoding))?;

        let mut later = mounted(&content);
        let loaded = later.load_object::<Monster>(&rt.path_name(instance)?)?;
        assert_eq!((later.overrides(loaded)?, later[loaded].target), (vec![], Some(loaded)));
        assert_eq!(later.dump(later[loaded].pack[0])?, rt.dump(rt[instance].pack[0])?);
    }
    Ok(())
}

#[test]
fn a_transient_template_costs_no_values() -> Result<()> {
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    let (template, package) = (rt.new_object::<Monster>()?, rt.create_package("/Game/P")?);
    rt.set_property(template, "weapon.damage", 2.0_f32)?;
    rt.object::<Monster>()
        .outer(package)
        .name("M")
        .template(template)
        .flags(ObjectFlags::PUBLIC)
        .build()?;
    assert_eq!(rt.save_package(package)?.dropped.len(), 1);
    let mut later = mounted(&content);
    let loaded = later.load_object::<Monster>("/Game/P.M")?;
    assert_eq!(later.get_property::<f32>(loaded, "weapon.damage")?, 2.0);
    Ok(())
}

#[test]
fn exports_that_are_on_disk_survive_a_save_and_deleted_ones_do_not() -> Result<()> {
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    let [a, b, collectable, _, _] = ["A", "B", "Collectable", "Killed", "Renamed"]
        .map(|name| asset::<Node>(&mut rt, "/Game/P", name));
    rt[a].next = Some(b);
    rt.remove_flags(collectable, ObjectFlags::STANDALONE)?;
    save(&mut rt, "/Game/P");

    let mut rt = mounted(&content);
    let a = rt.load_export::<Node>("/Game/P.A")?;
    assert_eq!(rt.iter::<Node>().count(), 2);
    let (killed, renamed) =
        (rt.load_export::<Node>("/Game/P.Killed")?, rt.load_object::<Node>("/Game/P.Renamed")?);
    rt.mark_as_garbage(killed)?;
    rt.rename(renamed, "New")?;
    rt[a].value = 1;
    assert_eq!(rt.collect_garbage()?.destroyed, 2);
    save(&mut rt, "/Game/P");
    let listed: Vec<_> =
        rt.list_assets("/Game", rt.class::<Node>())?.into_iter().map(|asset| asset.path).collect();
    assert_eq!(
        (listed, rt[a].value),
        (
            ["A", "B", "Collectable", "New"]
                .map(|name| Name::from(format!("/Game/P.{name}")))
                .into(),
            1
        )
    );
    assert!(rt.list_assets("/Game", rt.class::<Monster>())?.is_empty());
    Ok(())
}

#[test]
fn soft_lazy_and_external_objects_resolve_on_request() -> Result<()> {
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    let (holder, level, external) = (
        asset::<Everything>(&mut rt, "/Game/Holder", "H"),
        asset::<Node>(&mut rt, "/Game/Map", "Level"),
        rt.create_package("/Game/Actors/One")?,
    );
    let actor = rt
        .object::<Monster>()
        .outer(level)
        .name("Actor")
        .external_package(external)
        .flags(ObjectFlags::PUBLIC)
        .build()?;
    let target = asset::<Monster>(&mut rt, "/Game/Target", "Old");
    rt[holder].lazy = LazyObj::to(&mut rt, target)?;
    rt.rename(target, "New")?;
    (rt[holder].soft, rt[target].target) = (SoftObj::to(&rt, target)?, Some(actor));
    assert_eq!(
        ["/Game/Holder", "/Game/Map", "/Game/Actors/One", "/Game/Target"]
            .map(|package| save(&mut rt, package).exports),
        [1, 1, 2, 2]
    );

    let mut rt = mounted(&content);
    let holder = rt.load_object::<Everything>("/Game/Holder.H")?;
    assert_eq!((rt[holder].soft.get(&rt), rt[holder].lazy.get(&rt)), (None, None));
    let target = rt[holder].soft.clone().load(&mut rt)?;
    let actor = rt[target].target.unwrap();
    assert_eq!(
        (rt[holder].lazy.get(&rt), rt.path_name(actor)?, rt.path_name(rt.package(actor)?)?),
        (Some(target), "/Game/Map.Level:Actor".into(), "/Game/Actors/One".into())
    );
    Ok(())
}

#[test]
fn reloading_keeps_handles_and_unloading_leaves_nothing() -> Result<()> {
    let content = MemoryFolder::new();
    let mut editor = mounted(&content);
    let [template, gone] =
        ["Template", "Gone"].map(|name| asset::<Monster>(&mut editor, "/Game/P", name));
    editor[template].id = 1;
    save(&mut editor, "/Game/P");

    let mut rt = mounted(&content);
    let (before, package) =
        (rt.object_count(), rt.load_package_with("/Game/P", LoadOptions::new().cluster())?.package);
    let (loaded, loaded_gone) = (
        rt.load_object::<Monster>("/Game/P.Template")?,
        rt.load_object::<Monster>("/Game/P.Gone")?,
    );
    let (instance, weapon) = (rt.object::<Monster>().template(loaded).build()?, rt[loaded].weapon);
    rt[loaded].alive = false;
    editor.mark_as_garbage(gone)?;
    editor[template].id = 2;
    editor.set_property(template, "weapon.damage", 3.0_f32)?;
    save(&mut editor, "/Game/P");
    rt.reload_package(package, LoadOptions::new())?;
    assert_eq!(
        (rt[loaded].id, rt[loaded].alive, rt[loaded].weapon, rt.is_valid(loaded_gone)),
        (2, true, weapon, false)
    );
    assert_eq!((rt[instance].id, rt.get_property::<f32>(instance, "weapon.damage")?), (2, 3.0));
    assert!(rt.cluster_of(loaded).is_some());
    rt.unload_package(package)?;
    assert!(rt.cluster_of(loaded).is_none());
    rt.collect_garbage()?;
    assert_eq!(rt.object_count(), before);
    Ok(())
}

#[test]
fn a_load_in_the_background_is_hidden_survives_collections_and_can_be_cancelled() -> Result<()> {
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    let (head, other) =
        (asset::<Node>(&mut rt, "/Game/P", "Head"), asset::<Node>(&mut rt, "/Game/Q", "Other"));
    let package = rt.package(head)?;
    (rt[head].next, rt[head].many) = (Some(chain(&mut rt, package, 300)), vec![other]);
    ["/Game/P", "/Game/Q"].into_iter().for_each(|package| _ = save(&mut rt, package));

    let mut rt = mounted(&content);
    let before = rt.object_count();
    let poll_until = |rt: &mut Runtime, load: &mut PendingLoad, goal: f32| {
        let mut last = 0.0;
        while let LoadProgress::Loading(progress) = load.poll(rt, Duration::ZERO).unwrap() {
            assert!(
                progress >= last
                    && (progress >= 0.95
                        || rt.iter::<Node>().next().is_none()
                            && rt.find_object::<Node>("/Game/P.Head").is_none())
            );
            rt.collect_garbage().unwrap();
            last = progress;
            if progress >= goal {
                break;
            }
        }
    };
    let mut load = rt.begin_load("/Game/P", LoadOptions::new())?;
    poll_until(&mut rt, &mut load, 0.5);
    assert!(rt.object_count() > before + 300);
    load.cancel(&mut rt);
    rt.collect_garbage()?;
    assert_eq!(rt.object_count(), before);

    let mut load = rt.begin_load("/Game/P", LoadOptions::new())?;
    poll_until(&mut rt, &mut load, 2.0);
    assert_eq!(rt.iter::<Node>().count(), 302);
    let mut missing = rt.begin_load("/Game/Missing", LoadOptions::new())?;
    let error =
        std::iter::repeat_with(|| missing.poll(&mut rt, Duration::ZERO)).find_map(Result::err);
    assert_eq!(error.map(|error| error.kind()), Some(ErrorKind::NotFound));
    Ok(())
}

/// A template in `/Game/A` with an instanced part, and an instance in `/Game/B` that overrides
/// the part and refers into `/Game/A` both strongly and weakly.
fn template_and_instance() -> Result<MemoryFolder> {
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    let (template, package) =
        (asset::<Monster>(&mut rt, "/Game/A", "T"), rt.create_package("/Game/B")?);
    let home = rt.package(template)?;
    rt[template].pack = vec![rt.object().outer(template).name("Part").build()?];
    let instance = rt
        .object::<Monster>()
        .outer(package)
        .name("I")
        .template(template)
        .flags(ObjectFlags::PUBLIC)
        .build()?;
    rt.set_property(instance, "pack[0].id", 5_u32)?;
    rt[instance].target = Some(asset(&mut rt, "/Game/A", "Friend"));
    rt[instance].watched =
        rt.object::<Monster>().outer(home).name("Seen").flags(ObjectFlags::PUBLIC).build()?.into();
    ["/Game/A", "/Game/B"].into_iter().for_each(|package| _ = save(&mut rt, package));
    Ok(content)
}

#[test]
fn no_way_of_leaving_memory_changes_what_a_package_holds() -> Result<()> {
    type Way = fn(&mut Runtime, Obj<Monster>) -> Result<()>;
    let ways: [Way; 4] = [
        |_, _| Ok(()),
        |rt, instance| rt.add_to_root_set(instance),
        |rt, instance| {
            rt.add_to_root_set(instance).and(rt.unload_package(rt.find_package("/Game/A").unwrap()))
        },
        |rt, instance| rt.add_to_root_set(instance).and(rt.rename(rt[instance].pack[0], "Other")),
    ];
    for (way, disturb) in ways.into_iter().enumerate() {
        let content = template_and_instance()?;
        let mut rt = mounted(&content);
        let instance = rt.load_export::<Monster>("/Game/B.I")?;
        let package = rt.root(rt.package(instance)?)?;
        disturb(&mut rt, instance)?;
        rt.collect_garbage()?;
        rt.save_package_with(package.handle(), SaveOptions::new().strict())?;

        let mut rt = mounted(&content);
        let instance = rt.load_object::<Monster>("/Game/B.I")?;
        assert_eq!(
            ["pack[0].id", "target", "watched"].map(|path| rt.export_text(instance, path).unwrap()),
            ["5", "/Game/A.Friend", "/Game/A.Seen"],
            "way {way}"
        );
        assert_eq!(rt.archetype(instance)?, rt.find_object("/Game/A.T"), "way {way}");
    }
    Ok(())
}

#[test]
fn renames_in_a_partly_loaded_package_reach_what_is_still_on_disk() -> Result<()> {
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    let [first, second] = ["First", "Second"].map(|name| asset::<Node>(&mut rt, "/Game/P", name));
    rt[second].next = Some(first);
    rt.remove_flags(first, ObjectFlags::STANDALONE)?;
    save(&mut rt, "/Game/P");
    let mut rt = mounted(&content);
    let first = rt.load_export::<Node>("/Game/P.First")?;
    rt.rename(first, "Renamed")?;
    rt.collect_garbage()?;
    rt.rename(rt.package(first)?, "/Game/Q")?;
    save(&mut rt, "/Game/Q");
    let mut rt = mounted(&content);
    let second = rt.load_object::<Node>("/Game/Q.Second")?;
    assert_eq!(rt.export_text(second, "next")?, "/Game/Q.Renamed");
    Ok(())
}

#[test]
fn a_package_that_defines_a_class_comes_with_it_and_survives_unloading() -> Result<()> {
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    let (_, holder) = (
        asset::<Monster>(&mut rt, "/Game/Kings", "Rival"),
        asset::<Everything>(&mut rt, "/Game/P", "H"),
    );
    let class = rt.define_class(
        ClassBuilder::new("/Game/Kings.King", rt.class::<Monster>())
            .default_text("target", "/Game/Kings.Rival"),
    )?;
    rt[holder].class = SubclassOf::new(&rt, class)?;
    let kings = rt.create_package("/Game/Kings")?;
    rt.object::<Monster>()
        .class(class)
        .outer(kings)
        .name("Alfred")
        .flags(ObjectFlags::STANDALONE)
        .build()?;
    ["/Game/Kings", "/Game/P"].into_iter().for_each(|package| _ = save(&mut rt, package));
    let original = content.get("Kings").unwrap();

    let mut rt = mounted(&content);
    let holder = rt.load_object::<Everything>("/Game/P.H")?;
    let (class, package) =
        (rt[holder].class.resolve(&rt)?, rt.find_package("/Game/Kings").unwrap());
    rt.unload_package(package)?;
    rt.collect_garbage()?;
    rt.save_package(package)?;
    assert_eq!(
        (content.get("Kings").unwrap(), rt.export_text(rt[class].default_object(), "target")?),
        (original.clone(), "/Game/Kings.Rival".into())
    );
    let copy = rt.load_package_from_bytes("/Game/Copy", &original, LoadOptions::new())?.package;
    assert!(rt.inners(copy).all(|inner| rt.class_of(inner).unwrap().id() != class));
    Ok(())
}

#[test]
fn an_inherited_weak_reference_is_still_inherited_after_its_target_was_collected() -> Result<()> {
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    let target = asset::<Monster>(&mut rt, "/Game/Targets", "Target");
    let prefab = asset::<Monster>(&mut rt, "/Game/Prefab", "Prefab");
    rt.remove_flags(target, ObjectFlags::STANDALONE)?;
    rt[prefab].watched = target.into();
    // Others of its class come first, so that it is read by compiled steps.
    for name in ["A", "B", "C"] {
        asset::<Monster>(&mut rt, "/Game/Level", name);
    }
    let (level, flags) =
        (rt.create_package("/Game/Level")?, ObjectFlags::PUBLIC | ObjectFlags::STANDALONE);
    rt.object::<Monster>().outer(level).name("Z").template(prefab).flags(flags).build()?;
    for package in ["/Game/Targets", "/Game/Prefab", "/Game/Level"] {
        save(&mut rt, package);
    }

    let mut rt = mounted(&content);
    let instance = rt.load_object::<Monster>("/Game/Level.Z")?;
    rt.collect_garbage()?;
    assert_eq!(rt[instance].watched.get(&rt), None);
    save(&mut rt, "/Game/Prefab");
    save(&mut rt, "/Game/Level");

    let mut rt = mounted(&content);
    let instance = rt.load_object::<Monster>("/Game/Level.Z")?;
    assert!(rt[instance].watched.get(&rt).is_some() && !rt.is_overridden(instance, "watched")?);
    Ok(())
}
