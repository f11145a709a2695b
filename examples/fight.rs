//! A knight fights a goblin and its chief: actors, an override, an interface and delegates.

use uobject::Result;
use uobject::prelude::*;

/// Whatever can be hurt.
#[uinterface]
trait Damageable {
    /// Says whether the blow was fatal.
    fn take_damage(this: This<Self>, amount: f32, attacker: Obj<Actor>) -> Result<bool>;
}

#[derive(UClass)]
struct Fighter {
    #[uclass(base)]
    actor: Actor,
    #[uproperty(default = 30.0)]
    health: f32,
    #[uproperty(default = 4.0)]
    strength: f32,
    #[uproperty]
    target: Option<Obj<dyn Damageable>>,
    on_death: Multicast<fn(Obj<Actor>)>,
}

#[umethods]
impl Fighter {
    /// The damage of the next blow.
    #[ufunction(overridable)]
    fn blow(&self) -> f32 {
        self.strength
    }

    #[ufunction]
    fn attack(mut this: This<Self>) -> Result<()> {
        let Some(target) = this.target.filter(|&target| this.rt().is_valid(target)) else {
            return Ok(());
        };
        let damage = this.handle().blow(this.rt_mut())?;
        println!(
            "{} hits {} for {damage}",
            this.rt().name(this.handle())?,
            this.rt().name(target)?
        );
        target.take_damage(damage, this.handle().upcast(), this.rt_mut())?;
        Ok(())
    }
}

#[umethods]
impl Damageable for Fighter {
    fn take_damage(mut this: This<Self>, amount: f32, attacker: Obj<Actor>) -> Result<bool> {
        this.health -= amount;
        if this.health <= 0.0 {
            this.broadcast(|fighter| &mut fighter.on_death, (attacker,))?;
            this.destroy()?;
        }
        Ok(this.health <= 0.0)
    }
}

#[umethods]
impl ActorHooks for Fighter {
    fn begin_play(mut this: This<Self>) -> Result<()> {
        this.set_timer(Timer::every(1.0), Self::attack)?;
        Ok(())
    }
}

/// Hits twice as hard when hurt, and wears armour.
#[derive(UClass)]
struct Chief {
    #[uclass(base)]
    fighter: Fighter,
}

#[umethods]
impl Chief {
    #[ufunction(override)]
    fn blow(mut this: This<Self>) -> Result<f32> {
        let usual = this.parent().blow(this.rt_mut())?;
        Ok(if this.health < 15.0 { usual * 2.0 } else { usual })
    }
}

#[umethods(override)]
impl Damageable for Chief {
    fn take_damage(mut this: This<Self>, amount: f32, attacker: Obj<Actor>) -> Result<bool> {
        this.parent().take_damage(amount - 2.0, attacker, this.rt_mut())
    }
}

fn main() -> Result<()> {
    let mut rt = Runtime::new()?;
    let world = rt.create_world("/Game/Arena")?;
    let knight = rt.spawn_actor::<Fighter>(world).name("Knight").spawn()?;
    let goblin = rt.spawn_actor::<Fighter>(world).name("Goblin").at(Vec3::X).spawn()?;
    let chief = rt.spawn_actor::<Chief>(world).name("Chief").at(Vec3::Y).spawn()?;
    (rt[knight].health, rt[knight].strength) = (80.0, 12.0);
    rt[knight].target = Some(goblin.upcast());
    rt[goblin].target = Some(knight.upcast());
    rt[chief].target = Some(knight.upcast());

    rt[goblin].on_death.bind_to(knight, move |mut knight, _killer| {
        println!("The goblin falls, and the knight turns to the chief.");
        knight.target = Some(chief.upcast());
    });
    rt[chief].on_death.bind(|rt, killer| {
        println!("{} has slain the chief.", rt.name(killer)?);
        Ok(())
    });

    rt.begin_play(world)?;
    while rt.is_valid(knight) && rt.actors::<dyn Damageable>(world).len() > 1 {
        rt.tick_world(world, 1.0 / 60.0)?;
    }
    println!("The fight took {:.0} seconds.", rt[world].time());
    rt.end_world(world)
}
