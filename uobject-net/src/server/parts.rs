//! Which objects travel with an actor.

use super::replica::Replica;
use crate::calls::actor_of;
use crate::codec::has_stable_path;
use crate::layout::Layouts;
use uobject_core::{Obj, PropertyFlags, Result, Runtime};
use uobject_world::support::is_replicated;
use uobject_world::{Actor, Component, RuntimeWorlds, SceneComponent};

pub(super) struct Found {
    pub(super) object: Obj,
    /// The part that a client puts it into.
    pub(super) outer: Obj,
    /// `OWNER_ONLY` or `SKIP_OWNER`, if only such a property holds it.
    pub(super) restriction: PropertyFlags,
}

/// The objects inside the actor that replicate, and those that its replicated properties hold and
/// that no client could get otherwise, each after its outer. Also says whether more may follow
/// without a write, since another actor has one (`is_taken`) or a condition hides it.
pub(super) fn travelling(
    rt: &mut Runtime,
    replica: &Replica,
    layouts: &mut Layouts,
    is_taken: &dyn Fn(Obj) -> bool,
) -> Result<(Vec<Found>, bool)> {
    let actor = replica.actor.erase();
    let (mut found, mut held, mut is_incomplete) =
        (Vec::<Found>::new(), foldhash::HashMap::<Obj, usize>::default(), false);
    let (mut next, mut visited) = (Some((actor, PropertyFlags::empty())), 0);
    while let Some((outer, restriction)) = next {
        for object in rt.inners(outer).filter(|&it| rt.is_valid(it) && !held.contains_key(&it)) {
            found.extend(replicates(rt, object, layouts)?.then_some(Found {
                object,
                outer,
                restriction,
            }));
        }
        let (own, mut targets) = (rt.view(outer), Vec::new());
        let layout = layouts.get(rt, own.class().id())?;
        for (index, property) in layout.holders.iter().map(|&it| (it, &layout.properties[it])) {
            let is_shown = property.condition.is_none()
                || replica.parts.iter().any(|it| it.object == outer && it.trees[index].is_some());
            let restriction = restriction
                | property.flags & (PropertyFlags::OWNER_ONLY | PropertyFlags::SKIP_OWNER);
            own.value(property.position).visit_handles(PropertyFlags::empty(), &mut |edge| {
                if edge.is_strong && is_plain(rt, edge.target) {
                    targets.extend(is_shown.then_some((edge.target, restriction)));
                    is_incomplete |= !is_shown;
                }
            });
        }
        for (object, restriction) in targets {
            let (own, home) = (rt.view(object), actor_of(rt, object));
            let is_loose =
                home.is_none() && own.package().handle() == rt.transient_package().erase();
            let has_no_ride = match own.outer().map(|it| it.handle()) {
                Some(outer) if outer == actor || held.contains_key(&outer) => {
                    !replicates(rt, object, layouts)?
                }
                _ => is_loose,
            };
            if let Some(&known) = held.get(&object) {
                found[known].restriction &= restriction;
            } else if has_no_ride && !is_taken(object) {
                held.insert(object, found.len());
                found.push(Found { object, outer: actor, restriction });
            } else if has_no_ride {
                is_incomplete = true;
            } else if home.is_none() {
                let path = own.path();
                rt.warn_once(path.clone(), |rt| {
                    format!("`{path}` reaches no client, although `{}` holds it: save its package, or create it inside the actor", rt.view(actor))
                });
            }
        }
        (next, visited) = (found.get(visited).map(|it| (it.object, it.restriction)), visited + 1);
    }
    Ok((found, is_incomplete))
}

fn replicates(rt: &Runtime, object: Obj, layouts: &mut Layouts) -> Result<bool> {
    Ok(match rt.get(object.retype::<Component>()) {
        Some(component) => is_replicated(component),
        None => layouts.get(rt, rt.class_of(object)?.id())?.len() > 0,
    })
}

/// Whether it is neither in a client's own files, nor an actor or component with rules of its own.
fn is_plain(rt: &Runtime, object: Obj) -> bool {
    rt.is_valid(object)
        && rt.cast::<Actor>(object).is_none()
        && rt.cast::<Component>(object).is_none()
        && !has_stable_path(rt, object)
}

/// The nearest other replicated actor that this one is attached to.
pub(super) fn base_of(
    rt: &Runtime,
    actor: Obj<Actor>,
    layouts: &mut Layouts,
) -> Result<Option<Obj<Actor>>> {
    let parent_of = |&it: &Obj| match rt.cast::<Actor>(it) {
        Some(actor) => rt.attach_parent(actor),
        None => rt.attach_parent(rt.cast::<SceneComponent>(it)?),
    };
    // Only a damaged file can hold a circle.
    for parent in std::iter::successors(rt.attach_parent(actor), parent_of).take(rt.object_count())
    {
        if let Some(other) = actor_of(rt, parent).filter(|&it| it != actor && rt.is_valid(it))
            && layouts.is_replicated(rt, other)?
        {
            return Ok(Some(other));
        }
    }
    Ok(None)
}
