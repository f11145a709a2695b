//! A property as a tree of encoded parts, each with the tick of its last change.
//!
//! The changes since any tick bring a copy from that tick, or a later one, up to date. So one tree
//! serves every client, and nothing that is lost needs sending again as it was.

use crate::codec::{DEEPEST, ValueReader, ValueWriter, resize};
use crate::layout::{Step, step_of};
use crate::protocol::Stamp;
use crate::wire::{Put, Reader, malformed};
use glam::{Quat, Vec2, Vec3, Vec4};
use smallvec::SmallVec;
use std::collections::BTreeMap;
use uobject_core::Result;
use uobject_core::reflect::{Kind, Scalar, Type, ValueMut, ValueRef, View, ViewMut};

/// A map remembers this many removals, or as many as it has entries. After more, it is sent whole.
const REMOVALS: usize = 16;

pub(crate) struct Node {
    pub(crate) changed: Stamp,
    shape: Shape,
}

enum Shape {
    Leaf(Framing, SmallVec<[u8; 16]>),
    Members(Vec<Node>),
    List(Vec<Node>),
    Map(Box<Entries>),
}

#[derive(Default)]
struct Entries {
    by_key: BTreeMap<Vec<u8>, Node>,
    removed: BTreeMap<Vec<u8>, Stamp>,
    /// A copy from before this may have entries that `removed` does not know of.
    known_since: Stamp,
}

/// Where a leaf's bytes end.
#[derive(Clone, Copy, PartialEq)]
enum Framing {
    Bytes(u8),
    Numbers(u8),
    Length,
}

/// Its members change together, so they travel together.
pub(crate) fn is_vector(ty: &Type) -> bool {
    ty.is::<Vec3>() || ty.is::<Quat>() || ty.is::<Vec2>() || ty.is::<Vec4>()
}

fn framing(ty: &Type, step: Step) -> Framing {
    use Scalar::*;
    let size = ty.size() as u8;
    match ty.kind() {
        Kind::Scalar(F32 | F64) if step.is_none() => Framing::Bytes(size),
        Kind::Scalar(String | Name | Text | Path | Guid) => Framing::Length,
        Kind::Scalar(Duration) => Framing::Numbers(2),
        Kind::Scalar(_) | Kind::Flags(_) => Framing::Numbers(1),
        _ if is_vector(ty) => step.map_or(Framing::Bytes(size), |_| Framing::Numbers(size / 4)),
        _ => Framing::Length,
    }
}

impl Node {
    /// A tree that is yet to be filled.
    pub(crate) fn new(ty: &Type, step: Step, now: Stamp) -> Self {
        let ty = ty.unboxed();
        let shape = match ty.kind() {
            Kind::Struct(structure) | Kind::Tuple(structure) if !is_vector(ty) => Shape::Members(
                structure
                    .fields()
                    .iter()
                    .map(|field| Self::new(field.ty(), step_of(field, step), now))
                    .collect(),
            ),
            Kind::List(_) | Kind::Array(..) => Shape::List(Vec::new()),
            Kind::Set(_) | Kind::Map(..) if !ty.keeps_order() => {
                Shape::Map(Entries { known_since: now, ..Entries::default() }.into())
            }
            _ => Shape::Leaf(framing(ty, step), SmallVec::new()),
        };
        Self { changed: now, shape }
    }

    /// Makes the tree equal to `value`, and says whether it has changed in this tick.
    pub(crate) fn refresh(
        &mut self,
        value: ValueRef<'_>,
        step: Step,
        encoder: &mut ValueWriter<'_>,
        scratch: &mut Vec<u8>,
        now: Stamp,
    ) -> bool {
        let mut differs = false;
        match &mut self.shape {
            Shape::Leaf(framing, bytes) => {
                let new = match (*framing, value.plain_bytes()) {
                    (Framing::Bytes(_), Some(floats)) if cfg!(target_endian = "little") => floats,
                    _ => {
                        scratch.clear();
                        encoder.write(scratch, value, step);
                        scratch
                    }
                };
                differs = **bytes != *new;
                if differs {
                    *bytes = SmallVec::from_slice(new);
                }
            }
            Shape::Members(nodes) if let View::Struct(members) = value.view() => {
                for (node, (field, member)) in nodes.iter_mut().zip(members.iter()) {
                    differs |= node.refresh(member, step_of(field, step), encoder, scratch, now);
                }
            }
            Shape::List(nodes) if let View::List(list) = value.view() => {
                differs = nodes.len() != list.len();
                nodes.truncate(list.len());
                for (index, element) in list.iter().enumerate() {
                    if index == nodes.len() {
                        nodes.push(Self::new(element.ty(), step, now));
                    }
                    differs |= nodes[index].refresh(element, step, encoder, scratch, now);
                }
            }
            Shape::Map(entries) if let View::Map(map) | View::Set(map) = value.view() => {
                let mut old = std::mem::take(&mut entries.by_key);
                for (key, value) in map.iter() {
                    let mut bytes = Vec::new();
                    encoder.write(&mut bytes, key, None);
                    let mut node =
                        old.remove(&bytes).unwrap_or_else(|| Self::new(value.ty(), step, now));
                    differs |= node.refresh(value, step, encoder, scratch, now);
                    entries.removed.remove(&bytes);
                    entries.by_key.insert(bytes, node);
                }
                differs |= !old.is_empty();
                entries.removed.extend(old.into_keys().map(|key| (key, now)));
                if entries.removed.len() > REMOVALS.max(entries.by_key.len()) {
                    (entries.removed, entries.known_since) = (BTreeMap::new(), now);
                }
            }
            _ => unreachable!("the tree was made for this type"),
        }
        if differs {
            self.changed = now;
        }
        self.changed == now
    }

