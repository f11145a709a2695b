//! The server's record of one actor and the objects inside it, which all connections share.

use super::ids::Ids;
use super::parts::Found;
use crate::calls::log_failure;
use crate::codec::{ValueWriter, has_stable_path, placed_name};
use crate::layout::{Layout, Layouts};
use crate::players::Controller;
use crate::protocol::{NetId, Stamp};
use crate::tree::Node;
use crate::wire::Put;
use glam::Vec3;
use std::sync::Arc;
use uobject_core::reflect::ValueRef;
use uobject_core::{Name, Obj, ObjectFlags, PropertyFlags, Result, Runtime, WeakObj};
use uobject_world::{Actor, Replication, RuntimeWorlds, SceneComponent, Transform};

/// An actor, or an object inside it.
pub(super) struct Part {
    pub(super) object: Obj,
    pub(super) id: NetId,
    pub(super) layout: Arc<Layout>,
    /// One for each replicated property, unless its condition is false.
    pub(super) trees: Vec<Option<Node>>,
    /// Its transform and attachment for a client that lacks what the actor is attached to.
    detached: Option<Box<[Node; 2]>>,
    /// `OWNER_ONLY` or `SKIP_OWNER`, if only such a property holds it.
    restriction: PropertyFlags,
    changed: Stamp,
    pub(super) created: Stamp,
    /// The part that it is inside. Zero for the actor.
    pub(super) outer: NetId,
    pub(super) name: Name,
    /// A client has it already, from the level or from its outer's constructor.
    pub(super) is_fixed: bool,
}

/// Which of a part's properties a client gets.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Audience {
    pub(super) since: Stamp,
    pub(super) is_owner: bool,
    pub(super) is_initial: bool,
    /// It lacks one of the actor's `parents`.
    pub(super) is_detached: bool,
}

/// The last changes that were encoded, which the next connection mostly wants too.
#[derive(Default)]
pub(super) struct Changes {
    key: Option<Audience>,
    /// The bytes start after the first part's id.
    pub(super) first: NetId,
    pub(super) last: NetId,
    pub(super) bytes: Vec<u8>,
}

pub(super) struct Replica {
    pub(super) actor: Obj<Actor>,
    pub(super) level: Name,
    /// Its level when it was first seen. Another may have that one's name by now.
    pub(super) outer: Option<Obj>,
    /// The actor first, and each part after its outer.
    pub(super) parts: Vec<Part>,
    /// The outer and the name of each fixed part that has been destroyed.
    pub(super) lost: Vec<(NetId, Name)>,
    pub(super) changed: Stamp,
    /// When a part last came or went.
    pub(super) restructured: Stamp,
    pub(super) owner: Option<Obj<Controller>>,
    pub(super) settings: Replication,
    pub(super) position: Vec3,
    /// What its parts are attached to outside it, unless every client has that from a file.
    pub(super) parents: Vec<Obj>,
    /// The nearest replicated actor that it is attached to, whose relevancy it follows.
    pub(super) base: Option<Obj<Actor>>,
    /// When its parts' `detached` values were last refreshed.
    detached_at: Stamp,
    pub(super) next_update: f64,
    pub(super) is_dead: bool,
    changes: Changes,
}

impl Part {
    fn new(
        rt: &Runtime,
        object: Obj,
        outer: NetId,
        ids: &mut Ids,
        layouts: &mut Layouts,
        now: Stamp,
    ) -> Result<Self> {
        let layout = layouts.get(rt, rt.class_of(object)?.id())?.clone();
        let (trees, placed) =
            (layout.properties.iter().map(|_| None).collect(), placed_name(rt, object));
        let is_fixed =
            placed.is_some() || rt.flags(object)?.contains(ObjectFlags::DEFAULT_SUBOBJECT);
        let name = placed.map_or_else(|| rt.name(object), Ok)?;
        Ok(Self {
            object,
            id: ids.of(object),
            layout,
            trees,
            detached: None,
            restriction: PropertyFlags::empty(),
            changed: now,
            created: now,
            outer,
            name,
            is_fixed,
        })
    }

