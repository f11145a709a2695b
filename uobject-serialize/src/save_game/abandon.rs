//! Takes back what the running game has done to objects that stay in memory through a load.

use super::changes::{has_changed, with_state};
use super::{LoadId, Spared, is_spared, load_of, remove};
use crate::format::{plain, split_key};
use crate::identity::Identities;
use crate::identity::tombstones::Tombstones;
use crate::kept::Kept;
use crate::load::{self, relocate};
use crate::save::is_provided;
use std::collections::BTreeMap;
use uobject_core::extension::{ObjectName, ObjectView};
use uobject_core::views::{Bitmap, Heap, LinkerView, NewName};
use uobject_core::{Name, Obj, ObjectFlags, PropertyFlags, Result, Runtime};

fn is_part(object: ObjectView<'_>) -> bool {
    object.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT) || object.is_instanced_subobject()
}

/// The tombstones of the wanted packages whose objects are gone from their places, outers first.
fn displaced(rt: &Runtime, is_wanted: &dyn Fn(Obj) -> bool) -> Vec<(Name, Name, Obj, Obj)> {
    let ids = Identities::in_memory(rt);
    let all = Tombstones::all(rt).filter(|it| it.2.has_changed(rt)).filter_map(
        |(file, key, tombstone)| {
            let package = rt.find_package(&ids.by_file_name(&tombstone.saved_in).name)?.erase();
            is_wanted(package).then(|| (file.clone(), key.clone(), tombstone.object, package))
        },
    );
    all.collect()
}

/// The object that has the place of a key's outer.
fn outer_at(rt: &Runtime, file: &Name, key: &str) -> Option<Obj> {
    let ids = Identities::in_memory(rt);
    rt.find_object(&ids.follow_key(ids.by_file_name(file), split_key(key).0)?)
}

/// Gives placed objects the outers and names that their files have, and frees the names of destroyed ones.
pub(crate) fn move_back(rt: &mut Runtime, is_wanted: &dyn Fn(Obj) -> bool) {
    let mut displaced = displaced(rt, is_wanted);
    // A part has followed its template, and was not moved by the game.
    displaced.retain(|it| !rt.valid_view(it.2).is_ok_and(|it| is_part(it) || it.is_built_in()));
    for (file, key, object, _) in displaced {
        let Some(outer) = outer_at(rt, &file, &key) else {
            // Its outer comes back from the file, with another like it.
            remove(rt, object);
            continue;
        };
        let name = Name::new(&plain(split_key(&key).1));
        let namesake = rt.view(outer).find_inner(ObjectName::Given(&name)).map(ObjectView::handle);
        if let Some(namesake) = namesake.filter(|&it| it != object) {
            relocate(rt, namesake, outer, NewName::Generated);
        }
        if rt.is_valid(object) {
            relocate(rt, object, outer, NewName::Given(name));
            rt.plugin_mut::<Tombstones>().remove(&file, &key);
        }
    }
}

/// Gives a spawned object the `save_game` values that it would be constructed with.
pub(crate) fn reset_state(rt: &mut Runtime, object: Obj) {
    for property in 0..rt.view(object).class().properties().len() {
        let own = rt.view(object);
        let is_state =
            own.class().properties()[property].flags().contains(PropertyFlags::SAVE_GAME);
        if let Some(value) = is_state.then(|| own.inherited(property)).flatten() {
            rt.view_mut(object).write(property, value.as_ref());
        }
    }
}

/// Brings back the placed objects that were destroyed, and the packages' values of those that have changed.
pub(super) fn read_again(rt: &mut Runtime, spared: &Spared) -> Result<()> {
    let mut packages = BTreeMap::<Obj, (bool, Vec<Obj>)>::new();
    for (file, key, object, package) in displaced(rt, &|it| !spared.contains(&it)) {
        if !rt.valid_view(object).is_ok_and(is_part) {
            rt.plugin_mut::<Tombstones>().remove(&file, &key);
            packages.entry(package).or_default().0 = true;
        }
    }
    for object in with_state(rt) {
        let is_placed =
            rt.valid_view(object).is_ok_and(|it| is_provided(it) && !is_spared(it, spared));
        if is_placed && has_changed(rt, object) {
            packages.entry(rt.view(object).package().handle()).or_default().1.push(object);
        }
    }
    for (package, (has_removals, mut objects)) in packages {
        if has_removals {
            // Any of them may have referred to one that was destroyed.
            let members = load::top_level_objects(rt.view(package))
                .flat_map(|it| it.descendants().chain([it]));
            let members = members
                .filter(|&it| is_provided(it) && !it.is_template() && !is_spared(it, spared));
            objects = members.map(ObjectView::handle).collect();
        }
        refill(rt, package, &objects, has_removals)?;
    }
    Ok(())
}

/// Reads the objects' `save_game` values again, and their references to the objects that come back.
fn refill(rt: &mut Runtime, package: Obj, objects: &[Obj], has_removals: bool) -> Result<()> {
    let (existed, mut others) = (Heap(rt).occupied().clone(), Vec::new());
    let mut keep: Bitmap = existed.clone();
    for &object in objects {
        keep.remove(object.slot());
        LinkerView(rt).keep_for_rollback(object);
        rt.on_rollback(move |rt| super::mark_changed(rt, [object]));
        if Kept::of(rt.view(object)).is_some() {
            Kept::of_mut(rt, object).values.clear();
        }
        for property in 0..rt.view(object).class().properties().len() {
            let (own, flags) =
                (rt.view(object), rt.view(object).class().properties()[property].flags());
            let is_state = flags.contains(PropertyFlags::SAVE_GAME);
            let may_refer = has_removals
                && !flags.intersects(crate::codec::NOT_SAVED)
                && own.value(property).ty().holds_handles();
            others.extend((!is_state).then(|| (object, property, own.value(property).to_owned())));
            if (is_state || may_refer) && own.source_of(property).is_some() {
                LinkerView(rt).inherit(object, property)?;
            }
        }
    }
    load::refill(rt, package, keep)?;
    for (object, property, value) in
        others.into_iter().filter(|it| rt.is_valid(it.0)).collect::<Vec<_>>()
    {
        let read = rt.view(object).value(property);
        if !read.any_handle(PropertyFlags::empty(), |edge| !existed.contains(edge.target.slot())) {
            rt.view_mut(object).value(property).copy_from(value.as_ref());
        }
    }
    Ok(())
}

/// The objects with state that no package provides.
pub(super) fn spawned(rt: &Runtime, spared: &Spared) -> Vec<Obj> {
    let mut all = with_state(rt);
    all.retain(|&it| !is_provided(rt.view(it)) && !is_spared(rt.view(it), spared));
    all
}

/// Destroys the objects that the loaded game does not have. The part of one that it has starts anew.
pub(super) fn remove_spawned(rt: &mut Runtime, objects: Vec<Obj>, load: LoadId) {
    for object in objects {
        let Ok(own) = rt.valid_view(object) else { continue };
        let whole = own.and_outers().find(|&it| !is_part(it)).unwrap_or(own);
        match is_provided(whole) || load_of(rt, whole.handle()) == Some(load) {
            true => reset_state(rt, object),
            false => remove(rt, whole.handle()),
        }
    }
}
