//! Which placed objects the game has changed.
//!
//! An object that comes from a package has a baseline: a hash of its state as the package gave it.
//! For most, the runtime works that out only when the object is first written. An object
//! loses its baseline for good once it is found to differ. A public object and the private ones inside
//! it, such as an actor and its components, change together.

use crate::kept::{Kept, UnknownObject};
use crate::per_class::PerClass;
use crate::save::Scope;
use foldhash::quality::FixedState;
use std::hash::{BuildHasher, Hash, Hasher};
use uobject_core::extension::{ObjectView, Plugin, Slot};
use uobject_core::views::{
    Bitmap, Heap, HeapMut, LinkerView, SlotMap, SlotSet, StoredHooks, slots_in,
};
use uobject_core::{Class, Obj, ObjectFlags, Runtime};

/// A hash covers its object's handle, so none outlasts its object.
#[derive(Default)]
pub(crate) struct Baselines {
    /// The objects whose hash the runtime takes before their first write.
    watched: Bitmap,
    /// Those of the others, and zero for none. A watched object may have an old one here.
    hashes: SlotMap<u64>,
    /// Empty between calls. It is kept for its memory, since a level streams in a few objects at a time.
    taking: SlotSet,
}

impl Plugin for Baselines {}

impl Baselines {
    pub(crate) fn of(rt: &Runtime) -> &Self {
        static NONE: once_cell::sync::Lazy<Baselines> =
            once_cell::sync::Lazy::new(Baselines::default);
        rt.plugin().unwrap_or(&NONE)
    }

    /// As far as [`note_change`] has looked.
    #[inline]
    pub(crate) fn is_untouched(&self, object: ObjectView<'_>) -> bool {
        let slot = object.slot();
        (self.watched.contains(slot) || self.hashes.get(slot) != 0)
            && object.flags().contains(ObjectFlags::LOADED)
    }
}

/// Whether a save game can hold anything of the object's own.
#[inline(always)]
pub(crate) fn has_state(object: ObjectView<'_>) -> bool {
    object.class().plan().has_game_state() || has_state_outside_properties(object)
}

fn has_state_outside_properties(object: ObjectView<'_>) -> bool {
    StoredHooks::of(object.class()).serialize
        || Kept::of(object).is_some_and(|_| {
            Kept::values(object, true).next().is_some()
                || object.cast::<UnknownObject>().is_some()
                    && !object.flags().contains(ObjectFlags::LOADED)
        })
}

/// Zero if its `serialize` hook fails.
fn hash_of(rt: &mut Runtime, object: Obj) -> u64 {
    let own = rt.view(object);
    if !StoredHooks::of(own.class()).serialize {
        return own.game_state_hash();
    }
    let mut hasher = FixedState::default().build_hasher();
    own.game_state_hash().hash(&mut hasher);
    let Ok(fields) = LinkerView(rt).write_archive(object) else { return 0 };
    for (name, value) in fields {
        name.as_str().hash(&mut hasher);
        value.as_ref().feed(&mut hasher);
    }
    hasher.finish() | 1
}

/// Notes the object's state as its package's, and says whether it has any.
#[inline]
pub fn take_baseline(rt: &mut Runtime, object: Obj) -> bool {
    take_baselines(rt, &[object])
}

/// The same for many, and says whether any has.
pub(crate) fn take_baselines(rt: &mut Runtime, objects: &[Obj]) -> bool {
    let (mut has_any, mut all) = (false, std::mem::take(rt.plugin_mut::<Baselines>()));
    for &object in objects {
        if rt.valid_view(object).is_ok_and(|it| !it.is_template()) {
            let (word, bit) = object.slot().word_and_bit();
            all.taking.insert_word(word, bit);
        }
    }
    let mut unwatched = foldhash::HashSet::default();
    // The objects of a word are of one class.
    while let Some((word, mask)) = all.taking.pop() {
        let own = || slots_in(word, mask).map(|slot| Heap(rt).object(slot));
        if own().next().is_some_and(|it| can_be_watched(it.class())) {
            HeapMut(rt).watch(word, mask);
            *all.watched.word_mut(word) |= mask;
            has_any = true;
        } else {
            unwatched.extend(own().filter(|&it| has_state(it)).map(ObjectView::handle));
        }
    }
    *rt.plugin_mut() = all;
    // Hashing these runs the user's code, which must find the table in its place.
    for &object in objects.iter().filter(|it| unwatched.contains(it)) {
        if let hash @ 1.. = hash_of(rt, object) {
            let all = rt.plugin_mut::<Baselines>();
            all.watched.remove(object.slot());
            all.hashes.set(object.slot(), hash);
        }
    }
    has_any || !unwatched.is_empty()
}

