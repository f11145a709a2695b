//! Building a level through the editor's calls, and undoing all of it.

use crate::editor::support::bytes_of;
use crate::world::support::*;

fn open(content: &MemoryFolder) -> (Runtime, Obj<World>) {
    let mut rt = mounted(content);
    let world = rt.load_world("/Game/Hub").unwrap();
    (rt, world)
}

#[test]
fn spawning_destroying_and_components_are_undone_through_their_hooks() -> Result<()> {
    let (mut rt, world) = open(&with_towers(&[("/Game/Hub", &["A", "B"])]));
    let [a, b] = ["A", "B"].map(|it| find(&rt, world, it));
    rt[b].ally = Some(a);
    rt.attach(b, a, Keep::World)?;
    rt.begin_play(world)?;
    let lamp = rt.transaction("Add", |rt| rt.add_component::<Lamp>(a).name("Extra").register())?;
    rt.delete_object(a)?;
    let late = tower(&mut rt, world, "Late");
    rt.tick_world(world, 1.0)?;
    rt.collect_garbage()?;
    assert_eq!((rt[b].ally, rt.attach_parent(b), roll_call(&rt, world).len()), (None, None, 2));

    take_log();
    rt.undo()?;
    assert_eq!(logged("A."), ["A.pre_initialize", "A.post_initialize", "A.begin_play"]);
    assert_eq!(
        (rt[b].ally, rt.attach_parent(b), rt[lamp].has_begun_play()),
        (Some(a), Some(a.erase()), true)
    );
    rt.undo()?;
    assert_eq!(
        logged("Extra."),
        ["Extra.end_play Destroyed", "Extra.uninitialize", "Extra.unregister"]
    );
    rt.redo()?;
    rt.clear_history();
    rt.collect_garbage()?;
    take_log();
    rt.tick_world(world, 1.0)?;
    assert_eq!(
        logged("tick").iter().filter(|it| it.starts_with("A.") || it.starts_with("Extra.")).count(),
        2
    );
    assert!(rt.is_valid(late) && rt[a].components().len() == 2);

    let failed = rt.transaction("Fail", |rt| {
        tower(rt, world, "Never");
        rt.destroy_actor(a).and(Err::<(), _>(uobject::Error::other("no")))
    });
    assert!(failed.is_err() && rt[a].has_begun_play());
    assert_eq!(roll_call(&rt, world), ["A", "B", "Late"]);
    Ok(())
}

#[test]
fn saving_everything_leaves_out_a_world_that_is_playing() -> Result<()> {
    let content = with_towers(&[("/Game/Hub", &["A"]), ("/Game/Cave", &["B"])]);
    let (mut rt, world) = open(&content);
    rt.unsaved_work();
    rt.stream_in(world, "/Game/Cave")?;
    rt.begin_play(world)?;
    rt.actors::<Tower>(world).into_iter().try_for_each(|it| rt.destroy_actor(it))?;
    asset::<Weapon>(&mut rt, "/Game/Sword", "Sword");
    assert_eq!(rt.save_all()?, ["/Game/Sword"]);
    assert_fails(
        uobject::editor::Console::new().run(&mut rt, "save /Game/Cave"),
        ErrorKind::Unsavable,
        &["being played"],
    );
    Ok(())
}

#[test]
fn a_prefab_is_made_from_an_actor_that_refers_weakly_to_a_collected_object() -> Result<()> {
    #[derive(UClass)]
    struct Lookout {
        #[uclass(base)]
        base: Actor,
        #[uproperty]
        seen: WeakObj,
    }
    let (mut rt, world) = open(&with_towers(&[("/Game/Hub", &["A"])]));
    let (lookout, gone) = (rt.spawn_actor::<Lookout>(world).spawn()?, rt.new_object::<Object>()?);
    rt[lookout].seen = gone.into();
    rt.collect_garbage()?;
    let prefab = rt.make_prefab(&[lookout.erase()], "/Game/Lookout")?;
    let placed = rt.place_prefab(rt[world].persistent_level(), &prefab, Vec3::Y)?;
    assert_eq!(rt[placed[0].retype::<Lookout>()].seen.get(&rt), None);
    Ok(())
}

