//! Reading, copying, comparing and creating one monster through reflection.

use crate::measure::Target::{Faster, Within};
use crate::measure::{Bench, Unit, time};
use crate::monster::{Monster, registry};
use bevy_reflect::std_traits::ReflectDefault;
use bevy_reflect::structs::Struct;
use bevy_reflect::{GetPath, ParsedPath, PartialReflect, Reflect};
use facet::Facet;
use facet_path::{Path, PathStep};
use facet_reflect::{HasFields, Peek};
use std::hint::black_box;
use uobject::prelude::*;

const BEVY: &str = "bevy_reflect";

/// Times `count` runs of `operation`, each of which must give `expected`.
#[inline(always)]
pub fn repeat<R: PartialEq>(count: usize, expected: R, mut operation: impl FnMut() -> R) -> f64 {
    let (elapsed, right) = time(|| (0..count).filter(|_| operation() == expected).count());
    assert_eq!(right, count);
    elapsed
}

pub fn run(bench: &Bench) {
    read(bench);
    copy_and_compare(bench);
    construct(bench);
    access(bench);
}

fn read(bench: &Bench) {
    let count = 1_000_000 * bench.scale;
    let (mut rt, plain) = (Runtime::new().unwrap(), Monster::default());
    let monster = rt.new_object::<Monster>().unwrap();
    let (rt, fields, reflected): (_, &dyn Struct, &dyn Reflect) = (&rt, &plain, &plain);
    let peek = Peek::new(&plain);

    let name = || black_box("armor");
    bench.compare(
        "get_name",
        Unit::Each(count),
        Faster(1.25, BEVY),
        &mut [
            ("uobject", &mut || {
                repeat(count, Some(&5), || {
                    rt.property(black_box(monster), name()).ok()?.get::<i32>()
                })
            }),
            (BEVY, &mut || {
                repeat(count, Some(&5), || {
                    black_box(fields).field(name())?.try_downcast_ref::<i32>()
                })
            }),
            ("facet", &mut || {
                repeat(count, Some(&5), || {
                    black_box(peek)
                        .into_struct()
                        .ok()?
                        .field_by_name(name())
                        .ok()?
                        .get::<i32>()
                        .ok()
                })
            }),
            ("plain", &mut || repeat(count, 5, || black_box(&plain).armor)),
        ],
    );

    let accessor = rt.accessor::<f32>(rt.class::<Monster>(), "position.y").unwrap();
    let (parsed, mut path) = (ParsedPath::parse("position.y").unwrap(), Path::new(Monster::SHAPE));
    [7, 1].into_iter().for_each(|position| path.push(PathStep::Field(position)));
    bench.compare(
        "get_path",
        Unit::Each(count),
        Faster(5.0, "facet"),
        &mut [
            ("uobject", &mut || repeat(count, Some(&2.0), || accessor.get(rt, black_box(monster)))),
            (BEVY, &mut || {
                repeat(count, Some(&2.0), || black_box(reflected).path::<f32>(&parsed).ok())
            }),
            ("facet", &mut || {
                repeat(count, Some(&2.0), || black_box(peek).at_path(&path).ok()?.get::<f32>().ok())
            }),
            ("plain", &mut || repeat(count, 2.0, || black_box(&plain).position.y)),
        ],
    );

    let count = count / 4;
    bench.compare(
        "walk",
        Unit::Each(count),
        Faster(7.0, BEVY),
        &mut [
            ("uobject", &mut || {
                repeat(count, 12, || {
                    visit(rt.properties(black_box(monster)).unwrap().map(|(_, value)| value))
                })
            }),
            (BEVY, &mut || repeat(count, 12, || visit(black_box(fields).iter_fields()))),
            ("facet", &mut || {
                repeat(count, 12, || {
                    visit(black_box(peek).into_struct().unwrap().fields().map(|(_, value)| value))
                })
            }),
        ],
    );
}

#[inline(always)]
fn visit<T>(values: impl Iterator<Item = T>) -> usize {
    values.fold(0, |count, value| {
        black_box(value);
        count + 1
    })
}

