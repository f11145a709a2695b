//! Which placed objects the game has changed.
//!
//! An object that comes from a package has a baseline: a hash of its state as the package gave it.
//! It loses that for good once it is found to differ. A public object and the private ones inside
//! it, such as an actor and its components, change together.

use crate::kept::{Kept, UnknownObject};
use crate::per_class::PerClass;
use crate::save::Scope;
use foldhash::quality::FixedState;
use std::hash::{BuildHasher, Hash, Hasher};
use uobject_core::extension::{ObjectView, Plugin};
use uobject_core::views::{LinkerView, SlotMap, StoredHooks};
use uobject_core::{Obj, ObjectFlags, Runtime};

/// By slot, and zero for none. The hash covers the handle, so none outlasts its object.
#[derive(Default)]
pub(crate) struct Baselines(SlotMap<u64>);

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
        self.0.get(object.slot()) != 0 && object.flags().contains(ObjectFlags::LOADED)
    }
}

/// Whether a save game can hold anything of the object's own.
#[inline]
pub(crate) fn has_state(object: ObjectView<'_>) -> bool {
    object.class().plan().has_game_state()
        || StoredHooks::of(object.class()).serialize
        || Kept::of(object).is_some_and(|_| {
            Kept::values(object, true).next().is_some()
                || object.cast::<UnknownObject>().is_some()
                    && !object.flags().contains(ObjectFlags::LOADED)
        })
}

/// Zero if its `serialize` hook fails.
#[inline(always)]
fn hash_of(rt: &mut Runtime, object: Obj) -> u64 {
    let (own, mut hasher) = (rt.view(object), FixedState::default().build_hasher());
    object.hash(&mut hasher);
    own.properties().hash_game_state(&mut hasher);
    if StoredHooks::of(own.class()).serialize {
        let Ok(fields) = LinkerView(rt).write_archive(object) else { return 0 };
        for (name, value) in fields {
            name.as_str().hash(&mut hasher);
            value.as_ref().feed(&mut hasher);
        }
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
    let (mut has_any, mut hashes) = (false, [0; 64]);
    for objects in objects.chunks(hashes.len()) {
        for (&object, hash) in objects.iter().zip(&mut hashes) {
            let is_wanted =
                rt.valid_view(object).is_ok_and(|it| has_state(it) && !it.is_template());
            (has_any, *hash) =
                (has_any | is_wanted, if is_wanted { hash_of(rt, object) } else { 0 });
        }
        let all = &mut rt.plugin_mut::<Baselines>().0;
        let found = objects.iter().zip(hashes).filter(|it| it.1 != 0);
        found.for_each(|(object, hash)| all.set(object.slot(), hash));
    }
    has_any
}

/// Has every save game hold the objects from now on.
pub fn mark_changed(rt: &mut Runtime, objects: impl IntoIterator<Item = Obj>) {
    let all = &mut rt.plugin_mut::<Baselines>().0;
    for slot in objects.into_iter().map(Obj::slot) {
        if all.get(slot) != 0 {
            all.set(slot, 0);
        }
    }
}

/// Whether the object has state, and that is not as its package gave it.
pub fn has_changed(rt: &mut Runtime, object: Obj) -> bool {
    let Some(own) = rt.valid_view(object).ok().filter(|&it| has_state(it) && !it.is_template())
    else {
        return false;
    };
    let baselines = Baselines::of(rt);
    !baselines.is_untouched(own)
        || Kept::values(own, true).next().is_some()
        || baselines.0.get(object.slot()) != hash_of(rt, object)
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
    let (baselines, mut changed) = (Baselines::of(rt), Vec::new());
    let has_baseline = |object: &Obj| baselines.0.get(object.slot()) != 0;
    let objects: Vec<_> = match scope {
        Scope::PartOfGame(part) => rt.descendants(part).filter(has_baseline).collect(),
        _ => rt.objects_of(rt.class::<uobject_core::Object>()).filter(has_baseline).collect(),
    };
    for object in objects {
        note_change(rt, object, &mut changed);
        changed.clear();
    }
}

/// Every object that has state, apart from default objects.
pub(super) fn with_state(rt: &Runtime) -> Vec<Obj> {
    let mut of_class = PerClass::new();
    let all = rt.objects_of(rt.class::<uobject_core::Object>()).map(|it| rt.view(it));
    let is_wanted = |&it: &ObjectView<'_>| {
        *of_class.get(it.class(), |class| class.plan().has_game_state()) || has_state(it)
    };
    all.filter(is_wanted).map(ObjectView::handle).collect()
}
