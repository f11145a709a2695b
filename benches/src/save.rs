//! 100,000 monsters in one package in memory, each with five of its twelve properties changed.

use crate::measure::Target::{Faster, Within};
use crate::measure::{Bench, Subject, Target, Unit, time};
use crate::monster::{Faction, Monster, Position, registry};
use bevy_reflect::serde::{TypedReflectDeserializer, TypedReflectSerializer};
use bevy_reflect::{FromReflect, PartialReflect};
use prost::Message;
use serde::de::DeserializeSeed;
use std::cell::RefCell;
use uobject::prelude::*;

const BEVY: &str = "bevy_reflect";

#[derive(Clone, PartialEq, Message)]
struct ProstPosition {
    #[prost(float)]
    x: f32,
    #[prost(float)]
    y: f32,
    #[prost(float)]
    z: f32,
}

#[derive(Clone, PartialEq, Message)]
struct ProstMonster {
    #[prost(string)]
    name: String,
    #[prost(float)]
    health: f32,
    #[prost(float)]
    max_health: f32,
    #[prost(uint32)]
    level: u32,
    #[prost(uint32)]
    gold: u32,
    #[prost(float)]
    speed: f32,
    #[prost(bool)]
    alive: bool,
    #[prost(message, optional)]
    position: Option<ProstPosition>,
    #[prost(string, repeated)]
    tags: Vec<String>,
    #[prost(int32)]
    faction: i32,
    #[prost(sint32)]
    armor: i32,
    #[prost(uint64)]
    seed: u64,
}

#[derive(Clone, PartialEq, Message)]
struct ProstHorde {
    #[prost(message, repeated)]
    monsters: Vec<ProstMonster>,
}

fn to_prost(monster: &Monster) -> ProstMonster {
    let Monster {
        name,
        health,
        max_health,
        level,
        gold,
        speed,
        alive,
        position,
        tags,
        faction,
        armor,
        seed,
    } = monster.clone();
    let (position, faction) = (
        Some(ProstPosition { x: position.x, y: position.y, z: position.z }),
        (faction == Faction::Goblins).into(),
    );
    ProstMonster {
        name,
        health,
        max_health,
        level,
        gold,
        speed,
        alive,
        position,
        tags,
        faction,
        armor,
        seed,
    }
}

fn monsters(count: usize) -> Vec<Monster> {
    let monster = |number| {
        let place = number as f32 + 0.5;
        let position = Position { x: place, y: -place, z: place * 3.0 };
        let (name, tags) =
            (format!("Grunt number {number}"), vec!["hostile".into(), "cave".into()]);
        Monster {
            name,
            tags,
            health: place,
            gold: 11 + number as u32,
            position,
            ..Monster::default()
        }
    };
    (0..count).map(monster).collect()
}

fn populate(monsters: &[Monster], are_named: bool) -> (Runtime, Obj<Package>) {
    let mut rt = Runtime::new().unwrap();
    let package = rt.create_package("/Game/Horde").unwrap();
    for (number, monster) in monsters.iter().enumerate() {
        let builder = rt.object::<Monster>().outer(package).flags(ObjectFlags::STANDALONE);
        let object = if are_named { builder.name(format!("Grunt{number}")) } else { builder }
            .build()
            .unwrap();
        rt[object] = monster.clone();
    }
    (rt, package)
}

/// Gives the seconds that it took.
type Load<'a> = Box<dyn Fn(&[u8]) -> f64 + 'a>;

/// One way to save and load the monsters. `load` gives its time, having checked what it loaded.
struct Codec<'a> {
    subject: &'static str,
    save: Box<dyn Fn() -> Vec<u8> + 'a>,
    load: Load<'a>,
}

fn codec<'a, T>(
    subject: &'static str,
    save: impl Fn() -> Vec<u8> + 'a,
    load: impl Fn(&[u8]) -> T + 'a,
    is_right: impl Fn(T) -> bool + 'a,
) -> Codec<'a> {
    let load = move |bytes: &[u8]| {
        let (elapsed, loaded) = time(|| load(bytes));
        assert!(is_right(loaded), "{subject} loaded something else");
        elapsed
    };
    Codec { subject, save: Box::new(save), load: Box::new(load) }
}

fn ours(monsters: &[Monster], encoding: Encoding, are_named: bool) -> Codec<'_> {
    let (rt, package) = populate(monsters, are_named);
    let rt = RefCell::new(rt);
    let save = move || {
        rt.borrow_mut().package_to_bytes(package, SaveOptions::new().encoding(encoding)).unwrap().0
    };
    let load = |bytes: &[u8]| {
        let mut rt = Runtime::new().unwrap();
        rt.load_package_from_bytes("/Game/Horde", bytes, LoadOptions::new()).unwrap();
        rt
    };
    let is_right = |rt: Runtime| {
        let loaded = rt
            .iter::<Monster>()
            .filter(|(_, monster)| monsters[monster.gold as usize - 11] == **monster);
        loaded.count() == monsters.len()
    };
    codec("uobject", save, load, is_right)
}