#[test]
fn a_prefab_is_made_from_actors_and_takes_an_instances_overrides() -> Result<()> {
    let content = with_towers(&[("/Game/Hub", &["A", "B", "Outsider"])]);
    let (mut rt, world) = open(&content);
    let ([a, b, outsider], level) =
        (["A", "B", "Outsider"].map(|it| find(&rt, world, it)), rt[world].persistent_level());
    (rt[a].gold, rt[a].ally, rt[b].ally, rt[a].floors) = (5, Some(b), Some(outsider), 1);
    (rt[a].transform, rt[b].transform) =
        (Transform::at(10.0, 0.0, 0.0), Transform::at(12.0, 0.0, 0.0));
    rt.rerun_construction(a)?;
    rt.add_component::<Lamp>(a).name("Old").register()?;
    let prefab = rt.make_prefab(&[a.erase(), b.erase()], "/Game/Pair")?;
    assert_eq!((rt.is_overridden(a, "gold")?, rt[b].ally), (false, Some(outsider)));
    assert_fails(rt.make_prefab(&[a.erase()], "/Game/Pair"), ErrorKind::NameTaken, &[]);

    let placed = rt.place_prefab(level, &prefab, Vec3::Y)?;
    let [c, d] = [0, 1].map(|it| placed[it].retype::<Tower>());
    assert_eq!(
        (rt[c].gold, rt[c].ally, rt[d].ally, rt[d].transform.translation),
        (5, Some(d), None, Vec3::new(1.0, 1.0, 0.0))
    );
    assert_eq!(rt[c].components().len(), 3);

    let (lamp, old) = (rt[c].lamp.unwrap(), rt.find_inner::<Lamp>(c, "Old").unwrap());
    let new = rt.add_component::<Lamp>(c).name("New").register()?;
    (rt[c].gold, rt[lamp].brightness, rt[new].brightness) = (6, 7, 8);
    rt.destroy_component(old)?;
    let before = bytes_of(&mut rt, "/Game/Hub");
    assert_eq!(rt.apply_to_prefab(c.upcast())?, 5);
    rt.undo()?;
    assert_eq!((bytes_of(&mut rt, "/Game/Hub"), rt.find_inner::<Lamp>(a, "New")), (before, None));
    rt.redo()?;
    assert!(rt.is_valid(new) && !rt.is_overridden(new, "brightness")?);
    rt.save_all()?;

    let (mut rt, world) = open(&content);
    for name in ["A", "A_1"] {
        let own = find(&rt, world, name);
        let new = rt.find_inner::<Lamp>(own, "New").unwrap();
        assert_eq!(
            (
                rt[own].gold,
                rt[rt[own].lamp.unwrap()].brightness,
                rt[new].brightness,
                rt[own].components().len()
            ),
            (6, 7, 8, 3)
        );
        assert!(rt.find_inner::<Lamp>(own, "Old").is_none() && rt[new].is_registered());
    }
    assert_eq!(rt[find(&rt, world, "A")].transform.translation.x, 10.0);
    assert_fails(
        rt.apply_to_prefab(find(&rt, world, "Outsider").upcast()),
        ErrorKind::InvalidOperation,
        &["no instance"],
    );
    Ok(())
}

#[test]
fn text_carries_actors_to_another_editor() -> Result<()> {
    let content = with_towers(&[("/Game/Hub", &["A", "B", "Outsider"]), ("/Game/Cave", &["A"])]);
    let (mut rt, world) = open(&content);
    let [a, b, outsider] = ["A", "B", "Outsider"].map(|it| find(&rt, world, it));
    (rt[a].gold, rt[a].ally, rt[b].ally, rt[b].floors) = (5, Some(b), Some(outsider), 2);
    rt[a].tags.push("line\n[break]".into());
    let lamp = rt.add_component::<Lamp>(a).name("Extra").register()?;
    rt[lamp].brightness = 3;
    rt.attach(b, lamp, Keep::Relative)?;
    let text = rt.copy_as_text(&[a.erase(), b.erase(), lamp.erase()])?;

    let pasted = rt.paste_text(a, &text)?;
    assert!(pasted.skipped.is_empty(), "{pasted:?}");
    assert_eq!(rt[find(&rt, world, "B_1")].ally, Some(outsider));

    let mut other = mounted(&content);
    let cave = other.load_world("/Game/Cave")?;
    let pasted = other.paste_text(other[cave].persistent_level(), &text.replace('\n', "\r\n"))?;
    let [c, d] = ["A_1", "B"].map(|it| find(&other, cave, it));
    let extra = other.find_inner::<Lamp>(c, "Extra").unwrap();
    assert_eq!(
        (other[c].gold, other[c].ally, other[d].ally, &other[c].tags),
        (5, Some(d), None, &rt[a].tags)
    );
    assert_eq!(
        (other[extra].brightness, other.attach_parent(d), other[d].components().len()),
        (3, Some(extra.erase()), 3)
    );
    assert_mentions(&pasted.skipped[0], &["ally", "another level"]);
    assert!(other.find_package("/Game/Hub").is_none() && other[extra].is_registered());
    other.undo()?;
    assert_fails(other.paste_text(cave, "hello"), ErrorKind::Syntax, &[]);
    assert_fails(
        other.paste_text(other[cave].persistent_level(), &text.replace("Lamp\n", "Lump\n")),
        ErrorKind::UnknownClass,
        &["Lump"],
    );
    assert_eq!(roll_call(&other, cave), ["A"]);
    Ok(())
}

