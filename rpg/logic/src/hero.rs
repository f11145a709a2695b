//! The players' characters, and what they carry.

use crate::{Chest, Monster, Portal, Wall, in_reach};
use uobject::{Result, prelude::*};

/// A row of the table `/Game/Items`.
#[derive(UStruct, Default)]
pub struct Item {
    #[uproperty]
    pub title: Text,
    /// What it adds to each blow.
    #[uproperty(clamp = 0.0..=100.0)]
    pub damage: f32,
    /// What it takes from each blow of a monster.
    #[uproperty(clamp = 0.0..=100.0)]
    pub armor: f32,
}

/// What a player or a bot does in one frame.
#[derive(Clone, Copy, Default)]
pub struct Input {
    pub direction: Vec3,
    /// Strikes, opens or enters whatever is in reach.
    pub is_acting: bool,
}

#[derive(UClass)]
#[uclass(meta(editor_color = "#4DA3FF"))]
pub struct Hero {
    #[uclass(base)]
    pub pawn: Pawn,
    #[uproperty(edit_anywhere, config, default = 6.0, clamp = 0.0..=50.0)]
    pub speed: f32,
    #[uproperty(edit_anywhere, save_game, replicated, default = Hero::FULL_HEALTH)]
    pub health: f32,
    #[uproperty(edit_anywhere, save_game, replicated)]
    pub inventory: Vec<RowRef<Item>>,
    /// Whether this is the hero of the player whose machine runs the game.
    #[uproperty(save_game)]
    pub is_host: bool,
    /// The world's time at which the hero can act again.
    #[uproperty(save_game)]
    ready_at: f64,
    /// Broadcast on every machine, for sounds and sparks.
    pub on_strike: Multicast<fn(Vec3)>,
}

#[umethods]
impl Hero {
    /// A client runs this at once, and the server has the last word.
    #[ufunction(server, predicted, validate = is_a_direction)]
    pub fn walk(mut this: This<Self>, direction: Vec3, seconds: f32) -> Result<()> {
        let step = direction.with_z(0.0).clamp_length_max(1.0) * this.speed * seconds;
        let (world, from) = (this.rt().world_of(this.handle())?, this.transform.translation);
        this.transform.translation = Wall::slide(this.rt(), world, from, step);
        Ok(())
    }

    #[ufunction]
    fn is_a_direction(&self, direction: Vec3, _seconds: f32) -> bool {
        direction.is_finite()
    }

    #[ufunction(server, reliable)]
    pub fn act(mut this: This<Self>) -> Result<()> {
        let (hero, world) = (this.handle(), this.rt().world_of(this.handle())?);
        let rt = this.rt_mut();
        if rt[world].time() < rt[hero].ready_at {
            return Ok(());
        }
        rt[hero].ready_at = rt[world].time() + 0.4;
        if let Some(monster) = in_reach::<Monster>(rt, &rt[hero], |_| true) {
            let damage = 10.0 + rt[hero].items(rt).map(|it| it.damage).sum::<f32>();
            hero.show_strike(rt[monster].transform.translation, rt)?;
            Monster::hurt(monster, damage, rt)?;
        } else if let Some(chest) = in_reach::<Chest>(rt, &rt[hero], |it| !it.loot.is_empty()) {
            let loot = std::mem::take(&mut rt[chest].loot);
            rt[hero].inventory.extend(loot);
        } else if let Some(portal) = in_reach::<Portal>(rt, &rt[hero], |_| true) {
            let party = [hero].into_iter().chain(rt.actors::<Hero>(world));
            rt.travel(world, Travel::to(&rt[portal].leads_to).with(party).arrive_at("Arrival"))?;
        }
        Ok(())
    }

    #[ufunction(multicast)]
    fn show_strike(mut this: This<Self>, at: Vec3) -> Result<()> {
        let hero = this.handle();
        this.rt_mut().broadcast(hero, |it| &mut it.on_strike, (at,))
    }
}

impl Hero {
    pub const FULL_HEALTH: f32 = 100.0;

    /// An item that a patch has cut from the table is left out.
    pub fn items<'a>(&'a self, rt: &'a Runtime) -> impl Iterator<Item = &'a Item> {
        self.inventory.iter().filter_map(|it| it.get(rt).ok())
    }

    pub(crate) fn hurt(hero: Obj<Self>, damage: f32, rt: &mut Runtime) -> Result<()> {
        let armor: f32 = rt[hero].items(rt).map(|it| it.armor).sum();
        rt[hero].health -= (damage - armor).max(1.0);
        if rt[hero].health <= 0.0 {
            // A fallen hero wakes at the entrance.
            rt[hero].transform.translation = crate::places::arrival(rt, rt.world_of(hero)?);
            rt[hero].health = Self::FULL_HEALTH;
        }
        Ok(())
    }
}

#[umethods]
impl ActorHooks for Hero {
    fn tick(mut this: This<Self>, delta: f32) -> Result<()> {
        if this.has_authority() && this.health < Self::FULL_HEALTH {
            this.health = (this.health + delta).min(Self::FULL_HEALTH);
        }
        Ok(())
    }
}
