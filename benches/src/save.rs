//! 100,000 monsters in one package in memory, each with three of its twelve properties changed.

use crate::{compare, report, time};
use serde::{Deserialize, Serialize};
use uobject::prelude::*;

const MONSTERS: usize = 100_000;

#[derive(UStruct, Clone, Default, Serialize, Deserialize)]
struct Position {
    #[uproperty]
    x: f32,
    #[uproperty]
    y: f32,
    #[uproperty]
    z: f32,
}

#[derive(UEnum, Clone, Default, Serialize, Deserialize)]
enum Faction {
    #[default]
    Wild,
    Goblins,
}

#[derive(UClass, Clone, Serialize, Deserialize)]
struct Monster {
    #[uproperty(default = "Grunt")]
    name: String,
    #[uproperty(default = 100.0)]
    health: f32,
    #[uproperty(default = 100.0)]
    max_health: f32,
    #[uproperty(default = 1)]
    level: u32,
    #[uproperty(default = 10)]
    gold: u32,
    #[uproperty(default = 2.5)]
    speed: f32,
    #[uproperty(default = true)]
    alive: bool,
    #[uproperty(default = Position { x: 1.0, y: 2.0, z: 3.0 })]
    position: Position,
    #[uproperty]
    tags: Vec<String>,
    #[uproperty(default = Faction::Goblins)]
    faction: Faction,
    #[uproperty(default = 5)]
    armor: i32,
    #[uproperty(default = 0x5EED_5EED_5EED)]
    seed: u64,
}

fn populate(are_named: bool) -> (Runtime, Obj<Package>) {
    let mut rt = Runtime::new().unwrap();
    let package = rt.create_package("/Game/Horde").unwrap();
    for number in 0..MONSTERS {
        let builder = rt.object::<Monster>().outer(package).flags(ObjectFlags::STANDALONE);
        let monster = if are_named { builder.name(format!("Grunt{number}")) } else { builder }
            .build()
            .unwrap();
        let (monster, place) = (&mut rt[monster], number as f32 + 0.5);
        (monster.health, monster.gold, monster.position) =
            (place, 11 + number as u32, Position { x: place, y: -place, z: place * 3.0 });
    }
    (rt, package)
}

fn gold<'a>(monsters: impl Iterator<Item = &'a Monster>) -> u64 {
    monsters.map(|monster| u64::from(monster.gold)).sum()
}

pub fn run() {
    for (form, encoding) in [
        ("tagged", Encoding::Tagged),
        ("named", Encoding::Tagged),
        ("unversioned", Encoding::Unversioned),
        ("text", Encoding::Text),
    ] {
        let (mut rt, package) = populate(form == "named");
        let plain: Vec<_> = rt.iter::<Monster>().map(|(_, monster)| monster.clone()).collect();
        let mut save =
            || rt.package_to_bytes(package, SaveOptions::new().encoding(encoding)).unwrap().0;
        let (ours, theirs) = (save(), postcard::to_allocvec(&plain).unwrap());
        let checked = |(elapsed, bytes): (f64, Vec<u8>), expected: &[u8]| {
            assert!(bytes == expected);
            elapsed
        };
        let mut save_serde = || checked(time(|| postcard::to_allocvec(&plain).unwrap()), &theirs);
        compare(
            &format!("save_{form}"),
            &mut [("uobject", &mut || checked(time(&mut save), &ours)), ("serde", &mut save_serde)],
        );

        let mut load = || {
            let mut rt = Runtime::new().unwrap();
            let (elapsed, _) = time(|| {
                rt.load_package_from_bytes("/Game/Horde", &ours, LoadOptions::new()).unwrap()
            });
            assert_eq!(gold(rt.iter::<Monster>().map(|(_, monster)| monster)), gold(plain.iter()));
            elapsed
        };
        let mut load_serde = || {
            let (elapsed, loaded) = time(|| postcard::from_bytes::<Vec<Monster>>(&theirs).unwrap());
            assert_eq!(gold(loaded.iter()), gold(plain.iter()));
            elapsed
        };
        compare(&format!("load_{form}"), &mut [("uobject", &mut load), ("serde", &mut load_serde)]);
        for (subject, bytes) in [("uobject", &ours), ("serde", &theirs)] {
            report(&format!("size_{form}"), subject, bytes.len() as f64 / 1e6, "MB");
        }
    }
}
