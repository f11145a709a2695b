//! Players that the program plays. Each sees only what its own machine has.

use crate::{Chest, Elder, Hero, Input, Journal, Monster, Portal, REACH, Session, nearest};
use uobject::{Result, prelude::*};

/// Fights, loots, and then goes where the quest leads. Only the `leader` takes portals.
pub fn decide(rt: &Runtime, hero: Obj<Hero>, is_leader: bool) -> Input {
    let hero = &rt[hero];
    let Some(journal) = hero.world().and_then(|it| Journal::of(rt, it)) else {
        return Input::default();
    };
    let is_wanted = |it: &Portal| is_leader && journal.has_quest() && !journal.deeds.has(&it.deed);
    let target = nearest::<Monster>(rt, hero, |_| true)
        .map(|it| it.1)
        .or_else(|| Some(nearest::<Chest>(rt, hero, |it| !it.loot.is_empty())?.1))
        .or_else(|| Some(nearest(rt, hero, is_wanted)?.1));
    let way = target.or_else(|| Some(nearest::<Elder>(rt, hero, |_| true)?.1)).unwrap_or_default();
    let is_near = way.length() < REACH * 0.8;
    Input {
        direction: if is_near { Vec3::ZERO } else { way.normalize() },
        is_acting: is_near && target.is_some(),
    }
}

/// A host and its guests in one process, connected over the loopback.
pub struct Party {
    /// Each one's runtime and session. The host comes first.
    pub machines: Vec<(Runtime, Session)>,
}

impl Party {
    pub const FRAME: f32 = 1.0 / 30.0;

    pub fn new(guests: usize, runtime: impl Fn() -> Result<Runtime>) -> Result<Self> {
        let mut rt = runtime()?;
        let mut host = Session::start(&mut rt)?;
        let address = host.listen(&mut rt, ([127, 0, 0, 1], 0).into())?;
        let mut machines = vec![(rt, host)];
        for _ in 0..guests {
            let mut rt = runtime()?;
            let guest = Session::join(&mut rt, address)?;
            machines.push((rt, guest));
        }
        Ok(Self { machines })
    }

    pub fn play_frame(&mut self) -> Result<()> {
        for (rt, session) in &mut self.machines {
            let input = session.hero(rt).map(|hero| decide(rt, hero, !session.is_guest()));
            session.steer(rt, input.unwrap_or_default(), Self::FRAME)?;
            if rt[session.world].has_begun_play() {
                rt.tick_world(session.world, Self::FRAME)?;
            }
            session.end_frame(rt, Self::FRAME)?;
        }
        Ok(())
    }
}
