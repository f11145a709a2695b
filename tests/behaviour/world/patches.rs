//! Save games and streamed levels across patches that rename, move, add and delete.

use crate::support::*;

#[derive(UClass)]
#[uclass(module = "Test")]
struct Coffer {
    #[uclass(base)]
    actor: Actor,
    #[uproperty(save_game, default = 50)]
    gold: u32,
    /// Tells them apart, whatever they are called.
    #[uproperty(save_game)]
    label: String,
    #[uproperty(save_game)]
    key: SoftObj<Coffer>,
}

fn place(rt: &mut Runtime, world: Obj<World>, label: &str) -> Result<Obj<Coffer>> {
    let coffer = rt.spawn_actor::<Coffer>(world).spawn()?;
    rt[coffer].label = label.into();
    Ok(coffer)
}

fn find(rt: &Runtime, label: &str) -> Obj<Coffer> {
    rt.iter::<Coffer>().find(|it| it.1.label == label).expect(label).0
}

/// Each as `label=gold`, with the label of its key.
fn coffers(rt: &Runtime) -> Vec<String> {
    let key =
        |it: &Coffer| it.key.get(rt).map_or(String::new(), |key| format!(">{}", rt[key].label));
    let mut all: Vec<_> =
        rt.iter::<Coffer>().map(|(_, it)| format!("{}={}{}", it.label, it.gold, key(it))).collect();
    all.sort();
    all
}

fn patch(
    content: &MemoryFolder,
    change: impl FnOnce(&mut Runtime, Obj<World>) -> Result<()>,
) -> Result<()> {
    let mut rt = mounted(content);
    let world = rt.load_world("/Game/Cave").or_else(|_| rt.create_world("/Game/Cave"))?;
    change(&mut rt, world)?;
    rt.save_package(rt.package(world)?).map(drop)
}

fn cave() -> Result<MemoryFolder> {
    let content = MemoryFolder::new();
    patch(&content, |rt, world| {
        ["a", "b", "c"].iter().try_for_each(|it| place(rt, world, it).map(drop))
    })?;
    Ok(content)
}

fn play(content: &MemoryFolder, saved: Option<&mut Runtime>) -> Result<(Runtime, Obj<World>)> {
    let mut rt = mounted(content);
    if let Some(saved) = saved {
        let (bytes, _) = saved.save_game_to_bytes(
            &SaveHeader::new("Slot"),
            SaveOptions::new().encoding(Encoding::Text),
        )?;
        rt.load_game_from_bytes(&bytes, LoadOptions::new())?;
    }
    let world = rt.load_world("/Game/Cave")?;
    rt.begin_play(world).map(|()| (rt, world))
}

/// Three generations of saves must each give this.
#[track_caller]
fn assert_resumes_as(content: &MemoryFolder, mut rt: Runtime, expected: &[&str]) {
    for generation in 1..=3 {
        rt = play(content, Some(&mut rt)).unwrap().0;
        assert_eq!(coffers(&rt), expected, "generation {generation}");
    }
}

#[test]
fn an_old_save_follows_renames_and_never_touches_a_newcomer() -> Result<()> {
    let content = cave()?;
    let (mut rt, world) = play(&content, None)?;
    let ([a, b, c], dropped) =
        (["a", "b", "c"].map(|it| find(&rt, it)), place(&mut rt, world, "dropped")?);
    (rt[a].gold, rt[b].gold, rt[dropped].gold) = (1, 2, 7);
    (rt[a].key, rt[dropped].key) = (SoftObj::to(&rt, dropped)?, SoftObj::to(&rt, a)?);
    let names = [a, b, c, dropped].map(|it| rt.name(it).unwrap());
    rt.destroy_actor(c)?;
    patch(&content, |rt, world| {
        rt.rename(find(rt, "a"), "Hoard")?;
        rt.destroy_actor(find(rt, "b"))?;
        rt.rename(find(rt, "c"), "Cache")?;
        for (number, name) in names.iter().enumerate() {
            place(rt, world, &format!("new{number}")).and_then(|it| rt.rename(it, name))?;
        }
        rt.rename(rt.package(world)?, "/Game/Maps/Grotto")
    })?;
    assert_resumes_as(
        &content,
        rt,
        &["a=1>dropped", "dropped=7>a", "new0=50", "new1=50", "new2=50", "new3=50"],
    );
    Ok(())
}

#[test]
fn placed_actors_that_play_has_renamed_stay_themselves() -> Result<()> {
    let content = cave()?;
    let (mut rt, world) = play(&content, None)?;
    let [a, b, c] = ["a", "b", "c"].map(|it| find(&rt, it));
    let names = [a, b, c].map(|it| rt.name(it).unwrap());
    (rt[a].gold, rt[b].gold, rt[a].key) = (1, 2, SoftObj::to(&rt, b)?);
    for (coffer, name) in
        [(a, "Aside"), (b, &names[0]), (a, &names[1]), (c, "Aside"), (c, &names[2])]
    {
        rt.rename(coffer, name)?;
    }
    rt.destroy_actor(c)?;
    place(&mut rt, world, "d").and_then(|it| rt.rename(it, &names[2]))?;
    let (mut rt, _) = play(&content, Some(&mut rt))?;
    assert_eq!(["b", "a", "d"].map(|it| rt.name(find(&rt, it)).unwrap()), names);
    rt.collect_garbage()?;
    assert_resumes_as(&content, rt, &["a=1>b", "b=2", "d=50"]);
    Ok(())
}

#[test]
fn a_world_streams_the_level_that_it_was_saved_with_after_that_is_renamed() -> Result<()> {
    let content = cave()?;
    let side = |label: &str| {
        let mut rt = mounted(&content);
        let world = rt.create_world("/Game/Side")?;
        place(&mut rt, world, label).and_then(|_| rt.save_package(rt.package(world)?))
    };
    side("side")?;
    patch(&content, |rt, world| rt.stream_in(world, "/Game/Side").map(drop))?;
    let mut rt = mounted(&content);
    let package = rt.load_package("/Game/Side")?.package;
    rt.rename(package, "/Game/Wing").and_then(|()| rt.save_package(package))?;
    side("other")?;
    let (mut rt, world) = play(&content, None)?;
    assert_eq!(rt.stream_in(world, "/Game/Wing")?, rt[world].levels()[1]);
    assert_resumes_as(&content, rt, &["a=50", "b=50", "c=50", "side=50"]);
    Ok(())
}
