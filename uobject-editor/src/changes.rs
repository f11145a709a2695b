//! What one piece of work has changed, kept as what it takes to go back.

use crate::recording::Recording;
use crate::referrers::clear_references_to;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use uobject_core::extension::{ObjectName, ObjectView};
use uobject_core::reflect::OwnedValue;
use uobject_core::views::{Bitmap, Heap, LinkerView, NewName, Placement, UndoView, slots_in};
use uobject_core::{Name, Obj, ObjectFlags, PropertyFlags, Result, Root, Runtime, bail};
use uobject_serialize::support::{note_move, note_removal, note_revival};
use uobject_world::support as worlds;

#[derive(Default)]
pub(crate) struct Changes {
    /// The old values. Properties go by name, since a class may be redefined.
    values: BTreeMap<(Obj, Name), OwnedValue>,
    /// For a template's value, the objects that could inherit it then. Those that come later must follow it back.
    older: BTreeMap<(Obj, Name), Vec<Obj>>,
    places: BTreeMap<Obj, Placement>,
    /// Those among them whose name or outer has changed. A reload may have renamed the others since.
    moved: foldhash::HashSet<Obj>,
    born: Vec<Obj>,
    /// Garbage, which the guards keep from being freed.
    killed: Vec<Obj>,
    guards: foldhash::HashMap<Obj, Root>,
    pub(crate) bytes: usize,
}

/// The objects in the slots that are in `now`, and were not in `before`.
fn added(rt: &Runtime, now: &Bitmap, before: &Bitmap) -> Vec<Obj> {
    let slots = now
        .words()
        .iter()
        .enumerate()
        .flat_map(|(word, mask)| slots_in(word, mask & !before.word(word)));
    slots.map(|slot| Heap(rt).object(slot).handle()).collect()
}

/// The new objects that the work made itself. What it merely loaded or defined stays when it is undone.
fn made(rt: &Runtime, existed: &Bitmap) -> Vec<Obj> {
    let is_provided = |part: ObjectView<'_>| {
        // A part that an instance gains from its template has the flags of its owner.
        let is_gained =
            || part.is_instanced_subobject() && part.outer().is_some_and(|it| it.outer().is_some());
        part.flags().contains(ObjectFlags::LOADED) && !is_gained() || part.is_template()
    };
    let mut created = added(rt, Heap(rt).occupied(), existed);
    created.retain(|&object| {
        let mut new_parts =
            rt.view(object).and_outers().take_while(|it| !existed.contains(it.slot()));
        // A package may be saved by then, and has to outlast its objects to be saved without them.
        rt.view(object).outer().is_some() && !new_parts.any(is_provided)
    });
    created
}

/// The default subobjects follow, since a reload may have added some that no step knows of.
fn set_archetype_with_parts(rt: &mut Runtime, object: Obj, archetype: Obj) {
    if rt.view(object).archetype().map(ObjectView::handle) != Some(archetype) {
        for (own, theirs) in crate::building::prefabs::counterparts(rt, object, archetype) {
            if own == object || rt.view(own).flags().contains(ObjectFlags::DEFAULT_SUBOBJECT) {
                LinkerView(rt).set_archetype(own, theirs);
            }
        }
    }
}

fn require_removable(rt: &Runtime, object: Obj) -> Result<()> {
    if worlds::can_leave_play(rt, object) { Ok(()) } else { rt.view(object).check_removal() }
}

/// Runs the hooks of the actors and components that have come back, and takes back what those did.
pub(crate) fn rejoin(rt: &mut Runtime, revived: &[Obj], written: &[Obj], depth: usize) {
    /// A hook that destroys another actor brings that one back in turn.
    const DEEPEST: usize = 8;
    if !revived.iter().chain(written).any(|&it| worlds::can_leave_play(rt, it)) {
        return;
    }
    let run = |rt: &mut Runtime| {
        worlds::rejoin_play(rt, revived, written)
            .unwrap_or_else(|error| uobject_core::warn!("{error}"));
        Ok(())
    };
    if let Ok(((), by_hooks)) = record(rt, run)
        && depth < DEEPEST
    {
        by_hooks.restore(rt);
        rejoin(rt, &by_hooks.killed, &[], depth + 1);
    }
}

