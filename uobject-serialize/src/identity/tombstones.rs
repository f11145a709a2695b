//! The objects in a package's file that the program has since destroyed or moved. Without this
//! record, the next save or restore would bring them back.
//!
//! A tombstone only ties a key to an object. What has become of the object is read from the object
//! itself, so an undo or a rollback needs no care.

use super::{Identities, saved_name, saved_path};
use crate::state::state;
use std::collections::BTreeMap;
use uobject_core::extension::{ObjectView, Observer, Plugin};
use uobject_core::views::{Heap, LinkerView};
use uobject_core::{Name, Obj, ObjectFlags, Root, Runtime};

#[derive(Clone)]
pub(crate) struct Tombstone {
    pub(crate) object: Obj,
    /// The file that has it, which is not that of its key if it has an external package.
    pub(crate) saved_in: Name,
    /// No file has a moved object under its new path yet, so it must last until one does.
    guard: Option<Root>,
}

#[derive(Clone, Default)]
pub(crate) struct Tombstones {
    /// By the name of the file, which outlasts a collected package, and then by the key in it.
    pub(crate) by_key: BTreeMap<Name, BTreeMap<Name, Tombstone>>,
    pub(crate) by_object: foldhash::HashMap<Obj, (Name, Name)>,
    /// Those that a save has recorded as deleted, and that an undo may yet bring back.
    pub(super) recorded: foldhash::HashMap<Obj, (Name, Name)>,
}

impl Plugin for Tombstones {
    fn install(rt: &mut Runtime) {
        rt.add_observer(Self::default());
    }
}

/// The parts that objects have lost since their packages were saved, and that loading would make again.
#[derive(Default)]
pub(super) struct LostParts(pub(super) Vec<(Obj, Name)>);

impl Plugin for LostParts {}

fn note_lost_part(rt: &mut Runtime, object: Obj) {
    let own = rt.view(object);
    let is_part =
        own.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT) || own.is_instanced_subobject();
    if let Some(lost) =
        own.outer().filter(|_| is_part).map(|it| (it.handle(), own.name().to_name()))
    {
        let mut all = std::mem::take(&mut rt.plugin_mut::<LostParts>().0);
        if all.len() == all.capacity() {
            all.retain(|it| rt.is_valid(it.0));
            all.reserve(all.len());
        }
        all.push(lost);
        rt.plugin_mut::<LostParts>().0 = all;
    }
}

impl Observer for Tombstones {
    fn before_removal(&self, rt: &mut Runtime, object: Obj) {
        note_lost_part(rt, object);
        note_destruction(rt, object);
    }

    fn before_move(&self, rt: &mut Runtime, object: Obj, _: Option<Obj>, _: &Name) {
        note_move(rt, object);
    }

    fn before_clearing_flags(&self, rt: &mut Runtime, object: Obj, flags: ObjectFlags) {
        if flags.intersects(ObjectFlags::PUBLIC | ObjectFlags::STANDALONE) {
            note_removal(rt, object);
        }
    }
}

impl Tombstone {
    /// Whether the object is gone from the place that the file has for it.
    pub(crate) fn has_changed(&self, rt: &Runtime) -> bool {
        let is_there = |own: ObjectView<'_>| {
            saved_name(own).is_some_and(|name| name.as_str() == own.name().to_name().as_str())
        };
        !rt.valid_view(self.object).is_ok_and(is_there)
    }
}

impl Tombstones {
    pub(crate) fn of(&self, file: &Name) -> Option<&BTreeMap<Name, Tombstone>> {
        self.by_key.get(file)
    }

    /// Each with its file and key.
    pub(crate) fn all(rt: &Runtime) -> impl Iterator<Item = (&Name, &Name, &Tombstone)> {
        let files = rt.plugin::<Self>().into_iter().flat_map(|all| &all.by_key);
        files.flat_map(|(file, own)| own.iter().map(move |(key, it)| (file, key, it)))
    }

    pub(super) fn insert(&mut self, file: Name, key: Name, tombstone: Tombstone) {
        self.by_object.insert(tombstone.object, (file.clone(), key.clone()));
        self.by_key.entry(file).or_default().insert(key, tombstone);
    }

    pub(crate) fn remove(&mut self, file: &Name, key: &Name) {
        let Some(own) = self.by_key.get_mut(file) else { return };
        own.remove(key).map(|it| self.by_object.remove(&it.object));
        if own.is_empty() {
            self.by_key.remove(file);
        }
    }

    pub(crate) fn take(&mut self, file: &Name) -> BTreeMap<Name, Tombstone> {
        let own = self.by_key.remove(file).unwrap_or_default();
        own.values().for_each(|it| _ = self.by_object.remove(&it.object));
        own
    }
}

pub(crate) fn has_any(rt: &Runtime) -> bool {
    rt.plugin::<Tombstones>().is_some_and(|all| !all.by_key.is_empty())
}

pub(crate) fn at<'a>(rt: &'a Runtime, file: &Name, key: &Name) -> Option<&'a Tombstone> {
    rt.plugin::<Tombstones>()?.of(file)?.get(key)
}

/// The file and key of an object that has a tombstone.
#[inline]
pub(crate) fn key_of<'a>(object: ObjectView<'a>) -> Option<&'a (Name, Name)> {
    object.rt().plugin::<Tombstones>()?.by_object.get(&object.handle())
}

/// The package's file, if it has one.
pub(crate) fn file_of(package: ObjectView<'_>) -> Option<&Name> {
    state(package.rt(), package.handle()).map(|state| &state.file_name)
}

