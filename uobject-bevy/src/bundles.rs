//! The Bevy components that each class's entities get.

use bevy_app::App;
use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use bevy_transform::components::Transform;
use once_cell::sync::OnceCell;
use std::sync::Arc;
use uobject::world::Spatial;
use uobject::{ClassId, IsA, Obj, Runtime, UClass};

/// Says which components the entities of a class get. Where two bundles have the same component, the subclass's wins.
pub trait AppBundles {
    /// Gives each entity of the class `T` or a subclass a clone of one bundle, which is made when it is first needed.
    fn class_bundle<T: UClass + IsA<Spatial>, B: Bundle + Clone>(
        &mut self,
        make: impl Fn(&mut World) -> B + Send + Sync + 'static,
    ) -> &mut Self;

    /// Gives each entity of the class `T` or a subclass a bundle that depends on its properties.
    /// `make` runs for each new entity, and again whenever `key` gives another value.
    fn class_bundle_by<
        T: UClass + IsA<Spatial>,
        K: Clone + PartialEq + Send + Sync + 'static,
        B: Bundle,
    >(
        &mut self,
        key: impl Fn(&T) -> K + Send + Sync + 'static,
        make: impl Fn(K, &mut World) -> B + Send + Sync + 'static,
    ) -> &mut Self;
}

impl AppBundles for App {
    fn class_bundle<T: UClass + IsA<Spatial>, B: Bundle + Clone>(
        &mut self,
        make: impl Fn(&mut World) -> B + Send + Sync + 'static,
    ) -> &mut Self {
        let made = OnceCell::new();
        self.class_bundle_by(|_: &T| (), move |(), world| made.get_or_init(|| make(world)).clone())
    }

    fn class_bundle_by<
        T: UClass + IsA<Spatial>,
        K: Clone + PartialEq + Send + Sync + 'static,
        B: Bundle,
    >(
        &mut self,
        key: impl Fn(&T) -> K + Send + Sync + 'static,
        make: impl Fn(K, &mut World) -> B + Send + Sync + 'static,
    ) -> &mut Self {
        let insert = move |key, mut entity: EntityWorldMut| {
            let bundle = entity.world_scope(|world| make(key, world));
            // The object says where its entity is, whatever the bundle holds.
            let place = entity.get::<Transform>().copied().unwrap_or_default();
            entity.insert(bundle).insert(place);
        };
        let mut bundles = self.world_mut().get_resource_or_init::<Bundles>();
        bundles.rules.push(Box::new(ClassRule::<T, K> {
            key: Box::new(key),
            insert: Arc::new(insert),
            keys: EntityHashMap::new(),
        }));
        bundles.by_class.clear();
        bundles.is_new = true;
        self
    }
}

trait Rule: Send + Sync {
    fn class(&self, rt: &Runtime) -> Option<ClassId>;

    /// Says whether it inserts its bundle.
    fn update(
        &mut self,
        rt: &Runtime,
        object: Obj,
        entity: Entity,
        is_forced: bool,
        commands: &mut Commands,
    ) -> bool;

    fn forget(&mut self, entity: Entity);
}

struct ClassRule<T, K> {
    key: Box<dyn Fn(&T) -> K + Send + Sync>,
    insert: Arc<dyn Fn(K, EntityWorldMut) + Send + Sync>,
    /// What each entity's bundle was made from.
    keys: EntityHashMap<K>,
}

impl<T: UClass, K: Clone + PartialEq + Send + Sync + 'static> Rule for ClassRule<T, K> {
    fn class(&self, rt: &Runtime) -> Option<ClassId> {
        rt.registered_class::<T>()
    }

    fn update(
        &mut self,
        rt: &Runtime,
        object: Obj,
        entity: Entity,
        is_forced: bool,
        commands: &mut Commands,
    ) -> bool {
        let key = rt.get(object.retype::<T>()).map(&self.key);
        let Some(key) = key.filter(|key| is_forced || self.keys.get(&entity) != Some(key)) else {
            return false;
        };
        self.keys.insert(entity, key.clone());
        let insert = self.insert.clone();
        commands.entity(entity).queue_silenced(move |entity: EntityWorldMut| insert(key, entity));
        true
    }

    fn forget(&mut self, entity: Entity) {
        self.keys.remove(&entity);
    }
}

#[derive(Resource, Default)]
pub(crate) struct Bundles {
    rules: Vec<Box<dyn Rule>>,
    /// The rules for each class, its bases' first.
    by_class: foldhash::HashMap<Vec<ClassId>, Vec<usize>>,
    /// Whether there is a rule that the entities have not met.
    is_new: bool,
}

impl Bundles {
    pub(crate) fn take_is_new(&mut self) -> bool {
        std::mem::take(&mut self.is_new)
    }

    pub(crate) fn update(
        &mut self,
        rt: &Runtime,
        object: Obj,
        entity: Entity,
        commands: &mut Commands,
    ) {
        // A reloaded Blueprint can have another parent, so the whole chain is the key.
        let chain = rt.view(object).class().chain();
        if !self.by_class.contains_key(chain) {
            let rules = &self.rules;
            let of =
                |&class| (0..rules.len()).filter(move |&it| rules[it].class(rt) == Some(class));
            self.by_class.insert(chain.into(), chain.iter().flat_map(of).collect());
        }
        let mut is_forced = false;
        for &rule in &self.by_class[chain] {
            is_forced |= self.rules[rule].update(rt, object, entity, is_forced, commands);
        }
    }

    pub(crate) fn forget(&mut self, entity: Entity) {
        self.rules.iter_mut().for_each(|rule| rule.forget(entity));
    }
}