#[test]
fn any_building_is_undone_and_redone_to_the_same_bytes() -> Result<()> {
    for seed in 0..60 {
        let (content, rng) =
            (with_towers(&[("/Game/Hub", &["A", "B"])]), &mut fastrand::Rng::with_seed(seed));
        let (mut rt, world) = open(&content);
        let level = rt[world].persistent_level();
        let prefab = rt.make_prefab(&[find(&rt, world, "A").erase()], "/Game/Fort")?;
        rt.save_all()?;
        rt.clear_history();
        // The files' histories of names are not undone, so only the objects are compared.
        let state = |rt: &mut Runtime| {
            let parts =
                rt.actors::<Actor>(world).into_iter().flat_map(|it| rt[it].components().to_vec());
            let parts = parts.filter(|&it| rt.is_valid(it) && rt[it].is_registered()).count();
            (
                ["/Game/Hub", "/Game/Fort"]
                    .map(|it| bytes_of(rt, it).split_once("\"exports\"").unwrap().1.to_owned()),
                roll_call(rt, world),
                parts,
            )
        };
        let mut states = vec![state(&mut rt)];
        for _ in 0..12 {
            let mut all = rt.actors::<Tower>(world);
            all.sort_by_key(|&it| rt.name(it).unwrap());
            let Some((a, b)) = rng.choice(all.clone()).zip(rng.choice(all)) else { break };
            let added = rng
                .choice(rt[a].components().to_vec())
                .filter(|&it| !rt.flags(it).unwrap().contains(ObjectFlags::DEFAULT_SUBOBJECT));
            let (kind, number) = (rng.u8(..11), rng.u32(..1000));
            _ = rt.transaction("Step", |rt| match kind {
                0 => rt.place_actor(level, rt.class::<Tower>(), Vec3::X).map(drop),
                1 => rt.place_prefab(level, &prefab, Vec3::Y).map(drop),
                2 => rt.delete_object(a),
                3 => rt.add_component::<Lamp>(a).name(format!("Lamp{number}")).register().map(drop),
                4 => added.map_or(Ok(()), |it| rt.delete_object(it)),
                5 => rt.duplicate_objects(&[a.erase(), b.erase()]).map(drop),
                6 => rt
                    .copy_as_text(&[a.erase(), b.erase()])
                    .and_then(|it| rt.paste_text(level, &it))
                    .map(drop),
                7 => rt.apply_to_prefab(a.upcast()).map(drop),
                8 => rt.attach(a, b, Keep::World),
                9 => rt.edit(a, "floors", number % 3).and_then(|()| rt.rerun_construction(a)),
                _ => rt.edit(a, "ally", Some(b)).and_then(|()| rt.edit(a, "gold", number)),
            });
            rng.bool().then(|| rt.collect_garbage().unwrap());
            states.truncate(rt.undo_labels().count());
            states.push(state(&mut rt));
        }
        for expected in states.iter().rev().skip(1) {
            rt.undo()?;
            rt.collect_garbage()?;
            assert_eq!(state(&mut rt), *expected, "seed {seed}");
        }
        for expected in &states[1..] {
            rt.redo()?;
            assert_eq!(state(&mut rt), *expected, "seed {seed}");
        }
        rt.save_all()?;
        let (later, reopened) = open(&content);
        assert_eq!(roll_call(&later, reopened), roll_call(&rt, world), "seed {seed}");
    }
    Ok(())
}

#[derive(UClass)]
struct Palisade {
    #[uclass(base)]
    base: Actor,
    #[uproperty(edit_anywhere, default = 1)]
    stakes: u32,
}

#[umethods]
impl Lifecycle for Palisade {
    fn post_edit(mut this: This<Self>, _: &uobject::PropertyChange) -> Result<()> {
        let own = this.handle();
        this.rt_mut().rerun_construction(own)
    }
}

#[umethods]
impl ActorHooks for Palisade {
    fn on_construction(mut this: This<Self>) -> Result<()> {
        let own = this.handle();
        (0..this.stakes).try_for_each(|_| {
            this.rt_mut().add_component::<SceneComponent>(own).register().map(drop)
        })
    }
}

