//! Follows the write record, so that only actors that were touched are looked at.

use super::Clock;
use super::ids::Ids;
use super::parts;
use super::replica::{Part, Replica};
use crate::RuntimePlayers;
use crate::calls::actor_of;
use crate::layout::Layouts;
use crate::players::owners;
use foldhash::{HashMap, HashSet};
use uobject_core::extension::Slot;
use uobject_core::views::{Heap, HeapMut, WriteCursor, slots_in};
use uobject_core::{Obj, Result, Runtime};
use uobject_world::support::streamed_as;
use uobject_world::{Actor, Component, Level, Relevancy, RuntimeWorlds, World};

/// A replica's place. It is used again once the actor has gone.
pub(super) type Index = u32;

#[derive(Default)]
pub(super) struct Replicas {
    pub(super) all: Vec<Option<Replica>>,
    free: Vec<Index>,
    by_slot: HashMap<Slot, (Obj, Index)>,
    pub(super) ids: Ids,
    pub(super) layouts: Layouts,
    /// Objects to look at, although the write record may not have them.
    pub(super) new_objects: Vec<Obj>,
    /// Those that were written, and wait for their interval.
    waiting: Vec<Index>,
    /// Those whose relevancy or parts can change without a write to them.
    restless: HashSet<Index>,
    /// Those that have `parents` or a `base`.
    pub(super) attached: HashSet<Index>,
    /// Each actor that owns a replicated one, with its own owner.
    owners: HashMap<Obj<Actor>, Option<Obj<Actor>>>,
    /// Of this tick, and in order.
    pub(super) touched: Vec<Index>,
    pub(super) dead: Vec<Index>,
    pub(super) called: HashSet<Obj>,
    /// Any replica may name an actor by a path that it no longer has.
    has_stale_paths: bool,
    scratch: Vec<u8>,
}

impl Replicas {
    pub(super) fn get(&self, index: Index) -> Option<&Replica> {
        self.all[index as usize].as_ref()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Index, &Replica)> {
        (0..).zip(&self.all).filter_map(|(index, replica)| Some((index, replica.as_ref()?)))
    }

    /// Works until the end of the tick for an object that has been destroyed, or even collected.
    pub(super) fn find(&self, object: Obj) -> Option<(Index, &Part)> {
        let has = |index: Index| {
            Some((index, self.get(index)?.parts.iter().find(|part| part.object == object)?))
        };
        let known = self.by_slot.get(&object.slot()).filter(|known| known.0 == object);
        known.map_or_else(|| self.dead.iter().copied().find_map(has), |known| has(known.1))
    }

    pub(super) fn refresh_detached(&mut self, rt: &Runtime, index: Index, clock: Clock) {
        if let Some(replica) = &mut self.all[index as usize] {
            replica.refresh_detached(rt, &mut self.ids, &mut self.scratch, clock.now);
        }
    }

    pub(super) fn scan(
        &mut self,
        rt: &mut Runtime,
        world: Obj<World>,
        cursor: &WriteCursor,
        clock: Clock,
    ) -> Result<()> {
        self.touched.clear();
        self.touched.append(&mut self.waiting);
        if std::mem::take(&mut self.has_stale_paths) {
            self.touched.extend(0..self.all.len() as Index);
        }
        self.touched.extend(self.restless.iter().filter(|_| clock.is_sweep));
        if self.layouts.expire(rt) {
            self.follow_redefinitions(rt)?;
        }
        if self
            .owners
            .iter()
            .any(|(&actor, &owner)| !rt.is_valid(actor) || rt[actor].owner != owner)
        {
            self.owners.clear();
            let owned = self.iter().filter(|(_, own)| {
                own.owner.is_some() || rt.get(own.actor).is_some_and(|actor| actor.owner.is_some())
            });
            self.touched.extend(owned.map(|(index, _)| index).collect::<Vec<_>>());
        }
        while let Some((word, mask)) = HeapMut(rt).unread_writes(cursor).pop() {
            for slot in slots_in(word, mask) {
                let known = self.by_slot.get(&slot);
                let object =
                    Some(Heap(rt).object(slot).handle()).filter(|&object| rt.is_valid(object));
                self.touched.extend(known.map(|known| known.1));
                self.new_objects
                    .extend(object.filter(|&object| known.is_none_or(|known| known.0 != object)));
            }
        }
        // In the order of their slots, neighbours get neighbouring ids, which take the fewest bytes.
        self.new_objects.sort_unstable_by_key(|object| std::cmp::Reverse(object.slot()));
        let mut result = Ok(());
        while let Some(object) = self.new_objects.pop() {
            result = result.and(self.admit(rt, world, object, clock));
        }
        self.touched.sort_unstable();
        self.touched.dedup();
        for position in 0..self.touched.len() {
            result = result.and(self.update(rt, self.touched[position], clock));
        }
        result
    }

    fn admit(&mut self, rt: &Runtime, world: Obj<World>, object: Obj, clock: Clock) -> Result<()> {
        let actor = rt.is_valid(object).then(|| actor_of(rt, object)).flatten();
        let Some(actor) =
            actor.filter(|&actor| rt.is_valid(actor) && rt[actor].world() == Some(world))
        else {
            return Ok(());
        };
        if let Some(known) =
            self.by_slot.get(&actor.slot()).filter(|known| known.0 == actor.erase())
        {
            self.touched.push(known.1);
        } else if self.layouts.is_replicated(rt, actor)? {
            let level =
                rt.outer(actor)?.and_then(|level| rt.get(level.retype::<Level>())).map(streamed_as);
            let replica = Replica::new(
                rt,
                actor,
                level.unwrap_or_default(),
                &mut self.ids,
                &mut self.layouts,
                clock.now,
            )?;
            let index = self.free.pop().unwrap_or_else(|| {
                self.all.push(None);
                self.all.len() as Index - 1
            });
            self.all[index as usize] = Some(replica);
            self.by_slot.insert(actor.slot(), (actor.erase(), index));
            self.touched.push(index);
        }
        Ok(())
    }

