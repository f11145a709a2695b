//! Undoing and redoing any sequence of steps gives the very bytes that each state saved as.

use crate::editor::support::*;
use fastrand::Rng;

const PACKAGES: [&str; 2] = ["/Game/Camp", "/Game/Keep"];

/// Without the history, which no undo takes back, and the paths into other packages, which are
/// those that their files have at the time.
fn without_history(text: &str) -> String {
    let pieces = text[text.find("\"types\"").unwrap()..].split('"');
    pieces.filter(|piece| !piece.starts_with("/Game/")).collect()
}

fn snapshot(rt: &mut Runtime) -> String {
    let targets = |(knight, _)| {
        let template = rt.view(knight).archetype().unwrap();
        let targets = ["rival", "squires", "watched"].map(|it| rt.export_text(knight, it).unwrap());
        format!("{} {template} {targets:?}\n", rt.view(knight))
    };
    let mut all: Vec<_> = rt.iter::<Knight>().map(targets).collect();
    all.sort();
    all.push(rt.dump(rt.default_object::<Knight>()).unwrap());
    PACKAGES.map(|package| without_history(&bytes_of(rt, package))).concat() + all.concat().as_str()
}

fn change(rt: &mut Runtime, rng: &mut Rng) -> Result<()> {
    let mut knights: Vec<_> = rt.iter::<Knight>().map(|knight| knight.0).collect();
    knights.sort_by_key(|&knight| rt.path_name(knight).unwrap());
    let package = rt.find_package(PACKAGES[rng.usize(..2)]).unwrap().erase();
    let (name, small) = (format!("K{}", rng.u8(..6)), rng.u8(..3));
    let public = ObjectFlags::PUBLIC | ObjectFlags::STANDALONE;
    let (Some(&one), Some(&other)) = (rng.choice(&knights), rng.choice(&knights)) else {
        return rt.object::<Knight>().outer(package).flags(public).build().map(drop);
    };
    let edited = if rng.u8(..4) == 0 { rt.default_object() } else { one };
    match rng.u8(..17) {
        0 => rt.apply_edit(edited, "health", f32::from(small) * 50.0),
        1 => rt.apply_edit(edited, "spot.y", f32::from(small)),
        2 => rt.apply_edit(edited, "blade.edge", f32::from(small) * 10.0),
        3 => rt.edit_with(edited, "pouches", |list| list.into_list()?.resize(small.into())),
        4 => rt.edit_with(edited, "debts", |map| map.into_map()?.insert(name, i32::from(small))),
        5 => rt.apply_edit(one, "rival", Some(other)),
        6 => rt.edit_with(one, "squires", |list| list.into_list()?.push(other)),
        7 => rt.apply_edit(one, "watched", WeakObj::new(other)),
        8 => rt.reset(one, ["health", "spot", "pouches"][usize::from(small)]),
        9 => rt.object::<Knight>().outer(package).name(name).flags(public).build().map(drop),
        10 => rt.object::<Knight>().outer(package).template(other).flags(public).build().map(drop),
        11 => rt.delete_object(one),
        12 => rt.rename(one, &name),
        13 => rt.set_outer(one, if rng.bool() { package } else { other.erase() }),
        14 => rt.duplicate_object(one).map(drop),
        15 => LazyObj::to(rt, one).and_then(|_| rt.pin(other, "motto")),
        _ => rt.call_by_name(one, "wound_all", &[1.0_f32.into()]).map(drop),
    }
}

#[test]
fn every_state_comes_back_with_the_same_bytes() -> Result<()> {
    for seed in 0..40 {
        println!("seed {seed}");
        let (mut rng, (mut rt, _)) = (Rng::with_seed(seed), camp(&MemoryFolder::new()));
        let keep = rt.create_package(PACKAGES[1])?;
        let _alive = [rt.root(keep)?, rt.root(rt.find_package(PACKAGES[0]).unwrap())?];
        let (mut states, mut at) = (vec![snapshot(&mut rt)], 0);
        for _ in 0..70 {
            match rng.u8(..12) {
                0 | 1 => at -= usize::from(rt.undo()?.is_some()),
                2 => at += usize::from(rt.redo()?.is_some()),
                3 => _ = rt.collect_garbage()?,
                4 => _ = rt.gc_step(Budget::Work(rng.usize(1..60)))?,
                5 => _ = rt.save_all()?,
                _ => {
                    _ = rt.transaction("Step", |rt| {
                        (0..rng.u8(1..4)).try_for_each(|_| change(rt, &mut rng))
                    });
                    if rt.undo_labels().count() > at {
                        at += 1;
                        states.splice(at.., [snapshot(&mut rt)]);
                    }
                }
            }
            assert_eq!(snapshot(&mut rt), states[at]);
        }
        while rt.redo()?.is_some() {}
        assert!(states.len() > 2);
        for state in states.iter().rev() {
            assert_eq!(snapshot(&mut rt), *state);
            rt.undo().and_then(|_| rt.collect_garbage())?;
        }
    }
    Ok(())
}
