//! Gives objects the changes that systems have made to their entities.

use crate::bundles::Bundles;
use crate::{ObjectLink, Objects};
use bevy_ecs::prelude::*;
use bevy_transform::components::Transform;
use uobject::glam::Quat;
use uobject::world::{Actor, Keep, RuntimeWorlds, SceneComponent};
use uobject::{Obj, Runtime};

#[derive(Resource, Default)]
pub(crate) struct EntityChanges {
    despawned: Vec<(Obj, Entity)>,
    reparented: Vec<Entity>,
    /// Those whose entities go back to what the object says.
    pub(crate) refused: Vec<Obj>,
}

pub(crate) fn note_despawn(
    event: On<Remove, ObjectLink>,
    links: Query<&ObjectLink>,
    mut changes: ResMut<EntityChanges>,
) {
    changes.despawned.extend(links.get(event.entity).map(|link| (link.object, event.entity)));
}

pub(crate) fn note_new_parent(
    event: On<Insert, ChildOf>,
    links: Query<&ObjectLink>,
    mut changes: ResMut<EntityChanges>,
) {
    changes.reparented.extend(links.contains(event.entity).then_some(event.entity));
}

pub(crate) fn note_lost_parent(
    event: On<Remove, ChildOf>,
    links: Query<&ObjectLink>,
    mut changes: ResMut<EntityChanges>,
) {
    changes.reparented.extend(links.contains(event.entity).then_some(event.entity));
}

fn destroy(rt: &mut Runtime, object: Obj) -> uobject::Result<()> {
    match rt.cast::<SceneComponent>(object) {
        _ if !rt.is_valid(object) => Ok(()),
        Some(component) => rt.destroy_component(component),
        None => rt.destroy_actor(object.retype::<Actor>()),
    }
}

fn set_transform(rt: &mut Runtime, link: &ObjectLink) -> uobject::Result<()> {
    let transform = uobject::world::Transform {
        translation: link.transform.translation.to_array().into(),
        rotation: Quat::from_array(link.transform.rotation.to_array()),
        scale: link.transform.scale.to_array().into(),
    };
    let actor = link.object.retype::<Actor>();
    match rt.cast::<SceneComponent>(link.object) {
        _ if link.parent.is_none() => rt.set_world_transform(actor, transform)?,
        Some(component) => rt[component].transform = transform,
        None => rt[actor].transform = transform,
    }
    Ok(())
}

type Moved<'w, 's> =
    Query<'w, 's, (&'static Transform, &'static mut ObjectLink), Changed<Transform>>;
type Linked<'w, 's> = Query<'w, 's, (&'static mut ObjectLink, Option<&'static ChildOf>)>;

pub(crate) fn pull(
    mut objects: ResMut<Objects>,
    (mut changes, mut bundles): (ResMut<EntityChanges>, ResMut<Bundles>),
    mut queries: ParamSet<(Moved, Linked)>,
) {
    let (EntityChanges { despawned, reparented, refused }, objects) =
        (&mut *changes, &mut *objects);
    let mut note = |object, result: uobject::Result<()>| {
        if let Err(error) = result {
            uobject_core::warn!("a change to an entity is taken back: {error}");
            refused.push(object);
        }
    };

    // Detaching all first lets a parent and its child trade places.
    let (mut linked, mut to_attach) = (queries.p1(), Vec::new());
    for entity in reparented.drain(..) {
        let Ok((link, child_of)) = linked.get(entity) else { continue };
        // An entity of the game's own is no parent that an object can have.
        let parent =
            child_of.and_then(|it| Some((it.parent(), linked.get(it.parent()).ok()?.0.object)));
        if parent.map(|it| it.0) != link.parent && objects.is_valid(link.object) {
            let child = link.object;
            note(child, objects.detach(child.retype::<Actor>(), Keep::Relative));
            to_attach.extend(parent.map(|it| (child, it.1)));
            linked.get_mut(entity).expect("it was just found").0.parent = parent.map(|it| it.0);
        }
    }
    for (child, parent) in to_attach {
        note(
            child,
            objects.attach(child.retype::<Actor>(), parent.retype::<Actor>(), Keep::Relative),
        );
    }

    queries.p0().iter_mut().for_each(|(&transform, mut link)| {
        if link.transform != transform && objects.is_valid(link.object) {
            link.transform = transform;
            note(link.object, set_transform(objects, &link));
        }
    });

    // The entities that the plugin has despawned are no longer listed.
    for (object, entity) in despawned.drain(..) {
        if objects.entity_of(object) == Some(entity) {
            objects.entities.remove(&object);
            bundles.forget(entity);
            note(object, destroy(objects, object));
        }
    }
}