    fn update(&mut self, rt: &mut Runtime, index: Index, clock: Clock) -> Result<()> {
        let Some(replica) = self.all[index as usize].as_mut().filter(|replica| !replica.is_dead)
        else {
            return Ok(());
        };
        let actor = replica.actor;
        let has_moved =
            rt.is_valid(actor) && rt.view(actor).outer().map(|it| it.handle()) != replica.outer;
        // One that has left its level's file goes, and comes back as a spawned one.
        let is_released =
            has_moved && replica.parts[0].is_fixed && !crate::codec::is_placed(rt, actor);
        if !rt.is_valid(actor) || is_released || !self.layouts.is_replicated(rt, actor)? {
            replica.is_dead = true;
            self.dead.push(index);
            self.has_stale_paths |= is_released;
            return Ok(());
        }
        if has_moved {
            replica.outer = rt.outer(actor)?;
            replica.level = replica
                .outer
                .and_then(|it| rt.get(it.retype::<Level>()))
                .map(streamed_as)
                .unwrap_or_default();
            // A client may have lost it with its old level, so it is sent whole.
            replica.parts.iter_mut().for_each(|part| part.created = clock.now);
            replica.restructured = clock.now;
        }
        (replica.settings, replica.owner) = (rt[actor].replication, rt.owning_controller(actor));
        self.owners.extend(owners(rt, actor).skip(1).map(|owner| (owner, rt[owner].owner)));
        let is_ranged = replica.settings.relevancy == Relevancy::Distance;
        if is_ranged {
            replica.position = rt.world_transform(actor).unwrap_or(rt[actor].transform).translation;
        }

        let is_taken = |object: Obj| {
            self.by_slot.get(&object.slot()).is_some_and(|it| it.0 == object && it.1 != index)
        };
        let (found, is_incomplete) = parts::travelling(rt, replica, &mut self.layouts, &is_taken)?;
        let gone = replica.gather(
            rt,
            (found, &self.called),
            &mut self.ids,
            &mut self.layouts,
            clock.now,
        )?;
        replica.find_parents(rt);
        let (parent, had_base) = (rt.attach_parent(actor), replica.base.is_some());
        replica.base = parts::base_of(rt, actor, &mut self.layouts)?;
        if replica.base.is_some() || !replica.parents.is_empty() {
            self.attached.insert(index);
        } else if had_base || !self.attached.is_empty() {
            self.attached.remove(&index);
        }
        if replica.restructured == clock.now {
            gone.iter().for_each(|part| forget_slot(&mut self.by_slot, part, index));
            // It may have moved to another actor.
            self.new_objects.extend(gone.iter().map(|part| part.object));
            self.waiting.push(index);
            self.by_slot.extend(
                replica.parts.iter().map(|part| (part.object.slot(), (part.object, index))),
            );
        }
        let is_restless = replica.settings.relevancy == Relevancy::Custom
            || is_incomplete
            || parent.is_some_and(|it| is_ranged || actor_of(rt, it) != replica.base)
            || replica.parts[1..].iter().any(|part| rt.cast::<Component>(part.object).is_none());
        if is_restless {
            self.restless.insert(index)
        } else {
            self.restless.remove(&index)
        };

        if clock.time >= replica.next_update || replica.restructured == clock.now {
            replica.refresh(rt, &mut self.ids, &mut self.scratch, clock.now);
            if replica.changed == clock.now {
                replica.next_update = clock.time + f64::from(replica.settings.interval.max(0.0));
            }
        } else {
            self.waiting.push(index);
        }
        Ok(())
    }

    /// An actor whose class now replicates something else goes, and comes back in the next tick.
    fn follow_redefinitions(&mut self, rt: &Runtime) -> Result<()> {
        for (index, replica) in (0..).zip(&mut self.all) {
            let Some(replica) = replica else { continue };
            for part in &mut replica.parts {
                let new = self.layouts.get(rt, part.layout.class)?;
                match new.signature == part.layout.signature {
                    true => part.layout = new.clone(),
                    false => replica.is_dead = true,
                }
            }
            self.dead.extend(replica.is_dead.then_some(index));
            self.touched.push(index);
        }
        self.new_objects.extend(rt.objects_of(rt.class::<Actor>()));
        Ok(())
    }

    pub(super) fn bury(&mut self, rt: &Runtime) {
        for index in self.dead.drain(..) {
            let replica = self.all[index as usize].take().expect("it was listed once");
            replica.parts.iter().for_each(|part| forget_slot(&mut self.by_slot, part, index));
            self.new_objects.extend(replica.parts.iter().map(|part| part.object));
            self.restless.remove(&index);
            self.attached.remove(&index);
            self.free.push(index);
        }
        self.ids.tidy(rt);
    }
}

/// The slot may be another object's by now, or the part another actor's.
fn forget_slot(by_slot: &mut HashMap<Slot, (Obj, Index)>, part: &Part, index: Index) {
    if by_slot.get(&part.object.slot()) == Some(&(part.object, index)) {
        by_slot.remove(&part.object.slot());
    }
}
