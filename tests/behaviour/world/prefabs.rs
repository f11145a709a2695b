//! The instances of a template follow the parts that it gains, loses and renames.

use crate::support::*;

#[derive(UClass)]
#[uclass(module = "Test")]
struct Bulb {
    #[uclass(base)]
    base: SceneComponent,
    #[uproperty(save_game, default = 1)]
    power: u32,
}

const PREFAB: &str = "/Game/Prefabs.Post";

fn part(rt: &Runtime, owner: Obj<Actor>, name: &str) -> Obj<Bulb> {
    rt.find_inner(owner, name).expect(name)
}

/// Each actor's working bulbs.
fn bulbs(rt: &Runtime, world: Obj<World>) -> Vec<String> {
    let of = |actor: Obj<Actor>| {
        let bulbs = rt[actor].components().iter().filter_map(|&it| rt.cast::<Bulb>(it));
        let mut all: Vec<_> = bulbs
            .filter(|&it| rt[it].is_registered())
            .map(|it| format!("{}={}", rt.name(it).unwrap(), rt[it].power))
            .collect();
        all.sort();
        format!("{}: {}", rt.name(actor).unwrap(), all.join(" "))
    };
    let mut all: Vec<_> = rt.actors::<Actor>(world).into_iter().map(of).collect();
    all.sort();
    all
}

/// A prefab with `Glow` and `Spare`. `A` overrides `Glow`, `B` adds `Own`, and `C` has removed `Glow`.
fn street() -> Result<MemoryFolder> {
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    let prefab = asset::<Actor>(&mut rt, "/Game/Prefabs", "Post");
    ["Glow", "Spare"]
        .iter()
        .try_for_each(|&it| rt.add_component::<Bulb>(prefab).name(it).register().map(drop))?;
    save(&mut rt, "/Game/Prefabs");
    let world = rt.create_world("/Game/Street")?;
    let [a, b, c] = ["A", "B", "C"]
        .map(|it| rt.spawn_actor::<Actor>(world).template(prefab).name(it).spawn().unwrap());
    let glow = part(&rt, a, "Glow");
    rt[glow].power = 9;
    rt.add_component::<Bulb>(b).name("Own").register()?;
    rt.destroy_component(part(&rt, c, "Glow"))?;
    save(&mut rt, "/Game/Street");
    Ok(content)
}

fn assert_reaches_instances(
    change: fn(&mut Runtime, Obj<Actor>) -> Result<()>,
    expected: [&str; 3],
) -> Result<()> {
    for way in ["on disk", "open", "open and saved", "reloaded"] {
        let content = street()?;
        let (mut editor, mut game) = (mounted(&content), mounted(&content));
        let running = game.load_world("/Game/Street")?;
        let open =
            way.starts_with("open").then(|| editor.load_world("/Game/Street")).transpose()?;
        let prefab = editor.load_object(PREFAB)?;
        change(&mut editor, prefab)?;
        open.inspect(|&world| assert_eq!(bulbs(&editor, world), expected, "{way}"));
        save(&mut editor, "/Game/Prefabs");
        if way == "open and saved" {
            save(&mut editor, "/Game/Street");
        } else if way == "reloaded" {
            game.reload_package(game.find_package("/Game/Prefabs").unwrap(), LoadOptions::new())?;
            assert_eq!(bulbs(&game, running), expected, "{way}");
        }
        for generation in 1..=2 {
            let mut rt = mounted(&content);
            assert_eq!(rt.load_package("/Game/Street")?.report.unplaced.len(), 0, "{way}");
            let world = rt.load_world("/Game/Street")?;
            rt.collect_garbage()?;
            assert_eq!(bulbs(&rt, world), expected, "{way}, generation {generation}");
            save(&mut rt, "/Game/Street");
        }
    }
    Ok(())
}

#[test]
fn a_renamed_part_keeps_its_overrides() -> Result<()> {
    let expected = ["A: Shine=9 Spare=1", "B: Own=1 Shine=1 Spare=1", "C: Spare=1"];
    assert_reaches_instances(|rt, prefab| rt.rename(part(rt, prefab, "Glow"), "Shine"), expected)
}

#[test]
fn a_removed_part_goes_from_every_instance() -> Result<()> {
    let expected = ["A: Spare=1", "B: Own=1 Spare=1", "C: Spare=1"];
    assert_reaches_instances(|rt, prefab| rt.destroy_component(part(rt, prefab, "Glow")), expected)
}

#[test]
fn an_added_part_comes_to_every_instance() -> Result<()> {
    let expected = ["A: Glow=9 New=1 Spare=1", "B: Glow=1 New=1 Own=1 Spare=1", "C: New=1 Spare=1"];
    assert_reaches_instances(
        |rt, prefab| rt.add_component::<Bulb>(prefab).name("New").register().map(drop),
        expected,
    )
}

#[test]
fn an_old_save_finds_a_part_that_its_template_has_renamed() -> Result<()> {
    let content = street()?;
    let mut rt = mounted(&content);
    let (world, prefab) = (rt.load_world("/Game/Street")?, rt.load_object::<Actor>(PREFAB)?);
    rt.spawn_actor::<Actor>(world).template(prefab).name("D").spawn()?;
    rt.iter_mut::<Bulb>().filter(|it| it.1.is_registered()).for_each(|it| it.1.power += 1);
    let (saved, _) = rt.save_game_to_bytes(&SaveHeader::new("Slot"), SaveOptions::new())?;
    let mut rt = mounted(&content);
    let prefab = rt.load_object(PREFAB)?;
    rt.rename(part(&rt, prefab, "Glow"), "Shine")?;
    save(&mut rt, "/Game/Prefabs");

    let mut rt = mounted(&content);
    rt.load_game_from_bytes(&saved, LoadOptions::new())?;
    let world = rt.load_world("/Game/Street")?;
    assert_eq!(
        bulbs(&rt, world),
        ["A: Shine=10 Spare=2", "B: Own=2 Shine=2 Spare=2", "C: Spare=2", "D: Shine=2 Spare=2"]
    );
    Ok(())
}
