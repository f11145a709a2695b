//! What one client has, what it is owed, and in which order it gets that.

use super::Clock;
use super::levels::Levels;
use super::outbox::Outbox;
use super::replica::{Audience, Replica};
use super::replicas::{Index, Replicas};
use crate::players::Controller;
use crate::protocol::{NetId, Stamp, down};
use crate::wire::Put;
use foldhash::{HashMap, HashSet};
use glam::Vec3;
use uobject_core::{ClassId, Obj, Runtime};
use uobject_world::{Actor, Relevancy, RuntimeWorlds};

/// So that every actor's turn comes.
const PRIORITIES: std::ops::RangeInclusive<f32> = 0.01..=1000.0;

pub(super) type Rule = dyn Fn(&Runtime, Obj<Actor>, Obj<Controller>) -> bool + Send + Sync;

/// One client's state of one actor.
#[derive(Clone, Copy, Default)]
struct Seen {
    /// When the client was last told of its parts. Zero if it does not have the actor.
    described: Stamp,
    acknowledged: Stamp,
    sent: Stamp,
    /// Zero if it is not in the queue.
    queued: Stamp,
    is_owner: bool,
    is_relevant: bool,
    /// It has been told of nothing but that, since it lost the actor.
    is_disowned: bool,
    /// It lacks what the actor is attached to.
    is_detached: bool,
    /// The same, when it was last told of its parts.
    was_detached: bool,
}

impl Seen {
    fn needs_describing(self, replica: &Replica, is_owner: bool) -> bool {
        self.described < replica.restructured
            || self.is_owner != is_owner
            || self.is_disowned
            || self.is_detached != self.was_detached
    }
}

pub(super) struct View {
    pub(super) controller: Obj<Controller>,
    point: Vec3,
    is_new: bool,
    seen: Vec<Seen>,
    queue: Vec<Index>,
    disowned: Vec<NetId>,
    /// The actors that it gets without their attachments, which move whenever their parents do.
    detached: HashSet<Index>,
    /// Whether any actor's relevancy has changed in this review.
    has_changed: bool,
    /// Since when each actor that the client has has been irrelevant.
    leaving: HashMap<Index, f64>,
    /// Each class's number, by its id and signature.
    classes: HashMap<(ClassId, u64), usize>,
    pub(super) levels: Levels,
    /// The actors that were too large to send in this tick, with their sizes.
    pub(super) oversized: Vec<(Obj<Actor>, usize)>,
}

impl View {
    pub(super) fn new(controller: Obj<Controller>) -> Self {
        let (leaving, classes) = Default::default();
        Self {
            controller,
            point: Vec3::ZERO,
            is_new: true,
            seen: Vec::new(),
            queue: Vec::new(),
            disowned: Vec::new(),
            detached: HashSet::default(),
            has_changed: false,
            leaving,
            classes,
            levels: Levels::default(),
            oversized: Vec::new(),
        }
    }

    pub(super) fn has(&self, index: Index) -> bool {
        self.seen.get(index as usize).is_some_and(|seen| seen.described != 0)
    }

    /// Queues what has changed, and what has come into range.
    pub(super) fn review(
        &mut self,
        rt: &Runtime,
        replicas: &mut Replicas,
        rule: &Rule,
        clock: Clock,
    ) {
        self.seen.resize(replicas.all.len(), Seen::default());
        let (is_new, before) = (std::mem::take(&mut self.is_new), self.point);
        if is_new || clock.is_sweep {
            let pawn = rt
                .get(self.controller)
                .and_then(Controller::pawn)
                .filter(|&pawn| rt.is_valid(pawn));
            let eye = pawn.map_or(self.controller.upcast::<Actor>(), Obj::upcast);
            self.point = rt.world_transform(eye).map_or(before, |transform| transform.translation);
        }
        self.has_changed = !replicas.dead.is_empty();
        let point = self.point;
        let mut attached = Vec::new();
        let mut review =
            |index, replica: &Replica| match replica.base.is_none() && replica.parents.is_empty() {
                true => {
                    self.seen[index as usize].is_detached = false;
                    self.review_one(index, replica, self.is_relevant(rt, replica, rule), clock);
                }
                false => attached.push(index),
            };
        if is_new || point != before {
            replicas.iter().for_each(|(index, replica)| review(index, replica));
        } else {
            let touched =
                replicas.touched.iter().filter_map(|&index| Some((index, replicas.get(index)?)));
            touched.for_each(|(index, replica)| review(index, replica));
        }
        if !replicas.attached.is_empty() {
            self.review_attached(rt, replicas, attached, rule, clock);
        }
    }

