//! Classes, structs and enums that are made at run time.

use crate::support::*;
use uobject::reflect::{ReferenceKind, Variant};

pub fn goblin(rt: &Runtime) -> Result<ClassBuilder> {
    let mood = Type::new_enum(
        "/Game/Goblins.Mood",
        [Variant::new("Sly", []), Variant::new("Mad", [Field::with_default("rage", 3_u8)])],
    )?;
    let friend =
        Field::new("friend", Type::new_reference(ReferenceKind::Strong, "/Game/Goblins.Goblin"));
    let note = Type::new_struct("/Game/Goblins.Note", [friend, Field::new("mood", mood)])?;
    Ok(ClassBuilder::new("/Game/Goblins.Goblin", rt.class::<Monster>())
        .property(Field::with_default("greed", 7_u8))
        .property(Field::new("notes", Type::new_map(Type::of::<String>(), Type::new_list(note))))
        .subobject("Dagger", rt.class::<Weapon>())
        .default("max_health", 30.0_f32)
        .default_text("Dagger.damage", "4"))
}

#[test]
fn their_objects_are_used_collected_and_saved_like_any_other() -> Result<()> {
    for encoding in ENCODINGS {
        let content = MemoryFolder::new();
        let mut rt = mounted(&content);
        let class = rt.define_class(goblin(&rt)?)?;
        let chief =
            rt.define_class(ClassBuilder::new("/Game/Chiefs.Chief", class).default("greed", 9_u8))?;
        let cave = rt.create_package("/Game/Cave")?;
        let grik = rt
            .object::<Monster>()
            .class(chief)
            .outer(cave)
            .name("Grik")
            .flags(ObjectFlags::STANDALONE)
            .build()?;
        rt.object::<Monster>().class(class).outer(cave).name("Pal").build()?;
        rt.import_text(grik, "notes", "((pal,((friend=/Game/Cave.Pal,mood=Mad))))")?;
        assert_eq!(rt.collect_garbage()?.destroyed, 0);
        ["/Game/Goblins", "/Game/Chiefs", "/Game/Cave"]
            .into_iter()
            .for_each(|package| _ = save_as(&mut rt, package, encoding));

        let mut later = mounted(&content);
        assert!(later.load_package("/Game/Cave")?.report.is_clean());
        let loaded = later.load_object::<Monster>("/Game/Cave.Grik")?;
        assert_eq!(later.dump(loaded)?, rt.dump(grik)?);
        assert_mentions(
            later.dump(loaded)?,
            &[
                "Chief /Game",
                "  greed = 9",
                "  max_health = 30.0",
                "  damage = 4.0",
                "mood=Mad(rage=3)",
            ],
        );
    }
    Ok(())
}

#[test]
fn redefining_migrates_live_objects_or_changes_nothing() -> Result<()> {
    let mut rt = runtime();
    let class = rt.define_class(goblin(&rt)?)?;
    let chief = rt.define_class(
        ClassBuilder::new("Chief", class)
            .property(Field::new("rank", Type::of::<u8>()))
            .default("rank", 2_u8),
    )?;
    let (plain, edited) = (
        rt.object::<Monster>().class(chief).build()?,
        rt.object::<Monster>().class(class).build()?,
    );
    rt.set_property(edited, "greed", 200_u8)?;
    rt.set_property(edited, "Dagger.damage", 6.0_f32)?;
    rt.pin(edited, "max_health")?;
    let dagger = rt.get_property::<Option<Obj<Weapon>>>(edited, "Dagger")?;
    let base = ClassBuilder::new("/Game/Goblins.Goblin", rt.class::<Monster>())
        .subobject("Club", rt.class::<Weapon>())
        .property(Field::with_default("greed", 8_u32));

    let before = (rt.dump(edited)?, rt.object_count());
    assert_fails(
        rt.redefine_class(base.clone().default("nonsense", 1)),
        ErrorKind::UnknownProperty,
        &[],
    );
    assert_fails(
        rt.redefine_class(base.clone().subobject("Boss", chief)),
        ErrorKind::InvalidOperation,
        &["contain itself"],
    );
    assert_fails(
        rt.redefine_class(ClassBuilder::new("/Game/Goblins.Goblin", rt.class::<Boss>())),
        ErrorKind::InvalidOperation,
        &["native base"],
    );
    assert_eq!((rt.dump(edited)?, rt.object_count()), before);

    rt.redefine_class(
        base.clone().subobject("Dagger", rt.class::<Weapon>()).default("Club.damage", 50.0_f32),
    )?;
    assert_mentions(
        rt.dump(plain)?,
        &["  greed = 8", "  max_health = 100.0", "  rank = 2", "  damage = 50.0"],
    );
    assert_mentions(
        rt.dump(edited)?,
        &["* greed = 200", "* max_health = 30.0", "* damage = 6.0", "Goblin_0:Club"],
    );
    assert_eq!(rt.get_property::<Option<Obj<Weapon>>>(edited, "Dagger")?, dagger);
    let sharper = rt.define_class(ClassBuilder::new("Sharper", rt.class::<Weapon>()))?;
    rt.redefine_class(base.clone().subobject("Dagger", sharper))?;
    assert_eq!(rt.get_property::<f32>(edited, "Dagger.damage")?, 6.0);
    rt.redefine_class(base)?;
    assert!(!rt.is_valid(dagger.unwrap()));
    Ok(())
}

