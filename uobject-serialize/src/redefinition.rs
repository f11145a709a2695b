//! Keeps the overrides that a redefinition has no place for, as a load keeps a file's, and places
//! both kinds once a redefinition has.

use crate::codec::{Codecs, NOT_SAVED};
use crate::format::unsuffixed;
use crate::kept::{Kept, Origin, Unknown, UnknownObject};
use std::sync::Arc;
use uobject_core::extension::{Observer, Plugin};
use uobject_core::reflect::{Assignment, Field};
use uobject_core::{Lifecycle, Obj, PropertyFlags, Result, Runtime, This, Value, umethods};

#[derive(Default)]
struct Keeper;

impl Plugin for Keeper {
    fn install(rt: &mut Runtime) {
        rt.add_observer(Self);
    }
}

/// Every runtime builds this class's default object, and so gets this crate's observers.
#[umethods]
impl Lifecycle for UnknownObject {
    fn post_init_properties(mut this: This<Self>) -> Result<()> {
        this.rt_mut().plugin_mut::<Keeper>();
        this.rt_mut().plugin_mut::<crate::identity::tombstones::Tombstones>();
        Ok(())
    }
}

fn change(rt: &mut Runtime, object: Obj, values: Vec<Unknown>) {
    let old = std::mem::replace(&mut Kept::of_mut(rt, object).values, values);
    rt.on_rollback(move |rt| Kept::of_mut(rt, object).values = old);
}

impl Observer for Keeper {
    fn keep_value(&self, rt: &mut Runtime, object: Obj, field: &Field, value: &Value) -> bool {
        let (own, mut codecs) = (rt.view(object), Codecs::default());
        let codec = codecs.of(field.ty());
        let (ty, schema) = (codecs[codec].stored_as.clone(), Arc::new(codecs.schema));
        let placed = own.class().find_property(field.name()).map(|it| own.value(it).to_value());
        let unknown = |is_from_save_game| Unknown {
            name: field.name().clone(),
            value: value.clone(),
            placed: placed.clone(),
            origin: Origin { ty: ty.clone(), schema: schema.clone(), is_from_save_game }.into(),
        };
        let is_saved = !field.flags().intersects(NOT_SAVED);
        let mut values = Kept::of(own).map_or(Vec::new(), |it| it.values.clone());
        values.extend(is_saved.then(|| unknown(false)));
        values.extend(field.flags().contains(PropertyFlags::SAVE_GAME).then(|| unknown(true)));
        change(rt, object, values);
        is_saved
    }

    fn place_kept_values(&self, rt: &mut Runtime, object: Obj) {
        let Some(mut values) = Kept::of(rt.view(object)).map(|it| it.values.clone()) else {
            return;
        };
        let (count, overrides) =
            (values.len(), rt.view(object).overrides(rt.view(object).class().plan().all()));
        // What the player has done comes last, and so counts.
        values.sort_by_key(|it| it.origin.is_from_save_game);
        values.retain(|Unknown { name, value, .. }| {
            let own = rt.view(object);
            let Some(property) = own.class().find_property(unsuffixed(name)) else { return true };
            let (old, mut problems) = (own.value(property).to_owned(), Vec::new());
            let mut new = old.clone();
            if Assignment::lenient(rt, &mut problems).assign(new.as_mut(), value).is_err()
                || !problems.is_empty()
            {
                return true;
            }
            // An override that it has been given since is newer.
            if !own.class().plan().leaves_of(property, &[]).any(|leaf| overrides.contains(leaf)) {
                rt.view_mut(object).value(property).copy_from(new.as_ref());
            }
            false
        });
        if values.len() < count {
            change(rt, object, values);
        }
    }
}