    pub(crate) fn write_changes(&self, out: &mut Vec<u8>, since: Stamp) {
        let is_new = |node: &Node| node.changed > since;
        match &self.shape {
            Shape::Leaf(Framing::Length, bytes) => out.blob(bytes),
            Shape::Leaf(_, bytes) => out.extend_from_slice(bytes),
            Shape::Members(nodes) => {
                out.mask(nodes.iter().map(is_new));
                nodes
                    .iter()
                    .filter(|node| is_new(node))
                    .for_each(|node| node.write_changes(out, since));
            }
            Shape::List(nodes) => {
                out.count(nodes.len());
                // Each position is a step from the one before, so zero can end them.
                let mut before = 0;
                for (node, position) in nodes.iter().zip(1..).filter(|(node, _)| is_new(node)) {
                    out.count(position - std::mem::replace(&mut before, position));
                    node.write_changes(out, since);
                }
                out.count(0);
            }
            Shape::Map(entries) => {
                let is_whole = entries.known_since > since;
                let since = if is_whole { 0 } else { since };
                let removed =
                    entries.removed.iter().filter(|(_, removed)| !is_whole && **removed > since);
                let changed = entries.by_key.iter().filter(|(_, node)| node.changed > since);
                out.push(is_whole.into());
                out.count(removed.clone().count());
                removed.for_each(|(key, _)| out.blob(key));
                out.count(changed.clone().count());
                for (key, node) in changed {
                    out.blob(key);
                    node.write_changes(out, since);
                }
            }
        }
    }

    pub(crate) fn read_changes(
        &mut self,
        input: &mut Reader<'_>,
        ty: &Type,
        step: Step,
        depth: usize,
    ) -> Result<()> {
        if depth == DEEPEST {
            return Err(malformed("a value is nested too deeply"));
        }
        match (&mut self.shape, ty.unboxed().kind()) {
            (Shape::Leaf(framing, bytes), _) => {
                *bytes = SmallVec::from_slice(match *framing {
                    Framing::Length => input.blob()?,
                    Framing::Bytes(count) => input.take(count.into())?,
                    Framing::Numbers(count) => {
                        let mut after = *input;
                        (0..count).try_for_each(|_| after.number::<u128>().map(drop))?;
                        input.take(input.0.len() - after.0.len())?
                    }
                });
            }
            (Shape::Members(nodes), Kind::Struct(structure) | Kind::Tuple(structure)) => {
                for position in input.mask(nodes.len())? {
                    let field = &structure.fields()[position];
                    nodes[position].read_changes(
                        input,
                        field.ty(),
                        step_of(field, step),
                        depth + 1,
                    )?;
                }
            }
            (Shape::List(nodes), Kind::List(element) | Kind::Array(element, _)) => {
                let (length, mut position) = (input.number()?, 0_usize);
                nodes.truncate(length);
                while let stride @ 1.. = input.number()? {
                    position = position.saturating_add(stride);
                    if position == nodes.len() + 1 {
                        nodes.push(Self::new(element.ty(), step, 0));
                    }
                    let node =
                        nodes.get_mut(position - 1).ok_or_else(|| malformed("a list has a gap"))?;
                    node.read_changes(input, element.ty(), step, depth + 1)?;
                }
                if nodes.len() != length {
                    return Err(malformed("a list has another length"));
                }
            }
            (Shape::Map(entries), kind) => {
                let unit = Type::of::<()>();
                let ty = if let Kind::Map(_, value) = kind { value.ty() } else { &unit };
                if input.flag()? {
                    entries.by_key.clear();
                }
                for _ in 0..input.number::<usize>()? {
                    entries.by_key.remove(input.blob()?);
                }
                for _ in 0..input.number::<usize>()? {
                    let node = entries
                        .by_key
                        .entry(input.blob()?.into())
                        .or_insert_with(|| Self::new(ty, step, 0));
                    node.read_changes(input, ty, step, depth + 1)?;
                }
            }
            _ => unreachable!("the tree was made for this type"),
        }
        Ok(())
    }

    /// Makes `target` equal to the tree, less the elements whose objects are not here.
    pub(crate) fn store(
        &self,
        target: ValueMut<'_>,
        step: Step,
        decoder: &mut ValueReader<'_>,
    ) -> Result<()> {
        if let Shape::Leaf(_, bytes) = &self.shape {
            return decoder.whole(bytes, target, step);
        }
        match (&self.shape, target.view()) {
            (Shape::Members(nodes), ViewMut::Struct(mut members)) => {
                for (position, (node, field)) in nodes.iter().zip(members.fields()).enumerate() {
                    node.store(
                        members.get_mut(position).expect("it has the field"),
                        step_of(field, step),
                        decoder,
                    )?;
                }
            }
            (Shape::List(nodes), ViewMut::List(mut list)) => {
                resize(&mut list, nodes.len())?;
                for (index, node) in nodes.iter().enumerate() {
                    node.store(list.get_mut(index).expect("just resized"), step, decoder)?;
                }
                list.remove_emptied();
            }
            (Shape::Map(entries), ViewMut::Map(mut map) | ViewMut::Set(mut map)) => {
                map.clear();
                for (bytes, node) in &entries.by_key {
                    map.insert_with(|key, value| {
                        decoder
                            .whole(bytes, key, None)
                            .and_then(|()| node.store(value, step, decoder))
                    })?;
                }
            }
            _ => unreachable!("the tree was made for this type"),
        }
        Ok(())
    }
}
