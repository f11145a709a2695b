//! What one piece of work has changed, kept as what it takes to go back.

use crate::referrers::{clear_references_to, unsave_referrers};
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use uobject_core::internal::{Annex, Bitmap, NewName, Placement, Recording, Slot, slots_in};
use uobject_core::reflect::OwnedValue;
use uobject_core::{Name, Obj, ObjectFlags, PropertyFlags, Result, Root, Runtime, bail};

/// A [`Placement`] with handles, which outlast a collection.
struct Place {
    outer: Option<Obj>,
    name: Name,
    archetype: Option<Obj>,
    flags: ObjectFlags,
    annex: Annex,
}

#[derive(Default)]
pub(crate) struct Changes {
    /// The old values. Properties go by name, since a class may be redefined.
    values: BTreeMap<(Obj, Name), OwnedValue>,
    /// For a template's value, the objects that could inherit it then. Those that come later must follow it back.
    older: BTreeMap<(Obj, Name), Vec<Obj>>,
    places: BTreeMap<Obj, Place>,
    born: Vec<Obj>,
    /// Garbage, which the guards keep from being freed.
    killed: Vec<Obj>,
    guards: foldhash::HashMap<Obj, Root>,
    pub(crate) bytes: usize,
}

/// The slots that are in `now`, and were not in `before`.
fn added(now: &Bitmap, before: &Bitmap) -> Vec<Slot> {
    let words = now.words().iter().enumerate();
    words.flat_map(|(word, mask)| slots_in(word, mask & !before.word(word))).collect()
}

/// The new objects that the work made itself. What it merely loaded or defined stays when it is undone.
fn made(rt: &Runtime, mut created: Vec<Slot>) -> Vec<Slot> {
    let is_provided =
        |slot| rt.table.flags(slot).contains(ObjectFlags::LOADED) || rt.table.is_in_defaults(slot);
    let new: foldhash::HashSet<_> = created.iter().copied().collect();
    created.retain(|&slot| match rt.table.outer(slot) {
        // A package may be saved by then, and has to outlast its objects to be saved without them.
        Slot::NONE => false,
        _ => !std::iter::once(slot)
            .chain(rt.table.outers(slot))
            .take_while(|part| new.contains(part))
            .any(is_provided),
    });
    created
}

/// Runs `work`, and gives what it changed: nothing, if it did what cannot be undone.
pub(crate) fn record<R>(
    rt: &mut Runtime,
    work: impl FnOnce(&mut Runtime) -> Result<R>,
) -> Result<(R, Changes)> {
    let (garbage, redefinitions) = (rt.table.garbage().clone(), rt.services.redefinitions);
    let identity = rt.transient_package();
    rt.table.start_recording();
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let result = work(rt);
        let dying = added(rt.table.garbage(), &garbage);
        if !dying.is_empty() && rt.transient_package() == identity {
            clear_references_to(rt, &dying);
        }
        result
    }));
    let recording =
        (rt.transient_package() == identity).then(|| rt.table.end_recording()).flatten();
    let recording = recording.filter(|_| rt.services.redefinitions == redefinitions);
    let changes =
        recording.and_then(|recording| Changes::since(rt, *recording)).unwrap_or_default();
    match outcome {
        Ok(Ok(result)) => {
            let has_moved = |(object, place): &(&Obj, &Place)| {
                rt.is_valid(**object)
                    && (rt.outer(**object).ok() != Some(place.outer)
                        || rt.table.name(object.slot()).to_name() != place.name)
            };
            let moved: Vec<_> =
                changes.places.iter().filter(has_moved).map(|place| place.0.slot()).collect();
            if !moved.is_empty() {
                unsave_referrers(rt, &moved);
            }
            crate::saving::keep_packages_of(rt, &changes.killed);
            Ok((result, changes))
        }
        failure => {
            changes.restore(rt);
            failure
                .unwrap_or_else(|panic| resume_unwind(panic))
                .map(|result| (result, Changes::default()))
        }
    }
}

