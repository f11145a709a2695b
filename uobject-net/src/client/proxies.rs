//! A client's copies of the server's objects, and the values that it was sent for them.

use super::interpolation::Update;
use crate::calls::log_failure;
use crate::codec::{Target, ValueReader};
use crate::layout::Layout;
use crate::protocol::{NetId, Stamp};
use crate::tree::Node;
use crate::wire::{Reader, malformed};
use foldhash::{HashMap, HashSet};
use std::collections::BTreeSet;
use std::sync::Arc;
use uobject_core::{Name, Obj, Result, Root, Runtime, Value};

pub(super) struct Proxy {
    pub(super) object: Obj,
    pub(super) layout: Arc<Layout>,
    /// The server's values, which neither a missing object nor a local write disturbs.
    pub(super) trees: Vec<Option<Node>>,
    pub(super) stamp: Stamp,
    /// The server's clock at that. `None` until the first values have been written.
    pub(super) time: Option<f64>,
    /// The actor that it is, or is part of.
    pub(super) actor: NetId,
    /// An actor's other parts.
    pub(super) parts: Vec<NetId>,
    /// It came with its level or its outer, and so does not go with the connection.
    pub(super) is_fixed: bool,
    /// A subobject may arrive before any reference to it.
    pub(super) _root: Option<Root>,
}

/// Stands among the ids for every object that is named by its path.
const ANY_PATH: NetId = NetId::MAX;

/// An object, and the position of one of its replicated properties.
type Place = (NetId, usize);

#[derive(Default)]
pub(super) struct Proxies {
    pub(super) world: Option<Obj<uobject_world::World>>,
    pub(super) by_id: HashMap<NetId, Proxy>,
    pub(super) ids: HashMap<Obj, NetId>,
    /// Those whose trees are ahead of their objects.
    stale: BTreeSet<Place>,
    /// The server's clock in the message that is being read, and in the last about each stale object.
    pub(super) time: f64,
    times: HashMap<NetId, f64>,
    /// The actors that have been given a place since these were last taken.
    pub(super) updates: Vec<Update>,
    /// The ids in each property, and the reverse.
    mentions: HashMap<Place, Vec<NetId>>,
    mentioned_in: HashMap<NetId, HashSet<Place>>,
}

/// An object, the function to call, the old value, and which property that is of.
pub(super) struct Notice(Obj, Name, Value, usize);

impl Notice {
    /// Whether the property differs, now that moves have been replayed.
    pub(super) fn still_holds(&self, rt: &Runtime) -> bool {
        rt.valid_view(self.0).is_ok_and(|it| it.value(self.3).to_value() != self.2)
    }
    pub(super) fn give(self, rt: &mut Runtime) {
        if rt.is_valid(self.0) {
            log_failure(rt.call_by_name(self.0, &self.1, &[self.2]));
        }
    }
}

impl Proxies {
    pub(super) fn object(&self, id: NetId) -> Option<Obj> {
        self.by_id.get(&id).map(|proxy| proxy.object)
    }

    pub(super) fn resolve(&self, rt: &mut Runtime, target: Target<'_>) -> Option<Obj> {
        match target {
            Target::Id(id) => self.object(id),
            Target::Path(path)
                if let Some(found) = uobject_world::support::find_shared(rt, self.world, path) =>
            {
                Some(found)
            }
            Target::Path(path) => rt
                .find_or_load(path)
                .inspect_err(|error| rt.warn_once(path.into(), |_| error.to_string()))
                .ok(),
        }
    }

    pub(super) fn insert(&mut self, id: NetId, proxy: Proxy) {
        self.ids.insert(proxy.object, id);
        self.by_id.insert(id, proxy);
        self.stale.extend(self.mentioned_in.get(&id).into_iter().flatten());
    }

    /// Has paths be looked up again, since a level has come.
    pub(super) fn renew_paths(&mut self) {
        self.stale.extend(self.mentioned_in.get(&ANY_PATH).into_iter().flatten());
    }

    /// `None` for a part that has moved to another actor.
    pub(super) fn remove_part(&mut self, actor: NetId, id: NetId) -> Option<Proxy> {
        self.by_id.get(&id).filter(|part| part.actor == actor)?;
        self.remove(id)
    }

    pub(super) fn remove(&mut self, id: NetId) -> Option<Proxy> {
        let proxy = self.by_id.remove(&id)?;
        self.ids.remove(&proxy.object);
        (0..proxy.trees.len()).for_each(|position| self.note_mentions((id, position), Vec::new()));
        self.stale.extend(self.mentioned_in.get(&id).into_iter().flatten());
        Some(proxy)
    }