/// Notes that the file has the object under this key.
pub(crate) fn note_key(rt: &mut Runtime, object: Obj, file: Name, key: Name) {
    let saved_in = file_of(rt.view(object).package()).unwrap_or(&file).clone();
    rt.plugin_mut::<Tombstones>().insert(file, key, Tombstone { object, saved_in, guard: None });
}

/// Notes that the object is about to be destroyed, by a call that tells no observer.
pub fn note_removal(rt: &mut Runtime, object: Obj) {
    let own = rt.view(object);
    let is_in_file = own.flags().contains(ObjectFlags::LOADED) && own.outer().is_some();
    if is_in_file && own.is_valid() && key_of(own).is_none() {
        let (header, key) = Identities::in_memory(rt).key_of(own);
        note_key(rt, object, header.file_name.clone(), key);
    }
}

/// As [`note_removal`], and keeps the soft references to it from leading to a later object with its name.
pub(crate) fn note_destruction(rt: &mut Runtime, object: Obj) {
    note_removal(rt, object);
    let own = rt.view(object);
    if key_of(own).is_some()
        && !own.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT)
        && LinkerView::has_soft_references(rt)
    {
        let stored = Identities::in_memory(rt).path_of(own);
        let moves = [(
            own.path(),
            if stored.contains('[') { stored.to_string() } else { format!("{stored}[0]") },
        )];
        LinkerView(rt).redirect_soft_references(&moves);
    }
}

/// Forgets the unsaved moves into a package that is about to be unloaded, and gives the packages whose files still have those objects.
pub(crate) fn forget_arrivals(rt: &mut Runtime, package: Obj) -> Vec<Obj> {
    let (own, ids) = (rt.view(package), Identities::in_memory(rt));
    let has_arrived = |it: &Tombstone| {
        Some(&it.saved_in) != file_of(own)
            && rt.valid_view(it.object).is_ok_and(|it| it.package() == own)
    };
    let (mut keys, mut moves, mut sources) = (Vec::new(), Vec::new(), Vec::new());
    for (file, key, it) in Tombstones::all(rt).filter(|it| has_arrived(it.2)) {
        keys.push((file.clone(), key.clone()));
        moves.push((rt.view(it.object).path(), saved_path(rt.view(it.object))));
        sources.extend(rt.find_package(&ids.by_file_name(&it.saved_in).name).map(Obj::erase));
    }
    LinkerView(rt).redirect_soft_references(&moves);
    keys.iter().for_each(|(file, key)| rt.plugin_mut::<Tombstones>().remove(file, key));
    sources
}

/// Notes that the object is about to be moved or renamed, by a call that tells no observer.
pub fn note_move(rt: &mut Runtime, object: Obj) {
    note_removal(rt, object);
    let own = rt.view(object);
    if let Some((file, key)) =
        key_of(own).filter(|_| own.flags().contains(ObjectFlags::PUBLIC)).cloned()
    {
        let guard = rt.root(object).ok();
        let own = rt.plugin_mut::<Tombstones>().by_key.entry(file).or_default();
        own.entry(key).and_modify(|tombstone| tombstone.guard = guard);
    }
}

/// Notes that an undo has revived these objects. If a save has come between, their files lack them.
pub fn note_revival(rt: &mut Runtime, objects: &[Obj]) {
    for &object in objects {
        if rt.view(object).and_outers().all(|part| key_of(part).is_none()) {
            let flags = rt.view(object).flags() - ObjectFlags::LOADED;
            LinkerView(rt).set_flags(object, flags);
        }
    }
}

/// Makes `new` the object that the file has where it had `old`, which has been destroyed.
pub fn note_successor(rt: &mut Runtime, old: Obj, new: Obj) {
    if let Some((file, key)) = rt.plugin_mut::<Tombstones>().by_object.remove(&old) {
        note_key(rt, new, file, key);
        let tree: Vec<_> = rt.descendants(new).chain([new]).collect();
        tree.into_iter().for_each(|part| LinkerView(rt).mark_loaded(part.slot()));
    }
}

/// Forgets what has happened to a package's objects, which are about to be unloaded or read again.
/// Those that have moved to other packages stay there, unless `is_reload`.
pub(crate) fn forget(rt: &mut Runtime, package: Obj, is_reload: bool) {
    let own = rt.view(package);
    let Some(file) = file_of(own).cloned() else { return };
    let stays =
        |it: &Tombstone| !is_reload && rt.valid_view(it.object).is_ok_and(|it| it.package() != own);
    let all = Tombstones::all(rt).filter(|it| it.2.saved_in == file && !stays(it.2));
    let all: Vec<_> = all.map(|(file, key, it)| (file.clone(), key.clone(), it.clone())).collect();
    let moved = all.iter().filter_map(|it| rt.valid_view(it.2.object).ok());
    let mut moves: Vec<_> = moved.map(|it| (it.path(), saved_path(it))).collect();
    moves.extend((!is_reload).then(|| (own.path(), file.to_string())));
    moves.retain(|(now, then)| now != then);
    LinkerView(rt).redirect_soft_references(&moves);
    let mut tombstones = std::mem::take(rt.plugin_mut::<Tombstones>());
    all.iter().for_each(|(file, key, _)| tombstones.remove(file, key));
    tombstones.recorded.retain(|&object, _| Heap(rt).is_accessible(object));
    *rt.plugin_mut() = tombstones;
    rt.on_rollback(|rt| {
        all.into_iter()
            .for_each(|(file, key, it)| rt.plugin_mut::<Tombstones>().insert(file, key, it))
    });
}