#[test]
fn an_edit_that_runs_the_construction_script_again_is_undone_and_saved() -> Result<()> {
    let content = with_towers(&[("/Game/Hub", &[])]);
    let (mut rt, world) = open(&content);
    let palisade = rt.spawn_actor::<Palisade>(world).spawn()?;
    let stakes = |rt: &Runtime, own: Obj<Palisade>| {
        let registered = rt[own].components().iter().filter(|&&it| rt[it].is_registered());
        (registered.count(), rt.inners(own).count())
    };
    rt.apply_edit(palisade, "stakes", 3_u32)?;
    assert_eq!(stakes(&rt, palisade), (3, 3));
    rt.undo()?;
    assert_eq!(stakes(&rt, palisade), (1, 1));
    rt.redo()?;
    assert_eq!(stakes(&rt, palisade), (3, 3));
    rt.save_all()?;
    let (rt, world) = open(&content);
    assert_eq!(stakes(&rt, rt.actors::<Palisade>(world)[0]), (3, 3));
    Ok(())
}

#[test]
fn a_change_of_level_is_undone() -> Result<()> {
    let (mut rt, world) = open(&with_towers(&[("/Game/Hub", &["A"]), ("/Game/Cave", &[])]));
    let (a, levels) =
        (find(&rt, world, "A"), [rt[world].persistent_level(), rt.stream_in(world, "/Game/Cave")?]);
    rt.transaction("Move", |rt| rt.move_to_level(a, levels[1]))?;
    rt.undo()?;
    assert_eq!(rt.level_of(a)?, levels[0]);
    rt.redo()?;
    assert_eq!(rt.level_of(a)?, levels[1]);
    rt.undo()?;
    rt.clear_history();
    rt.stream_out(levels[1])?;
    rt.collect_garbage()?;
    assert_eq!(roll_call(&rt, world), ["A"]);
    Ok(())
}

#[test]
fn a_prefabs_components_are_duplicated_undone_and_deleted_for_good() -> Result<()> {
    let content = with_towers(&[("/Game/Hub", &["A"])]);
    let (mut rt, world) = open(&content);
    let a = find(&rt, world, "A");
    let first = rt.make_prefab(&[a.erase()], "/Game/First")?[0];
    let extra =
        rt.transaction("Add", |rt| rt.add_component::<Lamp>(first).name("Extra").register())?;
    let counts = |rt: &Runtime| [rt[first].components().len(), rt[a].components().len()];
    rt.duplicate_objects(&[extra.erase()])?;
    assert_eq!(counts(&rt), [3, 3]);
    rt.undo()?;
    assert_eq!(counts(&rt), [2, 2]);

    let second = rt.make_prefab(&[a.erase()], "/Game/Second")?[0];
    rt.delete_object(rt.find_inner::<Lamp>(second, "Extra").unwrap())?;
    rt.save_all()?;
    let (mut rt, world) = open(&content);
    let second = rt.load_object::<Tower>("/Game/Second.Second")?;
    assert_eq!([second, find(&rt, world, "A")].map(|it| rt[it].components().len()), [1, 1]);
    Ok(())
}

#[derive(UClass)]
#[uclass(blueprintable)]
struct Signpost {
    #[uclass(base)]
    base: Actor,
    #[uproperty(edit_anywhere)]
    target: SoftObj<Actor>,
    #[uproperty(edit_anywhere)]
    sign: Option<Obj<SceneComponent>>,
}

#[test]
fn a_prefabs_soft_references_lead_into_each_instance_and_none_is_applied() -> Result<()> {
    let (mut rt, world) = open(&with_towers(&[("/Game/Hub", &[])]));
    let post = rt.spawn_actor::<Signpost>(world).spawn()?;
    rt[post].target = SoftObj::new(rt.path_name(post)?);
    let prefab = rt.make_prefab(&[post.erase()], "/Game/Post")?;
    let placed = rt.place_prefab(rt[world].persistent_level(), &prefab, Vec3::X)?[0];
    assert_eq!(rt.apply_to_prefab(placed)?, 0);
    for own in [post.upcast(), prefab[0], placed] {
        assert_eq!(rt[own.retype::<Signpost>()].target.get(&rt), Some(own));
    }
    Ok(())
}