fn copy_and_compare(bench: &Bench) {
    let count = 200_000 * bench.scale;
    let mut rt = Runtime::new().unwrap();
    let (source, target) =
        (rt.new_object::<Monster>().unwrap(), rt.new_object::<Monster>().unwrap());
    let [original, mut applied, mut cloned] = [(); 3].map(|()| Monster::default());
    let reflected: &dyn PartialReflect = &original;
    bench.compare(
        "copy",
        Unit::Each(count),
        Faster(15.0, BEVY),
        &mut [
            ("uobject", &mut || {
                rt[target].seed = 0;
                let elapsed =
                    repeat(count, true, || rt.copy_properties(black_box(source), target).is_ok());
                assert!(rt[target] == original);
                elapsed
            }),
            (BEVY, &mut || {
                applied.seed = 0;
                let elapsed =
                    repeat(count, true, || applied.try_apply(black_box(reflected)).is_ok());
                assert!(applied == original);
                elapsed
            }),
            ("plain", &mut || {
                repeat(count, (), || black_box(&mut cloned).clone_from(black_box(&original)))
            }),
        ],
    );
    bench.compare(
        "equal",
        Unit::Each(count),
        Faster(10.0, BEVY),
        &mut [
            ("uobject", &mut || {
                repeat(count, Some(true), || rt.properties_equal(black_box(source), target).ok())
            }),
            (BEVY, &mut || {
                repeat(count, Some(true), || applied.reflect_partial_eq(black_box(reflected)))
            }),
            ("plain", &mut || repeat(count, true, || black_box(&cloned) == black_box(&original))),
        ],
    );
}

/// Every subject keeps what it makes until the clock has stopped.
fn construct(bench: &Bench) {
    let (count, mut rt, registry) = (100_000 * bench.scale, Runtime::new().unwrap(), registry());
    fn keep<T>(count: usize, make: impl FnMut() -> T, is_right: impl Fn(&T) -> bool) -> f64 {
        let (elapsed, made) = time(|| std::iter::repeat_with(make).take(count).collect::<Vec<_>>());
        assert!(made.iter().all(is_right));
        elapsed
    }
    bench.compare(
        "construct",
        Unit::Each(count),
        Within(1.75, BEVY),
        &mut [
            ("uobject", &mut || {
                let by_name = || {
                    let class = rt.find_class(black_box("Monster"))?;
                    rt.object::<Object>().class(class).build()
                };
                let elapsed = keep(count, by_name, Result::is_ok);
                assert_eq!(
                    rt.iter::<Monster>()
                        .filter(|(_, monster)| **monster == Monster::default())
                        .count(),
                    count
                );
                rt.collect_garbage().unwrap();
                elapsed
            }),
            (BEVY, &mut || {
                let by_name = || {
                    Some(
                        registry
                            .get_with_short_type_path(black_box("Monster"))?
                            .data::<ReflectDefault>()?
                            .default(),
                    )
                };
                keep(count, by_name, |made| {
                    made.as_ref().and_then(|made| made.downcast_ref()) == Some(&Monster::default())
                })
            }),
            ("plain", &mut || keep(count, || Box::new(Monster::default()), |made| made.armor == 5)),
        ],
    );
}

fn access(bench: &Bench) {
    const PASSES: usize = 100;
    let (count, mut rt, mut slots) =
        (10_000 * bench.scale, Runtime::new().unwrap(), slotmap::SlotMap::new());
    let handles: Vec<Obj<Monster>> = (0..count).map(|_| rt.new_object().unwrap()).collect();
    let keys: Vec<_> = (0..count).map(|_| slots.insert(Monster::default())).collect();
    let mut plain = vec![Monster::default(); count];
    /// `last` reads the health of the last monster.
    fn passes<T>(all: &mut T, pass: impl Fn(&mut T), last: impl Fn(&T) -> f32) -> f64 {
        let before = last(all);
        let (elapsed, ()) = time(|| (0..PASSES).for_each(|_| pass(black_box(all))));
        assert_eq!(last(all), before + PASSES as f32);
        elapsed
    }
    let (unit, last) = (Unit::Each(count * PASSES), |rt: &Runtime| rt[handles[count - 1]].health);
    bench.compare(
        "access",
        unit,
        Within(2.0, "slotmap"),
        &mut [
            ("uobject", &mut || {
                passes(
                    &mut rt,
                    |rt| handles.iter().for_each(|&monster| rt[monster].health += 1.0),
                    last,
                )
            }),
            ("slotmap", &mut || {
                passes(
                    &mut slots,
                    |slots| keys.iter().for_each(|&key| slots[key].health += 1.0),
                    |slots| slots[keys[count - 1]].health,
                )
            }),
        ],
    );
    bench.compare(
        "iterate",
        unit,
        Within(2.0, "vec"),
        &mut [
            ("uobject", &mut || {
                passes(
                    &mut rt,
                    |rt| rt.iter_mut::<Monster>().for_each(|(_, monster)| monster.health += 1.0),
                    last,
                )
            }),
            ("vec", &mut || {
                passes(
                    &mut plain,
                    |all| all.iter_mut().for_each(|monster| monster.health += 1.0),
                    |all| all[count - 1].health,
                )
            }),
        ],
    );
}
