//! The heroes, their enemies, and what they shoot.

use crate::level::{Referee, resolve_collisions};
use uobject::Result;
use uobject::prelude::*;

#[derive(UClass)]
#[uclass(module = "Arena")]
pub struct Health {
    #[uclass(base)]
    component: Component,
    #[uproperty(edit_anywhere, replicated, save_game, default = 100.0, clamp = 0.0..=1000.0)]
    pub points: f32,
    /// Gives whoever struck the last blow.
    pub on_depleted: Multicast<fn(Option<Obj<Hero>>)>,
}

#[umethods]
impl Health {
    #[ufunction]
    pub fn hurt(mut this: This<Self>, damage: f32, by: Option<Obj<Hero>>) -> Result<()> {
        let was_alive = this.points > 0.0;
        this.points = (this.points - damage).max(0.0);
        if was_alive && this.points == 0.0 {
            this.broadcast(|health| &mut health.on_depleted, (by,))?;
        }
        Ok(())
    }
}

#[derive(UClass)]
#[uclass(module = "Arena", abstract)]
pub struct Fighter {
    #[uclass(base)]
    pawn: Pawn,
    #[uproperty(visible_anywhere, blueprint_read_only)]
    pub health: Option<Obj<Health>>,
    /// Metres in a second.
    #[uproperty(edit_anywhere, config, category = "Movement", clamp = 0.0..=30.0)]
    speed: f32,
    #[uproperty(edit_anywhere, category = "Movement", default = 0.5, clamp = 0.1..=3.0)]
    pub radius: f32,
    /// Where it walks: a direction, or zero.
    #[uproperty(visible_anywhere, blueprint_read_write, category = "Movement")]
    heading: Vec3,
}

#[umethods]
impl Lifecycle for Fighter {
    fn construct(init: &mut ObjectInitializer<Self>) -> Result<()> {
        init.health = Some(init.create_default_subobject("Health")?);
        init.replication.relevancy = uobject::world::Relevancy::Always;
        Ok(())
    }
}

#[umethods]
impl ActorHooks for Fighter {
    fn tick(mut this: This<Self>, delta: f32) -> Result<()> {
        if this.has_authority() {
            let stride = this.heading.clamp_length_max(1.0) * this.speed * delta;
            this.transform.translation =
                resolve_collisions(this.rt(), this.transform.translation + stride, this.radius);
        }
        Ok(())
    }
}

/// A player's or a bot's body.
#[derive(UClass)]
#[uclass(module = "Arena")]
pub struct Hero {
    #[uclass(base)]
    fighter: Fighter,
    #[uproperty(visible_anywhere, replicated, save_game)]
    pub score: u32,
    /// The seconds between two shots.
    #[uproperty(edit_anywhere, config, category = "Combat", clamp = 0.02..=2.0)]
    reload_time: f32,
    aim: Vec3,
    reloading: f32,
}

#[umethods]
impl Hero {
    /// Walks towards `heading`, and fires along `aim` unless that is zero.
    #[ufunction(server, unreliable, validate = is_real)]
    pub fn steer(&mut self, heading: Vec3, aim: Vec3) {
        (self.heading, self.aim) = (heading.with_z(0.0), aim.with_z(0.0).normalize_or_zero());
    }

    #[ufunction]
    fn is_real(&self, heading: Vec3, aim: Vec3) -> bool {
        heading.is_finite() && aim.is_finite()
    }

    #[ufunction(call_in_editor)]
    fn respawn(mut this: This<Self>) {
        (this.transform.translation, this.score) = (Vec3::ZERO, this.score / 2);
        if let Some(health) = this.health {
            this.rt_mut()[health].points = 100.0;
        }
    }
}

#[umethods]
impl ActorHooks for Hero {
    fn begin_play(mut this: This<Self>) -> Result<()> {
        if let (hero, Some(health)) = (this.handle(), this.health) {
            this.rt_mut()[health].on_depleted.bind_to(hero, |hero, _| Self::respawn(hero));
        }
        Ok(())
    }

    fn tick(mut this: This<Self>, delta: f32) -> Result<()> {
        this.reloading -= delta;
        if this.controller().is_some() && this.aim != Vec3::ZERO && this.reloading <= 0.0 {
            this.reloading = this.reload_time;
            let (hero, from, aim) = (this.handle(), this.transform.translation, this.aim);
            let bolt =
                this.spawn_actor::<Bolt>().at(from).instigator(hero).transient().deferred()?;
            this.rt_mut()[bolt].direction = aim;
            this.rt_mut().finish_spawning(bolt)?;
        }
        Ok(())
    }
}

