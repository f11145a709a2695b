//! The server's record of one actor and the objects inside it, which all connections share.

use super::ids::Ids;
use crate::calls::log_failure;
use crate::codec::{ValueWriter, placed_name};
use crate::layout::{Layout, Layouts};
use crate::players::Controller;
use crate::protocol::{NetId, Stamp};
use crate::tree::Node;
use crate::wire::Put;
use glam::Vec3;
use std::sync::Arc;
use uobject_core::{Name, Obj, ObjectFlags, PropertyFlags, Result, Runtime};
use uobject_world::support::is_replicated;
use uobject_world::{Actor, Component, Replication};

/// An actor, or an object inside it.
pub(super) struct Part {
    pub(super) object: Obj,
    pub(super) id: NetId,
    pub(super) layout: Arc<Layout>,
    /// One for each replicated property, unless its condition is false.
    trees: Vec<Option<Node>>,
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

    fn selected(&self, audience: Audience) -> impl ExactSizeIterator<Item = Option<&Node>> + Clone {
        let mut hidden =
            if audience.is_owner { PropertyFlags::SKIP_OWNER } else { PropertyFlags::OWNER_ONLY };
        hidden.set(PropertyFlags::INITIAL_ONLY, !audience.is_initial);
        let all = self.trees.iter().zip(&self.layout.properties);
        all.map(move |(tree, property)| {
            tree.as_ref()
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

/// The objects inside `outer` that travel with it, each with its own outer and before its own inners.
fn travelling(rt: &Runtime, outer: Obj, layouts: &mut Layouts) -> Result<Vec<(Obj, Obj)>> {
    let (mut found, mut next, mut visited) = (Vec::new(), Some(outer), 0);
    while let Some(outer) = next {
        for inner in rt.inners(outer).filter(|&inner| rt.is_valid(inner)) {
            let travels = match rt.get(inner.retype::<Component>()) {
                Some(component) => is_replicated(component),
                None => layouts.get(rt, rt.class_of(inner)?.id())?.len() > 0,
            };
            found.extend(travels.then_some((inner, outer)));
        }
        (next, visited) = (found.get(visited).map(|found| found.0), visited + 1);
    }
    Ok(found)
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
        called: &foldhash::HashSet<Obj>,
        ids: &mut Ids,
        layouts: &mut Layouts,
        now: Stamp,
    ) -> Result<Vec<Part>> {
        let found = travelling(rt, self.actor.erase(), layouts)?;
        if found.iter().map(|found| found.0).eq(self.parts[1..].iter().map(|part| part.object)) {
            return Ok(Vec::new());
        }
        let mut old: foldhash::HashMap<_, _> =
            self.parts.drain(1..).map(|part| (part.object, part)).collect();
        for (object, outer) in found {
            let part = old
                .remove(&object)
                .map_or_else(|| Part::new(rt, object, ids.of(outer), ids, layouts, now), Ok)?;
            self.parts.push(part);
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
            part.changed > audience.since && part.selected(audience).any(|tree| tree.is_some())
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
