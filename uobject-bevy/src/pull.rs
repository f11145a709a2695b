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

/// Writes only the parts that have changed, since a client's entity is drawn a little away from its actor.
fn set_transform(objects: &mut Objects, link: &ObjectLink, new: Transform) -> uobject::Result<()> {
    let change = |own: &mut uobject::world::Transform| {
        if new.translation != link.transform.translation {
            own.translation = new.translation.to_array().into();
        }
        if new.rotation != link.transform.rotation {
            own.rotation = Quat::from_array(new.rotation.to_array());
        }
        if new.scale != link.transform.scale {
            own.scale = new.scale.to_array().into();
        }
    };
    let actor = link.object.retype::<Actor>();
    let parent = objects.attach_parent(actor).map(|it| objects.entity_of(it));
    match (parent, objects.cast::<SceneComponent>(link.object)) {
        // The game has given the object another parent, to which the entity's move is not relative.
        _ if parent.flatten() != link.parent => {}
        (Some(None), _) => {
            let mut in_world = objects.world_transform(actor)?;
            change(&mut in_world);
            objects.set_world_transform(actor, in_world)?;
        }
        (_, Some(component)) => change(&mut objects[component].transform),
        (_, None) => change(&mut objects[actor].transform),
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
        let (child, new) = (link.object, child_of.map(ChildOf::parent));
        if new == link.parent || !objects.is_valid(child) {
            continue;
        }
        match new.map(|it| linked.get(it).map(|parent| parent.0.object)).transpose() {
            Ok(parent) => {
                note(child, objects.detach(child.retype::<Actor>(), Keep::Relative));
                to_attach.extend(parent.map(|it| (child, it)));
            }
            Err(_) => {
                let name = objects.view(child);
                note(
                    child,
                    Err(uobject_core::error!(
                        InvalidOperation,
                        "`{name}` can be a child only of an actor's or a scene component's entity"
                    )),
                );
            }
        }
        linked.get_mut(entity).expect("it was just found").0.parent = new;
    }
    for (child, parent) in to_attach {
        note(
            child,
            objects.attach(child.retype::<Actor>(), parent.retype::<Actor>(), Keep::Relative),
        );
    }

    queries.p0().iter_mut().for_each(|(&transform, mut link)| {
        if link.transform != transform && objects.is_valid(link.object) {
            note(link.object, set_transform(objects, &link, transform));
            link.transform = transform;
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
