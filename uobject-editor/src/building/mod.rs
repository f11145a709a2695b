//! What a designer does to a level, each as one step of the undo history.

pub(crate) mod clipboard;
pub(crate) mod names;
pub(crate) mod prefabs;

use crate::RuntimeEditor;
use glam::Vec3;
use names::{free_name, random_name};
use uobject_core::reflect::Edge;
use uobject_core::views::{LinkerView, NamedTarget};
use uobject_core::{ClassId, Obj, ObjectFlags, PropertyFlags, Result, Runtime, bail};
use uobject_world::{Actor, Keep, Level, RuntimeWorlds, Transform};

/// The outermost of these objects: those that are inside none of the others.
pub(crate) fn outermost(rt: &Runtime, objects: &[Obj]) -> Vec<Obj> {
    let all: foldhash::HashSet<_> = objects.iter().copied().collect();
    let is_outermost = |&it: &Obj| {
        rt.is_valid(it) && rt.view(it).and_outers().skip(1).all(|it| !all.contains(&it.handle()))
    };
    objects.iter().copied().filter(is_outermost).collect()
}

/// The point around which a group of actors is placed.
fn middle(rt: &Runtime, actors: &[Obj<Actor>]) -> Vec3 {
    let points =
        actors.iter().filter_map(|&it| rt.world_transform(it).ok()).map(|it| it.translation);
    points.sum::<Vec3>() / actors.len().max(1) as f32
}

pub(crate) fn place_class(
    rt: &mut Runtime,
    level: Obj<Level>,
    class: ClassId,
    at: Vec3,
) -> Result<Obj<Actor>> {
    if !rt[class].derives_from(&rt[rt.class::<Actor>()]) {
        bail!(WrongClass, "`{}` is no actor, so it cannot be placed", rt[class].name());
    }
    let default = rt[rt[class].default_object().retype::<Actor>()].transform;
    rt.transaction(&format!("Place {}", rt[class].name()), |rt| {
        let name = random_name(rt, level.erase(), rt[class].name());
        let spawn = rt
            .spawn_actor::<Actor>(level)
            .class(class)
            .at(Transform { translation: at, ..default });
        name.into_iter().fold(spawn, |spawn, name| spawn.name(name)).spawn()
    })
}

/// Spawns an instance of each, and has the instances refer to each other where the prefabs do.
pub(crate) fn place_prefabs(
    rt: &mut Runtime,
    level: Obj<Level>,
    prefabs: &[Obj<Actor>],
    at: Vec3,
) -> Result<Vec<Obj<Actor>>> {
    let Some(&first) = prefabs.first() else { bail!(NotFound, "there is no actor to place") };
    let shift = at - middle(rt, prefabs);
    rt.transaction(&format!("Place {}", rt.name(first)?), |rt| {
        let mut actors = Vec::new();
        for &prefab in prefabs {
            let (own, name) = (rt.world_transform(prefab)?, rt.name(prefab)?);
            let name = random_name(rt, level.erase(), &name)
                .unwrap_or_else(|| free_name(rt, level.erase(), &name));
            let place = Transform { translation: own.translation + shift, ..own };
            actors.push(
                rt.spawn_actor::<Actor>(level).template(prefab).name(name).at(place).deferred()?,
            );
        }
        let pairs = prefabs
            .iter()
            .zip(&actors)
            .flat_map(|(prefab, actor)| prefabs::counterparts(rt, prefab.erase(), actor.erase()));
        let instance_of: foldhash::HashMap<_, _> = pairs.collect();
        for &object in instance_of.values() {
            let leaves = rt.view(object).class().plan().with_handles().clone();
            let follow =
                |_, edge: Edge| Some(*instance_of.get(&edge.target).unwrap_or(&edge.target));
            rt.view_mut(object).properties().map_handles(&leaves, follow);
            LinkerView(rt).retarget(object, &|rt, target| {
                if let NamedTarget::Path(path) = target
                    && let Some(&own) = rt.find_object(path).and_then(|it| instance_of.get(&it))
                {
                    *path = rt.view(own).path().into();
                }
            });
        }
        for (&prefab, &actor) in prefabs.iter().zip(&actors) {
            if let Some(parent) = rt.attach_parent(prefab).and_then(|it| instance_of.get(&it)) {
                rt.attach(actor, parent.retype::<Actor>(), Keep::World)?;
                // The way through the world's coordinates would leave rounding errors as overrides.
                rt[actor].transform = rt[prefab].transform;
            }
        }
        actors.iter().try_for_each(|&it| rt.finish_spawning(it)).map(|()| actors)
    })
}

/// Copies that refer to each other where their sources do.
pub(crate) fn duplicate(rt: &mut Runtime, sources: &[Obj]) -> Result<Vec<Obj>> {
    let (mut trees, mut taken) = (Vec::new(), foldhash::HashSet::default());
    for source in outermost(rt, sources) {
        let name = rt.name(source)?;
        let Some(outer) = rt.outer(source)?.filter(|_| !rt.view(source).is_template()) else {
            bail!(
                InvalidOperation,
                "`{name}` is a package or a default object, of which there is only one"
            );
        };
        if rt.flags(source)?.contains(ObjectFlags::DEFAULT_SUBOBJECT) {
            bail!(
                InvalidOperation,
                "`{name}` is made by its owner's constructor: duplicate the owner"
            );
        }
        let mut free = free_name(rt, outer, &name);
        while !taken.insert((outer, free.to_lowercase())) {
            let (stem, number) =
                uobject_core::extension::ObjectName::split(&free).unwrap_or((&free, 0));
            free = free_name(rt, outer, &format!("{stem}_{}", u64::from(number) + 1));
        }
        trees.push((source, outer, Some(free.into())));
    }
    rt.transaction("Duplicate", |rt| {
        LinkerView(rt).duplicate(&trees, &mut |_, target| Some(target))?;
        let copies: Vec<Obj> = trees
            .iter()
            .filter_map(|(_, outer, name)| rt.find_inner(*outer, name.as_deref()?))
            .collect();
        for &copy in &copies {
            rt.cast(copy).map_or(Ok(()), |it| uobject_world::support::take_in_copy(rt, it))?;
        }
        rt.worlds()
            .into_iter()
            .try_for_each(|world| uobject_world::support::catch_up(rt, world))
            .map(|()| copies)
    })
}

/// Whether a value of the property belongs to the object's place in a level, and not to what it is.
fn is_structural(name: &str, flags: PropertyFlags) -> bool {
    name == "added_components"
        || flags.intersects(PropertyFlags::TRANSIENT | PropertyFlags::DEPRECATED)
}