impl Changes {
    /// `None` if a world has played its part in an object's birth or death.
    fn since(rt: &mut Runtime, before: Recording) -> Option<Self> {
        let table = &rt.table;
        let mut born = made(rt, added(table.store.occupied(), &before.occupied));
        born.extend(added(&before.garbage, table.garbage()));
        born.retain(|&slot| table.store.occupied().contains(slot) && table.is_living(slot));
        let mut killed = added(table.garbage(), &before.garbage);
        killed.retain(|&slot| before.occupied.contains(slot));
        let has_left_play =
            |&slot: &Slot| rt.services.has_left_play.is_some_and(|test| test(rt, slot));
        if killed.iter().any(has_left_play)
            || born.iter().any(|&slot| rt.require_removable(slot).is_err())
        {
            return None;
        }
        let handles = |slots: Vec<Slot>| slots.into_iter().map(|slot| table.handle(slot)).collect();
        let mut changes = Self { born: handles(born), killed: handles(killed), ..Self::default() };
        for (slot, values) in
            before.values.into_iter().filter(|entry| table.store.occupied().contains(entry.0))
        {
            let now = rt.class_at(slot).properties().iter().zip(table.store.values(slot));
            let changed = now.zip(values).filter(|((_, now), old)| *now != old.as_ref());
            changes.values.extend(
                changed.map(|((field, _), old)| ((table.handle(slot), field.name().clone()), old)),
            );
        }
        for (slot, old) in
            before.placements.into_iter().filter(|entry| table.store.occupied().contains(entry.0))
        {
            let (now, Placement { outer, name, archetype, flags, annex }) =
                (table.placement(slot), old);
            if (
                now.outer,
                now.name.as_str(),
                now.archetype,
                now.flags - ObjectFlags::LOADED,
                &now.annex,
            ) != (outer, name.as_str(), archetype, flags - ObjectFlags::LOADED, &annex)
            {
                let [outer, archetype] =
                    [outer, archetype].map(|slot| Some(table.handle(slot.some()?)));
                changes
                    .places
                    .insert(table.handle(slot), Place { outer, name, archetype, flags, annex });
            }
        }
        for key @ (object, name) in changes.values.keys() {
            let property = rt.class_at(object.slot()).find_property(name);
            let heirs = property.map(|property| rt.possible_heirs(object.slot(), property));
            changes
                .older
                .extend(heirs.filter(|heirs| !heirs.is_empty()).map(|heirs| (key.clone(), heirs)));
        }
        changes.guard(rt);
        Some(changes)
    }

    fn guard(&mut self, rt: &mut Runtime) {
        self.killed.iter().for_each(|object| rt.table.make_revivable(object.slot()));
        let mut needed = [&self.born[..], &self.killed].concat();
        for ((object, _), old) in &self.values {
            needed.push(*object);
            old.as_ref().visit_handles(PropertyFlags::empty(), &mut |edge| {
                needed.extend(edge.is_strong.then_some(edge.target))
            });
        }
        for (&object, place) in &self.places {
            needed.extend([Some(object), place.outer, place.archetype].into_iter().flatten());
            place.annex.visit_unknown_handles(&mut |_, target| needed.push(target));
        }
        for object in
            needed.into_iter().filter(|&object| rt.table.can_be_guarded(object)).collect::<Vec<_>>()
        {
            self.guards.entry(object).or_insert_with(|| rt.guard(object));
        }
        self.weigh(rt);
    }

    fn weigh(&mut self, rt: &Runtime) {
        let values = self
            .values
            .values()
            .map(|old| size_of_val(old) + old.ty().size() + old.as_ref().heap_bytes());
        let killed =
            self.killed.iter().filter_map(|&object| Some(rt.memory_use(object).ok()?.total()));
        self.bytes = values.chain(killed).sum::<usize>()
            + self.places.len() * size_of::<Place>()
            + self.guards.len() * 64
            + self.older.values().map(|older| size_of_val(&older[..])).sum::<usize>();
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.values.is_empty() && self.places.is_empty() && !self.changes_lives()
    }

    pub(crate) fn changes_lives(&self) -> bool {
        !(self.born.is_empty() && self.killed.is_empty())
    }

    pub(crate) fn properties(&self) -> impl Iterator<Item = &(Obj, Name)> {
        self.values.keys()
    }

    /// Takes in the changes that came next.
    pub(crate) fn absorb(&mut self, rt: &Runtime, mut later: Self) {
        later.values.append(&mut self.values);
        later.places.append(&mut self.places);
        later.older.append(&mut self.older);
        self.older = later.older;
        (self.values, self.places) = (later.values, later.places);
        let born: foldhash::HashSet<_> = self.born.iter().copied().collect();
        self.killed.extend(later.killed.into_iter().filter(|object| !born.contains(object)));
        self.born.extend(later.born);
        self.guards.extend(later.guards);
        self.weigh(rt);
    }