    #[inline]
    fn is_relevant(&self, rt: &Runtime, replica: &Replica, rule: &Rule) -> bool {
        replica.owner == Some(self.controller)
            || match replica.settings.relevancy {
                Relevancy::Always => true,
                Relevancy::Distance => {
                    replica.position.distance_squared(self.point)
                        <= replica.settings.distance.powi(2)
                }
                Relevancy::Custom => rule(rt, replica.actor, self.controller),
                _ => false,
            }
    }

    /// Looks at these attached actors, and at all of them if one of their parents may have come or gone.
    fn review_attached(
        &mut self,
        rt: &Runtime,
        replicas: &mut Replicas,
        mut some: Vec<Index>,
        rule: &Rule,
        clock: Clock,
    ) {
        let mut known = HashMap::default();
        let has_flipped = |view: &Self, index: Index, known: &mut _| {
            view.follow_base(rt, replicas, index, rule, known)
                != view.seen[index as usize].is_relevant
        };
        let has_new_parts =
            |&index: &Index| replicas.get(index).is_some_and(|it| it.restructured == clock.now);
        if self.has_changed
            || some.iter().any(|&it| has_flipped(self, it, &mut known))
            || replicas.touched.iter().any(has_new_parts)
        {
            some = replicas.attached.iter().copied().collect();
        }
        self.detached.retain(|it| replicas.attached.contains(it));
        some.extend(&self.detached);
        some.sort_unstable();
        some.dedup();
        for index in some {
            let mut has = |index| self.follow_base(rt, replicas, index, rule, &mut known);
            let mut parents = replicas.get(index).into_iter().flat_map(|it| &it.parents);
            let is_relevant = has(index);
            let is_detached =
                is_relevant && parents.any(|&it| !replicas.find(it).is_some_and(|it| has(it.0)));
            self.seen[index as usize].is_detached = is_detached;
            if is_detached {
                self.detached.insert(index);
                replicas.refresh_detached(rt, index, clock);
            } else {
                self.detached.remove(&index);
            }
            replicas.get(index).inspect(|it| self.review_one(index, it, is_relevant, clock));
        }
    }

    /// Whether the actor is relevant, which unless it has a rule of its own is whether its base is.
    fn follow_base(
        &self,
        rt: &Runtime,
        replicas: &Replicas,
        mut index: Index,
        rule: &Rule,
        known: &mut HashMap<Index, bool>,
    ) -> bool {
        let mut chain = Vec::new();
        let is_relevant = loop {
            let Some(replica) = replicas.get(index).filter(|it| !it.is_dead) else { break false };
            // Only a damaged file can hold a circle.
            if let Some(&known) =
                known.get(&index).or((chain.len() > replicas.all.len()).then_some(&true))
            {
                break known;
            }
            chain.push(index);
            let follows =
                matches!(replica.settings.relevancy, Relevancy::Always | Relevancy::Distance)
                    && replica.owner != Some(self.controller);
            match replica.base.filter(|_| follows).and_then(|it| replicas.find(it.erase())) {
                Some((base, _)) => index = base,
                None => break self.is_relevant(rt, replica, rule),
            }
        };
        known.extend(chain.into_iter().map(|it| (it, is_relevant)));
        is_relevant
    }

    #[inline]
    fn review_one(&mut self, index: Index, replica: &Replica, is_relevant: bool, clock: Clock) {
        if replica.is_dead {
            return;
        }
        let seen = &mut self.seen[index as usize];
        let is_owner = replica.owner == Some(self.controller);
        if is_relevant != seen.is_relevant {
            self.has_changed = true;
            self.leaving.remove(&index);
        }
        seen.is_relevant = is_relevant;
        if is_relevant {
            let is_behind = seen.sent < replica.changed || seen.needs_describing(replica, is_owner);
            if is_behind && seen.queued == 0 {
                seen.queued = clock.now;
                self.queue.push(index);
            }
        } else if seen.described != 0 {
            self.leaving.entry(index).or_insert(clock.time);
            if seen.is_owner && !std::mem::replace(&mut seen.is_disowned, true) {
                self.disowned.push(replica.parts[0].id);
            }
        }
    }

