//! The quest, and the journal that follows the party from map to map.

use crate::{Hero, Item, in_reach};
use uobject::{Result, prelude::*};

gameplay_tags! {
    ASKED = "Deed.Asked";
    CELLAR = "Deed.Slain.RatKing";
    CRYPT = "Deed.Slain.Wraith";
    REWARDED = "Deed.Rewarded";
}

#[derive(UClass)]
pub struct Journal {
    #[uclass(base)]
    pub subsystem: GameSubsystem,
    #[uproperty(visible_anywhere, save_game, replicated)]
    pub deeds: GameplayTags,
    /// What the party has last been told.
    #[uproperty(visible_anywhere, save_game, replicated)]
    pub hint: Text,
}

impl Journal {
    /// A client has none until its server has sent it.
    pub fn of(rt: &Runtime, world: Obj<World>) -> Option<&Self> {
        rt.actors::<Self>(world).first().map(|&it| &rt[it])
    }

    pub fn has_quest(&self) -> bool {
        self.deeds.has(&ASKED)
    }

    pub fn is_finished(&self) -> bool {
        self.deeds.has(&REWARDED)
    }
}

#[derive(UClass)]
#[uclass(meta(editor_color = "#5CB85C"))]
pub struct Elder {
    #[uclass(base)]
    pub actor: Actor,
    #[uproperty(edit_anywhere)]
    pub reward: RowRef<Item>,
}

fn tell(mut this: This<Elder>, deed: GameplayTag, hint: Text) -> Result<()> {
    let journal = this.subsystem::<Journal>()?;
    let journal = &mut this.rt_mut()[journal];
    journal.deeds.add(deed);
    journal.hint = hint;
    Ok(())
}

fn has_visitor(this: &This<Elder>) -> bool {
    in_reach::<Hero>(this.rt(), this, |_| true).is_some()
}

#[umethods]
impl Elder {
    /// It waits while the party is on another map, and goes on from a save.
    #[ufunction]
    fn quest(mut this: This<Self>) -> Result<()> {
        this.sequence(Self::QUEST_FN)
            .wait(0.5)
            .then(|this| {
                tell(
                    this,
                    GameplayTag::default(),
                    Text::new("Quest", "Greeting", "The elder is waiting for you."),
                )
            })
            .wait_until(|this| has_visitor(&this))
            .then(|this| {
                tell(
                    this,
                    ASKED,
                    Text::new(
                        "Quest",
                        "Task",
                        "Slay the Rat King and the Wraith, and return to the elder.",
                    ),
                )
            })
            .label("hunt")
            .wait_until(|this| {
                let journal = this.world().and_then(|it| Journal::of(this.rt(), it));
                has_visitor(&this)
                    && journal.is_some_and(|it| it.deeds.has(&CELLAR) && it.deeds.has(&CRYPT))
            })
            .label("reward")
            .then(|mut this| -> Result<()> {
                let (world, reward) = (this.rt().world_of(this.handle())?, this.reward.clone());
                for hero in this.rt().actors::<Hero>(world) {
                    this.rt_mut()[hero].inventory.push(reward.clone());
                }
                tell(
                    this,
                    REWARDED,
                    Text::new("Quest", "Thanks", "The vale is safe. The lantern is yours."),
                )
            })
            .end()
    }
}

#[umethods]
impl ActorHooks for Elder {
    fn begin_play(mut this: This<Self>) -> Result<()> {
        if this.has_authority() { this.handle().quest(this.rt_mut()) } else { Ok(()) }
    }
}