/// Whether the class has state that only a write can change, and that is hashed without the user's code.
#[inline(always)]
fn can_be_watched(class: &Class) -> bool {
    let plan = class.plan();
    plan.has_game_state() && !plan.has_converted_game_state() && !StoredHooks::of(class).serialize
}

/// Has every save game hold the objects from now on.
pub fn mark_changed(rt: &mut Runtime, objects: impl IntoIterator<Item = Obj>) {
    let mut all = std::mem::take(rt.plugin_mut::<Baselines>());
    for slot in objects.into_iter().map(Obj::slot) {
        all.watched.remove(slot);
        HeapMut(rt).unwatch(slot);
        if all.hashes.get(slot) != 0 {
            all.hashes.set(slot, 0);
        }
    }
    *rt.plugin_mut() = all;
}

/// Whether the object has state, and that is not as its package gave it.
pub fn has_changed(rt: &mut Runtime, object: Obj) -> bool {
    let Some(own) = rt.valid_view(object).ok().filter(|&it| has_state(it) && !it.is_template())
    else {
        return false;
    };
    let baselines = Baselines::of(rt);
    let baseline = match baselines.watched.contains(object.slot()) {
        true => Heap(rt).hash_before_first_write(object.slot()),
        false => Some(baselines.hashes.get(object.slot())),
    };
    !baselines.is_untouched(own)
        || Kept::values(own, true).next().is_some()
        || baseline.is_some_and(|baseline| baseline != hash_of(rt, object))
}

/// Takes the baselines from a placed object that has changed and from those that change with it,
/// and adds them to `changed`.
pub(crate) fn note_change(rt: &mut Runtime, object: Obj, changed: &mut Vec<Obj>) {
    let was_untouched = rt.valid_view(object).is_ok_and(|it| Baselines::of(rt).is_untouched(it));
    if !(was_untouched && has_changed(rt, object) && rt.is_valid(object)) {
        return;
    }
    let is_head = |it: &ObjectView<'_>| {
        it.flags().contains(ObjectFlags::PUBLIC)
            || it.outer().is_none_or(|outer| outer.outer().is_none())
    };
    let mut next = changed.len();
    changed.extend(rt.view(object).and_outers().find(is_head).map(ObjectView::handle));
    while let Some(&member) = changed.get(next) {
        changed.extend(rt.view(member).inners().filter(|it| !is_head(it)).map(ObjectView::handle));
        mark_changed(rt, [member]);
        next += 1;
    }
}

/// Looks at every object in the scope that still has its baseline.
pub(crate) fn note_changes(rt: &mut Runtime, scope: Scope) {
    let (baselines, heap, mut objects, mut changed) =
        (Baselines::of(rt), Heap(rt), Vec::new(), Vec::new());
    let may_differ = |&slot: &Slot| match baselines.watched.contains(slot) {
        true => {
            heap.hash_before_first_write(slot).is_some() || heap.with_side_data().contains(slot)
        }
        false => baselines.hashes.get(slot) != 0,
    };
    if let Scope::PartOfGame(part) = scope {
        objects.extend(rt.descendants(part).filter(|it| may_differ(&it.slot())));
    } else {
        let mut all = baselines.watched.clone();
        baselines.hashes.for_each(|slot, hash| _ = (hash != 0).then(|| all.insert(slot)));
        let slots = all.iter().filter(may_differ).filter(|&slot| heap.occupied().contains(slot));
        objects.extend(slots.map(|slot| heap.object(slot).handle()));
    }
    for object in objects {
        note_change(rt, object, &mut changed);
        changed.clear();
    }
}

/// Every object that has state, apart from default objects.
pub(super) fn with_state(rt: &Runtime) -> Vec<Obj> {
    let mut of_class = PerClass::default();
    let all = rt.objects_of(rt.class::<uobject_core::Object>()).map(|it| rt.view(it));
    let is_wanted = |&it: &ObjectView<'_>| {
        *of_class.get(it, |class| class.plan().has_game_state()) || has_state(it)
    };
    all.filter(is_wanted).map(ObjectView::handle).collect()
}