/// Runs `work`, and gives what it changed: nothing, if it did what cannot be undone.
pub(crate) fn record<R>(
    rt: &mut Runtime,
    work: impl FnOnce(&mut Runtime) -> Result<R>,
) -> Result<(R, Changes)> {
    let (garbage, redefinitions) = (Heap(rt).garbage().clone(), rt.redefinition_count());
    let identity = rt.transient_package();
    Recording::start(rt);
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let result = work(rt);
        let dying = added(rt, Heap(rt).garbage(), &garbage);
        if !dying.is_empty() && rt.transient_package() == identity {
            clear_references_to(rt, &dying);
        }
        result
    }));
    let recording = (rt.transient_package() == identity)
        .then(|| UndoView(rt).end_recording::<Recording>())
        .flatten();
    let recording = recording.filter(|_| rt.redefinition_count() == redefinitions);
    let changes =
        recording.and_then(|recording| Changes::since(rt, *recording)).unwrap_or_default();
    match outcome {
        Ok(Ok(result)) => {
            crate::saving::keep_packages_of(rt, &changes.killed);
            Ok((result, changes))
        }
        failure => {
            changes.restore_and_rejoin(rt);
            failure
                .unwrap_or_else(|panic| resume_unwind(panic))
                .map(|result| (result, Changes::default()))
        }
    }
}

impl Changes {
    /// `None` if a world or a level has been opened or has ended.
    fn since(rt: &mut Runtime, before: Recording) -> Option<Self> {
        let mut born = made(rt, &before.occupied);
        born.extend(added(rt, &before.garbage, Heap(rt).garbage()));
        born.retain(|&object| rt.is_valid(object));
        let mut killed = added(rt, Heap(rt).garbage(), &before.garbage);
        killed.retain(|object| before.occupied.contains(object.slot()));
        if killed.iter().any(|&it| worlds::has_left_for_good(rt, it))
            || born.iter().any(|&it| require_removable(rt, it).is_err())
        {
            return None;
        }
        let mut changes = Self { born, killed, ..Self::default() };
        for (object, values) in before.values {
            let Ok(own) = rt.try_view(object) else { continue };
            for (property, old) in
                values.into_iter().enumerate().take(own.class().properties().len())
            {
                let key = (object, own.class().properties()[property].name().clone());
                if own.value(property) != old.as_ref()
                    && !worlds::is_bookkeeping(rt, object, &key.1)
                {
                    let older = Some(UndoView::possible_instances(own, property))
                        .filter(|it| !it.is_empty());
                    changes.older.extend(older.map(|older| (key.clone(), older)));
                    changes.values.insert(key, old);
                }
            }
        }
        for (object, old) in before.placements {
            let Ok(now) = rt.try_view(object).map(UndoView::placement) else { continue };
            let has_moved = now.outer != old.outer || now.name.as_str() != old.name.as_str();
            let outline = |it: &Placement| (it.archetype, it.flags - ObjectFlags::LOADED);
            if has_moved || outline(&now) != outline(&old) || now.side != old.side {
                changes.places.insert(object, old);
                changes.moved.extend(has_moved.then_some(object));
            }
        }
        changes.guard(rt);
        Some(changes)
    }

