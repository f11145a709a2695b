//! What is attached to what, and where that puts it.
//!
//! A world transform is worked out when it is asked for, so moving an actor is a plain write.

use crate::world::enclosing;
use crate::{Actor, Component, SceneComponent, Transform};
use uobject_core::extension::Plugin;
use uobject_core::views::{Bitmap, HeapMut, WriteCursor};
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

fn compose(chain: &[(Obj, Transform)]) -> Transform {
    chain.iter().rev().map(|part| part.1).reduce(|parent, child| parent * child).unwrap_or_default()
}

pub(crate) fn world_transform(rt: &Runtime, object: Obj) -> Result<Transform> {
    chain(rt, object).map(|chain| compose(&chain))
}

/// How a client draws an actor, in place of its `transform`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Drawn {
    /// On its way between two of the server's transforms.
    At(Transform),
    /// This far from where it is, after a correction.
    Shifted(glam::Vec3),
}

/// With `None`, it is drawn where it is.
pub fn set_drawn(actor: &mut Actor, drawn: Option<Drawn>) {
    actor.rare_mut().drawn = drawn;
}

/// The transform that an object is drawn with, relative to its parent, and that parent.
#[inline]
pub fn drawn_link(rt: &Runtime, object: Obj) -> Result<(Transform, Option<Obj>)> {
    link(rt, object).map(|(transform, parent)| (as_drawn(rt, object, transform), parent))
}

fn as_drawn(rt: &Runtime, object: Obj, own: Transform) -> Transform {
    match rt.get(object.retype::<Actor>()).and_then(|it| it.rare.as_ref()?.drawn) {
        Some(Drawn::At(drawn)) => drawn,
        Some(Drawn::Shifted(shift)) => Transform { translation: own.translation + shift, ..own },
        None => own,
    }
}