    /// Fails if what the program has done since, outside any transaction, is in the way of going back.
    pub(crate) fn require_way_back(&self, rt: &Runtime) -> Result<()> {
        let place = |object: Obj| {
            self.places
                .get(&object)
                .filter(|place| place.outer.is_none_or(|outer| rt.table.is_accessible(outer)))
        };
        let outer = |slot: Slot| match place(rt.table.handle(slot)) {
            Some(place) => place.outer.map(Obj::slot),
            None => rt.table.outer(slot).some(),
        };
        let leaving: foldhash::HashSet<_> =
            self.born.iter().chain(self.places.keys()).copied().collect();
        for &object in self.born.iter().filter(|&&object| rt.is_valid(object)) {
            rt.require_removable(object.slot())?;
        }
        for &object in self
            .killed
            .iter()
            .chain(self.places.keys())
            .filter(|&&object| rt.table.is_accessible(object))
        {
            let slot = object.slot();
            let name = place(object)
                .map_or_else(|| rt.table.name(slot).to_name(), |place| place.name.clone());
            let taken = rt.table.find_inner(outer(slot).unwrap_or(Slot::NONE), &name);
            if let Some(taken) = taken.filter(|&taken| !leaving.contains(&rt.table.handle(taken))) {
                bail!(
                    NameTaken,
                    "`{}` has taken the name since: rename it first",
                    rt.path_at(taken)
                );
            }
            if outer(slot) != rt.table.outer(slot).some() {
                rt.require_removable(slot)?;
                if std::iter::successors(outer(slot), |&above| outer(above))
                    .nth(rt.object_count())
                    .is_some()
                {
                    bail!(InvalidOperation, "`{}` would be inside itself", rt.path_at(slot));
                }
            }
        }
        Ok(())
    }

    /// Goes back. An object that the program has killed since stays dead.
    pub(crate) fn restore(&self, rt: &mut Runtime) {
        let revived: Vec<_> =
            self.killed.iter().copied().filter(|&object| rt.table.is_accessible(object)).collect();
        revived.iter().for_each(|object| rt.table.revive(object.slot()));
        let places: Vec<_> = self.places.iter().filter(|entry| rt.is_valid(*entry.0)).collect();
        restore_places(rt, &places);
        for ((object, name), old) in
            self.values.iter().filter(|entry| rt.table.is_accessible(entry.0.0)).collect::<Vec<_>>()
        {
            let (slot, class) = (object.slot(), rt.class_at(object.slot()));
            if let Some(property) = class
                .find_property(name)
                .filter(|&property| class.properties()[property].ty().has_shape_of(old.ty()))
            {
                let mut old = old.clone();
                old.as_mut().map_handles(PropertyFlags::empty(), &mut |edge| {
                    Some(edge.target).filter(|&target| rt.table.can_be_guarded(target))
                });
                let older = self.older.get(&(*object, name.clone())).map_or(&[][..], Vec::as_slice);
                if rt.table.has_instances(slot) || rt.table.is_in_defaults(slot) {
                    let carried = rt.write_with_newer_heirs(slot, property, old.as_ref(), older);
                    carried.unwrap_or_else(|error| {
                        tracing::warn!("an undone default did not reach every instance: {error}")
                    });
                }
                rt.table.store.value_mut(slot, property).copy_from(old.as_ref());
            }
        }
        let has_home = |&slot: &Slot| rt.table.outers(slot).all(|outer| rt.table.is_living(outer));
        let (returned, homeless): (Vec<_>, Vec<_>) =
            revived.iter().map(|object| object.slot()).partition(has_home);
        rt.note_returns(&returned);
        homeless.into_iter().for_each(|slot| rt.table.mark_garbage(slot));
        for &object in &self.born {
            if rt.is_valid(object) && !rt.is_fixture(object.slot()) {
                rt.note_departure(object.slot(), false);
                rt.table.mark_garbage(object.slot());
            }
        }
    }
}

fn restore_places(rt: &mut Runtime, places: &[(&Obj, &Place)]) {
    let mut moves = Vec::new();
    for (object, place) in places {
        let (slot, outer) = (object.slot(), place.outer.map_or(Slot::NONE, Obj::slot));
        let is_there = rt.table.outer(slot) == outer
            && rt.table.name(slot).to_name().as_str() == place.name.as_str();
        if !is_there && place.outer.is_none_or(|outer| rt.is_valid(outer)) {
            rt.note_move(slot, outer, &place.name);
            moves.push((slot, outer, place.name.clone()));
        }
        if let Some(archetype) =
            place.archetype.filter(|&archetype| rt.table.is_accessible(archetype))
        {
            rt.table.set_archetype(slot, archetype.slot());
        }
        rt.table.set_flags(
            slot,
            (place.flags - ObjectFlags::LOADED) | rt.table.flags(slot) & ObjectFlags::LOADED,
        );
        rt.table.restore_annex(slot, place.annex.clone());
    }
    // Midway the outers may form a circle, so nothing may walk them until all have moved.
    moves
        .into_iter()
        .for_each(|(slot, outer, name)| rt.table.relocate(slot, outer, NewName::Given(name)));
}