    fn guard(&mut self, rt: &mut Runtime) {
        self.guards.extend(self.killed.iter().map(|&object| (object, UndoView(rt).guard(object))));
        let mut needed = self.born.clone();
        for ((object, _), old) in &self.values {
            needed.push(*object);
            old.as_ref().visit_handles(PropertyFlags::empty(), &mut |edge| {
                needed.extend(edge.is_strong.then_some(edge.target))
            });
        }
        for (&object, place) in &self.places {
            needed.extend([Some(object), place.outer, place.archetype].into_iter().flatten());
            place.side.visit_handles(&mut |_, target| needed.push(target));
        }
        needed.retain(|&object| Heap(rt).can_be_guarded(object));
        for object in needed {
            self.guards.entry(object).or_insert_with(|| UndoView(rt).guard(object));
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
            + self.places.len() * size_of::<Placement>()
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
        self.moved.extend(later.moved);
        self.guards.extend(later.guards);
        self.weigh(rt);
    }

    /// Fails if what the program has done since, outside any transaction, is in the way of going back.
    pub(crate) fn require_way_back(&self, rt: &Runtime) -> Result<()> {
        let is_there = |object: Obj| Heap(rt).is_accessible(object);
        let place = |object: Obj| {
            self.places
                .get(&object)
                .filter(|it| self.moved.contains(&object) && it.outer.is_none_or(is_there))
        };
        let present_outer = |object: Obj| rt.view(object).outer().map(ObjectView::handle);
        let outer =
            |object: Obj| place(object).map_or_else(|| present_outer(object), |place| place.outer);
        let leaving: foldhash::HashSet<_> = self.born.iter().chain(&self.moved).copied().collect();
        for &object in self.born.iter().filter(|&&object| rt.is_valid(object)) {
            require_removable(rt, object)?;
        }
        let moved = self.places.keys().filter(|it| self.moved.contains(it));
        for &object in self.killed.iter().chain(moved).filter(|&&it| is_there(it)) {
            let name = place(object)
                .map_or_else(|| rt.view(object).name().to_name(), |it| it.name.clone());
            let taken = match outer(object) {
                Some(outer) => {
                    rt.view(outer).find_inner(ObjectName::Given(&name)).map(ObjectView::handle)
                }
                None => rt.find_package(&name).map(Obj::erase),
            };
            if let Some(taken) = taken.filter(|taken| !leaving.contains(taken)) {
                bail!(NameTaken, "`{}` has taken the name since: rename it first", rt.view(taken));
            }
            if outer(object) != present_outer(object) {
                if !outer(object).is_some_and(|it| worlds::can_change_level(rt, object, it)) {
                    rt.view(object).check_removal()?;
                }
                let mut outers = std::iter::successors(outer(object), |&above| outer(above));
                if outers.nth(rt.object_count()).is_some() {
                    bail!(InvalidOperation, "`{}` would be inside itself", rt.view(object));
                }
            }
        }
        Ok(())
    }

    /// Whether nothing that it changes is left, as after play in a copy of a world.
    #[cfg(feature = "widgets")]
    pub(crate) fn is_moot(&self, rt: &Runtime) -> bool {
        let is_there = |&it: &Obj| rt.try_view(it).is_ok_and(|it| it.package().is_valid());
        !self
            .values
            .keys()
            .map(|it| &it.0)
            .chain(self.places.keys())
            .chain(&self.born)
            .chain(&self.killed)
            .any(is_there)
    }

    /// The leaves that differ from what they were before.
    #[cfg(feature = "widgets")]
    pub(crate) fn changed_leaves<'a>(
        &'a self,
        rt: &'a Runtime,
    ) -> impl Iterator<Item = (Obj, usize)> {
        self.values.iter().flat_map(move |((object, name), old)| {
            let found = rt
                .valid_view(*object)
                .ok()
                .and_then(|it| Some((it, it.class().find_property(name)?)));
            found.into_iter().filter(|it| it.0.value(it.1).ty().is_same(old.ty())).flat_map(
                move |(own, property)| {
                    let plan = own.class().plan();
                    plan.leaves_of(property, &[])
                        .filter(move |&it| {
                            own.properties().leaf(it) != plan.leaves()[it].within(old.as_ref())
                        })
                        .map(|it| (*object, it))
                },
            )
        })
    }

    /// The objects that going back brings to life.
    pub(crate) fn killed(&self) -> &[Obj] {
        &self.killed
    }

    /// Goes back, and has what returns take its place in its world. The properties are right already, so what hooks write to them is dropped.
    pub(crate) fn restore_and_rejoin(&self, rt: &mut Runtime) {
        self.restore(rt);
        rejoin(rt, &self.killed, &[], 0);
    }

