//! What the Blueprints in `Content/Monsters` have in common.

use crate::{Hero, Journal, REACH, Wall, nearest};
use uobject::{Result, prelude::*};

#[derive(UClass)]
#[uclass(blueprintable, meta(editor_color = "#D9534F"))]
pub struct Monster {
    #[uclass(base)]
    pub actor: Actor,
    #[uproperty(edit_anywhere, blueprint_read_write, save_game, replicated, default = 30.0, clamp = 1.0..=1000.0)]
    pub health: f32,
    #[uproperty(edit_anywhere, blueprint_read_write, default = 4.0, clamp = 0.0..=100.0)]
    pub damage: f32,
    #[uproperty(edit_anywhere, blueprint_read_write, default = 2.5, clamp = 0.0..=20.0)]
    pub speed: f32,
    #[uproperty(edit_anywhere, blueprint_read_write, default = 0.4, clamp = 0.1..=3.0, meta(editor_shape = "sphere"))]
    pub radius: f32,
    /// It chases a hero who comes this near.
    #[uproperty(edit_anywhere, blueprint_read_write, default = 4.0, clamp = 0.0..=30.0, meta(editor_shape = "radius"))]
    pub sight: f32,
    /// What its death adds to the journal.
    #[uproperty(edit_anywhere)]
    pub deed: GameplayTag,
}

#[umethods]
impl Monster {
    /// The damage of its next bite.
    #[ufunction(overridable, blueprint_callable)]
    fn bite_damage(&self) -> f32 {
        self.damage
    }

    #[ufunction]
    fn bite(mut this: This<Self>) -> Result<()> {
        let Some(hero) = crate::in_reach::<Hero>(this.rt(), &this, |_| true) else { return Ok(()) };
        let damage = this.handle().bite_damage(this.rt_mut())?;
        Hero::hurt(hero, damage, this.rt_mut())
    }
}

impl Monster {
    pub(crate) fn hurt(monster: Obj<Self>, damage: f32, rt: &mut Runtime) -> Result<()> {
        rt[monster].health -= damage;
        if rt[monster].health > 0.0 {
            return Ok(());
        }
        let (journal, deed) = (rt.game_subsystem::<Journal>()?, rt[monster].deed.clone());
        rt[journal].deeds.add(deed);
        rt.destroy_actor(monster)
    }
}

#[umethods]
impl ActorHooks for Monster {
    fn begin_play(mut this: This<Self>) -> Result<()> {
        if this.has_authority() {
            this.call_later(Timer::every(1.0), Self::BITE_FN)?;
        }
        Ok(())
    }

    fn tick(mut this: This<Self>, delta: f32) -> Result<()> {
        let Some((_, way)) = nearest::<Hero>(this.rt(), &this, |_| true) else { return Ok(()) };
        if this.has_authority() && (REACH * 0.8..this.sight).contains(&way.length()) {
            let (world, from) = (this.rt().world_of(this.handle())?, this.transform.translation);
            this.transform.translation =
                Wall::slide(this.rt(), world, from, way.normalize() * this.speed * delta);
        }
        Ok(())
    }
}
