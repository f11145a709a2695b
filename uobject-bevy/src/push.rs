//! Brings the entities up to date with the objects that have changed.

use crate::bundles::Bundles;
use crate::{ObjectLink, Objects, events};
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use bevy_transform::components::Transform;
use uobject::extension::{ObjectEvent, Watcher};
use uobject::world::{Actor, RuntimeWorlds, SceneComponent};
use uobject::{Obj, Runtime};
use uobject_world::support::drawn_link;

#[derive(Default)]
pub(crate) struct Following {
    watcher: Option<Watcher>,
    /// Those whose parents have no entity. They stand at their place in the world, which no write announces.
    orphans: Vec<Obj>,
}

fn to_bevy(transform: uobject::world::Transform) -> Transform {
    let mut converted = Transform::from_translation(transform.translation.to_array().into());
    converted.scale = transform.scale.to_array().into();
    [converted.rotation.x, converted.rotation.y, converted.rotation.z, converted.rotation.w] =
        transform.rotation.to_array();
    converted
}

fn needs_entity(objects: &Objects, object: Obj) -> bool {
    let actor = |rt: &Runtime| match rt.cast::<SceneComponent>(object) {
        Some(component) => rt[component].is_registered().then(|| rt[component].actor()),
        None => rt.cast::<Actor>(object),
    };
    objects.is_valid(object)
        && actor(objects)
            .and_then(|it| objects.get(it)?.world())
            .is_some_and(|it| objects.shown.contains(&it))
}

/// The transform and the parent that the object's entity should have.
fn placement(
    objects: &Objects,
    object: Obj,
    orphans: &mut Vec<Obj>,
) -> uobject::Result<(Transform, Option<Entity>)> {
    let (transform, parent) = drawn_link(objects, object)?;
    let entity = parent.and_then(|it| objects.entity_of(it));
    if parent.is_none() || entity.is_some() {
        return Ok((to_bevy(transform), entity));
    }
    orphans.push(object);
    Ok((to_bevy(objects.drawn_transform(object.retype::<Actor>())?), None))
}

#[derive(SystemParam)]
pub(crate) struct Entities<'w, 's> {
    linked: Query<'w, 's, (&'static mut Transform, &'static mut ObjectLink)>,
    children: Query<'w, 's, &'static Children>,
    commands: Commands<'w, 's>,
}

impl Entities<'_, '_> {
    fn place(
        &mut self,
        entity: Entity,
        object: Obj,
        (transform, parent): (Transform, Option<Entity>),
    ) {
        let old_parent = match self.linked.get_mut(entity) {
            Ok((mut own, mut link)) => {
                // A move that a system has made since the pull waits for the next one.
                if transform != link.transform || parent != link.parent {
                    own.set_if_neq(transform);
                    link.transform = transform;
                }
                std::mem::replace(&mut link.parent, parent)
            }
            Err(_) => {
                self.commands
                    .entity(entity)
                    .try_insert((transform, ObjectLink { object, transform, parent }));
                None
            }
        };
        match parent {
            _ if parent == old_parent => {}
            Some(parent) => _ = self.commands.entity(entity).try_insert(ChildOf(parent)),
            None => _ = self.commands.entity(entity).try_remove::<ChildOf>(),
        }
    }

    /// Keeps the objects that are attached to an entity from being despawned with it.
    fn release_children(&mut self, entity: Entity, released: &mut Vec<Obj>) {
        for &child in self.children.get(entity).into_iter().flatten() {
            if let Ok((_, mut link)) = self.linked.get_mut(child) {
                link.parent = None;
                released.push(link.object);
                self.commands.entity(child).try_remove::<ChildOf>();
            }
        }
    }
}

pub(crate) fn push(
    mut objects: ResMut<Objects>,
    mut following: Local<Following>,
    (mut bundles, mut changes): (ResMut<Bundles>, ResMut<crate::pull::EntityChanges>),
    mut entities: Entities,
) -> Result {
    let (objects, following) = (&mut *objects, &mut *following);
    let (shown, mut changed) = (objects.worlds_to_show(), std::mem::take(&mut following.orphans));
    changed.sort_unstable();
    changed.dedup();
    changed.append(&mut changes.refused);
    if shown != objects.shown || bundles.take_is_new() {
        (objects.shown, following.watcher) = (shown, None);
        changed.extend(objects.entities.keys());
    }
    let watcher = following.watcher.get_or_insert_with(|| objects.rt.watch());
    changed.extend(watcher.poll(&mut objects.rt)?.into_iter().filter_map(|event| match event {
        ObjectEvent::Created(object)
        | ObjectEvent::Changed(object)
        | ObjectEvent::Destroyed(object) => Some(object),
        _ => None,
    }));

    // All entities exist before any is placed, since a parent may come after its child.
    let (mut next, mut staying, mut leaving) = (0, Vec::with_capacity(changed.len()), Vec::new());
    while let Some(&object) = changed.get(next) {
        next += 1;
        match (needs_entity(objects, object), objects.entity_of(object)) {
            (false, None) => continue,
            (true, Some(entity)) => {
                staying.push((object, entity));
                continue;
            }
            (true, None) => {
                let entity = entities.commands.spawn_empty().id();
                objects.entities.insert(object, entity);
                staying.push((object, entity));
            }
            (false, Some(entity)) => {
                objects.entities.remove(&object);
                entities.release_children(entity, &mut changed);
                leaving.push((object, entity));
            }
        }
        let components =
            objects.get(object.retype::<Actor>()).into_iter().flat_map(Actor::components);
        changed.extend(components.map(|it| it.erase()));
    }
    for (object, entity) in staying {
        match placement(objects, object, &mut following.orphans) {
            Ok(placement) => entities.place(entity, object, placement),
            Err(error) => uobject_core::warn!("{error}"),
        }
        bundles.update(objects, object, entity, &mut entities.commands);
    }
    // An event of an object's last frame still finds its entity.
    events::deliver(objects, &leaving, &mut entities.commands);
    for (_, entity) in leaving {
        bundles.forget(entity);
        entities.commands.entity(entity).try_despawn();
    }
    Ok(())
}