    fn refresh(&mut self, rt: &mut Runtime, ids: &mut Ids, scratch: &mut Vec<u8>, now: Stamp) {
        for (tree, property) in self.trees.iter_mut().zip(&self.layout.properties) {
            let holds = |condition| {
                log_failure(rt.call_by_name(self.object, condition, &[])) == Some(true.into())
            };
            // A condition is the game's own code, and could do anything.
            if !property.condition.as_deref().is_none_or(holds) || !rt.is_valid(self.object) {
                *tree = None;
                continue;
            }
            let value = rt.view(self.object).value(property.position);
            let encoder = &mut ValueWriter { rt, id_of: &mut |object| Some(ids.of(object)) };
            let tree = tree.get_or_insert_with(|| Node::new(&property.ty, property.step, now));
            if tree.refresh(value, property.step, encoder, scratch, now) {
                self.changed = now;
            }
        }
    }

    /// Whether a client gets the part, given whether it owns the actor.
    #[inline]
    pub(super) fn is_for(&self, is_owner: bool) -> bool {
        !self.restriction.intersects(hidden_from(is_owner))
    }

    pub(super) fn is_restricted(&self) -> bool {
        !self.restriction.is_empty()
    }

    /// Its own transform, and what it has been attached to.
    fn place(&self, rt: &Runtime) -> Option<(Transform, WeakObj)> {
        let [transform, parent] = self.layout.place?.map(|it| self.layout.properties[it].position);
        let own = rt.valid_view(self.object).ok()?;
        Some((*own.value(transform).get()?, *own.value(parent).get()?))
    }

    fn selected(&self, audience: Audience) -> impl ExactSizeIterator<Item = Option<&Node>> + Clone {
        let mut hidden = hidden_from(audience.is_owner);
        hidden.set(PropertyFlags::INITIAL_ONLY, !audience.is_initial);
        let detached =
            self.detached.as_deref().zip(self.layout.place).filter(|_| audience.is_detached);
        let all = self.trees.iter().zip(&self.layout.properties).enumerate();
        all.map(move |(index, (tree, property))| {
            let detached = detached
                .and_then(|(trees, place)| Some(&trees[place.iter().position(|&it| it == index)?]));
            detached
                .or(tree.as_ref())
                .filter(|tree| tree.changed > audience.since && !property.flags.intersects(hidden))
        })
    }

    pub(super) fn write_changes(&self, out: &mut Vec<u8>, audience: Audience) {
        let selected = self.selected(audience);
        out.framed(|out| {
            out.mask(selected.clone().map(|tree| tree.is_some()));
            selected.flatten().for_each(|tree| tree.write_changes(out, audience.since));
        });
    }
}

fn hidden_from(is_owner: bool) -> PropertyFlags {
    if is_owner { PropertyFlags::SKIP_OWNER } else { PropertyFlags::OWNER_ONLY }
}

impl Replica {
    pub(super) fn new(
        rt: &Runtime,
        actor: Obj<Actor>,
        level: Name,
        ids: &mut Ids,
        layouts: &mut Layouts,
        now: Stamp,
    ) -> Result<Self> {
        let own = Part::new(rt, actor.erase(), 0, ids, layouts, now)?;
        // A constructor's subobject may be gone before the actor is first seen.
        let defaults =
            rt.inners(rt.class_of(actor)?.default_object()).filter_map(|inner| rt.name(inner).ok());
        let is_gone = |name: &Name| {
            !rt.find_inner::<uobject_core::Object>(actor, name)
                .is_some_and(|inner| rt.is_valid(inner))
        };
        Ok(Self {
            actor,
            level,
            outer: rt.outer(actor)?,
            lost: defaults.filter(is_gone).map(|name| (own.id, name)).collect(),
            parts: vec![own],
            changed: now,
            restructured: now,
            owner: None,
            settings: Replication::default(),
            position: Vec3::ZERO,
            parents: Vec::new(),
            base: None,
            detached_at: 0,
            next_update: 0.0,
            is_dead: false,
            changes: Changes::default(),
        })
    }