    pub(super) fn acknowledge(&mut self, actors: &[Index], sent: Stamp) {
        for &index in actors {
            let seen = &mut self.seen[index as usize];
            seen.acknowledged = seen.acknowledged.max(sent);
        }
    }

    /// Queues the actors of a packet that seems lost, unless a later one has them.
    pub(super) fn retry(&mut self, actors: &[Index], sent: Stamp) {
        for &index in actors {
            let seen = &mut self.seen[index as usize];
            if seen.sent == sent && seen.acknowledged < sent {
                seen.sent = seen.acknowledged;
                if seen.queued == 0 {
                    seen.queued = sent;
                    self.queue.push(index);
                }
            }
        }
    }

    /// Sends from the queue while there is room. An actor's claim grows as it waits.
    pub(super) fn send(
        &mut self,
        rt: &Runtime,
        replicas: &mut Replicas,
        out: &mut Outbox,
        now: Stamp,
    ) {
        let mut queue = std::mem::take(&mut self.queue);
        if !out.surely_fits(queue.len()) {
            queue.sort_by_cached_key(|&index| {
                let priority = replicas.get(index).map_or(0.0, |replica| replica.settings.priority);
                let waited = (now + 1 - self.seen[index as usize].queued) as f32;
                std::cmp::Reverse(
                    (waited * priority.max(*PRIORITIES.start()).min(*PRIORITIES.end())).to_bits(),
                )
            });
        }
        let mut served = 0;
        while let Some(&index) = queue.get(served).filter(|_| out.has_room()) {
            served += 1;
            self.seen[index as usize].queued = 0;
            if !replicas.attached.is_empty() {
                self.introduce_parents(rt, index, replicas, out, now);
            }
            if let Some(replica) =
                replicas.all[index as usize].as_mut().filter(|replica| !replica.is_dead)
            {
                self.serve(rt, index, replica, out, now);
            }
        }
        queue.drain(..served);
        self.queue = queue;
    }

    /// Without them, the actor would have no place.
    fn introduce_parents(
        &mut self,
        rt: &Runtime,
        index: Index,
        replicas: &Replicas,
        out: &mut Outbox,
        now: Stamp,
    ) {
        let (mut missing, mut seen, mut next) = (vec![index], HashSet::default(), 0);
        while let Some(replica) = missing.get(next).and_then(|&it| replicas.get(it)) {
            for (parent, part) in replica.parents.iter().filter_map(|&it| replicas.find(it)) {
                missing.extend(
                    (self.seen[parent as usize].described < part.created && seen.insert(parent))
                        .then_some(parent),
                );
            }
            next += 1;
        }
        for &parent in missing[1..].iter().rev() {
            replicas
                .get(parent)
                .filter(|it| !it.is_dead)
                .map(|it| self.introduce(rt, parent, it, out, now));
        }
    }

    #[inline]
    fn serve(
        &mut self,
        rt: &Runtime,
        index: Index,
        replica: &mut Replica,
        out: &mut Outbox,
        now: Stamp,
    ) {
        if !self.introduce(rt, index, replica, out, now) {
            return;
        }
        let seen = &mut self.seen[index as usize];
        if seen.acknowledged < replica.changed {
            let changes = replica.changes(Audience {
                since: seen.acknowledged,
                is_owner: seen.is_owner,
                is_initial: false,
                is_detached: seen.is_detached,
            });
            seen.sent = now;
            if changes.bytes.is_empty() {
                seen.acknowledged = now;
            } else if !out.changes(index, changes) {
                self.describe(rt, index, replica, out, now);
            }
        }
    }