    /// Goes back. An object that the program has killed since stays dead.
    pub(crate) fn restore(&self, rt: &mut Runtime) {
        // No file has the part that an instance has gained from an unsaved one, so none must record its loss.
        for &object in &self.born {
            let is_unsaved =
                |it: ObjectView<'_>| !it.is_template() && !it.flags().contains(ObjectFlags::LOADED);
            if let Some(own) = rt
                .valid_view(object)
                .ok()
                .filter(|it| it.is_instanced_subobject() && it.archetype().is_some_and(is_unsaved))
            {
                let flags = own.flags() - ObjectFlags::LOADED;
                LinkerView(rt).set_flags(object, flags);
            }
        }
        // Those inside an actor leave with it.
        for object in crate::building::outermost(rt, &self.born) {
            worlds::leave_play(rt, object).unwrap_or_else(|error| uobject_core::warn!("{error}"));
        }
        let revived: Vec<_> =
            self.killed.iter().copied().filter(|&it| Heap(rt).is_accessible(it)).collect();
        revived.iter().for_each(|&object| UndoView(rt).revive(object));
        self.restore_places(rt);
        let is_back = |&object: &Obj| rt.view(object).and_outers().all(ObjectView::is_valid);
        let (returned, orphans): (Vec<_>, Vec<_>) = revived.into_iter().partition(is_back);
        if let Err(error) = UndoView(rt).migrate_revived(&returned) {
            uobject_core::warn!("a restored object did not follow its redefined class: {error}");
        }
        for (key @ &(object, ref name), old) in &self.values {
            let Ok(class) = rt.class_of(object) else { continue };
            let Some(property) = class.find_property(name) else { continue };
            let ty = class.properties()[property].ty();
            // A redefinition may have changed its type.
            let mut converted =
                if ty.has_shape_of(old.ty()) { old.clone() } else { OwnedValue::default_of(ty) };
            if !ty.has_shape_of(old.ty())
                && rt.assign_value(converted.as_mut(), &old.as_ref().to_value()).is_err()
            {
                continue;
            }
            let mut old = converted;
            let older = self.older.get(key).map_or(&[][..], Vec::as_slice);
            old.as_mut().map_handles(PropertyFlags::empty(), &mut |edge| {
                Some(edge.target).filter(|&target| Heap(rt).can_be_guarded(target))
            });
            if let Err(error) = UndoView(rt).restore_property(object, property, old.as_ref(), older)
            {
                uobject_core::warn!("an undone default did not reach every instance: {error}");
            }
        }

        note_revival(rt, &returned);
        orphans.into_iter().for_each(|object| LinkerView(rt).mark_garbage(object));
        for &object in &self.born {
            if rt.is_valid(object) && !rt.view(object).is_built_in() {
                note_removal(rt, object);
                LinkerView(rt).mark_garbage(object);
            }
        }
    }

    fn restore_places(&self, rt: &mut Runtime) {
        let (mut moves, mut old_paths, mut old_outers) = (Vec::new(), Vec::new(), Vec::new());
        for (&object, Placement { outer, name, archetype, flags, side }) in &self.places {
            let Ok(own) = rt.valid_view(object) else { continue };
            let is_there = own.outer().map(ObjectView::handle) == *outer
                && own.name().to_name().as_str() == name.as_str();
            if self.moved.contains(&object)
                && !is_there
                && outer.is_none_or(|outer| rt.is_valid(outer))
            {
                old_outers.extend(
                    own.outer().map(|it| (object, it.handle())).filter(|it| Some(it.1) != *outer),
                );
                old_paths.push((object, own.path()));
                note_move(rt, object);
                moves.push((object, *outer, NewName::Given(name.clone())));
            }
            if let Some(archetype) = archetype.filter(|&it| Heap(rt).is_accessible(it)) {
                set_archetype_with_parts(rt, object, archetype);
            }
            let flags =
                (*flags - ObjectFlags::LOADED) | rt.view(object).flags() & ObjectFlags::LOADED;
            LinkerView(rt).set_flags(object, flags);
            UndoView(rt).restore_side_data(object, side.clone());
        }
        // Midway the outers may form a circle, so nothing may walk them until all have moved.
        moves
            .into_iter()
            .for_each(|(object, outer, name)| LinkerView(rt).relocate(object, outer, name));
        old_outers.into_iter().for_each(|(object, old)| worlds::note_level_change(rt, object, old));
        let paths: Vec<_> =
            old_paths.into_iter().map(|(it, old)| (old, rt.view(it).path())).collect();
        LinkerView(rt).redirect_soft_references(&paths);
    }
}
