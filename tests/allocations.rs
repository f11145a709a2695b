//! Counts the allocations for each actor in the operations of the benchmark group `level`.
//!
//! An actor's own data takes about six: a string, a list, a map's node and its keys. Work that
//! depends only on the class must add none.

#![allow(unsafe_code, reason = "an allocator cannot be written without it")]

#[path = "../benches/src/level/actors.rs"]
mod actors;

use actors::{MAP, Town, played, resume, runtime, save_game, verify};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use uobject::Result;
use uobject::prelude::*;

thread_local!(static COUNT: Cell<usize> = const { Cell::new(0) });
thread_local!(static LARGEST: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: it passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        COUNT.set(COUNT.get() + 1);
        LARGEST.set(LARGEST.get().max(layout.size()));
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(address, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn counted<R>(work: impl FnOnce() -> Result<R>) -> Result<(usize, R)> {
    let before = COUNT.get();
    work().map(|result| (COUNT.get() - before, result))
}

/// For spawning, saving, loading, saving a game, resuming it, and copying the world.
fn allocations(count: usize) -> Result<[usize; 6]> {
    let mut town = Town::new()?;
    let (spawn, ()) = counted(|| town.populate(count))?;
    let (save, _) = counted(|| town.save())?;
    let mut rt = runtime(&town.content)?;
    let (load, world) = counted(|| rt.load_world(MAP))?;
    verify(&rt, world, count, 0.0);

    let mut game = played(&town.content)?;
    let (snapshot, saved) = counted(|| save_game(&mut game))?;
    let mut rt = runtime(&town.content)?;
    let (restore, world) = counted(|| resume(&mut rt, &saved))?;
    let (copy, world) = counted(|| rt.duplicate_world(world, "/Game/Copy"))?;
    verify(&rt, world, count, 1.0);
    Ok([spawn, save, load, snapshot, restore, copy])
}

#[test]
fn an_actor_takes_few_allocations_beyond_its_own_data() -> Result<()> {
    const MORE: usize = 1_200;
    let limits = [
        ("spawn", 8.0),
        ("save", 0.2),
        ("load", 5.5),
        ("save game", 0.2),
        ("resume", 9.5),
        ("copy", 6.0),
    ];
    let (few, many) = (allocations(600)?, allocations(600 + MORE)?);
    for (position, (operation, limit)) in limits.into_iter().enumerate() {
        let each = many[position].saturating_sub(few[position]) as f64 / MORE as f64;
        println!("{operation}: {each:.2}");
        assert!(each <= limit, "`{operation}` allocates {each:.2} times for each actor");
    }
    Ok(())
}
#[test]
fn a_large_file_that_is_no_package_is_refused_from_its_start() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut rt = Runtime::builder().mount("/Game", folder.path()).build()?;
    for name in
        ["Film.uobj", "Clip.uasset"].into_iter().take(1 + usize::from(cfg!(feature = "unreal")))
    {
        let file = folder.path().join(name);
        std::fs::write(&file, "RIFF")?;
        std::fs::File::options().write(true).open(&file)?.set_len(500 << 20)?;
        let errors = [
            rt.load_package(&format!("/Game/{}", &name[..4])).unwrap_err(),
            rt.load_game(&file).unwrap_err(),
        ];
        assert!(errors.iter().all(|it| it.to_string().contains(name)), "{errors:?}");
    }
    assert!(LARGEST.get() < 4 << 20);
    Ok(())
}

#[test]
fn a_long_list_is_compared_where_it_lies() -> Result<()> {
    #[derive(UClass)]
    struct Blob {
        #[uproperty]
        bytes: Vec<u8>,
        /// Has the export read property by property.
        #[uproperty]
        class: SubclassOf<Blob>,
    }

    const LENGTH: usize = 200_000;
    let content = MemoryFolder::new();
    let mut rt = runtime(&content)?;
    let (package, flags) = (rt.create_package("/Game/Blobs")?, ObjectFlags::STANDALONE);
    let template = rt.object::<Blob>().outer(package).flags(flags).build()?;
    (rt[template].bytes, rt[template].class) = (vec![7; LENGTH], SubclassOf::of::<Blob>());
    let instance = rt.object::<Blob>().outer(package).flags(flags).template(template).build()?;
    rt[instance].bytes[LENGTH - 1] = 8;
    rt.save_package(package)?;
    let mut later = runtime(&content)?;
    later.load_package("/Game/Blobs")?;
    let ends: Vec<_> = later.iter::<Blob>().map(|(_, blob)| blob.bytes[LENGTH - 1]).collect();
    assert_eq!(ends, [7, 8]);
    assert!(LARGEST.get() < 8 * LENGTH, "{} bytes at once", LARGEST.get());
    Ok(())
}
