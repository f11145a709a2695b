//! The objects in a package's file that the program has since destroyed or moved. Without this
//! record, the next save or restore would bring them back.

use std::collections::BTreeMap;
use uobject_core::extension::{ObjectView, Observer, Plugin};
use uobject_core::views::LinkerView;
use uobject_core::{Name, Obj, ObjectFlags, Root, Runtime};

#[derive(Clone)]
pub(crate) struct Tombstone {
    /// The object, if it lives on under another path.
    pub(crate) moved: Option<Obj>,
    /// No file has a moved object under its new path yet, so it must last until one does.
    _guard: Option<Root>,
}

/// By the package's name, which outlasts a collected package, and then by the path in its file.
#[derive(Clone, Default)]
pub(crate) struct Tombstones(pub(crate) BTreeMap<Name, BTreeMap<Name, Tombstone>>);

impl Plugin for Tombstones {
    fn install(rt: &mut Runtime) {
        rt.add_observer(Self::default());
    }
}

impl Observer for Tombstones {
    fn before_removal(&self, rt: &mut Runtime, object: Obj) {
        note_removal(rt, object);
    }

    fn before_move(&self, rt: &mut Runtime, object: Obj, _: Option<Obj>, name: &Name) {
        note_move(rt, object, name);
    }

    fn before_clearing_flags(&self, rt: &mut Runtime, object: Obj, flags: ObjectFlags) {
        if flags.intersects(ObjectFlags::PUBLIC | ObjectFlags::STANDALONE) {
            note_removal(rt, object);
        }
    }
}

/// The package's tombstones, by their paths.
pub(crate) fn of(package: ObjectView<'_>) -> Option<&BTreeMap<Name, Tombstone>> {
    package.rt().plugin::<Tombstones>()?.0.get(&package.name().to_name())
}

pub(crate) fn forget(rt: &mut Runtime, package: &Name) {
    rt.plugin_mut::<Tombstones>().0.remove(package);
}

fn note(rt: &mut Runtime, object: Obj, moved: Option<Obj>) {
    let own = rt.view(object);
    if own.flags().contains(ObjectFlags::LOADED) && own.is_valid() {
        let (package, path) = (own.package().name().to_name(), own.path());
        let public = moved.filter(|_| own.flags().contains(ObjectFlags::PUBLIC));
        let tombstone = Tombstone { moved, _guard: public.and_then(|moved| rt.root(moved).ok()) };
        rt.plugin_mut::<Tombstones>().0.entry(package).or_default().insert(path.into(), tombstone);
    }
}

/// Notes that the object is about to be destroyed, by a call that tells no observer.
pub fn note_removal(rt: &mut Runtime, object: Obj) {
    note(rt, object, None);
}

fn clear_loaded(rt: &mut Runtime, object: Obj) {
    let flags = rt.view(object).flags() - ObjectFlags::LOADED;
    LinkerView(rt).set_flags(object, flags);
}

/// Notes that the object is about to be moved or renamed, by a call that tells no observer.
pub fn note_move(rt: &mut Runtime, object: Obj, name: &Name) {
    if rt.view(object).outer().is_none() {
        let (old, all) = (rt.view(object).name().to_name(), &mut rt.plugin_mut::<Tombstones>().0);
        let rebase = |path: Name| {
            path.strip_prefix(&*old).map_or(path.clone(), |rest| format!("{name}{rest}").into())
        };
        if let Some(own) = all.remove(&old) {
            all.insert(
                name.clone(),
                own.into_iter().map(|(path, it)| (rebase(path), it)).collect(),
            );
        }
    } else if rt.view(object).flags().contains(ObjectFlags::LOADED) {
        note(rt, object, Some(object));
        let tree: Vec<_> = rt.descendants(object).chain([object]).collect();
        tree.into_iter().for_each(|moved| clear_loaded(rt, moved));
    }
}

/// Notes that an undo has revived these objects. If a save has come between, their files lack them.
pub fn note_revival(rt: &mut Runtime, objects: &[Obj]) {
    let mut in_file = foldhash::HashSet::default();
    for &object in objects {
        let (package, path) = (rt.view(object).package().path(), rt.view(object).path());
        let own = rt.plugin_mut::<Tombstones>().0.get_mut(&Name::from(package));
        in_file.extend(own.and_then(|own| own.remove(&Name::from(path))).map(|_| object));
    }
    rt.plugin_mut::<Tombstones>().0.retain(|_, own| !own.is_empty());
    for &object in objects {
        if !rt.view(object).and_outers().any(|part| in_file.contains(&part.handle())) {
            clear_loaded(rt, object);
        }
    }
}