/// What the Blueprints in `content` derive from.
#[derive(UClass)]
#[uclass(module = "Arena", blueprintable)]
pub struct Enemy {
    #[uclass(base)]
    fighter: Fighter,
    /// What it takes from a hero in each second of touching.
    #[uproperty(edit_anywhere, category = "Combat", default = 30.0)]
    bite: f32,
    #[uproperty(visible_instance_only)]
    target: WeakObj<Hero>,
    /// Gives the hero who did it.
    #[uproperty(save_game)]
    pub on_slain: DynamicMulticast<fn(Option<Obj<Hero>>)>,
}

#[umethods]
impl Enemy {
    /// The direction to walk in, given the way to the nearest hero.
    #[ufunction(overridable, blueprint_callable)]
    fn choose_heading(&self, to_hero: Vec3) -> Vec3 {
        to_hero
    }
}

#[umethods]
impl ActorHooks for Enemy {
    fn begin_play(mut this: This<Self>) -> Result<()> {
        let (enemy, Some(health), true) = (this.handle(), this.health, this.has_authority()) else {
            return Ok(());
        };
        this.rt_mut()[health].on_depleted.bind_to(enemy, |mut enemy, by| {
            enemy.broadcast(|enemy| &mut enemy.on_slain, (by,))?;
            enemy.destroy()
        });
        this.set_timer(Timer::every(0.2), |mut this| {
            let here = this.transform.translation;
            let Some((hero, way)) = nearest::<Hero>(this.rt(), here) else { return Ok(()) };
            this.heading = this.handle().choose_heading(way, this.rt_mut())?;
            this.target = hero.into();
            Result::Ok(())
        })?;
        Ok(())
    }

    fn tick(mut this: This<Self>, delta: f32) -> Result<()> {
        let prey = this.target.get(this.rt()).map(|hero| &this.rt()[hero]);
        let prey = prey.filter(|hero| {
            hero.transform.translation.distance(this.transform.translation)
                < hero.radius + this.radius
        });
        prey.and_then(|hero| hero.health)
            .map_or(Ok(()), |health| health.hurt(this.bite * delta, None, this.rt_mut()))
    }
}

/// It flies on the clients too, so only its start and its end travel.
#[derive(UClass)]
#[uclass(module = "Arena")]
pub struct Bolt {
    #[uclass(base)]
    actor: Actor,
    #[uproperty(initial_only, quantize = 0.001)]
    direction: Vec3,
    #[uproperty(edit_anywhere, config)]
    speed: f32,
    #[uproperty(edit_anywhere, config)]
    damage: f32,
    flown: f32,
}

impl Bolt {
    pub fn tip(&self) -> Vec3 {
        self.transform.translation + self.direction * self.flown
    }
}

#[umethods]
impl ActorHooks for Bolt {
    fn tick(mut this: This<Self>, delta: f32) -> Result<()> {
        this.flown += this.speed * delta;
        if !this.has_authority() {
            return Ok(());
        }
        let (rt, tip) = (this.rt(), this.tip());
        let struck =
            nearest::<Enemy>(rt, tip).filter(|&(enemy, way)| way.length() < rt[enemy].radius + 0.2);
        if let Some(health) = struck.and_then(|(enemy, _)| rt[enemy].health) {
            let by = this.instigator.and_then(|hero| rt.cast(hero));
            health.hurt(this.damage, by, this.rt_mut())?;
        } else if resolve_collisions(rt, tip, 0.0) == tip {
            return Ok(());
        }
        this.destroy()
    }
}

/// The nearest actor of a class, and the way to it.
pub fn nearest<T: UClass + uobject::IsA<Actor>>(
    rt: &Runtime,
    from: Vec3,
) -> Option<(Obj<T>, Vec3)> {
    let ways = rt
        .iter::<T>()
        .map(|(actor, _)| (actor, rt[actor.upcast::<Actor>()].transform.translation - from));
    ways.min_by(|a, b| a.1.length_squared().total_cmp(&b.1.length_squared()))
}

/// The wave and the scores, as one line.
pub fn standing(rt: &Runtime) -> String {
    let wave = rt.iter::<Referee>().next().map_or(0, |(_, referee)| referee.wave);
    format!(
        "wave {wave}, scores {:?}",
        rt.iter::<Hero>().map(|(_, hero)| hero.score).collect::<Vec<_>>()
    )
}
