//! Packages of many objects of one class, which share their compiled steps.

use crate::support::*;
use std::time::Duration;
use uobject::package::LoadProgress;

/// With `Wide`'s, more properties than a mask has bits.
#[derive(UClass)]
struct Pebble {
    #[uproperty(default = 3)]
    weight: i16,
    #[uproperty]
    spot: Position,
    #[uproperty]
    label: String,
    #[uproperty]
    next: Option<Obj<Pebble>>,
    #[uproperty]
    age: u64,
    loads: u8,
}

#[umethods]
impl Lifecycle for Pebble {
    fn post_load(mut this: This<Self>) -> Result<()> {
        this.loads += 1;
        Ok(())
    }
}

fn beach(content: &MemoryFolder) -> Result<(Runtime, [ClassId; 2])> {
    let mut rt = mounted(content);
    let narrow = rt.class::<Pebble>();
    let fields = (0..70).map(|number| Field::with_default(format!("grain{number}"), 0_u8));
    let wide = fields.fold(ClassBuilder::new("Wide", narrow), ClassBuilder::property);
    rt.define_class(wide).map(|wide| (rt, [narrow, wide]))
}

/// Most objects differ from the one before only in numbers. Any other difference ends a run.
fn scatter(
    rt: &mut Runtime,
    classes: [ClassId; 2],
    rng: &mut fastrand::Rng,
) -> Result<Vec<Obj<Pebble>>> {
    let has_templates = rng.bool();
    let (package, mut all) = (rt.create_package("/Game/Beach")?, Vec::<Obj<Pebble>>::new());
    for number in 0..150 {
        let (class, earlier) = (classes[usize::from(number >= 120)], rng.choice(all.clone()));
        let builder =
            rt.object::<Pebble>().class(class).outer(package).flags(ObjectFlags::STANDALONE);
        let pebble = match (rng.u8(..50), earlier) {
            (0, _) => builder.name(format!("Odd{number}")),
            (1, _) => builder.flags(ObjectFlags::PUBLIC),
            (2, _) => builder.flags(ObjectFlags::TRANSIENT),
            (3, Some(earlier)) => builder.outer(earlier),
            (4, Some(earlier)) if has_templates => builder.template(earlier),
            _ => builder,
        }
        .build()?;
        (rt[pebble].age, rt[pebble].spot.x) = (rng.u64(..) >> rng.u8(..64), rng.u8(..3).into());
        match rng.u8(..30) {
            0 => rt[pebble].label = "flint".into(),
            1 => rt[pebble].next = earlier,
            2 => rt.pin(pebble, "weight")?,
            3 => _ = LazyObj::to(rt, pebble)?,
            4..15 => rt[pebble].weight = rng.i16(..),
            _ if class == classes[1] => {
                rt.set_property(pebble, &format!("grain{}", rng.u8(..70)), 1_u8)?
            }
            _ => {}
        }
        if !rt.flags(pebble)?.contains(ObjectFlags::TRANSIENT) {
            all.push(pebble);
        }
    }
    Ok(all)
}

#[test]
fn each_object_of_a_run_keeps_all_that_is_its_own() -> Result<()> {
    for seed in 0..12 {
        let content = MemoryFolder::new();
        let (mut rt, classes) = beach(&content)?;
        let all = scatter(&mut rt, classes, &mut fastrand::Rng::with_seed(seed))?;
        save_as(&mut rt, "/Game/Beach", ENCODINGS[seed as usize % 3]);
        let (mut later, _) = beach(&content)?;
        if seed % 2 == 0 {
            later.load_package("/Game/Beach")?;
        } else {
            let mut load = later.begin_load("/Game/Beach", LoadOptions::new())?;
            while let LoadProgress::Loading(_) = load.poll(&mut later, Duration::ZERO)? {}
        }
        assert_eq!(
            later.iter::<Pebble>().filter(|(_, pebble)| pebble.loads == 1).count(),
            all.len()
        );
        let describe = |rt: &Runtime, pebble: Obj<Pebble>| -> Result<_> {
            let archetype = rt.path_name(rt.archetype(pebble)?.unwrap())?;
            let flags = rt.flags(pebble)? - ObjectFlags::LOADED;
            Ok((rt.dump(pebble)?, rt.overrides(pebble)?, flags, archetype))
        };
        for pebble in all {
            let loaded = later.find_object(&rt.path_name(pebble)?).unwrap();
            assert_eq!(describe(&later, loaded)?, describe(&rt, pebble)?, "seed {seed}");
        }
        // The bytes also hold the GUIDs.
        let saved = content.get("Beach");
        save(&mut later, "/Game/Beach");
        assert!(content.get("Beach") == saved, "seed {seed}");
    }
    Ok(())
}

#[test]
fn a_file_has_the_last_word_over_a_hook_that_runs_before_its_data() -> Result<()> {
    /// Is made after the pebbles.
    #[derive(UClass)]
    struct Tide;
    #[umethods]
    impl Lifecycle for Tide {
        fn post_init_properties(mut this: This<Self>) -> Result<()> {
            this.rt_mut().iter_mut::<Pebble>().for_each(|(_, pebble)| pebble.age = 99);
            Ok(())
        }
    }

    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    let tide = asset::<Tide>(&mut rt, "/Game/Beach", "Tide");
    let package = rt.package(tide)?;
    for age in 1..=4 {
        let pebble = rt.object::<Pebble>().outer(package).flags(ObjectFlags::STANDALONE).build()?;
        rt[pebble].age = age;
    }
    save(&mut rt, "/Game/Beach");
    let mut later = mounted(&content);
    later.load_package("/Game/Beach")?;
    assert_eq!(
        later.iter::<Pebble>().map(|(_, pebble)| pebble.age).collect::<Vec<_>>(),
        [1, 2, 3, 4]
    );
    Ok(())
}