pub(crate) fn drawn_transform(rt: &Runtime, object: Obj) -> Result<Transform> {
    let mut chain = chain(rt, object)?;
    chain.iter_mut().for_each(|(part, transform)| *transform = as_drawn(rt, *part, *transform));
    Ok(compose(&chain))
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

/// A chain from the top down to one object.
#[derive(Clone, Copy)]
struct Ancestry {
    object: Obj,
    length: usize,
    world_transform: Transform,
}

/// The long chain that was last attached to, for as long as nothing in it is written or dies. It
/// spares each further link of a rope a walk along all the others.
#[derive(Default)]
struct LongChain(Option<(Ancestry, Bitmap, WriteCursor)>);

impl Plugin for LongChain {}

const SHORTEST_CACHED_CHAIN: usize = 16;

/// The chain that ends with `object`, and the slots in it if it is long. `None` if `child` is one of them.
fn ancestry(
    rt: &mut Runtime,
    object: Obj,
    child: Obj,
) -> Result<Option<(Ancestry, Option<Bitmap>)>> {
    if let Some((known, members, cursor)) = rt.plugin_mut::<LongChain>().0.take() {
        let mut written = std::iter::from_fn(|| HeapMut(rt).unread_writes(&cursor).pop());
        if known.object == object && written.all(|(word, mask)| members.word(word) & mask == 0) {
            return Ok((!members.contains(child.slot())).then_some((known, Some(members))));
        }
    }
    let parts = chain(rt, object)?;
    let own = Ancestry { object, length: parts.len(), world_transform: compose(&parts) };
    let members = (parts.len() >= SHORTEST_CACHED_CHAIN).then(|| {
        let mut members = Bitmap::default();
        parts.iter().for_each(|part| members.insert(part.0.slot()));
        members
    });
    Ok(parts.iter().all(|part| part.0 != child).then_some((own, members)))
}

pub(crate) fn attach(rt: &mut Runtime, child: Obj, parent: Obj, keep: Keep) -> Result<()> {
    let world = |object| enclosing::<Actor>(rt, object).and_then(|actor| rt[actor].world);
    let worlds = world(rt.try_view(child)?.handle()).zip(world(rt.valid_view(parent)?.handle()));
    let (above, members) = match (ancestry(rt, parent, child)?, worlds) {
        (Some(found), _) if worlds.is_none_or(|(own, theirs)| own == theirs) => found,
        (found, _) => {
            let why =
                found.map_or("it would be attached to itself", |_| "they are in different worlds");
            let (child, parent) = (rt.view(child), rt.view(parent));
            bail!(InvalidOperation, "`{child}` cannot be attached to `{parent}`: {why}");
        }
    };
    let kept = (keep == Keep::World).then(|| world_transform(rt, child)).transpose()?;
    let (transform, attached_to) = link_mut(rt, child)?;
    *transform = kept.map_or(*transform, |kept| kept.relative_to(above.world_transform));
    *attached_to = parent.into();
    let own = Ancestry {
        object: child,
        length: above.length + 1,
        world_transform: above.world_transform * *transform,
    };
    note_child(rt, child);
    if let Some(mut members) = members.filter(|_| own.length <= LONGEST_CHAIN) {
        members.insert(child.slot());
        rt.plugin_mut::<LongChain>().0 = Some((own, members, HeapMut(rt).new_write_cursor(true)));
    }
    Ok(())
}

pub(crate) fn detach(rt: &mut Runtime, child: Obj, keep: Keep) -> Result<()> {
    // A component falls back on its actor, which may have been attached to it meanwhile.
    if let Some(actor) = enclosing::<Actor>(rt, child).map(Obj::erase).filter(|&it| it != child)
        && chain(rt, actor)?.iter().any(|(part, _)| *part == child)
    {
        detach(rt, actor, Keep::World)?;
    }
    let kept = (keep == Keep::World).then(|| world_transform(rt, child)).transpose()?;
    *link_mut(rt, child)?.1 = WeakObj::default();
    kept.map_or(Ok(()), |kept| set_world_transform(rt, child, kept))
}

/// What an actor or scene component has been attached to, which its own actor need not be.
#[inline]
fn attached_to(rt: &Runtime, child: Obj) -> Option<Obj> {
    let own = rt.get(child.retype::<SceneComponent>()).map(|component| component.attached_to);
    own.or_else(|| Some(rt.get(child.retype::<Actor>())?.attached_to))?.get(rt)
}

#[inline(always)]
pub(crate) fn note_component(rt: &mut Runtime, component: Obj<Component>) {
    if rt
        .get(component.retype::<SceneComponent>())
        .is_some_and(|own| own.attached_to != WeakObj::default())
    {
        note_child(rt, component.erase());
    }
}

/// Lists `child` with the actor that has its parent.
pub(crate) fn note_child(rt: &mut Runtime, child: Obj) {
    let Some(parent) = attached_to(rt, child) else { return };
    let Some(actor) = enclosing::<Actor>(rt, parent) else { return };
    let mut children = rt[actor].rare_mut().attached.remove(&parent).unwrap_or_default();
    // Tidying only before the list grows keeps this cheap.
    if children.len() == children.capacity() {
        children.retain(|child| child.get(rt).is_some());
        children.sort_unstable();
        children.dedup();
        children.reserve(children.len());
    }
    children.push(child.into());
    rt[actor].rare_mut().attached.insert(parent, children);
}

/// Detaches what hangs on `leaving`, which is `actor` or one of its components, and leaves it where it is.
pub(crate) fn release_children(rt: &mut Runtime, actor: Obj<Actor>, leaving: Obj) {
    let Some(rare) = rt.get(actor).and_then(|own| own.rare.as_ref()) else { return };
    let parents: Vec<_> = match leaving == actor.erase() {
        true => rare.attached.keys().copied().collect(),
        false => rt.descendants(leaving).chain([leaving]).collect(),
    };
    let listed = |&parent| {
        rare.attached.get(&parent).into_iter().flatten().map(move |&child| (child, parent))
    };
    for (child, parent) in parents.iter().flat_map(listed).collect::<Vec<_>>() {
        if let Some(child) = child.get(rt).filter(|&child| attached_to(rt, child) == Some(parent))
            && !rt.is_inside(child, leaving)
            && detach(rt, child, Keep::World).is_err()
        {
            // Its place cannot be worked out, so it has none to keep.
            _ = detach(rt, child, Keep::Relative);
        }
    }
    if leaving != actor.erase() {
        parents.iter().for_each(|parent| _ = rt[actor].rare_mut().attached.remove(parent));
    }
}
