//! Making prefabs from actors, and carrying an instance's overrides back to its prefab.

use super::{is_structural, middle, outermost};
use crate::RuntimeEditor;
use uobject_core::extension::ObjectView;
use uobject_core::reflect::Edge;
use uobject_core::views::LinkerView;
use uobject_core::{Obj, ObjectFlags, PropertyFlags, Result, Runtime, Value, bail, error};
use uobject_serialize::RuntimePackages;
use uobject_world::{Actor, Component, Level, RuntimeWorlds};

/// The two, and each pair of objects inside them that have the same names.
pub(crate) fn counterparts(rt: &Runtime, first: Obj, second: Obj) -> Vec<(Obj, Obj)> {
    let (mut pairs, mut next) = (vec![(first, second)], 0);
    while let Some(&(own, other)) = pairs.get(next) {
        let twin = |it: ObjectView<'_>| {
            Some((it.handle(), rt.view(other).find_inner(it.name())?.handle()))
        };
        pairs.extend(rt.view(own).inners().filter(|it| it.is_valid()).filter_map(twin));
        next += 1;
    }
    pairs
}

fn is_script_made(rt: &Runtime, object: Obj) -> bool {
    rt.cast::<Component>(object).is_some_and(|it| rt[it].is_script_made())
}

/// The prefab that the actor is an instance of.
pub(crate) fn prefab_of(rt: &Runtime, actor: Obj) -> Option<Obj<Actor>> {
    let template = rt.valid_view(actor).ok()?.archetype()?;
    template.cast().filter(|_| !template.is_template() && template.enclosing::<Level>().is_none())
}

/// The target, if a prefab may refer to it. What is in a level stays the instance's own affair.
fn kept_by_prefab(rt: &Runtime, target: Obj) -> Option<Obj> {
    rt.try_view(target).is_ok_and(|it| it.enclosing::<Level>().is_none()).then_some(target)
}

pub(crate) fn make(rt: &mut Runtime, actors: &[Obj], package: &str) -> Result<Vec<Obj<Actor>>> {
    let actors: Vec<_> = outermost(rt, actors)
        .into_iter()
        .map(|it| rt.try_cast::<Actor>(it))
        .collect::<Result<_>>()?;
    if actors.is_empty() {
        bail!(NotFound, "select the actors that the prefab is made of");
    }
    if rt.find_package(package).is_some_and(|it| rt.inners(it).next().is_some())
        || rt.assets()?.packages().any(|it| it == package)
    {
        bail!(NameTaken, "the package `{package}` exists already");
    }
    let (middle, leaf) = (middle(rt, &actors), package.rsplit('/').next().unwrap_or(package));
    rt.transaction(&format!("Make prefab {leaf}"), |rt| {
        let outer = rt.create_package(package)?.erase();
        let name_of = |actor| if actors.len() == 1 { Ok(leaf.into()) } else { rt.name(actor) };
        let trees = actors
            .iter()
            .map(|&it| Ok((it.erase(), outer, Some(name_of(it)?))))
            .collect::<Result<Vec<_>>>()?;
        LinkerView(rt).duplicate(&trees, &mut kept_by_prefab)?;
        let prefabs: Vec<Obj<Actor>> =
            trees.iter().filter_map(|it| rt.find_inner(outer, it.2.as_deref()?)).collect();
        for (&prefab, &actor) in prefabs.iter().zip(&actors) {
            for part in rt.inners(prefab).filter(|&it| is_script_made(rt, it)).collect::<Vec<_>>() {
                rt.destroy_component(part.retype::<Component>())?;
            }
            LinkerView(rt).set_flags(prefab.erase(), ObjectFlags::PUBLIC | ObjectFlags::STANDALONE);
            if rt.attach_parent(prefab).is_none() {
                let own = if rt.attach_parent(actor).is_some() {
                    rt.world_transform(actor)?
                } else {
                    rt[actor].transform
                };
                rt[prefab].transform =
                    uobject_world::Transform { translation: own.translation - middle, ..own };
            }
            for (template, instance) in counterparts(rt, prefab.erase(), actor.erase()) {
                LinkerView(rt).set_archetype(instance, template);
                let all = rt.view(instance).class().plan().all().clone();
                rt.view_mut(instance).unpin(&all);
            }
        }
        Ok(prefabs)
    })
}