fn measure(
    bench: &Bench,
    form: &str,
    codecs: &[&Codec<'_>],
    [save, load, size]: [Option<Target>; 3],
) {
    // Five runs keep the slowest peer, and so the group, within a minute.
    const RUNS: usize = 5;
    let codecs = &codecs[..if bench.is_alone { 1 } else { codecs.len() }];
    let saved: Vec<_> = codecs.iter().map(|codec| (codec.save)()).collect();
    let compare = |verb, target: Option<Target>, run: &dyn Fn(&Codec<'_>, &[u8]) -> f64| {
        let mut runs: Vec<_> = codecs
            .iter()
            .zip(&saved)
            .map(|(codec, bytes)| (codec.subject, move || run(codec, bytes)))
            .collect();
        let mut subjects: Vec<Subject<'_>> =
            runs.iter_mut().map(|(subject, run)| (*subject, run as _)).collect();
        target.into_iter().for_each(|target| {
            bench.compare_over(
                RUNS,
                &format!("{verb}_{form}"),
                Unit::Milliseconds,
                target,
                &mut subjects,
            )
        });
    };
    compare("save", save, &|codec, expected| {
        let (elapsed, bytes) = time(&codec.save);
        assert!(bytes == expected);
        elapsed
    });
    compare("load", load, &|codec, bytes| (codec.load)(bytes));
    let sizes: Vec<_> = codecs
        .iter()
        .zip(&saved)
        .map(|(codec, bytes)| (codec.subject, bytes.len() as f64 / 1e6))
        .collect();
    size.into_iter().for_each(|target| {
        bench.report(&format!("size_{form}"), Unit::Plain("MB"), target, &sizes)
    });
}

pub fn run(bench: &Bench) {
    let (plain, registry) = (monsters(100_000 * bench.scale), registry());
    let horde = ProstHorde { monsters: plain.iter().map(to_prost).collect() };
    let (serializer, deserializer) = (
        || TypedReflectSerializer::new(&plain, &registry),
        || TypedReflectDeserializer::of::<Vec<Monster>>(&registry),
    );
    let concrete =
        |loaded: Box<dyn PartialReflect>| Vec::<Monster>::from_reflect(&*loaded).unwrap();
    let is_plain = |loaded: Vec<Monster>| loaded == plain;

    let from_postcard = |bytes: &[u8]| {
        concrete(
            deserializer().deserialize(&mut postcard::Deserializer::from_bytes(bytes)).unwrap(),
        )
    };
    let bevy =
        codec(BEVY, || postcard::to_allocvec(&serializer()).unwrap(), from_postcard, is_plain);
    let from_ron = |bytes: &[u8]| {
        concrete(
            deserializer().deserialize(&mut ron::Deserializer::from_bytes(bytes).unwrap()).unwrap(),
        )
    };
    let to_ron =
        || ron::ser::to_string_pretty(&serializer(), Default::default()).unwrap().into_bytes();
    let bevy_ron = codec(BEVY, to_ron, from_ron, is_plain);
    let prost = codec(
        "prost",
        || horde.encode_to_vec(),
        |bytes| ProstHorde::decode(bytes).unwrap(),
        |loaded| loaded == horde,
    );
    let serde = codec(
        "serde",
        || postcard::to_allocvec(&plain).unwrap(),
        |bytes| postcard::from_bytes(bytes).unwrap(),
        is_plain,
    );

    let faster = |times| Some(Faster(times, BEVY));
    if bench.wants(&["save_tagged", "load_tagged", "size_tagged"]) {
        let targets = [faster(4.0), faster(15.0), Some(Within(1.0, BEVY))];
        measure(
            bench,
            "tagged",
            &[&ours(&plain, Encoding::Tagged, false), &bevy, &prost, &serde],
            targets,
        );
    }
    if bench.wants(&["save_named", "load_named"]) {
        measure(
            bench,
            "named",
            &[&ours(&plain, Encoding::Tagged, true), &bevy],
            [faster(2.0), faster(12.0), None],
        );
    }
    if bench.wants(&["load_unversioned"]) {
        measure(
            bench,
            "unversioned",
            &[&ours(&plain, Encoding::Unversioned, false), &serde],
            [None, Some(Within(2.5, "serde")), None],
        );
    }
    if bench.wants(&["save_text", "load_text"]) {
        measure(
            bench,
            "text",
            &[&ours(&plain, Encoding::Text, false), &bevy_ron],
            [faster(4.0), faster(4.0), None],
        );
    }
}