    fn note_mentions(&mut self, place: Place, ids: Vec<NetId>) {
        for old in self.mentions.remove(&place).into_iter().flatten() {
            if self
                .mentioned_in
                .get_mut(&old)
                .is_some_and(|places| places.remove(&place) && places.is_empty())
            {
                self.mentioned_in.remove(&old);
            }
        }
        ids.iter().for_each(|&id| _ = self.mentioned_in.entry(id).or_default().insert(place));
        self.mentions.extend((!ids.is_empty()).then_some((place, ids)));
    }

    /// Changes that are late, or for an object that has gone, are passed over.
    pub(super) fn read_changes(&mut self, id: NetId, stamp: Stamp, bytes: &[u8]) -> Result<()> {
        let Some(proxy) = self.by_id.get_mut(&id).filter(|proxy| proxy.stamp <= stamp) else {
            return Ok(());
        };
        let mut input = Reader(bytes);
        proxy.stamp = stamp;
        self.times.insert(id, self.time);
        for position in input.mask(proxy.trees.len())? {
            let property = &proxy.layout.properties[position];
            let tree = proxy.trees[position]
                .get_or_insert_with(|| Node::new(&property.ty, property.step, 0));
            tree.read_changes(&mut input, &property.ty, property.step, 0)?;
            self.stale.insert((id, position));
        }
        input.finish()
    }

    /// If any property of the actor or its parts is stale, makes all so. Says whether it has.
    pub(super) fn renew_whole(&mut self, actor: NetId) -> bool {
        let parts =
            self.by_id.get(&actor).into_iter().flat_map(|it| &it.parts).copied().chain([actor]);
        let is_stale =
            parts.clone().any(|id| self.stale.range((id, 0)..(id, usize::MAX)).next().is_some());
        for (id, part) in
            parts.filter_map(|id| Some((id, self.by_id.get(&id).filter(|_| is_stale)?)))
        {
            self.stale.extend((0..part.trees.len()).map(|position| (id, position)));
        }
        is_stale
    }

    /// Writes the stale properties, and gives the notifies that are due.
    pub(super) fn store(&mut self, rt: &mut Runtime) -> Result<Vec<Notice>> {
        let mut notices = Vec::new();
        for place @ (id, position) in std::mem::take(&mut self.stale) {
            let Some(proxy) = self.by_id.get(&id).filter(|proxy| rt.is_valid(proxy.object)) else {
                continue;
            };
            let Some(Some(tree)) = proxy.trees.get(position) else { continue };
            let (property, object, mut ids) =
                (&proxy.layout.properties[position], proxy.object, Vec::new());
            let mut new = rt.view(object).value(property.position).to_owned();
            let mut resolve = |rt: &mut Runtime, target: Target<'_>| {
                ids.push(if let Target::Id(id) = target { id } else { ANY_PATH });
                self.resolve(rt, target)
            };
            tree.store(new.as_mut(), property.step, &mut ValueReader::new(rt, &mut resolve))
                .map_err(|error| rt.blame(proxy.object, error))?;
            rt.try_view(proxy.object)
                .map_err(|_| malformed("a reference has destroyed its holder"))?;
            let old = rt.view(object).value(property.position);
            if old != new.as_ref() {
                if let Some((actor, [transform, parent])) = rt.cast(object).zip(proxy.layout.place)
                    && (position == transform || position == parent)
                {
                    // The parent comes first, in the order of the names.
                    let is_reattached = position == parent
                        || self.updates.last().is_some_and(|it| it.actor == actor);
                    let before =
                        old.get().copied().filter(|_| proxy.time.is_some() && !is_reattached);
                    self.updates.push(Update {
                        actor,
                        time: self.times.get(&id).copied().unwrap_or(self.time),
                        before,
                    });
                }
                notices.extend(
                    property.notify.clone().map(|notify| {
                        Notice(proxy.object, notify, old.to_value(), property.position)
                    }),
                );
                rt.view_mut(object).value(property.position).copy_from(new.as_ref());
            }
            if property.ty.may_hold_handles() {
                self.note_mentions(place, ids);
            }
        }
        for (id, time) in self.times.drain() {
            self.by_id.entry(id).and_modify(|it| it.time = Some(time));
        }
        Ok(notices)
    }
}
