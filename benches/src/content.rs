//! Thousands of assets on disk, an archive of them, and a large sheet.

use crate::measure::{Bench, Target, Unit, time};
use std::path::Path;
use std::time::{Duration, SystemTime};
use uobject::content::Pack;
use uobject::prelude::*;

const PACKAGES: usize = 5000;
const ASSETS_IN_EACH: usize = 4;
const LOADED: usize = 1000;
const ROWS: usize = 100_000;

#[derive(UClass)]
struct Trinket {
    #[uproperty(searchable)]
    value: u32,
    #[uproperty]
    lore: String,
    #[uproperty]
    icon: SoftObj,
}

#[derive(UClass)]
struct Recipe {
    #[uproperty]
    result: Option<Obj<Trinket>>,
}

#[derive(UEnum, serde::Deserialize, Default)]
enum Grade {
    #[default]
    Plain,
    Fine,
}

#[derive(UStruct, serde::Deserialize, Default)]
struct Row {
    /// The table keeps it beside the row.
    #[serde(rename = "Name")]
    _name: String,
    #[uproperty]
    title: String,
    #[uproperty]
    lore: String,
    #[uproperty]
    price: u32,
    #[uproperty]
    stack: u16,
    #[uproperty]
    bonus: i32,
    #[uproperty]
    weight: f32,
    #[uproperty]
    chance: f64,
    #[uproperty]
    is_rare: bool,
    #[uproperty]
    grade: Grade,
}

fn package(number: usize) -> String {
    format!("/Game/Set{}/Things{number}", number % 50)
}

fn author(folder: &Path, count: usize) -> uobject::Result<()> {
    let (rt, flags) = (&mut Runtime::new()?, ObjectFlags::PUBLIC | ObjectFlags::STANDALONE);
    for number in 0..count {
        let outer = rt.create_package(&package(number))?;
        let recipe = rt.object::<Recipe>().outer(outer).name("Recipe").flags(flags).build()?;
        for index in 1..ASSETS_IN_EACH {
            let own = rt
                .object::<Trinket>()
                .outer(outer)
                .name(format!("Trinket{index}"))
                .flags(flags)
                .build()?;
            (rt[own].value, rt[own].lore) =
                ((number * index) as u32, format!("Found {number} miles from home."));
            (rt[own].icon, rt[recipe].result) =
                (SoftObj::new(format!("{}.Recipe", package(number / 2))), Some(own));
        }
        let file = folder.join(&package(number)["/Game/".len()..]).with_extension("uobj");
        std::fs::create_dir_all(file.parent().unwrap())?;
        std::fs::write(&file, rt.package_to_bytes(outer, SaveOptions::new())?.0)?;
        // The registry does not trust the time of a file that has just been written.
        std::fs::File::options()
            .write(true)
            .open(file)?
            .set_modified(SystemTime::now() - Duration::from_secs(60))?;
    }
    Ok(())
}

fn walk(folder: &Path) -> u64 {
    let size = |entry: std::fs::DirEntry| match entry.metadata().unwrap() {
        metadata if metadata.is_dir() => walk(&entry.path()),
        metadata => metadata.len(),
    };
    std::fs::read_dir(folder).unwrap().map(|it| size(it.unwrap())).sum()
}

fn files(bench: &Bench) {
    let (root, count) = (tempfile::tempdir().unwrap(), PACKAGES * bench.scale);
    let [folder, cache, archive] = ["Content", "cache", "Game.zip"].map(|it| root.path().join(it));
    author(&folder, count).unwrap();
    let mut list = || {
        let (seconds, (found, _rt)) = time(|| {
            let rt =
                Runtime::builder().mount("/Game", &folder).asset_cache(&cache).build().unwrap();
            (rt.assets().unwrap().find().class(rt.class::<Recipe>()).list().unwrap(), rt)
        });
        assert_eq!(found.len(), count);
        seconds
    };
    bench.compare(
        "registry_warm",
        Unit::Milliseconds,
        Target::Within(3.0, "stat"),
        &mut [("uobject", &mut list), ("stat", &mut || time(|| walk(&folder)).0)],
    );

    if bench.wants(&["archive_load"]) {
        Pack::new()
            .root("/Game/")
            .write(&Runtime::builder().mount("/Game", &folder).build().unwrap(), &archive)
            .unwrap();
        let load = |mount: &dyn Fn() -> uobject::package::Mount| {
            let mut rt = Runtime::new().unwrap();
            let (seconds, ()) = time(|| {
                rt.mount("/Game", mount()).unwrap();
                (0..count)
                    .step_by(PACKAGES / LOADED)
                    .for_each(|it| _ = rt.load_package(&package(it)).unwrap());
            });
            assert_eq!(rt.iter::<Recipe>().count(), LOADED * bench.scale);
            seconds
        };
        bench.compare(
            "archive_load",
            Unit::Milliseconds,
            Target::Within(1.0, "loose files"),
            &mut [
                ("uobject", &mut || load(&|| ContentArchive::open(&archive).unwrap().into())),
                ("loose files", &mut || load(&|| (&folder).into())),
            ],
        );
    }
}

fn sheet(bench: &Bench) {
    let (mut rng, count) = (fastrand::Rng::with_seed(1), ROWS * bench.scale);
    let rows = (0..count).map(|it| {
        let numbers = format!("{},{},{},{:.2},{:.4}", rng.u32(..100_000), rng.u8(..), rng.i16(..), rng.f32() * 50.0, rng.f64());
        format!("Item {it},Thing number {it},\"Old, and found {it} miles from home.\",{numbers},{},{}\n", rng.bool(), ["Plain", "Fine"][it % 2])
    });
    let text = "Name,title,lore,price,stack,bonus,weight,chance,is_rare,grade\n".to_owned()
        + rows.collect::<String>().as_str();
    let mut ours = || {
        let mut rt = Runtime::new().unwrap();
        let table = rt.create_table::<Row>("/Game/Rows").unwrap();
        let seconds = time(|| rt.import_csv(table, &text).unwrap()).0;
        assert_eq!(rt[table].iter::<Row>().count(), count);
        seconds
    };
    let mut plain = || {
        time(|| {
            csv::Reader::from_reader(text.as_bytes())
                .deserialize()
                .collect::<Result<Vec<Row>, _>>()
                .unwrap()
        })
        .0
    };
    bench.compare(
        "table_import",
        Unit::Milliseconds,
        Target::Within(3.0, "csv with serde"),
        &mut [("uobject", &mut ours), ("csv with serde", &mut plain)],
    );
}

pub fn run(bench: &Bench) {
    if bench.wants(&["registry_warm", "archive_load"]) {
        files(bench);
    }
    if bench.wants(&["table_import"]) {
        sheet(bench);
    }
}
