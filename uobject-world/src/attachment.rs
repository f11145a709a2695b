//! What is attached to what, and where that puts it.
//!
//! A world transform is worked out when it is asked for, so moving an actor is a plain write.

use crate::world::enclosing;
use crate::{Actor, SceneComponent, Transform};
use uobject_core::{IsA, Obj, Result, Runtime, WeakObj, bail, error};

/// Stands for what has a transform: an [`Actor`] or a [`SceneComponent`].
#[derive(Debug)]
pub enum Spatial {}

#[diagnostic::do_not_recommend]
impl IsA<Spatial> for Actor {}
#[diagnostic::do_not_recommend]
impl IsA<Spatial> for SceneComponent {}

/// Which transform stays as it is when an object gets another parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Keep {
    /// The `transform` property: the object moves with its new parent.
    Relative,
    /// The world transform: the object stays where it is.
    World,
}

/// Only a damaged file can hold a circle.
const LONGEST_CHAIN: usize = 10_000;

/// An object's own transform, and its parent.
pub(crate) fn link(rt: &Runtime, object: Obj) -> Result<(Transform, Option<Obj>)> {
    if let Some(actor) = rt.get(object.retype::<Actor>()) {
        return Ok((actor.transform, actor.attached_to.get(rt)));
    }
    let component = rt.try_get(object.retype::<SceneComponent>())?;
    let actor = || enclosing::<Actor>(rt, object).map(Obj::erase);
    Ok((component.transform, component.attached_to.get(rt).or_else(actor)))
}

fn link_mut(rt: &mut Runtime, object: Obj) -> Result<(&mut Transform, &mut WeakObj)> {
    Ok(match rt.cast::<Actor>(object) {
        Some(actor) => {
            let actor = &mut rt[actor];
            (&mut actor.transform, &mut actor.attached_to)
        }
        None => {
            let component = rt.try_get_mut(object.retype::<SceneComponent>())?;
            (&mut component.transform, &mut component.attached_to)
        }
    })
}

/// The object, its parent and so on, each with its own transform.
fn chain(rt: &Runtime, object: Obj) -> Result<smallvec::SmallVec<[(Obj, Transform); 4]>> {
    let (mut chain, mut next) = (smallvec::SmallVec::new(), Some(object));
    while let Some(part) = next {
        if chain.len() == LONGEST_CHAIN {
            return Err(rt.blame(
                object,
                error!(
                    LimitExceeded,
                    "its attachments form a circle, or a chain of more than {LONGEST_CHAIN}"
                ),
            ));
        }
        let (transform, parent) = link(rt, part)?;
        chain.push((part, transform));
        next = parent;
    }
    Ok(chain)
}

pub(crate) fn world_transform(rt: &Runtime, object: Obj) -> Result<Transform> {
    let downwards = chain(rt, object)?.into_iter().rev().map(|(_, transform)| transform);
    Ok(downwards.reduce(|parent, child| parent * child).unwrap_or_default())
}

pub(crate) fn set_world_transform(
    rt: &mut Runtime,
    object: Obj,
    transform: Transform,
) -> Result<()> {
    let parent = link(rt, object)?.1.map(|parent| world_transform(rt, parent)).transpose()?;
    *link_mut(rt, object)?.0 = parent.map_or(transform, |parent| transform.relative_to(parent));
    Ok(())
}

pub(crate) fn set_parent(
    rt: &mut Runtime,
    child: Obj,
    parent: Option<Obj>,
    keep: Keep,
) -> Result<()> {
    if let Some(parent) = parent {
        rt.valid_slot(parent)?;
        rt.slot(child)?;
        let world = |object| enclosing::<Actor>(rt, object).and_then(|actor| rt[actor].world);
        let why = match (world(child), world(parent)) {
            _ if chain(rt, parent)?.iter().any(|(part, _)| *part == child) => {
                Some("it would be attached to itself")
            }
            (Some(own), Some(theirs)) if own != theirs => Some("they are in different worlds"),
            _ => None,
        };
        if let Some(why) = why {
            bail!(
                InvalidOperation,
                "`{}` cannot be attached to `{}`: {why}",
                rt.path_at(child.slot()),
                rt.path_at(parent.slot())
            );
        }
    } else if let Some(actor) =
        enclosing::<Actor>(rt, child).map(Obj::erase).filter(|&actor| actor != child)
    {
        // A component falls back on its actor, which may have been attached to it meanwhile.
        if chain(rt, actor)?.iter().any(|(part, _)| *part == child) {
            set_parent(rt, actor, None, Keep::World)?;
        }
    }
    let kept = (keep == Keep::World).then(|| world_transform(rt, child)).transpose()?;
    *link_mut(rt, child)?.1 = parent.map(WeakObj::new).unwrap_or_default();
    note_child(rt, child);
    kept.map_or(Ok(()), |kept| set_world_transform(rt, child, kept))
}

/// Tells the actor that `child` is attached to, unless `child` is part of that one.
pub(crate) fn note_child(rt: &mut Runtime, child: Obj) {
    let parent = link(rt, child).ok().and_then(|(_, parent)| enclosing::<Actor>(rt, parent?));
    if let Some(parent) = parent.filter(|&parent| Some(parent) != enclosing::<Actor>(rt, child)) {
        let mut children = std::mem::take(&mut rt[parent].rare_mut().attached);
        // Tidying only before the list grows keeps this cheap.
        if children.len() == children.capacity() {
            children.retain(|child| child.get(rt).is_some());
            children.sort_unstable();
            children.dedup();
            children.reserve(children.len());
        }
        children.push(child.into());
        rt[parent].rare_mut().attached = children;
    }
}

/// Detaches what hangs on `leaving`, which is `actor` or one of its components, and leaves it where it is.
pub(crate) fn release_children(rt: &mut Runtime, actor: Obj<Actor>, leaving: Obj) {
    let Some(own) = rt.get(actor) else { return };
    let siblings = own
        .components
        .iter()
        .map(|component| component.erase())
        .filter(|_| leaving != actor.erase());
    let candidates: Vec<_> = own
        .rare
        .iter()
        .flat_map(|rare| &rare.attached)
        .filter_map(|child| child.get(rt))
        .chain(siblings)
        .collect();
    for child in candidates {
        let parent = link(rt, child).ok().and_then(|(_, parent)| parent);
        if parent.is_some_and(|parent| parent == leaving || rt.is_inside(parent, leaving))
            && set_parent(rt, child, None, Keep::World).is_err()
        {
            // Its place cannot be worked out, so it has none to keep.
            _ = set_parent(rt, child, None, Keep::Relative);
        }
    }
}
