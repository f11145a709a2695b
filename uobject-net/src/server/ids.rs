//! The numbers by which messages name objects.

use crate::codec::FIRST_ID;
use crate::protocol::NetId;
use foldhash::HashMap;
use uobject_core::{Obj, Runtime};

/// An object gets its number when it is first mentioned, which may be before it is replicated.
#[derive(Default)]
pub(super) struct Ids {
    by_object: HashMap<Obj, NetId>,
    by_id: HashMap<NetId, Obj>,
    given: NetId,
    next_tidy: usize,
}

impl Ids {
    pub(super) fn of(&mut self, object: Obj) -> NetId {
        *self.by_object.entry(object).or_insert_with(|| {
            let id = FIRST_ID + self.given;
            self.given += 1;
            self.by_id.insert(id, object);
            id
        })
    }

    pub(super) fn object(&self, id: NetId) -> Option<Obj> {
        self.by_id.get(&id).copied()
    }

    pub(super) fn tidy(&mut self, rt: &Runtime) {
        if self.by_id.len() >= self.next_tidy {
            self.by_id.retain(|_, object| rt.is_valid(*object));
            self.by_object.retain(|object, _| rt.is_valid(*object));
            self.next_tidy = self.by_id.len() * 2 + 64;
        }
    }
}
