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
use uobject_core::reflect::{Encode, Encoder, NamedValues, Primitive, ValueRef};
use uobject_core::views::{LinkerView, SlotMap, StoredHooks};
use uobject_core::{Name, Obj, ObjectFlags, Runtime};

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
#[inline]
fn hash_of(rt: &mut Runtime, object: Obj) -> u64 {
    let (own, mut hasher) = (rt.view(object), FixedState::default().build_hasher());
    object.hash(&mut hasher);
    own.properties().hash_game_state(&mut hasher, |hasher, value| value.encode(Hashing(hasher)));
    if StoredHooks::of(own.class()).serialize {
        let Ok(fields) = LinkerView(rt).write_archive(object) else { return 0 };
        for (name, value) in fields {
            name.as_str().hash(&mut hasher);
            value.as_ref().encode(Hashing(&mut hasher));
        }
    }
    hasher.finish() | 1
}

/// Notes the object's state as its package's, and says whether it has any.
#[inline]
pub fn take_baseline(rt: &mut Runtime, object: Obj) -> bool {
    let is_wanted = rt.valid_view(object).is_ok_and(|it| has_state(it) && !it.is_template());
    if is_wanted {
        let hash = hash_of(rt, object);
        rt.plugin_mut::<Baselines>().0.set(object.slot(), hash);
    }
    is_wanted
}

/// Has every save game hold the object from now on.
pub fn mark_changed(rt: &mut Runtime, object: Obj) {
    let old = Baselines::of(rt).0.get(object.slot());
    if old != 0 {
        rt.plugin_mut::<Baselines>().0.set(object.slot(), 0);
    }
}

/// Whether the object has state, and that is not as its package gave it.
pub fn has_changed(rt: &mut Runtime, object: Obj) -> bool {
    let Some(own) = rt.valid_view(object).ok().filter(|&it| has_state(it) && !it.is_template())
    else {
        return false;
    };
    let baselines = Baselines::of(rt);
    !baselines.is_untouched(own) || baselines.0.get(object.slot()) != hash_of(rt, object)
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
        mark_changed(rt, member);
        next += 1;
    }
}

/// Looks at every object in the scope that still has its baseline.
pub(crate) fn note_changes(rt: &mut Runtime, scope: Scope) {
    let (baselines, mut changed) = (Baselines::of(rt), Vec::new());
    let mut objects: Vec<_> = match scope {
        Scope::PartOfGame(part) => rt.descendants(part).collect(),
        _ => with_state(rt),
    };
    objects.retain(|object| baselines.0.get(object.slot()) != 0);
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

struct Hashing<'a, H>(&'a mut H);

impl<H: Hasher> Hashing<'_, H> {
    fn all<'v>(self, count: usize, values: impl Iterator<Item = ValueRef<'v>>) {
        self.0.write_usize(count);
        values.for_each(|value| value.encode(Hashing(&mut *self.0)));
    }
}

impl<'v, H: Hasher> Encoder<ValueRef<'v>> for Hashing<'_, H> {
    type Output = ();

    #[inline]
    fn primitive(self, value: Primitive<'_>) {
        match value {
            Primitive::Bool(value) => value.hash(self.0),
            Primitive::Int(value) => value.hash(self.0),
            Primitive::UInt(value) => value.hash(self.0),
            Primitive::F32(value) => value.to_bits().hash(self.0),
            Primitive::F64(value) => value.to_bits().hash(self.0),
            Primitive::String(text) => text.hash(self.0),
            Primitive::Name(name) | Primitive::SoftPath(name) | Primitive::Class(name) => {
                name.as_str().hash(self.0)
            }
            Primitive::Object(target) => target.hash(self.0),
            rare => format!("{rare:?}").hash(self.0),
        }
    }

    fn structure(self, members: impl NamedValues<ValueRef<'v>>) {
        self.all(0, members.named().map(|it| it.1));
    }

    fn variant(self, _: &Name, index: Option<usize>, members: impl NamedValues<ValueRef<'v>>) {
        self.all(index.unwrap_or_default(), members.named().map(|it| it.1));
    }

    fn option(self, inner: Option<ValueRef<'v>>) {
        self.list(inner.into_iter());
    }

    fn list(self, elements: impl ExactSizeIterator<Item = ValueRef<'v>>) {
        self.all(elements.len(), elements);
    }

    fn map(self, entries: &mut [(ValueRef<'v>, ValueRef<'v>)]) {
        self.all(entries.len(), entries.iter().flat_map(|it| [it.0, it.1]));
    }

    fn instanced(self, value: Option<(&Name, ValueRef<'v>)>) {
        value.map(|it| it.0.as_str()).hash(self.0);
        self.option(value.map(|it| it.1));
    }

    fn proxy(self, repr: ValueRef<'_>) {
        repr.encode(self);
    }
}
