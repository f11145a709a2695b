//! The object table: handles, names, outers and iteration.

use crate::support::*;
use std::collections::BTreeMap;

#[test]
fn a_bad_handle_never_reaches_an_object_and_says_why() -> Result<()> {
    assert_eq!((size_of::<Obj<Boss>>(), size_of::<Option<Obj<Boss>>>()), (8, 8));
    let (mut rt, mut other) = (runtime(), runtime());
    let (stale, foreign) = (rt.object::<Node>().name("Lost").build()?, other.new_object::<Node>()?);
    assert!(rt.get(foreign).is_none() && other.get(stale).is_none());
    for _ in 0..100 {
        rt.collect_garbage()?;
        (0..20).for_each(|_| assert_ne!(rt.new_object::<Node>().unwrap(), stale));
        assert!(rt.get(stale).is_none() && rt.get(foreign).is_none());
    }
    assert_mentions(panic_message(|| rt[stale].value), &["stale", "Root"]);
    assert_mentions(panic_message(|| rt[foreign].value = 1), &["another runtime"]);
    assert_fails(rt.path_name(foreign), ErrorKind::ForeignHandle, &[]);
    Ok(())
}

#[test]
fn casts_follow_the_class_tree_wherever_the_base_lies() -> Result<()> {
    let mut rt = runtime();
    let (boss, monster) = (rt.new_object::<Boss>()?, rt.new_object::<Monster>()?);
    let as_monster: Obj<Monster> = boss.upcast();
    rt[as_monster].id = 9;
    assert_eq!(
        (rt[boss].id, rt.cast::<Boss>(as_monster), rt.cast::<Boss>(monster)),
        (9, Some(boss), None)
    );
    assert_fails(rt.try_cast::<Node>(boss), ErrorKind::WrongClass, &["Boss", "Node"]);
    let (attacker, victim) = rt.get_disjoint_mut(boss, monster)?;
    victim.max_health -= attacker.max_health;
    assert_eq!(rt[monster].max_health, -400.0);
    assert_fails(rt.get_disjoint_mut(boss, as_monster), ErrorKind::InvalidOperation, &["both"]);
    Ok(())
}

#[test]
fn iteration_covers_subclasses_and_leaves_out_defaults_on_several_threads() -> Result<()> {
    let mut rt = runtime();
    for _ in 0..700 {
        rt.new_object::<Boss>()?;
        rt.new_object::<Monster>()?;
    }
    rt.iter_mut::<Monster>().for_each(|(_, monster)| monster.id += 1);
    rt.par_for_each_mut::<Boss>(|_, boss| boss.id += 2);
    assert_eq!(rt.iter::<Monster>().map(|(_, monster)| monster.id).sum::<u32>(), 1400 + 1400);
    assert_eq!(
        (rt.objects_of(rt.class::<Weapon>()).count(), rt[rt.default_object::<Boss>()].id),
        (1400, 0)
    );
    Ok(())
}

#[test]
fn iteration_lends_each_object_once_with_its_own_handle_whatever_gaps_there_are() -> Result<()> {
    let (mut rt, mut rng) = (runtime(), fastrand::Rng::with_seed(5));
    let mut ids = BTreeMap::new();
    for id in 0..1500 {
        let monster: Obj<Monster> =
            if id % 3 == 0 { rt.new_object::<Boss>()?.upcast() } else { rt.new_object()? };
        rt[monster].id = id;
        if rng.u8(..100) == 0 {
            rt.mark_as_garbage(monster)?;
        } else {
            ids.insert(monster, id);
        }
    }
    for stepped in [0, 1, 70, 2000] {
        let (mut all, mut seen) = (rt.iter_mut::<Monster>(), BTreeMap::new());
        let mut see = |(handle, monster): (_, &mut Monster)| {
            assert_eq!(seen.insert(handle, monster.id), None)
        };
        std::iter::from_fn(|| all.next()).take(stepped).for_each(&mut see);
        all.for_each(see);
        assert_eq!(seen, ids);
    }
    Ok(())
}

