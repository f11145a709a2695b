//! The actors that are placed in `content/Arena.uobj`.

use crate::fighters::{Enemy, Hero};
use uobject::Result;
use uobject::prelude::*;

/// The arena is a circle about the origin.
pub const RADIUS: f32 = 16.0;

#[derive(UClass)]
#[uclass(module = "Arena")]
pub struct Pillar {
    #[uclass(base)]
    actor: Actor,
    #[uproperty(edit_anywhere, replicated, default = 1.2, clamp = 0.2..=4.0)]
    pub radius: f32,
}

/// The nearest place to `wanted` where a body fits.
pub fn resolve_collisions(rt: &Runtime, wanted: Vec3, radius: f32) -> Vec3 {
    rt.iter::<Pillar>().fold(wanted.clamp_length_max(RADIUS - radius), |at, (_, pillar)| {
        let (away, room) = (at - pillar.transform.translation, pillar.radius + radius);
        if away.length() < room {
            pillar.transform.translation + away.normalize_or(Vec3::X) * room
        } else {
            at
        }
    })
}

/// Sends in the waves, and keeps the score.
#[derive(UClass)]
#[uclass(module = "Arena")]
pub struct Referee {
    #[uclass(base)]
    actor: Actor,
    #[uproperty(visible_anywhere, replicated, save_game)]
    pub wave: u32,
    /// The classes of a wave's enemies, in turn.
    #[uproperty(edit_anywhere, config)]
    enemies: Vec<String>,
    #[uproperty(edit_anywhere, config, clamp = 1..=200)]
    largest_wave: u32,
}

#[umethods]
impl Referee {
    #[ufunction(call_in_editor, exec)]
    fn send_wave(mut this: This<Self>) -> Result<()> {
        this.wave += 1;
        let (referee, count) = (this.handle(), (this.wave + 2).min(this.largest_wave));
        for (index, class) in (0..count).zip(this.enemies.clone().iter().cycle()) {
            let angle =
                (index as f32 / count as f32 + this.wave as f32 * 0.37) * std::f32::consts::TAU;
            let class = this.rt_mut().load_class(class)?;
            let enemy = this
                .spawn_actor::<Enemy>()
                .class(class)
                .at(Quat::from_rotation_z(angle) * Vec3::X * RADIUS)
                .spawn()?;
            this.rt_mut()[enemy].on_slain.bind(referee, Self::REWARD_FN);
        }
        Ok(())
    }

    #[ufunction]
    fn reward(mut this: This<Self>, hero: Option<Obj<Hero>>) {
        if let Some(hero) = hero.and_then(|hero| this.rt_mut().get_mut(hero)) {
            hero.score += 1;
        }
    }
}

#[umethods]
impl ActorHooks for Referee {
    fn begin_play(mut this: This<Self>) -> Result<()> {
        if this.has_authority() {
            this.set_timer(Timer::every(1.0), |this| {
                let is_cleared = this.rt().iter::<Enemy>().next().is_none();
                if is_cleared { Self::send_wave(this) } else { Ok(()) }
            })?;
        }
        Ok(())
    }
}