#[derive(UClass)]
struct TestComponent {
    #[uproperty]
    test_owner: Option<Obj<TestActor>>,
    #[uproperty(instanced)]
    instanced_owner: Option<Obj<TestActor>>,
}

#[derive(UClass)]
struct TestActor {
    #[uproperty]
    component: Option<Obj<TestComponent>>,
}

#[umethods]
impl Lifecycle for TestActor {
    fn construct(init: &mut ObjectInitializer<Self>) -> Result<()> {
        let (component, this) =
            (init.create_default_subobject::<TestComponent>("TestComp")?, Some(init.handle()));
        init.rt_mut()[component] = TestComponent { test_owner: this, instanced_owner: this };
        init.component = Some(component);
        Ok(())
    }
}

#[test]
fn a_stored_this_stays_on_the_run_time_classes_default_object_unless_instanced() -> Result<()> {
    let mut rt = runtime();
    let class = rt.define_class(ClassBuilder::new("BP_TestActor", rt.class::<TestActor>()))?;
    let mut actors = Vec::new();
    let warnings = warnings_during(|| {
        actors.extend(
            [rt.class::<TestActor>(), class, class]
                .map(|class| rt.object::<TestActor>().class(class).build().unwrap()),
        )
    });
    assert_eq!(
        rt.get_property::<Option<Obj<TestActor>>>(actors[0], "component.test_owner")?,
        Some(actors[0])
    );
    assert_eq!(
        rt.export_text(actors[1], "component.test_owner")?,
        "/Script/Dynamic.Default__BP_TestActor"
    );
    assert_eq!(
        rt.get_property::<Option<Obj<TestActor>>>(actors[1], "component.instanced_owner")?,
        Some(actors[1])
    );
    assert_eq!(warnings.len(), 1, "{warnings:?}");
    assert_mentions(
        &warnings[0],
        &["TestComponent.test_owner", "Default__BP_TestActor", "`instanced`"],
    );
    Ok(())
}

#[test]
fn a_subobjects_edits_are_still_saved_after_its_owners_class_is_redefined() -> Result<()> {
    for encoding in ENCODINGS {
        let content = MemoryFolder::new();
        let mut rt = mounted(&content);
        let (class, package) =
            (rt.define_class(goblin(&rt)?)?, rt.create_package("/Game/Goblins")?);
        let grik = rt
            .object::<Monster>()
            .class(class)
            .outer(package)
            .name("Grik")
            .flags(ObjectFlags::STANDALONE)
            .build()?;
        rt.set_property(grik, "Dagger.damage", 6.0_f32)?;
        rt.redefine_class(goblin(&rt)?.default("greed", 1_u8))?;
        rt.set_property(grik, "weapon.damage", 8.0_f32)?;
        save_as(&mut rt, "/Game/Goblins", encoding);
        let mut later = mounted(&content);
        let grik = later.load_object::<Monster>("/Game/Goblins.Grik")?;
        assert_eq!(
            [
                later.get_property::<f32>(grik, "Dagger.damage")?,
                later.get_property(grik, "weapon.damage")?
            ],
            [6.0, 8.0]
        );
    }
    Ok(())
}