#[test]
fn objects_are_named_found_renamed_and_moved() -> Result<()> {
    let mut rt = runtime();
    let boss = asset::<Boss>(&mut rt, "/Game/Maps/Lair", "Smolder");
    let weapon = rt[boss].weapon.unwrap();
    let gem = rt.object::<Node>().outer(weapon).build()?;
    assert_eq!(rt.path_name(gem)?, "/Game/Maps/Lair.Smolder:Weapon.Node_0");
    assert_eq!(rt.find_object("/game/maps/lair.SMOLDER.weapon.node_0"), Some(gem));
    assert_eq!(
        rt.descendants(rt.package(gem)?).collect::<Vec<_>>(),
        [boss.erase(), weapon.erase(), gem.erase()]
    );
    rt.rename(boss, "Ash")?;
    rt.set_outer(gem, rt.transient_package())?;
    assert_eq!(
        (rt.path_name(weapon)?, rt.path_name(gem)?),
        ("/Game/Maps/Lair.Ash:Weapon".into(), "/Engine/Transient.Node_0".into())
    );
    assert_fails(rt.set_outer(boss, weapon), ErrorKind::InvalidOperation, &["inside itself"]);
    assert_fails(rt.rename(weapon, "Axe"), ErrorKind::InvalidOperation, &[]);
    assert_fails(rt.rename(gem, "a.b"), ErrorKind::InvalidName, &[]);
    assert_fails(rt.create_package("/Game/../x"), ErrorKind::InvalidName, &[]);
    Ok(())
}

#[test]
fn names_stay_unique_under_random_changes() -> Result<()> {
    for seed in 0..10 {
        let (mut rt, mut rng) = (runtime(), fastrand::Rng::with_seed(seed));
        let outers =
            [rt.transient_package().erase(), asset::<Node>(&mut rt, "/Game/P", "Outer").erase()];
        let mut model = BTreeMap::<(Obj, Name), Obj<Node>>::new();
        for _ in 0..600 {
            let stem = ["Node_", "NODE_", "Weapon_", "x"][rng.usize(..4)];
            let (outer, name) = (
                outers[rng.usize(..2)],
                Name::from(format!(
                    "{stem}{}",
                    [rng.u32(..40), i32::MAX as u32][usize::from(rng.u8(..) == 0)]
                )),
            );
            let existing = model.get(&(outer, name.clone())).copied();
            assert_eq!(rt.find_inner(outer, &name), existing, "seed {seed}");
            match (rng.u8(..20), existing) {
                (0, _) => _ = rt.collect_garbage()?,
                (1..8, Some(existing)) => {
                    rt.mark_as_garbage(existing)?;
                    model.remove(&(outer, name));
                }
                (8..12, _) => {
                    let generated =
                        rt.object::<Node>().outer(outer).flags(ObjectFlags::STANDALONE).build()?;
                    assert!(
                        model.insert((outer, rt.name(generated)?), generated).is_none(),
                        "seed {seed}"
                    );
                }
                _ => match rt
                    .object::<Node>()
                    .outer(outer)
                    .name(&name)
                    .flags(ObjectFlags::STANDALONE)
                    .build()
                {
                    Ok(new) => assert!(model.insert((outer, name), new).is_none()),
                    Err(error) => {
                        assert!(existing.is_some() && error.kind() == ErrorKind::NameTaken)
                    }
                },
            }
        }
        assert_eq!(outers.map(|outer| rt.inners(outer).count()).iter().sum::<usize>(), model.len());
    }
    Ok(())
}

#[test]
fn classes_are_chosen_by_the_builder_and_added_later() -> Result<()> {
    #[derive(UClass)]
    #[uclass(manual)]
    struct Late(#[uclass(base)] Boss);
    #[derive(UClass)]
    #[uclass(manual, module = "Test", name = "Monster")]
    struct Impostor;

    let mut rt = Runtime::builder().only_listed_classes().class::<Node>().build()?;
    assert_fails(rt.new_object::<Late>(), ErrorKind::UnknownClass, &["register_class"]);
    rt.register_class::<Late>()?;
    let late = rt.new_object::<Late>()?;
    assert_eq!(
        (rt[late].max_health, rt.path_name(rt.default_object::<Late>())?),
        (500.0, "/Script/behaviour.Default__Late".into())
    );
    assert_fails(
        rt.register_class::<Impostor>(),
        ErrorKind::NameTaken,
        &["support.rs", "objects.rs"],
    );
    rt.register_class::<Everything>()?;
    fn is_send_and_sync(_: &(impl Send + Sync)) {}
    is_send_and_sync(&rt);
    Ok(())
}
