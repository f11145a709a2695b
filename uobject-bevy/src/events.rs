//! Carries broadcasts and events from hooks to Bevy's observers.

use crate::Objects;
use bevy_app::App;
use bevy_ecs::prelude::*;
use std::sync::Arc;
use uobject::extension::Plugin;
use uobject::world::{Component as ActorComponent, InWorld};
use uobject::{IsA, Multicast, Obj, Runtime, Signature, UClass};

type Bind = Arc<dyn Fn(&mut Runtime, Obj) -> bool + Send + Sync>;
type Deliver = Box<dyn FnOnce(&mut World, Entity) + Send + Sync>;

#[derive(Default)]
struct Events {
    /// Each binds one delegate, and says whether the object has it.
    binds: Vec<Bind>,
    bound: foldhash::HashSet<Obj>,
    /// Each with the object that sent it, and that one's actor.
    waiting: Vec<(Option<[Obj; 2]>, Deliver)>,
}

impl Plugin for Events {}

/// Lets hooks and scripts' functions reach Bevy.
pub trait RuntimeEvents {
    /// Has Bevy trigger `event` at the end of this frame's tick.
    fn trigger<E: Event>(&mut self, event: E)
    where
        for<'a> E::Trigger<'a>: Default;
}

impl RuntimeEvents for Runtime {
    fn trigger<E: Event>(&mut self, event: E)
    where
        for<'a> E::Trigger<'a>: Default,
    {
        self.plugin_mut::<Events>().waiting.push((None, Box::new(|world, _| world.trigger(event))));
    }
}

/// Turns delegates into Bevy's events.
pub trait AppDelegates {
    /// Triggers an event for each broadcast of a delegate of the class `T`. `make` gets the sender's entity, or else its
    /// actor's, and the arguments as a tuple.
    ///
    /// # Panics
    ///
    /// If the `UObjectPlugin` has not been added.
    fn forward_delegate<
        T: UClass + IsA<InWorld>,
        S: Signature<Output = (), Arguments: Send + Sync>,
        E: Event,
    >(
        &mut self,
        delegate: fn(&mut T) -> &mut Multicast<S>,
        make: fn(Entity, S::Arguments) -> E,
    ) -> &mut Self
    where
        for<'a> E::Trigger<'a>: Default;
}

impl AppDelegates for App {
    fn forward_delegate<
        T: UClass + IsA<InWorld>,
        S: Signature<Output = (), Arguments: Send + Sync>,
        E: Event,
    >(
        &mut self,
        delegate: fn(&mut T) -> &mut Multicast<S>,
        make: fn(Entity, S::Arguments) -> E,
    ) -> &mut Self
    where
        for<'a> E::Trigger<'a>: Default,
    {
        let bind = move |rt: &mut Runtime, object: Obj| {
            let Some(own) = rt.cast::<T>(object) else { return false };
            let actor =
                rt.cast::<ActorComponent>(object).map_or(object, |it| rt[it].actor().erase());
            delegate(&mut rt[own]).bind_tuple(move |rt, arguments| {
                let deliver =
                    move |world: &mut World, entity| world.trigger(make(entity, arguments));
                rt.plugin_mut::<Events>().waiting.push((Some([object, actor]), Box::new(deliver)));
            });
            true
        };
        let mut objects =
            self.world_mut().get_resource_mut::<Objects>().expect("add the `UObjectPlugin` first");
        let present: Vec<_> = objects
            .iter::<T>()
            .map(|it| it.0)
            .filter(|&it| crate::query::world_of(&objects, it.erase()).flatten().is_some())
            .collect();
        for object in present {
            bind(&mut objects, object.erase());
            objects.plugin_mut::<Events>().bound.insert(object.erase());
        }
        objects.plugin_mut::<Events>().binds.push(Arc::new(bind));
        self
    }
}

pub(crate) fn bind_delegates(rt: &mut Runtime, object: Obj) {
    let Some(events) = rt.plugin::<Events>().filter(|it| !it.bound.contains(&object)) else {
        return;
    };
    if events.binds.clone().iter().filter(|bind| bind(rt, object)).count() == 0 {
        return;
    }
    let mut bound = std::mem::take(&mut rt.plugin_mut::<Events>().bound);
    // Tidying only before the set grows keeps this cheap. A destroyed object counts while an undo can bring it back.
    if bound.len() == bound.capacity() {
        bound.retain(|&it| rt.get(it).is_some());
        bound.reserve(bound.len());
    }
    bound.insert(object);
    rt.plugin_mut::<Events>().bound = bound;
}

pub(crate) fn deliver(objects: &mut Objects, leaving: &[(Obj, Entity)], commands: &mut Commands) {
    let waiting = std::mem::take(&mut objects.plugin_mut::<Events>().waiting);
    let leaving: foldhash::HashMap<_, _> =
        leaving.iter().copied().filter(|_| !waiting.is_empty()).collect();
    for (senders, deliver) in waiting {
        let entity = senders
            .into_iter()
            .flatten()
            .find_map(|it| objects.entity_of(it).or(leaving.get(&it).copied()));
        commands.queue(move |world: &mut World| match entity {
            Some(entity) => deliver(world, entity),
            // The sender came and went within a frame, or there is none.
            None => {
                let stand_in = world.spawn_empty().id();
                deliver(world, stand_in);
                _ = world.try_despawn(stand_in);
            }
        });
    }
}
