//! System parameters that find objects by class.

use crate::{ObjectLink, Objects};
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use std::marker::PhantomData;
use uobject::world::{Actor, Component as ActorComponent, RuntimeWorlds, World as ObjectWorld};
use uobject::{Obj, Runtime, UClass};

/// For an actor or a component, the world that it is in, if any.
pub(crate) fn world_of(rt: &Runtime, object: Obj) -> Option<Option<Obj<ObjectWorld>>> {
    match rt.cast::<ActorComponent>(object) {
        Some(component) => Some(rt.world_of(component).ok()),
        None => rt.cast::<Actor>(object).map(|actor| rt[actor].world()),
    }
}

fn in_game<T: UClass>(objects: &Objects) -> impl Iterator<Item = (Obj<T>, &T)> {
    let shown = objects.worlds_to_show();
    objects.iter::<T>().filter(move |it| {
        world_of(objects, it.0.erase())
            .is_none_or(|world| world.is_some_and(|it| shown.contains(&it)))
    })
}

fn object_of<T: UClass>(
    rt: &Runtime,
    links: &Query<&ObjectLink>,
    entity: Entity,
) -> Option<Obj<T>> {
    rt.cast::<T>(links.get(entity).ok()?.object).filter(|&it| rt.is_valid(it))
}

/// Reads the objects of the class `T` and its subclasses. Systems that only read objects run in parallel.
///
/// It leaves out the actors and components that are in no world with entities, such as those of prefabs.
#[derive(SystemParam)]
pub struct ObjectQuery<'w, 's, T: UClass> {
    objects: Res<'w, Objects>,
    links: Query<'w, 's, &'static ObjectLink>,
    class: PhantomData<T>,
}

impl<T: UClass> ObjectQuery<'_, '_, T> {
    /// Each object with its handle.
    pub fn iter(&self) -> impl Iterator<Item = (Obj<T>, &T)> {
        in_game(&self.objects)
    }

    /// The object of an entity, if it is a `T`.
    pub fn get(&self, entity: Entity) -> Option<&T> {
        object_of(&self.objects, &self.links, entity).map(|it| &self.objects[it])
    }

    /// The runtime, to follow references and to find entities.
    pub fn objects(&self) -> &Objects {
        &self.objects
    }
}

/// As [`ObjectQuery`], to write. A system can have only one, and reaches other classes through [`objects_mut`](Self::objects_mut).
#[derive(SystemParam)]
pub struct ObjectQueryMut<'w, 's, T: UClass> {
    objects: ResMut<'w, Objects>,
    links: Query<'w, 's, &'static ObjectLink>,
    class: PhantomData<T>,
}

impl<T: UClass> ObjectQueryMut<'_, '_, T> {
    /// Each object with its handle, to read.
    pub fn iter(&self) -> impl Iterator<Item = (Obj<T>, &T)> {
        in_game(&self.objects)
    }

    /// Lends each object in turn. All of them then count as changed.
    pub fn for_each_mut(&mut self, mut visit: impl FnMut(Obj<T>, &mut T)) {
        for object in Vec::from_iter(self.iter().map(|it| it.0)) {
            visit(object, &mut self.objects[object]);
        }
    }

    /// The object of an entity, if it is a `T`.
    pub fn get_mut(&mut self, entity: Entity) -> Option<&mut T> {
        object_of(&self.objects, &self.links, entity).map(|it| &mut self.objects[it])
    }

    /// The runtime.
    pub fn objects_mut(&mut self) -> &mut Objects {
        &mut self.objects
    }
}
