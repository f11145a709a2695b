//! Bots play the game to its end: `cargo run -p rpg -- [--language de] [FOLDER or ARCHIVE...]`.
//!
//! Each folder or archive is mounted over the ones before it. With the feature `editor`, `--edit` opens the editor instead.

use rpg::{Journal, bots::Party};
use uobject::{Result, prelude::*};

fn runtime(arguments: &[String]) -> Result<Runtime> {
    let mut rt = Runtime::builder().save_store(MemoryFolder::new()).build()?;
    let (mut arguments, mut has_content) =
        (arguments.iter().take_while(|it| *it != "--edit" && *it != "--export-classes"), false);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--language" => rt.set_language(arguments.next().map_or("", String::as_str))?,
            archive if archive.ends_with(".zip") => {
                rt.mount("/Game", ContentArchive::open(archive)?)?
            }
            folder => rt.mount("/Game", folder)?,
        }
        has_content |= argument != "--language";
    }
    if !has_content {
        rt.mount("/Game", concat!(env!("CARGO_MANIFEST_DIR"), "/../assets/Content"))?;
    }
    Ok(rt)
}

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    #[cfg(feature = "editor")]
    if uobject::editor::edit_mode(&mut runtime(&arguments)?)? {
        return Ok(());
    }
    let (mut party, mut shown) = (Party::new(2, || runtime(&arguments))?, None);
    for _ in 0..100_000 {
        party.play_frame()?;
        let (rt, host) = &party.machines[0];
        let (map, journal) = (rt.name(rt.package(host.world)?)?, Journal::of(rt, host.world));
        let now = Some((map.clone(), journal.map(|it| it.hint.clone())));
        if std::mem::replace(&mut shown, now) != shown {
            println!(
                "{:5.1} s  {map}  {}",
                rt[host.world].time(),
                host.status(rt)?.join(" ").trim()
            );
        }
        if journal.is_some_and(Journal::is_finished) {
            return Ok(());
        }
    }
    Err(uobject::Error::other("the bots are stuck"))
}
