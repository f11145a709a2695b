//! Checks the slices of long messages, whose numbers renet indexes with unchecked.

use octets::{Octets, OctetsMut};
use std::borrow::Cow;
use std::collections::BTreeMap;

const RELIABLE_SLICE: u8 = 2;
const UNRELIABLE_SLICE: u8 = 3;
/// renet refuses more than a million slices.
const COUNT_BITS: u32 = 20;

#[derive(Default)]
pub(crate) struct Slices {
    /// How many slices each reliable message has said that it has, until it is delivered.
    counts: BTreeMap<u64, u64>,
    delivered: u64,
}

impl Slices {
    pub(crate) fn note_delivery(&mut self) {
        self.counts.remove(&self.delivered);
        self.delivered += 1;
    }

    /// The packet to give to renet, or `None` if it is malformed.
    pub(crate) fn check<'a>(&mut self, packet: &'a [u8]) -> Option<Cow<'a, [u8]>> {
        let mut input = Octets::with_slice(packet);
        let kind @ (RELIABLE_SLICE | UNRELIABLE_SLICE) = input.get_u8().ok()? else {
            return Some(packet.into());
        };
        input.get_varint().and_then(|_| input.get_u8()).ok()?;
        let (start, id, end) = (input.off(), input.get_varint().ok()?, input.off());
        let (index, count) = (input.get_varint().ok()?, input.get_varint().ok()?);
        if index >= count || count >> COUNT_BITS != 0 {
            return None;
        }
        if kind == RELIABLE_SLICE {
            let agrees = id < self.delivered || *self.counts.entry(id).or_insert(count) == count;
            return agrees.then(|| packet.into());
        }
        // With the count in the id, slices that disagree belong to different messages.
        let mut new_id = [0; 8];
        OctetsMut::with_slice(&mut new_id)
            .put_varint_with_len((id % (1 << 40)) << COUNT_BITS | count, 8)
            .ok()?;
        Some([&packet[..start], &new_id, &packet[end..]].concat().into())
    }
}