#[cfg(feature = "script")]
#[test]
fn a_prefab_follows_reloads_of_its_blueprint_through_an_undo_and_a_save() -> Result<()> {
    let sources = [
        ("", 0),
        (
            "#[alias = \"board\"] component sheet: SceneComponent; component bell: SceneComponent;",
            2,
        ),
    ];
    for ((source, count), undoes) in sources.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let content = with_towers(&[("/Game/Hub", &[])]);
        content.insert("Notice.ubp", *b"extends Signpost; component board: SceneComponent;");
        let (mut rt, world) = open(&content);
        let class = rt.load_class("/Game/Notice")?;
        let post =
            rt.place_actor(rt[world].persistent_level(), class, Vec3::X)?.retype::<Signpost>();
        rt[post].sign = rt.find_inner(post, "board");
        rt.make_prefab(&[post.erase()], "/Game/Post")?;
        content.insert("Notice.ubp", format!("extends Signpost; {source}").as_bytes());
        assert!(rt.reload_blueprints()?.errors.is_empty());
        undoes.then(|| rt.undo()).transpose()?;
        rt.save_all()?;
        let parts = |(rt, world): (Runtime, Obj<World>)| {
            let describe = |it: Obj| {
                (
                    rt.name(it).unwrap(),
                    rt.archetype(it).unwrap().map(|it| rt.path_name(it).unwrap()),
                )
            };
            let inners = rt.inners(rt.actors::<Signpost>(world)[0]).filter(|&it| rt.is_valid(it));
            std::collections::BTreeSet::from_iter(inners.map(describe))
        };
        let in_memory = parts((rt, world));
        assert_eq!((in_memory.len(), in_memory), (count, parts(open(&content))));
    }
    Ok(())
}

#[derive(UClass)]
struct Nest {
    #[uclass(base)]
    base: Actor,
    #[uproperty(edit_anywhere)]
    mates: Vec<Obj<Nest>>,
    #[uproperty(edit_anywhere, instanced)]
    egg: Option<Obj<Node>>,
}

fn nests() -> (MemoryFolder, Runtime, Obj<Level>, [Obj<Nest>; 3]) {
    let (content, names) = (MemoryFolder::new(), ["A", "B", "C"]);
    author(&content, "/Game/Hub", |rt, world| {
        names.iter().for_each(|&it| _ = rt.spawn_actor::<Nest>(world).name(it).spawn().unwrap())
    });
    let (mut rt, world) = open(&content);
    rt.unsaved_work();
    let level = rt[world].persistent_level();
    let all = names.map(|it| rt.find_inner(level, it).unwrap());
    (content, rt, level, all)
}

#[test]
fn pasted_actors_lose_only_what_was_not_copied() -> Result<()> {
    let (_, mut rt, _, [a, b, c]) = nests();
    (rt[c].transform, rt[a].mates) = (Transform::at(100.0, 0.0, 0.0), vec![b, c]);
    rt.attach(a, c, Keep::Relative)?;
    let (text, other) =
        (rt.copy_as_text(&[a.erase(), b.erase()])?, rt.create_world("/Game/Other")?);
    let pasted = rt.paste_text(rt[other].persistent_level(), &text)?.objects;
    let [a, b] = [0, 1].map(|it| rt.cast::<Nest>(pasted[it]).unwrap());
    assert_eq!((&rt[a].mates, rt.world_transform(a)?.translation.x), (&vec![b], 100.0));
    Ok(())
}

#[test]
fn an_instanced_object_is_applied_to_its_prefab() -> Result<()> {
    let (_, mut rt, level, [nest, ..]) = nests();
    let prefab = rt.make_prefab(&[nest.erase()], "/Game/Nest")?;
    let egg = rt.object::<Node>().outer(nest).name("Egg").build()?;
    rt[egg].value = 4;
    rt.apply_edit(nest, "egg", Some(egg))?;
    rt.apply_to_prefab(nest.upcast())?;
    let placed = rt.place_prefab(level, &prefab, Vec3::X)?[0];
    let own = rt[rt.cast::<Nest>(placed).unwrap()].egg.unwrap();
    assert_eq!((own == egg, rt[own].value), (false, 4));
    Ok(())
}

#[test]
fn a_level_is_recovered_after_the_new_prefab_that_it_needs() -> Result<()> {
    use uobject_serialize::support::{keep_for_recovery, recover, recoverable_packages};
    let (content, mut rt, _, [nest, ..]) = nests();
    rt.make_prefab(&[nest.erase()], "/Game/Prefabs/Nest")?;
    rt.unsaved_packages().into_iter().try_for_each(|it| keep_for_recovery(&mut rt, it))?;
    let mut rt = mounted(&content);
    recoverable_packages(&mut rt)?.iter().try_for_each(|it| recover(&mut rt, it).map(drop))?;
    let nest = rt.find_object::<Nest>("/Game/Hub.Hub:PersistentLevel.A").unwrap();
    assert_mentions(rt.view(nest).archetype().unwrap().path(), &["/Game/Prefabs/Nest"]);
    Ok(())
}