    /// Brings the list of parts up to date, and gives those that have gone. One that has been
    /// `called` stays for this tick, so that the call finds it.
    pub(super) fn gather(
        &mut self,
        rt: &Runtime,
        (found, called): (Vec<Found>, &foldhash::HashSet<Obj>),
        ids: &mut Ids,
        layouts: &mut Layouts,
        now: Stamp,
    ) -> Result<Vec<Part>> {
        let old = self.parts[1..].iter().map(|part| (part.object, part.restriction));
        if found.iter().map(|found| (found.object, found.restriction)).eq(old) {
            return Ok(Vec::new());
        }
        let mut old: foldhash::HashMap<_, _> =
            self.parts.drain(1..).map(|part| (part.object, part)).collect();
        for Found { object, outer, restriction } in found {
            let part = old
                .remove(&object)
                .filter(|part| part.restriction == restriction)
                .map_or_else(|| Part::new(rt, object, ids.of(outer), ids, layouts, now), Ok)?;
            self.parts.push(Part { restriction, ..part });
        }
        self.parts
            .extend(old.extract_if(|object, _| called.contains(object)).map(|(_, part)| part));
        let destroyed = old.values().filter(|part| part.is_fixed && !rt.is_valid(part.object));
        self.lost.extend(destroyed.map(|part| (part.outer, part.name.clone())));
        self.lost.retain(|lost| self.parts.iter().any(|part| part.id == lost.0));
        self.restructured = now;
        Ok(old.into_values().collect())
    }

    pub(super) fn refresh(
        &mut self,
        rt: &mut Runtime,
        ids: &mut Ids,
        scratch: &mut Vec<u8>,
        now: Stamp,
    ) {
        for part in &mut self.parts {
            part.refresh(rt, ids, scratch, now);
            self.changed = self.changed.max(part.changed);
        }
        self.changes.key = None;
    }

    pub(super) fn find_parents(&mut self, rt: &Runtime) {
        let parents = self.parts.iter().filter_map(|part| part.place(rt)?.1.get(rt));
        let is_foreign =
            |&it: &Obj| self.parts.iter().all(|part| part.object != it) && !has_stable_path(rt, it);
        self.parents = parents.filter(is_foreign).collect();
    }

    /// Works out where the parts are without their `parents`.
    pub(super) fn refresh_detached(
        &mut self,
        rt: &Runtime,
        ids: &mut Ids,
        scratch: &mut Vec<u8>,
        now: Stamp,
    ) {
        if std::mem::replace(&mut self.detached_at, now) == now {
            return;
        }
        let origin = rt.world_transform(self.actor).unwrap_or_default();
        for part in &mut self.parts {
            let Some(((mut transform, mut parent), place)) = part.place(rt).zip(part.layout.place)
            else {
                continue;
            };
            if parent.get(rt).is_some_and(|it| self.parents.contains(&it)) {
                let own = rt
                    .cast::<SceneComponent>(part.object)
                    .and_then(|it| rt.world_transform(it).ok());
                (transform, parent) =
                    (own.map_or(origin, |it| it.relative_to(origin)), WeakObj::default());
            }
            let properties = place.map(|it| &part.layout.properties[it]);
            let trees = part
                .detached
                .get_or_insert_with(|| properties.map(|it| Node::new(&it.ty, it.step, now)).into());
            let encoder = &mut ValueWriter { rt, id_of: &mut |object| Some(ids.of(object)) };
            for (index, value) in
                [ValueRef::new(&transform), ValueRef::new(&parent)].into_iter().enumerate()
            {
                if trees[index].refresh(value, properties[index].step, encoder, scratch, now) {
                    (part.changed, self.changed, self.changes.key) = (now, now, None);
                }
            }
        }
    }

    #[inline]
    pub(super) fn changes(&mut self, audience: Audience) -> &Changes {
        if self.changes.key != Some(audience) {
            self.encode_changes(audience);
        }
        &self.changes
    }

    fn encode_changes(&mut self, audience: Audience) {
        let Changes { key, first, last, bytes } = &mut self.changes;
        *key = Some(audience);
        bytes.clear();
        for part in self.parts.iter().filter(|part| {
            part.changed > audience.since
                && part.is_for(audience.is_owner)
                && part.selected(audience).any(|tree| tree.is_some())
        }) {
            match bytes.is_empty() {
                true => *first = part.id,
                false => bytes.signed(i128::from(part.id) - i128::from(*last)),
            }
            part.write_changes(bytes, audience);
            *last = part.id;
        }
    }
}
