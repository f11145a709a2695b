//! Logic that waits, and chance.

use crate::world::support::*;

#[derive(UClass)]
struct Errand {
    #[uclass(base)]
    base: Actor,
    #[uproperty(save_game)]
    boss: Option<Obj<Tower>>,
    #[uproperty(save_game)]
    said: Vec<String>,
}

#[umethods]
impl ActorHooks for Errand {
    fn begin_play(this: This<Self>) -> Result<()> {
        Self::run(this)
    }
}

#[umethods]
impl Errand {
    #[ufunction]
    fn run(mut this: This<Self>) -> Result<()> {
        this.sequence(Self::RUN_FN)
            .wait(2.0)
            .then(|mut this| -> Result<()> {
                this.boss = Some(this.spawn_actor().name("Boss").spawn()?);
                this.said.push("Slay it".into());
                Ok(())
            })
            .wait_until(|this| this.boss.is_none_or(|it| !this.rt().is_valid(it)))
            .label("cheer")
            .then(|mut this| -> Result<()> {
                let world = this.world().expect("it plays");
                let roll = this.rt_mut()[world].random.integer(0..1_000_000);
                let time = this.rt()[world].time();
                this.said.push(format!("{time} {roll}"));
                Ok(())
            })
            .wait(1.0)
            .jump_if("cheer", |this| this.said.len() < 3)
            .end()
    }
}

/// What is said in 16 frames, with a restart after one of them.
fn said(restart_after: Option<usize>) -> Result<Vec<String>> {
    let content = with_towers(&[("/Game/Hub", &[])]);
    let (mut rt, mut world, _) = play(&content, None);
    rt[world].random = RandomStream::new(7);
    rt.spawn_actor::<Errand>(world).spawn()?;
    for frame in 0..16 {
        if restart_after == Some(frame) {
            (rt, world, _) = play(&content, Some(&snapshot(&mut rt)));
        }
        if frame == 7 {
            rt.destroy_actor(find(&rt, world, "Boss"))?;
        }
        rt.tick_world(world, 0.5)?;
    }
    let errand = rt.actors::<Errand>(world)[0];
    assert_eq!(rt.timers_of(errand, Errand::RUN_FN), []);
    Ok(rt[errand].said.clone())
}

#[test]
fn a_sequence_and_the_random_stream_go_on_from_a_save_in_any_frame() -> Result<()> {
    let whole = said(None)?;
    let times: Vec<_> = whole.iter().map(|it| it.split(' ').next().unwrap()).collect();
    assert_eq!(times, ["Slay", "4", "5.5"]);
    assert_ne!(whole[1].split(' ').nth(1), whole[2].split(' ').nth(1));
    (0..16).try_for_each(|frame| said(Some(frame)).map(|it| assert_eq!(it, whole, "{frame}")))
}

#[test]
fn a_sequence_stops_with_its_object_and_starts_anew_when_called() -> Result<()> {
    let mut rt = runtime();
    let world = playing(&mut rt);
    let [doomed, restarted] = [(); 2].map(|()| rt.spawn_actor::<Errand>(world).spawn().unwrap());
    (0..3).try_for_each(|_| rt.tick_world(world, 0.5))?;
    rt.destroy_actor(doomed)?;
    rt.call_by_name(restarted, "run", &[])?;
    (0..4).try_for_each(|_| rt.tick_world(world, 0.5))?;
    assert_eq!(rt.actors::<Tower>(world), []);
    rt.tick_world(world, 0.5)?;
    assert_eq!(rt[restarted].said, ["Slay it"]);
    Ok(())
}
