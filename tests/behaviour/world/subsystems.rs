//! One instance for the game, or for each world.

use crate::world::support::*;

#[derive(UClass)]
#[uclass(manual, module = "Test", config = "Game")]
struct Treasury {
    #[uclass(base)]
    base: GameSubsystem,
    #[uproperty(config)]
    interest: u32,
    #[uproperty(save_game)]
    gold: u32,
}

#[umethods]
impl ActorHooks for Treasury {
    fn begin_play(_: This<Self>) -> Result<()> {
        log("Treasury.begin_play");
        Ok(())
    }

    fn tick(mut this: This<Self>, _: f32) -> Result<()> {
        this.gold += this.interest;
        Ok(())
    }
}

#[derive(UClass)]
#[uclass(manual)]
struct Mint {
    #[uclass(base)]
    base: Treasury,
}

#[derive(UClass)]
#[uclass(manual)]
struct Climate {
    #[uclass(base)]
    base: WorldSubsystem,
    #[uproperty(save_game)]
    rain: u32,
}

fn maps() -> MemoryFolder {
    with_towers(&[("/Game/Hub", &["A"]), ("/Game/Cave", &["C"])])
}

fn game(content: &MemoryFolder, saved: Option<&[u8]>) -> Result<Runtime> {
    let builder = Runtime::builder().mount("/Game", content).class::<Treasury>().class::<Climate>();
    let mut rt = builder.config_text("Game", "[/Script/Test.Treasury]\ninterest=3").build()?;
    saved.map(|it| rt.load_game_from_bytes(it, LoadOptions::new().strict())).transpose()?;
    Ok(rt)
}

fn enter(rt: &mut Runtime, map: &str) -> Result<Obj<World>> {
    let world = rt.load_world(map)?;
    rt.begin_play(world).map(|()| world)
}

#[test]
fn subsystems_begin_first_and_tick_and_read_config_and_are_saved() -> Result<()> {
    let content = maps();
    let mut rt = game(&content, None)?;
    let world = enter(&mut rt, "/Game/Hub")?;
    assert_eq!(logged("begin_play"), ["Treasury.begin_play", "Lamp.begin_play", "A.begin_play"]);
    rt.tick_world(world, 1.0)?;
    let climate = rt.world_subsystem::<Climate>(find(&rt, world, "A"))?;
    rt[climate].rain = 7;
    let saved = snapshot(&mut rt);

    let mut later = game(&content, Some(&saved))?;
    let resumed = enter(&mut later, "/Game/Hub")?;
    rt.tick_world(world, 1.0)?;
    rt.load_game_from_bytes(&saved, LoadOptions::new().strict())?;
    for (rt, world) in [(&mut later, resumed), (&mut rt, world)] {
        rt.tick_world(world, 1.0)?;
        let (treasury, climate) =
            (rt.game_subsystem::<Treasury>()?, rt.world_subsystem::<Climate>(world)?);
        assert_eq!(
            (rt[treasury].gold, rt[climate].rain, rt.actors::<Actor>(world).len()),
            (6, 7, 3)
        );
    }
    Ok(())
}

#[test]
fn the_games_subsystem_outlasts_maps_and_a_worlds_stays_with_its_map() -> Result<()> {
    let content = maps();
    let mut rt = game(&content, None)?;
    let treasury = rt.game_subsystem::<Treasury>()?;
    rt[treasury].gold = 100;
    rt.collect_garbage()?;
    let mut menu = game(&content, Some(&snapshot(&mut rt)))?;
    let restored = menu.game_subsystem::<Treasury>()?;
    assert_eq!(menu[restored].gold, 100);

    let world = enter(&mut rt, "/Game/Hub")?;
    let climate = rt.world_subsystem::<Climate>(world)?;
    rt[climate].rain = 7;
    for (map, rain) in [("/Game/Cave", 0), ("/Game/Hub", 7)] {
        rt.travel(world, Travel::to(map))?;
        rt.tick_world(world, 1.0)?;
        let climate = rt.world_subsystem::<Climate>(world)?;
        assert_eq!((rt[climate].rain, rt.actors::<Climate>(world).len()), (rain, 1));
    }
    rt.end_world(world)?;
    rt.collect_garbage()?;
    let world = enter(&mut rt, "/Game/Cave")?;
    rt.tick_world(world, 1.0)?;
    assert_eq!((rt.game_subsystem::<Treasury>()?, rt[treasury].gold), (treasury, 109));
    Ok(())
}

#[test]
fn a_subclass_takes_its_parents_place() -> Result<()> {
    let mut rt = Runtime::builder().class::<Treasury>().class::<Mint>().build()?;
    let world = playing(&mut rt);
    assert_eq!(rt.actors::<Actor>(world).len(), 1);
    assert_eq!(rt.game_subsystem::<Treasury>()?, rt.game_subsystem::<Mint>()?.upcast());
    assert_fails(rt.world_subsystem::<Climate>(world), ErrorKind::UnknownClass, &["Climate"]);
    Ok(())
}

#[test]
fn a_levels_file_holds_no_subsystem_of_an_editor() -> Result<()> {
    let content = maps();
    let mut rt = game(&content, None)?;
    let world = rt.load_world("/Game/Hub")?;
    let copy = rt.duplicate_world(world, "/Game/Trial")?;
    rt.begin_play(copy)?;
    rt.tick_world(copy, 1.0)?;
    assert_eq!(rt.actors::<Treasury>(copy).len(), 1);
    rt.end_world(copy)?;
    rt.collect_garbage()?;
    let treasury = rt.game_subsystem::<Treasury>()?;
    assert_eq!((rt[treasury].gold, roll_call(&rt, world)), (0, vec!["A".into()]));
    Ok(())
}