    /// Makes sure that the client has the actor with all its parts. False if it is not relevant.
    #[inline]
    pub(super) fn introduce(
        &mut self,
        rt: &Runtime,
        index: Index,
        replica: &Replica,
        out: &mut Outbox,
        now: Stamp,
    ) -> bool {
        let seen = self.seen[index as usize];
        if seen.is_relevant
            && seen.needs_describing(replica, replica.owner == Some(self.controller))
        {
            return self.describe(rt, index, replica, out, now);
        }
        seen.is_relevant
    }

    /// Sends the actor reliably: new parts whole, and the changes of the others. False if it is too large.
    fn describe(
        &mut self,
        rt: &Runtime,
        index: Index,
        replica: &Replica,
        out: &mut Outbox,
        now: Stamp,
    ) -> bool {
        let seen = &mut self.seen[index as usize];
        let is_owner = replica.owner == Some(self.controller);
        out.structure(|out| {
            for layout in replica.parts.iter().map(|part| &part.layout) {
                let next = self.classes.len();
                self.classes.entry((layout.class, layout.signature)).or_insert_with(|| {
                    out.push(down::CLASS);
                    out.blob(rt[layout.class].path().as_str());
                    out.extend(layout.signature.to_le_bytes());
                    next
                });
            }
        });
        let sent = out.actor(|out| {
            out.extend([down::ACTOR, is_owner.into()]);
            let (is_detached, has_new_role) = (seen.is_detached, seen.is_owner != is_owner);
            let parts = replica.parts.iter().filter(|it| it.is_for(is_owner));
            out.count(parts.clone().count());
            for part in parts {
                let is_initial =
                    part.created > seen.described || has_new_role && part.is_restricted();
                out.number(part.id);
                out.push(is_initial.into());
                if is_initial {
                    out.count(self.classes[&(part.layout.class, part.layout.signature)]);
                    out.number(part.outer);
                    out.blob(if part.outer == 0 { replica.level.as_str() } else { "" });
                    out.blob(part.name.as_str());
                    out.push(part.is_fixed.into());
                }
                let is_whole = is_initial || has_new_role || is_detached != seen.was_detached;
                let since = if is_whole { 0 } else { seen.acknowledged };
                part.write_changes(out, Audience { since, is_owner, is_initial, is_detached });
            }
            out.count(replica.lost.len());
            for (outer, name) in &replica.lost {
                out.number(*outer);
                out.blob(name.as_str());
            }
        });
        if let Err(size) = sent {
            self.oversized.push((replica.actor, size));
            return false;
        }
        (seen.described, seen.acknowledged, seen.sent, seen.is_owner) = (now, now, now, is_owner);
        (seen.is_disowned, seen.was_detached) = (false, seen.is_detached);
        true
    }

    /// Takes away the actors that have died, and those that have been irrelevant for too long.
    pub(super) fn remove(
        &mut self,
        rt: &Runtime,
        replicas: &Replicas,
        out: &mut Outbox,
        irrelevant_before: Option<f64>,
    ) {
        for id in self.disowned.drain(..) {
            out.reliably(|out| {
                out.push(down::DISOWN);
                out.number(id);
            });
        }
        let is_awake = |index| replicas.get(index).is_some_and(|replica| !replica.settings.dormant);
        let mut gone = replicas.dead.clone();
        if let Some(before) = irrelevant_before {
            gone.extend(
                self.leaving
                    .extract_if(|_, since| *since <= before)
                    .map(|(index, _)| index)
                    .filter(|&index| is_awake(index)),
            );
        }
        for index in gone {
            let seen = &mut self.seen[index as usize];
            let replica = replicas.get(index).expect("it is not buried yet");
            let own = &replica.parts[0];
            if seen.described != 0 {
                out.reliably(|out| {
                    out.push(down::REMOVE);
                    out.number(own.id);
                });
            }
            let is_gone = !rt.is_valid(own.object)
                || rt.outer(own.object).is_ok_and(|it| it != replica.outer);
            if own.is_fixed && is_gone && replica.outer.is_some_and(|it| rt.is_valid(it)) {
                out.reliably(|out| {
                    out.push(down::DESTROY_PLACED);
                    out.blob(replica.level.as_str());
                    out.blob(own.name.as_str());
                });
            }
            *seen = Seen { queued: seen.queued, ..Seen::default() };
            self.leaving.remove(&index);
        }
    }
}