/// Gives the prefab the components that the instance has added, and takes away those that it has removed.
fn apply_parts(rt: &mut Runtime, actor: Obj<Actor>, prefab: Obj<Actor>) -> Result<usize> {
    let lacking_in = |rt: &Runtime, own: Obj<Actor>, other: Obj<Actor>| -> Vec<Obj<Component>> {
        let is_added = |it: &ObjectView<'_>| {
            it.is_valid()
                && !it.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT)
                && !is_script_made(rt, it.handle())
        };
        rt.view(own)
            .inners()
            .filter(is_added)
            .filter(|it| rt.view(other).find_inner(it.name()).is_none())
            .filter_map(ObjectView::cast)
            .collect()
    };
    let (added, removed) = (lacking_in(rt, actor, prefab), lacking_in(rt, prefab, actor));
    removed.iter().try_for_each(|&it| rt.destroy_component(it))?;
    for &component in &added {
        let (class, name) = (rt.class_of(component)?.id(), rt.name(component)?);
        // The instance gets a new part of that name, like all others. Its own stands aside for that, and then takes its place.
        rt.rename(component, &super::free_name(rt, actor.erase(), "Applying"))?;
        let part =
            rt.add_component::<Component>(prefab).class(class).name(name.clone()).register()?;
        rt.find_inner::<Component>(actor, &name).map_or(Ok(()), |it| rt.destroy_component(it))?;
        rt.rename(component, &name)?;
        counterparts(rt, part.erase(), component.erase())
            .into_iter()
            .for_each(|it| LinkerView(rt).set_archetype(it.1, it.0));
    }
    Ok(added.len() + removed.len())
}

/// Gives the prefab the objects that the instance has made for its `instanced` properties.
fn apply_subobjects(rt: &mut Runtime, actor: Obj, prefab: Obj) -> Result<()> {
    for (own, template) in counterparts(rt, actor, prefab) {
        let (values, mut added) = (rt.view(own).properties(), Vec::new());
        values.visit_handles(values.plan().with_handles(), |_, edge| {
            let is_new = |it: ObjectView<'_>| {
                it.outer() == Some(rt.view(own))
                    && it.cast::<Component>().is_none()
                    && rt.view(template).find_inner(it.name()).is_none()
            };
            let is_part = edge.is_strong && edge.flags.contains(PropertyFlags::INSTANCED);
            if is_part
                && rt.valid_view(edge.target).is_ok_and(is_new)
                && !added.contains(&edge.target)
            {
                added.push(edge.target);
            }
        });
        for part in added {
            let tree = (part, template, Some(rt.name(part)?));
            let copy = LinkerView(rt).duplicate(&[tree], &mut kept_by_prefab)?[0];
            counterparts(rt, copy, part)
                .into_iter()
                .for_each(|it| LinkerView(rt).set_archetype(it.1, it.0));
        }
    }
    Ok(())
}

/// Whether it is a soft or lazy reference to something in a level.
fn names_part_of_level(rt: &Runtime, value: &Value) -> bool {
    match value {
        Value::SoftPath(path) => path.contains(":PersistentLevel"),
        Value::Guid(guid) => {
            rt.find_by_guid(*guid).is_some_and(|it| rt.view(it).enclosing::<Level>().is_some())
        }
        _ => false,
    }
}

pub(crate) fn apply(rt: &mut Runtime, actor: Obj<Actor>) -> Result<usize> {
    let prefab = prefab_of(rt, actor.erase()).ok_or_else(|| {
        error!(InvalidOperation, "it is no instance of a prefab").in_object(rt.view(actor))
    })?;
    rt.transaction(&format!("Apply to {}", rt.name(prefab)?), |rt| {
        let mut count = apply_parts(rt, actor, prefab)?;
        apply_subobjects(rt, actor.erase(), prefab.erase())?;
        let pairs = counterparts(rt, actor.erase(), prefab.erase());
        let template_of: foldhash::HashMap<_, _> = pairs.iter().copied().collect();
        for (own, template) in pairs
            .into_iter()
            .filter(|it| rt.view(it.0).class().id() == rt.view(it.1).class().id())
            .collect::<Vec<_>>()
        {
            let plan = rt.view(own).class().plan();
            let leaves = rt.view(own).overrides(plan.all());
            for (leaf, path, flags) in leaves
                .iter()
                .map(|it| (it, plan.path_of(it), plan.leaves()[it].flags()))
                .collect::<Vec<_>>()
            {
                let is_place = own == actor.erase()
                    && (path.starts_with("transform.") || path == "attached_to");
                let (mut value, mut leads_into_level) =
                    (rt.view(own).properties().leaf(leaf).to_owned(), false);
                value.as_mut().map_handles(PropertyFlags::empty(), &mut |edge: Edge| {
                    let target = *template_of.get(&edge.target).unwrap_or(&edge.target);
                    // Only an `instanced` reference to the prefab itself would lead each instance to itself.
                    leads_into_level |=
                        target == prefab.erase() && !flags.contains(PropertyFlags::INSTANCED);
                    leads_into_level |=
                        rt.try_view(target).is_ok_and(|it| it.enclosing::<Level>().is_some());
                    Some(target)
                });
                value
                    .as_ref()
                    .to_value()
                    .walk(&mut |part| leads_into_level |= names_part_of_level(rt, part));
                if !(is_place || leads_into_level || is_structural(&path, flags)) {
                    rt.edit_with(template, &path, |target| {
                        target.copy_from(value.as_ref());
                        Ok(())
                    })?;
                    rt.view_mut(own).unpin(&[leaf].into_iter().collect());
                    count += 1;
                }
            }
        }
        Ok(count)
    })
}
