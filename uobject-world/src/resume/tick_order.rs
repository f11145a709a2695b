//! Saves the order in which a level's objects tick, and how long each has waited for its interval.
//!
//! Most tick in the order of their names, in which they began to play. Only the first of each such
//! run is saved, so that an untouched actor costs no bytes.

use super::saved_play::{SavedPlay, level_of};
use crate::tick::{Entry, GROUPS, settings};
use crate::{Actor, Component, Level, TickGroup, World};
use std::cmp::Ordering;
use std::collections::BTreeMap;
use uobject_core::extension::ObjectView;
use uobject_core::{Obj, Runtime, UStruct, WeakObj};

#[derive(UStruct, Clone, Copy, Default)]
#[ustruct(module = "Engine", name = "SavedTurn")]
pub(super) struct Turn {
    #[uproperty]
    object: WeakObj,
    #[uproperty]
    group: TickGroup,
    /// Among the turns that are saved, in all levels.
    #[uproperty]
    position: u32,
    #[uproperty]
    waited: f32,
    /// The objects that come next by name, and have no turn of their own, follow it.
    #[uproperty]
    starts_run: bool,
}

/// Orders two objects of one level as their paths are.
pub(super) fn by_names(a: ObjectView<'_>, b: ObjectView<'_>) -> Ordering {
    let [a, b] = [a, b].map(|it| it.and_outers().collect::<smallvec::SmallVec<[_; 6]>>());
    let mut pairs = a.iter().rev().zip(b.iter().rev()).filter(|it| it.0 != it.1);
    pairs.next().map_or(a.len().cmp(&b.len()), |it| it.0.order_by_name(*it.1))
}

/// An actor, and the position of one of its components.
type Place<'a> = (ObjectView<'a>, usize);

fn order(a: Place<'_>, b: Place<'_>) -> Ordering {
    if a.0 == b.0 { a.1.cmp(&b.1) } else { a.0.order_by_name(b.0) }
}

/// The positions of components, for the actors that have many.
#[derive(Default)]
struct Places(foldhash::HashMap<Obj<Component>, usize>);

impl Places {
    fn of<'a>(&mut self, object: ObjectView<'a>) -> Option<Place<'a>> {
        let Some(component) = object.cast::<Component>() else { return Some((object, 0)) };
        let (rt, actor) = (object.rt(), object.rt()[component].actor?);
        let all = rt.get(actor)?.components();
        if all.len() > 16 && !self.0.contains_key(&component) {
            self.0.extend(all.iter().copied().zip(0..));
        }
        let position = self
            .0
            .get(&component)
            .copied()
            .or_else(|| all.iter().position(|&it| it == component))?;
        Some((rt.view(actor), position))
    }
}

pub(super) fn describe(
    rt: &Runtime,
    world: Obj<World>,
    levels: &mut BTreeMap<Obj<Level>, SavedPlay>,
) {
    let (schedule, mut places, mut position) = (&rt[world].schedule, Places::default(), 0);
    for (group, kind) in GROUPS.into_iter().flat_map(|group| [(group, 0), (group, 1)]) {
        let lists =
            [&*schedule.current, &schedule.arriving].map(|lists| &lists[group as usize][kind]);
        // The last object of each level that is in a run, and the level and wait of the present run.
        let (mut last, mut run) = (BTreeMap::<Obj<Level>, Option<Place<'_>>>::new(), None);
        for entry in lists.into_iter().flatten() {
            let tick = [settings::<Actor>, settings::<Component>][kind](rt, entry.object);
            let Some((tick, waited)) = tick.zip(entry.waited()) else { continue };
            let object = rt.view(entry.object);
            let Some((level, place)) = level_of(object).zip(places.of(object)) else { continue };
            let Some(play) = levels.get_mut(&level) else { continue };
            let last = last.entry(level).or_default();
            let is_in_order = tick.group == group && last.is_none_or(|it| order(it, place).is_lt());
            let own_run = is_in_order.then_some((level, waited.to_bits()));
            if is_in_order {
                *last = Some(place);
            }
            if std::mem::replace(&mut run, own_run) != own_run || !is_in_order {
                play.turns.push(Turn {
                    object: entry.object.into(),
                    group,
                    position,
                    waited,
                    starts_run: is_in_order,
                });
                position += 1;
            }
        }
    }
}

/// Orders the entries of the levels that have just begun to play.
pub(super) fn restore(
    rt: &mut Runtime,
    world: Obj<World>,
    levels: &BTreeMap<Obj<Level>, SavedPlay>,
) {
    // One that was unregistered had no turn, and so goes last when it is registered again.
    let mut unregistered: foldhash::HashSet<_> =
        levels.values().flat_map(|it| &it.registrations).filter_map(|it| it.get(rt)).collect();
    unregistered.retain(|&it| !rt[it].is_registered());
    unregistered.iter().for_each(|&it| rt[it].ticking = Default::default());
    for [_, components] in &mut rt[world].schedule.arriving {
        components.retain(|it| !unregistered.contains(&it.object.retype()));
    }
    let turns = levels.values().flat_map(|it| &it.turns);
    let turns: foldhash::HashMap<_, _> =
        turns.filter_map(|it| Some((it.object.get(rt)?, it))).collect();
    let (mut lists, mut places) =
        (std::mem::take(&mut rt[world].schedule.arriving), Places::default());
    for kind in [0, 1] {
        let mut resumed = Vec::<(Obj<Level>, Place<'_>, TickGroup, Entry)>::new();
        for group in GROUPS {
            for entry in std::mem::take(&mut lists[group as usize][kind]) {
                let object = rt.valid_view(entry.object).ok();
                match object.and_then(|it| {
                    level_of(it).filter(|it| levels.contains_key(it)).zip(places.of(it))
                }) {
                    Some((level, place)) => resumed.push((level, place, group, entry)),
                    None => lists[group as usize][kind].push(entry),
                }
            }
        }
        resumed.sort_by(|a, b| a.0.cmp(&b.0).then_with(|| order(a.1, b.1)));
        let mut runs = BTreeMap::new();
        let mut with_turn = |(level, _, group, entry): (_, _, TickGroup, Entry)| {
            let own = turns.get(&entry.object).map(|&&it| it);
            runs.extend(own.filter(|it| it.starts_run).map(|it| ((level, it.group), it)));
            // One that a patch has added may come before every run.
            let last = Turn { group, position: u32::MAX, ..Turn::default() };
            (own.or_else(|| runs.get(&(level, group)).copied()).unwrap_or(last), entry)
        };
        let mut resumed: Vec<_> = resumed.into_iter().map(&mut with_turn).collect();
        resumed.sort_by_key(|it| it.0.position);
        for (turn, entry) in resumed {
            entry.set_waited(if turn.waited.is_finite() { turn.waited } else { 0.0 });
            lists[turn.group as usize][kind].push(entry);
        }
    }
    rt[world].schedule.arriving = lists;
}
